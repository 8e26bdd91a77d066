// A buffer that only one branch needs is freed on the other too.
// OPT: --max-stack 0
// SCALARS: true | false
// NOT: extract_aligned_pointer
func.func @diamond(%in: memref<4xf32>, %left: i1) -> f32 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  cf.cond_br %left, ^copy, ^join(%in : memref<4xf32>)
^copy:
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  cf.br ^join(%b : memref<4xf32>)
^join(%m: memref<4xf32>):
  %x = memref.load %m[%c0] : memref<4xf32>
  return %x : f32
}

// -----

// A cycle of branches carries one buffer and only looks at another. The blocks are out of order.
// SCALARS: 0 | 1 | 3
// NATIVE
func.func @cycle(%in: memref<4xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %fixed = memref.alloc() : memref<4xf32>
  memref.copy %in, %fixed : memref<4xf32> to memref<4xf32>
  cf.br ^head(%c0, %fixed : index, memref<4xf32>)
^done:
  %r = memref.load %m[%c0] : memref<4xf32>
  return %r : f32
^body:
  %new = memref.alloc() : memref<4xf32>
  %x = memref.load %m[%c0] : memref<4xf32>
  %y = memref.load %fixed[%c1] : memref<4xf32>
  %z = arith.addf %x, %y : f32
  memref.store %z, %new[%c0] : memref<4xf32>
  %j = arith.addi %i, %c1 : index
  cf.br ^head(%j, %new : index, memref<4xf32>)
^head(%i: index, %m: memref<4xf32>):
  %go = arith.cmpi slt, %i, %n : index
  cf.cond_br %go, ^body, ^done
}

// -----

// OPT: --max-stack 0
// SCALARS: 0 | 1 | 7
func.func @switch(%in: memref<4xf32>, %which: i32) -> f32 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  memref.copy %in, %b : memref<4xf32> to memref<4xf32>
  cf.switch %which : i32, [default: ^join(%in : memref<4xf32>), 0: ^join(%a : memref<4xf32>), 1: ^join(%b : memref<4xf32>)]
^join(%m: memref<4xf32>):
  %x = memref.load %m[%c0] : memref<4xf32>
  return %x : f32
}

// -----

// A callee may return its argument, a new buffer, or one buffer twice. Nothing is cloned, so
// stores through a result still reach the argument.
// OPT: --max-stack 0
// SCALARS: true 1.5 | false 2.5
// NOT @maybe_new: memref.dealloc
// COUNT @maybe_new 1: memref.alloc
// NATIVE
func.func private @maybe_new(%m: memref<4xf32>, %new: i1) -> (memref<4xf32>, memref<4xf32>) {
  %r = scf.if %new -> memref<4xf32> {
    %a = memref.alloc() : memref<4xf32>
    memref.copy %m, %a : memref<4xf32> to memref<4xf32>
    scf.yield %a : memref<4xf32>
  } else {
    scf.yield %m : memref<4xf32>
  }
  return %r, %r : memref<4xf32>, memref<4xf32>
}

func.func @caller(%in: memref<4xf32>, %new: i1, %x: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %mine = memref.alloc() : memref<4xf32>
  memref.copy %in, %mine : memref<4xf32> to memref<4xf32>
  %r:2 = call @maybe_new(%mine, %new) : (memref<4xf32>, i1) -> (memref<4xf32>, memref<4xf32>)
  memref.store %x, %r#0[%c0] : memref<4xf32>
  %a = memref.load %mine[%c0] : memref<4xf32>
  %b = memref.load %r#1[%c0] : memref<4xf32>
  return %a, %b : f32, f32
}

// -----

// A global that a callee returns is not freed, nor is a buffer that a callee frees.
// NOT @caller: memref.dealloc
// NOT @caller: memref.alloca
memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>

func.func private @consume(%m: memref<2xf32>) -> memref<2xf32> {
  memref.dealloc %m : memref<2xf32>
  %t = memref.get_global @table : memref<2xf32>
  return %t : memref<2xf32>
}

func.func @caller() -> f32 {
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<2xf32>
  %t = call @consume(%a) : (memref<2xf32>) -> memref<2xf32>
  %x = memref.load %t[%c1] : memref<2xf32>
  return %x : f32
}

// -----

// SCALARS: 0 | 1 | 4
func.func private @deeper(%m: memref<1xf32>, %n: index) -> memref<1xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %done -> memref<1xf32> {
    scf.yield %m : memref<1xf32>
  } else {
    %x = memref.load %m[%c0] : memref<1xf32>
    %y = arith.addf %x, %x : f32
    %a = memref.alloc() : memref<1xf32>
    memref.store %y, %a[%c0] : memref<1xf32>
    %k = arith.subi %n, %c1 : index
    %d = func.call @deeper(%a, %k) : (memref<1xf32>, index) -> memref<1xf32>
    scf.yield %d : memref<1xf32>
  }
  return %r : memref<1xf32>
}

func.func @recursion(%in: memref<1xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %r = call @deeper(%in, %n) : (memref<1xf32>, index) -> memref<1xf32>
  %x = memref.load %r[%c0] : memref<1xf32>
  return %x : f32
}
