//! Reorders the ops of each block, within what their operands and effects allow.

use super::access::{is_delivery, is_fill, is_move};
use super::offers::Offers;
use super::stage::Staged;
use crate::ir::loops::uses;
use crate::ir::{MemRef, Op, OpKind, Tensor, Value, ValueMap, with_stack};
use rustc_hash::FxHashSet;

/// The most ops that are moved to let one reader run early, and the most readers that are moved.
const MOST_MOVED: usize = 32;

/// In every order index arithmetic moves up, so that a slice's place is known early.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Written,
    /// Readers run before what would overwrite their operand, and a part of a tensor is computed
    /// only once that tensor is there to receive it.
    ReadersFirst,
    /// That, and no tensor is computed until something needs it, so that until then its buffer is
    /// free. What a block yields is needed first to last, or last to first.
    OnDemand {
        reversed: bool,
    },
}

/// Returns whether any op moved.
pub fn reorder(function: &mut Op, staged: &Staged, offers: &Offers, how: Order) -> bool {
    let offers = Some(offers).filter(|_| how != Order::Written);
    let cycles = staged.joins.iter().filter(|join| !join.acyclic);
    let carried: FxHashSet<Value> = cycles.flat_map(|join| &join.inputs).copied().collect();
    let mut changed = false;
    function.walk_mut(&mut |parent| {
        if matches!(parent.kind, OpKind::Linalg(_) | OpKind::Unknown(_)) {
            return;
        }
        for block in parent.blocks_mut().filter(|block| block.ops.len() > 2) {
            let yielded: FxHashSet<Value> = block.yielded().iter().copied().collect();
            let mut scheduler =
                Scheduler::new(block.without_terminator(), &yielded, staged, offers);
            scheduler.put_carried_last(|value| yielded.contains(value) && carried.contains(value));
            let order = scheduler.run(how);
            changed |= !order.is_sorted();
            let mut ops: Vec<Option<Op>> = block.ops.drain(..order.len()).map(Some).collect();
            block.ops.splice(..0, order.iter().filter_map(|&nth| ops[nth].take()));
        }
    });
    changed
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Started,
    Placed,
}

#[derive(Clone, Default)]
struct Task {
    /// What must run first, in the order in which it is best run.
    needs: Vec<usize>,
    users: Vec<usize>,
    is_index: bool,
    /// It only computes tensors for other ops of the block.
    is_movable: bool,
    /// It is a copy for the terminator.
    is_yielded: bool,
    /// The op that this one is put off for.
    serves: Option<usize>,
    /// The tensors that it would overwrite, by the value that they are views of.
    victims: Vec<Value>,
}

struct Scheduler<'a> {
    ops: &'a [Op],
    tasks: Vec<Task>,
    readers: ValueMap<Vec<usize>>,
    states: Vec<State>,
    order: Vec<usize>,
}

impl<'a> Scheduler<'a> {
    fn new(
        ops: &'a [Op],
        yielded: &FxHashSet<Value>,
        staged: &Staged,
        offers: Option<&Offers>,
    ) -> Self {
        let mut tasks = vec![Task::default(); ops.len()];
        let (mut definers, mut bases) =
            (ValueMap::<usize>::default(), ValueMap::<Value>::default());
        let mut readers = ValueMap::<Vec<usize>>::default();
        let mut last_effect = None;
        for (nth, op) in ops.iter().enumerate() {
            let mut used = uses(op);
            if is_delivery(op) {
                used.swap(0, 1);
            }
            let is_size = op.is(Tensor::Dim) && staged.constants.contains_key(&op.operands[1]);
            let ordered = op.results.is_empty()
                || !op.effects().is_pure()
                || !is_size && used.iter().any(|value| staged.shared.contains_key(value));
            let is_index = !ordered
                && op.results.iter().all(|result| result.ty().is_index())
                && (is_size
                    || !op.may_trap() && matches!(op.kind, OpKind::Arith(_) | OpKind::Affine(_)))
                || op.is(MemRef::Dim);
            let base = |value: &Value| *bases.get(value).unwrap_or(value);
            let mut needs: Vec<usize> =
                used.iter().filter_map(|v| definers.get(v).copied()).collect();
            for &need in &needs {
                if tasks[need].users.last() != Some(&nth) {
                    tasks[need].users.push(nth);
                }
            }
            // An earlier assertion may be what makes the op safe to run.
            needs.splice(..0, last_effect.filter(|_| !is_index));
            for tensor in used.iter().filter(|value| value.ty().is_tensor() && !is_size) {
                readers.entry(base(tensor)).or_default().push(nth);
            }
            let overwritten = op.results.iter().filter_map(|result| offers?.read_first.get(result));
            let victims =
                overwritten.flatten().map(base).filter(|v| !staged.read_only.contains(v)).collect();
            let computes = !ordered && op.results.iter().all(|result| result.ty().is_tensor());
            let is_yielded = computes && op.results.iter().any(|result| yielded.contains(result));
            let is_movable = computes && !is_yielded;
            tasks[nth] =
                Task { needs, is_index, is_movable, is_yielded, victims, ..Task::default() };
            if is_move(op) && !staged.changed.contains(&op.results[0]) {
                bases.insert(op.results[0], base(&op.operands[0]));
            }
            definers.extend(op.results.iter().map(|&result| (result, nth)));
            last_effect = ordered.then_some(nth).or(last_effect);
        }
        if let Some(offers) = offers {
            let mut in_part = vec![false; ops.len()];
            for nth in (0..ops.len()).rev() {
                let (op, task) = (&ops[nth], &tasks[nth]);
                let (true, &[user]) = (task.is_movable, &task.users[..]) else { continue };
                in_part[nth] = in_part[user] || offers.inside.contains(&op.results[0]);
                let prepares = op.is(Tensor::Empty) || op.is(Tensor::Cast) || is_fill(op);
                if in_part[nth] || prepares {
                    tasks[nth].serves = Some(tasks[user].serves.unwrap_or(user));
                }
            }
        }
        Self { ops, tasks, readers, states: vec![State::Waiting; ops.len()], order: vec![] }
    }

