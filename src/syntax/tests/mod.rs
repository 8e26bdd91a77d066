//! Round trips, against MLIR itself where it knows the ops.

mod named;
mod refusals;

use crate::Module;
use crate::ir::{Op, OpKind};
use crate::native::tools;
use std::io::Write;

macro_rules! samples {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../tests/syntax/", $name)))),*]
    };
}
use samples;

const UPSTREAM: [(&str, &str); 8] = samples!(
    "attributes.mlir",
    "buffers.mlir",
    "control.mlir",
    "front_ends.mlir",
    "rare.mlir",
    "scalars.mlir",
    "tensors.mlir",
    "gpu.mlir"
);
/// Written just as they are printed.
const PRINTED: [(&str, &str); 3] = samples!("iree.mlir", "kernel.loom", "loops.loom");

fn parse(text: &str) -> Module {
    Module::parse("test", text).unwrap_or_else(|error| panic!("{error}"))
}

fn format(text: &str) -> String {
    Module::format("test", text).unwrap_or_else(|error| panic!("{error}")).to_string()
}

/// The program as `mlir-opt` understands it, in generic form.
fn upstream(text: &str) -> String {
    printed_upstream(text, &["--mlir-print-op-generic"])
}

fn printed_upstream(text: &str, flags: &[&str]) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let mut command = tools::find("mlir-opt").unwrap();
    command.arg("--allow-unregistered-dialect").args(flags);
    let output = tools::run(command.arg(file.path())).unwrap_or_else(|error| panic!("{error}"));
    String::from_utf8(output).unwrap()
}

fn assert_same(found: &str, wanted: &str) {
    for (found, wanted) in found.lines().zip(wanted.lines()) {
        assert_eq!(found, wanted);
    }
    assert_eq!(found.lines().count(), wanted.lines().count());
}

/// MLIR reads back the same program from either form, whichever form nestegg read.
fn assert_round_trip(text: &str) {
    let wanted = upstream(text);
    for module in [parse(text), parse(&wanted)] {
        let printed = module.to_string();
        assert_same(&upstream(&printed), &wanted);
        assert_same(&upstream(&module.generic().to_string()), &wanted);
        assert_same(&format(&printed), &printed);
        let is_generic = |kind: &OpKind| printed.contains(&format!("\"{}\"(", kind.name()));
        assert_eq!(OpKind::all().find(is_generic), None);
    }
}

#[test]
fn upstream_reads_back_the_same_programs() {
    UPSTREAM.iter().for_each(|(_, text)| assert_round_trip(text));
}

#[test]
fn locations_change_nothing() {
    for (_, text) in UPSTREAM {
        let located = printed_upstream(text, &["--mlir-print-debuginfo"]);
        assert_same(&format(&located), &format(&printed_upstream(text, &[])));
    }
}

#[test]
fn printed_programs_come_back_as_they_are() {
    for (_, text) in PRINTED {
        assert_same(&format(text), text);
        let module = parse(text);
        assert_same(&format(&module.generic().to_string()), &module.to_string());
    }
}

#[test]
fn the_samples_hold_every_op() {
    let named = named::program();
    let texts = UPSTREAM.iter().chain(&PRINTED).map(|(_, text)| *text).chain([&*named]);
    let modules: Vec<Module> = texts.map(parse).collect();
    let is_missing = |&kind: &OpKind| !modules.iter().any(|it| it.root.any(&|op: &Op| op.is(kind)));
    let missing: Vec<_> = OpKind::all().filter(is_missing).map(OpKind::name).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for (_, text) in UPSTREAM.iter().chain(&PRINTED) {
        let saved = text.replace("  ", "\t").replace('\n', " // ∑ größe\r\n");
        assert_same(&format(&format!("\u{feff}{}", saved.trim_end())), &format(text));
    }
}

