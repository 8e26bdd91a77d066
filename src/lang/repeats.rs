//! Makes one function of the layers that a model repeats, so that they are searched, lowered and
//! compiled once. Nothing fuses across the call, so each is cut where the least passes on.

use super::encode::captures;
use super::weights::WEIGHTS;
use crate::ir::{
    Arith, Attr, Attrs, Block, Func, IteratorKind, Linalg, Op, OpKind, Structured, Tensor, Type,
    TypeKind, Value, ValueMap, types,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// A function with fewer ops than this is searched whole.
const SHORTEST_MODEL: usize = 64;
/// The most ops in a layer. It keeps the search for one linear.
const LONGEST_LAYER: usize = 1024;
/// With fewer, a layer is cheap to search, and its neighbours are likely to fuse with it.
const FEWEST_REDUCTIONS: usize = 3;

/// Ops up to the names of their values, in the order of a walk.
type Form = Vec<(OpKind, Attrs, Attrs, Vec<usize>, Vec<Type>, Vec<usize>)>;

pub fn outline_repeats(module: &mut Op) {
    let ops = &mut module.body_mut().ops;
    let name = |op: &Op| op.symbol().map(str::to_owned);
    let mut names: FxHashSet<String> = ops.iter().filter_map(name).collect();
    let mut layers = vec![];
    for function in ops.iter_mut().filter(|op| op.is(Func::Func) && op.blocks().count() == 1) {
        let stem = name(function).unwrap_or_default();
        let mut fresh = (0..).map(|number| format!("{stem}.layer{number}"));
        let mut fresh = || fresh.find(|name| names.insert(name.clone())).unwrap_or_default();
        layers.extend(outline(function.body_mut(), &mut fresh));
    }
    ops.append(&mut layers);
}

/// Sets a layer's type from its body. It only reads its arguments.
pub(super) fn state_signature(layer: &mut Op) {
    let (inputs, results) = (types(&layer.body().args), types(layer.body().yielded()));
    layer.properties.insert("arg_attrs".into(), read_only(&inputs));
    let ty = TypeKind::Function { inputs, results };
    layer.properties.insert("function_type".into(), Attr::Type(ty.into()));
}

/// The `arg_attrs` of a function that only reads its tensor arguments.
pub(super) fn read_only(inputs: &[Type]) -> Attr {
    let attrs = |ty: &Type| {
        let stated = ty.is_tensor().then(|| ("bufferization.writable".into(), Attr::bool(false)));
        Attr::Dict(stated.into_iter().collect())
    };
    Attr::Array(inputs.iter().map(attrs).collect())
}

fn inputs(op: &Op) -> Vec<Value> {
    [op.operands.clone(), captures(op)].concat()
}

fn is_weights(op: &Op) -> bool {
    op.is(Arith::Constant)
        && matches!(op.attr("value"), Some(Attr::Elements(elements)) if !elements.is_splat())
}

/// Values from outside are numbered as they are first used.
fn form<'a>(ops: impl IntoIterator<Item = &'a Op>) -> Form {
    let (mut numbers, mut form) = (IndexSet::new(), vec![]);
    for op in ops {
        op.walk(&mut |op| {
            let defined = op.blocks().flat_map(|block| &block.args).chain(&op.results);
            let values: Vec<Value> = op.operands.iter().chain(defined).copied().collect();
            let lengths = op.blocks().flat_map(|block| [block.args.len(), block.ops.len()]);
            let counts = [op.operands.len()].into_iter().chain(lengths);
            form.push((
                op.kind,
                op.properties.clone(),
                op.attributes.clone(),
                values.iter().map(|&value| numbers.insert_full(value).0).collect(),
                values.iter().map(|value| value.ty()).collect(),
                counts.chain(op.regions.iter().map(|region| region.blocks.len())).collect(),
            ));
        });
    }
    form
}

