//! Removes the ops, results and arguments that no effect and no result depends on.

use super::edit::keep_only;
use super::{Bufferization, MemRef, Op, OpKind, Pcf, Scf, Value, ValueMap};
use rustc_hash::FxHashSet;

/// What is live in one op. Ops are numbered as `Op::walk` meets them.
#[derive(Default)]
pub struct Liveness {
    values: FxHashSet<Value>,
    ops: Vec<Entry>,
    /// For each value that control flow passes on, and that can be dropped: what it may come from.
    sources: ValueMap<Vec<Value>>,
}

#[derive(Default)]
struct Entry {
    is_live: bool,
    parent: usize,
    /// The number after those of the ops in it.
    end: usize,
    /// What its last operands become.
    receivers: Vec<Value>,
    /// The ops that are live whenever it is: its terminators, say, or the free of what it allocates.
    dependents: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Item {
    Op(usize),
    Value(Value),
}

#[derive(Default)]
struct Marker<'a> {
    found: Liveness,
    ops: Vec<&'a Op>,
    definers: ValueMap<usize>,
    pending: Vec<Item>,
    /// The indices of the loops that may lose any dead value, whatever their attributes and however it feeds itself.
    pruned: FxHashSet<Value>,
}

impl Op {
    /// Removes the nested ops that have no effect and whose results are neither used nor `kept`.
    pub fn remove_unused(&mut self, kept: &FxHashSet<Value>) {
        Liveness::of(self, kept.iter().copied(), &|_| vec![]).sweep(self);
    }

    /// Whether the op has results, and does nothing but compute them, from no memory.
    pub fn is_removable(&self) -> bool {
        let mut marker = Marker::default();
        marker.add(self, 0, false);
        let reads =
            |op: &&Op| op.own_effects().reads && !is_harmless(op) && marker.owner(op).is_none();
        !self.results.is_empty() && marker.pending.is_empty() && !marker.ops.iter().any(reads)
    }
}

fn allocates(op: &Op) -> bool {
    op.is(MemRef::Alloc) || op.is(MemRef::Alloca) || op.is(Bufferization::Clone)
}

/// The references through which PCF builds tensors are no memory that anything else can see.
fn builds_tensors(op: &Op) -> bool {
    (op.is(Pcf::Loop) || op.is(Pcf::Generic)) && op.results.iter().all(|it| it.ty().is_tensor())
}

/// Whether the op's own effects concern only its results.
fn is_harmless(op: &Op) -> bool {
    allocates(op)
        || builds_tensors(op)
        || op.is(Bufferization::ToTensor)
        || op.is(Bufferization::ToBuffer)
}

/// The op whose values an op's last operands become, and those values, unless it branches.
fn passes_to<'a>(op: &'a Op, parent: &'a Op) -> Option<(&'a Op, &'a [Value])> {
    let args = |owner: &'a Op, region: usize| &owner.regions[region].blocks[0].args[..];
    let OpKind::Scf(kind) = op.kind else { return None };
    Some(match (kind, parent.kind) {
        (Scf::For, _) => (op, &args(op, 0)[1..]),
        (Scf::While, _) => (op, args(op, 0)),
        (Scf::Yield, OpKind::Scf(Scf::For)) => (parent, &args(parent, 0)[1..]),
        (Scf::Yield, OpKind::Scf(Scf::While)) => (parent, args(parent, 0)),
        (Scf::Condition, OpKind::Scf(Scf::While)) => (parent, args(parent, 1)),
        (Scf::Yield, OpKind::Scf(Scf::If | Scf::IndexSwitch | Scf::ExecuteRegion)) => {
            (parent, &parent.results)
        }
        _ => return None,
    })
}

/// A loop with attributes may have a schedule that is still to be carried out.
fn can_drop(owner: &Op, value: Value) -> bool {
    value.ty().is_tensor()
        || owner.is(Scf::If)
        || owner.is(Scf::IndexSwitch)
        || owner.is(Scf::For) && owner.attributes.is_empty()
}

impl<'a> Marker<'a> {
    /// The op that makes the memory which this one frees, fills or reads, if nothing else could see that.
    fn owner(&self, op: &Op) -> Option<usize> {
        let (memory, makes): (usize, fn(&Op) -> bool) = match op.kind {
            OpKind::MemRef(MemRef::Dealloc) => (0, allocates),
            OpKind::Bufferization(Bufferization::MaterializeInDestination) => (1, allocates),
            OpKind::Pcf(Pcf::ReadSlice) => (0, builds_tensors),
            OpKind::Pcf(Pcf::WriteSlice) => (1, builds_tensors),
            _ => return None,
        };
        let (memory, &number) = self.definers.get_key_value(&op.operands[memory])?;
        let owner = self.ops[number];
        let leading = || owner.blocks().flat_map(|block| &block.args).take(owner.leading_args());
        (makes(owner) && !leading().any(|arg| arg == memory)).then_some(number)
    }

