//! How commands read and write.

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

const PROGRAM: &str = "module {\n  func.func private @f()\n}\n";

fn fmt(flags: &[&str], input: &[u8], close_output: bool) -> Output {
    nestegg(&[&["fmt", "-"], flags].concat(), input, close_output)
}

/// The exit status, the output and the messages.
fn outcome(arguments: &[&str], input: impl AsRef<[u8]>) -> (i32, String, String) {
    let Output { status, stdout, stderr } = nestegg(arguments, input.as_ref(), false);
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn nestegg(arguments: &[&str], input: &[u8], close_output: bool) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nestegg"));
    command.args(arguments).env_remove("CLICOLOR_FORCE");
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

#[test]
fn encodings_change_nothing_outside_strings() {
    let commented = format!("// größe\n{PROGRAM}");
    let utf16: Vec<u8> =
        format!("\u{feff}{commented}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    for saved in [utf16, latin1(&commented)] {
        assert_eq!(outcome(&["fmt"], saved), (0, PROGRAM.into(), String::new()));
    }
    let (status, _, message) = outcome(&["fmt"], latin1("func.func private @\"größe\"()"));
    assert!(status == 2 && message.contains("this string is not UTF-8"), "{message}");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 32).unwrap();
    let (status, _, message) = outcome(&["opt", file.path().to_str().unwrap()], "");
    assert!(status == 2 && message.contains("larger than 4 GiB"), "{message}");
}

#[test]
fn parts_are_treated_one_by_one_and_keep_their_lines() {
    let dump =
        format!("{PROGRAM}// -----// IR Dump After CSE //----- //\r\nbad\n// -----\n{PROGRAM}");
    for command in ["fmt", "opt"] {
        let (status, output, message) = outcome(&[command, "-split-input-file"], &dump);
        assert_eq!((status, output), (2, format!("{PROGRAM}\n// -----\n\n// -----\n{PROGRAM}")));
        assert!(message.contains("--> <stdin>:5:1"), "{message}");
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.mlir");
    assert_eq!(outcome(&["fmt", "--split-input-file", "-o", path.to_str().unwrap()], &dump).0, 2);
    assert!(!path.exists());
    assert_eq!(outcome(&["fmt", "--split-input-file=##"], format!("{PROGRAM}##\n{PROGRAM}")).0, 0);
}

#[test]
fn diagnostics_are_checked_against_comments() {
    let undefined = "%0 = arith.negf %x : f32";
    let verified = |flag, text: String| {
        let (status, _, message) =
            outcome(&["fmt", "--split-input-file", flag], format!("{PROGRAM}// -----\n{text}"));
        (status, message)
    };
    for text in [
        format!("{undefined} // expected-error {{{{`%x` is not}}}}"),
        format!("// expected-error@+2 {{{{not defined}}}}\n\n{undefined}"),
        format!("// expected-error-re @below {{{{`{{{{%[a-z]+}}}}` is}}}}\n{undefined}"),
        format!("{undefined}\n// expected-error @above {{{{}}}}"),
    ] {
        assert_eq!(verified("--verify-diagnostics", text), (0, String::new()));
    }
    for (text, cause) in [
        (undefined.into(), "no comment expects this: `%x` is not defined"),
        (
            format!("{undefined} // expected-error {{{{other words}}}}"),
            "<stdin>:5: `expected-error {{other",
        ),
        (format!("// expected-error {{{{not defined}}}}\n{undefined}"), "did not happen"),
        ("// expected-remark {{anything}}".into(), "did not happen"),
    ] {
        let (status, message) = verified("--verify-diagnostics", text);
        assert!(status == 1 && message.contains(cause), "{message}");
    }
    assert_eq!(verified("--verify-diagnostics=only-expected", undefined.into()).0, 0);
}

#[test]
fn the_flags_of_mlir_opt_are_taken() {
    let flags = ["opt", "-allow-unregistered-dialect", "--mlir-print-op-generic", "-mlir-timing"];
    let (status, output, times) = outcome(&flags, PROGRAM);
    assert!(status == 0 && output.starts_with("\"builtin.module\"()"), "{output}{times}");
    let steps: Vec<_> = times.lines().filter_map(|line| line.split(" s  ").nth(1)).collect();
    assert_eq!(steps, ["read", "optimise", "print"]);
}

#[test]
fn bash_completes_a_flag() {
    let (_, script, _) = outcome(&["completions", "bash"], "");
    let call = "COMP_WORDS=(nestegg opt --fast); COMP_CWORD=2; _nestegg nestegg --fast opt; echo $COMPREPLY";
    let mut file = tempfile::NamedTempFile::new().unwrap();
    write!(file, "{script}\n{call}").unwrap();
    assert_eq!(Command::new("bash").arg(file.path()).output().unwrap().stdout, b"--fast-math\n");
}
