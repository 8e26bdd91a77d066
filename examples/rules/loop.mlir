// With loop.egg, no loop is left.
func.func @count(%first: i64, %c: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %first) -> i64 {
    %next = arith.addi %sum, %c : i64
    scf.yield %next : i64
  }
  return %r : i64
}
