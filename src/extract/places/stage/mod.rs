//! Makes every possible copy of a function explicit, as a `tensor.cast` to the same type. Each
//! tensor that is written, passed on or delivered to a slice then has that one use, so giving
//! every tensor its own buffer is correct, and all that is left to choose is which share one.

mod branches;
mod control;
mod facts;
mod indices;

pub use facts::{Join, Staged};

use super::Context;
use super::access::{Access, accesses};
use crate::ir::dead::Liveness;
use crate::ir::{
    AffineBinary, Arith, Bufferization, Builder, Cf, Func, Linalg, MemRef, Mixed, Op, OpKind, Pcf,
    Region, Scf, Slice, Span, Tensor, Type, TypeKind, Value, ValueMap, memory, reassociation,
};
use crate::{Error, Result};
use indices::Indices;
use rustc_hash::{FxHashMap, FxHashSet};

/// After so many wrong guesses at which loops keep their tensors' sizes, none is taken to.
const MOST_GUESSES: usize = 16;

/// A tensor that a loop carries is first guessed to keep its sizes. Staging the body then proves
/// the guess by induction, or starts again without it.
pub fn stage(function: &mut Op, context: &Context) -> Result<Staged> {
    let mut guessed = FxHashSet::default();
    function.walk(&mut |op| {
        if op.is(Scf::For) || op.is(Scf::While) {
            let is_dynamic = |arg: &&Value| arg.ty().static_count().is_none();
            guessed.extend(tensors(&op.body().args).iter().filter(is_dynamic));
        }
    });
    let mut guesses = 0;
    loop {
        let original = (!guessed.is_empty()).then(|| (function.clone(), guessed.len()));
        let mut stager = Stager {
            context,
            staged: Staged::default(),
            renamed: ValueMap::default(),
            indices: Indices::default(),
            guessed,
        };
        stager.region(&mut function.regions[0], &mut |stager, b, exit| {
            if exit.is(Func::Return) {
                stager.stage_operands(b, exit, false);
            }
        })?;
        guessed = stager.guessed;
        match original.filter(|(_, count)| guessed.len() < *count) {
            Some((original, _)) => *function = original,
            None => return Ok(Staged { private: private_allocations(function), ..stager.staged }),
        }
        guesses += 1;
        guessed.retain(|_| guesses < MOST_GUESSES);
    }
}

/// Removes what no result depends on. The sizes of a tensor that is left stay, for its allocation.
pub fn remove_dead(function: &mut Op, staged: &mut Staged) {
    let sizes = |value| staged.sizes.get(&value).map_or(vec![], |sizes| Mixed::split(sizes).1);
    let liveness = Liveness::of(function, [], &sizes);
    liveness.sweep(function);
    staged.joins.retain(|join| liveness.is_live(join.outputs[0]));
}

fn private_allocations(function: &Op) -> FxHashSet<Value> {
    let (mut allocated, mut exposed) = (FxHashSet::default(), FxHashSet::default());
    function.walk(&mut |op| match op.kind {
        OpKind::MemRef(MemRef::Alloc) => allocated.extend(&op.results),
        OpKind::MemRef(MemRef::Dim)
        | OpKind::Bufferization(
            Bufferization::ToTensor | Bufferization::MaterializeInDestination,
        ) => {}
        _ => exposed.extend(op.operands.iter().filter(|value| value.ty().is_memref())),
    });
    &allocated - &exposed
}

struct Stager<'a> {
    context: &'a Context<'a>,
    staged: Staged,
    renamed: ValueMap,
    indices: Indices,
    /// The arguments of loops that are still taken to keep the sizes that they start with.
    guessed: FxHashSet<Value>,
}

/// Called on each terminator that leaves a region, with the builder just before it.
type OnExit<'f, 'a> = &'f mut dyn FnMut(&mut Stager<'a>, &mut Builder, &mut Op);

fn tensors(values: &[Value]) -> Vec<Value> {
    values.iter().copied().filter(|value| value.ty().is_tensor()).collect()
}

