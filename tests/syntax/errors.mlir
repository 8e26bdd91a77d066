func.func @f(%x: f32) {
  %0 = arith.addf %x, %y : f32 // error: `%y` is not defined here
  return
}

// -----

func.func @f(%x: f32) {
  %0 = arith.addi %x, %x : i32 // error: `%x` has type f32, but is used as i32
  return
}

// -----

func.func @f(%x: f32) {
  %0 = arith.addi %x, %x : f32 // error: needs integers as its result, not f32
  return
}

// -----

func.func @f(%x: f32) {
  %x = arith.negf %x : f32 // error: `%x` is defined twice
  return
}

// -----

func.func @f(%x: f32) {
  %0:2 = arith.negf %x : f32 // error: has 1 results, but 2 are named
  return
}

// -----

func.func @f(%x: f32) {
  %0 = arith.negf %1 : f32 // error: may run before its operand 0 is defined
  %1 = arith.negf %x : f32
  return
}

// -----

func.func @f(%x: f32) {
  %0 = arith.cmpf less, %x, %x : f32 // error: expected one of false, oeq
  return
}

// -----

func.func @f(%x: f32) {
  %0 = arith.extf %x : f32 to f16 // error: needs a result wider than f32
  return
}

// -----

func.func @f(%x: f32) {
  %0 = "arith.addf"(%x) : (f32) -> f32 // error: cannot have 1 operands and 1 results
  return
}

// -----

func.func @f(%x: i32) {
  %0 = "arith.cmpi"(%x, %x) : (i32, i32) -> i1 // error: needs the attribute predicate
  return
}

// -----

func.func @f(%x: i32) {
  %0 = "arith.cmpi"(%x, %x) <{predicate = 10}> : (i32, i32) -> i1 // error: cannot have 10 : i64 as its predicate
  return
}

// -----

func.func @f() {
  %0 = arith.constant 256 : i8 // error: does not fit in i8
  return
}

// -----

func.func @f() {
  %0 = arith.constant 1 : f32 // error: a float needs a decimal point
  return
}

// -----

func.func @f() {
  %0 = arith.constant dense<[1, 2]> : tensor<3xi8> // error: a list of 2 does not fit tensor<3xi8>
  return
}

// -----

func.func @f() {
  %0 = arith.constant dense<"0x010203"> : tensor<2xi16> // error: 3 bytes do not make 2 of i16
  return
}

// -----

func.func @f() {
  %0 = arith.constant dense<1> : tensor<?xi8> // error: needs a static shape
  return
}

// -----

func.func @f() {
  %0 = arith.constant sparse<[[2]], [1]> : tensor<2xi8> // error: lies outside tensor<2xi8>
  return
}

// -----

func.func @f() {
  %0 = tensor.empty() : tensor<4294967296x4294967296xf32> // error: these sizes overflow
  return
}

// -----

func.func @f(%n: index) {
  %0 = affine.apply affine_map<(i, j) -> (i * j)>(%n, %n) // error: not affine
  return
}

// -----

func.func @f(%n: index) {
  %0 = affine.apply #missing(%n) // error: the alias `#missing` is not defined
  return
}

// -----

func.func @f(%x: f32) {
  %0 = tosa.abs %x : (f32) -> f32 // error: --tosa-to-linalg-pipeline
  return
}

// -----

func.func @f(%x: f32) {
  %0 = other.op %x : f32 // error: --mlir-print-op-generic
  return
}

// -----

func.func @f(%x: f32) -> i32 {
  return %x : f32 // error: needs operands of types (i32), not (f32)
}

// -----

func.func @f(%x: f32) {
  return // error: must be the last op of its block
  "other.op"() : () -> ()
  return
}

// -----

func.func @f() { // error: needs `func.return` at the end of its body
}

// -----

func.func @f() // error: must be private to have no body

// -----

func.func private @f()
func.func private @f() // error: defines @f a second time

