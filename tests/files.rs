//! Runs every `.mlir` and `.loom` file under `tests/files` and `rulesets/witnesses`:
//! `cargo test --test files [PART_OF_A_NAME]`.
//!
//! A line `// -----` starts a new program, with directives of its own. With no directive, a program goes through
//! `nestegg opt` to each of the stages `tensor`, `memref` and `cf`. Each output is read again, and each public function
//! is interpreted before and after on seeded inputs. They must agree bit for bit (within a tolerance under fast-math),
//! keep the calling convention, and have no fault, race or leak.
//!
//! Directives are comments. These hold for the whole program, or for one function with `@name`:
//!
//! | directive | meaning |
//! |---|---|
//! | `// SHAPES [@f]: 3x5 5 \| 0x2 2` | The sizes of the arguments that have run-time ones. `\|` parts the cases. |
//! | `// SCALARS [@f]: 0 1.5 \| 7 nan` | The scalar arguments. Sizes that are left open are then 64. |
//! | `// RETURNS [@f]: [1.0, ?] ; 3` | The original's results in its first case; `?` is an undefined element. |
//! | `// FAULT [@f]: text` | The interpreter reports this in the original. The program is not optimised. |
//! | `// NO-RUN [@f]: why` | It cannot be interpreted, so only its text is checked. |
//!
//! `// OPT: flags` starts one use of `nestegg opt`; a program may have several. The flags are split as a shell would,
//! paths start at the file's folder, and `--target avx2` and `--threads 2` are added unless they are given.
//! With `--emit` or `--pass-pipeline` only that one output is made. The directives below belong to the last `OPT`.
//! `--scramble SEED` makes every choice an arbitrary legal one. Only tests have it, so such a use calls the library,
//! and takes only the flags of `Scrambled`.
//! `STAGE` is `tensor`, `memref` or `cf`, and defaults to the last output.
//!
//! | directive | meaning |
//! |---|---|
//! | `// HAS [STAGE] [@f]: text` | The output, or that function of it, holds the text. |
//! | `// NOT [STAGE] [@f]: text` | It does not. |
//! | `// COUNT [STAGE] [@f] 2: text` | It holds the text exactly so many times. `<=2` and `>=2` are bounds. |
//! | `// ORDER [STAGE] [@f]: a ; b ; a` | It holds these texts in this order. |
//! | `// ALLOCATES [STAGE] [@f]: <=4096` | The bytes of heap that the first case takes, results included. |
//! | `// COPIES [STAGE] [@f]: 0` | The bytes that its copy ops move. |
//! | `// ERROR: text` | `opt` refuses with exit status 2, and its message holds the text. |
//! | `// NATIVE` | The last output is also compiled with MLIR and clang, run, and compared. |

use clap::Parser;
use libtest_mimic::{Arguments, Failed, Trial};
use nestegg::testing::{Case, Pins, Tolerance, cases, programs_in, scramble};
use nestegg::{
    Executable, Function, Module, Objective, Options, Outcome, RunOptions, Stage, Target,
};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

type Result<T = ()> = std::result::Result<T, Failed>;

const CASES: usize = 4;
const STAGES: [&str; 3] = ["tensor", "memref", "cf"];
const OF_PROGRAM: [&str; 5] = ["SHAPES", "SCALARS", "RETURNS", "FAULT", "NO-RUN"];
const OF_OUTPUT: [&str; 9] =
    ["OPT", "HAS", "NOT", "COUNT", "ORDER", "ALLOCATES", "COPIES", "ERROR", "NATIVE"];

