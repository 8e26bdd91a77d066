// NO-RUN: results keep MLIR's convention, not nestegg's.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize)'
// ORDER: %arg0: tensor<8xf32> ; bufferization.to_buffer ; memref.copy ; bufferization.to_tensor
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries})'
// HAS: -> memref<4xf32, strided<[?], offset: ?>>
// NOT: memref.alloc
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map})'
// HAS: (%arg0: memref<8xf32>
// HAS: -> memref<4xf32> {
func.func @layouts(%t: tensor<8xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<8xf32>
  %r = tensor.extract_slice %u[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries test-analysis-only print-conflicts})'
// ORDER: C_0[DEF: bbArg 0] ; tensor.insert ; C_0[CONFL-WRITE: 1] ; ["none", "false", "none"] ; ["true", "none"] ; C_0[READ: 0]
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{print-conflicts})'
// ERROR: needs `test-analysis-only`
func.func @conflict(%t: tensor<16xindex>, %i: index) -> index {
  %u = tensor.insert %i into %t[%i] : tensor<16xindex>
  %new = tensor.extract %u[%i] : tensor<16xindex>
  %old = tensor.extract %t[%new] : tensor<16xindex>
  return %old : index
}

// -----

// NO-RUN: results keep MLIR's convention, not nestegg's.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize)'
// ERROR: needs allow-return-allocs-from-loops
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{allow-return-allocs-from-loops})'
// HAS: scf.yield
func.func @grows(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<?xf32> {
    %next = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// -----

// The offset comes after the fill, which therefore moves down.
// OPT: --pass-pipeline='builtin.module(eliminate-empty-tensors)'
// NOT: tensor.empty
// ORDER: arith.addi ; tensor.extract_slice ; linalg.fill
// OPT: --pass-pipeline='builtin.module(empty-tensor-to-alloc-tensor)'
// HAS: bufferization.alloc_tensor() : tensor<4xf32>
func.func @empty(%t: tensor<64xf32>, %x: f32, %i: index) -> tensor<64xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %f = linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %at = arith.addi %i, %i : index
  %r = tensor.insert_slice %f into %t[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
  return %r : tensor<64xf32>
}
