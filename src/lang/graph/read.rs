//! Reads a saturated e-graph back as plain tables.

use super::{Class, ClassId, Graph, LoopOrder, MAPS, OpCosts};
use crate::ir::Type;
use crate::lang::directives::{Directive, Verb, in_use};
use crate::lang::{
    Access, Head, Index, KernelKind, Node, Position, ScalarOp, Schedule, Space, Table, type_named,
};
use crate::{Error, Result};
use egglog::sort::S;
use egglog::{BaseValue, EGraph, Value};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

struct Reader<'a> {
    egraph: &'a EGraph,
    graph: Graph,
    ids: FxHashMap<Value, ClassId>,
}

/// A schedule for one kind of nest.
#[derive(Clone, Copy)]
struct Record {
    kind: Value,
    schedule: Schedule,
    is_forced: bool,
}

/// Reads every constructor that extraction can choose.
pub fn read(egraph: &EGraph) -> Result<Graph> {
    let mut reader = Reader { egraph, graph: Graph::default(), ids: FxHashMap::default() };
    for (position, value) in input_classes(egraph)? {
        let class = reader.class(value);
        reader.graph.classes[class].positions.push(position);
        reader.graph.class_at.insert(position, class);
    }
    reader.graph.classes.iter_mut().for_each(|class| class.positions.sort_unstable());
    let tensors = ["Empty", "Splat", "Iota", "View", "Merge", "Gather", "Reduce", "Stored", "Pack"];
    for name in [
        &["Const", "Number"][..],
        &tensors,
        &["Table"],
        &MAPS,
        &["Recurrence", "Tuple", "Accumulator", "Running", "Sweep", "Blockwise", "Provided"],
        &["Padded", "Prepacked", "Insert", "Par", "Commit", "Write", "Then", "When", "Nest"],
    ]
    .concat()
    {
        for (fields, value) in rows(egraph, name)? {
            let (head, operands) = reader.node(name, &fields)?;
            let operands: Vec<_> = operands.iter().map(|&operand| reader.class(operand)).collect();
            if let (Head::Sweep(_), &[running, next]) = (head, &operands[..]) {
                reader.graph.nexts.insert(running, next);
            }
            let class = reader.class(value);
            match head.is_opaque() {
                true => reader.graph.classes[class].literal = Some(head),
                false => reader.graph.classes[class].nodes.push(Node { head, operands }),
            }
        }
    }
    reader.calls()?;
    for (_, value) in rows(egraph, "Precomputed")? {
        let class = reader.class(value);
        reader.graph.classes[class].is_precomputed = true;
    }
    for (_, value) in rows(egraph, "Balanced")? {
        let class = reader.class(value);
        reader.graph.classes[class].may_balance = true;
    }
    for (value, other) in entries(egraph, "relaid")? {
        let (class, other) = (reader.class(value), reader.class(other));
        reader.graph.classes[class].relaid = Some(other);
    }
    for (value, shape) in entries(egraph, "shape")? {
        let class = reader.class(value);
        reader.graph.classes[class].shape = Some(reader.base(shape));
    }
    let mut types: FxHashMap<Value, Result<Type>> = FxHashMap::default();
    for (value, name) in entries(egraph, "element")? {
        let class = reader.class(value);
        reader.graph.classes[class].element =
            Some(types.entry(name).or_insert_with(|| reader.ty(name)).clone()?);
    }
    reader.schedules()?;
    reader.op_costs()?;
    reader.directives()?;
    reader.loops()?;
    Ok(reader.graph)
}

pub fn op_costs(egraph: &EGraph) -> Result<OpCosts> {
    let mut reader = Reader { egraph, graph: Graph::default(), ids: FxHashMap::default() };
    reader.op_costs().map(|()| reader.graph.op_costs)
}

/// The class of each of the input's terms, as it is named now.
pub fn input_classes(egraph: &EGraph) -> Result<Vec<(Position, Value)>> {
    let position = |value| egraph.value_to_base::<i64>(value) as Position;
    Ok(entries(egraph, "input-term")?
        .into_iter()
        .map(|(at, class)| (position(at), class))
        .collect())
}

