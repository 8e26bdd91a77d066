func.func @below(%x: i32, %limit: i32) -> i32 {
  %holds = arith.cmpi slt, %x, %limit : i32
  cf.assert %holds, "100% \"sure\" %s"
  return %x : i32
}

func.func @in_callee(%x: tensor<?xi32>, %limit: i32) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %squares = arith.muli %x, %x : tensor<?xi32>
  %first = tensor.extract %squares[%c0] : tensor<?xi32>
  %checked = func.call @below(%first, %limit) : (i32, i32) -> i32
  %r = tensor.insert %checked into %squares[%c0] : tensor<?xi32>
  return %r : tensor<?xi32>
}

func.func @in_threads(%x: memref<64xi32>, %limit: i32, %room: index) {
  %c64 = arith.constant 64 : index
  %c0 = arith.constant 0 : index
  pcf.loop scope(#iree_codegen.workgroup_scope) count(%c64) execute[%i: index] {
    %size = arith.addi %room, %i : index
    %scratch = memref.alloc(%size) : memref<?xi32>
    %v = memref.load %x[%i] : memref<64xi32>
    memref.store %v, %scratch[%i] : memref<?xi32>
    %checked = func.call @below(%v, %limit) : (i32, i32) -> i32
    %kept = memref.load %scratch[%i] : memref<?xi32>
    %sum = arith.addi %checked, %kept : i32
    memref.store %sum, %x[%i] : memref<64xi32>
    pcf.return
  }
  return
}

// The other thread must not wait for ever at the barrier.
func.func @before_barrier(%x: memref<2xi32>, %limit: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %two = arith.constant 2 : i32
  omp.parallel num_threads(%two : i32) {
    omp.wsloop {
      omp.loop_nest (%i) : index = (%c0) to (%c2) step (%c1) {
        %v = memref.load %x[%i] : memref<2xi32>
        %checked = func.call @below(%v, %limit) : (i32, i32) -> i32
        omp.yield
      }
    }
    %first = memref.load %x[%c0] : memref<2xi32>
    %checked = func.call @below(%two, %first) : (i32, i32) -> i32
    omp.barrier
    omp.terminator
  }
  return
}

func.func @quotients(%x: tensor<16xi32>, %y: tensor<16xi32>) -> tensor<16xi32> {
  %r = arith.divsi %x, %y : tensor<16xi32>
  return %r : tensor<16xi32>
}

func.func @two_squares(%n: index, %x: f32) -> (tensor<?x?xf32>, tensor<?x?xf32>, f32) {
  %a = tensor.splat %x[%n, %n] : tensor<?x?xf32>
  %b = arith.mulf %a, %a : tensor<?x?xf32>
  return %a, %b, %x : tensor<?x?xf32>, tensor<?x?xf32>, f32
}
