// Each program here would go wrong if some rule lacked one of its guards.

// The window skips the one element whose division overflows.
func.func @skipped_overflow(%x: tensor<8xi32>, %out: tensor<2x2x3xi32>) -> tensor<2x2x3xi32> {
  %c2 = arith.constant 2 : index
  %least = arith.constant -2147483648 : i32
  %minus_one = arith.constant -1 : i32
  %holed = tensor.insert %least into %x[%c2] : tensor<8xi32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i * 4 + j)>, affine_map<(i, j, k) -> (i, j, k)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%holed : tensor<8xi32>) outs(%out : tensor<2x2x3xi32>) {
  ^bb0(%a: i32, %o: i32):
    %q = arith.divsi %a, %minus_one : i32
    linalg.yield %q : i32
  } -> tensor<2x2x3xi32>
  return %y : tensor<2x2x3xi32>
}

// -----

// The initial tensor's zero is overwritten before anything divides by it.
func.func @overwritten_divisor(%y: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %bad = arith.constant 0 : i32
  %rest = arith.constant dense<3> : tensor<16xi32>
  %init = tensor.insert %bad into %rest[%c0] : tensor<16xi32>
  %x = arith.constant dense<5> : tensor<16xi32>
  %p = pcf.loop scope(#pcf.sequential) count(%c2) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xi32, sync(#pcf.sequential)>) -> (tensor<16xi32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xi32> to tensor<4xi32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xi32> into !pcf.sref<16xi32, sync(#pcf.sequential)>
    pcf.return
  }
  %q = arith.divui %y, %p : tensor<16xi32>
  return %q : tensor<16xi32>
}

// -----

// Likewise the one dividend that overflows.
func.func @overwritten_dividend() -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %bad = arith.constant -2147483648 : i32
  %rest = arith.constant dense<3> : tensor<16xi32>
  %init = tensor.insert %bad into %rest[%c0] : tensor<16xi32>
  %x = arith.constant dense<5> : tensor<16xi32>
  %p = pcf.loop scope(#pcf.sequential) count(%c2) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xi32, sync(#pcf.sequential)>) -> (tensor<16xi32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xi32> to tensor<4xi32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xi32> into !pcf.sref<16xi32, sync(#pcf.sequential)>
    pcf.return
  }
  %y = arith.constant dense<-1> : tensor<16xi32>
  %q = arith.divsi %p, %y : tensor<16xi32>
  return %q : tensor<16xi32>
}

// -----

