//! `nestegg rules`, and the tutorial that shows it.

use crate::bench::Bench;
use crate::check::Folder;

const PROGRAM: &str = "func.func @f(%a: tensor<4xi8>, %b: tensor<4xi8>) -> tensor<4xi8> {
  %r = linalg.sub ins(%a, %b : tensor<4xi8>, tensor<4xi8>) outs(%a : tensor<4xi8>) -> tensor<4xi8>
  return %r : tensor<4xi8>
}";
const SOUND: &str = r#"
;; Twice the same.
(rewrite (Map2 "arith.subi" t x y) (Map2 "arith.subi" t x (Map2 "arith.andi" t y y))
         :when ((Computed y space) (= y (Param at n))) :name "sound")
"#;
const CHECK: &str = "rules check r.egg --on p.mlir --generate 0";

fn folder(rules: &str) -> Folder {
    with_program(rules, PROGRAM)
}

#[test]
fn rules_are_listed_and_printed() {
    let folder = folder(SOUND);
    folder.expect("rules list --rules r.egg", 0, " r.egg:3\n");
    assert_eq!(folder.expect("rules print user --rules r.egg", 0, ""), SOUND.trim_start());
    folder.expect("rules print fusion", 0, "\"producer-into-loop\"");
    folder.expect("rules print absent", 2, "there are facts, ");
}

#[test]
fn the_unsound_rule_is_told_from_sound_and_idle_ones() {
    let idle = r#"(rewrite (Map2 "arith.ori" t x x) x :name "idle")"#;
    let wrong = r#"(birewrite (Map2 "arith.subi" t x y) (Map2 "arith.subi" t y x))"#;
    folder(&format!("{SOUND}{idle}")).expect(CHECK, 0, "idle: never fired\n1 of 2 rules fired");
    folder(idle).expect(CHECK, 2, "no rule fired");
    folder(&format!("{SOUND}{wrong}")).expect(CHECK, 1, "this rule is unsound:\n  r.egg:5 ");
}

/// No program can be drawn with a term that holds its own class.
#[test]
fn a_wrong_term_that_no_program_holds_is_found() {
    let around = |op: &str| {
        format!(
            r#"(rule ((= v (Map2 "arith.subi" t x y))) ((union v (Map2 "{op}" t v v))) :name "twice")"#
        )
    };
    folder(&around("arith.andi")).expect(CHECK, 0, "1 of 1 rules fired");
    let printed = folder(&around("arith.addi")).expect(CHECK, 1, "unsound:\n  twice ");
    assert!(printed.contains("\n  (Map2 \"arith.subi\" \"i8\" $"), "{printed}");
    assert!(printed.contains("\n  (Map2 \"arith.addi\" \"i8\" (Map2 \"arith.subi\""), "{printed}");
}

#[test]
fn a_rule_may_know_what_an_op_gives() {
    let program = "func.func @f(%a: i8, %b: i8, %t: tensor<4xi8>) -> tensor<4xi8> {
      %zero = arith.xori %a, %a : i8
      %zeros = linalg.fill ins(%zero : i8) outs(%t : tensor<4xi8>) -> tensor<4xi8>
      %r = arith.addi %t, %zeros : tensor<4xi8>
      return %r : tensor<4xi8>
    }";
    let rule = r#"(rewrite (Map2 "arith.addi" t x (Splat (Get (Op "arith.xori" n (Cons a (Cons a (Nil)))) 0) s)) x)"#;
    with_program(rule, program).expect(CHECK, 0, "1 of 1 rules fired");
}

fn with_program(rules: &str, program: &str) -> Folder {
    Folder::with(&[("p.mlir", program), ("r.egg", rules)])
}

#[test]
fn a_rule_that_forgets_nans_is_blamed() {
    let rule = r#"(rewrite (Map2 "arith.mulf" t x (Splat (Const t 0) s)) (Splat (Const t 0) s)
        :when ((FastMath)) :name "times-zero")"#;
    let program = "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %zero = arith.constant dense<0.0> : tensor<4xf32>
      %r = arith.mulf %x, %zero : tensor<4xf32>
      return %r : tensor<4xf32>
    }";
    with_program(rule, program).expect(CHECK, 1, "unsound:\n  times-zero ");
}

