func.func @f(%x: tensor<16xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %start = arith.constant 0xFF7FFFFF : f32
  %max, %sum = scf.for %i = %c0 to %c16 step %c1 iter_args(%m = %start, %s = %zero) -> (f32, f32) {
    %v = tensor.extract %x[%i] : tensor<16xf32>
    %higher = arith.maximumf %m, %v : f32
    %drop = arith.subf %m, %higher : f32
    %scale = math.exp %drop : f32
    %d = arith.subf %v, %higher : f32
    %e = math.exp %d : f32
    %next = math.fma %s, %scale, %e : f32
    scf.yield %higher, %next : f32, f32
  }
  %log = math.log %sum : f32
  %r = arith.addf %log, %max : f32
  return %r : f32
}
