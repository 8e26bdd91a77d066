//! GPU targets. Vulkan's kernels run on whatever driver is installed, such as Mesa's software one; CUDA's are
//! interpreted and assembled.

mod programs;
mod runtime;

use crate::check::Folder;
use nestegg::testing::run_tool;
use programs::{DIFFERENCE, PLAIN, attention, layer, layer_norm, product, softmax};
use std::process::Command;

const ON_VULKAN: &str = "--native --target vulkan --cases 2";

fn with_program(text: &str) -> Folder {
    Folder::with(&[("p.mlir", text)])
}

/// The PTX, which `ptxas` has taken without a spill. `scripts/test` installs that in `target/cuda`.
fn assembled(program: &str, target: &str, flags: &str) -> String {
    let folder = with_program(program);
    folder.expect(&format!("opt p.mlir --target {target} --emit ptx -o p.ptx {flags}"), 0, "");
    let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/target/cuda/nvidia/cu13/bin/ptxas");
    let mut ptxas =
        Command::new(if std::fs::exists(installed).unwrap() { installed } else { "ptxas" });
    ptxas.current_dir(&folder.0).args([
        "p.ptx",
        "--warn-on-spills",
        "--warn-on-local-memory-usage",
        "-Werror",
        "-arch",
        target,
    ]);
    run_tool(&mut ptxas).unwrap_or_else(|error| panic!("{error}"));
    std::fs::read_to_string(folder.0.path().join("p.ptx")).unwrap()
}

/// How `--emit ptx` says to call the function.
fn plan(ptx: &str) -> serde_json::Value {
    serde_json::from_str(ptx.lines().find_map(|line| line.strip_prefix("// function ")).unwrap())
        .unwrap()
}

#[test]
fn kernels_agree_with_the_interpreter_on_vulkan() {
    for program in [softmax(9, 37), layer_norm(9, 44), attention(9, 21, 5)] {
        for flags in ["", "--fast-math"] {
            with_program(&program).expect(
                &format!("check p.mlir {ON_VULKAN} {flags}"),
                0,
                "no difference",
            );
        }
    }
    let dynamic = product("?x?xf32", "?x?xf32", "?x?xf32", PLAIN);
    with_program(&dynamic).expect(
        "check p.mlir --native --target vulkan --cases 6",
        0,
        "no difference",
    );
}

#[test]
fn scopes_loom_kernels_and_host_code_run_as_written() {
    // The first valid cases of Loom's kernel have no workgroups.
    for (name, cases) in [
        ("gpus/scopes.mlir", 2),
        ("gpus/host.mlir", 2),
        ("gpus/strips.mlir", 12),
        ("syntax/kernel.loom", 40),
    ] {
        let (folder, path) =
            (Folder::with(&[]), format!("'{}/tests/{name}'", env!("CARGO_MANIFEST_DIR")));
        folder.expect(&format!("opt {path} --target vulkan"), 0, "gpu.launch");
        folder.expect(
            &format!("check {path} --target vulkan --fast-math --cases {cases}"),
            0,
            "no difference",
        );
        folder.expect(
            &format!("check {path} --native --target vulkan --cases {cases}"),
            0,
            "no difference",
        );
    }
}

#[test]
fn a_loop_that_the_software_driver_cuts_short_is_an_error() {
    let sum = "func.func @f(%x: tensor<2x70000xf32>, %start: tensor<2xf32>) -> tensor<2xf32> {
      %sums = linalg.reduce { arith.addf } ins(%x : tensor<2x70000xf32>) outs(%start : tensor<2xf32>) dimensions = [1]
      return %sums : tensor<2xf32>
    }";
    let command = "check p.mlir --native --target vulkan --cases 1";
    with_program(sum).expect(command, 2, "cut a kernel's loops short");
}

#[test]
fn each_schedule_gives_the_same_product() {
    let program = product("19x41xf32", "41x35xf32", "19x35xf32", PLAIN);
    for schedule in ["32 1 4 0 4 0 0", "32 2 1 2 1 0 0", "16 1 2 0 2 32 0", "32 1 1 0 1 32 1"] {
        let force = format!("(Force (Scheduled (KernelSchedule _ {schedule} 0 0 0 0) _))");
        let folder = Folder::with(&[("p.mlir", &program), ("r.egg", &force)]);
        let flags = "--rules r.egg --fast-math --without tiling,fast-math,packing";
        let numbers = schedule.strip_suffix(" 0").unwrap_or(schedule).replace(' ', ", ");
        folder.expect(&format!("opt p.mlir --target vulkan --emit tensor {flags}"), 0, &numbers);
        folder.expect(
            &format!("check p.mlir --native --target vulkan --cases 1 {flags}"),
            0,
            "no difference",
        );
    }
}

