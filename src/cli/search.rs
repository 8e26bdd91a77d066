//! `nestegg search`.

use super::Result;
use super::files::{Source, print, write_bytes};
use super::messages::warning;
use super::tuning::{Tuning, warn_of};
use nestegg::{Array, Function, MeasureOptions, Module, Report, SearchOptions};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg search kernel.mlir --fast-math --top 16
  nestegg search kernel.mlir --fast-math --measure --budget 30 -o best.json --report r.html
  nestegg search model.mlir --measure --shard 1/2 --report 1.json
  nestegg search --merge 1.json 2.json -o best.json")]
pub struct Arguments {
    /// The program, or `-` for standard input
    #[arg(required_unless_present = "merge")]
    file: Option<PathBuf>,
    /// How many candidates, the controls among them
    #[arg(long, value_name = "K", default_value_t = SearchOptions::default().top)]
    top: usize,
    /// Add this many that are drawn at random, to judge the cost model by
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "vary")]
    sample: usize,
    /// Change only this policy, as FUNCTION:OP:FIELD or in_place
    #[arg(long, value_name = "POLICY")]
    vary: Option<String>,
    /// Leave the other public functions as they are, and measure this one
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The most memory that a candidate may hold at once, its results included
    #[arg(long, value_name = "BYTES")]
    max_memory: Option<u64>,
    /// The most registers that a candidate may need at once
    #[arg(long, value_name = "N")]
    max_registers: Option<u32>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Save the first candidate's schedule
    #[arg(short, long, value_name = "FILE.json")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reports: Reports,
    /// Keep and measure only the K-th of N shares
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Join the JSON reports of shards instead of searching
    #[arg(long, value_name = "REPORT", num_args = 1.., conflicts_with_all = ["file", "shard", "measure", "top", "vary"])]
    merge: Vec<PathBuf>,
    /// Keep only the timings from this CPU
    #[arg(long, value_name = "NAME", requires = "merge")]
    cpu: Option<String>,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
struct Measuring {
    /// Compile, check and time the candidates, with MLIR 22 and clang
    #[arg(long)]
    measure: bool,
    /// Stop measuring this long after the start
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "measure")]
    budget: Option<Duration>,
    /// Record a run that takes longer as hanging; a higher limit tries it again [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "measure")]
    timeout: Option<Duration>,
    /// Keep measurements here [default: a file in ~/.cache/nestegg]
    #[arg(long, value_name = "FILE", requires = "measure")]
    measurements: Option<PathBuf>,
    /// Measure again what was measured before
    #[arg(long, requires = "measure")]
    again: bool,
    /// Time whole programs even if they repeat a region
    #[arg(long, requires = "measure")]
    whole: bool,
    /// One for each argument: a .npy file, a literal, or sizes such as 384x640 for random contents
    #[arg(long = "input", value_name = "INPUT", allow_hyphen_values = true, requires = "measure")]
    inputs: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Reports {
    /// Save a report: a page if the name ends in .html, else JSON
    #[arg(long = "report", value_name = "FILE")]
    pub paths: Vec<PathBuf>,
}

impl Reports {
    pub fn write(&self, report: &Report) -> Result<()> {
        self.paths.iter().try_for_each(|path| {
            let is_page = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("html"));
            write_bytes(path, if is_page { report.to_html() } else { report.to_json() })
        })
    }
}

fn shard(text: &str) -> std::result::Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
    numbers.ok_or("expected K/N, such as 1/4")
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a number of seconds that is not negative")
}

fn input(function: Function, position: usize, text: &Path) -> Result<Array> {
    let sizes =
        text.to_str().and_then(|text| text.split('x').map(|size| size.parse().ok()).collect());
    match sizes.filter(|_| !function.takes_scalar(position)) {
        Some::<Vec<i64>>(sizes) => Ok(function.sample(position, &sizes)?),
        None => super::run::read_input(function, position, text),
    }
}

impl Measuring {
    fn options(&self, function: Function, text: &str) -> Result<MeasureOptions> {
        let mut options = MeasureOptions::default();
        (options.budget, options.again, options.whole, options.progress) =
            (self.budget, self.again, self.whole, true);
        options.timeout = self.timeout.unwrap_or(options.timeout);
        let inputs =
            self.inputs.iter().enumerate().map(|(position, text)| input(function, position, text));
        options.inputs = inputs.collect::<Result<_>>()?;
        let cache = std::env::var_os("XDG_CACHE_HOME")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from);
        let cache = cache.or(std::env::home_dir().map(|home| home.join(".cache")));
        let name = hex::encode(&Sha256::digest(text)[..8]);
        let usual = cache.map(|cache| cache.join(format!("nestegg/{name}.jsonl")));
        options.journal = Some(
            self.measurements
                .clone()
                .or(usual)
                .ok_or("there is no home folder: give --measurements")?,
        );
        Ok(options)
    }
}

pub fn read_report(path: &Path) -> Result<Report> {
    Source::read(path)?.parse_with(Report::from_json)
}

fn search(file: &Path, arguments: &Arguments) -> Result<Report> {
    let options = arguments.tuning.options()?;
    let Source { name, text } = Source::program(file, &[])?;
    let module = Module::parse(&name, &text)?;
    let mut request = SearchOptions::default();
    (request.top, request.sample, request.shard) =
        (arguments.top, arguments.sample, arguments.shard);
    (request.max_memory, request.max_registers) = (arguments.max_memory, arguments.max_registers);
    (request.function, request.vary) = (arguments.function.clone(), arguments.vary.clone());
    if arguments.measuring.measure {
        super::cleanup::make_scratch_folder()?;
        request.measure = Some(
            arguments.measuring.options(module.function(request.function.as_deref())?, &text)?,
        );
    }
    let mut found = module.search(&options, &request)?;
    warn_of(&found);
    found.program.flags = Tuning::as_given();
    Ok(found.program)
}

fn merge(arguments: &Arguments) -> Result<Report> {
    let shards = arguments.merge.iter().map(|path| read_report(path)).collect::<Result<_>>()?;
    let report = Report::merge(shards, arguments.cpu.as_deref())?;
    let missing = report.missing_shards();
    if !missing.is_empty() {
        warning(format_args!("the shards {missing:?} are missing"));
    }
    Ok(report)
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let report =
        arguments.file.as_ref().map_or_else(|| merge(arguments), |file| search(file, arguments))?;
    if arguments.json { print(report.to_json()) } else { print(&report) }?;
    arguments.reports.write(&report)?;
    if let Some(path) = &arguments.output {
        write_bytes(path, report.best()?.schedule.to_json())?;
    }
    Ok(ExitCode::SUCCESS)
}
