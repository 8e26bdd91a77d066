// Two orders, each the identity with one entry changed. The second update needs the identity as it was, so
// it is copied. With in_place.egg it is computed twice, and nothing is copied.
func.func @orders(%a: index, %b: index) -> (tensor<256xindex>, tensor<256xindex>) {
  %c0 = arith.constant 0 : index
  %c255 = arith.constant 255 : index
  %identity = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<256xindex>
  %first = tensor.insert %a into %identity[%c0] : tensor<256xindex>
  %last = tensor.insert %b into %identity[%c255] : tensor<256xindex>
  return %first, %last : tensor<256xindex>, tensor<256xindex>
}
