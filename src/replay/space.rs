//! A module's saturated e-graphs, and the programs that can be made of them under pins.

use super::buffers::{Buffer, buffers};
use super::names::Names;
use super::schedule::IN_PLACE_GROUP;
use crate::extract::Extraction;
use crate::extract::decisions::{Aspect, Pins};
use crate::extract::loops::{Scheduled, choose_schedules};
use crate::ir::Lines;
use crate::ir::functions::each_function;
use crate::ir::{Attr, Func, MemRef, Op};
use crate::pipeline::{Saturated, link_and_verify, to_buffers};
use crate::rules::Rules;
use crate::{Function, Module, Options, Result, Stage, lang, lower};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Calls are followed this far, which also ends a recursion.
const DEEPEST_CALL: usize = 16;

pub struct Prepared {
    pub names: Names,
    /// The function as it was encoded.
    pub op: Op,
    /// `None` if it has no terms to choose.
    pub saturated: Option<Saturated>,
    /// How often it counts towards a candidate's time. A search leaves it alone if never.
    pub runs: f64,
    pub is_called: bool,
}

pub struct SearchSpace<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub rules: &'a Rules,
    pub lines: Lines,
    pub functions: Vec<Prepared>,
    root: Op,
    extractions: Mutex<FxHashMap<(usize, Pins), Arc<Extraction>>>,
}

/// For each function, its chosen terms.
pub type Terms = Vec<Option<Arc<Extraction>>>;

/// What lowering to `cf` made of one function.
#[derive(Default)]
pub struct LoweredFunction {
    pub loops: Scheduled,
    pub buffers: Vec<Buffer>,
}

pub struct Lowered {
    pub module: Module,
    pub functions: Vec<LoweredFunction>,
    pub copies: usize,
}

pub fn without_loops(pins: &Pins) -> Pins {
    let mut pins = pins.clone();
    pins.choices.retain(|site, _| site.aspect != Aspect::Loop);
    pins
}

impl<'a> SearchSpace<'a> {
    pub fn new(module: &'a Module, options: &'a Options, rules: &'a Rules) -> Result<Self> {
        let (mut root, lines) =
            (module.prepared(rules, options)?.root, Lines::of(&module.source.1));
        let functions = each_function(&mut root, |function| {
            let names = Names::of(function, &lines);
            let saturated = Saturated::of(function, rules)?;
            Ok(Prepared { names, saturated, op: function.clone(), runs: 1.0, is_called: false })
        });
        let functions = functions.map_err(|error| module.locate(error))?;
        Ok(Self { module, options, rules, lines, functions, root, extractions: Mutex::default() })
    }

    /// Counts one run of `entry`, or else of each function that none calls, and the calls in those.
    pub fn count_runs(&mut self, entry: Option<Function>) {
        let mut callers = vec![vec![]; self.functions.len()];
        for (caller, function) in self.functions.iter().enumerate() {
            function.op.walk(&mut |op| {
                let (true, Some(Attr::Symbol(path))) = (op.is(Func::Call), op.attr("callee"))
                else {
                    return;
                };
                let callee = self
                    .functions
                    .iter()
                    .position(|other| Some(&other.names.function) == path.last());
                callee
                    .into_iter()
                    .filter(|&callee| callee != caller)
                    .for_each(|callee| callers[callee].push(caller));
            });
        }
        let is_entry = |(function, callers): (&Prepared, &Vec<usize>)| {
            entry.map_or(callers.is_empty(), |entry| function.names.is(entry.op))
        };
        let entries: Vec<f64> =
            self.functions.iter().zip(&callers).map(is_entry).map(f64::from).collect();
        let mut runs = entries.clone();
        for _ in 0..DEEPEST_CALL {
            let called = |nth: usize| {
                entries[nth] + callers[nth].iter().map(|&caller| runs[caller]).sum::<f64>()
            };
            runs = (0..runs.len()).map(called).collect();
        }
        for ((function, runs), entries) in self.functions.iter_mut().zip(runs).zip(entries) {
            (function.runs, function.is_called) = (runs, runs > entries);
        }
    }

    pub fn is_in_place(&self) -> bool {
        !self.options.without.iter().any(|group| group == IN_PLACE_GROUP)
    }

