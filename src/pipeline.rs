//! The one path from a program to its optimised form.

use crate::extract::decisions::Pins;
use crate::extract::loops::choose_schedules;
use crate::extract::places::{self, Convention};
use crate::extract::{Extraction, Offer, Preference};
use crate::ir::loops::Policy;
use crate::ir::{Affine, MemRef, Op, OpKind, Scf, check_reference_bounds};
use crate::lang::graph::{self, Graph};
use crate::lang::{self, Position, Program, Purpose, Source};
use crate::lower::callees::function_name;
use crate::rules::{Phase, Rules};
use crate::{Module, Objective, Options, Result, Stage, Stop, extract, lower, search};
use egglog::EGraph;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

pub use crate::lower::functions::{each_function, functions};

/// What the optimiser made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimised<T = Module> {
    pub program: T,
    /// The gravest reason for which any of the program's e-graphs stopped growing.
    pub stop: Stop,
    /// How often each rule matched, by its name. Rules that never did are absent.
    pub matches: BTreeMap<String, usize>,
    /// If a limit was met, the rule that did most to meet it.
    pub runaway: Option<String>,
}

impl<T> Optimised<T> {
    pub(crate) fn new(program: T, rules: &Rules) -> Self {
        Self {
            program,
            stop: rules.gravest_stop(),
            matches: rules.matches(),
            runaway: rules.runaway(),
        }
    }
}

impl Module {
    /// A copy in which the target's properties, and the policies that follow from them, are numbers.
    pub(crate) fn specialised(&self, options: &Options) -> Result<Self> {
        let mut module = self.clone();
        let outcome = module.root.specialise(Some(&|property| options.target.property(property)));
        outcome.map(|()| module).map_err(|error| self.locate(error))
    }

    /// The functions to search. A call would keep buffers from being shared, so the least memory
    /// is sought in a model as it stands.
    pub(crate) fn prepared(&self, options: &Options) -> Result<Self> {
        if !options.allow_unknown_ops {
            self.root.refuse_front_ends().map_err(|error| self.locate(error))?;
        }
        check_reference_bounds(&self.root).map_err(|error| self.locate(error))?;
        let mut module = self.specialised(options)?;
        lower::synonyms::respell(&mut module.root).map_err(|error| self.locate(error))?;
        lower::variables::inline_constants(&mut module.root).map_err(|error| self.locate(error))?;
        if options.objective == Objective::Time {
            lang::outline_repeats(&mut module.root);
        }
        Ok(module)
    }

    /// Chooses the cheapest equal program, and lowers it as far as `stage`.
    pub fn optimise(&self, options: &Options, stage: Stage) -> Result<Optimised> {
        let has_pcf = self.root.any(&|op| matches!(op.kind, OpKind::Pcf(_)));
        let is_upstream = stage != Stage::Cf && !options.pcf && !has_pcf;
        // An inner `scf.forall` cannot write to the result of the one around it.
        let needs_results = is_upstream && stage == Stage::Tensor;
        let rules =
            Rules::load_if(move |rule| !needs_results || rule.group != "fusion-writes", options)?;
        let mut module = self.optimise_with(&rules, options, stage)?;
        if is_upstream {
            lower::pcf::to_forall(&mut module.root).map_err(|error| self.locate(error))?;
        }
        Ok(Optimised::new(module, &rules))
    }

    pub(crate) fn optimise_with(
        &self,
        rules: &Rules,
        options: &Options,
        stage: Stage,
    ) -> Result<Self> {
        if options.schedule.is_some() {
            return search::replay(self, rules, options, stage);
        }
        let mut module = self.prepared(options)?;
        run(&mut module.root, rules, options, stage).map_err(|error| self.locate(error))?;
        Ok(module)
    }

