//! Runs a function on sizes and integers alone, to make code that checks it before it starts.

use super::requirements::{Requirements, is_array};
use super::varying::Varying;
use crate::ir::analysis::callees::callee;
use crate::ir::loops::is_unsigned;
use crate::ir::{
    Affine, Arith, Attr, Block, Builder, Cf, Func, IntPredicate, MemRef, Mixed, Op, OpKind, Pcf,
    Region, Scf, Span, Tensor, Type, Value, ValueMap, with_stack,
};
use crate::lower::forall::Range;
use crate::native::failures::{Places, Status, assertion};
use rustc_hash::{FxHashMap, FxHashSet};

/// Callees are followed at each call until this many ops have been seen.
const MOST_OPS: usize = 200_000;

/// An integer's value, or an array's run-time sizes, in the check. `None` is known only later.
pub type Slots = Vec<Option<Value>>;

/// Walks a loop's body, given its indices, and returns what that yields.
type Body<'a, 'm> = dyn FnMut(&mut Walker<'m>, Vec<Slots>, &mut Builder) -> Vec<Slots> + 'a;

pub fn slot_types(ty: Type) -> Vec<Type> {
    match ty.is_integer() {
        true => vec![ty],
        false => vec![Type::index(); ty.dynamic_dims()],
    }
}

fn unknown(value: &Value) -> Slots {
    vec![None; slot_types(value.ty()).len()]
}

pub struct Walker<'m> {
    functions: FxHashMap<&'m str, &'m Op>,
    places: &'m Places<'m>,
    requirements: Requirements,
    varying: Varying,
    known: ValueMap<Slots>,
    /// The elements of each `tensor.from_elements`, in which reshapes are given their sizes.
    lists: ValueMap<Vec<Slots>>,
    constants: ValueMap<i64>,
    /// Whether the op at hand runs whenever its check does.
    is_certain: bool,
    callers: Vec<&'m str>,
    walked_blindly: FxHashSet<&'m str>,
    ops_seen: usize,
    /// The ops that can be checked only when they run.
    pub late: FxHashSet<Span>,
}

impl<'m> Walker<'m> {
    /// The module has no affine loops or accesses.
    pub fn new(module: &'m Op, places: &'m Places<'m>) -> Self {
        let ops = module.blocks().flat_map(|block| &block.ops);
        let defined = ops.filter(|op| op.is(Func::Func) && op.blocks().next().is_some());
        Self {
            functions: defined.filter_map(|op| Some((op.symbol()?, op))).collect(),
            places,
            requirements: Requirements::within(module),
            varying: Varying::within(module),
            known: ValueMap::default(),
            lists: ValueMap::default(),
            constants: ValueMap::default(),
            is_certain: true,
            callers: vec![],
            walked_blindly: FxHashSet::default(),
            ops_seen: 0,
            late: FxHashSet::default(),
        }
    }

    /// Checks one call from outside. Gives what is known of the results.
    pub fn function(
        &mut self,
        name: &str,
        args: Vec<Slots>,
        b: &mut Builder,
    ) -> Option<Vec<Slots>> {
        self.ops_seen = 0;
        self.call(name, args, b)
    }

    fn call(&mut self, name: &str, args: Vec<Slots>, b: &mut Builder) -> Option<Vec<Slots>> {
        let (&name, &function) = self.functions.get_key_value(name)?;
        if self.ops_seen > MOST_OPS || self.callers.contains(&name) {
            self.call_blindly(name);
            return None;
        }
        self.callers.push(name);
        let results = self.region(&function.regions[0], args, b);
        self.callers.pop();
        results
    }

    /// Walks a function for calls of which nothing is known.
    fn call_blindly(&mut self, name: &str) {
        if let Some((&name, &function)) = self.functions.get_key_value(name)
            && self.walked_blindly.insert(name)
        {
            // It may be a function that is being walked.
            let (known, lists) = (std::mem::take(&mut self.known), std::mem::take(&mut self.lists));
            self.perhaps(|walker, b| walker.region(&function.regions[0], vec![], b));
            (self.known, self.lists) = (known, lists);
        }
    }