#[test]
fn tensor_cores_take_ragged_and_transposed_operands() {
    let force = "(Force (OnTensorCores (KernelSchedule _ 128 _ 1 _ 1 _ 1 0 0 0 0)))";
    for (a, b, maps, copies) in [
        ("20x40xf16", "40x24xf16", PLAIN, 4),
        ("40x20xf16", "24x40xf16", ["k, m", "n, k"], 2),
        ("20x35xf16", "24x35xf16", ["m, k", "n, k"], 0),
    ] {
        let folder =
            Folder::with(&[("p.mlir", &product(a, b, "20x24xf32", maps)), ("r.egg", force)]);
        let flags = "--target sm_80 --rules r.egg --fast-math --without tiling,packing";
        let lowered = folder.expect(&format!("opt p.mlir {flags}"), 0, "gpu.subgroup_mma_compute");
        assert_eq!(lowered.matches("nvgpu.device_async_copy").count(), copies, "{lowered}");
        folder.expect(&format!("check p.mlir --cases 2 {flags}"), 0, "no difference");
    }
}

const BY_WARPGROUPS: &str = "(rule ((StagedKind k last row))
    ((OfferedSchedule k (ByWarpgroups (OnTensorCores (KernelSchedule k 32 last VECTORS row ROWS 64 1 0 0 0 0))))))
    (Force (Scheduled (ByWarpgroups (OnTensorCores (KernelSchedule _ _ _ VECTORS _ ROWS _ _ _ _ _ _))) _))";

fn by_warpgroups(program: &str, vectors: &str, rows: &str) -> (Folder, &'static str) {
    let force = BY_WARPGROUPS.replace("VECTORS", vectors).replace("ROWS", rows);
    let flags = "--target sm_90a --rules r.egg --fast-math --without tiling,packing";
    (Folder::with(&[("p.mlir", program), ("r.egg", &force)]), flags)
}

#[test]
fn warpgroups_take_ragged_and_transposed_operands() {
    for (a, b, c, maps, vectors, rows) in [
        ("70x200xf16", "200x24xf16", "70x24xf32", PLAIN, "4", "1"),
        ("40x136xbf16", "24x40xbf16", "136x24xf32", ["k, m", "n, k"], "4", "2"),
        ("9x35xf16", "35x75xf16", "9x75xf32", PLAIN, "8", "1"),
    ] {
        let (folder, flags) = by_warpgroups(&product(a, b, c, maps), vectors, rows);
        folder.expect(&format!("opt p.mlir {flags}"), 0, "nvvm.wgmma.mma_async");
        folder.expect(&format!("check p.mlir --cases 1 {flags}"), 0, "no difference");
    }
}

#[test]
fn a_stage_that_is_reused_too_early_is_found() {
    let (folder, flags) =
        by_warpgroups(&product("8x256xf16", "256x8xf16", "8x8xf32", PLAIN), "4", "1");
    let lowered = folder.expect(&format!("opt p.mlir {flags}"), 0, "group = 1");
    std::fs::write(folder.0.path().join("hasty.mlir"), lowered.replace("group = 1", "group = 2"))
        .unwrap();
    folder.expect(
        "check p.mlir hasty.mlir --fast-math --cases 1",
        1,
        "while tensor cores were reading",
    );
}

#[test]
fn an_epilogue_takes_the_sums_from_registers() {
    for (sizes, results, types) in [
        ([40, 24, 36], "%half", "HALF"),
        ([19, 21, 35], "%relu", "ALL"),
        ([8, 8, 8], "%sums, %half", "ALL, HALF"),
    ] {
        let folder = with_program(&layer(sizes, results, types));
        for flags in ["", "--without tiling"] {
            folder.expect(
                &format!("check p.mlir --native --target vulkan --cases 1 {flags}"),
                0,
                "no difference",
            );
        }
    }
    let large = with_program(&layer([2048; 3], "%half", "HALF"));
    let staged = |flags: &str| {
        let lowered = large.expect(&format!("opt p.mlir --target sm_90 {flags}"), 0, "gpu.launch");
        lowered.lines().filter(|it| it.contains("memref.store") && it.contains("workgroup")).count()
    };
    assert!(staged("") == 0 && staged("--without gpu-epilogue") > 0);
}

