//! The view of any linalg op with a body as a loop nest.

use super::{AffineExpr, AffineMap, Attr, Block, Linalg, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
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
        let (maps, iterators) = op.kind.spec()?.nest?.loops(op)?;
        let (inputs, outputs) = (op.group("inputs"), op.group("outputs"));
        Some(Self { inputs, outputs, maps, iterators, body: op.blocks().next()? })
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

    /// Whether some subscript is more than a loop's index or a constant.
    pub fn has_window(&self) -> bool {
        let mut subscripts = self.maps.iter().flat_map(|map| &map.results);
        subscripts.any(|it| !matches!(it, AffineExpr::Dim(_) | AffineExpr::Const(_)))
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
