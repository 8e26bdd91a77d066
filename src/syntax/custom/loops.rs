//! The headers of loops.

use super::Syntax;
use super::read::Draft;
use crate::ir::{Attr, Mixed, Op, Type, Value, types};
use crate::syntax::Commas;
use crate::syntax::cursor::Lists;
use crate::syntax::names::ValueName;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use crate::{Error, Result};
use std::fmt;

const fn header(
    read: for<'a> fn(&mut Reader<'a>, &mut Draft<'a>) -> Result<()>,
    print: fn(&mut Printer, &Op) -> fmt::Result,
) -> Syntax {
    Syntax { read, print, covers: &[], declares_arguments: true }
}

/// `%i = %a to %b step %c iter_args(%x = %y) -> (f32) : i32`.
pub const FOR: Syntax = header(read_for, print_for);
/// `(%i) in (4)` or `(%i) = (0) to (4) step (1)`, then `shared_outs(%x = %y) -> (tensor<4xf32>)`.
pub const FORALL: Syntax = header(read_forall, print_forall);
/// `(%x = %y) : (f32) -> f32`.
pub const WHILE: Syntax = header(read_while, print_while);
/// `(%i, %j)`.
pub const PARALLEL: Syntax = header(read_indices, |p, op| print_indices(p, &op.body().args));
/// `(%i, %j) : index`.
pub const LOOP_NEST: Syntax = header(read_loop_nest, |p, op| {
    print_indices(p, &op.body().args)?;
    write!(p, " : {}", op.operands[0].ty())
});

impl<'a> Reader<'a> {
    /// `(%inner = %outer, ...)`. Gives the inner names, and adds the outer ones to `group`.
    fn assignments(&mut self, draft: &mut Draft<'a>, group: &str) -> Result<Vec<ValueName<'a>>> {
        self.list("()", |r| {
            let inner = r.value_name()?;
            r.expect("=")?;
            draft.names(group).push(r.value_name()?);
            Ok(inner)
        })
    }

    /// `keyword(%inner = %outer) -> (type)`, if it is there.
    pub fn carried(&mut self, draft: &mut Draft<'a>, keyword: &str, group: &str) -> Result<()> {
        if self.eat(keyword) {
            let names = self.assignments(draft, group)?;
            self.expect("->")?;
            let types = self.result_types()?;
            draft.declare(names, &types)?;
            draft.set_types(group, types.clone());
            draft.set_types("results", types);
        }
        Ok(())
    }
}

impl<'a> Draft<'a> {
    /// Adds arguments to the next region.
    pub fn declare(&mut self, names: Vec<ValueName<'a>>, types: &[Type]) -> Result<()> {
        if names.len() != types.len() {
            let span = names.first().map_or(self.op.span, |name| name.span);
            let message = format!("{} arguments are given {} types", names.len(), types.len());
            return Err(Error::at(span, message));
        }
        self.arguments.extend(names.into_iter().zip(types.iter().copied()));
        Ok(())
    }
}

impl Printer<'_, '_> {
    fn assignments(&self, inner: &[Value], outer: &[Value]) -> Commas<Vec<String>> {
        let pairs = inner.iter().zip(outer);
        Commas(pairs.map(|(&a, &b)| format!("{} = {}", self.label(a), self.label(b))).collect())
    }

    /// The inverse of `Reader::carried`.
    pub fn carried(&mut self, op: &Op, keyword: &str, group: &str) -> fmt::Result {
        let (outer, inner) = (op.group(group), &op.body().args);
        if outer.is_empty() {
            return Ok(());
        }
        let assignments = self.assignments(&inner[inner.len() - outer.len()..], outer);
        write!(self, " {keyword}({assignments}) -> ({})", Commas(types(outer)))
    }
}

fn read_for<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let index = r.value_name()?;
    for (token, group) in [("=", "lower"), ("to", "upper"), ("step", "step")] {
        r.expect(token)?;
        r.operands(draft, group)?;
    }
    r.carried(draft, "iter_args", "inits")?;
    let ty = if r.eat(":") { r.ty()? } else { Type::index() };
    draft.arguments.insert(0, (index, ty));
    draft.set_types("lower", vec![ty]);
    Ok(())
}

fn print_for(p: &mut Printer, op: &Op) -> fmt::Result {
    let index = op.body().args[0];
    let [name, lower, upper, step] =
        [index, op.operands[0], op.operands[1], op.operands[2]].map(|value| p.label(value));
    write!(p, "{name} = {lower} to {upper} step {step}")?;
    p.carried(op, "iter_args", "inits")?;
    if index.ty().is_index() { Ok(()) } else { write!(p, " : {}", index.ty()) }
}

pub fn read_indices<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    draft.arguments = r.list("()", |r| Ok((r.value_name()?, Type::index())))?;
    Ok(())
}

pub fn print_indices(p: &mut Printer, indices: &[Value]) -> fmt::Result {
    let labels = p.labels(indices);
    write!(p, "({labels})")
}

fn read_loop_nest<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let names = r.list("()", Reader::value_name)?;
    let types = vec![r.colon_type()?; names.len()];
    draft.declare(names, &types)?;
    draft.set_types("lower", types);
    Ok(())
}

fn read_forall<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    read_indices(r, draft)?;
    let rank = draft.arguments.len();
    draft.set("staticLowerBound", Attr::i64s(vec![0; rank]));
    draft.set("staticStep", Attr::i64s(vec![1; rank]));
    let full = [("=", "lower"), ("to", "upper"), ("step", "steps")];
    for &(token, group) in if r.sees("in") { &[("in", "upper")] } else { &full[..] } {
        r.expect(token)?;
        r.parenthesised(|r| r.operands(draft, group))?;
    }
    r.carried(draft, "shared_outs", "outputs")
}

fn print_forall(p: &mut Printer, op: &Op) -> fmt::Result {
    let [lower, upper, steps] = ["lower", "upper", "steps"].map(|name| op.mixed(name));
    print_indices(p, &op.body().args[..upper.len()])?;
    let all = |items: &[Mixed], number| items.iter().all(|&item| item == Mixed::Static(number));
    let is_normalised = all(&lower, 0) && all(&steps, 1);
    let [lower, upper, steps] = [lower, upper, steps].map(|items| p.mixed(&items));
    match is_normalised {
        true => write!(p, " in ({upper})")?,
        false => write!(p, " = ({lower}) to ({upper}) step ({steps})")?,
    }
    p.carried(op, "shared_outs", "outputs")
}

fn read_while<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let names = if r.sees("(") { r.assignments(draft, "inits")? } else { vec![] };
    r.expect(":")?;
    let (inputs, results) = r.function_type()?;
    draft.declare(names, &inputs)?;
    draft.set_types("inits", inputs);
    draft.set_types("results", results);
    Ok(())
}

fn print_while(p: &mut Printer, op: &Op) -> fmt::Result {
    if !op.operands.is_empty() {
        let assignments = p.assignments(&op.body().args, &op.operands);
        write!(p, "({assignments}) ")?;
    }
    write!(p, ": ")?;
    p.function_type(op)
}
