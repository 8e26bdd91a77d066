//! Makes a lowered program report a failure and return, where MLIR's conversions would abort or crash.
//!
//! A failure is recorded with the call, and every function and OpenMP region then leaves early.
//! The runtime, `library/calls.c` or `driver.c`, defines the functions that are declared here.

use super::c_text::format_literal;
use crate::ir::IntPredicate::{Eq, Ne, Ult};
use crate::ir::analysis::callees::{callee, function_name, is_call};
use crate::ir::edit::rebuild;
use crate::ir::memory::aligned_pointer;
use crate::ir::{
    Arith, Attr, Block, Builder, Cf, Edge, Func, Lines, MemRef, Omp, Op, OpKind, Region, Span,
    Type, TypeKind, Ub, Value, Vector,
};
use crate::{Module, Result};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

const STATUS: &str = "nestegg.status";
const DETAIL: &str = "nestegg.detail";
const MOST_NUMBERS: usize = 3;
/// More elements than any memory holds, and few enough that their bytes can be counted.
const TOO_MANY_ELEMENTS: u64 = 1 << 55;

/// Named as in `status.h`.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", prefix = "NESTEGG_")]
pub enum Status {
    SizeMismatch,
    AssertionFailed,
    OutOfMemory,
    NoDevice,
    DeviceFailed,
}

/// A `cf.assert` that also takes numbers, one for each `{}` in the detail of its message.
pub fn assertion(holds: Value, status: Status, message: &str, detail: (&str, &[Value])) -> Op {
    let mut assert = Op::new(Cf::Assert, &[&[holds], detail.1].concat(), &[]);
    assert.attributes.insert(STATUS.into(), Attr::String(status.to_string()));
    assert.attributes.insert(DETAIL.into(), Attr::String(detail.0.into()));
    assert.with("msg", Attr::String(message.into()))
}

/// Makes an `assertion` one that the optimiser can take.
pub fn without_numbers(assert: &mut Op) {
    assert.operands.truncate(1);
    assert.attributes.remove(DETAIL);
}

fn text<'a>(op: &'a Op, name: &str) -> Option<&'a str> {
    op.attr(name)?.as_str()
}

/// Puts files and lines into messages.
pub struct Places<'m> {
    file: &'m str,
    lines: Lines,
}

impl<'m> Places<'m> {
    pub fn in_source_of(module: &'m Module) -> Self {
        Self { file: &module.source.0, lines: Lines::of(&module.source.1) }
    }

    /// Makes an assertion's message name the op that it is about, which may be the assertion itself.
    pub fn attribute(&self, assert: &mut Op, subject: &Op) {
        let (line, complaint) = (self.lines.at(subject.span), text(assert, "msg").unwrap_or(""));
        let what = match subject.is(Cf::Assert) {
            true => "assertion failed:".into(),
            false => format!("`{}`", subject.kind.name()),
        };
        let message = Attr::String(format!("{}:{line}: {what} {complaint}", self.file));
        assert.properties.insert("msg".into(), message);
        let status = Attr::String(Status::AssertionFailed.to_string());
        assert.attributes.entry(STATUS.into()).or_insert(status);
        assert.span = subject.span;
    }
}

/// Returns the C definition of the table of failures that the module now reports by their numbers.
pub fn report_failures(module: &mut Op, places: &Places) -> Result<String> {
    assert_what_could_crash(module, places)?;
    let mut exits = Exits { fallible: fallible_functions(module), table: IndexSet::new() };
    for function in module.body_mut().ops.iter_mut().filter(|op| op.is(Func::Func)) {
        exits.add_to(function);
    }
    let (word, bit) = (Type::index(), Type::int(32));
    for (name, inputs, results) in [
        ("nestegg_fail", vec![word; 1 + MOST_NUMBERS], vec![]),
        ("nestegg_status", vec![], vec![bit]),
        ("nestegg_current_call", vec![], vec![word]),
        ("nestegg_join_call", vec![word], vec![]),
    ] {
        module.body_mut().ops.push(declaration(name, inputs, results));
    }
    let rows: String = exits.table.into_iter().collect();
    Ok(format!("static const Failure failures[] = {{\n{rows}  {{0}}}};\n"))
}

