module {
  util.func private @workers(%arg0: tensor<?xf32>, %arg1: index, %arg2: i1) -> tensor<?xf32> {
    %0:2 = pcf.generic sync true scope(#pcf.sequential) initialize {
      %2 = pcf.alloc(%arg1) : !pcf.sref<?xf32, #pcf.sequential>
      pcf.yield %2 : !pcf.sref<?xf32, #pcf.sequential>
    } -> (%arg3: !pcf.sref<?xf32, #pcf.sequential>) execute(%arg4 = %arg0, %arg5)[%arg6: index, %arg7: index] : (!pcf.sref<?xf32, sync(#pcf.sequential)>, !pcf.sref<2x?xi8, #pcf.sequential>) -> (tensor<?xf32>, memref<2x?xi8>{%arg1}) {
      pcf.br.cond_return %arg2 ^bb1(%arg6 : index)
    ^bb1(%arg8: index):
      %3 = pcf.read_slice %arg3[%arg8] [4] [1] : !pcf.sref<?xf32, #pcf.sequential> to vector<4xf32>
      pcf.write_slice %3 into %arg4[0] [4] [%arg7] : vector<4xf32> into !pcf.sref<?xf32, sync(#pcf.sequential)>
      %4 = pcf.get_memref %arg3[1] [2] [1] : !pcf.sref<?xf32, #pcf.sequential> to memref<2xf32, strided<[?], offset: ?>>
      pcf.return
    } {note}
    pcf.loop scope(#iree_codegen.workgroup_scope<linearize>) count(%arg1, %arg1) execute[%arg3: index, %arg4: index] {
      pcf.return
    }
    %1 = util.optimization_barrier %0#0 : tensor<?xf32>
    util.return %1 : tensor<?xf32>
  }
}
