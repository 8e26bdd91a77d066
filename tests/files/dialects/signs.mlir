// StableHLO's lowering computes on signless integers, and casts whole tensors at the ends.
// NATIVE
// RETURNS: [255, 2]
func.func @unsigned() -> tensor<2xui8> {
  %x = arith.constant dense<[1, 254]> : tensor<2xui8>
  %signless = builtin.unrealized_conversion_cast %x : tensor<2xui8> to tensor<2xi8>
  %zero = arith.constant dense<0> : tensor<2xi8>
  %negated = arith.subi %zero, %signless : tensor<2xi8>
  %r = builtin.unrealized_conversion_cast %negated : tensor<2xi8> to tensor<2xui8>
  return %r : tensor<2xui8>
}