#[test]
fn newer_spellings_are_printed_as_in_22() {
    let operands = "ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>";
    let printed = format(&format!(
        "func.func @f(%t: tensor<4xf32>, %n: index, %v: vector<4xi8>, %z: vector<i8>) {{
          %u = arith.extui %v nneg : vector<4xi8> to vector<4xi32>
          %s:2 = vector.scan <add>, %v, %z reduction_dim = 0, inclusive = true : vector<4xi8>, vector<i8>
          %m = memref.alloc() alignment = 64 : memref<4xf32>
          %x = memref.load %m[%n] alignment(4) nontemporal(true) : memref<4xf32>
          %a = bufferization.alloc_tensor() <{{memory_space = 1 : i64}}> : tensor<4xf32>
          %b = linalg.elementwise <exp> {operands}
          %c = linalg.elementwise <sin> {operands}
          return
        }}"
    ));
    upstream(&printed);
    for wanted in [
        "memref.alloc() {alignment = 64 : i64}",
        "{alignment = 4 : i64, nontemporal = true}",
        "alloc_tensor() {memory_space = 1 : i64}",
        "kind=#linalg.elementwise_kind<exp> ins",
        "= math.sin %arg",
        "arith.extui %arg2 :",
        "{inclusive = true, reduction_dim = 0 : i64}",
    ] {
        assert!(printed.contains(wanted), "no {wanted} in {printed}");
    }
}

#[test]
fn what_a_form_cannot_spell_is_printed_generically() {
    let printed = format(
        r#"func.func @f(%x: f32, %m: memref<f32>) {
          %0 = "arith.negf"(%x) <{unheard_of}> : (f32) -> f32
          %1 = "gpu.subgroup_reduce"(%x) <{op = #gpu<all_reduce_op add>, cluster_stride = 2 : i32}> : (f32) -> f32
          "linalg.fill"(%x, %m) <{operandSegmentSizes = array<i32: 1, 1>}> ({
          ^bb0(%in: f32, %out: f32):
            linalg.yield %out : f32
          }) : (f32, memref<f32>) -> ()
          return
        }"#,
    );
    for kept in ["<{unheard_of}>", "cluster_stride = 2", "linalg.yield %arg3"] {
        assert!(printed.contains(kept), "no {kept} in {printed}");
    }
}

#[test]
fn blobs_are_found_in_every_section_and_nowhere_else() {
    let printed = format(
        r#"{-# dialect_resources: {builtin: {first: "0x0100000011"}} #-}
        "other.op"() {a = dense_resource<first> : tensor<1xi8>, b = dense_resource<second> : tensor<1xi8>,
          c = "http://"} : () -> () {-# dialect_resources: {builtin: {second: "0x0100000022"}} #-}
        "other.op"() {d = "{-#", e = #other.tag<{-#}>} : () -> () // {-#"#,
    );
    for kept in [r#"first: "0x0100000011""#, r#"second: "0x0100000022""#] {
        assert!(printed.contains(kept), "no {kept} in {printed}");
    }
    assert_eq!(format(&printed), printed);
}

#[test]
fn a_pcf_loop_has_no_leading_arguments_whatever_its_attributes_say() {
    let printed = format(
        "func.func @f(%n: index) {
          pcf.loop scope(#pcf.sequential) count(%n) execute[%i: index] {
            pcf.return
          } {num_leading_args = 2}
          return
        }",
    );
    for wanted in ["count(%arg0) execute[%arg1: index] {", "} {num_leading_args = 2 : i64}"] {
        assert!(printed.contains(wanted), "no {wanted} in {printed}");
    }
}

#[test]
fn large_constants_keep_their_bits() {
    let numbers = (0..300_u32).map(|n| format!("0x{:X}", n.wrapping_mul(0x9E37_79B9)));
    let list = numbers.collect::<Vec<_>>().join(", ");
    let text = format!("%0 = arith.constant dense<[{list}]> : tensor<300xf32>");
    assert!(format(&text).contains("dense<\"0x00000000B979379E"));
    assert_round_trip(&text);
    assert_round_trip(&format!(
        "%0 = \"other.op\"() {{a = [{} : f32]}} : () -> i1",
        list.replace(',', " : f32,")
    ));
}
