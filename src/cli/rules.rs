//! `nestegg rules`.

use super::Result;
use super::check::{Search, Solving};
use super::claims::Claims;
use super::files::{print, read_module, read_rules};
use super::report::{self, Status};
use super::saved;
use nestegg::{Assumption, Checker, Options, Proof, Rule, Soundness, Unsound, catalogue};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List each rule's group, name and place
    List(Files),
    /// Print the rules of a group
    Print {
        group: String,
        #[command(flatten)]
        files: Files,
    },
    /// Type-check rules, run their examples, and look for a program that they change
    Check(Box<Check>),
    /// Prove rules with z3, or refute them
    Prove(Prove),
}

#[derive(clap::Args)]
pub struct Files {
    /// Add the rules of a file
    #[arg(long = "rules", value_name = "FILE.egg")]
    rule_files: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Check {
    /// The rules to test [default: the built-in ones]
    #[arg(value_name = "FILE.egg")]
    file: Option<PathBuf>,
    /// Also test them on this program
    #[arg(long, value_name = "FILE")]
    on: Vec<PathBuf>,
    /// Generated programs to test them on
    #[arg(long, value_name = "N", default_value_t = 200)]
    generate: u64,
    #[command(flatten)]
    search: Search,
}

#[derive(clap::Args)]
pub struct Prove {
    /// The rules to prove [default: the built-in ones]
    #[arg(value_name = "FILE.egg")]
    file: Option<PathBuf>,
    /// Only the rule or the group of this name
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Where to save counterexamples, each in a folder that is named by its number [default: new temporary folders]
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    #[command(flatten)]
    solving: Solving,
}

pub fn run(command: &Command, claims: &mut Claims) -> Result<ExitCode> {
    match command {
        Command::List(files) => print(list(&files.rules()?))?,
        Command::Print { group, files } => print(text_of(group, &files.rules()?)?)?,
        Command::Check(arguments) => {
            arguments.search.save.iter().try_for_each(|folder| saved::claim(claims, folder))?;
            return check(arguments).map(Into::into);
        }
        Command::Prove(arguments) => return prove(arguments, claims).map(Into::into),
    }
    Ok(ExitCode::SUCCESS)
}

impl Files {
    fn rules(&self) -> Result<Vec<Rule>> {
        let mut options = Options::default();
        options.rule_files = self.rule_files.iter().map(read_rules).collect::<Result<_>>()?;
        Ok(catalogue(&options)?)
    }
}

fn list(rules: &[Rule]) -> String {
    let width = |of: fn(&Rule) -> usize| rules.iter().map(of).max().unwrap_or(0);
    let (groups, names) = (width(|rule| rule.group.len()), width(|rule| rule.name.len()));
    let row = |Rule { group, name, file, line, .. }: &Rule| {
        format!("{group:groups$}  {name:names$}  {file}:{line}\n")
    };
    rules.iter().map(row).collect()
}

fn text_of(group: &str, rules: &[Rule]) -> Result<String> {
    let texts: Vec<_> =
        rules.iter().filter(|rule| rule.is_in(group)).map(|rule| &*rule.text).collect();
    if texts.is_empty() {
        let groups: indexmap::IndexSet<_> = rules.iter().map(|rule| &*rule.group).collect();
        Err(format!(
            "no rule is in a group named `{group}`; there are {}",
            Vec::from_iter(groups).join(", ")
        ))?;
    }
    Ok(texts.join("\n\n") + "\n")
}

fn check(arguments: &Check) -> Result<Status> {
    let checker = arguments.search.checker()?;
    let file = arguments.file.as_deref().map(read_rules).transpose()?;
    let given = arguments.on.iter().map(|path| read_module(path)).collect::<Result<Vec<_>>>()?;
    let Soundness { examples, failed_examples, rules, untested, unsound, .. } =
        checker.rules(file.as_ref(), &given, arguments.generate)?;
    failed_examples.iter().try_for_each(|failure| print(format_args!("{failure}\n")))?;
    if examples > 0 {
        print(format_args!("{} of {examples} examples hold\n", examples - failed_examples.len()))?;
    }
    if let Some(unsound) = unsound {
        return describe(&unsound, arguments.search.save.as_deref()).map(|()| Status::Differs);
    }
    let (fired, idle): (Vec<_>, Vec<_>) = rules.iter().partition(|(_, programs)| *programs > 0);
    for (rule, programs) in &fired {
        let found = match untested.contains(&rule.name) {
            true => "but is not tested: its right side was never compared",
            false => "with no difference",
        };
        print(format_args!("{}: fired in {programs} of the programs, {found}\n", rule.name))?;
    }
    idle.iter().try_for_each(|(rule, _)| print(format_args!("{}: never fired\n", rule.name)))?;
    if !failed_examples.is_empty() {
        return Ok(Status::Differs);
    }
    if fired.is_empty() {
        Err("no rule fired, so none was tested; --on FILE gives a program for them")?;
    }
    print(format_args!("{} of {} rules fired\n", fired.len(), rules.len()))?;
    Ok(if untested.is_empty() { Status::Agrees } else { Status::Unchecked })
}

fn prove(arguments: &Prove, claims: &mut Claims) -> Result<Status> {
    let mut checker = Checker::default();
    checker.solver_time = Duration::from_secs(arguments.solving.solver_seconds);
    if let Some(save) = &arguments.save {
        let mut numbered = saved::names_in(save).filter(|name| name.parse::<u32>().is_ok());
        numbered.try_for_each(|name| saved::claim(claims, &save.join(name)))?;
    }
    let file = arguments.file.as_deref().map(read_rules).transpose()?;
    let is_named =
        |rule: &Rule| arguments.only.iter().any(|name| rule.name == *name || rule.is_in(name));
    let proofs =
        checker.prove_rules(file.as_ref(), &|rule| arguments.only.is_empty() || is_named(rule))?;
    let (mut proved, mut refuted) = (vec![], 0);
    for (Rule { name, file, line, .. }, proof) in &proofs {
        match proof {
            Proof::Refuted(found) if found.programs.is_empty() => {
                refuted += 1;
                print(format_args!("{name} ({file}:{line}): {proof}\n"))?;
                continue;
            }
            Proof::Refuted(found) => {
                refuted += 1;
                let folder = arguments.save.as_ref().map(|save| save.join(refuted.to_string()));
                let (shown, _) = report::save(found, folder.as_deref())?;
                print(format_args!("{name} ({file}:{line}): refuted: {shown}\n"))?;
                continue;
            }
            Proof::Proved(assumptions) => proved.push(assumptions),
            Proof::Unknown(_) => {}
        }
        print(format_args!("{name}: {proof}\n"))?;
    }
    let [proposals, reals] = [Assumption::OnlyProposes, Assumption::Reals]
        .map(|it| proved.iter().filter(|all| all.contains(&it)).count());
    let (proved, unknown) = (proved.len(), proofs.len() - proved.len() - refuted);
    print(format_args!(
        "of those proved, {proposals} only propose, and {reals} hold over the reals\n"
    ))?;
    print(format_args!("proved {proved}, refuted {refuted}, unknown {unknown}\n"))?;
    Ok(if refuted > 0 { Status::Differs } else { Status::Agrees })
}

fn describe(Unsound { rules, counterexample, .. }: &Unsound, folder: Option<&Path>) -> Result<()> {
    let heading = match rules.len() {
        0 => "a program goes wrong even without the rules under test",
        1 => "this rule is unsound:",
        _ => "one of these rules is unsound:",
    };
    let rule = |Rule { name, file, line, .. }: &Rule| format!("  {name} ({file}:{line})\n");
    let (rules, program) =
        (rules.iter().map(rule).collect::<String>(), &counterexample.programs[0].1);
    print(format_args!("{heading}\n{rules}the program:\n{}\n", program.trim_end()))?;
    print(report::save(counterexample, folder)?.0 + "\n")
}
