// A tensor keeps what its memref held at `to_tensor`, also when another argument aliases that.
// OPT:
// OPT: --scramble 1
func.func @snapshot(%m: memref<8xf32>, %other: memref<8xf32>, %x: f32, %i: index) -> f32 {
  %t = bufferization.to_tensor %m : memref<8xf32> to tensor<8xf32>
  memref.store %x, %other[%i] : memref<8xf32>
  %r = tensor.extract %t[%i] : tensor<8xf32>
  return %r : f32
}

// -----

// OPT: --emit memref
// ALLOCATES: 0
// COPIES: 0
func.func @computed_in_destination(%t: tensor<8xf32> {bufferization.writable = false}, %m: memref<8xf32>) {
  %s = arith.mulf %t, %t : tensor<8xf32>
  bufferization.materialize_in_destination %s in restrict writable %m : (tensor<8xf32>, memref<8xf32>) -> ()
  return
}

// -----

// An allocation that only tensors use is returned as it is.
// OPT: --emit memref
// ALLOCATES: 32
// COPIES: 0
func.func @through_memory(%t: tensor<8xf32> {bufferization.writable = false}) -> tensor<8xf32> {
  %m = memref.alloc() : memref<8xf32>
  %s = arith.mulf %t, %t : tensor<8xf32>
  bufferization.materialize_in_destination %s in writable %m : (tensor<8xf32>, memref<8xf32>) -> ()
  %r = bufferization.to_tensor %m restrict : memref<8xf32> to tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// A store through `to_buffer` does not change the tensor.
func.func @written_buffer(%t: tensor<16xf32>, %x: f32, %i: index) -> (f32, f32) {
  %m = bufferization.to_buffer %t : tensor<16xf32> to memref<16xf32>
  memref.store %x, %m[%i] : memref<16xf32>
  %a = memref.load %m[%i] : memref<16xf32>
  %b = tensor.extract %t[%i] : tensor<16xf32>
  return %a, %b : f32, f32
}

// -----

// A private callee leaves its result in its argument, and a callee that only reads gets no copy.
// OPT: --emit memref --donate
// ALLOCATES @f: 0
// COPIES @f: 0
func.func private @set(%t: tensor<16xf32>, %x: f32, %i: index) -> tensor<16xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<16xf32>
  return %u : tensor<16xf32>
}
func.func private @get(%t: tensor<16xf32>, %i: index) -> f32 {
  %x = tensor.extract %t[%i] : tensor<16xf32>
  return %x : f32
}
func.func @f(%t: tensor<16xf32>, %x: f32, %i: index, %j: index) -> (f32, f32) {
  %a = func.call @get(%t, %j) : (tensor<16xf32>, index) -> f32
  %u = func.call @set(%t, %x, %i) : (tensor<16xf32>, f32, index) -> tensor<16xf32>
  %b = func.call @get(%u, %j) : (tensor<16xf32>, index) -> f32
  return %a, %b : f32, f32
}

// -----

// SCALARS: 0 1.5 | 3 1.5
// OPT:
// OPT: --scramble 2
func.func @recursive(%t: tensor<?xf32>, %n: index, %x: f32) -> (tensor<?xf32>, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %done -> tensor<?xf32> {
    scf.yield %t : tensor<?xf32>
  } else {
    %less = arith.subi %n, %c1 : index
    %u = tensor.insert %x into %t[%less] : tensor<?xf32>
    %v:2 = func.call @recursive(%u, %less, %x) : (tensor<?xf32>, index, f32) -> (tensor<?xf32>, f32)
    %w = arith.addf %v#0, %u : tensor<?xf32>
    scf.yield %w : tensor<?xf32>
  }
  %first = tensor.extract %t[%c0] : tensor<?xf32>
  return %r, %first : tensor<?xf32>, f32
}

// -----

// NO-RUN: the callees have no bodies.
// OPT: --emit memref
// COUNT @reads 0: memref.copy
// COUNT @may_write 1: memref.copy
func.func private @reader(tensor<8xf32> {bufferization.access = "read"}) -> index
func.func private @unknown(tensor<8xf32>) -> index
func.func @reads(%t: tensor<8xf32>) -> f32 {
  %i = func.call @reader(%t) : (tensor<8xf32>) -> index
  %x = tensor.extract %t[%i] : tensor<8xf32>
  return %x : f32
}
func.func @may_write(%t: tensor<8xf32>) -> f32 {
  %i = func.call @unknown(%t) : (tensor<8xf32>) -> index
  %x = tensor.extract %t[%i] : tensor<8xf32>
  return %x : f32
}

// -----

