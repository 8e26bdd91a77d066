//! Passes an allocation along beside each `memref.view` of it.
//!
//! Ownership finds an allocation by its address, which such a view changes. So wherever control
//! flow chooses among memrefs that may be shifted, it also chooses an *anchor*: an empty memref at
//! the start of the bytes behind the view.

use crate::ir::{Arith, Block, Builder, MemRef, Mixed, Op, Scf, Type, Value, ValueMap};
use crate::lower::callees::{Callees, is_call};
use crate::lower::edit::rebuild;
use crate::lower::flow::{Flow, is_structured};
use crate::lower::memory::{self, same_allocation};

/// Returns the anchor of each value that got one, and brings `flow` up to date.
pub fn anchor_views(function: &mut Op, flow: &mut Flow, callees: &Callees) -> ValueMap {
    let mut anchors = ValueMap::default();
    function.walk(&mut |op| {
        let values = op.blocks().flat_map(|block| &block.args).chain(&op.results).copied();
        let hiding = values.filter(|&value| flow.hides_allocation(value));
        anchors.extend(hiding.map(|value| (value, Value::new(anchor_type(value.ty())))));
    });
    if anchors.is_empty() {
        return anchors;
    }
    let nowhere = Op::segmented(MemRef::Alloca, &[&[], &[]], &[anchor_type(Type::index())]);
    let mut anchorer =
        Anchorer { flow, anchors, nowhere: nowhere.results[0], questions: ValueMap::default() };
    anchorer.regions(function);
    function.walk_mut(&mut |op| {
        op.blocks_mut().for_each(|block| anchorer.receive(&mut block.args));
        if is_structured(op) {
            anchorer.receive(&mut op.results);
        }
    });
    let span = function.span;
    function.body_mut().ops.insert(0, Op { span, ..nowhere });
    let Anchorer { anchors, questions, .. } = anchorer;
    // Before the addresses are taken, which would look as if the program kept the buffers.
    *flow = Flow::of(function, callees);
    function
        .walk_mut(&mut |parent| parent.blocks_mut().for_each(|block| answer(block, &questions)));
    anchors
}

fn answer(block: &mut Block, questions: &ValueMap<[Value; 2]>) {
    rebuild(block, |mut op, b| {
        if let Some(&[first, second]) = op.operands.first().and_then(|value| questions.get(value)) {
            op.operands[0] = same_allocation(first, second, b);
        }
        b.push(op);
    });
}

/// An empty memref of bytes in the same memory space.
fn anchor_type(like: Type) -> Type {
    Type::memref(&[Some(0)], Type::int(8)).buffer(None, like.memory_space())
}

struct Anchorer<'a> {
    flow: &'a Flow,
    anchors: ValueMap,
    /// The anchor of what is no view of bytes.
    nowhere: Value,
    /// Conditions that are not defined yet: whether two memrefs have the same address.
    questions: ValueMap<[Value; 2]>,
}

impl Anchorer<'_> {
    fn receive(&self, values: &mut Vec<Value>) {
        let anchors: Vec<Value> =
            values.iter().filter_map(|v| self.anchors.get(v).copied()).collect();
        values.extend(anchors);
    }

    fn anchor_of(&self, value: Value, b: &mut Builder) -> Value {
        let base = self.flow.base(value);
        let anchor = self.anchors.get(&base).copied().unwrap_or_else(|| self.own_start(base, b));
        memory::cast(anchor, anchor_type(value.ty()), b)
    }

    fn own_start(&self, base: Value, b: &mut Builder) -> Value {
        let ty = anchor_type(base.ty());
        if base.ty().element() != ty.element() {
            return memory::cast(self.nowhere, ty, b);
        }
        let start = memory::reinterpret(base, ty, &[Mixed::Static(0)], b);
        b.value(start)
    }

    /// Appends the anchors that the receivers need. Both lists end with what is passed.
    fn send(&self, passed: &mut Vec<Value>, receivers: &[Value], b: &mut Builder) {
        let pairs = passed.iter().rev().zip(receivers.iter().rev()).rev();
        let wanted = pairs.filter(|(_, receiver)| self.anchors.contains_key(receiver));
        let anchors: Vec<Value> = wanted.map(|(&value, _)| self.anchor_of(value, b)).collect();
        passed.extend(anchors);
    }

    fn regions(&mut self, parent: &mut Op) {
        let results = if is_structured(parent) { parent.results.clone() } else { vec![] };
        let yielded =
            if parent.is(Scf::While) { parent.body().args.clone() } else { results.clone() };
        for region in &mut parent.regions {
            for position in 0..region.blocks.len() {
                let mut b = Builder::default();
                for mut op in std::mem::take(&mut region.blocks[position].ops) {
                    b.span = op.span;
                    self.regions(&mut op);
                    let mut edges = op.edges().unwrap_or_default();
                    for edge in &mut edges {
                        self.send(&mut edge.args, &region.blocks[edge.target].args, &mut b);
                    }
                    op.set_edges(&edges);
                    if op.is(Scf::For) || op.is(Scf::While) {
                        let args = op.body().args.clone();
                        self.send(&mut op.operands, &args, &mut b);
                    } else if op.is(Scf::Yield) {
                        self.send(&mut op.operands, &yielded, &mut b);
                    } else if op.is(Scf::Condition) {
                        self.send(&mut op.operands, &results, &mut b);
                    }
                    self.push(op, &mut b);
                }
                region.blocks[position].ops = b.ops;
            }
        }
    }

    /// Appends an op, and after a select or a call the anchors of its results.
    fn push(&mut self, op: Op, b: &mut Builder) {
        let (selects, operands) = (op.is(Arith::Select), op.operands.clone());
        let chooses = selects || is_call(&op);
        for result in b.push(op).into_iter().filter(|_| chooses) {
            let Some(&anchor) = self.anchors.get(&result) else { continue };
            let chosen = if selects {
                let [first, second] = [1, 2].map(|nth| self.anchor_of(operands[nth], b));
                b.apply(Arith::Select, &[operands[0], first, second])
            } else {
                self.anchor_among(result, &operands, b)
            };
            b.push(Op { results: vec![anchor], ..Op::new(MemRef::Cast, &[chosen], &[]) });
        }
    }

    /// A callee that shifts nothing returns an argument at the address that it came with.
    fn anchor_among(&mut self, result: Value, arguments: &[Value], b: &mut Builder) -> Value {
        let flow = self.flow;
        let shifted = arguments.iter().filter(|&&v| v.ty().is_memref() && flow.is_shifted(v));
        shifted.fold(self.own_start(result, b), |otherwise, &argument| {
            let same = Value::new(Type::int(1));
            self.questions.insert(same, [result, argument]);
            let anchor = memory::cast(self.anchor_of(argument, b), otherwise.ty(), b);
            b.apply(Arith::Select, &[same, anchor, otherwise])
        })
    }
}
