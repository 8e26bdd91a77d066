//! Reads Loom text.

use super::tree::*;
use crate::ir::loops::Order;
use crate::ir::{Span, Type};
use crate::syntax::MAX_RANK;
use crate::syntax::cursor::Lists;
use crate::syntax::names::ValueName;
use crate::syntax::reader::Reader;
use crate::syntax::types::{check_bytes, scalar_type};
use crate::{Error, Result};

const MODIFIERS: [&str; 8] =
    ["public", "pure", "inline", "noinline", "host", "device", "hot", "cold"];

const CLAUSES: [&str; 5] = ["workgroups", "workgroup_size", "align", "scope", "ordering"];

pub fn program(text: &str) -> Result<Program<'_>> {
    let (mut r, mut functions) = (Reader::new(text), vec![]);
    while !r.rest().is_empty() {
        functions.push(function(&mut r)?);
    }
    Ok(Program(functions))
}

fn modifiers<'a>(r: &mut Reader<'a>) -> Vec<&'a str> {
    std::iter::from_fn(|| MODIFIERS.into_iter().find(|word| r.eat(word))).collect()
}

fn function<'a>(r: &mut Reader<'a>) -> Result<Function<'a>> {
    let start = r.position();
    if r.eat("kernel.def") {
        return kernel(r, r.span_from(start));
    }
    let is_defined = r.eat("func.def");
    if !is_defined && !r.eat("func.decl") {
        return Err(r.expected("`func.def` or `func.decl`, or `kernel.def`"));
    }
    let (span, modifiers, name) = (r.span_from(start), modifiers(r), r.symbol()?);
    let (parameters, results) = (r.list("()", parameter)?, arrow_types(r)?);
    let body = is_defined.then(|| body(r)).transpose()?;
    Ok(Function { span, modifiers, name, parameters, results, body, launch: None })
}

fn kernel<'a>(r: &mut Reader<'a>, span: Span) -> Result<Function<'a>> {
    let (mut modifiers, before) = (modifiers(r), r.rest());
    if r.eat("export") {
        r.parenthesised(|r| r.string())?;
        modifiers.push(before[..before.len() - r.rest().len()].trim_end());
    }
    let (name, parameters, configuration) = (r.symbol()?, r.list("()", parameter)?, body(r)?);
    r.expect("launch")?;
    let passed = r.list("()", |r| {
        let name = r.value_name()?;
        r.expect(":")?;
        Ok((name, type_or_buffer(r)?))
    })?;
    let launch = Some((passed, body(r)?));
    Ok(Function {
        span,
        modifiers,
        name,
        parameters,
        results: vec![],
        body: Some(configuration),
        launch,
    })
}

fn type_or_buffer<'a>(r: &mut Reader<'a>) -> Result<Stated<'a>> {
    if r.eat("buffer") { Ok(Stated::plain(buffer_type())) } else { ty(r) }
}

fn parameter<'a>(r: &mut Reader<'a>) -> Result<Parameter<'a>> {
    let name = r.value_name()?;
    r.expect(":")?;
    Ok((name, ty(r)?))
}

fn arrow_types<'a>(r: &mut Reader<'a>) -> Result<Vec<Stated<'a>>> {
    if r.eat("->") { r.list("()", ty) } else { Ok(vec![]) }
}

fn element(r: &mut Reader) -> Result<Type> {
    let found = scalar_type(r.peek_word()).filter(|ty| ty.width().is_some());
    let found = found.ok_or_else(|| {
        r.error("only index, offset, integer, float, vector and view types are supported")
    })?;
    r.word("a type").map(|_| found)
}

fn ty<'a>(r: &mut Reader<'a>) -> Result<Stated<'a>> {
    let (is_offset, mut extents, mut shape) = (r.eat("offset"), vec![], vec![]);
    let erased = if is_offset {
        Type::index()
    } else if r.sees("vector") {
        r.ty()?
    } else if r.eat("view") {
        r.expect("<")?;
        let start = r.position();
        while r.sees("[") || r.sees_digit() {
            if shape.len() == MAX_RANK {
                return Err(r.error(format!("the rank is above {MAX_RANK}")));
            }
            if r.eat("[") {
                extents.push(r.value_name()?);
                shape.push(r.expect("]").map(|()| None)?);
            } else {
                let too_large = r.error("this size is out of range");
                shape.push(Some(r.digits().parse().map_err(|_| too_large)?));
            }
            r.times()?;
        }
        let (sizes, element) = (r.span_from(start), element(r)?);
        check_bytes(&shape, element, sizes)?;
        if r.eat(",") && !r.eat("#dense") {
            return Err(r.error("only the dense layout is supported"));
        }
        r.expect(">")?;
        Type::memref(&shape, element)
    } else {
        element(r)?
    };
    Ok(Stated { erased, is_offset, extents })
}