// The same as a reduction's initial value.
func.func @overwritten_start() -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %bad = arith.constant -2147483648 : i32
  %rest = arith.constant dense<3> : tensor<16xi32>
  %init = tensor.insert %bad into %rest[%c0] : tensor<16xi32>
  %x = arith.constant dense<5> : tensor<16xi32>
  %p = pcf.loop scope(#pcf.sequential) count(%c2) execute(%ref = %init)[%i: index]
      : (!pcf.sref<16xi32, sync(#pcf.sequential)>) -> (tensor<16xi32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %x[%at] [4] [1] : tensor<16xi32> to tensor<4xi32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xi32> into !pcf.sref<16xi32, sync(#pcf.sequential)>
    pcf.return
  }
  %terms = arith.constant dense<-1> : tensor<16x2xi32>
  %q = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%terms : tensor<16x2xi32>) outs(%p : tensor<16xi32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.divsi %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<16xi32>
  return %q : tensor<16xi32>
}

// -----

// And as a reduction's terms.
func.func @overwritten_terms(%start: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %rest = arith.constant dense<3> : tensor<4x2xi32>
  %init = tensor.insert %zero into %rest[%c0, %c0] : tensor<4x2xi32>
  %row = arith.constant dense<5> : tensor<1x2xi32>
  %p = pcf.loop scope(#pcf.sequential) count(%c2) execute(%ref = %init)[%i: index]
      : (!pcf.sref<4x2xi32, sync(#pcf.sequential)>) -> (tensor<4x2xi32>) {
    pcf.write_slice %row into %ref[%i, 0] [1, 2] [1, 1] : tensor<1x2xi32> into !pcf.sref<4x2xi32, sync(#pcf.sequential)>
    pcf.return
  }
  %q = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%p : tensor<4x2xi32>) outs(%start : tensor<4xi32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.divui %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<4xi32>
  return %q : tensor<4xi32>
}

// -----

// And where both operands come from one region.
func.func @overwritten_in_two_results(%y: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %bad = arith.constant 0 : i32
  %rest = arith.constant dense<3> : tensor<16xi32>
  %init = tensor.insert %bad into %rest[%c0] : tensor<16xi32>
  %x = arith.constant dense<5> : tensor<16xi32>
  %p:2 = pcf.loop scope(#pcf.sequential) count(%c2) execute(%ref = %y, %other = %init)[%i: index]
      : (!pcf.sref<16xi32, sync(#pcf.sequential)>, !pcf.sref<16xi32, sync(#pcf.sequential)>) -> (tensor<16xi32>, tensor<16xi32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %t = tensor.extract_slice %y[%i] [4] [1] : tensor<16xi32> to tensor<4xi32>
    %u = tensor.extract_slice %x[%at] [4] [1] : tensor<16xi32> to tensor<4xi32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xi32> into !pcf.sref<16xi32, sync(#pcf.sequential)>
    pcf.write_slice %u into %other[%at] [4] [1] : tensor<4xi32> into !pcf.sref<16xi32, sync(#pcf.sequential)>
    pcf.return
  }
  %q = arith.divui %p#0, %p#1 : tensor<16xi32>
  return %q : tensor<16xi32>
}

// -----

// The only tile is all of the result, but is out of scope after the loop.
// OPT: --pass-pipeline=builtin.module(iree-pcf-fuse-consumers)
func.func @one_trip(%x: tensor<1xf32>, %y: f32) -> tensor<1xf32> {
  %c1 = arith.constant 1 : index
  %p = pcf.loop scope(#pcf.sequential) count(%c1) execute(%ref = %x)[%i: index]
      : (!pcf.sref<1xf32, sync(#pcf.sequential)>) -> (tensor<1xf32>) {
    %t = tensor.insert %y into %x[%i] : tensor<1xf32>
    %u = math.exp %t : tensor<1xf32>
    pcf.write_slice %u into %ref[%i] [1] [1] : tensor<1xf32> into !pcf.sref<1xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %n = arith.negf %p : tensor<1xf32>
  %m = math.absf %n : tensor<1xf32>
  return %m : tensor<1xf32>
}

// -----

// Two results are each written twice, and the second write hides half of the first.
func.func @two_results_in_order(%x: tensor<16xf32>, %y: tensor<16xf32>) -> tensor<16xf32> {
  %c2 = arith.constant 2 : index
  %p:2 = pcf.loop scope(#pcf.sequential) count(%c2) execute(%ref = %x, %other = %y)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>, tensor<16xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 8)>(%i)
    %next = affine.apply affine_map<(i) -> (i * 8 + 2)>(%i)
    %t = tensor.extract_slice %y[%i] [4] [1] : tensor<16xf32> to tensor<4xf32>
    %u = tensor.extract_slice %x[%i] [4] [1] : tensor<16xf32> to tensor<4xf32>
    pcf.write_slice %t into %ref[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %u into %other[%at] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %t into %ref[%next] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %u into %other[%next] [4] [1] : tensor<4xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  %q = arith.subf %p#0, %p#1 : tensor<16xf32>
  return %q : tensor<16xf32>
}

// -----

// The order of a broadcast and a constant matters.
func.func @difference_before_broadcast(%x: tensor<3xf32>, %y: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %half = arith.constant 0.5 : f32
  %z = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<3xf32>) outs(%y : tensor<3x4xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.subf %a, %half : f32
    linalg.yield %r : f32
  } -> tensor<3x4xf32>
  return %z : tensor<3x4xf32>
}

// -----

// Differences may not be folded lane by lane.
func.func @differences(%x: tensor<40xi32>, %start: tensor<i32>) -> tensor<i32> {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<40xi32>) outs(%start : tensor<i32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.subi %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<i32>
  return %y : tensor<i32>
}

// -----

// A product on the right of a sum is rounded too.
func.func @product_on_the_right(%x: tensor<16xf32>, %y: tensor<16xf32>) -> tensor<16xf32> {
  %p = arith.mulf %x, %y : tensor<16xf32>
  %s = arith.addf %y, %p : tensor<16xf32>
  return %s : tensor<16xf32>
}

// -----

// Only the second way is undefined.
func.func @defined_one_way(%c: i1, %t: tensor<8xf32> {bufferization.writable = false}) -> (tensor<8xf32>, tensor<8xf32>) {
  %e = tensor.empty() : tensor<8xf32>
  %r = arith.select %c, %t, %e : tensor<8xf32>
  return %r, %r : tensor<8xf32>, tensor<8xf32>
}

// -----

// Two tensors of one shape have tiles of their own types.
func.func @two_types(%x: tensor<48xf32>, %n: tensor<48xi16>) -> (tensor<48xf32>, tensor<48xi16>) {
  %y = arith.negf %x : tensor<48xf32>
  %m = arith.muli %n, %n : tensor<48xi16>
  return %y, %m : tensor<48xf32>, tensor<48xi16>
}

// -----

// A tile of the first broadcast is the second, whose own tiles have an index of the same name.
func.func @tile_of_a_tile(%x: tensor<4xf32>, %tall: tensor<8x4xf32>, %short: tensor<4x4xf32>) -> (tensor<8x4xf32>, tensor<4x4xf32>) {
  %a = linalg.broadcast ins(%x : tensor<4xf32>) outs(%tall : tensor<8x4xf32>) dimensions = [0]
  %b = linalg.broadcast ins(%x : tensor<4xf32>) outs(%short : tensor<4x4xf32>) dimensions = [0]
  return %a, %b : tensor<8x4xf32>, tensor<4x4xf32>
}

// -----

// The inner region covers one of its results, and not the other.
func.func @covers_the_other_result(%x: tensor<8xf32>, %y: tensor<8xf32>, %init: tensor<16xf32>) -> (tensor<16xf32>, tensor<16xf32>) {
  %c2 = arith.constant 2 : index
  %p:2 = pcf.loop scope(#pcf.sequential) count(%c2) execute(%ref = %init, %other = %init)[%i: index]
      : (!pcf.sref<16xf32, sync(#pcf.sequential)>, !pcf.sref<16xf32, sync(#pcf.sequential)>) -> (tensor<16xf32>, tensor<16xf32>) {
    %inner:2 = scf.forall (%j) in (2) shared_outs(%all = %x, %half = %x) -> (tensor<8xf32>, tensor<8xf32>) {
      %at = affine.apply affine_map<(j) -> (j * 4)>(%j)
      %four = tensor.extract_slice %y[%j] [4] [1] : tensor<8xf32> to tensor<4xf32>
      %two = tensor.extract_slice %y[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %four into %all[%at] [4] [1] : tensor<4xf32> into tensor<8xf32>
        tensor.parallel_insert_slice %two into %half[%at] [2] [1] : tensor<2xf32> into tensor<8xf32>
      }
    }
    pcf.write_slice %inner#0 into %ref[%i] [8] [2] : tensor<8xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.write_slice %inner#1 into %other[%i] [8] [2] : tensor<8xf32> into !pcf.sref<16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %p#0, %p#1 : tensor<16xf32>, tensor<16xf32>
}

// -----

// The tiles of one result slice the other, which has gaps. That slice mentions the loop's own index.
func.func @slice_at_own_index(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %p:2 = scf.forall (%i) in (2) shared_outs(%all = %x, %half = %x) -> (tensor<8xf32>, tensor<8xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %four = tensor.extract_slice %y[%i] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %two = tensor.extract_slice %y[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %four into %all[%at] [4] [1] : tensor<4xf32> into tensor<8xf32>
      tensor.parallel_insert_slice %two into %half[%at] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  %r = math.fma %p#0, %p#1, %y : tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// Reshaped and reshaped back, a result is its own consumer's consumer.
func.func @there_and_back(%x: tensor<2x4xf32>, %y: tensor<8xf32>) -> (tensor<2x4xf32>, tensor<8xf32>) {
  %p:2 = scf.forall (%i) in (2) shared_outs(%rows = %x, %flat = %y) -> (tensor<2x4xf32>, tensor<8xf32>) {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %two = tensor.extract_slice %y[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %two into %rows[%i, 1] [1, 2] [1, 1] : tensor<2xf32> into tensor<2x4xf32>
      tensor.parallel_insert_slice %two into %flat[%at] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  %merged = tensor.collapse_shape %p#0 [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %a = tensor.expand_shape %merged [[0, 1]] output_shape [2, 4] : tensor<8xf32> into tensor<2x4xf32>
  %split = tensor.expand_shape %p#1 [[0, 1]] output_shape [2, 4] : tensor<8xf32> into tensor<2x4xf32>
  %b = tensor.collapse_shape %split [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  return %a, %b : tensor<2x4xf32>, tensor<8xf32>
}

// -----

// The reduction's initial value and its terms both wait for the region.
func.func @both_operands_wait(%x: tensor<4x2xi32>, %y: tensor<4xi32>) -> tensor<4xi32> {
  %p:2 = scf.forall (%i) in (2) shared_outs(%terms = %x, %start = %y) -> (tensor<4x2xi32>, tensor<4xi32>) {
    %two = tensor.extract_slice %y[%i] [2] [2] : tensor<4xi32> to tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %two into %terms[%i, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<4x2xi32>
      tensor.parallel_insert_slice %two into %start[%i] [2] [2] : tensor<2xi32> into tensor<4xi32>
    }
  }
  %r = linalg.reduce { arith.addi } ins(%p#0 : tensor<4x2xi32>) outs(%p#1 : tensor<4xi32>) dimensions = [1]
  return %r : tensor<4xi32>
}

// -----

// Three threads leave two terms after their runs.
func.func @two_terms_left(%x: tensor<200xi32>, %start: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce { arith.addi } ins(%x : tensor<200xi32>) outs(%start : tensor<i32>) dimensions = [0]
  return %r : tensor<i32>
}

// -----

// These exponents have the bits of 2, 3 and 4, but are negative.
func.func @narrow_exponents(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %two = arith.constant dense<-2> : tensor<8xi2>
  %one = arith.constant dense<-1> : tensor<8xi2>
  %four = arith.constant dense<-4> : tensor<8xi3>
  %a = math.fpowi %x, %two : tensor<8xf32>, tensor<8xi2>
  %b = math.fpowi %x, %one : tensor<8xf32>, tensor<8xi2>
  %c = math.fpowi %x, %four fastmath<afn> : tensor<8xf32>, tensor<8xi3>
  return %a, %b, %c : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}
