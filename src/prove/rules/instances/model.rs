//! Evaluates formulas on an instance, whose variables may not all have values yet.

use super::Instance;
use super::meanings::{Clause, Formula, Function, Range};
use super::memory::TABLES;
use super::natives::Native;
use super::values::{Any, Name};
use crate::ir::with_stack;
use crate::lang::{ScalarOp, type_named};

/// Terms may lie in a cycle.
const MOST_DEPTH: usize = 200;
const MOST_TENSORS: i64 = 16;
/// Of the elements of a type.
const SAMPLES: u8 = 8;

/// Why a formula has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stuck {
    /// It needs this variable.
    On(usize),
    /// It needs the contents of tensors, which are drawn last.
    Later,
    /// It has no meaning here, or would take too long.
    Unknown,
}

pub type Outcome<T = Any> = Result<T, Stuck>;

pub struct Node {
    /// `None` for a tensor of arbitrary contents, whose fields are its type, its shape, and maybe its most `reach`.
    pub name: Option<Name>,
    pub fields: Vec<Any>,
}

impl Node {
    pub fn is(&self, name: &str) -> bool {
        self.name.as_deref() == Some(name)
    }
}

impl<'a> Instance<'a> {
    pub(super) fn spend(&mut self, steps: i64) -> Outcome<()> {
        self.fuel -= steps;
        if self.fuel > 0 { Ok(()) } else { Err(Stuck::Unknown) }
    }

    pub(super) fn known(&self, value: Any) -> Outcome {
        match self.resolved(value) {
            Any::Free(variable) => Err(Stuck::On(variable)),
            Any::Unset => Err(Stuck::Unknown),
            known => Ok(known),
        }
    }

    pub(super) fn truth(&mut self, formula: &'a Formula, frame: &mut [Any]) -> Outcome<bool> {
        self.difference = None;
        let value = self.value(formula, frame)?;
        // Only an equation that fails explains why a formula does.
        self.difference.take_if(|_| value != Any::Bool(false));
        match self.known(value)? {
            Any::Bool(holds) => Ok(holds),
            _ => Err(Stuck::Unknown),
        }
    }

    /// It may be a variable.
    pub(super) fn value(&mut self, formula: &'a Formula, frame: &mut [Any]) -> Outcome {
        let (function, arguments) = match formula {
            Formula::Known(value) => return Ok(*value),
            Formula::Slot(slot) => return Ok(frame[*slot]),
            Formula::Let(slot, parts) => {
                frame[*slot] = self.value_or_unset(&parts[0], frame)?;
                return self.value(&parts[1], frame);
            }
            Formula::Quantified(is_each, slot, parts) => {
                return self.quantified(*is_each, *slot, parts, frame).map(Any::Bool);
            }
            Formula::Call(function, arguments) => (*function, &arguments[..]),
        };
        match (function, arguments) {
            (Function::Native(Native::And), _) => self.junction(true, arguments, frame),
            (Function::Native(Native::Or), _) => self.junction(false, arguments, frame),
            (Function::Native(Native::Implies), [given, claim]) => {
                match self.truth(given, frame)? {
                    true => self.value(claim, frame),
                    false => Ok(Any::Bool(true)),
                }
            }
            (Function::Native(Native::Ite), [test, then, otherwise]) => {
                let side = if self.truth(test, frame)? { then } else { otherwise };
                self.value(side, frame)
            }
            (Function::Native(Native::Traps | Native::FoldTraps), [op, ..])
                if let Ok(Any::Text(op)) = self.value(op, frame).and_then(|op| self.known(op))
                    && ScalarOp::named(&op).is_some_and(|op| !op.may_trap()) =>
            {
                Ok(Any::Bool(false))
            }
            _ => {
                let mut values = Vec::with_capacity(arguments.len() + 4);
                for argument in arguments {
                    values.push(match function {
                        Function::Defined(_) => self.value_or_unset(argument, frame)?,
                        _ => self.value(argument, frame)?,
                    });
                }
                self.call(function, values)
            }
        }
    }

    /// For a name in a formula that may be decided without it.
    fn value_or_unset(&mut self, formula: &'a Formula, frame: &mut [Any]) -> Outcome {
        match self.value(formula, frame) {
            Err(Stuck::Unknown) => Ok(Any::Unset),
            outcome => outcome,
        }
    }

