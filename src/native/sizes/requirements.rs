//! What each op requires of run-time sizes, as assertions, and the sizes of its results.

use crate::ir::AffineBinary::{Add, CeilDiv, Mod, Mul};
use crate::ir::IntPredicate::{Eq, Sge, Sgt, Sle, Slt, Ule, Ult};
use crate::ir::Mixed::{Dynamic, Static};
use crate::ir::{
    AffineExpr, Arith, Attr, Bufferization, Builder, IntPredicate, Linalg, MemRef, Mixed, Op,
    OpKind, Pcf, Scf, Slice, Structured, Tensor, Type, Value, ValueMap, Vector, reassociation,
};
use crate::native::failures::{Status, assertion};

/// Where the sizes of a parallel region's destination can be read without touching it.
enum Origin {
    Tied(Value),
    Stated(Vec<Mixed>),
}

pub struct Requirements(ValueMap<Origin>);

/// A ranked tensor, memref or reference.
pub fn is_array(ty: Type) -> bool {
    ty.is_ranked() && !ty.is_vector()
}

pub fn is_unranked(ty: Type) -> bool {
    (ty.is_tensor() || ty.is_memref()) && !ty.is_ranked()
}

fn is_slice(op: &Op) -> bool {
    matches!(
        op.kind,
        OpKind::Tensor(Tensor::ExtractSlice | Tensor::InsertSlice | Tensor::ParallelInsertSlice)
            | OpKind::MemRef(MemRef::Subview)
            | OpKind::Pcf(Pcf::ReadSlice | Pcf::WriteSlice | Pcf::GetMemref)
    )
}

/// Whether all the arrays that the op takes and gives have one shape.
fn keeps_shape(op: &Op) -> bool {
    use {Bufferization as B, MemRef as M};
    match op.kind {
        OpKind::Arith(Arith::Select) => op.operands[0].ty().is_tensor(),
        OpKind::Bufferization(kind) => kind != B::Dealloc,
        OpKind::Arith(_)
        | OpKind::Math(_)
        | OpKind::Linalg(Linalg::Softmax)
        | OpKind::Tensor(Tensor::Cast | Tensor::Bitcast)
        | OpKind::MemRef(M::Cast | M::Copy | M::MemorySpaceCast | M::AssumeAlignment) => true,
        _ => false,
    }
}

fn product(sizes: impl IntoIterator<Item = Mixed>, b: &mut Builder) -> Mixed {
    sizes.into_iter().fold(Static(1), |product, size| b.arithmetic(Mul, product, size))
}

fn compare(predicate: IntPredicate, x: Mixed, y: Mixed, b: &mut Builder) -> Value {
    let (x, y) = (b.materialise(x), b.materialise(y));
    b.compare(predicate, x, y)
}

fn require(holds: Value, complaint: &str, detail: &str, numbers: &[Mixed], b: &mut Builder) {
    let numbers: Vec<Value> = numbers.iter().map(|&number| b.materialise(number)).collect();
    b.push(assertion(holds, Status::SizeMismatch, complaint, (detail, &numbers)));
}

pub fn require_equal(x: Mixed, y: Mixed, complaint: &str, b: &mut Builder) {
    if x != y {
        require(compare(Eq, x, y, b), complaint, "{} and {}", &[x, y], b);
    }
}

fn agree(x: Mixed, y: Mixed, b: &mut Builder) {
    require_equal(x, y, "has sizes that disagree", b);
}

fn require_inside(index: Mixed, length: Mixed, unless: Option<Value>, b: &mut Builder) {
    let inside = compare(Ult, index, length, b);
    let holds = unless.map_or(inside, |excused| b.apply(Arith::OrI, &[inside, excused]));
    require(holds, "is out of bounds", "index {} in a size of {}", &[index, length], b);
}

fn require_at_least(least: i64, number: Mixed, complaint: &str, b: &mut Builder) {
    if number.as_static().is_none_or(|number| number < least) {
        require(compare(Sge, number, Static(least), b), complaint, "{}", &[number], b);
    }
}

fn any_is_zero(sizes: &[Mixed], b: &mut Builder) -> Value {
    sizes.iter().fold(b.constant(0, Type::int(1)), |any, &size| {
        let is_zero = compare(Eq, size, Static(0), b);
        b.apply(Arith::OrI, &[any, is_zero])
    })
}

