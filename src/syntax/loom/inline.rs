//! Replaces the calls that ask for it with their callees' bodies.

use crate::Result;
use crate::ir::{Attr, Func, Op};
use crate::syntax::MAX_NESTING;
use rustc_hash::{FxHashMap, FxHashSet};

/// Marks a call that is to be inlined.
pub const MARK: &str = "nestegg.inline";
/// How long a chain of inlined calls may be.
const MAX_DEPTH: usize = 32;
/// How many ops inlining may add to a program.
const MAX_OPS: usize = 1 << 18;

fn callee(op: &Op) -> Option<&str> {
    match op.attr("callee") {
        Some(Attr::Symbol(path)) if op.is(Func::Call) => path.first().map(|name| &**name),
        _ => None,
    }
}

fn name(function: &Op) -> &str {
    function.symbol().unwrap_or_default()
}

/// Private functions that were called only inline go too, as their policies may never resolve.
pub fn all(root: &mut Op) -> Result<()> {
    let inlined = callees(root, |call| call.attr(MARK).is_some());
    let functions = root.body().ops.iter().filter(|function| inlined.contains(name(function)));
    let originals: FxHashMap<String, Op> =
        functions.map(|it| (name(it).into(), it.clone())).collect();
    let mut added = 0;
    for depth in 0.. {
        if !root.any(&|op| op.attr(MARK).is_some()) {
            break;
        }
        root.rewrite(&mut |op, b| {
            let marked = callee(&op).filter(|_| op.attr(MARK).is_some());
            let Some(function) = marked.and_then(|callee| originals.get(callee)) else {
                return Ok(b.push(op));
            };
            function.walk(&mut |_| added += 1);
            let refusal = match function.blocks().next() {
                None => "it has no body".into(),
                _ if depth == MAX_DEPTH => {
                    format!("inline calls recur, or nest more than {MAX_DEPTH} deep")
                }
                _ if added > MAX_OPS => format!("inlining would add more than {MAX_OPS} ops"),
                Some(body) => return Ok(b.inline(body, &op.operands)),
            };
            Err(op.error(format_args!("cannot inline @{}: {refusal}", name(function))))
        })?;
    }
    check_nesting(root, 0)?;
    let called = callees(root, |_| true);
    root.body_mut().ops.retain(|function| {
        let is_public = function.attr("sym_visibility").is_none();
        is_public || called.contains(name(function)) || !inlined.contains(name(function))
    });
    Ok(())
}

fn check_nesting(op: &Op, depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(
            op.error(format_args!("is nested more than {MAX_NESTING} deep once it is inlined"))
        );
    }
    op.blocks().flat_map(|block| &block.ops).try_for_each(|inner| check_nesting(inner, depth + 1))
}

fn callees(root: &Op, test: impl Fn(&Op) -> bool) -> FxHashSet<String> {
    let mut found = FxHashSet::default();
    root.walk(&mut |op| found.extend(callee(op).filter(|_| test(op)).map(String::from)));
    found
}
