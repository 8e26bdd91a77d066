//! What each `arith` and `math` op does to one element, as a formula.

use super::terms::{Sort, Term, Terms, format_of};
use crate::eval::{Flags, Number, Scalar};
use crate::ir::{Arith, FloatKind, FloatPredicate, IntPredicate, Math, Op, OpKind, Rounding, Type};
use crate::{Error, Result};
use std::cell::RefCell;

/// What stands for floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Floats {
    /// Sums, products and quotients are unknown functions. What holds of those holds in IEEE arithmetic, and is quicker to show.
    Opaque,
    Ieee,
    Reals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub value: Term,
    pub is_defined: Term,
}

pub struct Scalars {
    pub terms: Terms,
    pub floats: Floats,
    /// What is true of the unknown functions that stand for ops.
    pub laws: RefCell<Vec<Term>>,
    /// Each holds where an op reads the bits of a NaN, which are unspecified.
    pub nans_read: RefCell<Vec<Term>>,
}

/// One op's result, and the conditions under which that is undefined, and under which the op traps.
pub(super) struct Applied {
    pub value: Term,
    pub undefined: Vec<Term>,
    pub traps: Vec<Term>,
}

impl From<Term> for Applied {
    fn from(value: Term) -> Self {
        Self { value, undefined: vec![], traps: vec![] }
    }
}

pub fn unsupported(op: &Op) -> Error {
    Error::undecided(format!("this `{}` has no encoding", op.kind.name()))
}

impl Scalars {
    pub fn new(floats: Floats) -> Self {
        Self {
            terms: Terms::default(),
            floats,
            laws: RefCell::default(),
            nans_read: RefCell::default(),
        }
    }

    pub fn sort(&self, ty: Type) -> Result<Sort> {
        match (ty.float_kind(), ty.width()) {
            (Some(_), _) if self.floats == Floats::Reals => Ok(Sort::Real),
            (Some(kind), _) => Ok(Sort::Float(kind)),
            (None, Some(width @ 1..=64)) => Ok(Sort::Bits(width)),
            _ => Err(Error::undecided(format!("the type {ty} has no encoding"))),
        }
    }

    pub fn defined(&self, value: Term) -> Cell {
        Cell { value, is_defined: self.terms.truth(true) }
    }

    pub fn undefined(&self, ty: Type) -> Result<Cell> {
        Ok(Cell { is_defined: self.terms.truth(false), ..self.constant(ty, 0)? })
    }

    pub fn constant(&self, ty: Type, bits: u64) -> Result<Cell> {
        let (Sort::Real, Some(kind)) = (self.sort(ty)?, ty.float_kind()) else {
            return Ok(self.defined(self.terms.constant(self.sort(ty)?, bits)));
        };
        if !kind.value_of(bits).is_finite() {
            return Err(Error::undecided(format!("{} is no real number", kind.value_of(bits))));
        }
        let float = self.terms.constant(Sort::Float(kind), bits);
        Ok(self.defined(self.terms.call(Sort::Real, "fp.to_real", &[float])))
    }

    pub fn choose(&self, condition: Term, then: Cell, otherwise: Cell) -> Cell {
        let value = self.terms.choose(condition, then.value, otherwise.value);
        Cell {
            value,
            is_defined: self.terms.choose(condition, then.is_defined, otherwise.is_defined),
        }
    }

    pub fn is_set(&self, flag: Term) -> Term {
        self.terms.equal(flag, self.terms.constant(Sort::Bits(1), 1))
    }

    fn flag(&self, holds: Term) -> Term {
        let [unset, set] = [0, 1].map(|bit| self.terms.constant(Sort::Bits(1), bit));
        self.terms.choose(holds, set, unset)
    }

    /// The op's `nth` result for these elements, and the condition under which it traps.
    pub fn apply(&self, op: &Op, cells: &[Cell], nth: usize) -> Result<(Cell, Term)> {
        let t = &self.terms;
        let known =
            |cell: &Cell| t.as_constant(cell.value).filter(|_| cell.is_defined == t.truth(true));
        if let Some(bits) = cells.iter().map(known).collect::<Option<Vec<_>>>()
            && op
                .operands
                .iter()
                .chain(&op.results)
                .all(|it| it.ty().element().is_index() || it.ty().element().is_integer())
            && let Ok(Some(bits)) =
                Scalar::of(op)?.apply([0, 1, 2].map(|at| bits.get(at).copied().or(Some(0))), nth)
        {
            return Ok((self.constant(op.results[nth].ty().element(), bits)?, t.truth(false)));
        }
        self.encode(op, cells, nth)
    }

