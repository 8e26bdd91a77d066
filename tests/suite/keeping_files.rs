//! No command costs the user a file, or leaves one behind.

use crate::bench::{Bench, NESTEGG, succeed};
use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

const SAME: &str = "func.func @f(%x: i32) -> i32 {\n  return %x : i32\n}\n";
const DOUBLE: &str =
    "func.func @f(%x: i32) -> i32 {\n  %y = arith.addi %x, %x : i32\n  return %y : i32\n}\n";

fn snapshot(bench: &Bench) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(bench.path("")).into_iter().map(Result::unwrap);
    entries.map(|entry| (entry.path().into(), fs::read(entry.path()).ok())).collect()
}

#[track_caller]
fn refuses_untouched(bench: &Bench, line: &str, cause: &str) {
    let before = snapshot(bench);
    bench.refuses(line, &[cause]);
    assert!(before == snapshot(bench), "{line} changed a file");
}

/// The status of a line for the shell, in which `$NESTEGG` is the command.
fn shell(bench: &Bench, line: &str) -> Option<i32> {
    bench.tool("sh").args(["-c", line]).output().unwrap().status.code()
}

#[test]
fn an_output_replaces_no_input_under_any_name() {
    let bench = Bench::with(SAME);
    fs::create_dir(bench.path("d")).unwrap();
    bench.write("d/in.mlir", SAME);
    symlink("d/in.mlir", bench.path("soft")).unwrap();
    symlink("d", bench.path("e")).unwrap();
    fs::hard_link(bench.path("d/in.mlir"), bench.path("hard")).unwrap();
    for line in [
        "build d/in.mlir -o",
        "build d/in.mlir -o libx.so --header",
        "search d/in.mlir -o",
        "search d/in.mlir --measure --measurements",
        "search f.mlir --measure --input d/in.mlir --report",
        "search --merge f.mlir d/in.mlir -o",
        "opt d/in.mlir --report",
        "opt f.mlir --rules d/in.mlir -o",
        "opt f.mlir --schedule d/in.mlir -o",
        "opt f.mlir --target d/in.mlir -o",
        "target d/in.mlir -o",
        "explain d/in.mlir --egraph dot -o",
        "run d/in.mlir --input 1 --output",
        "run f.mlir --input d/in.mlir --output",
        "check f.mlir d/in.mlir --junit",
        "check d --junit",
        "check --generate 1 --with 'sh d/in.mlir' --junit",
    ] {
        for name in ["d/in.mlir", "./d/../e/in.mlir", "soft", "hard"] {
            refuses_untouched(&bench, &format!("{line} {name}"), "are the same file");
        }
    }
    assert_eq!(shell(&bench, "$NESTEGG search - -o f.mlir < f.mlir"), Some(2));
    assert_eq!(bench.read("f.mlir"), SAME);
}

#[test]
fn an_output_replaces_no_other() {
    let bench = Bench::with(SAME);
    symlink("new", bench.path("dangling")).unwrap();
    for line in [
        "build f.mlir -o libx.so --header ./libx.so",
        "build f.mlir -o x.h",
        "search f.mlir -o new --report dangling",
        "opt f.mlir -o f.mlir --report f.mlir",
        "run f.mlir --input 1 -o new -o ./new",
        "check f.mlir --save saved --junit saved/other.mlir",
    ] {
        refuses_untouched(&bench, line, "are the same file");
    }
    refuses_untouched(&bench, "build f.mlir -o libx.so --header no/x.h", "there is no folder");
    assert_eq!(shell(&bench, "$NESTEGG opt f.mlir --report out > out"), Some(2));
    bench.run("opt f.mlir -o /dev/null --report /dev/null");
}

#[test]
fn an_unnamed_header_is_replaced_only_if_nestegg_made_it() {
    let bench = Bench::with(SAME);
    bench.write("k.h", "int mine;");
    refuses_untouched(&bench, "build f.mlir -o k.so", "k.h, which nestegg did not make");
    bench.run("build f.mlir -o k.so --header k.h");
    bench.write("f.mlir", SAME.replace("@f", "@g"));
    bench.run("build f.mlir -o k.so");
    assert!(bench.read("k.h").contains("k_g("));
}

#[test]
fn a_counterexample_replaces_only_an_earlier_one() {
    let bench = Bench::with(SAME);
    bench.write("other.mlir", DOUBLE);
    bench.write("new.mlir", DOUBLE);
    refuses_untouched(&bench, "check other.mlir f.mlir --save .", "are the same file");
    refuses_untouched(&bench, "check f.mlir new.mlir --save .", "nestegg did not make");
    refuses_untouched(&bench, "rules check --save .", "nestegg did not make");
    for (pair, saved) in [("f.mlir new.mlir", "arith.addi"), ("new.mlir f.mlir", "return %x")] {
        assert_eq!(shell(&bench, &format!("$NESTEGG check {pair} --save s")), Some(1));
        assert!(bench.read("s/other.mlir").contains(saved));
    }
    refuses_untouched(&bench, "check s/original.mlir f.mlir --save s", "are the same file");
    bench.write("s/original.mlir", "// cut down by hand");
    refuses_untouched(&bench, "check f.mlir new.mlir --save s", "nestegg did not make");
}

