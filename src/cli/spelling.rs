//! The command line as users of `mlir-opt` type it: long flags with one dash, and passes as flags.

use super::Result;
use clap::{Arg, Command};
use nestegg::pass_names;
use std::ffi::OsString;

/// The dashes, the name and the value of a word such as `-name=value`.
fn flag(word: &str) -> Option<(usize, &str, Option<&str>)> {
    let rest = word.trim_start_matches('-');
    let (name, value) = rest.split_once('=').map_or((rest, None), |(a, b)| (a, Some(b)));
    let is_name = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let dashes = word.len() - rest.len();
    (is_name && name.len() > 1 && (1..=2).contains(&dashes)).then_some((dashes, name, value))
}

fn named<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    let has_name =
        |flag: &&Arg| flag.get_long_and_visible_aliases().is_some_and(|it| it.contains(&name));
    command.get_arguments().find(has_name)
}

/// The same command line in the form that clap reads, to which `-one-shot-bufferize` is `-o ne-shot-bufferize`.
pub fn respelt(
    mut command: &Command,
    mut given: impl Iterator<Item = OsString>,
) -> Result<Vec<OsString>> {
    let (mut words, mut passes) = (Vec::from_iter(given.next()), vec![]);
    while let Some(word) = given.next() {
        if word == "--" {
            words.push(word);
            break;
        }
        let Some((dashes, name, value)) = word.to_str().and_then(flag) else {
            command = command.find_subcommand(&word).unwrap_or(command);
            words.push(word);
            continue;
        };
        if let Some(known) = named(command, name) {
            words.push(format!("{}{}", "-".repeat(2 - dashes), word.display()).into());
            if value.is_none() && known.is_allow_hyphen_values_set() {
                words.extend(given.next());
            }
        } else if pass_names().any(|pass| pass == name) {
            passes.push(value.map_or(name.into(), |options| format!("{name}{{{options}}}")));
        } else if dashes == 1 && name.contains('-') {
            Err(format!(
                "`-{name}` is no flag of `nestegg {}`, and no pass. An output file is named with `-o FILE`, \
                 and the passes of `nestegg opt` are {}",
                command.get_name(),
                Vec::from_iter(pass_names()).join(", ")
            ))?;
        } else {
            words.push(word);
        }
    }
    words.extend(given);
    if !passes.is_empty() {
        let pipeline = format!("--pass-pipeline=builtin.module({})", passes.join(","));
        let has_pipeline =
            words.iter().any(|word| word.as_encoded_bytes().starts_with(b"--pass-pipeline"));
        if command.get_name() != "opt" || has_pipeline {
            Err(format!(
                "only `nestegg opt` runs passes, either as flags or in one pipeline: nestegg opt FILE {}",
                shlex::try_quote(&pipeline)?
            ))?;
        }
        words.insert(2, pipeline.into());
    }
    Ok(words)
}