    fn slots(&self, value: Value) -> Slots {
        self.known.get(&value).cloned().unwrap_or_else(|| unknown(&value))
    }

    fn all_slots(&self, values: &[Value]) -> Vec<Slots> {
        values.iter().map(|&value| self.slots(value)).collect()
    }

    fn integer(&self, value: Value) -> Option<Value> {
        *self.known.get(&value).filter(|_| value.ty().is_integer())?.first()?
    }

    fn number(&self, number: Mixed, b: &mut Builder) -> Option<Value> {
        match number {
            Mixed::Static(number) => Some(b.index(number)),
            Mixed::Dynamic(value) => self.integer(value),
        }
    }

    /// The values for which no slots are given become unknown.
    fn bind(&mut self, values: &[Value], slots: Vec<Slots>) {
        let mut slots = slots.into_iter();
        for value in values {
            self.known.insert(*value, slots.next().unwrap_or_else(|| unknown(value)));
        }
    }

    /// Walks code that may or may not run. Of its results, only what it passes through is known.
    fn perhaps(
        &mut self,
        walk: impl FnOnce(&mut Self, &mut Builder) -> Option<Vec<Slots>>,
    ) -> Option<Vec<Slots>> {
        let (was_certain, mut unused) = (std::mem::take(&mut self.is_certain), Builder::default());
        let mut results = walk(self, &mut unused);
        self.is_certain = was_certain;
        let inside: FxHashSet<&Value> = unused.ops.iter().flat_map(|op| &op.results).collect();
        for slot in results.iter_mut().flatten().flatten() {
            slot.take_if(|value| inside.contains(value));
        }
        results
    }

    /// What a region of one block yields.
    fn region(&mut self, region: &Region, args: Vec<Slots>, b: &mut Builder) -> Option<Vec<Slots>> {
        let yielded = self.block(region.blocks.first()?, args, b);
        if region.blocks.len() == 1 {
            return Some(yielded);
        }
        self.perhaps(|walker, b| {
            for &position in &region.reverse_post_order()[1..] {
                walker.block(&region.blocks[position], vec![], b);
            }
            None
        })
    }

    fn block(&mut self, block: &Block, args: Vec<Slots>, b: &mut Builder) -> Vec<Slots> {
        self.bind(&block.args, args);
        with_stack(|| block.ops.iter().for_each(|op| self.op(op, b)));
        self.all_slots(block.yielded())
    }

    fn op(&mut self, op: &Op, b: &mut Builder) {
        self.ops_seen += 1;
        let [mut of_arrays, mut of_scalars] = [op.span; 2].map(Builder::at);
        self.requirements.of_arrays(op, &mut of_arrays);
        self.requirements.of_scalars(op, &mut of_scalars);
        if !self.check(op, of_arrays.ops, b) && self.varying.affects(op) {
            self.late.insert(op.span);
        }
        self.check(op, of_scalars.ops, b);
        let results = self.evaluate(op, b);
        self.bind(&op.results, results.unwrap_or_default());
    }

    /// Evaluates ops that were made to describe `op`. Returns whether that settles every assertion.
    fn check(&mut self, op: &Op, steps: Vec<Op>, b: &mut Builder) -> bool {
        let mut is_settled = true;
        for mut step in steps {
            if step.is(Cf::Assert) {
                self.places.attribute(&mut step, op);
                is_settled &= self.assert(&step, b).is_some();
            } else {
                let results = self.evaluate(&step, b);
                self.bind(&step.results, results.unwrap_or_default());
            }
        }
        is_settled
    }

    fn assert(&mut self, assert: &Op, b: &mut Builder) -> Option<()> {
        let operands = self.integers(assert)?;
        if self.constants.get(&operands[0]) != Some(&1) {
            self.is_certain.then(|| b.push(Op { operands, ..assert.clone() }))?;
        }
        Some(())
    }

    fn integers(&self, op: &Op) -> Option<Vec<Value>> {
        op.operands.iter().map(|&operand| self.integer(operand)).collect()
    }

    fn constant(&self, value: Value) -> Option<usize> {
        usize::try_from(*self.constants.get(&self.integer(value)?)?).ok()
    }

