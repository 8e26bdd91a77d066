// One trip is a long chain, so copies side by side keep the core busy. With schedule.egg there are six.
func.func @series(%samples: memref<12006xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 12006 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %decay = arith.constant 0.5 : f32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
    %x = memref.load %samples[%i] : memref<12006xf32>
    %m0 = arith.mulf %x, %x : f32
    %a0 = arith.addf %m0, %one : f32
    %m1 = arith.mulf %a0, %x : f32
    %a1 = arith.addf %m1, %one : f32
    %m2 = arith.mulf %a1, %x : f32
    %a2 = arith.addf %m2, %one : f32
    %m3 = arith.mulf %a2, %x : f32
    %a3 = arith.addf %m3, %one : f32
    %m4 = arith.mulf %a3, %x : f32
    %a4 = arith.addf %m4, %one : f32
    %m5 = arith.mulf %a4, %x : f32
    %a5 = arith.addf %m5, %one : f32
    %m6 = arith.mulf %a5, %x : f32
    %a6 = arith.addf %m6, %one : f32
    %m7 = arith.mulf %a6, %x : f32
    %a7 = arith.addf %m7, %one : f32
    %m8 = arith.mulf %a7, %x : f32
    %a8 = arith.addf %m8, %one : f32
    %m9 = arith.mulf %a8, %x : f32
    %a9 = arith.addf %m9, %one : f32
    %m10 = arith.mulf %a9, %x : f32
    %a10 = arith.addf %m10, %one : f32
    %m11 = arith.mulf %a10, %x : f32
    %a11 = arith.addf %m11, %one : f32
    %next = math.fma %sum, %decay, %a11 : f32
    scf.yield %next : f32
  }
  return %r : f32
}
