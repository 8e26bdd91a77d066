//! Calls, branches and loops.

use super::array::Array;
use super::code::{Body, Code};
use super::layout::{count, point_at};
use super::memory::{Origin, View};
use super::scalar::Number;
use super::value::{Val, indices, lists, segment, window};
use super::worker::{Worker, unsupported};
use crate::ir::{Attr, Cf, Func, Op, OpKind, Pcf, Scf};
use crate::{Error, Result};
use std::sync::OnceLock;

const MAX_CALL_DEPTH: usize = 10_000;

/// The indices that a loop nest visits.
pub struct Space {
    starts: Vec<i64>,
    steps: Vec<i64>,
    trips: Vec<i64>,
}

impl Space {
    pub fn new(lower: &[i64], upper: &[i64], steps: &[i64]) -> Result<Self> {
        let bounds = lower.iter().zip(upper).zip(steps);
        let trips =
            bounds.map(|((&lower, &upper), &step)| trips(lower.into(), upper.into(), step.into()));
        let trips =
            trips.map(|trips| Ok(trips?.min(i64::MAX.into()) as i64)).collect::<Result<_>>()?;
        Ok(Self { starts: lower.to_vec(), steps: steps.to_vec(), trips })
    }

    pub fn count(&self) -> i64 {
        count(&self.trips)
    }

    pub fn point(&self, position: i64) -> Vec<Val> {
        let trip = point_at(position, &self.trips).into_iter().zip(&self.steps).zip(&self.starts);
        trip.map(|((trip, step), start)| start.wrapping_add(trip.wrapping_mul(*step)).into())
            .collect()
    }
}

fn trips(lower: i128, upper: i128, step: i128) -> Result<i128> {
    match step {
        1.. => Ok(((upper - lower).max(0) + step - 1) / step),
        _ => Err(Error::new(format!("a loop's step is {step}, which is not positive"))),
    }
}

fn symbol<'a>(op: &'a Op, name: &str) -> Result<&'a str> {
    match op.attr(name) {
        Some(Attr::Symbol(path)) if path.len() == 1 => Ok(&path[0]),
        _ => Err(unsupported(op.kind)),
    }
}

/// The successor that a terminator goes to, with its arguments; `None` when it leaves the region.
fn branch<'a>(op: &Op, args: &'a [Val]) -> Result<Option<(usize, &'a [Val])>> {
    Ok(match op.kind {
        OpKind::Cf(Cf::Br) => Some((0, args)),
        OpKind::Cf(Cf::CondBr) => {
            let side = usize::from(!args[0].condition()?);
            Some((side, segment(op, args, 1 + side)))
        }
        OpKind::Cf(Cf::Switch) => {
            let (flag, number) = (args[0].index()? as u64, Number::of(op.operands[0].ty())?);
            let sizes = op.ints("case_operand_segments");
            let matches = |case: &usize| match op.attr("case_values") {
                Some(Attr::Elements(values)) => number.wrap(values.bits(*case).into()) == flag,
                _ => false,
            };
            Some((0..sizes.len()).find(matches).map_or((0, segment(op, args, 1)), |case| {
                let start: i64 = sizes[..case].iter().sum();
                (case + 1, &segment(op, args, 2)[start as usize..][..sizes[case] as usize])
            }))
        }
        OpKind::Pcf(Pcf::CondReturn) => (!args[0].condition()?).then_some((0, &args[1..])),
        _ if op.successors.is_empty() => None,
        kind => return Err(unsupported(kind)),
    })
}

