// The host reads and writes between kernels, in a loop, through a strided argument.
func.func @interleaved(%a: memref<6x5xi32, strided<[8, 1], offset: 3>>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %scratch = memref.alloc() : memref<6x5xi32>
  %sum = scf.for %trip = %c0 to %c3 step %c1 iter_args(%so_far = %zero) -> i32 {
    linalg.add ins(%a, %a : memref<6x5xi32, strided<[8, 1], offset: 3>>, memref<6x5xi32, strided<[8, 1], offset: 3>>) outs(%scratch : memref<6x5xi32>)
    %found = memref.load %scratch[%trip, %c1] : memref<6x5xi32>
    memref.store %so_far, %scratch[%c3, %trip] : memref<6x5xi32>
    memref.copy %scratch, %a : memref<6x5xi32> to memref<6x5xi32, strided<[8, 1], offset: 3>>
    %next = arith.addi %so_far, %found : i32
    scf.yield %next : i32
  }
  memref.dealloc %scratch : memref<6x5xi32>
  return %sum : i32
}
