//! Turns `pcf.loop` into `scf.forall`, and `pcf.generic` into `scf.execute_region`.

use super::{is_parallel_op, types_of};
use crate::error::{Error, Result};
use crate::ir::loops::THREADED;
use crate::ir::scope::{Scope, Worker, Workers, scope_of};
use crate::ir::{Attr, Block, Builder, Edge, Mixed, Op, Pcf, Region, Scf, Type, Value, ValueMap};
use crate::lower::forall::{Range, forall};

/// A `pcf.generic` whose workers are threads gets `threads` of them.
pub fn lower_structure(root: &mut Op, threads: u32) -> Result<()> {
    lower_structure_if(root, threads, |_| true)
}

pub fn lower_structure_if(
    root: &mut Op,
    threads: u32,
    is_wanted: impl Fn(&Op) -> bool,
) -> Result<()> {
    let mut replacements = ValueMap::default();
    root.rewrite(&mut |mut op, builder| {
        if !is_parallel_op(&op) || !is_wanted(&op) {
            return Ok(builder.push(op));
        }
        let has_initializer = op.is(Pcf::Generic) && !op.regions[0].blocks.is_empty();
        if has_initializer || types_of(&op).any(Type::is_sref) {
            let message = "this op still has references or an initializer: \
                run iree-pcf-convert-sref-to-memref first";
            return Err(Error::at(op.span, message));
        }
        let scope = scope_of(&op)?;
        let mut region = op.regions.pop().unwrap_or_default();
        let args = std::mem::take(&mut region.blocks[0].args);
        let mut lowered = match op.is(Pcf::Loop) {
            true => lower_loop(scope, &op.operands, args, region, builder)?,
            false => lower_generic(scope, threads, &args, region, &mut replacements, builder)?,
        };
        lowered.attributes.append(&mut op.attributes);
        builder.push(lowered);
        if op.int("sync_on_return") == Some(1) {
            scope.barrier(builder)?;
        }
        Ok(vec![])
    })?;
    root.resolve_operands(&replacements);
    Ok(())
}

fn lower_loop(
    scope: &dyn Scope,
    counts: &[Value],
    mut ids: Vec<Value>,
    region: Region,
    builder: &mut Builder,
) -> Result<Op> {
    let mut ranges: Vec<Range> =
        counts.iter().map(|&count| Range::up_to(Mixed::Dynamic(count))).collect();
    if scope.workers() == Workers::Threads {
        return Ok(threaded(forall(&ranges, ids, worker_ops(region))));
    }
    let worker = scope.worker(builder)?;
    if let Some(fastest) = ranges.first_mut() {
        (fastest.lower, fastest.step) = (worker.id, worker.count);
    }
    // As in IREE, the first id varies fastest.
    ranges.reverse();
    ids.reverse();
    Ok(forall(&ranges, ids, worker_ops(region)))
}

fn lower_generic(
    scope: &dyn Scope,
    threads: u32,
    args: &[Value],
    region: Region,
    replacements: &mut ValueMap,
    builder: &mut Builder,
) -> Result<Op> {
    let thread = (scope.workers() == Workers::Threads).then(|| Value::new(Type::index()));
    let worker = match thread {
        Some(id) => Worker { id: Mixed::Dynamic(id), count: Mixed::Static(threads.into()) },
        None => scope.worker(builder)?,
    };
    let (ids, counts) = args.split_at(args.len() / 2);
    for (dim, (&id, &count)) in ids.iter().zip(counts).enumerate() {
        let worker = if dim == 0 { worker } else { Worker::ALONE };
        replacements.insert(id, builder.materialise(worker.id));
        replacements.insert(count, builder.materialise(worker.count));
    }
    Ok(match thread {
        Some(id) => threaded(forall(&[Range::up_to(worker.count)], vec![id], worker_ops(region))),
        None => execute_region(region),
    })
}

fn threaded(mut forall: Op) -> Op {
    forall.attributes.insert(THREADED.into(), Attr::Unit);
    forall
}

/// What one worker runs, without a terminator.
fn worker_ops(mut region: Region) -> Vec<Op> {
    match &mut region.blocks[..] {
        [only] => {
            only.ops.pop();
            std::mem::take(&mut only.ops)
        }
        _ => vec![execute_region(region)],
    }
}

fn execute_region(mut region: Region) -> Op {
    expand_early_returns(&mut region);
    let terminators = region.blocks.iter_mut().filter_map(|block| block.ops.last_mut());
    terminators.filter(|op| op.is(Pcf::Return)).for_each(|op| op.kind = Scf::Yield.into());
    Op::new(Scf::ExecuteRegion, &[], &[]).with_region(region)
}

/// Turns each `pcf.br.cond_return` into a branch to a block that returns.
pub fn expand_early_returns(region: &mut Region) {
    let exit = Edge { target: region.blocks.len(), args: vec![] };
    let mut span = None;
    let terminators = region.blocks.iter_mut().filter_map(|block| block.ops.last_mut());
    for op in terminators.filter(|op| op.is(Pcf::CondReturn)) {
        let onward = Edge { target: op.successors[0], args: op.operands[1..].to_vec() };
        *op = Op { span: op.span, ..Op::cond_branch(op.operands[0], exit.clone(), onward) };
        span = Some(op.span);
    }
    let ops = span.map(|span| vec![Op { span, ..Op::new(Pcf::Return, &[], &[]) }]);
    region.blocks.extend(ops.map(|ops| Block { args: vec![], ops }));
}
