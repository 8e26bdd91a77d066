// Workers that share memory and are ordered all the same.

// RETURNS @wait_between_loops: [1.5, 1.5, 1.5, 1.5]
// SCALARS @wait_between_loops: 1.5
// NATIVE
func.func @wait_between_loops(%x: f32) -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  omp.parallel {
    %private = memref.alloca() : memref<f32>
    omp.wsloop {
      omp.loop_nest (%i) : index = (%c0) to (%c4) step (%c1) {
        memref.store %x, %private[] : memref<f32>
        %v = memref.load %private[] : memref<f32>
        memref.store %v, %a[%i] : memref<4xf32>
        omp.yield
      }
    }
    omp.wsloop {
      omp.loop_nest (%i) : index = (%c0) to (%c4) step (%c1) {
        %v = memref.load %a[%c0] : memref<4xf32>
        memref.store %v, %b[%i] : memref<4xf32>
        omp.yield
      }
    }
    omp.terminator
  }
  memref.dealloc %a : memref<4xf32>
  return %b : memref<4xf32>
}

// -----

// Each subgroup reads what the other's lanes wrote before the barrier, which stands two teams deep.
// OPT: --emit tensor
// RETURNS: [1, 1, 0, 0]
func.func @barrier_across_subgroups() -> memref<4xindex> {
  %c1 = arith.constant 1 : index
  %shared = memref.alloca() : memref<2x2xindex>
  %out = memref.alloc() : memref<4xindex>
  pcf.generic scope(#iree_gpu.subgroup_scope) execute[%group: index, %groups: index] {
    pcf.generic scope(#iree_gpu.lane_scope) execute[%lane: index, %lanes: index] {
      memref.store %group, %shared[%group, %lane] : memref<2x2xindex>
      "gpu.barrier"() : () -> ()
      %other = arith.xori %group, %c1 : index
      %v = memref.load %shared[%other, %lane] : memref<2x2xindex>
      %at = affine.apply affine_map<(g, l) -> (g * 2 + l)>(%group, %lane)
      memref.store %v, %out[%at] : memref<4xindex>
      pcf.return
    }
    pcf.return
  }
  return %out : memref<4xindex>
}
