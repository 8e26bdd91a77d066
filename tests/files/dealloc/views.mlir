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

// -----

// SCALARS: 0 1.5 | 1 1.5
// OPT: --max-stack 0
// NATIVE
// The callee returns a view of its own buffer or its argument; nothing may leak.
func.func private @g(%p: memref<4xf32>, %b: i1) -> memref<4xf32> {
  %c = arith.constant 16 : index
  %a = memref.alloc() : memref<4096xi8>
  %v = memref.view %a[%c][] : memref<4096xi8> to memref<4xf32>
  %s = arith.select %b, %v, %p : memref<4xf32>
  return %s : memref<4xf32>
}
func.func @f(%p: memref<4xf32>, %b: i1, %x: f32) {
  %c0 = arith.constant 0 : index
  %v = func.call @g(%p, %b) : (memref<4xf32>, i1) -> memref<4xf32>
  memref.store %x, %v[%c0] : memref<4xf32>
  return
}

// -----

// A public callee keeps its type, so its callers get a copy. The view goes on through a loop, and outlives the call.
// SCALARS @f: 0 1.5 | 1 1.5
// NO-RUN @shifted: its caller cannot tell whether it owns the result
// OPT: --max-stack 0
// HAS: func.func @shifted(%arg0: memref<?xi8>, %arg1: i1) -> memref<?xi8> {
// NATIVE @f
func.func @shifted(%bytes: memref<?xi8>, %fresh: i1) -> memref<?xi8> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %size = memref.dim %bytes, %c0 : memref<?xi8>
  %own = memref.alloc(%size) : memref<?xi8>
  %whole = arith.select %fresh, %own, %bytes : memref<?xi8>
  %rest = arith.subi %size, %c4 : index
  %view = memref.view %whole[%c4][%rest] : memref<?xi8> to memref<?xi8>
  return %view : memref<?xi8>
}
func.func @f(%fresh: i1, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c64 = arith.constant 64 : index
  %true = arith.constant true
  %first = memref.alloc(%c64) : memref<?xi8>
  %last, %unused = scf.for %i = %c0 to %c3 step %c1 iter_args(%bytes = %first, %now = %fresh) -> (memref<?xi8>, i1) {
    %next = func.call @shifted(%bytes, %now) : (memref<?xi8>, i1) -> memref<?xi8>
    %later = arith.xori %now, %true : i1
    scf.yield %next, %later : memref<?xi8>, i1
  }
  %cell = memref.view %last[%c0][] : memref<?xi8> to memref<f32>
  memref.store %x, %cell[] : memref<f32>
  %y = memref.load %cell[] : memref<f32>
  return %y : f32
}

// -----

// A result is a global or a new buffer, and only the new one is freed.
// SCALARS: 0 1.5 | 1 1.5
// OPT: --max-stack 0
// NATIVE
memref.global "private" constant @table : memref<f32> = dense<2.0>
func.func private @either(%c: i1, %x: f32) -> memref<f32> {
  %table = memref.get_global @table : memref<f32>
  %own = memref.alloc() : memref<f32>
  memref.store %x, %own[] : memref<f32>
  %r = arith.select %c, %table, %own : memref<f32>
  return %r : memref<f32>
}
func.func @f(%c: i1, %x: f32) -> f32 {
  %m = call @either(%c, %x) : (i1, f32) -> memref<f32>
  %y = memref.load %m[] : memref<f32>
  return %y : f32
}
