//! The `complex` dialect.

mod formulas;
mod scalar;

use super::arith::{FASTMATH, uniform};
use super::shapes::cast_elements;
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Op, Type};

dialect! {
    Complex;
    Constant = "complex.constant" => op("#value: array -> %result")
        .form("#value {} : !result")
        .check(check_constant),
    Create = "complex.create" => op("%re: part(result), %im: part(result) -> %result: complex")
        .form("%re, %im {} : !result"),
    Bitcast = "complex.bitcast" => op("%in -> %out").form("%in {} : !in to !out").check(check_bitcast),
    Re = "complex.re" => measure(),
    Im = "complex.im" => measure(),
    Abs = "complex.abs" => measure(),
    Angle = "complex.angle" => measure(),
    Eq = "complex.eq" => comparison(),
    Neq = "complex.neq" => comparison(),
    Add = "complex.add" => arithmetic(2),
    Sub = "complex.sub" => arithmetic(2),
    Mul = "complex.mul" => arithmetic(2),
    Div = "complex.div" => arithmetic(2),
    Pow = "complex.pow" => arithmetic(2),
    Atan2 = "complex.atan2" => arithmetic(2),
    PowI = "complex.powi" => op("%base: like(result), %power: integer, #fastmath?: enum(arith.fastmath) \
            -> %result: complex")
        .form("%base, %power ?{fastmath#fastmath}? {} : !result, !power")
        .check(check_power),
    Neg = "complex.neg" => arithmetic(1),
    Conj = "complex.conj" => arithmetic(1),
    Sign = "complex.sign" => arithmetic(1),
    Sqrt = "complex.sqrt" => arithmetic(1),
    Rsqrt = "complex.rsqrt" => arithmetic(1),
    Exp = "complex.exp" => arithmetic(1),
    ExpM1 = "complex.expm1" => arithmetic(1),
    Log = "complex.log" => arithmetic(1),
    Log1p = "complex.log1p" => arithmetic(1),
    Sin = "complex.sin" => arithmetic(1),
    Cos = "complex.cos" => arithmetic(1),
    Tan = "complex.tan" => arithmetic(1),
    Tanh = "complex.tanh" => arithmetic(1),
}

fn arithmetic(arity: usize) -> Spec {
    uniform(arity, "complex", (FASTMATH, "?{fastmath#fastmath}?"))
}

fn measure() -> Spec {
    op(&format!("%z: complex, {FASTMATH} -> %result: part(z)"))
        .form("%z ?{fastmath#fastmath}? {} : !z")
}

fn comparison() -> Spec {
    op("%lhs: complex, %rhs: like(lhs) -> %result: i1").form("%lhs, %rhs {} : !lhs")
}

fn check_constant(op: &Op) -> Result<()> {
    let (ty, parts) = (op.results[0].ty(), op.properties["value"].as_array().unwrap_or_default());
    ensure!(op, ty.is_complex(), "needs complex as its result, not {ty}");
    let fits = parts.len() == 2 && parts.iter().all(|part| part.is_of(ty.part()));
    ensure!(op, fits, "needs two values of type {}", ty.part());
    Ok(())
}

fn check_power(op: &Op) -> Result<()> {
    ensure!(op, !op.operands[1].ty().is_index(), "does not work on index");
    Ok(())
}

fn check_bitcast(op: &Op) -> Result<()> {
    let [from, to] = [op.operands[0].ty(), op.results[0].ty()];
    let bits = |ty: Type| Some(ty.part().width()? * ty.parts() as u32);
    let fits = [from, to] == cast_elements(op)
        && !(from.is_index() || to.is_index())
        && (from == to || from.is_complex() != to.is_complex())
        && bits(from).zip(bits(to)).is_none_or(|(from, to)| from == to);
    ensure!(op, fits, "casts between a complex and a number of its width, not from {from} to {to}");
    Ok(())
}
