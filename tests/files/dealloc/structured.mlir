// Each buffer is freed after its last use, not at the end of the function.
// OPT: --max-stack 0
// ORDER memref: memref.alloc ; memref.alloc ; memref.dealloc ; memref.alloc ; memref.dealloc ; memref.dealloc
// NOT: extract_aligned_pointer
func.func @chain(%in: memref<4xf32>, %out: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  %c = memref.alloc() : memref<4xf32>
  memref.copy %b, %c : memref<4xf32> to memref<4xf32>
  memref.copy %c, %out : memref<4xf32> to memref<4xf32>
  return
}

// -----

// A view, or a select, keeps its buffers alive.
// OPT: --max-stack 0
// NOT: extract_aligned_pointer
func.func @selected(%in: memref<4xf32>, %pick: i1) -> f32 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  memref.copy %in, %b : memref<4xf32> to memref<4xf32>
  %either = arith.select %pick, %a, %b : memref<4xf32>
  %view = memref.subview %either[2] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 2>>
  %x = memref.load %view[%c0] : memref<2xf32, strided<[1], offset: 2>>
  return %x : f32
}

// -----

// Only the branch that allocates hands over ownership.
// SCALARS: true | false
// NOT: extract_aligned_pointer
// NATIVE
func.func @maybe_fresh(%in: memref<4xf32>, %fresh: i1) -> f32 {
  %c1 = arith.constant 1 : index
  %r = scf.if %fresh -> memref<4xf32> {
    %a = memref.alloc() : memref<4xf32>
    memref.copy %in, %a : memref<4xf32> to memref<4xf32>
    scf.yield %a : memref<4xf32>
  } else {
    scf.yield %in : memref<4xf32>
  }
  %x = memref.load %r[%c1] : memref<4xf32>
  return %x : f32
}

// -----

// Each iteration frees the buffer of the one before, which it knows to be another.
// SCALARS: 0 | 1 | 5
// NOT: extract_aligned_pointer
func.func @carried(%in: memref<4xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %in) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    %x = memref.load %old[%c0] : memref<4xf32>
    %y = arith.addf %x, %x : f32
    memref.store %y, %new[%c0] : memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  %x = memref.load %r[%c0] : memref<4xf32>
  return %x : f32
}

// -----

// One buffer in two positions, or one of two chosen at run time, is freed once.
// SCALARS: 0 true | 1 false | 4 true | 5 false
// HAS: extract_aligned_pointer
// NATIVE
func.func @tangled(%in: memref<4xf32>, %n: index, %keep: i1) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %in, %b = %in, %c = %in) -> (memref<4xf32>, memref<4xf32>, memref<4xf32>) {
    %new = memref.alloc() : memref<4xf32>
    %x = memref.load %b[%c0] : memref<4xf32>
    %y = memref.load %c[%c0] : memref<4xf32>
    %z = arith.addf %x, %y : f32
    memref.store %z, %new[%c0] : memref<4xf32>
    %old = arith.select %keep, %a, %b : memref<4xf32>
    scf.yield %new, %old, %old : memref<4xf32>, memref<4xf32>, memref<4xf32>
  }
  %x = memref.load %r#0[%c0] : memref<4xf32>
  %y = memref.load %r#2[%c0] : memref<4xf32>
  return %x, %y : f32, f32
}

// -----

// SCALARS: 0 | 1 | 4
// NATIVE
func.func @while_and_switch(%in: memref<4xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.while (%i = %c0, %m = %in) : (index, memref<4xf32>) -> (memref<4xf32>, index) {
    %go = arith.cmpi slt, %i, %n : index
    scf.condition(%go) %m, %i : memref<4xf32>, index
  } do {
  ^bb0(%m: memref<4xf32>, %i: index):
    %next = scf.index_switch %i -> memref<4xf32>
    case 1 {
      scf.yield %m : memref<4xf32>
    }
    default {
      %new = bufferization.clone %m : memref<4xf32> to memref<4xf32>
      scf.yield %new : memref<4xf32>
    }
    %j = arith.addi %i, %c1 : index
    scf.yield %j, %next : index, memref<4xf32>
  }
  %x = memref.load %r#0[%c1] : memref<4xf32>
  return %x : f32
}

