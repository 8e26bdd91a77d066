//! Solves what a rule's premises ask of its variables: equations bind them, and the rest waits for them.

use super::Instance;
use super::cells::typings;
use super::meanings::{Formula, Function};
use super::model::{Node, Stuck};
use super::natives::Native;
use super::values::{Any, Name, World};
use crate::lang::{Shape, type_named};
use std::rc::Rc;

pub const TRUE: Any = Any::Bool(true);

/// What may be drawn for a variable. Where two variables are made one, the later kind holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Only a function gives it a value.
    Computed,
    Bool,
    Int,
    /// A depth, or another small number.
    Few,
    /// One of a shape's.
    Size,
    Bits,
    Real,
    Text,
    Op,
    Index,
    Shape,
    /// With the variable for its source. That for its shape is the next.
    Access(usize),
    Space,
    Tile,
    Term(Name),
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub kind: Kind,
    pub value: Option<Any>,
}

#[derive(Clone)]
pub enum Task<'a> {
    Formula(&'a Formula, Rc<[Any]>),
    Call(Function, Rc<[Any]>),
    /// An op, its result's type and its operands'.
    Typed(Rc<[Any]>),
    /// A constant's type and bits.
    Fits([Any; 2]),
    /// The space is that of a loop, and if asked that of a serial one whose trips are counted.
    Loop(Any, bool),
}

/// The task must give the result.
#[derive(Clone)]
pub struct Goal<'a> {
    pub task: Task<'a>,
    pub result: Any,
    /// Unless it is to be tried whenever anything changes.
    pub waits: Option<Stuck>,
}

/// What a draw that fails must undo.
#[derive(Clone)]
pub struct State<'a> {
    pub variables: Vec<Variable>,
    pub goals: Vec<Goal<'a>>,
    pub world: World,
    /// By number, those of a chosen program.
    pub tensors: Vec<Any>,
    /// Counts the changes.
    pub bound: usize,
    /// How many more pairs of different terms may be taken to lie in one class.
    pub joins: u8,
}

impl<'a> Instance<'a> {
    pub(super) fn fresh(&mut self, kind: Kind) -> Any {
        self.state.variables.push(Variable { kind, value: None });
        Any::Free(self.state.variables.len() - 1)
    }

    pub(super) fn node(&mut self, name: Option<Name>, fields: Vec<Any>) -> Any {
        self.nodes.push(Node { name, fields });
        Any::Term(self.nodes.len() - 1)
    }

    pub(super) fn resolved(&self, mut value: Any) -> Any {
        while let Any::Free(variable) = value
            && let Some(next) = self.state.variables[variable].value
        {
            value = next;
        }
        value
    }

    /// The source and the shape of an access that has no value yet.
    pub(super) fn ends_of(&self, access: Any) -> Option<[Any; 2]> {
        let Any::Free(variable) = self.resolved(access) else { return None };
        let Kind::Access(source) = self.state.variables[variable].kind else { return None };
        Some([Any::Free(source), Any::Free(source + 1)])
    }

    pub(super) fn in_use(&self) -> impl Iterator<Item = Any> {
        self.state.variables.iter().filter_map(|variable| variable.value)
    }

    pub(super) fn unify(&mut self, a: Any, b: Any) -> Option<()> {
        let (a, b) = (self.resolved(a), self.resolved(b));
        let kind = |variable: usize| self.state.variables[variable].kind;
        let (variable, value) = match (a, b) {
            (Any::Unset, _) | (_, Any::Unset) => return None,
            _ if a == b => return Some(()),
            (Any::Free(first), Any::Free(second)) if kind(first) > kind(second) => (second, a),
            (Any::Free(variable), value) | (value, Any::Free(variable)) => (variable, value),
            (Any::Term(first), Any::Term(second)) => {
                // They may lie in a cycle.
                self.spend(4).ok().filter(|()| self.depth < 40)?;
                let are_alike = self.nodes[first].name? == self.nodes[second].name?;
                if self.state.joins > 0 && self.is_matching && (!are_alike || self.chance(15)) {
                    return self.join([first, second]);
                }
                are_alike.then_some(())?;
                let fields = [first, second].map(|term| self.nodes[term].fields.clone());
                self.depth += 1;
                let outcome =
                    fields[0].iter().zip(&fields[1]).try_for_each(|(&a, &b)| self.unify(a, b));
                self.depth -= 1;
                return outcome;
            }
            _ => return None,
        };
        let own = self.ends_of(Any::Free(variable));
        self.state.world.notice(value)?;
        self.state.variables[variable].value = Some(value);
        self.state.bound += 1;
        let ends = match value {
            Any::Access(access) => Some([access.source, access.shape].map(Any::Shape)),
            _ => self.ends_of(value),
        };
        own.into_iter()
            .flatten()
            .zip(ends.into_iter().flatten())
            .try_for_each(|(a, b)| self.unify(a, b))
    }

