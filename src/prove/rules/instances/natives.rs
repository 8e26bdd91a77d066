//! The functions of SMT-LIB and of egglog, those of the meanings that no equation defines, and those from Rust.

use super::Instance;
use super::cells::is_valid;
use super::memory::Event;
use super::model::{Outcome, Stuck};
use super::values::{Any, Env, Name, Numbers};
use crate::ir::Type;
use crate::lang::{Access, Index, Row, ScalarOp, Shape, Table, Tile, type_named};
use egglog::Core;
use egglog::sort::{F, S};

/// Reals that differ by less than this share are equal: a constant is only as near as its type allows.
const SAME: f64 = 1e-2;
const ROUNDING: f64 = 1e-9;
const ROUNDING_FLAGS: [&str; 4] = ["reassoc", "contract", "arcp", "afn"];
/// Names the node that holds an element of a `Tuple`.
const TUPLE: &str = "tupled";

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Native {
    And,
    Or,
    Not,
    Ite,
    #[strum(serialize = "=>")]
    Implies,
    #[strum(serialize = "=")]
    Equal,
    #[strum(serialize = "distinct", serialize = "!=")]
    Distinct,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    AtLeast,
    #[strum(serialize = "+")]
    Plus,
    #[strum(serialize = "-")]
    Minus,
    #[strum(serialize = "*", serialize = "times")]
    Times,
    #[strum(serialize = "/")]
    Over,
    #[strum(serialize = "%")]
    Remainder,
    #[strum(serialize = "<<")]
    Shifted,
    #[strum(serialize = "^", serialize = "raised")]
    Raised,
    Div,
    Mod,
    Min,
    Max,
    Abs,
    Inverse,
    Root,
    Library,
    Infinity,
    Ideal,
    #[strum(serialize = "shape-of", serialize = "shape-of-1", serialize = "scalar")]
    ShapeOf,
    AccessOf,
    AccessSource,
    AccessShape,
    ShapeRank,
    ShapeConcat,
    SpaceDepth,
    #[strum(serialize = "unit", serialize = "only")]
    Nothing,
    Box,
    In,
    #[strum(serialize = "dims", serialize = "subscripts")]
    Length,
    #[strum(serialize = "appended", serialize = "joined")]
    Joined,
    #[strum(serialize = "leading", serialize = "front")]
    Front,
    #[strum(serialize = "trailing", serialize = "back")]
    Back,
    Points,
    PointAt,
    Place,
    At,
    From,
    Trips,
    Trip,
    Enter,
    Owner,
    LastTrip,
    Undefined,
    Constant,
    Number,
    Position,
    AsIndex,
    LookedUp,
    #[strum(serialize = "apply1", serialize = "apply2", serialize = "apply3")]
    Apply,
    Traps,
    OpName,
    IsType,
    IsTyped,
    Tupled,
    Accumulated,
    Recur,
    NextOf,
    TwoTo,
    HasRow,
    RowOf,
    NeverConflict,
    WritingTrip,
    IsHarmless,
    IsSwapped,
    Fold,
    FoldTraps,
    Reorders,
    Distributes,
    Tensor,
    PickRow,
    StaysInside,
    Onward,
    Total,
    TableEntry,
    StoredAs,
    IsNumber,
    IsPermitted,
    ReadsNoAccumulator,
    IsPlainlyWithin,
    HasAccumulators,
}

fn are_equal(a: Any, b: Any) -> Option<bool> {
    Some(match (a, b) {
        (Any::Real(a), Any::Real(b)) if a.is_finite() && b.is_finite() => {
            (a - b).abs() <= SAME * a.abs().max(b.abs()) + ROUNDING
        }
        (Any::Real(a), Any::Real(b)) => (a == b).then_some(true)?,
        (Any::Cell(ty, Some(a)), Any::Cell(_, Some(b))) => {
            a == b
                || ty
                    .float_kind()
                    .is_some_and(|it| it.value_of(a).is_nan() && it.value_of(b).is_nan())
        }
        (Any::Cell(_, a), Any::Cell(_, b)) => a == b,
        (Any::Cell(_, None), _) | (_, Any::Cell(_, None)) => false,
        _ => (std::mem::discriminant(&a) == std::mem::discriminant(&b)).then_some(a == b)?,
    })
}

