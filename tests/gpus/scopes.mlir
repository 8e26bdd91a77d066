// Workgroups take rows, subgroups parts of a row, and lanes elements.
func.func @nested(%x: tensor<3x5x37xf32>) -> tensor<3x5x37xf32> {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c37 = arith.constant 37 : index
  %empty = tensor.empty() : tensor<3x5x37xf32>
  %r = pcf.loop scope(#iree_codegen.workgroup_scope) count(%c3)
      execute(%out = %empty)[%i: index]
           : (!pcf.sref<3x5x37xf32, sync(#iree_codegen.workgroup_scope)>)
          -> (tensor<3x5x37xf32>) {
    pcf.loop scope(#iree_gpu.subgroup_scope) count(%c5) execute[%j: index] {
      pcf.loop scope(#iree_gpu.lane_scope) count(%c37) execute[%k: index] {
        %own = tensor.extract_slice %x[%i, %j, %k] [1, 1, 1] [1, 1, 1] : tensor<3x5x37xf32> to tensor<1x1x1xf32>
        %twice = arith.addf %own, %own : tensor<1x1x1xf32>
        pcf.write_slice %twice into %out[%i, %j, %k] [1, 1, 1] [1, 1, 1]
            : tensor<1x1x1xf32> into !pcf.sref<3x5x37xf32, sync(#iree_codegen.workgroup_scope)>
        pcf.return
      }
      pcf.return
    }
    pcf.return
  }
  return %r : tensor<3x5x37xf32>
}

// Subgroups fill workgroup memory between them, and the workgroup then reads it backwards.
func.func @staged(%x: tensor<2x9xi32>) -> tensor<2x9xi32> {
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %empty = tensor.empty() : tensor<2x9xi32>
  %r = pcf.loop scope(#iree_codegen.workgroup_scope) count(%c2)
      execute(%out = %empty)[%i: index]
           : (!pcf.sref<2x9xi32, sync(#iree_codegen.workgroup_scope)>)
          -> (tensor<2x9xi32>) {
    %blank = tensor.empty() : tensor<1x9xi32>
    %row = pcf.generic scope(#iree_gpu.subgroup_scope)
        execute(%part = %blank)[%id: index, %count: index]
             : (!pcf.sref<1x9xi32, sync(#iree_gpu.subgroup_scope)>)
            -> (tensor<1x9xi32>) {
      scf.for %j = %id to %c9 step %count {
        %own = tensor.extract_slice %x[%i, %j] [1, 1] [1, 1] : tensor<2x9xi32> to tensor<1x1xi32>
        %mirrored = arith.subi %c8, %j : index
        pcf.write_slice %own into %part[0, %mirrored] [1, 1] [1, 1]
            : tensor<1x1xi32> into !pcf.sref<1x9xi32, sync(#iree_gpu.subgroup_scope)>
      }
      pcf.return
    }
    %squares = arith.muli %row, %row : tensor<1x9xi32>
    pcf.write_slice %squares into %out[%i, 0] [1, 9] [1, 1]
        : tensor<1x9xi32> into !pcf.sref<2x9xi32, sync(#iree_codegen.workgroup_scope)>
    pcf.return
  }
  return %r : tensor<2x9xi32>
}

// A reinterpreted base buffer reaches all of the memref that it came from.
func.func @backwards(%from: memref<4x6xf32, strided<[8, 1], offset: 3>>, %to: memref<4x6xf32>) {
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %from
      : memref<4x6xf32, strided<[8, 1], offset: 3>> -> memref<f32>, index, index, index, index, index
  %five = arith.constant 5 : index
  %end = arith.addi %offset, %five : index
  pcf.loop scope(#iree_gpu.subgroup_scope) count(%sizes#0) execute[%row: index] {
    %skipped = arith.muli %row, %strides#0 : index
    %last = arith.addi %end, %skipped : index
    %reversed = memref.reinterpret_cast %base to offset: [%last], sizes: [6], strides: [-1]
        : memref<f32> to memref<6xf32, strided<[-1], offset: ?>>
    %line = memref.subview %to[%row, 0] [1, 6] [1, 1] : memref<4x6xf32> to memref<6xf32, strided<[1], offset: ?>>
    memref.copy %reversed, %line : memref<6xf32, strided<[-1], offset: ?>> to memref<6xf32, strided<[1], offset: ?>>
    pcf.return
  }
  return
}

// A branch chooses one of two views of a buffer, and the kernel writes through it.
func.func @either_half(%x: memref<4x6xf32>) {
  %two = arith.constant 2 : index
  %four = arith.constant 4 : index
  %seven = arith.constant 7.0 : f32
  pcf.loop scope(#iree_codegen.workgroup_scope) count(%four) execute[%row: index] {
    %is_early = arith.cmpi slt, %row, %two : index
    %half = scf.if %is_early -> memref<3xf32, strided<[1], offset: ?>> {
      %left = memref.subview %x[%row, 0] [1, 3] [1, 1] : memref<4x6xf32> to memref<3xf32, strided<[1], offset: ?>>
      memref.store %seven, %x[%row, %four] : memref<4x6xf32>
      scf.yield %left : memref<3xf32, strided<[1], offset: ?>>
    } else {
      %right = memref.subview %x[%row, 3] [1, 3] [1, 1] : memref<4x6xf32> to memref<3xf32, strided<[1], offset: ?>>
      scf.yield %right : memref<3xf32, strided<[1], offset: ?>>
    }
    linalg.fill ins(%seven : f32) outs(%half : memref<3xf32, strided<[1], offset: ?>>)
    pcf.return
  }
  return
}
