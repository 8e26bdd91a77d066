//! Builds the terms that a rule matches. A fact that only rules state gives way to one of those rules.

use super::Instance;
use super::classes::UNION;
use super::goals::{Kind, TRUE, Task};
use super::meanings::Function;
use super::memory::TABLES;
use super::natives::Native;
use super::values::{Any, Name};
use crate::prove::rules::theory::{Role, Signature, Stated};
use egglog::ast::{self, Action, Expr, Fact, Literal};

const MOST_NODES: usize = 120;
const MOST_UNFOLDED: usize = 8;
/// A fact that the encoder states is taken from no rule that has more premises.
const MOST_PREMISES: usize = 4;

pub type Scope<'a> = Vec<(&'a str, Any)>;

/// One row that a rule adds to a table: the keys, then the value if there is one.
pub struct Source<'a> {
    pub number: usize,
    pub rule: &'a ast::Rule,
    pub fields: Vec<&'a Expr>,
    /// Its premises that only other rules make true.
    pub derived: usize,
}

impl<'a> Instance<'a> {
    pub(super) fn variable(&mut self, sort: &str) -> Any {
        let kind = match sort {
            "" | "Effects" | "Memory" => Kind::Computed,
            "Bool" => Kind::Bool,
            "Int" => Kind::Int,
            "Real" => Kind::Real,
            "Text" => Kind::Text,
            "Op" => Kind::Op,
            "Index" => Kind::Index,
            "Shape" => Kind::Shape,
            "Space" => Kind::Space,
            "Tile" => Kind::Tile,
            "Access" => {
                [Kind::Shape; 2].into_iter().for_each(|kind| _ = self.fresh(kind));
                Kind::Access(self.state.variables.len() - 2)
            }
            _ => Kind::Term(sort.into()),
        };
        self.fresh(kind)
    }

    /// Tells a variable its sort, if it has none yet.
    fn expect(&mut self, value: Any, sort: &str) -> Option<()> {
        match self.resolved(value) {
            Any::Free(it) if self.state.variables[it].kind == Kind::Computed => {
                let sorted = self.variable(sort);
                self.unify(value, sorted)
            }
            _ => Some(()),
        }
    }

