//! The rules as their files state them.

use super::guards::GUARD;
use super::load::{FACTS, load};
use super::plain::{Call, made, matched};
use crate::{Options, Result, Stage};
use egglog::EGraph;
use egglog::ast::{self, Span};

/// One `rule`, `rewrite` or `birewrite` of a rule file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// Its `:name`, or else its file and line.
    pub name: String,
    pub group: String,
    pub file: String,
    pub line: usize,
    /// With the comments and the guards above it.
    pub text: String,
    pub(crate) is_built_in: bool,
    /// Functions and relations that it asks for, each with the reason.
    pub(crate) guards: Vec<(String, String)>,
    /// The first stage at which what it offers shows in the program.
    pub(crate) stage: Stage,
}

/// Every rule, built in or in `options.rule_files`, in order. It type-checks the user's files.
pub fn catalogue(options: &Options) -> Result<Vec<Rule>> {
    Ok(load(&|_| true, false, options)?.rules)
}

/// An e-graph that has the built-in declarations, and no rules.
pub fn language() -> Result<EGraph> {
    Ok(load(&|_| false, false, &Options::default())?.graph)
}

/// A rule about terms shows on tensors. One about kernels, loops or places needs lowering.
pub(super) fn stage_of(directions: &[ast::Rule], graph: &EGraph) -> Stage {
    const OF_LOWERED_LOOPS: [&str; 11] = [
        "Innermost",
        "Unstated",
        "Hoist",
        "HoistGuarded",
        "DropDeadValues",
        "PeelLast",
        "MergeWithNext",
        "Pipeline",
        "Unroll",
        "Pipelined",
        "Unrolled",
    ];
    let mut sorts = vec![];
    let parts =
        directions.iter().flat_map(|rule| [matched(&rule.body), made(&rule.head.0)].concat());
    for Call { name, .. } in parts {
        if OF_LOWERED_LOOPS.contains(&name.as_str())
            || ["term-of", "InStep"].contains(&name.as_str())
        {
            return Stage::Cf;
        }
        if let Some(table) = graph.get_function(&name).map(|table| table.func_type()) {
            sorts.extend(table.input.iter().chain([&table.output]).map(|sort| sort.name()));
        }
    }
    let is_about_terms =
        ["Value", "Writes", "Consumer", "Shape"].iter().any(|it| sorts.contains(it));
    if is_about_terms && !sorts.iter().any(|sort| sort.starts_with("Kernel")) {
        Stage::Tensor
    } else {
        Stage::Cf
    }
}

impl Rule {
    pub(super) fn at(span: &Span, name: &str, group: &str, is_built_in: bool) -> Self {
        let (file, before, text) = match span {
            Span::Egglog(at) => (at.file.name.as_deref(), &at.file.contents[..at.i], span.string()),
            _ => (None, "", ""),
        };
        let (file, line) = (file.unwrap_or_default(), before.matches('\n').count() + 1);
        let is_note = |line: &&str| {
            line.starts_with(';')
                || line.starts_with(&format!("({GUARD} ")) && line.ends_with("\")")
        };
        let comments = before.rsplit('\n').skip(1).take_while(is_note);
        Self {
            name: if name.is_empty() { format!("{file}:{line}") } else { name.into() },
            group: group.into(),
            file: file.into(),
            line,
            text: comments.fold(text.into(), |below, comment| format!("{comment}\n{below}")),
            is_built_in,
            guards: vec![],
            stage: Stage::Cf,
        }
    }

    /// Whether it is in this group, or in one named `family-...`.
    pub fn is_in(&self, family: &str) -> bool {
        self.group.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    }

    pub(crate) fn is_enabled(&self, options: &Options) -> bool {
        self.group == FACTS
            || !options.no_rules
                && !options.without.iter().any(|name| self.is_in(name) || *name == self.name)
    }
}
