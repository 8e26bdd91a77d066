//! Turns structured control flow into blocks and branches.

use crate::ir::loops::{ROLLED, SCHEDULED, is_unsigned};
use crate::ir::{
    Arith, Attr, Block, Builder, Cf, Edge, Elements, IntPredicate, Op, OpKind, Region, Scf, Type,
    Value,
};

const NO_UNROLLING: &str = "#llvm.loop_annotation<unroll = <disable = true>>";

/// The regions of other ops than these stay structured, as they may have to be one block.
pub fn flatten(parent: &mut Op) {
    if !matches!(parent.kind, OpKind::Func(_) | OpKind::Util(_) | OpKind::Omp(_)) {
        return;
    }
    for region in &mut parent.regions {
        let mut graph = Graph::default();
        graph.region(std::mem::take(region), None);
        region.blocks = graph.blocks;
        region.sort_blocks();
    }
}

#[derive(Default)]
struct Graph {
    blocks: Vec<Block>,
}

/// Where an `scf.yield` or an `scf.condition` goes.
#[derive(Clone, Copy)]
enum Exit {
    To(usize),
    NextIteration { header: usize, index: Value, step: Value, stays_rolled: bool },
    Condition { body: usize, after: usize },
}

impl Graph {
    fn block(&mut self, args: Vec<Value>) -> usize {
        self.blocks.push(Block { args, ops: vec![] });
        self.blocks.len() - 1
    }

    /// Adds a region's blocks, and returns its entry.
    fn region(&mut self, region: Region, exit: Option<Exit>) -> usize {
        let entry = self.blocks.len();
        self.blocks.resize_with(entry + region.blocks.len(), Block::default);
        for (position, block) in region.blocks.into_iter().enumerate() {
            self.blocks[entry + position].args = block.args;
            self.fill(entry + position, block.ops, entry, exit);
        }
        entry
    }

    fn fill(&mut self, mut current: usize, ops: Vec<Op>, entry: usize, exit: Option<Exit>) {
        for mut op in ops {
            let mut builder = Builder::at(op.span);
            let mut next = current;
            match (op.kind, exit) {
                (OpKind::Scf(Scf::Yield | Scf::Condition), Some(exit)) => {
                    leave(&op.operands, exit, &mut builder);
                }
                (OpKind::Scf(kind), _) if !op.regions.is_empty() => {
                    next = self.block(std::mem::take(&mut op.results));
                    let branch = self.enter(kind, op, next, &mut builder);
                    builder.push(branch);
                }
                _ => {
                    op.successors.iter_mut().for_each(|target| *target += entry);
                    flatten(&mut op);
                    builder.push(op);
                }
            }
            self.blocks[current].ops.append(&mut builder.ops);
            current = next;
        }
    }

    /// Adds the blocks of a structured op that goes on at `after`, and returns the branch to them.
    fn enter(&mut self, kind: Scf, mut op: Op, after: usize, builder: &mut Builder) -> Op {
        let mut regions = std::mem::take(&mut op.regions);
        match kind {
            Scf::For => Op::branch(
                self.counted_loop(&op, regions.remove(0), after),
                &[&op.operands[..1], &op.operands[3..]].concat(),
            ),
            Scf::While => {
                let header = self.block(op.operands.iter().map(|v| Value::new(v.ty())).collect());
                let body = self.region(regions.remove(1), Some(Exit::To(header)));
                let test = self.region(regions.remove(0), Some(Exit::Condition { body, after }));
                self.blocks[header] = std::mem::take(&mut self.blocks[test]);
                Op::branch(header, &op.operands)
            }
            _ => {
                let arm = |region: Region| match region.blocks.is_empty() {
                    true => after,
                    false => self.region(region, Some(Exit::To(after))),
                };
                let arms: Vec<usize> = regions.into_iter().map(arm).collect();
                match kind {
                    Scf::If => Op::cond_branch(op.operands[0], to(arms[0], &[]), to(arms[1], &[])),
                    Scf::IndexSwitch if arms.len() > 1 => switch(&op, arms, builder),
                    _ => Op::branch(arms[0], &[]),
                }
            }
        }
    }

    fn counted_loop(&mut self, op: &Op, mut region: Region, after: usize) -> usize {
        let args = std::mem::take(&mut region.blocks[0].args);
        let (header, index) = (self.block(args.clone()), args[0]);
        // Copies of a loop over accumulators gain nothing, and LLVM may then spill those in every trip.
        let accumulates = |inner: &Op| inner.is(Scf::For) && !inner.results.is_empty();
        let stays_rolled = op.attr(ROLLED).is_some()
            || op.attr(SCHEDULED).is_some()
                && args.len() == 1
                && region.blocks[0].ops.iter().any(|inner| inner.any(&accumulates));
        let exit = Exit::NextIteration { header, index, step: op.operands[2], stays_rolled };
        let body = self.region(region, Some(exit));
        let mut builder = Builder::at(op.span);
        let below = if is_unsigned(op) { IntPredicate::Ult } else { IntPredicate::Slt };
        let runs = builder.compare(below, index, op.operands[1]);
        builder.push(Op::cond_branch(runs, to(body, &[]), to(after, &args[1..])));
        self.blocks[header].ops = builder.ops;
        header
    }
}

fn to(target: usize, args: &[Value]) -> Edge {
    Edge { target, args: args.to_vec() }
}

fn leave(values: &[Value], exit: Exit, builder: &mut Builder) {
    let branch = match exit {
        Exit::To(target) => Op::branch(target, values),
        Exit::NextIteration { header, index, step, stays_rolled } => {
            let next = builder.apply(Arith::AddI, &[index, step]);
            let mut branch = Op::branch(header, &[&[next], values].concat());
            let annotation = || ("loop_annotation".into(), Attr::Opaque(NO_UNROLLING.into()));
            branch.attributes.extend(stays_rolled.then(annotation));
            branch
        }
        Exit::Condition { body, after } => {
            Op::cond_branch(values[0], to(body, &values[1..]), to(after, &values[1..]))
        }
    };
    builder.push(branch);
}

/// The first arm is the default.
fn switch(op: &Op, arms: Vec<usize>, builder: &mut Builder) -> Op {
    let (cases, wide) = (op.ints("cases"), Type::int(64));
    let selector = builder.value(Op::new(Arith::IndexCast, &op.operands, &[wide]));
    let ty = Type::vector(cases.len() as i64, wide);
    let values = Elements::from_bits(ty, cases.iter().map(|&case| case as u64));
    let switch = Op::segmented(Cf::Switch, &[&[selector], &[], &[]], &[])
        .with("case_values", Attr::Elements(values))
        .with("case_operand_segments", Attr::Ints(vec![0; cases.len()], Type::int(32)));
    Op { successors: arms, ..switch }
}
