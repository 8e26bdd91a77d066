//! Passes an allocation along beside each `memref.view` of it.
//!
//! Ownership finds an allocation by its address, which such a view changes. So wherever control
//! flow chooses among memrefs that may be shifted, it also chooses an *anchor*: an empty memref at
//! the start of the bytes behind the view. A callee that makes such a choice returns the anchor.

use crate::ir::analysis::callees::{Callees, callee, function_name, is_call};
use crate::ir::analysis::flow::{Flow, is_structured};
use crate::ir::edit::rebuild;
use crate::ir::memory::{self, same_allocation};
use crate::ir::signatures::edit_signature;
use crate::ir::{
    Arith, Attrs, Block, Builder, Func, MemRef, Mixed, Op, Scf, Type, Value, ValueMap,
};

/// Returns the anchor of each value that got one, and brings `flow` up to date.
pub fn anchor_views(function: &mut Op, flow: &mut Flow, callees: &Callees) -> ValueMap {
    let mut anchors = ValueMap::default();
    let returned = callees.anchored(function_name(function));
    let mut crosses_call = !returned.is_empty();
    // A caller may have to free what this function only borrows.
    let matters = |value| flow.origins(value).managed || !returned.is_empty();
    function.walk(&mut |op| {
        crosses_call |= callee(op).is_some_and(|name| !callees.anchored(name).is_empty());
        let values = op.blocks().flat_map(|block| &block.args).chain(&op.results).copied();
        let hiding = values.filter(|&value| flow.hides_allocation(value) && matters(value));
        anchors.extend(hiding.map(|value| (value, Value::new(anchor_type(value.ty())))));
    });
    if anchors.is_empty() && !crosses_call {
        return anchors;
    }
    let nowhere = Op::segmented(MemRef::Alloca, &[&[], &[]], &[anchor_type(Type::index())]);
    edit_signature(function, |_, results| {
        let anchors = returned.iter().map(|&nth| (anchor_type(results[nth].0), Attrs::new()));
        results.extend(anchors.collect::<Vec<_>>());
    });
    let questions = ValueMap::default();
    let mut anchorer =
        Anchorer { flow, callees, returned, anchors, nowhere: nowhere.results[0], questions };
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
    callees: &'a Callees,
    /// The results whose anchors the function returns.
    returned: Vec<usize>,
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
                    } else if op.is(Func::Return) {
                        for &nth in &self.returned {
                            op.operands.push(self.anchor_of(op.operands[nth], &mut b));
                        }
                    }
                    self.push(op, &mut b);
                }
                region.blocks[position].ops = b.ops;
            }
        }
    }

    /// Appends an op, and after a select or a call the anchors of its results.
    fn push(&mut self, mut op: Op, b: &mut Builder) {
        let (selects, operands) = (op.is(Arith::Select), op.operands.clone());
        let chooses = selects || is_call(&op);
        let mut from_callee = ValueMap::default();
        for nth in callee(&op).map(|name| self.callees.anchored(name)).unwrap_or_default() {
            let anchor = Value::new(anchor_type(op.results[nth].ty()));
            from_callee.insert(op.results[nth], anchor);
            op.results.push(anchor);
        }
        for result in b.push(op).into_iter().filter(|_| chooses) {
            let Some(&anchor) = self.anchors.get(&result) else { continue };
            let chosen = if selects {
                let [first, second] = [1, 2].map(|nth| self.anchor_of(operands[nth], b));
                b.apply(Arith::Select, &[operands[0], first, second])
            } else {
                self.anchor_among(result, from_callee.get(&result).copied(), &operands, b)
            };
            b.push(Op { results: vec![anchor], ..Op::new(MemRef::Cast, &[chosen], &[]) });
        }
    }

    /// To a callee, an argument starts at the address that it came with, even if it was shifted here.
    fn anchor_among(
        &mut self,
        result: Value,
        from_callee: Option<Value>,
        arguments: &[Value],
        b: &mut Builder,
    ) -> Value {
        let mut chosen = from_callee.unwrap_or_else(|| self.own_start(result, b));
        for &argument in
            arguments.iter().filter(|&&v| v.ty().is_memref() && self.flow.is_shifted(v))
        {
            for returned in [result].into_iter().chain(from_callee) {
                let same = Value::new(Type::int(1));
                self.questions.insert(same, [returned, argument]);
                let anchor = memory::cast(self.anchor_of(argument, b), chosen.ty(), b);
                chosen = b.apply(Arith::Select, &[same, anchor, chosen]);
            }
        }
        chosen
    }
}
