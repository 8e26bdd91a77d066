//! The names that rules use for scalar types and scalar ops.

use crate::ir::{
    Arith, Attr, FloatPredicate, IntPredicate, Math, Op, OpKind, Signedness, Type, TypeKind, Value,
};
use internment::Intern;
use std::collections::BTreeSet;
use std::fmt;

const SWAPPED: &str = "swapped";
/// These change only an op's price: it is part of a dot instruction, or an `exp` of `-|x|`.
const PRICES: [&str; 2] = ["dot", "decay"];
/// Before a flag that the input states. The bare flag says that a rule has made use of it.
const MAY: &str = "may-";
/// The attributes that only permit something.
const FLAG_SETS: [&str; 4] = ["fastmath", "overflowFlags", "isExact", "nonNeg"];

/// The fast-math flags that rules can use on an op of this kind.
fn useful_flags(kind: OpKind) -> &'static [&'static str] {
    use Math::{Erf, Exp, FPowI, Log, PowF, Tanh};
    match kind {
        OpKind::Arith(Arith::AddF | Arith::MulF) => &["contract", "reassoc"],
        OpKind::Arith(Arith::MaximumF | Arith::MinimumF) => &["reassoc"],
        OpKind::Arith(Arith::DivF) => &["arcp"],
        OpKind::Math(Exp | Log | Erf | Tanh | PowF | FPowI) => &["afn"],
        _ => &[],
    }
}

/// Whether tensors of this element take part in rewriting.
pub fn is_plain(element: Type) -> bool {
    use TypeKind::{Float, Index, Int};
    matches!(
        element.kind(),
        Index | Float(_) | Int { width: 1..=64, signedness: Signedness::Signless }
    )
}

/// The inverse of printing a plain type.
pub fn type_named(name: &str) -> Option<Type> {
    let integer = || Some(Type::int(name.strip_prefix('i')?.parse().ok()?));
    let ty = match name {
        "index" => Some(Type::index()),
        _ => name.parse().ok().map(Type::float).or_else(integer),
    };
    ty.filter(|&ty| is_plain(ty))
}

/// An arith or math op, written as its name and then, for a comparison, its predicate, or else
/// its fast-math flags: `"arith.cmpf ogt"`, `"math.exp may-afn"`, `"math.exp afn"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScalarOp {
    pub kind: OpKind,
    pub qualifier: Option<Intern<str>>,
}

impl From<Arith> for ScalarOp {
    fn from(kind: Arith) -> Self {
        Self { kind: kind.into(), qualifier: None }
    }
}

impl ScalarOp {
    /// Flags only permit something, so it is always right to drop them, as this does.
    pub fn of(op: &Op) -> Option<Self> {
        let scalar = matches!(op.kind, OpKind::Arith(_) | OpKind::Math(_))
            && (1..=3).contains(&op.operands.len())
            && op.results.len() == 1
            && op.operands.iter().chain(&op.results).all(|value| is_plain(value.ty()))
            && op.attr("roundingmode").is_none();
        let predicate = op.int("predicate").map(|number| number as usize);
        let qualifier = match op.kind {
            OpKind::Arith(Arith::CmpI) => Some(IntPredicate::from_repr(predicate?)?.to_string()),
            OpKind::Arith(Arith::CmpF) => Some(FloatPredicate::from_repr(predicate?)?.to_string()),
            _ => None,
        };
        scalar.then(|| Self { kind: op.kind, qualifier: qualifier.as_deref().map(Intern::from) })
    }

    /// The same op, with what the flags of `op` permit.
    pub fn permitting(self, op: &Op) -> Self {
        let stated = useful_flags(self.kind).iter().filter(|flag| op.has_fast_math_flag(flag));
        stated.fold(self, |this, flag| this.with_flag(&format!("{MAY}{flag}")))
    }

