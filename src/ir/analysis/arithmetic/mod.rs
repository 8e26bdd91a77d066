//! What a function's arithmetic on indices and flags is equal to, and what it lies between.
//!
//! Ops join an egg e-graph one at a time, and each is simplified as it joins: passes ask about an op
//! before they have seen the next, and a fold of theirs may be what makes the next one constant.

mod facts;
mod interval;
mod rules;

use crate::ir::{
    Affine, AffineBinary, AffineExpr, Arith, IntPredicate, Linear, Op, OpKind, Type, Value,
    ValueMap,
};
use egg::{EGraph, Id, define_language};
use facts::Facts;

define_language! {
    /// A flag is the number 0 or 1. `and`, `or` and `xor` take only flags.
    pub enum Term {
        Number(i64),
        // A position in `Facts::unknowns`.
        Unknown(usize),
        "+" = Add([Id; 2]),
        "-" = Sub([Id; 2]),
        "*" = Mul([Id; 2]),
        "min" = Min([Id; 2]),
        "max" = Max([Id; 2]),
        "minu" = MinUnsigned([Id; 2]),
        "maxu" = MaxUnsigned([Id; 2]),
        "div" = Div([Id; 2]),
        "divu" = DivUnsigned([Id; 2]),
        "floordiv" = FloorDiv([Id; 2]),
        "ceildiv" = CeilDiv([Id; 2]),
        "ceildivu" = CeilDivUnsigned([Id; 2]),
        "rem" = Rem([Id; 2]),
        "remu" = RemUnsigned([Id; 2]),
        "mod" = Mod([Id; 2]),
        "and" = And([Id; 2]),
        "or" = Or([Id; 2]),
        "xor" = Xor([Id; 2]),
        "select" = Select([Id; 3]),
        Compare(IntPredicate, [Id; 2]),
    }
}

type Binary = fn([Id; 2]) -> Term;

#[derive(Default)]
pub struct Arithmetic {
    graph: EGraph<Term, Facts>,
    classes: ValueMap<Id>,
}

fn is_flag(ty: Type) -> bool {
    ty == Type::int(1)
}

fn binary(kind: Arith, ty: Type) -> Option<Binary> {
    Some(match kind {
        Arith::AndI if is_flag(ty) => Term::And,
        Arith::OrI if is_flag(ty) => Term::Or,
        Arith::XOrI if is_flag(ty) => Term::Xor,
        _ if !ty.is_index() => return None,
        Arith::AddI => Term::Add,
        Arith::SubI => Term::Sub,
        Arith::MulI => Term::Mul,
        Arith::MinSI => Term::Min,
        Arith::MaxSI => Term::Max,
        Arith::MinUI => Term::MinUnsigned,
        Arith::MaxUI => Term::MaxUnsigned,
        Arith::DivSI => Term::Div,
        Arith::DivUI => Term::DivUnsigned,
        Arith::FloorDivSI => Term::FloorDiv,
        Arith::CeilDivSI => Term::CeilDiv,
        Arith::CeilDivUI => Term::CeilDivUnsigned,
        Arith::RemSI => Term::Rem,
        Arith::RemUI => Term::RemUnsigned,
        _ => return None,
    })
}

impl Arithmetic {
    pub fn within(parent: &Op) -> Self {
        let mut arithmetic = Self::default();
        parent.walk(&mut |op| _ = arithmetic.record(op));
        arithmetic
    }

    /// Returns whether the op is arithmetic. Any other value stands for itself.
    pub fn record(&mut self, op: &Op) -> bool {
        self.class_of_op(op).map(|class| self.classes.insert(op.results[0], class)).is_some()
    }

