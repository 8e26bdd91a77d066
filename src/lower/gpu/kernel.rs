//! A linalg op whose results may be computed in any order, and its body at any point.

use super::facts::{Facts, accesses};
use super::indices::Indices;
use crate::ir::loops::uses;
use crate::ir::{
    AffineExpr, AffineMap, Arith, Builder, IteratorKind, Linalg, Math, Mixed, Op, Schedule,
    Structured, Value, ValueMap, with_stack,
};
use crate::lower::copies::DISJOINT;
use crate::lower::kernels::trip_counts;
use rustc_hash::FxHashMap;

/// A set of loops, one bit each.
pub type Loops = u64;

pub struct Kernel<'a> {
    pub op: Structured<'a>,
    pub schedule: Schedule,
    /// In the order of the output's dimensions.
    pub parallel: Vec<usize>,
    pub reduced: Vec<usize>,
    pub definitions: ValueMap<&'a Op>,
    /// The loops along which each value of the body varies.
    pub varies: ValueMap<Loops>,
    /// The value of every element of the output, which then need not be read.
    pub fill: Option<Value>,
    pub epilogue: Option<Box<Epilogue<'a>>>,
    /// Set by `count_trips`.
    pub counts: Vec<Mixed>,
}

/// A pointwise kernel that takes each result of a reduction from its register.
pub struct Epilogue<'a> {
    pub kernel: Kernel<'a>,
    /// Whether the reduction's own results are stored too.
    pub keeps_sums: bool,
}

/// One result: an index for each loop, and whether it exists. If it does not, its indices are still in bounds.
pub struct Point {
    pub indices: Vec<Mixed>,
    pub exists: Option<Value>,
}

/// The body's values so far, each by the indices that it depends on.
pub type Computed = FxHashMap<(Value, Vec<Mixed>), Value>;

pub fn loops_of(expr: &AffineExpr) -> Loops {
    let leaf =
        |_: &mut (), leaf: &AffineExpr| if let AffineExpr::Dim(dim) = leaf { 1 << dim } else { 0 };
    expr.fold(&mut (), &leaf, &|_, _, a, b| a | b)
}

impl<'a> Kernel<'a> {
    pub fn of(op: &'a Op, facts: &Facts) -> Option<Self> {
        let nest = Structured::of(op).filter(|it| it.iterators.len() < Loops::BITS as usize)?;
        let (loops, inputs) = (nest.iterators.len(), nest.inputs.len());
        let dim =
            |expr: &AffineExpr| if let AffineExpr::Dim(dim) = expr { Some(*dim) } else { None };
        let parallel: Vec<usize> =
            nest.maps.get(inputs)?.results.iter().map(dim).collect::<Option<_>>()?;
        let reduced: Vec<usize> = (0..loops).filter(|dim| !parallel.contains(dim)).collect();
        let body = nest.body.without_terminator();
        let is_regular = parallel.len() + reduced.len() == loops
            && parallel.iter().all(|&dim| nest.iterators[dim] == IteratorKind::Parallel)
            && nest.maps[inputs..].iter().all(|map| *map == nest.maps[inputs])
            && body.iter().all(|inner| !inner.effects().writes);
        let is_in_order = nest.maps[inputs] == AffineMap::projection(loops, 0..parallel.len());
        let stated = Schedule::of(op, parallel.len(), loops).filter(|_| is_in_order);
        // A scheduled kernel's operands overlap only in place.
        let is_apart = stated.is_some() || loops == 0 || op.attr(DISJOINT).is_some() || {
            let loaded: Vec<_> = body.iter().flat_map(accesses).collect();
            nest.outputs.iter().enumerate().all(|(nth, &output)| {
                let is_in_place =
                    |it, map| it == output && reduced.is_empty() && map == &nest.maps[inputs];
                let mut others = nest.operands().zip(&nest.maps).enumerate();
                loaded.iter().all(|&(memref, _)| !facts.may_overlap(memref, output))
                    && others.all(|(other, (it, map))| {
                        other == inputs + nth
                            || !it.ty().is_memref()
                            || other < inputs && is_in_place(it, map)
                            || !facts.may_overlap(it, output)
                    })
            })
        };
        (is_regular && is_apart).then_some(())?;
        let of_map = |map: &AffineMap| map.results.iter().map(loops_of).fold(0, |a, b| a | b);
        let mut varies: ValueMap<Loops> =
            nest.body.args.iter().copied().zip(nest.maps.iter().map(of_map)).collect();
        let mut definitions = ValueMap::default();
        for inner in body {
            let mut all = uses(inner).iter().filter_map(|it| varies.get(it)).fold(0, |a, b| a | b);
            inner.walk(&mut |op| {
                all |= op.int("dim").filter(|_| op.is(Linalg::Index)).map_or(0, |dim| 1 << dim)
            });
            varies.extend(inner.results.iter().map(|&result| (result, all)));
            definitions.extend(inner.results.iter().map(|&result| (result, inner)));
        }
        let last = parallel.last().copied().unwrap_or(usize::MAX);
        let schedule = stated.unwrap_or(Schedule { lane_dim: last, ..Schedule::SCALAR });
        Some(Self {
            op: nest,
            schedule,
            parallel,
            reduced,
            definitions,
            varies,
            fill: None,
            epilogue: None,
            counts: vec![],
        })
    }