// Blocks out of order, a loop of branches, and tensors that trade places on its edge.
// SCALARS: 0 1.5 | 1 1.5 | 4 1.5
// OPT:
// OPT: --no-rules
// OPT: --scramble 1
// OPT: --scramble 2
// OPT: --scramble 3
func.func @branches(%a: tensor<8xf32>, %b: tensor<?xf32> {bufferization.writable = false}, %n: index, %x: f32) -> (tensor<8xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^head(%c0, %a, %a, %b : index, tensor<8xf32>, tensor<8xf32>, tensor<?xf32>)
^exit(%r: tensor<8xf32>):
  return %r, %s : tensor<8xf32>, tensor<?xf32>
^head(%i: index, %p: tensor<8xf32>, %q: tensor<8xf32>, %s: tensor<?xf32>):
  %u = tensor.insert %x into %p[%i] : tensor<8xf32>
  %v = tensor.insert %x into %s[%i] : tensor<?xf32>
  %next = arith.addi %i, %c1 : index
  %more = arith.cmpi ult, %i, %n : index
  cf.cond_br %more, ^head(%next, %q, %u, %v : index, tensor<8xf32>, tensor<8xf32>, tensor<?xf32>), ^exit(%p : tensor<8xf32>)
}

// -----

// Each iteration reads a slice before it replaces it, whatever the order of the inserts.
// RETURNS: [0.0, 0.0] ; [1.0, 2.0]
func.func @old_slice() -> (tensor<2xf32>, tensor<2xf32>) {
  %t = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %zero = arith.constant dense<0.0> : tensor<1xf32>
  %r:2 = scf.forall (%i) in (2) shared_outs(%a = %t, %b = %t) -> (tensor<2xf32>, tensor<2xf32>) {
    %old = tensor.extract_slice %a[%i] [1] [1] : tensor<2xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %zero into %a[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
      tensor.parallel_insert_slice %old into %b[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  }
  return %r#0, %r#1 : tensor<2xf32>, tensor<2xf32>
}

// -----

// OPT: --emit memref
// HAS: memref<8xf32, 3>
func.func @memory_space(%t: tensor<8xf32>, %x: f32, %i: index, %j: index) -> f32 {
  %a = bufferization.alloc_tensor() copy(%t) {memory_space = 3 : i64} : tensor<8xf32>
  %u = tensor.insert %x into %a[%i] : tensor<8xf32>
  %r = tensor.extract %u[%j] : tensor<8xf32>
  bufferization.dealloc_tensor %u : tensor<8xf32>
  return %r : f32
}

// -----

// OPT: --emit memref
// ERROR: cannot materialize in place: its destination is read-only
func.func @read_only(%t: tensor<8xf32>, %d: tensor<8xf32> {bufferization.writable = false}) -> tensor<8xf32> {
  %r = bufferization.materialize_in_destination %t in %d : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// OPT: --emit memref
// ERROR: its destination's old contents are still needed
func.func @still_needed(%t: tensor<8xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %r = bufferization.materialize_in_destination %t in %d : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  %change = arith.subf %r, %d : tensor<8xf32>
  return %change : tensor<8xf32>
}

// -----

// NO-RUN: the op is unknown.
// OPT: --emit memref
// ERROR: cannot bufferize `my.op`
// OPT: --emit memref --allow-unknown-ops
// ORDER: bufferization.to_tensor ; "my.op" ; bufferization.to_buffer ; memref.copy
func.func @unknown(%t: tensor<8xf32>) -> tensor<8xf32> {
  %r = "my.op"(%t) : (tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// NO-RUN: it is sparse.
// OPT: --emit memref
// ERROR: sparse tensors are not supported
func.func @sparse(%t: tensor<8xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>) {
  return
}

// -----

// The tile is computed before the slice's old contents are read, so it cannot be computed there.
// OPT: --emit memref --without fusion,tiling
func.func @old_contents(%init: tensor<16xindex>, %a: tensor<16xindex> {bufferization.writable = false}, %m: memref<2xindex>) -> tensor<16xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = pcf.generic scope(#pcf.sequential)
    execute(%ref = %init)[%id: index, %n: index] : (!pcf.sref<16xindex, #pcf.sequential>) -> (tensor<16xindex>) {
    %tile = arith.muli %a, %a : tensor<16xindex>
    %new = tensor.extract %tile[%c1] : tensor<16xindex>
    memref.store %new, %m[%c0] : memref<2xindex>
    %before = pcf.read_slice %ref[0] [16] [1] : !pcf.sref<16xindex, #pcf.sequential> to tensor<16xindex>
    %old = tensor.extract %before[%c1] : tensor<16xindex>
    memref.store %old, %m[%c1] : memref<2xindex>
    pcf.write_slice %tile into %ref[0] [16] [1] : tensor<16xindex> into !pcf.sref<16xindex, #pcf.sequential>
    pcf.return
  }
  return %r : tensor<16xindex>
}

// -----

// Every worker updates the same undefined tensor, and each needs a buffer of its own for that.
// OPT: --emit memref --without fusion,tiling
// ORDER: pcf.loop ; memref.alloc
func.func @shared_scratch(%m: memref<4xindex>) {
  %c4 = arith.constant 4 : index
  %scratch = bufferization.alloc_tensor() : tensor<4xindex>
  pcf.loop scope(#iree_codegen.workgroup_scope) count(%c4) execute[%i: index] {
    %at = memref.load %m[%i] : memref<4xindex>
    %k = arith.remui %at, %c4 : index
    %u = tensor.insert %i into %scratch[%k] : tensor<4xindex>
    %x = tensor.extract %u[%k] : tensor<4xindex>
    memref.store %x, %m[%i] : memref<4xindex>
    pcf.return
  }
  return
}
