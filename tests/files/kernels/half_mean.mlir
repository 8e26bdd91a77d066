// Without its factor, the sum of these terms is beyond f16. In order it stalls at 64, and in f32 it is 100.
// RETURNS: [true, true, true, true]
// OPT: --fast-math
// NATIVE
func.func private @mean(%x: tensor<4x4096xf16>, %s: tensor<4xf16>) -> tensor<4xf16> {
  %z = arith.constant dense<0.0> : tensor<4xf16>
  %r = linalg.generic {indexing_maps = [affine_map<(i,j)->(i,j)>, affine_map<(i,j)->(i)>, affine_map<(i,j)->(i)>], iterator_types = ["parallel","reduction"]} ins(%x, %s : tensor<4x4096xf16>, tensor<4xf16>) outs(%z : tensor<4xf16>) {
  ^bb0(%a: f16, %b: f16, %c: f16):
    %p = arith.mulf %a, %b : f16
    %q = arith.addf %c, %p : f16
    linalg.yield %q : f16
  } -> tensor<4xf16>
  return %r : tensor<4xf16>
}
func.func @is_near() -> tensor<4xi1> {
  %x = arith.constant dense<100.0> : tensor<4x4096xf16>
  %s = arith.constant dense<0.000244140625> : tensor<4xf16>
  %low = arith.constant dense<64.0> : tensor<4xf16>
  %high = arith.constant dense<101.0> : tensor<4xf16>
  %mean = call @mean(%x, %s) : (tensor<4x4096xf16>, tensor<4xf16>) -> tensor<4xf16>
  %above = arith.cmpf oge, %mean, %low : tensor<4xf16>
  %below = arith.cmpf ole, %mean, %high : tensor<4xf16>
  %near = arith.andi %above, %below : tensor<4xi1>
  return %near : tensor<4xi1>
}
