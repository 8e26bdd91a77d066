//! The `bufferization` dialect.

dialect! {
    Bufferization;
    AllocTensor = "bufferization.alloc_tensor",
    Clone = "bufferization.clone",
    Dealloc = "bufferization.dealloc",
    DeallocTensor = "bufferization.dealloc_tensor",
    MaterializeInDestination = "bufferization.materialize_in_destination",
    ToBuffer = "bufferization.to_buffer",
    ToTensor = "bufferization.to_tensor",
}
