//! The `arith` dialect.

use super::shapes::{cast_elements, check_same_shape, check_same_width};
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Op, Type};

dialect! {
    Arith;
    Constant = "arith.constant" => op("#value -> %result").form("{} @constant").check(check_constant),
    AddI = "arith.addi" => wrapping(),
    SubI = "arith.subi" => wrapping(),
    MulI = "arith.muli" => wrapping(),
    DivSI = "arith.divsi" => exact().traps(),
    DivUI = "arith.divui" => exact().traps(),
    CeilDivSI = "arith.ceildivsi" => integer(2).traps(),
    CeilDivUI = "arith.ceildivui" => integer(2).traps(),
    FloorDivSI = "arith.floordivsi" => integer(2).traps(),
    RemSI = "arith.remsi" => integer(2).traps(),
    RemUI = "arith.remui" => integer(2).traps(),
    AndI = "arith.andi" => integer(2),
    OrI = "arith.ori" => integer(2),
    XOrI = "arith.xori" => integer(2),
    ShLI = "arith.shli" => wrapping(),
    ShRSI = "arith.shrsi" => exact(),
    ShRUI = "arith.shrui" => exact(),
    MaxSI = "arith.maxsi" => integer(2),
    MaxUI = "arith.maxui" => integer(2),
    MinSI = "arith.minsi" => integer(2),
    MinUI = "arith.minui" => integer(2),
    AddUIExtended = "arith.addui_extended" => op("%lhs: like(sum), %rhs: like(sum) -> %sum: integers, %overflow: bools(sum)")
        .form("%lhs, %rhs {} : !sum, !overflow"),
    MulSIExtended = "arith.mulsi_extended" => wide_product(),
    MulUIExtended = "arith.mului_extended" => wide_product(),
    AddF = "arith.addf" => float(2),
    SubF = "arith.subf" => float(2),
    MulF = "arith.mulf" => float(2),
    DivF = "arith.divf" => float(2),
    RemF = "arith.remf" => float(2),
    NegF = "arith.negf" => float(1),
    MaximumF = "arith.maximumf" => float(2),
    MinimumF = "arith.minimumf" => float(2),
    MaxNumF = "arith.maxnumf" => float(2),
    MinNumF = "arith.minnumf" => float(2),
    CmpI = "arith.cmpi" => op("%lhs: integers, %rhs: like(lhs), \
            #predicate: cases(64 eq ne slt sle sgt sge ult ule ugt uge) -> %result: bools(lhs)")
        .form("#predicate, %lhs, %rhs {} : !lhs"),
    CmpF = "arith.cmpf" => op(&format!("%lhs: floats, %rhs: like(lhs), {FASTMATH}, #predicate: \
            cases(64 false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true) \
            -> %result: bools(lhs)"))
        .form("#predicate, %lhs, %rhs ?{fastmath#fastmath}? {} : !lhs"),
    Select = "arith.select" => op("%condition, %then: like(result), %else: like(result) -> %result")
        .form("%condition, %then, %else {} : @select_types")
        .check(check_select),
    ExtSI = "arith.extsi" => cast("integers", "integers").check(check_wider),
    ExtUI = "arith.extui" => unsigned_cast("integers", "integers").check(check_wider),
    ExtF = "arith.extf" => op("%in: floats, #fastmath?: enum(arith.fastmath) -> %out: floats")
        .form("%in ?{fastmath#fastmath}? {} : !in to !out")
        .check(check_same_shape)
        .check(check_wider),
    TruncI = "arith.trunci" => op("%in: integers, #overflowFlags?: flags(arith.overflow none nsw nuw) -> %out: integers")
        .form("%in ?{overflow#overflowFlags}? {} : !in to !out")
        .check(check_same_shape)
        .check(check_narrower),
    TruncF = "arith.truncf" => op(&format!("%in: floats, {ROUNDED} -> %out: floats"))
        .form("%in ?{#roundingmode}? ?{fastmath#fastmath}? {} : !in to !out")
        .check(check_same_shape)
        .check(check_narrower),
    ScalingExtF = "arith.scaling_extf" => op("%in: floats, %scale: floats, \
            #fastmath?: enum(arith.fastmath) -> %out: floats")
        .form("%in, %scale ?{fastmath#fastmath}? {} : !in, !scale to !out")
        .check(check_same_shape),
    ScalingTruncF = "arith.scaling_truncf" => op(&format!("%in: floats, %scale: floats, {ROUNDED} \
            -> %out: floats"))
        .form("%in, %scale ?{#roundingmode}? ?{fastmath#fastmath}? {} : !in, !scale to !out")
        .check(check_same_shape),
    SIToFP = "arith.sitofp" => cast("integers", "floats").check(check_no_index),
    UIToFP = "arith.uitofp" => unsigned_cast("integers", "floats").check(check_no_index),
    FPToSI = "arith.fptosi" => cast("floats", "integers").check(check_no_index),
    FPToUI = "arith.fptoui" => cast("floats", "integers").check(check_no_index),
    IndexCast = "arith.index_cast" => cast("integers|memref", "integers|memref").check(check_one_index),
    IndexCastUI = "arith.index_castui" => unsigned_cast("integers|memref", "integers|memref").check(check_one_index),
    Bitcast = "arith.bitcast" => cast("integers|floats|memref", "integers|floats|memref")
        .check(check_no_index)
        .check(check_same_width),
}

