//! Whether a function refines another on one input.

use super::convolutions::Erring;
use super::spread::{Agreement, Probed, Spread};
use super::stand_in::StandIn;
use crate::eval::{Probe, Tolerance};
use crate::ir::{Bufferization, Op, ownership};
use crate::{Array, Error, Executable, Function, Outcome, Result, RunOptions};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// An input on which the original is defined, and what it does there.
#[derive(Clone, Debug)]
pub struct Case<'m> {
    pub(super) function: Function<'m>,
    pub(super) erring: Rc<Erring<'m>>,
    pub(crate) inputs: Vec<Array>,
    pub(crate) options: RunOptions,
    pub(super) allow_leaks: bool,
    pub(super) stand_in: Option<Rc<StandIn<'m>>>,
    /// Kept, since one case is compared with many programs.
    spreads: RefCell<BTreeMap<Tolerance, Spread>>,
    pub expected: Outcome,
}

/// Something that a caller can see after a call.
#[derive(Clone, Copy)]
pub(super) enum Output<'m> {
    Result(usize),
    Argument(usize),
    Global(&'m str),
}

impl<'m> Output<'m> {
    /// Those of the original. Its private globals show only in later calls.
    pub fn all(function: Function<'m>, outcome: &Outcome) -> Vec<Self> {
        let mut outputs: Vec<_> = (0..outcome.results.len()).map(Self::Result).collect();
        // A writable `to_tensor` gives its buffer away, so what that holds afterwards is unspecified.
        let gives_away = |op: &Op| op.is(Bufferization::ToTensor) && op.attr("writable").is_some();
        if !outcome.memrefs.is_empty() && !function.parent.any(&gives_away) {
            outputs.extend(outcome.memrefs.iter().map(|(position, _)| Self::Argument(*position)));
        }
        let public = function.parent.body().ops.iter().filter(|op| op.is_public());
        let globals =
            public.filter_map(Op::symbol).filter(|name| outcome.globals.contains_key(*name));
        outputs.extend(globals.map(Self::Global));
        outputs
    }

    pub fn of(self, outcome: &Outcome) -> Result<&Array> {
        let array = match self {
            Self::Result(position) => outcome.results.get(position),
            Self::Argument(position) => {
                outcome.memrefs.iter().find(|(at, _)| *at == position).map(|(_, array)| array)
            }
            Self::Global(name) => outcome.globals.get(name),
        };
        array.ok_or_else(|| Error::new(format!("{self} is missing")))
    }

    pub fn each<'o>(outputs: &[Self], outcome: &'o Outcome) -> Result<Vec<&'o Array>> {
        outputs.iter().map(|output| output.of(outcome)).collect()
    }
}

impl std::fmt::Display for Output<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Result(position) => write!(f, "result {position}"),
            Self::Argument(position) => write!(f, "argument {position}"),
            Self::Global(name) => write!(f, "the global @{name}"),
        }
    }
}

impl<'m> Case<'m> {
    /// Runs the original.
    pub(super) fn new(
        erring: Rc<Erring<'m>>,
        inputs: Vec<Array>,
        options: RunOptions,
        stand_in: Option<Rc<StandIn<'m>>>,
    ) -> Result<Self> {
        let function = erring.function;
        let expected = match &stand_in {
            Some(stand_in) => stand_in.exact.run(&inputs)?.0,
            None => function.interpret(&inputs, &options)?,
        };
        let spreads = RefCell::default();
        Ok(Self {
            function,
            erring,
            inputs,
            options,
            allow_leaks: false,
            stand_in,
            spreads,
            expected,
        })
    }

    /// Interprets a form of the original that may be at a later stage.
    pub fn check(&self, other: Function, tolerance: Tolerance) -> Result<Outcome> {
        self.interpreted(other, tolerance).map(|(outcome, _)| outcome)
    }

    pub(super) fn interpreted(
        &self,
        other: Function,
        tolerance: Tolerance,
    ) -> Result<(Outcome, Agreement)> {
        // The interpreter holds tensors as values, so it does not see this write.
        let destinations = ownership::destinations(other.op);
        let is_destination = |position: usize| {
            other.op.body().args.get(position).is_some_and(|arg| destinations.contains(arg))
        };
        let outcome = self
            .check_kept(is_destination)
            .and_then(|()| other.interpret_as(&self.function, &self.inputs, &self.options));
        let outputs = Output::all(self.function, &self.expected);
        outcome
            .and_then(|outcome| self.compare(&outcome, &outputs, tolerance).map(|is| (outcome, is)))
            .map_err(|error| self.blame(error))
    }

