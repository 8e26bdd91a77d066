func.func @complex(%z: complex<f32>, %w: complex<f64>, %n: i32, %bits: i64) {
  %0 = complex.constant [1.5 : f32, -2.0 : f32] : complex<f32>
  %1 = complex.constant [1, 2] {other.note} : complex<i64>
  %2 = complex.re %z : complex<f32>
  %3 = complex.create %2, %2 : complex<f32>
  %4 = complex.bitcast %z : complex<f32> to i64
  %5 = complex.bitcast %bits : i64 to complex<f32>
  %6 = complex.powi %z, %n fastmath<afn> : complex<f32>, i32
  %7 = complex.im %w : complex<f64>
  %8 = complex.abs %w : complex<f64>
  %9 = complex.angle %w : complex<f64>
  %10 = complex.eq %z, %z : complex<f32>
  %11 = complex.neq %z, %z : complex<f32>
  %12 = complex.add %z, %z : complex<f32>
  %13 = complex.sub %z, %z : complex<f32>
  %14 = complex.div %z, %z : complex<f32>
  %15 = complex.pow %z, %z : complex<f32>
  %16 = complex.atan2 %z, %z : complex<f32>
  %17 = complex.mul %w, %w fastmath<nnan,contract> : complex<f64>
  %18 = complex.neg %z : complex<f32>
  %19 = complex.conj %z : complex<f32>
  %20 = complex.sign %z : complex<f32>
  %21 = complex.sqrt %z : complex<f32>
  %22 = complex.rsqrt %z : complex<f32>
  %23 = complex.exp %z : complex<f32>
  %24 = complex.expm1 %z : complex<f32>
  %25 = complex.log %z : complex<f32>
  %26 = complex.log1p %z : complex<f32>
  %27 = complex.sin %z : complex<f32>
  %28 = complex.cos %z : complex<f32>
  %29 = complex.tan %z : complex<f32>
  %30 = complex.tanh %z : complex<f32>
  %31 = arith.constant dense<[[(1.0, 2.0)], [(0x7FC00000, -0.0)]]> : tensor<2x1xcomplex<f32>>
  %32 = arith.constant dense<(1, -2)> : tensor<3xcomplex<i16>>
  %33 = arith.constant dense<"0x0000803F000000400000404000008040"> : tensor<2xcomplex<f32>>
  %34 = arith.constant sparse<[[1]], [(1.0, 2.0)]> : tensor<2xcomplex<f64>>
  %35 = arith.constant dense<((1, 2), (3, 4))> : tensor<2x2xi8>
  return
}

func.func @complex_operands(%x: tensor<2x2xf32>, %k: tensor<2x2xi8>, %z: tensor<2x2xcomplex<f32>>, %w: tensor<2x2xcomplex<f64>>) {
  %0 = linalg.matmul ins(%w, %w : tensor<2x2xcomplex<f64>>, tensor<2x2xcomplex<f64>>) outs(%w : tensor<2x2xcomplex<f64>>) -> tensor<2x2xcomplex<f64>>
  %widened = linalg.copy ins(%z : tensor<2x2xcomplex<f32>>) outs(%w : tensor<2x2xcomplex<f64>>) -> tensor<2x2xcomplex<f64>>
  %real = linalg.copy ins(%x : tensor<2x2xf32>) outs(%w : tensor<2x2xcomplex<f64>>) -> tensor<2x2xcomplex<f64>>
  %1 = linalg.copy ins(%k : tensor<2x2xi8>) outs(%z : tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  return
}

func.func @index(%a: index, %n: i32) {
  %0 = index.constant -4
  %1 = index.bool.constant {other.note} true
  %2 = index.sizeof
  %3 = index.cmp uge(%a, %0)
  %4 = index.casts %n : i32 to index
  %5 = index.castu %a : index to ui8
  %6 = index.add %a, %0
  %7 = index.sub %a, %0
  %8 = index.mul %a, %0
  %9 = index.divs %a, %0
  %10 = index.divu %a, %0
  %11 = index.ceildivs %a, %0
  %12 = index.ceildivu %a, %0
  %13 = index.floordivs %a, %0
  %14 = index.rems %a, %0
  %15 = index.remu %a, %0
  %16 = index.maxs %a, %0
  %17 = index.maxu %a, %0
  %18 = index.mins %a, %0
  %19 = index.minu %a, %0
  %20 = index.shl %a, %0
  %21 = index.shrs %a, %0
  %22 = index.shru %a, %0
  %23 = index.and %a, %0
  %24 = index.or %a, %0
  %25 = index.xor %a, %0
  return
}

func.func @llvm() {
  %0 = llvm.mlir.undef : f32
  %1 = llvm.mlir.poison {other.note} : i32
  %2 = llvm.mlir.zero : !llvm.ptr
  %3 = llvm.mlir.constant(1 : index) : i64
  %4 = llvm.mlir.constant(2.5 : f32) : f32
  %5 = llvm.mlir.constant(true) : i1
  return
}
