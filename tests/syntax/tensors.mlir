#rows = {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"], doc = "sums"}

func.func @tensors(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %d: tensor<?xf32>, %n: index, %x: f32, %at: tensor<3x1xindex>) {
  %0 = tensor.bitcast %r : tensor<4xf32> to tensor<4xi32>
  %1 = tensor.cast %r : tensor<4xf32> to tensor<*xf32>
  %2 = tensor.collapse_shape %t [[0, 1]] : tensor<4x8xf32> into tensor<32xf32>
  %3 = tensor.expand_shape %d [[0, 1]] output_shape [%n, 2] : tensor<?xf32> into tensor<?x2xf32>
  %4 = tensor.concat dim(0) %r, %d : (tensor<4xf32>, tensor<?xf32>) -> tensor<?xf32>
  %5 = tensor.dim %1, %n : tensor<*xf32>
  %6 = tensor.empty(%n) : tensor<?x3xf32>
  %7 = tensor.extract %t[%n, %5] : tensor<4x8xf32>
  %8 = tensor.extract_slice %t[%n, 1] [1, 4] [1, 2] : tensor<4x8xf32> to tensor<4xf32>
  %9 = tensor.from_elements %n, %n : tensor<2xindex>
  %10 = tensor.gather %t[%at] gather_dims([0]) unique : (tensor<4x8xf32>, tensor<3x1xindex>) -> tensor<3x8xf32>
  %11 = tensor.scatter %10 into %t[%at] scatter_dims([0]) unique : (tensor<3x8xf32>, tensor<4x8xf32>, tensor<3x1xindex>) -> tensor<4x8xf32>
  %12 = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32>
  %13 = tensor.insert %x into %r[%n] : tensor<4xf32>
  %14 = tensor.insert_slice %d into %t[0, %n] [1, %n] [1, 1] : tensor<?xf32> into tensor<4x8xf32>
  %15 = tensor.pad %r nofold low[1] high[%n] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<?xf32>
  %16 = tensor.rank %1 : tensor<*xf32>
  %17 = tensor.reshape %d(%9) : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %18 = tensor.splat %x[%n] : tensor<?xf32>
  return
}

func.func @structured(%t: tensor<4x8xf32>, %u: tensor<8x4xf32>, %s: tensor<4x4xf32>, %r: tensor<4xf32>, %b: tensor<4x8xi8>,
                      %p: tensor<3x2x2x3xf32>, %x: f32, %bound: f64, %seed: i32, %m: memref<4xf32>) {
  %0 = linalg.generic #rows ins(%t : tensor<4x8xf32>) outs(%r : tensor<4xf32>) attrs = {note} {
  ^bb0(%in: f32, %out: f32):
    %i = linalg.index 1 : index
    linalg.yield %in : f32
  } -> tensor<4xf32>
  %1 = linalg.map { arith.subf } ins(%r, %0 : tensor<4xf32>, tensor<4xf32>) outs(%r : tensor<4xf32>)
  %2 = linalg.reduce { arith.subf {fastmath = #arith.fastmath<fast>} } ins(%t : tensor<4x8xf32>) outs(%r : tensor<4xf32>) dimensions = [1]
  %3:2 = linalg.reduce ins(%t, %t : tensor<4x8xf32>, tensor<4x8xf32>) outs(%r, %r : tensor<4xf32>, tensor<4xf32>) dimensions = [1]
    (%a: f32, %c: f32, %d: f32, %e: f32) {
      linalg.yield %a, %e : f32, f32
    }
  %4 = linalg.transpose ins(%t : tensor<4x8xf32>) outs(%u : tensor<8x4xf32>) permutation = [1, 0]
  %cube = tensor.empty() : tensor<2x3x4xf32>
  %turned = tensor.empty() : tensor<3x4x2xf32>
  %5 = linalg.transpose ins(%cube : tensor<2x3x4xf32>) outs(%turned : tensor<3x4x2xf32>) permutation = [1, 2, 0]
  %6 = linalg.broadcast ins(%r : tensor<4xf32>) outs(%u : tensor<8x4xf32>) dimensions = [0]
  %7 = linalg.softmax dimension(1) ins(%t : tensor<4x8xf32>) outs(%t : tensor<4x8xf32>) -> tensor<4x8xf32>
  %8 = linalg.pack %t padding_value(%x : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %p : tensor<4x8xf32> -> tensor<3x2x2x3xf32>
  %9 = linalg.unpack %8 outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %t : tensor<3x2x2x3xf32> -> tensor<4x8xf32>
  %10 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%b, %u : tensor<4x8xi8>, tensor<8x4xf32>) outs(%s : tensor<4x4xf32>) -> tensor<4x4xf32>
  %11 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%t, %t : tensor<4x8xf32>, tensor<4x8xf32>) outs(%s : tensor<4x4xf32>) -> tensor<4x4xf32>
  %12 = linalg.contract indexing_maps = [affine_map<(m, k) -> (k, m)>, affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>]
    ins(%u, %b : tensor<8x4xf32>, tensor<4x8xi8>) outs(%r : tensor<4xf32>) -> tensor<4xf32>
  %13 = linalg.elementwise kind=#linalg.elementwise_kind<max_unsigned> ins(%b, %b : tensor<4x8xi8>, tensor<4x8xi8>) outs(%b : tensor<4x8xi8>) -> tensor<4x8xi8>
  %14 = linalg.copy ins(%t : tensor<4x8xf32>) outs(%b : tensor<4x8xi8>) -> tensor<4x8xi8>
  %15 = linalg.fill_rng_2d ins(%bound, %bound, %seed : f64, f64, i32) outs(%t : tensor<4x8xf32>) -> tensor<4x8xf32>
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>)
  "other.use"(%2, %3#0, %4, %5, %6, %10, %11, %12, %13, %14, %15) : (tensor<4xf32>, tensor<4xf32>, tensor<8x4xf32>, tensor<3x4x2xf32>, tensor<8x4xf32>,
    tensor<4x4xf32>, tensor<4x4xf32>, tensor<4xf32>, tensor<4x8xi8>, tensor<4x8xi8>, tensor<4x8xf32>) -> ()
  return
}

func.func @winograd(%filter: tensor<2x3x3x5xf32>, %f: tensor<4x4x5x2xf32>, %input: tensor<1x4x4x5xf32>, %i: tensor<4x4x1x1x1x5xf32>, %o: tensor<1x2x2x5xf32>) {
  %0 = linalg.winograd_filter_transform fmr(F_2_3) ins(%filter : tensor<2x3x3x5xf32>) outs(%f : tensor<4x4x5x2xf32>) -> tensor<4x4x5x2xf32>
  %1 = linalg.winograd_input_transform fmr(F_2_3) ins(%input : tensor<1x4x4x5xf32>) outs(%i : tensor<4x4x1x1x1x5xf32>) -> tensor<4x4x1x1x1x5xf32>
  %2 = linalg.winograd_output_transform fmr(F_2_3) ins(%1 : tensor<4x4x1x1x1x5xf32>) outs(%o : tensor<1x2x2x5xf32>) -> tensor<1x2x2x5xf32>
  return
}

func.func @extents(%x: tensor<?x4xf32>) -> tensor<2xindex> {
  %sizes = shape.shape_of %x : tensor<?x4xf32> -> tensor<?xindex>
  %two = shape.to_extent_tensor %sizes : tensor<?xindex> -> tensor<2xindex>
  return %two : tensor<2xindex>
}
