//! Evaluates one term by itself, for the tests of `rulesets/meanings`.

use super::{Evaluator, Meaning, Sample};
use crate::Array;
use crate::check::terms::definitions::{Defined, Definition};
use crate::eval::Cell;
use crate::ir::Type;
use crate::lang::graph::{Class, Graph};
use crate::lang::{Head, Node, Source, Space};

pub enum Evaluated {
    Tensor(Array),
    /// Each row-major position that is written, and with what, in order.
    Writes(Vec<(usize, Cell)>),
}

/// Evaluates `nodes[root]`. Operands are positions in `nodes`, and the run-time number `$0` is `size`.
pub fn evaluate(
    nodes: &[Node<usize>],
    root: usize,
    size: i64,
    running: Vec<(Space, Vec<i64>)>,
) -> Evaluated {
    let mut nodes = nodes[..=root].to_vec();
    nodes.push(Node { head: Head::Const(Type::index(), size as u64), operands: vec![] });
    let mut graph = Graph::default();
    graph.class_at.insert(0, root + 1);
    let mut definitions = vec![];
    for (class, node) in nodes.into_iter().enumerate() {
        if let Head::Running(_) = node.head {
            graph.nexts.insert(class, node.operands[1]);
        }
        graph.classes.push(Class { nodes: vec![node.clone()], ..Class::default() });
        let loops =
            if class > root { vec![] } else { running.iter().map(|(space, _)| *space).collect() };
        definitions.push(Some(Definition { defined: Defined::As(node), loops }));
    }
    let (source, sample) = (Source::default(), Sample { seed: 0, is_plain: true, probe: None });
    let mut evaluator = Evaluator::new(&source, &graph, &definitions, sample);
    evaluator.running = running;
    match evaluator
        .class(root)
        .unwrap_or_else(|_| panic!("{:?} has no value", graph.classes[root].nodes))
    {
        Meaning::Tensor(array) => Evaluated::Tensor(Array::clone(&array)),
        Meaning::Writes(writes) => {
            let cells = writes.iter().flat_map(|it| it.slice.positions.iter().zip(&it.tile.cells));
            Evaluated::Writes(
                cells.map(|(position, cell)| (position.expect("it is inside"), *cell)).collect(),
            )
        }
    }
}
