//! Moves terms into egglog, and reads the saturated e-graph back as plain tables.

use super::control::{Field, SerialLoop, Spelling};
use super::directives::{Directive, Verb, in_use};
use super::source::{Position, Source};
use super::{
    Access, Effects, Head, Index, KernelKind, Node, ScalarOp, Schedule, Shape, Space, type_named,
};
use crate::ir::Type;
use crate::{Error, Result};
use egglog::sort::{BaseValues, F, S};
use egglog::{BaseValue, Core, EGraph, FullState, RawValues, Value, Write};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// A position in `Graph::classes`.
pub type ClassId = usize;

/// What users' rules say that an op with this result costs, in instructions for each vector.
pub type OpCosts = FxHashMap<(ScalarOp, Type), f64>;

/// A wrapper in the class of a loop that stays one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoopOrder {
    Threaded(i64),
    Interchanged,
    /// After the store in this class.
    Split(ClassId),
}

/// Terms that are equal.
#[derive(Debug, Default)]
pub struct Class {
    /// All but the opaque ones.
    pub nodes: Vec<Node<ClassId>>,
    /// A constant or a number that needs no term of the input.
    pub literal: Option<Head>,
    /// Whether it holds a `Precomputed` of itself.
    pub is_precomputed: bool,
    pub element: Option<Type>,
    pub shape: Option<Shape>,
    /// The input's terms that lie in this class, in order.
    pub positions: Vec<Position>,
    pub orders: Vec<LoopOrder>,
    /// The depth of the innermost loop for whose last trip it waits.
    pub waits: u32,
    /// Positions in `Graph::schedules`: one for each kind of nest that may compute it under a schedule.
    pub schedules: Vec<usize>,
    /// A rule forces one of its terms, so an op of the input gives way whatever that costs.
    pub is_forced: bool,
    /// The rule that forces it to be stored whole, or forbids that.
    pub stored: Option<(Verb, String)>,
}

/// What extraction sees of a saturated e-graph.
#[derive(Debug, Default)]
pub struct Graph {
    pub classes: Vec<Class>,
    pub class_at: FxHashMap<Position, ClassId>,
    /// The distinct lists of schedules that classes hold for a kind of nest.
    pub schedules: Vec<(KernelKind, Vec<Schedule>)>,
    /// What each trip leaves in a `Running`.
    pub nexts: FxHashMap<ClassId, ClassId>,
    pub op_costs: OpCosts,
    /// What one trip of each loop does, where all of that is known.
    pub trip_effects: FxHashMap<Space, Effects>,
}

/// Adds the terms at `positions`, which must include their operands.
pub fn insert(graph: &mut EGraph, source: &Source, positions: &[Position]) -> Result<()> {
    Ok(graph.update(|mut state| {
        let mut values: FxHashMap<Position, Value> = FxHashMap::default();
        let mut regions = vec![0; source.terms.len()];
        let mut reads_accumulator = vec![false; source.terms.len()];
        for &position in positions {
            let term = &source.terms[position];
            let operands: Vec<Value> =
                term.node.operands.iter().map(|operand| values[operand]).collect();
            let value = match source.spelling(position) {
                Some(spelling) => add_spelled(&mut state, spelling, &values, None)?,
                None => add_node(&mut state, term.node.head, &operands)?,
            };
            values.insert(position, value);
            add_control_facts(&mut state, source, position, &values)?;
            source.add_memory_facts(&mut state, position, &values)?;
            let own =
                if let Head::Par(space) = term.node.head { space.loop_number() } else { None };
            let waits_for = term.node.operands.iter().copied().chain(term.node.head.symbols());
            regions[position] =
                waits_for.map(|operand| regions[operand]).fold(own.unwrap_or(0), u32::max);
            reads_accumulator[position] = match term.node.head {
                Head::Accumulator(..) => true,
                Head::Recurrence(..) => false,
                _ => term.node.operands.iter().any(|&operand| reads_accumulator[operand]),
            };
            if let Head::Map(op, _) | Head::Reduce(op, ..) = term.node.head {
                for flag in op.permissions() {
                    state.add("Allows", (op.to_string(), op.kind.name(), flag))?;
                }
            }
            if term.node.head.is_writes() {
                continue;
            }
            state.set("input-term", position as i64, value)?;
            if let Some(element) = term.element {
                state.set("element", value, element.to_string())?;
            }
            if let Some(shape) = term.shape {
                let (shape, space) = (state.base_to_value(shape), state.base_to_value(term.space));
                state.set("shape", value, shape)?;
                state.set("latest-region", value, i64::from(regions[position]))?;
                if !reads_accumulator[position] {
                    state.add("Computed", (value, space))?;
                }
                if source.holds_weights(position) {
                    state.add("HoldsWeights", value)?;
                }
                if let Some((least, most)) = source.range(position) {
                    state.add("InRange", (value, F::new(least.into()), F::new(most.into())))?;
                }
            }
        }
        Ok(())
    })?)
}

