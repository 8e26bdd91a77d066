func.func private @product(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @call(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = func.call @product(%a, %b, %c) : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @window(%x: tensor<?xf32>, %k: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.conv_1d ins(%x, %k : tensor<?xf32>, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @cast_if(%x: tensor<?xf32>, %y: tensor<4xf32>, %wanted: i1) -> tensor<4xf32> {
  %r = scf.if %wanted -> tensor<4xf32> {
    %four = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
    scf.yield %four : tensor<4xf32>
  } else {
    scf.yield %y : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

func.func @slice(%x: tensor<8xf32>, %at: index, %n: index, %by: index) -> tensor<?xf32> {
  %r = tensor.extract_slice %x[%at] [%n] [%by] : tensor<8xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @tiles(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %r = scf.forall (%i) = (0) to (%n) step (4) shared_outs(%out = %y) -> tensor<?xf32> {
    %size = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]
    %tile = tensor.extract_slice %x[%i] [%size] [1] : tensor<?xf32> to tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[%i] [%size] [1] : tensor<?xf32> into tensor<?xf32>
    }
  }
  return %r : tensor<?xf32>
}

func.func @elements(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    %v = affine.load %x[%i] : memref<?xf32>
    affine.store %v, %y[%i] : memref<?xf32>
  }
  return
}

func.func @pairs(%x: tensor<?xf32>, %y: tensor<?x?xf32>, %n: index) -> tensor<?x2xf32> {
  %rows = tensor.expand_shape %x [[0, 1]] output_shape [%n, 2] : tensor<?xf32> into tensor<?x2xf32>
  %r = tensor.concat dim(0) %rows, %y : (tensor<?x2xf32>, tensor<?x?xf32>) -> tensor<?x2xf32>
  return %r : tensor<?x2xf32>
}