    /// The terms that `optimise` chooses, as s-expressions.
    pub fn chosen_terms(&self, options: &Options) -> Result<Optimised<String>> {
        let rules = Rules::load(options)?;
        if options.schedule.is_some() {
            return Ok(Optimised::new(search::replayed_terms(self, &rules, options)?, &rules));
        }
        let mut root = self.prepared(options)?.root;
        let texts = each_function(&mut root, |function| {
            let name = function_name(function).to_owned();
            let chosen = choose(function, &rules, options, Preference::Cheapest)?;
            let Some((source, program)) = chosen else {
                return Ok(format!("(function {name:?}\n)\n"));
            };
            *function = lang::decode(&source, &program);
            Ok(format!("(function {name:?}\n{})\n", program.to_sexp(&source)))
        });
        let texts =
            texts.and_then(|texts| Ok(texts.concat() + &scheduled_terms(root, &rules, options)?));
        Ok(Optimised::new(texts.map_err(|error| self.locate(error))?, &rules))
    }
}

/// The lowered terms of each function in which a loop is unrolled or pipelined.
fn scheduled_terms(mut root: Op, rules: &Rules, options: &Options) -> Result<String> {
    if options.unroll.is_none() && options.pipeline.is_none() && !root.any(&|op| op.is(Scf::For)) {
        return Ok(String::new());
    }
    let texts = Mutex::new(BTreeMap::new());
    lang::link_calls(&mut root)?;
    lang::prepack_weights(&mut root);
    to_buffers(&mut root, rules, options)?;
    lower::to_cf(&mut root, options, |function| {
        choose_schedules(function, rules, options, &Pins::default())?;
        if function.any(&Policy::is_stated)
            && let Some(source) = lang::encode(function, Purpose::Schedules, options.fast_math)
        {
            let (name, terms) =
                (function_name(function), Program::as_written(&source).to_sexp(&source));
            let mut texts = texts.lock().unwrap_or_else(PoisonError::into_inner);
            texts.insert(
                (function.span.start, name.to_owned()),
                format!("(lowered {name:?}\n{terms})\n"),
            );
        }
        Ok(())
    })?;
    Ok(texts.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect())
}

fn run(root: &mut Op, rules: &Rules, options: &Options, stage: Stage) -> Result<()> {
    each_function(root, |function| {
        if let Some((source, program)) = choose(function, rules, options, Preference::Cheapest)? {
            *function = lang::decode(&source, &program);
        }
        Ok(())
    })?;
    lower_chosen(root, rules, options, stage)
}

/// Takes a program whose terms are chosen as far as `stage`.
pub fn lower_chosen(root: &mut Op, rules: &Rules, options: &Options, stage: Stage) -> Result<()> {
    if !options.rule_files.is_empty() {
        lang::link_calls(root)?;
        root.verify().map_err(|error| error.explained("a rule made an ill-formed program"))?;
    }
    lang::prepack_weights(root);
    if stage == Stage::Tensor {
        return Ok(());
    }
    to_buffers(root, rules, options)?;
    if stage == Stage::Memref {
        return Ok(());
    }
    lower::to_cf(root, options, |function| {
        choose_schedules(function, rules, options, &Pins::default()).map(drop)
    })
}

pub fn to_buffers(root: &mut Op, rules: &Rules, options: &Options) -> Result<()> {
    lower::variables::give_buffers(root)?;
    let places = places::choose(root, rules, options, Convention::standard(options))?;
    lower::buffers(root, &places, options)?;
    lower::to_memref(root, options)
}

/// The program on buffers, with its tensor ops and their destinations as they were written.
pub fn bufferized(module: &Module, options: &Options) -> Result<Module> {
    let (rules, mut module) = (Rules::load(options)?, module.specialised(options)?);
    to_buffers(&mut module.root, &rules, options).map_err(|error| module.locate(error))?;
    Ok(module)
}

/// Makes every fusion that one group of rules offers. A function with none stays as it is.
pub fn fuse(root: &mut Op, group: &str, options: &Options) -> Result<()> {
    let (plain, fusing) =
        (Rules::only(&["views"], options)?, Rules::only(&["views", group], options)?);
    let job = |function: &mut Op| {
        let before = choose(function, &plain, options, Preference::Fused)?;
        let after = choose(function, &fusing, options, Preference::Fused)?;
        if let Some(((_, before), (source, after))) = before.zip(after)
            && before.to_sexp(&source) != after.to_sexp(&source)
        {
            *function = lang::decode(&source, &after);
        }
        Ok(())
    };
    each_function(root, job).map(drop)
}

