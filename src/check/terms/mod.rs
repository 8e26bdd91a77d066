//! Evaluates every term of an e-graph, and compares those that rules made equal.

mod definitions;
mod meaning;

use super::{Tolerance, compare_arrays};
use crate::Array;
use crate::lang::graph::{Class, ClassId, Graph};
use crate::lang::{Head, KernelKind, Node, Source, Step, spell};
use definitions::{Defined, Definition, definitions};
use meaning::{Evaluator, Failure, Meaning, Sample, overwritten, without_ones};
use std::rc::Rc;

/// Operands below this depth print as `_`.
const DEEPEST_PRINTED: usize = 3;

struct Comparison<'a> {
    source: &'a Source,
    graph: &'a Graph,
    definitions: &'a [Option<Definition>],
    evaluator: Evaluator<'a>,
    tolerance: Tolerance,
}

/// Describes the first two terms that share a class and differ, if any do.
pub fn unequal(source: &Source, graph: &Graph, seed: u64, fast_math: bool) -> Option<String> {
    let definitions = &definitions(source, graph);
    let tolerance = if fast_math { Tolerance::Cancelling } else { Tolerance::Exact };
    [true, false].into_iter().find_map(|is_plain| {
        let sample = Sample { seed, is_plain, fast_math };
        let evaluator = Evaluator::new(source, graph, definitions, sample);
        let mut comparison = Comparison { source, graph, definitions, evaluator, tolerance };
        (0..graph.classes.len()).find_map(|class| comparison.class(class))
    })
}

impl Comparison<'_> {
    fn class(&mut self, id: ClassId) -> Option<String> {
        let (class, want) = (&self.graph.classes[id], self.evaluator.class(id).ok());
        for node in &class.nodes {
            let got = match self.evaluator.node(node) {
                Ok(got) => got,
                Err(Failure::Unknown) => continue,
                Err(Failure::IllFormed(why)) => {
                    return Some(format!("in this term {why}:\n  {}", self.term(node, 0)));
                }
            };
            if let Some(why) = want.as_ref().and_then(|want| self.difference(want, &got)) {
                let (first, second) = (self.operand(id, 0), self.term(node, 0));
                return Some(format!(
                    "two terms are made equal, but the second {why}:\n  {first}\n  {second}"
                ));
            }
            if let Some(why) =
                self.misdescribed(class, &got).or_else(|| self.reordered(class, node, &got))
            {
                return Some(format!("{why}:\n  {}", self.term(node, 0)));
            }
        }
        None
    }

    /// An undefined element agrees with any other, since the sample may be no valid input.
    fn difference(&mut self, want: &Meaning, got: &Meaning) -> Option<String> {
        let (mut want, got) = match (want, got) {
            (Meaning::Tensor(want), Meaning::Tensor(got)) if !Rc::ptr_eq(want, got) => {
                (Array::clone(want), Array::clone(got))
            }
            (Meaning::Writes(want), Meaning::Writes(got)) => {
                let first = want.first().or(got.first())?;
                let before =
                    self.evaluator.arbitrary(first.tile.element, &first.slice.whole, ()).ok()?;
                (overwritten(before.clone(), want).ok()?, overwritten(before, got).ok()?)
            }
            _ => return None,
        };
        if want.element != got.element {
            return Some(format!("has elements of {}, not {}", got.element, want.element));
        }
        want.cells.iter_mut().zip(&got.cells).for_each(|(want, got)| *want = got.and(*want));
        compare_arrays(&want, &got, self.tolerance).err()
    }

    /// Whether the facts `shape` and `element` are untrue.
    fn misdescribed(&mut self, class: &Class, got: &Meaning) -> Option<String> {
        let (Meaning::Tensor(got), Some(element)) = (got, class.element) else { return None };
        let sizes = without_ones(&self.evaluator.sizes(&class.shape?).ok()?);
        (sizes != got.shape || element != got.element).then(|| {
            let Array { element: actual, shape, .. } = &**got;
            format!(
                "this term has {shape:?} of {actual}, but is said to have {sizes:?} of {element}"
            )
        })
    }

    /// Whether a schedule folds a reduction's terms out of order, and that changes its result.
    fn reordered(&mut self, class: &Class, node: &Node<ClassId>, got: &Meaning) -> Option<String> {
        let Head::Reduce(op, element, extents) = node.head else { return None };
        let kind = KernelKind { element, shape: class.shape?, fold: Some((op, extents)) };
        let mut offered = self.graph.schedules.get(&kind)?.iter();
        offered.find(|one| one.lane_dim >= kind.shape.len() && one.step(one.lane_dim) > 1)?;
        let backwards = self.evaluator.fold(node, true).ok()?;
        let why = self.difference(got, &backwards)?;
        Some(format!("a schedule runs lanes along this reduction, which in another order {why}"))
    }

    fn operand(&self, class: ClassId, depth: usize) -> String {
        match self.definitions[class].as_ref().map(|definition| &definition.defined) {
            Some(Defined::Arbitrary(position, _)) => format!("${position}"),
            Some(Defined::As(node)) if depth <= DEEPEST_PRINTED => self.term(node, depth),
            _ => "_".into(),
        }
    }

    fn term(&self, node: &Node<ClassId>, depth: usize) -> String {
        let operand = |&class: &ClassId| format!(" {}", self.operand(class, depth + 1));
        spell(
            Step::Node(node.head),
            &node.operands.iter().map(operand).collect::<String>(),
            self.source,
        )
    }
}
