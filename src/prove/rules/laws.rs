//! Proves, bit by bit, the laws that a rule states of integer ops that it spells.

use super::elementwise::usual_types;
use super::theory::symbol;
use crate::Result;
use crate::ir::Value;
use crate::lang::ScalarOp;
use crate::prove::scalars::{Cell, Floats, Scalars};
use crate::prove::solver::{Answer, Solver};
use egglog::ast::{Expr, Literal};

/// Each op commutes and associates, and the second, if there is one, distributes over the first.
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