// -----

%c = arith.constant true
func.func @f() {
  cf.assert %c, "outside" // error: `%c` is not defined here
  return
}

// -----

func.func @f(%x: f32) {
  call @g() : () -> () // error: names @g, which is no `func.func` here
  return
}

// -----

func.func @f(%x: f32) {
  call @f() : () -> () // error: needs operands of types (f32), not ()
  return
}

// -----

func.func @f(%x: f32) {
  cf.br ^gone // error: `^gone` is not defined here
  ^here:
  return
}

// -----

func.func @f(%x: f32) {
  cf.br ^next(%x : f32) // error: do not fit the arguments of successor 0
  ^next:
  return
}

// -----

func.func @f(%c: i1) {
  cf.cond_br %c, ^a, ^b
  ^a:
  %0 = arith.constant 1 : i8
  cf.br ^b
  ^b:
  %1 = arith.addi %0, %0 : i8 // error: may run before its operand 0
  return
}

// -----

func.func @f(%c: i1) {
  scf.if %c {
    func.return // error: cannot stand in `scf.if`
  }
  return
}

// -----

func.func @f(%c: i1) {
  %0 = scf.if %c -> i1 { // error: needs `else` to have results
    scf.yield %c : i1
  }
  return
}

// -----

func.func @f(%n: index, %x: f32) {
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {
    scf.yield %i : index // error: needs operands of types (f32), not (index)
  }
  return
}

// -----

func.func @f(%n: index) {
  "nestegg.unroll"(%n) : (index) -> () // error: cannot stand in `func.func`
  return
}

// -----

func.func @f() {
  %0 = linalg.index 0 : index // error: cannot stand in `func.func`
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.extract %t[%n] : tensor<4x8xf32> // error: needs 2 values as its indices, not 1
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.empty() : tensor<?xf32> // error: needs 1 values as its sizes, not 0
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.extract_slice %t[0] [4] [1] : tensor<4x8xf32> to tensor<4xf32> // error: needs 2 offsets, sizes and strides
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.extract_slice %t[0, 2] [1, 4] [1, 2] : tensor<4x8xf32> to tensor<4xf32> // error: reaches outside tensor<4x8xf32> in dimension 1
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.extract_slice %t[0, 0] [2, 4] [1, 1] : tensor<4x8xf32> to tensor<4xf32> // error: sizes that do not fit tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.collapse_shape %t [[1, 0]] : tensor<4x8xf32> into tensor<32xf32> // error: in order
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.collapse_shape %t [[0, 1]] : tensor<4x8xf32> into tensor<31xf32> // error: cannot relate
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = tensor.cast %r : tensor<4xf32> to tensor<5xf32> // error: needs one shape
  return
}

// -----

func.func @f(%m: memref<8xf32>) {
  %0 = memref.subview %m[2] [4] [1] : memref<8xf32> to memref<4xf32> // error: does not give the layout
  return
}

// -----

func.func @f(%m: memref<8x8xf32>) {
  %0 = memref.subview %m[0, 0] [4, 4] [1, 1] : memref<8x8xf32> to memref<4x4xf32, strided<[8, 1]>>
  %1 = memref.collapse_shape %0 [[0, 1]] : memref<4x4xf32, strided<[8, 1]>> into memref<16xf32> // error: not contiguous
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32, %s: tensor<5xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%s : tensor<5xf32>) outs(%r : tensor<4xf32>) { // error: different sizes along loop d0
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32, %s: tensor<5xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%r : tensor<4xf32>) outs(%r : tensor<4xf32>) { // error: has 1 maps for 2 operands
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32, %s: tensor<5xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%t : tensor<4x8xf32>) outs(%r : tensor<4xf32>) { // error: cannot index tensor<4x8xf32>
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32, %s: tensor<5xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i + 2)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%s : tensor<5xf32>) outs(%r : tensor<4xf32>) { // error: reaches outside tensor<5xf32>
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32, %s: tensor<5xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%r : tensor<4xf32>) outs(%r : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %n : index // error: needs operands of types (f32), not (index)
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = linalg.transpose ins(%t : tensor<4x8xf32>) outs(%t : tensor<4x8xf32>) permutation = [0, 0] // error: permutation
  return
}

