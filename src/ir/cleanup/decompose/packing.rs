//! `linalg.pack` and `linalg.unpack`. The whole tiles are one permuted copy between views. Where a
//! dimension ends inside a tile, that border is written an element at a time. All go straight to the result.

use super::layouts::{collapse, split};
use super::{generate, insert, nest};
use crate::ir::{
    AffineBinary::{Add, FloorDiv, Mul},
    AffineMap, Arith, Builder, IntPredicate, Mixed, Op, Slice, Tensor, Type, Value,
};

/// How one dimension of the plain tensor lies in the packed one.
struct Cut {
    /// The packed dimension that counts its tiles, and the one within a tile.
    outer: usize,
    inner: Option<usize>,
    tile: Mixed,
    /// The number of whole tiles, if a partial one may follow.
    ragged_after: Option<Mixed>,
}

struct Packing {
    cuts: Vec<Cut>,
    plain: Vec<Mixed>,
    packed: Vec<Mixed>,
}

impl Packing {
    fn of(b: &mut Builder, op: &Op, plain: Value, packed: Value, may_be_ragged: bool) -> Self {
        let (plain, packed) = (b.dims(plain), b.dims(packed));
        let position = |list, dim| op.ints(list).iter().position(|&d| d == dim as i64);
        let cut = |dim: usize| {
            let outer = position("outer_dims_perm", dim).unwrap_or(dim);
            let inner = position("inner_dims_pos", dim).map(|nth| plain.len() + nth);
            let tile = inner.map_or(Mixed::Static(1), |inner| packed[inner]);
            let size = plain[dim].as_static().zip(tile.as_static());
            let divides = tile == Mixed::Static(1)
                || size.is_some_and(|(size, tile)| {
                    size.checked_rem(tile).is_none_or(|rest| rest == 0)
                });
            let ragged_after =
                (may_be_ragged && !divides).then(|| b.arithmetic(FloorDiv, plain[dim], tile));
            Cut { outer, inner, tile, ragged_after }
        };
        Self { cuts: (0..plain.len()).map(cut).collect(), plain, packed }
    }

    /// For each plain dimension, the packed ones that it is cut into.
    fn groups(&self) -> Vec<Vec<usize>> {
        self.cuts.iter().map(|cut| [cut.outer].into_iter().chain(cut.inner).collect()).collect()
    }

    /// The plain and the packed sizes of the whole tiles.
    fn whole_tiles(&self, b: &mut Builder) -> [Vec<Mixed>; 2] {
        let (mut plain, mut packed) = (self.plain.clone(), self.packed.clone());
        for (dim, cut) in self.cuts.iter().enumerate() {
            if let Some(count) = cut.ragged_after {
                (plain[dim], packed[cut.outer]) = (b.arithmetic(Mul, count, cut.tile), count);
            }
        }
        [plain, packed]
    }
}

pub fn pack(b: &mut Builder, op: &Op) -> Value {
    let (source, padding) = (op.operands[0], op.segment(2).first());
    let packing = Packing::of(b, op, source, op.operands[1], padding.is_some());
    let ([plain, packed], groups) = (packing.whole_tiles(b), packing.groups());
    let copy_tiles = |b: &mut Builder| {
        let (order, source) = (groups.concat(), corner(b, source, &plain, &packing.plain));
        let cut: Vec<Mixed> = order.iter().map(|&dim| packed[dim]).collect();
        let (tiles, rank) = (split(b, source, &consecutive(&groups), &cut), order.len());
        permute(b, tiles, &AffineMap::projection(rank, order), &packed, &AffineMap::identity(rank))
    };
    let Some(&padding) = padding else { return copy_tiles(b) };
    assemble(b, padding.ty(), &packing.packed, &packed, copy_tiles, |b, at| {
        let (mut operands, mut inside) = (vec![source], b.constant(1, Type::int(1)));
        for (cut, &size) in packing.cuts.iter().zip(&packing.plain) {
            let start = b.arithmetic(Mul, Mixed::Dynamic(at[cut.outer]), cut.tile);
            let within = cut.inner.map_or(Mixed::Static(0), |inner| Mixed::Dynamic(at[inner]));
            let [position, size] =
                [b.arithmetic(Add, start, within), size].map(|it| b.materialise(it));
            operands.push(position);
            if cut.ragged_after.is_some() {
                let is_within = b.compare(IntPredicate::Ult, position, size);
                inside = b.apply(Arith::AndI, &[inside, is_within]);
            }
        }
        let extract = Op::new(Tensor::Extract, &operands, &[padding.ty()]);
        b.if_else(inside, |b| b.push(extract), |_| vec![padding])[0]
    })
}

