//! What a caller can ask of the optimiser.

pub mod schedule;

use crate::Target;
use crate::ir::BufferizableOp;
use schedule::Schedule;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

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

/// A user's rules, in egglog's syntax.
#[derive(Clone, Debug)]
pub struct RuleFile {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl RuleFile {
    /// `name` stands in error messages.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// What a run-time size is priced at. The code is right at any other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypicalSize {
    /// Its name in `nestegg.dims`, or `ARGUMENT:DIMENSION`. `None` for all of which nothing else is said.
    pub(crate) dimension: Option<String>,
    pub(crate) size: NonZeroU32,
}

/// Reads `128`, `tokens=128` or `0:1=128`.
impl FromStr for TypicalSize {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, size) = text.rsplit_once('=').map_or((None, text), |it| (Some(it.0), it.1));
        let size =
            size.parse().map_err(|_| "expected a size above 0, such as 128 or tokens=128")?;
        Ok(Self { dimension: name.map(Into::into), size })
    }
}

/// Where saturation gives up on one e-graph. The program is correct wherever it stops.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Nodes and facts that each step of the rules' order may add.
    pub nodes: usize,
    /// Rounds that one `saturate` may take.
    pub iterations: usize,
    /// Of one call of `optimise`, after which nothing more is looked for. Other commands give it to each e-graph.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { nodes: 1_000_000, iterations: 100_000, time: Duration::from_secs(600) }
    }
}

/// The optimiser's settings. Start from `Options::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Allows reassociation, fused multiply-add and approximate functions.
    pub fast_math: bool,
    /// Threads of the generated code; the target's cores if unset.
    pub threads: Option<u32>,
    pub target: Target,
    pub objective: Objective,
    pub typical_sizes: Vec<TypicalSize>,
    /// Users' rules, loaded after the built-in ones.
    pub rule_files: Vec<RuleFile>,
    /// Groups, and single rules, to leave out.
    pub without: Vec<String>,
    /// Leaves out every group.
    pub no_rules: bool,
    pub limits: Limits,
    /// The most bytes of stack that a function may add.
    pub max_stack: u64,
    /// Public functions write their results into buffers that the caller passes last.
    pub out_params: bool,
    /// Public functions may overwrite every tensor argument that is not marked read-only.
    pub donate: bool,
    /// Parallel loops are `pcf.loop` and not `scf.forall`, even if the input has no PCF.
    pub pcf: bool,
    /// Fences unknown ops over tensors instead of refusing them.
    pub allow_unknown_ops: bool,
    /// Users' own ops over tensors, with what they read and write.
    pub bufferizable_ops: Vec<Arc<dyn BufferizableOp>>,
    /// Forces this factor on every innermost loop that has no policy.
    pub unroll: Option<u32>,
    /// Forces this depth on every innermost loop that has no policy, where it is legal.
    pub pipeline: Option<u16>,
    /// Distorts every price by this seed, so that the checker reaches choices that are legal but not best.
    pub(crate) scramble: Option<u64>,
    /// A user's rule that forces whatever it offers, so that `explain` can price that.
    pub(crate) forced_rule: Option<String>,
    /// Gives each inner parallel loop a result of its own, as `scf.forall` needs.
    pub(crate) inner_results: bool,
    /// Set by `follow`.
    pub(crate) schedule: Option<Schedule>,
    /// By a function's name and an argument's position, what that counts as in the amounts of policies.
    pub(crate) amounts: BTreeMap<String, BTreeMap<usize, u16>>,
    /// When the run began that `limits.time` bounds. Without one it bounds each e-graph.
    pub(crate) started: Option<Instant>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fast_math: false,
            threads: None,
            target: Target::host(),
            objective: Objective::Time,
            typical_sizes: vec![],
            rule_files: vec![],
            without: vec![],
            no_rules: false,
            limits: Limits::default(),
            max_stack: 256 << 10,
            out_params: false,
            donate: false,
            pcf: false,
            allow_unknown_ops: false,
            bufferizable_ops: vec![],
            unroll: None,
            pipeline: None,
            scramble: None,
            forced_rule: None,
            inner_results: false,
            schedule: None,
            amounts: BTreeMap::new(),
            started: None,
        }
    }
}

impl Options {
    pub(crate) fn timed_from_now(&self) -> Self {
        Self { started: Some(Instant::now()), ..self.clone() }
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        self.started.is_some_and(|started| started.elapsed() > self.limits.time)
    }

    pub(crate) fn thread_count(&self) -> u32 {
        self.threads.unwrap_or(self.target.cores).max(1)
    }
}