    pub fn count_trips(&mut self, b: &mut Builder) {
        self.counts = trip_counts(b, &self.op);
    }

    pub fn counts_of(&self, dims: &[usize]) -> Vec<Mixed> {
        dims.iter().map(|&dim| self.counts[dim]).collect()
    }

    /// How many of a thread's results or terms along a loop are neighbours.
    pub fn run_along(&self, dim: usize) -> i64 {
        self.schedule.run(self.counts[dim].as_static().filter(|_| dim == self.schedule.lane_dim))
    }

    pub fn varies(&self, value: Value) -> Loops {
        self.varies.get(&value).copied().unwrap_or(0)
    }

    pub fn accumulators(&self) -> &[Value] {
        &self.op.body.args[self.op.inputs.len()..]
    }

    /// The one op that takes the one accumulator and gives its next value, and the term that it takes too.
    pub fn fold(&self) -> Option<(&'a Op, Value)> {
        let &[so_far] = self.accumulators() else { return None };
        let step = *self.definitions.get(&self.op.body.yielded()[0])?;
        let reads = self.op.body.ops.iter().flat_map(uses).filter(|&it| it == so_far).count();
        match step.operands[..] {
            [first, term] | [term, first] if first == so_far && reads == 1 => Some((step, term)),
            _ => None,
        }
    }

    /// These indices, with the reduction's loops at a row-major position among all their trips.
    pub fn at_term(&self, b: &mut Builder, indices: &[Mixed], position: Mixed) -> Vec<Mixed> {
        with_indices(
            indices,
            &self.reduced,
            &b.delinearise(position, &self.counts_of(&self.reduced)),
        )
    }

    pub fn key(&self, value: Value, indices: &[Mixed]) -> (Value, Vec<Mixed>) {
        let used = indices.iter().enumerate().filter(|(dim, _)| self.varies(value) >> dim & 1 == 1);
        (value, used.map(|(_, &index)| index).collect())
    }

    pub fn subscripts(&self, b: &mut Builder, operand: usize, indices: &[Mixed]) -> Vec<Mixed> {
        self.op.maps[operand].results.iter().map(|expr| b.affine(expr, indices, &[])).collect()
    }

    pub fn value(
        &self,
        b: &mut Builder,
        value: Value,
        indices: &[Mixed],
        known: &mut Computed,
    ) -> Value {
        if !self.varies.contains_key(&value) {
            return value;
        }
        let key = self.key(value, indices);
        if let Some(&computed) = known.get(&key) {
            return computed;
        }
        if let Some(op) = self.definitions.get(&value) {
            let results = with_stack(|| self.apply(b, op, indices, known));
            known.extend(op.results.iter().map(|&old| self.key(old, indices)).zip(results));
            return known[&key];
        }
        let mut operands = self.op.body.args.iter().zip(self.op.operands()).enumerate();
        let loaded = match operands.find(|(_, (argument, _))| **argument == value) {
            Some((nth, (_, memref))) if memref.ty().is_memref() => {
                let subscripts = self.subscripts(b, nth, indices);
                b.load(memref, &subscripts)
            }
            other => other.map_or(value, |(_, (_, scalar))| scalar),
        };
        known.insert(key, loaded);
        loaded
    }

    /// The factors and the other term of a sum that may be one multiply-add.
    fn contracted(&self, sum: &Op) -> Option<[Value; 3]> {
        (sum.is(Arith::AddF) && sum.has_fast_math_flag("contract")).then_some(())?;
        [[1, 0], [0, 1]].into_iter().find_map(|[nth, other]| {
            let product =
                self.definitions.get(&sum.operands[nth]).filter(|it| it.is(Arith::MulF))?;
            Some([product.operands[0], product.operands[1], sum.operands[other]])
        })
    }

