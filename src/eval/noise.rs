//! Runs in which each float op errs by as much as a right compiler may make it, in a random direction.
//! How far such runs stray from the exact one is the checker's tolerance.
//!
//! A compiler may regroup a sum or a product, so each is followed as a whole, and errs by the bound
//! that holds for any grouping. Where some grouping comes near overflow, the result is undefined.

use super::array::{Array, Cell};
use super::flags::Flags;
use super::scalar::Scalar;
use crate::Result;
use crate::ir::{Arith, FloatKind, Math, Op, OpKind};
use fastrand::Rng;
use rustc_hash::FxHashMap;

/// The latest results whose terms or factors are remembered. An older one counts as a single term.
const REMEMBERED: usize = 1 << 17;
/// The top 14 bits of signalling NaNs that no op makes. A serial number and an f64's upper half follow.
const BOXED: u64 = 0xFFF4 << 48;

/// Which ops may round otherwise than the interpreter does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tolerance {
    /// Those whose own `fastmath` flags say so.
    #[default]
    Exact,
    /// Also the `math` functions, which machine code takes from the C library.
    Library,
    /// All.
    FastMath,
}

/// Whether the op's own flags let it round otherwise.
pub fn is_fast(op: &Op) -> bool {
    Flags::of(op).may_round_otherwise
}

/// Whether it is a function whose float results a library only approximates.
pub fn is_approximate(kind: OpKind) -> bool {
    use Math::*;
    let OpKind::Math(function) = kind else { return false };
    !matches!(function, AbsF | CopySign | ClampF | Ceil | Floor | Round | RoundEven | Trunc | Fma)
}

/// One of the noisy runs. The first errs upwards throughout, and the second downwards.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub tolerance: Tolerance,
    pub nth: u64,
}

/// Applies scalar ops: exactly or, in a probe, with noise.
#[derive(Default)]
pub struct Arithmetic(Option<Box<Noise>>);

impl Arithmetic {
    pub fn new(probe: Option<Probe>) -> Self {
        Self(probe.map(|probe| Box::new(Noise::new(probe))))
    }

    pub fn apply(&mut self, scalar: &Scalar, operands: [Cell; 3], result: usize) -> Result<Cell> {
        match (&mut self.0, scalar.input.float) {
            (Some(noise), Some(kind)) => noise.apply(scalar, kind, operands, result),
            _ => scalar.apply(operands, result),
        }
    }

    pub fn binary(&mut self, scalar: &Scalar, a: Cell, b: Cell) -> Result<Cell> {
        self.apply(scalar, [a, b, Some(0)], 0)
    }

    /// Whether another probe could have gone otherwise.
    pub fn has_varied(&self) -> bool {
        self.0.as_ref().is_some_and(|noise| noise.has_varied)
    }

    /// Must be applied to whatever leaves the run.
    pub fn untag(&self, array: &mut Array) {
        if let (Some(_), Some(kind)) = (&self.0, array.element.part().float_kind()) {
            array.cells.iter_mut().flatten().for_each(|bits| *bits = untagged(kind, *bits));
        }
    }
}

/// Makes a result differ from every other, so that its chain can be looked up wherever it is moved.
/// An f64 has no spare bits unless it is short, as zeros, infinities and whole numbers are. Noise
/// makes the others distinct.
fn tagged(kind: FloatKind, bits: u64, serial: u64) -> u64 {
    match kind {
        FloatKind::F64 if bits << 32 == 0 => BOXED | serial << 46 >> 14 | bits >> 32,
        FloatKind::F64 => bits,
        _ => serial << 32 | bits,
    }
}

fn untagged(kind: FloatKind, bits: u64) -> u64 {
    match kind {
        FloatKind::F64 if bits >> 50 == BOXED >> 50 => bits << 32,
        FloatKind::F64 => bits,
        _ => bits & u64::from(u32::MAX),
    }
}

/// The precision and the range of a float type.
#[derive(Clone, Copy)]
pub struct Format {
    pub epsilon: f64,
    /// The least positive number, which is also the spacing of the subnormal ones.
    pub least: f64,
    pub largest: f64,
    /// Where the top eighth of the positive exponents begins. Beyond it, regrouping may overflow.
    pub limit: f64,
    /// The relative error of a good `exp` or `erf`. Narrow types have them computed in f32, and rounded once.
    pub function_error: f64,
}