impl<'a> Stager<'a> {
    fn region(&mut self, region: &mut Region, on_exit: OnExit<'_, 'a>) -> Result<()> {
        branches::normalise(region)?;
        let outer = self.indices.enter();
        let mut in_entry = None;
        let mut arriving: FxHashMap<usize, Vec<Vec<Value>>> = FxHashMap::default();
        for block in &mut region.blocks {
            let mut ops = std::mem::take(&mut block.ops);
            let mut b = Builder::at(ops.first().map(|op| op.span).unwrap_or_default());
            check_types(block.args.iter().map(|arg| arg.ty()), b.span)?;
            block.args.iter().for_each(|&arg| self.measure(&mut b, arg));
            let leaves = |op: &mut Op| is_exit(op) || op.is(Cf::Br);
            let terminator = ops.pop_if(leaves);
            ops.into_iter().try_for_each(|op| self.op(&mut b, op))?;
            if let Some(mut terminator) = terminator {
                terminator.substitute(&self.renamed);
                b.span = terminator.span;
                if let [target] = terminator.successors[..] {
                    let passed = self.stage_carried(&mut b, &mut terminator);
                    arriving.entry(target).or_default().push(passed);
                } else {
                    on_exit(self, &mut b, &mut terminator);
                }
                b.ops.push(terminator);
            }
            block.ops = b.ops;
            self.indices.leave(*in_entry.get_or_insert(self.indices.enter()));
        }
        self.indices.leave(outer);
        let group = self.staged.joins.len();
        for (nth, block) in region.blocks.iter().enumerate().skip(1) {
            let inputs = arriving.remove(&nth).unwrap_or_default();
            self.join(group, &inputs, &[tensors(&block.args)], false);
        }
        Ok(())
    }

    /// Appends what `build` makes, merged with equal arithmetic that is already there.
    fn arithmetic(&mut self, b: &mut Builder, build: impl FnOnce(&mut Builder) -> Mixed) -> Mixed {
        let mut scratch = Builder::at(b.span);
        let result = build(&mut scratch);
        for mut op in scratch.ops {
            op.substitute(&self.renamed);
            self.push_scalar(b, op);
        }
        match result {
            Mixed::Dynamic(value) => Mixed::Dynamic(*self.renamed.get(&value).unwrap_or(&value)),
            Mixed::Static(_) => result,
        }
    }

    fn materialise(&mut self, b: &mut Builder, size: Mixed) -> Mixed {
        self.arithmetic(b, |b| Mixed::Dynamic(b.materialise(size)))
    }

    fn push_scalar(&mut self, b: &mut Builder, op: Op) {
        if let Some(first) = self.indices.first_equal(&op) {
            if first != op.results[0] {
                self.renamed.insert(op.results[0], first);
                return;
            }
            self.staged
                .constants
                .extend(self.indices.arithmetic.constant(first).map(|number| (first, number)));
            self.staged.terms.extend(self.indices.terms(first).map(|terms| (first, terms)));
            self.staged
                .bounds
                .extend(self.indices.arithmetic.upper_bound(first).map(|bound| (first, bound)));
        }
        b.ops.push(op);
    }

    /// Asks a tensor for its sizes, unless they are known.
    fn measure(&mut self, b: &mut Builder, value: Value) {
        if value.ty().is_tensor() && !self.staged.sizes.contains_key(&value) {
            self.set_sizes_of(b, value, value);
        }
    }

    fn set_sizes_of(&mut self, b: &mut Builder, value: Value, shaped: Value) {
        let sizes: Vec<Mixed> =
            (0..shaped.ty().rank()).map(|dim| self.arithmetic(b, |b| b.dim(shaped, dim))).collect();
        self.staged.set_sizes(value, &sizes);
    }

    fn copy(&mut self, b: &mut Builder, value: &mut Value, changed: bool) {
        let copy = b.apply(Tensor::Cast, &[*value]);
        self.staged.inherit(copy, *value);
        self.staged.changed.extend(changed.then_some(copy));
        self.staged.originals.insert(copy, std::mem::replace(value, copy));
    }

