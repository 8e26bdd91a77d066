//! `nestegg check`, as a user calls it.

use std::fs;
use std::process::Command;
use tempfile::TempDir;

pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    /// The exit status, and all that was printed.
    pub fn run(&self, arguments: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nestegg"));
        command.current_dir(&self.0).env("TMPDIR", self.0.path());
        let output = command.args(shlex::split(arguments).unwrap()).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), printed)
    }

    #[track_caller]
    pub fn expect(&self, arguments: &str, status: i32, part: &str) -> String {
        let (got, printed) = self.run(arguments);
        assert!(got == status && printed.contains(part), "{arguments}: status {got}\n{printed}");
        printed
    }
}

/// A function of `%a` and `%b` that returns `%r`.
fn binary(ty: &str, body: &str) -> String {
    format!("func.func @f(%a: T, %b: T) -> T {{\n{body}\nreturn %r : T\n}}").replace('T', ty)
}

fn pair(ty: &str, a: &str, b: &str) -> Folder {
    Folder::with(&[("a.mlir", &binary(ty, a)), ("b.mlir", &binary(ty, b))])
}

const CHECK: &str = "check a.mlir b.mlir";
const SUM: &str = "%r = arith.addf %a, %b : T";

#[test]
fn faults_at_boundaries_are_found() {
    let cast = "%c = tensor.cast %a : T to tensor<?x?xf32>
        %i = arith.constant 0 : index
        %n = tensor.dim %c, %i : tensor<?x?xf32>
        %s = tensor.extract_slice %a[0, 0] [%n, %n] [1, 1] : T to T
        %r = arith.addf %s, %b : T";
    let first = "%i = arith.constant 0 : index
        %x = tensor.extract %a[%i] : T
        %c = tensor.insert %x into %a[%i] : T
        %r = arith.addf %c, %b : T";
    let halved =
        "%one = arith.constant 1 : T\n%d = arith.shli %a, %one : T\n%r = arith.shrsi %d, %one : T";
    for (ty, a, b, shown) in [
        ("f32", "%r = arith.maximumf %a, %b : T", "%r = arith.maxnumf %a, %b : T", "NaN"),
        (
            "f32",
            "%z = arith.constant 0.0 : T\n%r = arith.subf %z, %a : T",
            "%r = arith.negf %a : T",
            "-0.0",
        ),
        ("i32", "%r = arith.andi %a, %a : T", halved, "input 1 = 0"),
        ("tensor<?xf32>", SUM, first, "sizes [0]"),
        ("tensor<?x?xf32>", SUM, cast, "differs at @f"),
    ] {
        pair(ty, a, b).expect(CHECK, 1, shown);
        pair(ty, a, a).expect(CHECK, 0, "no difference in 100 valid cases");
    }
}

#[test]
fn sizes_that_must_differ_are_found() {
    let insert = "%x = arith.constant 11 : index
        %y = arith.constant 1 : index
        %z = arith.constant 6 : index
        %r = tensor.insert_slice %a into %b[3, 0, 9] [%x, %y, %z] [1, 1, 1] : T into T";
    pair("tensor<?x?x?xi8>", insert, insert).expect(&format!("{CHECK} --cases 5"), 0, "in 5 valid");
}

#[test]
fn a_counterexample_is_small_and_replays() {
    let folder = pair("tensor<?x?xi8>", "%r = arith.addi %a, %b : T", "%r = arith.subi %a, %b : T");
    let printed = folder.expect(&format!("{CHECK} --save 'a b'"), 1, "input 0 = [[0]]");
    let replays = printed.lines().filter_map(|line| line.strip_prefix("  nestegg "));
    let results: Vec<_> =
        replays.map(|command| folder.expect(command, 0, "result 0 = [[")).collect();
    assert_ne!(results[0], results[1]);
}

#[test]
fn only_fast_math_allows_reassociation() {
    let (left, right) = (
        "%s = arith.addf %a, %a : T\n%r = arith.addf %s, %b : T",
        "%s = arith.addf %a, %b : T\n%r = arith.addf %s, %a : T",
    );
    pair("f32", left, right).expect(CHECK, 1, "differs");
    pair("f32", left, right).expect(&format!("{CHECK} --fast-math"), 0, "no difference");
    pair("f32", left, SUM).expect(&format!("{CHECK} --fast-math"), 1, "differs");
}