    /// Interprets another program on this input, whatever it returns and however it does.
    pub fn run(&self, other: Function) -> Result<Outcome> {
        other.interpret(&self.inputs, &self.options)
    }

    /// A native run cannot make arguments alias, and does not show globals.
    pub fn check_native(&self, executable: &Executable, tolerance: Tolerance) -> Result<Agreement> {
        if self.options.alias_memrefs {
            return Ok(Agreement::Vacuous);
        }
        let mut outputs = Output::all(self.function, &self.expected);
        outputs.retain(|output| !matches!(output, Output::Global(_)));
        let agreement = executable.run(&self.inputs).and_then(|(outcome, _)| {
            self.check_kept(|position| {
                !outcome.tensors.contains(&(position, self.inputs[position].fingerprint()))
            })?;
            self.compare(&outcome, &outputs, tolerance)
        });
        agreement.map_err(|error| self.blame(error))
    }

    fn check_kept(&self, is_written: impl Fn(usize) -> bool) -> Result<()> {
        let kept = self.function.kept_tensors(self.options.donate);
        match (0..kept.len()).find(|&position| kept[position] && is_written(position)) {
            Some(position) => {
                Err(Error::new(format!("argument {position} is read-only, and is written")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        let describe = |input: &Array| {
            if input.shape.is_empty() {
                input.to_string()
            } else {
                format!("sizes {:?}", input.shape)
            }
        };
        let inputs: Vec<String> = self.inputs.iter().map(describe).collect();
        let aliased = if self.options.alias_memrefs { ", memrefs aliased" } else { "" };
        let message = format!("@{}({}){aliased}: {error}", self.function.name(), inputs.join(", "));
        if error.undecided { Error::undecided(message) } else { Error::new(message) }
    }

    pub(super) fn check_leaks(&self, expected: &Outcome, outcome: &Outcome) -> Result<()> {
        match (&outcome.leak, &expected.leak, self.allow_leaks) {
            (Some(leak), None, false) => Err(leak.clone()),
            _ => Ok(()),
        }
    }

    /// The noisy runs that comparisons have needed so far.
    pub(super) fn probes(&self) -> u64 {
        self.spreads.borrow().values().map(Spread::runs).sum()
    }

    fn probe(&self, probe: Probe) -> Probed<Outcome> {
        if let Some(stand_in) = &self.stand_in {
            return stand_in.probe(&self.inputs, probe.nth);
        }
        // Noise may keep a loop from converging.
        let max_steps = self.expected.steps.saturating_mul(8).max(1 << 16);
        let options = RunOptions { probe: Some(probe), max_steps, ..self.options.clone() };
        match self.erring.interpret(&self.inputs, &options) {
            Ok(outcome) if outcome.has_varied => Probed::Gave(outcome),
            Ok(_) => Probed::Same,
            Err(_) => Probed::Failed,
        }
    }

    fn compare(
        &self,
        outcome: &Outcome,
        outputs: &[Output],
        tolerance: Tolerance,
    ) -> Result<Agreement> {
        let expected = &self.expected;
        self.check_leaks(expected, outcome)?;
        if outcome.results.len() != expected.results.len() {
            return Err(Error::new("the number of results differs"));
        }
        // Globals come last, so a comparison without them shares the spread of one with them.
        let all = Output::all(self.function, expected);
        let probe = |nth| {
            self.probe(Probe { tolerance, nth }).and_then(|noisy| {
                Some(Output::each(&all, &noisy).ok()?.into_iter().cloned().collect())
            })
        };
        let (want, got) = (Output::each(&all, expected)?, Output::each(outputs, outcome)?);
        let agreement =
            self.spreads.borrow_mut().entry(tolerance).or_default().compare(&want, &got, probe);
        let agreement =
            agreement.map_err(|(nth, why)| Error::new(format!("{} {why}", all[nth])))?;
        match expected.reads.symmetric_difference(&outcome.reads).next() {
            Some((argument, element)) => Err(Error::new(format!(
                "only one of the two reads element {element} of argument {argument}"
            ))),
            None => Ok(agreement),
        }
    }
}

/// The memory that an array takes.
pub fn bytes_of(array: &Array) -> u64 {
    array.cells.len() as u64 * array.element.part().bytes().unwrap_or(0)
}
