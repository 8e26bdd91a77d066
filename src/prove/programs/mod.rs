//! Asks the solver whether one function refines another on every input.

mod control;
mod machine;
mod nests;
mod ops;
#[cfg(test)]
mod tests;

use super::Assumption;
use super::scalars::{Floats, Scalars};
use super::sexp::Sexp;
use super::solver::{Answer, Solver};
use super::terms::{INDEX, Term, bits_of};
use crate::eval::is_variable;
use crate::ir::{Affine, Op, Scf, Type};
use crate::{Array, Error, Function, Result};
use machine::{Machine, Storage, Tensor, Val, any_point};
use std::collections::BTreeSet;

/// No memory holds a longer tensor, and sums of such sizes do not wrap.
const ANY_SIZE: i64 = 1 << 48;
/// An input with more elements is not made.
const MOST_ELEMENTS: i64 = 1 << 22;

/// How much of the inputs one question covers, and how it sees floats.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub floats: Floats,
    /// Of the arguments' run-time sizes.
    pub most_size: Option<i64>,
    pub most_trips: usize,
}

pub enum Finding {
    Refines(BTreeSet<Assumption>),
    /// Inputs that may show a difference. Elements that the formula does not look at are undefined.
    Suspect(Vec<Array>),
    Nothing(&'static str),
}

pub struct Pair<'m> {
    pub original: Function<'m>,
    pub other: Function<'m>,
    pub donate: bool,
    pub allow_leaks: bool,
}

/// A call that has ended.
struct Run<'a> {
    machine: Machine<'a>,
    /// The results, then what the memref arguments hold.
    outputs: Vec<Tensor>,
    leaks: Term,
}

