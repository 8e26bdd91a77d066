//! Users' rules reach loops, scalars, calls and schedules, and extraction prices what they offer.

use crate::bench::{Bench, in_repository};

/// Its program is `f.mlir`, and its rules `it.egg`.
fn example(name: &str) -> Bench {
    let read =
        |kind| std::fs::read_to_string(in_repository(&format!("examples/rules/{name}.{kind}")));
    let bench = Bench::with(&read("mlir").unwrap());
    bench.write("it.egg", read("egg").unwrap());
    bench
}

#[test]
fn a_rule_replaces_a_loop() {
    let bench = example("loop");
    assert!(bench.run("opt f.mlir --emit tensor").contains("scf.for"));
    let replaced = bench.run("opt f.mlir --emit tensor --rules it.egg");
    assert!(!replaced.contains("scf.for") && replaced.contains("arith.muli"), "{replaced}");
    bench.write("replaced.mlir", &replaced);
    assert_eq!(bench.run("run replaced.mlir --input 5 --input 3").trim(), "result 0 = 3000005");
    assert!(bench.run("explain f.mlir --rules it.egg").contains("scf.for, line 6: replaced"));
    let without = bench.run("opt f.mlir --emit tensor --rules it.egg --without sum-of-equal-terms");
    assert!(without.contains("scf.for"));
}

#[test]
fn a_dearer_offer_is_explained() {
    let bench = example("loop");
    let rule = bench.read("it.egg");
    bench.write("it.egg", format!(r#"{rule} (set (op-cost "arith.muli" "i64") 99000000)"#));
    assert!(bench.run("opt f.mlir --emit tensor --rules it.egg").contains("scf.for"));
    assert!(
        bench.run("explain f.mlir --rules it.egg").contains("kept, as the offer is no cheaper")
    );
}

#[test]
fn one_pattern_matches_scalars_and_tensors() {
    let bench = Bench::with("");
    bench.write("it.egg", include_str!("../../examples/rules/double_negation.egg"));
    for ty in ["f32", "tensor<4xf32>"] {
        let body =
            format!("%y = arith.negf %x : {ty}\n%z = arith.negf %y : {ty}\nreturn %z : {ty}");
        bench.write("f.mlir", format!("func.func @f(%x: {ty}) -> {ty} {{\n{body}\n}}"));
        assert!(bench.run("opt f.mlir").contains("negf"));
        assert!(!bench.run("opt f.mlir --rules it.egg").contains("negf"));
    }
}

#[test]
fn a_product_becomes_a_call_where_that_is_cheaper() {
    let bench = example("library_call");
    assert_eq!(bench.run("opt f.mlir --rules it.egg").matches("call @gemm").count(), 1);
    bench.run("check f.mlir --rules it.egg --cases 2 --alternatives 0");
    let rule = bench.read("it.egg");
    bench.write("slow.egg", rule.replace("(/ (shape-count s) 32)", "(* (shape-count s) 32)"));
    assert!(!bench.run("opt f.mlir --rules slow.egg").contains("call @gemm"));
    bench.write("external.egg", rule.replace("\"gemm\"", "\"sgemm\""));
    let declared = bench.run("opt f.mlir --rules external.egg");
    assert!(declared.contains("func.func private @sgemm(memref<"), "{declared}");
}

#[test]
fn a_rule_offers_a_schedule() {
    let bench = example("schedule");
    assert!(bench.run("opt f.mlir --emit sexp").contains("(Unrolled 8 "));
    let terms = bench.run("opt f.mlir --emit sexp --rules it.egg");
    assert!(terms.contains("(Unrolled 6 \"interleaved\" (For "), "{terms}");
    assert!(!terms.contains("(Op \"scf.") && !terms.contains("(Op \"memref.load"), "{terms}");
    bench.run("check f.mlir --rules it.egg --cases 1 --alternatives 0");
    let forced = bench.run("opt f.mlir --emit sexp --unroll 3 --pipeline 2");
    assert!(forced.contains("(Unrolled 3 \"linear\" (Pipelined 2 (For "), "{forced}");
}

#[test]
fn a_rule_on_terms_saves_a_copy() {
    let bench = example("in_place");
    let copies = |flags: &str| {
        bench.run(&format!("opt f.mlir --emit memref {flags}")).matches("memref.copy").count()
    };
    assert_eq!((copies(""), copies("--rules it.egg")), (1, 0));
    bench.run("check f.mlir --rules it.egg --cases 2 --alternatives 2");
    assert_eq!(copies("--rules it.egg --without in-place"), copies("--without in-place"));
    bench.run("check f.mlir --rules it.egg --without in-place --cases 2 --alternatives 0");
    // Dividing each element again is dearer than copying it.
    let divides = "%q = arith.divui %i, %c255 : index\ntensor.yield %q";
    bench.write("f.mlir", bench.read("f.mlir").replace("tensor.yield %i", divides));
    assert_eq!(copies("--rules it.egg"), 1);
    bench.write("it.egg", bench.read("it.egg") + "(Force (Refill _ _))");
    assert_eq!(copies("--rules it.egg"), 0);
}

#[test]
fn a_dearer_way_to_meet_is_forced() {
    let bench = Bench::with(
        "func.func @f(%a: tensor<8xf32>, %b: tensor<8xf32>, %p: i1, %i: index) -> f32 {
          %t = arith.select %p, %a, %b : tensor<8xf32>
          %r = tensor.extract %t[%i] : tensor<8xf32>
          return %r : f32
        }",
    );
    assert!(!bench.run("opt f.mlir --emit memref").contains("memref.copy"));
    bench.write("it.egg", "(Force (Stay _))");
    assert!(bench.run("opt f.mlir --emit memref --rules it.egg").contains("memref.copy"));
    bench.run("check f.mlir --rules it.egg --cases 2 --alternatives 0");
}

#[test]
fn wrong_offers_of_places_are_refused() {
    let bench = Bench::with(
        "!t = tensor<4x4xi32>
        func.func @f(%a: !t, %b: !t, %x: i32) -> (!t, !t, !t) {
          %c0 = arith.constant 0 : index
          %e = tensor.empty() : !t
          %turned = linalg.transpose ins(%a : !t) outs(%e : !t) permutation = [1, 0]
          %sum = arith.addi %turned, %b : !t
          %changed = tensor.insert %x into %sum[%c0, %c0] : !t
          return %changed, %sum, %turned : !t, !t, !t
        }",
    );
    bench.write(
        "it.egg",
        r#"(rule ((KernelInput result operand) (= (term-of result) (Stored body)))
                 ((Aligned result operand) (Filled result)) :name "wishful")"#,
    );
    let flags = "f.mlir --donate --without fusion,views";
    let emitted = |rules| bench.run(&format!("opt {flags} --emit memref {rules}"));
    assert_eq!(emitted("--rules it.egg"), emitted(""));
    assert!(bench.run(&format!("explain {flags} --rules it.egg --show rules")).contains("wishful"));
    bench.run(&format!("check {flags} --rules it.egg --cases 2 --alternatives 6"));
}