// -----

// What the program frees itself is not freed again; the rest is.
// OPT: --max-stack 0
// SCALARS: true | false
// COUNT memref 3: memref.dealloc
func.func @frees_some(%in: memref<4xf32>, %early: i1) -> f32 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  scf.if %early {
    memref.copy %a, %b : memref<4xf32> to memref<4xf32>
    memref.dealloc %a : memref<4xf32>
  } else {
    memref.dealloc %a : memref<4xf32>
    memref.copy %in, %b : memref<4xf32> to memref<4xf32>
  }
  %x = memref.load %b[%c0] : memref<4xf32>
  return %x : f32
}

// -----

// SCALARS: 2 | 4 | 9
// NOT: realloc %
// NATIVE
func.func @grown(%in: memref<4xf32>, %n: index) -> f32 {
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  %b = memref.realloc %a(%n) : memref<4xf32> to memref<?xf32>
  %x = memref.load %b[%c1] : memref<?xf32>
  return %x : f32
}

// SCALARS @grown_and_freed: 2 | 4 | 9
func.func @grown_and_freed(%in: memref<4xf32>, %n: index) -> f32 {
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  %b = memref.realloc %a(%n) : memref<4xf32> to memref<?xf32>
  %x = memref.load %b[%c1] : memref<?xf32>
  memref.dealloc %b : memref<?xf32>
  return %x : f32
}

// -----

// A clone has the layout that its type states.
// NATIVE
func.func @strided_clone(%in: memref<4x6xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  %view = memref.subview %in[1, 1] [2, 2] [2, 3] : memref<4x6xf32> to memref<2x2xf32, strided<[12, 3], offset: 7>>
  %copy = bufferization.clone %view : memref<2x2xf32, strided<[12, 3], offset: 7>> to memref<2x2xf32, strided<[12, 3], offset: 7>>
  %x = memref.load %copy[%c1, %c1] : memref<2x2xf32, strided<[12, 3], offset: 7>>
  return %x : f32
}

// -----

// The program's own conditional deallocation, where its operands may be one buffer.
// SCALARS: true | false
func.func @own_dealloc_op(%in: memref<4xf32>, %pick: i1) -> (f32, i1) {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  memref.copy %in, %b : memref<4xf32> to memref<4xf32>
  %either = arith.select %pick, %a, %b : memref<4xf32>
  %owned = bufferization.dealloc (%a, %b, %either : memref<4xf32>, memref<4xf32>, memref<4xf32>) if (%true, %true, %true) retain (%b : memref<4xf32>)
  %x = memref.load %b[%c0] : memref<4xf32>
  bufferization.dealloc (%b : memref<4xf32>) if (%owned)
  return %x, %owned : f32, i1
}

// -----

// A shifted view has another address than its buffer, which is freed all the same, and not early.
// SCALARS: 1 1.5 | 0 1.5
// OPT: --max-stack 0
// NATIVE
func.func @shifted_view(%other: memref<4xf32>, %c: i1, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %r = scf.if %c -> memref<4xf32> {
    %bytes = memref.alloc() : memref<32xi8>
    %view = memref.view %bytes[%c16][] : memref<32xi8> to memref<4xf32>
    %either = arith.select %c, %view, %other : memref<4xf32>
    scf.yield %either : memref<4xf32>
  } else {
    scf.yield %other : memref<4xf32>
  }
  memref.store %x, %r[%c0] : memref<4xf32>
  %y = memref.load %r[%c0] : memref<4xf32>
  return %y : f32
}

// -----

// A loop takes over the buffers that it rotates, so none is looked for among its results afterwards.
// SCALARS: 0 | 1 | 4
// OPT: --max-stack 0 --emit memref
// NOT: extract_aligned_pointer
// OPT: --max-stack 0
// NATIVE
func.func @rotate(%x: tensor<4xf32>, %n: index) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x, %c = %x) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
    %d = arith.addf %a, %x : tensor<4xf32>
    scf.yield %b, %c, %d : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
  }
  return %r#0, %r#1, %r#2 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}