impl Worker<'_> {
    /// Runs a region, and returns the operands of the terminator that leaves it.
    pub fn region(&mut self, blocks: &[Body], mut args: Vec<Val>) -> Result<Vec<Val>> {
        let Some(mut body) = blocks.first() else { return Ok(vec![]) };
        loop {
            self.bind(&body.args, args);
            let last = self.straight(body)?;
            let operands = self.values(&last.operands);
            match branch(last.op, &operands).map_err(|error| error.or_at(last.op.span))? {
                None => return Ok(operands),
                Some((side, passed)) => {
                    (body, args) = (&blocks[last.op.successors[side]], passed.to_vec())
                }
            }
        }
    }

    pub fn call(&mut self, name: &str, mut args: Vec<Val>) -> Result<Vec<Val>> {
        let Some(routine) = self.program.functions.get(name) else {
            return Err(Error::undecided(format!("cannot run @{name}, which has no body")));
        };
        if self.calls == MAX_CALL_DEPTH {
            return Err(Error::undecided(format!(
                "stopped at the limit of {MAX_CALL_DEPTH} nested calls"
            )));
        }
        for (position, arg) in args.iter_mut().enumerate() {
            let access = routine.code.op.argument_attr(position, "bufferization.access");
            if let (Val::Dense(unread), Some("write" | "none")) =
                (&arg, access.and_then(Attr::as_str))
            {
                *arg = self.filled(unread.element, unread.shape.clone(), None)?.into();
            }
        }
        let caller = std::mem::replace(&mut self.slots, vec![Val::Scalar(None); routine.slots]);
        self.calls += 1;
        let results = stacker::maybe_grow(4 << 20, 32 << 20, || {
            self.scoped(|worker| worker.region(&routine.code.regions[0], args))
        });
        self.calls -= 1;
        self.slots = caller;
        results
    }

    pub fn control(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let (op, regions) = (code.op, &code.regions);
        match op.kind {
            OpKind::Func(Func::Call) => self.call(symbol(op, "callee")?, args.to_vec()),
            OpKind::Func(Func::Constant) => Ok(vec![Val::Function(symbol(op, "value")?.into())]),
            OpKind::Func(Func::CallIndirect) => match &args[0] {
                Val::Function(name) => self.call(name, args[1..].to_vec()),
                _ => Err(Error::new("an undefined function is called")),
            },
            OpKind::Cf(Cf::Assert) if args[0].condition()? => Ok(vec![]),
            OpKind::Cf(Cf::Assert) => {
                let message = op.attr("msg").and_then(Attr::as_str).unwrap_or_default();
                Err(Error::new(format!("assertion failed: {message}")))
            }
            OpKind::Scf(Scf::If) => {
                self.region(&regions[usize::from(!args[0].condition()?)], vec![])
            }
            OpKind::Scf(Scf::ExecuteRegion) => self.region(&regions[0], vec![]),
            OpKind::Scf(Scf::IndexSwitch) => {
                let flag = args[0].index()?;
                let case = op.ints("cases").iter().position(|case| *case == flag);
                self.region(&regions[case.map_or(0, |case| case + 1)], vec![])
            }
            OpKind::Scf(Scf::For) => self.counted_loop(code, args),
            OpKind::Scf(Scf::While) => {
                let mut state = args.to_vec();
                loop {
                    state = self.region(&regions[0], state)?;
                    if !state.remove(0).condition()? {
                        return Ok(state);
                    }
                    state = self.region(&regions[1], state)?;
                }
            }
            OpKind::Scf(Scf::Forall) => self.scoped(|worker| worker.forall(code, args)),
            OpKind::Scf(Scf::Parallel) => self.parallel_loop(code, args),
            kind => Err(unsupported(kind)),
        }
    }

    fn counted_loop(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let number = Number::of(code.op.operands[0].ty())?;
        let bound = |nth: usize| {
            args[nth].index().map(|bits| match code.op.attr("unsignedCmp") {
                Some(_) => i128::from(bits as u64),
                None => i128::from(number.signed(bits as u64)),
            })
        };
        let (lower, upper, step) = (bound(0)?, bound(1)?, bound(2)?);
        let mut state = args[3..].to_vec();
        for trip in 0..trips(lower, upper, step)? {
            state.insert(0, Val::Scalar(Some(number.wrap(lower + trip * step))));
            state = self.region(&code.regions[0], state)?;
        }
        Ok(state)
    }

    /// Every iteration sees the shared tensors as they were before the loop.
    fn forall(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let names = ["staticLowerBound", "staticUpperBound", "staticStep"];
        let [lower, upper, steps] = lists(code.op, names, args)?;
        let (space, shared) = (Space::new(&lower, &upper, &steps)?, segment(code.op, args, 3));
        let buffer = |tensor: &Val| {
            let array = tensor.dense()?;
            self.spill(array.element, array, Origin::Stack, None)
        };
        let results = shared.iter().map(buffer).collect::<Result<Vec<View>>>()?;
        let body = &code.regions[0][0];
        self.team(code, space.count(), &|worker, nth| {
            worker.bind(&body.args, [&space.point(nth), shared].concat());
            let mut writes =
                worker.straight(body)?.regions.iter().flatten().flat_map(|body| &body.ops);
            writes.try_for_each(|write| {
                let target = body.args[lower.len()..]
                    .iter()
                    .position(|arg| write.operands.get(1) == Some(arg));
                let written = target.ok_or_else(|| unsupported(write.op.kind));
                let written =
                    written.and_then(|target| worker.insert_in_parallel(write, &results[target]));
                written.map_err(|error| error.or_at(write.op.span))
            })
        })?;
        results.iter().map(|view| self.world.memory.read(view).map(Array::into)).collect()
    }

    fn insert_in_parallel(&mut self, write: &Code, target: &View) -> Result<()> {
        let (op, args) = (write.op, self.values(&write.operands));
        let layout =
            target.layout.reduced_slice(op, &window(op, &args[2..])?, op.operands[0].ty())?;
        self.world.memory.span = op.span;
        self.world.memory.write(&target.with(layout), args[0].dense()?)
    }

    /// Runs the op's body at each point as a worker of its own, and gives what each yields.
    pub fn parallel_parts(&mut self, code: &Code, space: &Space) -> Result<Vec<Vec<Val>>> {
        self.reserve(&[space.count()])?;
        let parts: Vec<OnceLock<Vec<Val>>> = (0..space.count()).map(|_| OnceLock::new()).collect();
        self.team(code, space.count(), &|worker, nth| {
            let part = worker.region(&code.regions[0], space.point(nth))?;
            parts[nth as usize].get_or_init(|| part);
            Ok(())
        })?;
        Ok(parts.into_iter().filter_map(OnceLock::into_inner).collect())
    }

    /// Reductions combine in the order of the indices, as the loop's sequential lowering does.
    fn parallel_loop(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let group = |nth| indices(segment(code.op, args, nth));
        let space = Space::new(&group(0)?, &group(1)?, &group(2)?)?;
        let parts = self.parallel_parts(code, &space)?;
        let mut totals = segment(code.op, args, 3).to_vec();
        let combiners = code.regions[0][0].ops.last().map_or(&[][..], |reduce| &reduce.regions);
        for part in parts {
            for ((total, value), combiner) in totals.iter_mut().zip(part).zip(combiners) {
                *total = self.region(combiner, vec![total.clone(), value])?.remove(0);
            }
        }
        Ok(totals)
    }
}
