// The vectors of a tile take each step of a long chain in turn: four roots come before any quotient.
// OPT: --fast-math --threads 1
// ORDER: math.sqrt ; math.sqrt ; math.sqrt ; math.sqrt ; arith.divf ; arith.divf ; arith.divf ; arith.divf
// COUNT 4: math.sqrt
// NATIVE
func.func @erf(%x: tensor<16384xf32>) -> tensor<16384xf32> {
  %y = math.erf %x : tensor<16384xf32>
  return %y : tensor<16384xf32>
}
