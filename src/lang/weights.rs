//! Packs constant tensors at compile time.
//!
//! `Prepacked` decodes to a marked copy, which is right even if it is left to run. Where its source
//! needs only constants, or arguments to which every caller passes one, it is then evaluated.

use super::constants::{Definitions, Recipe};
use super::{Access, Atom, Index, Row};
use crate::ir::{
    AffineExpr, AffineMap, Arith, Attr, Builder, Elements, Func, IteratorKind, Linalg, Op,
    Structured, Tensor, Type, Value, ValueMap, reassociation_attr,
};
use rustc_hash::{FxHashMap, FxHashSet};

const PREPACKED: &str = "nestegg.prepacked";
/// Lists the arguments of a repeated region that are always constants.
pub(super) const WEIGHTS: &str = "nestegg.weights";

pub(super) fn takes_weights(function: &Op, argument: usize) -> bool {
    function.ints(WEIGHTS).contains(&(argument as i64))
}

impl Access {
    /// For a tile whose offsets follow loops with constant counts: the view of every such tile, one
    /// after the other, and the slice of that which is this tile.
    pub fn over_all_tiles(self) -> Option<(Self, Self)> {
        let mut loops: Vec<Atom> =
            self.rows.iter().flat_map(|row| row.offset.terms()).map(|&(atom, _)| atom).collect();
        loops.sort();
        loops.dedup();
        let count = |&atom: &Atom| match atom {
            Atom::Var(space, dim) => Some(space.counts()[dim]),
            _ => None,
        };
        let mut sizes: Vec<Index> = loops.iter().map(count).collect::<Option<_>>()?;
        sizes.extend(self.shape.iter());
        let widen = |row: &Row| {
            let weight = |atom: &Atom| {
                row.offset.terms().iter().find(|(other, _)| other == atom).map_or(0, |term| term.1)
            };
            let steps = loops.iter().map(weight).chain(row.steps.iter().copied()).collect();
            Row { offset: row.offset.constant_part().into(), steps }
        };
        let all = Self::new(&self.source, &sizes, self.rows.iter().map(widen).collect());
        let rank = self.shape.len();
        let fixed = loops.iter().map(|&atom| Row::fixed(atom.into(), rank));
        let own = fixed.chain((0..rank).map(|dim| Row::plain(dim, rank))).collect();
        all.is_fixed().then(|| (all, Self::new(&sizes, &self.shape, own)))
    }

    /// Whether it is made of constants alone, runs forwards, and stays in its source.
    pub fn is_fixed(self) -> bool {
        let is_positive = |size: &Index| size.as_constant().is_some_and(|size| size > 0);
        let runs_forwards = |row: &Row| {
            row.offset.as_constant().is_some() && row.steps.iter().all(|&step| step >= 0)
        };
        self.shape.iter().chain(self.source.iter()).all(is_positive)
            && self.rows.iter().all(runs_forwards)
            && !self.leaves_source()
    }
}

/// Element `i` of the result is the source's at the row-major position `first + steps · i`.
#[derive(Clone)]
pub(super) struct Packing {
    first: i64,
    steps: Vec<i64>,
    result: Type,
}

impl Packing {
    /// The access must be fixed.
    pub fn of(access: Access, element: Type) -> Self {
        let (mut first, mut steps) = (0, vec![0; access.shape.len()]);
        for (row, size) in access.rows.iter().zip(access.source.iter()) {
            first = first * size.constant_part() + row.offset.constant_part();
            for (step, own) in steps.iter_mut().zip(&row.steps) {
                *step = *step * size.constant_part() + own;
            }
        }
        let shape: Vec<_> = access.shape.iter().map(|size| size.as_constant()).collect();
        Self { first, steps, result: Type::tensor(&shape, element) }
    }

    fn marked(op: &Op) -> Option<Self> {
        op.attr(PREPACKED)?;
        let copy = Structured::of(op)?;
        let (steps, first) = copy.maps.first()?.results.first()?.as_linear(copy.iterators.len())?;
        Some(Self { first, steps, result: op.results.first()?.ty() })
    }

    pub fn apply(&self, builder: &mut Builder, mut weights: Value) -> Value {
        let (ty, rank) = (weights.ty(), self.steps.len());
        if ty.rank() > 1 {
            let flat = Type::tensor(&[ty.static_count()], ty.element());
            let collapse = Op::new(Tensor::CollapseShape, &[weights], &[flat]);
            let groups = reassociation_attr(&[(0..ty.rank()).collect()]);
            weights = builder.value(collapse.with("reassociation", groups));
        }
        let results = vec![AffineExpr::from_linear(&self.steps, self.first)];
        let mut copy = Structured {
            inputs: &[weights],
            outputs: &[builder.value(Op::new(Tensor::Empty, &[], &[self.result]))],
            maps: vec![AffineMap { dims: rank, symbols: 0, results }, AffineMap::identity(rank)],
            iterators: vec![IteratorKind::Parallel; rank],
            body: &builder.block(&[ty.element(); 2], Linalg::Yield, |_, args| vec![args[0]]),
        }
        .to_generic();
        copy.attributes.insert(PREPACKED.into(), Attr::Unit);
        builder.value(copy)
    }

