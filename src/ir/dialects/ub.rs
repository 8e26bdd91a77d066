//! The `ub` dialect.

dialect! {
    Ub;
    Poison = "ub.poison",
}
