//! Proves laws of scalar ops bit by bit: those that a rule states of ops that it spells, and `bitwise` lemmas.

use super::elementwise::usual_types;
use super::formulas::{Parts, symbol};
use super::theory::Theory;
use crate::ir::{Arith, OpKind, Type, Value};
use crate::lang::{ScalarOp, type_named};
use crate::prove::scalars::{Cell, Floats, Scalars};
use crate::prove::sexp::Sexp;
use crate::prove::solver::{Answer, Solver};
use crate::prove::terms::Term;
use crate::{Error, Result};
use egglog::ast::{Expr, Literal};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Law {
    Reorders(String),
    /// Both ops reorder, and the second distributes over the first, whose identity is 0.
    Distributes(String, String),
    /// What a row of that relation says of scalars.
    Ordering(Vec<String>),
}

impl Law {
    pub fn asserted_by(fact: &Expr) -> Option<Self> {
        let Expr::Call(_, relation, fields) = fact else { return None };
        let spelled = fields.iter().map_while(|field| match field {
            Expr::Lit(_, Literal::String(op)) => Some(op.clone()),
            _ => None,
        });
        match (relation.as_str(), &Vec::from_iter(spelled)[..]) {
            ("Commutes" | "Reorderable", [op, ..]) => Self::of_op(op),
            ("Distributes", [add, mul, ..]) => Self::of_op(add)
                .and(Self::of_op(mul))
                .map(|_| Self::Distributes(add.clone(), mul.clone())),
            ("Ordering", ops) if ops.len() == fields.len() => Some(Self::Ordering(ops.into())),
            _ => None,
        }
    }

    /// `None` unless the string names an op whose operands may change places. Which of two zeros a
    /// float's maximum keeps is up to its expansion, so it must not matter.
    pub fn of_op(name: &str) -> Option<Self> {
        let op = ScalarOp::named(name)?;
        let is_extreme = matches!(op.kind, OpKind::Arith(Arith::MaximumF | Arith::MinimumF))
            && op.has_flag("nsz");
        (is_of_integers(name) && op.commutes() || is_extreme).then(|| Self::Reorders(name.into()))
    }

    fn ops(&self) -> Vec<&String> {
        match self {
            Self::Reorders(op) => vec![op],
            Self::Distributes(add, mul) => vec![add, mul],
            Self::Ordering(ops) => ops.iter().collect(),
        }
    }

    /// For each of the usual types that its first op takes. What has no encoding does not hold.
    pub fn holds(&self, theory: &Theory, solver: &Solver) -> Result<bool> {
        let definition = match self {
            Self::Reorders(_) => "always-regroups",
            Self::Distributes(..) => "always-spreads",
            Self::Ordering(_) => "compares",
        };
        let fits = |ty: &Type| ty.float_kind().is_none() == is_of_integers(self.ops()[0]);
        let script = |ty: Type| {
            let bits = Bits { theory, scalars: Scalars::new(Floats::Ieee), ty: Some(ty) };
            let ops = self.ops().into_iter().map(|op| Scalar::Text(op.clone())).collect();
            let Scalar::Truth(holds) = bits.call(definition, ops)? else { return None };
            Some(bits.scalars.terms.script(bits.scalars.terms.not(holds), &[]))
        };
        match usual_types().filter(fits).map(script).collect::<Option<Vec<_>>>() {
            Some(scripts) => have_no_model(&scripts, solver),
            None => Ok(false),
        }
    }

    /// As the files of meanings put it.
    pub fn assertion(&self) -> String {
        let ops: String = self.ops().iter().map(|op| symbol("text", op) + " ").collect();
        match self {
            Self::Reorders(_) => format!("(assert (forall ((t Text)) (reorders {ops}t)))\n"),
            Self::Distributes(..) => format!("(assert (forall ((t Text)) (distributes {ops}t)))\n"),
            Self::Ordering(_) => format!("(assert (compares {ops}))\n"),
        }
    }

    /// That its first op commutes, in a form that z3 uses unasked.
    pub fn commutation(&self) -> String {
        let op = symbol("text", self.ops()[0]);
        let (xy, yx) = (format!("(apply2 {op} t x y)"), format!("(apply2 {op} t y x)"));
        format!("(forall ((t Text) (x Cell) (y Cell)) (! (= {xy} {yx}) :pattern ({xy})))")
    }
}

fn is_of_integers(op: &str) -> bool {
    op.split(' ').next().is_some_and(|name| name.ends_with('i'))
}

fn have_no_model(scripts: &[String], solver: &Solver) -> Result<bool> {
    Ok(solver.run(&scripts.join("(reset)\n"))?.iter().all(|answer| *answer == Answer::Unsat))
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
        let bits = Bits { theory, scalars: Scalars::new(Floats::Ieee), ty: None };
        let fault = bits.counterexample(&parts, choice);
        let fault = fault.ok_or_else(|| Error::new(format!("this has no encoding: {formula}")))?;
        scripts.push(bits.scalars.terms.script(fault, &[]));
    }
    have_no_model(&scripts, solver)
}

struct Bits<'a> {
    theory: &'a Theory,
    scalars: Scalars,
    /// In a law, the type that each quantified string names, and that each quantified cell has.
    ty: Option<Type>,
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
                ("of", Scalar::Text(ty)) => self.unknown(type_named(&ty)?, name.word())?,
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

    fn unknown(&self, ty: Type, name: &str) -> Option<Scalar> {
        let value = self.scalars.terms.unknown(self.scalars.sort(ty).ok()?, name, &[]);
        Some(Scalar::Cell(ty, self.scalars.defined(value)))
    }

    fn call(&self, name: &str, arguments: Vec<Scalar>) -> Option<Scalar> {
        let mut commands = self.theory.commands.iter().map(Sexp::items);
        let found = commands.find(|it| it[0].word() == "define-fun" && it[1].word() == name);
        let [_, _, parameters, _, body] = found? else { return None };
        let names = parameters.items().iter().map(|it| it.items()[0].word());
        self.value(body, &names.zip(arguments).collect())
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
            ("=>", [_, _]) => {
                let sides = truths()?;
                return Some(Truth(t.any([t.not(sides[0]), sides[1]])));
            }
            // No law has a quantifier under a negation.
            ("each", [binders, body, ..]) => {
                let (ty, mut inner) = (self.ty?, bindings.clone());
                for binder in binders.items() {
                    let [name, sort, ..] = binder.items() else { return None };
                    let value = match sort.word() {
                        "Text" => Text(ty.to_string()),
                        _ => self.unknown(ty, name.word())?,
                    };
                    inner.push((name.word(), value));
                }
                return self.value(body, &inner);
            }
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
            ("=", &[Truth(a), Truth(b)]) => Truth(t.equal(a, b)),
            ("=", [Number(a), Number(b)]) => Truth(t.truth(a == b)),
            ("=", [Scalar::Cell(ty, a), Scalar::Cell(other, b)]) if ty == other => {
                let are_equal = t.all([a.is_defined, b.is_defined, t.equal(a.value, b.value)]);
                Truth(t.any([are_equal, t.not(t.any([a.is_defined, b.is_defined]))]))
            }
            ("-", [Number(a), Number(b)]) => Number(a - b),
            ("*", [Number(a), Number(b)]) => Number(a * b),
            ("identity-bits", [Text(op), Text(ty)]) => {
                Number(ScalarOp::named(op)?.identity(type_named(ty)?)? as i64)
            }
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
            (name, _) => self.call(name, values)?,
        })
    }
}
