// A tensor of unknown rank keeps its elements when the tensor that it was cast from is updated.
// SCALARS: 0 1.5 | 1 1.5
func.func private @first_size(%u: tensor<*xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %rank = tensor.rank %u : tensor<*xf32>
  %size = tensor.dim %u, %c0 : tensor<*xf32>
  return %rank, %size : index, index
}
func.func private @same(%u: tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %c0 = arith.constant 0 : index
  %shape = arith.constant dense<[3, 2]> : tensor<2xindex>
  %unknown = tensor.cast %shape : tensor<2xindex> to tensor<?xindex>
  %reshaped = tensor.reshape %u(%unknown) : (tensor<*xf32>, tensor<?xindex>) -> tensor<*xf32>
  return %u, %reshaped : tensor<*xf32>, tensor<*xf32>
}
func.func @f(%t: tensor<6xf32>, %m: tensor<2x3xf32>, %c: i1, %x: f32) -> (tensor<6xf32>, tensor<6xf32>, tensor<3x2xf32>, index, index) {
  %c1 = arith.constant 1 : index
  %a = tensor.cast %t : tensor<6xf32> to tensor<*xf32>
  %b = tensor.cast %m : tensor<2x3xf32> to tensor<*xf32>
  %updated = tensor.insert %x into %t[%c1] : tensor<6xf32>
  %u = arith.select %c, %a, %b : tensor<*xf32>
  %rank, %size = call @first_size(%u) : (tensor<*xf32>) -> (index, index)
  %v:2 = call @same(%u) : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  %shape = arith.constant dense<6> : tensor<1xindex>
  %flat = tensor.reshape %v#0(%shape) : (tensor<*xf32>, tensor<1xindex>) -> tensor<6xf32>
  %tall = tensor.cast %v#1 : tensor<*xf32> to tensor<3x2xf32>
  %again = tensor.insert %x into %flat[%rank] : tensor<6xf32>
  return %updated, %again, %tall, %rank, %size : tensor<6xf32>, tensor<6xf32>, tensor<3x2xf32>, index, index
}

// -----

// A clone, and a tensor, keep what the memref held.
func.func @f(%m: memref<2x3xf32>, %x: f32) -> (f32, f32) {
  %c1 = arith.constant 1 : index
  %unranked = memref.cast %m : memref<2x3xf32> to memref<*xf32>
  %clone = bufferization.clone %unranked : memref<*xf32> to memref<*xf32>
  %tensor = bufferization.to_tensor %unranked : memref<*xf32> to tensor<*xf32>
  memref.store %x, %m[%c1, %c1] : memref<2x3xf32>
  %ranked = memref.cast %clone : memref<*xf32> to memref<2x3xf32>
  %a = memref.load %ranked[%c1, %c1] : memref<2x3xf32>
  %t = tensor.cast %tensor : tensor<*xf32> to tensor<2x3xf32>
  %b = tensor.extract %t[%c1, %c1] : tensor<2x3xf32>
  return %a, %b : f32, f32
}

// -----

// ERROR: cannot be bufferized on a tensor of unknown rank
func.func @f(%u: tensor<*xf32>) -> tensor<*xf32> {
  %r = arith.addf %u, %u : tensor<*xf32>
  return %r : tensor<*xf32>
}
