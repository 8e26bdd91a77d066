// Sums a polynomial over samples, in order. Each iteration is one long chain of dependent ops.
func.func @polynomial(%samples: memref<?xf32>, %a: f32, %b: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %samples, %c0 : memref<?xf32>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
    %x = memref.load %samples[%i] : memref<?xf32>
    %p0 = arith.mulf %x, %a : f32
    %s0 = arith.addf %p0, %a : f32
    %p1 = arith.mulf %s0, %x : f32
    %s1 = arith.addf %p1, %b : f32
    %p2 = arith.mulf %s1, %x : f32
    %s2 = arith.addf %p2, %a : f32
    %p3 = arith.mulf %s2, %x : f32
    %s3 = arith.addf %p3, %b : f32
    %p4 = arith.mulf %s3, %x : f32
    %s4 = arith.addf %p4, %a : f32
    %p5 = arith.mulf %s4, %x : f32
    %s5 = arith.addf %p5, %b : f32
    %p6 = arith.mulf %s5, %x : f32
    %s6 = arith.addf %p6, %a : f32
    %p7 = arith.mulf %s6, %x : f32
    %s7 = arith.addf %p7, %b : f32
    %p8 = arith.mulf %s7, %x : f32
    %s8 = arith.addf %p8, %a : f32
    %p9 = arith.mulf %s8, %x : f32
    %s9 = arith.addf %p9, %b : f32
    %p10 = arith.mulf %s9, %x : f32
    %s10 = arith.addf %p10, %a : f32
    %p11 = arith.mulf %s10, %x : f32
    %s11 = arith.addf %p11, %b : f32
    %p12 = arith.mulf %s11, %x : f32
    %s12 = arith.addf %p12, %a : f32
    %p13 = arith.mulf %s12, %x : f32
    %s13 = arith.addf %p13, %b : f32
    %p14 = arith.mulf %s13, %x : f32
    %s14 = arith.addf %p14, %a : f32
    %p15 = arith.mulf %s14, %x : f32
    %s15 = arith.addf %p15, %b : f32
    %p16 = arith.mulf %s15, %x : f32
    %next = arith.addf %sum, %p16 : f32
    scf.yield %next : f32
  }
  return %total : f32
}

// Each iteration is one load and one addition, which a core overlaps by itself.
func.func @sum(%samples: memref<?xf32>, %a: f32, %b: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %samples, %c0 : memref<?xf32>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %a) -> f32 {
    %x = memref.load %samples[%i] : memref<?xf32>
    %next = arith.addf %sum, %x : f32
    scf.yield %next : f32
  }
  return %total : f32
}
