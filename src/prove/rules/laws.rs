//! Proves laws of scalar ops bit by bit: those that a rule states of integer ops that it spells, and `bitwise` lemmas.

use super::elementwise::usual_types;
use super::formulas::{Parts, symbol};
use super::theory::Theory;
use crate::ir::{Type, Value};
use crate::lang::{ScalarOp, type_named};
use crate::prove::scalars::{Cell, Floats, Scalars};
use crate::prove::sexp::Sexp;
use crate::prove::solver::{Answer, Solver};
use crate::prove::terms::Term;
use crate::{Error, Result};
use egglog::ast::{Expr, Literal};

/// Each op commutes and associates, and the second, if there is one, distributes over the first, whose identity is 0.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Law(Vec<String>);

impl Law {
    pub fn asserted_by(fact: &Expr) -> Option<Self> {
        let Expr::Call(_, relation, fields) = fact else { return None };
        let ops = match relation.as_str() {
            "Commutes" | "Reorderable" => fields.get(..1)?,
            "Distributes" => fields.get(..2)?,
            _ => return None,
        };
        let of_integers = |op: &Expr| match op {
            Expr::Lit(_, Literal::String(name))
                if name.ends_with('i') && ScalarOp::named(name)?.commutes() =>
            {
                Some(name.clone())
            }
            _ => None,
        };
        ops.iter().map(of_integers).collect::<Option<_>>().map(Self)
    }

    pub fn holds(&self, solver: &Solver) -> Result<bool> {
        let mut scripts = vec![];
        for ty in usual_types().filter(|ty| ty.float_kind().is_none()) {
            let scalars = Scalars::new(Floats::Ieee);
            let (t, sort) = (&scalars.terms, scalars.sort(ty)?);
            let ops =
                Vec::from_iter(self.0.iter().filter_map(|name| {
                    Some(ScalarOp::named(name)?.apply(&[Value::new(ty); 2], ty))
                }));
            let [x, y, z] = ["x", "y", "z"].map(|name| scalars.defined(t.unknown(sort, name, &[])));
            let of = |op, a: Cell, b: Cell| scalars.apply(op, &[a, b], 0).map(|(cell, _)| cell);
            let mut sides = vec![];
            for op in &ops {
                sides.extend([
                    (of(op, x, y)?, of(op, y, x)?),
                    (of(op, of(op, x, y)?, z)?, of(op, x, of(op, y, z)?)?),
                ]);
            }
            if let [add, mul] = &ops[..] {
                sides.push((of(mul, x, of(add, y, z)?)?, of(add, of(mul, x, y)?, of(mul, x, z)?)?));
                let zero = scalars.constant(ty, 0)?;
                sides.extend([(of(add, x, zero)?, x), (of(mul, x, zero)?, zero)]);
            }
            scripts
                .push(t.script(t.any(sides.iter().map(|(a, b)| t.differ(a.value, b.value))), &[]));
        }
        Ok(solver.run(&scripts.join("(reset)\n"))?.iter().all(|answer| *answer == Answer::Unsat))
    }

    /// As the files of meanings put it.
    pub fn assertion(&self) -> String {
        let ops: String = self.0.iter().map(|op| symbol("text", op) + " ").collect();
        format!(
            "(assert (forall ((t Text)) ({} {ops}t)))\n",
            if self.0.len() == 1 { "reorders" } else { "distributes" }
        )
    }
}

/// What a part of a `bitwise` lemma stands for.
#[derive(Clone)]
enum Scalar {
    Text(String),
    Number(i64),
    Cell(Type, Cell),
    Truth(Term),
}

type Bindings<'a> = Vec<(&'a str, Scalar)>;

/// Whether a lemma holds for each choice of its strings, and all defined values of its cells.
pub fn holds_bit_by_bit(theory: &Theory, formula: &Sexp, solver: &Solver) -> Result<bool> {
    let (parts, mut scripts) = (Parts::of(formula), vec![]);
    let is_choice = |binder: &&Sexp| binder.items().get(1).is_some_and(|it| it.word() == "among");
    let choices = parts.binders.iter().filter(is_choice).map(|it| it.items().len() - 2);
    for choice in 0..choices.product() {
        let bits = Bits { theory, scalars: Scalars::new(Floats::Ieee) };
        let fault = bits.counterexample(&parts, choice);
        let fault = fault.ok_or_else(|| Error::new(format!("this has no encoding: {formula}")))?;
        scripts.push(bits.scalars.terms.script(fault, &[]));
    }
    Ok(solver.run(&scripts.join("(reset)\n"))?.iter().all(|answer| *answer == Answer::Unsat))
}

