//! One kind of loop nest under all the schedules that a class holds for it.

use super::core::Instructions;
use super::{CostModel, Layout, LoopNest, Work};
use crate::ir::{Arith, Schedule, Type};
use crate::lang::{Access, Head, KernelKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, PoisonError};

/// An element type, and the bits of each stride and of the alignment.
type Strides = (Type, SmallVec<[u64; 8]>);

/// One step of a kernel's body, as far as it can be priced without a schedule.
pub enum Instruction {
    Free,
    Op(Instructions, Type),
    Gather,
    /// Its work in each of the `ScheduledNests`.
    Load(Arc<[Work]>),
    Padded(Arc<[Work]>, Layout),
}

/// One kind of nest under each schedule that was offered for it. A model has many equal kernels,
/// so the prices of their loads are remembered.
pub struct ScheduledNests<'a> {
    model: &'a CostModel,
    pub nests: Vec<LoopNest<'a>>,
    /// The access to all of the result.
    pub identity: Access,
    contracts: bool,
    loads: Mutex<FxHashMap<Strides, Arc<[Work]>>>,
}

impl<'a> ScheduledNests<'a> {
    pub fn new(model: &'a CostModel, kind: KernelKind, schedules: &[Schedule]) -> Self {
        let nest = |(number, &schedule)| LoopNest::new(model, kind, schedule, number);
        Self {
            model,
            nests: schedules.iter().enumerate().map(nest).collect(),
            identity: Access::identity(kind.shape),
            contracts: kind.fold.is_some_and(|(fold, _)| {
                fold.has_flag("contract") || model.will_contract && fold.kind == Arith::AddF.into()
            }),
            loads: Mutex::default(),
        }
    }

    /// `load` has one stride for each loop. The last step gives a reduction its terms, and a contracted
    /// sum takes a product in with it.
    pub fn instruction(&self, head: Head, load: Option<&Layout>, is_last: bool) -> Instruction {
        let op = |op, element| Instruction::Op(self.model.instructions(op, element), element);
        match (head, load) {
            (Head::Padded(_), Some(layout)) => {
                Instruction::Padded(self.load(layout), layout.clone())
            }
            (_, Some(layout)) => Instruction::Load(self.load(layout)),
            (Head::Map(op, _), _) if is_last && self.contracts && op.kind == Arith::MulF.into() => {
                Instruction::Free
            }
            (Head::Map(scalar, element), _) => op(scalar, element),
            (Head::Iota(_), _) => op(Arith::AddI.into(), Type::index()),
            (Head::Gather, _) => Instruction::Gather,
            _ => Instruction::Free,
        }
    }

    fn load(&self, layout: &Layout) -> Arc<[Work]> {
        let numbers = layout.strides.iter().chain([&layout.alignment]);
        let key = (layout.element, numbers.map(|number| number.to_bits()).collect());
        let mut loads = self.loads.lock().unwrap_or_else(PoisonError::into_inner);
        loads
            .entry(key)
            .or_insert_with(|| self.nests.iter().map(|nest| nest.load(layout)).collect())
            .clone()
    }
}
