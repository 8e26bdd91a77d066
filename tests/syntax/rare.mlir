#set = affine_set<(d0)[s0] : (d0 - 10 >= 0, d0 - s0 == 0, d0 <= 5, d0 >= s0)>
ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
ml_program.global private @k(dense<0> : tensor<i64>) : tensor<i64>
func.func @rarer_ops(%a: memref<8x8xf32>, %b: memref<8xf32, 1>, %t: memref<1xi32>, %n: index, %v: vector<4xf32>, %m: vector<4xi1>, %s: vector<[4]xf32>, %x: f32, %y: f8E8M0FNU, %z: f4E2M1FN, %r: vector<f32>) {
  affine.for %i = 0 to 8 {
    %0 = affine.if #set(%i)[%n] -> f32 {
      affine.yield %x : f32
    } else {
      affine.yield %x : f32
    } {foo}
    affine.if affine_set<() : (1 >= 0)>() {
    }
    affine.dma_start %a[%i, %i + 1], %b[symbol(%n)], %t[0], %n : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
    affine.dma_start %a[%i, %i + 1], %b[symbol(%n)], %t[0], %n, %n, %n : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
    affine.dma_wait %t[0], %n : memref<1xi32>
    affine.prefetch %a[%i, %i + 1], read, locality<3>, data : memref<8x8xf32>
    %1 = affine.vector_load %a[%i, 0] : memref<8x8xf32>, vector<4xf32>
    affine.vector_store %1, %a[%i, 0] : memref<8x8xf32>, vector<4xf32>
    %2:2 = affine.parallel (%j, %k) = (max(%i, 2, symbol(%n)), 0) to (min(%i + 4, 8), symbol(%n)) step (2, 1) reduce ("addf", "maximumf") -> (f32, f32) {
      affine.yield %x, %x : f32, f32
    } {foo}
    affine.parallel (%j) = (0) to (4) {
    }
  }
  memref.dma_start %a[%n, %n], %b[%n], %n, %t[%n] : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
  memref.dma_start %a[%n, %n], %b[%n], %n, %t[%n], %n, %n : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
  memref.dma_wait %t[%n], %n : memref<1xi32>
  %3 = vector.expandload %a[%n, %n], %m, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %a[%n, %n], %m, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %4:2 = vector.scan <add>, %v, %r {inclusive = true, reduction_dim = 0} : vector<4xf32>, vector<f32>
  %5 = vector.scalable.insert %v, %s[0] : vector<4xf32> into vector<[4]xf32>
  %6 = vector.scalable.extract %s[0] : vector<4xf32> from vector<[4]xf32>
  %7 = arith.scaling_extf %z, %y fastmath<fast> : f4E2M1FN, f8E8M0FNU to f32
  %8 = arith.scaling_truncf %x, %y upward : f32, f8E8M0FNU to f4E2M1FN
  %9:2 = math.sincos %x : f32
  %10 = ml_program.global_load @seed : tensor<i64>
  ml_program.global_store @seed = %10 : tensor<i64>
  %11 = ml_program.global_load_const @k : tensor<i64>
  %12 = gpu.thread_id x upper_bound 64
  ub.unreachable
}
