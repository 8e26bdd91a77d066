//! Finds z3, and runs scripts through it.

use super::sexp::Sexp;
use crate::children;
use crate::{Error, Result};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Seek, Write};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The environment variable that names the program, where it is not `z3` on `PATH`.
const PROGRAM: &str = "NESTEGG_Z3";

/// By their digests, the scripts that ran to their end. Each rule file's proofs ask for the same lemmas.
static ANSWERED: Mutex<BTreeMap<[u8; 32], Vec<Answer>>> = Mutex::new(BTreeMap::new());

pub struct Solver {
    program: OsString,
    /// For one script.
    time: Duration,
    /// For all of them.
    end: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Unsat,
    /// With the values that the script went on to ask for.
    Sat(Vec<Sexp>),
    Unknown,
}

impl Solver {
    pub fn find(time: Duration) -> Result<Self> {
        let solver =
            Self { program: std::env::var_os(PROGRAM).unwrap_or("z3".into()), time, end: None };
        match Command::new(&solver.program).arg("--version").output() {
            Ok(answer) if answer.stdout.starts_with(b"Z3 version") => Ok(solver),
            _ => Err(Error::new(format!(
                "proofs need z3, and `{}` does not answer as that. Put it on PATH, or name it in {PROGRAM}; \
                 `pip install z3-solver` installs it",
                solver.program.display()
            ))),
        }
    }

    /// It answers nothing once this much time has passed.
    pub fn within(self, time: Duration) -> Self {
        Self { end: Instant::now().checked_add(time), ..self }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.end.is_some_and(|end| end <= Instant::now())
    }

    /// One answer for each `check-sat`. Those that the time does not reach are unknown.
    pub fn run(&self, script: &str) -> Result<Vec<Answer>> {
        let known = || ANSWERED.lock().unwrap_or_else(PoisonError::into_inner);
        let digest: [u8; 32] = Sha256::digest(script).into();
        if let Some(answers) = known().get(&digest) {
            return Ok(answers.clone());
        }
        let ended = tempfile::tempfile().and_then(|mut input| {
            input.write_all(script.as_bytes())?;
            input.rewind()?;
            let mut command = Command::new(&self.program);
            command.args(["-in", "-memory:4096", "pp.decimal=true", "pp.decimal_precision=50"]);
            let ends = Instant::now().checked_add(self.time).into_iter().chain(self.end);
            children::run(command.stdin(input), ends.min())
        });
        let ended = ended.map_err(|error| Error::new(format!("cannot run z3: {error}")))?;
        let (output, mut answers) = (String::from_utf8_lossy(&ended.output), vec![]);
        // What was cut off at the deadline may not parse.
        for said in Sexp::parse(&output).unwrap_or_default() {
            let is_error = said.items().first().is_some_and(|head| head.word() == "error");
            match (said.word(), answers.last_mut()) {
                ("unsat", _) => answers.push(Answer::Unsat),
                ("sat", _) => answers.push(Answer::Sat(vec![])),
                ("unknown", _) => answers.push(Answer::Unknown),
                _ if is_error && said.to_string().contains("model is not available") => {}
                ("", Some(Answer::Sat(values))) if !is_error => {
                    values.extend(
                        said.items().iter().filter_map(|pair| pair.items().get(1)).cloned(),
                    );
                }
                ("", Some(Answer::Unknown)) if !is_error => {}
                // z3 skips a command that it refuses, so no later answer would be to the question asked.
                _ => return Err(Error::undecided(format!("z3 says {said}"))),
            }
        }
        let questions = script.matches("(check-sat").count();
        if answers.len() == questions && !script.contains("(get-value") {
            known().insert(digest, answers.clone());
        }
        answers.resize(questions, Answer::Unknown);
        Ok(answers)
    }
}
