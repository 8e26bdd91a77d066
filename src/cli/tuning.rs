//! The flags that steer the optimiser, which several commands share.

use super::Result;
use super::files::{Source, read_rules};
use super::messages::warning;
use clap::Args;
use clap::parser::ValueSource;
use nestegg::{Limits, Objective, Optimised, Options, Schedule, Stop, Target};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Optimisation")]
pub struct Tuning {
    /// Allow reassociation, fused multiply-add and approximate functions
    #[arg(long)]
    fast_math: bool,
    /// Threads of the generated code [default: the target's cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    threads: Option<u32>,
    /// host, avx2, avx512, neon, vulkan, sm_80, sm_90, sm_90a, or a target file [default: the schedule's, or host]
    #[arg(long, value_name = "NAME|FILE")]
    target: Option<String>,
    /// Obey a schedule that `search` saved, or that of a report
    #[arg(long, value_name = "FILE.json")]
    pub schedule: Option<PathBuf>,
    /// What to minimise
    #[arg(long, value_enum, default_value_t)]
    objective: Objective,
    /// Price run-time sizes at N instead of 512: all, a named one, or one given as ARGUMENT:DIMENSION
    #[arg(long = "typical-size", value_name = "[NAME=]N")]
    typical_sizes: Vec<nestegg::TypicalSize>,
    /// The most stack that a function may add
    #[arg(long, value_name = "BYTES", default_value_t = Options::default().max_stack)]
    max_stack: u64,
    /// Make public functions write their results into buffers that the caller passes last
    #[arg(long)]
    out_params: bool,
    /// Let public functions overwrite their tensor arguments, which saves buffers and copies
    #[arg(long)]
    donate: bool,
    /// Print parallel loops as `pcf.loop` and not as `scf.forall`, even if the input has no PCF
    #[arg(long)]
    pcf: bool,
    /// Fence unknown ops over tensors instead of refusing them
    #[arg(long)]
    allow_unknown_ops: bool,
    /// Unroll every innermost loop that has no policy by this factor
    #[arg(long, value_name = "N")]
    unroll: Option<u32>,
    /// Pipeline every innermost loop that has no policy to this depth, where that is legal
    #[arg(long, value_name = "D", value_parser = clap::value_parser!(u16).range(1..))]
    pipeline: Option<u16>,
    /// Add the rules of a file
    #[arg(long = "rules", value_name = "FILE.egg")]
    rule_files: Vec<PathBuf>,
    /// Leave out a group of rules, or one rule
    #[arg(long, value_name = "GROUP|RULE", value_delimiter = ',')]
    without: Vec<String>,
    /// Leave out every rule
    #[arg(long)]
    no_rules: bool,
    /// Nodes that each step of the rules' order may add to an e-graph
    #[arg(long, value_name = "N", default_value_t = Limits::default().nodes)]
    max_nodes: usize,
    /// Rounds that rules may take to saturate
    #[arg(long, value_name = "N", default_value_t = Limits::default().iterations)]
    max_iterations: usize,
    /// Time after which nothing more is looked for, and the program is lowered as it stands
    #[arg(long, value_name = "N", default_value_t = Limits::default().time.as_secs())]
    max_seconds: u64,
}

impl Tuning {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.fast_math = self.fast_math;
        options.objective = self.objective;
        options.typical_sizes = self.typical_sizes.clone();
        options.max_stack = self.max_stack;
        options.out_params = self.out_params;
        options.donate = self.donate;
        options.pcf = self.pcf;
        options.allow_unknown_ops = self.allow_unknown_ops;
        options.unroll = self.unroll;
        options.pipeline = self.pipeline;
        options.without = self.without.clone();
        options.no_rules = self.no_rules;
        options.limits.nodes = self.max_nodes;
        options.limits.iterations = self.max_iterations;
        options.limits.time = Duration::from_secs(self.max_seconds);
        options.rule_files = self.rule_files.iter().map(read_rules).collect::<Result<_>>()?;
        if let Some(path) = &self.schedule {
            options.follow(Source::read(path)?.parse_with(Schedule::from_json)?);
        }
        options.threads = self.threads.or(options.threads);
        options.target = self.target.as_deref().map_or(Ok(options.target), target)?;
        Ok(options)
    }

    /// The flags on the command line, but for those that a schedule states.
    pub fn as_given() -> Vec<String> {
        let all = super::command_line().unwrap_or_default();
        let Some((_, given)) = all.subcommand() else { return vec![] };
        let mut flags = vec![];
        for flag in Self::augment_args(clap::Command::new("")).get_arguments() {
            let (id, name) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
            let is_wanted = given.value_source(id) == Some(ValueSource::CommandLine)
                && !["schedule", "target", "threads"].contains(&name);
            let values = given.get_raw(id).filter(|_| is_wanted);
            flags.extend(values.into_iter().flatten().map(|value| {
                match flag.get_action().takes_values() {
                    true => format!("--{name}={}", value.display()),
                    false => format!("--{name}"),
                }
            }));
        }
        flags
    }
}

pub fn target(name_or_file: &str) -> Result<Target> {
    if let Some(target) = Target::named(name_or_file) {
        return Ok(target);
    }
    let source = Source::read(Path::new(name_or_file)).map_err(|error| {
        format!(
            "a target is host, avx2, avx512, neon, vulkan, sm_80, sm_90, sm_90a or a file; {error}"
        )
    })?;
    source.parse_with(Target::from_json)
}

/// A limit, or a schedule that only partly applies, leaves the program correct, but perhaps slower than it could be.
pub fn warn_of<T>(Optimised { stop, runaway, warnings, .. }: &Optimised<T>) {
    warnings.iter().for_each(warning);
    if *stop != Stop::Finished {
        let rule = runaway.iter().map(|rule| format!("; the rule `{rule}` did most to reach it"));
        warning(format_args!("saturation {stop}{}", rule.collect::<String>()));
    }
}
