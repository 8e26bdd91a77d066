//! Blocks, calls, branches and loops. Both sides of a branch run, each under its condition, and a loop is unrolled.

use super::machine::{Machine, Val};
use crate::ir::{
    Affine, AffineBinary, AffineExpr, Attr, Block, Cf, Func, Op, OpKind, Region, Scf, Structured,
    Value, with_stack,
};
use crate::prove::scalars::unsupported;
use crate::prove::terms::{Sort, Term};
use crate::{Error, Result};

const MOST_CALLS: usize = 64;

/// Takes a loop's index and what it carries.
type Body<'a, 'b> = dyn Fn(&mut Machine<'a>, Term, Vec<Val>) -> Result<Vec<Val>> + 'b;

impl<'a> Machine<'a> {
    pub fn values(&self, values: &[Value]) -> Result<Vec<Val>> {
        let missing = || Error::undecided("a value is used before it is defined");
        values
            .iter()
            .map(|value| self.scope.values.get(value).cloned().ok_or_else(missing))
            .collect()
    }

    /// Gives the operands of the terminator.
    pub fn block(&mut self, block: &'a Block, arguments: Vec<Val>) -> Result<Vec<Val>> {
        self.scope.values.extend(block.args.iter().copied().zip(arguments));
        self.spend()?;
        for op in block.without_terminator() {
            self.spend()?;
            let operands = self.values(&op.operands)?;
            let results = with_stack(|| self.step(op, &operands))?;
            for (&result, value) in op.results.iter().zip(results) {
                if value.sizes().len() != result.ty().rank() || result.ty().is_vector() {
                    return Err(unsupported(op));
                }
                self.conform(&value, result.ty());
                self.scope.values.insert(result, value);
            }
        }
        self.values(block.yielded())
    }

    pub fn region(&mut self, region: &'a Region, arguments: Vec<Val>) -> Result<Vec<Val>> {
        if region.blocks.is_empty() { Ok(vec![]) } else { self.onwards(region, 0, arguments, &[]) }
    }

    /// `undecided` holds the blocks on the way here whose branch depends on the input.
    fn onwards(
        &mut self,
        region: &'a Region,
        mut at: usize,
        mut arguments: Vec<Val>,
        undecided: &[usize],
    ) -> Result<Vec<Val>> {
        loop {
            let operands = self.block(&region.blocks[at], arguments)?;
            let Some(last) = region.blocks[at].ops.last().filter(|op| !op.successors.is_empty())
            else {
                return Ok(operands);
            };
            (at, arguments) = match last.kind {
                OpKind::Cf(Cf::Br) => (last.successors[0], operands),
                OpKind::Cf(Cf::CondBr) => {
                    let condition = self.condition(&operands[0])?;
                    let sides = [self.values(last.segment(1))?, self.values(last.segment(2))?];
                    match self.terms.as_constant(condition).map(|holds| usize::from(holds == 0)) {
                        Some(side) => (last.successors[side], sides[side].clone()),
                        None if undecided.contains(&at) => {
                            return Err(Error::undecided(
                                "the trips of a loop of `cf` branches depend on the input",
                            ));
                        }
                        None => {
                            let (undecided, values) =
                                ([undecided, &[at]].concat(), self.scope.values.clone());
                            return self.branch(condition, |this, side| {
                                this.scope.values.clone_from(&values);
                                with_stack(|| {
                                    this.onwards(
                                        region,
                                        last.successors[side],
                                        sides[side].clone(),
                                        &undecided,
                                    )
                                })
                            });
                        }
                    }
                }
                _ => return Err(unsupported(last)),
            };
        }
    }

    fn condition(&mut self, flag: &Val) -> Result<Term> {
        Ok(self.scalars.is_set(self.number(flag)?))
    }

    /// Side 0 is the one on which the condition holds.
    pub fn branch(
        &mut self,
        condition: Term,
        run: impl Fn(&mut Self, usize) -> Result<Vec<Val>>,
    ) -> Result<Vec<Val>> {
        if let Some(holds) = self.terms.as_constant(condition) {
            return run(self, usize::from(holds == 0));
        }
        let then = self.when(condition, |this| run(this, 0))?;
        let otherwise = self.when(self.terms.not(condition), |this| run(this, 1))?;
        self.merge(condition, then, otherwise)
    }

    /// Runs a body for `lower`, `lower + step` and so on, below `upper`. The step must be positive.
    pub fn counted(
        &mut self,
        [lower, upper, step]: [Term; 3],
        mut state: Vec<Val>,
        body: &Body<'a, '_>,
    ) -> Result<Vec<Val>> {
        let t = self.terms;
        let (mut index, mut runs, mut undecided) = (lower, t.truth(true), 0);
        loop {
            runs = t.all([runs, t.below(index, upper)]);
            if self.stops(runs, &mut undecided)? {
                return Ok(state);
            }
            let next = self.when(runs, |this| body(this, index, state.clone()))?;
            state = self.merge(runs, next, state)?;
            // An index that wraps has passed the bound.
            (runs, index) =
                (t.all([runs, t.below(index, t.plus(index, step))]), t.plus(index, step));
        }
    }

    /// Whether the unrolling ends before a trip that runs under this condition.
    fn stops(&mut self, runs: Term, undecided: &mut usize) -> Result<bool> {
        self.spend()?;
        *undecided += usize::from(self.terms.as_constant(runs).is_none());
        if *undecided > self.most_trips {
            self.overruns.push(self.terms.all([self.scope.path, runs]));
        }
        Ok(*undecided > self.most_trips || runs == self.terms.truth(false))
    }

    fn loop_while(&mut self, op: &'a Op, start: Vec<Val>) -> Result<Vec<Val>> {
        let mut results = self.region(&op.regions[0], start)?;
        let (mut runs, mut undecided) = (self.condition(&results.remove(0))?, 0);
        while !self.stops(runs, &mut undecided)? {
            let (again, next) = self.when(runs, |this| {
                let state = this.region(&op.regions[1], results.clone())?;
                let mut next = this.region(&op.regions[0], state)?;
                Ok((this.condition(&next.remove(0))?, next))
            })?;
            results = self.merge(runs, next, results)?;
            runs = self.terms.all([runs, again]);
        }
        Ok(results)
    }

    pub fn symbol(&self, op: &Op, attribute: &str) -> Result<&'a Op> {
        let Some(Attr::Symbol(path)) = op.attr(attribute) else { return Err(unsupported(op)) };
        let is_named = |it: &&Op| it.symbol().is_some_and(|name| path[..] == [name]);
        self.module.body().ops.iter().find(is_named).ok_or_else(|| unsupported(op))
    }

    pub fn call(&mut self, function: &'a Op, arguments: Vec<Val>) -> Result<Vec<Val>> {
        let name = function.symbol().unwrap_or_default();
        let hides = |position| function.argument_attr(position, "bufferization.access").is_some();
        if function.blocks().next().is_none() || (0..arguments.len()).any(hides) {
            return Err(Error::undecided(format!(
                "@{name} has no body, or may not see an argument"
            )));
        }
        if self.calls == MOST_CALLS {
            return Err(Error::undecided(format!("calls of @{name} nest over {MOST_CALLS} deep")));
        }
        let (caller, buffers) = (std::mem::take(&mut self.scope.values), self.scope.buffers.len());
        self.calls += 1;
        let results = self.region(&function.regions[0], arguments);
        (self.calls, self.scope.values) = (self.calls - 1, caller);
        self.release_stack(buffers);
        results
    }

    pub fn affine(&mut self, expr: &AffineExpr, dims: &[Term], symbols: &[Term]) -> Term {
        let t = self.terms;
        let (kind, a, b) = match expr {
            AffineExpr::Dim(dim) => return dims[*dim],
            AffineExpr::Symbol(symbol) => return symbols[*symbol],
            AffineExpr::Const(number) => return t.index(*number),
            AffineExpr::Binary(kind, a, b) => {
                (*kind, self.affine(a, dims, symbols), self.affine(b, dims, symbols))
            }
        };
        if let Some(number) = t.as_index(a).zip(t.as_index(b)).and_then(|(a, b)| kind.apply(a, b)) {
            return t.index(number);
        }
        let remainder = t.apply("bvsmod", &[a, b]);
        let is_inexact = t.differ(remainder, t.index(0));
        let stepped = |step, when| {
            t.plus(
                t.apply("bvsdiv", &[a, b]),
                t.choose(t.all([is_inexact, when]), t.index(step), t.index(0)),
            )
        };
        let no_divisor = t.below(b, t.index(1));
        let (value, fault) = match kind {
            AffineBinary::Add => (t.plus(a, b), self.scalars.wraps("bvadd", [a, b], 64, true)),
            AffineBinary::Mul => (t.times(a, b), self.scalars.wraps("bvmul", [a, b], 64, true)),
            AffineBinary::Mod => (remainder, no_divisor),
            AffineBinary::FloorDiv => (stepped(-1, t.is_negative(a)), no_divisor),
            AffineBinary::CeilDiv => (stepped(1, t.not(t.is_negative(a))), no_divisor),
        };
        self.fail_if(fault);
        value
    }

    /// The results of one of the op's maps.
    pub fn mapped(&mut self, op: &Op, name: &str, operands: &[Val]) -> Result<Vec<Term>> {
        let map = op.attr(name).and_then(Attr::as_affine).ok_or_else(|| unsupported(op))?;
        let numbers = self.numbers(operands)?;
        let (dims, symbols) = numbers.split_at(map.dims);
        Ok(map.results.iter().map(|expr| self.affine(expr, dims, symbols)).collect())
    }

    fn extreme(&mut self, op: &Op, name: &str, operands: &[Val], is_least: bool) -> Result<Term> {
        let t = self.terms;
        let pick = |a, b| {
            if is_least { t.choose(t.below(a, b), a, b) } else { t.choose(t.below(a, b), b, a) }
        };
        self.mapped(op, name, operands)?.into_iter().reduce(pick).ok_or_else(|| unsupported(op))
    }

    fn step(&mut self, op: &'a Op, operands: &[Val]) -> Result<Vec<Val>> {
        let t = self.terms;
        if let Some(nest) = Structured::of(op) {
            return self.nest(op, nest, operands);
        }
        let body = |this: &mut Self, index: Term, state: Vec<Val>| {
            let Sort::Bits(width) = this.scalars.sort(op.body().args[0].ty())? else {
                return Err(unsupported(op));
            };
            this.region(
                &op.regions[0],
                [vec![this.scalar(this.scalars.resized(index, width, true))], state].concat(),
            )
        };
        match op.kind {
            OpKind::Func(Func::Call) => self.call(self.symbol(op, "callee")?, operands.to_vec()),
            OpKind::Cf(Cf::Assert) => {
                let holds = self.condition(&operands[0])?;
                self.require(holds);
                Ok(vec![])
            }
            OpKind::Scf(Scf::If) => {
                let condition = self.condition(&operands[0])?;
                self.branch(condition, |this, side| this.region(&op.regions[side], vec![]))
            }
            OpKind::Scf(Scf::ExecuteRegion) => self.region(&op.regions[0], vec![]),
            OpKind::Scf(Scf::While) => self.loop_while(op, operands.to_vec()),
            OpKind::Scf(Scf::For) if op.attr("unsignedCmp").is_none() => {
                let bounds = self.numbers(&operands[..3])?;
                let bounds = [0, 1, 2].map(|nth| self.scalars.resized(bounds[nth], 64, true));
                self.fail_if(t.below(bounds[2], t.index(1)));
                self.counted(bounds, operands[3..].to_vec(), &body)
            }
            OpKind::Affine(Affine::For) => {
                let lower =
                    self.extreme(op, "lowerBoundMap", &self.values(op.segment(0))?, false)?;
                let upper =
                    self.extreme(op, "upperBoundMap", &self.values(op.segment(1))?, true)?;
                let step =
                    op.int("step").filter(|&step| step > 0).ok_or_else(|| unsupported(op))?;
                self.counted([lower, upper, t.index(step)], self.values(op.segment(2))?, &body)
            }
            OpKind::Affine(Affine::If) if let Some(Attr::Set(set)) = op.attr("condition") => {
                let holds = |(side, &is_equality): (Term, &bool)| {
                    if is_equality { t.equal(side, t.index(0)) } else { t.not(t.is_negative(side)) }
                };
                let condition = t.all(
                    self.mapped(op, "condition", operands)?
                        .into_iter()
                        .zip(&set.is_equality)
                        .map(holds),
                );
                self.branch(condition, |this, side| this.region(&op.regions[side], vec![]))
            }
            OpKind::Affine(kind @ (Affine::Apply | Affine::Min | Affine::Max)) => {
                let number = self.extreme(op, "map", operands, kind == Affine::Min)?;
                Ok(vec![self.scalar(number)])
            }
            _ => self.compute(op, operands),
        }
    }
}