    /// Returns the copies that now stand for the op's tensor operands.
    fn stage_operands(&mut self, b: &mut Builder, op: &mut Op, changed: bool) -> Vec<Value> {
        let crosses_functions = matches!(op.kind, OpKind::Func(_));
        for operand in op.operands.iter_mut().filter(|operand| operand.ty().is_tensor()) {
            self.copy(b, operand, changed);
            if crosses_functions {
                self.staged.spaces.remove(operand);
            }
        }
        tensors(&op.operands)
    }

    /// Two rounds of copies, as carried tensors may trade places.
    fn stage_carried(&mut self, b: &mut Builder, op: &mut Op) -> Vec<Value> {
        self.stage_operands(b, op, false);
        self.stage_operands(b, op, false)
    }

    fn empty(&mut self, b: &mut Builder, ty: Type, sizes: &[Mixed]) -> Value {
        let dynamic = ty.shape().iter().zip(sizes).filter(|(dim, _)| dim.is_none());
        let operands: Vec<Mixed> = dynamic.map(|(_, &size)| self.materialise(b, size)).collect();
        let empty = b.value(Op::new(Tensor::Empty, &Mixed::split(&operands).1, &[ty]));
        self.staged.set_sizes(empty, sizes);
        empty
    }

    fn op(&mut self, b: &mut Builder, mut op: Op) -> Result<()> {
        b.span = op.span;
        check_types(op.results.iter().map(|result| result.ty()), op.span)?;
        if !op.any(&Op::involves_tensors) {
            op.substitute(&self.renamed);
            self.push_scalar(b, op);
            return Ok(());
        }
        op.operands.iter_mut().for_each(|v| *v = *self.renamed.get(v).unwrap_or(v));

        if op.is(Pcf::ReadSlice) || op.is(Pcf::WriteSlice) {
            self.disguise_overflow(b, &mut op);
        }
        let results = op.results.clone();
        match op.kind {
            OpKind::Tensor(Tensor::Dim | Tensor::Rank) => self.size_query(b, op),
            OpKind::Bufferization(Bufferization::DeallocTensor) => {}
            OpKind::Arith(Arith::Select) => {
                let branch = |v: Value| b.block(&[], Scf::Yield, |_, _| vec![v]);
                let choice = Op::new(Scf::If, &op.operands[..1], &[])
                    .with_region(branch(op.operands[1]))
                    .with_region(branch(op.operands[2]));
                self.op(b, Op { results: op.results, span: op.span, ..choice })?;
            }
            _ => {
                self.stage_op(b, &mut op)?;
                b.ops.push(op);
            }
        }
        results.into_iter().for_each(|result| self.measure(b, result));
        Ok(())
    }

    /// Unlike tensors' slices, PCF's verify whatever their constants. One that cannot be in bounds
    /// must not pass for a place that is always there.
    fn disguise_overflow(&mut self, b: &mut Builder, op: &mut Op) {
        let leading = &op.operands[..1 + usize::from(op.is(Pcf::WriteSlice))];
        let (mut slice, before) = (Slice::of(op), b.ops.len());
        memory::disguise_overflow(&mut slice, leading[leading.len() - 1].ty(), b);
        if b.ops.len() > before {
            let disguised = slice.op(op.kind, leading, &[]);
            op.operands = disguised.operands;
            op.properties.extend(disguised.properties);
        }
    }

    fn size_query(&mut self, b: &mut Builder, op: Op) {
        let sizes = self.staged.sizes(op.operands[0]);
        let size = match op.operands.get(1) {
            None => Some(Mixed::Static(sizes.len() as i64)),
            Some(dim) => {
                self.staged.constants.get(dim).and_then(|&d| sizes.get(d as usize)).copied()
            }
        };
        match size.map(|size| self.materialise(b, size)) {
            Some(Mixed::Dynamic(size)) => self.renamed.extend([(op.results[0], size)]),
            _ => b.ops.push(op),
        }
    }