#[test]
fn a_rule_on_scalar_ops_is_compared_or_else_not_tested() {
    let first = |op: &str| {
        format!(
            r#"(rule ((= a (Op "{op}" n (Cons x (Cons y (Nil)))))) ((union (Get a 0) x)) :name "first")"#
        )
    };
    let scalars = |body: &str| {
        format!("func.func @f(%x: f32, %y: f32) -> f32 {{\n{body}\nreturn %r : f32\n}}")
    };
    let sum = scalars("%r = arith.addf %x, %y : f32");
    with_program(&first("arith.addf"), &sum).expect(CHECK, 1, "unsound:\n  first ");
    let same = scalars("%r = arith.maximumf %x, %x : f32");
    with_program(&first("arith.maximumf"), &same).expect(CHECK, 0, "with no difference");
    // Extraction never chooses an `Op` that a rule made, and it has no meaning as a term.
    let swap = r#"(rewrite (Op "arith.subf" n (Cons x (Cons y (Nil)))) (Op "arith.subf" n (Cons y (Cons x (Nil)))))"#;
    with_program(swap, &sum.replace("addf", "subf")).expect(CHECK, 2, "not tested");
}

#[test]
fn a_rule_that_is_right_only_at_the_given_sizes_is_blamed() {
    let rule = r#"(rewrite (Map2 "arith.subi" t x y) (Map2 "arith.addi" t x y)
        :when ((= (shape x) (shape-of 5))) :name "ragged")"#;
    folder(rule).expect(CHECK, 1, "unsound:\n  ragged ");
}

#[test]
fn examples_are_run_by_rules_check_alone() {
    let x = r#"(Empty "i8" (shape-of 4))"#;
    let equal = format!("(check (= (Stored {x}) {x}))");
    let unequal = format!("(check (= (Pack {x}) {x}))");
    folder(&format!("{SOUND}{equal}(fail {unequal})")).expect(CHECK, 0, "2 of 2 examples hold");
    let wrong = folder(&format!("{SOUND}{unequal}(fail {equal})"));
    wrong.expect(CHECK, 1, "0 of 2 examples hold");
    wrong.expect("opt p.mlir --rules r.egg", 0, "func.func");
}

#[test]
fn bad_files_are_refused_with_the_place() {
    for text in
        ["\n(rewrite (Stored x) 1)", "\n(fail (check (Absent 1)))", "\n(include \"p.mlir\")"]
    {
        folder(text).expect(CHECK, 2, "In 2:");
    }
    folder("(fail (include \"p.mlir\"))").expect(CHECK, 2, "a rule file may only");
}

/// Each `$ nestegg` line is run. The lines after it must be among what it prints, and it must
/// succeed unless a comment gives its status.
#[test]
fn the_tutorial_is_true() {
    let names = [
        "attention.mlir",
        "matmul_chain.mlir",
        "matmul_chain_small.mlir",
        "rules/matmul_chain.egg",
        "rules/unsound.egg",
    ];
    let paths = names.map(|name| format!("examples/{name}"));
    let texts = paths.each_ref().map(|path| std::fs::read_to_string(path).unwrap());
    let folder = Folder::with(
        &paths.iter().zip(&texts).map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>(),
    );
    let sessions: Vec<_> =
        include_str!("../../docs/tutorial.md").split("\n$ nestegg ").skip(1).collect();
    assert!(sessions.len() > 4);
    for session in sessions {
        let mut lines = session.lines().take_while(|line| *line != "```");
        let command = lines.next().unwrap();
        let (command, status) = command.split_once("  # exits with ").unwrap_or((command, "0"));
        let printed = folder.expect(command, status.parse().unwrap(), "");
        for part in lines.flat_map(|line| line.split("...")) {
            assert!(printed.contains(part), "{command} does not print {part}:\n{printed}");
        }
    }
}

/// A rule that fails here needs a program in `rulesets/witnesses`.
#[test]
fn every_built_in_rule_fires_and_passes() {
    let printed =
        Folder::with(&[]).expect("rules check --generate 40 --target avx2 --threads 2", 0, "");
    assert!(!printed.contains("never fired"), "{printed}");
    assert!(!printed.contains(".egg:"), "a rule has no name:\n{printed}");
}

#[test]
fn a_rule_that_explodes_is_named() {
    let count = r#"(relation Count (i64)) (Count 0)
        (rule ((Count n) (< n 2000)) ((Count (+ n 1))) :name "count")"#;
    // One round of this would add eight billion facts.
    let cube = r#"(relation Cube (i64 i64 i64))
        (rule ((Count 2000) (Count a) (Count b) (Count c)) ((Cube a b c)) :name "cube")"#;
    let deepen =
        r#"(rewrite (Map2 "arith.subi" t x y) (Map2 "arith.subi" t (Pack x) y) :name "deepen")"#;
    for (rules, flags, said) in [
        (count, "--max-iterations 50", "iteration limit; the rule `count`"),
        (&format!("{count}{cube}"), "--max-nodes 9000", "node limit; the rule `cube`"),
        (deepen, "--max-nodes 300", "node limit; the rule `deepen`"),
    ] {
        let printed = folder(rules).expect(&format!("opt p.mlir --rules r.egg {flags}"), 0, said);
        assert!(printed.contains("arith.subi"), "{printed}");
        folder(rules).expect(&format!("{CHECK} {flags}"), 2, said);
    }
}

