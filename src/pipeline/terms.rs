//! The way through, printed as terms.

use super::{choose, lower_with};
use crate::extract::Preference;
use crate::extract::decisions::Pins;
use crate::extract::loops::choose_schedules;
use crate::ir::analysis::callees::function_name;
use crate::ir::functions::each_function;
use crate::ir::loops::Policy;
use crate::ir::{Op, Scf};
use crate::lang::{self, Program, Purpose};
use crate::rules::Rules;
use crate::{Module, Options, Result, Stage};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

pub fn chosen_terms(module: &Module, rules: &Rules, options: &Options) -> Result<String> {
    let mut root = module.prepared(rules, options)?.root;
    let texts = each_function(&mut root, |function| {
        let name = function_name(function).to_owned();
        let chosen = choose(function, rules, options, Preference::Cheapest)?;
        let Some((source, program)) = chosen else {
            return Ok(format!("(function {name:?}\n)\n"));
        };
        *function = lang::decode(&source, &program);
        Ok(format!("(function {name:?}\n{})\n", program.to_sexp(&source)))
    });
    let texts =
        texts.and_then(|texts| Ok(texts.concat() + &scheduled_terms(root, rules, options)?));
    texts.map_err(|error| module.locate(error))
}

/// The lowered terms of each function in which a loop is unrolled or pipelined.
fn scheduled_terms(mut root: Op, rules: &Rules, options: &Options) -> Result<String> {
    if options.unroll.is_none() && options.pipeline.is_none() && !root.any(&|op| op.is(Scf::For)) {
        return Ok(String::new());
    }
    let texts = Mutex::new(BTreeMap::new());
    lower_with(&mut root, rules, options, Stage::Cf, |function| {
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
