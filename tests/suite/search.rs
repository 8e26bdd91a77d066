//! Searching without measuring: candidates, budgets, schedule files, shards and suggestions.

use crate::bench::{Bench, LAYER, LOOPS, candidates, column, in_repository, succeed};
use nestegg::{Module, Options, Report, Schedule, SearchOptions, Stage, Target};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::fs;

const SEARCH: &str = "search f.mlir --target avx2 --threads 2";

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

fn numbers(report: &Value, field: &str) -> Vec<f64> {
    column(report, field).iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn candidates_are_sorted_differ_replay_and_need_no_tool() {
    let bench = Bench::with(LAYER);
    let mut alone = bench.command(&format!("{SEARCH} --top 8 --json -o best.json"));
    let text = succeed(alone.env("PATH", "").env("RAYON_NUM_THREADS", "1"));
    assert_eq!(text, succeed(alone.env("RAYON_NUM_THREADS", "5")));
    let report: Value = serde_json::from_str(&text).unwrap();
    assert!(numbers(&report, "predicted_seconds").is_sorted());
    assert!(column(&report, "measured_seconds").iter().all(|time| time.is_null()));
    assert!(column(&report, "control").contains(&&json!("serial")));
    let mut programs = BTreeSet::new();
    for candidate in candidates(&report) {
        bench.write("s.json", &candidate["schedule"]);
        let program = bench.run("opt f.mlir --schedule s.json");
        assert_eq!(sha256(&program), candidate["sha256"]);
        programs.insert(program);
    }
    assert_eq!(programs.len(), 8);
    assert_eq!(
        sha256(&bench.run("opt f.mlir --schedule best.json")),
        report["candidates"][0]["sha256"]
    );
}

#[test]
fn the_schedule_of_what_opt_chooses_is_complete_and_gives_the_same_bytes() {
    let (mut options, mut only) = (Options::default(), SearchOptions::default());
    (options.target, options.fast_math, only.top) = (Target::named("avx2").unwrap(), true, 1);
    let kernels = ["column_softmax", "conv_planar", "rms_norm", "product_batched", "max_pool"];
    let paths = kernels.map(|name| format!("examples/kernels/{name}.mlir"));
    for path in paths.iter().map(String::as_str).chain(["examples/mlp.mlir", "benches/loops.mlir"])
    {
        let module =
            Module::parse(path, &fs::read_to_string(in_repository(path)).unwrap()).unwrap();
        let report = module.search(&options, &only).unwrap().program;
        let text = report.best().unwrap().schedule.to_json();
        assert!(text.contains("\"kernel\"") || text.contains("\"loop\""), "{path}: {text}");
        let mut following = options.clone();
        following.follow(Schedule::from_json(&text).unwrap());
        let [plain, replayed] = [&options, &following]
            .map(|options| module.optimise(options, Stage::Cf).unwrap().program.to_string());
        assert!(plain == replayed && sha256(&plain) == report.candidates[0].sha256, "{path}");
    }
}

#[test]
fn a_loop_has_its_three_controls_and_its_cliffs() {
    let report = Bench::with(LOOPS)
        .json(&format!("{SEARCH} --function polynomial --top 8 --without loops-nests"));
    let policy = |control: &str| {
        let candidate = candidates(&report).iter().find(|one| one["control"] == control).unwrap();
        let policy = &candidate["schedule"]["functions"][0]["ops"][0]["loop"];
        (policy["depth"] != 1, policy["factor"] != 1)
    };
    assert_eq!(
        ["serial", "unroll-only", "pipeline-only"].map(policy),
        [(false, false), (false, true), (true, false)]
    );
    let spills: Vec<_> = column(&report, "cliffs")
        .iter()
        .map(|cliffs| cliffs.to_string().contains("spills"))
        .collect();
    assert_eq!(
        spills,
        Vec::from_iter(numbers(&report, "registers").iter().map(|&count| count > 16.0))
    );
    assert!(spills.contains(&true));
}

#[test]
fn each_instance_of_a_loop_has_its_own_entry() {
    let bench = Bench::with("");
    let text = include_str!("../files/loom/instances.loom").split("// -----").next().unwrap();
    bench.write("f.loom", text.replace(" unroll(%factor)", ""));
    let mut schedule = bench.json("search f.loom --top 1 --without schedules,loops")["candidates"]
        [0]["schedule"]
        .take();
    let functions = schedule["functions"].as_array_mut().unwrap();
    let loops = functions.last_mut().unwrap()["ops"].as_array_mut().unwrap();
    assert_eq!(loops.len(), 2, "{loops:?}");
    (loops[0]["loop"], loops[1]["loop"]) = (json!({"factor": 3}), json!({}));
    bench.write("s.json", schedule);
    assert_eq!(
        bench
            .run("opt f.loom --schedule s.json --without schedules,loops")
            .matches("arith.mulf")
            .count(),
        3 + 1 + 1
    );
}

#[test]
fn budgets_are_obeyed_or_refused() {
    let bench = Bench::with(LAYER);
    let free = bench.json(&format!("{SEARCH} --top 1"));
    let (bytes, registers) =
        (numbers(&free, "peak_bytes")[0] - 1.0, numbers(&free, "registers")[0] - 1.0);
    let report = bench.json(&format!("{SEARCH} --top 3 --max-registers {registers}"));
    assert!(
        candidates(&report).len() == 3
            && numbers(&report, "registers").iter().all(|&n| n <= registers)
    );
    let report = bench.json(&format!("{SEARCH} --top 2 --max-memory {bytes}"));
    assert!(
        candidates(&report).len() == 2
            && numbers(&report, "peak_bytes").iter().all(|&n| n <= bytes)
    );
    bench.refuses(&format!("{SEARCH} --top 1 --max-memory 100"), &["no candidate", "bytes"]);
    bench.refuses(&format!("{SEARCH} --top 0"), &["from 1 to 1000"]);
}

#[test]
fn what_is_unknown_is_null() {
    let report = Bench::with(
        "func.func @f(%n: index) -> memref<?xf32> {
      %m = memref.alloc(%n) : memref<?xf32>
      return %m : memref<?xf32>
    }",
    )
    .json(SEARCH);
    assert_eq!(
        [column(&report, "predicted_seconds"), column(&report, "peak_bytes")],
        [[&Value::Null]; 2]
    );
}

