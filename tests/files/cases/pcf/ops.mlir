// The PCF ops that the fusion cases do not reach.

// Scratch from the initializer is written, read back in part, and published.
func.func @initializer_scratch(%init: tensor<8xf32>, %src: tensor<8xf32>) -> tensor<8xf32> {
  %r = pcf.generic scope(#pcf.sequential)
    initialize {
      %s = pcf.alloc() : !pcf.sref<8xf32, #pcf.sequential>
      pcf.yield %s : !pcf.sref<8xf32, #pcf.sequential>
    } -> (%scratch: !pcf.sref<8xf32, #pcf.sequential>)
    execute(%ref = %init)[%id: index, %n: index] : (!pcf.sref<8xf32, sync(#pcf.sequential)>) -> (tensor<8xf32>) {
    pcf.write_slice %src into %scratch[0] [8] [1] : tensor<8xf32> into !pcf.sref<8xf32, #pcf.sequential>
    %part = pcf.read_slice %scratch[3] [4] [1] : !pcf.sref<8xf32, #pcf.sequential> to tensor<4xf32>
    pcf.write_slice %part into %ref[%id] [4] [2] : tensor<4xf32> into !pcf.sref<8xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %r : tensor<8xf32>
}

// A true condition returns early.
func.func @early_return(%out: memref<8xf32>, %x: f32, %stop: i1) {
  pcf.generic scope(#pcf.sequential)
    execute[%id: index, %n: index] {
    memref.store %x, %out[%id] : memref<8xf32>
    pcf.br.cond_return %stop ^rest
  ^rest:
    memref.store %x, %out[%n] : memref<8xf32>
    pcf.return
  }
  return
}

func.func @vector_slices(%init: tensor<32xf32>) -> tensor<32xf32> {
  %c4 = arith.constant 4 : index
  %r = pcf.loop scope(#pcf.sequential) count(%c4)
    execute(%ref = %init)[%i: index] : (!pcf.sref<32xf32, sync(#pcf.sequential)>) -> (tensor<32xf32>) {
    %o = affine.apply affine_map<(d) -> (d * 8)>(%i)
    %v = pcf.read_slice %ref[%o] [8] [1] : !pcf.sref<32xf32, sync(#pcf.sequential)> to vector<8xf32>
    %w = arith.mulf %v, %v : vector<8xf32>
    pcf.write_slice %w into %ref[%o] [8] [1] : vector<8xf32> into !pcf.sref<32xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %r : tensor<32xf32>
}

// The store goes through the escape hatch, and the old %init is still needed afterwards.
func.func @escape_hatch(%init: tensor<8xf32>, %x: f32) -> (tensor<8xf32>, f32) {
  %c2 = arith.constant 2 : index
  %r = pcf.generic scope(#pcf.sequential)
    execute(%ref = %init)[%id: index, %n: index] : (!pcf.sref<8xf32, #pcf.sequential>) -> (tensor<8xf32>) {
    %m = pcf.get_memref %ref[2] [4] [1] : !pcf.sref<8xf32, #pcf.sequential> to memref<4xf32, strided<[?], offset: ?>>
    memref.store %x, %m[%id] : memref<4xf32, strided<[?], offset: ?>>
    pcf.return
  }
  %old = tensor.extract %init[%c2] : tensor<8xf32>
  return %r, %old : tensor<8xf32>, f32
}
