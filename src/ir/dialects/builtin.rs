//! The `builtin` dialect.

dialect! {
    Builtin;
    Module = "builtin.module",
    UnrealizedConversionCast = "builtin.unrealized_conversion_cast",
}
