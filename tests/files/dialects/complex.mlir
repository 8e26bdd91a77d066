// OPT:
// NOT: complex.
// NATIVE @scalars
// NATIVE @moves
// NATIVE @running_sum
// SCALARS @real_part: (1.5,-2)
// RETURNS @real_part: 1.5
func.func @real_part(%z: complex<f32>) -> f32 {
  %r = complex.re %z : complex<f32>
  return %r : f32
}

// SCALARS @scalars: (3,4) true | (inf,nan) false
// RETURNS @scalars: (-5.0, 10.0) ; (2.2, -0.4) ; 5.0 ; (3.0, -4.0)
func.func @scalars(%z: complex<f64>, %c: i1) -> (complex<f64>, complex<f64>, f64, complex<f64>) {
  %w = complex.constant [1.0, 2.0] : complex<f64>
  %product = complex.mul %z, %w : complex<f64>
  %quotient = complex.div %z, %w : complex<f64>
  %size = complex.abs %z : complex<f64>
  %conjugate = complex.conj %z : complex<f64>
  %chosen = arith.select %c, %conjugate, %w : complex<f64>
  return %product, %quotient, %size, %chosen : complex<f64>, complex<f64>, f64, complex<f64>
}

// RETURNS @bits: 4611686019492741120 ; (1.0, 2.0)
func.func @bits() -> (i64, complex<f32>) {
  %z = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %bits = complex.bitcast %z : complex<f32> to i64
  %back = complex.bitcast %bits : i64 to complex<f32>
  return %bits, %back : i64, complex<f32>
}

// RETURNS @product: [[(-3.0, 7.0), (2.0, 5.0)]]
func.func @product() -> tensor<1x2xcomplex<f32>> {
  %a = arith.constant dense<[[(1.0, 2.0), (0.0, 1.0)]]> : tensor<1x2xcomplex<f32>>
  %b = arith.constant dense<[[(1.0, 1.0), (2.0, 0.0)], [(4.0, 2.0), (1.0, 0.0)]]> : tensor<2x2xcomplex<f32>>
  %zero = arith.constant dense<(0.0, 0.0)> : tensor<1x2xcomplex<f32>>
  %r = linalg.matmul ins(%a, %b : tensor<1x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>)
      outs(%zero : tensor<1x2xcomplex<f32>>) -> tensor<1x2xcomplex<f32>>
  return %r : tensor<1x2xcomplex<f32>>
}

// RETURNS @moves: [(9.0, ?), (3.0, 4.0), (1.0, 2.0), (1.0, 2.0)] ; (3.0, 4.0)
func.func @moves() -> (tensor<4xcomplex<f64>>, complex<f64>) {
  %all = arith.constant dense<[[(1.0, 2.0), (3.0, 4.0)], [(5.0, 6.0), (7.0, 8.0)]]> : tensor<2x2xcomplex<f64>>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9.0 : f64
  %unknown = ub.poison : f64
  %half = complex.create %nine, %unknown : complex<f64>
  %first = tensor.extract %all[%c0, %c0] : tensor<2x2xcomplex<f64>>
  %corner = tensor.extract_slice %all[0, 1] [1, 1] [1, 1] : tensor<2x2xcomplex<f64>> to tensor<1xcomplex<f64>>
  %padded = tensor.pad %corner low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %half : complex<f64>
  } : tensor<1xcomplex<f64>> to tensor<2xcomplex<f64>>
  %splat = tensor.splat %first : tensor<2xcomplex<f64>>
  %r = tensor.concat dim(0) %padded, %splat : (tensor<2xcomplex<f64>>, tensor<2xcomplex<f64>>) -> tensor<4xcomplex<f64>>
  %second = tensor.extract %r[%c1] : tensor<4xcomplex<f64>>
  return %r, %second : tensor<4xcomplex<f64>>, complex<f64>
}

func.func @running_sum(%m: memref<?xcomplex<f32>>, %start: complex<f32>) -> complex<f32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xcomplex<f32>>
  %total = affine.for %i = 0 to %n iter_args(%sum = %start) -> complex<f32> {
    %z = affine.load %m[%i] : memref<?xcomplex<f32>>
    %next = complex.add %sum, %z : complex<f32>
    affine.store %next, %m[%i] : memref<?xcomplex<f32>>
    affine.yield %next : complex<f32>
  }
  return %total : complex<f32>
}

// -----

// Each thread has a slot of its own, on the heap if the stack is not to grow.
// OPT:
// ORDER: omp.parallel ; memref.alloca ; omp.wsloop
// NATIVE
// OPT: --max-stack 0
// NOT: memref.alloca
func.func @threads(%z: tensor<8xcomplex<f32>>) -> tensor<8xcomplex<f32>> {
  %e = tensor.empty() : tensor<8xcomplex<f32>>
  %c8 = arith.constant 8 : index
  %r = pcf.loop scope(#iree_codegen.workgroup_scope) count(%c8) execute(%out = %e)[%i: index]
      : (!pcf.sref<8xcomplex<f32>, sync(#iree_codegen.workgroup_scope)>) -> (tensor<8xcomplex<f32>>) {
    %x = tensor.extract %z[%i] : tensor<8xcomplex<f32>>
    %square = complex.mul %x, %x : complex<f32>
    %one = tensor.from_elements %square : tensor<1xcomplex<f32>>
    pcf.write_slice %one into %out[%i] [1] [1] : tensor<1xcomplex<f32>> into !pcf.sref<8xcomplex<f32>, sync(#iree_codegen.workgroup_scope)>
    pcf.return
  }
  return %r : tensor<8xcomplex<f32>>
}

// -----

// SCALARS: (inf,0)
// RETURNS: (?, 0.0) ; (inf, 0.0)
func.func @promise(%z: complex<f32>) -> (complex<f32>, complex<f32>) {
  %0 = complex.add %z, %z fastmath<ninf> : complex<f32>
  %1 = complex.add %z, %z fastmath<nnan> : complex<f32>
  return %0, %1 : complex<f32>, complex<f32>
}
