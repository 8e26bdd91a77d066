// OPT:
// NOT tensor: index.
// NATIVE @casts_and_comparisons
// SCALARS @difference: 3 5
// RETURNS @difference: -2
func.func @difference(%a: index, %b: index) -> index {
  %r = index.sub %a, %b
  return %r : index
}

// SCALARS @every_op: -7 2 | 9 4
// RETURNS @every_op: [-5, -14, -3, 9223372036854775804, -3, 9223372036854775805, -4, -1, 1, 2, -7, -7, 2, -28, -2, 4611686018427387902, 0, -5, -5, 64]
func.func @every_op(%a: index, %b: index) -> tensor<20xindex> {
  %0 = index.add %a, %b
  %1 = index.mul %a, %b
  %2 = index.divs %a, %b
  %3 = index.divu %a, %b
  %4 = index.ceildivs %a, %b
  %5 = index.ceildivu %a, %b
  %6 = index.floordivs %a, %b
  %7 = index.rems %a, %b
  %8 = index.remu %a, %b
  %9 = index.maxs %a, %b
  %10 = index.maxu %a, %b
  %11 = index.mins %a, %b
  %12 = index.minu %a, %b
  %13 = index.shl %a, %b
  %14 = index.shrs %a, %b
  %15 = index.shru %a, %b
  %16 = index.and %a, %b
  %17 = index.or %a, %b
  %18 = index.xor %a, %b
  %19 = index.sizeof
  %r = tensor.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19 : tensor<20xindex>
  return %r : tensor<20xindex>
}

// SCALARS @casts_and_comparisons: -1 | 5
// RETURNS @casts_and_comparisons: -1 ; 255 ; 255 ; true ; false ; true
func.func @casts_and_comparisons(%n: i8) -> (index, index, ui8, i1, i1, i1) {
  %signed = index.casts %n : i8 to index
  %unsigned = index.castu %n : i8 to index
  %back = index.castu %signed : index to ui8
  %zero = index.constant 0
  %less = index.cmp slt(%signed, %zero)
  %below = index.cmp ult(%signed, %zero)
  %yes = index.bool.constant true
  return %signed, %unsigned, %back, %less, %below, %yes : index, index, ui8, i1, i1, i1
}

// RETURNS @in_a_body: [0, 3, 6]
func.func @in_a_body() -> tensor<?xi32> {
  %n = index.constant 3
  %e = tensor.empty(%n) : tensor<?xi32>
  %r = linalg.map outs(%e : tensor<?xi32>) (%unused: i32) {
    %i = linalg.index 0 : index
    %scaled = index.mul %i, %n
    %v = index.casts %scaled : index to i32
    linalg.yield %v : i32
  }
  return %r : tensor<?xi32>
}
