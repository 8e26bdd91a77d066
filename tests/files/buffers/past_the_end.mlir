// ERROR: `pcf.write_slice` reaches outside
// ERROR: past_the_end.mlir:8:5
// The slice ends at 10, in a tensor of 8: a located error.
func.func @f(%t: tensor<4xf32>, %init: tensor<8xf32>) -> tensor<8xf32> {
  %c1 = arith.constant 1 : index
  %r = pcf.loop scope(#pcf.sequential) count(%c1) execute(%ref = %init)[%id: index]
      : (!pcf.sref<8xf32, sync(#pcf.sequential)>) -> (tensor<8xf32>) {
    pcf.write_slice %t into %ref[6] [4] [1] : tensor<4xf32> into !pcf.sref<8xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %r : tensor<8xf32>
}

// -----

// ERROR: `pcf.read_slice` reaches outside
func.func @read(%init: tensor<8xf32>) -> tensor<8xf32> {
  %c1 = arith.constant 1 : index
  %r = pcf.loop scope(#pcf.sequential) count(%c1) execute(%ref = %init)[%id: index]
      : (!pcf.sref<8xf32, sync(#pcf.sequential)>) -> (tensor<8xf32>) {
    %t = pcf.read_slice %ref[2] [4] [2] : !pcf.sref<8xf32, sync(#pcf.sequential)> to tensor<4xf32>
    pcf.write_slice %t into %ref[0] [4] [1] : tensor<4xf32> into !pcf.sref<8xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %r : tensor<8xf32>
}