    pub(super) fn ask(&mut self, task: Task<'a>, result: Any) {
        self.state.goals.push(Goal { task, result, waits: None });
    }

    /// Tries the goals until none gets further. `None` if one fails.
    pub(super) fn propagate(&mut self) -> Option<()> {
        // Quantifiers cost most, so they wait until nothing else gets further.
        let mut takes_all = false;
        loop {
            let before = self.state.bound;
            self.spend(1 + self.state.goals.len() as i64 / 4).ok()?;
            for goal in std::mem::take(&mut self.state.goals) {
                match goal.waits {
                    Some(Stuck::On(it)) if self.state.variables[it].value.is_none() => {
                        self.state.goals.push(goal)
                    }
                    Some(Stuck::Later) if self.contents.is_none() => self.state.goals.push(goal),
                    _ if !takes_all
                        && matches!(goal.task, Task::Formula(Formula::Quantified(..), _)) =>
                    {
                        self.state.goals.push(goal)
                    }
                    _ => self.pursue(goal)?,
                }
            }
            if self.state.bound == before && takes_all {
                return Some(());
            }
            takes_all = self.state.bound == before;
        }
    }

    fn pursue(&mut self, goal: Goal<'a>) -> Option<()> {
        let is_met = match &goal.task {
            Task::Formula(formula, frame) => {
                return self.equate(formula, &mut frame.to_vec(), goal.result);
            }
            Task::Call(function, arguments) => {
                return self.equate_call(*function, arguments, goal.result);
            }
            Task::Typed(words) => self.type_op(words)?,
            Task::Fits(fields) => match fields.map(|it| self.resolved(it)) {
                [Any::Text(ty), Any::Int(bits)] => {
                    let width = type_named(&ty)?.width()?;
                    (bits as u64).checked_shr(width).is_none_or(|rest| rest == 0).then_some(true)?
                }
                _ => false,
            },
            &Task::Loop(space, is_counted) => match self.resolved(space) {
                Any::Space(space) => (!space.counts().is_empty()
                    && (space.is_counted() || !is_counted))
                    .then_some(true)?,
                _ => false,
            },
        };
        self.state.goals.extend((!is_met).then_some(goal));
        Some(())
    }

    /// Binds the types that all of an op's typings agree on. Returns whether it knows them all.
    fn type_op(&mut self, words: &[Any]) -> Option<bool> {
        let op = match self.resolved(words[0]) {
            Any::Text(op) => op,
            Any::Free(variable) => {
                self.state.variables[variable].kind = Kind::Op;
                return Some(false);
            }
            _ => return None,
        };
        let words = Vec::from_iter(words[1..].iter().map(|&word| self.resolved(word)));
        let known = Vec::from_iter(
            words
                .iter()
                .map(|word| if let Any::Text(ty) = word { Some(type_named(ty)) } else { None }),
        );
        let fits = |types: &&Vec<_>| {
            let agrees = |nth: usize| {
                let first = words.iter().position(|word| *word == words[nth]).unwrap_or(nth);
                known[nth].map_or(types[first] == types[nth], |ty| ty == Some(types[nth]))
            };
            types.len() == words.len() && (0..words.len()).all(agrees)
        };
        let all = Vec::from_iter(typings(op).iter().filter(fits));
        let first = all.first()?;
        self.fuel -= 8;
        for (nth, &word) in words.iter().enumerate() {
            if known[nth].is_none() && all.iter().all(|types| types[nth] == first[nth]) {
                self.unify(word, Any::Text(first[nth].to_string().as_str().into()))?;
            }
        }
        Some(all.len() == 1)
    }

