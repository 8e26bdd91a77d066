//! While a reduction's rows share a packed panel, it asks for what the next panel will be packed from.

use super::hints::{LINE_BYTES, bytes, prefetch};
use super::memory::weighted_sum;
use super::nest::{Kernel, Subscripts, stepping};
use super::tile::Tile;
use crate::ir::AffineBinary::{Add, CeilDiv, Mul};
use crate::ir::{Arith, Builder, Mixed, Op, Schedule, Structured, Value};

/// A reduction follows its fill and the packing of its two operands.
const KERNELS_BEFORE: usize = 3;

/// An operand of the kernel that fills a panel. The next panel's part of it follows along the last loop.
pub struct Refill {
    pub panel: Value,
    source: Value,
    subscripts: Subscripts,
    /// For each loop, its trips from one cache line to the next.
    steps: Vec<i64>,
}

impl Refill {
    /// `earlier` is what precedes the reduction in its block.
    pub fn all(reduction: &Kernel, earlier: &[Option<Op>]) -> Vec<Self> {
        let Schedule { prefetches: true, rows: 2.., block: 0, row_dim, .. } = reduction.schedule
        else {
            return vec![];
        };
        let is_shared = |panel: Value| {
            let mut inputs = reduction.op.inputs.iter().zip(&reduction.subscripts);
            inputs.any(|(&it, rows)| it == panel && rows.iter().all(|row| row.0[row_dim] == 0))
        };
        // Any other effect might free a source.
        let effects = earlier.iter().rev().flatten().filter(|op| !super::is_inert(op));
        let kernels = effects.map_while(Structured::of).take(KERNELS_BEFORE);
        let packings = kernels.filter(|op| matches!(op.outputs, &[panel] if is_shared(panel)));
        packings.flat_map(|op| Self::of(&op).unwrap_or_default()).collect()
    }

    fn of(op: &Structured) -> Option<Vec<Self>> {
        let (panel, loops) = (op.outputs[0], op.iterators.len());
        let packing = Kernel::of(op, Some(Schedule::SCALAR))?;
        (loops > 0 && loops == panel.ty().rank()).then_some(())?;
        let refill = |(operand, &source): (usize, &Value)| {
            let subscripts = packing.subscripts[operand].clone();
            let is_moving_slice = source.ty().strided()?.offset.is_none();
            let follows = subscripts.iter().any(|(steps, _)| steps[loops - 1] != 0);
            let step = |dim: usize| match packing.spacing(operand, dim) {
                Some(0) => i64::from(i32::MAX),
                Some(1) => (LINE_BYTES / bytes(source.ty())).max(1),
                _ => 1,
            };
            let steps = (0..loops).map(step).collect();
            (is_moving_slice && follows).then_some(Self { panel, source, subscripts, steps })
        };
        Some(op.inputs.iter().enumerate().filter_map(refill).collect())
    }

    /// Asks for this register tile's share. The reduction has `rows` rows in all, along `row_dim`.
    pub fn prefetch(&self, builder: &mut Builder, tile: &Tile, (row_dim, rows): (usize, Mixed)) {
        let whole = |dim: usize| (Mixed::Static(0), builder.dim(self.panel, dim));
        let mut ranges: Vec<_> = (0..self.steps.len()).map(whole).collect();
        let (length, width) = (ranges[0].1, ranges[ranges.len() - 1].1);
        // A run that straddles two lines shares the first with this panel, so ask for its end.
        let further =
            builder.arithmetic(Add, width, Mixed::Static(self.steps[ranges.len() - 1] - 1));
        let pace = builder.arithmetic(CeilDiv, length, rows);
        let first = builder.arithmetic(Mul, tile.starts[row_dim], pace);
        let share = builder.arithmetic(Mul, pace, Mixed::Static(tile.rows));
        let ends =
            [builder.arithmetic(Add, first, share), length].map(|it| builder.materialise(it));
        ranges[0] = (first, Mixed::Dynamic(builder.apply(Arith::MinSI, &ends)));
        self.prefetch_lines(builder, &ranges, further, &[]);
    }

    /// `outer` has a point of each loop so far. The lines lie so much `further` along the last loop.
    fn prefetch_lines(
        &self,
        builder: &mut Builder,
        ranges: &[(Mixed, Mixed)],
        further: Mixed,
        outer: &[Mixed],
    ) {
        if let Some(&(first, end)) = ranges.get(outer.len()) {
            stepping(builder, (first, end, self.steps[outer.len()]), &[], |builder, index, _| {
                self.prefetch_lines(builder, ranges, further, &[outer, &[index]].concat());
                vec![]
            });
            return;
        }
        let mut address = vec![self.source];
        for (steps, constant) in &self.subscripts {
            let terms = outer.iter().copied().zip(steps.iter().copied());
            let rest = [(further, steps[outer.len() - 1]), (Mixed::Static(*constant), 1)];
            address.push(weighted_sum(builder, terms.chain(rest)));
        }
        builder.push(prefetch(&address));
    }
}
