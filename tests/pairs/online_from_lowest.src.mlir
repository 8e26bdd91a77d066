// A running maximum that starts at the lowest finite number survives masks of -inf.
// VERIFY
// ARGS: --associative
func.func @f(%x: tensor<16xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %max_lo = arith.constant 0 : index
  %max_hi = arith.constant 16 : index
  %max_step = arith.constant 1 : index
  %max = scf.for %i = %max_lo to %max_hi step %max_step iter_args(%acc = %lowest) -> f32 {
    %v = tensor.extract %x[%i] : tensor<16xf32>
    %next = arith.maximumf %acc, %v : f32
    scf.yield %next : f32
  }
  %sum_lo = arith.constant 0 : index
  %sum_hi = arith.constant 16 : index
  %sum_step = arith.constant 1 : index
  %sum = scf.for %i = %sum_lo to %sum_hi step %sum_step iter_args(%acc = %zero) -> f32 {
    %v = tensor.extract %x[%i] : tensor<16xf32>
    %d = arith.subf %v, %max : f32
    %e = math.exp %d : f32
    %next = arith.addf %acc, %e : f32
    scf.yield %next : f32
  }
  %log = math.log %sum : f32
  %r = arith.addf %log, %max : f32
  return %r : f32
}