    /// Makes a formula have this value, or leaves goals that will.
    fn equate(&mut self, formula: &'a Formula, frame: &mut [Any], result: Any) -> Option<()> {
        use Native::{And, Equal, Implies, Ite, Or};
        let waits = match (formula, result == TRUE) {
            (Formula::Call(Function::Native(And), parts), true) => {
                return parts.iter().try_for_each(|part| self.equate(part, frame, TRUE));
            }
            (Formula::Call(Function::Native(Equal), sides), true) if self.contents.is_none() => {
                let shared = self.fresh(Kind::Computed);
                return sides.iter().try_for_each(|side| self.equate(side, frame, shared));
            }
            (Formula::Let(slot, parts), _) => {
                frame[*slot] = self.named(&parts[0], frame)?;
                return self.equate(&parts[1], frame, result);
            }
            (Formula::Call(Function::Native(Ite | Implies), parts), _) => {
                match self.truth(&parts[0], frame) {
                    Ok(holds) => {
                        return match parts.get(if holds { 1 } else { 2 }) {
                            Some(side) => self.equate(side, frame, result),
                            None => self.unify(TRUE, result),
                        };
                    }
                    Err(stuck) => stuck,
                }
            }
            (Formula::Call(function, arguments), _)
                if !matches!(function, Function::Native(And | Or)) =>
            {
                let arguments =
                    arguments.iter().map(|it| self.named(it, frame)).collect::<Option<Vec<_>>>()?;
                return self.equate_call(*function, &arguments, result);
            }
            _ => match self.value(formula, frame) {
                Ok(value) => return self.unify(value, result),
                Err(stuck) => stuck,
            },
        };
        (waits != Stuck::Unknown).then_some(())?;
        self.state.goals.push(Goal {
            task: Task::Formula(formula, frame[..].into()),
            result,
            waits: Some(waits),
        });
        Some(())
    }

    /// A formula's value, or a variable that will have it.
    fn named(&mut self, formula: &'a Formula, frame: &mut [Any]) -> Option<Any> {
        self.value(formula, frame).ok().or_else(|| {
            let result = self.fresh(Kind::Computed);
            self.equate(formula, frame, result).map(|()| result)
        })
    }

    pub(super) fn equate_call(
        &mut self,
        function: Function,
        arguments: &[Any],
        result: Any,
    ) -> Option<()> {
        if let Function::Defined(nth) = function {
            let (definition, mut frame) =
                (&self.search.meanings.definitions[nth], arguments.to_vec());
            frame.resize(definition.slots, Any::Unset);
            return self.equate(&definition.body, &mut frame, result);
        }
        match function {
            _ if self.contents.is_some() => {}
            Function::Native(Native::IsTyped) => {
                return self.pursue(Goal {
                    task: Task::Typed(arguments.into()),
                    result,
                    waits: None,
                });
            }
            Function::Native(Native::PickRow) => {
                let Any::Text(table) = arguments[0] else { return None };
                return self.pick_row(&table, &arguments[1..]);
            }
            Function::Make(name) => {
                let term = self.matched(&name, arguments.into())?;
                return self.unify(term, result);
            }
            Function::Way(name) => {
                let way = self.random.choice(&self.search.meanings.ways[&name])?;
                let own = way.sorts.iter().map(|sort| self.variable(sort));
                let all = Vec::from_iter(arguments.iter().copied().chain(own));
                let was_matching = std::mem::replace(&mut self.is_matching, true);
                let outcome = self.equate_call(Function::Defined(way.definition), &all, result);
                self.is_matching = was_matching;
                return outcome;
            }
            _ => {}
        }
        let mut waits = match self.call(function, arguments.into()) {
            Ok(value) => return self.unify(value, result),
            Err(Stuck::Unknown) => return None,
            Err(stuck) => Some(stuck),
        };
        match (function, waits) {
            (Function::Declared(name), Some(Stuck::On(_)))
                if let Ok((clause, mut frame)) = self.clause(name, arguments) =>
            {
                self.spend(4).ok().filter(|()| self.depth < 40)?;
                self.depth += 1;
                let outcome = self.equate(&clause.value, &mut frame, result);
                self.depth -= 1;
                return outcome;
            }
            (Function::Native(Native::ShapeConcat), _) => {
                waits = None;
                self.split([arguments[0], arguments[1], result])?;
            }
            _ => {}
        }
        self.state.goals.push(Goal { task: Task::Call(function, arguments.into()), result, waits });
        Some(())
    }

    /// The whole of two shapes, and one of them, give the other.
    fn split(&mut self, shapes: [Any; 3]) -> Option<()> {
        let (rest, sizes) = match shapes.map(|it| self.resolved(it)) {
            [Any::Shape(front), rest, Any::Shape(whole)] => {
                (rest, Shape::of(whole.strip_prefix(&front[..])?))
            }
            [rest, Any::Shape(back), Any::Shape(whole)] => {
                (rest, Shape::of(whole.strip_suffix(&back[..])?))
            }
            _ => return Some(()),
        };
        self.unify(rest, Any::Shape(sizes))
    }
}