    /// One part that decides it is enough, whatever the others need.
    fn junction(&mut self, unit: bool, parts: &'a [Formula], frame: &mut [Any]) -> Outcome {
        let mut outcome = Ok(Any::Bool(unit));
        for part in parts {
            match self.truth(part, frame) {
                Ok(holds) if holds == unit => {}
                Ok(holds) => return Ok(Any::Bool(holds)),
                Err(stuck) => outcome = Err(outcome.err().map_or(stuck, |other| stuck.min(other))),
            }
        }
        outcome
    }

    fn quantified(
        &mut self,
        is_each: bool,
        slot: usize,
        (range, body): &'a (Range, Formula),
        frame: &mut [Any],
    ) -> Outcome<bool> {
        // What holds whatever the variable is needs no list of its values.
        frame[slot] = Any::Unset;
        let is_worth_asking = match range {
            Range::Sort(sort) => !matches!(&**sort, "Env" | "Space" | "Point"),
            _ => matches!(body, Formula::Call(Function::Native(Native::Not), _)),
        };
        if is_worth_asking && self.truth(body, frame) == Ok(is_each) {
            return Ok(is_each);
        }
        let (values, is_all) = match range {
            Range::Sort(sort) => self.domain(sort)?,
            Range::Of(ty) => {
                let ty = self.value(ty, frame)?;
                let Any::Text(ty) = self.known(ty)? else { return Err(Stuck::Unknown) };
                let cells = (0..SAMPLES).map(|nth| self.drawn(type_named(&ty)?, 3, nth));
                (cells.collect::<Option<_>>().ok_or(Stuck::Unknown)?, false)
            }
            Range::In(end) | Range::Below(end) => {
                let end = self.value(end, frame)?;
                (Self::below(self.known(end)?).ok_or(Stuck::Unknown)?, true)
            }
        };
        let mut outcome = if is_all { Ok(is_each) } else { Err(Stuck::Unknown) };
        for value in values {
            frame[slot] = value;
            match self.truth(body, frame) {
                Ok(holds) if holds == is_each => {}
                Err(Stuck::Unknown) if self.fuel > 0 => outcome = Err(Stuck::Unknown),
                decided => return decided,
            }
        }
        outcome
    }

    /// The points of a box, or the numbers before one.
    fn below(end: Any) -> Option<Vec<Any>> {
        match end {
            Any::Int(end @ ..1000) => Some((0..end).map(Any::Int).collect()),
            Any::Numbers(sizes) => {
                Some((0..sizes.count()?).map(|it| Any::Numbers(sizes.point_at(it))).collect())
            }
            _ => None,
        }
    }

    /// Values of a sort, and whether no other could matter.
    fn domain(&mut self, sort: &str) -> Outcome<(Vec<Any>, bool)> {
        let world = &self.state.world;
        Ok(match sort {
            "Env" => (world.envs.iter().map(|&env| Any::Env(env)).collect(), true),
            // A variable may yet bring in another loop.
            "Space" if self.contents.is_none() => return Err(Stuck::Later),
            "Space" => (world.loops.iter().map(|&space| Any::Space(space)).collect(), true),
            "Text" => (["i32", "f32"].map(|ty| Any::Text(ty.into())).into(), false),
            "Shape" => (self.in_use().filter(|it| matches!(it, Any::Shape(_))).collect(), false),
            "Point" => (self.written_points()?, true),
            _ => (vec![], false),
        })
    }

    /// Those of every tensor that is written to. Only the meanings of writes ask for any point at all.
    fn written_points(&mut self) -> Outcome<Vec<Any>> {
        self.contents.ok_or(Stuck::Later)?;
        let (mut points, destination) = (vec![], Function::Declared("destination".into()));
        for term in self.writes.clone() {
            let shape = self.call(destination, vec![term])?;
            let Any::Shape(shape) = self.known(shape)? else { return Err(Stuck::Unknown) };
            for &env in &self.state.world.envs {
                let sizes = self.state.world.sizes(&shape, env).map(Any::Numbers);
                for point in sizes.and_then(Self::below).ok_or(Stuck::Unknown)? {
                    points.extend((!points.contains(&point)).then_some(point));
                }
            }
        }
        Ok(points)
    }

