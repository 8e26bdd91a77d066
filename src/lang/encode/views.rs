//! Encodes the ops that compute nothing: constants, sizes, slices and reshapes.

use super::{Encoder, Known, Purpose, is_rewritable};
use crate::ir::{Arith, Attr, Mixed, Op, OpKind, Slice, Tensor, Type, Value, reassociation};
use crate::lang::source::Position;
use crate::lang::{Access, Head, Index, Row, Shape, is_plain};

/// Rules push each view up through all that came before it, so a chain of n slices makes n³ terms.
/// A chain is therefore cut where its views weigh more than this.
const DEEPEST_VIEWS: u32 = 24;

/// A slice makes new terms all the way up. A transpose or a reshape soon meets old ones, and a
/// broadcast goes no further.
pub(super) fn weight(access: Access) -> u32 {
    match access.is_injective() {
        true if access.is_slice() => 4,
        injective => injective.into(),
    }
}

/// The sizes of an empty or impossible tensor are left to the op that has them.
fn may_be_inhabited(sizes: &[Index]) -> bool {
    sizes.iter().all(|size| size.as_constant().is_none_or(|size| size > 0))
}

/// The bits of a plain scalar constant, or of every element of a splat.
pub(super) fn constant_bits(op: &Op) -> Option<u64> {
    let element = op.results.first()?.ty().element();
    let bits = match op.attr("value").filter(|_| op.is(Arith::Constant) && is_plain(element))? {
        Attr::Int(value, _) => *value as u64,
        Attr::Float(bits, _) => *bits,
        Attr::Elements(elements) if elements.is_splat() => elements.bits(0),
        _ => return None,
    };
    Some(bits & (u64::MAX >> (64 - element.width()?)))
}

impl Encoder {
    pub(super) fn view_or_constant(&mut self, op: &Op) -> Option<()> {
        let &[result] = &op.results[..] else { return None };
        let ty = result.ty();
        if !ty.is_tensor() {
            return self.scalar_constant_or_size(op, result);
        }
        is_rewritable(ty).then_some(())?;
        let (term, sizes) = match op.kind {
            OpKind::Arith(Arith::Constant) => {
                let scalar = self.constant(constant_bits(op)?, ty.element());
                let sizes = self.sizes_of(ty, &[])?;
                (self.splat(scalar, ty.element(), Shape::of(&sizes)), sizes)
            }
            OpKind::Tensor(Tensor::Empty) => {
                let sizes = self.sizes_of(ty, &op.operands)?;
                (self.empty(ty.element(), &sizes), sizes)
            }
            OpKind::Tensor(Tensor::Cast) => {
                let (term, old) = self.sized(op.operands[0])?;
                let sizes: Vec<_> = old
                    .iter()
                    .zip(ty.shape())
                    .map(|(&old, new)| new.map_or(old, Index::from))
                    .collect();
                (self.conform(term, &old, &sizes)?, sizes)
            }
            OpKind::Tensor(Tensor::ExtractSlice) => {
                let (term, source) = self.sized(op.operands[0])?;
                let (access, sizes) = self.slice(&Slice::of(op), &source, ty)?;
                (self.view(term, access)?, sizes)
            }
            OpKind::Tensor(Tensor::ExpandShape) => {
                let (term, source) = self.sized(op.operands[0])?;
                let (sizes, groups) = (self.mixed(&op.mixed("shape")), reassociation(op));
                let split = Access::splitting(&sizes, &groups)?;
                (may_be_inhabited(&sizes) && split.source.len() == Shape::of(&source).len())
                    .then_some(())?;
                let merged = self.conform(term, &Shape::of(&source), &split.source)?;
                (self.view(merged, split)?, sizes)
            }
            OpKind::Tensor(Tensor::CollapseShape) => {
                let (term, source) = self.sized(op.operands[0])?;
                self.merge(term, &source, &reassociation(op))?
            }
            // So that a concatenation can change its layout. Later it is left to placement.
            OpKind::Tensor(Tensor::InsertSlice) if self.purpose == Purpose::Layouts => {
                let ((part, own), (whole, sizes)) =
                    (self.sized(op.operands[0])?, self.sized(op.operands[1])?);
                let (slice, _) = self.slice(&Slice::of(op), &sizes, op.operands[0].ty())?;
                let fits =
                    slice.is_slice() && slice.shape == Shape::of(&own) && !slice.leaves_source();
                (fits && !slice.is_identity()).then_some(())?;
                (
                    self.tensor(Head::Insert(slice), &[part, whole], ty.element(), slice.source),
                    sizes,
                )
            }
            OpKind::Tensor(Tensor::Pad) => self.pad(op)?,
            _ => return None,
        };
        self.bind_tensor(result, term, sizes);
        Some(())
    }

    fn pad(&mut self, op: &Op) -> Option<(Position, Vec<Index>)> {
        let ((term, inner), ty) = (self.sized(op.operands[0])?, op.results[0].ty());
        let mut dynamic = op.operands[1..].iter().copied();
        let [low, high] = ["static_low", "static_high"]
            .map(|name| self.mixed(&Mixed::join(op.ints(name), &mut dynamic)));
        let (mut sizes, mut rows) = (vec![], vec![]);
        for (dim, stated) in ty.shape().iter().enumerate() {
            // An access has no subscript for a dimension of size 1, and so could not leave it.
            let may_leave = !inner[dim].is(1) || (low[dim].is(0) && high[dim].is(0));
            (may_leave && low[dim].is_small() && high[dim].is_small()).then_some(())?;
            sizes.push(stated.map_or(low[dim] + inner[dim] + high[dim], Index::from));
            rows.push(Row::along(dim, 1, low[dim] * -1, inner.len()));
        }
        may_be_inhabited(&sizes).then_some(())?;
        let (element, shape, padding) = (ty.element(), Shape::of(&sizes), op.body().yielded()[0]);
        let scalar = match op.body().without_terminator() {
            [] => self.known.get(&padding)?.term,
            [only] if only.results == [padding] => self.constant(constant_bits(only)?, element),
            _ => return None,
        };
        let (outside, access) =
            (self.splat(scalar, element, shape), Access::new(&inner, &sizes, rows));
        let padded = self.tensor(Head::Padded(access), &[term, outside], element, shape);
        Some((self.tensor(Head::Stored, &[padded], element, shape), sizes))
    }

