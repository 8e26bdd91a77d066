// OPT: --pass-pipeline='builtin.module(cse, transform-interpreter, buffer-deallocation-pipeline)'
// NOT @rows: tensor
// NOT: nestegg.handle
// ORDER @rows: memref.alloc ; scf.for
// OPT: --pass-pipeline='builtin.module(transform-interpreter{entry-point=only_the_marked})'
// COUNT @rows 1: bufferization.alloc_tensor
// COUNT @rows 1: tensor.empty
// OPT: --pass-pipeline='builtin.module(transform-interpreter{entry-point=into_place})'
// COUNT @rows 1: tensor.empty
// HAS @rows: tensor.extract_slice
// OPT: --pass-pipeline='builtin.module(transform-interpreter{entry-point=misapplied})'
// ERROR: does not apply to scf.for
// OPT: --pass-pipeline='builtin.module(transform-interpreter{entry-point=unknown})'
// ERROR: cannot interpret transform.structured.vectorize
// OPT: --pass-pipeline='builtin.module(transform-interpreter{entry-point=absent})'
// ERROR: there is no transform.named_sequence @absent
module attributes {transform.with_named_sequence} {
  func.func @rows(%init: tensor<4x8xf32>, %row: tensor<8xf32>) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%acc = %init) -> tensor<4x8xf32> {
      %scratch = tensor.empty() {marked} : tensor<8xf32>
      %negated = linalg.map { arith.negf } ins(%row : tensor<8xf32>) outs(%scratch : tensor<8xf32>)
      %one = tensor.extract %negated[%i] : tensor<8xf32>
      %empty = tensor.empty() : tensor<2xf32>
      %pair = linalg.fill ins(%one : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
      %next = tensor.insert_slice %pair into %acc[%i, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<4x8xf32>
      scf.yield %next : tensor<4x8xf32>
    }
    %corner = tensor.extract %r[%c1, %c1] : tensor<4x8xf32>
    return %corner : f32
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %buffers = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %functions {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    transform.bufferization.buffer_loop_hoisting %buffers : !transform.any_op
    transform.yield
  }

  transform.named_sequence @only_the_marked(%root: !transform.any_op {transform.readonly}) {
    %empty = transform.structured.match ops{["tensor.empty"]} attributes{marked} in %root : (!transform.any_op) -> !transform.op<"tensor.empty">
    %alloc = transform.bufferization.empty_tensor_to_alloc_tensor %empty : (!transform.op<"tensor.empty">) -> !transform.op<"bufferization.alloc_tensor">
    transform.yield
  }

  transform.named_sequence @into_place(%root: !transform.any_op {transform.readonly}) {
    transform.bufferization.eliminate_empty_tensors %root : !transform.any_op
    transform.yield
  }

  transform.named_sequence @misapplied(%root: !transform.any_op {transform.readonly}) {
    %loops = transform.structured.match interface{LoopLikeInterface} in %root : (!transform.any_op) -> !transform.any_op
    transform.bufferization.buffer_loop_hoisting %loops : !transform.any_op
    transform.yield
  }

  transform.named_sequence @unknown(%root: !transform.any_op {transform.readonly}) {
    "transform.structured.vectorize"(%root) : (!transform.any_op) -> ()
    transform.yield
  }
}
