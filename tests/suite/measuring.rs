//! `search --measure`: checks, failures, resuming, repeated regions, and shards on Dask.

use crate::bench::{Bench, LAYER, candidates, column, succeed};
use nestegg::testing::find_tool;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, thread};

const MEASURE: &str = "search f.mlir --measure --measurements m.jsonl";
const ROUNDS: usize = 11;

/// The part of each whole line that holds a time, in order.
fn timed(bench: &Bench) -> Vec<String> {
    let text = fs::read_to_string(bench.path("m.jsonl")).unwrap_or_default();
    let lines = text
        .lines()
        .flat_map(serde_json::from_str::<Value>)
        .filter(|line| line["seconds"].is_number());
    lines.map(|line| line["part"].to_string()).collect()
}

#[test]
fn a_search_that_is_killed_resumes_and_measures_nothing_twice() {
    let (bench, line) = (Bench::with(LAYER), format!("{MEASURE} --top 3"));
    let mut child =
        bench.command(&line).env("TMPDIR", bench.path("")).stdout(Stdio::null()).spawn().unwrap();
    while timed(&bench).len() < 6 {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let (before, order) = (bench.read("m.jsonl"), timed(&bench));
    assert!(order.len() < 3 * ROUNDS);
    assert!(order[..3].iter().eq(order[3..6].iter().rev()), "rounds alternate");
    let report = bench.json(&format!("{line} -o best.json"));
    let mut rounds: BTreeMap<String, usize> = BTreeMap::new();
    timed(&bench).into_iter().for_each(|part| *rounds.entry(part).or_default() += 1);
    assert!(bench.read("m.jsonl").starts_with(&before) && rounds.into_values().eq([ROUNDS; 3]));
    let times: Vec<f64> =
        column(&report, "measured_seconds").iter().map(|time| time.as_f64().unwrap()).collect();
    assert!(times[1..].is_sorted() && times.iter().all(|time| *time > 0.0));
    assert_eq!(
        serde_json::from_str::<Value>(&bench.read("best.json")).unwrap(),
        report["candidates"][0]["schedule"]
    );
    assert_eq!((bench.json(&line), timed(&bench).len()), (report, 3 * ROUNDS));
    let forgotten = bench.json(&format!("{line} --again --budget 0"));
    assert_eq!(
        [column(&forgotten, "measured_seconds"), column(&forgotten, "failure")],
        [[&Value::Null; 3]; 2]
    );
}

#[test]
fn a_crash_and_a_hang_are_recorded_and_the_search_goes_on() {
    let bench = Bench::with(LAYER);
    let clang = succeed(
        bench
            .tool("sh")
            .args(["-c", "command -v \"$0\""])
            .arg(find_tool("clang").unwrap().get_program()),
    );
    // With one thread, the first program to be compiled is the unoptimised one.
    let (count, clang) = (bench.path("count"), clang.trim());
    bench.write("clang", format!(
        "#!/bin/sh\n[ \"$1\" = --version ] || echo >> {count:?}\ncase $(cat {count:?} 2>/dev/null | wc -l) in\n\
         2) echo 'int main() {{ __builtin_trap(); }}' | {clang:?} -x c - -o program;;\n\
         3) echo 'int pause(); int main() {{ pause(); }}' | {clang:?} -x c - -o program;;\n\
         *) exec {clang:?} \"$@\";;\nesac\n"
    ));
    fs::set_permissions(bench.path("clang"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", bench.path("").display(), env::var("PATH").unwrap());
    let line = format!("{MEASURE} --top 3 --timeout 3 --json");
    let text = succeed(bench.command(&line).env("PATH", path).env("RAYON_NUM_THREADS", "1"));
    let report: Value = serde_json::from_str(&text).unwrap();
    let [works, crashed, hung] = candidates(&report) else { panic!("{report}") };
    assert!(works["measured_seconds"].is_number() && hung["measured_seconds"].is_null());
    assert!(
        crashed["failure"].to_string().contains("signal")
            && hung["failure"].to_string().contains("hung")
    );
    assert_eq!(bench.run(&line), text);
    let retried = bench.json(&format!("{MEASURE} --top 3 --timeout 30"));
    assert_eq!(column(&retried, "failure"), [&Value::Null, &Value::Null, &crashed["failure"]]);
    assert!(column(&retried, "measured_seconds")[..2].iter().all(|time| time.is_number()));
}

#[test]
fn the_models_choice_stands_unless_another_is_clearly_faster() {
    let (bench, line) = (Bench::with(LAYER), format!("{MEASURE} --top 3 --budget 0"));
    let unmeasured = bench.json(&line);
    for (medians, scatter, order, is_tie) in [
        ([100.0, 99.0, 150.0], 0.0, [1, 2, 3], true),
        ([100.0, 95.0, 92.0], 2.0, [1, 3, 2], true),
        ([100.0, 95.0, 90.0], 0.2, [3, 2, 1], false),
        ([150.0, 101.0, 100.0], 1.0, [2, 3, 1], true),
    ] {
        let mut lines = String::new();
        for (candidate, median) in candidates(&unmeasured).iter().zip(medians) {
            let part = candidate["parts"].as_object().unwrap().keys().next();
            lines.extend((-5..=5).map(|round| {
                let seconds = (median + scatter * f64::from(round)) / 1e6;
                let line = json!({"version": 1, "cpu": unmeasured["cpu"], "part": part, "seconds": seconds});
                format!("{line}\n")
            }));
        }
        bench.write("m.jsonl", lines);
        assert_eq!(column(&bench.json(&line), "model_rank"), order.map(Value::from).each_ref());
        let said = format!("the model's choice among them, #{}, is kept", order[0]);
        assert_eq!(bench.run(&line).contains(&said), is_tie);
    }
}

#[test]
fn a_wrong_candidate_is_not_timed_but_undefined_elements_may_differ() {
    let bench = Bench::with(
        "func.func @f(%x: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<9xf32>) {
      %y = arith.negf %x : tensor<?xf32>
      %empty = tensor.empty() : tensor<9xf32>
      %unknown = math.cos %empty : tensor<9xf32>
      %z = arith.negf %unknown : tensor<9xf32>
      return %y, %z : tensor<?xf32>, tensor<9xf32>
    }",
    );
    let line = format!("{MEASURE} --top 1 --input 37 --input 5");
    bench.write("odd.egg", "(rewrite (Map1 \"math.cos\" t x) x)");
    assert!(
        bench.json(&format!("{line} --rules odd.egg"))["candidates"][0]["measured_seconds"]
            .is_number()
    );
    bench.write("wrong.egg", "(rewrite (Map1 \"arith.negf\" t x) x)");
    let report = bench.json(&format!("{line} --rules wrong.egg"));
    assert!(column(&report, "failure")[0].to_string().contains("wrong: output 0"), "{report}");
    assert_eq!(timed(&bench).len(), ROUNDS);
    bench.refuses(&format!("{line} --rules wrong.egg -o best.json"), &["no candidate that works"]);
    bench.refuses(&format!("{MEASURE} --input 37"), &["takes 2 arguments"]);
}

#[test]
fn sums_that_cancel_before_a_rectifier_may_round_differently() {
    let scaled = "%big = arith.constant 1.0e6 : f32\n%q = arith.mulf %p, %big : f32\n%sum = arith.subf %q, %big";
    let bench = Bench::with(&LAYER.replace("%sum = arith.addf %p, %b", scaled));
    let report = bench.json(&format!("{MEASURE} --top 1 --fast-math"));
    assert!(column(&report, "measured_seconds")[0].is_number(), "{report}");
}

#[test]
fn a_region_that_a_model_repeats_is_measured_once() {
    let t = "tensor<64x64xf32>";
    let layer = |n: usize| {
        format!(
            "%x{} = linalg.matmul ins(%x{n}, %x{n} : {t}, {t}) outs(%zeros : {t}) -> {t}\n",
            n + 1
        )
    };
    let layers: String = (0..4).map(layer).collect();
    let bench = Bench::with(&format!(
        "func.func @model(%x0: {t}) -> {t} {{\n%zeros = arith.constant dense<0.0> : {t}\n{layers}return %x4 : {t}\n}}"
    ));
    let report = bench.json(&format!("{MEASURE} --top 2 --threads 1"));
    for candidate in candidates(&report) {
        let parts = candidate["parts"].as_object().unwrap();
        assert_eq!(parts.values().filter_map(Value::as_u64).sum::<u64>(), 4);
        assert!(parts.len() < 4 && candidate["measured_seconds"].is_number(), "{candidate}");
    }
    assert_eq!(timed(&bench).len(), ROUNDS * report["timings"].as_object().unwrap().len());
}

#[test]
fn two_dask_workers_measure_the_shards_of_one_search() {
    let bench = Bench::with(LAYER);
    let mut driver = bench.python("examples/search/shards.py");
    let table = succeed(driver.args(["local", "2", "f.mlir", "best.json", "--top=3"]));
    assert!(table.contains("Measured 3 of 3"), "{table}");
    // The workers' measurements are in the usual place, so this takes none.
    let whole = bench.json("search f.mlir --top 3 --measure --budget 0");
    assert!(column(&whole, "measured_seconds").iter().all(|time| time.is_number()));
    assert_eq!(
        serde_json::from_str::<Value>(&bench.read("best.json")).unwrap(),
        whole["candidates"][0]["schedule"]
    );
}
