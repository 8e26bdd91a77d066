//! Says why each allocation and copy is there.

use super::certify::Refusal;
use super::placement::{Placement, Purpose};
use crate::ir::{Bufferization, MemRef, Op, OpKind, Pcf, Span, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expense {
    Allocation,
    Copy,
}

/// The part that an op plays in a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Definition,
    Write,
    Read,
}

pub struct Reason {
    pub expense: Expense,
    /// What is allocated or copied.
    pub ty: Type,
    pub span: Span,
    pub cause: &'static str,
    pub involved: Vec<(Role, Span)>,
}

const STATED: &str = "the program asks for it";

fn refused(refusal: Refusal) -> (&'static str, Vec<(Role, Span)>) {
    use Role::{Definition, Read, Write};
    match refusal {
        Refusal::Conflict { definition, write, read, .. } => (
            "in place, a write would destroy a value that is still to be read",
            vec![(Definition, definition), (Write, write), (Read, read)],
        ),
        Refusal::ReadOnly { definition, write, .. } => (
            "in place, a write would change a read-only buffer",
            vec![(Definition, definition), (Write, write)],
        ),
        Refusal::Race { write } => {
            ("in place, parallel workers would write the same memory", vec![(Write, write)])
        }
        Refusal::Distinct => ("its two ends already have different places", vec![]),
        Refusal::NotOwned => ("a returned tensor must be a whole allocation of its own", vec![]),
        Refusal::Layout => ("the other buffer's layout or memory space does not fit", vec![]),
        Refusal::Unavailable => ("the other place is not known where it would be needed", vec![]),
    }
}

/// For a staged function, in the order in which its ops stand.
pub fn reasons(function: &Op, placement: &Placement) -> Vec<Reason> {
    let mut found = vec![];
    let mut add = |time: usize, expense, ty, span, (cause, involved)| {
        found.push((time, Reason { expense, ty, span, cause, involved }));
    };
    for allocation in &placement.allocations {
        let why = match allocation.purpose {
            Purpose::Unused => continue,
            Purpose::Refused(refusal) => refused(refusal),
            Purpose::HandedOver => ("it is returned, so it is an allocation of its own", vec![]),
            Purpose::Stated => (STATED, vec![]),
            Purpose::Scratch => ("no operand can be overwritten, and no dead buffer fits", vec![]),
        };
        add(2 * allocation.before, Expense::Allocation, allocation.ty, allocation.span, why);
    }
    for copy in placement.copies.values().chain(placement.deliveries.values()) {
        let unoffered = if copy.is_stated { STATED } else { "no rule offers a way around it" };
        let why = copy.refusal.map_or((unoffered, vec![]), refused);
        add(copy.time, Expense::Copy, copy.ty, copy.span, why);
    }
    // The function itself comes first, before the ops that are numbered.
    let mut time = 0;
    function.walk(&mut |op| {
        let is_unplaced = |nth: usize| !placement.homes.contains_key(&op.operands[nth]);
        let (allocates, copies) = match op.kind {
            OpKind::MemRef(MemRef::Alloc) | OpKind::Pcf(Pcf::Alloc) => (true, false),
            OpKind::MemRef(MemRef::Realloc) | OpKind::Bufferization(Bufferization::Clone) => {
                (true, true)
            }
            OpKind::MemRef(MemRef::Copy) => (false, true),
            OpKind::Pcf(Pcf::ReadSlice) => {
                (false, op.results[0].ty().is_tensor() && is_unplaced(0))
            }
            OpKind::Pcf(Pcf::WriteSlice) => {
                (false, !op.operands[0].ty().is_vector() && is_unplaced(1))
            }
            _ => (false, false),
        };
        let ty = op.results.iter().chain(&op.operands).map(|value| value.ty()).next();
        for (expense, applies) in [(Expense::Allocation, allocates), (Expense::Copy, copies)] {
            if let Some(ty) = ty.filter(|_| applies) {
                add(time - 1, expense, ty, op.span, (STATED, vec![]));
            }
        }
        time += 2;
    });
    found.sort_by_key(|found| found.0);
    found.into_iter().map(|found| found.1).collect()
}