impl<'m> Pair<'m> {
    /// `sizes` has those of each argument, and `input` gives an element of one.
    fn run<'a>(
        &self,
        function: Function<'a>,
        scalars: &'a Scalars,
        sizes: &[Vec<Term>],
        input: &'a dyn Fn(usize, &[Term]) -> Result<Term>,
        most_trips: usize,
    ) -> Result<Run<'a>> {
        if function.parent.any(&is_variable) {
            return Err(Error::undecided("it has a global that may be written"));
        }
        let (t, kept) = (&scalars.terms, self.original.kept_tensors(self.donate));
        let (mut machine, mut arguments) =
            (Machine::new(scalars, function.parent, most_trips), vec![]);
        for (position, ty) in function.argument_types().into_iter().enumerate() {
            scalars.sort(ty.element())?;
            if ty.is_vector() || ty.rank() != sizes[position].len() {
                return Err(Error::undecided(format!("an argument of type {ty} has no encoding")));
            }
            let contents = machine.tensor(sizes[position].clone(), move |this, point| {
                let value = input(position, point)?;
                this.reads.push((position, point.to_vec(), value));
                Ok(scalars.defined(value))
            });
            let argument = match () {
                () if ty.is_memref() => machine.allocate(
                    contents,
                    if kept[position] { Storage::ReadOnly } else { Storage::Borrowed },
                ),
                () if ty.is_tensor() => Val::Tensor(contents),
                () => Val::Scalar(machine.element(&contents, &[])?),
            };
            machine.conform(&argument, ty);
            arguments.push(argument);
        }
        let results = machine.call(function.op, arguments.clone())?;
        let shown =
            arguments.iter().zip(self.original.argument_types()).filter(|(_, ty)| ty.is_memref());
        let outputs = results.iter().chain(shown.map(|(argument, _)| argument));
        let outputs = outputs.map(|output| machine.read(output)).collect::<Result<_>>()?;
        let is_returned = |nth: usize| {
            results.iter().any(|it| matches!(it, &Val::MemRef(buffer, _) if buffer == nth))
        };
        let kept = machine
            .scope
            .buffers
            .iter()
            .enumerate()
            .filter(|(nth, it)| it.storage == Storage::Heap && !is_returned(*nth));
        let leaks = t.any(kept.map(|(_, buffer)| buffer.is_live));
        Ok(Run { machine, outputs, leaks })
    }

    /// Whether narrower bounds would make another question.
    pub fn has_bounds(&self) -> bool {
        let is_open = |op: &Op| {
            let mut values = op.results.iter().chain(op.blocks().flat_map(|block| &block.args));
            values.any(|it| it.ty().dynamic_dims() > 0)
                || op.is(Scf::For)
                || op.is(Scf::While)
                || op.is(Affine::For)
        };
        self.original.parent.any(&is_open) || self.other.parent.any(&is_open)
    }

    pub fn ask(&self, solver: &Solver, attempt: Attempt) -> Result<Finding> {
        let scalars = Scalars::new(attempt.floats);
        let (t, types) = (&scalars.terms, self.original.argument_types());
        let sizes_of = |(position, ty): (usize, &Type)| {
            let size = |(dim, size): (usize, &Option<i64>)| {
                size.map_or_else(
                    || t.unknown(INDEX, &format!("size {position} {dim}"), &[]),
                    |size| t.index(size),
                )
            };
            ty.shape().iter().enumerate().map(size).collect()
        };
        let sizes: Vec<Vec<Term>> = types.iter().enumerate().map(sizes_of).collect();
        let open: Vec<Term> =
            sizes.concat().into_iter().filter(|&size| t.as_constant(size).is_none()).collect();
        let input = |position: usize, point: &[Term]| {
            Ok(t.unknown(
                scalars.sort(types[position].element())?,
                &format!("argument {position}"),
                point,
            ))
        };
        let mut original = self.run(self.original, &scalars, &sizes, &input, attempt.most_trips)?;
        let mut other = self.run(self.other, &scalars, &sizes, &input, attempt.most_trips)?;
        let mut differences =
            vec![t.all([t.truth(!self.allow_leaks), other.leaks, t.not(original.leaks)])];
        for (want, got) in original.outputs.iter().zip(&other.outputs) {
            differences.push(t.not(t.are_equal(&want.sizes, &got.sizes)));
            if want.sizes.len() == got.sizes.len() {
                let point = any_point(t, 0, want.sizes.len());
                let (a, b) =
                    (original.machine.element(want, &point)?, other.machine.element(got, &point)?);
                let differs = t.any([t.not(b.is_defined), t.differ(a.value, b.value)]);
                differences.push(t.all([t.is_within(&point, &want.sizes), a.is_defined, differs]));
            }
        }
        let (original, other) = (original.machine, other.machine);
        let overruns = t.any([original.overruns, other.overruns].concat());
        let nans_read = t.any(scalars.nans_read.take());
        let most = t.index(attempt.most_size.unwrap_or(ANY_SIZE) + 1);
        let is_valid = t.all([
            t.is_within(&open, &vec![most; open.len()]),
            t.not(t.any(original.faults)),
            t.all(scalars.laws.take()),
        ]);
        let differs = t.any([differences, other.faults].concat());
        let reads = [original.reads, other.reads].concat();
        let looked_at =
            reads.iter().flat_map(|(_, point, value)| point.iter().chain([value]).copied());
        let wanted: Vec<Term> = sizes.concat().into_iter().chain(looked_at).collect();
        let covered = t.all([is_valid, t.not(overruns), t.not(nans_read)]);
        let ask = |claim: Term, wanted: &[Term]| match t.as_constant(claim) {
            Some(0) => Ok(Answer::Unsat),
            _ => solver.run(&t.script(claim, wanted)).map(|mut answers| answers.remove(0)),
        };
        match ask(t.all([covered, differs]), &wanted)? {
            Answer::Unsat => {}
            Answer::Sat(values) => {
                let inputs = inputs(&types, &reads, &values);
                return Ok(inputs.map_or(
                    Finding::Nothing("z3 suspects only inputs that are too large to run"),
                    Finding::Suspect,
                ));
            }
            Answer::Unknown => return Ok(Finding::Nothing("z3 gave no answer in time")),
        }
        let mut assumptions = BTreeSet::new();
        let may_happen =
            |event| ask(t.all([is_valid, event]), &[]).map(|answer| answer != Answer::Unsat);
        if may_happen(overruns)? {
            assumptions.insert(Assumption::Trips(attempt.most_trips));
        }
        if may_happen(nans_read)? {
            assumptions.insert(Assumption::NoBitsOfNan);
        }
        assumptions.extend(attempt.most_size.filter(|_| !open.is_empty()).map(Assumption::Sizes));
        if !assumptions.is_empty() && !matches!(ask(covered, &[])?, Answer::Sat(_)) {
            return Ok(Finding::Nothing("no valid input was found within the bounds of a proof"));
        }
        let memrefs = types.iter().filter(|ty| ty.is_memref()).count();
        assumptions.extend((memrefs > 1).then_some(Assumption::NoOverlap));
        assumptions.extend((attempt.floats == Floats::Reals).then_some(Assumption::Reals));
        Ok(Finding::Refines(assumptions))
    }
}

/// `values` has every size of every argument, then the subscripts and the value of each read.
fn inputs(
    types: &[Type],
    reads: &[(usize, Vec<Term>, Term)],
    values: &[Sexp],
) -> Option<Vec<Array>> {
    let (mut values, mut arrays) = (values.iter(), vec![]);
    let mut next = |kind| bits_of(values.next()?, kind);
    for ty in types {
        let shape: Vec<i64> =
            ty.shape().iter().map(|_| Some(next(None)? as i64)).collect::<Option<_>>()?;
        shape
            .iter()
            .try_fold(1_i64, |count, size| count.checked_mul(*size.max(&1)))
            .filter(|&count| count <= MOST_ELEMENTS)?;
        arrays.push(Array {
            element: ty.element(),
            cells: vec![None; shape.iter().product::<i64>() as usize],
            shape,
        });
    }
    for (position, _, _) in reads {
        let Array { element, shape, cells } = &mut arrays[*position];
        let point: Vec<u64> = shape.iter().map(|_| next(None)).collect::<Option<_>>()?;
        let bits = next(element.float_kind())?;
        let flat = point.iter().zip(&*shape).try_fold(0, |outer, (&at, &size)| {
            (at < size as u64).then(|| outer * size as u64 + at)
        });
        flat.into_iter().for_each(|flat| cells[flat as usize] = Some(bits));
    }
    Some(arrays)
}
