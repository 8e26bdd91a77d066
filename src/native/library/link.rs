//! Compiles a library's code into the kind of file that was asked for.

use crate::native::{HOST_FLAGS, failed, tools};
use crate::{Result, Target};
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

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

impl Link<'_> {
    /// The folder holds `library.c` and `program.ll`.
    pub fn run(&self, folder: &Path) -> Result<Vec<u8>> {
        let run = |tool: &str, args: &[&str]| {
            tools::run(tools::find(tool)?.current_dir(folder).args(args))
        };
        fs::write(folder.join("exports"), self.exports.join("\n")).map_err(failed)?;
        fs::write(folder.join("imports"), self.imports.join("\n")).map_err(failed)?;
        let compile = |source: &str, object: &str| {
            let flags = ["-O3", "-w", "-fPIC", "-fwrapv", "-c", source, "-o", object];
            run("clang", &[processor_flags(self.target), &flags].concat())
        };
        // The C holds a model's weights, and so takes seconds too.
        let (runtime, program) = rayon::join(
            || compile("library.c", "runtime.o"),
            || compile("program.ll", "program.o"),
        );
        runtime.and(program)?;
        run("clang", &["-r", "runtime.o", "program.o", "-o", "library.o"])?;
        // All else becomes local, so that any number of libraries can share a process.
        run("llvm-objcopy", &["--keep-global-symbols=exports", "library.o"])?;
        // Weak, so that the library loads without them. Any other undefined symbol fails the link, whatever the format.
        let linked = if self.imports.is_empty() {
            "library.o"
        } else {
            run("llvm-objcopy", &["--weaken-symbols=imports", "library.o", "weak.o"])?;
            "weak.o"
        };
        let mut link = vec!["-shared", "-Wl,-z,defs", linked, "-lm", "-o", "library.so"];
        // The OpenMP runtime lies in LLVM's `lib`, where the system's loader may not look.
        let resources =
            String::from_utf8_lossy(&run("clang", &["-print-resource-dir"])?).into_owned();
        let llvm = Path::new(resources.trim_end()).ancestors().nth(2).and_then(Path::to_str);
        if self.uses_threads {
            link.push("-fopenmp");
            link.extend(
                llvm.into_iter().flat_map(|folder| ["-Xlinker", "-rpath", "-Xlinker", folder]),
            );
        }
        run("clang", &link)?;
        let file = match self.format {
            Format::SharedLibrary => "library.so",
            Format::Object => "library.o",
            Format::StaticLibrary => {
                run("llvm-ar", &["rcsD", "library.a", "library.o"]).map(|_| "library.a")?
            }
        };
        fs::read(folder.join(file)).map_err(failed)
    }
}
