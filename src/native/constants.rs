//! Hands large constants to clang as files. As LLVM's text they take minutes and gigabytes.

use crate::ir::memory::ALIGNMENT;
use crate::ir::{Attr, MemRef, Op};
use rustc_hash::FxHashMap;
use std::path::Path;
use std::{fs, io};

/// LLVM may still fold a smaller one into the code that reads it.
const LEAST_BYTES: usize = 4096;

/// Leaves each large constant of the module only declared, and defines it in `constants.c`.
pub fn move_out(module: &mut Op, folder: &Path) -> io::Result<()> {
    let (mut names, mut definitions) = (FxHashMap::<String, String>::default(), String::new());
    let is_constant = |op: &&mut Op| op.is(MemRef::Global) && op.attr("constant").is_some();
    for global in module.body_mut().ops.iter_mut().filter(is_constant) {
        let (Some(Attr::Elements(elements)), Some(Attr::String(stated))) =
            (global.attr("initial_value"), global.attr("sym_name"))
        else {
            continue;
        };
        let is_whole_bytes = matches!(elements.ty.element().width(), Some(8 | 16 | 32 | 64));
        if !is_whole_bytes || elements.data.len() < LEAST_BYTES {
            continue;
        }
        let name = format!("nestegg_constant{}", names.len());
        let alignment = global.int("alignment").unwrap_or(0).max(ALIGNMENT);
        fs::write(folder.join(&name), &*elements.data)?;
        definitions += &format!(
            "_Alignas({alignment}) const unsigned char {name}[] = {{\n#embed \"{name}\"\n}};\n"
        );
        names.insert(stated.clone(), name.clone());
        global.properties.retain(|key, _| key != "initial_value" && key != "sym_visibility");
        global.properties.insert("sym_name".into(), Attr::String(name));
    }
    module.walk_mut(&mut |op| {
        if op.is(MemRef::GetGlobal)
            && let Some(Attr::Symbol(path)) = op.properties.get_mut("name")
            && let Some(name) = names.get(&path[0])
        {
            path[0].clone_from(name);
        }
    });
    fs::write(folder.join("constants.c"), definitions)
}
