//! The changes to a loop's form, and the ops that can leave a loop at no risk.

use crate::ir::{Affine, AffineBinary, AffineExpr, Attr, Math, Op, OpKind};

/// A change to a loop's form, made before its schedule is chosen. Each is a relation in the
/// rules' language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantArray)]
pub enum Reshape {
    Hoist,
    HoistGuarded,
    DropDeadValues,
    PeelLast,
    MergeWithNext,
}

fn divides_by_variable(expr: &AffineExpr) -> bool {
    let AffineExpr::Binary(kind, a, b) = expr else { return false };
    let divides = !matches!(kind, AffineBinary::Add | AffineBinary::Mul);
    divides && !matches!(**b, AffineExpr::Const(1..))
        || divides_by_variable(a)
        || divides_by_variable(b)
}

/// Whether the op is harmless where it would not have run.
pub fn is_speculable(op: &Op) -> bool {
    match op.kind {
        OpKind::Math(Math::IPowI) => false,
        OpKind::Affine(Affine::Apply | Affine::Min | Affine::Max) => op
            .attr("map")
            .and_then(Attr::as_map)
            .is_some_and(|map| !map.results.iter().any(divides_by_variable)),
        OpKind::Arith(_) | OpKind::Math(_) | OpKind::Vector(_) => {
            !op.may_trap() && op.operands.iter().all(|value| !value.ty().is_tensor())
        }
        _ => false,
    }
}