    fn evaluate(&self, weights: &Elements) -> Option<Elements> {
        let size = self.result.element().bytes()? as usize;
        let mut shape: Vec<i64> = self.result.shape().iter().copied().collect::<Option<_>>()?;
        let count = usize::try_from(self.result.static_count()?).ok()?;
        let mut data = Vec::with_capacity(
            Some(count * size).filter(|&n| n <= weights.data.len() * MOST_GROWTH)?,
        );
        let run = if self.steps.last() == Some(&1) { shape.pop()? as usize } else { 1 };
        let (mut point, mut position) = (vec![0; shape.len()], self.first);
        for _ in 0..count / run {
            let start = usize::try_from(position).ok()? * size;
            data.extend_from_slice(weights.data.get(start..start + run * size)?);
            for dim in (0..shape.len()).rev() {
                (point[dim], position) = (point[dim] + 1, position + self.steps[dim]);
                if point[dim] < shape[dim] {
                    break;
                }
                (point[dim], position) = (0, position - shape[dim] * self.steps[dim]);
            }
        }
        Some(Elements::new(self.result, data))
    }
}

/// Tiles may overlap, but a copy that is many times its source is left to run.
const MOST_GROWTH: usize = 4;

/// What a repeated region's callers must pass for one of its arguments.
enum Wanted {
    Argument(usize),
    /// With the position of the argument for each of its leaves.
    Made(Recipe, Vec<usize>),
}

/// Evaluates the marked copies of a module whose terms are chosen.
pub fn prepack_weights(module: &mut Op) {
    let mut wanted: FxHashMap<Attr, Vec<Wanted>> = FxHashMap::default();
    for function in module.blocks_mut().flat_map(|block| &mut block.ops) {
        if let Some(Attr::String(name)) = function.attr("sym_name").cloned()
            && function.is(Func::Func)
            && function.attr(WEIGHTS).is_some()
        {
            wanted.insert(Attr::Symbol(vec![name]), take_packed_arguments(function));
        }
    }
    for op in module.blocks_mut().flat_map(|block| &mut block.ops) {
        if !op.is(crate::ir::Builtin::Module) && !wanted.is_empty() {
            pass_packed_arguments(op, &wanted);
        }
    }
    module.walk_mut(&mut |op| {
        if op.is(Func::Func) && op.any(&|inner| inner.attr(PREPACKED).is_some()) {
            evaluate_copies(op);
        }
    });
}

/// Each marked copy's result, with what it copies and how.
fn copies(function: &Op) -> Vec<(Value, Value, Packing)> {
    let (mut flattened, mut found) = (ValueMap::default(), vec![]);
    function.walk(&mut |op| {
        if op.is(Tensor::CollapseShape) {
            flattened.insert(op.results[0], op.operands[0]);
        } else if let Some(packing) = Packing::marked(op) {
            let source = *flattened.get(&op.operands[0]).unwrap_or(&op.operands[0]);
            found.push((op.results[0], source, packing));
        }
    });
    found
}

fn take_packed_arguments(function: &mut Op) -> Vec<Wanted> {
    let old = function.body().args.clone();
    let mut new: Vec<(Value, Wanted)> =
        (0..).zip(&old).map(|(argument, &value)| (value, Wanted::Argument(argument))).collect();
    let (mut replacements, definitions) = (ValueMap::default(), Definitions::of(function));
    for (result, ..) in copies(function) {
        let recipe = definitions.recipe(result, |_| false);
        let argument = |leaf: &Value| old.iter().position(|value| value == leaf);
        if let Some(arguments) = recipe.leaves.iter().map(argument).collect() {
            let packed = Value::new(result.ty());
            replacements.insert(result, packed);
            new.push((packed, Wanted::Made(recipe, arguments)));
        }
    }
    function.substitute(&replacements);
    function.remove_unused(&FxHashSet::default());
    let mut used: FxHashSet<Value> = FxHashSet::default();
    function.walk(&mut |op| used.extend(&op.operands));
    let (args, wanted) = new.into_iter().filter(|(value, _)| used.contains(value)).unzip();
    function.body_mut().args = args;
    function.attributes.remove(WEIGHTS);
    super::repeats::state_signature(function);
    wanted
}

fn pass_packed_arguments(caller: &mut Op, wanted: &FxHashMap<Attr, Vec<Wanted>>) {
    for block in caller.blocks_mut() {
        let mut builder = Builder::default();
        for mut op in std::mem::take(&mut block.ops) {
            builder.span = op.span;
            if let Some(wanted) = op.attr("callee").and_then(|callee| wanted.get(callee)) {
                let pass = |wanted: &Wanted| match wanted {
                    Wanted::Argument(argument) => op.operands[*argument],
                    Wanted::Made(recipe, arguments) => {
                        recipe.apply(&mut builder, arguments.iter().map(|&nth| op.operands[nth]))
                    }
                };
                op.operands = wanted.iter().map(pass).collect();
            }
            builder.ops.push(op);
        }
        block.ops = builder.ops;
    }
}

fn evaluate_copies(function: &mut Op) {
    let mut constants: ValueMap<Elements> = ValueMap::default();
    function.walk(&mut |op| {
        if let Some(Attr::Elements(elements)) = op.attr("value").filter(|_| op.is(Arith::Constant))
        {
            constants.insert(op.results[0], elements.clone());
        }
    });
    let (definitions, mut packed) = (Definitions::of(function), ValueMap::default());
    for (result, source, packing) in copies(function) {
        if !constants.contains_key(&source) {
            let recipe = definitions.recipe(source, |value| constants.contains_key(&value));
            constants.extend(recipe.evaluate(&constants).map(|elements| (source, elements)));
        }
        if let Some(elements) = constants.get(&source).and_then(|source| packing.evaluate(source)) {
            constants.insert(result, elements.clone());
            packed.insert(result, elements);
        }
    }
    function.walk_mut(&mut |op| {
        op.attributes.remove(PREPACKED);
        if let Some(elements) = op.results.first().and_then(|result| packed.remove(result)) {
            let constant =
                Op::new(Arith::Constant, &[], &[]).with("value", Attr::Elements(elements));
            *op = Op { results: op.results.clone(), span: op.span, ..constant };
        }
    });
    function.remove_unused(&FxHashSet::default());
}
