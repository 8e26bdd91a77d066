//! The host's side of a call: devices, copies and failures.

use super::programs::DIFFERENCE;
use super::with_program;
use crate::check::Folder;
use nestegg::testing::{find_tool, run_tool};
use std::process::Command;

/// The exit status and the messages of `check --native`, with the folder's libraries and one more variable.
fn check_with(folder: &Folder, target: &str, variable: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nestegg"));
    command
        .current_dir(&folder.0)
        .env("LD_LIBRARY_PATH", folder.0.path())
        .env("TMPDIR", folder.0.path());
    let arguments = ["check", "p.mlir", "--native", "--cases", "1", "--target", target];
    let output =
        command.env(variable, folder.0.path().join("none.json")).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A folder with `DIFFERENCE` and a stand-in for CUDA's driver.
fn with_cuda() -> Folder {
    let folder =
        Folder::with(&[("p.mlir", DIFFERENCE), ("driver.c", include_str!("../../gpus/driver.c"))]);
    let arguments = ["-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"];
    run_tool(find_tool("clang").unwrap().current_dir(&folder.0).args(arguments)).unwrap();
    folder
}

/// Builds the folder's program for a target, and runs `main` with it.
fn call_from_c(folder: &Folder, target: &str, main: &str) {
    let host = format!("#include \"p.h\"\n#include <stdlib.h>\nint main(void) {{ {main} }}");
    std::fs::write(folder.0.path().join("host.c"), host).unwrap();
    folder.expect(&format!("build p.mlir --target {target} -o p.o"), 0, "");
    run_tool(
        find_tool("clang").unwrap().current_dir(&folder.0).args(["host.c", "p.o", "-o", "host"]),
    )
    .unwrap();
    run_tool(Command::new(folder.0.path().join("host")).env("LD_LIBRARY_PATH", folder.0.path()))
        .unwrap();
}

#[test]
fn arguments_that_overlap_are_aligned_for_cuda() {
    let main = "float a[301], *r;
        for (int at = 0; at < 301; at++) a[at] = at * at;
        return p_f(a + 1, a, &r) || r[0] != 1 || r[299] != 599;";
    call_from_c(&with_cuda(), "sm_80", main);
}

#[test]
fn the_runtime_drives_cuda_and_says_when_there_is_no_device() {
    let folder = with_cuda();
    for (target, variable, status, part) in [
        ("sm_80", "UNUSED", 0, "no difference"),
        ("sm_80", "LAUNCH_FAILS", 1, "the GPU failed: its driver gave the code 719"),
        ("sm_90", "UNUSED", 2, "no CUDA device of compute capability 9.0"),
        ("sm_90a", "UNUSED", 2, "no CUDA device of compute capability 9.0 was found"),
        ("vulkan", "VK_ICD_FILENAMES", 2, "no Vulkan 1.2 device"),
    ] {
        let (got, printed) = check_with(&folder, target, variable);
        assert!(got == Some(status) && printed.contains(part), "{target}: {got:?}\n{printed}");
    }
}

#[test]
fn libraries_and_measurements_use_the_device() {
    let main = "float a[300], b[300], *r;
        for (int call = 1; call < 3; call++) {
          for (int at = 0; at < 300; at++) a[at] = call * at, b[at] = 1;
          if (p_f(a, b, &r) || r[299] != call * 299 - 1) return 1;
          free(r);
        }";
    let folder = with_program(DIFFERENCE);
    call_from_c(&folder, "vulkan", main);
    folder.expect("search p.mlir --target vulkan --top 2 --measure", 0, "measured");
}
