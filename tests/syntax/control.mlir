func.func @branches(%c: i1, %x: i32) -> i32 {
  cf.br ^second
^third(%y: i32):
  cf.switch %late : i32, [default: ^last(%y : i32), -1: ^third(%late : i32), 7: ^unused]
^second:
  %late = call @branches(%c, %x) : (i1, i32) -> i32
  %f = constant @branches : (i1, i32) -> i32
  %again = call_indirect %f(%c, %late) : (i1, i32) -> i32
  cf.assert %c, "must hold"
  cf.cond_br %c weights([1, 9]), ^third(%x : i32), ^last(%again : i32)
^unused:
  return %x : i32
^last(%z: i32):
  return %z : i32
}

func.func @loops(%n: index, %w: i32, %x: f32, %c: i1, %t: tensor<8xf32>, %m: memref<8x8xf32>) {
  %0:2 = scf.for unsigned %i = %w to %w step %w iter_args(%a = %x, %b = %n) -> (f32, index) : i32 {
    scf.yield %a, %b : f32, index
  } {nestegg.unroll = 2}
  scf.for %i = %n to %n step %n {
    scf.if %c {
    } else {
      scf.yield {note}
    }
  }
  %1 = scf.while (%a = %x) : (f32) -> index {
    scf.condition(%c) %n : index
  } do {
  ^bb0(%b: index):
    scf.yield %x : f32
  } attributes {note}
  %2 = scf.execute_region -> f32 no_inline {
    cf.br ^next
  ^next:
    scf.yield %x : f32
  }
  %3 = scf.index_switch %n -> f32
  case 2 {
    scf.yield %x : f32
  }
  default {
    scf.yield %2 : f32
  }
  %4 = scf.forall (%i, %j) = (0, %n) to (8, %n) step (2, 1) shared_outs(%o = %t) -> (tensor<8xf32>) {
    %part = tensor.extract_slice %o[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %o[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  scf.forall (%i) in (%n) {
  } {mapping = [#gpu.thread<x>]}
  %5:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %w) -> (f32, i32) {
    scf.reduce(%x, %w : f32, i32) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }, {
    ^bb0(%a: i32, %b: i32):
      scf.reduce.return %b : i32
    }
  }
  %6 = affine.for %i = max affine_map<()[s] -> (s, 1)>()[%n] to %n step 2 iter_args(%a = %x) -> (f32) {
    %7 = affine.load %m[%i + 1, symbol(%n) floordiv 2] : memref<8x8xf32>
    affine.store %7, %m[%i, %i] : memref<8x8xf32>
    affine.yield %7 : f32
  }
  %8 = affine.apply affine_map<(d)[s] -> (d + s)>(%n)[%n]
  %9 = affine.min affine_map<(d) -> (d, 4)>(%n)
  %10 = affine.max affine_map<()[s] -> (s, 0)>()[%n]
  %11:2 = affine.delinearize_index %n into (4, %n) : index, index
  %12 = affine.linearize_index disjoint [%n, %n] by (%n) : index
  return
}

func.func @workers(%n: index, %x: f32) {
  omp.parallel num_threads(%n : index) {
    omp.wsloop nowait schedule(dynamic = %n : index) {
      omp.loop_nest (%i, %j) : index = (%n, %n) to (%n, %n) step (%n, %n) collapse(2) {
        omp.yield
      }
    }
    omp.barrier
    omp.terminator
  }
  gpu.barrier
  %0 = gpu.block_dim x
  %1 = gpu.block_id y
  %2 = gpu.grid_dim z
  %3 = gpu.thread_id x
  %4 = gpu.lane_id
  %5 = gpu.num_subgroups : index
  %6 = gpu.subgroup_id : index
  %7 = gpu.subgroup_size : index
  %8 = gpu.subgroup_reduce add %x : (f32) -> f32
  %9 = gpu.subgroup_reduce maximumf %x uniform cluster(size = 4, stride = 2) : (f32) -> f32
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %0 = transform.structured.match ops{["func.func"]} attributes {hot} in %root : (!transform.any_op) -> !transform.any_op
    transform.bufferization.buffer_loop_hoisting %0 : !transform.any_op
    transform.bufferization.eliminate_empty_tensors %0 : !transform.any_op
    transform.structured.eliminate_empty_tensors %0 : !transform.any_op
    %1 = transform.structured.match interface{LinalgOp} in %root : (!transform.any_op) -> !transform.op<"tensor.empty">
    %2 = transform.bufferization.empty_tensor_to_alloc_tensor %1 : (!transform.op<"tensor.empty">) -> !transform.op<"bufferization.alloc_tensor">
    %3 = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
