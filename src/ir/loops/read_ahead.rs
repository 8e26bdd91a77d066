//! Splits a loop's body into what can run iterations early and what consumes it, or says why not.

use super::{Known, dependents, is_fence, needed};
use crate::ir::scope::WORKGROUP_MEMORY;
use crate::ir::{Attr, Gpu, Op, Scf, Type, TypeKind, Value};
use crate::{Error, Result};

/// The flags are for the ops of the body. An op that only computes may be in both parts.
pub struct ReadAhead {
    /// Global loads, whole nested units that hold one, and what they need.
    pub early: Vec<bool>,
    pub late: Vec<bool>,
    /// What the late part takes from the early one.
    pub queued: Vec<Value>,
    /// A barrier of the body that also orders global memory, and that every iteration reaches.
    pub barrier: Option<Op>,
}

/// What an op does itself, as far as reading ahead cares.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Computes,
    GlobalRead,
    /// A load or a store of workgroup memory.
    Ordered,
    /// A workgroup barrier or a collective, which every participant must reach in step.
    Convergent,
}

fn is_workgroup(space: &Attr) -> bool {
    matches!(space, Attr::Opaque(name) if name == WORKGROUP_MEMORY)
}

fn in_workgroup_memory(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::MemRef { space: Some(space), .. } if is_workgroup(space))
}

fn role(op: &Op) -> std::result::Result<Role, &'static str> {
    let effects = op.own_effects();
    let mut memrefs = op
        .operands
        .iter()
        .map(|value| value.ty())
        .filter(|ty| ty.is_memref() || ty.is_sref())
        .peekable();
    let is_known = op.kind.name().starts_with("memref.") || op.kind.name().starts_with("vector.");
    let is_local = is_known && memrefs.peek().is_some() && memrefs.all(in_workgroup_memory);
    match op.kind.name() {
        _ if is_fence(op) => Err("a fence"),
        _ if op.is(Scf::While) => Err("an `scf.while`"),
        "gpu.barrier" => match op.attr("address_spaces").and_then(Attr::as_array) {
            Some(spaces) if !spaces.iter().all(is_workgroup) => Err("a global barrier"),
            _ => Ok(Role::Convergent),
        },
        "gpu.subgroup_reduce" | "gpu.all_reduce" | "gpu.shuffle" | "gpu.subgroup_broadcast" => {
            Ok(Role::Convergent)
        }
        _ if effects.is_pure() => Ok(Role::Computes),
        _ if is_local => Ok(Role::Ordered),
        _ if effects.writes => Err("a global or unknown write"),
        _ => Ok(Role::GlobalRead),
    }
}

fn holds(op: &Op, wanted: Role) -> bool {
    op.any(&|op| role(op) == Ok(wanted))
}

/// MLIR 22's barrier names no address spaces, and so orders all memory.
fn is_plain_barrier(op: &Op) -> bool {
    op.is(Gpu::Barrier) && op.attr("address_spaces").is_none()
}

fn certain_barrier<'a>(ops: &'a [Op], known: &Known) -> Option<&'a Op> {
    ops.iter().find_map(|op| match op.is(Scf::For) && known.trips(op) > Some(0) {
        true => certain_barrier(&op.body().ops, known),
        false => is_plain_barrier(op).then_some(op),
    })
}

impl ReadAhead {
    /// The error points at the loop, and at the op that is in the way.
    pub fn of(op: &Op, known: &Known) -> Result<Self> {
        let (body, ops) = (op.body(), op.body().without_terminator());
        let refuse = |culprit: &Op, cause: &str| {
            Err(Error::at(op.span, format!("cannot pipeline this loop: {cause}"))
                .with_note(culprit.span, "here"))
        };
        let (barrier, mut nested) = (certain_barrier(ops, known).cloned(), vec![]);
        ops.iter().for_each(|op| op.walk(&mut |op| nested.push(op)));
        for inner in nested {
            match role(inner) {
                Err(what) => return refuse(inner, &format!("its body has {what}")),
                Ok(Role::Convergent) if known.trips(op).is_none() => {
                    return refuse(
                        inner,
                        "a collective or a workgroup barrier needs exact bounds, not run-time ones",
                    );
                }
                _ if barrier.is_none() && is_plain_barrier(inner) => {
                    return refuse(
                        inner,
                        "its body has a barrier that orders global memory in only some iterations",
                    );
                }
                _ => {}
            }
        }
        let loads: Vec<bool> = ops.iter().map(|op| holds(op, Role::GlobalRead)).collect();
        let (early, _) = needed(ops, &[], |position| loads[position], |_| false);
        let carried = dependents(ops, &body.args[1..]);
        for (position, unit) in ops.iter().enumerate().filter(|(position, _)| early[*position]) {
            if holds(unit, Role::Convergent) {
                return refuse(
                    unit,
                    "a read, its address or its guard depends on a collective or a barrier",
                );
            } else if holds(unit, Role::Ordered) {
                return refuse(
                    unit,
                    "a read, its address or its guard depends on workgroup memory",
                );
            } else if carried[position] {
                return refuse(unit, "a read, its address or its guard depends on carried state");
            }
        }
        let has_effects = |position: usize| !ops[position].effects().is_pure();
        let (late, live) = needed(ops, body.yielded(), has_effects, |position| loads[position]);
        let mut queued = vec![];
        for unit in ops.iter().zip(&loads).filter_map(|(op, loads)| loads.then_some(op)) {
            for result in unit.results.iter().filter(|result| live.contains(result)) {
                if result.ty().shape().contains(&None) {
                    return refuse(unit, "a queued value's type can change between iterations");
                }
                queued.push(*result);
            }
        }
        Ok(Self { early, late, queued, barrier })
    }

    /// Whether the ops of an inner loop belong in both parts of an outer one that carries these values.
    pub fn is_mixed(inner: &Op, depends_on_carried: bool) -> bool {
        let consumes =
            depends_on_carried || holds(inner, Role::Ordered) || holds(inner, Role::Convergent);
        consumes && holds(inner, Role::GlobalRead)
    }
}