// -----

func.func @f(%t: tensor<4x8xf32>, %r: tensor<4xf32>, %n: index, %x: f32) {
  %0 = linalg.add ins(%r : tensor<4xf32>) outs(%r : tensor<4xf32>) -> tensor<4xf32> // error: is not defined for such operands
  return
}

// -----

func.func @f(%n: index) {
  %0 = pcf.loop scope(#pcf.sequential) count(%n) // error: needs references of its scope
    execute(%ref)[%i: index] : (!pcf.sref<4xf32, #pcf.test_scope>)
    -> (tensor<4xf32>) {
    pcf.return
  }
  return
}

// -----

func.func @f(%n: index) {
  %0 = pcf.loop scope(#pcf.sequential) count(%n) // error: sync on return or not at all
    execute(%ref)[%i: index] : (!pcf.sref<4xf32, #pcf.sequential, i32>)
    -> (tensor<4xf32>) {
    pcf.return
  }
}

// -----

func.func @f(%n: index) {
  %0 = pcf.loop scope(#pcf.sequential) count(%n) // error: needs one shape
    execute(%ref)[%i: index] : (!pcf.sref<3xf32, #pcf.sequential>)
    -> (tensor<4xf32>) {
    pcf.return
  }
  return
}

// -----

func.func @f(%n: index) {
  %0 = pcf.loop scope(#pcf.sequential) count(%n) // error: needs one element type
    execute(%ref)[%i: index] : (!pcf.sref<4xi32, #pcf.sequential>)
    -> (tensor<4xf32>) {
    pcf.return
  }
  return
}

// -----

func.func @f(%n: index) {
  %0 = pcf.loop scope(#pcf.sequential) count(%n)
    execute(%ref)[%i: index] : (!pcf.sref<?xf32, #pcf.sequential>)
    -> (tensor<?xf32>) { // error: needs 1 sizes, not 0
    pcf.return
  }
  return
}

// -----

func.func @f(%n: index) {
  %0 = pcf.loop scope(#pcf.sequential) count(%n)
    execute(%ref)[%i: index] : (!pcf.sref<4xf32, #pcf.sequential>)
    -> (f32) { // error: must be a ranked tensor or memref
    pcf.return
  }
  return
}

// -----

func.func @f() {
  pcf.loop scope(#pcf.sequential) count() execute[] { // error: needs at least one count
    pcf.return
  }
  return
}

// -----

func.func @f(%x: f32) {
  %0 = arith.negf %x fastmath<quick> : f32 // error: cannot have #arith.fastmath<quick> as its fastmath
  return
}

// -----

func.func private @f(%x: f32) // error: expected a type, not the character U+00A0

// -----

func.func @f(%x: i32) {
  %0 = "gpu.subgroup_reduce"(%x) <{op = #gpu<all_reduce_op :dd>}> : (i32) -> i32 // error: cannot have #gpu<all_reduce_op :dd> as its op
  return
}

// -----

func.func @f() {
  %0 = "gpu.thread_id"() <{dimension = #gpu<dim x y>}> : () -> index // error: cannot have #gpu<dim x y> as its dimension
  return
}

// -----

func.func @f(%x: f16) {
  %0 = "arith.extf"(%x) <{fastmath = #arith.fastmath<4>}> : (f16) -> f32 // error: cannot have #arith.fastmath<4> as its fastmath
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["para llel"]} outs(%m : memref<4xf32>) { // error: as its iterator_types
  ^bb0(%out: f32):
    linalg.yield %out : f32
  }
  return
}