    /// What is known of the op's results.
    fn evaluate(&mut self, op: &Op, b: &mut Builder) -> Option<Vec<Slots>> {
        use OpKind as K;
        match op.kind {
            K::Arith(_) | K::Affine(Affine::Apply | Affine::Min | Affine::Max)
                if op.results.iter().all(|result| result.ty().is_integer()) =>
            {
                return self.arithmetic(op, b);
            }
            K::Tensor(Tensor::Dim) | K::MemRef(MemRef::Dim) => {
                let (ty, dim) = (op.operands[0].ty(), self.constant(op.operands[1])?);
                let slot = ty.shape().get(..dim)?.iter().filter(|size| size.is_none()).count();
                return Some(vec![vec![match *ty.shape().get(dim)? {
                    Some(size) => Some(b.index(size)),
                    None => self.slots(op.operands[0])[slot],
                }]]);
            }
            K::Tensor(Tensor::FromElements) if op.results[0].ty().rank() == 1 => {
                self.lists.insert(op.results[0], self.all_slots(&op.operands));
            }
            K::Tensor(Tensor::Extract) => {
                let list = self.lists.get(&op.operands[0])?;
                return Some(vec![list.get(self.constant(op.operands[1])?)?.clone()]);
            }
            K::Cf(Cf::Assert) => {
                let mut assert = op.clone();
                self.places.attribute(&mut assert, op);
                self.assert(&assert, b);
            }
            K::Func(Func::Call) => return self.call(callee(op)?, self.all_slots(&op.operands), b),
            K::Func(Func::Constant) if let Some(Attr::Symbol(path)) = op.attr("value") => {
                self.call_blindly(path.last()?);
            }
            K::Scf(Scf::If | Scf::IndexSwitch) => return self.branch(op, b),
            K::Scf(Scf::ExecuteRegion) | K::MemRef(MemRef::AllocaScope) => {
                return self.region(&op.regions[0], vec![], b);
            }
            K::Scf(Scf::While) => return self.while_loop(op),
            K::Scf(Scf::For) => return self.for_loop(op, b),
            K::Scf(Scf::Forall | Scf::Parallel) | K::Pcf(Pcf::Loop) => self.parallel_loop(op, b),
            _ => op.regions.iter().for_each(|region| {
                self.perhaps(|walker, b| walker.region(region, vec![], b));
            }),
        }
        Some((0..op.results.len()).map(|nth| self.result_sizes(op, nth, b)).collect())
    }

    fn arithmetic(&mut self, op: &Op, b: &mut Builder) -> Option<Vec<Slots>> {
        let operands = self.integers(op)?;
        let is_equality =
            op.is(Arith::CmpI) && op.int("predicate") == Some(IntPredicate::Eq as i64);
        let copy = match is_equality && operands[0] == operands[1] {
            true => Op::new(Arith::Constant, &[], &[Type::int(1)]).with("value", Attr::bool(true)),
            false => Op { operands, ..op.duplicate(&mut ValueMap::default()) },
        };
        self.constants.extend(copy.int("value").map(|number| (copy.results[0], number)));
        Some(b.push(copy).into_iter().map(|result| vec![Some(result)]).collect())
    }

    fn result_sizes(&mut self, op: &Op, nth: usize, b: &mut Builder) -> Slots {
        let (result, mut steps) = (op.results[nth], Builder::at(op.span));
        let is_wanted = is_array(result.ty()) && result.ty().dynamic_dims() > 0;
        let sizes = is_wanted.then(|| self.requirements.result_sizes(op, nth, &mut steps));
        let Some(sizes) = sizes.flatten() else { return unknown(&result) };
        self.check(op, steps.ops, b);
        let dynamic = sizes.into_iter().zip(result.ty().shape()).filter(|(_, size)| size.is_none());
        dynamic.map(|(size, _)| self.number(size, b)).collect()
    }