fn rows(egraph: &EGraph, constructor: &str) -> Result<Vec<(Vec<Value>, Value)>> {
    let mut rows = vec![];
    egraph.constructor_enodes(constructor, |node| {
        rows.extend((!node.subsumed).then(|| (node.children.to_vec(), node.eclass)));
    })?;
    Ok(rows)
}

fn entries(egraph: &EGraph, function: &str) -> Result<Vec<(Value, Value)>> {
    let mut entries = vec![];
    egraph.function_entries(function, |entry| entries.push((entry.inputs[0], entry.output)))?;
    Ok(entries)
}

impl Reader<'_> {
    fn class(&mut self, value: Value) -> ClassId {
        *self.ids.entry(value).or_insert_with(|| {
            self.graph.classes.push(Class::default());
            self.graph.classes.len() - 1
        })
    }

    fn base<T: BaseValue>(&self, value: Value) -> T {
        self.egraph.value_to_base(value)
    }

    fn ty(&self, value: Value) -> Result<Type> {
        let name = self.base::<S>(value).0;
        type_named(&name)
            .ok_or_else(|| Error::new(format!("a rule made a term of the unknown type {name:?}")))
    }

    fn op(&self, value: Value) -> Result<ScalarOp> {
        let name = self.base::<S>(value).0;
        ScalarOp::named(&name)
            .ok_or_else(|| Error::new(format!("a rule made a term of the unknown op {name:?}")))
    }

    fn node<'v>(&self, name: &str, fields: &'v [Value]) -> Result<(Head, &'v [Value])> {
        let access = |position: usize| self.base::<Access>(fields[position]);
        let space = || self.base::<Space>(fields[0]);
        let (first, none) = (&fields[..1], &fields[..0]);
        Ok(match name {
            "Const" => (Head::Const(self.ty(fields[0])?, self.base::<i64>(fields[1]) as u64), none),
            "Number" => (Head::Number(self.base::<Index>(fields[0])), none),
            "Empty" => (Head::Empty(self.ty(fields[0])?, self.base(fields[1])), none),
            "Splat" => (Head::Splat(self.base(fields[1])), first),
            "Table" => {
                let text = self.base::<S>(fields[2]).0.as_str().into();
                let table =
                    Table { element: self.ty(fields[0])?, shape: self.base(fields[1]), text };
                let misfit = || format!("a rule made a table of {} from {:?}", table.shape, &*text);
                (
                    table.bits().map(|_| Head::Table(table)).ok_or_else(|| Error::new(misfit()))?,
                    none,
                )
            }
            "Iota" => (Head::Iota(access(0)), none),
            "View" => (Head::View(access(1)), first),
            "Merge" => (Head::Merge(access(1)), first),
            "Padded" => (Head::Padded(access(2)), &fields[..2]),
            "Gather" => (Head::Gather, fields),
            "Reduce" => (
                Head::Reduce(self.op(fields[0])?, self.ty(fields[1])?, self.base(fields[2])),
                &fields[3..],
            ),
            "Recurrence" => {
                (Head::Recurrence(self.ty(fields[0])?, self.base(fields[1])), &fields[2..])
            }
            "Tuple" => (Head::Tuple, fields),
            "Accumulator" => {
                let nth = self.base::<i64>(fields[1]) as usize;
                (Head::Accumulator(self.ty(fields[0])?, nth, self.base(fields[2])), none)
            }
            "Running" => (Head::Running(space()), &fields[1..]),
            "Sweep" => (Head::Sweep(space()), &fields[1..]),
            "Blockwise" => (Head::Blockwise, fields),
            "Provided" => (Head::Provided, fields),
            "Stored" => (Head::Stored, fields),
            "Pack" => (Head::Pack, fields),
            "Prepacked" => (Head::Prepacked(access(1)), first),
            "Insert" => (Head::Insert(access(2)), &fields[..2]),
            "Par" => (Head::Par(space()), &fields[1..]),
            "Commit" => (Head::Commit, fields),
            "Then" => (Head::Then, fields),
            "When" => (Head::When(space(), self.base(fields[1])), &fields[2..]),
            "Write" => (Head::Write(access(1)), first),
            "Nest" => (Head::Nest(space()), &fields[1..]),
            _ => (Head::Map(self.op(fields[0])?, self.ty(fields[1])?), &fields[2..]),
        })
    }

    fn calls(&mut self) -> Result<()> {
        let calls = rows(self.egraph, "Call")?;
        if calls.is_empty() {
            return Ok(());
        }
        let conses: FxHashMap<Value, Vec<Value>> =
            rows(self.egraph, "Cons")?.into_iter().map(|(fields, list)| (list, fields)).collect();
        for (fields, value) in calls {
            let (name, cycles) = (self.base::<S>(fields[0]).0, self.base::<i64>(fields[3]));
            if cycles < 0 {
                return Err(Error::new(format!("a rule gave a call of @{name} a negative cost")));
            }
            let head =
                Head::Call(name.as_str().into(), self.ty(fields[1])?, self.base(fields[2]), cycles);
            let cells = std::iter::successors(conses.get(&fields[4]), |cell| conses.get(&cell[1]));
            // A rule may have made a list equal to its own tail.
            let operands = cells.take(conses.len()).map(|cell| self.class(cell[0])).collect();
            let class = self.class(value);
            self.graph.classes[class].nodes.push(Node { head, operands });
        }
        Ok(())
    }

    fn directives(&mut self) -> Result<()> {
        for (verb, table) in in_use(self.egraph) {
            let classes: FxHashMap<_, _> = rows(self.egraph, &table)?.into_iter().collect();
            for Directive { rule, fields } in verb.directives(self.egraph, &table)? {
                let Some(&id) = classes.get(&fields).and_then(|it| self.ids.get(it)) else {
                    continue;
                };
                let class = &mut self.graph.classes[id];
                match &*table {
                    "Stored" => class.stored = class.stored.take().max(Some((verb, rule))),
                    "Balanced" => class.must_balance |= verb == Verb::Force,
                    _ => class.is_forced |= verb == Verb::Force,
                }
            }
        }
        Ok(())
    }

    fn loops(&mut self) -> Result<()> {
        for (fields, value) in
            [rows(self.egraph, "Threaded")?, rows(self.egraph, "Interchanged")?].concat()
        {
            let order = match fields[..] {
                [strip, _] => LoopOrder::Threaded(self.base(strip)),
                _ => LoopOrder::Interchanged,
            };
            let class = self.class(value);
            self.graph.classes[class]
                .orders
                .extend((fields.last() == Some(&value)).then_some(order));
        }
        for (fields, value) in rows(self.egraph, "Split")? {
            let (store, class) = (self.class(fields[0]), self.class(value));
            self.graph.classes[class]
                .orders
                .extend((fields[1] == value).then_some(LoopOrder::Split(store)));
        }
        for (value, depth) in entries(self.egraph, "waits")? {
            let class = self.class(value);
            self.graph.classes[class].waits = self.base::<i64>(depth) as u32;
        }
        for (space, effects) in entries(self.egraph, "trip-effects")? {
            self.graph.trip_effects.insert(self.base(space), self.base(effects));
        }
        Ok(())
    }

    fn op_costs(&mut self) -> Result<()> {
        let mut stated = vec![];
        self.egraph.function_entries("op-cost", |entry| {
            stated.push((entry.inputs[0], entry.inputs[1], entry.output));
        })?;
        for (op, ty, cost) in stated {
            let (key, cost) = ((self.op(op)?, self.ty(ty)?), self.base::<i64>(cost));
            if cost < 0 {
                return Err(Error::new(format!(
                    "a rule gave {:?} a negative cost",
                    key.0.to_string()
                )));
            }
            self.graph.op_costs.insert(key, cost as f64);
        }
        Ok(())
    }

    fn schedules(&mut self) -> Result<()> {
        let mut kinds: FxHashMap<Value, KernelKind> = FxHashMap::default();
        for (fields, value) in rows(self.egraph, "Pointwise")? {
            kinds.insert(
                value,
                KernelKind {
                    element: self.ty(fields[0])?,
                    shape: self.base(fields[1]),
                    fold: None,
                },
            );
        }
        for (fields, value) in rows(self.egraph, "Folding")? {
            let fold = Some((self.op(fields[0])?, self.base(fields[3])));
            kinds.insert(
                value,
                KernelKind { element: self.ty(fields[1])?, shape: self.base(fields[2]), fold },
            );
        }
        let records = self.records(&kinds)?;
        let decided: FxHashSet<Value> =
            records.values().filter(|it| it.is_forced).map(|it| it.kind).collect();
        let forced = Verb::Force.offers(self.egraph, "Scheduled")?;
        let mut offers: FxHashMap<(ClassId, Value), Vec<Schedule>> = FxHashMap::default();
        for (fields, value) in rows(self.egraph, "Scheduled")? {
            let Some(record) = records.get(&fields[0]).filter(|_| fields[1] == value) else {
                continue;
            };
            let is_forced = record.is_forced || forced.contains(&fields);
            if is_forced || !decided.contains(&record.kind) {
                let scalar = || Vec::from_iter((!is_forced).then_some(Schedule::SCALAR));
                let offered = offers.entry((self.class(value), record.kind)).or_insert_with(scalar);
                offered.push(record.schedule);
            }
        }
        let mut lists = IndexSet::<_, FxBuildHasher>::default();
        for ((class, kind), mut schedules) in offers {
            schedules.sort_unstable();
            schedules.dedup();
            self.graph.classes[class]
                .schedules
                .push(lists.insert_full((kinds[&kind], schedules)).0);
        }
        self.graph.schedules = lists.into_iter().collect();
        Ok(())
    }

    /// Each schedule's record that fits its kind of nest.
    fn records(&self, kinds: &FxHashMap<Value, KernelKind>) -> Result<FxHashMap<Value, Record>> {
        let mut records = FxHashMap::<Value, Record>::default();
        let fitted = |kind: Value, numbers: &[i64], is_forced: bool| {
            let nest @ KernelKind { element, shape, .. } = kinds[&kind];
            match Schedule::from_numbers(numbers, shape.len(), nest.sizes().len()) {
                None if is_forced => Err(Error::new(format!(
                    "a rule forces the schedule {numbers:?}, which does not fit a kernel of {element} over {shape}"
                ))),
                schedule => Ok(schedule.map(|schedule| Record { kind, schedule, is_forced })),
            }
        };
        let forced = Verb::Force.offers(self.egraph, "KernelSchedule")?;
        for (fields, value) in rows(self.egraph, "KernelSchedule")? {
            if kinds.contains_key(&fields[0]) {
                let numbers: Vec<i64> = fields[1..].iter().map(|&field| self.base(field)).collect();
                let record = fitted(fields[0], &numbers, forced.contains(&fields))?;
                records.extend(record.map(|record| (value, record)));
            }
        }
        for (nth, wrapper) in Schedule::WRAPPERS.into_iter().enumerate() {
            let forced = Verb::Force.offers(self.egraph, wrapper)?;
            for (fields, value) in rows(self.egraph, wrapper)? {
                let Some(&inner) = records.get(&fields[0]) else { continue };
                let mut numbers = inner.schedule.numbers();
                numbers[inner.schedule.record().len() + nth] = 1;
                if let Some(mut record) = fitted(inner.kind, &numbers, forced.contains(&fields))? {
                    // What wraps a forced record is no rival of it.
                    record.is_forced |= inner.is_forced;
                    records.insert(value, record);
                }
            }
        }
        Ok(records)
    }
}
