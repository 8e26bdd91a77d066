// share: a dead operand is updated where it lies. Without the group it is copied.
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 0
// COPIES @f: 0
// OPT: --emit memref --without in-place --donate
// COPIES @f: 256
func.func @f(%t: tensor<64xf32>, %x: f32, %i: index) -> f32 {
  %c1 = arith.constant 1 : index
  %u = tensor.insert %x into %t[%c1] : tensor<64xf32>
  %r = tensor.extract %u[%i] : tensor<64xf32>
  return %r : f32
}

// -----

// A read-only argument is not.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 256
// COPIES @f: 256
func.func @f(%t: tensor<64xf32> {bufferization.writable = false}, %x: f32, %i: index) -> f32 {
  %c1 = arith.constant 1 : index
  %u = tensor.insert %x into %t[%c1] : tensor<64xf32>
  %r = tensor.extract %u[%i] : tensor<64xf32>
  return %r : f32
}

// -----

// skip-undefined: only the part is copied.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 256
// COPIES @f: 32
func.func @f(%part: tensor<8xf32>, %t: tensor<64xf32> {bufferization.writable = false}) -> tensor<64xf32> {
  %e = tensor.empty() : tensor<64xf32>
  %r = tensor.insert_slice %part into %e[8] [8] [2] : tensor<8xf32> into tensor<64xf32>
  return %r : tensor<64xf32>
}

// -----

// Contents that are defined come along.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 256
// COPIES @f: 288
func.func @f(%part: tensor<8xf32>, %t: tensor<64xf32> {bufferization.writable = false}) -> tensor<64xf32> {
  %e = tensor.empty() : tensor<64xf32>
  %r = tensor.insert_slice %part into %t[8] [8] [2] : tensor<8xf32> into tensor<64xf32>
  return %r : tensor<64xf32>
}

// -----

// undefined-either-way.
// OPT: --emit memref --without fusion,tiling
// COPIES @f: 0
func.func @f(%c: i1, %x: f32, %t: tensor<64xf32> {bufferization.writable = false}) -> (tensor<64xf32>, tensor<64xf32>) {
  %c1 = arith.constant 1 : index
  %r = scf.if %c -> tensor<64xf32> {
    %a = bufferization.alloc_tensor() : tensor<64xf32>
    scf.yield %a : tensor<64xf32>
  } else {
    %b = bufferization.alloc_tensor() : tensor<64xf32>
    scf.yield %b : tensor<64xf32>
  }
  %u = tensor.insert %x into %r[%c1] : tensor<64xf32>
  return %u, %r : tensor<64xf32>, tensor<64xf32>
}

// -----

// One way brings contents.
// OPT: --emit memref --without fusion,tiling
// COPIES @f: 512
// SCALARS: 0 1.5 | 1 1.5
func.func @f(%c: i1, %x: f32, %t: tensor<64xf32> {bufferization.writable = false}) -> (tensor<64xf32>, tensor<64xf32>) {
  %c1 = arith.constant 1 : index
  %r = scf.if %c -> tensor<64xf32> {
    %a = bufferization.alloc_tensor() : tensor<64xf32>
    scf.yield %a : tensor<64xf32>
  } else {
    %b = bufferization.alloc_tensor() copy(%t) : tensor<64xf32>
    scf.yield %b : tensor<64xf32>
  }
  %u = tensor.insert %x into %r[%c1] : tensor<64xf32>
  return %u, %r : tensor<64xf32>, tensor<64xf32>
}

// -----

// refill: each update fills its own buffer.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 512
// COPIES @f: 0
func.func @f(%x: f32, %y: f32, %i: index) -> (tensor<64xf32>, tensor<64xf32>) {
  %c1 = arith.constant 1 : index
  %filled = tensor.splat %x : tensor<64xf32>
  %a = tensor.insert %y into %filled[%c1] : tensor<64xf32>
  %b = tensor.insert %y into %filled[%i] : tensor<64xf32>
  return %a, %b : tensor<64xf32>, tensor<64xf32>
}

// -----

// What is not a fill is copied.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 512
// COPIES @f: 256
func.func @f(%t: tensor<64xf32> {bufferization.writable = false}, %y: f32, %i: index) -> (tensor<64xf32>, tensor<64xf32>) {
  %c1 = arith.constant 1 : index
  %e = tensor.empty() : tensor<64xf32>
  %made = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t, %t : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %a = tensor.insert %y into %made[%c1] : tensor<64xf32>
  %b = tensor.insert %y into %made[%i] : tensor<64xf32>
  return %a, %b : tensor<64xf32>, tensor<64xf32>
}