    /// Appends the copies that the op needs, and records what is known of its results.
    fn stage_op(&mut self, b: &mut Builder, op: &mut Op) -> Result<()> {
        use {Bufferization::*, OpKind as K};
        let result = op.results.first().copied().filter(|result| result.ty().is_tensor());
        match (op.kind, result) {
            (K::Arith(Arith::Constant), _) => {}
            (K::Tensor(Tensor::Empty), Some(result)) => {
                self.staged.set_sizes(result, &Mixed::sizes(result.ty(), &op.operands));
            }
            (K::Bufferization(AllocTensor), Some(result)) => {
                match *op.segment(1) {
                    [source] => self.staged.inherit(result, source),
                    _ => self.staged.set_sizes(result, &Mixed::sizes(result.ty(), op.segment(0))),
                }
                self.staged.anchored.insert(result);
                self.staged.spaces.extend(op.attr("memory_space").map(|s| (result, s.clone())));
            }
            (K::Tensor(Tensor::Cast), Some(result)) => self.staged.inherit(result, op.operands[0]),
            (K::Tensor(Tensor::ExtractSlice) | K::Pcf(Pcf::ReadSlice), Some(result)) => {
                let slice = Slice::of(op);
                let kept = kept_dims(&slice, result);
                let sizes: Vec<Mixed> = kept.iter().map(|&dim| slice.sizes[dim]).collect();
                self.staged.set_sizes(result, &sizes);
                self.staged.inherit_space(result, op.operands[0]);
            }
            (K::Tensor(Tensor::CollapseShape), Some(result)) => {
                let from = self.staged.sizes(op.operands[0]);
                let product = |group: &Vec<usize>| {
                    let times =
                        |b: &mut Builder, n, d: usize| b.arithmetic(AffineBinary::Mul, n, from[d]);
                    self.arithmetic(b, |b| {
                        group.iter().fold(Mixed::Static(1), |n, &d| times(b, n, d))
                    })
                };
                let sizes: Vec<Mixed> = reassociation(op).iter().map(product).collect();
                self.staged.set_sizes(result, &sizes);
                self.staged.inherit_space(result, op.operands[0]);
            }
            (K::Tensor(Tensor::ExpandShape), Some(result)) => {
                let mut values = op.operands[1..].iter().copied();
                self.staged
                    .set_sizes(result, &Mixed::join(op.ints("static_output_shape"), &mut values));
                self.staged.inherit_space(result, op.operands[0]);
            }
            (K::Bufferization(ToTensor), Some(result)) => {
                self.set_sizes_of(b, result, op.operands[0]);
                self.staged.inherit_space(result, op.operands[0]);
            }
            (K::Bufferization(ToBuffer), _) => {
                let changed = op.attr("read_only").is_none();
                self.copy(b, &mut op.operands[0], changed);
                self.staged.spaces.remove(&op.operands[0]);
                self.staged.inherit_space(op.operands[0], op.results[0]);
            }
            (K::Tensor(Tensor::InsertSlice), Some(result)) => {
                self.staged.inherit(result, op.operands[1]);
                if self.staged.is_whole(&Slice::of(op), op.operands[1], op.operands[0]) {
                    let whole = Op::new(Tensor::Cast, &op.operands[..1], &[]);
                    *op = Op { results: vec![result], span: op.span, ..whole };
                } else {
                    self.copy(b, &mut op.operands[1], true);
                    self.copy(b, &mut op.operands[0], true);
                }
            }
            (K::Pcf(Pcf::WriteSlice) | K::Bufferization(MaterializeInDestination), _) => {
                result.inspect(|&result| self.staged.inherit(result, op.operands[1]));
                if op.operands[0].ty().is_tensor() {
                    self.copy(b, &mut op.operands[0], true);
                }
            }
            (K::Scf(Scf::For | Scf::While), _) => self.sequential_loop(b, op)?,
            (K::Scf(Scf::If | Scf::IndexSwitch | Scf::ExecuteRegion), _) => self.branch(op)?,
            (K::Scf(Scf::Forall), _) => self.forall(b, op)?,
            (K::Pcf(Pcf::Loop | Pcf::Generic), _) => self.pcf(b, op)?,
            (K::Func(Func::Call), _) => {
                self.stage_operands(b, op, false);
                let tied = self.context.callee(op).map_or(&[][..], |callee| &callee.tied);
                for (&result, &argument) in op.results.iter().zip(tied) {
                    argument.inspect(|&nth| self.staged.inherit(result, op.operands[nth]));
                }
            }
            _ => self.other(b, op)?,
        }
        Ok(())
    }

