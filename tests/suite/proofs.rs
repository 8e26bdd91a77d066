//! `nestegg rules prove` and `nestegg check --prove`.

use crate::bench::Bench;
use nestegg::{Assumption, Checker, Module, Proof, RuleFile};

/// Each rule that is named there must stay proved, for as long as it exists.
const PROVED: &str = include_str!("proved_rules.txt");

#[test]
fn no_built_in_rule_is_refuted_or_loses_its_proof() {
    let is_listed = |name: &str| PROVED.split_whitespace().any(|listed| listed == name);
    let mut checker = Checker::default();
    // A busy machine must not cost a proof.
    checker.solver_time *= 12;
    let proofs = checker.prove_rules(None, &|_| true).unwrap();
    // A new rule that is not proved takes with it those whose facts it matches.
    let is_part_of_new_rule = |reason: &str| {
        reason.starts_with("it is a part of") && !reason.split('`').nth(1).is_some_and(is_listed)
    };
    let faults = proofs.iter().filter(|(rule, proof)| match proof {
        Proof::Proved(_) => false,
        Proof::Refuted(_) => true,
        Proof::Unknown(reason) => is_listed(&rule.name) && !is_part_of_new_rule(reason),
    });
    let faults = Vec::from_iter(faults.map(|(rule, proof)| format!("{}: {proof}", rule.name)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let listed = proofs.iter().filter(|(rule, _)| is_listed(&rule.name)).count();
    assert!(listed * 10 >= proofs.len() * 9, "only {listed} of {} are listed", proofs.len());
}

#[test]
fn a_wrong_variant_of_a_built_in_rule_is_not_proved() {
    let checker = Checker::default();
    let built_in = nestegg::catalogue(&checker.options).unwrap();
    let variant = |line: &str| {
        let [name, right, wrong] = Vec::from_iter(line.split('|').map(str::trim))[..] else {
            panic!("{line}")
        };
        let rule = built_in.iter().find(|rule| rule.name == name).expect(name);
        assert!(rule.text.contains(right), "{line}");
        // Under such a name it follows the outline of the rule's own proof.
        let renamed = format!(":name \"{name} wrong\"");
        let lines = rule.text.split_inclusive('\n').filter(|line| !line.starts_with("(Guard"));
        let text: String = lines.collect();
        let (body, _) = text.rsplit_once(":ruleset").unwrap();
        format!("{}{renamed})\n", body.replace(right, wrong))
    };
    let variants = Vec::from_iter(include_str!("wrong_rules.txt").lines().skip(1).map(variant));
    let file = RuleFile::new("wrong.egg", variants.concat());
    let proofs = checker.ask_solver(Some(&file), &|_| true).unwrap();
    assert_eq!(proofs.len(), variants.len());
    for (rule, proof) in proofs {
        assert!(proof.to_string().contains("z3 finds no proof that"), "{}: {proof}", rule.name);
    }
}

#[test]
fn only_right_rules_are_proved() {
    let rules = r#"
        (rewrite (Map1 "arith.negf" t (Map1 "arith.negf" t x)) x :name "proved-by-bits")
        (rewrite (Map2 "arith.addf" t x y) (Map2 "arith.addf" t y x) :when ((FastMath)) :name "proved-over-the-reals")
        (rule ((Regrouped v other)) ((union v other)) :name "proved-by-a-fact-of-the-reals")
        (rewrite (View (Stored x) a) (Stored (View x a)) :name "proved-for-any-rank")
        (rule ((= d (Need a b)) (Undefined a)) ((union d (Skip b))) :name "proved-skip")
        (rule ((= d (Need a b))) ((union d (Skip b))) :name "unknown-skip")
        (rule ((= (term-of n) (Splat x s))) ((Undefined n)) :name "unknown-undefined")
        (rule ((= v (View x a)) (= s (shape x))) ((set (shape v) s)) :name "unknown-shape")
        (rewrite (View x a) x :when ((is-injective a)) :name "unknown-view")
        (rewrite (Map2 op t (View x a) (View y a)) (View (Map2 op t x y) a) :name "unknown-trap")
        (rewrite (Reduce op t extents init terms) init :name "unknown-fold")
        (rewrite (Par space init w) (Par space (Empty t s) w) :when ((= t (element init)) (= s (shape init))) :name "unknown-gaps")
        (rewrite (Pack x) x :when ((= n (shape-rank (shape x))) (< n 0)) :name "unknown-contradiction")
        (relation Same (Value Value))
        (rule ((= v (View x a))) ((Same v x)) :name "unknown-source")
        (rule ((Same v x)) ((union v x)) :name "unknown-reader")
        (rewrite (Map2 "arith.addf" t x (Splat (Const t 0) s)) x :name "refuted-by-negative-zero")
        (rewrite (Map2 "math.fpowi" t x (Splat (Const i 2) s)) (Map2 "arith.mulf" t x x) :name "refuted-by-two-bits")
        (Commutes "arith.subi")"#;
    let proofs =
        Checker::default().ask_solver(Some(&RuleFile::new("mine.egg", rules)), &|_| true).unwrap();
    assert_eq!(proofs.len(), 18);
    for (rule, proof) in proofs {
        let wanted = rule.name.split_once('-').map_or("unknown", |(verdict, _)| verdict);
        assert!(proof.to_string().starts_with(wanted), "{}: {proof}", rule.name);
        assert_eq!(
            proof.to_string().contains("over the reals"),
            rule.name.ends_with("reals"),
            "{}",
            rule.name
        );
    }
}

#[test]
fn a_refutation_is_replayed_by_run() {
    let bench = Bench::with("");
    bench.write("mine.egg", include_str!("../../examples/rules/unsound.egg"));
    let output = bench.command("rules prove mine.egg --save found").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), text.lines().last()),
        (Some(1), Some("proved 1, refuted 1, unknown 0"))
    );
    let replays = Vec::from_iter(
        text.lines().filter_map(|line| Some(bench.run(line.strip_prefix("  nestegg ")?))),
    );
    assert!(replays.len() == 2 && replays[0] != replays[1], "{replays:?}");
    let without =
        bench.command("rules prove").env("NESTEGG_Z3", "no-such-program").output().unwrap();
    assert_eq!(without.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&without.stderr).contains("proofs need z3"));
}

