//! Evaluates every term of an e-graph, and compares those that rules made equal.

mod definitions;
mod meaning;

use super::spread::{Agreement, Probed, Spread};
use crate::Array;
use crate::eval::{Probe, Tolerance};
use crate::lang::graph::{Class, ClassId, Graph};
use crate::lang::{Head, KernelKind, Node, Source, Step, spell};
use definitions::{Defined, Definition, definitions};
use meaning::{Evaluator, Failure, Meaning, Sample, overwritten, without_ones};

pub use definitions::Knowledge;
#[cfg(test)]
pub use meaning::tests::{Evaluated, evaluate};

/// Operands below this depth print as `_`.
const DEEPEST_PRINTED: usize = 3;

struct Comparison<'a> {
    source: &'a Source,
    graph: &'a Graph,
    definitions: &'a [Option<Definition>],
    sample: Sample,
    evaluator: Evaluator<'a>,
    tolerance: Tolerance,
    /// One for each noisy run that has been needed.
    probes: Vec<Evaluator<'a>>,
    shown: usize,
}

/// Counts the terms that were shown to agree with their class, or describes the first two that differ.
pub fn compare_terms(
    knowledge: &Knowledge,
    seed: u64,
    tolerance: Tolerance,
) -> Result<usize, String> {
    let Knowledge { source, graph, .. } = *knowledge;
    let nodes: Vec<_> = (0..graph.classes.len()).map(|class| knowledge.nodes(class)).collect();
    let definitions = &definitions(knowledge, &nodes);
    let compare = |is_plain| {
        let sample = Sample { seed, is_plain, probe: None };
        let evaluator = Evaluator::new(source, graph, definitions, sample);
        let (probes, shown) = (vec![], 0);
        let mut comparison =
            Comparison { source, graph, definitions, sample, evaluator, tolerance, probes, shown };
        let difference =
            nodes.iter().enumerate().find_map(|(id, nodes)| comparison.class(id, nodes));
        difference.map_or(Ok(comparison.shown), Err)
    };
    [true, false].into_iter().map(compare).sum()
}

/// How to evaluate one side of a comparison.
#[derive(Clone, Copy)]
enum Side<'a> {
    Class(ClassId),
    Node(&'a Node<ClassId>),
    /// A reduction, with its terms last first.
    Backwards(&'a Node<ClassId>),
}

impl Side<'_> {
    fn meaning(self, evaluator: &mut Evaluator) -> Result<Meaning, Failure> {
        match self {
            Self::Class(class) => evaluator.class(class),
            Self::Node(node) => evaluator.node(node),
            Self::Backwards(node) => evaluator.fold(node, true),
        }
    }
}

impl Comparison<'_> {
    fn class(&mut self, id: ClassId, nodes: &[Node<ClassId>]) -> Option<String> {
        let (class, want) = (&self.graph.classes[id], self.evaluator.class(id).ok());
        for node in nodes {
            let got = match self.evaluator.node(node) {
                Ok(got) => got,
                Err(Failure::Unknown) => continue,
                Err(Failure::IllFormed(why)) => {
                    return Some(format!("in this term {why}:\n  {}", self.term(node, 0)));
                }
            };
            let defined = self.definitions[id].as_ref().map(|definition| &definition.defined);
            if let Some(want) = &want
                && !matches!(defined, Some(Defined::As(own)) if own == node)
                && let Some(why) =
                    self.difference([(Side::Class(id), want), (Side::Node(node), &got)])
            {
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

    /// Either side may be the input's own, so the rounding of either may explain a difference.
    fn difference(
        &mut self,
        [(first, want), (second, got)]: [(Side, &Meaning); 2],
    ) -> Option<String> {
        let (before, mut want, mut got) = match (want, got) {
            (Meaning::Tensor(want), Meaning::Tensor(got)) => {
                (None, Array::clone(want), Array::clone(got))
            }
            (Meaning::Writes(want), Meaning::Writes(got)) => {
                let first = want.first().or(got.first())?;
                let before =
                    self.evaluator.arbitrary(first.tile.element, &first.slice.whole, ()).ok()?;
                let [want, got] =
                    [want, got].map(|writes| overwritten(before.clone(), writes).ok());
                (Some(before), want?, got?)
            }
            _ => return None,
        };
        if want.element != got.element {
            return Some(format!("has elements of {}, not {}", got.element, want.element));
        }
        // An undefined element agrees with any other, since the sample may be no valid input.
        for (want, got) in want.cells.iter_mut().zip(&mut got.cells) {
            (*want, *got) = (got.and(*want), want.and(*got));
        }
        let mut compare = |side: Side, want: &Array, got: &Array| {
            Spread::default().compare(&[want], &[got], |nth| self.probe(side, nth, before.as_ref()))
        };
        let agreement =
            compare(first, &want, &got).or_else(|why| compare(second, &got, &want).or(Err(why)));
        self.shown += usize::from(agreement == Ok(Agreement::Shown));
        agreement.err().map(|(_, why)| why)
    }

    /// Writes go over `before`.
    fn probe(&mut self, side: Side, nth: u64, before: Option<&Array>) -> Probed {
        if self.probes.len() as u64 == nth {
            let probe = Some(Probe { tolerance: self.tolerance, nth });
            let sample = Sample { probe, ..self.sample };
            self.probes.push(Evaluator::new(self.source, self.graph, self.definitions, sample));
        }
        let evaluator = &mut self.probes[nth as usize];
        let array = match (side.meaning(evaluator), before) {
            (Ok(Meaning::Tensor(array)), _) => Some(Array::clone(&array)),
            (Ok(Meaning::Writes(writes)), Some(before)) => {
                overwritten(before.clone(), &writes).ok()
            }
            _ => None,
        };
        match array {
            None => Probed::Failed,
            Some(_) if !evaluator.arithmetic.has_varied() => Probed::Same,
            Some(mut array) => {
                evaluator.arithmetic.untag(&mut array);
                Probed::Gave(vec![array])
            }
        }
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
        let mut lists = class.schedules.iter().map(|&list| &self.graph.schedules[list]);
        let mut offered = lists.find(|(of, _)| *of == kind)?.1.iter();
        offered.find(|one| one.lane_dim >= kind.shape.len() && one.step(one.lane_dim) > 1)?;
        let backwards = self.evaluator.fold(node, true).ok()?;
        let why =
            self.difference([(Side::Node(node), got), (Side::Backwards(node), &backwards)])?;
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
        let operands = node.operands.iter().map(|&class| self.operand(class, depth + 1));
        spell(Step::Node(node.head), &operands.collect::<Vec<_>>(), self.source)
    }
}