#[test]
fn a_rule_that_overflows_is_named() {
    let rules = r#"(relation Power (i64)) (Power 2)
        (rule ((Power n)) ((Power n)) :name "harmless")
        (rule ((Power n))
              ((Power (* n n))) :name "squares")"#;
    let printed = folder(rules).expect("opt p.mlir --rules r.egg", 2, "the rule `squares` failed");
    assert!(printed.contains("In 4:") && printed.contains("overflowed"), "{printed}");
}

#[test]
fn users_groups_run_in_their_order_and_can_be_left_out() {
    // The sum can be reached only by way of the product.
    let groups = r#"(ruleset first) (ruleset second)
        (rewrite (Map2 "arith.subi" t x y) (Map2 "arith.muli" t x y) :subsume :ruleset first)
        (rewrite (Map2 "arith.muli" t x y) (Map2 "arith.addi" t x y) :subsume :ruleset second)"#;
    for (order, flags, op) in [
        ("", "", "addi"),
        ("", "--without second", "muli"),
        ("", "--without first", "subi"),
        ("(run-schedule first second (saturate facts))", "", "addi"),
        ("(run-schedule second first (saturate facts))", "", "muli"),
    ] {
        let command = format!("opt p.mlir --emit tensor --rules r.egg {flags}");
        folder(&format!("{groups}{order}")).expect(&command, 0, &format!("arith.{op}"));
    }
    folder("(ruleset mine)\n(ruleset mine)").expect("opt p.mlir --rules r.egg", 2, "In 2:1");
}

#[test]
fn a_built_in_name_is_refused_in_a_declaration_and_free_for_a_variable() {
    let rules = r#"(ruleset mine) (relation Mine (Value)) (function my-bytes (Value) i64 :no-merge)
        (rule ((= Tiled (Map2 "arith.subi" t x y))) ((Mine Tiled) (set (my-bytes x) 1)) :ruleset mine)
        (rewrite (Map2 op t x y) (Map2 "arith.xori" t x y) :subsume :ruleset mine
                 :when ((= op "arith.subi") (Mine (Map2 op t x y)) (= 1 (my-bytes x))))"#;
    folder(rules).expect("opt p.mlir --rules r.egg", 0, "arith.xori");
    folder(rules).expect("opt p.mlir --rules r.egg --without mine", 0, "arith.subi");
    for (own, built_in) in [("mine", "packing"), ("Mine", "Operand"), ("my-bytes", "bytes-of")] {
        let cause = format!("the name `{built_in}` is built in");
        folder(&rules.replace(own, built_in)).expect("opt p.mlir --rules r.egg", 2, &cause);
    }
}

#[test]
fn the_two_zeros_keep_their_signs_in_one_file() {
    let rules = r#"(rewrite (Map2 "arith.subi" t x y) (Map2 "arith.xori" t x y) :subsume
                     :when ((= 0 (float-bits "f32" 0.0)) (= 2147483648 (float-bits "f32" -0.0))))"#;
    folder(rules).expect("opt p.mlir --rules r.egg", 0, "arith.xori");
}

#[test]
fn a_rule_that_lacks_its_guard_is_caught_by_its_twin() {
    let rules = nestegg::catalogue(&nestegg::Options::default()).unwrap();
    let witnesses = [
        include_str!("../../rulesets/witnesses/sums.mlir"),
        include_str!("../../rulesets/witnesses/raising.mlir"),
    ];
    for (name, guard, twin) in [
        ("whole-of-view", "(< (nesting x) (space-depth space))", "@own_row"),
        ("factor-of-left-operand", "(Moderate x)", "@overflows_left"),
        ("factor-of-right-operand", "(Moderate x)", "@overflows_right"),
        ("reorderable-with-rounding", r#"(!= t "f16")"#, "@half_sum"),
    ] {
        let mut twins = witnesses.iter().flat_map(|file| file.split("// -----"));
        let bench = Bench::with(twins.find(|program| program.contains(twin)).unwrap());
        let rule = &rules.iter().find(|rule| rule.name == name).unwrap().text;
        let rule = &rule[rule.find("(rule").unwrap()..];
        bench.write("weak.egg", rule.replace(guard, "").replace(name, "weak"));
        let found =
            bench.command("rules check weak.egg --on f.mlir --generate 0").output().unwrap();
        let text = String::from_utf8_lossy(&found.stdout);
        assert!(text.contains("is unsound:\n  weak"), "{name}: {text}");
    }
}
