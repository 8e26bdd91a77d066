func.func @add(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.addf %a, %b : tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @given_up(%a: tensor<4xf32> {bufferization.writable = true}, %b: tensor<4xf32>, %c: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %sum = arith.addf %a, %b : tensor<4xf32>
  %r = bufferization.materialize_in_destination %b in %c : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %sum, %r : tensor<4xf32>, tensor<4xf32>
}

func.func @gather(%from: memref<?xf32, strided<[?], offset: ?>>, %to: memref<?xf32>, %t: tensor<1xf32>) -> f32 {
  linalg.copy ins(%from : memref<?xf32, strided<[?], offset: ?>>) outs(%to : memref<?xf32>)
  %c0 = arith.constant 0 : index
  %first = tensor.extract %t[%c0] : tensor<1xf32>
  return %first : f32
}

func.func @scale(%x: tensor<?xcomplex<f32>>, %by: complex<f32>, %n: index) -> (tensor<?xcomplex<f32>>, complex<f32>) {
  %one = index.constant 1
  %size = index.sub %n, %one
  %empty = tensor.empty(%size) : tensor<?xcomplex<f32>>
  %r = linalg.map ins(%x : tensor<?xcomplex<f32>>) outs(%empty : tensor<?xcomplex<f32>>) (%z: complex<f32>, %unused: complex<f32>) {
    %product = complex.mul %z, %by : complex<f32>
    linalg.yield %product : complex<f32>
  }
  %conjugate = complex.conj %by : complex<f32>
  return %r, %conjugate : tensor<?xcomplex<f32>>, complex<f32>
}
