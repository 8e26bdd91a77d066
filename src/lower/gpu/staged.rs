//! A contraction whose operands pass through workgroup memory, one block of its terms at a time.
//!
//! What is staged is whatever the body computes from a row alone or from a column alone, so each is computed once for a tile.

use super::indices::Indices;
use super::kernel::Kernel;
use super::operands::Operand;
use super::tensor_cores::{self, factors};
use super::{Workgroup, registers, warpgroups};
use crate::ir::loops::uses;
use crate::ir::warpgroups::Warpgroup;
use crate::ir::{Attr, Builder, Mixed, NvGpu, Op, Type, Value};
use Mixed::Static;
use indexmap::IndexSet;

pub struct Staged<'a> {
    /// The loops along a tile's rows and along its columns, and its length along each.
    pub dims: [usize; 2],
    pub lengths: [i64; 2],
    pub operands: Vec<Operand>,
    /// The sum, if tensor cores take it.
    pub fold: Option<&'a Op>,
}

/// A workgroup's tile: the indices of its first result, and the rows and columns that exist.
pub struct Tile {
    pub first: Vec<Mixed>,
    pub sizes: [Mixed; 2],
}

/// One block of terms: the first, their number, and each operand's buffer with the block's place in it.
pub struct Terms {
    pub first: Mixed,
    pub count: Mixed,
    pub places: Vec<(Value, Mixed)>,
}

impl<'a> Staged<'a> {
    pub fn of(kernel: &Kernel<'a>, group: &Workgroup) -> Option<Self> {
        let schedule = kernel.schedule;
        let (dims, lengths) =
            ([schedule.row_dim, schedule.lane_dim], schedule.workgroup_tile(group.threads())?);
        (dims.iter().all(|dim| kernel.parallel.contains(dim)) && !kernel.reduced.is_empty())
            .then_some(())?;
        let (values, fold) = match schedule.tensor_cores {
            true => {
                let has_units = group.gpu.tensor_core_rate > 0.0
                    && (!schedule.warpgroups || group.gpu.has_warpgroups());
                (has_units && group.fast_math).then_some(())?;
                factors(kernel, dims).map(|(fold, [a, b])| (vec![(a, 0), (b, 1)], Some(fold)))?
            }
            false => (one_sided(kernel, dims), None),
        };
        let operand = |(value, side): (Value, usize)| {
            Operand::new(kernel, group, value, (side, dims[side], lengths[side]))
        };
        let operands: Vec<Operand> = values.into_iter().map(operand).collect();
        let all: i64 = operands.iter().map(|it| it.size * it.element_bytes()).sum();
        let fits = all * schedule.stages() <= group.gpu.staging_bytes(schedule);
        (fits && !operands.is_empty()).then_some(Self { dims, lengths, operands, fold })
    }

    fn order(&self, kernel: &Kernel) -> Vec<usize> {
        kernel
            .parallel
            .iter()
            .copied()
            .filter(|dim| !self.dims.contains(dim))
            .chain(self.dims)
            .collect()
    }

    fn length(&self, dim: usize) -> i64 {
        self.dims.iter().position(|&it| it == dim).map_or(1, |side| self.lengths[side])
    }

    pub fn tile_counts(&self, kernel: &Kernel, b: &mut Builder) -> Vec<Mixed> {
        self.order(kernel)
            .into_iter()
            .map(|dim| b.pieces(kernel.counts[dim], self.length(dim)))
            .collect()
    }

    pub fn emit(&self, kernel: &Kernel, group: &Workgroup, piece: Mixed, b: &mut Builder) {
        let (counts, mut first) =
            (self.tile_counts(kernel, b), vec![Static(0); kernel.counts.len()]);
        for (dim, nth) in self.order(kernel).into_iter().zip(b.delinearise(piece, &counts)) {
            first[dim] = b.times(nth, Static(self.length(dim)));
        }
        let sizes =
            self.dims.map(|dim| b.piece_length(kernel.counts[dim], first[dim], self.length(dim)));
        let tile = Tile { first, sizes };
        match self.fold {
            Some(_) if kernel.schedule.warpgroups => {
                warpgroups::emit(self, kernel, group, &tile, b)
            }
            Some(fold) => tensor_cores::emit(self, (kernel, fold), group, &tile, b),
            None => registers::emit(self, kernel, group, &tile, b),
        }
    }

