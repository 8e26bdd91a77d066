//! What leaves nestegg for others: libraries with their headers, pages, and measured targets.

use crate::bench::{Bench, LAYER, in_repository, succeed};
use nestegg::Target;
use nestegg::testing::find_tool;

const HOSTILE: &str =
    "</title></pre><script>document.write('RAN')</script><img src=x>*/ #error ??/";

fn compile_and_run(bench: &Bench, source: &str, library: &str) -> String {
    let mut clang = bench.tool(find_tool("clang").unwrap().get_program());
    let strict = ["-std=c11", "-Wall", "-Werror", "-I.", "-L.", "-Wl,-rpath,.", "-o", "caller"];
    succeed(clang.arg(source).arg(library).args(strict));
    succeed(&mut bench.tool(bench.path("caller")))
}

#[test]
fn the_examples_call_a_library_from_c_and_from_numpy() {
    let bench = Bench::with(include_str!("../../examples/mlp.mlir"));
    bench.run("build f.mlir --fast-math --out-params -o libmlp.so");
    let source = in_repository("examples/library/layer.c");
    assert_eq!(compile_and_run(&bench, source.to_str().unwrap(), "-lmlp"), "515 0 3\n");
    assert!(
        succeed(bench.python("examples/library/layer.py").arg("./libmlp.so")).contains("agree")
    );
}

#[test]
fn a_library_returns_buffers_and_scalars_and_its_names_stay_text() {
    let bench = Bench::with(&format!(
        "func.func @free(%x: tensor<2x?xi32>, %k: i8) -> (i8, tensor<2x?xi32>) {{
          %y = arith.muli %x, %x : tensor<2x?xi32>
          %twice = arith.addi %k, %k : i8
          return %twice, %y : i8, tensor<2x?xi32>
        }}
        func.func @\"{HOSTILE}\\0A\\\\\"() {{ return }}"
    ));
    let caller = |call: &str, end: &str| {
        bench.write("caller.c", format!(
            "#include <stdio.h>\n#include <stdlib.h>\n#include \"lib2.h\"\n\
             int main(void) {{ int32_t x[] = {{1, 2, 3, 4, 5, 6}}; int8_t k; {call}; printf(\"%d %d %d\", k, y[5], (int)n); {end} }}"
        ));
        compile_and_run(&bench, "caller.c", "-l2")
    };
    bench.run("build f.mlir -o lib2.so");
    assert_eq!(
        caller("int32_t *y; int64_t n; lib2_free(x, 3, -4, &k, &y, &n)", "free(y);"),
        "-8 36 3"
    );
    bench.run("build f.mlir --out-params -o lib2.so");
    assert_eq!(caller("int32_t y[6], n = 3; lib2_free(x, n, -4, y, n, &k)", ""), "-8 36 3");
}

#[test]
fn a_large_constant_reaches_a_library_and_a_native_run() {
    let squares: Vec<String> = (0..2000).map(|n| (n * n).to_string()).collect();
    let bench = Bench::with(&format!(
        "memref.global \"private\" constant @\"{HOSTILE}\" : memref<2000xi32> = dense<[{}]>
        func.func @square(%n: index) -> i32 {{
          %squares = memref.get_global @\"{HOSTILE}\" : memref<2000xi32>
          %square = memref.load %squares[%n] : memref<2000xi32>
          return %square : i32
        }}",
        squares.join(", ")
    ));
    assert!(bench.run("run f.mlir --native --input 1999").contains("3996001"));
    bench.run("build f.mlir -o libf.so");
    bench.write(
        "caller.c",
        "#include <stdio.h>\n#include \"libf.h\"\n\
         int main(void) { int32_t y; f_square(1999, &y); printf(\"%d\", y); }",
    );
    assert_eq!(compile_and_run(&bench, "caller.c", "-lf"), "3996001");
}

#[test]
fn what_c_cannot_take_is_refused_and_nothing_is_written() {
    for (program, cause) in [
        ("func.func @f(%m: memref<4xf32, strided<[2]>>) { return }", "no form in C"),
        (
            "func.func @f(%m: memref<4xf32>) -> memref<4xf32> { return %m : memref<4xf32> }",
            "no owner",
        ),
        ("func.func @a.b() { return }\nfunc.func @a_b() { return }", "`k_a_b`"),
        ("func.func private @f() { return }", "no public function"),
    ] {
        let bench = Bench::with(program);
        bench.refuses("build f.mlir -o libk.so", &[cause]);
        assert!(!bench.path("libk.so").exists() && !bench.path("libk.h").exists());
    }
}

#[test]
fn the_page_shows_every_part_in_chromium_and_runs_nothing_from_the_input() {
    let bench = Bench::with(&LAYER.replace("@layer", &format!("@\"{HOSTILE}\"")));
    bench.run("search f.mlir --top 3 --measure --report r.html");
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --user-data-dir=profile --dump-dom";
    let mut chromium = bench.tool("chromium");
    // It does not start as root with its sandbox.
    chromium.args((succeed(bench.tool("id").arg("-u")) == "0\n").then_some("--no-sandbox"));
    let page = succeed(chromium.args(flags.split_whitespace()).arg(bench.path("r.html")));
    assert!(["<script", "<img", "<link", "href="].iter().all(|markup| !page.contains(markup)));
    let section = |id: &str| {
        page.split_once(&format!("<section id=\"{id}\">"))
            .unwrap()
            .1
            .split("</section>")
            .next()
            .unwrap()
    };
    for id in ["schedule", "tree", "buffers", "before", "after"] {
        assert!(section(id).contains("&lt;script&gt;document.write"), "{id}");
    }
    let count = |id: &str, tag: &str| section(id).matches(tag).count();
    assert_eq!((count("candidates", "<tr>"), count("times", "<circle")), (4, 3));
    assert!(
        count("roofline", "<circle") >= 2
            && count("buffers", "<rect") >= 1
            && count("tree", "<li") >= 1
    );
    assert!(section("after").contains("nestegg.kernel") && !page.contains("NaN"));
}

#[test]
fn a_calibrated_target_is_a_valid_file_with_other_rates() {
    let target = Target::from_json(&Bench::with("").run("target --calibrate")).unwrap();
    assert_ne!(target, Target::host());
}