struct Bits<'a> {
    theory: &'a Theory,
    scalars: Scalars,
}

impl<'a> Bits<'a> {
    /// The condition under which the lemma fails. The digits of `choice` pick its strings.
    fn counterexample(&self, lemma: &Parts<'a>, mut choice: usize) -> Option<Term> {
        let (t, mut bindings) = (&self.scalars.terms, vec![]);
        for binder in lemma.binders {
            let [name, how, range @ ..] = binder.items() else { return None };
            let picked = self.value(range.get(choice % range.len().max(1))?, &bindings)?;
            choice /= range.len();
            let value = match (how.word(), picked) {
                ("among", text) => text,
                ("of", Scalar::Text(ty)) => {
                    let ty = type_named(&ty)?;
                    let value = t.unknown(self.scalars.sort(ty).ok()?, name.word(), &[]);
                    Scalar::Cell(ty, self.scalars.defined(value))
                }
                _ => return None,
            };
            bindings.push((name.word(), value));
        }
        let given = lemma.given.map_or(Some(t.truth(true)), |it| self.truth(it, &bindings))?;
        // A choice that the premise rules out need not be well typed.
        if given == t.truth(false) {
            return Some(given);
        }
        Some(t.all([given, t.not(self.truth(lemma.claim, &bindings)?)]))
    }

    fn truth(&self, expr: &'a Sexp, bindings: &Bindings<'a>) -> Option<Term> {
        if let Scalar::Truth(holds) = self.value(expr, bindings)? { Some(holds) } else { None }
    }

    fn value(&self, expr: &'a Sexp, bindings: &Bindings<'a>) -> Option<Scalar> {
        use Scalar::{Number, Text, Truth};
        let (t, word) = (&self.scalars.terms, expr.word());
        let Some((head, rest)) = expr.items().split_first() else {
            return match bindings.iter().rfind(|(name, _)| *name == word) {
                Some((_, value)) => Some(value.clone()),
                None if word.starts_with('"') => Some(Text(word.trim_matches('"').into())),
                None => word.parse().ok().map(Number),
            };
        };
        let truths = || rest.iter().map(|it| self.truth(it, bindings)).collect::<Option<Vec<_>>>();
        match (head.word(), rest) {
            ("and", _) => return Some(Truth(t.all(truths()?))),
            ("or", _) => return Some(Truth(t.any(truths()?))),
            ("ite", [test, then, otherwise]) => {
                let test = self.truth(test, bindings)?;
                let is_first = [true, false].into_iter().find(|&it| test == t.truth(it))?;
                return self.value(if is_first { then } else { otherwise }, bindings);
            }
            _ => {}
        }
        let values = rest.iter().map(|it| self.value(it, bindings)).collect::<Option<Vec<_>>>()?;
        Some(match (head.word(), &values[..]) {
            ("not", &[Truth(holds)]) => Truth(t.not(holds)),
            ("=", [Text(a), Text(b)]) => Truth(t.truth(a == b)),
            ("=", [Number(a), Number(b)]) => Truth(t.truth(a == b)),
            ("=", [Scalar::Cell(ty, a), Scalar::Cell(other, b)]) if ty == other => {
                Truth(t.all([a.is_defined, b.is_defined, t.equal(a.value, b.value)]))
            }
            ("-", [Number(a), Number(b)]) => Number(a - b),
            ("*", [Number(a), Number(b)]) => Number(a * b),
            ("constant", [Text(ty), Number(bits)]) => {
                let ty = type_named(ty)?;
                Scalar::Cell(ty, self.scalars.constant(ty, *bits as u64).ok()?)
            }
            ("apply1" | "apply2" | "apply3", [Text(op), Text(ty), operands @ ..]) => {
                let typed = |it: &Scalar| match *it {
                    Scalar::Cell(ty, cell) => Some((Value::new(ty), cell)),
                    _ => None,
                };
                let (values, cells): (Vec<_>, Vec<_>) =
                    operands.iter().map(typed).collect::<Option<_>>()?;
                let (op, ty) = (ScalarOp::named(op)?, type_named(ty)?);
                let op = Some(op.apply(&values, ty)).filter(|op| op.operands == values)?;
                Scalar::Cell(ty, self.scalars.apply(&op, &cells, 0).ok()?.0)
            }
            (name, _) => {
                let mut commands = self.theory.commands.iter().map(Sexp::items);
                let found =
                    commands.find(|it| it[0].word() == "define-fun" && it[1].word() == name);
                let [_, _, parameters, _, body] = found? else { return None };
                let names = parameters.items().iter().map(|it| it.items()[0].word());
                self.value(body, &names.zip(values).collect())?
            }
        })
    }
}