impl Requirements {
    pub fn within(module: &Op) -> Self {
        let mut origins = ValueMap::default();
        module.walk(&mut |op| match op.kind {
            OpKind::Scf(Scf::Forall) => {
                let pairs = op.body().args.iter().rev().zip(op.segment(3).iter().rev());
                origins.extend(pairs.map(|(&shared, &init)| (shared, Origin::Tied(init))));
            }
            OpKind::Pcf(Pcf::Alloc) => {
                let sizes = Mixed::sizes(op.results[0].ty(), &op.operands);
                origins.insert(op.results[0], Origin::Stated(sizes));
            }
            OpKind::Pcf(Pcf::Loop | Pcf::Generic) => {
                let (mut inits, mut sizes) = (op.group("inits").iter(), op.group("sizes"));
                let is_tied = op.attr("is_tied").and_then(Attr::as_array).unwrap_or_default();
                for (&reference, is_tied) in references(op).iter().zip(is_tied) {
                    let origin = match *is_tied == Attr::bool(true) {
                        true => inits.next().copied().map(Origin::Tied),
                        false => sizes
                            .split_off(..reference.ty().dynamic_dims())
                            .map(|sizes| Origin::Stated(Mixed::sizes(reference.ty(), sizes))),
                    };
                    origins.extend(origin.map(|origin| (reference, origin)));
                }
            }
            _ => {}
        });
        Self(origins)
    }

    /// `None` for what is no array, and for a reference that came from who knows where.
    fn sizes(&self, value: Value, b: &mut Builder) -> Option<Vec<Mixed>> {
        let ty = value.ty();
        match self.0.get(&value) {
            Some(Origin::Tied(init)) => self.sizes(*init, b),
            Some(Origin::Stated(sizes)) => Some(sizes.clone()),
            None if !is_array(ty) || ty.is_sref() && ty.dynamic_dims() > 0 => None,
            None => Some(b.dims(value)),
        }
    }

    /// The sizes that the op's operands give its `nth` result, whatever its type says.
    pub fn result_sizes(&self, op: &Op, nth: usize, b: &mut Builder) -> Option<Vec<Mixed>> {
        use {MemRef as M, OpKind as K, Tensor as T};
        let ty = Some(op.results[nth].ty()).filter(|&ty| is_array(ty))?;
        let mut of = |value: Value| self.sizes(value, b);
        match op.kind {
            K::Tensor(T::Empty | T::Generate) | K::MemRef(M::Alloc | M::Alloca) => {
                Some(Mixed::sizes(ty, &op.operands))
            }
            K::Bufferization(Bufferization::AllocTensor) if op.group("copy").is_empty() => {
                Some(Mixed::sizes(ty, &op.operands))
            }
            K::Tensor(T::Splat) | K::MemRef(M::Realloc) => {
                Some(Mixed::sizes(ty, &op.operands[1..]))
            }
            K::MemRef(M::View) => Some(Mixed::sizes(ty, &op.operands[2..])),
            K::Tensor(T::Insert | T::InsertSlice | T::Scatter) => of(op.operands[1]),
            K::Vector(Vector::TransferWrite) => of(op.operands[1]),
            K::Vector(Vector::Scatter) => of(op.operands[0]),
            K::MemRef(M::DistinctObjects) => of(op.operands[nth]),
            K::Linalg(_) => of(*op.group("outputs").get(nth)?),
            K::Scf(Scf::Forall) => of(op.segment(3)[nth]),
            K::Pcf(Pcf::Loop | Pcf::Generic) => of(references(op)[nth]),
            K::Tensor(T::ExpandShape) | K::MemRef(M::ExpandShape) => Some(op.mixed("shape")),
            K::Tensor(T::CollapseShape) | K::MemRef(M::CollapseShape) => {
                Some(grouped(op, &of(op.operands[0])?, b))
            }
            K::MemRef(M::Transpose) => {
                let (sizes, map) = (of(op.operands[0])?, op.attr("permutation")?.as_map()?);
                Some(map.results.iter().map(|expr| b.affine(expr, &sizes, &[])).collect())
            }
            K::Tensor(T::Reshape) | K::MemRef(M::Reshape) => {
                Some((0..ty.rank()).map(|dim| listed_size(op.operands[1], dim, b)).collect())
            }
            K::Tensor(T::Pad) => {
                let mut sizes = of(op.operands[0])?;
                for side in [op.mixed("low"), op.mixed("high")] {
                    for (size, padding) in sizes.iter_mut().zip(side) {
                        *size = b.arithmetic(Add, *size, padding);
                    }
                }
                Some(sizes)
            }
            K::Tensor(T::Concat) => {
                let (mut sizes, along) = (of(op.operands[0])?, op.int("dim")? as usize);
                for &part in &op.operands[1..] {
                    let length = self.sizes(part, b)?[along];
                    sizes[along] = b.arithmetic(Add, sizes[along], length);
                }
                Some(sizes)
            }
            _ if is_slice(op) || op.is(M::ReinterpretCast) => {
                let slice = Slice::of(op);
                match slice.sizes.len() == ty.rank() {
                    true => Some(slice.sizes),
                    false => {
                        Some(slice.kept_dims(ty.shape())?.iter().map(|&d| slice.sizes[d]).collect())
                    }
                }
            }
            _ if keeps_shape(op) => op.operands.iter().find_map(|&operand| of(operand)),
            _ => None,
        }
    }

