// The writes cover the result, so the producer is left only inside.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-producers)
// ORDER: pcf.loop ; math.absf ; pcf.write_slice
// COUNT 1: math.absf
// NOT: pcf.read_slice
// OPT: --scramble 1
// OPT:
func.func @producer(%x: tensor<16xf32>) -> tensor<16xf32> {
  %init = linalg.abs ins(%x : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %old = pcf.read_slice %ref[%at] [4] [1] : !pcf.sref<16xf32, sync(#pcf.sequential)> to tensor<4xf32>
    %t = linalg.negf ins(%old : tensor<4xf32>) outs(%old : tensor<4xf32>) -> tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// The producer shows through where nothing is written.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-producers)
// ORDER: math.absf ; pcf.loop ; math.absf
// OPT: --scramble 1
// OPT:
func.func @partial_producer(%x: tensor<16xf32>) -> tensor<16xf32> {
  %init = linalg.abs ins(%x : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  %count = arith.constant 2 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %old = pcf.read_slice %ref[%at] [4] [1] : !pcf.sref<16xf32, sync(#pcf.sequential)> to tensor<4xf32>
    %t = linalg.negf ins(%old : tensor<4xf32>) outs(%old : tensor<4xf32>) -> tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// An iteration reads what the one before it wrote.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-producers)
// HAS: pcf.read_slice
// COUNT 1: linalg.abs
// OPT: --scramble 1
// OPT:
func.func @no_producer_under_overlap(%x: tensor<16xf32>) -> tensor<16xf32> {
  %init = linalg.abs ins(%x : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 3)>(%i)
    %old = pcf.read_slice %ref[%at] [4] [1] : !pcf.sref<16xf32, sync(#pcf.sequential)> to tensor<4xf32>
    %t = linalg.negf ins(%old : tensor<4xf32>) outs(%old : tensor<4xf32>) -> tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// Several writes and a read of what they wrote go through the e-graph in order.
// OPT:
// ORDER tensor: pcf.write_slice ; pcf.write_slice ; pcf.read_slice ; pcf.write_slice
// NATIVE
func.func @no_producer_after_write(%x: tensor<16xf32>) -> tensor<16xf32> {
  %init = linalg.abs ins(%x : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  %count = arith.constant 3 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %t into %ref[%i] [4] [2] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    %old = pcf.read_slice %ref[%at] [4] [1] : !pcf.sref<16xf32, sync(#pcf.sequential)> to tensor<4xf32>
    %u = linalg.negf ins(%old : tensor<4xf32>) outs(%old : tensor<4xf32>) -> tensor<4xf32>
    pcf.write_slice %u into %ref[12] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-pcf-writes)
// COUNT 1: pcf.write_slice
// COUNT 1: execute(
// OPT: --scramble 1
// OPT:
func.func @covering_writes(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 2 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 1)>(%i)
    %base = tensor.extract_slice %x[0] [8] [1] : tensor<16xf32> to tensor<8xf32>
    %inner = scf.forall (%j) in (2) shared_outs(%out = %base) -> tensor<8xf32> {
      %from = affine.apply affine_map<(j) -> (j * 4)>(%j)
      %t = tensor.extract_slice %x[%j] [4] [2] : tensor<16xf32> to tensor<4xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %t into %out[%from] [4] [1] : tensor<4xf32> into tensor<8xf32>
      }
    }
    pcf.write_slice %inner into %ref[%at] [8] [2] : tensor<8xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-pcf-writes)
// COUNT 1: pcf.write_slice
// COUNT 1: execute(
func.func @writes_over_undefined(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 2 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 1)>(%i)
    %base = tensor.empty() : tensor<8xf32>
    %inner = scf.forall (%j) in (1) shared_outs(%out = %base) -> tensor<8xf32> {
      %from = affine.apply affine_map<(j) -> (j * 4)>(%j)
      %t = tensor.extract_slice %x[%j] [4] [2] : tensor<16xf32> to tensor<4xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %t into %out[%from] [4] [1] : tensor<4xf32> into tensor<8xf32>
      }
    }
    pcf.write_slice %inner into %ref[%at] [8] [2] : tensor<8xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// Half of the inner initial tensor must reach the result too.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-pcf-writes)
// COUNT 2: pcf.write_slice
// COUNT 1: execute(
// OPT: --scramble 1
// OPT:
func.func @partial_writes(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 2 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 1)>(%i)
    %base = tensor.extract_slice %x[0] [8] [1] : tensor<16xf32> to tensor<8xf32>
    %inner = scf.forall (%j) in (1) shared_outs(%out = %base) -> tensor<8xf32> {
      %from = affine.apply affine_map<(j) -> (j * 4)>(%j)
      %t = tensor.extract_slice %x[%j] [4] [2] : tensor<16xf32> to tensor<4xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %t into %out[%from] [4] [1] : tensor<4xf32> into tensor<8xf32>
      }
    }
    pcf.write_slice %inner into %ref[%at] [8] [2] : tensor<8xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// The inner region reads what it wrote, so it keeps a result of its own.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-pcf-writes)
// COUNT 2: execute(
func.func @no_composition_of_reads(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %p = pcf.generic scope(#pcf.sequential) execute(%outer = %init)[%id: index, %n: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %count = arith.constant 4 : index
    %inner = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %x)[%i: index]
        : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
      %at = affine.apply affine_map<(i) -> (i * 3)>(%i)
      %old = pcf.read_slice %ref[%at] [4] [1] : !pcf.sref<16xf32, sync(#pcf.sequential)> to tensor<4xf32>
      %t = linalg.negf ins(%old : tensor<4xf32>) outs(%old : tensor<4xf32>) -> tensor<4xf32>
      pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
      pcf.return
    }
    pcf.write_slice %inner into %outer[0] [16] [1] : tensor<16xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<16xf32>
}

// -----

// A loop with stores and a stated policy goes through the e-graph as it is.
// HAS tensor: nestegg.unroll = 2
// ORDER tensor: memref.load ; memref.store ; memref.load ; memref.store
func.func @stores(%data: memref<9xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %c1 {
    %first = memref.load %data[%c0] : memref<9xf32>
    memref.store %first, %data[%i] : memref<9xf32>
    %again = memref.load %data[%c0] : memref<9xf32>
    %sum = arith.addf %first, %again : f32
    memref.store %sum, %data[%c0] : memref<9xf32>
  } {nestegg.unroll = 2}
  return
}

// -----

// A tile of run-time size fills a dimension of size 1.
// SCALARS: 1 | 0
func.func @tile_into_unit_dimension(%init: tensor<3x1xf32>, %n: index) -> tensor<3x1xf32> {
  %one = arith.constant 1.0 : f32
  %p = pcf.generic scope(#pcf.sequential) execute(%ref = %init)[%id: index, %count: index]
      : (!pcf.sref<3x1xf32, sync(#pcf.sequential)>) -> (tensor<3x1xf32>) {
    %t = tensor.splat %one[%n] : tensor<3x?xf32>
    pcf.write_slice %t into %ref[0, 0] [3, %n] [1, 1] : tensor<3x?xf32> into !pcf.sref<3x1xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p : tensor<3x1xf32>
}
