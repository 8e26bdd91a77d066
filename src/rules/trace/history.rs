//! Which match first added each row of a saturated e-graph, and which matches made two classes one.

use super::tables::{RowId, Seen, Tables};
use super::{Layout, Log};
use crate::ir::UnionFind;
use crate::{Error, Result};
use egglog::{EGraph, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// One match of a rule, by its position in the log.
pub type Firing = usize;

type Unions = UnionFind<Value, Option<Firing>>;

pub struct History {
    pub tables: Tables,
    /// As they were before any rule ran.
    pub start: Tables,
    layouts: Arc<Vec<Layout>>,
    log: Log,
    /// The name that each class has in `tables`, by every name that it has had.
    leaders: FxHashMap<Value, Value>,
    /// For each row: how it first appeared and, unless it was there at the start, by which match.
    origins: Vec<Option<(Seen, Option<Firing>)>>,
    /// A forest over the names of classes. An edge is a union by a match, or else by congruence.
    unions: Unions,
}

impl History {
    /// Of an e-graph that traced rules saturated.
    pub fn of(graph: &EGraph) -> Result<Arc<Self>> {
        let history = graph.extension_state::<Option<Arc<Self>>>().cloned().flatten();
        history.ok_or_else(|| Error::new("the rules were not traced"))
    }

    pub(in crate::rules) fn record(
        graph: &mut EGraph,
        layouts: Arc<Vec<Layout>>,
        saturate: impl FnOnce(&mut EGraph) -> Result<()>,
    ) -> Result<Self> {
        let start = Tables::of(graph)?;
        let log = Log::during(|| saturate(graph))?;
        let tables = Tables::of(graph)?;
        let (mut origins, mut leaders) = (vec![None; tables.rows().len()], FxHashMap::default());
        // All sorts share one union-find, so any of them will do.
        let sort = graph.get_sort_by_name("Value").expect("the language declares it");
        let mut leader = |class: Value| {
            let find = || graph.class_id_to_value(&graph.value_to_class_id(sort, class));
            *leaders.entry(class).or_insert_with(find)
        };
        let mut unions = Unions::default();
        let mut see = |seen: Seen, firing, unions: &mut Unions| match &origins[seen.row] {
            None => origins[seen.row] = Some((seen.clone(), firing)),
            Some((first, _)) if tables.row(seen.row).is_constructor() => {
                if let (Some(&a), Some(&b)) = (first.classes.last(), seen.classes.last()) {
                    unite(unions, a, b, None);
                }
            }
            Some(_) => {}
        };
        for (_, row) in start.rows() {
            let values = [row.fields, &[row.output]].concat();
            if let Some(seen) = tables.take(&row.schema.name, &mut &values[..], &mut leader) {
                see(seen, None, &mut unions);
            }
        }
        for firing in 0..log.entries.len() {
            let (layout, mut values) = log.entry(firing);
            let Layout { premises, conclusions, .. } = &layouts[layout];
            let mut rows = vec![];
            for table in premises.iter().chain(conclusions) {
                rows.extend(tables.take(table, &mut values, &mut leader));
            }
            values
                .chunks_exact(2)
                .for_each(|pair| unite(&mut unions, pair[0], pair[1], Some(firing)));
            rows.into_iter().for_each(|seen| see(seen, Some(firing), &mut unions));
        }
        Ok(Self { tables, start, layouts, log, leaders, origins, unions })
    }

    /// A position in `Rules::all`.
    pub fn rule(&self, firing: Firing) -> usize {
        self.layouts[self.log.entry(firing).0].rule
    }

    /// Whether a match made two classes one, which they may have been already.
    pub fn unites(&self, firing: Firing) -> bool {
        let (layout, mut values) = self.log.entry(firing);
        let Layout { premises, conclusions, .. } = &self.layouts[layout];
        for table in premises.iter().chain(conclusions) {
            self.tables.take(table, &mut values, &mut |class| self.leader(class));
        }
        !values.is_empty()
    }

    /// The match that first added a row, unless it was there at the start.
    pub fn maker(&self, row: RowId) -> Option<Firing> {
        self.origins[row].as_ref()?.1
    }

    /// The names that a row's operands, and then its own class, had when it was added.
    pub fn first_classes(&self, row: RowId) -> &[Value] {
        self.origins[row].as_ref().map_or(&[], |(seen, _)| &seen.classes)
    }

    pub fn leader(&self, class: Value) -> Value {
        self.leaders.get(&class).copied().unwrap_or(class)
    }

    pub fn premises(&self, firing: Firing) -> Vec<Seen> {
        let (layout, mut values) = self.log.entry(firing);
        let take =
            |table: &String| self.tables.take(table, &mut values, &mut |class| self.leader(class));
        self.layouts[layout].premises.iter().filter_map(take).collect()
    }

    pub fn nodes_by_rule(&self) -> BTreeMap<usize, usize> {
        let mut counts = BTreeMap::new();
        for firing in (0..self.origins.len()).filter_map(|row| self.maker(row)) {
            *counts.entry(self.rule(firing)).or_default() += 1;
        }
        counts
    }

    /// The matches that lie between two names of one class.
    pub fn unions_between(&self, a: Value, b: Value) -> Vec<Firing> {
        let edges = |class| -> FxHashSet<_> { self.unions.path(class).collect() };
        let (a, b) = (edges(a), edges(b));
        let between = a.symmetric_difference(&b).filter(|_| !a.is_disjoint(&b));
        between.filter_map(|class| self.unions.parent(*class)?.1).collect()
    }

    /// These matches, and all that they rest on.
    pub fn closure(&self, mut pending: Vec<Firing>) -> BTreeSet<Firing> {
        let mut found = BTreeSet::new();
        while let Some(firing) = pending.pop() {
            if !found.insert(firing) {
                continue;
            }
            for Seen { row, classes } in self.premises(firing) {
                pending.extend(self.maker(row));
                for (then, now) in self.first_classes(row).iter().zip(classes) {
                    pending.extend(self.unions_between(*then, now));
                }
            }
        }
        found
    }
}

/// Hangs the newer name, whose tree is usually the smaller, on the older.
fn unite(unions: &mut Unions, a: Value, b: Value, firing: Option<Firing>) {
    unions.union(a.max(b), a.min(b), firing);
}
