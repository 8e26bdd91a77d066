// Equal tensors share a class, though each names its run-time sizes in a scope of its own.

// SHAPES: 3 | 0 | 1
func.func @in_both_branches(%flag: i1, %x: tensor<?xf32>) -> tensor<?xf32> {
  %r = scf.if %flag -> tensor<?xf32> {
    %twice = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %a = linalg.negf ins(%twice : tensor<?xf32>) outs(%twice : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %a : tensor<?xf32>
  } else {
    %twice = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %b = linalg.abs ins(%twice : tensor<?xf32>) outs(%twice : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %b : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// -----
// SHAPES: 3 | 1
// SCALARS: 2 1.5 | 0 2.5
func.func @in_a_loop_and_after(%n: index, %f: f32, %x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> tensor<?xf32> {
    %set = tensor.insert %f into %x[%c0] : tensor<?xf32>
    %next = linalg.add ins(%set, %sum : tensor<?xf32>, tensor<?xf32>) outs(%set : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %set = tensor.insert %f into %x[%c0] : tensor<?xf32>
  %b = linalg.negf ins(%set : tensor<?xf32>) outs(%set : tensor<?xf32>) -> tensor<?xf32>
  return %r, %b : tensor<?xf32>, tensor<?xf32>
}

// -----
// Here a rule makes them equal: the one trip's result is the loop's.
// SHAPES: 3 | 0 | 1
func.func @one_trip_that_grows(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = linalg.negf ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %r = scf.for %i = %c0 to %c1 step %c1 iter_args(%held = %a) -> tensor<?xf32> {
    %b = linalg.abs ins(%held : tensor<?xf32>) outs(%held : tensor<?xf32>) -> tensor<?xf32>
    %twice = tensor.concat dim(0) %b, %held : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %next = linalg.negf ins(%twice : tensor<?xf32>) outs(%twice : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %c = linalg.square ins(%r : tensor<?xf32>) outs(%r : tensor<?xf32>) -> tensor<?xf32>
  return %c : tensor<?xf32>
}
