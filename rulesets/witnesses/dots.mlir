// Signed bytes take the instruction for halves, or that for bytes with a correction.
// OPT:
// HAS: vector<16xi16>
// NATIVE
// OPT: --target ../tiny_caches.json
// HAS: llvm.x86.avx512.vpdpbusd.128
func.func @signed(%a: tensor<48x32xi8>, %b: tensor<32x24xi8>, %c: tensor<48x24xi32>) -> tensor<48x24xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<48x32xi8>, tensor<32x24xi8>) outs(%c : tensor<48x24xi32>) -> tensor<48x24xi32>
  return %r : tensor<48x24xi32>
}

// -----

// OPT: --target ../tiny_caches.json
// HAS @unsigned_rows: vpdpbusd
// HAS @unsigned_columns: vpdpbusd
// NOT @both_unsigned: vpdpbusd
func.func @unsigned_rows(%a: tensor<48x16xi8>, %b: tensor<16x16xi8>, %c: tensor<48x16xi32>) -> tensor<48x16xi32> {
  %x = arith.extui %a : tensor<48x16xi8> to tensor<48x16xi32>
  %y = arith.extsi %b : tensor<16x16xi8> to tensor<16x16xi32>
  %r = linalg.matmul ins(%x, %y : tensor<48x16xi32>, tensor<16x16xi32>) outs(%c : tensor<48x16xi32>) -> tensor<48x16xi32>
  return %r : tensor<48x16xi32>
}

func.func @unsigned_columns(%a: tensor<48x16xi8>, %b: tensor<16x16xi8>, %c: tensor<48x16xi32>) -> tensor<48x16xi32> {
  %x = arith.extsi %a : tensor<48x16xi8> to tensor<48x16xi32>
  %y = arith.extui %b : tensor<16x16xi8> to tensor<16x16xi32>
  %r = linalg.matmul ins(%x, %y : tensor<48x16xi32>, tensor<16x16xi32>) outs(%c : tensor<48x16xi32>) -> tensor<48x16xi32>
  return %r : tensor<48x16xi32>
}

func.func @both_unsigned(%a: tensor<3x8xi8>, %b: tensor<8x8xi8>, %c: tensor<3x8xi32>) -> tensor<3x8xi32> {
  %x = arith.extui %a : tensor<3x8xi8> to tensor<3x8xi32>
  %y = arith.extui %b : tensor<8x8xi8> to tensor<8x8xi32>
  %r = linalg.matmul ins(%x, %y : tensor<3x8xi32>, tensor<8x8xi32>) outs(%c : tensor<3x8xi32>) -> tensor<3x8xi32>
  return %r : tensor<3x8xi32>
}

// -----

// An unsigned half fits no signed field, and nine terms fill no words.
// OPT:
// NOT: vector.bitcast
func.func @unsigned_halves(%a: tensor<3x8xi16>, %b: tensor<8x8xi16>, %c: tensor<3x8xi32>) -> tensor<3x8xi32> {
  %x = arith.extui %a : tensor<3x8xi16> to tensor<3x8xi32>
  %y = arith.extsi %b : tensor<8x8xi16> to tensor<8x8xi32>
  %r = linalg.matmul ins(%x, %y : tensor<3x8xi32>, tensor<8x8xi32>) outs(%c : tensor<3x8xi32>) -> tensor<3x8xi32>
  return %r : tensor<3x8xi32>
}

func.func @odd(%a: tensor<3x9xi8>, %b: tensor<9x8xi8>, %c: tensor<3x8xi32>) -> tensor<3x8xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<3x9xi8>, tensor<9x8xi8>) outs(%c : tensor<3x8xi32>) -> tensor<3x8xi32>
  return %r : tensor<3x8xi32>
}

// -----

// The instruction for bf16 takes subnormal numbers for zero.
// OPT: --target ../tiny_caches.json --fast-math
// HAS: llvm.x86.avx512bf16.dpbf16ps.128
// OPT: --target ../tiny_caches.json
// NOT: dpbf16ps
func.func @bfloats(%a: tensor<48x16xbf16>, %b: tensor<16x16xbf16>, %c: tensor<48x16xf32>) -> tensor<48x16xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<48x16xbf16>, tensor<16x16xbf16>) outs(%c : tensor<48x16xf32>) -> tensor<48x16xf32>
  return %r : tensor<48x16xf32>
}
