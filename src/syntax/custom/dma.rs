//! The operands of DMA ops.

use super::Syntax;
use super::affine::{Variables, subscripts};
use super::read::Draft;
use crate::Result;
use crate::ir::{Attr, Op, Type, dma_map_names};
use crate::syntax::Commas;
use crate::syntax::cursor::Lists;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use std::fmt;

/// `%from[%i], %to[%j], %count`.
pub const OPERANDS: Syntax =
    Syntax { read: read_operands, print: print_operands, covers: &[], declares_arguments: false };
/// The types of the memrefs among them.
pub const TYPES: Syntax =
    Syntax { read: read_types, print: print_types, covers: &[], declares_arguments: false };

/// Until its type is read, a memref is marked by this one.
fn placeholder() -> Type {
    Type::memref(&[], Type::index())
}

fn read_operands<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (mut maps, mut types) = (dma_map_names(&draft.op).iter(), vec![]);
    r.commas(|r| {
        draft.names("operands").push(r.value_name()?);
        if r.sees("[") {
            types.push(placeholder());
            let mut variables = Variables::default();
            let indices = match maps.next() {
                Some(&name) => {
                    let results = r.list("[]", |r| variables.expression(r))?;
                    let (map, indices) = variables.into_map(results);
                    draft.op.attributes.insert(name.into(), map);
                    indices
                }
                None => r.list("[]", Reader::value_name)?,
            };
            draft.names("operands").extend(indices);
        }
        types.resize(draft.names("operands").len(), Type::index());
        Ok(())
    })?;
    draft.set_types("operands", types);
    Ok(())
}

fn print_operands(p: &mut Printer, op: &Op) -> fmt::Result {
    let mut maps = dma_map_names(op).iter().filter_map(|name| op.attr(name).and_then(Attr::as_map));
    let mut items = vec![];
    for group in op.dma_groups().unwrap_or_default() {
        let (first, indices) = (p.label(group[0]), &group[1..]);
        items.push(match group[0].ty().is_memref().then(|| maps.next()) {
            Some(Some(map)) => format!("{first}[{}]", Commas(subscripts(p, map, indices)?)),
            Some(None) => format!("{first}[{}]", p.labels(indices)),
            None => first.to_string(),
        });
    }
    write!(p, "{}", Commas(items))
}

fn read_types<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let memrefs = draft.stated_types("operands").iter_mut().filter(|ty| **ty == placeholder());
    for (position, ty) in memrefs.enumerate() {
        if position > 0 {
            r.expect(",")?;
        }
        *ty = r.ty()?;
    }
    Ok(())
}

fn print_types(p: &mut Printer, op: &Op) -> fmt::Result {
    let types = op.operands.iter().map(|operand| operand.ty());
    write!(p, "{}", Commas(types.filter(|ty| ty.is_memref())))
}
