//! Cuts candidates into the programs that are timed.
//!
//! A candidate is normally timed whole. One that repeats a region, as a model's layers do, is timed
//! region by region, and a region that occurs again, there or in another candidate, is timed once.

use super::MeasureOptions;
use super::build::Evaluated;
use super::tree::{has_kernel, signature, terms_of};
use crate::extract::decisions::{Aspect, Choice, Pins, Site, Storage};
use crate::ir::{Arith, Attr, Block, Elements, Func, Op, TypeKind, types};
use crate::lang::{self, Head, Position, Program, Source, Step};
use crate::native::random_bits;
use crate::pipeline::{Saturated, lower_chosen};
use crate::replay::{SearchSpace, digest};
use crate::rules::Rules;
use crate::{Function, Module, Options, Result, Stage};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::Arc;

const REGION: &str = "region";
/// The share of the price that may lie in loops outside the regions.
const MOST_IN_LOOPS: f64 = 0.02;

#[derive(Clone)]
pub struct Part {
    /// Of its code and its inputs.
    pub key: String,
    pub function: String,
    pub lowered: Module,
    /// What it must agree with. Parts that do the same share one.
    pub original: Arc<Module>,
}

/// Gives each candidate the keys of its parts.
pub fn divide(
    space: &SearchSpace,
    function: Function,
    found: &mut [Evaluated],
    settings: &MeasureOptions,
) -> Result<Vec<Part>> {
    let may_cut = !settings.whole && settings.inputs.is_empty();
    let regions = if may_cut { by_region(space, found)? } else { None };
    let all = match regions {
        Some(regions) => regions,
        None => whole(space, function, found, settings)?,
    };
    let mut distinct = IndexMap::new();
    for (built, parts) in found.iter_mut().zip(all) {
        for (part, runs) in parts {
            *built.candidate.parts.entry(part.key.clone()).or_default() += runs;
            distinct.entry(part.key.clone()).or_insert(part);
        }
    }
    Ok(distinct.into_values().collect())
}

/// For each candidate, its parts and how often each runs.
type Divided = Vec<Vec<(Part, usize)>>;

fn part(function: &str, lowered: Module, original: Arc<Module>, inputs: &str) -> Part {
    let key = digest(format!("{function:?} {inputs} {lowered}"))[..32].into();
    Part { key, function: function.into(), lowered, original }
}

/// Measured code always returns its results.
fn lower<T>(
    space: &SearchSpace,
    built: &Evaluated,
    job: impl FnOnce(&Rules, &Options) -> Result<T>,
) -> Result<T> {
    space.with_places(built.candidate.schedule.in_place, |rules, options| {
        job(rules, &Options { out_params: false, ..options.clone() })
    })
}

fn whole(
    space: &SearchSpace,
    function: Function,
    found: &[Evaluated],
    settings: &MeasureOptions,
) -> Result<Divided> {
    let inputs =
        if settings.inputs.is_empty() { vec![] } else { function.accept(&settings.inputs)? };
    let (original, inputs) =
        (Arc::new(space.module.clone()), digest(crate::native::encode(&inputs, &[])));
    let one = |built: &Evaluated| {
        let lowered = match space.options.out_params {
            false => built.lowered.clone(),
            true => lower(space, built, |rules, options| {
                Ok(space
                    .lower(built.tensors.clone(), &built.pins, (rules, options), Stage::Cf)?
                    .module)
            })?,
        };
        Ok(vec![(part(function.name(), lowered, original.clone(), &inputs), 1)])
    };
    found.par_iter().map(one).collect()
}

/// `None` unless a region repeats, and the regions are all that the candidates differ in.
fn by_region(space: &SearchSpace, found: &[Evaluated]) -> Result<Option<Divided>> {
    let counted = space.functions.iter().enumerate().filter(|(_, function)| function.runs > 0.0);
    let counted: Vec<_> = counted
        .filter_map(|(nth, function)| {
            Some((nth, &function.saturated.as_ref()?.source, function.runs))
        })
        .collect();
    let mut signatures = FxHashSet::default();
    let repeats = counted.iter().any(|&(nth, source, runs)| {
        found[0].terms[nth].iter().any(|chosen| {
            let mut plans =
                regions(&chosen.program).into_iter().map(|root| &chosen.program.terms[&root]);
            plans.any(|plan| runs > 1.0 || !signatures.insert(signature(source, plan)))
        })
    });
    if !repeats || found.iter().any(|built| built.loop_price > MOST_IN_LOOPS * built.price) {
        return Ok(None);
    }
    let (mut originals, mut known) = (FxHashMap::default(), FxHashMap::<_, Part>::default());
    let mut divided = vec![vec![]; found.len()];
    for (nth, source, runs) in counted {
        let plain = unoptimised(space, nth)?;
        for (built, parts) in found.iter().zip(&mut divided) {
            let Some(program) = built.terms[nth].as_ref().map(|chosen| &chosen.program) else {
                continue;
            };
            let roots = regions(program);
            for &root in &roots {
                let (inputs, weights) =
                    (inputs(source, program, root, &roots), prepacked(program, root));
                let outline = |program| {
                    let (inputs, mut body) = (
                        inputs.as_ref()?,
                        lang::decode_region(source, program, root, inputs.as_ref()?)?,
                    );
                    fix_weights(&mut body, inputs.iter().map(|input| weights.contains(input)))?;
                    Some(as_module(space.module, body))
                };
                let agrees = inputs == self::inputs(source, &plain, root, &roots);
                let Some((chosen, original)) =
                    agrees.then(|| outline(program).zip(outline(&plain))).flatten()
                else {
                    return Ok(None);
                };
                let key = (digest(chosen.to_string()), built.candidate.schedule.in_place);
                if !known.contains_key(&key) {
                    let original = originals
                        .entry(digest(original.to_string()))
                        .or_insert_with(|| Arc::new(original))
                        .clone();
                    let mut lowered = chosen;
                    lower(space, built, |rules, options| {
                        lower_chosen(&mut lowered.root, rules, options, Stage::Cf)
                    })?;
                    known.insert(key.clone(), part(REGION, lowered, original, ""));
                }
                parts.push((known[&key].clone(), runs as usize));
            }
        }
    }
    Ok(Some(divided))
}