    /// The same, with nothing left to the interpreter.
    pub(super) fn encode(&self, op: &Op, cells: &[Cell], nth: usize) -> Result<(Cell, Term)> {
        let (t, flags) = (&self.terms, Flags::of(op));
        let (input, output) = (op.operands[0].ty().element(), op.results[nth].ty().element());
        let values: Vec<Term> = cells.iter().map(|cell| cell.value).collect();
        if let (true, &[condition, then, otherwise]) = (op.is(Arith::Select), cells) {
            let chosen = self.choose(self.is_set(condition.value), then, otherwise);
            let is_defined = t.all([condition.is_defined, chosen.is_defined]);
            return Ok((Cell { is_defined, ..chosen }, t.truth(false)));
        }
        let Applied { value, mut undefined, mut traps } = match input.float_kind() {
            Some(_) if self.floats == Floats::Reals => self.real(op, &values, output)?.into(),
            Some(kind) => self.float(op, &values, kind, output)?,
            None => self.integer(op, &values, output, nth)?,
        };
        for &float in
            values.iter().chain([&value]).filter(|&&it| matches!(t.sort(it), Sort::Float(_)))
        {
            undefined.extend(flags.no_nans.then(|| t.test("fp.isNaN", &[float])));
            undefined.extend(flags.no_infinities.then(|| t.test("fp.isInfinite", &[float])));
        }
        let given = t.all(cells.iter().map(|cell| cell.is_defined));
        if let (false, Some(divisor)) = (traps.is_empty(), cells.get(1)) {
            let is_zero = t.equal(divisor.value, t.constant(t.sort(divisor.value), 0));
            traps = vec![t.not(divisor.is_defined), is_zero, t.all([given, t.any(traps)])];
        }
        Ok((Cell { value, is_defined: t.all([given, t.not(t.any(undefined))]) }, t.any(traps)))
    }

    /// Extends or truncates an integer.
    pub fn resized(&self, value: Term, width: u32, is_signed: bool) -> Term {
        let Sort::Bits(own) = self.terms.sort(value) else { return value };
        let function = match width.checked_sub(own) {
            Some(0) => return value,
            Some(more) => format!("(_ {}_extend {more})", if is_signed { "sign" } else { "zero" }),
            None => format!("(_ extract {} 0)", width - 1),
        };
        self.terms.call(Sort::Bits(width), function, &[value])
    }

    /// Whether this function of integers has a result that does not fit their width.
    pub fn wraps(
        &self,
        function: &'static str,
        operands: [Term; 2],
        width: u32,
        is_signed: bool,
    ) -> Term {
        let wide = if ["bvadd", "bvsub"].contains(&function) { width + 1 } else { 2 * width };
        let exact =
            self.terms.apply(function, &operands.map(|it| self.resized(it, wide, is_signed)));
        self.terms
            .differ(exact, self.resized(self.terms.apply(function, &operands), wide, is_signed))
    }

