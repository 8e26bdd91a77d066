//! The cases of switches, and the body of a mask.

use super::Syntax;
use super::read::Draft;
use crate::Result;
use crate::ir::{Attr, Block, Elements, Op, Type, Vector, types};
use crate::syntax::Commas;
use crate::syntax::attrs::Scalar;
use crate::syntax::cursor::Lists;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use std::fmt;

/// `case 2 { ... } case 5 { ... }`.
pub const INDEX_CASES: Syntax = Syntax {
    read: read_index_cases,
    print: print_index_cases,
    covers: &["cases"],
    declares_arguments: false,
};
/// `, 42: ^bb1(%x : f32), 43: ^bb2`.
pub const SWITCH_CASES: Syntax = Syntax {
    read: read_switch_cases,
    print: print_switch_cases,
    covers: &["case_values", "case_operand_segments"],
    declares_arguments: false,
};
/// A region whose terminator, if left out, yields the results of its op.
pub const MASKED: Syntax = Syntax {
    read: read_masked,
    print: |p, op| p.declared_region(op, 0, false),
    covers: &[],
    declares_arguments: false,
};

fn read_index_cases<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let mut cases = vec![];
    while r.eat("case") {
        cases.push(r.integer()?);
        let region = r.declared_region(draft, 1)?;
        draft.op.regions.push(region);
    }
    draft.set("cases", Attr::i64s(cases));
    Ok(())
}

fn print_index_cases(p: &mut Printer, op: &Op) -> fmt::Result {
    for (position, case) in op.ints("cases").iter().enumerate() {
        p.newline()?;
        write!(p, "case {case} ")?;
        // MLIR adds a missing terminator only to the default region.
        p.region(&op.regions[position + 1], false, true)?;
    }
    p.newline()
}

fn read_switch_cases<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let flag = draft.stated_type("flag").filter(|ty| ty.is_integer() && ty.width() <= Some(64));
    let flag = flag.ok_or_else(|| draft.op.error("needs an integer of up to 64 bits"))?;
    let (mut values, mut sizes, mut passed) = (vec![], vec![], vec![]);
    while r.eat(",") && !r.sees("]") {
        values.push(r.scalar(flag)? as u64);
        r.expect(":")?;
        draft.op.successors.push(r.successor()?);
        let before = draft.names("cases").len();
        if r.eat("(") {
            r.operands(draft, "cases")?;
            if r.eat(":") {
                passed.extend(r.commas(Reader::ty)?);
            }
            r.expect(")")?;
        }
        sizes.push((draft.names("cases").len() - before) as i64);
    }
    if !values.is_empty() {
        let ty = Type::vector(values.len() as i64, flag);
        draft.set("case_values", Attr::Elements(Elements::from_bits(ty, values)));
    }
    draft.set("case_operand_segments", Attr::Ints(sizes, Type::int(32)));
    draft.set_types("cases", passed);
    Ok(())
}

fn print_switch_cases(p: &mut Printer, op: &Op) -> fmt::Result {
    let Some(Attr::Elements(values)) = op.attr("case_values") else { return Ok(()) };
    for (position, target) in op.successors.iter().enumerate().skip(1) {
        let bits = values.bits(position - 1);
        match values.ty.element() {
            ty if ty == Type::int(1) => write!(p, ", {bits}: ^bb{target}")?,
            ty => write!(p, ", {}: ^bb{target}", Scalar(bits.into(), ty))?,
        }
        let passed = op.successor_operands(position);
        if !passed.is_empty() {
            let labels = p.labels(passed);
            write!(p, "({labels} : {})", Commas(types(passed)))?;
        }
    }
    Ok(())
}

fn read_masked<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let mut region = r.declared_region(draft, 0)?;
    if let [Block { ops, .. }] = &mut region.blocks[..]
        && !ops.last().is_some_and(|end| end.is(Vector::Yield))
    {
        let results = ops.last().map_or(&[][..], |masked| &masked.results);
        ops.push(Op { span: draft.op.span, ..Op::new(Vector::Yield, results, &[]) });
    }
    draft.op.regions[0] = region;
    Ok(())
}
