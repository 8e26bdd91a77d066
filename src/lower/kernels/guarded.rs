//! The load of a padded tensor: `if inside { load } else { a value }`.

use super::lanes::Lanes;
use super::memory::has_unit_stride;
use super::tile::{Emitter, Position};
use crate::ir::{Arith, MemRef, Op, Scf, Value, Vector};

pub struct GuardedLoad<'a> {
    inside: Value,
    /// The memref and its subscripts.
    address: &'a [Value],
    outside: Value,
}

impl<'a> GuardedLoad<'a> {
    pub fn of(op: &'a Op) -> Option<Self> {
        let blocks: Vec<_> = op.blocks().filter(|_| op.is(Scf::If)).collect();
        let [then, otherwise] = blocks[..] else { return None };
        match (then.without_terminator(), otherwise.without_terminator(), otherwise.yielded()) {
            ([load], [], &[outside]) if load.is(MemRef::Load) && load.results == then.yielded() => {
                Some(Self { inside: op.operands[0], address: &load.operands, outside })
            }
            _ => None,
        }
    }
}

impl Emitter<'_> {
    pub(super) fn guarded_load(&mut self, load: &GuardedLoad, at: Position) -> Lanes {
        let is_same = |lanes: &Lanes| matches!(lanes, Lanes::Same(_));
        let address: Vec<Lanes> = load.address.iter().map(|&value| self.lanes(value, at)).collect();
        let others = [load.inside, load.outside].map(|value| self.lanes(value, at));
        if address.iter().chain(&others).all(is_same) {
            return Lanes::Same(self.guarded_lane(load, at, 0));
        }
        match address.split_last() {
            Some((Lanes::Consecutive(_), rest))
                if rest.iter().all(is_same) && has_unit_stride(load.address[0]) =>
            {
                let (mut mask, outside) =
                    (self.vector(load.inside, at), self.vector(load.outside, at));
                if let Some(edge) = self.tile.mask_at(at) {
                    mask = self.builder.apply(Arith::AndI, &[mask, edge.lanes]);
                }
                let firsts = address.iter().map(|lanes| lanes.value());
                let operands: Vec<Value> = firsts.chain([mask, outside]).collect();
                Lanes::Vector(self.builder.apply(Vector::MaskedLoad, &operands))
            }
            _ => self.lane_by_lane(load.outside.ty(), |emitter, lane| {
                emitter.guarded_lane(load, at, lane)
            }),
        }
    }

    fn guarded_lane(&mut self, load: &GuardedLoad, at: Position, lane: i64) -> Value {
        let address = self.scalars(load.address, at, lane);
        let [inside, outside] =
            [load.inside, load.outside].map(|value| self.scalar(value, at, lane));
        let read = Op::new(MemRef::Load, &address, &[outside.ty()]);
        self.builder.if_else(inside, |then| then.push(read), |_| vec![outside])[0]
    }
}
