//! Chooses the layout in which each tensor is stored, and each convolution's algorithm.
//!
//! Tensors that read one another change their layout together or not at all, so that nothing is
//! transposed between them. Each op is priced by itself, with ideal caches. What is chosen here is
//! encoded again, and tiled like any other program.

use super::planner::Solution;
use super::{Preference, Problem, Search, Sharing};
use crate::cost::CostModel;
use crate::ir::UnionFind;
use crate::lang::graph::{ClassId, Graph};
use crate::lang::{Head, Node, Position, Program, Source, Step};
use crate::{Options, Result};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// `None` if the function is best left as it is.
pub fn choose_layouts(
    source: &Source,
    users: &[Option<Vec<Position>>],
    graph: &Graph,
    options: &Options,
) -> Result<Option<Program>> {
    let model = CostModel::before_fusion(options, &graph.op_costs);
    let plan = |graph: &Graph| {
        let mut problem = Problem::new(source, graph, &model, options, Preference::Cheapest);
        problem.find_shared(users);
        for position in (0..users.len()).filter(|&it| users[it].is_some()) {
            if matches!(problem.head(position), Head::Stored | Head::Insert(_)) {
                problem.sharing[position] = Sharing::Whole;
            }
        }
        Search::start(&problem)
    };
    let (mut search, moved) = (plan(&as_stated(graph))?, plan(&relaid(source, users, graph))?);
    let mut groups = UnionFind::default();
    for (&root, solution) in search.solutions.iter().chain(&moved.solutions) {
        let may_move = |it: &&Position| graph.classes[graph.class_at[*it]].relaid.is_some();
        solution.consulted.iter().filter(may_move).for_each(|&read| groups.union(root, read, ()));
    }
    let mut savings = BTreeMap::<Position, f64>::new();
    for (root, solution) in &moved.solutions {
        *savings.entry(groups.root(*root)).or_default() +=
            search.solutions[root].price - solution.price;
    }
    let mut is_changed = false;
    for (root, solution) in moved.solutions {
        if savings[&groups.root(root)] > 0.0 {
            is_changed |= graph.classes[graph.class_at[&root]].relaid.is_some();
            search.solutions.insert(root, solution);
        }
    }
    is_changed |= search.solutions.values().any(has_other_algorithm);
    Ok(is_changed.then(|| search.program(source)))
}

fn has_other_algorithm(solution: &Solution) -> bool {
    let mut found = false;
    solution.term.walk(&mut FxHashMap::default(), &mut |term| {
        found |= matches!(term.step, Step::Node(Head::Provided));
    });
    found
}

/// Each class of the input that has another layout, with the class of that.
fn pairs(graph: &Graph) -> impl Iterator<Item = (ClassId, ClassId)> {
    let pairs =
        graph.classes.iter().enumerate().filter_map(|(id, class)| Some((id, class.relaid?)));
    pairs.filter(|&(_, other)| graph.classes[other].positions.is_empty())
}

fn views(node: &Node<ClassId>, class: ClassId) -> bool {
    matches!(node.head, Head::View(_)) && node.operands == [class]
}

/// The graph in which the other layouts are only copies.
fn as_stated(graph: &Graph) -> Graph {
    let mut stated = graph.clone();
    for (own, other) in pairs(graph) {
        stated.classes[own].nodes.retain(|node| !views(node, other));
        stated.classes[other].nodes.retain(|node| views(node, own));
    }
    stated
}

/// The graph in which the input's terms lie in the other layouts, unless an op takes them as they are.
fn relaid(source: &Source, users: &[Option<Vec<Position>>], graph: &Graph) -> Graph {
    let is_free = |&position: &Position| {
        let head = |position: Position| source.terms[position].node.head;
        let takes_it = |&user: &Position| head(user).is_opaque() || head(user) == Head::Commit;
        !head(position).is_opaque() && !users[position].iter().flatten().any(takes_it)
    };
    let mut moved = graph.clone();
    for (own, other) in pairs(graph) {
        if graph.classes[own].positions.iter().all(is_free)
            && moved.classes[other].positions.is_empty()
        {
            let positions = std::mem::take(&mut moved.classes[own].positions);
            moved.class_at.extend(positions.iter().map(|&position| (position, other)));
            moved.classes[other].positions = positions;
            moved.classes[other].nodes.retain(|node| !views(node, own));
            moved.classes[own].nodes.retain(|node| views(node, other));
        }
    }
    moved
}
