//! `nestegg build`. Each program in `tests/libraries` has a caller in C, which checks it as a host would.

use crate::bench::{Bench, in_repository, succeed};
use crate::shipping::HOSTILE;
use nestegg::testing::find_tool;

fn compile_and_run(bench: &Bench, source: &str, libraries: &str) -> String {
    let mut clang = bench.tool(find_tool("clang").unwrap().get_program());
    clang.arg("-I").arg(in_repository("tests/libraries"));
    let strict = ["-std=c11", "-Wall", "-Werror", "-I.", "-L.", "-Wl,-rpath,.", "-o", "caller"];
    succeed(clang.arg(source).args(libraries.split(' ')).args(strict));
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
    // The two give their constants the same names.
    bench.run("build f.mlir -o f.o");
    bench.run("build f.mlir -o g.o");
    assert_eq!(compile_and_run(&bench, "caller.c", "f.o g.o -lm"), "3996001");
}

#[test]
fn the_parts_of_a_large_program_share_its_globals_and_keep_its_names_private() {
    // Each table is just too small to leave LLVM's text.
    let stage = |nth: i32| {
        let table: Vec<String> = (0..1000).map(|n| (1_000_000 * nth + n).to_string()).collect();
        format!(
            "memref.global \"private\" constant @table{nth} : memref<1000xi32> = dense<[{}]>
            func.func @add{nth}(%n: index) -> i32 {{
              %table = memref.get_global @table{nth} : memref<1000xi32>
              %total = memref.get_global @total : memref<i32>
              %term = memref.load %table[%n] : memref<1000xi32>
              %old = memref.load %total[] : memref<i32>
              %new = arith.addi %old, %term : i32
              memref.store %new, %total[] : memref<i32>
              return %new : i32
            }}\n",
            table.join(", ")
        )
    };
    let total = "memref.global \"private\" @total : memref<i32> = dense<0>\n".to_owned();
    let bench = Bench::with(&(1..=50).map(stage).fold(total, |all, next| all + &next));
    let calls: String = (1..=50).map(|nth| format!("f_add{nth}(7, &y); ")).collect();
    bench.write(
        "caller.c",
        format!(
            "#include <stdio.h>\n#include \"f.h\"\n\
             int main(void) {{ int32_t y; {calls}printf(\"%d\", y); }}"
        ),
    );
    bench.run("build f.mlir -o f.o");
    bench.run("build f.mlir -o g.o");
    assert_eq!(compile_and_run(&bench, "caller.c", "f.o g.o -lm"), "1275000350");
}

#[test]
fn what_c_cannot_take_is_refused_and_nothing_is_written() {
    for (program, cause) in [
        ("func.func @f(%m: memref<*xf32>) { return }", "no form in C"),
        ("func.func @last_error() { return }", "`k_last_error`"),
        (
            "func.func @f(%m: memref<4xf32>) -> memref<4xf32> { return %m : memref<4xf32> }",
            "no owner",
        ),
        ("func.func @a.b() { return }\nfunc.func @a_b() { return }", "`k_a_b`"),
        ("func.func @f() { \"some.op\"() : () -> ()\n return }", "`some.op` is unknown"),
        ("func.func private @f() { return }", "no public function"),
    ] {
        let bench = Bench::with(program);
        bench.refuses("build f.mlir -o libk.so", &[cause]);
        assert!(!bench.path("libk.so").exists() && !bench.path("libk.h").exists());
    }
}

fn bench_of(name: &str) -> Bench {
    let path = in_repository(&format!("tests/libraries/{name}.mlir"));
    Bench::with(&std::fs::read_to_string(path).unwrap())
}

fn assert_caller_passes(bench: &Bench, name: &str, link: &str) {
    let source = in_repository(&format!("tests/libraries/{name}.c"));
    assert_eq!(compile_and_run(bench, source.to_str().unwrap(), link), "passed\n");
}

