//! The `index` dialect, whose ops `arith` has too.

use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Arith, Attr, IntPredicate, Op, Type};

dialect! {
    IndexOp;
    Constant = "index.constant" => op("#value: index -> %result: index").form("{} #value"),
    BoolConstant = "index.bool.constant" => op("#value: bool -> %result: i1").form("{} #value"),
    SizeOf = "index.sizeof" => op("-> %result: index").form("{}"),
    Add = "index.add" => binary(),
    Sub = "index.sub" => binary(),
    Mul = "index.mul" => binary(),
    DivS = "index.divs" => binary().traps(),
    DivU = "index.divu" => binary().traps(),
    CeilDivS = "index.ceildivs" => binary().traps(),
    CeilDivU = "index.ceildivu" => binary().traps(),
    FloorDivS = "index.floordivs" => binary().traps(),
    RemS = "index.rems" => binary().traps(),
    RemU = "index.remu" => binary().traps(),
    MaxS = "index.maxs" => binary(),
    MaxU = "index.maxu" => binary(),
    MinS = "index.mins" => binary(),
    MinU = "index.minu" => binary(),
    Shl = "index.shl" => binary(),
    ShrS = "index.shrs" => binary(),
    ShrU = "index.shru" => binary(),
    And = "index.and" => binary(),
    Or = "index.or" => binary(),
    Xor = "index.xor" => binary(),
    Cmp = "index.cmp" => op("%lhs: index, %rhs: index, #pred: keyword(index<cmp_predicate) -> %result: i1")
        .form("#pred(%lhs, %rhs) {}")
        .check(check_predicate),
    CastS = "index.casts" => cast(),
    CastU = "index.castu" => cast(),
}

fn binary() -> Spec {
    op("%lhs: index, %rhs: index -> %result: index").form("%lhs, %rhs {}")
}

fn cast() -> Spec {
    op("%in -> %out").form("%in {} : !in to !out").check(check_cast)
}

fn check_cast(op: &Op) -> Result<()> {
    let [from, to] = [op.operands[0].ty(), op.results[0].ty()];
    let fits = from.is_integer() && to.is_integer() && from.is_index() != to.is_index();
    ensure!(op, fits, "casts between index and an integer, not from {from} to {to}");
    Ok(())
}

fn predicate(op: &Op) -> Option<IntPredicate> {
    op.attr("pred")?.parameters()?.rsplit(' ').next()?.parse().ok()
}

fn check_predicate(op: &Op) -> Result<()> {
    ensure!(op, predicate(op).is_some(), "cannot have {} as its pred", op.properties["pred"]);
    Ok(())
}

impl IndexOp {
    /// The kind and the properties of the `arith` op that does what `op` does.
    pub(super) fn in_arith(self, op: &Op) -> Option<Op> {
        let bare = |kind: Arith| Op::new(kind, &[], &[]);
        let constant = |value| bare(Arith::Constant).with("value", value);
        Some(match self {
            Self::Constant | Self::BoolConstant => constant(op.attr("value")?.clone()),
            Self::SizeOf => constant(Attr::Int(Type::index().width()?.into(), Type::index())),
            Self::Cmp => bare(Arith::CmpI).with("predicate", Attr::i64(predicate(op)? as i64)),
            Self::Add => bare(Arith::AddI),
            Self::Sub => bare(Arith::SubI),
            Self::Mul => bare(Arith::MulI),
            Self::DivS => bare(Arith::DivSI),
            Self::DivU => bare(Arith::DivUI),
            Self::CeilDivS => bare(Arith::CeilDivSI),
            Self::CeilDivU => bare(Arith::CeilDivUI),
            Self::FloorDivS => bare(Arith::FloorDivSI),
            Self::RemS => bare(Arith::RemSI),
            Self::RemU => bare(Arith::RemUI),
            Self::MaxS => bare(Arith::MaxSI),
            Self::MaxU => bare(Arith::MaxUI),
            Self::MinS => bare(Arith::MinSI),
            Self::MinU => bare(Arith::MinUI),
            Self::Shl => bare(Arith::ShLI),
            Self::ShrS => bare(Arith::ShRSI),
            Self::ShrU => bare(Arith::ShRUI),
            Self::And => bare(Arith::AndI),
            Self::Or => bare(Arith::OrI),
            Self::Xor => bare(Arith::XOrI),
            Self::CastS => bare(Arith::IndexCast),
            Self::CastU => bare(Arith::IndexCastUI),
        })
    }
}