    fn integer(&self, op: &Op, values: &[Term], output: Type, nth: usize) -> Result<Applied> {
        use Arith::*;
        let (t, flags) = (&self.terms, Flags::of(op));
        let (a, b) = (values[0], values[values.len() - 1]);
        let [width, result] =
            [op.operands[0].ty().element(), output].map(|ty| Number::of(ty).map(|it| it.width));
        let (width, result) = (width?, result?);
        let number = |bits: u64| t.constant(Sort::Bits(width), bits);
        let (zero, of) = (number(0), |function| t.apply(function, &[a, b]));
        let is_negative = |value| t.test("bvslt", &[value, zero]);
        let bit = |at: u32| t.call(Sort::Bits(1), format!("(_ extract {at} {at})"), &[a]);
        let zeros_before = |bits: &mut dyn Iterator<Item = (u32, u32)>| {
            bits.fold(number(width.into()), |rest, (at, count)| {
                t.choose(self.is_set(bit(at)), number(count.into()), rest)
            })
        };
        let kind = match op.kind {
            OpKind::Arith(kind) => kind,
            OpKind::Math(function) => {
                return Ok(match function {
                    Math::AbsI => t.choose(is_negative(a), t.apply("bvneg", &[a]), a),
                    Math::Ctlz => zeros_before(&mut (0..width).zip((0..width).rev())),
                    Math::Cttz => zeros_before(&mut (0..width).zip(0..width).rev()),
                    Math::Ctpop => (0..width).fold(zero, |sum, at| {
                        t.apply("bvadd", &[sum, self.resized(bit(at), width, false)])
                    }),
                    _ => return Err(unsupported(op)),
                }
                .into());
            }
            _ => return Err(unsupported(op)),
        };
        let (mut undefined, mut traps) = (vec![], vec![]);
        let promised = [(flags.no_signed_wrap, true), (flags.no_unsigned_wrap, false)];
        let promised = promised
            .into_iter()
            .filter_map(|(is_promised, is_signed)| is_promised.then_some(is_signed));
        match kind {
            DivSI | CeilDivSI | FloorDivSI | RemSI => {
                traps.push(
                    t.all([t.equal(a, number(1 << (width - 1))), t.equal(b, number(u64::MAX))]),
                );
            }
            DivUI | CeilDivUI | RemUI => traps.push(t.equal(b, zero)),
            ShLI | ShRSI | ShRUI => {
                undefined.push(t.test("bvugt", &[b, number(u64::from(width) - 1)]))
            }
            ExtUI | IndexCastUI | UIToFP if flags.non_negative => undefined.push(is_negative(a)),
            _ => {}
        }
        let is_inexact = |remainder| t.differ(of(remainder), zero);
        undefined.extend(match kind {
            DivSI if flags.exact => Some(is_inexact("bvsrem")),
            DivUI if flags.exact => Some(is_inexact("bvurem")),
            ShRSI | ShRUI if flags.exact => Some(t.differ(a, t.apply("bvshl", &[of("bvlshr"), b]))),
            _ => None,
        });
        let stepped = |quotient, step, when| {
            t.choose(when, t.apply("bvadd", &[of(quotient), number(step)]), of(quotient))
        };
        let have_one_sign = || t.equal(is_negative(a), is_negative(b));
        let value = match kind {
            AddI | SubI | MulI | ShLI => {
                let (function, operands) = match kind {
                    AddI => ("bvadd", [a.min(b), a.max(b)]),
                    MulI => ("bvmul", [a.min(b), a.max(b)]),
                    SubI => ("bvsub", [a, b]),
                    _ => ("bvshl", [a, b]),
                };
                undefined.extend(
                    promised.map(|is_signed| self.wraps(function, operands, width, is_signed)),
                );
                t.apply(function, &operands)
            }
            TruncI => {
                let narrow = self.resized(a, result, false);
                undefined.extend(
                    promised.map(|is_signed| t.differ(a, self.resized(narrow, width, is_signed))),
                );
                narrow
            }
            DivSI => of("bvsdiv"),
            DivUI => of("bvudiv"),
            CeilDivSI => stepped("bvsdiv", 1, t.all([is_inexact("bvsrem"), have_one_sign()])),
            FloorDivSI => {
                stepped("bvsdiv", u64::MAX, t.all([is_inexact("bvsrem"), t.not(have_one_sign())]))
            }
            CeilDivUI => stepped("bvudiv", 1, is_inexact("bvurem")),
            RemSI => of("bvsrem"),
            RemUI => of("bvurem"),
            AndI => of("bvand"),
            OrI => of("bvor"),
            XOrI => of("bvxor"),
            ShRSI => of("bvashr"),
            ShRUI => of("bvlshr"),
            MaxSI => t.choose(t.test("bvslt", &[a, b]), b, a),
            MaxUI => t.choose(t.test("bvult", &[a, b]), b, a),
            MinSI => t.choose(t.test("bvslt", &[a, b]), a, b),
            MinUI => t.choose(t.test("bvult", &[a, b]), a, b),
            AddUIExtended | MulSIExtended | MulUIExtended => {
                let wide = [a, b].map(|it| self.resized(it, 2 * width, kind == MulSIExtended));
                let whole = t.apply(if kind == AddUIExtended { "bvadd" } else { "bvmul" }, &wide);
                let low = width * nth as u32;
                t.call(
                    Sort::Bits(result),
                    format!("(_ extract {} {low})", low + result - 1),
                    &[whole],
                )
            }
            CmpI => self.flag(
                match op.int("predicate").and_then(|it| IntPredicate::from_repr(it as usize)) {
                    Some(IntPredicate::Eq) => t.equal(a, b),
                    Some(IntPredicate::Ne) => t.differ(a, b),
                    Some(order) => t.call(Sort::Bool, format!("bv{order}"), &[a, b]),
                    None => return Err(unsupported(op)),
                },
            ),
            ExtSI | IndexCast => self.resized(a, result, true),
            ExtUI | IndexCastUI => self.resized(a, result, false),
            Bitcast | SIToFP | UIToFP => match (self.sort(output)?, kind) {
                (Sort::Bits(_), _) => a,
                (sort @ Sort::Float(to), Bitcast) => {
                    t.call(sort, format!("(_ to_fp {})", format_of(to)), &[a])
                }
                (Sort::Float(to), _) => {
                    // As in the interpreter, a narrow float is rounded from an f32.
                    let first = if to == FloatKind::F64 { to } else { FloatKind::F32 };
                    let function = if kind == SIToFP { "to_fp" } else { "to_fp_unsigned" };
                    let function = format!("(_ {function} {}) RNE", format_of(first));
                    self.converted(t.call(Sort::Float(first), function, &[a]), to, "RNE")
                }
                (sort, _) => t.unknown(sort, &format!("{} {output}", op.kind.name()), &[a]),
            },
            _ => return Err(unsupported(op)),
        };
        Ok(Applied { value, undefined, traps })
    }

