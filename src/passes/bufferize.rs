//! The passes from tensors to buffers, as selections of what `opt` does there.

use super::{Settings, Takes};

use crate::extract::places::{
    self, Access, Chosen, Convention, Expense, Layouts, Placement, Role, accesses, is_delivery,
};
use crate::ir::{Attr, Block, Bufferization, Builtin, Op, Scf, Slice, Tensor, Value, ValueMap};
use crate::rules::Rules;
use crate::{Error, Options, Result, lower};
use rustc_hash::{FxHashMap, FxHashSet};

const IDENTITY: &str = "identity-layout-map";
const LAYOUTS: Takes = Takes::OneOf(&[IDENTITY, "fully-dynamic-layout-map", "infer-layout-map"]);

pub(super) const ONE_SHOT_OPTIONS: &[(&str, Takes)] = &[
    ("bufferize-function-boundaries", Takes::Flag),
    ("allow-unknown-ops", Takes::Flag),
    ("allow-return-allocs-from-loops", Takes::Flag),
    ("function-boundary-type-conversion", LAYOUTS),
    ("unknown-type-conversion", Takes::OneOf(&[IDENTITY, "fully-dynamic-layout-map"])),
    ("test-analysis-only", Takes::Flag),
    ("print-conflicts", Takes::Flag),
];

pub(super) fn one_shot(module: &mut Op, settings: &Settings) -> Result<()> {
    let layouts = |option| match settings.text(option) {
        Some(IDENTITY) => Layouts::Identity,
        _ => Layouts::FullyDynamic,
    };
    let boundary = layouts("function-boundary-type-conversion");
    let convention = Convention {
        boundary: settings.flag("bufferize-function-boundaries").then_some(boundary),
        unknown: layouts("unknown-type-conversion"),
        fresh_results: false,
        infers_results: matches!(
            settings.text("function-boundary-type-conversion"),
            None | Some("infer-layout-map")
        ),
        loops_pass_buffers: settings.flag("allow-return-allocs-from-loops"),
    };
    let mut options = settings.options.clone();
    options.allow_unknown_ops |= settings.flag("allow-unknown-ops");
    let conflicts = settings.flag("print-conflicts");
    if settings.flag("test-analysis-only") {
        return analyse(module, &options, convention, &mut |function, staged, placement| {
            mark_operands(function, placement, &options);
            if conflicts {
                mark_conflicts(function, staged, placement);
            }
        });
    }
    if conflicts {
        return Err(Error::new("`print-conflicts` needs `test-analysis-only`"));
    }
    as_module(module, |module| {
        let chosen = places::choose(module, &Rules::load(&options)?, &options, convention)?;
        lower::buffers(module, &chosen, &options)
    })
}

/// Runs `stage` on the op if it is a module, else on a module of just that op.
fn as_module(op: &mut Op, stage: impl FnOnce(&mut Op) -> Result<()>) -> Result<()> {
    if op.is(Builtin::Module) {
        return stage(op);
    }
    let body = Block { args: vec![], ops: vec![op.clone()] };
    let mut module = Op::new(Builtin::Module, &[], &[]).with_region(body);
    stage(&mut module)?;
    *op = module.body_mut().ops.remove(0);
    Ok(())
}

/// Gets a function as it was written, the same function staged, and where its tensors would lie.
type Visit<'a> = &'a mut dyn FnMut(&mut Op, &Op, &Placement);

fn analyse(op: &mut Op, options: &Options, convention: Convention, visit: Visit) -> Result<()> {
    fn each(module: &mut Op, staged: &Op, chosen: &[Chosen], visit: Visit) {
        let ops = module.blocks_mut().flat_map(|block| &mut block.ops);
        for ((op, staged), chosen) in ops.zip(staged.blocks().flat_map(|b| &b.ops)).zip(chosen) {
            match &chosen.placement {
                Some(placement) => visit(op, staged, placement),
                None => each(op, staged, &chosen.nested, visit),
            }
        }
    }
    as_module(op, |module| {
        let mut staged = module.clone();
        let chosen = places::choose(&mut staged, &Rules::load(options)?, options, convention)?;
        each(module, &staged, &chosen, visit);
        Ok(())
    })
}

/// An operand is in place unless the op copies it, or writes its result somewhere else.
fn mark_operands(function: &mut Op, placement: &Placement, options: &Options) {
    let copied: FxHashSet<_> = placement.copies.values().map(|c| (c.source, c.span)).collect();
    function.walk_mut(&mut |op| {
        let accesses = accesses(op, &options.bufferizable_ops).unwrap_or_default();
        let verdict = |(nth, operand): (usize, &Value)| {
            let moves = match (accesses.get(nth), placement.homes.get(operand)) {
                (Some(&Access::Overwrite(result)), Some(home)) => {
                    placement.homes.get(&op.results[result]).is_some_and(|other| other != home)
                }
                _ => copied.contains(&(*operand, op.span)),
            };
            Attr::String(if operand.ty().is_tensor() {
                (!moves).to_string()
            } else {
                "none".into()
            })
        };
        if op.operands.iter().any(|operand| operand.ty().is_tensor()) {
            let verdicts = op.operands.iter().enumerate().map(verdict).collect();
            op.attributes.insert("__inplace_operands_attr__".into(), Attr::Array(verdicts));
        }
    });
}

