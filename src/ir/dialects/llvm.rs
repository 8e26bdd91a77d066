//! The constants of the `llvm` dialect, which front ends for C mix with `arith`.

use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Arith, Attr, Op};

dialect! {
    Llvm;
    Constant = "llvm.mlir.constant" => op("#value -> %result")
        .form("(#value) {} : !result")
        .check(check_constant),
    Poison = "llvm.mlir.poison" => nullary(),
    Undef = "llvm.mlir.undef" => nullary(),
    Zero = "llvm.mlir.zero" => nullary(),
}

fn nullary() -> Spec {
    op("-> %result").form("{} : !result")
}

/// An integer may state another type than its result's, and a float may give its bits to an integer.
fn check_constant(op: &Op) -> Result<()> {
    let ty = op.results[0].ty();
    let fits = match op.properties["value"] {
        Attr::Int(..) => ty.is_integer(),
        Attr::Float(_, stated) => stated == ty || ty.is_integer() && stated.width() == ty.width(),
        _ => true,
    };
    ensure!(op, fits, "needs a value of type {ty}");
    Ok(())
}

impl Llvm {
    /// The `arith` constant that may stand for `op`, if that makes a number. Not `ub.poison`: an
    /// `undef` is some value, and may be masked away.
    pub(super) fn in_arith(self, op: &Op) -> Option<Op> {
        let ty = op.results[0].ty();
        let width = ty.width()?;
        let value = match op.attr("value").filter(|_| self == Self::Constant) {
            None => Attr::from_bits(0, ty),
            Some(&Attr::Int(number, _)) if width > 64 => Attr::Int(number, ty),
            Some(&Attr::Int(number, _)) => Attr::from_bits(number as u64, ty),
            Some(&Attr::Float(bits, _)) => Attr::from_bits(bits, ty),
            Some(_) => return None,
        };
        Some(Op::new(Arith::Constant, &[], &[]).with("value", value))
    }
}
