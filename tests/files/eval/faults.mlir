// Each function has one fault, which the interpreter must name and place.

// FAULT @load_past_the_row: out of bounds: index [0, 4] in sizes [4, 4]
// FAULT @load_past_the_row: faults.mlir:8:
func.func @load_past_the_row(%m: memref<4x4xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %v = memref.load %m[%c0, %c4] : memref<4x4xf32>
  return %v : f32
}

// FAULT @strided_slice_past_the_end: out of bounds: slice [2] [3] [3]
// SCALARS @strided_slice_past_the_end: 2
func.func @strided_slice_past_the_end(%t: tensor<8xf32>, %at: index) -> tensor<3xf32> {
  %s = tensor.extract_slice %t[%at] [3] [3] : tensor<8xf32> to tensor<3xf32>
  return %s : tensor<3xf32>
}

// FAULT @vector_past_the_end: out of bounds: index [6]
func.func @vector_past_the_end(%m: memref<6xf32>) -> vector<4xf32> {
  %c3 = arith.constant 3 : index
  %v = vector.load %m[%c3] : memref<6xf32>, vector<4xf32>
  return %v : vector<4xf32>
}

// FAULT @view_past_the_buffer: out of bounds: element 5 of a buffer of 4
func.func @view_past_the_buffer(%m: memref<4xf32>) -> f32 {
  %c5 = arith.constant 5 : index
  %r = memref.reinterpret_cast %m to offset: [0], sizes: [8], strides: [1] : memref<4xf32> to memref<8xf32>
  %v = memref.load %r[%c5] : memref<8xf32>
  return %v : f32
}

// FAULT @untrue_cast: a value with sizes [2], strides [1] and offset 1 is given the type memref<2xf32>
// SCALARS @untrue_cast: 1
func.func @untrue_cast(%m: memref<4xf32>, %at: index) -> memref<2xf32> {
  %s = memref.subview %m[%at] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: ?>>
  %c = memref.cast %s : memref<2xf32, strided<[1], offset: ?>> to memref<2xf32>
  return %c : memref<2xf32>
}

// FAULT @untrue_alignment: not known to be aligned to 16 bytes
func.func @untrue_alignment(%m: memref<4xf32>, %v: vector<4xf32>) {
  %c0 = arith.constant 0 : index
  vector.store %v, %m[%c0] {alignment = 16 : i64} : memref<4xf32>, vector<4xf32>
  return
}

// FAULT @overlapping_copy: overlap
func.func @overlapping_copy(%m: memref<4xf32>) {
  %a = memref.subview %m[0] [3] [1] : memref<4xf32> to memref<3xf32, strided<[1]>>
  %b = memref.subview %m[1] [3] [1] : memref<4xf32> to memref<3xf32, strided<[1], offset: 1>>
  memref.copy %a, %b : memref<3xf32, strided<[1]>> to memref<3xf32, strided<[1], offset: 1>>
  return
}

// FAULT @use_after_free: use after free
// FAULT @use_after_free: freed here
func.func @use_after_free(%x: f32) {
  %m = memref.alloc() : memref<f32>
  memref.dealloc %m : memref<f32>
  memref.store %x, %m[] : memref<f32>
  return
}

func.func private @on_the_stack() -> memref<f32> {
  %m = memref.alloca() : memref<f32>
  return %m : memref<f32>
}

// FAULT @stack_outlived: use after free
func.func @stack_outlived(%x: f32) {
  %m = func.call @on_the_stack() : () -> memref<f32>
  memref.store %x, %m[] : memref<f32>
  return
}

// FAULT @freed_twice: double free
func.func @freed_twice() {
  %true = arith.constant true
  %m = memref.alloc() : memref<2xf32>
  bufferization.dealloc (%m : memref<2xf32>) if (%true)
  memref.dealloc %m : memref<2xf32>
  return
}

// FAULT @argument_freed: is not from `memref.alloc`
func.func @argument_freed(%m: memref<2xf32>) {
  memref.dealloc %m : memref<2xf32>
  return
}

// FAULT @never_freed: leak
func.func @never_freed() {
  %m = memref.alloc() : memref<2xf32>
  return
}

// FAULT @zero_divisor: division by zero
// SCALARS @zero_divisor: 1 0
// FAULT @lowest_by_minus_one: signed division overflows
// SCALARS @lowest_by_minus_one: -128 -1
func.func @zero_divisor(%a: i8, %b: i8) -> i8 {
  %q = arith.remui %a, %b : i8
  return %q : i8
}
func.func @lowest_by_minus_one(%a: i8, %b: i8) -> i8 {
  %q = arith.divsi %a, %b : i8
  return %q : i8
}

