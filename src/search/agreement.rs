//! Whether a candidate's results are those of the unoptimised program, as `check --native` judges that.

use crate::check::{Probed, SEEDED, Spread, seeds, with_convolution_errors, with_noise};
use crate::eval::Tolerance;
use crate::native::{Call, Request};
use crate::rules::Rules;
use crate::{
    Array, Error, Executable, Function, Module, Options, Outcome, Result, Stage, pipeline,
};
use std::cell::OnceCell;
use std::time::{Duration, Instant};

/// An unoptimised program's run on the inputs that candidates are timed on.
pub struct Expected<'a> {
    function: Function<'a>,
    inputs: Vec<Array>,
    options: Options,
    lowered: Module,
    executable: Executable<'a>,
    outcome: Outcome,
    pub time: Duration,
    /// Whether the outcome's undefined elements have been found.
    is_masked: bool,
    tolerance: Tolerance,
    spread: Spread,
}

fn arrays(outcome: &Outcome) -> Vec<&Array> {
    outcome.results.iter().chain(outcome.memrefs.iter().map(|(_, array)| array)).collect()
}

fn lower(function: Function, options: &Options) -> Result<Module> {
    pipeline::optimise(function.module, &Rules::load(options)?, options, Stage::Cf)
}

fn compile<'a>(
    function: Function<'a>,
    lowered: &Module,
    deadline: Option<Instant>,
) -> Result<Executable<'a>> {
    Executable::compile_until(function, lowered.function(Some(function.name()))?, deadline)
}

fn run(
    executable: &Executable,
    request: &Request,
    fill: u8,
    deadline: Option<Instant>,
) -> Result<Outcome> {
    let call = Call { fill: Some(fill), deadline, ..Call::default() };
    Ok(executable.outcome(&executable.call(request, call)?)?.0)
}

impl<'a> Expected<'a> {
    /// `call` gives the run's limits.
    pub fn of(
        function: Function<'a>,
        (inputs, request): (Vec<Array>, &Request),
        given: &Options,
        call: Call,
    ) -> Result<Self> {
        // With no stack, whatever is undefined comes from the heap, where a run can choose it.
        let options = Options {
            no_rules: true,
            threads: given.threads,
            max_stack: 0,
            target: given.target.clone(),
            bufferizable_ops: given.bufferizable_ops.clone(),
            allow_unknown_ops: given.allow_unknown_ops,
            amounts: given.amounts.clone(),
            ..Options::default()
        };
        let lowered = lower(function, &options)?;
        let executable = compile(function, &lowered, call.deadline)?;
        let (outcome, time) =
            executable.outcome(&executable.call(request, Call { fill: Some(0), ..call })?)?;
        let (tolerance, spread) = (Tolerance::under(given), Spread::default());
        Ok(Self {
            function,
            inputs,
            options,
            lowered,
            executable,
            outcome,
            time,
            is_masked: false,
            tolerance,
            spread,
        })
    }

    pub fn check(
        &mut self,
        got: &Outcome,
        request: &Request,
        deadline: Option<Instant>,
    ) -> Result<()> {
        if let (Some(leak), None) = (&got.leak, &self.outcome.leak) {
            return Err(leak.clone());
        }
        match self.compare(got, request, deadline) {
            Err(_) if !self.is_masked => self.mask_undefined(request, deadline)?,
            verdict => return verdict,
        }
        self.compare(got, request, deadline)
    }

    /// The noisy program is compiled only if the runs so far leave a difference unexplained.
    fn compare(
        &mut self,
        got: &Outcome,
        request: &Request,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let (mut spread, module, noisy) = (self.spread.clone(), OnceCell::new(), OnceCell::new());
        let try_probe = |nth| {
            let module = module.get_or_init(|| self.noisy(request, deadline));
            let Some(module) = module.as_ref().map_err(Error::clone)? else {
                return Ok(Probed::Same);
            };
            let seeded = module.function(Some(SEEDED))?;
            let noisy = noisy.get_or_init(|| Executable::compile_until(seeded, seeded, deadline));
            let request = Request::new(seeded, &[&self.inputs[..], &seeds(nth)].concat())?;
            let outcome = run(noisy.as_ref().map_err(Error::clone)?, &request, 0, deadline)?;
            Ok(Probed::Gave(arrays(&outcome).into_iter().cloned().collect()))
        };
        let mut failure = None::<Error>;
        let compared = spread.compare(&arrays(&self.outcome), &arrays(got), |nth| {
            try_probe(nth).unwrap_or_else(|error| {
                failure = Some(error);
                Probed::Failed
            })
        });
        if let Some(error) = failure {
            return Err(error.explained("it differs, and the rounding error cannot be found"));
        }
        drop(noisy);
        self.spread = spread;
        compared.map(drop).map_err(|(nth, why)| Error::new(format!("wrong: output {nth} {why}")))
    }

    fn is_exactly(&self, got: &Outcome) -> bool {
        Spread::default().compare(&arrays(&self.outcome), &arrays(got), |_| Probed::Same).is_ok()
    }

    /// An element that follows the contents of fresh memory is undefined, and may be anything.
    fn mask_undefined(&mut self, request: &Request, deadline: Option<Instant>) -> Result<()> {
        let (other, Outcome { results, memrefs, .. }) =
            (run(&self.executable, request, 0x55, deadline)?, &mut self.outcome);
        let own = results.iter_mut().chain(memrefs.iter_mut().map(|(_, array)| array));
        for (own, other) in own.zip(arrays(&other)) {
            let cells = own.cells.iter_mut().zip(&other.cells);
            cells.filter(|(a, b)| *a != *b).for_each(|(cell, _)| *cell = None);
        }
        self.is_masked = true;
        Ok(())
    }

    /// The program with noise, if any of its ops may round otherwise. It is run many times, so it
    /// is optimised first, provided that this is seen to keep every bit.
    fn noisy(&self, request: &Request, deadline: Option<Instant>) -> Result<Option<Module>> {
        let add_noise = |lowered: &Module| {
            with_noise(lowered.function(Some(self.function.name()))?, self.tolerance)
        };
        let Some(plain) = add_noise(&self.lowered)? else { return Ok(None) };
        let mut options = Options { no_rules: false, ..self.options.clone() };
        let quick = lower(self.function, &options)?;
        let outcome = run(&compile(self.function, &quick, deadline)?, request, 0, deadline)?;
        options.no_rules = !self.is_exactly(&outcome);
        match with_convolution_errors(self.function.module, self.tolerance)? {
            Some(erring) => {
                add_noise(&lower(erring.function(Some(self.function.name()))?, &options)?)
            }
            None if options.no_rules => Ok(Some(plain)),
            None => add_noise(&quick),
        }
    }
}
