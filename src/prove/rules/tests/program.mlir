// Each kind of op that the facts on memory speak of. No result depends on whether the arguments overlap.
func.func @f(%a: memref<6xi8>, %b: memref<6xi8>) -> i8 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %three = arith.constant 3 : i8
  %scratch = memref.alloca() : memref<6xi8>
  memref.store %three, %scratch[%c0] : memref<6xi8>
  %sum = scf.for %i = %c1 to %c3 step %c1 iter_args(%outer = %three) -> i8 {
    %row = scf.for %j = %c0 to %c2 step %c1 iter_args(%inner = %outer) -> i8 {
      %at = arith.addi %i, %j : index
      %x = memref.load %a[%at] : memref<6xi8>
      %y = arith.addi %x, %inner : i8
      memref.store %y, %a[%j] : memref<6xi8>
      scf.yield %y : i8
    }
    %odd = arith.trunci %row : i8 to i1
    %kept = scf.if %odd -> i8 {
      %old = memref.load %scratch[%c0] : memref<6xi8>
      scf.yield %old : i8
    } else {
      memref.store %row, %scratch[%c0] : memref<6xi8>
      scf.yield %outer : i8
    }
    %next = arith.muli %kept, %row : i8
    scf.yield %next : i8
  }
  scf.for %k = %c0 to %c2 step %c1 {
    %x = memref.load %a[%k] : memref<6xi8>
    %odd = arith.trunci %x : i8 to i1
    scf.if %odd {
      memref.store %x, %scratch[%c0] : memref<6xi8>
    }
  }
  %last = memref.load %scratch[%c0] : memref<6xi8>
  %result = arith.subi %sum, %last : i8
  return %result : i8
}
