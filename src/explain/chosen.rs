//! Finds the chosen program among the rows of a traced e-graph, and the matches that it rests on.

use crate::ir::Schedule;
use crate::lang::graph::fields_of;
use crate::lang::{Head, KernelKind, Position, Program, Space, Step, Term};
use crate::rules::trace::{Firing, History, Row, RowId};
use egglog::sort::S;
use egglog::{Core, EGraph, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

/// One way in which the rules lead from the input to the chosen program. It need not be the shortest.
pub struct Derivation {
    pub rows: FxHashSet<RowId>,
    pub firings: BTreeSet<Firing>,
}

/// A chosen term, as a row.
#[derive(Clone)]
struct Found {
    /// The name that its class had when it was added.
    class: Value,
    /// Absent where it only names a term of the input.
    row: Option<RowId>,
    operands: Vec<Rc<Found>>,
    schedule: Option<RowId>,
}

struct Finder<'a> {
    egraph: &'a EGraph,
    history: &'a History,
    /// A kernel may stand for its body, for that stored, or for that packed. Its user tells which.
    readings: FxHashMap<*const Term, Vec<Rc<Found>>>,
}

impl Derivation {
    pub fn of(program: &Program, egraph: &EGraph, history: &History) -> Self {
        let mut finder = Finder { egraph, history, readings: FxHashMap::default() };
        let (mut pending, mut firings, mut rows) = (vec![], vec![], FxHashSet::default());
        for (&position, root) in &program.terms {
            root.walk(&mut FxHashMap::default(), &mut |term| {
                let readings = finder.read(term);
                finder.readings.insert(Arc::as_ptr(term), readings);
            });
            if let Some((input, found)) =
                finder.input(position).zip(finder.readings[&Arc::as_ptr(root)].first())
            {
                firings.extend(history.unions_between(input.class, found.class));
                pending.push(found.clone());
            }
        }
        let mut visited = FxHashSet::default();
        while let Some(found) = pending.pop() {
            if !visited.insert(Rc::as_ptr(&found)) {
                continue;
            }
            rows.extend(found.row.into_iter().chain(found.schedule));
            let named = found.row.map_or(&[][..], |row| history.first_classes(row));
            for (&named, operand) in named.iter().zip(&found.operands) {
                firings.extend(history.unions_between(named, operand.class));
                pending.push(operand.clone());
            }
        }
        firings.extend(rows.iter().filter_map(|&row| history.maker(row)));
        Self { rows, firings: history.closure(firings) }
    }
}