#[test]
fn bad_arguments_are_errors() {
    let bench = bench_of("arguments");
    bench.run("build f.mlir --out-params -o libk.so");
    assert_caller_passes(&bench, "arguments", "-lk");
    let header = bench.read("libk.h");
    assert!(header.contains("k_add(const float *arg0, int64_t arg0_size0, const float *arg1,"));
    assert!(header.contains("k_given_up(float *arg0, const float *arg1, float *arg2,"));
    bench.run("build f.mlir --out-params --donate -o libk.so");
    assert!(bench.read("libk.h").contains("k_add(float *arg0, int64_t arg0_size0, float *arg1,"));
}

#[test]
fn sizes_that_disagree_are_errors() {
    let bench = bench_of("sizes");
    bench.run("build f.mlir --out-params --threads 2 -o libk.so");
    assert_caller_passes(&bench, "sizes", "-lk");
}

#[test]
fn sizes_that_come_from_data_are_checked_too_and_under_a_schedule() {
    let bench = bench_of("data_sizes");
    bench.run("search f.mlir --out-params --top 1 -o best.json");
    bench.run("build f.mlir --out-params --schedule best.json -o libk.so");
    assert_caller_passes(&bench, "data_sizes", "-lk");
}

#[test]
fn a_failure_anywhere_is_reported_and_leaks_nothing() {
    let bench = bench_of("failures");
    bench.run("build f.mlir --threads 2 --max-stack 0 -o libk.so");
    assert_caller_passes(&bench, "failures", "-lk");
    let causes = ["f.mlir:3: assertion failed: 100% \"sure\" %s"];
    bench.refuses("run f.mlir --native --function below --input 9 --input 4", &causes);
}

#[test]
fn a_host_defines_what_is_declared_and_links_any_kind_of_file() {
    let bench = bench_of("externals");
    // AVX2 has no instructions for bf16.
    for (file, link) in
        [("libk.so", "-lk"), ("libk.a", "libk.a -lm"), ("libk.o", "libk.o other.o -lm")]
    {
        bench.run(&format!("build f.mlir --target avx2 -o {file}"));
        if file == "libk.o" {
            bench.run("build f.mlir -o other.o");
        }
        assert_caller_passes(&bench, "externals", link);
    }
    let start = |file| std::fs::read(bench.path(file)).unwrap()[..18].to_vec();
    assert!(start("libk.a").starts_with(b"!<arch>"));
    assert_eq!([start("libk.o")[16], start("libk.so")[16]], [1, 3], "ELF's ET_REL and ET_DYN");

    bench.write(
        "caller.c",
        "#include <stdio.h>\n#include \"libk.h\"\n\
         int main(void) { int8_t y; int status = k_small(1, &y); printf(\"%d %s\", status, k_last_error()); }",
    );
    let answer = compile_and_run(&bench, "caller.c", "-lk -Wl,-z,now");
    assert_eq!(answer, "5 host_negate is not defined in this process");
}

#[test]
fn complex_numbers_cross_as_c_has_them_in_both_directions() {
    let bench = Bench::with(
        "func.func private @turn(complex<f32>) -> complex<f32>
        func.func @f(%m: memref<2xcomplex<f32>>, %by: complex<f32>) -> complex<f32> {
          %x = affine.load %m[1] : memref<2xcomplex<f32>>
          %product = complex.mul %x, %by : complex<f32>
          %r = call @turn(%product) : (complex<f32>) -> complex<f32>
          return %r : complex<f32>
        }",
    );
    bench.run("build f.mlir -o libc2.so");
    bench.write(
        "caller.c",
        r#"#include <complex.h>
        #include <stdio.h>
        #include "libc2.h"
        float complex turn(float complex z) { return z * I; }
        int main(void) {
          float complex m[] = {0, 1 + 2 * I}, r;
          c2_f(m, 3 + 4 * I, &r);
          printf("%g %g", crealf(r), cimagf(r));
        }"#,
    );
    assert_eq!(compile_and_run(&bench, "caller.c", "-lc2"), "-10 -5");
}