    fn flags(self) -> impl Iterator<Item = &'static str> {
        self.qualifier.into_iter().flat_map(|flags| flags.as_ref().split(','))
    }

    /// The flags that the input states.
    pub fn permissions(self) -> impl Iterator<Item = &'static str> {
        let stated = self.flags().filter_map(|flag| flag.strip_prefix(MAY));
        stated.filter(|flag| ["contract", "reassoc", "arcp", "afn"].contains(flag))
    }

    /// The same op, with every flag of `op`, so that it equals no op that has others.
    /// `None` if that has any other property.
    pub fn flagged_as(self, op: &Op) -> Option<Self> {
        let is_known = |name: &str| name == "predicate" || FLAG_SETS.contains(&name);
        op.properties.iter().all(|(name, _)| is_known(name)).then_some(())?;
        let words = FLAG_SETS.into_iter().flat_map(|name| match op.attr(name) {
            Some(Attr::Opaque(set)) => set.split(['<', ',', ' ', '>']).skip(1).collect(),
            attr => Vec::from_iter(attr.map(|_| name)),
        });
        let flags = words.filter(|word| !["", "none"].contains(word));
        Some(flags.fold(self, |this, flag| this.with_flag(&format!("{MAY}{flag}"))))
    }

    /// Whether the input gave it any flag.
    pub fn has_permissions(self) -> bool {
        self.flags().any(|flag| flag.starts_with(MAY))
    }

    /// Takes the flags off an op of this kind. Returns whether it had any.
    pub fn clear_flags(self, op: &mut Op) -> bool {
        let is_alike = op.kind == self.kind;
        let clear =
            |name: &&str| op.properties.remove(*name).or(op.attributes.remove(*name)).is_some();
        is_alike && FLAG_SETS.into_iter().filter(clear).count() > 0
    }

    /// Not `maximumf` or `minimumf`: the order decides which of two zeros their expansions keep.
    pub fn commutes(self) -> bool {
        use Arith::{AddF, AddI, AndI, MaxSI, MaxUI, MinSI, MinUI, MulF, MulI, OrI, XOrI};
        matches!(
            self.kind,
            OpKind::Arith(
                AddF | MulF | AddI | MulI | AndI | OrI | XOrI | MaxSI | MinSI | MaxUI | MinUI
            )
        )
    }

    pub fn without_permissions(self) -> Self {
        let others = self.flags().filter(|flag| !flag.starts_with(MAY));
        others.fold(Self { qualifier: None, ..self }, Self::with_flag)
    }

    /// With the permissions of `other` too, so that it is never taken for an op that has none.
    pub fn like(self, other: Self) -> Self {
        other.flags().filter(|flag| flag.starts_with(MAY)).fold(self, Self::with_flag)
    }

    pub fn with_flag(self, flag: &str) -> Self {
        let mut flags = BTreeSet::from([flag]);
        self.flags().for_each(|stated| _ = flags.insert(stated));
        Self { qualifier: Some(Vec::from_iter(flags).join(",").as_str().into()), ..self }
    }

    pub fn named(name: &str) -> Option<Self> {
        let (name, qualifier) =
            name.split_once(' ').map_or((name, None), |(a, b)| (a, Some(b.into())));
        let kind = OpKind::named(name);
        matches!(kind, OpKind::Arith(_) | OpKind::Math(_)).then_some(Self { kind, qualifier })
    }

    /// As a reduction's op, it takes the term first and then the value so far.
    pub fn swapped(self) -> Self {
        self.with_flag(SWAPPED)
    }

    /// The bits of the term that leaves a reduction by this op as it was.
    pub fn identity(self, ty: Type) -> Option<u64> {
        let OpKind::Arith(kind) = self.kind else { return None };
        let float = |value: f64| Some(ty.float_kind()?.to_bits(value));
        let sign = 1_u64.checked_shl(ty.width()?.checked_sub(1)?)?;
        match kind {
            Arith::AddF => float(-0.0),
            Arith::MulF => float(1.0),
            Arith::MaximumF => float(f64::NEG_INFINITY),
            Arith::MinimumF => float(f64::INFINITY),
            Arith::MaxNumF | Arith::MinNumF => float(f64::NAN),
            _ if ty.float_kind().is_some() => None,
            Arith::AddI | Arith::OrI | Arith::XOrI | Arith::MaxUI => Some(0),
            Arith::MulI => Some(1),
            Arith::AndI | Arith::MinUI => Some(sign | (sign - 1)),
            Arith::MaxSI => Some(sign),
            Arith::MinSI => Some(sign - 1),
            _ => None,
        }
    }

    pub fn may_trap(self) -> bool {
        Op::new(self.kind, &[], &[]).may_trap()
    }

    pub fn has_flag(self, flag: &str) -> bool {
        self.flags().any(|stated| stated == flag)
    }

    /// The op, with the flags that the input gave it.
    pub fn apply_as_stated(self, operands: &[Value], result: Type) -> Op {
        let (op, flags) =
            (self.apply(operands, result), Vec::from_iter(self.permissions()).join(","));
        match flags.is_empty() {
            true => op,
            false => op.with("fastmath", Attr::Opaque(format!("#arith.fastmath<{flags}>"))),
        }
    }

    pub fn apply(self, operands: &[Value], result: Type) -> Op {
        if let (true, &[a, b]) = (self.has_flag(SWAPPED), operands) {
            return Op::new(self.kind, &[b, a], &[result]);
        }
        let op = Op::new(self.kind, operands, &[result]);
        let stated = self.without_permissions().flags().filter(|flag| !PRICES.contains(flag));
        let bare = Self { qualifier: None, ..self };
        let Some(qualifier) = stated.fold(bare, Self::with_flag).qualifier else { return op };
        let predicate = match self.kind {
            OpKind::Arith(Arith::CmpI) => qualifier.parse().ok().map(|p: IntPredicate| p as i64),
            OpKind::Arith(Arith::CmpF) => qualifier.parse().ok().map(|p: FloatPredicate| p as i64),
            _ => None,
        };
        match predicate {
            Some(number) => op.with("predicate", Attr::i64(number)),
            None => op.with("fastmath", Attr::Opaque(format!("#arith.fastmath<{qualifier}>"))),
        }
    }
}

impl fmt::Display for ScalarOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        self.qualifier.map_or(Ok(()), |qualifier| write!(f, " {qualifier}"))
    }
}
