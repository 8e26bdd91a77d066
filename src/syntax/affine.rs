//! Affine maps and sets as text.

use super::Commas;
use super::cursor::Lists;
use super::reader::Reader;
use crate::Result;
use crate::ir::AffineBinary::{self, Add, CeilDiv, FloorDiv, Mod, Mul};
use crate::ir::AffineExpr::{self, Binary, Const};
use crate::ir::{AffineMap, AffineSet};
use std::fmt::{self, Display, Formatter};

/// Bounds the depth of an expression, which every later walk recurses over.
const MAX_TERMS: usize = 1024;
const PRODUCTS: [(&str, AffineBinary); 4] =
    [("*", Mul), ("mod", Mod), ("floordiv", FloorDiv), ("ceildiv", CeilDiv)];

/// Reads a dimension or a symbol.
pub type Variable<'f, 'a> = &'f mut dyn FnMut(&mut Reader<'a>) -> Result<AffineExpr>;

fn combine(kind: AffineBinary, a: AffineExpr, b: AffineExpr) -> AffineExpr {
    match (kind, &a, &b) {
        (_, &Const(x), &Const(y)) if let Some(folded) = kind.apply(x, y) => Const(folded),
        (Add | Mul, Const(_), Binary(..) | AffineExpr::Dim(_) | AffineExpr::Symbol(_)) => {
            combine(kind, b, a)
        }
        (Add, _, Const(0)) | (Mul, _, Const(1)) => a,
        (Mul, Binary(Mul, x, factor), &Const(y))
            if let Const(factor) = **factor
                && let Some(product) = factor.checked_mul(y) =>
        {
            combine(Mul, (**x).clone(), Const(product))
        }
        _ => AffineExpr::binary(kind, a, b),
    }
}

fn has_dims(expr: &AffineExpr) -> bool {
    expr.fold(&mut (), &|_, leaf| matches!(leaf, AffineExpr::Dim(_)), &|_, _, a, b| a || b)
}

impl<'a> Reader<'a> {
    /// `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        self.affine_list("->", Self::affine_expr)
    }

    /// `(d0)[s0] : (d0 >= 1, d0 == s0)`.
    pub fn affine_set(&mut self) -> Result<AffineSet> {
        let mut is_equality = vec![];
        let map = self.affine_list(":", |r, variable| {
            // The terms of both sides count together, as they become one expression.
            let terms = &mut 0;
            let left = r.affine_sum(variable, terms)?;
            let relation = ["==", ">=", "<="].into_iter().find(|token| r.eat(token));
            let relation = relation.ok_or_else(|| r.expected("`==`, `>=` or `<=`"))?;
            let right = r.affine_sum(variable, terms)?;
            is_equality.push(relation == "==");
            let (greater, less) = if relation == "<=" { (right, left) } else { (left, right) };
            Ok(combine(Add, greater, combine(Mul, less, Const(-1))))
        })?;
        Ok(AffineSet { map, is_equality })
    }

    fn affine_list(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self, Variable<'_, 'a>) -> Result<AffineExpr>,
    ) -> Result<AffineMap> {
        let start = self.position();
        let dims = self.list("()", |r| r.word("a dimension's name"))?;
        let symbols = self.optional_list("[]", |r| r.word("a symbol's name"))?;
        let mut names = rustc_hash::FxHashMap::default();
        names.extend(dims.iter().enumerate().map(|(at, &name)| (name, AffineExpr::Dim(at))));
        names.extend(symbols.iter().enumerate().map(|(at, &name)| (name, AffineExpr::Symbol(at))));
        if names.len() != dims.len() + symbols.len() {
            return Err(self.error_from(start, "a name stands twice in this list"));
        }
        self.expect(separator)?;
        let mut variable = |r: &mut Self| {
            let found = names.get(r.peek_word()).cloned();
            let found = found.ok_or_else(|| r.expected("a dimension, a symbol or a number"))?;
            r.word("a name").map(|_| found)
        };
        let results = self.list("()", |r| item(r, &mut variable))?;
        Ok(AffineMap { dims: dims.len(), symbols: symbols.len(), results })
    }

    pub fn affine_expr(&mut self, variable: Variable<'_, 'a>) -> Result<AffineExpr> {
        self.affine_sum(variable, &mut 0)
    }

    fn affine_sum(&mut self, variable: Variable<'_, 'a>, terms: &mut usize) -> Result<AffineExpr> {
        let mut sum = self.affine_product(variable, terms)?;
        while self.sees("+") || self.sees("-") {
            let sign = if self.take(1) == "+" { 1 } else { -1 };
            let term = combine(Mul, self.affine_product(variable, terms)?, Const(sign));
            sum = combine(Add, sum, term);
        }
        Ok(sum)
    }

    fn affine_product(
        &mut self,
        variable: Variable<'_, 'a>,
        terms: &mut usize,
    ) -> Result<AffineExpr> {
        let start = self.position();
        let mut product = self.affine_atom(variable, terms)?;
        while let Some(&(_, kind)) = PRODUCTS.iter().find(|(token, _)| self.eat(token)) {
            let factor = self.affine_atom(variable, terms)?;
            if has_dims(&factor) && (kind != Mul || has_dims(&product)) {
                return Err(self.error_from(start, "this expression is not affine"));
            }
            product = combine(kind, product, factor);
        }
        Ok(product)
    }

    fn affine_atom(&mut self, variable: Variable<'_, 'a>, terms: &mut usize) -> Result<AffineExpr> {
        *terms += 1;
        if *terms > MAX_TERMS {
            return Err(self.error(format!("this expression has more than {MAX_TERMS} terms")));
        }
        if self.rest().trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
            Ok(Const(self.integer()?))
        } else if self.eat("-") {
            Ok(combine(Mul, self.nested(|r| r.affine_atom(variable, terms))?, Const(-1)))
        } else if self.sees("(") {
            self.nested(|r| r.parenthesised(|r| r.affine_sum(variable, terms)))
        } else {
            variable(self)
        }
    }
}