    fn branch(&mut self, op: &Op, b: &mut Builder) -> Option<Vec<Slots>> {
        let Some(flag) = self.integer(op.operands[0]) else {
            let arm = |region| self.perhaps(|walker, b| walker.region(region, vec![], b));
            let arms: Vec<_> = op.regions.iter().map(arm).collect();
            return arms.into_iter().flatten().reduce(|kept, other| common(kept, &other));
        };
        let arm = |block| {
            let mut arm = Builder::at(op.span);
            (self.block(block, vec![], &mut arm).concat(), arm)
        };
        let arms: Vec<(Slots, Builder)> = op.blocks().map(arm).collect();
        let mut slots = arms.first()?.0.clone();
        let is_known = |at: usize| arms.iter().all(|(arm, _)| arm[at].is_some());
        let differs =
            |&at: &usize| arms.len() == 1 || arms.iter().any(|arm| arm.0[at] != slots[at]);
        let (chosen, lost): (Vec<usize>, Vec<usize>) =
            (0..slots.len()).filter(differs).partition(|&at| is_known(at));
        let types: Vec<Type> = chosen.iter().filter_map(|&at| Some(slots[at]?.ty())).collect();
        let mut copy =
            Op { properties: op.properties.clone(), ..Op::new(op.kind, &[flag], &types) };
        for (arm, mut builder) in arms {
            builder.push(Op::new(
                Scf::Yield,
                &Vec::from_iter(chosen.iter().flat_map(|&at| arm[at])),
                &[],
            ));
            copy = copy.with_region(Block { args: vec![], ops: builder.ops });
        }
        copy.regions.resize_with(op.regions.len(), Region::default);
        chosen.into_iter().zip(b.push(copy)).for_each(|(at, result)| slots[at] = Some(result));
        lost.into_iter().for_each(|at| slots[at] = None);
        let mut slots = slots.into_iter();
        Some(op.results.iter().map(|it| slots.by_ref().take(unknown(it).len()).collect()).collect())
    }

    /// Of what a loop carries, the sizes that no iteration changes. `iterate` ends on a walk with those.
    fn steady(
        &mut self,
        inits: &[Value],
        mut iterate: impl FnMut(&mut Self, Vec<Slots>) -> Option<Vec<Slots>>,
    ) -> Option<Vec<Slots>> {
        let sizes =
            |init: &Value| if is_array(init.ty()) { self.slots(*init) } else { unknown(init) };
        let mut carried: Vec<Slots> = inits.iter().map(sizes).collect();
        loop {
            let kept = common(carried.clone(), &iterate(self, carried.clone())?);
            if kept == carried {
                return Some(kept);
            }
            carried = kept;
        }
    }

    fn while_loop(&mut self, op: &Op) -> Option<Vec<Slots>> {
        let mut results = None;
        self.steady(&op.operands, |walker, carried| {
            let tested = walker.perhaps(|walker, b| walker.region(&op.regions[0], carried, b))?;
            let passed = results.insert(tested[1..].to_vec()).clone();
            walker.perhaps(|walker, b| walker.region(&op.regions[1], passed, b))
        })?;
        results
    }

    fn for_loop(&mut self, op: &Op, b: &mut Builder) -> Option<Vec<Slots>> {
        let [lower, upper, step] = [0, 1, 2].map(|nth| Mixed::Dynamic(op.operands[nth]));
        let mut last_walk = vec![];
        let results = self.steady(&op.operands[3..], |walker, carried| {
            let mut outer = Builder::at(op.span);
            let body = &mut |walker: &mut Self, indices: Vec<Slots>, b: &mut Builder| {
                walker.block(op.body(), [indices, carried.clone()].concat(), b)
            };
            let yielded =
                walker.nest(op, &[Range { lower, upper, step }], vec![], body, &mut outer);
            last_walk = outer.ops;
            yielded
        });
        b.ops.append(&mut last_walk);
        results
    }

    fn parallel_loop(&mut self, op: &Op, b: &mut Builder) {
        let up_to = |&count: &Value| Range::up_to(Mixed::Dynamic(count));
        let ranges = match op.is(Pcf::Loop) {
            true => op.group("counts").iter().map(up_to).collect(),
            false => Range::all_of(op),
        };
        let shared: Vec<_> =
            (0..op.results.len()).map(|nth| self.result_sizes(op, nth, b)).collect();
        let body = &mut |walker: &mut Self, indices: Vec<Slots>, b: &mut Builder| {
            let parts =
                if op.is(Pcf::Loop) { [&shared[..], &indices] } else { [&indices[..], &shared] };
            walker.block(op.body(), parts.concat(), b)
        };
        self.nest(op, &ranges, vec![], body, b);
    }

