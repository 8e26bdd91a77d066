//! Loop policies whose amounts are values, and the target's properties that may feed them.
//! MLIR does not know these ops, so they have only the generic form.

use crate::ir::spec::{Spec, op};

dialect! {
    Request;
    Pipeline = "nestegg.pipeline" => request(),
    Unroll = "nestegg.unroll" => request(),
}

dialect! {
    TargetProperty;
    CacheLine = "target.cache.line" => property(),
    Cores = "target.cores" => property(),
    SubgroupSize = "target.subgroup.size" => property(),
    VectorBytes = "target.vector.bytes" => property(),
    VectorRegisters = "target.vector.registers" => property(),
}

/// Stands in the body of an `scf.for`, and becomes that loop's attribute of the same name.
fn request() -> Spec {
    op("%amount: index").effectful()
}

fn property() -> Spec {
    op("-> %value: index")
}