// -----

// compute-in-slice: the read-only tensor is copied first, and the sum computed into it.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 1024
// COPIES @f: 1024
func.func @f(%a: tensor<64xf32> {bufferization.writable = false}, %big: tensor<256xf32> {bufferization.writable = false}, %i: index) -> tensor<256xf32> {
  %e = tensor.empty() : tensor<64xf32>
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a, %a : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %r = tensor.insert_slice %s into %big[%i] [64] [1] : tensor<64xf32> into tensor<256xf32>
  return %r : tensor<256xf32>
}

// -----

// An assertion guards the slice, so the sum may not be computed there before it.
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 256
// COPIES @f: 256
func.func @f(%a: tensor<64xf32> {bufferization.writable = false}, %big: tensor<256xf32>, %i: index) -> f32 {
  %c1 = arith.constant 1 : index
  %e = tensor.empty() : tensor<64xf32>
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a, %a : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %first = tensor.extract %s[%c1] : tensor<64xf32>
  %ok = arith.cmpf oeq, %first, %first : f32
  cf.assert %ok, "in bounds"
  %r = tensor.insert_slice %s into %big[%i] [64] [1] : tensor<64xf32> into tensor<256xf32>
  %x = tensor.extract %r[%c1] : tensor<256xf32>
  return %x : f32
}

// -----

// overwrite-operand.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)'
// ALLOCATES @f: 0
// COPIES @f: 0
func.func @f(%t: tensor<64xf32>, %i: index) -> f32 {
  %e = tensor.empty() : tensor<64xf32>
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t, %t : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %r = tensor.extract %s[%i] : tensor<64xf32>
  return %r : f32
}

// -----

// overwrite-given-operand: a result that streams takes an argument's place, but not that of a kernel's result.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)' --without reuse-dead-buffer
// ALLOCATES @given: 0
// ALLOCATES @computed: 256
#negation = {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
func.func @given(%t: tensor<64xf32>, %i: index) -> f32 {
  %e = tensor.empty() : tensor<64xf32>
  %s = linalg.generic #negation ins(%t : tensor<64xf32>) outs(%e : tensor<64xf32>) attrs = {nestegg.kernel = array<i64: 8, 0, 1, 0, 1, 0, 0, 1>} {
  ^bb0(%x: f32, %old: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  } -> tensor<64xf32>
  %r = tensor.extract %s[%i] : tensor<64xf32>
  return %r : f32
}

func.func @computed(%t: tensor<64xf32>, %i: index) -> f32 {
  %first = linalg.abs ins(%t : tensor<64xf32>) outs(%t : tensor<64xf32>) -> tensor<64xf32>
  %e = tensor.empty() : tensor<64xf32>
  %s = linalg.generic #negation ins(%first : tensor<64xf32>) outs(%e : tensor<64xf32>) attrs = {nestegg.kernel = array<i64: 8, 0, 1, 0, 1, 0, 0, 1>} {
  ^bb0(%x: f32, %old: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  } -> tensor<64xf32>
  %r = tensor.extract %s[%i] : tensor<64xf32>
  return %r : f32
}

// -----