// FAULT @undefined_address: an undefined value is used as an address
func.func @undefined_address(%t: tensor<4xf32>) -> f32 {
  %e = tensor.empty() : tensor<index>
  %i = tensor.extract %e[] : tensor<index>
  %twice = arith.addi %i, %i : index
  %v = tensor.extract %t[%twice] : tensor<4xf32>
  return %v : f32
}

// FAULT @undefined_condition: an undefined value is used as a condition
func.func @undefined_condition() {
  %c = ub.poison : i1
  cf.cond_br %c, ^end, ^end
^end:
  return
}

// FAULT @operands_disagree: both 4 and 3 iterations
// SHAPES @operands_disagree: 4 3
func.func @operands_disagree(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.copy ins(%a : tensor<?xf32>) outs(%b : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// FAULT @endless_recursion: limit of 10000 nested calls
// SCALARS @endless_recursion: 0
func.func @endless_recursion(%x: i1) {
  func.call @endless_recursion(%x) : (i1) -> ()
  return
}

// FAULT @too_large: bytes of memory
// SCALARS @too_large: 4611686018427387904
func.func @too_large(%n: index) -> tensor<?x?xf32> {
  %e = tensor.empty(%n, %n) : tensor<?x?xf32>
  return %e : tensor<?x?xf32>
}

// -----

// Races. `eval/parallel.mlir` has the twins that must run.

// FAULT @overlapping_inserts: data race: element 2 is written here while another worker writes it
func.func @overlapping_inserts(%t: tensor<5xf32>, %part: tensor<3xf32>) -> tensor<5xf32> {
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<5xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [3] [1] : tensor<3xf32> into tensor<5xf32>
    }
  }
  return %r : tensor<5xf32>
}

// FAULT @reads_a_neighbour: data race
// FAULT @reads_a_neighbour: pcf.read_slice
// FAULT @reads_a_neighbour: pcf.write_slice
func.func @reads_a_neighbour(%t: tensor<4xf32>) -> tensor<4xf32> {
  %c3 = arith.constant 3 : index
  %r = pcf.loop scope(#iree_codegen.workgroup_scope) count(%c3)
    execute(%ref = %t)[%i: index] : (!pcf.sref<4xf32, #iree_codegen.workgroup_scope>) -> (tensor<4xf32>) {
    %next = affine.apply affine_map<(d) -> (d + 1)>(%i)
    %v = pcf.read_slice %ref[%next] [1] [1] : !pcf.sref<4xf32, #iree_codegen.workgroup_scope> to tensor<1xf32>
    pcf.write_slice %v into %ref[%i] [1] [1] : tensor<1xf32> into !pcf.sref<4xf32, #iree_codegen.workgroup_scope>
    pcf.return
  }
  return %r : tensor<4xf32>
}

// The inner teams are each free of races, but not of one another.
// FAULT @nested_teams: data race
func.func @nested_teams(%m: memref<4xf32>, %x: f32) {
  scf.forall (%i) in (2) {
    scf.forall (%j) in (4) {
      memref.store %x, %m[%j] : memref<4xf32>
    }
  }
  return
}

// FAULT @no_wait_between_loops: data race
func.func @no_wait_between_loops(%a: memref<4xf32>, %b: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  omp.parallel {
    omp.wsloop nowait {
      omp.loop_nest (%i) : index = (%c0) to (%c4) step (%c1) {
        memref.store %x, %a[%i] : memref<4xf32>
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
  return
}

// FAULT @divergent_barrier: others never reach
func.func @divergent_barrier() {
  %c0 = arith.constant 0 : index
  pcf.generic scope(#iree_gpu.subgroup_scope) execute[%id: index, %n: index] {
    %first = arith.cmpi eq, %id, %c0 : index
    scf.if %first {
      "gpu.barrier"() : () -> ()
    }
    pcf.return
  }
  return
}

// -----

// SHAPES: 9 2x4
// FAULT: tiles [4] do not turn [9] into [2, 4]
func.func @too_few_tiles(%t: tensor<?xf32>, %packed: tensor<?x4xf32>, %pad: f32) -> tensor<?x4xf32> {
  %r = linalg.pack %t padding_value(%pad : f32) inner_dims_pos = [0] inner_tiles = [4] into %packed
      : tensor<?xf32> -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}
