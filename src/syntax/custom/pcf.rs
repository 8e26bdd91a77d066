//! What `pcf.generic` and `pcf.loop` hand to their bodies.

use super::Syntax;
use super::read::Draft;
use crate::Result;
use crate::ir::{Attr, Op, Pcf, Type, types};
use crate::syntax::Commas;
use crate::syntax::cursor::Lists;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use std::fmt;

/// `initialize { ... } -> (%x: f32) execute(%a = %init, %b)[%i: index] : (refs) -> (results)`.
pub const EXECUTE: Syntax = Syntax {
    read,
    print,
    covers: &["is_tied", "num_index_args", "num_leading_args"],
    declares_arguments: true,
};

fn read<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let is_generic = draft.op.is(Pcf::Generic);
    if is_generic && r.eat("initialize") {
        draft.op.regions[0] = r.declared_region(draft, 0)?;
        if r.eat("->") {
            draft.arguments = r.list("()", Reader::argument)?;
        }
        draft.set("num_leading_args", Attr::i64(draft.arguments.len() as i64));
    }
    r.expect("execute")?;
    let references = r.optional_list("()", |r| {
        let (name, is_tied) = (r.value_name()?, r.eat("="));
        draft.names("inits").extend(is_tied.then(|| r.value_name()).transpose()?);
        Ok((name, is_tied))
    })?;
    let (names, is_tied): (Vec<_>, Vec<_>) = references.into_iter().unzip();
    let indices = r.list("[]", Reader::argument)?;
    if !names.is_empty() {
        r.expect(":")?;
        draft.declare(names, &r.list("()", Reader::ty)?)?;
        r.expect("->")?;
        let mut flags = is_tied.iter();
        let results = r.list("()", |r| result(r, draft, flags.next() == Some(&true)))?;
        let tied = results.iter().zip(&is_tied).filter(|(_, is_tied)| **is_tied);
        draft.set_types("inits", tied.map(|(ty, _)| *ty).collect());
        draft.set_types("results", results);
    }
    if is_generic {
        draft.set("num_index_args", Attr::i64(indices.len() as i64));
    }
    draft.arguments.extend(indices);
    draft.set("is_tied", Attr::Array(is_tied.into_iter().map(Attr::bool).collect()));
    Ok(())
}

/// A result's type, then `{%size, ...}` if the op allocates it.
fn result<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>, is_tied: bool) -> Result<Type> {
    let start = r.position();
    let ty = r.ty()?;
    if !ty.is_ranked() {
        return Err(r.error_from(start, "a result must be a ranked tensor or memref"));
    }
    let sizes = r.optional_list("{}", Reader::value_name)?;
    let wanted = if is_tied { 0 } else { ty.dynamic_dims() };
    if sizes.len() != wanted {
        return Err(
            r.error_from(start, format!("this result needs {wanted} sizes, not {}", sizes.len()))
        );
    }
    draft.names("sizes").extend(sizes);
    Ok(ty)
}

fn print(p: &mut Printer, op: &Op) -> fmt::Result {
    let arguments = &op.regions[op.regions.len() - 1].blocks[0].args;
    let (leading, rest) = arguments.split_at(op.leading_args());
    let (references, indices) = rest.split_at(op.results.len());
    if op.is(Pcf::Generic) && !op.regions[0].blocks.is_empty() {
        write!(p, "initialize ")?;
        p.declared_region(op, 0, false)?;
        if !leading.is_empty() {
            let leading = p.arguments(leading);
            write!(p, " -> ({leading})")?;
        }
        p.space();
    }
    let (mut inits, mut sizes) = (op.group("inits").iter(), op.group("sizes"));
    let (mut bindings, mut results) = (vec![], vec![]);
    let flags = op.properties["is_tied"].as_array().unwrap_or_default();
    for ((&reference, ty), flag) in references.iter().zip(types(&op.results)).zip(flags) {
        let init = (*flag == Attr::bool(true)).then(|| inits.next()).flatten();
        let tie = init.map(|&init| format!(" = {}", p.label(init)));
        bindings.push(format!("{}{}", p.label(reference), tie.unwrap_or_default()));
        results.push(match sizes.split_off(..if init.is_some() { 0 } else { ty.dynamic_dims() }) {
            Some(own) if !own.is_empty() => format!("{ty}{{{}}}", p.labels(own)),
            _ => ty.to_string(),
        });
    }
    let indices = p.arguments(indices);
    if references.is_empty() {
        return write!(p, "execute[{indices}]");
    }
    let (bindings, references, results) =
        (Commas(bindings), Commas(types(references)), Commas(results));
    write!(p, "execute({bindings})[{indices}] : ({references}) -> ({results})")
}
