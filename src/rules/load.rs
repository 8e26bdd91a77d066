//! Turns `.egg` files into an e-graph that is ready to take a function.

use super::catalogue::{Rule, stage_of};
use super::examples::Example;
use super::guards::Guard;
use super::literals::{check_literals, with_sign_of_zero};
use super::lowerings::{Lowerings, TYPE_OF_CALL};
use super::plain::{call, in_dependency_order, plain_rules};
use super::sizes::{self, Weighers};
use super::trace::{self, Layout};
use super::waiting::Waiting;
use super::{choices, hooks, ops, primitives, written};
use crate::text::without_mark;
use crate::{Error, Options, Result, RuleFile};
use egglog::EGraph;
use egglog::ast::{
    Action, Command, Expr, Fact, GenericRewrite, GenericRule, Literal, Schedule, Span,
};
use regex_lite::Regex;
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock};

/// The path and the text of each of these files in a folder of the repository.
macro_rules! embedded {
    ($folder:literal: $($name:literal),*) => {
        [$((concat!($folder, $name), include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, $name)))),*]
    };
}
pub(crate) use embedded;

const BUILT_IN: &[(&str, &str)] = &embedded!["rulesets/":
    "language.egg",
    "facts.egg",
    "algebra.egg",
    "views.egg",
    "tiling.egg",
    "fusion.egg",
    "consumers.egg",
    "packing.egg",
    "fast_math.egg",
    "constants.egg",
    "selection.egg",
    "products.egg",
    "dots.egg",
    "online.egg",
    "layouts.egg",
    "winograd.egg",
    "kernels.egg",
    "gpu.egg",
    "effects.egg",
    "raising.egg",
    "nests.egg",
    "recurrences.egg",
    "loops.egg",
    "places.egg",
    "in_place.egg",
    "order.egg"
];

/// The group of analyses. They choose nothing, so they are never dropped.
pub const FACTS: &str = "facts";
/// Where `order.egg` runs users' groups, and their rules that name no group.
pub const USER: &str = "user";

const MOST_NESTING: usize = 256;

pub struct Loaded {
    pub graph: EGraph,
    pub order: Vec<Schedule>,
    /// Every rule of every file, whether it is kept or not.
    pub rules: Vec<Rule>,
    /// The position among those of each rule, by its name and by those that egglog has for it.
    pub numbers: FxHashMap<String, usize>,
    /// How each rule logs its matches, if they are traced.
    pub layouts: Option<Arc<Vec<Layout>>>,
    pub examples: Vec<Example>,
    pub waiting: Waiting,
    /// The built-in groups, then those that users' files declare.
    groups: Vec<String>,
    built_in_groups: usize,
    weighers: Weighers,
    lowerings: Lowerings,
    /// How many of the e-graph's tables are built in. They come first.
    built_in_tables: usize,
    forced_rule: Option<String>,
}

pub fn load(is_kept: &dyn Fn(&Rule) -> bool, is_traced: bool, options: &Options) -> Result<Loaded> {
    let mut graph = EGraph::default();
    graph.no_decomp = true;
    primitives::register(&mut graph).map_err(|error| Error::new(error.to_string()))?;
    hooks::register(&mut graph);
    written::register(&mut graph);
    let mut loaded = Loaded {
        graph,
        order: vec![],
        rules: vec![],
        numbers: FxHashMap::default(),
        layouts: is_traced.then(Arc::default),
        examples: vec![],
        waiting: Waiting::default(),
        groups: vec![],
        built_in_groups: 0,
        weighers: Weighers::default(),
        lowerings: Lowerings::default(),
        built_in_tables: 0,
        forced_rule: options.forced_rule.clone(),
    };
    for (name, text) in BUILT_IN {
        loaded.add_file(name, text, is_kept)?;
    }
    loaded.built_in_groups = loaded.groups.len();
    if !options.rule_files.is_empty() {
        loaded.graph.run_program(vec![ops::declaration()])?;
        loaded.graph.parse_and_run_program(None, TYPE_OF_CALL)?;
    }
    loaded.built_in_tables = loaded.graph.functions_iter().count();
    sizes::reset();
    for RuleFile { name, text } in &options.rule_files {
        // egglog ends a comment only at a line feed.
        let text = without_mark(text).replace("\r\n", "\n").replace('\r', "\n");
        check_nesting(name, &text)?;
        loaded.add_file(name, &text, is_kept)?;
    }
    let optional: Vec<&str> =
        loaded.groups.iter().map(String::as_str).filter(|&g| g != FACTS).collect();
    let is_rule =
        |name: &str| loaded.rules.iter().any(|rule| rule.name == name && rule.group != FACTS);
    if let Some(name) =
        options.without.iter().find(|name| !optional.contains(&name.as_str()) && !is_rule(name))
    {
        let known = optional.join(", ");
        return Err(Error::new(format!(
            "no rule group is named `{name}`, and no rule that can be left out; the groups are {known}"
        )));
    }
    Ok(loaded)
}