    /// Asserts what an op on whole arrays requires. The assertions belong just before it.
    pub fn of_arrays(&self, op: &Op, b: &mut Builder) -> Option<()> {
        use {MemRef as M, OpKind as K, Tensor as T};
        match op.kind {
            K::Scf(Scf::InParallel) => {
                op.body().ops.iter().for_each(|insert| _ = self.slice(insert, b));
            }
            // Nothing may stand beside it, so its parent answers for it.
            K::Tensor(T::ParallelInsertSlice) => {}
            _ if is_slice(op) => self.slice(op, b)?,
            _ if let Some(nest) = Structured::of(op) => self.structured(&nest, b)?,
            _ if keeps_shape(op) => self.one_shape(op, b),
            K::Linalg(Linalg::Pack) => self.packing(op, op.operands[0], op.operands[1], b)?,
            K::Linalg(Linalg::Unpack) => self.packing(op, op.operands[1], op.operands[0], b)?,
            K::Tensor(T::ExpandShape) | K::MemRef(M::ExpandShape) => {
                let parts = op.mixed("shape");
                parts.iter().for_each(|&part| require_at_least(0, part, "has a negative size", b));
                let pairs = self.sizes(op.operands[0], b)?.into_iter().zip(grouped(op, &parts, b));
                pairs.for_each(|(whole, parts)| agree(whole, parts, b));
            }
            K::Tensor(T::Reshape) | K::MemRef(M::Reshape) => {
                let (from, to) = (self.sizes(op.operands[0], b)?, self.result_sizes(op, 0, b)?);
                to.iter().for_each(|&size| require_at_least(0, size, "has a negative size", b));
                require_equal(product(from, b), product(to, b), "changes the count of elements", b);
            }
            K::Tensor(T::Pad) => {
                for padding in [op.mixed("low"), op.mixed("high")].concat() {
                    require_at_least(0, padding, "has a negative padding", b);
                }
            }
            K::Tensor(T::Concat) => {
                let (first, along) = (self.sizes(op.operands[0], b)?, op.int("dim")? as usize);
                for &part in &op.operands[1..] {
                    let pairs = first.iter().zip(self.sizes(part, b)?).enumerate();
                    pairs.filter(|(dim, _)| *dim != along).for_each(|(_, (&x, y))| agree(x, y, b));
                }
            }
            K::MemRef(M::View) => {
                let width = Static(op.results[0].ty().element().bytes()? as i64);
                let bytes = product(self.result_sizes(op, 0, b)?.into_iter().chain([width]), b);
                let offsets = vec![Dynamic(op.operands[1])];
                let slice = Slice { offsets, ..Slice::whole(&[bytes]) };
                require_within(&slice, &self.sizes(op.operands[0], b)?, b);
            }
            _ => return None,
        }
        for (nth, result) in op.results.iter().enumerate() {
            let sizes = self.result_sizes(op, nth, b).unwrap_or_default();
            for (size, stated) in sizes.into_iter().zip(result.ty().shape()) {
                stated.inspect(|&stated| agree(size, Static(stated), b));
            }
        }
        Some(())
    }

