//! Limits on the strings, numbers, shapes and containers that users' rules compute, which the count of nodes does not see.

use super::plain::call;
use crate::lang::{Access, Atom, Index, Shape};
use crate::{Error, Result};
use egglog::ast::{Command, Expr, Literal, Span};
use egglog::constraint::{SimpleTypeConstraint, TypeConstraint};
use egglog::sort::{Q, S, Z};
use egglog::{ArcSort, Core, EGraph, Primitive, PurePrim, PureState, Value};
use rustc_hash::FxHashSet;
use std::any::TypeId;
use std::cell::RefCell;

const MOST_BYTES: usize = 64 << 10;
/// Of the distinct values of one saturation.
const MOST_TOTAL_BYTES: usize = 128 << 20;
/// Smaller values cost about as much as the nodes that hold them, and are not added up.
const NODE_BYTES: usize = 64;
const ELEMENT_BYTES: usize = 8;

/// Each takes the caller's name first. Their names hold a space, so that no rule file can clash with them.
const WEIGH: &str = "limit size";
const WEIGH_COUNT: &str = "limit count";
const POWER: &str = "limited pow";
const ONLY_ONE: &str = "limited cbrt or log";
const REPLACE: &str = "limited replace";

/// What the rules have made on this thread.
#[derive(Default)]
struct Made {
    values: FxHashSet<(Option<TypeId>, Value)>,
    bytes: usize,
    overrun: Option<Error>,
}

thread_local! {
    static MADE: RefCell<Made> = RefCell::default();
}

/// Starts counting anew.
pub fn reset() {
    MADE.take();
}

/// Fails if a limit was met since the last call.
pub fn check() -> Result<()> {
    MADE.with_borrow_mut(|made| made.overrun.take()).map_or(Ok(()), Err)
}

fn overrun<T>(state: &PureState, caller: Value, what: String) -> Option<T> {
    let error = Error::new(format!("{} {what}", state.value_to_base::<S>(caller).0));
    MADE.with_borrow_mut(|made| made.overrun = made.overrun.take().or(Some(error)));
    state.trigger_early_stop();
    None
}

fn allow(state: &PureState, caller: Value, bytes: usize) -> Option<()> {
    match bytes > MOST_BYTES {
        true => overrun(
            state,
            caller,
            format!("makes a value past the size limit of {} KiB", MOST_BYTES >> 10),
        ),
        false => Some(()),
    }
}

fn ratio_bytes(ratio: &Q) -> usize {
    (ratio.numer().bits() + ratio.denom().bits()) as usize / 8
}

