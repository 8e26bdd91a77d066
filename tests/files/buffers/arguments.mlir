// The argument is only read, and must be the same after the call.
func.func @f(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %zero = arith.constant dense<0.0> : tensor<8x8xf32>
  %empty = tensor.empty() : tensor<8x8xf32>
  %twice = linalg.add ins(%x, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) -> tensor<8x8xf32>
  %r = linalg.matmul ins(%twice, %twice : tensor<8x8xf32>, tensor<8x8xf32>) outs(%zero : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}

// -----

// An argument is written only if it is given up.
// OPT: --max-stack 0
// ALLOCATES @kept: 256
// ALLOCATES @given_up: 0
// ALLOCATES @read_only: 256
// ALLOCATES @only_read: 256
// OPT: --max-stack 0 --donate
// ALLOCATES @kept: 0
// ALLOCATES @given_up: 0
// ALLOCATES @read_only: 256
// ALLOCATES @only_read: 256
// SCALARS: 3 5
func.func @kept(%t: tensor<64xf32>, %i: index, %j: index) -> f32 {
  %one = arith.constant 1.0 : f32
  %u = tensor.insert %one into %t[%i] : tensor<64xf32>
  %r = tensor.extract %u[%j] : tensor<64xf32>
  return %r : f32
}
func.func @given_up(%t: tensor<64xf32> {bufferization.writable = true}, %i: index, %j: index) -> f32 {
  %one = arith.constant 1.0 : f32
  %u = tensor.insert %one into %t[%i] : tensor<64xf32>
  %r = tensor.extract %u[%j] : tensor<64xf32>
  return %r : f32
}
func.func @read_only(%t: tensor<64xf32> {bufferization.writable = false}, %i: index, %j: index) -> f32 {
  %one = arith.constant 1.0 : f32
  %u = tensor.insert %one into %t[%i] : tensor<64xf32>
  %r = tensor.extract %u[%j] : tensor<64xf32>
  return %r : f32
}
func.func @only_read(%t: tensor<64xf32> {bufferization.access = "read"}, %i: index, %j: index) -> f32 {
  %one = arith.constant 1.0 : f32
  %u = tensor.insert %one into %t[%i] : tensor<64xf32>
  %r = tensor.extract %u[%j] : tensor<64xf32>
  return %r : f32
}

// -----

// A stated destination is given up, also through a view. The source is not.
// OPT: --max-stack 0
// ALLOCATES: 0
// SCALARS: 1
func.func @stated(%x: tensor<4xf32>, %out: tensor<8xf32>, %i: index) -> f32 {
  %part = tensor.extract_slice %out[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %twice = arith.addf %x, %x : tensor<4xf32>
  %placed = bufferization.materialize_in_destination %twice in %part : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.extract %placed[%i] : tensor<4xf32>
  return %r : f32
}

// -----

// A private callee may write its argument, so the public function gives it a copy.
// SCALARS: 3
func.func private @set(%t: tensor<8xf32>, %i: index) -> tensor<8xf32> {
  %one = arith.constant 1.0 : f32
  %u = tensor.insert %one into %t[%i] : tensor<8xf32>
  return %u : tensor<8xf32>
}
func.func @through_a_call(%t: tensor<8xf32>, %i: index) -> f32 {
  %u = call @set(%t, %i) : (tensor<8xf32>, index) -> tensor<8xf32>
  %r = tensor.extract %u[%i] : tensor<8xf32>
  return %r : f32
}
