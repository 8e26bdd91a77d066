//! Runs the terms of an encoded function, as `memory.smt2` reads them.

use super::events::{Event, MEMORIES, SIZE, location};
use super::values::{Any, Cell, Env, apply};
use crate::ir::{MemRef, Type};
use crate::lang::{Position, ScalarOp, Shape, Source, Space, type_named};
use egglog::Value;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// A table's name, and its row as the table's meaning takes it.
pub type Fact = (String, Vec<Any>);

/// What is true after a term.
#[derive(Clone, Default)]
struct Run {
    /// An op's results, and then memory if it has effects. Any other term has only its own value.
    data: Vec<Any>,
    /// Each event since the block began, and the number of its op.
    ran: Vec<(i64, Event)>,
}

pub struct Machine {
    source: Source,
    pub facts: Vec<Fact>,
    /// The constructor and the fields of each class, and its first place among the function's terms.
    terms: FxHashMap<Value, (Fact, Option<Position>)>,
    /// The first argument's elements.
    input: Vec<i64>,
    runs: RefCell<FxHashMap<(Value, Env), Rc<Run>>>,
}

const OPAQUE: [&str; 12] = [
    "Const", "Op", "Get", "Param", "Entry", "For", "Carried", "If", "Load", "Store", "Nil", "Cons",
];
/// What is past the end of a list.
const NOTHING: Any = Any::Bool(false);

fn number(data: &Any) -> i64 {
    if let Any::Cell(Cell(_, Some(bits))) = data { *bits as i64 } else { panic!("{data:?}") }
}

/// Where a location lies in memory, which is a list of numbers.
fn slot(location: &[i64]) -> usize {
    (location[0] * 2 * SIZE + location[1]) as usize
}

impl Machine {
    pub fn new(source: Source, facts: Vec<Fact>, input: Vec<i64>) -> Self {
        let mut terms = FxHashMap::default();
        for (name, row) in facts.iter().filter(|(name, _)| OPAQUE.contains(&name.as_str())) {
            let Any::Class(class) = row[0] else { continue };
            let position = facts.iter().find_map(|(name, own)| match own[..] {
                [_, Any::Int(position)] if name == "input-term" && own[0] == row[0] => {
                    Some(position)
                }
                _ => None,
            });
            terms
                .insert(class, ((name.clone(), row[1..].to_vec()), position.map(|it| it as usize)));
        }
        Self { source, facts, terms, input, runs: RefCell::default() }
    }

