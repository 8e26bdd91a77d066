//! What goes to standard error: in colour on a terminal, unless `NO_COLOR` is set.

use clap::builder::styling::AnsiColor;
use std::fmt::Display;
use std::io::Write;

pub fn note(message: impl Display) {
    // With standard error closed there is nobody left to tell.
    writeln!(anstream::stderr(), "{message}").ok();
}

pub fn warning(message: impl Display) {
    labelled("warning", AnsiColor::Yellow, message);
}

pub fn error(message: impl Display) {
    labelled("error", AnsiColor::Red, message);
}

fn labelled(label: &str, colour: AnsiColor, message: impl Display) {
    let style = colour.on_default().bold();
    note(format_args!("{style}{label}:{style:#} {message}"));
}