#[test]
fn scalar_ops_keep_their_bits_on_vulkan() {
    let unary = "math.absf math.ceil math.floor math.round math.roundeven math.trunc math.sqrt math.rsqrt arith.negf \
        math.exp math.exp2 math.expm1 math.log math.log2 math.log10 math.log1p math.tanh math.erf";
    let binary = "arith.addf arith.mulf arith.divf arith.maximumf arith.minimumf arith.maxnumf arith.minnumf math.copysign math.powf";
    let integer = "arith.muli arith.minsi arith.maxui arith.shrsi arith.divsi arith.remsi arith.floordivsi arith.ceildivsi arith.ceildivui";
    let calls = |names: &str, operands: &str| {
        Vec::from_iter(names.split_whitespace().map(|it| format!("{it} {operands}")))
    };
    let floats =
        [calls(unary, "%a"), calls(binary, "%a, %b"), calls("math.fma", "%a, %b, %c")].concat();
    let specials = "0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 0.1, -7.3e-4, 10.7, 6.0e4, 1.0e-7";
    let tables = [
        (
            "f32",
            floats.clone(),
            format!(
                "{specials}, 1.0e-40, -3.0e38, 88.5, -100.0, 0x7F800000, 0xFF800000, 0x7FC00000"
            ),
        ),
        ("f16", floats[..floats.len() - 1].to_vec(), format!("{specials}, 0x7C00, 0xFC00, 0x7E00")),
        (
            "f64",
            [calls("math.exp math.expm1 math.log math.log1p", "%a"), calls("arith.divf", "%a, %b")]
                .concat(),
            format!("{specials}, 1.0e-310, 709.0, -740.0, 0x7FF0000000000000, 0x7FF8000000000000"),
        ),
        ("i8", calls(integer, "%a, %b"), "1, -1, 2, -3, 7, 100, -127".into()),
    ];
    for (ty, ops, numbers) in tables {
        let n = numbers.split(',').count();
        let (row, table) = (format!("tensor<{n}x{ty}>"), format!("tensor<{n}x{n}x{ty}>"));
        let each = |part: &dyn Fn(usize) -> String, between| {
            Vec::from_iter((0..ops.len()).map(part)).join(between)
        };
        let [scalars, tables] = [ty, &table].map(|it| each(&|_| it.into(), ", "));
        // The argument keeps the table from being worked out at compile time.
        let program = format!(
            "func.func @f(%flag: i1) -> ({tables}) {{
               %row = arith.constant dense<[{numbers}]> : {row}
               %e = tensor.empty() : {table}
               %r:{} = linalg.generic {{iterator_types = [\"parallel\", \"parallel\"], indexing_maps = [
                   affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, {}]}}
                   ins(%row, %row : {row}, {row}) outs({} : {tables}) {{
               ^bb0(%x: {ty}, %y: {ty}, {}):
                 %a = arith.select %flag, %x, %y : {ty}
                 %b = arith.select %flag, %y, %x : {ty}
                 %c = arith.select %flag, %x, %x : {ty}
                 {}
                 linalg.yield {} : {scalars}
               }} -> ({tables})
               return {} : {tables}
             }}",
            ops.len(),
            each(&|_| "affine_map<(i, j) -> (i, j)>".into(), ", "),
            each(&|_| "%e".into(), ", "),
            each(&|nth| format!("%old{nth}: {ty}"), ", "),
            each(&|nth| format!("%v{nth} = {} : {ty}", ops[nth]), "\n"),
            each(&|nth| format!("%v{nth}"), ", "),
            each(&|nth| format!("%r#{nth}"), ", "),
        );
        with_program(&program).expect(
            "check p.mlir --native --target vulkan --cases 1 --no-rules",
            0,
            "no difference",
        );
        assembled(&program, "sm_80", "--no-rules");
    }
}

