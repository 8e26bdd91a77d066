//! How commands read and write.

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

const PROGRAM: &str = "module {\n  func.func private @f()\n}\n";

fn fmt(flags: &[&str], input: &[u8], close_output: bool) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nestegg"));
    command.args(["fmt", "-"]).args(flags);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    drop(child.stdout.take_if(|_| close_output));
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn a_refusal_leaves_the_output_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.mlir");
    let flags = ["-o", path.to_str().unwrap()];
    assert!(fmt(&flags, PROGRAM.as_bytes(), false).status.success());
    let refused = fmt(&flags, b"func.func @", false);
    assert_eq!(refused.status.code(), Some(2));
    assert!(refused.stderr.starts_with(b"error: expected a symbol's name"));
    assert_eq!(fs::read_to_string(&path).unwrap(), PROGRAM);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let output = fmt(&[], PROGRAM.as_bytes(), true);
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn bytecode_gets_the_command_that_converts_it() {
    let output = fmt(&[], b"ML\xEFR\x0D", false);
    assert!(String::from_utf8_lossy(&output.stderr).contains("is MLIR bytecode; `mlir-opt"));
}
