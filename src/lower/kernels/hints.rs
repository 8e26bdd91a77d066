//! Prefetches and streamed stores. Neither changes what a kernel computes.

use super::nest::Kernel;
use super::tile::{Emitter, Position};
use crate::ir::memory::{aligned_pointer, strided_metadata};
use crate::ir::{Arith, Attr, Builder, IntPredicate, MemRef, Op, Type, Value};

/// The shortest cache line of the targets. Asking twice for a longer one does no harm.
const LINE_BYTES: i64 = 64;
/// Of 3: into the second cache, since the first holds this tile.
const LOCALITY: i128 = 2;

fn bytes(ty: Type) -> i64 {
    ty.element().bytes().unwrap_or(1) as i64
}

pub fn past_the_caches(store: Op) -> Op {
    let vector = store.operands[0].ty();
    let alignment = bytes(vector) * vector.static_count().unwrap_or(1);
    store.with("nontemporal", Attr::bool(true)).with("alignment", Attr::i64(alignment))
}

impl Kernel<'_> {
    /// Tests at run time that every vector of the output is aligned, as a streamed store must be.
    /// A caller's buffer need not be.
    pub(super) fn may_stream(&self, builder: &mut Builder) -> Option<Value> {
        let (output, lanes) = (self.op.outputs[0], self.schedule.lanes);
        let ty = output.ty();
        let in_rows = self.spacing(self.op.inputs.len(), self.schedule.lane_dim) == Some(1);
        (self.schedule.streams && in_rows && bytes(ty).count_ones() == 1).then_some(())?;
        let (layout, base) = (strided_metadata(output, builder), aligned_pointer(output, builder));
        let [size, low_bits, zero] =
            [bytes(ty), bytes(ty) * lanes - 1, 0].map(|n| builder.index(n));
        let strides = &layout[2 + ty.rank()..layout.len() - 1];
        let all = [layout[1]].iter().chain(strides).fold(base, |all, &elements| {
            let distance = builder.apply(Arith::MulI, &[elements, size]);
            builder.apply(Arith::OrI, &[all, distance])
        });
        let excess = builder.apply(Arith::AndI, &[all, low_bits]);
        Some(builder.compare(IntPredicate::Eq, excess, zero))
    }
}

impl Emitter<'_> {
    /// Asks, once a line, for the same place in the slice that follows this operand. A prefetch
    /// past the end of a buffer does nothing.
    pub(super) fn prefetch_next_tile(&mut self, operand: usize, address: &[Value], at: Position) {
        let (kernel, ty) = (self.kernel, address[0].ty());
        let is_moving_slice = ty.strided().is_some_and(|layout| layout.offset.is_none());
        let is_read_once = kernel.subscripts[operand].len() == kernel.op.iterators.len();
        let starts_line = at.1 * self.width() * bytes(ty) % LINE_BYTES == 0;
        if !(kernel.schedule.prefetches && is_moving_slice && is_read_once && starts_line) {
            return;
        }
        let (length, mut ahead) = (self.builder.dim(address[0], 0), address.to_vec());
        let length = self.builder.materialise(length);
        ahead[1] = self.builder.apply(Arith::AddI, &[ahead[1], length]);
        self.builder.push(
            Op::new(MemRef::Prefetch, &ahead, &[])
                .with("isWrite", Attr::bool(false))
                .with("localityHint", Attr::Int(LOCALITY, Type::int(32)))
                .with("isDataCache", Attr::bool(true)),
        );
    }
}
