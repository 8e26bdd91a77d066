//! A library of a module's public functions, with a C header.

mod exports;
mod imports;
mod interface;
mod link;
mod passing;

pub use link::Format;

use super::c_text::identifier;
use super::entries::{ENTRY, with_entries};
use super::sizes::{SizeCheck, with_late_checks};
use super::{RUNTIME, failed, to_llvm};
use crate::ir::{Attr, MemRef, Omp, Op};
use crate::{Error, Function, Module, Optimised, Options, Result, Stage};
use exports::Export;
use indexmap::IndexSet;
use interface::{Interface, Prototype};
use link::Link;
use std::fs;

/// A module's public functions, compiled, and their C header.
#[non_exhaustive]
pub struct Library {
    pub binary: Vec<u8>,
    pub header: String,
    /// What the header declares of the exported functions, as JSON.
    pub interface: String,
}

fn exported(module: &Module) -> Vec<Function<'_>> {
    let is_exported =
        |function: &Function| function.is_public() && std::ptr::eq(function.parent, &module.root);
    module.functions().into_iter().filter(is_exported).collect()
}

/// The names in C: that of the function which gives the last error, then one for each of these.
fn c_names(library: &str, functions: &[Function]) -> Result<Vec<String>> {
    let lead = if library.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "lib" };
    let prefix = format!("{lead}{}", identifier(library));
    let mut names = vec![format!("{prefix}_last_error")];
    for function in functions {
        let name = format!("{prefix}_{}", identifier(function.name()));
        if names.contains(&name) {
            return Err(
                function.refuse(format!("this function and another would both be `{name}` in C"))
            );
        }
        names.push(name);
    }
    Ok(names)
}

fn header(declarations: &str, last_error: &str, link: &Link) -> String {
    let needs = match (link.format, link.uses_threads) {
        (Format::SharedLibrary, _) => "",
        (_, false) => "\n * Link with -lm.",
        (_, true) => "\n * Link with -lm and LLVM's OpenMP runtime, as `clang -fopenmp` does.",
    };
    format!(
        "/* Made by nestegg. Arrays are row-major unless they have strides; f16 and bf16 are passed as their bits.{needs} */\n\
         #pragma once\n#include <stdbool.h>\n#include <stdint.h>\n\n{}\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
         /* Why this thread's latest call that failed did so. */\nconst char *{last_error}(void);\n\n\
         {declarations}#ifdef __cplusplus\n}}\n#endif\n",
        include_str!("../status.h")
    )
}

fn is_global_of_buffers(op: &Op) -> bool {
    op.is(MemRef::Global)
        && matches!(op.attr("type"), Some(Attr::Type(ty)) if ty.element().is_memref())
}

impl Library {
    /// The function `@f` is exported as `NAME_f`, with `_` for whatever C does not allow in a name.
    pub fn build(
        module: &Module,
        options: &Options,
        name: &str,
        format: Format,
    ) -> Result<Optimised<Self>> {
        let originals = exported(module);
        let checks = SizeCheck::of_all(&originals)?;
        // Nothing may be written into the caller's buffer before its sizes are known to be right.
        let out_params = options.out_params && checks.iter().all(|check| check.knows_results);
        let optimised = with_late_checks(module, &checks)
            .optimise(&Options { out_params, ..options.clone() }, Stage::Cf)?;
        if originals.is_empty() {
            return Err(Error::new("the program defines no public function"));
        }
        let (names, lowered) = (c_names(name, &originals)?, exported(&optimised.program));
        let export =
            |(original, lowered): (&Function, &Function)| Export::of(*original, *lowered, options);
        let exports = originals.iter().zip(&lowered).map(export).collect::<Result<Vec<_>>>()?;
        let mut root = with_entries(&lowered, &checks)?;
        let needs = |nth| imports::reachable_from(&root, &format!("{ENTRY}{nth}"));
        let needs: Vec<_> = (0..exports.len()).map(needs).collect();
        let declared: IndexSet<String> = needs.iter().flatten().cloned().collect();
        let imports = imports::bind(&mut root, &declared);

        let keeps_buffers = u8::from(root.any(&is_global_of_buffers));
        let mut code = format!(
            "{RUNTIME}enum {{ KEEPS_BUFFERS = {keeps_buffers} }};\n{}",
            include_str!("calls.c")
        );
        code += &format!("const char *{}(void) {{ return last_error; }}\n", names[0]);
        code.extend(imports.iter().map(|import| &*import.code));
        let (mut declarations, mut prototypes) = (String::new(), vec![]);
        for (nth, (export, name)) in exports.iter().zip(&names[1..]).enumerate() {
            let needed = declared.iter().zip(&imports).filter(|(it, _)| needs[nth].contains(*it));
            let preconditions: Vec<_> = needed.map(|(_, it)| it.is_defined.clone()).collect();
            code += &export.definition(name, &format!("_mlir_ciface_{ENTRY}{nth}"), &preconditions);
            declarations += &export.declaration(originals[nth], name);
            let parameters = &export.values;
            prototypes.push(Prototype { name: originals[nth].name(), symbol: name, parameters });
        }
        declarations.extend(imports.iter().map(|import| &*import.declaration));

        let link = Link {
            format,
            target: &options.target,
            exports: &names,
            imports: imports.iter().map(|import| &*import.symbol).collect(),
            uses_threads: root
                .any(&|op| op.is(Omp::Parallel) || op.is(Omp::Wsloop) || op.is(Omp::Barrier)),
        };
        let folder = to_llvm(root, module, None)?;
        fs::write(folder.path().join("library.c"), code).map_err(failed)?;
        let program = Self {
            binary: link.run(folder.path())?,
            header: header(&declarations, &names[0], &link),
            interface: Interface::new(&names[0], prototypes).to_json(),
        };
        Ok(optimised.with(program))
    }
}
