//! Puts a kernel's own buffers in workgroup memory, smallest first. Those that are never live together share it.
//! What does not fit lies in global memory, once for each workgroup.

use super::indices::Indices;
use crate::Result;
use crate::ir::scope::WORKGROUP_MEMORY;
use crate::ir::{Attr, BUFFER_ALIGNMENT, Builder, MemRef, Mixed, Op, Scf, Type, Value, ValueMap};
use crate::target::Gpu;
use std::ops::RangeInclusive;

pub struct Local {
    pub buffer: Value,
    /// As the host knows it.
    pub elements: Mixed,
    /// It belongs to one step, which guards it with barriers of its own, and needs it in workgroup memory.
    pub is_pinned: bool,
}

struct Slot {
    element: Type,
    elements: i64,
    is_pinned: bool,
    tenants: Vec<Value>,
}

#[derive(Default)]
pub struct Placement {
    /// The buffers that need no further barriers.
    pub pinned: Vec<Value>,
    pub overflow: Vec<Local>,
}

fn bytes(element: Type, elements: i64) -> i64 {
    let bytes = (elements.max(1) as u64).saturating_mul(element.bytes().unwrap_or(8)).min(1 << 40);
    bytes.next_multiple_of(BUFFER_ALIGNMENT) as i64
}

/// From each buffer's first use to its last. A use in a loop that the buffer outlives counts for all of that loop.
fn lifetimes(
    op: &Op,
    now: &mut usize,
    made: &mut ValueMap<usize>,
    lives: &mut ValueMap<RangeInclusive<usize>>,
) {
    *now += 1;
    let start = *now;
    made.extend(op.results.first().filter(|_| op.is(MemRef::Alloca)).map(|&it| (it, start)));
    for operand in op.operands.iter().filter(|it| made.contains_key(it)) {
        lives.insert(*operand, lives.get(operand).map_or(start, |it| *it.start())..=start);
    }
    op.blocks().flat_map(|it| &it.ops).for_each(|inner| lifetimes(inner, now, made, lives));
    // The threads of a step are not all at one place in it.
    let is_step = op.attr(super::STEP).is_some();
    if is_step || op.is(Scf::For) || op.is(Scf::While) {
        let spanning = lives
            .iter_mut()
            .filter(|(it, life)| (is_step || made[it] < start) && *life.end() > start);
        spanning.for_each(|(_, life)| *life = start.min(*life.start())..=*now);
    }
}

pub fn place(launch: &mut Op, mut locals: Vec<Local>, gpu: &Gpu) -> Result<Placement> {
    let (mut lives, mut placement, mut slots) =
        (ValueMap::default(), Placement::default(), Vec::<Slot>::new());
    lifetimes(launch, &mut 0, &mut ValueMap::default(), &mut lives);
    launch.retain(&mut |op| !op.is(MemRef::Alloca));
    locals.retain(|local| lives.contains_key(&local.buffer));
    let size =
        |local: &Local| local.elements.as_static().map(|it| bytes(local.buffer.ty().element(), it));
    locals.sort_by_key(|local| (!local.is_pinned, size(local).unwrap_or(i64::MAX)));
    let mut room = gpu.workgroup_bytes;
    // Warpgroups whose stages pass that have a multiprocessor to themselves.
    let mut reserve = i64::from(gpu.has_warpgroups()) * (gpu.multiprocessor_bytes() - room);
    for local in locals {
        let (element, life) = (local.buffer.ty().element(), &lives[&local.buffer]);
        let is_free = |slot: &Slot| {
            let is_apart =
                |it: &Value| lives[it].end() < life.start() || life.end() < lives[it].start();
            slot.element == element
                && slot.is_pinned == local.is_pinned
                && slot.tenants.iter().all(is_apart)
        };
        let (elements, needed) =
            (local.elements.as_static().unwrap_or(0), size(&local).unwrap_or(i64::MAX));
        let free = slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| is_free(slot))
            .max_by_key(|(_, slot)| slot.elements);
        let (nth, growth) = match free {
            Some((nth, slot)) => (nth, (needed - bytes(element, slot.elements)).max(0)),
            None => (slots.len(), needed),
        };
        if growth > room && local.is_pinned {
            room += std::mem::take(&mut reserve);
        }
        if growth > room && local.is_pinned {
            return Err(launch.error(format_args!(
                "needs more than the {} bytes of workgroup memory that the target has",
                gpu.workgroup_bytes
            )));
        } else if growth > room {
            placement.overflow.push(local);
            continue;
        }
        room -= growth;
        slots.extend((nth == slots.len()).then(|| Slot {
            element,
            elements: 1,
            is_pinned: local.is_pinned,
            tenants: vec![],
        }));
        slots[nth].elements = slots[nth].elements.max(elements);
        slots[nth].tenants.push(local.buffer);
    }
    let mut moved = ValueMap::default();
    for Slot { element, elements, is_pinned, tenants } in slots {
        let buffer = Value::new(
            Type::memref(&[Some(elements)], element)
                .buffer(None, Some(&Attr::Opaque(WORKGROUP_MEMORY.into()))),
        );
        moved.extend(tenants.into_iter().map(|tenant| (tenant, buffer)));
        placement.pinned.extend(is_pinned.then_some(buffer));
        launch.body_mut().args.push(buffer);
    }
    launch.substitute(&moved);
    Ok(placement)
}

/// Allocates what did not fit, for so many workgroups, and returns those buffers.
pub fn spill(
    launch: &mut Op,
    overflow: &[Local],
    workgroups: Mixed,
    host: &mut Builder,
) -> Result<Vec<Value>> {
    let mut allocate = |local: &Local| {
        let all = host.times(local.elements, workgroups);
        let alloc = crate::ir::memory::alloc(
            Type::memref(&[all.as_static()], local.buffer.ty().element()),
            &[all],
            host,
        );
        host.value(alloc)
    };
    let (buffers, workgroup): (Vec<Value>, _) =
        (overflow.iter().map(&mut allocate).collect(), launch.body().args[0]);
    launch.rewrite(&mut |mut op, b| {
        for (local, &buffer) in overflow.iter().zip(&buffers) {
            if let Some(at) = op.operands.iter().position(|&it| it == local.buffer) {
                let start = b.times(Mixed::Dynamic(workgroup), local.elements);
                let place = b.plus(start, Mixed::Dynamic(op.operands[at + 1]));
                op.operands.splice(at..at + 2, [buffer, b.materialise(place)]);
            }
        }
        Ok(b.push(op))
    })?;
    Ok(buffers)
}
