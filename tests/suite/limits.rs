//! Under a cap on memory, good input works, and bad input gets status 2 and its cause.

use crate::bench::{Bench, LAYER, NESTEGG, succeed};
use std::fs;
use std::process::Command;

const CAPS: [&str; 2] = ["-v 1000000", "-d 600000"];
const NEGATE: &str = "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}";

fn capped(bench: &Bench, cap: &str, line: &str) -> Command {
    let mut command = bench.tool("sh");
    command.args(["-c", &format!("ulimit {cap} && exec \"$0\" {line}"), NESTEGG]);
    command
}

#[track_caller]
fn refuses(bench: &Bench, line: &str, cause: &str) {
    for cap in CAPS {
        let output = capped(bench, cap, line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{line}: {message}");
        assert!(message.starts_with("error: ") && message.contains(cause), "{line}: {message}");
    }
}

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn array(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy(&format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}\n"), data)
}

#[test]
fn a_cap_changes_no_output_even_at_the_deepest_nesting() {
    let (t, depth) = ("tensor<4xf32>", 250);
    let open = format!("%r = scf.if %c -> {t} {{\n");
    let close = format!("scf.yield %r : {t} }} else {{ scf.yield %x : {t} }}\n");
    let nested = format!(
        "func.func @f(%c: i1, %x: {t}) -> {t} {{\n{}%r = arith.negf %x : {t}\n{}return %r : {t}\n}}",
        open.repeat(depth),
        close.repeat(depth)
    );
    // Functions are shared among the threads.
    for program in [LAYER, &format!("{nested}\n{}", NEGATE.replace("@f", "@g"))] {
        let bench = Bench::with(program);
        let free = bench.run("opt f.mlir");
        // Just over the allocator's usual arena, too.
        for cap in CAPS.into_iter().chain(["-v 1150000"]) {
            assert!(
                succeed(capped(&bench, cap, "opt f.mlir").env("RAYON_NUM_THREADS", "256")) == free
            );
        }
    }
}

#[test]
fn an_npy_header_is_not_trusted() {
    let bench = Bench::with(NEGATE);
    for (bytes, cause) in [
        (npy(&"[".repeat(40), &[]), "does not describe an array"),
        (npy(&format!("{{'shape': {}", "(".repeat(40)), &[]), "does not describe an array"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "claims 4294967295 bytes"),
        (array("<f4", "1073741824,", &[0; 16]), "ends before all that its header states"),
        (array("<f4", "4294967296, 4294967296", &[]), "no array has the sizes"),
        (vec![], "does not start as"),
    ] {
        fs::write(bench.path("x.npy"), bytes).unwrap();
        refuses(&bench, "run f.mlir --input x.npy", cause);
    }
}

#[test]
fn an_npy_integer_must_fit_its_type() {
    for (element, dtype, byte, read) in [
        ("i4", "|i1", 15, Ok("-1")),
        ("i4", "|i1", -8_i8 as u8, Ok("-8")),
        ("i4", "|i1", 16, Err("16")),
        ("i4", "|u1", 255, Err("255")),
        ("i1", "|i1", 2, Err("2")),
        ("i8", "|u1", 200, Ok("-56")),
        ("ui8", "|u1", 200, Ok("200")),
        ("ui8", "|i1", 255, Err("-1")),
        ("si8", "|u1", 200, Err("200")),
    ] {
        let t = format!("tensor<1x{element}>");
        let bench = Bench::with(&format!("func.func @f(%x: {t}) -> {t} {{ return %x : {t} }}"));
        fs::write(bench.path("x.npy"), array(dtype, "1,", &[byte])).unwrap();
        let line = "run f.mlir --input x.npy";
        match read {
            Ok(value) => assert_eq!(bench.run(line), format!("result 0 = [{value}]\n")),
            Err(value) => bench.refuses(line, &[&format!("cannot hold its input's {value}\n")]),
        }
    }
}

#[test]
fn memory_that_runs_out_is_an_error_and_leaves_no_file() {
    let t = "tensor<200000000xf32>";
    let bench = Bench::with(&format!(
        "func.func @f() -> {t} {{\n%c = arith.constant dense<1.0> : {t}\nreturn %c : {t}\n}}"
    ));
    refuses(&bench, "run f.mlir", "bytes of memory\n --> f.mlir:2");
    refuses(&bench, "run f.mlir --max-memory 9000000000", "out of memory");
    bench.write("f.mlir", NEGATE.replace("4x", "?x"));
    fs::create_dir(bench.path("t")).unwrap();
    let mut search = capped(&bench, CAPS[0], "search f.mlir --measure --input 200000000");
    let output = search.env("TMPDIR", "t").output().unwrap();
    assert!(output.status.code() == Some(2) && output.stderr.starts_with(b"error: out of memory"));
    assert_eq!(fs::read_dir(bench.path("t")).unwrap().count(), 0);
}

#[test]
fn too_many_copies_or_parts_are_refused() {
    let bench = Bench::with(
        "func.func @f(%m: memref<?xindex>, %n: index) {
          %c1 = arith.constant 1 : index
          scf.for %i = %c1 to %n step %c1 {
            memref.store %i, %m[%i] : memref<?xindex>
          }
          return
        }",
    );
    refuses(&bench, "opt f.mlir --unroll 250000", "would pass the limit");
    bench.write("f.mlir", "// -----\n".repeat(200_000));
    refuses(&bench, "fmt f.mlir --split-input-file", "200001 parts");
}

