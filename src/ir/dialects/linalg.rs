//! The `linalg` dialect.

dialect! {
    Linalg;
    Generic = "linalg.generic",
    Index = "linalg.index",
    Yield = "linalg.yield",
    Fill = "linalg.fill",
    Copy = "linalg.copy",
    Map = "linalg.map",
    Reduce = "linalg.reduce",
    Transpose = "linalg.transpose",
    Broadcast = "linalg.broadcast",
    Softmax = "linalg.softmax",
    Pack = "linalg.pack",
    Unpack = "linalg.unpack",
}