    /// Walks a loop's body under a loop for each range.
    fn nest(
        &mut self,
        op: &Op,
        ranges: &[Range],
        mut indices: Vec<Slots>,
        body: &mut Body<'_, 'm>,
        b: &mut Builder,
    ) -> Option<Vec<Slots>> {
        let Some((range, inner)) = ranges.split_first() else {
            return Some(body(self, indices, b));
        };
        let [Some(lower), Some(upper), Some(step)] = range.parts().map(|it| self.number(it, b))
        else {
            indices.push(vec![None]);
            return self.perhaps(|walker, b| walker.nest(op, inner, indices, body, b));
        };
        let mut yielded = None;
        let mut iterate = |walker: &mut Self, index: Value, b: &mut Builder| {
            indices.push(vec![Some(index)]);
            yielded = walker.nest(op, inner, indices.clone(), body, b);
            vec![]
        };
        let (ty, is_unsigned) = (lower.ty(), is_unsigned(op));
        let runs = b.compare(
            if is_unsigned { IntPredicate::Ult } else { IntPredicate::Slt },
            lower,
            upper,
        );
        let is_tiled = op.any(&|inner| self.has_array_requirements(inner));
        let [zero, one] = [0, 1].map(|number| b.constant(number, ty));
        let iterations = b.block(&[], Scf::Yield, |b, _| {
            let advances = b.compare(
                if is_unsigned { IntPredicate::Ne } else { IntPredicate::Sgt },
                step,
                zero,
            );
            let mut assert =
                assertion(advances, Status::SizeMismatch, "needs a positive step", ("", &[]));
            self.places.attribute(&mut assert, op);
            b.push(assert);
            let span = b.apply(Arith::SubI, &[upper, lower]);
            let span = b.apply(Arith::SubI, &[span, one]);
            let last = b.apply(Arith::DivUI, &[span, step]);
            // A loop over single elements is tried at its ends only: the check would take as long as it does.
            let (pace, most) = if is_tiled { (one, last) } else { (last, one) };
            let most = match ty.is_index() {
                true => most,
                false => b.value(Op::new(Arith::IndexCastUI, &[most], &[Type::index()])),
            };
            let [first, by] = [0, 1].map(|number| b.index(number));
            let bounds = [first, b.apply(Arith::AddI, &[most, by]), by];
            b.for_loop(bounds, &[], |b, nth, _| {
                let nth = if ty.is_index() {
                    nth
                } else {
                    b.value(Op::new(Arith::IndexCast, &[nth], &[ty]))
                };
                let steps = b.apply(Arith::MulI, &[nth, pace]);
                let distance = b.apply(Arith::MulI, &[steps, step]);
                iterate(self, b.apply(Arith::AddI, &[lower, distance]), b)
            })
        });
        // Only the assertion on the step is always there, and a loop need not be run for that.
        let checks =
            Op::new(Scf::If, &[runs], &[]).with_region(iterations).with_region(Region::default());
        if checks.any(&|inner| inner.is(Cf::Assert) && inner.span != op.span) {
            b.push(checks);
        }
        yielded
    }

    fn has_array_requirements(&self, op: &Op) -> bool {
        let mut steps = Builder::default();
        let takes_arrays = || op.operands.iter().chain(&op.results).any(|it| is_array(it.ty()));
        self.varying.affects(op) && {
            self.requirements.of_arrays(op, &mut steps);
            steps.ops.iter().any(|step| step.is(Cf::Assert)) || op.is(Func::Call) && takes_arrays()
        }
    }
}

/// Forgets each slot in which the two differ.
fn common(mut kept: Vec<Slots>, other: &[Slots]) -> Vec<Slots> {
    for (slot, other) in kept.iter_mut().flatten().zip(other.iter().flatten()) {
        slot.take_if(|value| Some(*value) != *other);
    }
    kept
}