fn proof(signature: &str, original: &str, other: &str) -> Proof {
    let constants = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index";
    let [a, b] = [original, other].map(|body| {
        Module::parse("f.mlir", &format!("func.func @f{signature} {{\n{constants}\n{body}\n}}"))
            .unwrap()
    });
    Checker::default().prove_pair(&a, &b).unwrap()
}

#[test]
fn a_difference_that_sampling_misses_is_found() {
    let rare = |ty: &str, square: i64| {
        format!(
            "%k = arith.constant {square} : {ty}
             %square = arith.muli %n, %n : {ty}
             %hit = arith.cmpi eq, %square, %k : {ty}
             %r = arith.select %hit, %k, %n : {ty}
             return %r : {ty}"
        )
    };
    let size = "%n = tensor.dim %x, %c0 : tensor<?xi8>\n";
    let by_size = proof(
        "(%x: tensor<?xi8>) -> index",
        &format!("{size}return %n : index"),
        &format!("{size}{}", rare("index", 129 * 129)),
    );
    assert!(by_size.to_string().contains("sizes [129]"), "{by_size}");
    let by_value = proof("(%n: i32) -> i32", "return %n : i32", &rare("i32", 40_009 * 40_009));
    assert!(matches!(by_value, Proof::Refuted(_)), "{by_value}");
}

#[test]
fn a_proof_states_its_bounds() {
    let signature = "(%x: tensor<?xi32>) -> tensor<?xi32>";
    let doubled = "%r = arith.addi %x, %x : tensor<?xi32>\nreturn %r : tensor<?xi32>";
    let by_op = "%r = linalg.add ins(%x, %x : tensor<?xi32>, tensor<?xi32>) outs(%x : tensor<?xi32>) -> tensor<?xi32>\nreturn %r : tensor<?xi32>";
    assert!(matches!(proof(signature, doubled, by_op), Proof::Proved(bounds) if bounds.is_empty()));
    let by_loop = "%n = tensor.dim %x, %c0 : tensor<?xi32>
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<?xi32> {
          %v = tensor.extract %x[%i] : tensor<?xi32>
          %twice = arith.addi %v, %v : i32
          %next = tensor.insert %twice into %t[%i] : tensor<?xi32>
          scf.yield %next : tensor<?xi32>
        }
        return %r : tensor<?xi32>";
    let bounded = proof(signature, doubled, by_loop);
    assert!(
        matches!(&bounded, Proof::Proved(bounds) if bounds.iter().any(|it| matches!(it, Assumption::Trips(_)))),
        "{bounded}"
    );
}