impl Format {
    pub fn of(kind: FloatKind) -> Self {
        let (epsilon, least, largest, limit) = match kind {
            FloatKind::F16 => {
                use half::f16;
                (f16::EPSILON.into(), f16::MIN_POSITIVE_SUBNORMAL.into(), f16::MAX.into(), 14)
            }
            FloatKind::BF16 => {
                use half::bf16;
                (bf16::EPSILON.into(), bf16::MIN_POSITIVE_SUBNORMAL.into(), bf16::MAX.into(), 112)
            }
            FloatKind::F32 => (f32::EPSILON.into(), f32::from_bits(1).into(), f32::MAX.into(), 112),
            FloatKind::F64 => (f64::EPSILON, f64::from_bits(1), f64::MAX, 896),
        };
        let function_error = epsilon * if kind.width() < 32 { 1.0 } else { 4.0 };
        Self { epsilon, least, largest, function_error, limit: libm::scalbn(1.0, limit) }
    }

    fn least_normal(self) -> f64 {
        self.least / self.epsilon
    }
}

/// Sizes leave out what is zero or not finite.
#[derive(Clone, Copy)]
struct Sum {
    value: f64,
    terms: f64,
    /// Of the terms' sizes: their sum, and the root of the sum of their squares.
    size: f64,
    norm: f64,
    /// The largest power of two that divides every term.
    quantum: f64,
}

impl Sum {
    fn of(value: f64) -> Self {
        let (terms, size, quantum) = match is_ordinary(value) {
            true => (1.0, value.abs(), quantum(value)),
            false => (0.0, 0.0, f64::INFINITY),
        };
        Self { value, terms, size, norm: size, quantum }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            terms: self.terms + other.terms,
            size: self.size + other.size,
            norm: self.norm.hypot(other.norm),
            quantum: self.quantum.min(other.quantum),
        }
    }

    /// Whether no grouping rounds.
    fn is_exact(self, format: Format) -> bool {
        self.size * format.epsilon < 2.0 * self.quantum
    }
}

#[derive(Clone, Copy)]
struct Product {
    value: f64,
    factors: f64,
    /// The largest and the least size that a product of some of the factors has.
    high: f64,
    low: f64,
    is_exact: bool,
}

impl Product {
    fn of(value: f64) -> Self {
        let size = if is_ordinary(value) { value.abs() } else { 1.0 };
        Self { value, factors: 1.0, high: size.max(1.0), low: size.min(1.0), is_exact: true }
    }

    /// A product with many digits counts as rounded even if it is not: a factor may be a rounded reciprocal.
    fn times(self, other: Self, format: Format) -> Self {
        let value = self.value * other.value;
        let is_short = |x: f64| !is_ordinary(x) || x.abs() * format.epsilon.sqrt() < quantum(x);
        Self {
            value,
            factors: self.factors + other.factors,
            high: self.high * other.high,
            low: self.low * other.low,
            is_exact: self.is_exact
                && other.is_exact
                && [self.value, other.value, value].into_iter().all(is_short),
        }
    }
}

fn is_ordinary(value: f64) -> bool {
    value.is_finite() && value != 0.0
}

/// The value of the lowest bit that is set.
fn quantum(value: f64) -> f64 {
    let (size, bits) = (value.abs(), value.abs().to_bits());
    if bits << 12 == 0 { size } else { size - f64::from_bits(bits & (bits - 1)) }
}

/// How a value came about, without its noise.
#[derive(Clone, Copy)]
enum Chain {
    Sum(Sum),
    Product(Product),
}

#[derive(Clone, Copy)]
struct Operand {
    value: f64,
    chain: Option<Chain>,
}

impl Operand {
    fn plain(value: f64) -> Self {
        Self { value, chain: None }
    }

    fn negated(self) -> Self {
        let negate = |chain| match chain {
            Chain::Sum(sum) => Chain::Sum(Sum { value: -sum.value, ..sum }),
            Chain::Product(product) => Chain::Product(Product { value: -product.value, ..product }),
        };
        Self { value: -self.value, chain: self.chain.map(negate) }
    }

