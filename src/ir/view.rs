//! Views of memrefs: their types, as MLIR infers them, and the ops that make them.

use super::{AffineBinary, Attr, Builder, Dim, MemRef, Mixed, Op, Slice, Strided, Type, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ViewKind {
    /// With the dimensions that survive.
    Slice(Slice, Vec<usize>),
    Collapse(Vec<Vec<usize>>),
    Expand(Vec<Vec<usize>>),
    /// The first elements of a memref with the identity layout, under another shape.
    Prefix,
}

/// A shape as a type has it, and the sizes that it stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub shape: Vec<Dim>,
    pub sizes: Vec<Mixed>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub kind: ViewKind,
    pub from: Extent,
    pub to: Extent,
}

pub fn reassociation(op: &Op) -> Vec<Vec<usize>> {
    let items = |attr: Option<&Attr>| attr.and_then(Attr::as_array).unwrap_or_default().to_vec();
    let dims = |group| items(Some(group)).into_iter().filter_map(|d| Some(d.as_int()? as usize));
    items(op.attr("reassociation")).iter().map(|group| dims(group).collect()).collect()
}

pub fn reassociation_attr(groups: &[Vec<usize>]) -> Attr {
    let dims = |group: &Vec<usize>| group.iter().map(|&dim| Attr::i64(dim as i64)).collect();
    Attr::Array(groups.iter().map(dims).map(Attr::Array).collect())
}

fn times(a: Dim, b: Dim) -> Dim {
    if a == Some(0) || b == Some(0) { Some(0) } else { a?.checked_mul(b?) }
}

impl View {
    /// The view that undoes a reshape.
    pub fn inverse(&self) -> Option<Self> {
        let kind = match &self.kind {
            ViewKind::Collapse(groups) => ViewKind::Expand(groups.clone()),
            ViewKind::Expand(groups) => ViewKind::Collapse(groups.clone()),
            ViewKind::Slice(..) | ViewKind::Prefix => return None,
        };
        Some(Self { kind, from: self.to.clone(), to: self.from.clone() })
    }

    /// The run-time values that it takes to make the view.
    pub fn values(&self) -> Vec<Value> {
        match &self.kind {
            ViewKind::Slice(slice, _) => {
                Mixed::split(&[&slice.offsets[..], &slice.sizes, &slice.strides].concat()).1
            }
            ViewKind::Expand(_) | ViewKind::Prefix => Mixed::split(&self.to.sizes).1,
            ViewKind::Collapse(_) => vec![],
        }
    }

    /// The type of this view of a memref; `None` unless its layout provably allows the view.
    pub fn apply(&self, source: Type) -> Option<Type> {
        self.infer(source, false)
    }

    /// `as_verified` forgets the strides that MLIR's verifier does not infer.
    fn infer(&self, source: Type, as_verified: bool) -> Option<Type> {
        let (source, from) = (source.with_shape(&self.from.shape), &self.from.shape);
        let Strided { strides: old, mut offset } = source.strided()?;
        let mut strides = vec![Some(1); self.to.shape.len()];
        match &self.kind {
            ViewKind::Slice(slice, kept) => {
                let skipped =
                    slice.offsets.iter().zip(&old).map(|(n, &by)| times(n.as_static(), by));
                offset = skipped.fold(offset, |sum, term| sum?.checked_add(term?));
                strides =
                    kept.iter().map(|&d| times(old[d], slice.strides[d].as_static())).collect();
            }
            // MLIR takes `strided<[1]>` for the identity too.
            _ if source.has_identity_layout() || (&old[..], offset) == (&[Some(1)], Some(0)) => {
                return Some(source.laid_out(&self.to.shape, None));
            }
            ViewKind::Prefix => return None,
            ViewKind::Expand(groups) => {
                for (group, mut stride) in groups.iter().zip(old) {
                    for &dim in group.iter().rev() {
                        strides[dim] = stride;
                        stride = times(stride, self.to.shape[dim]);
                    }
                }
            }
            ViewKind::Collapse(groups) => {
                for (group, stride) in groups.iter().zip(&mut strides) {
                    let wide: Vec<usize> =
                        group.iter().copied().filter(|&dim| from[dim] != Some(1)).collect();
                    let adjoins = |pair: &[usize]| {
                        old[pair[0]].is_some() && old[pair[0]] == times(old[pair[1]], from[pair[1]])
                    };
                    if !wide.windows(2).all(adjoins) {
                        return None;
                    }
                    let last = *wide.last().or(group.first())?;
                    let forgotten = as_verified && from[last].is_none() && last != group[0];
                    *stride = old[last].filter(|_| !forgotten);
                }
            }
        }
        Some(source.laid_out(&self.to.shape, Some(Strided { strides, offset })))
    }
}

