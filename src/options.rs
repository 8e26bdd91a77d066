//! What a caller can ask of the optimiser.

/// What extraction minimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Objective {
    /// Predicted run time.
    #[default]
    Time,
    /// Bytes allocated, then time.
    Memory,
}

/// How far the chosen program is lowered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Stage {
    /// Tiled and fused, still on tensors.
    Tensor,
    /// On buffers, with their deallocation.
    Memref,
    /// Vectorised, threaded and without structured control flow.
    #[default]
    Cf,
}

/// The optimiser's settings. Start from `Options::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Allows reassociation, fused multiply-add and approximate functions.
    pub fast_math: bool,
    /// Threads of the generated code; the target's cores if unset.
    pub threads: Option<u32>,
    pub objective: Objective,
    /// The most bytes of stack that a function may add.
    pub max_stack: u64,
    /// Fences unknown ops over tensors instead of refusing them.
    pub allow_unknown_ops: bool,
    /// Distorts every price by this seed, so that tests reach choices that are legal but not best.
    pub scramble: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fast_math: false,
            threads: None,
            objective: Objective::Time,
            max_stack: 256 << 10,
            allow_unknown_ops: false,
            scramble: None,
        }
    }
}