#[test]
fn a_missing_barrier_or_wait_is_found() {
    let folder = with_program(&softmax(3, 70));
    let lowered = folder.expect("opt p.mlir --target sm_90 --fast-math", 0, "gpu.barrier");
    std::fs::write(folder.0.path().join("whole.mlir"), &lowered).unwrap();
    std::fs::write(folder.0.path().join("racy.mlir"), lowered.replacen("gpu.barrier", "", 1))
        .unwrap();
    folder.expect("check p.mlir whole.mlir --fast-math --cases 1", 0, "no difference");
    folder.expect("check p.mlir racy.mlir --fast-math --cases 1", 1, "data race");

    let force = "(Force (Scheduled (KernelSchedule _ 16 1 2 0 2 32 1 0 0 0 0) _))";
    let folder = Folder::with(&[
        ("p.mlir", &product("2x4xf32", "4x4xf32", "2x4xf32", PLAIN)),
        ("r.egg", force),
    ]);
    let lowered = folder.expect(
        "opt p.mlir --target sm_90 --rules r.egg --without tiling",
        0,
        "device_async_wait",
    );
    let hasty = Vec::from_iter(lowered.lines().filter(|line| !line.contains("device_async_wait")));
    std::fs::write(folder.0.path().join("hasty.mlir"), hasty.join("\n")).unwrap();
    folder.expect("check p.mlir hasty.mlir --cases 1", 1, "differs");
}

#[test]
fn a_large_product_uses_tensor_cores_and_asynchronous_copies() {
    let large = product("4096x4096xf16", "4096x4096xf16", "4096x4096xf32", PLAIN);
    for target in ["sm_80", "sm_90"] {
        let ptx = assembled(&large, target, "--fast-math");
        for part in ["wmma.mma.sync", ".shared", "cp.async.cg.shared.global"] {
            assert!(ptx.contains(part), "{target} lacks {part}");
        }
    }
    assert!(
        assembled(&large, "sm_90a", "--fast-math")
            .contains("wgmma.mma_async.sync.aligned.m64n256k16")
    );
    let exact = assembled(&large, "sm_90", "");
    assert!(!exact.contains("wmma") && !exact.contains("fma.rn.f32"), "the sum must keep its bits");
}

#[test]
fn a_product_of_f32_moves_whole_chunks_and_fuses_its_sums() {
    let ptx = assembled(&layer([2048; 3], "%sums", "ALL"), "sm_90", "--fast-math");
    for part in ["fma.rn.f32", "ld.shared.v4", "st.global.v4"] {
        assert!(ptx.contains(part), "it lacks {part}");
    }
    assert!(!ptx.contains("mul.rn.f32"));
}

#[test]
fn softmax_layer_norm_and_attention_are_one_kernel_each() {
    for (program, flags, buffers) in [
        (softmax(4096, 1024), "", 2),
        (softmax(4096, 1024), "--fast-math", 2),
        (layer_norm(4096, 1024), "", 2),
        (layer_norm(4096, 1024), "--fast-math", 2),
        (attention(42, 300, 24), "", 4),
        (attention(16384, 4096, 64), "--fast-math", 4),
        (attention(65536, 4096, 64), "--fast-math", 4),
    ] {
        let plan = plan(&assembled(&program, "sm_90", flags));
        let count = |name: &str| plan[name].as_array().unwrap().len();
        assert_eq!([count("launches"), count("buffers")], [1, buffers], "{flags}: {plan}");
    }
}

#[test]
fn what_a_kernel_cannot_hold_is_refused() {
    let sine = with_program(&DIFFERENCE.replace("arith.subf %a, %b", "math.sin %a"));
    let printed = sine.expect(
        "opt p.mlir --target sm_90 --emit ptx",
        2,
        "`math.sin` is not supported on f32",
    );
    assert!(printed.contains("p.mlir:2:"), "{printed}");
    let complex =
        with_program(&product("4x4xcomplex<f32>", "4x4xcomplex<f32>", "4x4xcomplex<f32>", PLAIN));
    complex.expect("opt p.mlir --target vulkan", 2, "in a GPU kernel, which is not supported");
    with_program(DIFFERENCE).expect(
        "opt p.mlir --target avx2 --emit ptx",
        2,
        "PTX needs --target sm_80, sm_90 or sm_90a",
    );

    let target = sine.expect("target vulkan", 0, "\"workgroup_threads\": 128");
    let folder = Folder::with(&[
        ("t.json", &target),
        ("odd.json", &target.replace("\"workgroup_threads\": 128", "\"workgroup_threads\": 100")),
    ]);
    assert_eq!(folder.expect("target t.json", 0, ""), target);
    folder.expect("target odd.json", 2, "`gpu.workgroup_threads` must be");
}