// As in the command. The system's allocator makes the tests a tenth slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> io::Result<()> {
    let (root, mut trials) = (Path::new(env!("CARGO_MANIFEST_DIR")), vec![]);
    let files = [programs_in(&root.join("tests/files"))?, programs_in(&root.join("rulesets"))?];
    for path in files.concat() {
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        let text = fs::read_to_string(&path)?;
        let mut lines_before = 0;
        for part in text.split("\n// -----\n") {
            // Blank lines in front keep the line numbers of the file.
            let program = Program { path: path.clone(), text: "\n".repeat(lines_before) + part };
            trials
                .push(Trial::test(format!("{name}:{}", lines_before + 1), move || program.test()));
            lines_before += part.matches('\n').count() + 2;
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

#[derive(Clone, Copy, Default)]
struct Directive<'a> {
    line: &'a str,
    word: &'a str,
    stage: Option<&'a str>,
    function: Option<&'a str>,
    amount: Option<&'a str>,
    text: &'a str,
}

impl<'a> Directive<'a> {
    /// A comment that looks like a directive must be one, so that a misspelt check cannot pass.
    fn parse(line: &'a str) -> Option<Result<Self>> {
        let comment = line.trim().strip_prefix("// ")?;
        let (head, text) = comment.split_once(':').unwrap_or((comment, ""));
        let mut words = head.split_whitespace();
        let word = words.next().filter(|word| {
            word.len() > 2 && word.chars().all(|c| c.is_ascii_uppercase() || c == '-')
        })?;
        let known = OF_PROGRAM.contains(&word) || OF_OUTPUT.contains(&word);
        let mut directive = Self { line: comment, word, text: text.trim(), ..Self::default() };
        for word in words {
            match word.strip_prefix('@') {
                Some(name) => directive.function = Some(name),
                None if STAGES.contains(&word) => directive.stage = Some(word),
                None if word.ends_with(|c: char| c.is_ascii_digit()) => {
                    directive.amount = Some(word)
                }
                None if known => return Some(Err(format!("cannot read `{comment}`").into())),
                None => return None,
            }
        }
        Some(if known {
            Ok(directive)
        } else {
            Err(format!("unknown directive `{comment}`").into())
        })
    }

    fn concerns(&self, function: &Function) -> bool {
        self.function.is_none_or(|name| name == function.name())
    }

    fn expect(&self, holds: bool, found: impl std::fmt::Display) -> Result {
        if holds { Ok(()) } else { Err(format!("`{}` fails: found {found}", self.line).into()) }
    }

    fn expect_amount(&self, amount: &str, found: u64) -> Result {
        let wanted: u64 = amount.trim_start_matches(['<', '>', '=', ' ']).parse()?;
        let holds = match amount.get(..2) {
            Some("<=") => found <= wanted,
            Some(">=") => found >= wanted,
            _ => found == amount.parse::<u64>()?,
        };
        self.expect(holds, found)
    }

    fn check_text(&self, output: &str) -> Result {
        let mut text = output;
        if let Some(name) = self.function {
            let is_named = |part: &&str| {
                part.split('(').next().is_some_and(|head| head.ends_with(&format!(" @{name}")))
            };
            text = output
                .split("func.func")
                .find(is_named)
                .ok_or(format!("the output has no @{name}"))?;
        }
        let amount = match self.word {
            "HAS" => ">=1",
            "NOT" => "0",
            "COUNT" => self.amount.ok_or(format!("`{}` has no number", self.line))?,
            "ORDER" => {
                for wanted in self.text.split(" ; ") {
                    self.expect(text.contains(wanted), format!("no further `{wanted}`"))?;
                    text = text.split_once(wanted).unwrap_or_default().1;
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.expect_amount(amount, text.matches(self.text).count() as u64)
    }

    fn check_outcome(&self, outcome: &Outcome) -> Result {
        match self.word {
            "ALLOCATES" => self.expect_amount(self.text, outcome.bytes_allocated),
            "COPIES" => self.expect_amount(self.text, outcome.bytes_copied),
            "RETURNS" => {
                let results =
                    outcome.results.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ; ");
                self.expect(results == self.text, &results)
            }
            _ => Ok(()),
        }
    }
}

struct Program {
    path: PathBuf,
    text: String,
}

impl Program {
    fn test(&self) -> Result {
        let directives =
            self.text.lines().filter_map(Directive::parse).collect::<Result<Vec<_>>>()?;
        let (facts, mut checks): (Vec<_>, Vec<_>) =
            directives.into_iter().partition(|it| OF_PROGRAM.contains(&it.word));
        if checks.first().is_none_or(|first| first.word != "OPT") {
            checks.insert(0, Directive { word: "OPT", ..Directive::default() });
        }
        let (refusals, uses): (Vec<_>, Vec<_>) = checks
            .chunk_by(|_, next| next.word != "OPT")
            .partition(|checks| checks.iter().any(|it| it.word == "ERROR"));
        for checks in refusals {
            let output = self.opt(checks[0].text, None)?;
            let message = String::from_utf8_lossy(&output.stderr);
            for error in checks.iter().filter(|it| it.word == "ERROR") {
                let holds = output.status.code() == Some(2) && message.contains(error.text);
                error.expect(holds, format!("{} and\n{message}", output.status))?;
            }
        }
        if uses.is_empty() {
            return Ok(());
        }
        let module = Module::parse(&self.path.display().to_string(), &self.text)?;
        facts
            .iter()
            .filter_map(|fact| fact.function)
            .try_for_each(|name| module.function(Some(name)).map(drop))?;
        let loose = |flags: &str| flags.contains("--fast-math") || self.text.contains("fastmath<");
        let mut subjects = [[None, None], [None, None]];
        for checks in uses {
            let (flags, finite) = (checks[0].text, loose(checks[0].text));
            // The named passes keep upstream's convention.
            let donate = flags.contains("--donate") || flags.contains("--pass-pipeline");
            let subjects = match &mut subjects[usize::from(finite)][usize::from(donate)] {
                Some(subjects) => subjects,
                none => none.insert(run_original(
                    &module,
                    &facts,
                    Pins { finite, donate, ..Pins::default() },
                )?),
            };
            if facts.iter().any(|fact| fact.word == "FAULT") {
                return Ok(());
            }
            let tolerance = if finite { Tolerance::FastMath } else { Tolerance::Exact };
            self.check_use(flags, &checks[1..], subjects, tolerance)?;
        }
        Ok(())
    }

    fn opt(&self, flags: &str, stage: Option<&str>) -> Result<Output> {
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join(self.path.file_name().unwrap_or_default());
        fs::write(&copy, &self.text)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_nestegg"));
        command.current_dir(self.path.parent().unwrap_or(&self.path)).arg("opt").arg(copy);
        command.args(shlex::split(flags).ok_or("the flags have an open quote")?);
        for (flag, value) in
            [("--target", Some("avx2")), ("--threads", Some("2")), ("--emit", stage)]
        {
            command.args(
                value.filter(|_| !flags.contains(flag)).into_iter().flat_map(|value| [flag, value]),
            );
        }
        if !flags.contains("--scramble") {
            return Ok(command.output()?);
        }
        let lowered = Scrambled::try_parse_from(command.get_args())?.run(self)?;
        Ok(Output { status: Default::default(), stdout: lowered.into(), stderr: vec![] })
    }

    fn check_use(
        &self,
        flags: &str,
        checks: &[Directive],
        subjects: &[Subject],
        tolerance: Tolerance,
    ) -> Result {
        let stages = match flags.contains("--pass-pipeline") {
            true => vec![None],
            false => {
                let is_made = |stage: &&str| {
                    !flags.contains("--emit")
                        || flags.replace('=', " ").contains(&format!("--emit {stage}"))
                };
                STAGES.into_iter().filter(is_made).map(Some).collect()
            }
        };
        let last = *stages.last().ok_or("`--emit` names no stage that can be read again")?;
        if let Some(stray) = checks.iter().find(|it| !stages.contains(&it.stage.or(last))) {
            return Err(format!("`{}` names an output that is not made", stray.line).into());
        }
        for stage in stages {
            let output = self.opt(flags, stage)?;
            let text = String::from_utf8(output.stdout)?;
            let checks: Vec<_> = checks.iter().filter(|it| it.stage.or(last) == stage).collect();
            let checked = match output.status.success() {
                true => check_output(&text, &checks, subjects, tolerance, stage == Some("cf")),
                false => {
                    Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr))
                        .into())
                }
            };
            checked.map_err(|failure| {
                let (stage, why) =
                    (stage.unwrap_or("the passes"), failure.message().unwrap_or_default());
                let shown: Vec<_> = text.lines().take(150).collect();
                format!("with `{flags}`, after {stage}: {why}\n\n{}", shown.join("\n"))
            })?;
        }
        Ok(())
    }
}

/// They mean what they do to `nestegg opt`.
#[derive(clap::Parser)]
struct Scrambled {
    file: PathBuf,
    #[arg(long)]
    scramble: u64,
    #[arg(long)]
    emit: Stage,
    #[arg(long)]
    target: String,
    #[arg(long)]
    threads: u32,
    #[arg(long, value_delimiter = ',')]
    without: Vec<String>,
    #[arg(long)]
    fast_math: bool,
    #[arg(long)]
    donate: bool,
    #[arg(long, value_enum, default_value_t)]
    objective: Objective,
    #[arg(long, default_value_t = Options::default().max_stack)]
    max_stack: u64,
    #[arg(long, default_value_t = Options::default().limits.nodes)]
    max_nodes: usize,
}

impl Scrambled {
    fn run(self, program: &Program) -> Result<String> {
        let mut options = Options::default();
        options.target = match Target::named(&self.target) {
            Some(target) => target,
            None => {
                Target::from_json(&fs::read_to_string(program.path.with_file_name(self.target))?)?
            }
        };
        (options.threads, options.without) = (Some(self.threads), self.without);
        (options.fast_math, options.donate, options.objective) =
            (self.fast_math, self.donate, self.objective);
        (options.max_stack, options.limits.nodes) = (self.max_stack, self.max_nodes);
        scramble(&mut options, Some(self.scramble));
        let module = Module::parse(&self.file.display().to_string(), &program.text)?;
        Ok(module.optimise(&options, self.emit)?.program.to_string())
    }
}

/// A function of the original, and the cases that it was run on.
type Subject<'m> = (Function<'m>, Vec<Case<'m>>);

fn run_original<'m>(
    module: &'m Module,
    facts: &[Directive],
    given: Pins,
) -> Result<Vec<Subject<'m>>> {
    let (mut options, mut subjects) = (RunOptions::default(), vec![]);
    options.max_steps = 200_000_000;
    for function in module.functions().into_iter().filter(Function::is_public) {
        let facts: Vec<_> = facts.iter().filter(|fact| fact.concerns(&function)).collect();
        let stated = |word: &'static str| facts.iter().filter(move |fact| fact.word == word);
        if stated("NO-RUN").next().is_some() {
            continue;
        }
        let groups =
            |word| stated(word).flat_map(|fact| fact.text.split('|')).map(str::split_whitespace);
        let sizes =
            |shape: &str| shape.split('x').map(|size| Ok(size.parse()?)).collect::<Result<_>>();
        let pins = Pins {
            shapes: groups("SHAPES")
                .map(|group| group.map(sizes).collect())
                .collect::<Result<_>>()?,
            scalars: groups("SCALARS").map(|group| group.map(String::from).collect()).collect(),
            ..given
        };
        let found = cases(function, &pins, CASES, &options);
        if stated("FAULT").next().is_some() {
            let fault = found.map_or_else(Some, |found| found[0].expected.leak.clone());
            let message = fault.map_or("no fault".into(), |fault| fault.to_string());
            // The message quotes the source, which may show the directive itself.
            let message: Vec<_> =
                message.lines().filter(|line| !line.contains("// FAULT")).collect();
            let message = message.join("\n");
            stated("FAULT")
                .try_for_each(|fault| fault.expect(message.contains(fault.text), &message))?;
            continue;
        }
        let found = found?;
        facts.iter().try_for_each(|fact| fact.check_outcome(&found[0].expected))?;
        subjects.push((function, found));
    }
    Ok(subjects)
}