#[test]
fn what_cannot_be_checked_is_neither_a_pass_nor_a_counterexample() {
    let trap = "%z = arith.constant 0 : T\n%r = arith.divui %a, %z : T";
    let spin = "%r = arith.addi %a, %b : T\ncf.br ^again\n^again:\ncf.br ^again\n^never:";
    let sum = "%r = arith.addi %a, %b : T";
    pair("i8", trap, trap).expect(CHECK, 2, "no valid input was found for @f");
    pair("i8", sum, trap).expect(CHECK, 1, "division by zero");
    pair("i8", sum, spin).expect(&format!("{CHECK} --max-steps 999"), 2, "limit of 999 steps");
    pair("i8", sum, "%r = \"my.op\"(%a) : (T) -> T").expect(CHECK, 2, "cannot run");
    let folder = Folder::with(&[
        ("a.mlir", &binary("f32", SUM)),
        ("b.mlir", &binary("f64", SUM)),
        ("c.mlir", ""),
    ]);
    folder.expect(CHECK, 2, "element types");
    folder.expect("check c.mlir", 2, "defines no function");
    folder.expect("check a.mlir c.mlir", 2, "does not define @f");
}

#[test]
fn stages_may_differ_and_leaks_count() {
    let lowered = "func.func @f(%a: memref<?xf32>, %b: memref<?xf32>) -> memref<?xf32> {
        %lost = memref.alloc() : memref<f32>
        linalg.add ins(%a, %b : memref<?xf32>, memref<?xf32>) outs(%a : memref<?xf32>)
        return %a : memref<?xf32>
    }";
    let folder = Folder::with(&[("a.mlir", &binary("tensor<?xf32>", SUM)), ("b.mlir", lowered)]);
    folder.expect(CHECK, 1, "argument 0 is read-only");
    folder.expect(&format!("{CHECK} --donate"), 1, "leak");
    folder.expect(&format!("{CHECK} --donate --allow-leaks"), 0, "no difference");
    folder.expect("check a.mlir --cases 9", 0, "no difference in 9 valid cases");
}

#[test]
fn machine_code_is_compared() {
    let folder = pair("tensor<8xf32>", SUM, "%r = arith.subf %a, %b : T");
    folder.expect(&format!("{CHECK} --native"), 1, "result 0 has");
}

#[test]
fn folders_are_reported_as_json_and_junit() {
    let (sum, product) = (binary("f32", SUM), binary("f32", "%r = arith.mulf %a, %b : T"));
    let folder = Folder::with(&[
        ("a/<same>.mlir", &sum),
        ("b/<same>.mlir", &sum),
        ("a/in/other.mlir", &sum),
        ("b/in/other.mlir", &product),
        ("a/lost.mlir", &sum),
    ]);
    let printed = folder.expect("check a b --json --junit report.xml --save found", 1, "");
    let report: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(
        [0, 1, 2].map(|nth| report["checks"][nth]["status"].clone()),
        ["agrees", "differs", "unchecked"]
    );
    assert!(folder.0.path().join("found/in/other.mlir/input1.npy").exists());
    let xml = fs::read_to_string(folder.0.path().join("report.xml")).unwrap();
    assert!(xml.contains(r#"tests="3" failures="1" errors="1""#) && xml.contains("&#60;same&#62;"));
}

#[test]
fn generated_programs_test_an_optimiser() {
    let folder = Folder::with(&[]);
    folder.expect("check --generate 12", 0, "no difference in 96 valid cases");
    folder.expect("check --generate 4 --with cat", 0, "no difference");
    folder.expect("check --generate 4 --with false", 2, "no program could be checked");
    let printed = folder.expect("check --generate 99 --with 'sed s/addf/mulf/'", 1, "the program:");
    assert!(printed.matches("linalg.generic").count() <= 2, "{printed}");
}

#[test]
fn distinct_faults_are_reported_once_each() {
    let folder = Folder::with(&[]);
    let command = "check --generate 300 --faults 3 --json --save found --with 'sed s/addf/subf/'";
    let report: serde_json::Value = serde_json::from_str(&folder.expect(command, 1, "")).unwrap();
    let kind = |nth: usize| {
        let program =
            fs::read_to_string(folder.0.path().join(format!("found/{nth}/original.mlir"))).unwrap();
        ["\"reduction\"", "memref<"].map(|word| program.contains(word))
    };
    let mut kinds = [1, 2, 3].map(kind);
    kinds.sort_unstable();
    assert_eq!(kinds, [[false, false], [false, true], [true, false]]);
    assert!(report["checks"][2]["status"] == "differs", "{report:#}");
}

/// Functions are optimised in parallel, each in a clone of one e-graph.
#[test]
fn many_functions_give_one_result() {
    let function = |nth| binary("tensor<9xf32>", SUM).replace("@f", &format!("@f{nth}"));
    let folder = Folder::with(&[("a.mlir", &(0..40).map(function).collect::<String>())]);
    let first = folder.expect("opt a.mlir --emit tensor", 0, "@f39");
    (0..3).for_each(|_| drop(folder.expect("opt a.mlir --emit tensor", 0, &first)));
}