pub fn declaration(name: &str, inputs: Vec<Type>, results: Vec<Type>) -> Op {
    Op::new(Func::Func, &[], &[])
        .with("sym_name", Attr::String(name.into()))
        .with("sym_visibility", Attr::String("private".into()))
        .with("function_type", Attr::Type(TypeKind::Function { inputs, results }.into()))
        .with_region(Region::default())
}

pub fn call(name: &str, args: &[Value], results: &[Type], b: &mut Builder) -> Vec<Value> {
    b.push(Op::new(Func::Call, args, results).with("callee", Attr::Symbol(vec![name.into()])))
}

fn assert_what_could_crash(module: &mut Op, places: &Places) -> Result<()> {
    use Arith::{CeilDivSI, CeilDivUI, DivSI, DivUI, FloorDivSI, RemSI, RemUI};
    let mut safe_divisors = FxHashSet::default();
    module.rewrite(&mut |mut op, b| {
        let require = |holds: Value, status: Status, complaint: &str, b: &mut Builder| {
            let mut assert = assertion(holds, status, complaint, ("", &[]));
            places.attribute(&mut assert, &op);
            b.push(assert);
        };
        match op.kind {
            OpKind::Arith(Arith::Constant) if op.int("value") > Some(0) => {
                safe_divisors.insert(op.results[0]);
            }
            OpKind::Vector(Vector::Broadcast) if safe_divisors.contains(&op.operands[0]) => {
                safe_divisors.insert(op.results[0]);
            }
            OpKind::Arith(
                kind @ (DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI),
            ) if !safe_divisors.contains(&op.operands[1]) => {
                let is_signed = !matches!(kind, DivUI | CeilDivUI | RemUI);
                let holds = can_divide(op.operands[0], op.operands[1], is_signed, b);
                require(holds, Status::AssertionFailed, "divides by zero, or overflows", b);
            }
            OpKind::Ub(Ub::Unreachable) => {
                require(b.constant(0, Type::int(1)), Status::AssertionFailed, "was reached", b);
            }
            OpKind::MemRef(MemRef::Alloc) => {
                if let Some(holds) = can_be_counted(&op, b) {
                    require(holds, Status::OutOfMemory, "has sizes that no memory holds", b);
                }
                let results = b.push(op.clone());
                let (address, null) = (aligned_pointer(results[0], b), b.index(0));
                require(b.compare(Ne, address, null), Status::OutOfMemory, "is out of memory", b);
                return Ok(results);
            }
            OpKind::Cf(Cf::Assert) if op.attr(STATUS).is_none() => {
                let subject = op.clone();
                places.attribute(&mut op, &subject);
            }
            _ => {}
        }
        Ok(b.push(op))
    })
}

fn can_divide(dividend: Value, divisor: Value, is_signed: bool, b: &mut Builder) -> Value {
    let ty = divisor.ty();
    let [zero, one] = [0, 1].map(|number| b.constant(number, ty));
    let mut holds = b.compare_integers(Ne, divisor, zero);
    if is_signed {
        let top = b.constant(u64::from(ty.element().width().unwrap_or(1).max(1) - 1), ty);
        let (least, minus_one) =
            (b.apply(Arith::ShLI, &[one, top]), b.apply(Arith::SubI, &[zero, one]));
        let either =
            [b.compare_integers(Ne, dividend, least), b.compare_integers(Ne, divisor, minus_one)];
        let fits = b.apply(Arith::OrI, &either);
        holds = b.apply(Arith::AndI, &[holds, fits]);
    }
    b.all_lanes(holds)
}

