func.func @kernel(%a: memref<?xf16>, %n: index, %out: memref<256xf32>) {
  %one = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %one, %sz = %one) workgroup(%w : memref<512xf16, #gpu.address_space<workgroup>>) {
    %copy = nvgpu.device_async_copy %a[%tx], %w[%tx], 8 {bypassL1} : memref<?xf16> to memref<512xf16, #gpu.address_space<workgroup>>
    %part = nvgpu.device_async_copy %a[%tx], %w[%tx], 4, %n : memref<?xf16> to memref<512xf16, #gpu.address_space<workgroup>>
    %group = nvgpu.device_async_create_group %copy, %part
    nvgpu.device_async_wait %group {numGroups = 1 : i32}
    %zero = arith.constant 0.0 : f32
    %width = arith.constant 32 : i32
    %other, %valid = gpu.shuffle xor %zero, %width, %width : f32
    %c = gpu.subgroup_mma_constant_matrix %other : !gpu.mma_matrix<16x16xf32, "COp">
    %x = gpu.subgroup_mma_load_matrix %w[%bx] {leadDimension = 16 : index} : memref<512xf16, #gpu.address_space<workgroup>> -> !gpu.mma_matrix<16x16xf16, "AOp">
    %y = gpu.subgroup_mma_load_matrix %w[%bx] {leadDimension = 16 : index, transpose} : memref<512xf16, #gpu.address_space<workgroup>> -> !gpu.mma_matrix<16x16xf16, "BOp">
    %d = gpu.subgroup_mma_compute %x, %y, %c {b_transpose} : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf32, "COp">
    gpu.subgroup_mma_store_matrix %d, %out[%bx] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf32, "COp">, memref<256xf32>
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one) threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    gpu.terminator
  }
  return
}