/// Adds its size as a tree, which is how proofs walk it, but stops past the limit.
fn add_index(bytes: usize, index: Index) -> usize {
    index.terms().iter().fold(bytes, |bytes, &(atom, _)| {
        let bytes = bytes + ELEMENT_BYTES;
        match atom {
            _ if bytes > MOST_BYTES => bytes,
            Atom::Symbol { .. } => bytes,
            Atom::Var(space, dim) => add_index(bytes, space.counts()[dim]),
            Atom::FloorDiv(a, _) => add_index(bytes, a),
            Atom::Product(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => {
                add_index(add_index(bytes, a), b)
            }
        }
    })
}

/// An access to a shape has a step for each pair of dimensions.
fn shape_bytes(shape: Shape) -> usize {
    shape.iter().copied().fold(shape.len().pow(2) * ELEMENT_BYTES, add_index)
}

fn bytes(state: &PureState, sort: &ArcSort, value: Value) -> usize {
    match sort.name() {
        _ if sort.is_container_sort() => {
            sort.inner_values(state.container_values(), value).len() * ELEMENT_BYTES
        }
        "String" => state.value_to_base::<S>(value).len(),
        "BigInt" => state.value_to_base::<Z>(value).bits() as usize / 8,
        "BigRat" => ratio_bytes(&state.value_to_base(value)),
        "Shape" => shape_bytes(state.value_to_base(value)),
        "Access" => {
            let access = state.value_to_base::<Access>(value);
            let shapes = shape_bytes(access.shape).max(shape_bytes(access.source));
            access.rows.iter().map(|row| row.offset).fold(shapes, add_index)
        }
        _ => 0,
    }
}

fn weigh(state: &PureState, sort: &ArcSort, caller: Value, args: &[Value]) -> Option<Value> {
    let bytes = bytes(state, sort, args[0]);
    allow(state, caller, bytes)?;
    let total = MADE.with_borrow_mut(|made| {
        if bytes > NODE_BYTES && made.values.insert((sort.value_type(), args[0])) {
            made.bytes += bytes;
        }
        made.bytes
    });
    match total > MOST_TOTAL_BYTES {
        true => overrun(
            state,
            caller,
            format!("makes values past the size limit of {} MiB in all", MOST_TOTAL_BYTES >> 20),
        ),
        false => Some(args[0]),
    }
}

fn weigh_count(state: &PureState, _: &ArcSort, caller: Value, args: &[Value]) -> Option<Value> {
    let count = usize::try_from(state.value_to_base::<i64>(args[0])).unwrap_or(0);
    allow(state, caller, count.saturating_mul(ELEMENT_BYTES)).map(|()| args[0])
}

fn power(state: &PureState, _: &ArcSort, caller: Value, args: &[Value]) -> Option<Value> {
    let [base, exponent] = [0, 1].map(|nth| state.value_to_base::<Q>(args[nth]));
    let exponent = i32::try_from(exponent.numer()).ok().filter(|_| exponent.is_integer())?;
    let bits = (base.numer().bits() + base.denom().bits()).saturating_sub(2) as usize;
    allow(state, caller, bits.saturating_mul(exponent.unsigned_abs() as usize) / 8)?;
    (exponent >= 0 || base.numer().bits() > 0)
        .then(|| state.base_to_value(Q::new(base.pow(exponent))))
}

/// egglog panics at the cube root and the logarithm of any other ratio.
fn only_one(state: &PureState, sort: &ArcSort, _: Value, args: &[Value]) -> Option<Value> {
    let is_one = |ratio: Q| ratio.numer() == ratio.denom();
    (sort.name() != "BigRat" || is_one(state.value_to_base(args[0]))).then_some(args[0])
}

fn replace(state: &PureState, _: &ArcSort, caller: Value, args: &[Value]) -> Option<Value> {
    let [text, old, new] = [0, 1, 2].map(|nth| state.value_to_base::<S>(args[nth]).0);
    allow(state, caller, text.matches(&old).count().saturating_mul(new.len()))?;
    Some(state.base_to_value(S::new(text.replace(&old, &new))))
}

/// Takes a caller's name and some values of one sort, and gives one of that sort.
#[derive(Clone)]
struct Weigher {
    name: &'static str,
    sorts: Vec<ArcSort>,
    apply: fn(&PureState, &ArcSort, Value, &[Value]) -> Option<Value>,
}

impl Primitive for Weigher {
    fn name(&self) -> &str {
        self.name
    }

    fn get_type_constraints(&self, span: &Span) -> Box<dyn TypeConstraint> {
        SimpleTypeConstraint::new(self.name, self.sorts.clone(), span.clone()).into_box()
    }
}

impl PurePrim for Weigher {
    fn apply<'a, 'db>(&self, state: PureState<'a, 'db>, args: &[Value]) -> Option<Value> {
        (self.apply)(&state, &self.sorts[1], args[0], &args[1..])
    }
}

/// The sorts of one e-graph whose values can be weighed so far.
#[derive(Default)]
pub struct Weighers(FxHashSet<String>);

impl Weighers {
    fn register(&mut self, graph: &mut EGraph) {
        let text = graph.get_arcsort_for_value_type::<S>();
        for sort in graph.get_arcsorts_by(|sort| !self.0.contains(sort.name())) {
            self.0.insert(sort.name().into());
            let mut add = |name, arity: usize, apply| {
                let sorts = [vec![text.clone()], vec![sort.clone(); arity + 1]].concat();
                graph.add_pure_primitive(Weigher { name, sorts, apply }, None);
            };
            add(WEIGH, 1, weigh);
            add(ONLY_ONE, 1, only_one);
            match sort.name() {
                "i64" => add(WEIGH_COUNT, 1, weigh_count),
                "BigRat" => add(POWER, 2, power),
                "String" => add(REPLACE, 3, replace),
                _ => {}
            }
        }
    }

    /// Weighs what each call in the command gives, and first what it is given where one call could fill the memory.
    pub fn limit(&mut self, command: Command, caller: &str, graph: &mut EGraph) -> Command {
        self.register(graph);
        let known = graph.type_info();
        command.visit_exprs(&mut |expr| match expr {
            Expr::Call(span, name, mut args)
                if known.is_primitive(&name) && !name.contains(' ') =>
            {
                let guarded = |guard, args: Vec<Expr>| {
                    let caller = Expr::Lit(span.clone(), Literal::String(caller.into()));
                    call(&span, guard, [vec![caller], args].concat())
                };
                if let "<<" | "vec-range" | "multiset-single" = &*name {
                    let count = args.pop().map(|count| guarded(WEIGH_COUNT, vec![count]));
                    args.extend(count);
                }
                let result = match &*name {
                    "pow" => guarded(POWER, args),
                    "cbrt" | "log" => call(&span, &name, vec![guarded(ONLY_ONE, args)]),
                    "replace" => guarded(REPLACE, args),
                    _ => call(&span, &name, args),
                };
                guarded(WEIGH, vec![result])
            }
            _ => expr,
        })
    }
}
