// OPT: --pass-pipeline='builtin.module(cse, inline)'
// ERROR: unknown pass `inline`
// OPT: --pass-pipeline='builtin.module(cse{top-down})'
// ERROR: cse has no option `top-down`
// OPT: --pass-pipeline='builtin.module(func.func(promote-buffers-to-stack{max-alloc-size-in-bytes=lots}))'
// ERROR: takes a whole number
// OPT: --pass-pipeline='builtin.module(buffer-results-to-out-params{add-result-attr=perhaps})'
// ERROR: takes true or false
// OPT: --pass-pipeline='builtin.module(func.func(drop-equivalent-buffer-results))'
// ERROR: runs on `builtin.module`, not on `func.func`
// OPT: --pass-pipeline='builtin.module(func.func(cse)'
// ERROR: expected `,` or `)`
// OPT: --pass-pipeline=cse
// ERROR: a pipeline is written
// OPT: --pass-pipeline='builtin.module()'
// COUNT 3: arith.addi
// OPT: --pass-pipeline='builtin.module(cse)'
// COUNT 2: arith.addi
// NOT: arith.muli
// HAS: scf.if
// OPT: --pass-pipeline=' builtin.module( func.func( canonicalize , cse ) ) '
// COUNT 1: arith.addi
// NOT: scf.
// NOT: memref.dim
// COUNT 1: arith.addf
func.func @tidy(%n: index, %x: f32) -> (index, index, f32) {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  %a = arith.addi %n, %n : index
  %b = arith.addi %n, %n : index
  %unused = arith.muli %a, %b : index
  %m = memref.alloc(%a) : memref<?xf32>
  %size = memref.dim %m, %c0 : memref<?xf32>
  %c = scf.if %true -> index {
    %same = arith.addi %b, %c0 : index
    scf.yield %same : index
  } else {
    scf.yield %c0 : index
  }
  // Not an identity: it changes -0.0.
  %y = arith.addf %x, %zero : f32
  return %size, %c, %y : index, index, f32
}

// -----

// OPT: --pass-pipeline='builtin.module(canonicalize{max-iterations=-1 max-num-rewrites=-1 region-simplify=normal test-convergence top-down=true})'
// NOT: arith.addi
// NOT: cf.br
// OPT: --pass-pipeline='builtin.module(canonicalize{region-simplify=disabled})'
// NOT: arith.addi
// HAS: cf.br
// OPT: --pass-pipeline='builtin.module(canonicalize{max-iterations=1 max-num-rewrites=1})'
// COUNT 1: arith.addi
// OPT: --pass-pipeline='builtin.module(canonicalize{max-iterations=1 max-num-rewrites=1 test-convergence})'
// ERROR: is not canonical after
// OPT: --pass-pipeline='builtin.module(canonicalize{top-down=false})'
// ERROR: `top-down` must be true
// OPT: --pass-pipeline='builtin.module(canonicalize{max-iterations=-2})'
// ERROR: or -1 for no limit
func.func @effort(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %once = arith.addi %n, %c0 : index
  %twice = arith.addi %once, %c0 : index
  cf.br ^end
^end:
  return %twice : index
}

// -----

// OPT: --pass-pipeline='builtin.module(cse)'
// COUNT 2: bufferization.alloc_tensor
func.func @each_is_a_buffer(%t: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %a = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  %b = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  return %a, %b : tensor<4xf32>, tensor<4xf32>
}
