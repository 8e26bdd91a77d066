//! Searches the amounts of loop policies that are a function's arguments, as in Loom's `unroll(%factor)`.

use super::SearchOptions;
use super::build::Evaluated;
use super::top::Searcher;
use crate::replay::SearchSpace;
use crate::rules::Rules;
use crate::{Function, Module, Options, Result};

/// The first leaves a loop as it is.
const VALUES: [u16; 7] = [1, 2, 3, 4, 6, 8, 16];

/// Tries each value for each argument that the options leave open, one argument after another.
/// Gives the options with the cheapest values, and the first program for each that was tried.
pub fn search(
    module: &Module,
    (options, rules): (&Options, &Rules),
    request: &SearchOptions,
    entry: Option<Function>,
) -> Result<(Options, Vec<Evaluated>)> {
    let (mut best, mut open) = (options.clone(), vec![]);
    for function in module.functions() {
        for position in function.op.amount_arguments() {
            let values = best.amounts.entry(function.name().into()).or_default();
            open.extend((!values.contains_key(&position)).then(|| (function.name(), position)));
            values.entry(position).or_insert(VALUES[0]);
        }
    }
    let first = |options: &Options| {
        let rules = rules.afresh();
        let mut space = SearchSpace::new(module, options, &rules).ok()?;
        let searcher = Searcher::new(&mut space, request, entry).ok()?;
        searcher.first().ok().filter(|found| searcher.excess(found).is_none())
    };
    let (mut found, mut least) = (vec![], f64::INFINITY);
    for (function, position) in open {
        // A value that is not legal, as a depth may not be, gives no program.
        for value in VALUES {
            let mut tried = best.clone();
            tried.amounts.entry(function.into()).or_default().insert(position, value);
            let Some(program) = first(&tried) else { continue };
            if program.price < least {
                (best, least) = (tried, program.price);
            }
            found.push(program);
        }
    }
    Ok((best, found))
}
