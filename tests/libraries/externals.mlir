func.func private @sqrtf(f32) -> f32
func.func private @host.negate(i8) -> i8
func.func private @double(tensor<?xf32>, i1) -> (tensor<?xf32>, i16)
func.func private @host_mark(memref<?xf32, strided<[2], offset: ?>>)
memref.global "private" constant @host_table : memref<2xf32>

func.func @small(%x: i8) -> i8 {
  %r = func.call @host.negate(%x) : (i8) -> i8
  return %r : i8
}

func.func @arrays(%x: tensor<?xf32>, %m: memref<8xf32>, %at: index) -> (tensor<?xf32>, i16, f32) {
  %true = arith.constant true
  %c1 = arith.constant 1 : index
  %r:2 = func.call @double(%x, %true) : (tensor<?xf32>, i1) -> (tensor<?xf32>, i16)
  %odd = memref.subview %m[%at] [%at] [2] : memref<8xf32> to memref<?xf32, strided<[2], offset: ?>>
  func.call @host_mark(%odd) : (memref<?xf32, strided<[2], offset: ?>>) -> ()
  %table = memref.get_global @host_table : memref<2xf32>
  %entry = memref.load %table[%c1] : memref<2xf32>
  %root = func.call @sqrtf(%entry) : (f32) -> f32
  return %r#0, %r#1, %root : tensor<?xf32>, i16, f32
}

// Each of these makes LLVM call a helper.
func.func @bf16_sum(%a: bf16, %b: bf16) -> bf16 {
  %r = arith.addf %a, %b : bf16
  return %r : bf16
}

func.func @helpers(%x: f64, %n: i64) -> (f16, bf16, i64, f64) {
  %half = arith.truncf %x : f64 to f16
  %square = arith.mulf %half, %half : f16
  %brain = arith.truncf %x : f64 to bf16
  %wide = arith.extsi %n : i64 to i128
  %wide_square = arith.muli %wide, %wide : i128
  %divisor = arith.fptosi %x : f64 to i128
  %quotient = arith.divsi %wide_square, %divisor : i128
  %back = arith.divsi %quotient, %wide : i128
  %narrow = arith.trunci %back : i128 to i64
  %root = math.cbrt %x : f64
  return %square, %brain, %narrow, %root : f16, bf16, i64, f64
}