pub fn unpack(b: &mut Builder, op: &Op) -> Value {
    let (source, element) = (op.operands[0], op.results[0].ty().element());
    let packing = Packing::of(b, op, op.operands[1], source, true);
    let ([plain, packed], groups) = (packing.whole_tiles(b), packing.groups());
    let copy_tiles = |b: &mut Builder| {
        let (order, source) = (groups.concat(), corner(b, source, &packed, &packing.packed));
        let (cut, rank): (Vec<Mixed>, _) =
            (order.iter().map(|&dim| packed[dim]).collect(), order.len());
        let tiles = permute(
            b,
            source,
            &AffineMap::identity(rank),
            &cut,
            &AffineMap::projection(rank, order),
        );
        collapse(b, tiles, &consecutive(&groups))
    };
    assemble(b, element, &packing.plain, &plain, copy_tiles, |b, at| {
        let mut position = vec![source; packed.len()];
        for (cut, &at) in packing.cuts.iter().zip(at) {
            position[cut.outer] = at;
            if let Some(inner) = cut.inner {
                let tile = b.materialise(cut.tile);
                [position[cut.outer], position[inner]] =
                    [Arith::DivUI, Arith::RemUI].map(|kind| b.apply(kind, &[at, tile]));
            }
        }
        b.value(Op::new(Tensor::Extract, &[vec![source], position].concat(), &[element]))
    })
}

/// A tensor that starts with the block of sizes `inner` that `block` makes. `border` gives each other element.
fn assemble(
    b: &mut Builder,
    element: Type,
    sizes: &[Mixed],
    inner: &[Mixed],
    block: impl FnOnce(&mut Builder) -> Value,
    border: impl Fn(&mut Builder, &[Value]) -> Value,
) -> Value {
    if inner == sizes {
        return block(b);
    }
    let (mut whole, origin) = (b.empty_tensor(sizes, element), vec![Mixed::Static(0); sizes.len()]);
    let is_empty = |sizes: &[Mixed]| sizes.contains(&Mixed::Static(0));
    if !is_empty(inner) {
        let block = block(b);
        whole = insert(b, block, whole, origin.clone());
    }
    for dim in (0..sizes.len()).filter(|&dim| inner[dim] != sizes[dim]) {
        let before = b.arithmetic(Mul, inner[dim], Mixed::Static(-1));
        let strip =
            [&inner[..dim], &[b.arithmetic(Add, sizes[dim], before)], &sizes[dim + 1..]].concat();
        if is_empty(&strip) {
            continue;
        }
        let mut offsets = origin.clone();
        offsets[dim] = inner[dim];
        let part = generate(b, &strip, element, |b, at| {
            let (mut at, start) = (at.to_vec(), b.materialise(inner[dim]));
            at[dim] = b.apply(Arith::AddI, &[at[dim], start]);
            border(b, &at)
        });
        whole = insert(b, part, whole, offsets);
    }
    whole
}

/// The start of a tensor of sizes `whole`.
fn corner(b: &mut Builder, tensor: Value, sizes: &[Mixed], whole: &[Mixed]) -> Value {
    let ty = Type::tensor(&Mixed::shape(sizes), tensor.ty().element());
    if sizes == whole {
        tensor
    } else {
        b.value(Slice::whole(sizes).op(Tensor::ExtractSlice, &[tensor], &[ty]))
    }
}

/// Groups of the same lengths over consecutive dimensions.
fn consecutive(groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut dims = 0..;
    groups.iter().map(|group| dims.by_ref().take(group.len()).collect()).collect()
}

/// Copies `source` into a new tensor; `from` and `to` index the two.
fn permute(
    b: &mut Builder,
    source: Value,
    from: &AffineMap,
    sizes: &[Mixed],
    to: &AffineMap,
) -> Value {
    let empty = b.empty_tensor(sizes, source.ty().element());
    let generic = nest(b, &[(source, from)], &[(empty, to)], None, |_, args| vec![args[0]]);
    b.value(generic)
}