    /// Gives a function another e-graph.
    pub fn replace(&mut self, function: usize, saturated: Option<Saturated>) {
        self.functions[function].saturated = saturated;
        self.extractions = Mutex::default();
    }

    pub fn extract_one(&self, function: usize, pins: &Pins) -> Result<Option<Arc<Extraction>>> {
        let Some(saturated) = &self.functions[function].saturated else { return Ok(None) };
        let known = || self.extractions.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (function, without_loops(pins));
        if let Some(extraction) = known().get(&key) {
            return Ok(Some(extraction.clone()));
        }
        let extraction = saturated.extract_under(self.options, &key.1);
        let extraction = Arc::new(extraction.map_err(|error| self.module.locate(error))?);
        known().insert(key, extraction.clone());
        Ok(Some(extraction))
    }

    pub fn extract(&self, pins: &[Pins]) -> Result<Terms> {
        let all =
            pins.par_iter().enumerate().map(|(function, pins)| self.extract_one(function, pins));
        all.collect::<Vec<_>>().into_iter().collect()
    }

    pub fn price(&self, terms: &Terms) -> f64 {
        let chosen = terms
            .iter()
            .zip(&self.functions)
            .filter_map(|(chosen, function)| Some((chosen.as_ref()?, function.runs)));
        chosen.map(|(chosen, runs)| runs * chosen.prices.values().sum::<f64>()).sum()
    }

    fn position(&self, function: &Op) -> Option<usize> {
        self.functions.iter().position(|prepared| prepared.names.is(function))
    }

    /// The program on tensors.
    pub fn decode(&self, terms: &Terms) -> Result<Module> {
        let mut module = Module { root: self.root.clone(), source: self.module.source.clone() };
        each_function(&mut module.root, |function| {
            if let Some(nth) = self.position(function)
                && let (Some(saturated), Some(chosen)) =
                    (&self.functions[nth].saturated, &terms[nth])
            {
                *function = lang::decode(&saturated.source, &chosen.program);
            }
            Ok(())
        })?;
        link_and_verify(&mut module.root, self.options)
            .map_err(|error| self.module.locate(error))?;
        Ok(module)
    }

    /// Runs `job` with the rules and the options that a choice about places needs.
    pub fn with_places<T>(
        &self,
        in_place: bool,
        job: impl FnOnce(&Rules, &Options) -> Result<T>,
    ) -> Result<T> {
        if in_place == self.is_in_place() {
            return job(self.rules, self.options);
        }
        let mut options = self.options.clone();
        options.without.retain(|group| group != IN_PLACE_GROUP);
        options.without.extend((!in_place).then(|| IN_PLACE_GROUP.into()));
        job(&Rules::load(&options)?, &options)
    }

    /// Takes a program on tensors as far as `stage`.
    pub fn lower(
        &self,
        mut module: Module,
        pins: &[Pins],
        (rules, options): (&Rules, &Options),
        stage: Stage,
    ) -> Result<Lowered> {
        let functions: Vec<Mutex<LoweredFunction>> =
            pins.iter().map(|_| Mutex::default()).collect();
        let (unpinned, mut copies) = (Pins::default(), 0);
        let schedule = |function: &mut Op| {
            let nth = self.position(function);
            let buffers = buffers(function, options.thread_count(), &self.lines);
            let loops = choose_schedules(
                function,
                rules,
                options,
                nth.map_or(&unpinned, |nth| &pins[nth]),
            )?;
            if let Some(nth) = nth {
                *functions[nth].lock().unwrap_or_else(PoisonError::into_inner) =
                    LoweredFunction { loops, buffers };
            }
            Ok(())
        };
        lang::prepack_weights(&mut module.root);
        if stage != Stage::Tensor {
            to_buffers(&mut module.root, rules, options)
                .map_err(|error| self.module.locate(error))?;
            module.root.walk(&mut |op| copies += usize::from(op.is(MemRef::Copy)));
        }
        if stage == Stage::Cf {
            lower::to_cf(&mut module.root, options, schedule)
                .map_err(|error| self.module.locate(error))?;
        }
        let unlock =
            |one: Mutex<LoweredFunction>| one.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Lowered { module, functions: functions.into_iter().map(unlock).collect(), copies })
    }
}
