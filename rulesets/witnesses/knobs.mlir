// A bias and a `tanh` run on the product's register tiles, which are stored once, unless the rule is left out.
// OPT: --fast-math --threads 1
// HAS tensor: 0, 0, 0, 0, 0, 1>
// COUNT 8: vector.store
// OPT: --fast-math --threads 1 --without epilogue
// COUNT >=9: vector.store
#all = affine_map<(i, j) -> (i, j)>
func.func @epilogue(%a: tensor<160x3xf32>, %b: tensor<3x8xf32>, %bias: tensor<8xf32>) -> tensor<160x8xf32> {
  %zero = arith.constant dense<0.0> : tensor<160x8xf32>
  %product = linalg.matmul ins(%a, %b : tensor<160x3xf32>, tensor<3x8xf32>) outs(%zero : tensor<160x8xf32>) -> tensor<160x8xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%bias : tensor<8xf32>) outs(%product : tensor<160x8xf32>) {
  ^bb0(%shift: f32, %sum: f32):
    %shifted = arith.addf %sum, %shift : f32
    %squashed = math.tanh %shifted : f32
    linalg.yield %squashed : f32
  } -> tensor<160x8xf32>
  return %out : tensor<160x8xf32>
}

// -----

// Lanes past the edge of a sum hold zeros, so a division by it runs apart.
// OPT: --threads 1
// NOT tensor: 0, 0, 0, 0, 0, 1>
func.func @no_epilogue(%a: tensor<9x5xi32>, %x: tensor<5xi32>) -> tensor<5xi32> {
  %zero = arith.constant dense<0> : tensor<5xi32>
  %sums = linalg.reduce { arith.ori } ins(%a : tensor<9x5xi32>) outs(%zero : tensor<5xi32>) dimensions = [0]
  %out = arith.divui %x, %sums : tensor<5xi32>
  return %out : tensor<5xi32>
}

// -----

// Of 13 columns, the second vector takes the last eight. Five have no vector to overlap.
// OPT: --threads 1
// NOT @overlap: vector.masked
// HAS @no_overlap: vector.maskedload
func.func @overlap(%a: tensor<12x9xf32>, %b: tensor<9x13xf32>, %c: tensor<12x13xf32>) -> tensor<12x13xf32> {
  %out = linalg.matmul ins(%a, %b : tensor<12x9xf32>, tensor<9x13xf32>) outs(%c : tensor<12x13xf32>) -> tensor<12x13xf32>
  return %out : tensor<12x13xf32>
}

func.func @no_overlap(%a: tensor<12x9xf32>, %b: tensor<9x5xf32>, %c: tensor<12x5xf32>) -> tensor<12x5xf32> {
  %out = linalg.matmul ins(%a, %b : tensor<12x9xf32>, tensor<9x5xf32>) outs(%c : tensor<12x5xf32>) -> tensor<12x5xf32>
  return %out : tensor<12x5xf32>
}

// -----

// Few rows and many columns: all the rows use a piece of the right operand while it is near.
// NO-RUN: too large
// OPT: --emit tensor --threads 1 --fast-math --without tiling
// HAS @interchange: 0, 0, 0, 1>
// NOT @no_interchange: 0, 0, 0, 1>
func.func @interchange(%a: tensor<48x24xf32>, %b: tensor<24x4000xf32>, %c: tensor<48x4000xf32>) -> tensor<48x4000xf32> {
  %out = linalg.matmul ins(%a, %b : tensor<48x24xf32>, tensor<24x4000xf32>) outs(%c : tensor<48x4000xf32>) -> tensor<48x4000xf32>
  return %out : tensor<48x4000xf32>
}

func.func @no_interchange(%a: tensor<4000x24xf32>, %b: tensor<24x48xf32>, %c: tensor<4000x48xf32>) -> tensor<4000x48xf32> {
  %out = linalg.matmul ins(%a, %b : tensor<4000x24xf32>, tensor<24x48xf32>) outs(%c : tensor<4000x48xf32>) -> tensor<4000x48xf32>
  return %out : tensor<4000x48xf32>
}

