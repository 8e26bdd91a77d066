//! The `math` dialect.

use super::arith::{FASTMATH, float, integer};
use super::shapes::check_same_shape;
use crate::ir::spec::{Spec, op};

dialect! {
    Math;
    AbsF = "math.absf" => float(1),
    AbsI = "math.absi" => integer(1),
    Acos = "math.acos" => float(1),
    Acosh = "math.acosh" => float(1),
    Asin = "math.asin" => float(1),
    Asinh = "math.asinh" => float(1),
    Atan = "math.atan" => float(1),
    Atan2 = "math.atan2" => float(2),
    Atanh = "math.atanh" => float(1),
    Cbrt = "math.cbrt" => float(1),
    Ceil = "math.ceil" => float(1),
    ClampF = "math.clampf" => op(&format!("%x: like(result), %min: like(result), %max: like(result), {FASTMATH} \
            -> %result: floats"))
        .form("%x to [%min, %max] ?{fastmath#fastmath}? {} : !result"),
    CopySign = "math.copysign" => float(2),
    Cos = "math.cos" => float(1),
    Cosh = "math.cosh" => float(1),
    Ctlz = "math.ctlz" => integer(1),
    Ctpop = "math.ctpop" => integer(1),
    Cttz = "math.cttz" => integer(1),
    Erf = "math.erf" => float(1),
    Erfc = "math.erfc" => float(1),
    Exp = "math.exp" => float(1),
    Exp2 = "math.exp2" => float(1),
    ExpM1 = "math.expm1" => float(1),
    Floor = "math.floor" => float(1),
    Fma = "math.fma" => float(3),
    FPowI = "math.fpowi" => op(&format!("%base: floats, %power: integers, {FASTMATH} -> %result: like(base)"))
        .form("%base, %power ?{fastmath#fastmath}? {} : !base, !power")
        .check(check_same_shape),
    IPowI = "math.ipowi" => integer(2).traps(),
    IsFinite = "math.isfinite" => classification(),
    IsInf = "math.isinf" => classification(),
    IsNaN = "math.isnan" => classification(),
    IsNormal = "math.isnormal" => classification(),
    Log = "math.log" => float(1),
    Log10 = "math.log10" => float(1),
    Log1p = "math.log1p" => float(1),
    Log2 = "math.log2" => float(1),
    PowF = "math.powf" => float(2),
    Round = "math.round" => float(1),
    RoundEven = "math.roundeven" => float(1),
    Rsqrt = "math.rsqrt" => float(1),
    Sin = "math.sin" => float(1),
    SinCos = "math.sincos" => op(&format!("%x: floats, {FASTMATH} -> %sin: like(x), %cos: like(x)"))
        .form("%x ?{fastmath#fastmath}? {} : !x"),
    Sinh = "math.sinh" => float(1),
    Sqrt = "math.sqrt" => float(1),
    Tan = "math.tan" => float(1),
    Tanh = "math.tanh" => float(1),
    Trunc = "math.trunc" => float(1),
}

fn classification() -> Spec {
    op(&format!("%x: floats, {FASTMATH} -> %result: bools(x)"))
        .form("%x ?{fastmath#fastmath}? {} : !x")
}
