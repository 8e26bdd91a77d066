// The writes cover the result, so the consumers move in whole, wherever their other operands stand.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.loop ; arith.negf ; arith.subf ; arith.mulf ; pcf.write_slice
// COUNT 1: arith.negf
// OPT: --scramble 1
// OPT:
func.func @chain(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.negf ins(%p : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  %e = tensor.empty() : tensor<16xf32>
  %s = linalg.sub ins(%x, %y : tensor<16xf32>, tensor<16xf32>) outs(%e : tensor<16xf32>) -> tensor<16xf32>
  %m = linalg.mul ins(%s, %x : tensor<16xf32>, tensor<16xf32>) outs(%e : tensor<16xf32>) -> tensor<16xf32>
  return %m : tensor<16xf32>
}

// -----

// Half is never written, so the initial tensor meets the consumer too.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: arith.negf ; pcf.loop ; arith.negf ; pcf.write_slice
// OPT: --scramble 1
// OPT:
func.func @partial(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 2 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.negf ins(%p : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// Strided, overlapping and guarded writes, and an inner loop.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// COUNT 4: arith.subf
// HAS: scf.if
// OPT: --scramble 1
// OPT:
func.func @several_writes(%x: tensor<16xf32>, %init: tensor<16xf32>, %c: i1) -> tensor<16xf32> {
  %count = arith.constant 3 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%i] [4] [3] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    scf.if %c {
      pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    } else {
      pcf.loop scope(#pcf.sequential) count(%count) execute[%j: index] {
        pcf.write_slice %t into %ref[%j] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
        pcf.return
      }
    }
    pcf.return
  }
  %y = linalg.sub ins(%p, %x : tensor<16xf32>, tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// An op that can trap moves in when each element is written exactly once.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.loop ; arith.divui ; pcf.write_slice
// OPT: --scramble 1
// OPT:
func.func @division(%x: tensor<16xi32>, %init: tensor<16xi32>) -> tensor<16xi32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xi32, sync(#pcf.sequential)>) -> (tensor<16xi32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xi32> to tensor<4xi32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xi32> into !pcf.sref<16xi32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p : tensor<16xi32>) outs(%x : tensor<16xi32>) {
  ^bb0(%a: i32, %o: i32):
    %one = arith.constant 1 : i32
    %odd = arith.ori %a, %one : i32
    %q = arith.divui %odd, %odd : i32
    %z = arith.cmpi eq, %q, %one : i32
    %r = arith.select %z, %a, %q : i32
    linalg.yield %r : i32
  } -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.write_slice ; arith.divui
// COUNT 1: arith.divui
func.func @no_partial_division(%x: tensor<16xi32>, %init: tensor<16xi32>) -> tensor<16xi32> {
  %count = arith.constant 2 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xi32, sync(#pcf.sequential)>) -> (tensor<16xi32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xi32> to tensor<4xi32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xi32> into !pcf.sref<16xi32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p : tensor<16xi32>) outs(%x : tensor<16xi32>) {
  ^bb0(%a: i32, %o: i32):
    %one = arith.constant 1 : i32
    %odd = arith.ori %a, %one : i32
    %q = arith.divui %odd, %odd : i32
    %z = arith.cmpi eq, %q, %one : i32
    %r = arith.select %z, %a, %q : i32
    linalg.yield %r : i32
  } -> tensor<16xi32>
  return %y : tensor<16xi32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.loop ; tensor.extract % ; arith.select ; pcf.write_slice
func.func @gather_and_select(%x: tensor<16xindex>, %init: tensor<16xindex>, %table: tensor<80xindex>, %keep: tensor<16xi1>) -> tensor<16xindex> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xindex, sync(#pcf.sequential)>) -> (tensor<16xindex>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xindex> to tensor<4xindex>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xindex> into !pcf.sref<16xindex, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p, %keep : tensor<16xindex>, tensor<16xi1>) outs(%x : tensor<16xindex>) {
  ^bb0(%a: index, %b: i1, %o: index):
    %v = tensor.extract %table[%a] : tensor<80xindex>
    %r = arith.select %b, %o, %v : index
    linalg.yield %r : index
  } -> tensor<16xindex>
  return %y : tensor<16xindex>
}

// -----

// The other operand is all of the same result, reversed.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.write_slice ; arith.subf
// COUNT 1: arith.subf
// OPT: --scramble 1
// OPT:
func.func @no_consumer_of_other_tiles(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (15 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p, %p : tensor<16xf32>, tensor<16xf32>) outs(%x : tensor<16xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.subf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// The reference escapes, so nothing is known of the writes.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.get_memref ; pcf.return ; linalg.negf
func.func @no_escaping_reference(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    %m = pcf.get_memref %ref[0] [4] [1] : !pcf.sref<16xf32, sync(#pcf.sequential)> to memref<4xf32, strided<[?], offset: ?>>
    pcf.return
  }
  %y = linalg.negf ins(%p : tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.loop ; arith.addf ; pcf.write_slice
// OPT: --scramble 1
// OPT:
func.func @reduction_of_rows(%x: tensor<8x6xf32>, %init: tensor<8x6xf32>) -> tensor<8xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<8x6xf32, sync(#pcf.sequential)>) -> (tensor<8x6xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 2)>(%i)
    %t = tensor.extract_slice %x[%at, 0] [2, 6] [1, 1] : tensor<8x6xf32> to tensor<2x6xf32>
    pcf.write_slice %t into %ref[%at, 0] [2, 6] [1, 1] : tensor<2x6xf32> into !pcf.sref<8x6xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<8xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<8xf32>) -> tensor<8xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%p : tensor<8x6xf32>) outs(%z : tensor<8xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// A tile has only half of each row.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.write_slice ; arith.addf
// COUNT 1: arith.addf
func.func @no_reduction_of_part_rows(%x: tensor<8x6xf32>, %init: tensor<8x6xf32>) -> tensor<8xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<8x6xf32, sync(#pcf.sequential)>) -> (tensor<8x6xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 2)>(%i)
    %t = tensor.extract_slice %x[%at, 0] [2, 3] [1, 1] : tensor<8x6xf32> to tensor<2x3xf32>
    pcf.write_slice %t into %ref[%at, 0] [2, 3] [1, 1] : tensor<2x3xf32> into !pcf.sref<8x6xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<8xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<8xf32>) -> tensor<8xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%p : tensor<8x6xf32>) outs(%z : tensor<8xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.loop ; arith.addf ; pcf.write_slice
// OPT: --scramble 1
// OPT:
func.func @initial_value(%x: tensor<16xf32>, %init: tensor<16xf32>, %terms: tensor<16x3xf32>) -> tensor<16xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%terms : tensor<16x3xf32>) outs(%p : tensor<16xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// Tiles are cropped, some to nothing.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// HAS: !pcf.sref<6xf32
// NOT: !pcf.sref<16xf32
// OPT: --scramble 1
// NATIVE
func.func @slice(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<6xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = tensor.extract_slice %p[5] [6] [1] : tensor<16xf32> to tensor<6xf32>
  return %y : tensor<6xf32>
}

// -----

// The slice of the initial tensor shows where the guard fails.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// HAS: !pcf.sref<6xf32
// OPT: --scramble 1
func.func @slice_of_guarded_writes(%x: tensor<16xf32>, %init: tensor<16xf32>, %c: i1) -> tensor<6xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    scf.if %c {
      pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    }
    pcf.return
  }
  %y = tensor.extract_slice %p[5] [6] [1] : tensor<16xf32> to tensor<6xf32>
  return %y : tensor<6xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// NOT: !pcf.sref<6xf32
func.func @no_strided_slice(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<6xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = tensor.extract_slice %p[1] [6] [2] : tensor<16xf32> to tensor<6xf32>
  return %y : tensor<6xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// HAS: !pcf.sref<48xf32
// COUNT 1: pcf.loop
// OPT: --scramble 1
// OPT:
func.func @collapse(%x: tensor<8x6xf32>, %init: tensor<8x6xf32>) -> tensor<48xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<8x6xf32, sync(#pcf.sequential)>) -> (tensor<8x6xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 2)>(%i)
    %t = tensor.extract_slice %x[%at, 0] [2, 6] [1, 1] : tensor<8x6xf32> to tensor<2x6xf32>
    pcf.write_slice %t into %ref[%at, 0] [2, 6] [1, 1] : tensor<2x6xf32> into !pcf.sref<8x6xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = tensor.collapse_shape %p [[0, 1]] : tensor<8x6xf32> into tensor<48xf32>
  return %y : tensor<48xf32>
}

// -----

// Half rows are not evenly spaced, so they are written one by one.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// HAS: !pcf.sref<48xf32
// COUNT 2: pcf.loop
// OPT: --scramble 1
// OPT:
func.func @collapse_by_rows(%x: tensor<8x6xf32>, %init: tensor<8x6xf32>) -> tensor<48xf32> {
  %count = arith.constant 4 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<8x6xf32, sync(#pcf.sequential)>) -> (tensor<8x6xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 2)>(%i)
    %t = tensor.extract_slice %x[%at, 0] [2, 3] [1, 1] : tensor<8x6xf32> to tensor<2x3xf32>
    pcf.write_slice %t into %ref[%at, 0] [2, 3] [1, 1] : tensor<2x3xf32> into !pcf.sref<8x6xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = tensor.collapse_shape %p [[0, 1]] : tensor<8x6xf32> into tensor<48xf32>
  return %y : tensor<48xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// HAS: !pcf.sref<6xf32
func.func @collapse_of_one_row(%x: tensor<8x6xf32>, %init: tensor<2x3xf32>) -> tensor<6xf32> {
  %count = arith.constant 1 : index
  %p = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init)[%i: index]
      : (!pcf.sref<2x3xf32, sync(#pcf.sequential)>) -> (tensor<2x3xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[0, 0] [1, 3] [1, 1] : tensor<8x6xf32> to tensor<1x3xf32>
    pcf.write_slice %t into %ref[1, 0] [1, 3] [1, 1] : tensor<1x3xf32> into !pcf.sref<2x3xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = tensor.collapse_shape %p [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  return %y : tensor<6xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.loop ; arith.subf ; pcf.write_slice
// COUNT 1: pcf.write_slice
// OPT: --scramble 1
// OPT:
func.func @two_results(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 4 : index
  %p:2 = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init, %other = %x)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>, tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    %u = linalg.abs ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %u into %other[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.sub ins(%p#0, %p#1 : tensor<16xf32>, tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// COUNT 2: pcf.write_slice
// COUNT 3: arith.subf
// OPT: --scramble 1
// OPT:
func.func @two_guarded_results(%x: tensor<16xf32>, %init: tensor<16xf32>, %c: i1) -> tensor<16xf32> {
  %count = arith.constant 3 : index
  %p:2 = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init, %other = %x)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>, tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    %u = linalg.abs ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
    scf.if %c {
      pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
      pcf.write_slice %u into %other[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    }
    pcf.write_slice %t into %ref[0] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %u into %other[0] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.sub ins(%p#0, %p#1 : tensor<16xf32>, tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// The results are written at different slices. They still share one loop.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
// ORDER: pcf.write_slice ; pcf.write_slice ; linalg.sub
// OPT:
// COUNT tensor 1: pcf.loop
func.func @no_results_at_other_slices(%x: tensor<16xf32>, %init: tensor<16xf32>) -> tensor<16xf32> {
  %count = arith.constant 3 : index
  %p:2 = pcf.loop scope(#pcf.sequential) count(%count) execute(%ref = %init, %other = %x)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>, tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xf32> to tensor<4xf32>
    %u = linalg.abs ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %u into %other[%i] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = linalg.sub ins(%p#0, %p#1 : tensor<16xf32>, tensor<16xf32>) outs(%x : tensor<16xf32>) -> tensor<16xf32>
  return %y : tensor<16xf32>
}