    pub(super) fn call(&mut self, function: Function, mut arguments: Vec<Any>) -> Outcome {
        self.spend(1)?;
        match function {
            Function::Defined(nth) => {
                let definition = &self.search.meanings.definitions[nth];
                arguments.resize(definition.slots, Any::Unset);
                self.value(&definition.body, &mut arguments)
            }
            Function::Declared(name) => self.declared(name, &arguments),
            // Only a goal makes a term before then, so that it is made once.
            Function::Make(_) if self.contents.is_none() => Err(Stuck::Later),
            Function::Make(name) if !TABLES.contains(&&*name) => {
                Ok(self.node(Some(name), arguments))
            }
            Function::Native(Native::Tensor) => self.tensor(arguments[0]).ok_or(Stuck::Unknown),
            Function::Native(end @ (Native::AccessSource | Native::AccessShape))
                if let Some(ends) = self.ends_of(arguments[0]) =>
            {
                Ok(ends[usize::from(end == Native::AccessShape)])
            }
            _ => {
                for argument in &mut arguments {
                    *argument = self.known(*argument)?;
                }
                match function {
                    Function::Native(native) => self.native(native, &arguments),
                    Function::Primitive(nth) => {
                        self.primitive(nth, &arguments).ok_or(Stuck::Unknown)
                    }
                    _ => Err(Stuck::Unknown),
                }
            }
        }
    }

    /// The tensor of a chosen program that has this number. A variable gets a new number.
    fn tensor(&mut self, number: Any) -> Option<Any> {
        if let Any::Free(_) = self.resolved(number) {
            self.unify(number, Any::Int(self.state.tensors.len() as i64))?;
        }
        let Any::Int(number @ 0..MOST_TENSORS) = self.resolved(number) else { return None };
        while self.state.tensors.len() as i64 <= number {
            let tensor = self.variable("Value");
            self.state.tensors.push(tensor);
        }
        Some(self.state.tensors[number as usize])
    }

    pub(super) fn declared(&mut self, name: Name, arguments: &[Any]) -> Outcome {
        let first = self.known(*arguments.first().ok_or(Stuck::Unknown)?)?;
        let key = match (&*name, first, &arguments[1..]) {
            ("elem", Any::Term(term), &[Any::Env(env), Any::Numbers(point)]) => {
                Some((term, env, point))
            }
            _ => None,
        };
        if let Some(key) = &key {
            self.contents.ok_or(Stuck::Later)?;
            if let Some(&known) = self.elements.get(key) {
                return known;
            }
        } else if self.search.meanings.namers.contains(&name) {
            return Ok(self.node(Some(name), arguments.into()));
        }
        let outcome = match (first, &*name, key) {
            (Any::Term(term), ..) if self.nodes[term].name.is_some() => {
                self.by_clause(name, arguments)
            }
            (Any::Term(term), "element", _) => Ok(self.nodes[term].fields[0]),
            (Any::Term(term), "shape", _) => Ok(self.nodes[term].fields[1]),
            (.., Some((leaf, env, point))) => {
                self.arbitrary(leaf, env, point).ok_or(Stuck::Unknown)
            }
            _ => self.by_clause(name, arguments),
        };
        self.elements.extend(key.map(|key| (key, outcome)));
        outcome
    }

    fn by_clause(&mut self, name: Name, arguments: &[Any]) -> Outcome {
        (self.depth < MOST_DEPTH).then_some(()).ok_or(Stuck::Unknown)?;
        self.depth += 1;
        let outcome = with_stack(|| {
            let (clause, mut frame) = self.clause(name, arguments)?;
            self.value(&clause.value, &mut frame)
        });
        self.depth -= 1;
        outcome
    }

    /// One whose guards hold, and its frame.
    pub(super) fn clause(
        &mut self,
        name: Name,
        arguments: &[Any],
    ) -> Outcome<(&'a Clause, Vec<Any>)> {
        let term = match self.known(*arguments.first().ok_or(Stuck::Unknown)?)? {
            Any::Term(term) => Some(term),
            _ => None,
        };
        let (owner, mut stuck) = (term.and_then(|term| self.nodes[term].name), Stuck::Unknown);
        let all = &self.search.meanings.clauses;
        'clauses: for clause in
            all.get(&(name, owner)).or(all.get(&(name, None))).into_iter().flatten()
        {
            let mut frame = vec![Any::Unset; clause.slots];
            let fields = term.map_or(&[][..], |term| &self.nodes[term].fields);
            for (&slot, &value) in
                clause.fields.iter().zip(fields).chain(clause.arguments.iter().zip(arguments))
            {
                frame[slot] = value;
            }
            for guard in &clause.guards {
                match self.truth(guard, &mut frame) {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(own) => stuck = stuck.min(own),
                }
                continue 'clauses;
            }
            return Ok((clause, frame));
        }
        Err(stuck)
    }
}
