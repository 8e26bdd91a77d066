//! The comparison that every other test relies on must itself catch wrong lowerings.

use nestegg::testing::{Pins, Tolerance, cases};
use nestegg::{Module, RunOptions};

const ORIGINAL: &str = "
func.func @f(%t: tensor<2xf32> {bufferization.writable = false}) -> (tensor<2xf32>, tensor<2xf32>) {
  return %t, %t : tensor<2xf32>, tensor<2xf32>
}";

const LOWERED: &str = "
func.func @f(%t: memref<2xf32>) -> (memref<2xf32>, memref<2xf32>) {
  %a = memref.alloc() : memref<2xf32>
  %b = memref.alloc() : memref<2xf32>
  memref.copy %t, %a : memref<2xf32> to memref<2xf32>
  memref.copy %t, %b : memref<2xf32> to memref<2xf32>
  return %a, %b : memref<2xf32>, memref<2xf32>
}";

fn check(lowered: &str) -> nestegg::Result<(u64, u64)> {
    let (original, lowered) =
        (Module::parse("a.mlir", ORIGINAL)?, Module::parse("b.mlir", lowered)?);
    let cases = cases(original.function(None)?, &Pins::default(), 1, &RunOptions::default())?;
    let outcome = cases[0].check(lowered.function(None)?, Tolerance::Exact)?;
    Ok((outcome.bytes_allocated, outcome.bytes_copied))
}

#[test]
fn a_right_lowering_passes_and_is_counted() {
    assert_eq!(check(LOWERED).unwrap(), (16, 16));
}

#[test]
fn each_breach_is_named() {
    let negate = "%i = arith.constant 1 : index
        %x = memref.load %b[%i] : memref<2xf32>
        %y = arith.negf %x : f32
        memref.store %y, %b[%i] : memref<2xf32>
        return";
    let larger = "%big = memref.alloc() : memref<3xf32>
        %b = memref.reinterpret_cast %big to offset: [0], sizes: [2], strides: [1] : memref<3xf32> to memref<2xf32> //";
    for (right, wrong, cause) in [
        ("return %a, %b", "return %a, %a", "result 1 is not a whole allocation of its own"),
        ("return %a, %b", "return %t, %b", "result 0 is not a whole allocation of its own"),
        ("%b = memref.alloc()", larger, "result 1 is not a whole allocation of its own"),
        ("copy %t, %b", "copy %a, %t", "argument 0 is read-only"),
        ("copy %t, %b", "copy %t, %a", "result 1 has ? for"),
        ("return", negate, "at element 1"),
        ("return", "%c = memref.alloc() : memref<f32>\nreturn", "leak"),
    ] {
        let message = check(&LOWERED.replace(right, wrong)).unwrap_err().to_string();
        assert!(message.contains(cause), "{wrong}: {message}");
    }
}
