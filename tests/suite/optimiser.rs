//! What the optimiser promises beyond equal results: limits, targets, users' rules, determinism.

use nestegg::{Module, Options, RuleFile, Stage, Stop, Target};
use std::process::Command;

const TINY: &str = include_str!("../../rulesets/tiny_caches.json");
const NEGATED_TWICE: &str = "func.func @f(%x: tensor<9xf32>) -> tensor<9xf32> {
  %y = arith.negf %x : tensor<9xf32>
  %z = arith.negf %y : tensor<9xf32>
  return %z : tensor<9xf32>
}";

fn with_rules(text: &str) -> nestegg::Result<nestegg::Optimised> {
    let mut options = Options::default();
    options.rule_files.push(RuleFile::new("mine.egg", text));
    options.limits.nodes = 500;
    Module::parse("f.mlir", NEGATED_TWICE)?.optimise(&options, Stage::Tensor)
}

fn opt(flags: &[&str], threads: &str) -> std::process::Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nestegg"));
    command.arg("opt").args(flags).env("RAYON_NUM_THREADS", threads).output().unwrap()
}

#[test]
fn a_users_rule_changes_the_output() {
    assert!(with_rules("").unwrap().program.to_string().contains("negf"));
    let rule = include_str!("../../examples/rules/double_negation.egg");
    for text in [rule.to_owned(), format!("\u{feff}{}", rule.replace('\n', "\r\n"))] {
        let optimised = with_rules(&text).unwrap();
        assert!(!optimised.program.to_string().contains("negf"));
        assert!(optimised.matches.contains_key("double-negation"));
    }
}