type Added<T> = std::result::Result<T, egglog::Error>;

fn add_node(state: &mut FullState, head: Head, operands: &[Value]) -> Added<Value> {
    let (name, fields) = fields_of(state.base_values(), head, operands);
    state.add(name, RawValues(fields))
}

/// `last` follows the spelling's own fields.
fn add_spelled(
    state: &mut FullState,
    (name, fields): Spelling,
    values: &FxHashMap<Position, Value>,
    last: Option<Value>,
) -> Added<Value> {
    let mut row = vec![];
    for field in fields {
        row.push(match field {
            Field::Term(position) => values[&position],
            Field::List(positions) => {
                let nil = state.add("Nil", RawValues(vec![]))?;
                positions
                    .iter()
                    .try_rfold(nil, |list, item| state.add("Cons", (values[item], list)))?
            }
            Field::Space(space) => state.base_to_value(space),
            Field::Number(number) => state.base_to_value(number),
            Field::Text(text) => state.base_to_value(S::new(text)),
        });
    }
    state.add(name, RawValues(row.into_iter().chain(last).collect()))
}

/// What else is equal to the term, how deep it lies, and what a loop carries for it.
fn add_control_facts(
    state: &mut FullState,
    source: &Source,
    position: Position,
    values: &FxHashMap<Position, Value>,
) -> Added<()> {
    let (term, value) = (&source.terms[position], values[&position]);
    for wrapper in source.stated_schedule(position) {
        let wrapped = add_spelled(state, wrapper, values, Some(value))?;
        state.union(value, wrapped)?;
    }
    if let Some(node) = source.equal_terms.get(&position)
        && let Some(operands) =
            node.operands.iter().map(|it| values.get(it).copied()).collect::<Option<Vec<_>>>()
    {
        let equal = add_node(state, node.head, &operands)?;
        state.union(value, equal)?;
    }
    if source.serial_loops.is_empty() || term.node.head.is_writes() {
        return Ok(());
    }
    let depth = if let Head::Const(..) = term.node.head { 0 } else { term.space.depth() };
    state.set("nesting", value, i64::from(depth))?;
    if let Head::Get(nth) = term.node.head
        && let Some(SerialLoop { space, inits, nexts, .. }) =
            source.serial_loop(term.node.operands[0])
    {
        let space = state.base_to_value(space);
        let carried = state.add("Carried", (space, nth as i64))?;
        let row = vec![space, carried, values[&inits[nth]], values[&nexts[nth]], value];
        state.add("Carries", RawValues(row))?;
    }
    Ok(())
}

