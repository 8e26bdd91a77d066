// Bounds and steps that are not 0 and 1, and an insert that adds a dimension.
// SCALARS: 7 | 0 | 4
// OPT: --pass-pipeline='builtin.module(iree-pcf-test-convert-forall-to-loops)'
// HAS: pcf.loop
// NOT: scf.forall
// OPT: --pass-pipeline='builtin.module(func.func(iree-pcf-test-convert-forall-to-generic-nest{num-sequential-scopes=2}))'
// COUNT 2: pcf.generic
// NOT: parallel_insert_slice
// OPT: --pass-pipeline='builtin.module(iree-pcf-test-convert-forall-to-generic-nest{num-sequential-scopes=0})'
// ERROR: takes 1 to 16
func.func @strided(%init: tensor<8x6xf32>, %row: tensor<2xf32>, %n: index) -> tensor<8x6xf32> {
  %r = scf.forall (%i, %j) = (1, 0) to (%n, 6) step (2, 3) shared_outs(%out = %init) -> tensor<8x6xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %out[%i, %j] [1, 2] [1, 1] : tensor<2xf32> into tensor<8x6xf32>
    }
  } {mapping = [#iree_codegen.local_mapping<0>, #iree_codegen.local_mapping<1>]}
  return %r : tensor<8x6xf32>
}

// -----

// A mapping onto hardware is not this pass's to undo.
// OPT: --pass-pipeline='builtin.module(iree-pcf-test-convert-forall-to-loops)'
// NOT: pcf.
func.func @mapped(%init: tensor<4xf32>, %one: tensor<1xf32>) -> tensor<4xf32> {
  %r = scf.forall (%i) in (4) shared_outs(%out = %init) -> tensor<4xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %r : tensor<4xf32>
}

// -----

// The inner loop writes part of its tile. The rest is already in the result only in the first.
// OPT: --pass-pipeline='builtin.module(iree-pcf-test-fold-forall-into-pcf-loop)'
// HAS @own_tile: pcf.generic
// NOT @own_tile: pcf.loop
// NOT @other_tile: pcf.generic
func.func @own_tile(%init: tensor<32xf32>, %pair: tensor<2xf32>) -> tensor<32xf32> {
  %r = scf.forall (%i) in (2) shared_outs(%out = %init) -> tensor<32xf32> {
    %c3 = arith.constant 3 : index
    %tile = tensor.extract_slice %out[%i] [16] [2] : tensor<32xf32> to tensor<16xf32>
    %done = pcf.loop scope(#pcf.sequential) count(%c3)
      execute(%ref = %tile)[%k: index] : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
      pcf.write_slice %pair into %ref[%k] [2] [5] : tensor<2xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
      pcf.return
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %out[%i] [16] [2] : tensor<16xf32> into tensor<32xf32>
    }
  }
  return %r : tensor<32xf32>
}

func.func @other_tile(%init: tensor<32xf32>, %tile: tensor<16xf32>, %pair: tensor<2xf32>) -> tensor<32xf32> {
  %c3 = arith.constant 3 : index
  %r = scf.forall (%i) in (2) shared_outs(%out = %init) -> tensor<32xf32> {
    %done = pcf.loop scope(#pcf.sequential) count(%c3)
      execute(%ref = %tile)[%k: index] : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
      pcf.write_slice %pair into %ref[%k] [2] [5] : tensor<2xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
      pcf.return
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %out[%i] [16] [2] : tensor<16xf32> into tensor<32xf32>
    }
  }
  return %r : tensor<32xf32>
}
