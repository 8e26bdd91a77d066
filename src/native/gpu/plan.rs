//! The comment above PTX that says how to launch its kernels.

use super::kernel::Kernel;
use crate::ir::analysis::callees::function_name;
use crate::ir::analysis::definitions::Definitions;
use crate::ir::{Func, Gpu, MemRef, Op, Value, ValueMap};
use serde_json::{Value as Json, json};

/// A line for each kernel, and one for each function that only allocates and launches, with fixed sizes.
pub fn describe(module: &Op, kernels: &[Kernel]) -> String {
    let (mut text, mut first) = (String::new(), 0);
    for kernel in kernels {
        let types = kernel.buffers.iter().chain(&kernel.scalars).map(|it| it.ty().to_string());
        let (name, threads, bytes) = (&kernel.name, kernel.threads, kernel.shared_bytes());
        let kernel = json!({ "name": name, "threads": threads, "shared_bytes": bytes, "parameters": Vec::from_iter(types) });
        text += &format!("// kernel {kernel}\n");
    }
    for function in &module.body().ops {
        text.extend(plan(function, &kernels[first..]).map(|plan| format!("// function {plan}\n")));
        function.walk(&mut |op| first += usize::from(op.is(Gpu::Launch)));
    }
    text
}

fn plan(function: &Op, kernels: &[Kernel]) -> Option<Json> {
    let [body] = function.blocks().collect::<Vec<_>>()[..] else { return None };
    let (definitions, mut kernels) = (Definitions::within(function), kernels.iter());
    let (mut buffers, mut launches) = (body.args.clone(), vec![]);
    let mut numbers: ValueMap<usize> = buffers.iter().copied().zip(0..).collect();
    let named = |values: &[Value], numbers: &ValueMap<usize>| {
        values.iter().map(|it| numbers.get(it).copied()).collect::<Option<Vec<_>>>()
    };
    for op in body.without_terminator() {
        let is_whole =
            |it: &Value| it.ty().has_identity_layout() && it.ty().static_count().is_some();
        if op.is(MemRef::Alloc) && is_whole(&op.results[0]) {
            numbers.insert(op.results[0], buffers.len());
            buffers.push(op.results[0]);
        } else if op.is(Gpu::Launch) {
            let kernel = kernels.next().filter(|it| it.scalars.is_empty())?;
            let grid = op.operands[..3]
                .iter()
                .map(|&it| definitions.constant(it))
                .collect::<Option<Vec<_>>>()?;
            launches.push(json!({ "kernel": kernel.name, "grid": grid, "buffers": named(&kernel.buffers, &numbers)? }));
        } else if let (&[view], Some(&source)) =
            (&op.results[..], op.operands.first().and_then(|it| numbers.get(it)))
        {
            numbers.extend(is_whole(&view).then_some((view, source)));
            op.effects().is_pure().then_some(())?;
        } else {
            (op.is(MemRef::Dealloc) || op.effects().is_pure()).then_some(())?;
        }
    }
    (function.is(Func::Func) && !launches.is_empty()).then_some(())?;
    let buffers = buffers
        .iter()
        .map(|it| json!({ "shape": it.ty().shape(), "element": it.ty().element().to_string() }));
    Some(json!({
        "name": function_name(function),
        "arguments": body.args.len(),
        "buffers": Vec::from_iter(buffers),
        "launches": launches,
        "results": named(body.yielded(), &numbers)?,
    }))
}