/// A node's constructor, and its row in that table. The one operand of a `Call` is a list.
pub fn fields_of(
    values: &BaseValues,
    head: Head,
    operands: &[Value],
) -> (&'static str, Vec<Value>) {
    let text = |text: &dyn ToString| values.get(S::new(text.to_string()));
    let number = |number: usize| values.get(number as i64);
    // The fields before the operands, and those after them.
    let (name, before, after) = match head {
        Head::Const(ty, bits) => ("Const", vec![text(&ty), values.get(bits as i64)], None),
        Head::Number(index) => ("Number", vec![values.get(index)], None),
        Head::Size(dim) => ("Size", vec![], Some(number(dim))),
        Head::Param(space, position) => ("Param", vec![values.get(space), number(position)], None),
        Head::Entry(space) => ("Entry", vec![values.get(space)], None),
        Head::Op(_) => unreachable!("an op is added by `Source::spelling`"),
        Head::Get(position) => ("Get", vec![], Some(number(position))),
        Head::Empty(ty, shape) => ("Empty", vec![text(&ty), values.get(shape)], None),
        Head::Splat(shape) => ("Splat", vec![], Some(values.get(shape))),
        Head::Iota(access) => ("Iota", vec![values.get(access)], None),
        Head::View(access) => ("View", vec![], Some(values.get(access))),
        Head::Merge(access) => ("Merge", vec![], Some(values.get(access))),
        Head::Padded(access) => ("Padded", vec![], Some(values.get(access))),
        Head::Map(op, ty) => (MAPS[operands.len() - 1], vec![text(&op), text(&ty)], None),
        Head::Gather => ("Gather", vec![], None),
        Head::Reduce(op, ty, extents) => {
            ("Reduce", vec![text(&op), text(&ty), values.get(extents)], None)
        }
        Head::Recurrence(ty, extents) => ("Recurrence", vec![text(&ty), values.get(extents)], None),
        Head::Tuple => ("Tuple", vec![], None),
        Head::Accumulator(ty, nth, shape) => {
            ("Accumulator", vec![text(&ty), number(nth), values.get(shape)], None)
        }
        Head::Running(space) => ("Running", vec![values.get(space)], None),
        Head::Sweep(space) => ("Sweep", vec![values.get(space)], None),
        Head::Blockwise => ("Blockwise", vec![], None),
        Head::Provided => ("Provided", vec![], None),
        Head::Stored => ("Stored", vec![], None),
        Head::Pack => ("Pack", vec![], None),
        Head::Prepacked(access) => ("Prepacked", vec![], Some(values.get(access))),
        Head::Insert(access) => ("Insert", vec![], Some(values.get(access))),
        Head::Call(name, ty, shape, cycles) => {
            ("Call", vec![text(&name), text(&ty), values.get(shape), values.get(cycles)], None)
        }
        Head::Par(space) => ("Par", vec![values.get(space)], None),
        Head::Commit => ("Commit", vec![], None),
        Head::Then => ("Then", vec![], None),
        Head::When(space, holds) => ("When", vec![values.get(space), values.get(holds)], None),
        Head::Write(access) => ("Write", vec![], Some(values.get(access))),
        Head::Nest(space) => ("Nest", vec![values.get(space)], None),
    };
    (name, before.into_iter().chain(operands.iter().copied()).chain(after).collect())
}

const MAPS: [&str; 3] = ["Map1", "Map2", "Map3"];

struct Reader<'a> {
    egraph: &'a EGraph,
    graph: Graph,
    ids: FxHashMap<Value, ClassId>,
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
                match table == "Stored" {
                    true => class.stored = class.stored.take().max(Some((verb, rule))),
                    false => class.is_forced |= verb == Verb::Force,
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
        let forced = Verb::Force.offers(self.egraph, "Scheduled")?;
        let forced_kinds = Verb::Force.offers(self.egraph, "KernelSchedule")?;
        let mut forced_records = FxHashSet::default();
        let mut records: FxHashMap<Value, (Value, Schedule)> = FxHashMap::default();
        for (fields, record) in rows(self.egraph, "KernelSchedule")? {
            let Some(kind) = kinds.get(&fields[0]) else { continue };
            let numbers: Vec<i64> = fields[1..].iter().map(|&field| self.base(field)).collect();
            let schedule = Schedule::from_numbers(&numbers, kind.shape.len(), kind.sizes().len());
            if forced_kinds.contains(&fields) {
                let KernelKind { element, shape, .. } = kind;
                let misfit = || {
                    format!(
                        "a rule forces the schedule {numbers:?}, which does not fit a kernel of {element} over {shape}"
                    )
                };
                schedule.ok_or_else(|| Error::new(misfit()))?;
                forced_records.insert(record);
            }
            records.extend(schedule.map(|schedule| (record, (fields[0], schedule))));
        }
        let mut offers: FxHashMap<(ClassId, Value), Vec<Schedule>> = FxHashMap::default();
        for (fields, value) in rows(self.egraph, "Scheduled")? {
            let Some(&(kind, schedule)) = records.get(&fields[0]).filter(|_| fields[1] == value)
            else {
                continue;
            };
            let is_forced = forced.contains(&fields) || forced_records.contains(&fields[0]);
            let scalar = || Vec::from_iter((!is_forced).then_some(Schedule::SCALAR));
            offers.entry((self.class(value), kind)).or_insert_with(scalar).push(schedule);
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
}