    fn converted(&self, value: Term, to: FloatKind, rounding: &str) -> Term {
        match self.terms.sort(value) == Sort::Float(to) {
            true => value,
            false => self.terms.call(
                Sort::Float(to),
                format!("(_ to_fp {}) {rounding}", format_of(to)),
                &[value],
            ),
        }
    }

    fn rounded(&self, function: &'static str, operands: &[Term]) -> Term {
        let t = &self.terms;
        let Sort::Float(kind) = t.sort(operands[0]) else { return t.apply(function, operands) };
        let (mut operands, sort) = (operands.to_vec(), Sort::Float(kind));
        let unit = match function {
            "fp.add RNE" => Some(-0.0),
            "fp.mul RNE" => Some(1.0),
            _ => None,
        };
        if let Some(unit) = unit.map(|unit| t.constant(sort, kind.to_bits(unit))) {
            if let Some(at) = operands.iter().position(|&it| it == unit) {
                return operands[1 - at];
            }
            operands.sort_unstable();
        }
        if self.floats == Floats::Ieee {
            return t.apply(function, &operands);
        }
        let value = t.unknown(sort, function, &operands);
        let commuted =
            unit.map(|_| t.equal(value, t.unknown(sort, function, &[operands[1], operands[0]])));
        self.laws.borrow_mut().extend(commuted);
        value
    }

