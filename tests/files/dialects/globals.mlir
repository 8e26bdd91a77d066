// OPT:
// NOT memref: ml_program
// NOT memref: @weights
// NATIVE @before_and_after
ml_program.global private mutable @state(dense<[1, 2]> : tensor<2xi32>) : tensor<2xi32>
ml_program.global private mutable @count(-1 : i8) : i8
ml_program.global private mutable @unset : tensor<2xf32>
ml_program.global private @weights(dense<[10, 20]> : tensor<2xi32>) : tensor<2xi32>
ml_program.global private @any_size(dense<7> : tensor<3xi32>) : tensor<?xi32>
ml_program.global public @shared(dense<[0.5, 1.5]> : tensor<2xf32>) : tensor<2xf32>

func.func private @advance() {
  %state = ml_program.global_load @state : tensor<2xi32>
  %weights = ml_program.global_load_const @weights : tensor<2xi32>
  %next = arith.addi %state, %weights : tensor<2xi32>
  ml_program.global_store @state = %next : tensor<2xi32>
  return
}

// What was loaded outlasts a later store, in a callee too.
// RETURNS @before_and_after: [1, 2] ; [21, 42]
func.func @before_and_after() -> (tensor<2xi32>, tensor<2xi32>) {
  %before = ml_program.global_load @state : tensor<2xi32>
  call @advance() : () -> ()
  call @advance() : () -> ()
  %after = ml_program.global_load @state : tensor<2xi32>
  return %before, %after : tensor<2xi32>, tensor<2xi32>
}

// RETURNS @scalar: -1 ; -2
func.func @scalar() -> (i8, i8) {
  %old = ml_program.global_load @count : i8
  %twice = arith.addi %old, %old : i8
  ml_program.global_store @count = %twice : i8
  %new = ml_program.global_load @count : i8
  return %old, %new : i8, i8
}

// RETURNS @others: [?, ?] ; [7, 7, 7] ; [0.5, 1.5]
func.func @others() -> (tensor<2xf32>, tensor<?xi32>, tensor<2xf32>) {
  %unset = ml_program.global_load @unset : tensor<2xf32>
  %any_size = ml_program.global_load_const @any_size : tensor<?xi32>
  %shared = ml_program.global_load_const @shared : tensor<2xf32>
  return %unset, %any_size, %shared : tensor<2xf32>, tensor<?xi32>, tensor<2xf32>
}

// -----

// ERROR: names @fixed, which is not mutable
ml_program.global private @fixed(1 : i32) : i32
func.func @store(%x: i32) {
  ml_program.global_store @fixed = %x : i32
  return
}