fn is_ordered(order: Native, a: Any, b: Any) -> Option<bool> {
    Some(match (order, a, b) {
        (Native::Greater, ..) => is_ordered(Native::Less, b, a)?,
        (Native::AtLeast, ..) => is_ordered(Native::AtMost, b, a)?,
        (Native::Less, Any::Int(a), Any::Int(b)) => a < b,
        (_, Any::Int(a), Any::Int(b)) => a <= b,
        (_, Any::Real(a), Any::Real(b)) if !a.is_finite() || !b.is_finite() => return None,
        (Native::Less, Any::Real(a), Any::Real(b)) => a < b,
        (_, Any::Real(a), Any::Real(b)) => a <= b + ROUNDING * b.abs(),
        _ => return None,
    })
}

fn arithmetic(function: Native, a: Any, b: Any) -> Option<Any> {
    use Native::*;
    Some(match (a, b) {
        (Any::Int(a), Any::Int(b)) => Any::Int(match function {
            Plus => a.checked_add(b)?,
            Minus => a.checked_sub(b)?,
            Times => a.checked_mul(b)?,
            Over => a.checked_div(b)?,
            Remainder => a.checked_rem(b)?,
            Div => a.checked_div_euclid(b)?,
            Mod => a.checked_rem_euclid(b)?,
            Shifted => a.checked_shl(b.try_into().ok()?)?,
            Min => a.min(b),
            Max => a.max(b),
            _ => return None,
        }),
        (Any::Real(a), Any::Real(b)) => Any::Real(match function {
            Plus => a + b,
            Minus => a - b,
            Times => a * b,
            Over => a / b,
            Raised => a.powf(b),
            Min => a.min(b),
            Max => a.max(b),
            _ => return None,
        }),
        _ => return None,
    })
}

fn integers(values: &[Any]) -> Option<Vec<i64>> {
    let small =
        |it: &Any| if let &Any::Int(number @ -9999..9999) = it { Some(number) } else { None };
    values.iter().map(small).collect()
}

fn index(number: i64) -> Any {
    Any::Cell(Type::index(), Some(number as u64))
}