    /// Asserts what is too small to be worth a check beside the op: subscripts, and new arrays' sizes.
    pub fn of_scalars(&self, op: &Op, b: &mut Builder) -> Option<()> {
        use {MemRef as M, OpKind as K, Tensor as T};
        let (array, vector) = match op.kind {
            K::Tensor(T::Extract) | K::MemRef(M::Load | M::GenericAtomicRmw) => (0, None),
            K::Tensor(T::Insert) | K::MemRef(M::Store | M::AtomicRmw) => (1, None),
            K::Vector(Vector::Load) => (0, Some(op.results[0].ty())),
            K::Vector(Vector::Store) => (1, Some(op.operands[0].ty())),
            K::Tensor(T::Empty | T::Generate | T::Splat) | K::MemRef(M::Alloc | M::Alloca) => {
                for size in self.result_sizes(op, 0, b)? {
                    require_at_least(0, size, "has a negative size", b);
                }
                return Some(());
            }
            _ => return None,
        };
        let (sizes, indices) = (self.sizes(op.operands[array], b)?, &op.operands[array + 1..]);
        let vector = vector.filter(|&ty| ty != op.operands[array].ty().element());
        let mut lanes = vector.map_or(&[][..], Type::shape).iter().rev();
        for (&index, &size) in indices.iter().zip(&sizes).rev() {
            require_inside(Dynamic(index), size, None, b);
            if let Some(Some(lanes)) = lanes.next() {
                require_inside(b.arithmetic(Add, Dynamic(index), Static(lanes - 1)), size, None, b);
            }
        }
        Some(())
    }

    fn one_shape(&self, op: &Op, b: &mut Builder) {
        let shapes: Vec<_> = op.operands.iter().filter_map(|&it| self.sizes(it, b)).collect();
        for [first, second] in shapes.array_windows() {
            first.iter().zip(second).for_each(|(&x, &y)| agree(x, y, b));
        }
        if let ([source], [result]) = (&op.operands[..], &op.results[..])
            && is_unranked(source.ty())
            && is_array(result.ty())
        {
            let (rank, size): (OpKind, OpKind) = match source.ty().is_tensor() {
                true => (Tensor::Rank.into(), Tensor::Dim.into()),
                false => (MemRef::Rank.into(), MemRef::Dim.into()),
            };
            let rank = Dynamic(b.value(Op::new(rank, &[*source], &[Type::index()])));
            require_equal(rank, Static(result.ty().rank() as i64), "has ranks that disagree", b);
            for (dim, stated) in (0..).zip(result.ty().shape()) {
                let Some(stated) = *stated else { continue };
                let size = Op::new(size, &[*source, b.index(dim)], &[Type::index()]);
                agree(Dynamic(b.value(size)), Static(stated), b);
            }
        }
    }

    fn slice(&self, op: &Op, b: &mut Builder) -> Option<()> {
        let inserts = op.results.is_empty() || op.is(Tensor::InsertSlice);
        let slice = Slice::of(op);
        require_within(&slice, &self.sizes(op.operands[usize::from(inserts)], b)?, b);
        let part = op.operands[0];
        if inserts && let Some(sizes) = self.sizes(part, b) {
            let all = (sizes.len() == slice.sizes.len()).then(|| (0..sizes.len()).collect());
            for (size, dim) in sizes.into_iter().zip(all.or(slice.kept_dims(part.ty().shape()))?) {
                agree(size, slice.sizes[dim], b);
            }
        }
        Some(())
    }

    fn structured(&self, nest: &Structured, b: &mut Builder) -> Option<()> {
        let mut subscripts = vec![];
        for (operand, map) in nest.operands().zip(&nest.maps) {
            subscripts.extend(map.results.iter().zip(self.sizes(operand, b).unwrap_or_default()));
        }
        let trips = |dim| subscripts.iter().find(|(expr, _)| **expr == AffineExpr::Dim(dim));
        let trips = (0..nest.iterators.len()).map(|dim| Some(trips(dim)?.1));
        let trips: Vec<Mixed> = trips.collect::<Option<_>>()?;
        for &(expr, size) in &subscripts {
            if let AffineExpr::Dim(dim) = *expr {
                agree(trips[dim], size, b);
                continue;
            }
            // A linear subscript is least and greatest at two corners. Any other is tried at the ends.
            let slopes =
                expr.as_linear(trips.len()).map_or(vec![1; trips.len()], |linear| linear.0);
            let is_empty = any_is_zero(&trips, b);
            for rises in [false, true] {
                let end = |(&slope, &trips): (&i64, &Mixed)| match (slope > 0) == rises {
                    true => b.arithmetic(Add, trips, Static(-1)),
                    false => Static(0),
                };
                let corner: Vec<Mixed> = slopes.iter().zip(&trips).map(end).collect();
                require_inside(b.affine(expr, &corner, &[]), size, Some(is_empty), b);
            }
        }
        Some(())
    }

