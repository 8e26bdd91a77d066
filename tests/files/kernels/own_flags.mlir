// A flag allows its own change and no other. Contraction takes the flag of both ops.
// HAS @fast: math.fma
// HAS @fast: vector.shuffle
// NOT @reordered: math.fma
// HAS @reordered: vector.shuffle
// NOT @contracted: vector.shuffle
// NOT @half_contracted: math.fma
// NOT @plain: math.fma
// NOT @plain: vector.shuffle
func.func @fast(%x: tensor<256xf32>, %y: tensor<256xf32>, %z: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x, %y : tensor<256xf32>, tensor<256xf32>) outs(%z : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %p = arith.mulf %a, %b fastmath<fast> : f32
    %s = arith.addf %sum, %p fastmath<fast> : f32
    linalg.yield %s : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
func.func @reordered(%x: tensor<256xf32>, %y: tensor<256xf32>, %z: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x, %y : tensor<256xf32>, tensor<256xf32>) outs(%z : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %p = arith.mulf %a, %b : f32
    %s = arith.addf %sum, %p fastmath<reassoc> : f32
    linalg.yield %s : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
func.func @contracted(%x: tensor<256xf32>, %y: tensor<256xf32>, %z: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x, %y : tensor<256xf32>, tensor<256xf32>) outs(%z : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %p = arith.mulf %a, %b fastmath<contract> : f32
    %s = arith.addf %sum, %p fastmath<contract> : f32
    linalg.yield %s : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
func.func @half_contracted(%x: tensor<256xf32>, %y: tensor<256xf32>, %z: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x, %y : tensor<256xf32>, tensor<256xf32>) outs(%z : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %p = arith.mulf %a, %b : f32
    %s = arith.addf %sum, %p fastmath<reassoc,contract> : f32
    linalg.yield %s : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
func.func @plain(%x: tensor<256xf32>, %y: tensor<256xf32>, %z: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x, %y : tensor<256xf32>, tensor<256xf32>) outs(%z : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %p = arith.mulf %a, %b fastmath<nsz> : f32
    %s = arith.addf %sum, %p fastmath<nsz> : f32
    linalg.yield %s : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}

// -----

// The same ops, with and without flags. Those without keep their bits.
// OPT: --emit tensor
// COUNT 2: math.exp
// COUNT 1: fastmath<afn>
// COUNT 1: arith.divf
// COUNT 1: math.fma
func.func @side_by_side(%x: tensor<64xf32>, %y: tensor<64xf32>)
    -> (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>) {
  %three = arith.constant dense<3.0> : tensor<64xf32>
  %exp = math.exp %x : tensor<64xf32>
  %near = math.exp %x fastmath<afn> : tensor<64xf32>
  %third = arith.divf %x, %three : tensor<64xf32>
  %scaled = arith.divf %x, %three fastmath<arcp> : tensor<64xf32>
  %product = arith.mulf %x, %y fastmath<contract> : tensor<64xf32>
  %sum = arith.addf %product, %y : tensor<64xf32>
  %fused = arith.addf %product, %y fastmath<contract> : tensor<64xf32>
  return %exp, %near, %third, %scaled, %sum, %fused
      : tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>
}
