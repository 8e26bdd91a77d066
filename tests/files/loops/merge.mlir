// The second loop reads an element that the first one's first trip writes, so that load cannot run before both.
// OPT: --without loops-raising
// OPT: --without loops-raising --scramble 1
// OPT: --without loops-raising --scramble 2
func.func @merged_then_hoisted(%a: memref<64xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 64 : index
  scf.for %i = %c0 to %n step %c1 {
    %old = memref.load %a[%i] : memref<64xf32>
    %new = arith.addf %old, %x : f32
    memref.store %new, %a[%i] : memref<64xf32>
  }
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f32 {
    %first = memref.load %a[%c0] : memref<64xf32>
    %t = arith.mulf %s, %x : f32
    %u = arith.addf %t, %first : f32
    scf.yield %u : f32
  }
  return %r : f32
}