impl Builder {
    pub fn cast_memref(&mut self, mut memref: Value, ty: Type) -> Value {
        let differs = |(a, b): (&Dim, &Dim)| a.zip(*b).is_some_and(|(a, b)| a != b);
        // Code that never runs may relate two static sizes that differ, but one cast may not.
        if memref.ty().shape().iter().zip(ty.shape()).any(differs) {
            let vague = ty.laid_out(&vec![None; ty.rank()], Some(Strided::dynamic(ty.rank())));
            memref = self.cast_memref(memref, vague);
        }
        if memref.ty() == ty { memref } else { self.value(Op::new(MemRef::Cast, &[memref], &[ty])) }
    }

    /// `None` where `View::apply` gives none.
    pub fn view(&mut self, memref: Value, view: &View) -> Option<Value> {
        let (verified, exact) = (view.infer(memref.ty(), true)?, view.apply(memref.ty())?);
        let source = self.cast_memref(memref, memref.ty().with_shape(&view.from.shape));
        let op = match &view.kind {
            ViewKind::Slice(slice, _) => slice.op(MemRef::Subview, &[source], &[verified]),
            ViewKind::Collapse(groups) if verified != exact => {
                return self.collapse_keeping_strides(source, groups, &view.to);
            }
            ViewKind::Collapse(groups) => Op::new(MemRef::CollapseShape, &[source], &[verified])
                .with("reassociation", reassociation_attr(groups)),
            ViewKind::Expand(groups) => {
                let (numbers, values) =
                    Mixed::split(&self.sizes_as_typed(verified, &view.to.sizes));
                Op::new(MemRef::ExpandShape, &[&[source], &values[..]].concat(), &[verified])
                    .with("reassociation", reassociation_attr(groups))
                    .with("static_output_shape", numbers)
            }
            ViewKind::Prefix => {
                let mut strides = vec![Mixed::Static(1); view.to.sizes.len()];
                for dim in (1..strides.len()).rev() {
                    let stride =
                        self.arithmetic(AffineBinary::Mul, strides[dim], view.to.sizes[dim]);
                    strides[dim - 1] = verified.strided()?.strides[dim - 1]
                        .map_or_else(|| Mixed::Dynamic(self.materialise(stride)), Mixed::Static);
                }
                let first = Slice {
                    offsets: vec![Mixed::Static(0)],
                    sizes: view.to.sizes.clone(),
                    strides,
                };
                first.op(MemRef::ReinterpretCast, &[source], &[verified])
            }
        };
        let made = self.value(op);
        Some(self.cast_memref(made, exact))
    }

    /// Drops dimensions of size 1 with a subview first. A cast could restore the stride that a
    /// collapse forgets, but MLIR folds such a cast into a `vector.store`, which then fails to verify.
    fn collapse_keeping_strides(
        &mut self,
        source: Value,
        groups: &[Vec<usize>],
        to: &Extent,
    ) -> Option<Value> {
        let (shape, sizes) = (source.ty().shape(), self.dims(source));
        let (mut kept, mut rest) = (vec![], vec![]);
        for group in groups {
            let first = kept.len();
            kept.extend(group.iter().filter(|&&dim| shape[dim] != Some(1)));
            kept.extend(group.first().filter(|_| kept.len() == first));
            rest.push((first..kept.len()).collect());
        }
        let narrow = Extent { shape: kept.iter().map(|&dim| shape[dim]).collect(), sizes: vec![] };
        let from = Extent { shape: shape.to_vec(), sizes: vec![] };
        let slice =
            View { kind: ViewKind::Slice(Slice::whole(&sizes), kept), from, to: narrow.clone() };
        let squeezed = self.view(source, &slice)?;
        match narrow.shape.len() == groups.len() {
            true => Some(squeezed),
            false => self.view(
                squeezed,
                &View { kind: ViewKind::Collapse(rest), from: narrow, to: to.clone() },
            ),
        }
    }

    /// The same sizes, static exactly where the type's are.
    pub fn sizes_as_typed(&mut self, ty: Type, sizes: &[Mixed]) -> Vec<Mixed> {
        let size = |(dim, &size): (&Dim, &Mixed)| match *dim {
            Some(number) => Mixed::Static(number),
            None => Mixed::Dynamic(self.materialise(size)),
        };
        ty.shape().iter().zip(sizes).map(size).collect()
    }
}
