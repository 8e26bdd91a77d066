// A private function returns each tensor once, and none that no caller uses.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 256
// COPIES @f: 0
// HAS: @twice(%arg0: memref<64xf32>) -> memref<64xf32>
func.func private @twice(%t: tensor<64xf32>, %unused: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>) {
  %double = arith.addf %t, %t : tensor<64xf32>
  %square = arith.mulf %t, %t : tensor<64xf32>
  return %double, %double, %square : tensor<64xf32>, tensor<64xf32>, tensor<64xf32>
}
func.func @f(%t: tensor<64xf32> {bufferization.writable = false}) -> tensor<64xf32> {
  %r:3 = call @twice(%t, %t) : (tensor<64xf32>, tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>)
  %sum = arith.addf %r#0, %r#1 : tensor<64xf32>
  return %sum : tensor<64xf32>
}

// -----

// A call that is not used goes, unless it has an effect. A public function keeps its results.
// OPT: --emit memref --without fusion,tiling
// NOT: call @pure
// HAS: call @stores
// HAS: @pure(%arg0: memref<64xf32>) -> (memref<64xf32>, memref<64xf32>)
func.func @pure(%t: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  %double = arith.addf %t, %t : tensor<64xf32>
  return %double, %double : tensor<64xf32>, tensor<64xf32>
}
func.func private @stores(%t: tensor<64xf32>, %m: memref<64xf32>) -> tensor<64xf32> {
  bufferization.materialize_in_destination %t in writable %m : (tensor<64xf32>, memref<64xf32>) -> ()
  return %t : tensor<64xf32>
}
func.func @f(%t: tensor<64xf32>, %m: memref<64xf32>) {
  %a:2 = call @pure(%t) : (tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>)
  %b = call @stores(%t, %m) : (tensor<64xf32>, memref<64xf32>) -> tensor<64xf32>
  return
}

// -----

// A callee overwrites an argument that every caller gives up, and no other.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @given_up: 256
// COPIES @given_up: 0
// ALLOCATES @needed: 512
// COPIES @needed: 0
func.func private @square(%t: tensor<64xf32>) -> tensor<64xf32> {
  %r = arith.mulf %t, %t : tensor<64xf32>
  return %r : tensor<64xf32>
}
func.func private @negate(%t: tensor<64xf32>) -> tensor<64xf32> {
  %r = arith.negf %t : tensor<64xf32>
  return %r : tensor<64xf32>
}
func.func @given_up(%t: tensor<64xf32> {bufferization.writable = false}) -> tensor<64xf32> {
  %double = arith.addf %t, %t : tensor<64xf32>
  %r = call @square(%double) : (tensor<64xf32>) -> tensor<64xf32>
  return %r : tensor<64xf32>
}
func.func @needed(%t: tensor<64xf32> {bufferization.writable = false}) -> (tensor<64xf32>, tensor<64xf32>) {
  %double = arith.addf %t, %t : tensor<64xf32>
  %r = call @negate(%double) : (tensor<64xf32>) -> tensor<64xf32>
  return %r, %double : tensor<64xf32>, tensor<64xf32>
}

// -----

// A tensor that is stored where nothing can read it is not computed.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 0
func.func @f(%t: tensor<64xf32> {bufferization.writable = false}) {
  %double = arith.addf %t, %t : tensor<64xf32>
  %m = memref.alloc() : memref<64xf32>
  bufferization.materialize_in_destination %double in writable %m : (tensor<64xf32>, memref<64xf32>) -> ()
  return
}