    /// An op that declares its accesses, is fenced, or only has tensors nested in it.
    fn other(&mut self, b: &mut Builder, op: &mut Op) -> Result<()> {
        let name = op.kind.name();
        if let Some(accesses) = accesses(op, &self.context.options.bufferizable_ops) {
            let mut untied = tensors(&op.results);
            for (operand, access) in op.operands.iter_mut().zip(accesses) {
                let Some(nth) = access.result() else { continue };
                let tied = |result: &Value| op.results.get(nth) == Some(result);
                let result = untied.iter().position(tied).map(|at| untied.remove(at));
                let Some(result) = result.filter(|result| result.ty() == operand.ty()) else {
                    let message =
                        format!("`{name}` has no result {nth} of its operand's type to write");
                    return Err(Error::at(op.span, message));
                };
                self.staged.inherit(result, *operand);
                if matches!(access, Access::Update(_)) || self.staged.anchored.contains(operand) {
                    self.copy(b, operand, true);
                } else {
                    *operand = self.empty(b, result.ty(), &self.staged.sizes(result));
                    self.staged.inherit_space(*operand, result);
                }
            }
            if !untied.is_empty() {
                return Err(Error::at(op.span, format!("no operand of `{name}` holds its result")));
            }
        } else if op.involves_tensors() {
            if !self.context.options.allow_unknown_ops {
                let message = format!(
                    "cannot bufferize `{name}`: what it does to its tensors is unknown \
                     (--allow-unknown-ops leaves it on tensors)"
                );
                return Err(Error::at(op.span, message));
            }
            self.stage_operands(b, op, false);
        }
        // The regions of an unknown op may not see the values around it.
        let hidden =
            matches!(op.kind, OpKind::Unknown(_)).then(|| std::mem::take(&mut self.indices));
        for region in &mut op.regions {
            self.region(region, &mut |stager, b, exit| {
                drop(stager.stage_operands(b, exit, false))
            })?;
        }
        if let Some(hidden) = hidden {
            self.indices = hidden;
        }
        Ok(())
    }
}

fn is_exit(op: &Op) -> bool {
    use OpKind as K;
    matches!(
        op.kind,
        K::Func(Func::Return)
            | K::Scf(Scf::Yield | Scf::Condition | Scf::InParallel)
            | K::Linalg(Linalg::Yield)
            | K::Pcf(Pcf::Return | Pcf::Yield)
    )
}

/// The dimensions of a slice that `part` keeps.
pub fn kept_dims(slice: &Slice, part: Value) -> Vec<usize> {
    let all = || (0..slice.sizes.len()).collect();
    if part.ty().rank() == slice.sizes.len() {
        all()
    } else {
        slice.kept_dims(part.ty().shape()).unwrap_or_else(all)
    }
}

pub fn check_types(mut types: impl Iterator<Item = Type>, span: Span) -> Result<()> {
    let refusal = |ty: Type| match ty.kind() {
        TypeKind::UnrankedTensor { .. } => {
            Some("cannot bufferize a tensor of unknown rank without bufferize-function-boundaries")
        }
        TypeKind::Tensor { encoding: Some(_), .. } => {
            Some("cannot bufferize a tensor with an encoding: sparse tensors are not supported")
        }
        TypeKind::Function { inputs, results }
            if inputs.iter().chain(results).any(|ty| ty.is_tensor()) =>
        {
            Some("cannot bufferize a function value that takes or returns tensors")
        }
        _ => None,
    };
    types.find_map(refusal).map_or(Ok(()), |message| Err(Error::at(span, message)))
}
