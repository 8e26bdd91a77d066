// Each thread has its own scratch buffer, allocated once. The inner loop runs in order.
// OPT:
// COUNT 1: omp.parallel
// ORDER: omp.parallel ; memref.alloca ; omp.wsloop ; collapse(2)
// NATIVE
// OPT: --max-stack 0
// ORDER: omp.parallel ; memref.alloc() ; omp.wsloop ; omp.yield ; memref.dealloc ; omp.terminator
// NATIVE
// OPT: --threads 1
// NOT: omp.
func.func @tiles(%in: memref<6x8xf32>) -> memref<6x8xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %r = pcf.loop scope(#iree_codegen.workgroup_scope) count(%c6, %c2)
    execute(%ref)[%i: index, %j: index] : (!pcf.sref<6x8xf32, sync(#iree_codegen.workgroup_scope)>) -> (memref<6x8xf32>) {
    %column = arith.muli %j, %c4 : index
    %tile = memref.alloc() : memref<1x4xf32>
    pcf.loop scope(#iree_codegen.workgroup_scope) count(%c4) execute[%k: index] {
      %at = arith.addi %column, %k : index
      %x = memref.load %in[%i, %at] : memref<6x8xf32>
      %y = arith.negf %x : f32
      memref.store %y, %tile[%c0, %k] : memref<1x4xf32>
      pcf.return
    }
    pcf.write_slice %tile into %ref[%i, %column] [1, 4] [1, 1] : memref<1x4xf32> into !pcf.sref<6x8xf32, sync(#iree_codegen.workgroup_scope)>
    pcf.return
  }
  return %r : memref<6x8xf32>
}

// -----

// The workers of a generic are the threads, and its initializer runs once before them.
// ORDER: memref.store ; omp.parallel
// NATIVE
func.func @workers(%out: memref<7xf32>, %x: f32) {
  %c7 = arith.constant 7 : index
  pcf.generic scope(#iree_codegen.workgroup_scope)
    initialize {
      %shared = memref.alloc() : memref<f32>
      memref.store %x, %shared[] : memref<f32>
      pcf.yield %shared : memref<f32>
    } -> (%value: memref<f32>)
    execute[%id: index, %count: index] {
    %idle = arith.cmpi uge, %id, %c7 : index
    pcf.br.cond_return %idle ^work
  ^work:
    %y = memref.load %value[] : memref<f32>
    scf.for %i = %id to %c7 step %count {
      memref.store %y, %out[%i] : memref<7xf32>
    }
    pcf.return
  }
  return
}

// -----

// NOT: omp.
// NATIVE
func.func @plain_loops(%m: memref<3x4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  scf.forall (%i, %j) = (1, 0) to (3, 4) step (1, 2) {
    memref.store %zero, %m[%i, %j] : memref<3x4xi32>
  }
  %sum = scf.parallel (%i, %j) = (%c0, %c1) to (%c3, %c3) step (%c1, %c1) init (%zero) -> i32 {
    %x = memref.load %m[%i, %j] : memref<3x4xi32>
    scf.reduce(%x : i32) {
    ^bb0(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      scf.reduce.return %c : i32
    }
  }
  return %sum : i32
}

// -----

// What a worker puts on the stack moves out of the shared loop; an assertion may stay in it.
// ORDER: omp.parallel ; memref.alloca ; omp.wsloop ; cf.assert
// SCALARS: 5 | 0 | -3
// NATIVE
func.func @stack_and_assertion(%m: memref<5xf32>, %n: index) {
  %c5 = arith.constant 5 : index
  pcf.loop scope(#iree_codegen.workgroup_scope) count(%n) execute[%i: index] {
    %inside = arith.cmpi ult, %i, %c5 : index
    cf.assert %inside, "out of range"
    %t = memref.alloca() : memref<5xf32>
    %x = memref.load %m[%i] : memref<5xf32>
    memref.store %x, %t[%i] : memref<5xf32>
    %y = memref.load %t[%i] : memref<5xf32>
    %z = arith.addf %x, %y : f32
    memref.store %z, %m[%i] : memref<5xf32>
    pcf.return
  }
  return
}

// -----

// Loops in a row share a parallel region, and meet between them. A store in between ends it.
// OPT: --no-rules
// COUNT @in_a_row 1: omp.parallel
// COUNT @in_a_row 1: nowait
// COUNT @apart 2: omp.parallel
// NATIVE
func.func @in_a_row(%a: memref<8xi32> {llvm.noalias}, %b: memref<8xi32> {llvm.noalias}) {
  %c7 = arith.constant 7 : index
  scf.forall (%i) in (8) {
    %x = arith.index_cast %i : index to i32
    memref.store %x, %a[%i] : memref<8xi32>
  } {nestegg.threaded}
  scf.forall (%i) in (8) {
    %mirrored = arith.subi %c7, %i : index
    %x = memref.load %a[%mirrored] : memref<8xi32>
    memref.store %x, %b[%i] : memref<8xi32>
  } {nestegg.threaded}
  return
}

func.func @apart(%a: memref<8xi32> {llvm.noalias}, %b: memref<8xi32> {llvm.noalias}, %last: i32) {
  %c7 = arith.constant 7 : index
  scf.forall (%i) in (8) {
    %x = arith.index_cast %i : index to i32
    memref.store %x, %a[%i] : memref<8xi32>
  } {nestegg.threaded}
  memref.store %last, %a[%c7] : memref<8xi32>
  scf.forall (%i) in (8) {
    %x = memref.load %a[%i] : memref<8xi32>
    memref.store %x, %b[%i] : memref<8xi32>
  } {nestegg.threaded}
  return
}
