//! The `vector` dialect.

dialect! {
    Vector;
    Load = "vector.load",
    Store = "vector.store",
    MaskedLoad = "vector.maskedload",
    MaskedStore = "vector.maskedstore",
    Broadcast = "vector.broadcast",
    Extract = "vector.extract",
    Insert = "vector.insert",
    FromElements = "vector.from_elements",
    Shuffle = "vector.shuffle",
    Fma = "vector.fma",
    Reduction = "vector.reduction",
    CreateMask = "vector.create_mask",
    Step = "vector.step",
    TransferRead = "vector.transfer_read",
    TransferWrite = "vector.transfer_write",
    Print = "vector.print",
}
