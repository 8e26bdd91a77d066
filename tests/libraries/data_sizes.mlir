func.func @head(%x: tensor<?xf32>, %y: tensor<?xf32>, %count: tensor<i64>) -> tensor<?xf32> {
  %twice = arith.addi %count, %count : tensor<i64>
  %wide = tensor.extract %twice[] : tensor<i64>
  %n = arith.index_cast %wide : i64 to index
  %head = tensor.extract_slice %x[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  %r = arith.addf %head, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @until_large(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 10.0 : f32
  %r = scf.while (%sum = %x) : (tensor<?xf32>) -> tensor<?xf32> {
    %first = tensor.extract %sum[%c0] : tensor<?xf32>
    %is_small = arith.cmpf olt, %first, %limit : f32
    scf.condition(%is_small) %sum : tensor<?xf32>
  } do {
  ^bb0(%sum: tensor<?xf32>):
    %more = arith.addf %sum, %y : tensor<?xf32>
    scf.yield %more : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

func.func @count(%n: memref<index>, %x: tensor<?xf32>) -> tensor<2xf32> {
  %size = memref.load %n[] : memref<index>
  %room = bufferization.alloc_tensor(%size) {memory_space = 3} : tensor<?xf32>
  %copy = linalg.copy ins(%x : tensor<?xf32>) outs(%room : tensor<?xf32>) -> tensor<?xf32>
  %any = tensor.cast %x : tensor<?xf32> to tensor<*xf32>
  %two = tensor.cast %any : tensor<*xf32> to tensor<2xf32>
  %again = tensor.cast %copy : tensor<?xf32> to tensor<2xf32>
  %r = arith.addf %two, %again : tensor<2xf32>
  return %r : tensor<2xf32>
}
