//! Compiles a library's code into the kind of file that was asked for.

use crate::native::{HOST_FLAGS, failed, tools};
use crate::{Result, Target};
use rayon::prelude::*;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

/// So much of LLVM's text takes clang most of a second, which pays for dividing it.
const PART_BYTES: u64 = 300_000;
const MOST_PARTS: u64 = 16;

/// The kind of file that a [`Library`](crate::Library) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    SharedLibrary,
    StaticLibrary,
    Object,
}

impl Format {
    /// What a file's name promises.
    pub fn of(path: &Path) -> Self {
        match path.extension().and_then(OsStr::to_str) {
            Some("a") => Self::StaticLibrary,
            Some("o") => Self::Object,
            _ => Self::SharedLibrary,
        }
    }
}

/// Names of symbols are C identifiers.
pub struct Link<'a> {
    pub format: Format,
    pub target: &'a Target,
    pub exports: &'a [String],
    pub imports: Vec<&'a str>,
    pub uses_threads: bool,
}

/// A target other than this machine gets only what its vectors imply.
fn processor_flags(target: &Target) -> &'static [&'static str] {
    match target.vector_bytes {
        _ if *target == Target::host() => HOST_FLAGS,
        _ if !cfg!(target_arch = "x86_64") => &[],
        64.. => &["-march=x86-64-v4", "-mprefer-vector-width=512"],
        32.. => &["-march=x86-64-v3"],
        _ => &["-march=x86-64-v2"],
    }
}

/// Divides a large `program.ll`, so that clang can take the parts at once. Their number does not depend on the machine.
fn program_parts(folder: &Path) -> Result<Vec<String>> {
    let bytes = fs::metadata(folder.join("program.ll")).map_err(failed)?.len();
    let parts = (bytes / PART_BYTES).min(MOST_PARTS);
    if parts < 2 {
        return Ok(vec!["program.ll".into()]);
    }
    // No call is inlined from one part into another.
    run(
        folder,
        "opt",
        &["-passes=inline", "-inline-threshold=1000", "program.ll", "-o", "all.bc"],
    )?;
    run(folder, "llvm-split", &[&format!("-j{parts}"), "--round-robin", "all.bc", "-o", "part"])?;
    Ok((0..parts).map(|nth| format!("part{nth}")).collect())
}

fn run(folder: &Path, tool: &str, args: &[&str]) -> Result<Vec<u8>> {
    tools::run(tools::find(tool)?.current_dir(folder).args(args))
}

impl Link<'_> {
    /// Returns the object's name.
    fn compile(&self, folder: &Path, language: &str, source: &str, flag: &str) -> Result<String> {
        let object = format!("{source}.o");
        let flags = ["-O3", "-w", "-fPIC", flag, "-c", "-x", language, source, "-o", &object];
        run(folder, "clang", &[processor_flags(self.target), &flags].concat())?;
        Ok(object)
    }

    /// Makes `code.o`, in which only the exports are global, so that any number of libraries can share a process.
    fn compile_code(&self, folder: &Path) -> Result<()> {
        let parts = program_parts(folder)?;
        let sources = parts.iter().map(|part| ("ir", &**part)).chain([("c", "library.c")]);
        let compile = |(language, source)| self.compile(folder, language, source, "-fwrapv");
        let objects: Vec<String> = Vec::from_iter(sources)
            .into_par_iter()
            .with_max_len(1)
            .map(compile)
            .collect::<Result<_>>()?;
        let objects = objects.iter().map(String::as_str);
        run(folder, "clang", &Vec::from_iter(objects.chain(["-r", "-o", "code.o"])))?;
        fs::write(folder.join("exports"), self.exports.join("\n")).map_err(failed)?;
        run(folder, "llvm-objcopy", &["--keep-global-symbols=exports", "code.o"]).map(drop)
    }

    /// Links `library.so`, which fails on any undefined symbol but an import.
    fn link_shared(&self, folder: &Path, constants: &str) -> Result<()> {
        // Weak, so that the library loads without them.
        fs::write(folder.join("imports"), self.imports.join("\n")).map_err(failed)?;
        run(folder, "llvm-objcopy", &["--weaken-symbols=imports", "code.o", "weak.o"])?;
        let mut link =
            vec!["-shared", "-Wl,-z,defs", "weak.o", constants, "-lm", "-o", "library.so"];
        // The OpenMP runtime lies in LLVM's `lib`, where the system's loader may not look.
        let resources =
            String::from_utf8_lossy(&run(folder, "clang", &["-print-resource-dir"])?).into_owned();
        let llvm = Path::new(resources.trim_end()).ancestors().nth(2).and_then(Path::to_str);
        if self.uses_threads {
            link.push("-fopenmp");
            link.extend(
                llvm.into_iter().flat_map(|folder| ["-Xlinker", "-rpath", "-Xlinker", folder]),
            );
        }
        run(folder, "clang", &link).map(drop)
    }

    /// The folder holds `library.c`, `constants.c` and `program.ll`.
    pub fn run(&self, folder: &Path) -> Result<Vec<u8>> {
        // A model's weights join the code last, since each step would copy them.
        let (code, constants) = rayon::join(
            || self.compile_code(folder),
            || self.compile(folder, "c", "constants.c", "-fvisibility=hidden"),
        );
        let constants = code.and(constants)?;
        self.link_shared(folder, &constants)?;
        if self.format != Format::SharedLibrary {
            run(folder, "clang", &["-r", "code.o", &constants, "-o", "library.o"])?;
            run(folder, "llvm-objcopy", &["--localize-hidden", "library.o"])?;
        }
        let file = match self.format {
            Format::SharedLibrary => "library.so",
            Format::Object => "library.o",
            Format::StaticLibrary => {
                run(folder, "llvm-ar", &["rcsD", "library.a", "library.o"]).map(|_| "library.a")?
            }
        };
        fs::read(folder.join(file)).map_err(failed)
    }
}
