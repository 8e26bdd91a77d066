//! The `pcf` dialect.

dialect! {
    Pcf;
    Alloc = "pcf.alloc",
    Generic = "pcf.generic",
    Loop = "pcf.loop",
    CondReturn = "pcf.br.cond_return",
    WriteSlice = "pcf.write_slice",
    ReadSlice = "pcf.read_slice",
    GetMemref = "pcf.get_memref",
    Yield = "pcf.yield",
    Return = "pcf.return",
}