/// MLIR multiplies the sizes with no thought of overflow. `None` if they are static and small.
fn can_be_counted(alloc: &Op, b: &mut Builder) -> Option<Value> {
    let mut fixed = alloc.results[0].ty().shape().iter().flatten();
    let fixed = fixed.try_fold(1_u64, |count, &size| count.checked_mul(size as u64));
    let fixed = fixed.unwrap_or(TOO_MANY_ELEMENTS);
    if alloc.segment(0).is_empty() && fixed < TOO_MANY_ELEMENTS {
        return None;
    }
    let word = Type::int(64);
    let [mut count, zero, limit] = [fixed, 0, TOO_MANY_ELEMENTS].map(|bits| b.constant(bits, word));
    let mut carries = zero;
    for &size in alloc.segment(0) {
        let size = b.value(Op::new(Arith::IndexCast, &[size], &[word]));
        let product = b.push(Op::new(Arith::MulUIExtended, &[count, size], &[word; 2]));
        (count, carries) = (product[0], b.apply(Arith::OrI, &[carries, product[1]]));
    }
    let both = [b.compare(Eq, carries, zero), b.compare(Ult, count, limit)];
    Some(b.apply(Arith::AndI, &both))
}

fn may_fail(op: &Op, fallible: &FxHashSet<String>) -> bool {
    op.any(&|op| {
        op.is(Cf::Assert) || is_call(op) && callee(op).is_none_or(|it| fallible.contains(it))
    })
}

fn fallible_functions(module: &Op) -> FxHashSet<String> {
    let mut fallible = FxHashSet::default();
    loop {
        let before = fallible.len();
        for function in module.body().ops.iter().filter(|op| op.is(Func::Func)) {
            if !fallible.contains(function_name(function)) && may_fail(function, &fallible) {
                fallible.insert(function_name(function).into());
            }
        }
        if fallible.len() == before {
            return fallible;
        }
    }
}

struct Exits {
    fallible: FxHashSet<String>,
    /// Rows of the table of failures, in C.
    table: IndexSet<String>,
}

impl Exits {
    /// Gives a function or an OpenMP op a way out after each op in it that can fail.
    fn add_to(&mut self, parent: &mut Op) {
        let (kind, span) = (parent.kind, parent.span);
        let mut exit = Builder::at(span);
        match kind {
            OpKind::Func(Func::Func) => {
                let types = parent.signature().unwrap_or_default().1.iter();
                let poison = types.map(|&ty| exit.value(Op::new(Ub::Poison, &[], &[ty])));
                let leave = Op::new(Func::Return, &poison.collect::<Vec<_>>(), &[]);
                exit.push(leave)
            }
            OpKind::Omp(Omp::Parallel) => exit.push(Op::new(Omp::Terminator, &[], &[])),
            OpKind::Omp(Omp::LoopNest) => exit.push(Op::new(Omp::Yield, &[], &[])),
            OpKind::Omp(Omp::Wsloop) => return self.add_to(&mut parent.body_mut().ops[0]),
            _ => return,
        };
        let region = &mut parent.regions[0];
        let Some(entry) = region.blocks.first_mut() else { return };
        // LLVM gives fixed places only to what the first block puts on the stack.
        entry.ops.sort_by_key(|op| !(op.is(MemRef::Alloca) && op.operands.is_empty()));
        let ops = || region.blocks.iter().flat_map(|block| &block.ops);
        let meets = kind == Omp::Parallel.into()
            && ops().any(is_meeting)
            && ops().any(|op| may_fail(op, &self.fallible));
        let (stated, done) = (region.blocks.len(), region.blocks.len());
        region.blocks.push(Block { args: vec![], ops: exit.ops });
        let mut failed = done;
        if meets {
            region.blocks[..stated].iter_mut().for_each(|block| end_in_meetings(block, done + 1));
            let ops = vec![barrier(), barrier(), Op::branch(done, &[])];
            region.blocks.push(Block { args: vec![], ops });
            failed = done + 1;
        }
        for position in 0..stated {
            self.split(region, position, failed, meets.then_some(done));
        }
        region.sort_blocks();
    }

