//! Moves terms, and what is known of them, into egglog.

use super::MAPS;
use crate::Result;
use crate::lang::control::{Field, SerialLoop, Spelling};
use crate::lang::{Head, Position, Source};
use egglog::sort::{BaseValues, F, S};
use egglog::{Core, EGraph, FullState, RawValues, Value, Write};
use rustc_hash::FxHashMap;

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
        Head::Table(it) => {
            ("Table", vec![text(&it.element), values.get(it.shape), text(&it.text)], None)
        }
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
        Head::Balanced => ("Balanced", vec![], None),
        Head::Then => ("Then", vec![], None),
        Head::When(space, holds) => ("When", vec![values.get(space), values.get(holds)], None),
        Head::Write(access) => ("Write", vec![], Some(values.get(access))),
        Head::Nest(space) => ("Nest", vec![values.get(space)], None),
    };
    (name, before.into_iter().chain(operands.iter().copied()).chain(after).collect())
}
