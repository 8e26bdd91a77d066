//! Says why a result passes through memory whole: an op that needs it, a price, or a guard.

use super::guards::{Refusal, refusals};
use super::terms::Terms;
use super::{Studied, Study};
use crate::extract::decisions::{Choice, Pins, Site, Storage};
use crate::extract::{Extraction, Sites};
use crate::ir::{OpKind, Pcf, Scf};
use crate::lang::directives::Verb;
use crate::lang::{ASSUMED_SIZE, Head, Position, Source};
use crate::rules::Rule;
use crate::rules::trace::RowId;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

/// A result that is stored whole, although another op computes from it.
struct Unfused {
    /// Absent for an op that rules know nothing of.
    site: Option<Site>,
    producer: Position,
    consumer: Position,
    /// The terms from the producer up to its consumers' results.
    between: Vec<Position>,
    /// An op that takes the tensor itself.
    keeper: Option<Position>,
}

impl Study<'_> {
    /// It looks into the `most` largest of each function, since each takes two more extractions.
    pub fn fusions(&mut self, most: usize) -> String {
        let mut text = String::new();
        let rules: Vec<&Rule> =
            self.traced.all().iter().filter(|rule| rule.is_enabled(self.options)).collect();
        for nth in 0..self.functions.len() {
            let mut unfused = self.functions[nth].unfused();
            let Studied { name, egraph, history, .. } = &mut self.functions[nth];
            text += &match unfused.len() {
                0 => format!("@{name}: nothing is left unfused"),
                1 => format!("@{name}: 1 result is not fused into its consumer"),
                count => format!("@{name}: {count} results are not fused into their consumers"),
            };
            text.extend((unfused.len() > most).then(|| format!("; the {most} largest follow")));
            text += "\n\n";
            unfused.truncate(most);
            unfused.sort_by_key(|it| it.producer);
            let refusals =
                if unfused.is_empty() { vec![] } else { refusals(egraph, &history.tables, &rules) };
            let function = &self.functions[nth];
            let terms = Terms::of(function);
            for it in &unfused {
                let causes =
                    self.causes(function, it, || failed_guards(function, &terms, it, &refusals));
                text += &self.quote(&function.saturated.source, it, &causes);
            }
        }
        text
    }

    /// A title, and then notes.
    fn causes(
        &self,
        function: &Studied,
        it: &Unfused,
        guards: impl FnOnce() -> Vec<String>,
    ) -> Vec<String> {
        let is_fusing = |rule: &Rule| rule.group == "fusion" && rule.is_enabled(self.options);
        if let Some(rule) = function.forced_by(it.producer) {
            return vec![format!("the rule `{rule}` forces it to be stored")];
        }
        let site = match it.site {
            None => return vec!["no rule rewrites this op".into()],
            _ if it.keeper.is_some() => return vec!["another op needs all of it in memory".into()],
            _ if !self.plain.all().iter().any(is_fusing) => {
                return vec!["the group `fusion` is left out".into()];
            }
            Some(site) => site,
        };
        let total = |extraction: &Extraction| extraction.prices.values().sum::<f64>();
        let (chosen, mut prices) = (total(&function.extraction), IndexMap::new());
        for storage in [Storage::Registers, Storage::Tile] {
            let pins =
                Pins { choices: [(site, Choice::Storage(storage))].into(), ..Pins::default() };
            let Ok(fused) = function.saturated.extract_under(self.options, &pins) else { continue };
            let how = match fused.decisions.get(&site).map(|decision| &decision.choice) {
                Some(Choice::Storage(Storage::Whole)) => continue,
                Some(Choice::Storage(Storage::Registers)) => "computed in its consumers' registers",
                Some(Choice::Storage(Storage::Tile)) => "stored one tile at a time",
                _ => "never stored as it is",
            };
            prices.entry(how).or_insert(total(&fused));
        }
        let guards = guards();
        let title = match (prices.is_empty(), guards.is_empty()) {
            (false, _) if prices.values().any(|price| *price < chosen) => {
                "the greedy search missed a cheaper program"
            }
            (false, _) => "fusing it does not pay",
            (true, false) => "a guard fails",
            (true, true) => "no rule offers a fused form",
        };
        let note = |(how, price)| {
            format!("{how}: the function costs {price:.0}, against {chosen:.0} as chosen")
        };
        [title.into()].into_iter().chain(prices.into_iter().map(note)).chain(guards).collect()
    }

    fn quote(&self, source: &Source, it: &Unfused, causes: &[String]) -> String {
        let (name, text) = &*self.module.source;
        let line = |position: Position| source.terms[position].span.first_line(text);
        let is_apart = |&(position, _): &(Position, _)| line(position) != line(it.producer);
        let others = [(it.consumer, "its consumer")]
            .into_iter()
            .chain(it.keeper.map(|op| (op, "the op that needs it")));
        let others = others
            .filter(is_apart)
            .map(|(position, label)| AnnotationKind::Context.span(line(position)).label(label));
        let snippet = Snippet::source(text)
            .path(name)
            .annotation(AnnotationKind::Primary.span(line(it.producer)))
            .annotations(others);
        let group = Level::NOTE.with_name("not fused").primary_title(&causes[0]).element(snippet);
        let notes = causes[1..].iter().map(|note| Level::NOTE.no_name().message(note));
        Renderer::plain().render(&[group.elements(notes)]) + "\n\n"
    }
}