// -----

// Tiles keep the rows in the first cache between the two passes, and the work would not repay threads.
// OPT: --emit tensor
// HAS: scf.forall
// NOT: nestegg.threaded
// NO-RUN: too large
#all = affine_map<(i, j) -> (i, j)>
func.func @serial_tiles(%x: tensor<24x384xi32>) -> tensor<24x384xi32> {
  %zero = arith.constant dense<0> : tensor<24xi32>
  %sums = linalg.reduce { arith.addi } ins(%x : tensor<24x384xi32>) outs(%zero : tensor<24xi32>) dimensions = [1]
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sums : tensor<24xi32>) outs(%x : tensor<24x384xi32>) {
  ^bb0(%sum: i32, %element: i32):
    %centred = arith.subi %element, %sum : i32
    linalg.yield %centred : i32
  } -> tensor<24x384xi32>
  return %out : tensor<24x384xi32>
}

// -----

// Both of those at a size that can be run, under arbitrary choices.
// OPT: --scramble 1
// OPT: --scramble 2
func.func @small(%a: tensor<18x2xf32>, %b: tensor<2x116xf32>, %c: tensor<18x116xf32>) -> tensor<18x116xf32> {
  %out = linalg.matmul ins(%a, %b : tensor<18x2xf32>, tensor<2x116xf32>) outs(%c : tensor<18x116xf32>) -> tensor<18x116xf32>
  return %out : tensor<18x116xf32>
}

// -----

// Where a fork takes four cycles, three vectors are few enough for a serial loop over tiles.
// OPT: --target ../tiny_caches.json --without tile-rows --without tile-for-threads
// NOT: omp.
// OPT: --target ../tiny_caches.json --without tile-rows --without tile-for-threads --scramble 1
func.func @three_vectors(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %out = arith.negf %x : tensor<3x4xf32>
  return %out : tensor<3x4xf32>
}

// -----

// A product with three columns runs its lanes along the terms, of a transposed copy. That reorders its sums,
// and a full vector of columns gains nothing from it.
// SHAPES: 37x261 | 1x261 | 0x261
// OPT: --fast-math
// HAS memref @narrow: memref<3x261xf32>
// HAS memref @narrow: nestegg.kernel = array<i64: 8, 2, 4, 1, 3, 0
// NOT memref @full: memref<8x261xf32>
// NATIVE
// OPT:
// NOT memref @narrow: memref<3x261xf32>
func.func @narrow(%a: tensor<?x261xf32>, %b: tensor<261x3xf32>) -> tensor<?x3xf32> {
  %first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %first : tensor<?x261xf32>
  %zeros = tensor.splat %zero[%rows] : tensor<?x3xf32>
  %out = linalg.matmul ins(%a, %b : tensor<?x261xf32>, tensor<261x3xf32>) outs(%zeros : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %out : tensor<?x3xf32>
}

func.func @full(%a: tensor<?x261xf32>, %b: tensor<261x8xf32>) -> tensor<?x8xf32> {
  %first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %first : tensor<?x261xf32>
  %zeros = tensor.splat %zero[%rows] : tensor<?x8xf32>
  %out = linalg.matmul ins(%a, %b : tensor<?x261xf32>, tensor<261x8xf32>) outs(%zeros : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %out : tensor<?x8xf32>
}

// -----

// LLVM may not unroll the terms of a tall tile.
// OPT: --threads 1
// HAS @many_terms: unroll = <disable = true>
// COUNT @many_terms >=8: arith.mulf
func.func @many_terms(%a: tensor<8x40xf32>, %b: tensor<40x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %out = linalg.matmul ins(%a, %b : tensor<8x40xf32>, tensor<40x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %out : tensor<8x8xf32>
}