fn body<'a>(r: &mut Reader<'a>) -> Result<Body<'a>> {
    r.nested(|r| {
        r.expect("{")?;
        let mut statements = vec![];
        while !r.eat("}") {
            statements.push(statement(r)?);
        }
        Ok(statements)
    })
}

fn statement<'a>(r: &mut Reader<'a>) -> Result<Statement<'a>> {
    let mut results = vec![];
    if r.sees("%") {
        results = r.commas(Reader::value_name)?;
        r.expect("=")?;
    }
    let start = r.position();
    let (op, span) = (r.word("an op")?, r.span_from(start));
    let (detail, types) = match op {
        "func.call" => call(r)?,
        "scf.for" => counted_loop(r, span)?,
        "scf.if" => {
            let (condition, types, then) = (r.value_name()?, arrow_types(r)?, body(r)?);
            let otherwise = r.eat("else").then(|| body(r)).transpose()?;
            (Detail::If { condition, then, otherwise }, types)
        }
        "scf.while" => {
            let (carried, types, before) = (carried(r)?, arrow_types(r)?, body(r)?);
            r.expect("do")?;
            let (taken, after) = (r.optional_list("()", parameter)?, body(r)?);
            (Detail::While { carried, before, taken, after }, types)
        }
        "scf.switch" => switch(r)?,
        "scf.lookup" => lookup(r)?,
        _ => plain(r, op)?,
    };
    Ok(Statement { results, op, span, types, detail })
}

/// What follows an op's name, and its result types.
type Rest<'a> = Result<(Detail<'a>, Vec<Stated<'a>>)>;

fn typed<'a>(
    r: &Reader<'a>,
    names: Vec<ValueName<'a>>,
    types: Vec<Stated<'a>>,
) -> Result<Vec<Parameter<'a>>> {
    r.check_count(&names, types.len())?;
    Ok(names.into_iter().zip(types).collect())
}

fn call<'a>(r: &mut Reader<'a>) -> Rest<'a> {
    let (modifiers, callee, names) = (modifiers(r), r.symbol()?, r.list("()", Reader::value_name)?);
    r.expect(":")?;
    let types = r.list("()", ty)?;
    Ok((Detail::Call { modifiers, callee, operands: typed(r, names, types)? }, arrow_types(r)?))
}

/// `(%a = %x : f32, %b = %y : i32)`, or with the types gathered: `(%a = %x, %b = %y : f32, i32)`.
fn carried<'a>(r: &mut Reader<'a>) -> Result<Vec<Carried<'a>>> {
    let (mut inner, mut initial, mut types) = (vec![], vec![], vec![]);
    r.optional_list("()", |r| {
        if r.sees("%") {
            inner.push(r.value_name()?);
            r.expect("=")?;
            initial.push(r.value_name()?);
            if !r.eat(":") {
                return Ok(());
            }
        }
        ty(r).map(|ty| types.push(ty))
    })?;
    let pairs = inner.into_iter().zip(typed(r, initial, types)?);
    Ok(pairs.map(|(inner, initial)| Carried { inner, initial }).collect())
}

fn counted_loop<'a>(r: &mut Reader<'a>, span: Span) -> Rest<'a> {
    let index = r.value_name()?;
    let mut after = |tokens| r.expect_all(tokens).and_then(|()| r.value_name());
    let bounds = [after("= [")?, after("to")?, after("step")?];
    r.expect("]")?;
    let (carried, types) = (carried(r)?, arrow_types(r)?);
    let (mut pipeline, mut unroll, mut schedule) = (None, None, None);
    while !r.sees("{") {
        let (before, policy) = (**r, r.word("a policy or `{`")?);
        let repeated = match policy {
            "pipeline" => pipeline.replace(r.parenthesised(Reader::value_name)?).is_some(),
            "unroll" => {
                let factor = r.sees("(").then(|| r.parenthesised(Reader::value_name));
                unroll.replace(factor.transpose()?).is_some()
            }
            "schedule" => schedule.replace(r.parenthesised(order)?).is_some(),
            _ => return Err(before.expected("`pipeline`, `unroll`, `schedule` or `{`")),
        };
        if repeated {
            return Err(Error::at(span, format!("`scf.for` takes one `{policy}` policy, not two")));
        }
    }
    Ok((
        Detail::For(For { index, bounds, carried, pipeline, unroll, schedule, body: body(r)? }),
        types,
    ))
}