    /// A value that stays in its place is copied there unchecked, so the old one must have no
    /// reader left.
    fn put_carried_last(&mut self, is_carried: impl Fn(&Value) -> bool) {
        let carries = |&nth: &usize| self.ops[nth].results.iter().any(&is_carried);
        let (carried, mut last): (Vec<usize>, Vec<usize>) = (0..self.ops.len()).partition(carries);
        last.retain(|&nth| self.tasks[nth].users.iter().all(carries));
        carried.iter().for_each(|&nth| self.tasks[nth].needs.extend(&last));
    }

    fn run(mut self, how: Order) -> Vec<usize> {
        let all = 0..self.ops.len();
        self.place_ready_indices(all.clone().collect());
        if let Order::OnDemand { reversed } = how {
            let demands = all.clone().filter(|&nth| !self.tasks[nth].is_movable);
            let (mut yielded, rest): (Vec<usize>, Vec<usize>) =
                demands.partition(|&nth| self.tasks[nth].is_yielded);
            if reversed {
                yielded.reverse();
            }
            rest.into_iter().chain(yielded).for_each(|nth| self.place(nth));
        }
        for nth in all {
            if self.tasks[nth].serves.is_none() {
                self.place(nth);
            }
        }
        self.order
    }

    fn place_ready_indices(&mut self, mut candidates: Vec<usize>) {
        candidates.reverse();
        while let Some(nth) = candidates.pop() {
            let task = &self.tasks[nth];
            if task.is_index
                && self.states[nth] != State::Placed
                && task.needs.iter().all(|&need| self.states[need] == State::Placed)
            {
                self.states[nth] = State::Placed;
                self.order.push(nth);
                candidates.extend(task.users.iter().rev());
            }
        }
    }

    fn place(&mut self, nth: usize) {
        if self.states[nth] != State::Waiting {
            return;
        }
        self.states[nth] = State::Started;
        let Task { needs, users, victims, serves, .. } = self.tasks[nth].clone();
        with_stack(|| {
            // A fill stays directly before the op that accumulates into it.
            let (fills, rest): (Vec<usize>, _) = needs.iter().partition(|&&need| {
                matches!(self.ops[nth].kind, OpKind::Linalg(_)) && is_fill(&self.ops[need])
            });
            rest.into_iter().for_each(|need| self.place(need));
            for victim in victims {
                let readers = self.readers.get(&victim).filter(|all| all.len() <= MOST_MOVED);
                for reader in readers.cloned().unwrap_or_default() {
                    // A tensor is copied before its parts are computed, even from its old ones.
                    let is_part = serves.is_some() && self.tasks[reader].serves == serves;
                    if !(is_part && self.ops[nth].is(Tensor::Cast)) && self.can_run_now(reader) {
                        self.place(reader);
                    }
                }
            }
            fills.into_iter().for_each(|need| self.place(need));
        });
        if self.states[nth] != State::Placed {
            self.states[nth] = State::Placed;
            self.order.push(nth);
            self.place_ready_indices(users);
        }
    }

    /// Whether few ops stand before it, and none that is itself waiting for readers.
    fn can_run_now(&self, nth: usize) -> bool {
        let (mut seen, mut stack) = (vec![], vec![nth]);
        while let Some(next) = stack.pop() {
            match self.states[next] {
                State::Waiting if seen.contains(&next) => {}
                State::Waiting if seen.len() < MOST_MOVED => {
                    seen.push(next);
                    stack.extend(&self.tasks[next].needs);
                }
                State::Placed => {}
                State::Waiting | State::Started => return false,
            }
        }
        true
    }
}
