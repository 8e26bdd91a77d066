//! What `nestegg explain` says of rules, fusions and the e-graph.

use crate::check::Folder;

const SHARED: &str =
    "func.func @f(%x: tensor<64x64xf32>) -> (tensor<64x64xf32>, tensor<64x64xf32>) {
  %e = math.exp %x : tensor<64x64xf32>
  %a = arith.addf %e, %x : tensor<64x64xf32>
  %b = arith.mulf %e, %x : tensor<64x64xf32>
  return %a, %b : tensor<64x64xf32>, tensor<64x64xf32>
}";
const SUM: &str = "func.func @f(%x: tensor<64xf32>) -> tensor<64xf32> {
  %n = arith.negf %x : tensor<64xf32>
  %m = arith.negf %n : tensor<64xf32>
  %p = arith.mulf %m, %x : tensor<64xf32>
  %s = arith.addf %p, %x : tensor<64xf32>
  return %s : tensor<64xf32>
}";
const RULES: &str = r#"
(rewrite (Map1 "arith.negf" t (Map1 "arith.negf" t x)) x :name "double-negation")
(birewrite (Map2 "arith.mulf" t x x) (Map2 "arith.divf" t (Map2 "arith.mulf" t x x) (Pack x))
           :when ((Computed x space)) :name "dear")"#;

fn explain(program: &str, flags: &str, status: i32, part: &str) -> String {
    let command = format!("explain p.mlir --target avx2 --threads 1 {flags}");
    Folder::with(&[("p.mlir", program), ("r.egg", RULES)]).expect(&command, status, part)
}

fn witness(name: &str) -> &'static str {
    let files = [
        include_str!("../../rulesets/witnesses/consumers.mlir"),
        include_str!("../../rulesets/witnesses/views.mlir"),
    ];
    let mut parts = files.into_iter().flat_map(|file| file.split("\n// -----\n"));
    parts.find(|part| part.contains(&format!("@{name}("))).unwrap()
}

#[test]
fn the_rules_that_led_to_the_program_are_told_from_the_others() {
    let printed = explain(SUM, "--fast-math --rules r.egg", 0, "allocation");
    let (led, others) = printed.split_once("other rules that matched").unwrap();
    let nodes = |table: &str, rule: &str| {
        let row = table.lines().find(|line| line.split_whitespace().next() == Some(rule))?;
        row.split_whitespace().nth(3)?.parse::<usize>().ok()
    };
    assert_eq!(
        [nodes(led, "double-negation"), nodes(led, "fma-left")],
        [Some(0), Some(1)],
        "{printed}"
    );
    assert_eq!([nodes(led, "dear"), nodes(led, "tile")], [None, None], "{printed}");
    assert!(nodes(others, "dear") == Some(2) && nodes(others, "share").is_some(), "{printed}");
}

#[test]
fn a_fusion_that_lost_shows_both_prices() {
    let printed = explain(SHARED, "--show fusions", 0, "fusing it does not pay");
    assert!(printed.contains("p.mlir:2:8") && printed.contains("its consumer"), "{printed}");
    let prices = printed.split_once("registers: the function costs ").unwrap().1;
    let prices: Vec<f64> = prices.split([',', ' ']).filter_map(|word| word.parse().ok()).collect();
    assert!(prices[0] > prices[1] && prices[1] > 0.0, "{printed}");
    explain(SUM, "--show fusions", 0, "nothing is left unfused");
    explain(SUM, "--show fusions --without fusion", 0, "the group `fusion` is left out");
    explain(&SHARED.replace("return %a", "return %e"), "--show fusions", 0, "another op needs all");
}

#[test]
fn a_fusion_that_was_refused_shows_its_guard() {
    for (name, said) in [
        ("no_partial_division", "needs (never-traps op): the op also meets"),
        ("no_reduction_of_part_rows", "`folded-write` needs (= rows (access-leading"),
        ("no_consumer_of_other_tiles", "needs (< (latest-region y) n)"),
        ("no_producer_under_broadcast", "`view-of-map1` needs (is-injective a)"),
        ("no_escaping_reference", "no rule rewrites this op"),
    ] {
        explain(witness(name), "--show fusions", 0, said);
    }
    assert!(!explain(witness("partial"), "--show fusions", 0, "").contains("a guard fails"));
}

#[test]
fn a_term_is_traced_to_the_input_and_can_be_read_back() {
    let why = |term: &str, status, part| {
        explain(SUM, &format!("--fast-math --without tiling --why '{term}'"), status, part)
    };
    let printed =
        why(r#"(Map3 "math.fma" _ (Map1 arith.negf))"#, 0, "@f: 1 in the e-graph, 1 chosen");
    let lines: Vec<_> = printed.lines().skip(2).filter(|line| line.contains("(Map")).collect();
    assert!(
        lines[0].ends_with("by fma-left, chosen") && lines[1].starts_with("  (Map2"),
        "{printed}"
    );
    for line in lines {
        why(line.trim().split_once(" = ").unwrap().0, 0, "@f: 1 in the e-graph");
    }
    why("(Gather)", 0, "@f: 0 in the e-graph");
    why("(Absent)", 2, "is named `Absent`");
    for bad in ["(Map1", "(Map1))", "(Map1) (Map2)", "Map1", "()", ""] {
        why(bad, 2, "is not one term");
    }
}

#[test]
fn the_e_graph_is_exported_whole() {
    let two = format!("{SUM}\n{}", SHARED.replace("@f", "@g"));
    let json = explain(&two, "--fast-math --egraph json", 0, "");
    let graph: egraph_serialize::EGraph = serde_json::from_str(&json).unwrap();
    assert!(
        graph.nodes.values().flat_map(|node| &node.children).all(|it| graph.nodes.contains_key(it))
    );
    let ops = |class: &egraph_serialize::ClassId| {
        Vec::from_iter(graph[class].nodes.iter().map(|node| &*graph[node].op))
    };
    assert_eq!(graph.root_eclasses.len(), 2);
    assert!(graph.root_eclasses.iter().all(|root| ops(root)[0].starts_with("Op func.func")));
    let fused = graph.nodes.values().find(|node| node.op == "Map3 math.fma f32").unwrap();
    assert!(ops(&fused.eclass).contains(&"Map2 arith.addf f32"));
    assert!(explain(SUM, "--egraph dot", 0, "Map1 arith.negf f32").starts_with("digraph"));
}

#[test]
fn the_graphviz_text_is_the_same_in_every_run() {
    let [first, second] = [(); 2].map(|()| explain(SHARED, "--egraph dot", 0, "Map1 math.exp f32"));
    assert_eq!(first, second);
    let json = explain(SHARED, "--egraph json", 0, "");
    let graph: egraph_serialize::EGraph = serde_json::from_str(&json).unwrap();
    assert_eq!(first.matches("subgraph \"cluster_").count(), graph.classes().len());
}

#[test]
fn the_dependence_that_keeps_a_loop_serial_is_named() {
    let program = "func.func @f(%m: memref<64x65xi32>) {
      affine.for %i = 0 to 64 {
        affine.for %j = 0 to 64 {
          %v = affine.load %m[%i, %j] : memref<64x65xi32>
          %w = arith.muli %v, %v : i32
          affine.store %w, %m[%i, %j + 1] : memref<64x65xi32>
        }
      }
      return
    }";
    let reason =
        "line 3: serial, as a later trip may read on line 4 what an earlier one wrote on line 6";
    let printed = explain(program, "--show rules", 0, reason);
    assert!(!printed.contains("line 2: serial"), "{printed}");
}
