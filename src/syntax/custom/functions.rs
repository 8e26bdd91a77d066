//! A function's arguments and results.

use super::Syntax;
use super::read::Draft;
use crate::Result;
use crate::ir::{Attr, Attrs, Op, Type, TypeKind};
use crate::syntax::Commas;
use crate::syntax::cursor::Lists;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use crate::syntax::types::ResultTypes;
use std::fmt;

/// `(%x: f32 {attrs}) -> (f32 {attrs})`. A declaration may leave out the names.
pub const SIGNATURE: Syntax = Syntax {
    read,
    print,
    covers: &["function_type", "arg_attrs", "res_attrs"],
    declares_arguments: true,
};

fn read<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let inputs = r.list("()", |r| {
        let name = r.sees("%").then(|| r.value_name()).transpose()?;
        let ty = if name.is_some() { r.colon_type()? } else { r.ty()? };
        draft.arguments.extend(name.map(|name| (name, ty)));
        let attrs = r.optional_dict()?;
        r.location().map(|()| (ty, attrs))
    })?;
    let results = match r.eat("->") {
        true if r.sees("(") => r.list("()", |r| Ok((r.ty()?, r.optional_dict()?)))?,
        true => vec![(r.ty()?, Attrs::new())],
        false => vec![],
    };
    let [inputs, results] = [("arg_attrs", inputs), ("res_attrs", results)].map(|(name, items)| {
        let (types, dicts): (Vec<Type>, Vec<Attrs>) = items.into_iter().unzip();
        if dicts.iter().any(|dict| !dict.is_empty()) {
            draft.set(name, Attr::Array(dicts.into_iter().map(Attr::Dict).collect()));
        }
        types
    });
    draft.set("function_type", Attr::Type(TypeKind::Function { inputs, results }.into()));
    Ok(())
}

fn print(p: &mut Printer, op: &Op) -> fmt::Result {
    let (inputs, results) = op.signature().unwrap_or_default();
    let annotated = |list: &str, position: usize, ty: &Type| {
        let dicts = op.attr(list).and_then(Attr::as_array).unwrap_or_default();
        match dicts.get(position) {
            Some(dict) if *dict != Attr::Dict(Attrs::new()) => format!("{ty} {dict}"),
            _ => ty.to_string(),
        }
    };
    let arguments = inputs.iter().enumerate().map(|(position, ty)| {
        let name = op.blocks().next().map(|entry| format!("{}: ", p.label(entry.args[position])));
        name.unwrap_or_default() + &annotated("arg_attrs", position, ty)
    });
    let arguments = Commas(arguments.collect::<Vec<_>>());
    write!(p, "({arguments})")?;
    if op.attr("res_attrs").is_some() {
        let results = results.iter().enumerate().map(|(at, ty)| annotated("res_attrs", at, ty));
        write!(p, " -> ({})", Commas(results))?;
    } else if !results.is_empty() {
        write!(p, " -> {}", ResultTypes(results))?;
    }
    Ok(())
}
