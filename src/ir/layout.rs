//! Where the elements of a memref lie: its strides, its offset and its memory space.

use super::{Attr, Dim, Type, TypeKind};

/// Element `i` of a memref lies at `offset + strides · i`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    pub strides: Vec<Dim>,
    pub offset: Dim,
}

impl Strided {
    pub fn row_major(shape: &[Dim]) -> Self {
        let mut strides = vec![Some(1_i64); shape.len()];
        for dim in (1..shape.len()).rev() {
            strides[dim - 1] = strides[dim].zip(shape[dim]).and_then(|(a, b)| a.checked_mul(b));
        }
        Self { strides, offset: Some(0) }
    }

    pub fn dynamic(rank: usize) -> Self {
        Self { strides: vec![None; rank], offset: None }
    }
}

impl Type {
    /// The strides and offset of a ranked memref whose layout is the identity or strided.
    pub fn strided(self) -> Option<Strided> {
        match self.kind() {
            TypeKind::MemRef { shape, layout: None, .. } => Some(Strided::row_major(shape)),
            TypeKind::MemRef { layout: Some(Attr::Strided(layout)), .. } => Some(layout.clone()),
            _ => None,
        }
    }

    pub fn has_identity_layout(self) -> bool {
        matches!(self.kind(), TypeKind::MemRef { layout: None, .. })
    }

    pub fn memory_space(self) -> Option<&'static Attr> {
        match self.kind() {
            TypeKind::MemRef { space, .. } | TypeKind::UnrankedMemRef { space, .. } => {
                space.as_ref()
            }
            _ => None,
        }
    }

    /// The memref of this shape and element; no layout is the identity.
    pub fn buffer(self, layout: Option<Strided>, space: Option<&Attr>) -> Self {
        let (shape, element) = (self.shape().to_vec(), self.element());
        let (layout, space) = (layout.map(Attr::Strided), space.cloned());
        TypeKind::MemRef { shape, element, layout, space }.into()
    }

    /// A memref of the same element and memory space.
    pub fn laid_out(self, shape: &[Dim], layout: Option<Strided>) -> Self {
        Self::memref(shape, self.element()).buffer(layout, self.memory_space())
    }

    /// The same memref, with more or fewer of its sizes static.
    pub fn with_shape(self, shape: &[Dim]) -> Self {
        if self.shape() == shape {
            return self;
        }
        self.laid_out(shape, self.strided().filter(|_| !self.has_identity_layout()))
    }

    /// Whether every memref of this type has the layout and memory space that `wanted` promises.
    pub fn has_layout_of(self, wanted: Self) -> bool {
        let own = self.with_shape(wanted.shape());
        if own == wanted || matches!(wanted.kind(), TypeKind::UnrankedMemRef { .. }) {
            return self.memory_space() == wanted.memory_space();
        }
        let (Some(has), Some(wants)) = (own.strided(), wanted.strided()) else { return false };
        let implies = |has: Dim, wants: Dim| wants.is_none() || has == wants;
        // The identity layout also promises what its dynamic strides are.
        let vague = wanted.has_identity_layout() && wants.strides.contains(&None);
        !vague
            && own.memory_space() == wanted.memory_space()
            && implies(has.offset, wants.offset)
            && has.strides.iter().zip(&wants.strides).all(|(&has, &wants)| implies(has, wants))
    }
}