fn mark_conflicts(function: &mut Op, staged: &Op, placement: &Placement) {
    let mut marks = FxHashMap::<_, Vec<String>>::default();
    let reasons = places::reasons(staged, placement).into_iter();
    let conflicts =
        reasons.filter(|reason| reason.expense == Expense::Copy && !reason.involved.is_empty());
    for (nth, conflict) in conflicts.enumerate() {
        for (role, span) in conflict.involved {
            let role = match role {
                Role::Definition => "DEF",
                Role::Write => "CONFL-WRITE",
                Role::Read => "READ",
            };
            marks.entry(span).or_default().push(format!("C_{nth}[{role}]"));
        }
    }
    function.walk_mut(&mut |op| {
        let names = marks.remove(&op.span).unwrap_or_default();
        op.attributes.extend(names.into_iter().map(|name| (name, Attr::Unit)));
    });
}

pub(super) fn empty_to_alloc(op: &mut Op) {
    if op.is(Tensor::Empty) {
        let alloc = Op::segmented(Bufferization::AllocTensor, &[&op.operands, &[], &[]], &[]);
        (op.kind, op.properties) = (alloc.kind, alloc.properties);
    }
}

/// Where extraction would compute a tensor inside its destination, says so in the program.
pub(super) fn eliminate_empty_tensors(op: &mut Op, settings: &Settings) -> Result<()> {
    let mut options = settings.options.clone();
    options.allow_unknown_ops = true;
    analyse(op, &options, Convention::STANDARD, &mut |function, _, placement| {
        let (mut uses, mut empties) = (ValueMap::<usize>::default(), vec![]);
        function.walk(&mut |op| {
            op.operands.iter().for_each(|&value| *uses.entry(value).or_default() += 1);
            empties.extend(op.results.iter().filter(|_| op.is(Tensor::Empty)));
        });
        let chains =
            Chains { placement, options: &options, uses, empties: empties.into_iter().collect() };
        function.walk_mut(&mut |op| {
            op.blocks_mut().for_each(|block| chains.redirect_all(&mut block.ops))
        });
        function.remove_unused(&chains.unused_results(function));
    })
}

/// Chains of ops that each write into the last one's result, from an empty tensor to a delivery.
struct Chains<'a> {
    placement: &'a Placement,
    options: &'a Options,
    uses: ValueMap<usize>,
    empties: FxHashSet<Value>,
}

impl Chains<'_> {
    /// Everything but the empty tensors, so that the pass removes nothing else.
    fn unused_results(&self, function: &Op) -> FxHashSet<Value> {
        &function.defined_within() - &self.empties
    }

    fn redirect_all(&self, ops: &mut Vec<Op>) {
        let mut nth = 0;
        while let Some(op) = ops.get(nth) {
            let deliveries =
                if op.is(Scf::InParallel) { &op.body().ops[..] } else { &ops[nth..=nth] };
            let inside = |op: &&Op| {
                is_delivery(op) && self.placement.delivered_in_place.contains(&op.operands[0])
            };
            for delivery in deliveries.iter().filter(inside).cloned().collect::<Vec<_>>() {
                nth += usize::from(self.redirect(ops, nth, &delivery).is_some());
            }
            nth += 1;
        }
    }

    /// The operand whose buffer a result takes over.
    fn holder(&self, op: &Op, result: Value) -> Option<usize> {
        let position = op.results.iter().position(|&each| each == result)?;
        if let Some(accesses) = accesses(op, &self.options.bufferizable_ops) {
            return accesses.iter().position(|access| access.result() == Some(position));
        }
        let carries = op.is(Scf::For) || op.is(Scf::Forall) || op.is(Tensor::Cast);
        let last = op.operands.len().checked_sub(op.results.len() - position).filter(|_| carries);
        last.or(op.is(Tensor::InsertSlice).then_some(1))
    }

    /// Adds one op, if it replaces an empty tensor by the place that the delivery at `end` writes.
    fn redirect(&self, ops: &mut Vec<Op>, end: usize, delivery: &Op) -> Option<()> {
        let (mut value, mut chain, mut operand) = (delivery.operands[0], vec![], None);
        while !self.empties.contains(&value) {
            let before = chain.last().map_or(end, |&(nth, _)| nth);
            let nth = ops[..before].iter().rposition(|op| op.results.contains(&value))?;
            chain.push((nth, value));
            value = ops[nth].operands[*operand.insert(self.holder(&ops[nth], value)?)];
        }
        let (mut head, operand) = (chain.last()?.0, operand?);
        let (whole, ty) = (delivery.operands[1], value.ty());
        let place = match delivery.is(Bufferization::MaterializeInDestination) {
            _ if ty != delivery.operands[0].ty() || whole.ty().is_sref() => return None,
            true if whole.ty().is_tensor() => Op::new(Tensor::Cast, &[whole], &[ty]),
            true if delivery.attr("restrict").is_none() || whole.ty().shape() != ty.shape() => {
                return None;
            }
            true => Op::new(Bufferization::ToTensor, &[whole], &[ty])
                .with("restrict", Attr::Unit)
                .with("writable", Attr::Unit),
            false => Slice::of(delivery).op(Tensor::ExtractSlice, &[whole], &[ty]),
        };
        // The place may not be known yet, or an assertion may guard its bounds.
        let hinders =
            |op: &Op| op.effects().writes || op.results.iter().any(|r| place.operands.contains(r));
        if ops[head..end].iter().any(hinders) {
            let can_sink = |&(nth, value): &(usize, Value)| {
                ops[nth].results == [value]
                    && self.uses[&value] == 1
                    && ops[nth].effects().is_pure()
            };
            chain.iter().all(can_sink).then_some(())?;
            let sunk: Vec<Op> = chain.iter().map(|&(nth, _)| ops.remove(nth)).collect();
            head = end - sunk.len();
            ops.splice(head..head, sunk.into_iter().rev());
        }
        ops[head].operands[operand] = place.results[0];
        ops.insert(head, Op { span: delivery.span, ..place });
        Some(())
    }
}