fn check_output(
    text: &str,
    checks: &[&Directive],
    subjects: &[Subject],
    tolerance: Tolerance,
    is_cf: bool,
) -> Result {
    checks.iter().try_for_each(|check| check.check_text(text))?;
    let needs_a_run = |check: &&&Directive| ["ALLOCATES", "COPIES", "NATIVE"].contains(&check.word);
    if let Some(idle) = checks
        .iter()
        .filter(needs_a_run)
        .find(|it| !subjects.iter().any(|(function, _)| it.concerns(function)))
    {
        return Err(format!("`{}` concerns no function that runs", idle.line).into());
    }
    let module = Module::parse("output.mlir", text)?;
    for (original, cases) in subjects {
        let function = module.function(Some(original.name()))?;
        let checks: Vec<_> = checks.iter().filter(|check| check.concerns(original)).collect();
        for (nth, case) in cases.iter().enumerate() {
            let outcome = case.check(function, tolerance)?;
            checks
                .iter()
                .filter(|_| nth == 0)
                .try_for_each(|check| check.check_outcome(&outcome))?;
            outcome.leak.filter(|_| is_cf).map_or(Ok(()), Err)?;
        }
        if checks.iter().any(|check| check.word == "NATIVE") {
            let calls_library = text.replace("math.fma", "").contains("math.");
            let tolerance =
                if calls_library { tolerance.max(Tolerance::Library) } else { tolerance };
            let executable = Executable::compile(*original, function)?;
            cases
                .iter()
                .try_for_each(|case| case.check_native(&executable, tolerance).map(drop))?;
        }
    }
    Ok(())
}
