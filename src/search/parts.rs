//! Cuts candidates into the programs that are timed.
//!
//! A candidate is normally timed whole. One that repeats a region, as a model's layers do, is timed
//! region by region, and a region that occurs again, there or in another candidate, is timed once.

use super::MeasureOptions;
use super::build::Built;
use super::names::digest;
use super::tree::{has_kernel, signature, terms_of};
use super::workshop::Workshop;
use crate::extract::decisions::{Aspect, Choice, Pins, Site, Storage};
use crate::ir::{Attr, Func, Op, TypeKind};
use crate::lang::{self, Head, Position, Program, Source};
use crate::pipeline::{Saturated, lower_chosen};
use crate::rules::Rules;
use crate::{Function, Module, Options, Result, Stage};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::Arc;

const REGION: &str = "region";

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
    workshop: &Workshop,
    function: Function,
    found: &mut [Built],
    settings: &MeasureOptions,
) -> Result<Vec<Part>> {
    let may_cut = !settings.whole && settings.inputs.is_empty();
    let regions = if may_cut { by_region(workshop, function, found)? } else { None };
    let all = match regions {
        Some(regions) => regions,
        None => whole(workshop, function, found, settings)?,
    };
    let mut distinct = IndexMap::new();
    for (built, parts) in found.iter_mut().zip(all) {
        for part in parts {
            *built.candidate.parts.entry(part.key.clone()).or_default() += 1;
            distinct.entry(part.key.clone()).or_insert(part);
        }
    }
    Ok(distinct.into_values().collect())
}

/// For each candidate, its parts.
type Divided = Vec<Vec<Part>>;

fn part(function: &str, lowered: Module, original: Arc<Module>, inputs: &str) -> Part {
    let key = digest(format!("{function:?} {inputs} {lowered}"))[..32].into();
    Part { key, function: function.into(), lowered, original }
}

/// Measured code always returns its results.
fn lower<T>(
    workshop: &Workshop,
    built: &Built,
    job: impl FnOnce(&Rules, &Options) -> Result<T>,
) -> Result<T> {
    workshop.with_places(built.candidate.schedule.in_place, |rules, options| {
        job(rules, &Options { out_params: false, ..options.clone() })
    })
}

fn whole(
    workshop: &Workshop,
    function: Function,
    found: &[Built],
    settings: &MeasureOptions,
) -> Result<Divided> {
    let inputs =
        if settings.inputs.is_empty() { vec![] } else { function.accept(&settings.inputs)? };
    let (original, inputs) =
        (Arc::new(workshop.module.clone()), digest(crate::native::encode(&inputs, &[])));
    let one = |built: &Built| {
        let lowered = match workshop.options.out_params {
            false => built.lowered.clone(),
            true => lower(workshop, built, |rules, options| {
                Ok(workshop
                    .lower(built.tensors.clone(), &built.pins, (rules, options), Stage::Cf)?
                    .module)
            })?,
        };
        Ok(vec![part(function.name(), lowered, original.clone(), &inputs)])
    };
    found.par_iter().map(one).collect()
}

/// `None` unless a region repeats, and the regions are all that the candidates differ in.
fn by_region(workshop: &Workshop, function: Function, found: &[Built]) -> Result<Option<Divided>> {
    let nth = workshop.functions.iter().position(|prepared| prepared.names.is(function.op));
    let Some((nth, saturated)) =
        nth.and_then(|nth| Some((nth, workshop.functions[nth].saturated.as_ref()?)))
    else {
        return Ok(None);
    };
    let programs: Vec<&Program> =
        found.iter().filter_map(|built| Some(&built.terms[nth].as_ref()?.program)).collect();
    let source = &saturated.source;
    let mut signatures = FxHashSet::default();
    let repeats = regions(programs[0])
        .into_iter()
        .any(|root| !signatures.insert(signature(source, &programs[0].terms[&root])));
    let has_loops = found.iter().flat_map(|built| &built.decisions[nth]).any(|(site, decision)| {
        site.aspect == Aspect::Loop && decision.stake > 0.01 * found[0].price
    });
    if !repeats || has_loops || function.op.any(&|op| op.is(Func::Call)) {
        return Ok(None);
    }
    let plain = unoptimised(workshop, nth)?;
    let (mut originals, mut known) = (FxHashMap::default(), FxHashMap::<_, Part>::default());
    let mut divided = vec![];
    for (built, program) in found.iter().zip(programs) {
        let (roots, mut parts) = (regions(program), vec![]);
        for &root in &roots {
            let inputs = inputs(source, program, root, &roots);
            let outline =
                |program| outline(workshop.module, source, program, root, inputs.as_ref()?);
            let agrees = inputs == self::inputs(source, &plain, root, &roots);
            let Some((chosen, original)) = outline(program).filter(|_| agrees).zip(outline(&plain))
            else {
                return Ok(None);
            };
            let key = (chosen.to_string(), built.candidate.schedule.in_place);
            if !known.contains_key(&key) {
                let original = originals
                    .entry(original.to_string())
                    .or_insert_with(|| Arc::new(original))
                    .clone();
                let mut lowered = chosen;
                lower(workshop, built, |rules, options| {
                    lower_chosen(&mut lowered.root, rules, options, Stage::Cf)
                })?;
                known.insert(key.clone(), part(REGION, lowered, original, ""));
            }
            parts.push(known[&key].clone());
        }
        divided.push(parts);
    }
    Ok(Some(divided))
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
fn unoptimised(workshop: &Workshop, nth: usize) -> Result<Program> {
    let options = Options { no_rules: true, rule_files: vec![], ..workshop.options.clone() };
    let saturated =
        Saturated::of(&mut workshop.functions[nth].op.clone(), &Rules::load(&options)?)?;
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

fn outline(
    module: &Module,
    source: &Source,
    program: &Program,
    root: Position,
    inputs: &BTreeSet<Position>,
) -> Option<Module> {
    let body = lang::decode_region(source, program, root, inputs)?;
    let types = |values: &[crate::ir::Value]| values.iter().map(|value| value.ty()).collect();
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
    Some(Module { root, source: module.source.clone() })
}