impl Loaded {
    pub fn user_groups(&self) -> &[String] {
        &self.groups[self.built_in_groups..]
    }

    pub fn is_built_in_table(&self, name: &str) -> bool {
        self.graph.functions_iter().take(self.built_in_tables).any(|(own, _)| own == name)
    }

    fn add_file(&mut self, name: &str, text: &str, is_kept: &dyn Fn(&Rule) -> bool) -> Result<()> {
        let (mut order, mut guards) = (vec![], vec![]);
        for command in self.graph.parse_program(Some(name.into()), text)? {
            let mut command = command.visit_exprs(&mut with_sign_of_zero);
            if self.built_in_groups > 0 {
                command = self.expanded(command)?;
            }
            if let Some(guard) = Guard::of(&command)? {
                guards.push(guard);
                continue;
            }
            if let Some(example) = Example::of(&command) {
                self.examples.push(example);
                continue;
            }
            if let Some(span) = forbidden(&command) {
                return Err(Error::new(format!(
                    "{}\na rule file may only declare, state rules, facts and examples, and give their order",
                    span.map_or(format!("In {name}: {command}"), Span::to_string)
                )));
            }
            match &mut command {
                Command::RunSchedule(schedule) => {
                    check_groups(schedule, &self.groups)?;
                    order.push(schedule.clone());
                    continue;
                }
                Command::AddRuleset(_, group) => self.groups.push(group.clone()),
                Command::Rewrite(group, GenericRewrite { span, name, .. }, _)
                | Command::BiRewrite(group, GenericRewrite { span, name, .. })
                | Command::Rule { rule: GenericRule { ruleset: group, span, name, .. } } => {
                    if group.is_empty() {
                        *group = USER.into();
                    }
                    let mut rule = Rule::at(span, name, group, self.built_in_groups == 0);
                    // Rules that have no name may share a line.
                    while name.is_empty() && self.numbers.contains_key(&rule.name) {
                        rule.name.push('\'');
                    }
                    name.clone_from(&rule.name);
                    self.add_rule(rule, command, &mut guards, is_kept)?;
                    continue;
                }
                _ => {}
            }
            self.run(command, name)?;
        }
        if !order.is_empty() {
            self.order = order;
        }
        Ok(())
    }

    /// A user's command, with what stands for a rule written out.
    fn expanded(&mut self, command: Command) -> Result<Command> {
        let rule = self.lowerings.as_rule(&command, &self.graph)?.or(choices::as_rule(&command));
        Ok(match self.with_local_variables(rule.unwrap_or(command)) {
            rule @ (Command::Rule { .. } | Command::Rewrite(..) | Command::BiRewrite(..)) => rule,
            other => other.visit_exprs(&mut written::without_rows),
        })
    }

    /// A variable may have the name of a function, a sort or a group, which egglog would refuse.
    fn with_local_variables(&mut self, command: Command) -> Command {
        let known = self.graph.type_info();
        let is_taken = |name: &String| {
            !known.is_global(name) && known.get_func_type(name).is_some()
                || known.get_sort_by_name(name).is_some()
                || self.groups.contains(name)
        };
        command.map_symbols(&mut |head| head, &mut |it| if is_taken(&it) { it + "'" } else { it })
    }

    fn add_rule(
        &mut self,
        mut rule: Rule,
        command: Command,
        guards: &mut [Guard],
        is_kept: &dyn Fn(&Rule) -> bool,
    ) -> Result<()> {
        let (number, directions) = (self.rules.len(), plain_rules(command));
        rule.guards = Guard::among(guards, &directions)?;
        rule.stage = stage_of(&directions, &self.graph);
        if !rule.is_built_in {
            directions.iter().try_for_each(|direction| check_literals(direction, &rule))?;
        }
        let (is_kept, is_built_in) = (is_kept(&rule), rule.is_built_in);
        // A match that is skipped is lost for good, and later steps need the analyses.
        let may_be_cut_short = !is_built_in || rule.group != FACTS;
        self.numbers.insert(rule.name.clone(), number);
        let caller = format!("{}:{}: the rule `{}`", rule.file, rule.line, rule.name);
        let name = rule.name.clone();
        self.rules.push(rule);
        if !is_kept {
            return Ok(());
        }
        let orders = |rule| if is_built_in { vec![rule] } else { ops::in_any_order(rule) };
        for mut direction in directions.into_iter().flat_map(orders) {
            self.numbers.insert(direction.name.clone(), number);
            let mut notes = vec![];
            if is_built_in {
                direction = direction.visit_exprs(&mut written::without_rows);
            } else {
                written::match_forms(&mut direction, &self.graph)?;
                notes = ops::with_any_flags(&mut direction);
                if self.forced_rule.as_ref() == Some(&name) {
                    choices::force_offers(&mut direction, &self.graph);
                }
                choices::record_directives(&mut direction, &name, &mut self.graph)?;
                direction.body = in_dependency_order(direction.body, &self.graph);
            }
            if let Some(layouts) = self.layouts.as_mut().map(Arc::make_mut) {
                layouts.push(trace::instrument(&mut direction, number, layouts.len(), &self.graph));
            }
            let span = &direction.span;
            let spend = |matches| {
                call(span, hooks::SPEND, vec![Expr::Lit(span.clone(), Literal::Int(matches))])
            };
            if !is_built_in {
                // A user's join may take long and match nothing.
                direction.body.insert(0, Fact::Fact(spend(0)));
            }
            if may_be_cut_short {
                direction.head.0.push(Action::Expr(span.clone(), spend(1)));
            }
            direction.head.0.extend(notes);
            if is_built_in {
                self.waiting.add(direction, &self.graph);
            } else {
                self.run(Command::Rule { rule: direction }, &caller)?;
            }
        }
        Ok(())
    }

