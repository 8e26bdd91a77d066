//! The one path from a program to its optimised form.

use crate::ir::{Func, Op};
use crate::lang::{self, Program, Source, graph};
use crate::rules::Rules;
use crate::{Module, Options, Result, Stop, extract};
use rayon::prelude::*;

/// One function's terms, and those chosen from its saturated e-graph.
fn choose(function: &Op, rules: &Rules, options: &Options) -> Result<Option<(Source, Program, Stop)>> {
    let Some(source) = lang::encode(function) else { return Ok(None) };
    let users = source.users();
    let needed: Vec<_> = (0..users.len()).filter(|&position| users[position].is_some()).collect();
    let mut egraph = rules.graph();
    graph::insert(&mut egraph, &source, &needed)?;
    let stop = rules.saturate(&mut egraph)?;
    let program = extract::choose(&source, &users, &graph::read(&egraph)?, options)?;
    Ok(Some((source, program, stop)))
}