    fn is_pruned(&self, op: &Op) -> bool {
        op.is(Scf::For) && self.pruned.contains(&op.body().args[0])
    }

    fn add(&mut self, op: &'a Op, parent: usize, ends_block: bool) {
        let number = self.ops.len();
        self.ops.push(op);
        self.found.ops.push(Entry { parent, ..Entry::default() });
        let args = op.blocks().flat_map(|block| &block.args);
        self.definers.extend(op.results.iter().chain(args).map(|&value| (value, number)));
        let is_statement = op.results.is_empty() && !matches!(op.kind, OpKind::Scf(_));
        let writes = op.own_effects().writes && !is_harmless(op);
        match self.owner(op) {
            Some(owner) if op.results.is_empty() => self.found.ops[owner].dependents.push(number),
            // A loop without a count might never end.
            None if writes || op.is(Scf::While) || !op.successors.is_empty() => {
                self.pending.push(Item::Op(number));
            }
            _ if ends_block || is_statement => self.found.ops[parent].dependents.push(number),
            _ => {}
        }
        if let Some((owner, receivers)) = passes_to(op, self.ops[parent]) {
            let is_pruned = self.is_pruned(owner);
            let can_drop = |value| is_pruned || can_drop(owner, value);
            self.pass(number, receivers.to_vec(), can_drop);
            // A loop's results are what its body would have got next.
            let results = owner.results.iter().filter(|_| op.is(Scf::For) || op.is(Scf::Condition));
            for (&result, &arg) in results.zip(receivers).filter(|(it, _)| can_drop(**it)) {
                self.found.sources.entry(result).or_default().push(arg);
                self.found.sources.entry(arg).or_default().push(result);
            }
        }
        for region in &op.regions {
            for block in &region.blocks {
                let mut last = number;
                for (nth, inner) in block.ops.iter().enumerate() {
                    last = self.ops.len();
                    let is_last =
                        nth + 1 == block.ops.len() && !matches!(op.kind, OpKind::Builtin(_));
                    self.add(inner, number, is_last);
                }
                let taken = block.successors().iter().flat_map(|&to| &region.blocks[to].args);
                if self.ops[last].kind.spec().is_none() {
                    self.pending.extend(taken.copied().map(Item::Value));
                } else if !block.successors().is_empty() {
                    self.pass(last, taken.copied().collect(), |_| true);
                }
            }
        }
        self.found.ops[number].end = self.ops.len();
    }

    fn pass(&mut self, number: usize, receivers: Vec<Value>, can_drop: impl Fn(Value) -> bool) {
        for (&operand, &receiver) in
            self.ops[number].operands.iter().rev().zip(receivers.iter().rev())
        {
            if can_drop(receiver) {
                self.found.sources.entry(receiver).or_default().push(operand);
            }
        }
        self.found.ops[number].receivers = receivers;
    }

    fn mark_op(&mut self, number: usize) {
        if std::mem::replace(&mut self.found.ops[number].is_live, true) {
            return;
        }
        let (op, Entry { parent, receivers, dependents, .. }) =
            (self.ops[number], &self.found.ops[number]);
        self.pending.extend(dependents.iter().chain([parent]).copied().map(Item::Op));
        // Rules choose whether a loop drops the scalars that only feed themselves.
        let feeds_loop = op.is(Scf::Yield)
            && self.ops[*parent].is(Scf::For)
            && !self.is_pruned(self.ops[*parent]);
        let is_needed = |receiver: &Value| {
            !self.found.sources.contains_key(receiver) || feeds_loop && !receiver.ty().is_tensor()
        };
        let (own, passed) = op.operands.split_at(op.operands.len() - receivers.len());
        let needed = passed.iter().zip(receivers).filter(|(_, to)| is_needed(to)).map(|(it, _)| it);
        self.pending.extend(own.iter().chain(needed).copied().map(Item::Value));
    }
}

impl Liveness {
    /// `implied` gives the values that must stay for as long as one does.
    pub fn of(
        parent: &Op,
        kept: impl IntoIterator<Item = Value>,
        implied: &dyn Fn(Value) -> Vec<Value>,
    ) -> Self {
        Self::marked(Marker::default(), parent, kept, implied)
    }

    /// Where the loops with these indices keep nothing that is dead.
    pub fn pruning(parent: &Op, pruned: FxHashSet<Value>) -> Self {
        Self::marked(Marker { pruned, ..Marker::default() }, parent, [], &|_| vec![])
    }