/// A block, as the ops that make up its layers and those that any layer may copy or be given.
struct Model<'a> {
    ops: &'a [Op],
    /// Positions in `ops`.
    steps: Vec<usize>,
    /// Scalar constants, splats, empty tensors and fills of those: exporters share them among layers.
    trivial: ValueMap<usize>,
    weights: FxHashSet<Value>,
    /// The positions of each value's users, in order.
    users: ValueMap<Vec<usize>>,
}

impl<'a> Model<'a> {
    fn of(ops: &'a [Op]) -> Self {
        let (steps, trivial, weights, users) = Default::default();
        let mut model = Self { ops, steps, trivial, weights, users };
        for (position, op) in ops.iter().enumerate() {
            inputs(op).into_iter().for_each(|v| model.users.entry(v).or_default().push(position));
            let is_cheap = op.is(Arith::Constant) || op.is(Tensor::Empty) || op.is(Linalg::Fill);
            match op.results[..] {
                [result] if is_weights(op) => drop(model.weights.insert(result)),
                [result]
                    if is_cheap && inputs(op).iter().all(|v| model.trivial.contains_key(v)) =>
                {
                    model.trivial.insert(result, position);
                }
                _ if position + 1 < ops.len() => model.steps.push(position),
                _ => {}
            }
        }
        model
    }

    /// One number for each step, equal where two might stand at the same place in two layers.
    fn kinds(&self) -> Vec<usize> {
        let mut known: FxHashMap<Form, usize> = FxHashMap::default();
        let is_fixed = |v: &Value| {
            v.ty().width().is_some() || (v.ty().is_tensor() && v.ty().static_count().is_some())
        };
        let kind = |(step, &position): (usize, &usize)| {
            let op = &self.ops[position];
            let may_move = inputs(op).iter().chain(&op.results).all(is_fixed)
                && !op.any(&|inner| {
                    !inner.successors.is_empty() || matches!(inner.kind, OpKind::Bufferization(_))
                });
            if may_move { *known.entry(form([op])).or_insert(step) } else { step }
        };
        self.steps.iter().enumerate().map(kind).collect()
    }

    fn reduces(&self, step: usize) -> bool {
        Structured::of(&self.ops[self.steps[step]])
            .is_some_and(|op| op.iterators.contains(&IteratorKind::Reduction))
    }

    /// What these steps define for later ones.
    fn results(&self, steps: Range<usize>) -> Vec<Value> {
        let last = self.steps[steps.end - 1];
        let outlives =
            |value: &Value| self.users.get(value).is_some_and(|all| all.last() > Some(&last));
        let defined = self.steps[steps].iter().flat_map(|&position| &self.ops[position].results);
        defined.copied().filter(outlives).collect()
    }

    /// The steps of each layer. The repeat that saves most is taken first, then those on each side.
    fn find_layers(&self, kinds: &[usize], within: Range<usize>, found: &mut Vec<Range<usize>>) {
        let mut reductions = vec![0];
        for step in within.clone() {
            reductions.push(reductions[step - within.start] + usize::from(self.reduces(step)));
        }
        let mut best: Option<(usize, Range<usize>)> = None;
        let saving = |length: usize, steps: &Range<usize>| (steps.len() / length - 1) * length;
        for length in 1..=LONGEST_LAYER.min(within.len() / 2) {
            let mut start = within.start;
            for step in within.start..=within.end - length {
                if step + length < within.end && kinds[step] == kinds[step + length] {
                    continue;
                }
                let (steps, first) = (start..step + length, start - within.start);
                if reductions[first + length] - reductions[first] >= FEWEST_REDUCTIONS
                    && saving(length, &steps) > best.as_ref().map_or(0, |(n, old)| saving(*n, old))
                {
                    best = Some((length, steps));
                }
                start = step + 1;
            }
        }
        let Some((length, steps)) = best else { return };
        // A value with many users would be stored whole in any case.
        let passed_on = |&start: &usize| {
            let results = self.results(start..start + length);
            let elements = results.iter().map(|value| value.ty().static_count().unwrap_or(1));
            let uses: usize = results.iter().map(|value| self.users[value].len()).sum();
            (elements.fold(0, i64::saturating_add), std::cmp::Reverse(uses))
        };
        let starts = steps.start..=steps.start + steps.len() % length;
        let (first, count) =
            (starts.min_by_key(passed_on).unwrap_or(steps.start), steps.len() / length);
        self.find_layers(kinds, within.start..first, found);
        found.extend(
            (0..count).map(|number| first + number * length..first + (number + 1) * length),
        );
        self.find_layers(kinds, first + count * length..within.end, found);
    }