#[test]
fn a_long_sum_is_proved_in_another_order() {
    let sum = |subscript: &str| {
        let text = format!(
            "func.func @f(%x: tensor<3000xf32>, %start: f32) -> f32 {{
               %r = affine.for %i = 0 to 3000 iter_args(%sum = %start) -> f32 {{
                 %at = affine.apply affine_map<(i) -> ({subscript})>(%i)
                 %term = tensor.extract %x[%at] : tensor<3000xf32>
                 %next = arith.addf %sum, %term : f32
                 affine.yield %next : f32
               }}
               return %r : f32
             }}"
        );
        Module::parse("f.mlir", &text).unwrap()
    };
    let mut checker = Checker::default();
    (checker.options.fast_math, checker.cases) = (true, Some(1));
    let proof = checker.prove_pair(&sum("i"), &sum("2999 - i")).unwrap();
    assert!(matches!(&proof, Proof::Proved(bounds) if *bounds == [Assumption::Reals]), "{proof}");
    checker.solver_time = std::time::Duration::ZERO;
    let late = checker.prove_pair(&sum("i"), &sum("i")).unwrap();
    assert!(late.to_string().contains("the time for the pair ran out"), "{late}");
}

#[test]
fn a_tensor_of_sizes_holds_what_dim_gives() {
    let signature = "(%x: tensor<?x?xi8>) -> index";
    let listed = "%s = shape.shape_of %x : tensor<?x?xi8> -> tensor<?xindex>
        %e = shape.to_extent_tensor %s : tensor<?xindex> -> tensor<2xindex>
        %n = tensor.extract %e[%c1] : tensor<2xindex>
        return %n : index";
    let dim = |dim: &str| format!("%n = tensor.dim %x, {dim} : tensor<?x?xi8>\nreturn %n : index");
    assert!(matches!(proof(signature, listed, &dim("%c1")), Proof::Proved(it) if it.is_empty()));
    assert!(matches!(proof(signature, listed, &dim("%c0")), Proof::Refuted(_)));
    let text = format!("func.func @f{signature} {{\n%c1 = arith.constant 1 : index\n{listed}\n}}");
    let lowered = Checker::default().optimised(&Module::parse("f.mlir", &text).unwrap(), 0);
    assert!(matches!(lowered, Ok(nestegg::Verdict::Agrees(_))), "{lowered:?}");
}

#[test]
fn a_wrong_rule_is_refuted_on_small_terms() {
    // Each name has the words that its refutation must.
    let rules = r#"
        (rewrite (View x a) x :when ((is-injective a) (= (access-source a) (access-shape a))) :name "`x` differs")
        (rewrite (Map2 op t (View x a) (View y a)) (View (Map2 op t x y) a) :name "its `Map2` is ill formed")
        (rewrite (Map1 op t (Stored x)) (Map1 t op x) :name "its `Map1` is ill typed")
        (rewrite (Par space init w) (Par space (Empty t s) w) :when ((= t (element init)) (= s (shape init))) :name "is not undefined")
        (rule ((= v (View x a)) (= s (shape x))) ((set (shape v) s)) :name "it sets `shape` wrongly")
        (rule ((= v (Map2 op t x y)) (HoldsWeights x)) ((HoldsWeights v)) :name "`HoldsWeights` does not hold")
        (rule ((= v (Reduce "arith.addf" t extents init terms))) ((Reorderable "arith.addf" t)) :name "without --fast-math")
        (rule ((Carries space carried init next result)) ((union result init)) :name "`init` differs")
        (rewrite (Contents (Store before x other at) m) (Contents before m) :when ((!= m other)) :name "`Contents` differs")
        (rule ((= l (For space bounds inits nexts))) ((union l (Threaded 0 l))) :name "its `Threaded` is ill formed")
        (rule ((Either value a b) (Undefined a)) ((Undefined value)) :name "`Undefined` does not hold")
        (rule ((= moved (relaid v)) (= (shape v) (shape moved))) ((union v moved)) :name "`moved` differs")
        (rule ((= v (Map2 op t left y)) (= v (Stored z)) (= t (element left))) ((union z left)) :name "`left` differs")
        (rewrite (Reduce "arith.addf" t extents init x) (Reduce "arith.addf contract" t extents init x) :name "that no premise allows")
        (rewrite (Recurrence t extents first (Map2 "arith.addi" t (Accumulator t 0 s) x)) (Reduce "arith.addi" t extents first x)
                 :name "`Reduce` differs")
        (rule ((= v (Map2 op t (View x a) y))) ((Factored v x a y)) :name "which relies on it")"#;
    let proofs = Checker::default()
        .decide_rules(Some(&RuleFile::new("mine.egg", rules)), &|_| true)
        .unwrap();
    assert_eq!(proofs.len(), 16);
    for (rule, proof) in proofs {
        let is_refuted =
            matches!(&proof, Proof::Refuted(found) if found.cause.contains(&rule.name));
        assert!(is_refuted, "{}: {proof}", rule.name);
    }
}