fn order(r: &mut Reader) -> Result<Order> {
    let orders = [Order::Linear, Order::Interleaved, Order::Recurrence];
    let found = orders.into_iter().find(|order| r.eat(&order.to_string()));
    found.ok_or_else(|| r.expected("`linear`, `interleaved` or `recurrence`"))
}

fn switch<'a>(r: &mut Reader<'a>) -> Rest<'a> {
    let (selector, types, mut keys, mut arms) = (r.value_name()?, arrow_types(r)?, vec![], vec![]);
    r.expect("{")?;
    while r.eat("case") {
        keys.push(r.integer()?);
        arms.push(body(r)?);
    }
    r.expect("default")?;
    arms.push(body(r)?);
    r.expect("}").map(|()| (Detail::Switch { selector, keys, arms }, types))
}

fn lookup<'a>(r: &mut Reader<'a>) -> Rest<'a> {
    let (selector, mut keys) = (r.value_name()?, vec![]);
    let mut rows = r.list("{}", |r| {
        keys.push(r.integer()?);
        r.expect("=")?;
        r.list("()", Reader::value_name)
    })?;
    r.expect("default")?;
    rows.push(r.list("()", Reader::value_name)?);
    r.expect(":")?;
    Ok((Detail::Lookup { selector, keys, rows }, r.commas(ty)?))
}

fn index<'a>(r: &mut Reader<'a>) -> Result<Index<'a>> {
    if r.sees("%") { r.value_name().map(Index::Name) } else { r.integer().map(Index::Number) }
}

/// Whether values come next that are operands, and not the results of the next statement.
fn sees_operands(r: &mut Reader) -> bool {
    let before = **r;
    let are_operands = r.commas(Reader::value_name).is_ok() && !r.sees("=");
    **r = before;
    are_operands
}

fn plain<'a>(r: &mut Reader<'a>, op: &str) -> Rest<'a> {
    let flags = r.optional_list("<>", |r| {
        let mut words = vec![r.word("a flag")?];
        while r.eat("|") {
            words.push(r.word("a flag")?);
        }
        Ok(words)
    })?;
    let mut plain = Plain { flags, ..Plain::default() };
    if op.ends_with(".constant") {
        plain.word = ["true", "false", "inf", "-inf", "nan"].into_iter().find(|word| r.eat(word));
        plain.number = plain.word.is_none().then(|| r.number()).transpose()?;
    } else if op.contains(".cmp") {
        plain.word = Some(r.word("a predicate")?);
        r.expect(",")?;
    }
    while let Some(name) = CLAUSES.into_iter().find(|name| is_of_kernels(op) && r.eat(name)) {
        plain.clauses.push(match name {
            "scope" | "ordering" => (name, Some(r.parenthesised(|r| r.word("a word"))?), vec![]),
            _ => (name, None, r.list("()", index)?),
        });
    }
    let (mut more, mut follows_into) = (sees_operands(r), false);
    while more {
        let name = r.value_name()?;
        let indices = (r.sees("[") && !op.ends_with(".assume")).then(|| r.list("[]", index));
        plain.operands.push(Operand { name, follows_into, indices: indices.transpose()? });
        follows_into = r.eat("into");
        more = follows_into || r.eat(",");
    }
    plain.facts = r.optional_list("[]", |r| Ok((r.word("a fact")?, r.list("()", index)?)))?;
    if r.eat(":") {
        plain.types = r.commas(if is_of_kernels(op) { type_or_buffer } else { ty })?;
        plain.link = ["->", "to"].into_iter().find(|link| r.eat(link));
    }
    let results = if plain.link.is_some() { r.commas(ty)? } else { vec![] };
    Ok((Detail::Plain(plain), results))
}
