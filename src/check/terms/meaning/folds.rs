//! Evaluates the folds whose steps are terms.

use super::{Evaluator, Failure, Meaning, Result, count, scalar_function, tensor};
use crate::Array;
use crate::eval::{Arithmetic, Cell};
use crate::ir::{Type, with_stack};
use crate::lang::graph::ClassId;
use crate::lang::{Head, Node, Shape, Space};
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Function = dyn Fn(&mut Arithmetic, &[Cell]) -> Cell;

/// One value of a recurrence's step.
enum Instruction {
    Accumulator(usize),
    /// It needs no accumulator, so it is known at every point.
    Terms(Rc<Array>),
    Apply(Box<Function>, Vec<usize>),
}

#[derive(Default)]
struct Step {
    /// Operands first.
    instructions: Vec<Instruction>,
    /// Each class's position among those, and its type. `None` while it is being found.
    places: FxHashMap<ClassId, Option<(usize, Type)>>,
}

impl Evaluator<'_> {
    /// What a `Running` holds before this trip of its loop.
    pub(super) fn before_trip(
        &mut self,
        running: ClassId,
        space: Space,
        trip: i64,
    ) -> Result<Meaning> {
        let mut nodes = self.graph.classes[running].nodes.iter();
        let node = nodes.find(|node| node.head == Head::Running(space)).ok_or(Failure::Unknown)?;
        if trip <= 0 {
            return self.class(node.operands[0]);
        }
        let next = *self.graph.nexts.get(&running).ok_or(Failure::Unknown)?;
        self.running.push((space, vec![trip - 1]));
        let meaning = self.class(next);
        self.running.pop();
        meaning
    }

    pub(super) fn recurrence(
        &mut self,
        ty: Type,
        extents: Shape,
        operands: &[ClassId],
    ) -> Result<Meaning> {
        let inits = self.fields(operands[0]).into_iter().map(|init| self.array(init));
        let (inits, extents) = (inits.collect::<Result<Vec<_>>>()?, self.sizes(&extents)?);
        let (mut step, sizes) = (Step::default(), [&inits[0].shape[..], &extents].concat());
        let nexts = self.fields(operands[1]).into_iter();
        let nexts = nexts.map(|next| Ok(self.instruction(&mut step, next, &sizes)?.0));
        let nexts = nexts.collect::<Result<Vec<_>>>()?;
        self.spend(count(&sizes) * step.instructions.len())?;
        let (length, mut cells) = (count(&extents), vec![]);
        for nth in 0..inits[0].cells.len() {
            let mut so_far: Vec<Cell> = inits.iter().map(|init| *init.cells.get(nth)?).collect();
            for point in nth * length..(nth + 1) * length {
                let mut values: Vec<Cell> = vec![];
                for instruction in &step.instructions {
                    values.push(match instruction {
                        Instruction::Accumulator(number) => so_far.get(*number).copied().flatten(),
                        Instruction::Terms(terms) => terms.cells[point],
                        Instruction::Apply(function, operands) => {
                            let operands = Vec::from_iter(operands.iter().map(|&it| values[it]));
                            function(&mut self.arithmetic, &operands)
                        }
                    });
                }
                so_far = nexts.iter().map(|&next| values[next]).collect();
            }
            cells.push(so_far[0]);
        }
        Ok(tensor(ty, &inits[0].shape, cells))
    }

    fn fields(&self, class: ClassId) -> Vec<ClassId> {
        let tuple = |class: ClassId| {
            self.graph.classes[class].nodes.iter().find(|node| node.head == Head::Tuple)
        };
        let rests = std::iter::successors(Some(class), |&rest| Some(tuple(rest)?.operands[1]));
        let first = |rest: ClassId| tuple(rest).map_or(rest, |tuple| tuple.operands[0]);
        rests.take(self.graph.classes.len()).map(first).collect()
    }

    fn instruction(
        &mut self,
        step: &mut Step,
        class: ClassId,
        sizes: &[i64],
    ) -> Result<(usize, Type)> {
        if let Some(&known) = step.places.get(&class) {
            return known.ok_or(Failure::Unknown);
        }
        step.places.insert(class, None);
        let is_of_step =
            |node: &&Node<ClassId>| matches!(node.head, Head::Map(..) | Head::Accumulator(..));
        let node = self.graph.classes[class].nodes.iter().find(is_of_step);
        let (ty, instruction) = match (self.sized(class, sizes), node) {
            (Ok(terms), _) => (terms.element, Instruction::Terms(terms)),
            (_, Some(&Node { head: Head::Accumulator(ty, nth, _), .. })) => {
                (ty, Instruction::Accumulator(nth))
            }
            (_, Some(&Node { head: Head::Map(op, ty), ref operands })) => {
                let operand =
                    |&class: &ClassId| with_stack(|| self.instruction(step, class, sizes));
                let (places, types): (_, Vec<_>) =
                    operands.iter().map(operand).collect::<Result<_>>()?;
                (ty, Instruction::Apply(Box::new(scalar_function(op, &types, ty)?), places))
            }
            (Err(failure), _) => return Err(failure),
        };
        let place = (step.instructions.len(), ty);
        step.instructions.push(instruction);
        step.places.insert(class, Some(place));
        Ok(place)
    }
}