/// One function's terms, and those chosen from its saturated e-graph.
fn choose(
    function: &mut Op,
    rules: &Rules,
    options: &Options,
    preference: Preference,
) -> Result<Option<(Source, Program)>> {
    let Some(saturated) = Saturated::of(function, rules)? else { return Ok(None) };
    let program = saturated.extract(options, preference)?;
    Ok(Some((saturated.source, program)))
}

/// A function's terms, and every equal term that the rules found.
pub struct Saturated {
    pub source: Source,
    users: Vec<Option<Vec<Position>>>,
    pub graph: Graph,
    /// What rules offered for its loops, loads and scalar ops, before these terms were made.
    pub offers: Vec<Offer>,
}

impl Saturated {
    pub fn of(function: &mut Op, rules: &Rules) -> Result<Option<Self>> {
        Self::seeded(function, rules, |_, _| Ok(()))
    }

    /// `seed` may add facts before the rules run.
    pub fn seeded(
        function: &mut Op,
        rules: &Rules,
        seed: impl FnOnce(&Source, &mut EGraph) -> Result<()>,
    ) -> Result<Option<Self>> {
        lower::decompose_for_terms(function);
        let offers = replace_control(function, rules)?;
        let Some(source) = lang::encode(function, Purpose::Tensors, rules.options().fast_math)
        else {
            return Ok(None);
        };
        let users = source.users();
        Ok(Some(Self {
            graph: graph::read(&saturate(&source, &users, rules, Phase::Tensors, seed)?)?,
            source,
            users,
            offers,
        }))
    }

    /// The same function under other rules, with all its facts.
    pub fn again(&self, rules: &Rules) -> Result<EGraph> {
        saturate(&self.source, &self.users, rules, Phase::Tensors, |_, _| Ok(()))
    }

    pub fn decode(&self, program: &Program) -> Op {
        lang::decode(&self.source, program)
    }

    pub fn extract(&self, options: &Options, preference: Preference) -> Result<Program> {
        let Self { source, users, graph, .. } = self;
        Ok(extract::choose(source, users, graph, options, preference, None)?.program)
    }

    /// The cheapest program that breaks no pin, with its prices and what was decided.
    pub fn extract_under(&self, options: &Options, pins: &Pins) -> Result<Extraction> {
        let Self { source, users, graph, .. } = self;
        extract::choose(source, users, graph, options, Preference::Cheapest, Some(pins))
    }
}

/// Takes the offers for loops, loads and scalar ops that are cheaper than those.
fn replace_control(function: &mut Op, rules: &Rules) -> Result<Vec<Offer>> {
    let is_control = |op: &Op| {
        matches!(
            op.kind,
            OpKind::Scf(Scf::For)
                | OpKind::MemRef(MemRef::Store)
                | OpKind::Affine(Affine::For | Affine::Store)
        )
    };
    let has_control = function.any(&is_control);
    if !rules
        .runs_any(|rule| !rule.is_built_in || has_control && Phase::Control.is_home_of(&rule.group))
    {
        return Ok(vec![]);
    }
    lower::expand_loops_and_accesses(function)?;
    let options = rules.options();
    let Some(source) = lang::encode(function, Purpose::Control, options.fast_math) else {
        return Ok(vec![]);
    };
    let users = source.users();
    let graph = graph::read(&saturate(&source, &users, rules, Phase::Control, |_, _| Ok(()))?)?;
    let (program, offers) = extract::replace_ops(&source, &users, &graph, options)?;
    if let Some(program) = program {
        *function = lang::decode(&source, &program);
    }
    Ok(offers)
}

fn saturate(
    source: &Source,
    users: &[Option<Vec<Position>>],
    rules: &Rules,
    phase: Phase,
    seed: impl FnOnce(&Source, &mut EGraph) -> Result<()>,
) -> Result<EGraph> {
    let needed: Vec<_> = (0..users.len()).filter(|&position| users[position].is_some()).collect();
    let mut egraph = rules.graph();
    graph::insert(&mut egraph, source, &needed)?;
    seed(source, &mut egraph)?;
    rules.saturate(&mut egraph, phase).map(|()| egraph)
}