    fn terms(self) -> Sum {
        if let Some(Chain::Sum(sum)) = self.chain { sum } else { Sum::of(self.value) }
    }
}

struct Noise {
    probe: Probe,
    random: Rng,
    has_varied: bool,
    serial: u64,
    /// By tagged bits: the latest results, and those before them.
    chains: [FxHashMap<u64, Chain>; 2],
}

impl Noise {
    fn new(probe: Probe) -> Self {
        let random = Rng::with_seed(probe.nth);
        Self { probe, random, has_varied: false, serial: 0, chains: Default::default() }
    }

    fn apply(
        &mut self,
        scalar: &Scalar,
        kind: FloatKind,
        cells: [Cell; 3],
        result: usize,
    ) -> Result<Cell> {
        use {Arith::*, Math::*, OpKind::Arith as A, OpKind::Math as M};
        let mut bare = cells.map(|cell| cell.map(|bits| untagged(kind, bits)));
        if scalar.kind == M(FPowI) {
            bare[1] = cells[1];
        }
        let (Some(exact), [Some(a), Some(b), Some(c)]) = (scalar.apply(bare, result)?, cells)
        else {
            return Ok(None);
        };
        let is_free = scalar.flags.may_round_otherwise
            || match self.probe.tolerance {
                Tolerance::Exact => false,
                Tolerance::Library => matches!(scalar.kind, M(_)),
                Tolerance::FastMath => true,
            };
        let (format, x, y) = (Format::of(kind), self.operand(kind, a), self.operand(kind, b));
        let are_both_zeros = x.value == 0.0 && y.value == 0.0 && bare[0] != bare[1];
        let noisy = match scalar.kind {
            A(NegF) if x.chain.is_some() => Some(x.negated()),
            // The bits of a NaN are unspecified, and so is which of two zeros these give.
            A(Bitcast) if x.value.is_nan() => None,
            M(CopySign) if y.value.is_nan() => None,
            A(MaxNumF | MinNumF) if are_both_zeros => Some(Operand::plain(0.0 * self.draw())),
            _ if !is_free => return Ok(Some(exact)),
            A(MaximumF | MinimumF) if are_both_zeros => Some(Operand::plain(0.0 * self.draw())),
            A(AddF) => self.add(format, x, y),
            A(SubF) => self.add(format, x, y.negated()),
            A(MulF) => self.multiply(format, x, y),
            A(DivF) => self.divide(format, x, y),
            M(Fma) => {
                let z = self.operand(kind, c);
                self.multiply(format, x, y).and_then(|product| self.add(format, product, z))
            }
            function if is_approximate(function) && scalar.output.float.is_some() => {
                let argument = self.rounded(format, x);
                bare[0] = Some(kind.to_bits(self.scaled(argument, format.epsilon)));
                let underflow = if is_ordinary(argument) { format.least } else { 0.0 };
                let noisy =
                    |bits| self.inexact(kind.value_of(bits), format.function_error, underflow);
                scalar.apply(bare, result)?.map(noisy).map(Operand::plain)
            }
            _ => return Ok(Some(exact)),
        };
        self.has_varied |= noisy.is_none();
        Ok(noisy.map(|noisy| self.remember(kind, noisy)))
    }

    fn operand(&self, kind: FloatKind, bits: u64) -> Operand {
        let may_have_chain = bits >> 32 != 0;
        let chain = may_have_chain.then(|| self.chains.iter().find_map(|all| all.get(&bits)));
        Operand { value: kind.value_of(untagged(kind, bits)), chain: chain.flatten().copied() }
    }

    fn remember(&mut self, kind: FloatKind, Operand { value, chain }: Operand) -> u64 {
        let bits = kind.to_bits(value);
        let Some(chain) = chain.filter(|_| !value.is_nan()) else { return bits };
        if self.chains[0].len() == REMEMBERED {
            self.chains.swap(0, 1);
            self.chains[0].clear();
        }
        self.serial += 1;
        let bits = tagged(kind, bits, self.serial);
        self.chains[0].insert(bits, chain);
        bits
    }

    /// Between 1 and 2, of either sign.
    fn draw(&mut self) -> f64 {
        self.has_varied = true;
        match self.probe.nth {
            0 => 2.0,
            1 => -2.0,
            _ => (1.0 + self.random.f64()) * if self.random.bool() { 1.0 } else { -1.0 },
        }
    }

