//! `nestegg explain`.

use super::Result;
use super::files::{Output, read_module};
use super::tuning::{Tuning, warn_of};
use nestegg::Study;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Section {
    /// Each allocation and copy that is left
    Copies,
    /// Each result that passes through memory whole, with the guard or the price that kept it there
    Fusions,
    /// The rules that led from the input to the chosen program, in order
    Chain,
    /// What each rule did, and which led to the chosen program
    Rules,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// As the egraph-serialize crate reads it
    Json,
    /// For Graphviz
    Dot,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The program, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    /// What to explain
    #[arg(long, value_enum, value_delimiter = ',', default_value = "copies,fusions,chain,rules")]
    show: Vec<Section>,
    /// How many of each function's unfused results to look into, largest first
    #[arg(long, value_name = "N", default_value_t = 8)]
    most_fusions: usize,
    /// Instead, show how rules made the terms that fit this s-expression; `_` stands for anything
    #[arg(long, value_name = "TERM", conflicts_with_all = ["show", "most_fusions", "egraph"])]
    why: Option<String>,
    /// Instead, print the saturated e-graph
    #[arg(long, value_enum, value_name = "FORMAT", conflicts_with_all = ["show", "most_fusions"])]
    egraph: Option<Format>,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let options = arguments.tuning.options()?;
    let module = read_module(&arguments.file)?;
    if arguments.show == [Section::Copies] {
        let explained = module.explain(&options)?;
        warn_of(&explained);
        return arguments.output.write(explained.program).map(|()| ExitCode::SUCCESS);
    }
    if arguments.tuning.schedule.is_some() {
        Err(
            "fusions and rules are explained for the cost model's own choice; with --schedule, give --show copies",
        )?;
    }
    let studied = Study::of(&module, &options)?;
    warn_of(&studied);
    let mut study = studied.program;
    let text = match (&arguments.why, arguments.egraph) {
        (Some(term), _) => study.why(term)?,
        (_, Some(Format::Json)) => serde_json::to_string_pretty(&study.export())? + "\n",
        (_, Some(Format::Dot)) => study.dot(),
        (None, None) => {
            let section = |section: &Section| match section {
                Section::Copies => module.explain(&options).map(|explained| explained.program),
                Section::Fusions => Ok(study.fusions(arguments.most_fusions)),
                Section::Chain => Ok(study.chain()),
                Section::Rules => Ok(study.rules()),
            };
            arguments.show.iter().map(section).collect::<nestegg::Result<_>>()?
        }
    };
    arguments.output.write(text).map(|()| ExitCode::SUCCESS)
}