#[test]
fn an_unknown_word_is_refused_with_its_rule() {
    let bench = example("schedule");
    let rule = bench.read("it.egg");
    bench.write("it.egg", rule.replace("interleaved", "lineer"));
    bench.refuses(
        "opt f.mlir --rules it.egg",
        &["`six-copies` has the unknown order \"lineer\"", "In 4:"],
    );
}

#[test]
fn a_built_in_name_may_be_a_variable_but_not_a_declaration() {
    let bench = example("loop");
    bench.write(
        "it.egg",
        bench.read("it.egg").replace(" init", " shape").replace(" next", " loops"),
    );
    assert!(!bench.run("opt f.mlir --emit tensor --rules it.egg").contains("scf.for"));
    for (declaration, name) in [
        ("(relation Carries (Value))", "Carries"),
        ("(datatype Mine (Load i64))", "Load"),
        ("(sort Values)", "Values"),
        ("(function space-depth (Value) i64 :no-merge)", "space-depth"),
        ("(ruleset schedules)", "schedules"),
    ] {
        bench.write("it.egg", format!("\n{declaration}"));
        bench.refuses("opt f.mlir --rules it.egg", &["In 2:", &format!("`{name}` is built in")]);
    }
}

#[test]
fn a_guard_must_name_a_fact_of_its_rule() {
    let bench = example("loop");
    bench.write("it.egg", bench.read("it.egg").replace("\"nesting\"", "\"nestling\""));
    bench.refuses("opt f.mlir --rules it.egg", &["In 2:", "does not ask for `nestling`"]);
}
