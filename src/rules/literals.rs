//! Refuses a rule that spells an op, a type or an order that does not exist, and keeps the sign of a zero.

use super::Rule;
use super::plain::{Call, call, made, matched, text};
use crate::ir::loops::Order;
use crate::lang::{ScalarOp, type_named};
use crate::{Error, Result};
use egglog::ast::{self, Expr, Literal};

#[derive(Clone, Copy)]
enum Word {
    Op,
    Type,
    Order,
}

/// The arguments of a built-in name that are words, by position.
fn words(name: &str) -> &'static [(usize, Word)] {
    match name {
        "Map1" | "Map2" | "Map3" | "Reduce" | "Folding" | "op-cost" => {
            &[(0, Word::Op), (1, Word::Type)]
        }
        "Const" | "Empty" | "Pointwise" => &[(0, Word::Type)],
        "Call" => &[(1, Word::Type)],
        "Unrolled" => &[(1, Word::Order)],
        "Unroll" => &[(2, Word::Order)],
        _ => &[],
    }
}

pub(super) fn check_literals(direction: &ast::Rule, rule: &Rule) -> Result<()> {
    for Call { name, arguments } in [matched(&direction.body), made(&direction.head.0)].concat() {
        for &(position, word) in words(&name) {
            let Some(Expr::Lit(span, Literal::String(text))) = arguments.get(position) else {
                continue;
            };
            let (is_known, noun, wanted) = match word {
                Word::Op => (ScalarOp::named(text).is_some(), "op", "one of `arith` or `math`"),
                Word::Type => {
                    (type_named(text).is_some(), "type", "`index`, a float or `i1` to `i64`")
                }
                Word::Order => (
                    text.parse::<Order>().is_ok(),
                    "order",
                    "`linear`, `interleaved` or `recurrence`",
                ),
            };
            if !is_known {
                return Err(Error::new(format!(
                    "{span}\nthe rule `{}` has the unknown {noun} {text:?}; it must be {wanted}",
                    rule.name
                )));
            }
        }
    }
    Ok(())
}

/// egglog takes the two zeros for one value. So `float-bits` gives the positive one, and a literal `-0.0` is named otherwise.
pub(super) fn with_sign_of_zero(expr: Expr) -> Expr {
    match &expr {
        Expr::Call(span, name, arguments)
            if let ("float-bits", [ty, Expr::Lit(_, Literal::Float(number))]) =
                (&**name, &arguments[..])
                && number.0.to_bits() == (-0.0_f64).to_bits() =>
        {
            call(span, "identity-bits", vec![text(span, "arith.addf"), ty.clone()])
        }
        _ => expr,
    }
}