/// The stored schedule of version 1, with one piece of its text replaced.
fn edited(from: &str, to: &str) -> Bench {
    let (bench, text) = (Bench::with(LAYER), include_str!("../formats/schedule-1.json"));
    assert!(text.contains(from));
    bench.write("s.json", text.replacen(from, to, 1));
    bench
}

#[test]
fn a_schedule_of_version_1_may_ask_for_what_no_rule_proposes() {
    let bench = edited("{", "\u{feff}{\r\n");
    bench.write("f.mlir", format!("// A comment moves every line.\n{LAYER}"));
    let program = bench.run("opt f.mlir --schedule s.json --emit tensor --report r.json");
    assert!(
        program.contains("tensor<24x32xf32>") && program.contains("array<i64: 8, 1, 2, 0, 3, "),
        "{program}"
    );
    assert_eq!(program, bench.run("opt f.mlir --schedule r.json --emit tensor"));
    assert!(bench.run("opt f.mlir --schedule s.json --emit sexp").contains(") 8 1 2 0 3 "));
}

#[test]
fn an_entry_that_cannot_be_obeyed_is_named() {
    let entry = "entry for op 5 of @layer";
    for (from, to, causes) in [
        (
            "\"lane_dim\":1,\"vectors\":2",
            "\"lane_dim\":2,\"vectors\":2",
            &[entry, "linalg.matmul, line 14", "not legal"][..],
        ),
        ("\"rows\":3", "\"rows\":0", &[entry, "not legal"]),
        ("\"rows\":3", "\"raws\":3", &[entry, "unknown field `raws`"]),
        ("\"storage\":\"tile\"", "\"storage\":\"registers\"", &[entry]),
        ("\"storage\":\"tile\"", "\"storrage\":\"tile\"", &[entry, "unknown field `storrage`"]),
        ("\"storage\":\"tile\"", "\"loop\":{\"factor\":2}", &[entry, "does not apply"]),
        ("[24,32]", "[24,32,2]", &["op 6 of @layer", "not legal"]),
        ("[24,32]", "[-1,32]", &["op 6 of @layer", "`tiles`"]),
        ("\"op\":6", "\"op\":60", &["op 60 of @layer", "no such op"]),
        ("\"layer\"", "\"other\"", &["@other", "another program"]),
        ("\"version\": 1", "\"version\": 2", &["s.json", "version 2"]),
        ("\"fast_math\": false", "\"fast_math\": true", &["--fast-math"]),
        ("\"vector_bytes\":32", "\"vector_bytes\":0", &["`vector_bytes`"]),
        ("]}\n", "\n", &["s.json", "line"]),
    ] {
        edited(from, to).refuses("opt f.mlir --schedule s.json", causes);
    }
}

