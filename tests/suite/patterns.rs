//! What the patterns of users' rules match: any operand order, any flags, and whatever `--emit sexp` prints.

use crate::bench::{Bench, LAYER, LOOPS};
use nestegg::{Module, Options, RuleFile, Target};

const SUBTRACT: &str = r#"(rewrite (Map2 "arith.addf" t x (Map1 "arith.negf" t y)) (Map2 "arith.subf" t x y) :name "subtract")"#;

#[test]
fn one_pattern_matches_every_kind_of_operand_in_either_order_with_any_flags() {
    let mut program = String::new();
    let orders = ["%x, %n", "%n, %x", "%x, %n fastmath<fast>", "%n, %x fastmath<nnan>"];
    for (nth, operands) in orders.into_iter().enumerate() {
        let sum = |ty| format!("%n = arith.negf %y : {ty}\n%s = arith.addf {operands} : {ty}");
        for (name, ty) in [("scalar", "f32"), ("tensor", "tensor<8xf32>")] {
            program += &format!(
                "func.func @{name}{nth}(%x: {ty}, %y: {ty}) -> {ty} {{\n{}\nreturn %s : {ty}\n}}\n",
                sum(ty)
            );
        }
        program += &format!(
            "func.func @memref{nth}(%a: memref<8xf32>, %b: memref<8xf32>) {{
               linalg.generic {{indexing_maps = [#same, #same], iterator_types = [\"parallel\"]}}
                   ins(%a : memref<8xf32>) outs(%b : memref<8xf32>) {{
               ^bb0(%x: f32, %y: f32):\n{}\nlinalg.yield %s : f32\n}}\nreturn\n}}\n",
            sum("f32")
        );
    }
    let bench = Bench::with(&format!("#same = affine_map<(i) -> (i)>\n{program}"));
    bench.write("it.egg", SUBTRACT);
    let output = bench.run("opt f.mlir --rules it.egg --emit tensor");
    assert!(!output.contains("negf") && output.matches("arith.subf").count() == 12, "{output}");
}

#[test]
fn a_rule_takes_no_flag_to_an_op_that_lacks_it() {
    let bench = Bench::with(
        "!t = tensor<64xf32>
        func.func @f(%a: !t, %b: !t, %c: !t) -> (!t, !t, !t) {
          %p = arith.mulf %a, %b fastmath<contract> : !t
          %n = arith.negf %c : !t
          %loose = arith.addf %p, %n fastmath<contract> : !t
          %exact = arith.subf %p, %c : !t
          %q = arith.mulf %a, %c fastmath<contract> : !t
          %apart = arith.addf %q, %b fastmath<contract> : !t
          return %loose, %exact, %apart : !t, !t, !t
        }",
    );
    bench.write("it.egg", format!(r#"{SUBTRACT} (set (op-cost "arith.subf" "f32") 900)"#));
    let terms = bench.run("opt f.mlir --rules it.egg --emit sexp --target avx2");
    assert_eq!(terms.matches("math.fma").count(), 1, "{terms}");
}

#[test]
fn whatever_is_printed_matches_when_it_is_pasted() {
    let sized = "func.func @f(%x: tensor<?x?xf32>, %at: index) -> tensor<?x8xf32> {
      %c0 = arith.constant 0 : index
      %n = tensor.dim %x, %c0 : tensor<?x?xf32>
      %s = tensor.extract_slice %x[0, %at] [%n, 8] [1, 1] : tensor<?x?xf32> to tensor<?x8xf32>
      %e = math.exp %s : tensor<?x8xf32>
      return %e : tensor<?x8xf32>
    }";
    for (program, part) in
        [(LAYER, "(KernelSchedule (Folding"), (sized, "(shape-of $"), (LOOPS, "(For ")]
    {
        let (module, mut options) = (Module::parse("f.mlir", program).unwrap(), Options::default());
        (options.target, options.threads) = (Target::named("avx2").unwrap(), Some(2));
        let printed = module.chosen_terms(&options).unwrap().program;
        assert!(printed.contains(part), "{printed}");
        let lines = printed.split("(lowered").next().unwrap().lines();
        let mut facts: Vec<_> = lines.filter_map(|line| line.strip_prefix("  ")).collect();
        facts.retain(|line| line.matches('(').count() > 1);
        facts.sort_unstable();
        facts.dedup();
        let rule = |(nth, line): (usize, &&str)| {
            format!("(rule ({}) () :name \"{nth}\")\n", line.replacen("(let ", "(= ", 1))
        };
        let rules: String = facts.iter().enumerate().map(rule).collect();
        options.rule_files.push(RuleFile::new("pasted.egg", rules));
        let matches = module.chosen_terms(&options).unwrap_or_else(|it| panic!("{it}")).matches;
        for (nth, fact) in facts.iter().enumerate() {
            assert!(matches.contains_key(&nth.to_string()), "{fact}");
        }
    }
}

#[test]
fn a_written_access_binds_its_numbers_and_is_built_from_them() {
    let bench = Bench::with(
        "func.func @f(%x: tensor<4x6xf32>) -> tensor<6x4xf32> {
          %e = tensor.empty() : tensor<6x4xf32>
          %t = linalg.transpose ins(%x : tensor<4x6xf32>) outs(%e : tensor<6x4xf32>) permutation = [1, 0]
          return %t : tensor<6x4xf32>
        }",
    );
    let offer = |rows: &str| {
        let view = format!("(View x (access-of (shape-of m n) _ {rows}))");
        let call = r#"(Call "flip" "f32" (shape-of n m) 0 (Cons x (Nil)))"#;
        bench.write("it.egg", format!(r#"(rewrite {view} {call} :name "flip")"#));
        bench.run("opt f.mlir --rules it.egg --emit tensor")
    };
    assert!(offer("(row 0 0 1) (row 0 1 0)").contains("call @flip"));
    assert!(!offer("(row 0 0 2) (row 0 1 0)").contains("@flip"));
    let transpose = "(access-of (shape-of 4 6) (shape-of 6 4) (row 0 0 1) (row 0 1 0))";
    bench.write(
        "it.egg",
        format!(r#"(rewrite (View x {transpose}) (Pack (View x {transpose})) :name "same")"#),
    );
    bench.run("rules check it.egg --on f.mlir --generate 0");
    bench.write("it.egg", "\n(rewrite (Stored x) (Splat x (shape-of $7)))");
    bench.refuses("opt f.mlir --rules it.egg", &["In 2:", "only a rule that matches this too"]);
}

#[test]
fn a_fact_may_use_a_number_that_a_later_one_computes() {
    let bench = Bench::with(LAYER);
    bench.write(
        "it.egg",
        r#"(rule ((> n 1) (= v (Map2 op t x y)) (= n (bytes-of t))) () :name "wide")"#,
    );
    assert!(bench.run("explain f.mlir --rules it.egg --show rules").contains("wide"));
}