impl Instance<'_> {
    pub(super) fn native(&mut self, function: Native, arguments: &[Any]) -> Outcome {
        match (function, arguments) {
            (Native::LastTrip, &[Any::Space(space), writes, Any::Env(env), point]) => {
                for trip in (0..self.state.world.trips(space, env).ok_or(Stuck::Unknown)?).rev() {
                    let env = self.state.world.enter(space, env, trip).ok_or(Stuck::Unknown)?;
                    if self.declared("reaches".into(), &[writes, Any::Env(env), point])?
                        == Any::Bool(true)
                    {
                        return Ok(Any::Int(trip));
                    }
                }
                Ok(Any::Int(-1))
            }
            (
                Native::Fold | Native::FoldTraps,
                &[op, ty, Any::Numbers(extents), mut so_far, row],
            ) => {
                let term = "term".into();
                for nth in 0..extents.count().ok_or(Stuck::Unknown)? {
                    let next = self.declared(term, &[row, Any::Numbers(extents.point_at(nth))])?;
                    so_far = match self.apply(op, ty, &[so_far, next]).ok_or(Stuck::Unknown)? {
                        Ok(cell) => cell,
                        Err(()) if function == Native::FoldTraps => return Ok(Any::Bool(true)),
                        Err(()) => return Err(Stuck::Unknown),
                    };
                }
                Ok(if function == Native::Fold { so_far } else { Any::Bool(false) })
            }
            (
                Native::Recur,
                &[inits, nexts, Any::Numbers(extents), Any::Env(mut env), Any::Numbers(point)],
            ) => {
                let elem = "elem".into();
                let mut so_far =
                    self.declared(elem, &[inits, Any::Env(env), Any::Numbers(point)])?;
                for nth in 0..extents.count().ok_or(Stuck::Unknown)? {
                    env.step = Some(self.steps.len().try_into().map_err(|_| Stuck::Unknown)?);
                    self.steps.push(so_far);
                    let point = point.then(&extents.point_at(nth)).ok_or(Stuck::Unknown)?;
                    so_far = self.declared(elem, &[nexts, Any::Env(env), Any::Numbers(point)])?;
                }
                self.field(so_far, 0).ok_or(Stuck::Unknown)
            }
            (Native::Total, &[extents, row]) => {
                let [add, ty] = ["arith.addf", "f64"].map(|it| Any::Text(it.into()));
                self.native(Native::Fold, &[add, ty, extents, Any::Real(0.0), row])
            }
            (Native::Ideal, []) => Ok(self.ideal),
            (
                Native::Constant
                | Native::Reorders
                | Native::Distributes
                | Native::ReadsNoAccumulator
                | Native::IsPlainlyWithin
                | Native::HasAccumulators,
                _,
            ) if self.contents.is_none() => Err(Stuck::Later),
            _ => self.computed(function, arguments).ok_or(Stuck::Unknown),
        }
    }

    fn computed(&mut self, function: Native, arguments: &[Any]) -> Option<Any> {
        use Any::{
            Access as A, Bool, Env as E, Int, Numbers as N, Real, Shape as Sh, Space as Sp, Text,
        };
        use Native::*;
        let world = &self.state.world;
        Some(match (function, arguments) {
            (Not, &[Bool(holds)]) => {
                self.difference = None;
                Bool(!holds)
            }
            (Equal, &[Any::Term(a), Any::Term(b)])
                if self.nodes[a].name.is_some_and(|it| *it == *TUPLE) =>
            {
                let [a, b] = [a, b].map(|term| self.nodes[term].fields.clone());
                let mut fields = a.into_iter().zip(b).map(|(a, b)| self.computed(Equal, &[a, b]));
                fields.find(|it| *it != Some(Bool(true))).unwrap_or(Some(Bool(true)))?
            }
            (Equal, [first, rest @ ..]) => {
                for &other in rest {
                    if !are_equal(*first, other)? {
                        self.difference = Some([*first, other]);
                        return Some(Bool(false));
                    }
                }
                Bool(true)
            }
            (Distinct, &[Real(a), Real(b)]) => Bool(a != b),
            (Distinct, &[a, b]) => Bool(!are_equal(a, b)?),
            (Less | AtMost | Greater | AtLeast, _) => Bool(
                arguments
                    .windows(2)
                    .try_fold(true, |all, it| Some(all & is_ordered(function, it[0], it[1])?))?,
            ),
            (Minus, &[Int(number)]) => Int(number.checked_neg()?),
            (Minus, &[Real(number)]) => Real(-number),
            (
                Plus | Minus | Times | Over | Remainder | Shifted | Raised | Div | Mod | Min | Max,
                [first, rest @ ..],
            ) => rest.iter().try_fold(*first, |a, &b| arithmetic(function, a, b))?,
            (Abs, &[Real(number)]) => Real(number.abs()),
            (Inverse, &[Real(number)]) => Real(1.0 / number),
            (Root, &[Real(number)]) => Real(number.sqrt()),
            (Library, &[op, number]) => self.apply(op, Text("f64".into()), &[number])?.ok()?,
            (Infinity, []) => Real(f64::INFINITY),
            (ShapeOf, _) => {
                let sizes = integers(arguments).filter(|all| all.iter().all(|&size| size >= 0))?;
                Sh(sizes.into_iter().map(Index::from).collect())
            }
            (AccessOf, [Sh(source), Sh(shape), numbers @ ..]) => {
                (numbers.len() == source.len() * (shape.len() + 1)).then_some(())?;
                let row = |row: &[i64]| Row { offset: row[0].into(), steps: row[1..].into() };
                A(Access::new(
                    source,
                    shape,
                    integers(numbers)?.chunks(shape.len() + 1).map(row).collect(),
                ))
            }
            (AccessSource, [A(access)]) => Sh(access.source),
            (AccessShape, [A(access)]) => Sh(access.shape),
            (ShapeRank, [Sh(shape)]) => Int(shape.len() as i64),
            (ShapeConcat, &[Sh(a), Sh(b)]) => Sh(a.followed_by(b)),
            (SpaceDepth, [Sp(space)]) => Int(space.depth().into()),
            (Nothing, []) => N(Numbers::default()),
            (Box, &[Sh(shape), E(env)]) => N(world.sizes(&shape, env)?),
            (In, &[N(sizes), N(point)]) => Bool(sizes.holds(point)),
            (Length, [N(all)]) => Int(all.len() as i64),
            (Joined, [N(a), N(b)]) => N(a.then(b)?),
            (Front, &[Int(count), N(all)]) => N(Numbers::of(all.get(..count.try_into().ok()?)?)?),
            (Back, &[Int(count), N(all)]) => N(Numbers::of(all.get(count.try_into().ok()?..)?)?),
            (Points, [N(sizes)]) => Int(sizes.product()?),
            (PointAt, &[N(sizes), Int(nth)]) => {
                N((0..sizes.count()?).contains(&nth).then(|| sizes.point_at(nth))?)
            }
            (Place, &[N(sizes), N(point)]) => {
                Int(sizes.count().filter(|_| sizes.holds(point)).map(|_| sizes.place_of(point))?)
            }
            (At, &[A(access), E(env), N(point)]) => N(world.at(access, env, point)?),
            (From, &[A(access), E(env), N(place)]) => {
                self.fuel -= world.sizes(&access.shape, env)?.count()? / 2;
                // Where no point lies there, it must give one that `at` does not take there, or that is outside.
                N(world
                    .from(access, env, place)?
                    .or_else(|| Numbers::of(&vec![-1; access.shape.len()]))?)
            }
            (Trips, &[Sp(space), E(env)]) => Int(world.trips(space, env)?),
            (Trip, &[Sp(space), E(env)]) => Int(world.trip(space, env)?),
            (Enter, &[Sp(space), E(env), Int(trip)]) => E(world.enter(space, env, trip)?),
            (Owner, &[Sp(space), A(access), E(env), N(place)]) => {
                for trip in 0..world.trips(space, env)? {
                    self.fuel -= world.sizes(&access.shape, env)?.count()? / 2;
                    if world.from(access, world.enter(space, env, trip)?, place)?.is_some() {
                        return Some(Int(trip));
                    }
                }
                Int(-1)
            }
            (Undefined, []) => Any::Cell(Type::index(), None),
            (Constant, &[Text(ty), Int(bits)]) => self.cell(type_named(&ty)?, bits as u64)?,
            (Number, &[Any::Index(number), E(env)]) => index(world.index(number, env)?),
            (Position, [N(point)]) => index((*point.first()?).into()),
            (AsIndex, &[Int(number)]) => index(number),
            (LookedUp, &[Any::Cell(_, Some(bits))]) => {
                N(Numbers::of(&[(bits as i64).try_into().ok()?])?)
            }
            (Apply, [op, ty, cells @ ..]) => self.apply(*op, *ty, cells)?.ok()?,
            (Traps, [op, ty, cells @ ..]) => Bool(self.apply(*op, *ty, cells)?.is_err()),
            (OpName, &[Text(op)]) => {
                Text(ScalarOp::named(&op).map_or(op, |op| op.kind.name().into()))
            }
            (IsHarmless, [Text(op)]) => Bool(ScalarOp::named(op).is_some_and(|op| !op.may_trap())),
            (IsSwapped, [Text(op)]) => {
                Bool(ScalarOp::named(op).is_some_and(|op| op.has_flag("swapped")))
            }
            (IsType, [Text(ty)]) => Bool(type_named(ty).is_some()),
            (IsTyped, [Text(op), types @ ..]) => {
                let types =
                    types.iter().map(|it| if let Text(ty) = it { type_named(ty) } else { None });
                let typing = ScalarOp::named(op).zip(types.collect::<Option<Vec<_>>>());
                Bool(typing.is_some_and(|(op, types)| is_valid(op, &types)))
            }
            (HasRow, [Text(table), keys @ ..]) if !self.stated.is_empty() => {
                Bool(self.stated_row(table, keys).is_some())
            }
            (RowOf, [Text(table), keys @ ..]) => *self.stated_row(table, keys)?.first()?,
            (NeverConflict, &[Sp(second), Int(start), Sp(first), Int(end), E(env)]) => {
                let (earlier, later) = (self.events(second, env)?, self.events(first, env)?);
                self.fuel -= 4 * (earlier.len() + later.len()) as i64;
                let is_passed =
                    |a: &Event, b: &Event| a.nth >= start && b.nth < end && a.trip < b.trip;
                let conflict = |a: &Event, b: &Event| a.place == b.place && (a.writes || b.writes);
                Bool(
                    !earlier
                        .iter()
                        .any(|a| later.iter().any(|b| is_passed(a, b) && conflict(a, b))),
                )
            }
            (WritingTrip, &[Sp(space), E(env), N(place)]) => {
                self.fuel -= 20;
                let writes = self
                    .events(space, env)?
                    .into_iter()
                    .filter(|it| it.writes && it.place == place);
                Int(writes.map(|it| it.trip).max().unwrap_or(-1))
            }
            (TwoTo, &[Int(power @ 0..63)]) => Int(1 << power),
            (Tupled, _) => self.node(Some(TUPLE.into()), arguments.into()),
            (Accumulated, &[Text(ty), E(env), Int(nth)]) => match env.step {
                Some(step) => self.field(self.steps[usize::from(step)], nth)?,
                None => self.drawn(type_named(&ty)?, 2, (env.input, nth))?,
            },
            (StaysInside, &[A(access)]) => {
                self.fuel -= 2 * world.envs.len() as i64;
                let mut outcomes = world.envs.iter().map(|&env| world.stays_inside(access, env));
                Bool(outcomes.find(|it| *it != Some(true)).unwrap_or(Some(true))?)
            }
            (Onward, &[N(point), Int(steps)]) => {
                let (last, others) = point.split_last()?;
                let mut point = Numbers::of(others)?;
                point.push(i64::from(*last).checked_add(steps)?).map(|()| N(point))?
            }
            (TableEntry, &[Text(ty), Sh(shape), Text(text), N(point)]) => {
                let (element, sizes) = (type_named(&ty)?, world.sizes(&shape, Env::default())?);
                self.fuel -= sizes.count()?;
                let all = Table::fractions(&text)
                    .filter(|all| Some(all.len() as i64) == sizes.count() && sizes.holds(point))?;
                let [above, below] = all[sizes.place_of(point) as usize];
                match self.is_ideal() {
                    true => Real(above / below),
                    false => self.cell(element, element.float_kind()?.to_bits(above / below))?,
                }
            }
            (StoredAs, &[Text(ty), Real(number)]) => {
                let ty = type_named(&ty)?;
                let bits = ty.float_kind()?.to_bits(number);
                (ty.float_kind()?.value_of(bits) == number).then_some(Any::Cell(ty, Some(bits)))?
            }
            (StoredAs, &[_, cell]) => cell,
            (IsNumber, &[Real(number)]) => Bool(!number.is_nan()),
            (IsPermitted, &[Text(op)]) => {
                Bool(ScalarOp::named(&op).is_none_or(|op| self.is_permitted(op)))
            }
            (ReadsNoAccumulator, &[term]) => Bool(self.reads_no_accumulator(term)),
            (IsPlainlyWithin, &[term, Int(depth)]) => Bool(self.is_plainly_within(term, depth)),
            (HasAccumulators, &[inits, nexts]) => Bool(self.has_accumulators(inits, nexts)),
            (NextOf, &[Any::Term(own)]) => {
                let running = Any::Term(own);
                let mut sweeps =
                    self.nodes.iter().filter(|it| it.name.is_some_and(|name| *name == *"Sweep"));
                // One that no loop carries stays as it starts.
                let sweep = sweeps.find(|it| self.resolved(it.fields[1]) == running);
                sweep.map_or(self.nodes[own].fields[1], |sweep| sweep.fields[2])
            }
            (Reorders | Distributes, [ops @ .., Text(ty)]) => Bool(self.obey_laws(ops, *ty)?),
            _ => return None,
        })
    }

    /// Whether the premises allow each flag by which an op may round otherwise, or name an op that has it already.
    fn is_permitted(&self, op: ScalarOp) -> bool {
        let text =
            |value: &Any| if let Any::Text(it) = self.resolved(*value) { Some(it) } else { None };
        ROUNDING_FLAGS.into_iter().filter(|flag| op.has_flag(flag)).all(|flag| {
            let allows = |(table, fields): &(&str, Vec<Any>)| match (*table, &fields[..]) {
                ("Allows", [_, name, own]) => {
                    [name, own].map(text) == [op.kind.name(), flag].map(|it| Some(it.into()))
                }
                _ => *table == "FastMath",
            };
            let mut ops =
                self.nodes[..self.matched].iter().flat_map(|node| &node.fields).filter_map(text);
            self.rows.iter().any(allows)
                || ops.any(|it| ScalarOp::named(&it).is_some_and(|op| op.has_flag(flag)))
        })
    }

    /// Of tuples that nest to the right.
    fn field(&self, tuple: Any, nth: i64) -> Option<Any> {
        match (tuple, nth) {
            (Any::Term(term), 0) => Some(self.nodes[term].fields[0]),
            (Any::Term(term), _) => self.field(self.nodes[term].fields[1], nth - 1),
            _ => (nth == 0).then_some(tuple),
        }
    }

    /// Whether each op commutes and associates on a few elements, and a second distributes over the first.
    fn obey_laws(&mut self, ops: &[Any], ty: Name) -> Option<bool> {
        let element = type_named(&ty)?;
        let bits = |number: f64| {
            element.float_kind().map_or((number * 10.0) as i64 as u64, |it| it.to_bits(number))
        };
        let cells = [0.1, 0.7, -1.3, 900.0].map(|number| self.cell(element, bits(number)));
        self.fuel -= 300;
        for nth in 0..64 {
            let [x, y, z] = [cells[nth % 4]?, cells[nth / 4 % 4]?, cells[nth / 16]?];
            let mut of = |op: Any, a: Option<Any>, b: Option<Any>| {
                self.apply(op, Any::Text(ty), &[a?, b?])?.ok()
            };
            let [x, y, z] = [x, y, z].map(Some);
            let mut sides = vec![];
            for &op in ops {
                let (first, last) = (of(op, x, y), of(op, y, z));
                sides.extend([(first, of(op, y, x)), (of(op, first, z), of(op, x, last))]);
            }
            if let &[add, mul] = ops {
                let (sum, first, last) = (of(add, y, z), of(mul, x, y), of(mul, x, z));
                sides.push((of(mul, x, sum), of(add, first, last)));
            }
            for (a, b) in sides {
                if !are_equal(a?, b?)? {
                    return Some(false);
                }
            }
        }
        Some(true)
    }

    /// A test gives a truth value.
    pub(super) fn primitive(&mut self, nth: usize, arguments: &[Any]) -> Option<Any> {
        let graph = &self.search.prover.graph;
        let primitive = &crate::rules::Primitive::all(graph)[nth];
        let (result, sorts) = primitive.sorts.split_last()?;
        self.fuel -= 10;
        graph.read(|state| {
            let values = state.base_values();
            let value = |(argument, sort): (&Any, &egglog::ArcSort)| {
                Some(match (*argument, sort.name()) {
                    (Any::Int(it), "i64") => values.get(it),
                    (Any::Real(it), "f64") => values.get(F::new(it.into())),
                    (Any::Text(it), "String") => values.get(S::new(it.to_string())),
                    (Any::Index(it), "Index") => values.get(it),
                    (Any::Shape(it), "Shape") => values.get(it),
                    (Any::Access(it), "Access") => values.get(it),
                    (Any::Space(it), "Space") => values.get(it),
                    (Any::Tile(it), "Tile") => values.get(Tile::clone(&it)),
                    (Any::Effects(it), "Effects") => values.get(it),
                    (Any::Memory(it), "Memory") => values.get(*it),
                    _ => return None,
                })
            };
            let arguments = arguments.iter().zip(sorts).map(value).collect::<Option<Vec<_>>>()?;
            let value = (primitive.apply)(values, &arguments);
            Some(match result.name() {
                "Unit" => Any::Bool(value.is_some()),
                "i64" => Any::Int(values.unwrap(value?)),
                "f64" => Any::Real(values.unwrap::<F>(value?).0.0),
                "String" => Any::Text(values.unwrap::<S>(value?).0.as_str().into()),
                "Index" => Any::Index(values.unwrap(value?)),
                "Shape" => Any::Shape(values.unwrap::<Shape>(value?)),
                "Access" => Any::Access(values.unwrap(value?)),
                "Space" => Any::Space(values.unwrap(value?)),
                "Effects" => Any::Effects(values.unwrap(value?)),
                "Tile" => Any::Tile(values.unwrap::<Tile>(value?).into()),
                _ => return None,
            })
        })
    }
}
