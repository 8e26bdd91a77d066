// A view of either of two allocations is returned, and the other is freed.
// SCALARS: 0 1.5 | 1 1.5
// OPT: --max-stack 0
// NATIVE
func.func private @either(%c: i1, %x: f32) -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %a = memref.alloc() : memref<32xi8>
  %b = memref.alloc() : memref<32xi8>
  %first = memref.view %a[%c16][] : memref<32xi8> to memref<4xf32>
  %second = memref.view %b[%c16][] : memref<32xi8> to memref<4xf32>
  %r = arith.select %c, %first, %second : memref<4xf32>
  memref.store %x, %r[%c0] : memref<4xf32>
  return %r : memref<4xf32>
}
func.func @f(%c: i1, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %m = call @either(%c, %x) : (i1, f32) -> memref<4xf32>
  %y = memref.load %m[%c0] : memref<4xf32>
  return %y : f32
}

// -----

// Two views of one allocation are returned. It is freed once, after both are read.
func.func private @halves(%x: f32) -> (memref<f32>, memref<f32>) {
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %bytes = memref.alloc() : memref<12xi8>
  %a = memref.view %bytes[%c4][] : memref<12xi8> to memref<f32>
  %b = memref.view %bytes[%c8][] : memref<12xi8> to memref<f32>
  memref.store %x, %a[] : memref<f32>
  memref.store %x, %b[] : memref<f32>
  return %a, %b : memref<f32>, memref<f32>
}
func.func @f(%x: f32) -> (f32, f32) {
  %m:2 = call @halves(%x) : (f32) -> (memref<f32>, memref<f32>)
  %a = memref.load %m#0[] : memref<f32>
  %b = memref.load %m#1[] : memref<f32>
  return %a, %b : f32, f32
}
