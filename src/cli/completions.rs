//! `nestegg completions`.

use super::files::print;
use super::{Command, Result};
use clap::CommandFactory;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg completions bash > ~/.local/share/bash-completion/completions/nestegg
  nestegg completions fish > ~/.config/fish/completions/nestegg.fish")]
pub struct Arguments {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut script = vec![];
    clap_complete::generate(arguments.shell, &mut Command::command(), "nestegg", &mut script);
    print(String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}