    /// Stages each block of terms, and passes it to `compute`. With more stages, the next blocks are copied meanwhile.
    pub fn over_blocks(
        &self,
        kernel: &Kernel,
        group: &Workgroup,
        tile: &Tile,
        (b, start): (&mut Builder, &[Value]),
        compute: impl FnOnce(&mut Builder, &Terms, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (depth, stages) = (kernel.schedule.block, kernel.schedule.stages());
        let scratch = |it: &Operand| group.scratch(b, it.size * stages, it.value.ty());
        let buffers: Vec<Value> = self.operands.iter().map(scratch).collect();
        let all = b.product(&kernel.counts_of(&kernel.reduced));
        let block = |b: &mut Builder, nth: Mixed| {
            let (first, stage) = (b.times(nth, Static(depth)), b.divide(nth, Static(stages))[1]);
            let starts = self.operands.iter().map(|it| b.times(stage, Static(it.size)));
            let places = buffers.iter().copied().zip(starts).collect();
            Terms { first, count: b.piece_length(all, first, depth), places }
        };
        let stage = |b: &mut Builder, terms: &Terms| {
            for (operand, &place) in self.operands.iter().zip(&terms.places) {
                operand.stage(kernel, group, (tile, terms), place, b);
            }
        };
        let blocks = b.pieces(all, depth);
        if stages == 1 {
            return b.repeat(blocks, start, |b, nth, so_far| {
                let terms = block(b, nth);
                stage(b, &terms);
                b.barrier();
                let next = compute(b, &terms, so_far);
                b.barrier();
                next
            });
        }
        let stage_if_there = |b: &mut Builder, nth: Mixed| {
            let is_there = b.inside(nth, blocks, i64::MAX);
            b.when(is_there, |b| {
                let terms = block(b, nth);
                stage(b, &terms);
            });
        };
        // For all but the blocks that are staged ahead.
        let await_copies = |b: &mut Builder| {
            if self.operands.iter().any(|it| it.copied.is_some()) {
                let copies = b.value(Op::new(NvGpu::CreateGroup, &[], &[Type::copy_token()]));
                let ahead = Attr::Int((stages - 2).into(), Type::int(32));
                b.push(Op::new(NvGpu::Wait, &[copies], &[]).with("numGroups", ahead));
            }
        };
        stage_if_there(b, Static(0));
        for nth in 1..stages - 1 {
            await_copies(b);
            stage_if_there(b, Static(nth));
        }
        let totals = b.repeat(blocks, start, |b, nth, so_far| {
            await_copies(b);
            let (terms, next) = (block(b, nth), b.plus(nth, Static(stages - 1)));
            if !kernel.schedule.warpgroups {
                b.barrier();
                stage_if_there(b, next);
                return compute(b, &terms, so_far);
            }
            b.push(Warpgroup::PublishMemory.op(&[], &[]));
            b.barrier();
            let sums = compute(b, &terms, so_far);
            // The block before this one makes room for the next, while tensor cores work on this.
            warpgroups::wait(b, 1);
            b.barrier();
            stage_if_there(b, next);
            sums
        });
        if kernel.schedule.warpgroups {
            warpgroups::wait(b, 0);
        }
        b.barrier();
        totals
    }
}

/// The values that vary with the terms and with one side, and that meet the other side in the body.
fn one_sided(kernel: &Kernel, dims: [usize; 2]) -> Vec<(Value, usize)> {
    let sides = |value: Value| dims.map(|dim| kernel.varies(value) >> dim & 1 == 1);
    let has_terms =
        |value: &Value| kernel.reduced.iter().any(|dim| kernel.varies(*value) >> dim & 1 == 1);
    let meetings =
        kernel.op.body.ops.iter().filter(|op| op.results.iter().all(|&it| sides(it) == [true; 2]));
    let met: IndexSet<Value> = meetings.flat_map(uses).filter(has_terms).collect();
    let sided = |value| match sides(value) {
        [true, false] => Some((value, 0)),
        [false, true] => Some((value, 1)),
        _ => None,
    };
    met.into_iter().filter_map(sided).collect()
}
