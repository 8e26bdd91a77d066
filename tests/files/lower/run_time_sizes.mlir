// A reshape as importers write it leaves the run-time size alone, so what stands around it is one kernel.
// SHAPES: 5x24 | 1x24 | 33x24
// OPT: --threads 1
// COUNT tensor 1: linalg.generic
// NOT tensor: divui
func.func @heads(%x: tensor<?x24xf32>) -> tensor<?x3x8xf32> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : i64
  %c24 = arith.constant 24 : i64
  %dim = tensor.dim %x, %c0 : tensor<?x24xf32>
  %is_negative = arith.cmpi slt, %dim, %c0 : index
  %clamped = arith.select %is_negative, %c0, %dim : index
  %rows = arith.index_cast %clamped : index to i64
  %all = arith.muli %rows, %c24 : i64
  %each = arith.muli %c8, %rows : i64
  %heads = arith.divui %all, %each : i64
  %shape = tensor.from_elements %rows, %heads, %c8 : tensor<3xi64>
  %negated = arith.negf %x : tensor<?x24xf32>
  %split = tensor.reshape %negated(%shape) : (tensor<?x24xf32>, tensor<3xi64>) -> tensor<?x3x8xf32>
  %squared = arith.mulf %split, %split : tensor<?x3x8xf32>
  return %squared : tensor<?x3x8xf32>
}

// -----

// Run-time sizes merge, part and change places, and may be 0 or 1.
// SHAPES: 2x3x4 | 1x5x4 | 3x1x4 | 0x2x4
func.func @regroup(%x: tensor<?x?x4xi32>) -> (tensor<?x4xi32>, tensor<?x?x?xi32>, tensor<1x?x2x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %x, %c0 : tensor<?x?x4xi32>
  %m = tensor.dim %x, %c1 : tensor<?x?x4xi32>
  %rows = affine.apply affine_map<()[n, m] -> (n * m)>()[%n, %m]
  %twice = arith.muli %m, %c2 : index
  %flat = tensor.from_elements %rows, %c4 : tensor<2xindex>
  %swapped = tensor.from_elements %m, %n, %c4 : tensor<3xindex>
  %halves = tensor.from_elements %c1, %n, %c2, %twice : tensor<4xindex>
  %a = tensor.reshape %x(%flat) : (tensor<?x?x4xi32>, tensor<2xindex>) -> tensor<?x4xi32>
  %b = tensor.reshape %a(%swapped) : (tensor<?x4xi32>, tensor<3xindex>) -> tensor<?x?x?xi32>
  %c = tensor.reshape %b(%halves) : (tensor<?x?x?xi32>, tensor<4xindex>) -> tensor<1x?x2x?xi32>
  return %a, %b, %c : tensor<?x4xi32>, tensor<?x?x?xi32>, tensor<1x?x2x?xi32>
}

// -----

// The first assertion stays, though the sum shows the same. What follows either is known.
// SHAPES: 3 3 | 1 1
// OPT:
// HAS: "first"
// NOT: "again"
// HAS: "may be empty"
func.func @asserted(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = tensor.dim %y, %c0 : tensor<?xf32>
  %equal = arith.cmpi eq, %n, %m : index
  cf.assert %equal, "first"
  %sum = arith.addf %x, %y : tensor<?xf32>
  %at_most = arith.cmpi sle, %m, %n : index
  cf.assert %at_most, "again"
  %positive = arith.cmpi sgt, %m, %c0 : index
  cf.assert %positive, "may be empty"
  return %sum : tensor<?xf32>
}

// -----

// An index that is no size may be negative, and an unsigned minimum takes -1 for the greatest.
// SHAPES: 3 | 0
// SCALARS: -2 | 4
func.func @signs(%x: tensor<?xf32>, %k: index) -> (tensor<?xf32>, i1, index, index) {
  %c0 = arith.constant 0 : index
  %minus = arith.constant -1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %negated = arith.muli %n, %minus : index
  %product = arith.muli %n, %k : index
  %is_negative = arith.cmpi slt, %product, %c0 : index
  %least = arith.minui %n, %minus : index
  %greatest = arith.maxsi %negated, %c0 : index
  %z = arith.negf %x : tensor<?xf32>
  return %z, %is_negative, %least, %greatest : tensor<?xf32>, i1, index, index
}

// -----

// Threads pay at 512 x 512, and not at a size that is typically small. Any size still runs.
// SHAPES: 3x40 | 70x9
// OPT:
// HAS tensor: nestegg.threaded
// OPT: --typical-size 4
// NOT tensor: nestegg.threaded
// OPT: --typical-size rows=1 --typical-size 0:1=8
// NOT tensor: nestegg.threaded
// OPT: --typical-size 1 --typical-size rows=1000000
// HAS tensor: nestegg.threaded
// OPT: --typical-size columns=8
// ERROR: no run-time size of an argument is called `columns`; there are rows, 0:0, 0:1
// OPT: --typical-size 0
// ERROR: expected a size above 0
func.func @typical(%x: tensor<?x?xf32> {nestegg.dims = ["rows", ""]}) -> tensor<?x?xf32> {
  %y = arith.divf %x, %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// -----

// SHAPES: 3x40
// OPT:
// NOT tensor: nestegg.threaded
func.func @stated(%x: tensor<?x?xf32> {nestegg.typical = array<i64: 2, 16>}) -> tensor<?x?xf32> {
  %y = arith.divf %x, %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
