//! `nestegg target`.

use super::Result;
use super::files::Output;
use nestegg::Target;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg target avx512
  nestegg target --calibrate -o machine.json")]
pub struct Arguments {
    /// host, avx2, avx512, neon, vulkan, sm_80, sm_90, sm_90a, or a target file
    #[arg(value_name = "NAME|FILE", default_value = "host")]
    target: String,
    /// Measure the host's clock, memory and forks, with clang 22
    #[arg(long, conflicts_with = "target")]
    calibrate: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let target = if arguments.calibrate {
        super::cleanup::make_scratch_folder()?;
        Target::calibrated()?
    } else {
        super::tuning::target(&arguments.target)?
    };
    arguments.output.write(target.to_json()).map(|()| ExitCode::SUCCESS)
}