    /// `after_meeting` is where threads go that have all seen a failure.
    fn split(
        &mut self,
        region: &mut Region,
        mut at: usize,
        failed: usize,
        after_meeting: Option<usize>,
    ) {
        let mut b = Builder::default();
        for mut op in std::mem::take(&mut region.blocks[at].ops) {
            b.span = op.span;
            let (holds, otherwise) = if op.is(Cf::Assert) {
                region.blocks.push(self.report(&op, failed));
                (op.operands[0], region.blocks.len() - 1)
            } else if let Some(done) = after_meeting.filter(|_| op.is(Omp::Barrier)) {
                // No thread runs between the two barriers, so all read the same status.
                b.push(op);
                let holds = has_not_failed(&mut b);
                b.push(barrier());
                (holds, done)
            } else {
                let can_fail = may_fail(&op, &self.fallible);
                if op.is(Omp::Parallel) && op.any(&uses_the_call) {
                    share_the_call(&mut op, &mut b);
                }
                self.add_to(&mut op);
                b.push(op);
                if !can_fail {
                    continue;
                }
                (has_not_failed(&mut b), failed)
            };
            let [next, otherwise] =
                [region.blocks.len(), otherwise].map(|target| Edge { target, args: vec![] });
            let likely = Attr::Ints(vec![1 << 20, 1], Type::int(32));
            b.push(Op::cond_branch(holds, next, otherwise).with("branch_weights", likely));
            region.blocks[at].ops = std::mem::take(&mut b.ops);
            at = region.blocks.len();
            region.blocks.push(Block::default());
        }
        region.blocks[at].ops = b.ops;
    }

    fn report(&mut self, assert: &Op, failed: usize) -> Block {
        let [status, message, detail] =
            [STATUS, "msg", DETAIL].map(|it| text(assert, it).unwrap_or(""));
        let detail = if detail.is_empty() {
            "".into()
        } else {
            format!(": {}", detail.replace("{}", "%lld"))
        };
        let row = format!("  {{{status}, {} \"{detail}\"}},\n", format_literal(message));
        let mut b = Builder::at(Span::default());
        let mut args =
            [&[b.index(self.table.insert_full(row).0 as i64)], &assert.operands[1..]].concat();
        args.resize(1 + MOST_NUMBERS, args[0]);
        call("nestegg_fail", &args, &[], &mut b);
        b.push(Op::branch(failed, &[]));
        Block { args: vec![], ops: b.ops }
    }
}

fn has_not_failed(b: &mut Builder) -> Value {
    let status = call("nestegg_status", &[], &[Type::int(32)], b)[0];
    let success = b.constant(0, status.ty());
    b.compare(Eq, status, success)
}

fn uses_the_call(op: &Op) -> bool {
    op.is(Cf::Assert) || op.is(MemRef::Dealloc) || is_call(op)
}

/// The runtime finds the call through a thread-local, which each of the team's threads must set.
fn share_the_call(parallel: &mut Op, b: &mut Builder) {
    let (current, mut inner) =
        (call("nestegg_current_call", &[], &[Type::index()], b), Builder::at(b.span));
    call("nestegg_join_call", &current, &[], &mut inner);
    parallel.body_mut().ops.splice(0..0, inner.ops);
}

fn barrier() -> Op {
    Op::new(Omp::Barrier, &[], &[])
}

fn is_meeting(op: &Op) -> bool {
    op.is(Omp::Barrier) || op.is(Omp::Wsloop) && op.attr("nowait").is_none()
}

/// A thread that fails waits for the others, at whichever barrier they come to, so their end must be one too.
fn end_in_meetings(block: &mut Block, last_meeting: usize) {
    rebuild(block, |op, b| {
        if op.is(Omp::Terminator) {
            b.push(Op::branch(last_meeting, &[]));
        } else if op.is(Omp::Wsloop) && is_meeting(&op) {
            b.push(op.with("nowait", Attr::Unit));
            b.push(barrier());
        } else {
            b.push(op);
        }
    });
}