    /// It keeps its sign.
    fn scaled(&mut self, value: f64, error: f64) -> f64 {
        self.inexact(value, error, 0.0)
    }

    fn inexact(&mut self, value: f64, relative: f64, absolute: f64) -> f64 {
        let by = self.draw();
        let factor = 1.0 + by.abs() * relative;
        let size = if by > 0.0 { value.abs() * factor } else { value.abs() / factor };
        if value.is_finite() { (size + by * absolute).max(0.0).copysign(value) } else { value }
    }

    /// Each of the additions rounds a partial sum, which in an order that ignores the data seldom
    /// strays by more than twice the norm from what the terms come to.
    fn regrouped(&mut self, format: Format, sum: Sum) -> f64 {
        let error = (sum.terms - 1.0).max(0.0) * format.epsilon;
        if sum.value.abs() >= sum.size * (1.0 - format.epsilon) {
            return self.scaled(sum.value, error.min(1.0));
        }
        let partial = sum.size.min(sum.value.abs() + 2.0 * sum.norm);
        sum.value + self.draw() * sum.size.min(error * partial)
    }

    /// A factor or a function may be moved into a sum, whose terms then round even if they did not.
    fn rounded(&mut self, format: Format, x: Operand) -> f64 {
        match x.chain {
            Some(Chain::Sum(sum)) if sum.is_exact(format) => self.regrouped(format, sum),
            _ => x.value,
        }
    }

    /// Factoring turns `inf - inf` and `0 * inf` into an infinity.
    fn invalid(&mut self) -> Option<Operand> {
        Some(Operand::plain(f64::INFINITY * self.draw()))
    }

    fn add(&mut self, format: Format, x: Operand, y: Operand) -> Option<Operand> {
        let sum = x.terms().plus(y.terms());
        let value = match sum.value {
            _ if x.value.is_nan() || y.value.is_nan() => f64::NAN,
            _ if sum.size > format.limit => return None,
            value if value.is_nan() => return self.invalid(),
            0.0 if sum.is_exact(format) => 0.0 * self.draw(),
            value if sum.is_exact(format) => value,
            _ => self.regrouped(format, sum),
        };
        Some(Operand { value, chain: Some(Chain::Sum(sum)) })
    }

    fn multiply(&mut self, format: Format, x: Operand, y: Operand) -> Option<Operand> {
        let [a, b] = [x, y].map(|factor| match factor.chain {
            Some(Chain::Product(product)) => product,
            _ => Product::of(self.rounded(format, factor)),
        });
        let product = a.times(b, format);
        let may_underflow = product.low < format.least_normal();
        let value = match product.value {
            _ if a.value.is_nan() || b.value.is_nan() => f64::NAN,
            value if product.high > format.limit || may_underflow && !value.is_finite() => {
                return None;
            }
            value if value.is_nan() => return self.invalid(),
            0.0 if !may_underflow => 0.0 * self.draw(),
            value if product.is_exact && !may_underflow => value,
            value => {
                let lost = if may_underflow { format.least * product.high } else { 0.0 };
                self.inexact(value, (product.factors - 1.0) * format.epsilon, lost)
            }
        };
        Some(Operand { value, chain: Some(Chain::Product(product)) })
    }

    /// It may be a multiplication by the reciprocal. A quotient is not regrouped, since programs
    /// divide in order to stay in range.
    fn divide(&mut self, format: Format, x: Operand, y: Operand) -> Option<Operand> {
        let (x, y) = (self.rounded(format, x), self.rounded(format, y));
        let (dividend, divisor) = (Product::of(x), Product::of(y));
        let quotient = if is_ordinary(x) && is_ordinary(y) { (x / y).abs() } else { 0.0 };
        if dividend.high.max(quotient) > format.limit || divisor.low * format.largest < 2.0 {
            return None;
        }
        let is_subnormal = divisor.high * format.least_normal() > 1.0;
        let lost = match (is_ordinary(x) && is_ordinary(y), is_subnormal) {
            (false, _) => 0.0,
            (true, false) => format.least,
            (true, true) => format.least * dividend.high,
        };
        Some(Operand::plain(self.inexact(x / y, 2.0 * format.epsilon, lost)))
    }
}
