//! Drops the flags that promise something of a reduction's running totals.
//!
//! A kernel regroups the terms and starts lanes from a neutral element such as `-inf`. It so makes
//! totals that the original never had, and `nsw` or `ninf` would turn those into poison.

use crate::ir::{Attr, IteratorKind, Op, Structured};

pub fn drop_promises_of_reduction(op: &mut Op) {
    if !Structured::of(op).is_some_and(|nest| nest.iterators.contains(&IteratorKind::Reduction)) {
        return;
    }
    op.walk_mut(&mut |op| {
        op.properties.remove("overflowFlags");
        if let Some(attr) = op.properties.get_mut("fastmath")
            && let Some(flags) = attr.parameters()
        {
            let flags =
                flags.split(',').map(str::trim).filter(|flag| !["nnan", "ninf"].contains(flag));
            let spell = |flag| if flag == "fast" { "reassoc,nsz,arcp,contract,afn" } else { flag };
            let kept = flags.map(spell).collect::<Vec<_>>().join(",");
            let kept = if kept.is_empty() { "none" } else { &kept };
            *attr = Attr::Opaque(format!("#arith.fastmath<{kept}>"));
        }
    });
}
