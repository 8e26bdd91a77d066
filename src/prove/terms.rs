//! Formulas without quantifiers. Equal terms are shared, and what is constant is folded.

use super::sexp::Sexp;
use crate::ir::FloatKind;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Bits(u32),
    Float(FloatKind),
    Real,
}

pub const INDEX: Sort = Sort::Bits(64);

/// The bits of the exponent and of the significand.
pub fn format_of(kind: FloatKind) -> &'static str {
    match kind {
        FloatKind::BF16 => "8 8",
        FloatKind::F16 => "5 11",
        FloatKind::F32 => "8 24",
        FloatKind::F64 => "11 53",
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool | Self::Real => write!(f, "{self:?}"),
            Self::Bits(width) => write!(f, "(_ BitVec {width})"),
            Self::Float(kind) => write!(f, "(_ FloatingPoint {})", format_of(*kind)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(usize);

#[derive(PartialEq, Eq, Hash)]
enum Node {
    /// The bits of a truth value, an integer or a float.
    Constant(u64),
    Call(Cow<'static, str>, Vec<Term>),
}

#[derive(Default)]
pub struct Terms {
    nodes: RefCell<IndexSet<(Sort, Node), FxBuildHasher>>,
    declarations: RefCell<IndexSet<String>>,
}

impl Terms {
    fn add_node(&self, sort: Sort, node: Node) -> Term {
        Term(self.nodes.borrow_mut().insert_full((sort, node)).0)
    }

    pub fn count(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes.borrow()[term.0].0
    }

    /// Not of the reals.
    pub fn constant(&self, sort: Sort, bits: u64) -> Term {
        let mask = if let Sort::Bits(width @ ..64) = sort { (1 << width) - 1 } else { u64::MAX };
        self.add_node(sort, Node::Constant(bits & mask))
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        match self.nodes.borrow()[term.0].1 {
            Node::Constant(bits) => Some(bits),
            Node::Call(..) => None,
        }
    }

    pub fn truth(&self, holds: bool) -> Term {
        self.constant(Sort::Bool, holds.into())
    }

    pub fn index(&self, number: i64) -> Term {
        self.constant(INDEX, number as u64)
    }

    pub fn as_index(&self, term: Term) -> Option<i64> {
        self.as_constant(term).map(|bits| bits as i64)
    }

    /// `function` may end in fixed arguments, as `fp.add RNE` does.
    pub fn call(
        &self,
        sort: Sort,
        function: impl Into<Cow<'static, str>>,
        arguments: &[Term],
    ) -> Term {
        self.add_node(sort, Node::Call(function.into(), arguments.to_vec()))
    }

    /// A call whose result has the sort of its first argument.
    pub fn apply(&self, function: &'static str, arguments: &[Term]) -> Term {
        self.call(self.sort(arguments[0]), function, arguments)
    }

    pub fn test(&self, function: &'static str, arguments: &[Term]) -> Term {
        self.call(Sort::Bool, function, arguments)
    }

    /// A function of which nothing is known, or with no arguments a variable.
    pub fn unknown(&self, sort: Sort, name: &str, arguments: &[Term]) -> Term {
        let sorts: String = arguments.iter().map(|&it| format!("{} ", self.sort(it))).collect();
        let name = format!("|{name}: {sorts}{sort}|");
        self.declarations.borrow_mut().insert(format!("(declare-fun {name} ({sorts}) {sort})\n"));
        self.call(sort, name, arguments)
    }

    pub fn not(&self, term: Term) -> Term {
        self.as_constant(term).map_or_else(|| self.test("not", &[term]), |it| self.truth(it == 0))
    }

    fn junction(
        &self,
        name: &'static str,
        unit: bool,
        terms: impl IntoIterator<Item = Term>,
    ) -> Term {
        let (unit, zero) = (self.truth(unit), self.truth(!unit));
        let mut terms: Vec<Term> = terms.into_iter().filter(|&term| term != unit).collect();
        terms.sort_unstable();
        terms.dedup();
        match terms[..] {
            [] => unit,
            [only] => only,
            _ if terms.contains(&zero) => zero,
            _ => self.test(name, &terms),
        }
    }

    pub fn all(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.junction("and", true, terms)
    }

    pub fn any(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.junction("or", false, terms)
    }

    pub fn choose(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        match self.as_constant(condition) {
            Some(0) => otherwise,
            None if then != otherwise => {
                self.call(self.sort(then), "ite", &[condition, then, otherwise])
            }
            _ => then,
        }
    }

    /// Of floats: the same bits, where any NaN stands for any other.
    pub fn equal(&self, a: Term, b: Term) -> Term {
        let is_folded = !matches!(self.sort(a), Sort::Float(_));
        match self.as_constant(a).and(self.as_constant(b)) {
            _ if a == b => self.truth(true),
            Some(_) if is_folded => self.truth(false),
            _ if let Some(rest) = self.uncancelled(a, b) => rest,
            _ => self.test("=", &[a.min(b), a.max(b)]),
        }
    }

    /// The equation of two real sums, without the terms that they share. z3 is slow to find those among thousands.
    fn uncancelled(&self, a: Term, b: Term) -> Option<Term> {
        (self.sort(a) == Sort::Real).then_some(())?;
        let (mut weights, mut sides) = (BTreeMap::from([(a, 1_i64), (b, -1)]), [vec![], vec![]]);
        // A term is younger than its operands, so its weight is whole by the time that it is taken.
        while let Some((term, weight)) = weights.pop_last() {
            match &self.nodes.borrow()[term.0].1 {
                _ if weight == 0 => {}
                Node::Call(function, operands) if function == "+" || function == "-" => {
                    for (nth, &operand) in operands.iter().enumerate() {
                        let is_negated = function == "-" && nth + 1 == operands.len();
                        let sum = weights.entry(operand).or_default();
                        *sum = sum.checked_add(weight.checked_mul(if is_negated {
                            -1
                        } else {
                            1
                        })?)?;
                    }
                }
                _ => sides[usize::from(weight < 0)].push((term, weight.unsigned_abs())),
            }
        }
        if sides.iter().all(Vec::is_empty) {
            return Some(self.truth(true));
        }
        let number = |count: u64| self.call(Sort::Real, format!("{count}.0"), &[]);
        let sum = |side: Vec<(Term, u64)>| {
            let terms =
                side.into_iter().map(|(term, count)| self.apply("*", &[number(count), term]));
            self.apply("+", &Vec::from_iter(terms.chain([number(0)])))
        };
        Some(self.test("=", &sides.map(sum)))
    }

    pub fn differ(&self, a: Term, b: Term) -> Term {
        self.not(self.equal(a, b))
    }

    /// This and the next four take indices, which wrap.
    pub fn plus(&self, a: Term, b: Term) -> Term {
        match (self.as_index(a), self.as_index(b)) {
            (Some(a), Some(b)) => self.index(a.wrapping_add(b)),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.apply("bvadd", &[a.min(b), a.max(b)]),
        }
    }

    pub fn minus(&self, a: Term, b: Term) -> Term {
        self.plus(a, self.times(b, self.index(-1)))
    }

    pub fn times(&self, a: Term, b: Term) -> Term {
        match (self.as_index(a), self.as_index(b)) {
            (Some(a), Some(b)) => self.index(a.wrapping_mul(b)),
            (Some(1), _) | (_, Some(0)) => b,
            (_, Some(1)) | (Some(0), _) => a,
            _ => self.apply("bvmul", &[a.min(b), a.max(b)]),
        }
    }

    pub fn below(&self, a: Term, b: Term) -> Term {
        match self.as_index(a).zip(self.as_index(b)) {
            Some((a, b)) => self.truth(a < b),
            None => self.test("bvslt", &[a, b]),
        }
    }

    /// The quotient and the remainder, where neither operand is negative.
    pub fn divide(&self, a: Term, b: Term) -> (Term, Term) {
        match (self.as_constant(a), self.as_constant(b)) {
            (_, Some(1)) => (a, self.index(0)),
            (Some(a), Some(b @ 1..)) => (self.constant(INDEX, a / b), self.constant(INDEX, a % b)),
            _ => (self.apply("bvudiv", &[a, b]), self.apply("bvurem", &[a, b])),
        }
    }

    pub fn is_negative(&self, index: Term) -> Term {
        self.below(index, self.index(0))
    }

    pub fn is_within(&self, point: &[Term], sizes: &[Term]) -> Term {
        let fits = |(&at, &size)| [self.not(self.is_negative(at)), self.below(at, size)];
        self.all(point.iter().zip(sizes).flat_map(fits))
    }

    pub fn are_equal(&self, a: &[Term], b: &[Term]) -> Term {
        self.all(
            a.iter()
                .zip(b)
                .map(|(&a, &b)| self.equal(a, b))
                .chain([self.truth(a.len() == b.len())]),
        )
    }

    /// Asks whether a claim can hold and, if so, for the values of `wanted`.
    pub fn script(&self, claim: Term, wanted: &[Term]) -> String {
        let nodes = self.nodes.borrow();
        let under = |roots: &[Term]| {
            let mut is_used = vec![false; nodes.len()];
            roots.iter().for_each(|term| is_used[term.0] = true);
            for (nth, (_, node)) in nodes.iter().enumerate().rev() {
                if let (true, Node::Call(_, arguments)) = (is_used[nth], node) {
                    arguments.iter().for_each(|term| is_used[term.0] = true);
                }
            }
            is_used
        };
        // z3 walks each definition whole, so a long chain is bound by `let`.
        let (is_named, is_claimed) = (under(wanted), under(&[claim]));
        let (mut bindings, mut depth) = (String::new(), 0);
        let names =
            |terms: &[Term]| terms.iter().map(|it| format!(" t{}", it.0)).collect::<String>();
        let mut script: String = self.declarations.borrow().iter().map(String::as_str).collect();
        for (nth, (sort, node)) in
            nodes.iter().enumerate().filter(|(nth, _)| is_named[*nth] || is_claimed[*nth])
        {
            let value = match (node, sort) {
                (Node::Constant(bits), Sort::Bits(width)) => format!("(_ bv{bits} {width})"),
                (Node::Constant(bits), &Sort::Float(kind)) => {
                    format!("((_ to_fp {}) (_ bv{bits} {}))", format_of(kind), kind.width())
                }
                (Node::Constant(bits), _) => (*bits != 0).to_string(),
                (Node::Call(name, arguments), _) if arguments.is_empty() => name.to_string(),
                (Node::Call(function, arguments), _) => format!("({function}{})", names(arguments)),
            };
            depth += usize::from(!is_named[nth]);
            _ = match is_named[nth] {
                true => writeln!(script, "(define-const t{nth} {sort} {value})"),
                false => writeln!(bindings, "(let ((t{nth} {value}))"),
            };
        }
        _ = writeln!(script, "(assert {bindings} t{}{})\n(check-sat)", claim.0, ")".repeat(depth));
        if !wanted.is_empty() {
            _ = writeln!(script, "(get-value ({}))", names(wanted));
        }
        script
    }
}

/// A value of the solver's as the bits of a truth value, an integer, or else a float of that kind.
pub fn bits_of(value: &Sexp, kind: Option<FloatKind>) -> Option<u64> {
    let digits = |value: &Sexp| {
        let (radix, digits) = value.word().split_at_checked(2)?;
        let each = match radix {
            "#b" => 1,
            "#x" => 4,
            _ => return None,
        };
        Some((u64::from_str_radix(digits, 1 << each).ok()?, digits.len() as u32 * each))
    };
    match (value.word(), value.items()) {
        (truth @ ("true" | "false"), _) => Some((truth == "true").into()),
        (_, [head, fields @ ..]) if head.word() == "fp" => {
            fields.iter().try_fold(0, |bits, it| digits(it).map(|(low, width)| bits << width | low))
        }
        (_, [head, special, ..]) if head.word() == "_" => Some(
            kind?.to_bits(special.word().replace("zero", "0").replace("oo", "inf").parse().ok()?),
        ),
        (_, [_minus, size]) => Some(kind?.to_bits(-kind?.value_of(bits_of(size, kind)?))),
        (word, _) => digits(value)
            .map(|(bits, _)| bits)
            .or_else(|| Some(kind?.to_bits(word.trim_end_matches('?').parse().ok()?))),
    }
}
