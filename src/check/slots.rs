//! The numbers that decide whether an input is valid: run-time sizes and integer arguments.

use crate::Function;
use crate::ir::{
    Arith, Attr, Mixed, Op, OpKind, Slice, Structured, Tensor, Type, UnionFind, Value, ValueMap,
};
use rustc_hash::FxHashMap;

/// One of a value's sizes or, with no dimension, the value itself.
type Quantity = (Value, Option<usize>);

pub struct Slots {
    /// For each slot, in the order of the arguments: its scalar's type, or `None` for a size.
    pub scalars: Vec<Option<Type>>,
    pub groups: Vec<Group>,
}

/// Slots that the program seems to need equal. It is only a guess: the interpreter decides.
pub struct Group {
    pub slots: Vec<usize>,
    /// A static size that they seem to need.
    pub fixed: Option<i64>,
}

pub fn is_integer_scalar(ty: Type) -> bool {
    ty == ty.element() && (ty.is_integer() || ty.is_index())
}

impl Slots {
    pub fn of(function: Function) -> Self {
        let mut ties = Ties::default();
        function.op.walk(&mut |op| ties.learn(op));
        let fixed = ties.static_sizes();
        let (mut scalars, mut groups, mut positions) = (vec![], vec![], FxHashMap::default());
        for &argument in &function.op.body().args {
            let scalar = is_integer_scalar(argument.ty()).then_some(None);
            for dim in run_time_dims(argument).map(Some).chain(scalar) {
                let leader = ties.leader((argument, dim));
                let position = *positions.entry(leader).or_insert_with(|| {
                    groups.push(Group { slots: vec![], fixed: fixed.get(&leader).copied() });
                    groups.len() - 1
                });
                groups[position].slots.push(scalars.len());
                scalars.push(dim.is_none().then_some(argument.ty()));
            }
        }
        Self { scalars, groups }
    }

    pub fn sizes(&self, numbers: &[i64]) -> impl Iterator<Item = i64> {
        numbers.iter().zip(&self.scalars).filter(|(_, ty)| ty.is_none()).map(|(size, _)| *size)
    }
}

fn run_time_dims(value: Value) -> impl Iterator<Item = usize> {
    let shape = value.ty().shape();
    (0..shape.len()).filter(|&dim| shape[dim].is_none())
}

/// Which quantities are equal.
#[derive(Default)]
struct Ties {
    equal: UnionFind<Quantity>,
    /// In the program's order, so that nothing depends on the identity of values.
    seen: Vec<Quantity>,
    constants: ValueMap<i64>,
}

impl Ties {
    fn leader(&self, quantity: Quantity) -> Quantity {
        self.equal.root(quantity)
    }

    fn tie(&mut self, older: Quantity, newer: Quantity) {
        self.seen.extend([older, newer]);
        self.equal.union(self.leader(newer), self.leader(older), ());
    }

    fn tie_shapes(&mut self, older: Value, newer: Value) {
        for dim in 0..older.ty().rank().min(newer.ty().rank()) {
            self.tie((older, Some(dim)), (newer, Some(dim)));
        }
    }

    fn tie_slice(&mut self, op: &Op, part: Value) {
        let sizes = Some(Slice::of(op).sizes).filter(|sizes| sizes.len() == part.ty().rank());
        for (dim, size) in sizes.into_iter().flatten().enumerate() {
            if let Mixed::Dynamic(size) = size {
                self.tie((size, None), (part, Some(dim)));
            }
        }
    }

    fn static_sizes(&self) -> FxHashMap<Quantity, i64> {
        let size = |&(value, dim): &Quantity| {
            let size = match dim {
                Some(dim) => (*value.ty().shape().get(dim)?)?,
                None => *self.constants.get(&value)?,
            };
            Some((self.leader((value, dim)), size))
        };
        self.seen.iter().filter_map(size).collect()
    }

    fn learn(&mut self, op: &Op) {
        if let Some(nest) = Structured::of(op) {
            for dim in 0..nest.iterators.len() {
                let sizes = nest.extent_sources(dim).map(|(value, dim)| (value, Some(dim)));
                sizes.collect::<Vec<_>>().windows(2).for_each(|pair| self.tie(pair[0], pair[1]));
            }
            nest.outputs.iter().zip(&op.results).for_each(|(a, b)| self.tie_shapes(*a, *b));
            return;
        }
        let [result] = op.results[..] else { return };
        match op.kind {
            OpKind::Arith(Arith::Constant) => {
                self.constants.extend(op.attr("value").and_then(Attr::as_int).map(|n| (result, n)));
            }
            OpKind::Arith(_) | OpKind::Math(_) | OpKind::Tensor(Tensor::Cast) => {
                op.operands.iter().for_each(|operand| self.tie_shapes(*operand, result));
            }
            OpKind::Tensor(Tensor::Insert) => self.tie_shapes(op.operands[1], result),
            OpKind::Tensor(Tensor::ExtractSlice) => self.tie_slice(op, result),
            OpKind::Tensor(Tensor::InsertSlice) => {
                self.tie_shapes(op.operands[1], result);
                self.tie_slice(op, op.operands[0]);
            }
            OpKind::Tensor(Tensor::Dim) => {
                if let Some(&dim) = self.constants.get(&op.operands[1]) {
                    self.tie((op.operands[0], Some(dim as usize)), (result, None));
                }
            }
            OpKind::Tensor(Tensor::Empty) => {
                for (size, dim) in op.operands.iter().zip(run_time_dims(result)) {
                    self.tie((*size, None), (result, Some(dim)));
                }
            }
            _ => {}
        }
    }
}
