//! The `omp` dialect.

dialect! {
    Omp;
    Parallel = "omp.parallel",
    Wsloop = "omp.wsloop",
    LoopNest = "omp.loop_nest",
    Yield = "omp.yield",
    Terminator = "omp.terminator",
    Barrier = "omp.barrier",
}
