//! The `scf` dialect.

dialect! {
    Scf;
    For = "scf.for",
    If = "scf.if",
    While = "scf.while",
    Condition = "scf.condition",
    Yield = "scf.yield",
    ExecuteRegion = "scf.execute_region",
    IndexSwitch = "scf.index_switch",
    Forall = "scf.forall",
    InParallel = "scf.forall.in_parallel",
    Parallel = "scf.parallel",
    Reduce = "scf.reduce",
    ReduceReturn = "scf.reduce.return",
}