    /// A result that no term names is a list of its op and its number.
    fn term<'a>(&'a self, value: &'a Any) -> (&'a str, &'a [Any]) {
        match value {
            Any::Class(class) if let Some(((name, fields), _)) = self.terms.get(class) => {
                (name, fields)
            }
            Any::List(fields) => ("Get", fields),
            _ => ("", &[]),
        }
    }

    fn position(&self, value: &Any) -> Option<Position> {
        if let Any::Class(class) = value { self.terms.get(class)?.1 } else { None }
    }

    fn space(&self, value: &Any) -> Option<Space> {
        Some(self.source.terms[self.position(value)?].space)
    }

    fn items(&self, list: &Any) -> Vec<Any> {
        let ("Cons", [first, rest]) = self.term(list) else { return vec![] };
        [vec![first.clone()], self.items(rest)].concat()
    }

    fn find(&self, name: &str, fields: &[Any]) -> Option<Any> {
        let mut rows =
            self.facts.iter().filter(|(own, row)| own == name && row[1..].starts_with(fields));
        Some(rows.next()?.1[0].clone())
    }

    fn has_effects(&self, op: &Any) -> bool {
        self.position(op).and_then(|it| self.source.opcode_at(it)).is_some_and(|it| it.ordered)
    }

    fn state_of(&self, op: &Any) -> Option<Any> {
        match Some(self.term(op)).filter(|_| self.has_effects(op))? {
            ("Load" | "Store", [state, ..]) => Some(state.clone()),
            ("For" | "If", [_, _, before, ..]) => self.items(before).pop(),
            (_, fields) => self.items(&fields[2]).into_iter().next(),
        }
    }

    /// What the body of a loop, or each side of a branch, passes on.
    fn ends(&self, op: &Any) -> Vec<Vec<Any>> {
        let ("For" | "If", [_, _, _, ends @ ..]) = self.term(op) else { return vec![] };
        ends.iter().map(|end| self.items(end)).collect()
    }

    /// The loop or the branch that has this block.
    fn owner(&self, space: Space) -> Option<Any> {
        let has_block = |op: &Any| {
            let opcode = self.position(op).and_then(|it| self.source.opcode_at(it));
            opcode.is_some_and(|it| it.blocks.iter().any(|block| block.space == space))
        };
        let ops = self.facts.iter().filter(|(name, _)| name == "For" || name == "If");
        ops.map(|(_, row)| row[0].clone()).find(has_block)
    }

    fn ops_before(&self, state: &Any) -> i64 {
        let Some(before) = self.state_of(state) else { return 0 };
        let inside: i64 =
            self.ends(state).iter().map(|end| self.ops_before(&end[end.len() - 1])).sum();
        self.ops_before(&before)
            + inside
            + i64::from(matches!(self.term(state).0, "Load" | "Store"))
    }

    fn data(&self, value: &Any, env: &Env) -> Any {
        self.run(value, env).data.last().cloned().unwrap_or(NOTHING)
    }

    fn all_data(&self, values: &[Any], env: &Env) -> Vec<Any> {
        values.iter().map(|it| self.data(it, env)).collect()
    }

    /// What a loop carries into this trip.
    fn carried(&self, op: &Any, env: &Env, trip: i64) -> Vec<Any> {
        let (_, [Any::Space(space), _, inits, nexts]) = self.term(op) else { panic!("no loop") };
        match trip {
            0 => self.all_data(&self.items(inits), env),
            _ => self.all_data(&self.items(nexts), &env.enter(*space, trip - 1)),
        }
    }

    fn bounds(&self, op: &Any, env: &Env) -> Vec<i64> {
        self.all_data(&self.items(&self.term(op).1[1]), env).iter().map(number).collect()
    }

    fn run(&self, value: &Any, env: &Env) -> Rc<Run> {
        let Any::Class(class) = *value else { return self.step(value, env).into() };
        let known = self.runs.borrow().get(&(class, env.clone())).cloned();
        known.unwrap_or_else(|| {
            let run = Rc::new(self.step(value, env));
            self.runs.borrow_mut().insert((class, env.clone()), run.clone());
            run
        })
    }

    fn step(&self, value: &Any, env: &Env) -> Run {
        let state = self.state_of(value);
        let mut ran = state.as_ref().map_or(vec![], |it| self.run(it, env).ran.clone());
        let (first, heap) =
            state.map_or((0, NOTHING), |it| (self.ops_before(&it), self.data(&it, env)));
        let mut take_in = |end: &[Any], env: &Env, skipped: i64| {
            let inner = self.run(&end[end.len() - 1], env);
            ran.extend(inner.ran.iter().map(|(nth, it)| (first + skipped + nth, it.clone())));
        };
        let data = match self.term(value) {
            ("Const", [Any::Text(ty), Any::Int(bits)]) => {
                vec![Any::Cell(Cell(type_named(ty).unwrap(), Some(*bits as u64)))]
            }
            ("Get", [op, Any::Int(nth)]) => {
                // A branch passes its state on as it does its results.
                let is_result =
                    |it: &Any| !matches!(it, Any::Numbers(_)) || self.term(op).0 == "If";
                Vec::from_iter(self.run(op, env).data.get(*nth as usize).cloned().filter(is_result))
            }
            ("Param", &[Any::Space(space), Any::Int(nth)]) => vec![match self.owner(space) {
                Some(op) => {
                    let bounds = self.bounds(&op, env);
                    Any::Cell(Cell(
                        Type::index(),
                        Some((bounds[0] + env.trip(space) * bounds[2]) as u64),
                    ))
                }
                None => Any::Memory(MEMORIES[nth as usize]),
            }],
            ("Carried", &[Any::Space(space), Any::Int(nth)]) => {
                vec![
                    self.carried(&self.owner(space).unwrap(), env, env.trip(space))
                        .remove(nth as usize),
                ]
            }
            ("Entry", &[Any::Space(space)]) => vec![match self.owner(space) {
                Some(op) if self.term(&op).0 == "For" => {
                    self.carried(&op, env, env.trip(space)).pop().unwrap()
                }
                Some(op) => self.data(&self.state_of(&op).unwrap(), env),
                None => Any::Numbers([&self.input[..], &[0; 2 * SIZE as usize]].concat()),
            }],
            ("For", &[Any::Space(space), ..]) => {
                let bounds = self.bounds(value, env);
                let trips = (bounds[0]..bounds[1]).step_by(bounds[2] as usize).count() as i64;
                (0..trips)
                    .for_each(|trip| take_in(&self.ends(value)[0], &env.enter(space, trip), 0));
                self.carried(value, env, trips)
            }
            ("If", [_, condition, ..]) => {
                let (ends, side) = (self.ends(value), 1 - number(&self.data(condition, env)));
                take_in(&ends[side as usize], env, side * self.ops_before(ends[0].last().unwrap()));
                self.all_data(&ends[side as usize], env)
            }
            (name @ ("Load" | "Store"), [_, stored @ .., memref, at]) => {
                let (Any::Memory(memory), Any::Numbers(mut heap)) = (self.data(memref, env), heap)
                else {
                    panic!("no memref")
                };
                let place = location(memory, &[number(&self.data(&self.items(at)[0], env))]);
                stored.iter().for_each(|it| heap[slot(&place)] = number(&self.data(it, env)));
                let found = Any::Cell(Cell(Type::int(8), Some(heap[slot(&place)] as u64)));
                ran.push((
                    first,
                    Event::new(self.space(value).unwrap(), env, place, name == "Store"),
                ));
                (name == "Load").then_some(found).into_iter().chain([Any::Numbers(heap)]).collect()
            }
            ("Op", [_, Any::Int(opcode), operands]) => match &self.source.opcodes[*opcode as usize]
                .template
            {
                op if op.is(MemRef::Alloca) => vec![Any::Memory(MEMORIES[2]), heap],
                op if let Some(scalar) = ScalarOp::of(op) => {
                    let (ty, operands) =
                        (op.results[0].ty(), self.all_data(&self.items(operands), env));
                    vec![Any::Cell(apply(&scalar.to_string(), &ty.to_string(), &operands).unwrap())]
                }
                _ => vec![heap],
            },
            _ => vec![],
        };
        Run { data, ran }
    }

    pub fn result(&self) -> Any {
        let returned = self.find("Op", &[Any::Text("func.return".into())]).unwrap();
        self.data(&self.items(&self.term(&returned).1[2])[1], &Env::default())
    }

    /// What the variables of these sorts range over.
    pub fn domains(&self, envs: &[Env]) -> [(&'static str, Vec<Any>); 3] {
        let values = Vec::from_iter(
            self.facts.iter().filter(|it| it.0 == "input-term").map(|it| it.1[0].clone()),
        );
        let mut events = vec![];
        for run in values.iter().flat_map(|value| envs.iter().map(|env| self.run(value, env))) {
            let all = run.ran.iter().map(|(_, event)| Any::Event(event.clone()));
            all.for_each(|it| events.extend((!events.contains(&it)).then_some(it)));
        }
        let places =
            [0, 2].map(|nth| (0..4).map(move |at| Any::Numbers(location(MEMORIES[nth], &[at]))));
        [("Value", values), ("Event", events), ("Location", places.into_iter().flatten().collect())]
    }

    /// The functions that `memory.smt2` declares. `Any::Memory` is also the tensor that a memref holds.
    pub fn declared(&self, name: &str, arguments: &[Any]) -> Option<Any> {
        use Any::{Bool, Env as E, Int, List, Memory, Numbers as N, Space as Sp, Text};
        let field = |op: &Any, nth: usize| self.term(op).1[nth].clone();
        let from_last = |op: &Any, nth: usize| self.term(op).1.iter().nth_back(nth).cloned();
        let item =
            |list: &Any, nth: i64| self.items(list).get(nth as usize).cloned().unwrap_or(NOTHING);
        Some(match (name, arguments) {
            ("@Get", [_, _]) => self.find("Get", arguments).unwrap_or(List(arguments.to_vec())),
            ("@Entry", [_]) => self.find("Entry", arguments)?,
            ("data", [value, E(env)]) => self.data(value, env),
            ("held", [memref]) => self.data(memref, &Env::default()),
            ("shape", [Memory(_)]) => Any::Shape(Shape::of(&[SIZE.into()])),
            ("shape", [_]) => Any::Shape(Shape::of(&[])),
            ("element", [Memory(_)]) => Text("i8".into()),
            ("element", [value]) => Text(match self.data(value, &Env::default()) {
                Any::Cell(Cell(ty, _)) => ty.to_string(),
                _ => String::new(),
            }),
            ("elem", [value, E(env), _]) => self.data(value, env),
            ("list-data", [list, E(env)]) => List(self.all_data(&self.items(list), env)),
            ("nothing", []) => List(vec![]),
            ("listed", [first, List(rest)]) => List([std::slice::from_ref(first), rest].concat()),
            ("rest-of", [List(all)]) => List(all[1..].to_vec()),
            ("items", [list]) => Int(self.items(list).len() as i64),
            ("has-state", &[Sp(space)]) => {
                let mut ops = self.terms.keys().map(|&class| Any::Class(class));
                Bool(ops.any(|op| self.has_effects(&op) && self.space(&op) == Some(space)))
            }
            ("item", [list, Int(nth)]) => item(list, *nth),
            ("point-of", [List(all)]) => N(all.iter().map(number).collect()),
            ("stored", [N(heap), N(place)]) => {
                Any::Cell(Cell(Type::int(8), Some(heap[slot(place)] as u64)))
            }
            ("location", [Memory(memory), N(point)]) => N(location(*memory, point)),
            ("subscripts-at", [Memory(memory), N(at)]) => {
                N(vec![at[1] - location(*memory, &[])[1]])
            }
            ("has-effects", [op]) => Bool(self.has_effects(op)),
            ("has-blocks-of-its-own", [op]) => {
                Bool(!self.source.opcode_at(self.position(op)?)?.blocks.is_empty())
            }
            ("state-of", [op]) => self.state_of(op)?,
            ("operands-of", [op, E(env)]) => List(match self.term(op) {
                ("Op", [.., operands]) => self.all_data(&self.items(operands)[1..], env),
                (_, [_, others @ .., at]) => {
                    self.all_data(&[others, &self.items(at)].concat(), env)
                }
                _ => return None,
            }),
            ("memref-of", [op]) => from_last(op, 1)?,
            ("subscripts-of", [op]) => from_last(op, 0)?,
            ("ran", [state, E(env), Int(nth), Any::Event(event)]) => {
                Bool(self.run(state, env).ran.iter().any(|it| (&it.0, &it.1) == (nth, event)))
            }
            ("ops-before", [state]) => Int(self.ops_before(state)),
            ("state-after", &[Sp(space)]) => self.owner(space)?,
            ("state-before", &[Sp(space)]) => self.state_of(&self.owner(space)?)?,
            ("state-at-end", &[Sp(space)]) => self.ends(&self.owner(space)?).pop()?.pop()?,
            ("is-in-body", [state, Sp(space)]) => Bool(
                self.space(state) == Some(*space)
                    && (self.has_effects(state) || self.term(state).0 == "Entry"),
            ),
            ("is-always-reached", [op, Sp(space)]) => Bool(self.space(op) == Some(*space)),
            ("is-speculable", [_]) => Bool(true),
            ("body", [op]) => field(op, 0),
            ("bounds-of" | "condition-of", [op]) => field(op, 1),
            ("inits-of", [op]) => field(op, 2),
            ("brought", [result, Int(way)]) => {
                let (_, [op, Int(nth)]) = self.term(result) else { return None };
                item(&field(op, 3 + *way as usize), *nth)
            }
            _ => return None,
        })
    }
}