#[test]
fn in_place_no_part_is_dropped() {
    let bad = "%0 = arith.negf %x : f32 // expected-error {{not defined}}";
    for command in ["fmt", "opt"] {
        let bench = Bench::with(&format!("{SAME}// -----\n{bad}"));
        let line = format!("{command} f.mlir --split-input-file -o ./f.mlir");
        refuses_untouched(&bench, &line, "not defined");
        refuses_untouched(&bench, &format!("{line} --verify-diagnostics"), "left as it was");
        bench.write("f.mlir", SAME);
        let printed = bench.run(&format!("{command} f.mlir"));
        bench.run(&line);
        assert_eq!(bench.read("f.mlir"), printed);
    }
}

#[test]
fn a_descriptor_is_written_as_the_caller_opened_it() {
    let bench = Bench::with(SAME);
    let printed = bench.run("fmt f.mlir");
    for output in ["/dev/stdout >>", "- >>", "/dev/stderr 2>>", "/dev/fd/7 7>>"] {
        bench.write("log", "before\n");
        assert_eq!(shell(&bench, &format!("$NESTEGG fmt f.mlir -o {output} log")), Some(0));
        assert_eq!(bench.read("log"), format!("before\n{printed}"));
    }
    shell(&bench, "(echo a; $NESTEGG fmt f.mlir -o /dev/stdout; echo z) > log");
    assert_eq!(bench.read("log"), format!("a\n{printed}z\n"));
}

#[test]
fn a_pass_given_as_a_flag_runs_and_names_no_file() {
    let bench = Bench::with(
        "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }",
    );
    let piped = bench.run(
        "opt f.mlir --pass-pipeline=builtin.module(one-shot-bufferize{bufferize-function-boundaries},cse)",
    );
    assert!(piped.contains("memref<4xf32"));
    for dashes in ["-", "--"] {
        let pass = format!("{dashes}one-shot-bufferize=bufferize-function-boundaries");
        assert_eq!(bench.run(&format!("opt {pass} f.mlir {dashes}cse")), piped);
    }
    refuses_untouched(&bench, "opt f.mlir -optimize-allocation-liveness-2", "the passes of");
    refuses_untouched(&bench, "fmt f.mlir -one-shot-bufferize", "nestegg opt FILE");
    refuses_untouched(&bench, "opt f.mlir -cse --pass-pipeline=any()", "builtin.module(cse)");
    for line in ["-output a", "-ob.mlir", "-o=c"] {
        bench.run(&format!("fmt f.mlir {line}"));
    }
    let files: Vec<_> = snapshot(&bench).into_keys().skip(1).collect();
    assert_eq!(files, ["a", "b.mlir", "c", "f.mlir"].map(|name| bench.path(name)));
}

#[test]
fn a_relative_temporary_folder_works_and_is_left_empty() {
    let bench = Bench::with(DOUBLE);
    fs::create_dir(bench.path("t")).unwrap();
    let printed = succeed(bench.command("run f.mlir --native --input 4").env("TMPDIR", "t"));
    assert_eq!(printed, "result 0 = 8\n");
    assert_eq!(fs::read_dir(bench.path("t")).unwrap().count(), 0);
}

#[test]
fn a_signal_leaves_no_file_no_process_and_no_finding() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let bench = Bench::with(SAME);
        fs::create_dir(bench.path("t")).unwrap();
        // A compiler that never ends, with a file and a child of its own.
        let started = bench.path("started");
        bench.write("clang", format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && exec echo version 22.1\nmktemp\nsleep 600 &\necho $$ $! >> {started:?}\nwait\n"
        ));
        fs::set_permissions(bench.path("clang"), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:{}", bench.path("").display(), std::env::var("PATH").unwrap());
        // A test runner in the background may have inherited "ignore" for the signal.
        let mut command = bench.tool("env");
        command.args([
            "--default-signal",
            NESTEGG,
            "search",
            "f.mlir",
            "--measure",
            "--measurements=m",
        ]);
        let mut child = command.env("PATH", path).env("TMPDIR", "t").spawn().unwrap();
        while !fs::read_to_string(&started).is_ok_and(|text| text.ends_with('\n')) {
            assert!(child.try_wait().unwrap().is_none());
            thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(shell(&bench, &format!("kill -{signal} {}", child.id())), Some(0));
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(fs::read_dir(bench.path("t")).unwrap().count(), 0);
        assert_eq!(bench.read("m"), "");
        for process in bench.read("started").split_whitespace() {
            let state = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
            assert!(state.is_empty() || state.contains(") Z "), "{state}");
        }
    }
}
