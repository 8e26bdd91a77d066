//! The saturated e-graphs, for the egraph-serialize crate and for Graphviz.

use super::Study;
use super::terms::Terms;
use egglog::{ArcSort, Value};
use egraph_serialize::{ClassData, ClassId, Cost, EGraph, Node};
use std::collections::BTreeSet;
use std::mem::take;

impl Study<'_> {
    /// The terms of all functions, each function with one root. Facts are left out.
    pub fn export(&self) -> EGraph {
        let mut exported = EGraph::default();
        for (number, function) in self.functions.iter().enumerate() {
            let terms = Terms::of(function);
            let id = |class: Value| format!("f{number}.{}", terms.classes[&class].name);
            let is_term = |(sort, class): &(&ArcSort, Value)| {
                sort.is_eq_sort() && terms.tables.row(terms.classes[class].rows[0]).is_term()
            };
            for (&class, members) in &terms.classes {
                let rows: Vec<_> = members.rows.iter().map(|&row| terms.tables.row(row)).collect();
                if !rows[0].is_term() {
                    continue;
                }
                for (nth, row) in rows.iter().enumerate() {
                    let (operands, own): (Vec<_>, Vec<_>) = row.typed_fields().partition(is_term);
                    let own = own
                        .into_iter()
                        .map(|(sort, field)| format!(" {}", terms.spelled(sort, field)));
                    let node = Node {
                        op: row.schema.name.clone() + &own.collect::<String>(),
                        children: operands
                            .into_iter()
                            .map(|(_, it)| format!("{}.0", id(it)).into())
                            .collect(),
                        eclass: id(class).into(),
                        cost: Cost::from(1_u8),
                        subsumed: row.is_subsumed,
                    };
                    exported.add_node(format!("{}.{nth}", id(class)), node);
                }
                let known =
                    ["element", "shape"].into_iter().filter_map(|fact| terms.entry(fact, class));
                let known =
                    known.map(|row| format!(" {}", terms.value(&row.schema.output, row.output)));
                let extra =
                    [("class".into(), members.name.clone() + &known.collect::<String>())].into();
                let typ = Some(rows[0].schema.output.name().into());
                exported.class_data.insert(id(class).into(), ClassData { typ, extra });
            }
            let root = terms.input(function.saturated.source.terms.len() - 1);
            exported.root_eclasses.extend(root.map(|root| ClassId::from(id(root))));
        }
        exported
    }

    /// egraph-serialize writes the classes of each sort in hash order, so they are sorted here.
    pub fn dot(&self) -> String {
        let (mut text, mut classes, mut pending) = (String::new(), BTreeSet::new(), String::new());
        for line in self.export().to_dot().lines() {
            pending.extend([line, "\n"]);
            // A class ends with its cluster, and a sort starts with its colour.
            if line == "  }" {
                classes.insert(take(&mut pending));
            } else if line.starts_with("  fillcolor=") {
                text.extend(take(&mut classes).into_iter().chain([take(&mut pending)]));
            }
        }
        text.extend(classes);
        text + &pending
    }
}
