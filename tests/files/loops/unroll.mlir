// Three schedules, three orders.
// OPT: --pass-pipeline=builtin.module(unroll-scf-for)
// NOT: scf.for
// NOT: nestegg.unroll
// ORDER @linear: load ; mulf ; addf ; load ; mulf ; addf
// ORDER @interleaved: load ; load ; mulf ; addf ; mulf ; addf
// ORDER @recurrence: mulf ; load ; addf ; mulf ; load ; addf
// COUNT 6: memref.load
// OPT: --no-rules
// NOT: cf.
func.func @linear(%in: memref<2xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%acc = %x) -> f32 {
    %v = memref.load %in[%i] : memref<2xf32>
    %decayed = arith.mulf %acc, %x : f32
    %next = arith.addf %decayed, %v : f32
    scf.yield %next : f32
  } {nestegg.unroll = "full"}
  return %r : f32
}
func.func @interleaved(%in: memref<2xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%acc = %x) -> f32 {
    %v = memref.load %in[%i] : memref<2xf32>
    %decayed = arith.mulf %acc, %x : f32
    %next = arith.addf %decayed, %v : f32
    scf.yield %next : f32
  } {nestegg.unroll = "full", nestegg.schedule = "interleaved"}
  return %r : f32
}
func.func @recurrence(%in: memref<2xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%acc = %x) -> f32 {
    %v = memref.load %in[%i] : memref<2xf32>
    %decayed = arith.mulf %acc, %x : f32
    %next = arith.addf %decayed, %v : f32
    scf.yield %next : f32
  } {nestegg.unroll = 2, nestegg.schedule = "recurrence"}
  return %r : f32
}

// -----

// Three copies and a remainder. No load passes the store that feeds it.
// SCALARS: 0 | 1 | 2 | 4 | 5 | 9 | 64
// COUNT 4: memref.store
// ORDER: load ; store ; load ; store ; load ; store ; load ; store
// NATIVE
func.func @prefix_sum(%data: memref<64xi32>, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %before = arith.subi %i, %c1 : index
    %a = memref.load %data[%before] : memref<64xi32>
    %b = memref.load %data[%i] : memref<64xi32>
    %s = arith.addi %a, %b : i32
    memref.store %s, %data[%i] : memref<64xi32>
  } {nestegg.unroll = 3, nestegg.schedule = "interleaved"}
  return
}

// -----

// Nothing crosses a fence, and it leaves no instruction.
// OPT: --pass-pipeline=builtin.module(unroll-scf-for)
// ORDER: load ; mulf ; fence ; load ; mulf ; addf ; fence ; addf
// OPT:
// ORDER: load ; mulf ; load ; mulf ; addf ; addf
// NOT: fence
func.func @apart(%in: memref<2xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%acc = %x) -> f32 {
    %v = memref.load %in[%i] : memref<2xf32>
    %square = arith.mulf %v, %v : f32
    "scf.schedule.fence"() : () -> ()
    %next = arith.addf %acc, %square : f32
    scf.yield %next : f32
  } {nestegg.unroll = "full", nestegg.schedule = "interleaved"}
  return %r : f32
}

// -----

// Factors 0 and 1 change nothing, and keep `--unroll` off the loop. It does not reach outer loops.
// SCALARS: 0 | 1 | 5 | 8
// OPT: --unroll 4
// COUNT @stated 2: memref.store
// COUNT @nest 5: memref.store
// COUNT @nest 1: arith.negf
func.func @stated(%out: memref<8xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %i, %out[%i] : memref<8xindex>
  } {nestegg.unroll = 0}
  scf.for %i = %c1 to %n step %c1 {
    memref.store %n, %out[%i] : memref<8xindex>
  } {nestegg.unroll = 1}
  return
}
func.func @nest(%out: memref<8x8xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %out[%i, %i] : memref<8x8xf32>
    %w = arith.negf %v : f32
    scf.for %j = %c0 to %n step %c1 {
      memref.store %w, %out[%j, %i] : memref<8x8xf32>
    }
  }
  return
}

// -----

// The index after the last iteration does not fit, and the loop must still end.
// SCALARS: 9223372036854775797 4 | 9223372036854775806 9223372036854775807 | 9223372036854775807 1
// RETURNS: 3
// NATIVE
// OPT: --no-rules
// OPT: --unroll 2
func.func @last_step_overflows(%lb: index, %step: index) -> index {
  %ub = arith.constant 9223372036854775807 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = scf.for %i = %lb to %ub step %step iter_args(%count = %c0) -> index {
    %next = arith.addi %count, %c1 : index
    scf.yield %next : index
  }
  return %n : index
}

// -----

// ERROR: cannot unroll this loop fully: its upper bound is not a constant
func.func @inexact(%out: memref<8xindex>, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    memref.store %i, %out[%i] : memref<8xindex>
  } {nestegg.unroll = "full"}
  return
}

// -----

// ERROR: would pass the limit of 262144 ops
func.func @too_many_copies(%out: memref<index>) {
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000000000 : index
  scf.for %i = %c1 to %n step %c1 {
    memref.store %i, %out[] : memref<index>
  } {nestegg.unroll = "full"}
  return
}

// -----

// ERROR: `nestegg.schedule` must be "linear", "interleaved" or "recurrence"
func.func @misspelt(%out: memref<index>, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    memref.store %i, %out[] : memref<index>
  } {nestegg.unroll = 2, nestegg.schedule = "interleave"}
  return
}
