//! The sorts and functions that rules get from Rust. `rulesets/language.egg` lists them.

use super::ops::WITHOUT_PERMISSIONS;
use super::written::{READ, read};
use crate::eval::is_approximate;
use crate::ir::{FloatKind, Math, OpKind};
use crate::lang::{
    ASSUMED_SIZE, Access, Index, Origin, Regrouping, Runs, ScalarOp, Shape, Space, Tile,
    partitions, type_named,
};
use egglog::ast::{Literal, Span};
use egglog::constraint::{SimpleTypeConstraint, TypeConstraint};
use egglog::prelude::{BaseSort, add_base_sort};
use egglog::sort::{BaseValues, F, S};
use egglog::{
    ArcSort, BaseValue, Core, EGraph, PureState, TermDag, TermId, TypeError, Value, span,
};
use std::marker::PhantomData;
use std::sync::Arc;

impl BaseValue for Index {}
impl BaseValue for Shape {}
impl BaseValue for Access {}
impl BaseValue for Space {}
impl BaseValue for Tile {}

#[derive(Debug)]
pub(super) struct NamedSort<T>(pub &'static str, pub PhantomData<T>);

impl<T: BaseValue> BaseSort for NamedSort<T> {
    type Base = T;

    fn name(&self) -> &str {
        self.0
    }

    fn reconstruct_termdag(&self, values: &BaseValues, value: Value, dag: &mut TermDag) -> TermId {
        dag.lit(Literal::String(format!("{:?}", values.unwrap::<T>(value))))
    }
}

type Apply = dyn Fn(&BaseValues, &[Value]) -> Option<Value> + Send + Sync;

#[derive(Clone)]
pub struct Primitive {
    pub name: &'static str,
    /// The arguments' sorts, then the result's.
    pub sorts: Vec<ArcSort>,
    pub apply: Arc<Apply>,
}

impl Primitive {
    pub(super) fn register(self, graph: &mut EGraph) {
        Arc::make_mut(graph.extension_state_or_default::<Arc<Vec<Self>>>()).push(self.clone());
        graph.add_pure_primitive(self, None);
    }

    /// All that an e-graph has.
    pub fn all(graph: &EGraph) -> &[Self] {
        graph.extension_state::<Arc<Vec<Self>>>().map_or(&[], |all| all)
    }
}

impl egglog::Primitive for Primitive {
    fn name(&self) -> &str {
        self.name
    }

    fn get_type_constraints(&self, span: &Span) -> Box<dyn TypeConstraint> {
        SimpleTypeConstraint::new(self.name, self.sorts.clone(), span.clone()).into_box()
    }
}

impl egglog::PurePrim for Primitive {
    fn apply<'a, 'db>(&self, state: PureState<'a, 'db>, args: &[Value]) -> Option<Value> {
        (self.apply)(state.base_values(), args)
    }
}

/// Each body gives an `Option`: a rule does not match where a function is undefined.
macro_rules! primitives {
    ($graph:ident; $($name:tt ($($arg:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        let sorts = vec![
            $($graph.get_arcsort_for_value_type::<$ty>(),)*
            $graph.get_arcsort_for_value_type::<$result>(),
        ];
        let apply = Arc::new(|values: &BaseValues, args: &[Value]| {
            let mut args = args.iter();
            $(let $arg = values.unwrap::<$ty>(*args.next()?);)*
            let result: Option<$result> = $body;
            result.map(|result| values.get(result))
        });
        Primitive { name: $name, sorts, apply }.register($graph);
    )*};
}
pub(super) use primitives;

fn natural(number: i64) -> Option<usize> {
    number.try_into().ok()
}

pub(super) fn holds(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn pick(shape: Shape, dims: &[i64]) -> Option<Access> {
    let dims = dims.iter().map(|&dim| natural(dim).filter(|&dim| dim < shape.len()));
    Some(Access::projection(&shape, &dims.collect::<Option<Vec<_>>>()?))
}

/// Defined where the number and its reciprocal both have full precision.
fn reciprocal(kind: FloatKind, bits: i64) -> Option<i64> {
    let limit = if kind == FloatKind::F16 { 2_f64.powi(14) } else { 2_f64.powi(126) };
    let value = kind.value_of(bits as u64);
    (1.0 / limit..=limit).contains(&value.abs()).then(|| kind.to_bits(1.0 / value) as i64)
}

fn is_exact(op: ScalarOp) -> bool {
    use Math::{AbsI, Ctlz, Ctpop, Cttz, IPowI, Sqrt};
    !is_approximate(op.kind)
        || matches!(op.kind, OpKind::Math(Sqrt | AbsI | Ctlz | Cttz | Ctpop | IPowI))
}

fn is_at_most(shape: Shape, count: i64) -> bool {
    let most = shape.iter().try_fold(1_i64, |all, size| all.checked_mul(size.upper_bound()?));
    most.is_some_and(|most| most <= count)
}

/// Defined where there are sure to be two blocks.
fn blocks(parent: Space, extents: Shape, length: i64, threads: i64) -> Option<Space> {
    let size = *extents.first()?;
    let threaded = threads > 1 && !parent.outwards().any(Space::is_threaded);
    (1..size.lower_bound()?)
        .contains(&length)
        .then(|| parent.blocks(size.ceil_div(length), threaded))
}

pub fn register(graph: &mut EGraph) -> Result<(), TypeError> {
    add_base_sort(graph, NamedSort::<Index>("Index", PhantomData), span!())?;
    add_base_sort(graph, NamedSort::<Shape>("Shape", PhantomData), span!())?;
    add_base_sort(graph, NamedSort::<Access>("Access", PhantomData), span!())?;
    add_base_sort(graph, NamedSort::<Space>("Space", PhantomData), span!())?;
    add_base_sort(graph, NamedSort::<Tile>("Tile", PhantomData), span!())?;
    primitives! { graph;
        "bytes-of"(ty: S) -> i64 = type_named(&ty)?.bytes().map(|bytes| bytes as i64);
        "may-trap"(op: S) -> () = holds(ScalarOp::named(&op)?.may_trap());
        "never-traps"(op: S) -> () = holds(!ScalarOp::named(&op)?.may_trap());
        "is-exact"(op: S) -> () = holds(is_exact(ScalarOp::named(&op)?));
        "op-name"(op: S) -> S = Some(S::new(ScalarOp::named(&op)?.kind.name().into()));
        WITHOUT_PERMISSIONS(op: S) -> S = Some(S::new(ScalarOp::named(&op)?.without_permissions().to_string()));
        "op-with"(op: S, flag: S) -> S = Some(S::new(ScalarOp::named(&op)?.with_flag(&flag).to_string()));
        "op-like"(op: S, model: S) -> S =
            Some(S::new(ScalarOp::named(&op)?.like(ScalarOp::named(&model)?).to_string()));
        "identity-bits"(op: S, ty: S) -> i64 =
            ScalarOp::named(&op)?.identity(type_named(&ty)?).map(|bits| bits as i64);
        "float-bits"(ty: S, value: F) -> i64 =
            Some(type_named(&ty)?.float_kind()?.to_bits(value.0.0 + 0.0) as i64);
        "float-value"(ty: S, bits: i64) -> F =
            Some(type_named(&ty)?.float_kind()?.value_of(bits as u64)).filter(|it| !it.is_nan()).map(|it| F::new(it.into()));
        "float-reciprocal"(ty: S, bits: i64) -> i64 = reciprocal(type_named(&ty)?.float_kind()?, bits);

        "index-of"(number: i64) -> Index = Some(number.into());
        READ(template: S, index: Index, nth: i64) -> i64 = read(&template, index, nth);
        READ(template: S, shape: Shape, nth: i64) -> i64 = read(&template, shape, nth);
        READ(template: S, access: Access, nth: i64) -> i64 = read(&template, access, nth);
        READ(template: S, space: Space, nth: i64) -> i64 = read(&template, space, nth);

        "shape-rank"(shape: Shape) -> i64 = Some(shape.len() as i64);
        "shape-size"(shape: Shape, dim: i64) -> i64 =
            Some(shape.get(natural(dim)?)?.estimate(ASSUMED_SIZE) as i64);
        "shape-count"(shape: Shape) -> i64 =
            Some(shape.iter().map(|size| size.estimate(ASSUMED_SIZE)).product::<f64>() as i64);
        "shape-elements"(shape: Shape) -> Index = Some(shape.iter().fold(1.into(), |all, &size| all * size));
        "is-at-most"(shape: Shape, count: i64) -> () = holds(is_at_most(shape, count));
        "may-exceed"(shape: Shape, count: i64) -> () = holds(!is_at_most(shape, count));
        "shape-take"(shape: Shape, rank: i64) -> Shape = shape.get(..natural(rank)?).map(Shape::of);
        "shape-drop"(shape: Shape, rank: i64) -> Shape = shape.get(natural(rank)?..).map(Shape::of);
        "shape-concat"(a: Shape, b: Shape) -> Shape = Some(a.followed_by(b));

        "access-shape"(access: Access) -> Shape = Some(access.shape);
        "access-source"(access: Access) -> Shape = Some(access.source);
        "access-space"(access: Access) -> Space = access.needs.space.or(Some(Space::outermost()));
        "access-compose"(first: Access, next: Access) -> Access = first.then(next);
        "access-extend"(access: Access, extents: Shape) -> Access = Some(access.extended(extents));
        "access-unmerge"(split: Access, view: Access) -> Access = split.unmerge(view);
        "access-touched"(access: Access) -> Access = Some(access.factor()?.0);
        "access-within"(access: Access) -> Access = Some(access.factor()?.1);
        "access-panel"(access: Access, lane: i64) -> Access = Some(access.panel(natural(lane)?)?.0);
        "access-from-panel"(access: Access, lane: i64) -> Access = Some(access.panel(natural(lane)?)?.1);
        "access-contiguous-dim"(access: Access) -> i64 =
            access.rows.last()?.moving().find(|&(_, step)| step == 1).map(|(dim, _)| dim as i64);
        "access-whole"(shape: Shape) -> Access = Some(Access::identity(shape));
        "access-pick"(shape: Shape, row: i64, column: i64) -> Access = pick(shape, &[row, column]);
        "access-leading"(access: Access, extents: Shape) -> Access = access.leading(extents);
        "access-crossed-tile"(view: Access, slice: Access) -> Access = Some(view.crossing(slice)?.0);
        "access-crossed-slice"(view: Access, slice: Access) -> Access = Some(view.crossing(slice)?.1);
        "access-merged-tile"(split: Access, slice: Access) -> Access = Some(split.merging(slice)?.0);
        "access-merged-slice"(split: Access, slice: Access) -> Access = Some(split.merging(slice)?.1);
        "access-sole-dim"(access: Access, end: i64) -> i64 = access.sole_dim(natural(end)?).map(|dim| dim as i64);
        "access-dim-of-subscript"(access: Access, subscript: i64, end: i64) -> i64 =
            access.dim_of_subscript(natural(subscript)?, natural(end)?).map(|dim| dim as i64);
        "access-subscript-of-dim"(access: Access, dim: i64) -> i64 =
            access.subscript_of_dim(natural(dim)?).map(|nth| nth as i64);
        "access-move-last"(shape: Shape, dim: i64) -> Access = Access::moving_last(shape, natural(dim)?);
        "access-untranspose"(access: Access) -> Access = access.untransposed();
        "access-image"(access: Access) -> Access = access.image();
        "access-batched"(batch: Shape, access: Access) -> Access = Some(access.batched(batch));
        "access-repeated"(batch: Shape, access: Access) -> Access = access.repeated(batch);
        "access-inside-pad"(access: Access) -> Access = access.inverse_slice();
        "access-all-tiles"(access: Access) -> Access = Some(access.over_all_tiles()?.0);
        "access-own-tile"(access: Access) -> Access = Some(access.over_all_tiles()?.1);
        "access-unfolded"(access: Access, extents: Shape) -> Access = access.unfolded(extents);
        "access-spread"(shape: Shape, extents: Shape) -> Access = Some(Access::spread(shape, extents));
        "access-every"(shape: Shape, step: i64, first: i64) -> Access = Access::every(shape, step, first);
        "access-term-number"(shape: Shape, extents: Shape) -> Access = Access::term_number(shape, extents);
        "access-block"(shape: Shape, extents: Shape, space: Space, length: i64) -> Access =
            Access::block(shape, extents, space, length);
        "access-own-trip"(shape: Shape, space: Space) -> Access = Some(Access::by_trip(shape, space)?.0);
        "access-all-trips"(shape: Shape, space: Space) -> Access = Some(Access::by_trip(shape, space)?.1);
        "access-without"(access: Access, outer: Shape, inner: Shape) -> Access = access.without_outer(outer, inner);
        "access-regrouped-terms"(a: Access, b: Access, outer: Shape, inner: Shape) -> Access =
            Some(Regrouping::of(a, b, outer, inner)?.terms);
        "access-regrouped-result"(a: Access, b: Access, outer: Shape, inner: Shape) -> Access =
            Some(Regrouping::of(a, b, outer, inner)?.result);
        "access-runs"(shape: Shape, extents: Shape, runs: i64) -> Access = Some(Runs::of(shape, extents, runs)?.terms);
        "access-run-results"(shape: Shape, extents: Shape, runs: i64) -> Access =
            Some(Runs::of(shape, extents, runs)?.results);
        "access-after-runs"(shape: Shape, extents: Shape, runs: i64) -> Access = Runs::of(shape, extents, runs)?.rest;
        "runs-are-even"(shape: Shape, extents: Shape, runs: i64) -> () =
            holds(Runs::of(shape, extents, runs)?.rest.is_none());
        "access-swept"(slice: Access, space: Space) -> Access = Some(slice.swept(space)?.0);
        "access-swept-part"(slice: Access, space: Space) -> Access = Some(slice.swept(space)?.1);
        "access-run-of-terms"(shape: Shape, extents: Shape, space: Space) -> Access =
            Access::run_of_terms(shape, extents, space);
        "access-trip-of-terms"(shape: Shape, extents: Shape, space: Space) -> Access =
            Access::trip_of_terms(shape, extents, space);
        "access-untiled"(view: Access, part: Access, space: Space) -> Access = view.untiled(part, space);
        "access-unbroadcast"(view: Access, part: Access, space: Space) -> Access =
            Some(view.unbroadcast(part, space)?.0);
        "access-rebroadcast"(view: Access, part: Access, space: Space) -> Access =
            Some(view.unbroadcast(part, space)?.1);
        "is-outside"(access: Access, space: Space) -> () = holds(access.needs.lies_outside(space));
        "is-uneven"(split: Access, slice: Access) -> () = holds(split.merging(slice).is_none());
        "may-leave-gaps"(space: Space, slice: Access) -> () = holds(!partitions(space, slice));
        "is-fixed"(access: Access) -> () = holds(access.is_fixed());
        "is-identity"(access: Access) -> () = holds(access.is_identity());
        "keeps-positions"(access: Access) -> () = holds(access.keeps_positions());
        "is-injective"(access: Access) -> () = holds(access.is_injective());
        "may-repeat"(access: Access) -> () = holds(!access.is_injective());
        "partitions"(space: Space, slice: Access) -> () = holds(partitions(space, slice));

        "space-parent"(space: Space) -> Space = space.parent();
        "space-depth"(space: Space) -> i64 = Some(space.depth().into());
        "space-trips"(space: Space) -> i64 = space.counts().first().filter(|_| space.is_counted())?.as_constant();
        "space-tilings"(space: Space) -> i64 = Some(space.tilings() as i64);
        "space-blocks"(parent: Space, extents: Shape, length: i64, threads: i64) -> Space =
            blocks(parent, extents, length, threads);
        "space-shape"(space: Space) -> Shape = Some(Shape::of(space.counts()));
        "is-threaded"(space: Space) -> () = holds(space.is_threaded());
        "is-serial"(space: Space) -> () = holds(!space.is_threaded());
        "is-in-no-block"(space: Space) -> () = holds(!space.outwards().any(Space::is_over_blocks));
        "space-number"(space: Space) -> i64 = space.loop_number().map(i64::from);
        "encloses"(outer: Space, inner: Space) -> () = holds(outer.encloses(inner));
        "is-stated"(space: Space) -> () = holds(space.origin() != Origin::Tiling);

        "tile-whole"(shape: Shape) -> Tile = Some(Tile::whole(shape));
        "tile-cut"(tile: Tile, shape: Shape, dim: i64, length: i64) -> Tile =
            tile.cut(shape, natural(dim)?, length);
        "tile-cut-outer"(tile: Tile, shape: Shape, end: i64, count: i64, grain: i64) -> Tile =
            tile.cut_outer(shape, natural(end)?, count, grain);
        "tile-space"(tile: Tile, shape: Shape, parent: Space, threads: i64) -> Space =
            Some(tile.apply(shape, parent, threads)?.0);
        "tile-slice"(tile: Tile, shape: Shape, parent: Space, threads: i64) -> Access =
            Some(tile.apply(shape, parent, threads)?.1);
    }
    super::loop_primitives::register(graph)
}