/// The constants that a region packs at compile time.
fn prepacked(program: &Program, root: Position) -> Vec<Position> {
    let terms = terms_of(&program.terms[&root]).into_iter();
    let packed = terms.filter(|term| matches!(term.step, Step::Node(Head::Prepacked(_))));
    packed.flat_map(|term| term.operands[0].inputs()).collect()
}

/// Makes constants of the marked arguments, so that packing them is not timed.
fn fix_weights(body: &mut Block, marks: impl Iterator<Item = bool>) -> Option<()> {
    for (seed, (arg, is_weight)) in
        std::mem::take(&mut body.args).into_iter().zip(marks).enumerate()
    {
        if !is_weight {
            body.args.push(arg);
            continue;
        }
        let bits = random_bits(arg.ty().element(), arg.ty().static_count()?, seed).ok()?;
        let constant = Op::new(Arith::Constant, &[], &[])
            .with("value", Attr::Elements(Elements::from_bits(arg.ty(), bits)));
        body.ops.insert(0, Op { results: vec![arg], ..constant });
    }
    Some(())
}

fn regions(program: &Program) -> BTreeSet<Position> {
    program
        .terms
        .iter()
        .filter(|(_, term)| has_kernel(term))
        .map(|(position, _)| *position)
        .collect()
}

/// The function's terms with no rule applied, and each result stored by a plan of its own.
fn unoptimised(space: &SearchSpace, nth: usize) -> Result<Program> {
    let options = Options { no_rules: true, rule_files: vec![], ..space.options.clone() };
    let saturated = Saturated::of(&mut space.functions[nth].op.clone(), &Rules::load(&options)?)?;
    let Some(saturated) = saturated else { return Ok(Program::default()) };
    let (mut pins, mut instances) = (Pins::default(), FxHashMap::default());
    for term in saturated.source.terms.iter().filter(|term| term.node.head == Head::Stored) {
        let instance = *instances.entry(term.span.start).and_modify(|n| *n += 1).or_insert(0);
        let site = Site { offset: term.span.start, instance, aspect: Aspect::Storage };
        pins.choices.insert(site, Choice::Storage(Storage::Whole));
    }
    Ok(saturated.extract_under(&options, &pins)?.program)
}

/// What a region reads of other regions and of the rest of the function.
fn inputs(
    source: &Source,
    program: &Program,
    root: Position,
    regions: &BTreeSet<Position>,
) -> Option<BTreeSet<Position>> {
    let (mut inputs, mut seen, mut pending) = (BTreeSet::new(), FxHashSet::default(), vec![root]);
    while let Some(position) = pending.pop() {
        let read =
            terms_of(program.terms.get(&position)?).into_iter().flat_map(|term| term.inputs());
        for input in read.filter(|&input| seen.insert(input)) {
            let head = source.terms[input].node.head;
            let is_literal = matches!(head, Head::Const(..) | Head::Number(_));
            if regions.contains(&input) || head.is_opaque() && !is_literal {
                inputs.insert(input);
            } else {
                pending.push(input);
            }
        }
    }
    Some(inputs)
}

fn as_module(module: &Module, body: Block) -> Module {
    let signature =
        TypeKind::Function { inputs: types(&body.args), results: types(body.yielded()) };
    let read_only =
        Attr::Dict([("bufferization.writable".into(), Attr::bool(false))].into_iter().collect());
    let function = Op::new(Func::Func, &[], &[])
        .with("sym_name", Attr::String(REGION.into()))
        .with("function_type", Attr::Type(signature.into()))
        .with("arg_attrs", Attr::Array(vec![read_only; body.args.len()]))
        .with_region(body);
    let mut root = module.root.without_nested_ops();
    root.body_mut().ops.push(function);
    Module { root, source: module.source.clone() }
}
