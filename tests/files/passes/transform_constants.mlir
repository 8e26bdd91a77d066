// Functions that are bufferized one at a time put their constants in the module, under free names.
// OPT: --pass-pipeline='builtin.module(transform-interpreter)'
// RETURNS @constant_0: 2
// RETURNS @other: 4
// COUNT 2: memref.global
// HAS @constant_0: memref.get_global @constant_1
// HAS @other: memref.get_global @constant_2
module attributes {transform.with_named_sequence} {
  func.func @constant_0() -> i32 {
    %c1 = arith.constant 1 : index
    %table = arith.constant dense<[1, 2]> : tensor<2xi32>
    %second = tensor.extract %table[%c1] : tensor<2xi32>
    return %second : i32
  }

  func.func @other() -> i32 {
    %c1 = arith.constant 1 : index
    %table = arith.constant dense<[3, 4]> : tensor<2xi32>
    %second = tensor.extract %table[%c1] : tensor<2xi32>
    return %second : i32
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %buffers = transform.bufferization.one_shot_bufferize %functions : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