    pub(super) fn signature(&self, name: &str) -> Option<&'a Signature> {
        self.search.prover.theory.signatures.get(name)
    }

    /// The rows that it matches are left for `make_facts_true`, so that their rules find every term that is asked for.
    pub(super) fn premises(&mut self, rule: &'a ast::Rule) -> Option<Scope<'a>> {
        let mut scope = vec![];
        for fact in &rule.body {
            match fact {
                Fact::Fact(expr) => {
                    let value = self.pattern(expr, &mut scope)?;
                    let is_test = matches!(expr, Expr::Call(_, name, _) if self.signature(name).is_none_or(|it| it.output.is_none()));
                    self.unify(value, if is_test { TRUE } else { value })?;
                }
                Fact::Eq(_, left, right) => {
                    let left = self.pattern(left, &mut scope)?;
                    let right = self.pattern(right, &mut scope)?;
                    self.match_up(left, right)?;
                }
            }
        }
        Some(scope)
    }

    /// `unfolded` counts the rules that lie between theirs and the one whose claims are tried.
    pub(super) fn make_facts_true(&mut self, unfolded: usize) -> Option<()> {
        let of_program = Vec::from_iter(self.facts.extract_if(.., |it| TABLES.contains(&it.0)));
        self.pick_rows(&of_program)?;
        while let Some((way, fields)) = self.ways.pop() {
            self.equate_call(way, &fields, TRUE)?;
        }
        let facts = std::mem::take(&mut self.facts);
        for (name, fields) in facts {
            if name.starts_with(UNION) {
                self.derive(Vec::from_iter(&self.search.sources[name]), &fields, unfolded)?;
            } else {
                self.as_known(name, &fields).or_else(|| self.fact(name, &fields, unfolded))?;
                self.rows.push((name, fields));
            }
            // A way may have left more.
            self.make_facts_true(unfolded)?;
        }
        Some(())
    }

    /// Rules often match one row twice, and two derivations seldom agree.
    fn as_known(&mut self, name: &str, fields: &[Any]) -> Option<()> {
        let key = self.resolved(*fields.first()?);
        let is_text = matches!(key, Any::Free(it) if matches!(self.state.variables[it].kind, Kind::Text | Kind::Op));
        let is_alike =
            |row: &&(&str, Vec<Any>)| row.0 == name && (is_text || self.resolved(row.1[0]) == key);
        let row = self.rows.iter().rfind(is_alike)?.1.clone();
        let is_function = self.signature(name)?.role == Role::Function;
        (is_function || self.chance(if is_text { 50 } else { 90 })).then_some(())?;
        let saved = self.state.clone();
        row.into_iter().zip(fields).try_for_each(|(a, &b)| self.unify(a, b)).or_else(|| {
            self.state = saved;
            None
        })
    }

    pub(super) fn leaf(&mut self, expr: &'a Expr, scope: &mut Scope<'a>) -> Option<Any> {
        Some(match expr {
            Expr::Var(_, name) if let Some(&(_, value)) = scope.iter().rfind(|it| it.0 == name) => {
                value
            }
            // In a written form, these are no variables.
            Expr::Var(_, name) if name.starts_with('$') || name.contains('.') => return None,
            Expr::Var(_, name) => {
                scope.push((name, self.fresh(Kind::Computed)));
                scope.last()?.1
            }
            Expr::Lit(_, Literal::Int(number)) => Any::Int(*number),
            Expr::Lit(_, Literal::Float(number)) => Any::Real(number.0),
            Expr::Lit(_, Literal::Bool(truth)) => Any::Bool(*truth),
            Expr::Lit(_, Literal::String(text)) => {
                self.spelled.push(text.as_str().into());
                Any::Text(*self.spelled.last()?)
            }
            _ => return None,
        })
    }

    fn pattern(&mut self, expr: &'a Expr, scope: &mut Scope<'a>) -> Option<Any> {
        let Expr::Call(_, name, arguments) = expr else { return self.leaf(expr, scope) };
        let (signature, mut fields) = (self.signature(name), vec![]);
        self.spend(4).ok()?;
        for (nth, argument) in arguments.iter().enumerate() {
            fields.push(self.pattern(argument, scope)?);
            let sort = signature.and_then(|it| it.inputs.get(nth)).map_or("", String::as_str);
            self.expect(fields[nth], sort)?;
            if name == "shape-of" {
                let size = self.fresh(Kind::Size);
                self.unify(size, fields[nth])?;
            }
        }
        if name == "Contents" {
            self.facts.extend([("state", vec![fields[0]]), ("memref", vec![fields[1]])]);
        }
        if signature.is_some_and(|it| it.role == Role::Constructor) && !TABLES.contains(&&**name) {
            return self.matched(name, fields);
        }
        let result = self.variable(signature.and_then(|it| it.output.as_deref()).unwrap_or(""));
        match signature.map(|it| it.role) {
            Some(Role::Function | Role::Constructor) => {
                self.facts.push((name, [&fields[..], &[result]].concat()))
            }
            Some(Role::Relation) => {
                self.facts.push((name, fields));
                return Some(TRUE);
            }
            _ => self.ask(Task::Call(self.computed_by(name)?, fields.into()), result),
        }
        Some(result)
    }

    pub(super) fn computed_by(&self, name: &str) -> Option<Function> {
        Some(self.search.meanings.function(name))
            .filter(|it| matches!(it, Function::Native(_) | Function::Primitive(_)))
    }

    /// Says of the fields that a meaning calls so that they are ops, a constant's bits, or small.
    fn classify(&mut self, meaning: Function, fields: &[Any]) -> Option<()> {
        for (name, &field) in self.search.meanings.field_names(meaning).iter().zip(fields) {
            let kind = match (&**name, self.resolved(field)) {
                ("op", Any::Free(it)) if self.state.variables[it].kind == Kind::Text => Kind::Op,
                ("bits", Any::Free(_)) => Kind::Bits,
                ("n", Any::Free(it)) if self.state.variables[it].kind == Kind::Int => Kind::Few,
                _ => continue,
            };
            let classified = self.fresh(kind);
            self.unify(field, classified)?;
        }
        Some(())
    }

    pub(super) fn term(&mut self, name: &str, fields: &[Any]) -> Vec<Any> {
        let term = self.node(Some(name.into()), fields.into());
        if self.signature(name).is_some_and(|it| it.output.as_deref() == Some("Writes")) {
            self.writes.push(term);
        }
        let all = [&[term], fields].concat();
        if let Some(given) = self.search.meanings.defined("given", name) {
            self.ask(Task::Call(given, all[..].into()), TRUE);
        }
        all
    }

    /// A term that must be well formed, and one that the verifier would pass.
    pub(super) fn matched(&mut self, name: &str, fields: Vec<Any>) -> Option<Any> {
        let (meanings, stated) =
            (&self.search.meanings, self.search.prover.theory.stated.get(name));
        let (way, needs) = (meanings.defined("way", name), meanings.defined("needs", name));
        (self.nodes.len() < MOST_NODES && (needs.is_some() || stated == Some(&Stated::Proposal)))
            .then_some(())?;
        let all = self.term(name, &fields);
        if let Some(way) = way {
            self.ways.push((way, all.clone()));
        } else if let Some(needs) = needs {
            self.classify(needs, &all)?;
            self.ask(Task::Call(needs, all[..].into()), TRUE);
        }
        if let Some(typed) = self.search.meanings.defined("typed", name) {
            self.ask(Task::Call(typed, all[..].into()), TRUE);
        }
        if let ("Const", &[ty, bits]) = (name, &fields[..]) {
            self.ask(Task::Fits([ty, bits]), TRUE);
        }
        if let Some(nth) =
            self.signature(name).and_then(|it| it.inputs.iter().position(|sort| sort == "Space"))
        {
            self.ask(Task::Loop(fields[nth], false), TRUE);
        }
        if name.starts_with("carried-") {
            self.ask(Task::Loop(fields[0], true), TRUE);
        }
        Some(all[0])
    }

    /// Makes a row hold: by what it means, or by a rule that states it.
    fn fact(&mut self, name: &'a str, fields: &[Any], unfolded: usize) -> Option<()> {
        let (search, signature) = (self.search, self.signature(name)?);
        if name == "Carries"
            && !self.stated.is_empty()
            && self.wanted.is_none_or(|_| self.has_wanted)
        {
            return self.pick_row(name, fields);
        }
        let (stated, meaning) =
            (search.prover.theory.stated.get(name), search.meanings.defined("means", name));
        let is_given = signature.is_in_schema || stated == Some(&Stated::Proposal);
        // A user's rule answers for what it states, so no other rule is tried on that.
        let is_trusted =
            |it: &&Source| search.prover.statements[it.number].rule.is_built_in || stated.is_none();
        let is_small = |it: &&Source| {
            !is_given || signature.role == Role::Relation && it.rule.body.len() <= MOST_PREMISES
        };
        let all = search.sources.get(name).map_or(&[][..], Vec::as_slice);
        let own = Vec::from_iter(all.iter().filter(|it| Some(it.number) == self.wanted));
        let sources = match own.is_empty() || self.has_wanted && self.random.bool() {
            true => Vec::from_iter(all.iter().filter(is_trusted).filter(is_small)),
            false => own,
        };
        let is_wanted = sources.first().is_some_and(|it| Some(it.number) == self.wanted);
        let way = search.meanings.defined("way", name);
        if (is_given || way.is_some())
            && !is_wanted
            && (sources.is_empty() || unfolded >= MOST_UNFOLDED || self.chance(75))
        {
            let mut fields = fields.to_vec();
            fields.rotate_right(usize::from(signature.role == Role::Function));
            if let Some(way) = way {
                return self.equate_call(way, &fields, TRUE);
            }
            let Some(meaning) = meaning else {
                return (stated == Some(&Stated::Proposal)).then_some(());
            };
            self.classify(meaning, &fields)?;
            for test in search.meanings.defined("given", name).into_iter().chain([meaning]) {
                self.ask(Task::Call(test, fields[..].into()), TRUE);
            }
            return Some(());
        }
        if let Some(given) = search.meanings.defined("given", name).filter(|_| !is_wanted) {
            self.ask(Task::Call(given, fields.into()), TRUE);
        }
        self.derive(sources, fields, unfolded)
    }

    /// Makes the premises of one of these rules hold, so that it states the row.
    fn derive(
        &mut self,
        mut sources: Vec<&Source<'a>>,
        fields: &[Any],
        unfolded: usize,
    ) -> Option<()> {
        (unfolded < MOST_UNFOLDED).then_some(())?;
        // Most rules that state a fact do not fit the terms at hand, or lead on and on.
        let (saved, nodes, writes, had_wanted) =
            (self.state.clone(), self.nodes.len(), self.writes.len(), self.has_wanted);
        let (rows, stated, spaces) = (self.rows.len(), self.stated.len(), self.style.spaces);
        sources.sort_by_cached_key(|it| self.random.usize(..64) * (1 + it.derived));
        sources.into_iter().find_map(|source| {
            self.unfold(source, fields, unfolded + 1).or_else(|| {
                (self.state, self.has_wanted) = (saved.clone(), had_wanted);
                self.nodes.truncate(nodes);
                self.writes.truncate(writes);
                self.rows.truncate(rows);
                self.stated.truncate(stated);
                self.style.spaces = spaces;
                self.facts.clear();
                self.ways.clear();
                None
            })
        })
    }

    fn unfold(&mut self, source: &Source<'a>, fields: &[Any], unfolded: usize) -> Option<()> {
        self.has_wanted |= Some(source.number) == self.wanted;
        let mut scope = self.premises(source.rule)?;
        for action in &source.rule.head.0 {
            if let Action::Let(_, name, expr) = action {
                let value = self.pattern(expr, &mut scope)?;
                scope.push((name, value));
            }
        }
        for (expr, &field) in source.fields.iter().zip(fields) {
            let own = self.pattern(expr, &mut scope)?;
            self.match_up(own, field)?;
        }
        self.make_facts_true(unfolded)?;
        self.propagate()
    }

    /// Makes a term of each variable that stands for one. A tensor gets arbitrary contents.
    pub(super) fn fill_terms(&mut self) -> Option<()> {
        let mut nth = 0;
        while let Some(&variable) = self.state.variables.get(nth) {
            if let (Kind::Term(sort), None) = (variable.kind, variable.value) {
                let term = self.any_term(sort)?;
                self.unify(Any::Free(nth), term)?;
            }
            nth += 1;
        }
        Some(())
    }

    fn any_term(&mut self, sort: Name) -> Option<Any> {
        if *sort == *"Value" {
            let fields = vec![self.fresh(Kind::Text), self.fresh(Kind::Shape)];
            self.ask(Task::Call(Function::Native(Native::IsType), fields[..1].into()), TRUE);
            return Some(self.node(None, fields));
        }
        let (theory, may_nest) = (&self.search.prover.theory, self.random.u8(..4) == 0);
        let makes_it = |(name, it): &(&String, &Signature)| {
            it.role == Role::Constructor
                && it.output.as_deref() == Some(&*sort)
                && theory.stated.get(*name) == Some(&Stated::Meaning)
                && (may_nest && it.is_in_schema || it.inputs.iter().all(|input| **input != *sort))
        };
        let (name, signature) =
            self.random.choice(Vec::from_iter(theory.signatures.iter().filter(makes_it)))?;
        let fields = signature.inputs.iter().map(|sort| self.variable(sort)).collect();
        self.matched(name, fields)
    }
}
