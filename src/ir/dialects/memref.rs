//! The `memref` dialect.

dialect! {
    MemRef;
    Alloc = "memref.alloc",
    Alloca = "memref.alloca",
    Dealloc = "memref.dealloc",
    Realloc = "memref.realloc",
    Load = "memref.load",
    Store = "memref.store",
    Copy = "memref.copy",
    Cast = "memref.cast",
    Dim = "memref.dim",
    Rank = "memref.rank",
    Subview = "memref.subview",
    ReinterpretCast = "memref.reinterpret_cast",
    ExpandShape = "memref.expand_shape",
    CollapseShape = "memref.collapse_shape",
    Reshape = "memref.reshape",
    Transpose = "memref.transpose",
    View = "memref.view",
    Global = "memref.global",
    GetGlobal = "memref.get_global",
    Prefetch = "memref.prefetch",
    AssumeAlignment = "memref.assume_alignment",
    MemorySpaceCast = "memref.memory_space_cast",
    ExtractStridedMetadata = "memref.extract_strided_metadata",
    ExtractAlignedPointerAsIndex = "memref.extract_aligned_pointer_as_index",
}
