//! The ops of the `transform` dialect that drive bufferization.

use super::func::function;
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Attrs, Op};

dialect! {
    Transform;
    NamedSequence = "transform.named_sequence" => function("$body?: transform.yield"),
    Yield = "transform.yield" => op("%values*").form("%values {} ?{: !values}?").terminator(),
    Match = "transform.structured.match" => op("%target, #ops?: array, \
            #interface?: cases(32 LinalgOp TilingInterface LoopLikeInterface), #op_attrs?, \
            #filter_result_type?: type, #filter_operand_types?: array -> %matched")
        .form("?{ops{#ops}}? ?{interface{#interface}}? ?{attributes#op_attrs}? \
            ?{filter_result_type = #filter_result_type}? \
            ?{filter_operand_types = #filter_operand_types}? in %target {} : !*"),
    BufferLoopHoisting = "transform.bufferization.buffer_loop_hoisting" => in_place(),
    EliminateEmptyTensors = "transform.bufferization.eliminate_empty_tensors" => in_place(),
    EliminateStructuredEmptyTensors = "transform.structured.eliminate_empty_tensors" => in_place(),
    EmptyTensorToAllocTensor = "transform.bufferization.empty_tensor_to_alloc_tensor" => {
        op("%target -> %transformed").form("%target {} : !*").effectful()
    },
    OneShotBufferize = "transform.bufferization.one_shot_bufferize" => op(&format!("%target, \
            #function_boundary_type_conversion?: \
                cases(32 InferLayoutMap IdentityLayoutMap FullyDynamicLayoutMap), \
            #{}?: bool, #check_parallel_regions?: bool, #memcpy_op?: string -> %transformed",
            SWITCHES.join("?: bool, #")))
        .form("?{layout{#function_boundary_type_conversion}}? %target {} : !*")
        .effectful()
        .implies(bufferize_defaults),
}

/// The options of `one_shot_bufferize` that are off by default.
const SWITCHES: [&str; 6] = [
    "allow_return_allocs_from_loops",
    "allow_unknown_ops",
    "bufferize_function_boundaries",
    "dump_alias_sets",
    "print_conflicts",
    "test_analysis_only",
];

fn bufferize_defaults(_: &Op) -> Attrs {
    let others = [
        ("check_parallel_regions", Attr::bool(true)),
        ("memcpy_op", Attr::String("memref.copy".into())),
    ];
    let all = SWITCHES.map(|name| (name, Attr::bool(false))).into_iter().chain(others);
    all.map(|(name, value)| (name.into(), value)).collect()
}

fn in_place() -> Spec {
    op("%target").form("%target {} : !target").effectful()
}
