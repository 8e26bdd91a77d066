#shift = affine_map<(row, column)[n] -> (row - column * 2 + n, -(row + 1) floordiv 4, (row mod 3) * -5 - 7, column ceildiv n)>
#tagged = #other.tag<"a>b", (i32) -> i1, [1, {2}]>
#place = loc("model.py":3:4)
!row = tensor<4xf32>

module @"outer module" attributes {other.version = 3} {
  "other.types"() {a = tensor<*xf32>, b = memref<*xi8, 2>, c = vector<2x[4]xbf16>, d = tuple<i1, tuple<>>,
    e = complex<f64>, f = (si8, ui64) -> ((index) -> none), g = !async.value<!row>, h = tensor<0x?xf8E4M3FN, "sparse">,
    i = memref<4x?xf32, strided<[?, -1], offset: 8>, #gpu.address_space<workgroup>>,
    j = memref<4xvector<2xf32>, affine_map<(d) -> (d * 2)>>, k = memref<4xf32, affine_map<(d) -> (d)>, 0>} : () -> ()
  "other.scalars"() {a = 255 : i8, b = 255 : ui8, c = -9223372036854775808, d = 0x7F : index, e = true, f,
    g = 0.1 : f32, h = 1.0e-45 : f32, i = 0xFFC00001 : f32, j = -0.0, k = 65504.0 : f16, l = 0.3333 : bf16,
    m = 1.7976931348623157E+308, n = 1.5 : f8E5M2, o = 340282366920938463463374607431768211455 : ui128,
    p = 1.00048828125000001 : f16, q = 1.000488281250001 : f16, r = 1.003906250000001 : bf16} : () -> ()
  "other.texts"() {"quoted name" = "tab\t \"quote\" \\ \E2\82\AC é", b = "\FF", c = "typed" : i32, d = @a::@"b c",
    e = [1, 2.0, [unit], {x = #tagged}], f = #shift, g = affine_set<(d)[s] : (d - s >= 0, d == 0)>,
    h = array<i1: true, false>, i = array<i8>, j = array<f32: 1.5>, k = loc(unknown)} : () -> () loc(#place)
  "other.constants"() {a = dense<[[1, -2], [3, 4]]> : tensor<2x2xi4>, b = dense<[2.0, 2.0]> : vector<2xf16>,
    c = dense<"0x0000803F00000040"> : tensor<2xf32>, d = dense<"0x05"> : tensor<3xi1>, e = dense<> : tensor<0xi32>,
    f = dense<(1.0, 2.0)> : tensor<complex<f32>>, g = dense<["a>", "b"]> : tensor<2x!other.text>,
    h = sparse<[[0, 1], [1, 0]], [5, 6]> : tensor<2x2xi32>, i = dense<"0x010000FFFFFF"> : tensor<2xi24>,
    j = dense_resource<weights> : tensor<2xf32>, k = dense_resource<__elided__> : tensor<9xf32>,
    l = dense_resource<"small floats"> : tensor<2xf8E5M2>, m = dense<[true, false]> : tensor<2xi1>} : () -> ()
  module {
    ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
    func.func private @declared(!row {other.a}, i1) -> (!row {other.b = 1}) loc(fused["a", callsite("b" at "c")])
    func.func @"with space"(%x: !row loc("x")) -> complex<f32> attributes {no_inline, other.c} {
      %z = "other.complex"() ({
        "other.use"(%later) : (i1) -> ()
        %later = "other.define"() : () -> i1
      }, {}) : () -> complex<f32>
      %weights = arith.constant dense_resource<weights> : tensor<2xf32>
      %tiny = arith.constant dense<1.5> : tensor<2xf8E5M2>
      return %z : complex<f32>
    }
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F00000040",
      "small floats": "0x010000003C40"
    }
  }
#-}
