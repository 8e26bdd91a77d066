//! Users' rules force and forbid choices, declare constructors, and are told why an offer lost.

use crate::bench::{Bench, LAYER};

const OPT: &str = "opt f.mlir --target avx2 --threads 2 --rules it.egg";
const EXPLAIN: &str = "explain f.mlir --target avx2 --threads 2 --rules it.egg";
const CHAIN: &str = "!t = tensor<64xf32>
func.func @f(%x: !t, %y: !t) -> !t {
  %e = math.exp %x : !t
  %p = arith.mulf %e, %y : !t
  %s = arith.addf %p, %e : !t
  return %s : !t
}";
const SUM: &str = include_str!("../../examples/rules/schedule.mlir");

/// What `opt` prints under these rules.
fn under(bench: &Bench, rules: &str, flags: &str) -> String {
    bench.write("it.egg", rules);
    bench.run(&format!("{OPT} {flags}"))
}

#[test]
fn a_term_is_forbidden_or_forced() {
    let bench = Bench::with(CHAIN);
    let has_fma = |rules| under(&bench, rules, "--fast-math --emit sexp").contains("math.fma");
    assert!(has_fma(""));
    assert!(!has_fma(r#"(Force (Map2 "arith.addf" _ _ _))"#));
    assert!(!has_fma(r#"(Forbid (Map3 "math.fma" _ _ _ _))"#));
    assert!(bench.run(&format!("{EXPLAIN} --fast-math")).contains("`it.egg:1` forbids "));
    bench.write("it.egg", r#"(Forbid (Map1 "math.exp" _ _))"#);
    bench.refuses(OPT, &["no way to compute this", "forbid", "f.mlir:"]);
    bench.write("it.egg", "\n(Forbid (For _ _ _ _))");
    bench.refuses(OPT, &["In 2:", "`Forbid` takes one term"]);
}

#[test]
fn a_fusion_is_forbidden_or_forced() {
    let bench = Bench::with(CHAIN);
    let kernels = |rules| under(&bench, rules, "--emit tensor").matches("linalg.generic").count();
    let (free, apart) = (kernels(""), kernels(r#"(Force (Stored (Map2 "arith.mulf" _ _ _)))"#));
    assert!(apart > free, "{apart} {free}");
    assert!(bench.run(EXPLAIN).contains("the rule `it.egg:1` forces it to be stored"));
    let twice =
        CHAIN.replace("-> !t", "-> (!t, !t)").replace("return %s : !t", "return %p, %s : !t, !t");
    bench.write("f.mlir", twice);
    let exps = |rules| under(&bench, rules, "--emit tensor").matches("math.exp").count();
    assert_eq!([exps(""), exps(r#"(Forbid (Stored (Map1 "math.exp" _ _)))"#)], [1, 2]);
}

#[test]
fn a_kernels_schedule_is_forced() {
    let bench = Bench::with(LAYER);
    let terms = under(&bench, include_str!("../../examples/rules/choices.egg"), "--emit sexp");
    let folds: Vec<_> = terms.lines().filter(|line| line.contains("(Folding")).collect();
    assert!(!folds.is_empty() && folds.iter().all(|it| it.contains(") 8 1 2 0 3 0 ")), "{terms}");
    assert!(!terms.contains("(Pack "));
    assert!(bench.run(&format!("{EXPLAIN} --show rules")).contains("`three-by-two` forces"));
}

#[test]
fn a_loops_schedule_is_forbidden_or_forced() {
    let bench = Bench::with(SUM);
    let terms = |rules| under(&bench, rules, "--emit sexp");
    assert!(terms("").contains("(Unrolled 8 "));
    assert!(!terms("(Forbid (Unrolled 8 _ _))").contains("(Unrolled 8 "));
    let dear =
        r#"(rule ((Innermost l)) ((let u (Unrolled 700 "linear" l)) (union l u)) :name "many")"#;
    assert!(!terms(dear).contains("(Unrolled 700 "));
    assert!(bench.run(EXPLAIN).contains("`many`: with them the program costs"));
    assert!(
        terms(&dear.replace("(union l u)", "(union l u) (Force u)")).contains("(Unrolled 700 ")
    );
}

#[test]
fn a_dearer_offer_for_a_loop_is_forced() {
    let bench = Bench::with(include_str!("../../examples/rules/loop.mlir"));
    let dear = include_str!("../../examples/rules/loop.egg").to_owned()
        + r#"(set (op-cost "arith.muli" "i64") 99000000)"#;
    assert!(under(&bench, &dear, "--emit tensor").contains("scf.for"));
    let forced = dear + r#"(Force (Map2 "arith.addi" _ _ (Map2 "arith.muli" _ _ _)))"#;
    assert!(!under(&bench, &forced, "--emit tensor").contains("scf.for"));
}

#[test]
fn a_declared_constructor_is_priced_and_lowered() {
    let bench = Bench::with(CHAIN);
    let rules = |cost: u32| {
        format!(
            r#"(constructor Exp (Value) Value :cost {cost})
               (Lowering "Exp" "vector_exp")
               (rewrite (Map1 "math.exp" "f32" x) (Exp x) :name "library-exp")"#
        )
    };
    assert!(under(&bench, &rules(10), "").contains("call @vector_exp"));
    let explained = bench.run(&format!("{EXPLAIN} --show rules"));
    assert!(
        explained.split("other rules").next().unwrap().contains("lowering-of-Exp"),
        "{explained}"
    );
    assert!(!under(&bench, &rules(900_000), "").contains("@vector_exp"));
    assert!(bench.run(EXPLAIN).contains("`library-exp`: with them the program costs 90"));
    assert!(under(&bench, &(rules(900_000) + "(Force (Exp _))"), "").contains("call @vector_exp"));
    bench.write("it.egg", rules(1).replace("(Lowering", ";"));
    assert!(bench.run(EXPLAIN).contains("`library-exp`: no program can be made with them"));
    bench.write("it.egg", rules(1).replace(" :cost 1", ""));
    bench.refuses(OPT, &["In 2:", ":cost CYCLES"]);
}

#[test]
fn a_place_is_forbidden_or_forced() {
    let bench = Bench::with(CHAIN);
    let apart = r#"(Force (Stored (Map1 "math.exp" _ _)))"#;
    let buffers = |rules| {
        under(&bench, &format!("{apart} {rules}"), "--emit memref --max-stack 0")
            .matches("memref.alloc(")
            .count()
    };
    assert_eq!(buffers(""), 1);
    assert_eq!(buffers("(Force (Out _))"), 2);
    assert_eq!(buffers("(Forbid (Overwrite _ _)) (Forbid (Recycle _))"), 2);
    assert!(bench.run(EXPLAIN).contains("of `Overwrite`"));
}
