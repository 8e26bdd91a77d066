// OPT:
// NOT: llvm.mlir
// NATIVE
// SHAPES @window: 4x66 4x64
func.func @window(%src: memref<?x66xf32>, %dst: memref<?x64xf32>) attributes {llvm.linkage = #llvm.linkage<external>} {
  %zero = arith.constant 0.0 : f32
  %sum = memref.alloca() : memref<f32>
  %junk = llvm.mlir.undef : f32
  affine.store %junk, %sum[] : memref<f32>
  affine.for %y = 0 to 4 {
    affine.for %x = 0 to 64 {
      affine.store %zero, %sum[] : memref<f32>
      affine.for %k = 0 to 3 {
        %v = affine.load %src[%y, %x + %k] : memref<?x66xf32>
        %s = affine.load %sum[] : memref<f32>
        %t = arith.addf %s, %v : f32
        affine.store %t, %sum[] : memref<f32>
      }
      %r = affine.load %sum[] : memref<f32>
      affine.store %r, %dst[%y, %x] : memref<?x64xf32>
    }
  }
  return
}

// RETURNS @constants: ? ; ? ; 0.0 ; 2.5 ; -1 ; 1065353216
func.func @constants() -> (i32, f32, f64, f32, i32, i32) {
  %0 = llvm.mlir.undef : i32
  %1 = llvm.mlir.poison : f32
  %2 = llvm.mlir.zero : f64
  %3 = llvm.mlir.constant(2.5 : f32) : f32
  %4 = llvm.mlir.constant(-1 : index) : i32
  %5 = llvm.mlir.constant(1.0 : f32) : i32
  return %0, %1, %2, %3, %4, %5 : i32, f32, f64, f32, i32, i32
}

// -----

// RETURNS: [[1.5, 2.5], [3.5, 4.5]]
func.func @pairs() -> tensor<2x2xf32> {
  %r = arith.constant dense<((1.5, 2.5), (3.5, 4.5))> : tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// -----

// ERROR: 2 numbers do not fit tensor<3xf32>
func.func @too_few() -> tensor<3xf32> {
  %r = arith.constant dense<(1.5, 2.5)> : tensor<3xf32>
  return %r : tensor<3xf32>
}
