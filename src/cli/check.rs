//! `nestegg check`.

use super::Result;
use super::files::{print, read_module, write_bytes};
use super::report::{self, Entry, Status};
use super::tuning::Tuning;
use indicatif::ProgressBar;
use nestegg::testing::{Campaign, Findings, Tool, programs_in};
use nestegg::{Checker, Verdict};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The original program, or a folder of them
    #[arg(required_unless_present = "generate", conflicts_with = "generate")]
    original: Option<PathBuf>,
    /// What should refine it [default: its optimised forms]
    other: Option<PathBuf>,
    /// Test the optimiser on this many generated programs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    generate: Option<u64>,
    /// Test this optimiser instead: it reads standard input and writes standard output
    #[arg(long, value_name = "COMMAND", requires = "generate", conflicts_with = "original")]
    with: Option<String>,
    /// Go on until this many distinct faults are found
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1,
        requires = "generate",
        conflicts_with = "original"
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    faults: u32,
    /// Programs to draw from the e-graph, besides the cheapest
    #[arg(long, value_name = "N", default_value_t = 4, conflicts_with_all = ["other", "generate"])]
    alternatives: u64,
    /// Compile the programs with MLIR 22 and clang, and compare what the machine code does
    #[arg(long)]
    native: bool,
    /// Do not count a buffer that is never freed as a difference
    #[arg(long)]
    allow_leaks: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    search: Search,
}

/// The flags that `rules check` shares.
#[derive(clap::Args)]
pub struct Search {
    /// Chooses the inputs and the programs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Valid inputs for each function [default: up to 100; fewer for generated programs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cases: Option<u32>,
    /// Stop the interpreter after this many ops of one run
    #[arg(long, value_name = "N", default_value_t = Checker::default().max_steps)]
    max_steps: u64,
    /// Where to save a counterexample [default: a new temporary folder]
    #[arg(long, value_name = "FOLDER")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

impl Search {
    pub fn checker(&self) -> Result<Checker> {
        let mut checker = Checker::default();
        checker.options = self.tuning.options()?;
        checker.seed = self.seed;
        checker.cases = self.cases.map(|cases| cases as usize);
        checker.max_steps = self.max_steps;
        Ok(checker)
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut checker = arguments.search.checker()?;
    (checker.native, checker.allow_leaks) = (arguments.native, arguments.allow_leaks);
    if arguments.native || arguments.with.is_some() {
        super::cleanup::make_scratch_folder()?;
    }
    let mut entries = vec![];
    let mut report = |entry: Entry| {
        let printed = if arguments.json { Ok(()) } else { print(&entry) };
        entries.push(entry);
        printed
    };
    let (other, save) = (arguments.other.as_deref(), arguments.search.save.as_deref());
    let check = |original: &Path, other: Option<&Path>, save: Option<&Path>| {
        let verdict = read_module(original).and_then(|original| match other {
            Some(other) => Ok(checker.pair(&original, &read_module(other)?)?),
            None => Ok(checker.optimised(&original, arguments.alternatives)?),
        });
        entry(original.display().to_string(), verdict, save)
    };
    match &arguments.original {
        None => generate(&checker, arguments, &mut report)?,
        Some(folder) if folder.is_dir() => {
            let files = programs_in(folder)
                .map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
            if files.is_empty() {
                Err(format!("{} holds no .mlir or .loom file", folder.display()))?;
            }
            for file in files {
                let within = file.strip_prefix(folder)?;
                let [other, save] = [other, save].map(|root| root.map(|root| root.join(within)));
                report(check(&file, other.as_deref(), save.as_deref()))?;
            }
        }
        Some(file) => report(check(file, other, save))?,
    }
    if arguments.json {
        print(report::json(&entries, checker.seed))?;
    }
    if let Some(path) = &arguments.junit {
        write_bytes(path, report::junit(&entries))?;
    }
    Ok(entries.iter().map(|entry| entry.status).max().unwrap_or(Status::Unchecked).into())
}

fn entry(name: String, verdict: Result<Verdict>, save: Option<&Path>) -> Entry {
    let entry = |status, message| Entry { name, status, cases: None, message, saved: None };
    match verdict {
        Ok(Verdict::Agrees(cases)) => {
            let message =
                format!("no difference in {cases} valid case{}", if cases == 1 { "" } else { "s" });
            Entry { cases: Some(cases), ..entry(Status::Agrees, message) }
        }
        Ok(Verdict::Differs(found)) => match report::save(&found, save) {
            Ok((message, folder)) => Entry {
                saved: Some(folder.display().to_string()),
                ..entry(Status::Differs, message)
            },
            Err(error) => entry(Status::Differs, error.to_string()),
        },
        Err(error) => entry(Status::Unchecked, format!("could not check: {error}")),
    }
}

/// Reports each fault or, if there is none, one entry for all.
fn generate(
    checker: &Checker,
    arguments: &Arguments,
    report: &mut dyn FnMut(Entry) -> Result<()>,
) -> Result<()> {
    let words = arguments.with.as_deref().map(|command| {
        shlex::split(command)
            .filter(|words| !words.is_empty())
            .ok_or("--with needs a command whose quotes are closed")
    });
    let tool = words.transpose()?.map(|words| {
        move |program: &str| {
            super::tool::run(&words, program).map_err(|error| format!("{}: {error}", words[0]))
        }
    });
    let (programs, save) =
        (arguments.generate.unwrap_or_default(), arguments.search.save.as_deref());
    let (name, bar) = (format!("{programs} generated programs"), ProgressBar::new(programs));
    let campaign = Campaign {
        programs,
        faults: arguments.faults as usize,
        tool: tool.as_ref().map(|tool| tool as Tool),
        progress: &|done| bar.set_position(done),
    };
    let mut reported = vec![];
    let findings = campaign.run(checker, &mut |nth, found| {
        let (number, program) = (reported.len() + 1, found.programs[0].1.trim_end().to_owned());
        let (name, save) = match arguments.faults {
            1 => (name.clone(), save.map(Path::to_owned)),
            _ => (
                format!("fault {number}, from program {nth}"),
                save.map(|folder| folder.join(number.to_string())),
            ),
        };
        let mut entry = entry(name, Ok(Verdict::Differs(found)), save.as_deref());
        entry.message += &format!("\nthe program:\n{program}");
        reported.push(bar.suspend(|| report(entry)));
    });
    bar.finish_and_clear();
    reported.into_iter().collect::<Result<()>>()?;
    match findings {
        Ok(Findings { faults: 0, cases, skipped, .. }) => {
            let mut entry = entry(name, Ok(Verdict::Agrees(cases)), save);
            if let Some((skipped, why)) = skipped {
                entry.message +=
                    &format!("\n{skipped} of the programs could not be checked; for one: {why}");
            }
            report(entry)
        }
        Ok(Findings { repeats: repeats @ 1.., .. }) if !arguments.json => {
            print(format_args!("{repeats} more of the programs went wrong in like ways\n"))
        }
        Ok(_) => Ok(()),
        Err(error) => report(entry(name, Err(error.into()), save)),
    }
}