// The op also reads its operand backwards.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)'
// ALLOCATES @f: 256
// COPIES @f: 0
func.func @f(%t: tensor<64xf32>, %i: index) -> f32 {
  %e = tensor.empty() : tensor<64xf32>
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (63 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t, %t : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %r = tensor.extract %s[%i] : tensor<64xf32>
  return %r : f32
}

// -----

// reuse-dead-buffer: four reversals take turns in two buffers.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)'
// ALLOCATES @f: 512
// COPIES @f: 0
func.func @f(%t0: tensor<64xf32> {bufferization.writable = false}) -> tensor<64xf32> {
  %e = tensor.empty() : tensor<64xf32>
  %t1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (63 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t0, %t0 : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %t2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (63 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t1, %t1 : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %t3 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (63 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t2, %t2 : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %t4 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (63 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t3, %t3 : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  return %t4 : tensor<64xf32>
}

// -----

// stay: the loop carries no buffer.
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 0
// COPIES @f: 0
// SCALARS: 3 1.5 | 0 1.5
// NOT: iter_args
func.func @f(%t: tensor<?xf32>, %n: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<?xf32> {
    %next = tensor.insert %x into %a[%i] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %last = tensor.extract %r[%c0] : tensor<?xf32>
  return %last : f32
}

// -----

// A tensor that grows cannot.
// OPT: --emit memref --without fusion,tiling
// SCALARS: 3 1.5 | 0 1.5
// HAS: iter_args
func.func @f(%t: tensor<?xf32>, %n: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<?xf32> {
    %next = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %last = tensor.extract %r[%c0] : tensor<?xf32>
  return %last : f32
}

// -----

// lend: two carried tensors trade their buffers. One that stays is not replaced while it is still read.
// OPT: --emit memref --without fusion,tiling --scramble 0 --donate
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 0
// COPIES @f: 0
// SCALARS: 7 | 0 | 2
func.func @f(%a: tensor<64xf32>, %b: tensor<64xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> (tensor<64xf32>, tensor<64xf32>) {
  %e = tensor.empty() : tensor<64xf32>
  %z = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x, %y : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
    scf.yield %y, %z : tensor<64xf32>, tensor<64xf32>
  }
  %last = tensor.extract %r#1[%c1] : tensor<64xf32>
  return %last : f32
}

// -----

// alias: what is only read is either of two views.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 0
// COPIES @f: 0
func.func @f(%a: tensor<64xf32> {bufferization.writable = false}, %b: tensor<128xf32> {bufferization.writable = false}, %c: i1, %i: index, %x: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %part = tensor.extract_slice %b[%i] [64] [1] : tensor<128xf32> to tensor<64xf32>
  %s = arith.select %c, %a, %part : tensor<64xf32>
  %r = tensor.extract %s[%i] : tensor<64xf32>
  return %r : f32
}

// -----

// What is written is a copy.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 256
// COPIES @f: 256
func.func @f(%a: tensor<64xf32> {bufferization.writable = false}, %b: tensor<128xf32> {bufferization.writable = false}, %c: i1, %i: index, %x: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %part = tensor.extract_slice %b[%i] [64] [1] : tensor<128xf32> to tensor<64xf32>
  %s = arith.select %c, %a, %part : tensor<64xf32>
  %u = tensor.insert %x into %s[%c1] : tensor<64xf32>
  %r = tensor.extract %u[%i] : tensor<64xf32>
  return %r : f32
}

// -----

// read-before-update.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)'
// ALLOCATES @f: 0
// COPIES @f: 0
func.func @f(%t: tensor<64xindex>, %i: index) -> (index, index) {
  %c1 = arith.constant 1 : index
  %u = tensor.insert %i into %t[%c1] : tensor<64xindex>
  %new = tensor.extract %u[%i] : tensor<64xindex>
  %old = tensor.extract %t[%c1] : tensor<64xindex>
  return %new, %old : index, index
}

// -----

// The read needs the update's result.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)'
// ALLOCATES @f: 512
// COPIES @f: 512
func.func @f(%t: tensor<64xindex>, %i: index) -> (index, index) {
  %c1 = arith.constant 1 : index
  %u = tensor.insert %i into %t[%c1] : tensor<64xindex>
  %new = tensor.extract %u[%i] : tensor<64xindex>
  %old = tensor.extract %t[%new] : tensor<64xindex>
  return %new, %old : index, index
}

// -----

// read-before-overwrite.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)'
// ALLOCATES @f: 0
// COPIES @f: 0
func.func @f(%t: tensor<64xf32>, %i: index) -> (f32, f32) {
  %e = tensor.empty() : tensor<64xf32>
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%t, %t : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<64xf32>
  %new = tensor.extract %s[%i] : tensor<64xf32>
  %old = tensor.extract %t[%i] : tensor<64xf32>
  return %new, %old : f32, f32
}

// -----

// A loop whose tiles are apart overwrites the tensor that it reads.
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 0
// COPIES @f: 0
func.func @f(%t: tensor<64xf32>, %i: index) -> f32 {
  %count = arith.constant 4 : index
  %r = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref)[%k: index] : (!pcf.sref<64xf32, sync(#pcf.sequential)>) -> (tensor<64xf32>) {
  %at = affine.apply affine_map<(k) -> (k * 16)>(%k)
  %part = tensor.extract_slice %t[%at] [16] [1] : tensor<64xf32> to tensor<16xf32>
  %e = tensor.empty() : tensor<16xf32>
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%part, %part : tensor<16xf32>, tensor<16xf32>) outs(%e : tensor<16xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<16xf32>
    pcf.write_slice %s into %ref[%at] [16] [1] : tensor<16xf32> into !pcf.sref<64xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %c12 = arith.constant 12 : index
  %x = tensor.extract %r[%c12] : tensor<64xf32>
  return %x : f32
}

// -----

// These tiles overlap.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 256
// COPIES @f: 0
func.func @f(%t: tensor<64xf32>, %i: index) -> f32 {
  %count = arith.constant 7 : index
  %r = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref)[%k: index] : (!pcf.sref<64xf32, sync(#pcf.sequential)>) -> (tensor<64xf32>) {
  %at = affine.apply affine_map<(k) -> (k * 8)>(%k)
  %part = tensor.extract_slice %t[%at] [16] [1] : tensor<64xf32> to tensor<16xf32>
  %e = tensor.empty() : tensor<16xf32>
  %s = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%part, %part : tensor<16xf32>, tensor<16xf32>) outs(%e : tensor<16xf32>) {
  ^bb0(%e0: f32, %e1: f32, %e2: f32):
    %sum = arith.addf %e0, %e1 : f32
    linalg.yield %sum : f32
  } -> tensor<16xf32>
    pcf.write_slice %s into %ref[%at] [16] [1] : tensor<16xf32> into !pcf.sref<64xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %c12 = arith.constant 12 : index
  %x = tensor.extract %r[%c12] : tensor<64xf32>
  return %x : f32
}

// -----

// Aligned through maps of one and three operands, and through sizes that have other names. The mask has another type.
// OPT: --pass-pipeline='builtin.module(one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},buffer-deallocation-pipeline)'
// ALLOCATES @f: 0
func.func @f(%mask: tensor<?xi1>, %t: tensor<?xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %mask, %c0 : tensor<?xi1>
  %e = tensor.empty(%n) : tensor<?xf32>
  %s = linalg.map ins(%mask, %t : tensor<?xi1>, tensor<?xf32>) outs(%e : tensor<?xf32>) (%m: i1, %a: f32, %o: f32) {
    %negated = arith.negf %a : f32
    %chosen = arith.select %m, %negated, %x : f32
    linalg.yield %chosen : f32
  }
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%last = %x) -> f32 {
    %first = tensor.extract %s[%i] : tensor<?xf32>
    scf.yield %first : f32
  }
  return %r : f32
}

// -----

// overwrite-opaque-operand: complex numbers have no terms.
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 0
func.func @f(%t: tensor<64xcomplex<f32>>, %i: index) -> f32 {
  %e = tensor.empty() : tensor<64xcomplex<f32>>
  %s = linalg.map { complex.neg } ins(%t : tensor<64xcomplex<f32>>) outs(%e : tensor<64xcomplex<f32>>)
  %z = tensor.extract %s[%i] : tensor<64xcomplex<f32>>
  %r = complex.re %z : complex<f32>
  return %r : f32
}

// -----

// The same offer is refused where elements move.
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 128
func.func @f(%t: tensor<4x4xcomplex<f32>>, %i: index) -> f32 {
  %c0 = arith.constant 0 : index
  %e = tensor.empty() : tensor<4x4xcomplex<f32>>
  %s = linalg.transpose ins(%t : tensor<4x4xcomplex<f32>>) outs(%e : tensor<4x4xcomplex<f32>>) permutation = [1, 0]
  %z = tensor.extract %s[%i, %c0] : tensor<4x4xcomplex<f32>>
  %r = complex.re %z : complex<f32>
  return %r : f32
}

// -----

// fill-is-filled.
// OPT: --emit memref --without fusion,tiling
// COPIES @f: 0
func.func @f(%x: f32, %y: f32, %i: index) -> (tensor<8xcomplex<f32>>, tensor<8xcomplex<f32>>) {
  %a = complex.create %x, %y : complex<f32>
  %b = complex.create %y, %x : complex<f32>
  %filled = tensor.splat %a : tensor<8xcomplex<f32>>
  %changed = tensor.insert %b into %filled[%i] : tensor<8xcomplex<f32>>
  return %changed, %filled : tensor<8xcomplex<f32>>, tensor<8xcomplex<f32>>
}
