//! A folder with one program in it, to run the command and other tools in.

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub const NESTEGG: &str = env!("CARGO_BIN_EXE_nestegg");
pub const LAYER: &str = include_str!("../formats/layer.mlir");
pub const LOOPS: &str = include_str!("../../benches/loops.mlir");

pub struct Bench(TempDir);

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Its standard output, once it has succeeded.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!("{command:?}: {error}; scripts/test installs what the tests need")
    });
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn candidates(report: &Value) -> &[Value] {
    report["candidates"].as_array().unwrap()
}

/// One field of every candidate.
pub fn column<'a>(report: &'a Value, field: &str) -> Vec<&'a Value> {
    candidates(report).iter().map(|candidate| &candidate[field]).collect()
}

impl Bench {
    /// The program is `f.mlir`.
    pub fn with(program: &str) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.write("f.mlir", program);
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn tool(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.0)
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env("NESTEGG", NESTEGG);
        // Tests share the cores, and a thread that spins would hold one.
        command.env("OMP_WAIT_POLICY", "passive").env("OMP_PROC_BIND", "false");
        command
    }

    pub fn python(&self, script: &str) -> Command {
        let mut command = self.tool(in_repository("target/python/bin/python"));
        command.arg(in_repository(script));
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.tool(NESTEGG);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> String {
        succeed(&mut self.command(line))
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, causes: &[&str]) {
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{line}: {message}");
        assert!(
            causes.iter().all(|cause| message.contains(cause)),
            "{causes:?} is not in: {message}"
        );
    }
}
