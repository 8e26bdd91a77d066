//! The view of any linalg op with a body as a loop nest.

use super::{AffineExpr, AffineMap, Attr, Block, Linalg, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum IteratorKind {
    Parallel,
    Reduction,
}

impl IteratorKind {
    pub fn attr(self) -> Attr {
        Attr::Opaque(format!("#linalg.iterator_type<{self}>"))
    }
}

/// The body has one argument for each input and output, and there is one map for each.
#[derive(Clone, Debug)]
pub struct Structured<'a> {
    pub inputs: &'a [Value],
    pub outputs: &'a [Value],
    pub maps: Vec<AffineMap>,
    pub iterators: Vec<IteratorKind>,
    pub body: &'a Block,
}

impl<'a> Structured<'a> {
    pub fn of(op: &'a Op) -> Option<Self> {
        if !op.is(Linalg::Generic) {
            return None;
        }
        let maps = op.attr("indexing_maps")?.as_array()?.iter();
        let kind = |attr: &Attr| match *attr == IteratorKind::Reduction.attr() {
            true => IteratorKind::Reduction,
            false => IteratorKind::Parallel,
        };
        Some(Self {
            inputs: op.segment(0),
            outputs: op.segment(1),
            maps: maps.map(|map| map.as_map().cloned()).collect::<Option<_>>()?,
            iterators: op.attr("iterator_types")?.as_array()?.iter().map(kind).collect(),
            body: op.regions.first()?.blocks.first()?,
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> + use<'a> {
        self.inputs.iter().chain(self.outputs).copied()
    }

    /// The operand dimensions whose size is the trip count of a loop; there is at least one.
    pub fn extent_sources(&self, loop_dim: usize) -> impl Iterator<Item = (Value, usize)> {
        self.operands().zip(&self.maps).flat_map(move |(operand, map)| {
            let dims = map.results.iter().enumerate();
            dims.filter(move |(_, expr)| **expr == AffineExpr::Dim(loop_dim))
                .map(move |(dim, _)| (operand, dim))
        })
    }

    /// The same nest as a `linalg.generic`.
    pub fn to_generic(&self) -> Op {
        let results: Vec<Type> =
            self.outputs.iter().map(|output| output.ty()).filter(|ty| ty.is_tensor()).collect();
        Op::segmented(Linalg::Generic, &[self.inputs, self.outputs], &results)
            .with("indexing_maps", Attr::Array(self.maps.iter().cloned().map(Attr::Map).collect()))
            .with("iterator_types", Attr::Array(self.iterators.iter().map(|i| i.attr()).collect()))
            .with_region(self.body.clone())
    }
}