impl Finder<'_> {
    fn input(&self, position: Position) -> Option<Rc<Found>> {
        let start = &self.history.start;
        let row = start.find("input-term", &[self.egraph.base_to_value(position as i64)])?;
        Some(Rc::new(Found {
            class: start.row(row).output,
            row: None,
            operands: vec![],
            schedule: None,
        }))
    }

    fn read(&self, term: &Term) -> Vec<Rc<Found>> {
        let operands: Vec<&[Rc<Found>]> =
            term.operands.iter().map(|it| &self.readings[&Arc::as_ptr(it)][..]).collect();
        match term.step {
            Step::Input(position) => Vec::from_iter(self.input(position)),
            Step::Node(Head::View(access)) if access.is_identity() => operands.concat(),
            Step::Node(Head::Op(_)) => vec![],
            Step::Node(head @ Head::Call(..)) => {
                let list = self.list(&operands).into_iter().collect::<Vec<_>>();
                Vec::from_iter(self.node(head, &[&list], &mut vec![]))
            }
            Step::Node(Head::Running(space)) => self.carried(space, operands[0]),
            // The other operands are not the constructor's.
            Step::Node(head @ (Head::Sweep(_) | Head::Provided)) => {
                Vec::from_iter(self.node(head, &operands[..2], &mut vec![]))
            }
            Step::Node(Head::Prepacked(access)) if access.is_identity() => {
                operands[0].iter().filter_map(|found| self.precomputed(found)).collect()
            }
            Step::Node(head) => Vec::from_iter(self.node(head, &operands, &mut vec![])),
            Step::Kernel(kind, schedule) => {
                let body = match kind.fold_head() {
                    Some(head) => self.node(head, &operands, &mut vec![]),
                    None => operands.concat().into_iter().next(),
                };
                let Some(body) = body else { return vec![] };
                let body = Rc::new(Found {
                    schedule: self.schedule(body.class, kind, schedule),
                    ..Found::clone(&body)
                });
                let wrapped = |head| self.node(head, &[std::slice::from_ref(&body)], &mut vec![]);
                [wrapped(Head::Stored), wrapped(Head::Pack), Some(body.clone())]
                    .into_iter()
                    .flatten()
                    .collect()
            }
        }
    }

    /// A chosen `Running` has lost its tag, so it may be any that starts as it does.
    fn carried(&self, space: Space, inits: &[Rc<Found>]) -> Vec<Rc<Found>> {
        let space = self.egraph.base_to_value(space);
        let rows = self.history.tables.rows();
        let rows = rows.filter(|(_, row)| row.schema.name == "Running" && row.fields[0] == space);
        let found = |(id, row): (RowId, Row)| {
            let init =
                inits.iter().find(|init| self.history.leader(init.class) == row.fields[1])?;
            self.found(id, vec![init.clone()])
        };
        rows.filter_map(found).collect()
    }

    fn precomputed(&self, found: &Rc<Found>) -> Option<Rc<Found>> {
        self.row("Precomputed", &[self.history.leader(found.class)], vec![found.clone()])
    }

    fn found(&self, row: RowId, operands: Vec<Rc<Found>>) -> Option<Rc<Found>> {
        let class = *self.history.first_classes(row).last()?;
        Some(Rc::new(Found { class, row: Some(row), operands, schedule: None }))
    }

    /// The row for the first readings of the operands that have one.
    fn node(
        &self,
        head: Head,
        open: &[&[Rc<Found>]],
        taken: &mut Vec<Rc<Found>>,
    ) -> Option<Rc<Found>> {
        if let Some((readings, rest)) = open.split_first() {
            return readings.iter().find_map(|reading| {
                taken.push(reading.clone());
                let found = self.node(head, rest, taken);
                taken.pop();
                found
            });
        }
        let classes: Vec<Value> =
            taken.iter().map(|found| self.history.leader(found.class)).collect();
        let (table, fields) =
            self.egraph.read(|state| fields_of(state.base_values(), head, &classes));
        self.row(table, &fields, taken.clone())
    }

    fn row(&self, table: &str, fields: &[Value], operands: Vec<Rc<Found>>) -> Option<Rc<Found>> {
        self.found(self.history.tables.find(table, fields)?, operands)
    }

    fn list(&self, items: &[&[Rc<Found>]]) -> Option<Rc<Found>> {
        items.iter().try_rfold(self.row("Nil", &[], vec![])?, |tail, readings| {
            readings.iter().find_map(|item| {
                let fields = [item, &tail].map(|found| self.history.leader(found.class));
                self.row("Cons", &fields, vec![item.clone(), tail.clone()])
            })
        })
    }

    fn schedule(&self, class: Value, kind: KernelKind, schedule: Schedule) -> Option<RowId> {
        let (egraph, tables) = (self.egraph, &self.history.tables);
        let text = |text: &dyn ToString| egraph.base_to_value(S::new(text.to_string()));
        let (element, shape) = (text(&kind.element), egraph.base_to_value(kind.shape));
        let nest = match kind.fold {
            Some((op, extents)) => {
                tables.find("Folding", &[text(&op), element, shape, egraph.base_to_value(extents)])
            }
            None => tables.find("Pointwise", &[element, shape]),
        };
        let numbers =
            Vec::from_iter(schedule.record().into_iter().map(|it| egraph.base_to_value(it)));
        let mut record =
            tables.find("KernelSchedule", &[&[tables.row(nest?).output], &numbers[..]].concat())?;
        for wrapper in schedule.wrappers() {
            record = tables.find(wrapper, &[tables.row(record).output])?;
        }
        tables.find("Scheduled", &[tables.row(record).output, self.history.leader(class)])
    }
}