    fn packing(&self, op: &Op, plain: Value, packed: Value, b: &mut Builder) -> Option<()> {
        let (mut outer, packed) = (self.sizes(plain, b)?, self.sizes(packed, b)?);
        let (rank, pads) = (outer.len(), op.is(Linalg::Unpack) || !op.group("padding").is_empty());
        let tiles = op.ints("inner_dims_pos").iter().zip(op.mixed("tiles"));
        for ((&dim, tile), &inner) in tiles.zip(&packed[rank..]) {
            let size = &mut outer[dim as usize];
            require_at_least(1, tile, "has a tile that is not positive", b);
            agree(tile, inner, b);
            if !pads {
                let rest = b.arithmetic(Mod, *size, tile);
                let complaint = "has a tile that does not divide its size";
                require(compare(Eq, rest, Static(0), b), complaint, "{} and {}", &[tile, *size], b);
            }
            *size = b.arithmetic(CeilDiv, *size, tile);
        }
        for (position, &size) in packed[..rank].iter().enumerate() {
            let dim = op.ints("outer_dims_perm").get(position).map_or(position, |&d| d as usize);
            agree(outer[dim], size, b);
        }
        Some(())
    }
}

/// The arguments of a PCF op's body that stand for its results.
fn references(op: &Op) -> &[Value] {
    let body = op.regions.last().and_then(|region| region.blocks.first());
    body.map_or(&[], |body| &body.args[op.leading_args()..][..op.results.len()])
}

fn grouped(reshape: &Op, parts: &[Mixed], b: &mut Builder) -> Vec<Mixed> {
    let groups = reassociation(reshape);
    groups.iter().map(|group| product(group.iter().map(|&dim| parts[dim]), b)).collect()
}

fn listed_size(list: Value, dim: usize, b: &mut Builder) -> Mixed {
    let read: OpKind =
        if list.ty().is_tensor() { Tensor::Extract.into() } else { MemRef::Load.into() };
    let position = b.index(dim as i64);
    let size = b.value(Op::new(read, &[list, position], &[list.ty().element()]));
    Dynamic(match size.ty().is_index() {
        true => size,
        false => b.value(Op::new(Arith::IndexCast, &[size], &[Type::index()])),
    })
}

/// Written so that no offset, size or stride, however large, can wrap round into the bounds.
fn require_within(slice: &Slice, lengths: &[Mixed], b: &mut Builder) {
    slice.sizes.iter().for_each(|&size| require_at_least(0, size, "has a negative size", b));
    let is_empty = any_is_zero(&slice.sizes, b);
    for (dim, &length) in lengths.iter().enumerate() {
        let (offset, size, stride) = (slice.offsets[dim], slice.sizes[dim], slice.strides[dim]);
        if (offset, size, stride) == (Static(0), length, Static(1)) {
            continue;
        }
        let starts_inside = compare(Ult, offset, length, b);
        let [first, end] = [offset, length].map(|number| b.materialise(number));
        let room = b.apply(Arith::SubI, &[end, first]);
        let ends_inside = match stride {
            Static(1) => compare(Sle, size, Dynamic(room), b),
            _ => steps_fit(size, stride, (first, room), b),
        };
        let inside = b.apply(Arith::AndI, &[starts_inside, ends_inside]);
        let holds = b.apply(Arith::OrI, &[inside, is_empty]);
        let detail = "{} elements from {} in a size of {}";
        require(holds, "is out of bounds", detail, &[size, offset, length], b);
    }
}

/// `before` elements lie before the first that is taken, and `from` more from it on.
fn steps_fit(size: Mixed, stride: Mixed, (before, from): (Value, Value), b: &mut Builder) -> Value {
    let (steps, room) =
        (b.arithmetic(Add, size, Static(-1)), b.arithmetic(Add, Dynamic(from), Static(-1)));
    let (backwards, moves) =
        (compare(Slt, stride, Static(0), b), compare(Sgt, steps, Static(0), b));
    let negated = b.arithmetic(Mul, stride, Static(-1));
    let [steps, room, stride, negated, one] =
        [steps, room, stride, negated, Static(1)].map(|it| b.materialise(it));
    let room = b.apply(Arith::Select, &[backwards, before, room]);
    let pace = b.apply(Arith::Select, &[backwards, negated, stride]);
    let divisor = b.apply(Arith::Select, &[moves, steps, one]);
    let most = b.apply(Arith::DivUI, &[room, divisor]);
    let (fits, stays) = (b.compare(Ule, pace, most), b.compare(Slt, steps, one));
    b.apply(Arith::OrI, &[fits, stays])
}