#[test]
fn a_users_cost_changes_the_choice() {
    let rule = r#"(rewrite (Map1 "arith.negf" t (Map1 "arith.negf" t x))
                           (Map2 "arith.maximumf" t x x))"#;
    let chosen =
        |costs: &str| with_rules(&format!("{rule} {costs}")).map(|o| o.program.to_string());
    assert!(chosen("").unwrap().contains("negf"));
    assert!(chosen(r#"(set (op-cost "arith.negf" "f32") 50)"#).unwrap().contains("maximumf"));
    let refusal = chosen(r#"(set (op-cost "arith.negf" "f32") -1)"#).unwrap_err();
    assert!(refusal.to_string().contains("negative cost"));
}

#[test]
fn a_rule_that_never_ends_meets_the_node_limit() {
    let counting = "(relation Count (i64)) (Count 0) (rule ((Count n)) ((Count (+ n 1))))";
    let optimised = with_rules(counting).unwrap();
    assert_eq!(optimised.stop, Stop::NodeLimit);
    assert_eq!(optimised.program.to_string().matches("arith.negf").count(), 2);
}

#[test]
fn bad_rule_files_are_refused_with_their_place() {
    for (text, expected) in [
        ("\n(rewrite (Map1 x) x)", "2:10"),
        ("(include \"other.egg\")", "may only declare"),
        ("(run-schedule (saturate nothing))", "no rule group is named `nothing`"),
        (
            "(rewrite (Map1 \"arith.negf\" t x) (Map1 \"arith.what\" t x))",
            "unknown op \"arith.what\"",
        ),
        ("(rewrite (Map1 \"arith.negf\" t (Map1 op t x)) (Map1 \"arith.addi\" t x))", "ill-formed"),
    ] {
        let message = with_rules(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn each_limit_is_reported_and_leaves_a_program() {
    for (flag, reason) in [
        ("--max-nodes=0", "node"),
        ("--max-iterations=1", "iteration"),
        ("--max-seconds=0", "time"),
    ] {
        let output = opt(&["examples/mlp.mlir", flag], "2");
        assert!(
            String::from_utf8_lossy(&output.stderr)
                .contains(&format!("stopped at the {reason} limit"))
        );
        Module::parse("output", &String::from_utf8(output.stdout).unwrap())
            .unwrap()
            .function(Some("layer"))
            .unwrap();
    }
}

#[test]
fn the_output_is_the_same_on_any_number_of_cores() {
    for (file, stage) in
        [("examples/kernels/column_softmax.mlir", "cf"), ("examples/mlp.mlir", "sexp")]
    {
        let [one, five] = ["1", "5"]
            .map(|threads| opt(&[file, "--target=avx2", "--fast-math", "--emit", stage], threads));
        assert!(one.status.success() && !one.stdout.is_empty());
        assert_eq!(one.stdout, five.stdout);
    }
}

#[test]
fn a_bad_target_or_group_is_refused() {
    assert!(Target::from_json(&TINY.replace("\"version\": 1", "\"version\": 2")).is_err());
    assert!(
        Target::from_json(&TINY.replace("\"vector_bytes\": 16", "\"vector_bytes\": 0")).is_err()
    );
    for flag in ["--target=pentium", "--without=magic", "--threads=0"] {
        assert_eq!(opt(&["examples/mlp.mlir", flag], "1").status.code(), Some(2), "{flag}");
    }
}

#[test]
fn a_region_that_is_its_own_transpose_saturates() {
    let text = "func.func @f(%first: tensor<2xf64>) -> tensor<2xf64> {
      %empty = tensor.empty() : tensor<2x2xf64>
      %ones = scf.forall (%i) in (1) shared_outs(%out = %empty) -> (tensor<2x2xf64>) {
        %one = arith.constant dense<1.0> : tensor<2x2xf64>
        %root = math.sqrt %one : tensor<2x2xf64>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %root into %out[0, 0] [2, 2] [1, 1] : tensor<2x2xf64> into tensor<2x2xf64>
        }
      }
      %r = linalg.reduce { arith.addf } ins(%ones : tensor<2x2xf64>) outs(%first : tensor<2xf64>) dimensions = [0]
      return %r : tensor<2xf64>
    }";
    let mut options = Options::default();
    (options.threads, options.limits.iterations) = (Some(2), 100);
    let module = Module::parse("f.mlir", text).unwrap();
    assert_eq!(module.optimise(&options, Stage::Cf).unwrap().stop, Stop::Finished);
}

#[test]
fn a_slice_of_everything_at_a_run_time_offset_saturates() {
    let text = "func.func @f(%x: tensor<4x8xf32>, %at: index) -> tensor<4x4xf32> {
      %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = [\"parallel\", \"parallel\"]} outs(%x : tensor<4x8xf32>) {
      ^bb0(%old: f32):
        %j = linalg.index 1 : index
        %narrow = arith.index_cast %j : index to i32
        %float = arith.sitofp %narrow : i32 to f32
        %sum = arith.addf %old, %float : f32
        linalg.yield %sum : f32
      } -> tensor<4x8xf32>
      %all = tensor.extract_slice %y[%at, 0] [4, 8] [1, 1] : tensor<4x8xf32> to tensor<4x8xf32>
      %half = tensor.extract_slice %all[0, 2] [4, 4] [1, 1] : tensor<4x8xf32> to tensor<4x4xf32>
      return %half : tensor<4x4xf32>
    }";
    let mut options = Options::default();
    options.limits.nodes = 5000;
    let module = Module::parse("f.mlir", text).unwrap();
    assert_eq!(module.optimise(&options, Stage::Cf).unwrap().stop, Stop::Finished);
}

#[test]
fn an_inner_loop_that_writes_to_the_outer_result_is_printed_as_scf_forall() {
    let text = include_str!("../../examples/kernels/product_primes.mlir");
    let (module, mut options) = (Module::parse("f.mlir", text).unwrap(), Options::default());
    (options.target, options.threads) = (nestegg::Target::named("avx2").unwrap(), Some(2));
    // A panel then lies in a thread's tile.
    options.without = vec!["panel".into()];
    let mut nests = 0;
    for seed in 0..4 {
        nestegg::testing::scramble(&mut options, Some(seed).filter(|&seed| seed > 0));
        let [plain, pcf] = [false, true].map(|pcf| {
            options.pcf = pcf;
            module.optimise(&options, Stage::Tensor).unwrap().program.to_string()
        });
        nests += module.chosen_terms(&options).unwrap().program.matches("(Nest ").count();
        Module::parse("plain.mlir", &plain).unwrap();
        assert_eq!(plain.matches("scf.forall (").count(), pcf.matches("pcf.loop").count());
        let kernels = |text: &str| {
            Vec::from_iter(
                text.split("nestegg.kernel").skip(1).map(|it| it.lines().next().map(String::from)),
            )
        };
        assert_eq!(kernels(&plain), kernels(&pcf));
    }
    assert!(nests > 0);
}