    fn scalar_constant_or_size(&mut self, op: &Op, result: Value) -> Option<()> {
        let known = if op.is(Tensor::Dim) {
            let dim = usize::try_from(self.index(op.operands[1]).as_constant()?).ok()?;
            let size = *self.sized(op.operands[0])?.1.get(dim)?;
            Known { term: self.number(size), sizes: None, index: Some(size) }
        } else {
            let bits = constant_bits(op).filter(|_| is_plain(result.ty()))?;
            let index = result.ty().is_index().then(|| Index::from(bits as i64));
            Known { term: self.constant(bits, result.ty()), sizes: None, index }
        };
        self.known.insert(result, known);
        Some(())
    }

    pub(super) fn constant(&mut self, bits: u64, ty: Type) -> Position {
        self.add(Head::Const(ty, bits), &[], Some(ty), None)
    }

    pub(super) fn number(&mut self, index: Index) -> Position {
        match index.as_constant() {
            Some(number) => self.constant(number as u64, Type::index()),
            None => self.add(Head::Number(index), &[], Some(Type::index()), None),
        }
    }

    pub(super) fn splat(&mut self, scalar: Position, element: Type, shape: Shape) -> Position {
        self.tensor(Head::Splat(shape), &[scalar], element, shape)
    }

    pub(super) fn empty(&mut self, element: Type, sizes: &[Index]) -> Position {
        self.tensor(Head::Empty(element, Shape::of(sizes)), &[], element, Shape::of(sizes))
    }

    pub(super) fn sizes_of(&self, ty: Type, dynamic: &[Value]) -> Option<Vec<Index>> {
        let mut dynamic = dynamic.iter().map(|&value| self.index(value));
        let sizes = ty.shape().iter().map(|size| size.map(Index::from).or_else(|| dynamic.next()));
        sizes.collect::<Option<Vec<_>>>().filter(|sizes| may_be_inhabited(sizes))
    }

    /// Refuses a view that is known to leave its source: as a static op it would not verify.
    pub(super) fn view(&mut self, term: Position, access: Access) -> Option<Position> {
        let element = self.source.terms[term].element?;
        match () {
            () if access.is_identity() => Some(term),
            () if access.leaves_source() => None,
            () if self.purpose != Purpose::Places
                && self.view_depths[term] + weight(access) > DEEPEST_VIEWS =>
            {
                let fenced = self.fence(term, element, access.source);
                Some(self.tensor(Head::View(access), &[fenced], element, access.shape))
            }
            () => Some(self.tensor(Head::View(access), &[term], element, access.shape)),
        }
    }

    /// The same tensor, behind an op that rules do not look into.
    fn fence(&mut self, term: Position, element: Type, shape: Shape) -> Position {
        let ty =
            Type::tensor(&Vec::from_iter(shape.iter().map(|size| size.as_constant())), element);
        let cast = self.cast(term, ty, ty);
        self.tensor(Head::Get(0), &[cast], element, shape)
    }

    /// The same tensor, under sizes that the input promises are equal to its own.
    pub(super) fn conform(
        &mut self,
        term: Position,
        old: &[Index],
        new: &[Index],
    ) -> Option<Position> {
        let rows = (0..old.len()).map(|dim| Row::plain(dim, new.len())).collect();
        (old.len() == new.len()).then(|| self.view(term, Access::new(old, new, rows)))?
    }

    /// A slice's access, and the sizes of the possibly rank-reduced type that holds it.
    pub(super) fn slice(
        &self,
        slice: &Slice,
        source: &[Index],
        ty: Type,
    ) -> Option<(Access, Vec<Index>)> {
        let sizes = Some(self.mixed(&slice.sizes)).filter(|sizes| may_be_inhabited(sizes))?;
        let row = |(dim, (offset, stride)): (usize, (Index, Index))| {
            let step = stride.as_constant().filter(|&step| step > 0 && stride.is_small())?;
            // All of a dimension starts at 0. With any other offset, a tensor that does not change along
            // that dimension would be a view of itself, and views of it would be composed without end.
            let offset = if source.get(dim) == Some(&sizes[dim]) { 0.into() } else { offset };
            offset.is_small().then(|| Row::along(dim, step, offset, sizes.len()))
        };
        let rows = self.mixed(&slice.offsets).into_iter().zip(self.mixed(&slice.strides));
        let access = Access::new(source, &sizes, rows.enumerate().map(row).collect::<Option<_>>()?);
        Some((access, slice.kept_dims(ty.shape())?.into_iter().map(|dim| sizes[dim]).collect()))
    }

    pub(super) fn merge(
        &mut self,
        term: Position,
        source: &[Index],
        groups: &[Vec<usize>],
    ) -> Option<(Position, Vec<Index>)> {
        let split = Access::splitting(source, groups)?;
        let product = |group: &Vec<usize>| {
            group.iter().fold(Index::from(1), |count, &dim| count * source[dim])
        };
        let element = self.source.terms[term].element?;
        let merged = match split.is_identity() {
            true => term,
            false => self.tensor(Head::Merge(split), &[term], element, split.source),
        };
        Some((merged, groups.iter().map(product).collect()))
    }
}
