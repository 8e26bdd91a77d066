//! Constants, the types of a selection, and the bodies of `linalg.map` and `linalg.reduce`.

use super::Syntax;
use super::read::Draft;
use crate::Result;
use crate::ir::{Attr, Linalg, Op, OpKind, Type, Value};
use crate::syntax::cursor::Lists;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use std::fmt;

/// An attribute whose type is the result's.
pub const CONSTANT: Syntax = Syntax {
    read: read_constant,
    print: |p, op| write!(p, "{}", op.properties["value"]),
    covers: &["value"],
    declares_arguments: false,
};
/// `= uninitialized`, or `= dense<...>` without a type.
pub const INITIAL_VALUE: Syntax = Syntax {
    read: read_initial_value,
    print: print_initial_value,
    covers: &["initial_value"],
    declares_arguments: false,
};
/// The result's type, after the condition's unless that is `i1`.
pub const SELECT_TYPES: Syntax = Syntax {
    read: read_select_types,
    print: |p, op| match (op.operands[0].ty(), op.results[0].ty()) {
        (condition, result) if condition == Type::int(1) => write!(p, "{result}"),
        (condition, result) => write!(p, "{condition}, {result}"),
    },
    covers: &[],
    declares_arguments: false,
};
/// `{ arith.addf }`, a short way to give the body. It is printed the long way.
pub const PAYLOAD: Syntax =
    Syntax { read: read_payload, print: |_, _| Ok(()), covers: &[], declares_arguments: false };
/// `(%x: f32, %y: f32) { ... }`, unless a payload gave the body.
pub const ARGUMENTS: Syntax =
    Syntax { read: read_arguments, print: print_arguments, covers: &[], declares_arguments: false };

/// An attribute that is kept as text, split into its value and its type.
fn split_typed(text: &str) -> Option<(&str, Type)> {
    text.rmatch_indices(" : ").find_map(|(colon, _)| {
        let mut reader = Reader::new(&text[colon..]);
        let ty = reader.colon_type().ok().filter(|_| reader.rest().is_empty())?;
        Some((&text[..colon], ty))
    })
}

fn read_constant<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let start = r.position();
    let value = r.attr()?;
    let ty = match &value {
        Attr::Opaque(text) => split_typed(text).map(|(_, ty)| ty),
        value => value.ty(),
    };
    let ty = ty.ok_or_else(|| r.error_from(start, "expected a value with a type"))?;
    draft.set_types("result", vec![ty]);
    draft.set("value", value);
    Ok(())
}

fn read_initial_value<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let Some(&Attr::Type(ty)) = draft.op.attr("type").filter(|_| r.eat("=")) else { return Ok(()) };
    let value = match r.peek_word() {
        "uninitialized" => r.word("a value").map(|_| Attr::Unit)?,
        keyword @ ("dense" | "dense_resource" | "sparse") => {
            r.take(keyword.len());
            let body = r.elements_body()?;
            r.elements(keyword, body, Type::tensor(ty.shape(), ty.element()))?
        }
        _ => r.attr()?,
    };
    draft.set("initial_value", value);
    Ok(())
}

fn print_initial_value(p: &mut Printer, op: &Op) -> fmt::Result {
    match op.attr("initial_value") {
        Some(Attr::Elements(elements)) => write!(p, "= {elements}"),
        Some(Attr::Opaque(text)) => write!(p, "= {}", split_typed(text).map_or(&**text, |it| it.0)),
        Some(_) => write!(p, "= uninitialized"),
        None => Ok(()),
    }
}

fn read_select_types<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let first = r.ty()?;
    let (condition, result) = if r.eat(",") { (first, r.ty()?) } else { (Type::int(1), first) };
    draft.set_types("condition", vec![condition]);
    draft.set_types("result", vec![result]);
    Ok(())
}

fn read_payload<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    if r.eat("{") {
        let start = r.position();
        let mut payload = Op::new(OpKind::named(&r.name("an op's name")?), &[], &[]);
        payload.span = r.span_from(start);
        payload.attributes = r.optional_dict()?;
        payload.kind.spec().inspect(|spec| payload.normalise(spec));
        draft.payload = Some(payload);
        r.expect("}")?;
    }
    Ok(())
}

/// A reduction's payload takes the output first; a map's does not take it.
pub fn payload_operands(op: &Op, arguments: &[Value]) -> Vec<Value> {
    let Some((output, inputs)) = arguments.split_last() else { return vec![] };
    op.is(Linalg::Reduce).then_some(output).into_iter().chain(inputs).copied().collect()
}

fn read_arguments<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    if draft.payload.is_none() {
        draft.arguments = r.list("()", Reader::argument)?;
        let mut region = r.declared_region(draft, 0)?;
        // Before MLIR 22 the body of a map had no argument for the output.
        if draft.op.is(Linalg::Map) && region.blocks[0].args.len() == draft.names("inputs").len() {
            let output = draft.stated_type("outputs").map(|ty| Value::new(ty.element()));
            region.blocks[0].args.extend(output);
        }
        draft.op.regions[0] = region;
    }
    Ok(())
}

fn print_arguments(p: &mut Printer, op: &Op) -> fmt::Result {
    let arguments = p.arguments(&op.body().args);
    write!(p, "({arguments}) ")?;
    p.declared_region(op, 0, true)
}
