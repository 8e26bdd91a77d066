//! The `affine` dialect.

dialect! {
    Affine;
    Apply = "affine.apply",
    Min = "affine.min",
    Max = "affine.max",
}
