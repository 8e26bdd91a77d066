//! The `func` dialect.

dialect! {
    Func;
    Func = "func.func",
    Call = "func.call",
    CallIndirect = "func.call_indirect",
    Constant = "func.constant",
    Return = "func.return",
}
