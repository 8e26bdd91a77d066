// SCALARS: true | false
// OPT: --pass-pipeline='builtin.module(func.func(ownership-based-buffer-deallocation))'
// HAS @either: bufferization.clone
// HAS @caller: bufferization.dealloc
// OPT: --pass-pipeline='builtin.module(func.func(ownership-based-buffer-deallocation), buffer-deallocation-simplification)'
// NOT @either: bufferization.dealloc
// OPT: --pass-pipeline='builtin.module(ownership-based-buffer-deallocation, bufferization-lower-deallocations)'
// NOT: bufferization.dealloc
// HAS: bufferization.clone
// OPT: --pass-pipeline='builtin.module(buffer-deallocation-pipeline, convert-bufferization-to-memref)'
// NOT: bufferization.
// COUNT @caller 1: memref.dealloc
// OPT: --pass-pipeline='builtin.module(buffer-deallocation-pipeline{private-function-dynamic-ownership})'
// NOT: bufferization.
// HAS @either: -> (memref<4xf32>, i1)
// ORDER @caller: scf.if ; memref.dealloc
// OPT: --pass-pipeline='builtin.module(func.func(buffer-hoisting), buffer-deallocation-pipeline)'
// ORDER @either: memref.alloc ; scf.if
// OPT: --pass-pipeline='builtin.module(func.func(promote-buffers-to-stack))'
// NOT: memref.alloca
// OPT: --pass-pipeline='builtin.module(buffer-results-to-out-params{add-result-attr}, buffer-deallocation-pipeline)'
// HAS @either: {bufferize.result})
// HAS @caller: memref.alloc
func.func private @either(%m: memref<4xf32>, %new: i1) -> memref<4xf32> {
  %r = scf.if %new -> memref<4xf32> {
    %a = memref.alloc() : memref<4xf32>
    memref.copy %m, %a : memref<4xf32> to memref<4xf32>
    scf.yield %a : memref<4xf32>
  } else {
    scf.yield %m : memref<4xf32>
  }
  return %r : memref<4xf32>
}

func.func @caller(%m: memref<4xf32>, %new: i1) -> f32 {
  %c2 = arith.constant 2 : index
  %r = call @either(%m, %new) : (memref<4xf32>, i1) -> memref<4xf32>
  %x = memref.load %r[%c2] : memref<4xf32>
  return %x : f32
}

// -----

// OPT: --pass-pipeline='builtin.module(func.func(buffer-loop-hoisting))'
// ORDER: memref.alloc ; memref.alloc ; scf.for
// ALLOCATES: 2064
// OPT: --pass-pipeline='builtin.module(func.func(promote-buffers-to-stack))'
// COUNT 1: memref.alloca
// OPT: --pass-pipeline='builtin.module(func.func(promote-buffers-to-stack{max-alloc-size-in-bytes=2048}))'
// COUNT 2: memref.alloca
// NOT: memref.dealloc
// OPT: --pass-pipeline='builtin.module(func.func(optimize-allocation-liveness))'
// ORDER: memref.load ; memref.dealloc ; scf.for
func.func @scratch(%m: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %large = memref.alloc() : memref<512xf32>
  memref.store %x, %large[%c4] : memref<512xf32>
  %y = memref.load %large[%c4] : memref<512xf32>
  scf.for %i = %c0 to %c4 step %c1 {
    %small = memref.alloc() : memref<4xf32>
    memref.copy %m, %small : memref<4xf32> to memref<4xf32>
    memref.store %y, %small[%i] : memref<4xf32>
    memref.copy %small, %m : memref<4xf32> to memref<4xf32>
    memref.dealloc %small : memref<4xf32>
  }
  memref.dealloc %large : memref<512xf32>
  return
}

// -----

// SHAPES: 3 | 5
// OPT: --pass-pipeline='builtin.module(drop-equivalent-buffer-results)'
// HAS @both: ) -> memref<?xf32> {
// OPT: --pass-pipeline='builtin.module(drop-equivalent-buffer-results, buffer-results-to-out-params{hoist-dynamic-allocs})'
// NOT @both: memref.alloc
// COUNT @both 1: memref.copy
// ORDER @caller: memref.dim ; memref.alloc ; call
// OPT: --pass-pipeline='builtin.module(buffer-results-to-out-params)'
// ERROR: does not follow from the arguments
func.func private @both(%m: memref<?xf32>) -> (memref<?xf32>, memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  %a = memref.alloc(%n) : memref<?xf32>
  memref.copy %m, %a : memref<?xf32> to memref<?xf32>
  return %m, %a : memref<?xf32>, memref<?xf32>
}

func.func @caller(%m: memref<?xf32>) -> (f32, f32) {
  %c2 = arith.constant 2 : index
  %r:2 = call @both(%m) : (memref<?xf32>) -> (memref<?xf32>, memref<?xf32>)
  %x = memref.load %r#0[%c2] : memref<?xf32>
  %y = memref.load %r#1[%c2] : memref<?xf32>
  return %x, %y : f32, f32
}

// -----

// A result is computed where the caller wants it.
// NO-RUN
// OPT: --out-params
// HAS: %arg1: memref<2x8xf32>) {
// NOT: memref.alloc
// NOT: memref.copy
func.func @negated(%in: memref<16xf32>) -> memref<2x8xf32> {
  %flat = memref.alloc() : memref<16xf32>
  linalg.map { arith.negf } ins(%in : memref<16xf32>) outs(%flat : memref<16xf32>)
  %r = memref.expand_shape %flat [[0, 1]] output_shape [2, 8] : memref<16xf32> into memref<2x8xf32>
  return %r : memref<2x8xf32>
}

// -----

// The size of the second allocation is not known before the branch, and the third stays in its block.
// SCALARS: 0 3 | 1 3
// OPT: --pass-pipeline='builtin.module(func.func(buffer-hoisting))'
// ORDER: memref.alloc() : memref<4xindex> ; cf.cond_br ; memref.alloc() : memref<index> ; memref.load ; memref.alloc(% ; cf.br
func.func @across_blocks(%c: i1, %n: index) -> index {
  %c0 = arith.constant 0 : index
  cf.cond_br %c, ^fixed, ^sized
^fixed:
  %a = memref.alloc() : memref<4xindex>
  %any = memref.cast %a : memref<4xindex> to memref<?xindex>
  cf.br ^end(%any : memref<?xindex>)
^sized:
  %cell = memref.alloc() : memref<index>
  memref.store %n, %cell[] : memref<index>
  %size = memref.load %cell[] : memref<index>
  %b = memref.alloc(%size) : memref<?xindex>
  cf.br ^end(%b : memref<?xindex>)
^end(%m: memref<?xindex>):
  %r = memref.dim %m, %c0 : memref<?xindex>
  return %r : index
}

// -----

// OPT: --pass-pipeline='builtin.module(func.func(promote-buffers-to-stack))'
// COUNT 1: memref.alloca
// OPT: --pass-pipeline='builtin.module(func.func(promote-buffers-to-stack{max-rank-of-allocated-memref=2}))'
// COUNT 2: memref.alloca
// COUNT 1: memref.alloc(
// SCALARS: 3
func.func @sized_by_ranks(%m: memref<2x3xf32>, %n: index) {
  %rank = memref.rank %m : memref<2x3xf32>
  %shape = memref.alloc(%rank) : memref<?xindex>
  %square = memref.alloc(%rank, %rank) : memref<?x?xindex>
  %any = memref.alloc(%n) : memref<?xindex>
  return
}
