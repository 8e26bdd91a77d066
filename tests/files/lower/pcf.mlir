// Vectors in and out, a view, and a reference that a loop carries.
// NOT memref: sref
// NATIVE
func.func @accesses(%a: memref<16xf32>, %b: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = pcf.generic scope(#pcf.sequential)
    execute(%p = %a, %q = %b)[%id: index, %n: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>) -> (memref<16xf32>, memref<16xf32>) {
    %swapped:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%from = %p, %to = %q)
        -> (!pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>) {
      %v = pcf.read_slice %from[%i] [3] [2] : !pcf.sref<16xf32, sync(#pcf.sequential)> to vector<4xf32>
      pcf.write_slice %v into %to[8] [3] [1] : vector<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
      scf.yield %to, %from : !pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>
    }
    %view = pcf.get_memref %swapped#0[12] [4] [1] : !pcf.sref<16xf32, sync(#pcf.sequential)> to memref<4xf32, strided<[?], offset: ?>>
    memref.store %x, %view[%n] : memref<4xf32, strided<[?], offset: ?>>
    pcf.return
  }
  return
}

// -----

// A worker that returns early frees its buffer too.
// OPT: --max-stack 0
// SCALARS: true | false
func.func @early_return(%m: memref<4xf32>, %stop: i1) {
  pcf.generic scope(#pcf.sequential) execute[%id: index, %n: index] {
    %t = memref.alloc() : memref<4xf32>
    memref.copy %m, %t : memref<4xf32> to memref<4xf32>
    pcf.br.cond_return %stop ^rest
  ^rest:
    %x = memref.load %t[%n] : memref<4xf32>
    memref.store %x, %m[%id] : memref<4xf32>
    pcf.return
  }
  return
}

// -----

// NO-RUN
// OPT: --pass-pipeline='builtin.module(iree-pcf-resolve-tokens, iree-pcf-convert-sref-to-memref, iree-pcf-lower-structural-pcf)'
// HAS: memref<4xf32, #gpu.address_space<workgroup>>
// ORDER: gpu.subgroup_id ; gpu.num_subgroups ; gpu.lane_id ; gpu.subgroup_size ; gpu.barrier
// NOT: pcf.
func.func @on_a_gpu(%m: memref<4xf32>, %n: index) {
  %r = pcf.generic scope(#iree_gpu.subgroup_scope)
    initialize {
      %s = pcf.alloc() : !pcf.sref<4xf32, #iree_gpu.subgroup_scope>
      pcf.yield %s : !pcf.sref<4xf32, #iree_gpu.subgroup_scope>
    } -> (%shared: !pcf.sref<4xf32, #iree_gpu.subgroup_scope>)
    execute(%ref = %m)[%id: index, %count: index] : (!pcf.sref<4xf32, sync(#iree_gpu.subgroup_scope)>) -> (memref<4xf32>) {
    pcf.loop scope(#iree_gpu.lane_scope) count(%n) execute[%lane: index] {
      %v = pcf.read_slice %ref[%lane] [1] [1] : !pcf.sref<4xf32, sync(#iree_gpu.subgroup_scope)> to vector<1xf32>
      pcf.write_slice %v into %shared[%lane] [1] [1] : vector<1xf32> into !pcf.sref<4xf32, #iree_gpu.subgroup_scope>
      pcf.return
    }
    pcf.return
  }
  return
}

// -----

// OPT: --pass-pipeline='builtin.module(iree-pcf-convert-sref-to-memref)'
// ERROR: run iree-pcf-resolve-tokens first
// OPT: --pass-pipeline='builtin.module(iree-pcf-resolve-tokens, iree-pcf-lower-structural-pcf)'
// ERROR: run iree-pcf-convert-sref-to-memref first
// OPT: --pass-pipeline='builtin.module(buffer-deallocation-pipeline)'
// ERROR: run iree-pcf-convert-sref-to-memref first
// OPT:
// ERROR: #pcf.test_scope has no worker ids
func.func @out_of_order(%m: memref<4xf32>) {
  %r = pcf.generic scope(#pcf.test_scope)
    execute(%ref = %m)[%id: index, %n: index] : (!pcf.sref<4xf32, sync(#pcf.test_scope)>) -> (memref<4xf32>) {
    pcf.return
  }
  return
}
