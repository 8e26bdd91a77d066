//! Gives each memref that a loop carries, or a branch yields, one buffer, since a kernel has no heap.

use super::facts::{Facts, accesses};
use super::unsupported;
use crate::Result;
use crate::ir::analysis::origins::Origin;
use crate::ir::edit::drop_at;
use crate::ir::{Block, Builder, MemRef, Mixed, Op, Scf, Slice, Type, Value, ValueMap, memory};

pub fn give_buffers(block: &mut Block, facts: &mut Facts) -> Result<()> {
    let mut next = 0;
    while next < block.ops.len() {
        block.ops[next].blocks_mut().try_for_each(|inner| give_buffers(inner, facts))?;
        let views = as_views(&mut block.ops[next], facts);
        views.iter().for_each(|op| facts.record(op));
        block.ops.splice(next + 1..next + 1, views);
        let op = &block.ops[next];
        if !(op.is(Scf::For) || op.is(Scf::If)) || !op.results.iter().any(|it| it.ty().is_memref())
        {
            next += 1;
            continue;
        }
        let (mut before, renamed) = through_buffers(block, next, facts)?;
        before.ops.iter().for_each(|op| facts.record(op));
        for later in &mut block.ops[next..] {
            later.substitute(&renamed);
            later.walk(&mut |op| facts.record(op));
        }
        let added = before.ops.len();
        block.ops.splice(next..next, before.ops.drain(..));
        next += added + 1;
    }
    Ok(())
}

/// Where both branches yield views of one buffer, they yield the layout instead. Returns the ops that make the views after them.
fn as_views(op: &mut Op, facts: &Facts) -> Vec<Op> {
    let mut views = vec![];
    for nth in (0..op.results.len()).rev().filter(|_| op.is(Scf::If)).collect::<Vec<_>>() {
        let (result, roots) = (
            op.results[nth],
            Vec::from_iter(op.blocks().map(|it| facts.origins.root(it.yielded()[nth]))),
        );
        let Some(stated) =
            result.ty().strided().filter(|_| result.ty().is_memref() && roots[0] == roots[1])
        else {
            continue;
        };
        for body in op.blocks_mut() {
            let (mut end, last) = (Builder::at(body.ops[0].span), body.ops.len() - 1);
            let layout = memory::strided_metadata(body.ops[last].operands.remove(nth), &mut end);
            body.ops[last].operands.extend(&layout[1..]);
            body.ops.splice(last..last, end.ops);
        }
        let rank = result.ty().rank();
        let numbers = Vec::from_iter((0..=2 * rank).map(|_| Value::new(Type::index())));
        let known = [&[stated.offset], result.ty().shape(), &stated.strides].concat();
        let mut layout = known
            .into_iter()
            .zip(&numbers)
            .map(|(it, &value)| it.map_or(Mixed::Dynamic(value), Mixed::Static));
        let [offsets, sizes, strides] =
            [1, rank, rank].map(|count| layout.by_ref().take(count).collect());
        let view = Slice { offsets, sizes, strides }.op(MemRef::ReinterpretCast, &roots[..1], &[]);
        views.push(Op { results: [result].into(), span: op.span, ..view });
        op.results.remove(nth);
        op.results.extend(numbers);
    }
    views
}

/// Returns the ops that must come before the op at `at`, and what stands for its memrefs.
fn through_buffers(block: &mut Block, at: usize, facts: &Facts) -> Result<(Builder, ValueMap)> {
    let (earlier, rest) = block.ops.split_at_mut(at);
    let later: Vec<_> = rest.iter().flat_map(accesses).collect();
    let op = &mut rest[0];
    let (mut before, mut renamed, inside) =
        (Builder::at(op.span), ValueMap::default(), op.defined_within());
    let (is_loop, mut taken) = (op.is(Scf::For), vec![]);
    let is_memref: Vec<bool> = op.results.iter().map(|it| it.ty().is_memref()).collect();
    for nth in (0..is_memref.len()).filter(|&nth| is_memref[nth]) {
        let result = op.results[nth];
        let (init, argument) =
            is_loop.then(|| (op.operands[3 + nth], op.body().args[1 + nth])).unzip();
        let yielded = op.blocks().map(|it| it.yielded()[nth]).filter(|&it| Some(it) != argument);
        let sources: Vec<Value> = init.into_iter().chain(yielded).collect();
        let sizes_of = |source: &Value| -> Option<Vec<Mixed>> {
            let size = |dim| facts.definitions.size(*source, dim);
            let is_outside = |it: &Mixed| !matches!(it, Mixed::Dynamic(it) if inside.contains(it));
            (0..result.ty().rank()).map(|dim| size(dim).filter(is_outside)).collect()
        };
        let sizes = sizes_of(&sources[0])
            .filter(|it| sources.iter().all(|other| sizes_of(other).as_ref() == Some(it)));
        let sizes =
            sizes.ok_or_else(|| unsupported(op, "passes on a buffer whose size may change"))?;
        // A copy is as good as the buffer if nothing else sees that again, or if neither is ever written.
        let is_written =
            later.iter().any(|&(it, writes)| writes && facts.origins.of(it) == Origin::Unknown);
        for &source in &sources {
            let mut touches =
                later.iter().filter(|(it, _)| facts.origins.of(*it) == facts.origins.of(source));
            let is_safe = match facts.origins.of(source) {
                Origin::Allocation(buffer) if taken.contains(&buffer) => false,
                Origin::Allocation(buffer) if inside.contains(&buffer) => {
                    taken.push(buffer);
                    true
                }
                Origin::Allocation(buffer)
                    if earlier.iter().any(|it| it.results == [buffer])
                        && touches.clone().count() == 0 =>
                {
                    taken.push(buffer);
                    true
                }
                Origin::Unknown => false,
                _ => !is_written && touches.all(|(_, writes)| !writes),
            };
            if !is_safe {
                return Err(unsupported(op, "passes on a buffer that has other users"));
            }
        }
        let alloc =
            memory::alloc(result.ty().laid_out(result.ty().shape(), None), &sizes, &mut before);
        let buffer = before.value(alloc);
        init.into_iter().for_each(|init| memory::copy(init, buffer, &mut before));
        let view = before.cast_memref(buffer, result.ty());
        renamed.extend(argument.into_iter().chain([result]).map(|old| (old, view)));
        for body in op.blocks_mut().filter(|it| Some(it.yielded()[nth]) != argument) {
            let (mut end, last) = (Builder::at(before.span), body.ops.len() - 1);
            memory::copy(body.yielded()[nth], buffer, &mut end);
            body.ops.splice(last..last, end.ops);
        }
    }
    let after = |skipped: usize| [&vec![false; skipped][..], &is_memref].concat();
    drop_at(&mut op.results, &is_memref);
    op.blocks_mut()
        .filter_map(|it| it.ops.last_mut())
        .for_each(|end| drop_at(&mut end.operands, &is_memref));
    if is_loop {
        drop_at(&mut op.operands, &after(3));
        drop_at(&mut op.body_mut().args, &after(1));
    }
    Ok((before, renamed))
}
