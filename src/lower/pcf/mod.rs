//! Makes PCF of `scf.forall`, and lowers PCF in three stages, which must run in this order: tokens,
//! references, structure.

mod fold_forall;
mod from_forall;
mod references;
mod structure;
mod to_forall;
mod tokens;

pub use fold_forall::fold_foralls_into_loops;
pub use from_forall::{foralls_to_generic_nests, foralls_to_loops};
pub use references::convert_references;
pub use structure::{expand_early_returns, lower_structure, lower_structure_if};
pub use to_forall::to_forall;
pub use tokens::resolve_tokens;

use crate::ir::{Attr, Op, OpKind, Pcf, Type, TypeKind};

fn is_parallel_op(op: &Op) -> bool {
    matches!(op.kind, OpKind::Pcf(Pcf::Generic | Pcf::Loop))
}

/// The types of the values that an op itself takes and defines.
fn types_of(op: &Op) -> impl Iterator<Item = Type> {
    let args = op.blocks().flat_map(|block| &block.args);
    op.operands.iter().chain(&op.results).chain(args).map(|value| value.ty())
}

/// Converts the types in a function's signature.
fn convert_signature(op: &mut Op, convert: impl Fn(Type) -> Type) {
    if let Some(Attr::Type(ty)) = op.properties.get_mut("function_type")
        && let TypeKind::Function { inputs, results } = ty.kind()
    {
        let [inputs, results] =
            [inputs, results].map(|types| types.iter().copied().map(&convert).collect());
        *ty = TypeKind::Function { inputs, results }.into();
    }
}
