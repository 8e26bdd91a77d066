//! `nestegg rules`, and the tutorial that shows it.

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
    Folder::with(&[("p.mlir", PROGRAM), ("r.egg", rules)])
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
    let explodes =
        r#"(relation Count (i64)) (Count 0) (rule ((Count n)) ((Count (+ n 1))) :name "count")"#;
    folder(explodes).expect(&format!("{CHECK} --max-iterations 50"), 2, "the rule `count`");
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