    fn marked<'a>(
        mut marker: Marker<'a>,
        parent: &'a Op,
        kept: impl IntoIterator<Item = Value>,
        implied: &dyn Fn(Value) -> Vec<Value>,
    ) -> Self {
        marker.add(parent, 0, false);
        let own = parent.results.iter().copied().chain(kept);
        marker.pending.extend(own.map(Item::Value).chain([Item::Op(0)]));
        while let Some(item) = marker.pending.pop() {
            match item {
                Item::Op(number) => marker.mark_op(number),
                Item::Value(value) if marker.found.values.insert(value) => {
                    let sources = marker.found.sources.get(&value).into_iter().flatten().copied();
                    marker.pending.extend(sources.chain(implied(value)).map(Item::Value));
                    marker.pending.extend(marker.definers.get(&value).copied().map(Item::Op));
                }
                Item::Value(_) => {}
            }
        }
        marker.found
    }

    pub fn is_live(&self, value: Value) -> bool {
        self.values.contains(&value)
    }

    fn stays(&self, value: &Value) -> bool {
        !self.sources.contains_key(value) || self.is_live(*value)
    }

    /// Takes the op that was analysed. Returns whether a loop or a branch lost a value, after which
    /// more may be dead or simple.
    pub fn sweep(&self, parent: &mut Op) -> bool {
        self.sweep_op(parent, 0)
    }

    fn sweep_op(&self, op: &mut Op, number: usize) -> bool {
        let needed: Vec<bool> =
            self.ops[number].receivers.iter().map(|it| self.stays(it)).collect();
        let drops = needed.contains(&false);
        if drops && op.successors.is_empty() {
            keep_only(&mut op.operands, &needed);
        } else if drops {
            let (mut edges, mut needed) = (op.edges().unwrap_or_default(), needed.iter());
            edges.iter_mut().for_each(|edge| edge.args.retain(|_| needed.next() == Some(&true)));
            op.set_edges(&edges);
        }
        let mut is_unfinished = drops && !op.is(Scf::Yield);
        if !op.regions.is_empty() {
            op.results.retain(|result| self.stays(result));
        }
        let mut next = number + 1;
        for block in op.blocks_mut() {
            block.args.retain(|arg| self.stays(arg));
            block.ops.retain_mut(|inner| {
                let number = next;
                next = self.ops[number].end;
                is_unfinished |= self.ops[number].is_live && self.sweep_op(inner, number);
                self.ops[number].is_live
            });
        }
        is_unfinished
    }
}

#[cfg(test)]
mod tests {
    use crate::Module;

    /// A function's body, without what is dead.
    fn swept(body: &str) -> String {
        let arguments = "%t: tensor<4xf32>, %x: f32, %n: index, %p: i1, %m: memref<4xf32>";
        let text = format!("func.func @f({arguments}) -> f32 {{\n{body}\n}}");
        let mut module = Module::parse("test", &text).unwrap();
        module.root.remove_unused(&Default::default());
        module.root.verify().unwrap();
        module.to_string()
    }

    #[test]
    fn a_loop_loses_a_tensor_that_only_feeds_itself_and_keeps_such_a_scalar() {
        let left = swept(
            "%r:3 = scf.for %i = %n to %n step %n iter_args(%a = %t, %b = %x, %c = %x) -> (tensor<4xf32>, f32, f32) {
               %u = tensor.insert %x into %a[%i] : tensor<4xf32>
               %v = arith.mulf %b, %b : f32
               %w = arith.addf %c, %c : f32
               scf.yield %u, %v, %w : tensor<4xf32>, f32, f32
             }
             return %r#2 : f32",
        );
        assert!(!left.contains("insert") && left.contains("-> (f32, f32)"), "{left}");
    }

    #[test]
    fn a_cycle_of_blocks_loses_what_it_only_passes_round() {
        let left = swept(
            "cf.br ^head(%x, %x : f32, f32)
             ^head(%dead: f32, %live: f32):
             %next = arith.mulf %dead, %live : f32
             cf.cond_br %p, ^head(%next, %x : f32, f32), ^exit(%next, %live : f32, f32)
             ^exit(%unused: f32, %result: f32):
             return %result : f32",
        );
        assert!(!left.contains("mulf") && !left.contains("f32, f32"), "{left}");
    }

    #[test]
    fn an_allocation_goes_with_its_free_but_a_store_keeps_its_branch() {
        let left = swept(
            "%a = memref.alloc() : memref<4xf32>
             %r = scf.if %p -> f32 {
               memref.store %x, %m[%n] : memref<4xf32>
               %y = memref.load %a[%n] : memref<4xf32>
               scf.yield %y : f32
             } else {
               scf.yield %x : f32
             }
             memref.dealloc %a : memref<4xf32>
             return %x : f32",
        );
        assert!(
            left.contains("store") && !left.contains("alloc") && !left.contains("load"),
            "{left}"
        );
    }
}