    /// `caller` is blamed if a user's command computes too large a value.
    fn run(&mut self, command: Command, caller: &str) -> Result<()> {
        if self.built_in_groups == 0 {
            return Ok(self.graph.run_program(vec![command]).map(drop)?);
        }
        let limited = self.weighers.limit(command.clone(), caller, &mut self.graph);
        let outcome = self.graph.run_program(vec![limited]);
        sizes::check()?;
        if let Err(egglog::Error::TypeError(_) | egglog::Error::TypeErrors(_)) = outcome
            && matches!(command, Command::Rule { .. } | Command::Action(_))
        {
            // For a message in the user's own terms.
            self.graph.run_program(vec![command])?;
        }
        Ok(outcome.map(drop)?)
    }
}

/// egglog recurses over expressions.
fn check_nesting(name: &str, text: &str) -> Result<()> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)[()]|;[^\n]*|"(\\.|[^"\\])*"?"#).expect("a valid pattern")
    });
    let mut depth = 0_usize;
    for token in TOKEN.find_iter(text) {
        depth = (depth + usize::from(token.as_str() == "("))
            .saturating_sub(usize::from(token.as_str() == ")"));
        if depth > MOST_NESTING {
            let span = crate::ir::Span { start: token.start() as u32, end: token.end() as u32 };
            let cause = format!("parentheses nest past the limit of {MOST_NESTING}");
            return Err(Error::at(span, cause).located_in(name, text));
        }
    }
    Ok(())
}

fn check_groups(schedule: &Schedule, groups: &[String]) -> Result<()> {
    match schedule {
        Schedule::Run(span, config) if config.until.is_some() => {
            Err(Error::new(format!("{span}\n`:until` is not supported in the order of groups")))
        }
        Schedule::Run(span, config) if !groups.contains(&config.ruleset) => {
            Err(Error::new(format!("{span}\nno rule group is named `{}`", config.ruleset)))
        }
        Schedule::Run(..) => Ok(()),
        Schedule::Saturate(_, inner) | Schedule::Repeat(_, _, inner) => check_groups(inner, groups),
        Schedule::Sequence(_, all) => all.iter().try_for_each(|inner| check_groups(inner, groups)),
    }
}

/// A rule file is data: it reads and writes no files. Gives the place of any other command.
fn forbidden(command: &Command) -> Option<Option<&Span>> {
    match command {
        Command::Sort { .. }
        | Command::Datatype { .. }
        | Command::Datatypes { .. }
        | Command::Constructor { .. }
        | Command::Relation { .. }
        | Command::Function { .. }
        | Command::AddRuleset(..)
        | Command::Rule { .. }
        | Command::Rewrite(..)
        | Command::BiRewrite(..)
        | Command::Action(_)
        | Command::RunSchedule(_) => None,
        Command::Include(span, _)
        | Command::Input { span, .. }
        | Command::Output { span, .. }
        | Command::PrintFunction(span, ..)
        | Command::PrintOverallStatistics(span, _) => Some(Some(span)),
        _ => Some(None),
    }
}

impl From<egglog::Error> for Error {
    fn from(error: egglog::Error) -> Self {
        use egglog::Error::{Shadowing, TypeError};
        use egglog::TypeError::{FunctionAlreadyBound, PrimitiveAlreadyBound, SortAlreadyBound};
        Self::new(match error {
            TypeError(
                FunctionAlreadyBound(name, span)
                | SortAlreadyBound(name, span)
                | PrimitiveAlreadyBound(name, span),
            )
            | Shadowing(name, _, span)
                if !name.contains(' ') =>
            {
                format!(
                    "{span}\nthe name `{name}` is built in or declared already; give this another"
                )
            }
            _ => error.to_string(),
        })
    }
}