impl Studied {
    /// The rule that forces a result to be stored whole.
    fn forced_by(&self, position: Position) -> Option<&str> {
        let graph = &self.saturated.graph;
        let (verb, rule) = graph.classes[*graph.class_at.get(&position)?].stored.as_ref()?;
        (*verb == Verb::Force).then_some(rule)
    }

    /// The largest come first.
    fn unfused(&self) -> Vec<Unfused> {
        let (source, mut found) = (&self.saturated.source, vec![]);
        let users = source.users();
        let results = Sites::of(source, &self.saturated.graph).results.into_iter();
        let closed = (0..users.len()).filter(|&position| is_closed_loop(source, position));
        for (producer, site) in
            results.map(|(at, site)| (at, Some(site))).chain(closed.map(|at| (at, None)))
        {
            let (between, consumer) = consumers(source, &users, producer);
            let is_opaque = |&user: &Position| source.terms[user].node.head.is_opaque();
            let is_size = |&user: &Position| matches!(source.terms[user].node.head, Head::Size(_));
            let keeper =
                users[producer].iter().flatten().copied().find(|it| is_opaque(it) && !is_size(it));
            let is_whole = |site| {
                let decision = self.extraction.decisions.get(&site);
                self.forced_by(producer).is_some()
                    || decision.is_some_and(|it| it.choice == Choice::Storage(Storage::Whole))
            };
            if let Some(consumer) =
                consumer.filter(|_| keeper.is_some() || site.is_none_or(is_whole))
            {
                found.push(Unfused { site, producer, consumer, between, keeper });
            }
        }
        let size = |it: &Unfused| {
            let sizes =
                source.terms[it.producer].shape.into_iter().flat_map(|shape| shape.to_vec());
            sizes.map(|size| size.estimate(ASSUMED_SIZE)).product::<f64>()
        };
        found.sort_by(|a, b| size(b).total_cmp(&size(a)));
        found
    }
}

/// Whether it is a result of a linalg op or a parallel region that could not be made into terms.
fn is_closed_loop(source: &Source, position: Position) -> bool {
    let term = &source.terms[position];
    let op = if let Head::Get(_) = term.node.head { term.node.operands[0] } else { position };
    let Some(kind) = source.opcode_at(op).map(|opcode| opcode.template.kind) else { return false };
    term.shape.is_some()
        && matches!(
            kind,
            OpKind::Linalg(_) | OpKind::Pcf(Pcf::Loop | Pcf::Generic) | OpKind::Scf(Scf::Forall)
        )
}

/// The terms from a producer up to the results that are computed from it, and the first such result.
fn consumers(
    source: &Source,
    users: &[Option<Vec<Position>>],
    producer: Position,
) -> (Vec<Position>, Option<Position>) {
    let head = |position: Position| source.terms[position].node.head;
    let (mut between, mut results, mut next) = (IndexSet::from([producer]), vec![], 0);
    while let Some(&position) = between.get_index(next) {
        for &user in users[position].iter().flatten() {
            match head(user) {
                Head::Stored | Head::Par(_) => results.push(user),
                // A view is free, but a region could write only what it shows.
                last if last.is_opaque() || last.is_writes() => {
                    results.extend(
                        (next > 0 && matches!(head(producer), Head::Par(_))).then_some(position),
                    );
                }
                _ => drop(between.insert(user)),
            }
        }
        next += 1;
    }
    (between.into_iter().collect(), results.into_iter().min())
}

/// Those of rules that had matched a term that reads the producer or what it writes, or a fact that
/// links it to such a term.
fn failed_guards(
    function: &Studied,
    terms: &Terms,
    it: &Unfused,
    refusals: &[Refusal],
) -> Vec<String> {
    let (tables, producer) = (&function.history.tables, terms.input(it.producer));
    let values: FxHashSet<_> =
        it.between.iter().filter_map(|&position| terms.input(position)).collect();
    let (mut writes, mut pending) = (FxHashSet::default(), Vec::from_iter(producer));
    while let Some(class) = pending.pop() {
        for row in terms.classes[&class].rows.iter().map(|&row| tables.row(row)) {
            let inner = row.typed_fields().filter(|(sort, _)| sort.name() == "Writes");
            pending.extend(inner.map(|(_, class)| class).filter(|&class| writes.insert(class)));
        }
    }
    let is_near = |&row: &RowId| {
        let row = tables.row(row);
        let read = row.operands().filter(|class| values.contains(class) || writes.contains(class));
        match row.is_term() {
            true => {
                read.count() > 0 && Some(row.output) != producer && !writes.contains(&row.output)
            }
            false => read.filter(|class| values.contains(class)).count() > 1,
        }
    };
    let near = refusals.iter().filter(|refusal| refusal.rows.iter().any(is_near));
    near.map(|refusal| refusal.text.clone()).collect()
}
