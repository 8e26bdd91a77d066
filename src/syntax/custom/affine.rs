//! Affine maps applied to values.

use super::Syntax;
use super::loops::{print_indices, read_indices};
use super::read::Draft;
use crate::Result;
use crate::ir::spec::Kind;
use crate::ir::{
    AffineExpr, AffineMap, Attr, COMBINERS, Elements, Op, PARALLEL_BOUNDS, Type, Value,
};
use crate::syntax::Commas;
use crate::syntax::affine::write_expr;
use crate::syntax::attrs::Quoted;
use crate::syntax::cursor::Lists;
use crate::syntax::names::ValueName;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use indexmap::IndexMap;
use std::fmt;

/// `#map(%dim)[%symbol]`.
pub const MAP_OPERANDS: Syntax = Syntax {
    read: |r, draft| read_application(r, draft, "map", "operands"),
    print: |p, op| print_application(p, &op.properties["map"], &op.operands),
    covers: &["map"],
    declares_arguments: false,
};
/// `#set(%dim)[%symbol]`.
pub const SET_OPERANDS: Syntax = Syntax {
    read: |r, draft| read_application(r, draft, "condition", "operands"),
    print: |p, op| print_application(p, &op.properties["condition"], &op.operands),
    covers: &["condition"],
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
/// `(%i, %j) = (0, max(%k, 2)) to (4, symbol(%n)) step (1, 2) reduce ("addf")`.
pub const PARALLEL: Syntax = Syntax {
    read: read_parallel,
    print: print_parallel,
    covers: &[
        "lowerBoundsMap",
        "lowerBoundsGroups",
        "upperBoundsMap",
        "upperBoundsGroups",
        "steps",
        "reductions",
    ],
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
    if map.as_affine().is_none_or(|map| (map.dims, map.symbols) != (dims.len(), symbols.len())) {
        let (dims, symbols) = (dims.len(), symbols.len());
        let message = format!("expected a map of {dims} dimensions and {symbols} symbols");
        return Err(r.error_from(start, message));
    }
    *draft.names(group) = [dims, symbols].concat();
    draft.set(property, map);
    Ok(())
}

fn print_application(p: &mut Printer, map: &Attr, operands: &[Value]) -> fmt::Result {
    let (dims, symbols) = operands.split_at(map.as_affine().map_or(0, |map| map.dims));
    let [dim_labels, symbol_labels] = [dims, symbols].map(|values| p.labels(values));
    write!(p, "{map}({dim_labels})")?;
    if symbols.is_empty() { Ok(()) } else { write!(p, "[{symbol_labels}]") }
}

/// The values that some expressions mention, as dimensions and as symbols.
#[derive(Default)]
pub struct Variables<'a>([IndexMap<(&'a str, usize), ValueName<'a>>; 2]);

impl<'a> Variables<'a> {
    pub fn expression(&mut self, r: &mut Reader<'a>) -> Result<AffineExpr> {
        r.affine_expr(&mut |r| {
            let is_symbol = r.eat("symbol");
            let used =
                if is_symbol { r.parenthesised(Reader::value_name) } else { r.value_name() }?;
            let (position, _) =
                self.0[usize::from(is_symbol)].insert_full((used.name, used.number), used);
            Ok(if is_symbol { AffineExpr::Symbol(position) } else { AffineExpr::Dim(position) })
        })
    }

    /// The map of these expressions, and its operands.
    pub fn into_map(self, results: Vec<AffineExpr>) -> (Attr, Vec<ValueName<'a>>) {
        let map = AffineMap { dims: self.0[0].len(), symbols: self.0[1].len(), results };
        (Attr::Map(map), self.0.into_iter().flat_map(IndexMap::into_values).collect())
    }
}

/// Each result of a map, with its operands written into it.
pub fn subscripts(
    p: &Printer,
    map: &AffineMap,
    operands: &[Value],
) -> std::result::Result<Vec<String>, fmt::Error> {
    let variable = |variable: &AffineExpr| match *variable {
        AffineExpr::Dim(position) => p.label(operands[position]).to_string(),
        AffineExpr::Symbol(at) => format!("symbol({})", p.label(operands[map.dims + at])),
        _ => variable.to_string(),
    };
    let spelled = |expr| {
        let mut text = String::new();
        write_expr(&mut text, expr, false, &variable).map(|()| text)
    };
    map.results.iter().map(spelled).collect()
}

fn read_subscripts<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let mut variables = Variables::default();
    let results = if r.sees("]") { vec![] } else { r.commas(|r| variables.expression(r))? };
    let (map, operands) = variables.into_map(results);
    draft.set("map", map);
    *draft.names("operands") = operands;
    Ok(())
}

fn print_subscripts(p: &mut Printer, op: &Op) -> fmt::Result {
    let Some(map) = op.properties["map"].as_map() else { return Ok(()) };
    let subscripts = subscripts(p, map, op.group("operands"))?;
    write!(p, "{}", Commas(subscripts))
}

fn read_parallel<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    read_indices(r, draft)?;
    for ([token, keyword, ..], [map, groups]) in BOUNDS.into_iter().zip(PARALLEL_BOUNDS) {
        r.expect(token)?;
        let mut variables = Variables::default();
        let bounds = r.list("()", |r| match r.eat(keyword) {
            true => r.list("()", |r| variables.expression(r)),
            false => Ok(vec![variables.expression(r)?]),
        })?;
        let ty = Type::tensor(&[Some(bounds.len() as i64)], Type::int(32));
        let sizes = Elements::from_bits(ty, bounds.iter().map(|group| group.len() as u64));
        draft.set(groups, Attr::Elements(sizes.compacted()));
        let (bounds, operands) = variables.into_map(bounds.concat());
        draft.set(map, bounds);
        draft.names("operands").extend(operands);
    }
    let steps = match r.eat("step") {
        true => r.list("()", |r| r.integer().map(Attr::i64))?,
        false => vec![Attr::i64(1); draft.arguments.len()],
    };
    draft.set("steps", Attr::Array(steps));
    let kind = Kind::Cases(64, COMBINERS.split(' ').map(String::from).collect());
    let kinds = if r.eat("reduce") { r.list("()", |r| r.property(&kind))? } else { vec![] };
    draft.set("reductions", Attr::Array(kinds));
    Ok(())
}

fn print_parallel(p: &mut Printer, op: &Op) -> fmt::Result {
    print_indices(p, &op.body().args)?;
    for ([token, keyword, ..], bounds) in BOUNDS.into_iter().zip(op.parallel_bounds()) {
        let all = subscripts(p, bounds.map, &op.operands[bounds.operands])?;
        let groups = bounds.groups.into_iter().map(|group| match &all[group] {
            [only] => only.clone(),
            several => format!("{keyword}({})", Commas(several)),
        });
        write!(p, " {token} ({})", Commas(groups))?;
    }
    let steps = op.parallel_steps();
    if steps.iter().any(|&step| step != 1) {
        write!(p, " step ({})", Commas(steps))?;
    }
    let kinds = op.properties["reductions"].as_array().into_iter().flatten();
    let names = kinds.filter_map(|kind| COMBINERS.split(' ').nth(kind.as_int()? as usize));
    if op.results.is_empty() {
        Ok(())
    } else {
        write!(p, " reduce ({})", Commas(names.map(Quoted)))
    }
}

fn read_for<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    draft.arguments.push((r.value_name()?, Type::index()));
    r.location()?;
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