    fn float(&self, op: &Op, values: &[Term], kind: FloatKind, output: Type) -> Result<Applied> {
        use Arith::*;
        let (t, sort) = (&self.terms, Sort::Float(kind));
        let (x, y) = (values[0], values[values.len().min(2) - 1]);
        let number = |value: f64| t.constant(sort, kind.to_bits(value));
        let is_nan = |value| t.test("fp.isNaN", &[value]);
        let is_negative = |value| t.test("fp.isNegative", &[value]);
        // The negative zero comes first.
        let precedes = |a, b| {
            t.any([t.test("fp.lt", &[a, b]), t.all([is_negative(a), t.not(is_negative(b))])])
        };
        let (most, least) =
            (|a, b| t.choose(precedes(a, b), b, a), |a, b| t.choose(precedes(a, b), a, b));
        let unless_nan =
            |value| t.choose(t.any(values.iter().map(|&it| is_nan(it))), number(f64::NAN), value);
        let ignoring_nan = |value| t.choose(is_nan(x), y, t.choose(is_nan(y), x, value));
        let mut undefined = vec![];
        let value = match op.kind {
            OpKind::Arith(AddF) => self.rounded("fp.add RNE", values),
            OpKind::Arith(SubF) => self.rounded("fp.add RNE", &[x, t.apply("fp.neg", &[y])]),
            OpKind::Arith(MulF) => self.rounded("fp.mul RNE", values),
            OpKind::Arith(DivF) => self.rounded("fp.div RNE", values),
            OpKind::Arith(NegF) => t.apply("fp.neg", values),
            OpKind::Arith(MaximumF) => unless_nan(most(x, y)),
            OpKind::Arith(MinimumF) => unless_nan(least(x, y)),
            OpKind::Arith(MaxNumF) => ignoring_nan(most(x, y)),
            OpKind::Arith(MinNumF) => ignoring_nan(least(x, y)),
            OpKind::Arith(ExtF | TruncF) => {
                let rounding = match Rounding::of(op) {
                    Rounding::ToNearestEven => "RNE",
                    Rounding::Downward => "RTN",
                    Rounding::Upward => "RTP",
                    Rounding::TowardZero => "RTZ",
                    Rounding::ToNearestAway => "RNA",
                };
                self.converted(x, output.float_kind().ok_or_else(|| unsupported(op))?, rounding)
            }
            OpKind::Arith(Bitcast) if output.float_kind() == Some(kind) => x,
            OpKind::Arith(Bitcast) => {
                self.nans_read.borrow_mut().push(is_nan(x));
                let bits = t.call(Sort::Bits(kind.width()), "fp.to_ieee_bv", &[x]);
                let as_float =
                    |to| t.call(Sort::Float(to), format!("(_ to_fp {})", format_of(to)), &[bits]);
                output.float_kind().map_or(bits, as_float)
            }
            OpKind::Arith(cast @ (FPToSI | FPToUI)) => {
                let (width, is_signed) = (Number::of(output)?.width, cast == FPToSI);
                let whole =
                    t.apply("fp.roundToIntegral RTZ", &[self.converted(x, FloatKind::F64, "RNE")]);
                let end = 2_f64.powi(width as i32 - i32::from(is_signed));
                let [start, end] = [if is_signed { -end } else { 0.0 }, end]
                    .map(|it| t.constant(t.sort(whole), it.to_bits()));
                undefined.push(t.not(
                    t.all([t.test("fp.leq", &[start, whole]), t.test("fp.lt", &[whole, end])]),
                ));
                let function =
                    format!("(_ fp.to_{}bv {width}) RTZ", if is_signed { 's' } else { 'u' });
                t.call(Sort::Bits(width), function, &[x])
            }
            OpKind::Arith(CmpF) => {
                self.compared(op, x, y, ["fp.lt", "fp.eq"], t.any([is_nan(x), is_nan(y)]))?
            }
            OpKind::Math(Math::IsNaN) => self.flag(is_nan(x)),
            OpKind::Math(Math::IsInf) => self.flag(t.test("fp.isInfinite", values)),
            OpKind::Math(Math::IsFinite) => {
                self.flag(t.not(t.any([is_nan(x), t.test("fp.isInfinite", values)])))
            }
            OpKind::Math(Math::IsNormal) => self.flag(t.test("fp.isNormal", values)),
            OpKind::Math(Math::AbsF) => t.apply("fp.abs", values),
            OpKind::Math(Math::CopySign) => {
                self.nans_read.borrow_mut().push(is_nan(y));
                let size = t.apply("fp.abs", &[x]);
                t.choose(is_negative(y), t.apply("fp.neg", &[size]), size)
            }
            OpKind::Math(Math::Fma) => self.rounded("fp.fma RNE", values),
            OpKind::Math(Math::ClampF) => {
                undefined.push(t.test("fp.gt", &values[1..]));
                unless_nan(most(least(x, values[2]), y))
            }
            OpKind::Math(Math::Sqrt) => self.rounded("fp.sqrt RNE", values),
            OpKind::Math(Math::Rsqrt) => {
                self.rounded("fp.div RNE", &[number(1.0), self.rounded("fp.sqrt RNE", values)])
            }
            OpKind::Math(Math::Ceil) => t.apply("fp.roundToIntegral RTP", values),
            OpKind::Math(Math::Floor) => t.apply("fp.roundToIntegral RTN", values),
            OpKind::Math(Math::Round) => t.apply("fp.roundToIntegral RNA", values),
            OpKind::Math(Math::RoundEven) => t.apply("fp.roundToIntegral RNE", values),
            OpKind::Math(Math::Trunc) => t.apply("fp.roundToIntegral RTZ", values),
            OpKind::Math(Math::FPowI)
                if let Some(power) =
                    self.power(op, x, y, number(1.0), ["fp.mul RNE", "fp.div RNE"]) =>
            {
                power
            }
            _ => self.library_function(op, values, output)?,
        };
        Ok(Applied { value, undefined, traps: vec![] })
    }

