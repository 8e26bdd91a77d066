//! Moves synchronisation from the types of references to the ops that own them.

use super::{convert_signature, is_parallel_op};
use crate::ir::scope::sync_scope;
use crate::ir::{Attr, Op, Type, TypeKind, Value, ValueMap};

pub fn resolve_tokens(root: &mut Op) {
    let mut replacements = ValueMap::default();
    root.walk_mut(&mut |op| {
        let entries = op.regions.iter().filter_map(|region| region.blocks.first());
        if is_parallel_op(op) && entries.flat_map(|entry| &entry.args).any(needs_barrier) {
            op.properties.insert("sync_on_return".into(), Attr::bool(true));
        }
        convert_signature(op, without_sync);
        let args = op.regions.iter_mut().flat_map(|r| &mut r.blocks).flat_map(|b| &mut b.args);
        for value in op.results.iter_mut().chain(args).filter(|value| has_sync(value.ty())) {
            let old = std::mem::replace(value, Value::new(without_sync(value.ty())));
            replacements.insert(old, *value);
        }
    });
    root.resolve_operands(&replacements);
}

pub(super) fn has_sync(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Sref { sync: Some(_), .. })
}

fn needs_barrier(value: &Value) -> bool {
    let TypeKind::Sref { sync: Some(sync), .. } = value.ty().kind() else { return false };
    sync_scope(sync).is_none_or(|sync| sync.needs_barrier_on_return())
}

fn without_sync(ty: Type) -> Type {
    let mut kind = ty.kind().clone();
    if let TypeKind::Sref { sync, .. } = &mut kind {
        *sync = None;
    }
    kind.into()
}
