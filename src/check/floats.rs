//! The kinds of contents that float arguments get, over the whole range of their types.

use crate::eval::{Cell, Format};
use crate::ir::FloatKind;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// Between -2 and 2.
    Plain,
    /// Plain, but for so many of the type's extremes and the programs' constants.
    Extremes(Share),
    /// Small whole numbers, whose sums are exact in any order, so that a single wrong term shows.
    Whole,
    /// Zeros, but for a few that are 1 or -1.
    Sparse,
    /// Plain or scaled, with minus infinity in places.
    Masked,
    /// All times one power of two.
    Scaled(Span),
    /// Each times its own.
    Mixed(Span),
    /// Around the programs' constants, where they clamp and branch.
    NearConstants,
    /// Close to one another, and far from zero.
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    /// They leave most sums finite.
    Few,
    /// They meet each other.
    Many,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// Exponents of up to 10, which take `exp` from end to end.
    Moderate,
    Full,
    /// Large, but short of the limit. Only one argument is, and the others are as small.
    High,
    Low,
}

/// A long-running function gets only the first few.
pub const PATTERNS: [Pattern; 18] = {
    use {Pattern::*, Share::*, Span::*};
    [
        Plain,
        Extremes(Few),
        Whole,
        Extremes(Many),
        Scaled(Moderate),
        Masked,
        Sparse,
        Scaled(High),
        Scaled(Full),
        Mixed(Moderate),
        Extremes(Few),
        NearConstants,
        Scaled(Moderate),
        Mixed(Full),
        Extremes(Many),
        Offset,
        Scaled(High),
        Scaled(Full),
    ]
};

impl Share {
    pub fn of(self, length: usize) -> usize {
        if self == Self::Few { length.min(2) } else { length.div_ceil(2) }
    }
}

/// Loops go wrong at their ends.
pub fn position(length: usize, random: &mut Rng) -> usize {
    [0, length - 1, random.usize(..length), random.usize(..length)][random.usize(..4)]
}

/// Draws the elements of one argument.
pub struct Floats<'a> {
    pub kind: FloatKind,
    /// Those of the programs.
    pub constants: &'a [f64],
    pub random: &'a mut Rng,
    /// What the arguments of one case draw alike.
    pub shared: Rng,
}

impl Floats<'_> {
    pub fn cells(&mut self, pattern: Pattern, length: usize) -> Vec<Cell> {
        let mut values: Vec<f64> = (0..length).map(|_| self.random.f64() * 4.0 - 2.0).collect();
        if length > 0 {
            self.shape(pattern, &mut values);
        }
        values.into_iter().map(|value| Some(self.kind.to_bits(value))).collect()
    }

    fn shape(&mut self, pattern: Pattern, values: &mut [f64]) {
        let (length, format) = (values.len(), Format::of(self.kind));
        match pattern {
            Pattern::Plain => {}
            Pattern::Extremes(share) => {
                for _ in 0..share.of(length) {
                    values[position(length, self.random)] = self.extreme();
                }
            }
            Pattern::Whole => {
                // Even a sum of squares of them all stays among the type's whole numbers.
                let room = 1.0 / (format.epsilon * length as f64);
                let most = room.sqrt().clamp(1.0, 4.0).floor();
                for value in values {
                    let size = (value.abs() / 2.0 * most).ceil().copysign(*value);
                    *value = if self.random.f64() < room { size } else { 0.0 };
                }
            }
            Pattern::Sparse => {
                let kept = [(); 3].map(|()| position(length, &mut self.shared));
                let is_kept = |at| at == length - 1 || kept.contains(&at);
                for (at, value) in values.iter_mut().enumerate() {
                    *value = if is_kept(at) { value.signum() } else { 0.0 };
                }
            }
            Pattern::Masked => {
                let (cut, style) = (self.random.usize(..length), self.random.u8(..4));
                for (at, value) in values.iter_mut().enumerate() {
                    let is_masked = match style {
                        0 => at <= cut,
                        1 => at >= cut,
                        2 => at != cut,
                        _ => at == 0 || self.random.bool(),
                    };
                    *value = if is_masked { f64::NEG_INFINITY } else { *value };
                }
            }
            Pattern::Scaled(span) => {
                let mut source =
                    if self.shared.bool() { self.shared.clone() } else { self.random.fork() };
                let (scale, sign) = (scale(format, span, &mut source), source.u8(..4));
                for value in values {
                    *value = scale * [value.abs(), -value.abs(), *value, *value][usize::from(sign)];
                }
            }
            Pattern::Mixed(span) => {
                values.iter_mut().for_each(|value| *value *= scale(format, span, self.random));
            }
            Pattern::NearConstants => {
                let own = self.constant();
                let width = if self.random.bool() { 1.0 } else { 2.0 * format.epsilon };
                values.iter_mut().for_each(|value| *value = own * (1.0 + *value * width));
            }
            Pattern::Offset => {
                let offset = format.epsilon.powf(-0.25 - self.random.f64() / 2.0);
                let offset = if self.random.bool() { offset } else { -offset };
                values.iter_mut().for_each(|value| *value += offset);
            }
        }
    }

    fn constant(&mut self) -> f64 {
        self.random.choice(self.constants).copied().unwrap_or(1.0)
    }

    fn extreme(&mut self) -> f64 {
        let Format { least, largest, .. } = Format::of(self.kind);
        let (nan, infinity, own) = (f64::NAN, f64::INFINITY, self.constant());
        let all =
            [0.0, -0.0, infinity, -infinity, nan, nan, own, 1.0, -1.0, largest, -largest, least];
        all[self.random.usize(..all.len())]
    }
}

fn scale(format: Format, span: Span, random: &mut Rng) -> f64 {
    let limit = libm::ilogb(format.limit);
    let exponent = match span {
        Span::High => random.i32(limit * 2 / 3..limit),
        Span::Low => -random.i32(limit / 2..limit),
        Span::Moderate => random.i32(-10..=10),
        Span::Full => random.i32(libm::ilogb(format.least)..libm::ilogb(format.largest)),
    };
    libm::scalbn(1.0, exponent)
}
