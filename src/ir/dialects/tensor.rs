//! The `tensor` dialect.

dialect! {
    Tensor;
    Bitcast = "tensor.bitcast",
    Cast = "tensor.cast",
    CollapseShape = "tensor.collapse_shape",
    Concat = "tensor.concat",
    Dim = "tensor.dim",
    Empty = "tensor.empty",
    ExpandShape = "tensor.expand_shape",
    Extract = "tensor.extract",
    ExtractSlice = "tensor.extract_slice",
    FromElements = "tensor.from_elements",
    Gather = "tensor.gather",
    Generate = "tensor.generate",
    Insert = "tensor.insert",
    InsertSlice = "tensor.insert_slice",
    Pad = "tensor.pad",
    ParallelInsertSlice = "tensor.parallel_insert_slice",
    Rank = "tensor.rank",
    Reshape = "tensor.reshape",
    Scatter = "tensor.scatter",
    Splat = "tensor.splat",
    Yield = "tensor.yield",
}