#[test]
fn a_huge_vector_is_refused_before_it_is_compiled() {
    let bench = Bench::with(
        "func.func @f(%m: memref<?x?xf32>, %i: index, %j: index, %pad: f32) {
          %v = vector.transfer_read %m[%i, %i], %pad : memref<?x?xf32>, vector<1000000x4xf32>
          vector.transfer_write %v, %m[%j, %j] : vector<1000000x4xf32>, memref<?x?xf32>
          return
        }",
    );
    refuses(&bench, "build f.mlir -o libf.so", "elements a vector\n --> f.mlir:2");
}

#[test]
fn a_value_that_grows_meets_a_limit_that_names_its_rule() {
    let bench = Bench::with(NEGATE);
    let ratio = |n: u32| format!("(bigrat (bigint {n}) (bigint 1))");
    for (sort, first, next) in [
        ("Shape", "(shape-of 2)", "(shape-concat x x)"),
        ("Access", "(access-whole (shape-of 2))", "(access-extend x (access-shape x))"),
        (
            "Shape",
            "(shape-of 1000003)",
            "(access-shape (tile-slice (tile-cut (tile-whole x) x 0 (- (shape-size x 0) 1)) x (access-space (access-whole x)) 1))",
        ),
        ("String", "\"ab\"", "(+ x x)"),
        ("String", "\"ab\"", "(+ x \"and some more letters\")"),
        ("String", "\"aa\"", "(replace x \"a\" x)"),
        ("BigInt", "(bigint 3)", "(* x x)"),
        ("BigInt", "(bigint 3)", "(<< x 4000000000)"),
        ("BigRat", &ratio(3), &format!("(pow x {})", ratio(2_000_000_000))),
        ("List", "(vec-push (vec-empty) 1)", "(vec-append x x)"),
        ("List", "(vec-empty)", "(vec-range 4000000000)"),
        ("Bag", "(multiset-of 1)", "(multiset-sum x x)"),
    ] {
        bench.write("grow.egg", format!(
            "(sort List (Vec i64)) (sort Bag (MultiSet i64)) (relation Has ({sort})) (Has {first})\n\
             (rule ((Has x) (= y {next})) ((Has y)) :name \"grow\")"
        ));
        refuses(&bench, "opt f.mlir --rules grow.egg", "grow.egg:2: the rule `grow` makes");
    }
    for (text, cause) in [
        ("(let $x (<< (bigint 1) 4000000000))".into(), "past the size limit"),
        (format!("(let $x (cbrt {}))", ratio(3)), "failed"),
        ("(".repeat(100_000), "nest past the limit of 256"),
    ] {
        bench.write("bad.egg", text);
        refuses(&bench, "opt f.mlir --rules bad.egg", cause);
    }
}

#[test]
fn values_within_the_limits_are_computed_whatever_ends_the_lines() {
    let rule = [
        &format!(";; {}", "(".repeat(300)),
        "(rewrite (Map1 \"arith.negf\" t x) (Map1 (replace \"math.ex_\" \"_\" (+ \"p\" \"2\")) t x) :when (",
        "(= (pow (bigrat (bigint 2) (bigint 3)) (bigrat (bigint -2) (bigint 1))) (bigrat (bigint 9) (bigint 4)))",
        "(= (<< 1 3) 8) (= (log 1.0) 0.0)) :subsume)",
    ];
    let bench = Bench::with(NEGATE);
    for end in ["\n", "\r\n", "\r"] {
        bench.write("mine.egg", rule.join(end));
        assert!(bench.run("opt f.mlir --rules mine.egg --emit tensor").contains("math.exp2"));
    }
}
