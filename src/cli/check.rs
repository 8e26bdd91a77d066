//! `nestegg check`.

use super::Result;
use super::claims::Claims;
use super::files::{print, read_module, write_bytes};
use super::report::{self, Entry, Status};
use super::saved;
use super::tuning::Tuning;
use indicatif::ProgressBar;
use nestegg::{Campaign, Checker, Findings, Proof, Tool, Verdict, programs_in};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Arguments {
    /// The original program, or a folder of them
    #[arg(required_unless_present = "generate", conflicts_with = "generate")]
    original: Option<PathBuf>,
    /// What should refine it [default: its optimised forms]
    other: Option<PathBuf>,
    /// Prove it for every input, with z3
    #[arg(long, requires = "other")]
    prove: bool,
    #[command(flatten)]
    solving: Solving,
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
    /// Programs to draw from the e-graph, besides the cheapest [default: 4, or 0 for a GPU]
    #[arg(long, value_name = "N", conflicts_with_all = ["other", "generate"])]
    alternatives: Option<u64>,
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

/// The flag that `rules prove` shares.
#[derive(clap::Args)]
pub struct Solving {
    /// The time that z3 has for each question. A pair of programs has four times this in all
    #[arg(long, value_name = "SECONDS", default_value_t = Checker::default().solver_time.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    pub solver_seconds: u64,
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

/// One program to check, what it is compared with, and where its counterexample goes.
struct Job {
    original: PathBuf,
    other: Option<PathBuf>,
    save: Option<PathBuf>,
}

fn jobs(arguments: &Arguments) -> Result<Vec<Job>> {
    let Some(original) = arguments.original.clone() else { return Ok(vec![]) };
    let (other, save) = (arguments.other.clone(), arguments.search.save.clone());
    if !original.is_dir() {
        return Ok(vec![Job { original, other, save }]);
    }
    let folder = original.display();
    let files = programs_in(&original).map_err(|error| format!("cannot read {folder}: {error}"))?;
    if files.is_empty() {
        Err(format!("{folder} holds no .mlir or .loom file"))?;
    }
    let job = |file: PathBuf| {
        let within = file.strip_prefix(&original)?;
        let [other, save] = [&other, &save].map(|root| root.as_ref().map(|root| root.join(within)));
        Ok(Job { original: file, other, save })
    };
    files.into_iter().map(job).collect()
}

fn claim(claims: &mut Claims, jobs: &[Job], arguments: &Arguments) -> Result<()> {
    let mut programs = jobs.iter().flat_map(|job| job.other.iter().chain([&job.original]));
    programs.try_for_each(|program| claims.also_read(program))?;
    let folders: Vec<PathBuf> = match &arguments.search.save {
        Some(save) if arguments.faults > 1 => {
            let is_fault =
                |name: &String| name.parse().is_ok_and(|nth: u32| nth <= arguments.faults);
            saved::names_in(save).filter(is_fault).map(|name| save.join(name)).collect()
        }
        Some(save) if jobs.is_empty() => vec![save.clone()],
        _ => jobs.iter().filter_map(|job| job.save.clone()).collect(),
    };
    folders.iter().try_for_each(|folder| saved::claim(claims, folder))
}

pub fn run(arguments: &Arguments, claims: &mut Claims) -> Result<ExitCode> {
    let jobs = jobs(arguments)?;
    claim(claims, &jobs, arguments)?;
    let mut checker = arguments.search.checker()?;
    (checker.native, checker.allow_leaks) = (arguments.native, arguments.allow_leaks);
    checker.solver_time = Duration::from_secs(arguments.solving.solver_seconds);
    if arguments.native || arguments.with.is_some() {
        super::cleanup::make_scratch_folder()?;
    }
    let mut entries = vec![];
    let mut report = |entry: Entry| {
        let printed = if arguments.json { Ok(()) } else { print(&entry) };
        entries.push(entry);
        printed
    };
    if jobs.is_empty() {
        generate(&checker, arguments, &mut report)?;
    }
    // An arbitrary program leaves most of a GPU's threads idle, and takes minutes to simulate.
    let alternatives =
        arguments.alternatives.unwrap_or(if checker.options.target.is_gpu() { 0 } else { 4 });
    for Job { original, other, save } in &jobs {
        if let (true, Some(other)) = (arguments.prove, other) {
            let proof = read_module(original)
                .and_then(|original| Ok(checker.prove_pair(&original, &read_module(other)?)?));
            report(proof_entry(original.display().to_string(), proof, save.as_deref()))?;
            continue;
        }
        let verdict = read_module(original).and_then(|original| match other {
            Some(other) => Ok(checker.pair(&original, &read_module(other)?)?),
            None => Ok(checker.optimised(&original, alternatives)?),
        });
        report(entry(original.display().to_string(), verdict, save.as_deref()))?;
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

fn proof_entry(name: String, proof: Result<Proof>, save: Option<&Path>) -> Entry {
    let (status, message) = match proof {
        Ok(Proof::Proved(assumptions)) if assumptions.is_empty() => {
            (Status::Agrees, "proved for all inputs".into())
        }
        Ok(proved @ Proof::Proved(_)) => (Status::Agrees, proved.to_string()),
        Ok(Proof::Unknown(reason)) => (Status::Unchecked, format!("could not prove {reason}")),
        Ok(Proof::Refuted(found)) => return entry(name, Ok(Verdict::Differs(found)), save),
        Err(error) => return entry(name, Err(error), save),
    };
    Entry { name, status, cases: None, message, saved: None }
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