    fn apply(
        &self,
        b: &mut Builder,
        op: &Op,
        indices: &[Mixed],
        known: &mut Computed,
    ) -> Vec<Value> {
        let index =
            |b: &mut Builder, op: &Op| b.materialise(indices[op.int("dim").unwrap_or(0) as usize]);
        if op.is(Linalg::Index) {
            return vec![index(b, op)];
        }
        if let Some(operands) = self.contracted(op) {
            let operands = operands.map(|it| self.value(b, it, indices, known));
            // It keeps the sum's flags, so a device need not fuse it.
            let fused = Op::new(Math::Fma, &operands, &[operands[2].ty()]);
            return b.push(Op { properties: op.properties.clone(), ..fused });
        }
        let mut mapping =
            uses(op).into_iter().map(|it| (it, self.value(b, it, indices, known))).collect();
        let (mut copy, mut positions) = (op.duplicate(&mut mapping), ValueMap::default());
        copy.retain(&mut |inner| {
            positions.extend(inner.is(Linalg::Index).then(|| (inner.results[0], index(b, inner))));
            !inner.is(Linalg::Index)
        });
        copy.substitute(&positions);
        b.push(copy)
    }

    /// What each output holds at each point before a reduction.
    pub fn start(&self, b: &mut Builder, points: &[Point]) -> Vec<Value> {
        let mut values = vec![];
        for Point { indices, exists } in points {
            for &output in self.op.outputs {
                let subscripts = self.subscripts(b, self.op.inputs.len(), indices);
                let load = |b: &mut Builder| vec![b.load(output, &subscripts)];
                values.extend(match (self.fill, *exists) {
                    (Some(fill), _) => vec![fill],
                    (None, None) => load(b),
                    // Another thread may be writing it.
                    (None, Some(exists)) => {
                        b.if_else(exists, load, |b| vec![b.constant(0, output.ty().element())])
                    }
                });
            }
        }
        values
    }

    /// The body at each point, in one trip of the reduction's loops. Without `so_far` it reads the outputs.
    pub fn step(
        &self,
        b: &mut Builder,
        (points, trip): (&[Point], &[Mixed]),
        so_far: &[Value],
        mut known: Computed,
    ) -> Vec<Value> {
        let (mut so_far, mut next) = (so_far.iter().copied(), vec![]);
        for point in points {
            let indices = with_indices(&point.indices, &self.reduced, trip);
            known.extend(
                self.accumulators().iter().map(|&it| self.key(it, &indices)).zip(&mut so_far),
            );
            next.extend(
                self.op.body.yielded().iter().map(|&it| self.value(b, it, &indices, &mut known)),
            );
        }
        next
    }

    pub fn finish(&self, b: &mut Builder, points: &[Point], values: &[Value]) {
        let mut known = Computed::default();
        for (point, values) in points.iter().zip(values.chunks(self.op.outputs.len())) {
            let mut guarded = Computed::default();
            let known = if point.exists.is_some() { &mut guarded } else { &mut known };
            b.when(point.exists, |b| self.store(b, &point.indices, values, known));
        }
    }

    fn store(&self, b: &mut Builder, indices: &[Mixed], values: &[Value], known: &mut Computed) {
        let subscripts = self.subscripts(b, self.op.inputs.len(), indices);
        if self.epilogue.as_ref().is_none_or(|it| it.keeps_sums) {
            values.iter().zip(self.op.outputs).for_each(|(&it, &to)| b.store(it, to, &subscripts));
        }
        let Some(Epilogue { kernel, .. }) = self.epilogue.as_deref() else { return };
        let args = kernel.op.body.args.iter().zip(kernel.op.operands());
        let sums = args.filter(|(_, operand)| *operand == self.op.outputs[0]);
        known.extend(sums.map(|(&arg, _)| (kernel.key(arg, &subscripts), values[0])));
        let yielded = kernel.op.body.yielded().iter();
        let results: Vec<Value> =
            yielded.map(|&it| kernel.value(b, it, &subscripts, known)).collect();
        kernel.store(b, &subscripts, &results, known);
    }
}

pub fn with_indices(indices: &[Mixed], dims: &[usize], values: &[Mixed]) -> Vec<Mixed> {
    let mut indices = indices.to_vec();
    dims.iter().zip(values).for_each(|(&dim, &value)| indices[dim] = value);
    indices
}

/// A reduction's op on other operands.
pub fn combine(b: &mut Builder, fold: &Op, operands: [Value; 2]) -> Value {
    b.value(Op { operands: operands.into(), ..fold.duplicate(&mut ValueMap::default()) })
}
