//! The buffers of a lowered function: how large they are and when they live.

use crate::ir::{Func, Lines, MemRef, Omp, Op, ValueMap};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    #[serde(rename = "type")]
    pub ty: String,
    pub line: usize,
    /// For all threads together. Unknown for a run-time size.
    pub bytes: Option<u64>,
    pub on_stack: bool,
    /// Positions among the function's ops, in the order of the text.
    pub from: usize,
    pub to: usize,
}

#[derive(Default)]
struct Survey {
    buffers: Vec<Buffer>,
    freed: Vec<bool>,
    /// The buffer that each value is a view of.
    viewed: ValueMap<usize>,
    clock: usize,
}

impl Survey {
    fn visit(&mut self, op: &Op, copies: u64, threads: u32, lines: &Lines) {
        self.clock += 1;
        let used: Vec<usize> =
            op.operands.iter().filter_map(|value| self.viewed.get(value).copied()).collect();
        for &buffer in &used {
            self.buffers[buffer].to = self.clock;
            self.freed[buffer] |= op.is(MemRef::Dealloc);
        }
        let allocates = op.is(MemRef::Alloc) || op.is(MemRef::Alloca) || op.is(Func::Call);
        for result in op.results.iter().filter(|result| allocates && result.ty().is_memref()) {
            let ty = result.ty();
            let bytes = ty.static_count().zip(ty.element().bytes());
            let bytes =
                bytes.and_then(|(count, each)| each.checked_mul(count as u64)?.checked_mul(copies));
            let (line, on_stack) = (lines.at(op.span), op.is(MemRef::Alloca));
            self.viewed.insert(*result, self.buffers.len());
            self.buffers.push(Buffer {
                ty: ty.to_string(),
                line,
                bytes,
                on_stack,
                from: self.clock,
                to: self.clock,
            });
            self.freed.push(on_stack);
        }
        if let (false, &[buffer]) = (allocates, &used[..]) {
            let views = op.results.iter().filter(|result| result.ty().is_memref());
            self.viewed.extend(views.map(|view| (*view, buffer)));
        }
        let copies = if op.is(Omp::Parallel) { threads.into() } else { copies };
        op.blocks()
            .flat_map(|block| &block.ops)
            .for_each(|op| self.visit(op, copies, threads, lines));
    }
}

/// A heap buffer that is not plainly freed is taken to live to the end.
pub fn buffers(function: &Op, threads: u32, lines: &Lines) -> Vec<Buffer> {
    let mut survey = Survey::default();
    survey.visit(function, 1, threads, lines);
    let kept = survey.buffers.iter_mut().zip(survey.freed).filter(|(_, freed)| !freed);
    kept.for_each(|(buffer, _)| buffer.to = survey.clock);
    survey.buffers
}

/// The most bytes that are held at once, the results' and the stack's among them.
pub fn peak(buffers: &[Buffer]) -> Option<u64> {
    let held_at = |time: usize| {
        let mut live = buffers.iter().filter(|buffer| (buffer.from..=buffer.to).contains(&time));
        live.try_fold(0_u64, |sum, buffer| sum.checked_add(buffer.bytes?))
    };
    buffers.iter().try_fold(0, |most, buffer| Some(held_at(buffer.from)?.max(most)))
}
