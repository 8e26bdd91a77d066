// Two loads start the queue, the loop carries them, and two consumers drain it. A short loop takes the serial path.
// SCALARS: 0 | 1 | 2 | 3 | 4 | 16
// OPT: --pass-pipeline=builtin.module(pipeline-scf-for)
// HAS: -> (index, index, index)
// ORDER: arith.cmpi uge ; scf.if ; load ; load ; scf.for ; load ; arith.xori ; scf.yield ; arith.xori ; arith.xori ; else ; scf.for ; load
// COUNT 4: memref.load
// OPT: --no-rules
// COUNT 4: memref.load
// NATIVE
func.func @queue(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.xori %v, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// The depth counts iterations whatever the factor, and the new loop keeps its unroll policy.
// In the recurrence order an old value is used before its successor is loaded.
// OPT: --pass-pipeline=builtin.module(pipeline-scf-for)
// HAS: nestegg.unroll = 3
// NOT: nestegg.pipeline
// OPT: --pass-pipeline=builtin.module(pipeline-scf-for,unroll-scf-for)
// HAS: -> (index, index, index)
// ORDER: load ; load ; scf.for ; xori ; load ; xori ; load ; xori ; load ; scf.yield
// COUNT 5: memref.load
// OPT: --pass-pipeline=builtin.module(unroll-scf-for)
// ERROR: run `pipeline-scf-for` before
func.func @then_unrolled(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.xori %v, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3, nestegg.unroll = 3, nestegg.schedule = "recurrence"}
  return %r : index
}

// -----

// A loop that is shorter than the depth stays as it is.
// COUNT 1: memref.load
func.func @short(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 65535}
  return %r : index
}

// -----

// `--pipeline` leaves alone a loop where it is not legal. The passes apply only stated policies.
// SCALARS: 0 | 1 | 2 | 3 | 4 | 16
// OPT: --pipeline 4
// COUNT @legal 5: memref.load
// COUNT @chase 1: memref.load
// OPT: --pipeline 4 --pass-pipeline=builtin.module(pipeline-scf-for,unroll-scf-for)
// COUNT 2: memref.load
func.func @legal(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  }
  return %r : index
}
func.func @chase(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %at = arith.andi %acc, %c1 : index
    %next = memref.load %in[%at] : memref<16xindex>
    scf.yield %next : index
  }
  return %r : index
}

// -----

// An inner loop that mixes loads and consumers is unrolled first, if its author asked for that.
// COUNT 6: memref.load
func.func @exposed(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %next = scf.for %j = %c0 to %c2 step %c1 iter_args(%part = %acc) -> index {
      %at = arith.addi %i, %j : index
      %v = memref.load %in[%at] : memref<16xindex>
      %more = arith.subi %v, %part : index
      scf.yield %more : index
    } {nestegg.unroll = "full"}
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: depends on carried state
func.func @not_exposed(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %next = scf.for %j = %c0 to %c2 step %c1 iter_args(%part = %acc) -> index {
      %at = arith.addi %i, %j : index
      %v = memref.load %in[%at] : memref<16xindex>
      %more = arith.subi %v, %part : index
      scf.yield %more : index
    }
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: cannot pipeline this loop: a read, its address or its guard depends on carried state
func.func @pointer_chase(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %next = memref.load %in[%acc] : memref<16xindex>
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: its body has a global or unknown write
func.func @stores(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    memref.store %next, %in[%i] : memref<16xindex>
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: its body has a fence
func.func @fenced(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    "scf.schedule.fence"() : () -> ()
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: its body has an `scf.while`
func.func @waits(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = scf.while (%x = %acc) : (index) -> index {
      %again = arith.cmpi slt, %x, %v : index
      scf.condition(%again) %x : index
    } do {
    ^bb0(%y: index):
      %z = arith.addi %y, %c1 : index
      scf.yield %z : index
    }
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: `nestegg.pipeline` must be a depth from 1 to 65535
func.func @too_deep(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 65536}
  return %r : index
}

// -----

// Global loads pass workgroup memory and its barrier. One more barrier goes before the start-up.
// OPT: --pass-pipeline=builtin.module(pipeline-scf-for)
// ORDER: gpu.barrier ; load %arg0 ; load %arg0 ; scf.for ; load %arg0 ; store ; gpu.barrier ; load %arg2
// OPT:
func.func @staged(%in: memref<16xindex>, %n: index, %shared: memref<16xindex, #gpu.address_space<workgroup>>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    memref.store %v, %shared[%i] : memref<16xindex, #gpu.address_space<workgroup>>
    "gpu.barrier"() : () -> ()
    %w = memref.load %shared[%c0] : memref<16xindex, #gpu.address_space<workgroup>>
    %next = arith.subi %w, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: needs exact bounds
func.func @staged_with_run_time_bounds(%in: memref<16xindex>, %n: index, %shared: memref<16xindex, #gpu.address_space<workgroup>>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    memref.store %v, %shared[%i] : memref<16xindex, #gpu.address_space<workgroup>>
    "gpu.barrier"() : () -> ()
    %w = memref.load %shared[%c0] : memref<16xindex, #gpu.address_space<workgroup>>
    %next = arith.subi %w, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: its body has a global barrier
func.func @global_barrier(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    "gpu.barrier"() <{address_spaces = [#gpu.address_space<global>]}> : () -> ()
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: depends on workgroup memory
func.func @address_from_workgroup(%in: memref<16xindex>, %n: index, %shared: memref<16xindex, #gpu.address_space<workgroup>>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %at = memref.load %shared[%i] : memref<16xindex, #gpu.address_space<workgroup>>
    %v = memref.load %in[%at] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// COUNT 3: memref.load
// COUNT 3: gpu.subgroup_reduce
func.func @collective_consumer(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %narrow = arith.index_cast %v : index to i32
    %all = "gpu.subgroup_reduce"(%narrow) <{op = #gpu<all_reduce_op add>}> : (i32) -> i32
    %w = arith.index_cast %all : i32 to index
    %next = arith.subi %w, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: needs exact bounds
func.func @collective_with_run_time_bounds(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %narrow = arith.index_cast %v : index to i32
    %all = "gpu.subgroup_reduce"(%narrow) <{op = #gpu<all_reduce_op add>}> : (i32) -> i32
    %w = arith.index_cast %all : i32 to index
    %next = arith.subi %w, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}

// -----

// ERROR: depends on a collective
func.func @address_from_collective(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %narrow = arith.index_cast %v : index to i32
    %all = "gpu.subgroup_reduce"(%narrow) <{op = #gpu<all_reduce_op add>}> : (i32) -> i32
    %w = arith.index_cast %all : i32 to index
    %u = memref.load %in[%w] : memref<16xindex>
    %next = arith.subi %u, %acc : index
    scf.yield %next : index
  } {nestegg.pipeline = 3}
  return %r : index
}
