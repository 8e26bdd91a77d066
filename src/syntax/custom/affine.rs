//! Affine maps applied to values.

use super::Syntax;
use super::read::Draft;
use crate::Result;
use crate::ir::{AffineExpr, AffineMap, Attr, Op, Type, Value};
use crate::syntax::affine::write_expr;
use crate::syntax::cursor::Lists;
use crate::syntax::names::ValueName;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use std::fmt;

/// `#map(%dim)[%symbol]`.
pub const MAP_OPERANDS: Syntax = Syntax {
    read: |r, draft| read_application(r, draft, "map", "operands"),
    print: |p, op| print_application(p, &op.properties["map"], &op.operands),
    covers: &["map"],
    declares_arguments: false,
};
/// `%i + 1, symbol(%n)`.
pub const SUBSCRIPTS: Syntax = Syntax {
    read: read_subscripts,
    print: print_subscripts,
    covers: &["map"],
    declares_arguments: false,
};
/// `%i = 0 to min #map(%n) step 2 iter_args(%x = %y) -> (f32)`.
pub const FOR: Syntax = Syntax {
    read: read_for,
    print: print_for,
    covers: &["lowerBoundMap", "upperBoundMap", "step"],
    declares_arguments: true,
};

/// The token before each bound, the keyword for several results, its map and its operands.
const BOUNDS: [[&str; 4]; 2] =
    [["=", "max", "lowerBoundMap", "lower"], ["to", "min", "upperBoundMap", "upper"]];

fn read_application<'a>(
    r: &mut Reader<'a>,
    draft: &mut Draft<'a>,
    property: &str,
    group: &str,
) -> Result<()> {
    let start = r.position();
    let map = r.attr()?;
    let dims = r.list("()", Reader::value_name)?;
    let symbols = r.optional_list("[]", Reader::value_name)?;
    if map.as_map().is_none_or(|map| (map.dims, map.symbols) != (dims.len(), symbols.len())) {
        let (dims, symbols) = (dims.len(), symbols.len());
        let message = format!("expected a map of {dims} dimensions and {symbols} symbols");
        return Err(r.error_from(start, message));
    }
    *draft.names(group) = [dims, symbols].concat();
    draft.set(property, map);
    Ok(())
}

fn print_application(p: &mut Printer, map: &Attr, operands: &[Value]) -> fmt::Result {
    let (dims, symbols) = operands.split_at(map.as_map().map_or(0, |map| map.dims));
    let [dim_labels, symbol_labels] = [dims, symbols].map(|values| p.labels(values));
    write!(p, "{map}({dim_labels})")?;
    if symbols.is_empty() { Ok(()) } else { write!(p, "[{symbol_labels}]") }
}

fn read_subscripts<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let [mut dims, mut symbols]: [Vec<ValueName>; 2] = Default::default();
    let mut variable = |r: &mut Reader<'a>| {
        let is_symbol = r.eat("symbol");
        let used = if is_symbol { r.parenthesised(Reader::value_name)? } else { r.value_name()? };
        let seen = if is_symbol { &mut symbols } else { &mut dims };
        let known =
            seen.iter().position(|seen| (seen.name, seen.number) == (used.name, used.number));
        let position = known.unwrap_or(seen.len());
        seen.extend(known.is_none().then_some(used));
        Ok(if is_symbol { AffineExpr::Symbol(position) } else { AffineExpr::Dim(position) })
    };
    let results = if r.sees("]") { vec![] } else { r.commas(|r| r.affine_expr(&mut variable))? };
    draft.set("map", Attr::Map(AffineMap { dims: dims.len(), symbols: symbols.len(), results }));
    *draft.names("operands") = [dims, symbols].concat();
    Ok(())
}

fn print_subscripts(p: &mut Printer, op: &Op) -> fmt::Result {
    let Some(map) = op.properties["map"].as_map() else { return Ok(()) };
    let (operands, mut text) = (op.group("operands"), String::new());
    for expr in &map.results {
        text += if text.is_empty() { "" } else { ", " };
        write_expr(&mut text, expr, false, &|variable| match *variable {
            AffineExpr::Dim(position) => p.label(operands[position]).to_string(),
            AffineExpr::Symbol(at) => format!("symbol({})", p.label(operands[map.dims + at])),
            _ => variable.to_string(),
        })?;
    }
    write!(p, "{text}")
}

fn read_for<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    draft.arguments.push((r.value_name()?, Type::index()));
    for [token, keyword, property, group] in BOUNDS {
        r.expect(token)?;
        r.eat(keyword);
        let (symbols, result) = if r.sees("%") {
            draft.names(group).push(r.value_name()?);
            (1, AffineExpr::Symbol(0))
        } else if r.sees_digit() || r.sees("-") {
            (0, AffineExpr::Const(r.integer()?))
        } else {
            read_application(r, draft, property, group)?;
            continue;
        };
        draft.set(property, Attr::Map(AffineMap { dims: 0, symbols, results: vec![result] }));
    }
    let step = if r.eat("step") { r.scalar(Type::index())? } else { 1 };
    draft.set("step", Attr::Int(step, Type::index()));
    r.carried(draft, "iter_args", "inits")
}

fn print_for(p: &mut Printer, op: &Op) -> fmt::Result {
    let index = p.label(op.body().args[0]);
    write!(p, "{index}")?;
    for [token, keyword, property, group] in BOUNDS {
        write!(p, " {token} ")?;
        let (map, operands) = (&op.properties[property], op.group(group));
        match (map.as_map().map_or(&[][..], |map| &map.results), &p.labels(operands).0[..]) {
            ([AffineExpr::Const(bound)], []) => write!(p, "{bound}")?,
            ([AffineExpr::Symbol(0)], [bound]) => write!(p, "{bound}")?,
            ([_], _) => print_application(p, map, operands)?,
            _ => write!(p, "{keyword} ").and_then(|()| print_application(p, map, operands))?,
        }
    }
    if let Some(step) = op.int("step").filter(|&step| step != 1) {
        write!(p, " step {step}")?;
    }
    p.carried(op, "iter_args", "inits")
}
