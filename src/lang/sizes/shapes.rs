//! The sizes of an op's results.

use super::Sizes;
use super::product::Product;
use crate::ir::{Mixed, Op, OpKind, Slice, Structured, Tensor, reassociation};
use std::num::NonZeroU32;

/// Of an op of `arith` or `math`. A select by one flag may choose between tensors of two shapes.
fn is_elementwise(op: &Op) -> bool {
    op.operands.first().is_some_and(|first| first.ty().is_tensor())
}

impl Sizes {
    /// An index that an op takes for a size is not negative from there on.
    fn size(&mut self, size: Mixed, typical: Option<NonZeroU32>) -> Product {
        match size {
            Mixed::Static(size) => size.into(),
            Mixed::Dynamic(value) => self.number(value).unwrap_or_else(|| {
                let symbol = self.symbol((value, None), typical);
                self.numbers.insert(value, symbol.clone());
                symbol
            }),
        }
    }

    pub(super) fn result_shape(
        &mut self,
        op: &Op,
        position: usize,
        typical: Option<NonZeroU32>,
    ) -> Option<Vec<Option<Product>>> {
        let ty = Some(op.results[position].ty()).filter(|ty| ty.is_ranked_tensor())?;
        let like = |this: &Self, tensor| Some(this.shape(tensor)?.into_iter().map(Some).collect());
        let stated = match op.kind {
            OpKind::Tensor(Tensor::Empty) => Mixed::sizes(ty, &op.operands),
            OpKind::Tensor(Tensor::ExtractSlice) => {
                let slice = Slice::of(op);
                slice.kept_dims(ty.shape())?.into_iter().map(|dim| slice.sizes[dim]).collect()
            }
            OpKind::Tensor(Tensor::Cast) => return like(self, op.operands[0]),
            OpKind::Tensor(Tensor::InsertSlice | Tensor::Insert) => {
                return like(self, op.operands[1]);
            }
            OpKind::Arith(_) | OpKind::Math(_) if is_elementwise(op) => {
                return like(self, op.operands[0]);
            }
            OpKind::Tensor(Tensor::Concat) => {
                let mut shape: Vec<_> = like(self, op.operands[0])?;
                *shape.get_mut(usize::try_from(op.int("dim")?).ok()?)? = None;
                return Some(shape);
            }
            OpKind::Tensor(Tensor::CollapseShape) => {
                let source = self.shape(op.operands[0])?;
                let merged = |group: Vec<usize>| Product::of(group.iter().map(|&dim| &source[dim]));
                return Some(reassociation(op).into_iter().map(merged).collect());
            }
            OpKind::Tensor(Tensor::ExpandShape) => return self.expanded(op),
            OpKind::Tensor(Tensor::Reshape) => {
                let sizes = self.lists.get(&op.operands[1])?;
                return Some(sizes.iter().map(|&size| self.number(size)).collect());
            }
            _ => return like(self, *Structured::of(op)?.outputs.get(position)?),
        };
        Some(stated.into_iter().map(|size| Some(self.size(size, typical))).collect())
    }

    /// The only run-time size of a group follows from the size that is split, whatever the op states.
    fn expanded(&self, op: &Op) -> Option<Vec<Option<Product>>> {
        let (source, stated) = (self.shape(op.operands[0])?, op.mixed("shape"));
        let mut shape = vec![];
        for (whole, group) in source.iter().zip(reassociation(op)) {
            let fixed = Vec::from_iter(group.iter().filter_map(|&dim| stated[dim].as_static()));
            let others = Product::of(&Vec::from_iter(fixed.iter().map(|&size| size.into())));
            shape.extend(group.iter().map(|&dim| match stated[dim] {
                Mixed::Static(size) => Some(size.into()),
                _ if fixed.len() + 1 == group.len() => whole.over(others.as_ref()?),
                Mixed::Dynamic(size) => self.number(size),
            }));
        }
        Some(shape)
    }
}
