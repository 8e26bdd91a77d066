//! The ops of the `gpu` dialect that scopes and loop schedules deal with.

use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Type};

dialect! {
    Gpu;
    Barrier = "gpu.barrier" => op("").form("{}").effectful(),
    BlockDim = "gpu.block_dim" => along_dimension(),
    BlockId = "gpu.block_id" => along_dimension(),
    GridDim = "gpu.grid_dim" => along_dimension(),
    ThreadId = "gpu.thread_id" => along_dimension(),
    LaneId = "gpu.lane_id" => op("#upper_bound?: index -> %id: index").form(&format!("{BOUND} {{}}")),
    NumSubgroups = "gpu.num_subgroups" => of_subgroups(),
    SubgroupId = "gpu.subgroup_id" => of_subgroups(),
    SubgroupSize = "gpu.subgroup_size" => of_subgroups(),
    // Every lane must reach it, so it may not move as a pure op would.
    SubgroupReduce = "gpu.subgroup_reduce" => op("%value, #op: keyword(gpu<all_reduce_op), \
            #uniform?: unit, #cluster_size?: i32, #cluster_stride?: i32 -> %result: like(value)")
        .form("#op %value ?{uniform#uniform}? \
            ?{cluster(size = #cluster_size?{, stride = #cluster_stride}?)}? {} : !*")
        .effectful()
        .implies(|_| {
            let one = Attr::Int(1, Type::int(32));
            [("cluster_stride".into(), one)].into()
        }),
}

const BOUND: &str = "?{upper_bound #upper_bound}?";

fn along_dimension() -> Spec {
    op("#dimension: keyword(gpu<dim), #upper_bound?: index -> %result: index")
        .form(&format!("#dimension {BOUND} {{}}"))
}

fn of_subgroups() -> Spec {
    op("#upper_bound?: index -> %result: index").form(&format!("{BOUND} {{}} : !result"))
}