pub(super) const FASTMATH: &str =
    "#fastmath?: flags(arith.fastmath none reassoc nnan ninf nsz arcp contract afn fast)";
const ROUNDED: &str = "#fastmath?: enum(arith.fastmath), \
    #roundingmode?: cases(32 to_nearest_even downward upward toward_zero to_nearest_away)";

/// An op whose operands and result have one type. `flag` is a property and its syntax.
pub(super) fn uniform(arity: usize, class: &str, flag: (&str, &str)) -> Spec {
    let names = &["%a", "%b", "%c"][..arity];
    let operands = names.join(": like(result), ");
    op(&format!("{operands}: like(result), {} -> %result: {class}", flag.0)).form(&format!(
        "{} {} {{}} : !result",
        names.join(", "),
        flag.1
    ))
}

pub(super) fn integer(arity: usize) -> Spec {
    uniform(arity, "integers", ("", ""))
}

pub(super) fn float(arity: usize) -> Spec {
    uniform(arity, "floats", (FASTMATH, "?{fastmath#fastmath}?"))
}

fn wrapping() -> Spec {
    uniform(
        2,
        "integers",
        ("#overflowFlags?: flags(arith.overflow none nsw nuw)", "?{overflow#overflowFlags}?"),
    )
}

fn exact() -> Spec {
    uniform(2, "integers", ("#isExact?: unit", "?{exact#isExact}?"))
}

fn wide_product() -> Spec {
    op("%lhs: like(low), %rhs: like(low) -> %low: integers, %high: like(low)")
        .form("%lhs, %rhs {} : !low")
}

fn cast(from: &str, to: &str) -> Spec {
    flagged_cast(from, to, ("", ""))
}

fn unsigned_cast(from: &str, to: &str) -> Spec {
    flagged_cast(from, to, ("#nonNeg?: promise", "?{nneg#nonNeg}?"))
}

fn flagged_cast(from: &str, to: &str, flag: (&str, &str)) -> Spec {
    op(&format!("%in: {from}, {} -> %out: {to}", flag.0))
        .form(&format!("%in {} {{}} : !in to !out", flag.1))
        .check(check_same_shape)
}

fn check_constant(op: &Op) -> Result<()> {
    let ty = op.results[0].ty();
    ensure!(op, op.properties["value"].is_of(ty), "needs a value of type {ty}");
    Ok(())
}

fn check_select(op: &Op) -> Result<()> {
    let (condition, bit) = (op.operands[0].ty(), Type::int(1));
    let fits = condition == bit || condition == op.results[0].ty().with_element(bit);
    ensure!(op, fits, "cannot have a condition of type {condition}");
    Ok(())
}

fn check_no_index(op: &Op) -> Result<()> {
    ensure!(op, !cast_elements(op).contains(&Type::index()), "does not work on index");
    Ok(())
}

fn check_one_index(op: &Op) -> Result<()> {
    let [from, to] = cast_elements(op);
    let fits = from.is_index() != to.is_index() && from.float_kind().or(to.float_kind()).is_none();
    ensure!(op, fits, "casts between index and an integer, not from {from} to {to}");
    Ok(())
}

fn check_wider(op: &Op) -> Result<()> {
    let [from, to] = cast_elements(op);
    let fits = from.width().zip(to.width()).is_none_or(|(from, to)| from < to);
    ensure!(op, fits, "needs a result wider than {from}");
    check_no_index(op)
}

fn check_narrower(op: &Op) -> Result<()> {
    let [from, to] = cast_elements(op);
    let fits = from.width().zip(to.width()).is_none_or(|(from, to)| from > to);
    ensure!(op, fits, "needs a result narrower than {from}");
    check_no_index(op)
}

/// Numbered as in the `predicate` property.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    strum::EnumString,
    strum::Display,
    strum::FromRepr,
)]
#[strum(serialize_all = "lowercase")]
pub enum IntPredicate {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl IntPredicate {
    /// For sign-extended operands.
    pub fn holds(self, a: i64, b: i64) -> bool {
        use IntPredicate::*;
        let (signed, unsigned) = (a.cmp(&b), a.cast_unsigned().cmp(&b.cast_unsigned()));
        match self {
            Eq => signed.is_eq(),
            Ne => signed.is_ne(),
            Slt => signed.is_lt(),
            Sle => signed.is_le(),
            Sgt => signed.is_gt(),
            Sge => signed.is_ge(),
            Ult => unsigned.is_lt(),
            Ule => unsigned.is_le(),
            Ugt => unsigned.is_gt(),
            Uge => unsigned.is_ge(),
        }
    }
}

/// Numbered as in the `predicate` property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    Uno,
    True,
}

/// Numbered as in the `roundingmode` property.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::FromRepr)]
pub enum Rounding {
    #[default]
    ToNearestEven,
    Downward,
    Upward,
    TowardZero,
    ToNearestAway,
}

impl Rounding {
    pub fn of(op: &Op) -> Self {
        op.int("roundingmode").and_then(|mode| Self::from_repr(mode as usize)).unwrap_or_default()
    }
}