/// What `opt` prints under `s.json`, and its warnings.
fn replayed(bench: &Bench, program: &str, flags: &str) -> (String, String) {
    bench.write("f.mlir", program);
    let output = bench.command(&format!("opt f.mlir --schedule s.json {flags}")).output().unwrap();
    let [program, warnings] =
        [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{warnings}");
    (program, warnings)
}

#[test]
fn a_schedule_survives_an_edit() {
    let (old, new) = (edited("", ""), edited("", ""));
    new.run("search f.mlir --schedule s.json --top 1 -o keyed.json");
    assert!(new.read("keyed.json").contains("\"key\""));
    new.write("s.json", new.read("keyed.json"));
    let more = "%spare = arith.constant 7 : index\n%other = arith.constant 8 : index\n%sum =";
    for bench in [&old, &new] {
        let moved = LAYER.replacen("%zero =", "%spare = arith.constant 7 : index\n%zero =", 1);
        let (program, warnings) = replayed(bench, &moved, "--emit tensor");
        assert!(moved != LAYER && !warnings.contains("warning"), "{warnings}");
        assert!(program.contains("tensor<24x32xf32>") && program.contains("<i64: 8, 1, 2, 0, 3, "));
    }
    let (program, warnings) = replayed(&new, &LAYER.replace("%sum =", more), "--emit tensor");
    assert!(
        warnings.contains("op 6 of @layer: its op (linalg.generic, line 16) is gone"),
        "{warnings}"
    );
    assert!(program.contains("<i64: 8, 1, 2, 0, 3, "), "{program}");
}

const COPY: &str = "func.func @f(%m: memref<?xf32>, %n: index, %amount: index) -> f32 {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %sum = scf.for %i = %c1 to %n step %c1 iter_args(%s = %zero) -> f32 {
    %x = memref.load %m[%i] : memref<?xf32>
    %t = arith.addf %s, %x : f32
    scf.yield %t : f32
  }
  return %sum : f32
}";

#[test]
fn an_entry_that_an_edit_made_illegal_is_left_out_and_reported() {
    let bench = Bench::with(COPY);
    let mut schedule = bench.json("search f.mlir --top 1")["candidates"][0]["schedule"].take();
    schedule["functions"][0]["ops"][0]["loop"] = json!({"depth": 2});
    bench.write("s.json", &schedule);
    assert_eq!(replayed(&bench, COPY, "").1, "");
    let stores = COPY.replace("scf.yield", "memref.store %t, %m[%c1] : memref<?xf32>\nscf.yield");
    let (program, warnings) = replayed(&bench, &stores, "");
    assert!(warnings.contains("cannot be read ahead; it is left out"), "{warnings}");
    assert_eq!(program, bench.run("opt f.mlir"));
}

#[test]
fn a_stated_policy_is_shown_and_an_amount_that_is_an_argument_is_searched() {
    let open = COPY.replace("%x =", "\"nestegg.unroll\"(%amount) : (index) -> ()\n%x =");
    let bench = Bench::with(&open.replace("  }\n", "  } {nestegg.pipeline = 2}\n"));
    bench.refuses("opt f.mlir", &["`nestegg search` can choose it"]);
    let table = bench.run("search f.mlir --top 4 -o s.json --report r.json --report r.html");
    assert!(
        table.contains("argument 2 as ") && bench.read("r.html").contains("pipeline(2) unroll(")
    );
    let report: Value = serde_json::from_str(&bench.read("r.json")).unwrap();
    assert_eq!(candidates(&report).len(), 4);
    for candidate in candidates(&report) {
        let amount = &candidate["schedule"]["functions"][0]["amounts"]["2"];
        assert_eq!(candidate["stated"][0]["policy"], format!("pipeline(2) unroll({amount})"));
        bench.write("one.json", &candidate["schedule"]);
        let program = bench.run("opt f.mlir --schedule one.json");
        assert_eq!(
            candidate["sha256"],
            hex::encode(<sha2::Sha256 as sha2::Digest>::digest(program))
        );
    }
    bench.run("check f.mlir --schedule s.json --cases 4 --alternatives 0");
}

#[test]
fn a_loop_that_cannot_be_pipelined_or_copied_so_often_is_named() {
    let bench = Bench::with(
        "func.func @f(%m: memref<?xf32>, %n: index, %x: f32) {
      %c1 = arith.constant 1 : index
      scf.for %i = %c1 to %n step %c1 { memref.store %x, %m[%i] : memref<?xf32> }
      return
    }",
    );
    let mut schedule = bench.json("search f.mlir --top 1")["candidates"][0]["schedule"].take();
    for (policy, cause) in
        [(json!({"depth": 2}), "read ahead"), (json!({"factor": 9999999}), "limit")]
    {
        schedule["functions"][0]["ops"][0]["loop"] = policy;
        bench.write("s.json", &schedule);
        bench.refuses("opt f.mlir --schedule s.json", &["op 1 of @f (scf.for, line 3)", cause]);
    }
}