    fn class_of_op(&mut self, op: &Op) -> Option<Id> {
        let &[result] = &op.results[..] else { return None };
        let ty = result.ty();
        let term = match (op.kind, &op.operands[..]) {
            (OpKind::Affine(kind @ (Affine::Apply | Affine::Min | Affine::Max)), _) => {
                return self.affine(kind, op);
            }
            (OpKind::Arith(Arith::Constant), _) if ty.is_index() => Term::Number(op.int("value")?),
            (OpKind::Arith(Arith::Constant), _) if is_flag(ty) => {
                Term::Number(op.int("value")? & 1)
            }
            (OpKind::Arith(Arith::Select), &[condition, a, b]) => {
                Term::Select([condition, a, b].map(|value| self.class(value)))
            }
            (OpKind::Arith(Arith::CmpI), &[a, b]) if a.ty().is_index() => {
                let predicate = IntPredicate::from_repr(op.int("predicate")?.try_into().ok()?)?;
                Term::Compare(predicate, [a, b].map(|value| self.class(value)))
            }
            (OpKind::Arith(kind), &[a, b]) => binary(kind, ty)?([a, b].map(|it| self.class(it))),
            _ => return None,
        };
        Some(self.add(term))
    }

    fn affine(&mut self, kind: Affine, op: &Op) -> Option<Id> {
        let map = op.attr("map")?.as_map()?;
        let leaf = |this: &mut Self, leaf: &AffineExpr| match *leaf {
            AffineExpr::Dim(position) => Some(this.class(op.operands[position])),
            AffineExpr::Symbol(position) => Some(this.class(op.operands[map.dims + position])),
            AffineExpr::Const(number) => Some(this.add(Term::Number(number))),
            AffineExpr::Binary(..) => None,
        };
        let combine = |this: &mut Self, kind, a: Option<Id>, b: Option<Id>| {
            let term: Binary = match kind {
                AffineBinary::Add => Term::Add,
                AffineBinary::Mul => Term::Mul,
                AffineBinary::Mod => Term::Mod,
                AffineBinary::FloorDiv => Term::FloorDiv,
                AffineBinary::CeilDiv => Term::CeilDiv,
            };
            Some(this.add(term([a?, b?])))
        };
        let results = map.results.iter().map(|expr| expr.fold(self, &leaf, &combine));
        let results: Vec<Id> = results.collect::<Option<_>>()?;
        let pick: Binary = if kind == Affine::Min { Term::Min } else { Term::Max };
        results.into_iter().reduce(|a, b| self.add(pick([a, b])))
    }

    fn class(&mut self, value: Value) -> Id {
        *self.classes.entry(value).or_insert_with(|| {
            self.graph.analysis.unknowns.push(value);
            self.graph.add(Term::Unknown(self.graph.analysis.unknowns.len() - 1))
        })
    }

    /// The operands of an op that commutes go in one order, with a constant last.
    fn add(&mut self, mut term: Term) -> Id {
        use Term::{And, Max, MaxUnsigned, Min, MinUnsigned, Mul, Or, Xor};
        if let Mul(pair) | Min(pair) | Max(pair) | MinUnsigned(pair) | MaxUnsigned(pair)
        | And(pair) | Or(pair) | Xor(pair) = &mut term
        {
            pair.sort_by_key(|&class| {
                (self.graph[class].data.constant().is_some(), self.graph.find(class))
            });
        }
        self.graph.lookup(&mut term).unwrap_or_else(|| rules::add_simplified(&mut self.graph, term))
    }

    fn data(&self, value: Value) -> Option<&facts::Data> {
        Some(&self.graph[*self.classes.get(&value)?].data)
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        self.data(value)?.constant()
    }

    pub fn are_equal(&self, a: Value, b: Value) -> bool {
        let class = |value| Some(self.graph.find(*self.classes.get(&value)?));
        a == b || a.ty() == b.ty() && class(a).is_some_and(|own| class(b) == Some(own))
    }

    /// Its normal form. The atoms are the values that stand for themselves, and what is not linear in them.
    pub fn form(&self, value: Value) -> Option<&Linear<Id>> {
        Some(&self.data(value)?.form)
    }

    /// The value that an atom is, if it stands for itself.
    pub fn unknown(&self, atom: Id) -> Option<Value> {
        let &Term::Unknown(position) = self.graph.id_to_node(atom) else { return None };
        Some(self.graph.analysis.unknowns[position])
    }

    pub fn upper_bound(&self, value: Value) -> Option<i64> {
        self.data(value)?.range.upper_bound()
    }

    /// The same for the size of a buffer, which is taken to be computed without wrapping.
    pub fn largest_size(&self, value: Value) -> Option<i64> {
        self.data(value)?.range_unless_it_wraps.upper_bound()
    }
}

#[cfg(test)]
mod tests;
