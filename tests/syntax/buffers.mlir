memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]> {alignment = 64}
memref.global @scratch : memref<2xi8> = uninitialized
memref.global "private" @elsewhere : memref<i1>

func.func @memrefs(%m: memref<4x8xf32>, %d: memref<?xf32>, %bytes: memref<64xi8>, %shape: memref<1xindex>, %n: index, %x: f32) {
  %0 = memref.alloc(%n) {alignment = 64} : memref<?xf32>
  %1 = memref.alloca()[%n] : memref<4xf32, strided<[1], offset: ?>>
  %2 = memref.realloc %0(%n) : memref<?xf32> to memref<?xf32>
  memref.dealloc %2 : memref<?xf32>
  %3 = memref.alloca_scope -> (f32) {
    memref.alloca_scope.return %x : f32
  }
  %4 = memref.load %m[%n, %n] {nontemporal = true} : memref<4x8xf32>
  memref.store %4, %d[%n] : memref<?xf32>
  %5 = memref.atomic_rmw maximumf %x, %d[%n] : (f32, memref<?xf32>) -> f32
  %6 = memref.generic_atomic_rmw %d[%n] : memref<?xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  %7 = memref.subview %m[1, 2] [1, 3] [1, 2] : memref<4x8xf32> to memref<3xf32, strided<[2], offset: 10>>
  memref.copy %7, %d : memref<3xf32, strided<[2], offset: 10>> to memref<?xf32>
  %8 = memref.cast %m : memref<4x8xf32> to memref<*xf32>
  %9 = memref.dim %d, %n : memref<?xf32>
  %10 = memref.rank %8 : memref<*xf32>
  %11 = memref.reinterpret_cast %d to offset: [%n], sizes: [2], strides: [3] : memref<?xf32> to memref<2xf32, strided<[3], offset: ?>>
  %12 = memref.expand_shape %d [[0, 1]] output_shape [2, %n] : memref<?xf32> into memref<2x?xf32>
  %13 = memref.collapse_shape %m [[0, 1]] : memref<4x8xf32> into memref<32xf32>
  %14 = memref.reshape %m(%shape) : (memref<4x8xf32>, memref<1xindex>) -> memref<?xf32>
  %15 = memref.transpose %m (i, j) -> (j, i) : memref<4x8xf32> to memref<8x4xf32, strided<[1, 8]>>
  %16 = memref.view %bytes[%n][%n] : memref<64xi8> to memref<?xf32>
  %17 = memref.get_global @table : memref<2xf32>
  memref.prefetch %d[%n], write, locality<3>, data : memref<?xf32>
  %18 = memref.assume_alignment %d, 16 : memref<?xf32>
  %19:2 = memref.distinct_objects %d, %m : memref<?xf32>, memref<4x8xf32>
  %20 = memref.memory_space_cast %d : memref<?xf32> to memref<?xf32, 3>
  %21:4 = memref.extract_strided_metadata %d : memref<?xf32> -> memref<f32>, index, index, index
  %22 = memref.extract_aligned_pointer_as_index %d : memref<?xf32> -> index
  return
}

func.func @bufferization(%t: tensor<?xf32> {bufferization.writable = false}, %m: memref<?xf32>, %n: index, %c: i1) {
  %0 = bufferization.alloc_tensor(%n) {memory_space = 1} : tensor<?xf32>
  %1 = bufferization.alloc_tensor() copy(%t) : tensor<?xf32>
  %2 = bufferization.clone %m : memref<?xf32> to memref<?xf32>
  %3 = bufferization.dealloc (%2 : memref<?xf32>) if (%c) retain (%m : memref<?xf32>)
  bufferization.dealloc_tensor %0 : tensor<?xf32>
  %4 = bufferization.materialize_in_destination %t in %1 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<?xf32>, memref<?xf32>) -> ()
  %5 = bufferization.to_buffer %t read_only : tensor<?xf32> to memref<?xf32>
  %6 = bufferization.to_tensor %m restrict writable : memref<?xf32> to tensor<?xf32>
  return
}

func.func @vectors(%m: memref<?xf32>, %s: memref<4xf32>, %t: tensor<4x8xf32>, %n: index, %x: f32, %v: vector<4xf32>, %w: vector<4x4xf32>) {
  %k = vector.create_mask %n : vector<4xi1>
  %at = vector.step : vector<4xindex>
  %0 = vector.load %m[%n] {alignment = 16} : memref<?xf32>, vector<4xf32>
  vector.store %v, %m[%n] {nontemporal = true} : memref<?xf32>, vector<4xf32>
  %1 = vector.maskedload %m[%n], %k, %v : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%n], %k, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  %2 = vector.gather %m[%n] [%at], %k, %v : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%n] [%at], %k, %v : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
  %3 = vector.broadcast %v : vector<4xf32> to vector<2x4xf32>
  %4 = vector.extract %w[%n, 1] : f32 from vector<4x4xf32>
  %5 = vector.insert %v, %w[2] : vector<4xf32> into vector<4x4xf32>
  %6 = vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  %7 = vector.insert_strided_slice %6, %v {offsets = [2], strides = [1]} : vector<2xf32> into vector<4xf32>
  %8 = vector.from_elements %x, %4 : vector<2xf32>
  %9:2 = vector.to_elements %8 : vector<2xf32>
  %10 = vector.shuffle %v, %8 [5, 0, -1] : vector<4xf32>, vector<2xf32>
  %11 = vector.interleave %v, %v : vector<4xf32> -> vector<8xf32>
  %12:2 = vector.deinterleave %v : vector<4xf32> -> vector<2xf32>
  %13 = vector.shape_cast %w : vector<4x4xf32> to vector<16xf32>
  %14 = vector.bitcast %v : vector<4xf32> to vector<2xi64>
  %15 = vector.type_cast %s : memref<4xf32> to memref<vector<4xf32>>
  %16 = vector.transpose %3, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %17 = vector.fma %v, %v, %v : vector<4xf32>
  %18 = vector.reduction <add>, %v, %x fastmath<reassoc> : vector<4xf32> into f32
  %19 = vector.multi_reduction <maximumf>, %w, %v [0] : vector<4x4xf32> to vector<4xf32>
  %20 = vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]} %w, %v, %v : vector<4x4xf32>, vector<4xf32> into vector<4xf32>
  %21 = vector.outerproduct %v, %8 : vector<4xf32>, vector<2xf32>
  %22 = vector.constant_mask [3] : vector<4xi1>
  %23 = vector.mask %k { vector.transfer_read %m[%n], %x : memref<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %24 = vector.transfer_write %v, %t[%n, %n], %k {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : vector<4xf32>, tensor<4x8xf32>
  %25 = vector.vscale
  vector.print %x : f32 punctuation <comma>
  vector.print str "done"
  return
}
