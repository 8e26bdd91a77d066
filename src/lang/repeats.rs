//! Makes one function of the layers that a model repeats, so that they are searched, lowered and
//! compiled once. Nothing fuses across the call, so each is cut where the least passes on.

use super::ASSUMED_SIZE;
use super::encode::captures;
use super::sizes::{Sizes, TYPICAL};
use super::weights::WEIGHTS;
use crate::ir::signatures::edit_signature;
use crate::ir::{
    Arith, Attr, Attrs, Block, Builder, Func, IteratorKind, Linalg, Op, OpKind, Structured, Tensor,
    Type, TypeKind, Value, ValueMap, types, with_stack,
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

pub fn outline_repeats(module: &mut Op, sizes: &Sizes) {
    let ops = &mut module.body_mut().ops;
    let name = |op: &Op| op.symbol().map(str::to_owned);
    let mut names: FxHashSet<String> = ops.iter().filter_map(name).collect();
    let mut layers = vec![];
    for function in ops.iter_mut().filter(|op| op.is(Func::Func) && op.blocks().count() == 1) {
        let stem = name(function).unwrap_or_default();
        let mut fresh = (0..).map(|number| format!("{stem}.layer{number}"));
        let mut fresh = || fresh.find(|name| names.insert(name.clone())).unwrap_or_default();
        for mut layer in outline(function.body_mut(), sizes, &mut fresh) {
            let typical = function.attr(TYPICAL).cloned();
            layer.attributes.extend(typical.map(|size| (TYPICAL.into(), size)));
            layers.push(layer);
        }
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
    sizes: &'a Sizes,
    /// Positions in `ops`.
    steps: Vec<usize>,
    /// Scalar constants, products of sizes, splats, empty tensors and fills of those: exporters
    /// share them among layers. Each has the position of the first op that is equal to its own.
    trivial: ValueMap<usize>,
    weights: FxHashSet<Value>,
    /// The positions of each value's users, in order.
    users: ValueMap<Vec<usize>>,
}

impl<'a> Model<'a> {
    fn of(Block { args, ops }: &'a Block, sizes: &'a Sizes) -> Self {
        let (steps, trivial, weights, users) = Default::default();
        let mut model = Self { ops, sizes, steps, trivial, weights, users };
        let (mut given_sizes, mut firsts) = (FxHashSet::default(), FxHashMap::default());
        for (position, op) in ops.iter().enumerate() {
            inputs(op).into_iter().for_each(|v| model.users.entry(v).or_default().push(position));
            let is_cheap = op.is(Arith::Constant) || op.is(Tensor::Empty) || op.is(Linalg::Fill);
            let is_size = op.is(Arith::IndexCast) || op.is(Arith::MulI) && !op.involves_tensors();
            let is_at_hand = |v: &Value| model.trivial.contains_key(v) || given_sizes.contains(v);
            match op.results[..] {
                [result] if is_weights(op) => drop(model.weights.insert(result)),
                [result]
                    if op.is(Tensor::Dim)
                        && args.contains(&op.operands[0])
                        && is_at_hand(&op.operands[1]) =>
                {
                    given_sizes.insert(result);
                }
                [result] if (is_cheap || is_size) && inputs(op).iter().all(is_at_hand) => {
                    let first =
                        |v: Value| model.trivial.get(&v).map_or(v, |&it| ops[it].results[0]);
                    let key = (form([op]), Vec::from_iter(inputs(op).into_iter().map(first)));
                    model.trivial.insert(result, *firsts.entry(key).or_insert(position));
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
        let is_passed = |v: &Value| v.ty().width().is_some() || v.ty().is_ranked_tensor();
        let kind = |(step, &position): (usize, &usize)| {
            let op = &self.ops[position];
            let may_move = inputs(op).iter().chain(&op.results).all(is_passed)
                && !op.any(&|inner| {
                    !inner.successors.is_empty() || matches!(inner.kind, OpKind::Bufferization(_))
                });
            if may_move { *known.entry(form([op])).or_insert(step) } else { step }
        };
        self.steps.iter().enumerate().map(kind).collect()
    }

    fn elements(&self, value: Value) -> i64 {
        let typical = self.sizes.typical_shape(value);
        let size = |(dim, size): (usize, &Option<i64>)| {
            size.or(typical.get(dim).copied().filter(|&it| it > 0)).unwrap_or(ASSUMED_SIZE as i64)
        };
        value.ty().shape().iter().enumerate().map(size).fold(1, i64::saturating_mul)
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
            let elements = results.iter().map(|value| self.elements(*value));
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

    /// Makes the value available in a layer: as a copy if it is trivial, or else as an argument.
    fn bring(
        &self,
        value: Value,
        mapping: &mut ValueMap,
        body: &mut Block,
        given: &mut Vec<Value>,
    ) {
        if mapping.contains_key(&value) {
            return;
        }
        if let Some(&position) = self.trivial.get(&value) {
            let op = &self.ops[position];
            if !mapping.contains_key(&op.results[0]) {
                inputs(op)
                    .into_iter()
                    .for_each(|v| with_stack(|| self.bring(v, mapping, body, given)));
                body.ops.push(op.duplicate(mapping));
            }
            mapping.insert(value, mapping[&op.results[0]]);
            return;
        }
        let argument = Value::new(value.ty());
        mapping.insert(value, argument);
        body.args.push(argument);
        given.push(value);
    }

    /// Reads each size that a layer is given from a tensor that has it, so that rules see them equal.
    fn read_sizes(&self, body: &mut Block, given: &mut Vec<Value>) {
        let mut b = Builder::at(body.ops[0].span);
        for position in
            (0..given.len()).rev().filter(|&nth| body.args[nth].ty().is_index()).collect::<Vec<_>>()
        {
            let tensors = given.iter().zip(&body.args);
            let mut found = tensors.filter_map(|(&outer, &own)| {
                Some((own, self.sizes.dim_of(outer, given[position])?))
            });
            if let Some((tensor, dim)) = found.next() {
                let operands = [tensor, b.index(dim as i64)];
                let results = vec![body.args.remove(position)];
                b.push(Op { results, ..Op::new(Tensor::Dim, &operands, &[]) });
                given.remove(position);
            }
        }
        body.ops.splice(0..0, b.ops);
    }

    /// These steps as a function without a name, and the call that stands for them.
    fn layer(&self, steps: Range<usize>) -> (Op, Op) {
        let (mut mapping, mut body, mut given) = (ValueMap::default(), Block::default(), vec![]);
        for op in self.steps[steps.clone()].iter().map(|&position| &self.ops[position]) {
            for value in inputs(op) {
                self.bring(value, &mut mapping, &mut body, &mut given);
            }
            body.ops.push(op.duplicate(&mut mapping));
        }
        let (span, results) = (self.ops[self.steps[steps.start]].span, self.results(steps));
        let returned: Vec<Value> = results.iter().map(|value| mapping[value]).collect();
        body.ops.push(Op { span, ..Op::new(Func::Return, &returned, &[]) });
        self.read_sizes(&mut body, &mut given);
        let mut function = Op { span, ..Op::new(Func::Func, &[], &[]).with_region(body) };
        let weights = (0..).zip(&given).filter(|(_, value)| self.weights.contains(value));
        function.attributes.insert(WEIGHTS.into(), Attr::i64s(weights.map(|(number, _)| number)));
        state_signature(&mut function);
        edit_signature(&mut function, |arguments, _| {
            for ((ty, attrs), &value) in arguments.iter_mut().zip(&given) {
                let typical = self.sizes.typical_shape(value);
                if ty.shape().iter().zip(&typical).any(|(fixed, &it)| fixed.is_none() && it > 0) {
                    attrs.insert(TYPICAL.into(), Attr::i64s(typical));
                }
            }
        });
        (function, Op { span, results, ..Op::new(Func::Call, &given, &[]) })
    }
}

/// Replaces the layers that are equal with calls, and returns their functions.
fn outline(block: &mut Block, sizes: &Sizes, fresh_name: &mut impl FnMut() -> String) -> Vec<Op> {
    let (model, mut layers) = (Model::of(block, sizes), vec![]);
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