#[test]
fn two_shards_merged_are_one_search() {
    let bench = Bench::with(LAYER);
    for nth in [1, 2] {
        bench.run(&format!("{SEARCH} --top 5 --shard {nth}/2 --report {nth}.json"));
    }
    let (merged, whole) =
        (bench.json("search --merge 2.json 1.json"), bench.json(&format!("{SEARCH} --top 5")));
    assert_eq!((candidates(&merged).len(), candidates(&merged)), (5, candidates(&whole)));
    bench.refuses("search --merge 1.json 1.json", &["1/2 is given twice"]);
    bench.run(&format!("{SEARCH} --top 4 --shard 2/2 --report other.json"));
    bench.refuses("search --merge 1.json other.json", &["another search"]);
    bench.refuses(&format!("{SEARCH} --shard 3/2"), &["K/N"]);
}

#[test]
fn timings_from_different_cpus_are_never_ranked_together() {
    let (bench, first) = (Bench::with(LAYER), include_str!("../formats/report-1.json"));
    let mut second: Value = serde_json::from_str(first).unwrap();
    (second["cpu"], second["shards"]["held"]) = (json!("another"), json!([2]));
    second["candidates"][0]["parts"] = json!({"p": 1});
    second["timings"] = json!({"p": {"rounds": [1e-9], "failure": null}});
    bench.write("1.json", first);
    bench.write("2.json", second);
    bench.refuses("search --merge 1.json 2.json", &["different CPUs", "another"]);
    let kept = bench.json("search --merge 1.json 2.json --cpu another");
    assert_eq!(column(&kept, "measured_seconds"), [&json!(1e-9), &Value::Null]);
}

#[test]
fn a_report_and_a_target_of_version_1_load() {
    let report = Report::from_json(include_str!("../formats/report-1.json")).unwrap();
    assert!(report.best().unwrap().measured_seconds.is_some());
    assert!(report.suggestions("r.json").unwrap().contains("--vary=layer:5:kernel"));
    let target = Target::from_json(include_str!("../formats/target-1.json")).unwrap();
    assert!(target.to_json().contains("\"cores\": 3"));
    assert!(target.to_json().contains("\"arithmetic_per_cycle\": 2.0"));
    let with_core = |core: &str| {
        let text = include_str!("../formats/target-1.json");
        Target::from_json(&text.replacen('{', &format!("{{\"core\": {{{core}}},"), 1))
    };
    assert_eq!(with_core("").unwrap(), target);
    assert!(
        with_core("\"loads_per_cycle\": 3").unwrap().to_json().contains("\"loads_per_cycle\": 3.0")
    );
    let refusal = with_core("\"load_latency\": [4, 0, 40, 200]").unwrap_err().to_string();
    assert!(refusal.contains("`core.load_latency` must be from"), "{refusal}");
    let printed = Bench::with("").run("target neon");
    assert_eq!(Target::from_json(&printed).ok(), Target::named("neon"));
}

#[test]
fn a_suggested_command_varies_one_policy_of_the_report() {
    let bench = Bench::with("");
    bench.write("-it's $(here).mlir", LAYER);
    let program = bench.run(
        "opt --report r.json --target avx2 --fast-math --max-stack 9999 -- \"-it's $(here).mlir\"",
    );
    let suggestions = bench.run("suggest r.json");
    let mut commands = suggestions.lines().filter_map(|line| line.trim().strip_prefix("nestegg "));
    let command = commands
        .find(|command| command.contains(":5:kernel"))
        .unwrap()
        .replace("--measure", "--json");
    let report: Value = serde_json::from_str(&succeed(
        bench.tool("sh").args(["-c", &format!("\"$NESTEGG\" {command}")]),
    ))
    .unwrap();
    let baseline = candidates(&report).iter().find(|one| one["control"] == "baseline").unwrap();
    assert_eq!(baseline["sha256"], sha256(&program));
    let ops = |candidate: &Value| {
        candidate["schedule"]["functions"][0]["ops"].as_array().unwrap().clone()
    };
    let changed = |one: &Value| ops(one).iter().zip(ops(baseline)).filter(|(a, b)| *a != b).count();
    assert_eq!(candidates(&report).iter().map(changed).sum::<usize>(), 3);
    let places = bench.run("search --vary in_place --json --target avx2 -- \"-it's $(here).mlir\"");
    assert!(places.contains("\"in_place\": false") && places.contains("\"in_place\": true"));
    bench.refuses(
        "search --vary layer:99:tiles -- \"-it's $(here).mlir\"",
        &["no policy", "layer:5:kernel"],
    );
}