    fn copy_trivial(&self, value: Value, mapping: &mut ValueMap, body: &mut Vec<Op>) {
        if let Some(&position) = self.trivial.get(&value).filter(|_| !mapping.contains_key(&value))
        {
            inputs(&self.ops[position])
                .into_iter()
                .for_each(|v| self.copy_trivial(v, mapping, body));
            body.push(self.ops[position].duplicate(mapping));
        }
    }

    /// These steps as a function without a name, and the call that stands for them.
    fn layer(&self, steps: Range<usize>) -> (Op, Op) {
        let (mut mapping, mut body, mut given) = (ValueMap::default(), Block::default(), vec![]);
        for op in self.steps[steps.clone()].iter().map(|&position| &self.ops[position]) {
            for value in inputs(op) {
                self.copy_trivial(value, &mut mapping, &mut body.ops);
                mapping.entry(value).or_insert_with(|| {
                    given.push(value);
                    body.args.push(Value::new(value.ty()));
                    body.args[body.args.len() - 1]
                });
            }
            body.ops.push(op.duplicate(&mut mapping));
        }
        let (span, results) = (self.ops[self.steps[steps.start]].span, self.results(steps));
        let returned: Vec<Value> = results.iter().map(|value| mapping[value]).collect();
        body.ops.push(Op { span, ..Op::new(Func::Return, &returned, &[]) });
        let mut function = Op { span, ..Op::new(Func::Func, &[], &[]).with_region(body) };
        let weights = (0..).zip(&given).filter(|(_, value)| self.weights.contains(value));
        function.attributes.insert(WEIGHTS.into(), Attr::i64s(weights.map(|(number, _)| number)));
        state_signature(&mut function);
        (function, Op { span, results, ..Op::new(Func::Call, &given, &[]) })
    }
}

/// Replaces the layers that are equal with calls, and returns their functions.
fn outline(block: &mut Block, fresh_name: &mut impl FnMut() -> String) -> Vec<Op> {
    let (model, mut layers) = (Model::of(&block.ops), vec![]);
    if model.steps.len() < SHORTEST_MODEL {
        return vec![];
    }
    model.find_layers(&model.kinds(), 0..model.steps.len(), &mut layers);
    let mut equal: IndexMap<Form, (Op, Vec<_>)> = IndexMap::new();
    for steps in layers {
        let (function, call) = model.layer(steps.clone());
        let calls = &mut equal.entry(form([&function])).or_insert((function, vec![])).1;
        calls.push((model.steps[steps].to_vec(), call));
    }
    let mut ops: Vec<Option<Op>> = std::mem::take(&mut block.ops).into_iter().map(Some).collect();
    let mut functions = vec![];
    for (function, calls) in equal.into_values().filter(|(_, calls)| calls.len() > 1) {
        let name = fresh_name();
        for (positions, call) in calls {
            positions.iter().for_each(|&position| ops[position] = None);
            let call = call.with("callee", Attr::Symbol(vec![name.clone()]));
            ops[positions[positions.len() - 1]] = Some(call);
        }
        let private = Attr::String("private".into());
        functions
            .push(function.with("sym_name", Attr::String(name)).with("sym_visibility", private));
    }
    block.ops = ops.into_iter().flatten().collect();
    functions
}