    /// Nothing is known of it but that it is a function.
    fn library_function(&self, op: &Op, values: &[Term], output: Type) -> Result<Term> {
        match op.results.len() {
            1 => Ok(self.terms.unknown(
                self.sort(output)?,
                &format!("{} {output}", op.kind.name()),
                values,
            )),
            _ => Err(unsupported(op)),
        }
    }

    /// By squarings and products, if the exponent is a constant.
    fn power(
        &self,
        op: &Op,
        base: Term,
        exponent: Term,
        one: Term,
        [times, over]: [&'static str; 2],
    ) -> Option<Term> {
        let exponent = Number::of(op.operands[1].ty().element())
            .ok()?
            .signed(self.terms.as_constant(exponent)?);
        let (mut product, mut square, mut rest) = (one, base, exponent.unsigned_abs());
        while rest > 0 {
            product = if rest & 1 == 1 { self.rounded(times, &[product, square]) } else { product };
            (square, rest) = (self.rounded(times, &[square, square]), rest >> 1);
        }
        Some(if exponent < 0 { self.rounded(over, &[one, product]) } else { product })
    }

    fn compared(
        &self,
        op: &Op,
        x: Term,
        y: Term,
        [less, equal]: [&'static str; 2],
        is_unordered: Term,
    ) -> Result<Term> {
        use FloatPredicate::*;
        let t = &self.terms;
        let predicate = op.int("predicate").and_then(|it| FloatPredicate::from_repr(it as usize));
        let predicate = predicate.ok_or_else(|| unsupported(op))?;
        let outcomes = [
            (
                t.test(less, &[x, y]),
                matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True),
            ),
            (
                t.test(equal, &[x, y]),
                matches!(predicate, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True),
            ),
            (
                t.test(less, &[y, x]),
                matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True),
            ),
            (is_unordered, matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True)),
        ];
        Ok(self.flag(
            t.any(outcomes.into_iter().filter_map(|(outcome, counts)| counts.then_some(outcome))),
        ))
    }

    fn real(&self, op: &Op, values: &[Term], output: Type) -> Result<Term> {
        use Arith::*;
        let (t, input) = (&self.terms, op.operands[0].ty().element());
        let (x, y) = (values[0], values[values.len().min(2) - 1]);
        let [zero, one] = ["0.0", "1.0"].map(|number| t.call(Sort::Real, number, &[]));
        Ok(match op.kind {
            OpKind::Arith(AddF) => t.apply("+", values),
            OpKind::Arith(SubF | NegF) => t.apply("-", values),
            OpKind::Arith(MulF) => t.apply("*", values),
            OpKind::Arith(DivF) => t.apply("*", &[x, t.apply("/", &[one, y])]),
            OpKind::Arith(MaximumF | MaxNumF) => t.choose(t.test("<", values), y, x),
            OpKind::Arith(MinimumF | MinNumF) => t.choose(t.test("<", values), x, y),
            OpKind::Arith(ExtF | TruncF) => x,
            OpKind::Arith(CmpF) => self.compared(op, x, y, ["<", "="], t.truth(false))?,
            OpKind::Math(Math::AbsF) => t.choose(t.test("<", &[x, zero]), t.apply("-", values), x),
            OpKind::Math(Math::Fma) => t.apply("+", &[t.apply("*", &[x, y]), values[2]]),
            OpKind::Math(Math::FPowI)
                if let Some(power) = self.power(op, x, y, one, ["*", "/"]) =>
            {
                power
            }
            // These may give an undefined element, or tell of the format.
            OpKind::Arith(FPToSI | FPToUI | Bitcast)
            | OpKind::Math(Math::ClampF | Math::IsNormal) => {
                return Err(Error::undecided(format!(
                    "`{}` of {input} has no meaning over the reals",
                    op.kind.name()
                )));
            }
            _ => self.library_function(op, values, output)?,
        })
    }
}