/// Writes an expression, in parentheses if it is a factor that needs them.
pub fn write_expr(
    f: &mut dyn fmt::Write,
    expr: &AffineExpr,
    is_factor: bool,
    variable: &dyn Fn(&AffineExpr) -> String,
) -> fmt::Result {
    let (kind, a, b) = match expr {
        Const(number) => return write!(f, "{number}"),
        Binary(kind, a, b) => (*kind, &**a, &**b),
        _ => return f.write_str(&variable(expr)),
    };
    let is_sum = |expr: &AffineExpr| matches!(expr, Binary(Add, ..));
    f.write_str(if is_factor { "(" } else { "" })?;
    if let Some((token, _)) = PRODUCTS.iter().find(|(_, product)| *product == kind) {
        if kind == Mul && *b == Const(-1) {
            f.write_str("-")?;
            write_expr(f, a, true, variable)?;
        } else {
            write_expr(f, a, true, variable)?;
            write!(f, " {token} ")?;
            write_expr(f, b, true, variable)?;
        }
    } else {
        write_expr(f, a, false, variable)?;
        let subtracted = match b {
            Const(number) if (-i64::MAX..0).contains(number) => Some(Const(-number)),
            Binary(Mul, _, factor) if matches!(**factor, Const(n) if (-i64::MAX..0).contains(&n)) => {
                Some(combine(Mul, b.clone(), Const(-1)))
            }
            _ => None,
        };
        f.write_str(if subtracted.is_some() { " - " } else { " + " })?;
        let b = subtracted.as_ref().unwrap_or(b);
        write_expr(f, b, is_sum(b), variable)?;
    }
    f.write_str(if is_factor { ")" } else { "" })
}

impl Display for AffineExpr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_expr(f, self, false, &|variable| match variable {
            Self::Dim(position) => format!("d{position}"),
            Self::Symbol(position) => format!("s{position}"),
            other => other.to_string(),
        })
    }
}

fn write_variables(f: &mut Formatter, map: &AffineMap) -> fmt::Result {
    write!(f, "({})", Commas((0..map.dims).map(AffineExpr::Dim)))?;
    if map.symbols > 0 {
        write!(f, "[{}]", Commas((0..map.symbols).map(AffineExpr::Symbol)))?;
    }
    Ok(())
}

impl Display for AffineMap {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_variables(f, self)?;
        write!(f, " -> ({})", Commas(&self.results))
    }
}

impl Display for AffineSet {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_variables(f, &self.map)?;
        let constraints = self.map.results.iter().zip(&self.is_equality);
        let constraints = constraints.map(|(expr, &is_equality)| {
            format!("{expr} {} 0", if is_equality { "==" } else { ">=" })
        });
        write!(f, " : ({})", Commas(constraints))
    }
}
