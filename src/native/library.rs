//! A shared library of a module's public functions, with a C header.

use super::entries::{ENTRY, with_entries};
use super::{HOST_FLAGS, failed, to_llvm, tools};
use crate::ir::{FloatKind, Signedness, Type, TypeKind};
use crate::{Error, Function, Module, Optimised, Options, Result, Stage, Target};
use std::fs;

pub struct Library {
    pub binary: Vec<u8>,
    pub header: String,
}

/// One exported function.
#[derive(Default)]
struct Export {
    parameters: Vec<String>,
    /// What the header says of them.
    notes: Vec<String>,
    /// Statements before the call, the call's arguments, and statements after it.
    before: String,
    passed: Vec<String>,
    after: String,
}

fn identifier(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// Nothing that is left can end a comment, continue a line or form a trigraph.
fn in_comment(text: &str) -> String {
    let is_safe = |byte: u8| (byte == b' ' || byte.is_ascii_graphic()) && !b"*/\\".contains(&byte);
    let spell =
        |byte| if is_safe(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") };
    text.bytes().map(spell).collect::<String>().replace("??", "?\\3F")
}

fn c_type(function: Function, ty: Type) -> Result<String> {
    let element = ty.element();
    let is_dense = ty == element || ty == Type::memref(ty.shape(), element);
    let name = match (element.float_kind(), element.kind()) {
        (Some(FloatKind::F32), _) => Some("float".into()),
        (Some(FloatKind::F64), _) => Some("double".into()),
        (Some(kind), _) => (kind.width() == 16).then(|| "uint16_t".into()),
        (_, TypeKind::Index) => Some("int64_t".into()),
        (_, TypeKind::Int { width: 1, .. }) => Some("bool".into()),
        (_, TypeKind::Int { width: width @ (8 | 16 | 32 | 64), signedness }) => Some(format!(
            "{}int{width}_t",
            if *signedness == Signedness::Unsigned { "u" } else { "" }
        )),
        _ => None,
    };
    name.filter(|_| is_dense).ok_or_else(|| {
        function.refuse(format!(
            "{ty} has no form in C: only scalars and dense arrays of them can be passed"
        ))
    })
}

impl Export {
    /// Makes the descriptor that MLIR takes: two pointers, an offset, the sizes and the strides.
    fn argument(&mut self, name: &str, ty: Type, element: &str, is_read_only: bool) {
        let (mut sizes, mut address) = (vec![], format!("&{name}"));
        if ty.is_memref() {
            self.parameters
                .push(format!("{}{element} *{name}", if is_read_only { "const " } else { "" }));
            address = name.into();
        } else {
            self.parameters.push(format!("{element} {name}"));
        }
        for (dim, size) in ty.shape().iter().enumerate() {
            self.parameters.extend(size.is_none().then(|| format!("int64_t {name}_size{dim}")));
            sizes.push(size.map_or(format!("{name}_size{dim}"), |size| size.to_string()));
        }
        let strides = (1..=sizes.len())
            .map(|dim| [&["(int64_t)1".into()], &sizes[dim..]].concat().join(" * "));
        let numbers: Vec<String> = sizes.iter().cloned().chain(strides).collect();
        self.before += &format!(
            "  int64_t {name}_view[] = {{(intptr_t){address}, (intptr_t){address}, 0, {}}};\n",
            numbers.join(", ")
        );
        self.passed.push(format!("{name}_view"));
    }

    /// `at` is where its descriptor starts among the results'.
    fn result(&mut self, name: &str, ty: Type, element: &str, at: usize) {
        let taken = format!(
            "nestegg_take((Descriptor *)(results + {at}), {}, sizeof({element}))",
            ty.rank()
        );
        if !ty.is_memref() {
            self.parameters.push(format!("{element} *{name}"));
            self.after +=
                &format!("  {{ {element} *box = {taken}; *{name} = *box; free(box); }}\n");
            return;
        }
        self.parameters.push(format!("{element} **{name}"));
        self.after += &format!("  *{name} = {taken};\n");
        for dim in (0..ty.rank()).filter(|&dim| ty.shape()[dim].is_none()) {
            self.parameters.push(format!("int64_t *{name}_size{dim}"));
            self.after += &format!("  *{name}_size{dim} = results[{}];\n", at + 3 + dim);
        }
    }

    fn of(original: Function, lowered: Function) -> Result<Self> {
        let (mut export, stated) = (Self::default(), original.argument_types());
        let (arguments, results) = (lowered.argument_types(), original.result_types());
        let is_filled =
            |ty: &Type| arguments.len() > stated.len() && (ty.is_tensor() || ty.is_memref());
        let (filled, returned): (Vec<_>, Vec<_>) =
            results.iter().enumerate().partition(|(_, ty)| is_filled(ty));
        let inputs = stated.iter().enumerate().map(|(position, ty)| {
            let is_read_only = original.is_read_only(position);
            (
                format!("arg{position}"),
                ty,
                is_read_only,
                if ty.is_tensor() && !is_read_only { ", may be overwritten" } else { "" },
            )
        });
        let outputs = filled
            .iter()
            .map(|&(position, ty)| (format!("result{position}"), ty, false, ", filled in"));
        for ((name, written, is_read_only, remark), &ty) in inputs.chain(outputs).zip(&arguments) {
            export.notes.push(format!("{name}: {}{remark}", in_comment(&written.to_string())));
            export.argument(&name, ty, &c_type(original, ty)?, is_read_only);
        }
        let mut words = 0;
        for ((position, written), &ty) in returned.into_iter().zip(lowered.result_types()) {
            if written.is_memref() {
                return Err(original.refuse(format!("a result of type {written} has no owner that C could know; --out-params copies it")));
            }
            let remark = if ty.is_memref() { ", to be released with free()" } else { "" };
            export
                .notes
                .push(format!("result{position}: {}{remark}", in_comment(&written.to_string())));
            export.result(&format!("result{position}"), ty, &c_type(original, ty)?, words);
            words += 3 + 2 * ty.rank();
        }
        if words > 0 {
            export.before += &format!("  int64_t results[{words}];\n");
            export.passed.insert(0, "results".into());
        }
        Ok(export)
    }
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

impl Library {
    /// The function `@f` is exported as `NAME_f`, with `_` for whatever C does not allow in a name.
    pub fn build(module: &Module, options: &Options, name: &str) -> Result<Optimised<Self>> {
        let optimised = module.optimise(options, Stage::Cf)?;
        let is_exported = |function: &Function| {
            function.is_public() && std::ptr::eq(function.parent, &function.module.root)
        };
        let originals: Vec<_> = module.functions().into_iter().filter(is_exported).collect();
        let lowered: Vec<_> =
            optimised.program.functions().into_iter().filter(is_exported).collect();
        if originals.is_empty() {
            return Err(Error::new("the program defines no public function"));
        }
        let prefix = if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            identifier(name)
        } else {
            format!("lib{}", identifier(name))
        };
        let (mut names, mut declarations, mut definitions) = (vec![], String::new(), String::new());
        for (nth, (original, lowered)) in originals.iter().zip(&lowered).enumerate() {
            let name = format!("{prefix}_{}", identifier(original.name()));
            if names.contains(&name) {
                return Err(original.refuse(format!(
                    "this function and an earlier one would both be `{name}` in C"
                )));
            }
            let Export { parameters, notes, before, passed, after } =
                Export::of(*original, *lowered)?;
            let list =
                |items: Vec<&str>| if items.is_empty() { "void".into() } else { items.join(", ") };
            let signature =
                format!("void {name}({})", list(parameters.iter().map(String::as_str).collect()));
            let notes: String = notes.iter().map(|note| format!("\n *   {note}")).collect();
            declarations +=
                &format!("/* @{}{notes}\n */\n{signature};\n\n", in_comment(original.name()));
            let (entry, pointers) =
                (format!("_mlir_ciface_{ENTRY}{nth}"), list(vec!["void *"; passed.len()]));
            definitions += &format!(
                "void {entry}({pointers});\n{signature} {{\n{before}  {entry}({});\n{after}}}\n",
                passed.join(", ")
            );
            names.push(name);
        }
        let header = format!(
            "/* Made by nestegg. Arrays are dense and row-major; f16 and bf16 are passed as their bits. */\n\
             #pragma once\n#include <stdbool.h>\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
             {declarations}#ifdef __cplusplus\n}}\n#endif\n"
        );
        let folder = to_llvm(with_entries(&optimised.program.root, &lowered), None)?;
        let code = [include_str!("runtime.c"), include_str!("library.c"), &definitions].concat();
        let exports = format!("{{ global: {}; local: *; }};", names.join("; "));
        fs::write(folder.path().join("library.c"), code).map_err(failed)?;
        fs::write(folder.path().join("exports"), exports).map_err(failed)?;
        let flags = [
            "-O3",
            "-w",
            "-fopenmp",
            "-shared",
            "-fPIC",
            "-Wl,--version-script=exports",
            "library.c",
            "program.ll",
            "-lm",
            "-o",
            "library",
        ];
        tools::run(
            tools::find("clang")?
                .current_dir(&folder)
                .args(processor_flags(&options.target))
                .args(flags),
        )?;
        let program =
            Self { binary: fs::read(folder.path().join("library")).map_err(failed)?, header };
        let Optimised { stop, matches, runaway, .. } = optimised;
        Ok(Optimised { program, stop, matches, runaway })
    }
}
