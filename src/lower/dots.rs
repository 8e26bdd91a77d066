//! Selects the target's dot instructions for sums of the products of two words' fields, as `dots.egg` spells them.

use crate::Result;
use crate::ir::{Arith, Attr, Builder, FloatKind, Op, OpKind, Type, Value, ValueMap, Vector};
use crate::target::{Dot, Target};

const WORD_BITS: u64 = 32;

/// How a field's bits are read.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    Signed(u64),
    Unsigned(u64),
    BFloat,
}

#[derive(Clone, Copy, PartialEq)]
struct Operand {
    /// A vector of words, or one word for every lane.
    words: Value,
    format: Format,
}

/// An operand's field, by its lowest bit.
type Field = (Operand, u64);

/// `sum + dot(left, right)`.
struct Accumulation {
    dot: Dot,
    sum: Value,
    operands: [Value; 2],
}

pub fn select_instructions(function: &mut Op, target: &Target) -> Result<()> {
    let may_be_field = |op: &Op| op.is(Arith::ShRSI) || op.is(Arith::ShRUI);
    if target.dot_products.is_empty() || !function.any(&may_be_field) {
        return Ok(());
    }
    let mut definitions = Definitions(ValueMap::default());
    function.walk(&mut |op| definitions.0.extend(op.results.first().map(|&result| (result, op))));
    let found = definitions.0.iter().filter_map(|(&result, op)| {
        let bytes = result.ty().static_count().filter(|_| result.ty().is_vector())? * 4;
        let fits = result.ty().rank() == 1 && [16, 32, 64].contains(&bytes);
        (fits && bytes <= target.vector_bytes.into()).then_some(())?;
        Some((result, definitions.accumulation(op).filter(|it| target.has(it.dot))?))
    });
    let found: ValueMap<Accumulation> = found.collect();
    function.rewrite(&mut |op, builder| {
        Ok(match op.results.first().and_then(|result| found.get(result)) {
            Some(accumulation) => vec![accumulation.emit(builder)],
            None => builder.push(op),
        })
    })
}

struct Definitions<'a>(ValueMap<&'a Op>);

impl Definitions<'_> {
    /// The op that gives each lane, which may be a scalar one.
    fn of(&self, value: Value) -> Option<&Op> {
        let op = *self.0.get(&value)?;
        let is_splat = op.is(Vector::Broadcast) && !op.operands[0].ty().is_vector();
        if is_splat { self.of(op.operands[0]) } else { Some(op) }
    }

    fn operands(&self, value: Value, kind: Arith) -> Option<&[Value]> {
        self.of(value).filter(|op| op.is(kind)).map(|op| &op.operands[..])
    }

    /// What is shifted, and by how many bits.
    fn shift(&self, value: Value, kind: Arith) -> Option<(Value, u64)> {
        let &[word, bits] = self.operands(value, kind)? else { return None };
        let bits = match self.of(bits).filter(|op| op.is(Arith::Constant))?.attr("value")? {
            Attr::Int(bits, _) => u64::try_from(*bits).ok()?,
            Attr::Elements(elements) if elements.is_splat() => elements.bits(0),
            _ => return None,
        };
        (word.ty().element() == Type::int(32) && bits < WORD_BITS).then_some((word, bits))
    }

    fn field(&self, value: Value) -> Option<Field> {
        if let Some(&[bits]) = self.operands(value, Arith::Bitcast) {
            let (half, 16) = self.shift(bits, Arith::ShLI)? else { return None };
            let high = self.shift(half, Arith::ShRUI).filter(|&(_, down)| down == 16);
            let (words, lowest) = high.unwrap_or((half, 0));
            return Some((Operand { words, format: Format::BFloat }, lowest));
        }
        let ((top, down), format): (_, fn(u64) -> Format) = match self.shift(value, Arith::ShRSI) {
            Some(shift) => (shift, Format::Signed),
            None => (self.shift(value, Arith::ShRUI)?, Format::Unsigned),
        };
        let (words, up) = self.shift(top, Arith::ShLI).unwrap_or((top, 0));
        Some((Operand { words, format: format(WORD_BITS - down) }, down.checked_sub(up)?))
    }

    /// The pairs of fields whose products a value adds up, to so many levels.
    fn products(&self, value: Value, levels: u32) -> Option<Vec<[Field; 2]>> {
        let op = self.of(value)?;
        let &[a, b] = &op.operands[..] else { return None };
        match op.kind {
            OpKind::Arith(Arith::AddI | Arith::AddF) => {
                let [a, b] = [a, b].map(|term| self.products(term, levels.checked_sub(1)?));
                Some([a?, b?].concat())
            }
            // The instruction for floats takes subnormal numbers for zero.
            OpKind::Arith(Arith::MulF) if !op.has_fast_math_flag("afn") => None,
            OpKind::Arith(Arith::MulI | Arith::MulF) => {
                Some(vec![[self.field(a)?, self.field(b)?]])
            }
            _ => None,
        }
    }

    fn accumulation(&self, op: &Op) -> Option<Accumulation> {
        (op.is(Arith::AddI) || op.is(Arith::AddF)).then_some(())?;
        let products = self.products(op.operands[1], 3)?;
        let [(left, _), (right, _)] = products[0];
        let (dot, bits) = match (left.format, right.format) {
            (Format::Signed(16), Format::Signed(16)) => (Dot::I16, 16),
            (Format::Unsigned(8), Format::Signed(8)) => (Dot::I8, 8),
            (Format::BFloat, Format::BFloat) => (Dot::Bf16, 16),
            _ => return None,
        };
        let has = |nth: u64| products.contains(&[(left, nth * bits), (right, nth * bits)]);
        let is_whole = products.len() as u64 * bits == WORD_BITS && (0..WORD_BITS / bits).all(has);
        is_whole.then_some(Accumulation {
            dot,
            sum: op.operands[0],
            operands: [left.words, right.words],
        })
    }
}

impl Accumulation {
    fn emit(&self, builder: &mut Builder) -> Value {
        let (ty, lanes) = (self.sum.ty(), self.sum.ty().static_count().unwrap_or(1));
        let fields = match self.dot {
            Dot::I16 => Type::vector(2 * lanes, Type::int(16)),
            Dot::I8 => Type::vector(4 * lanes, Type::int(8)),
            Dot::Bf16 => Type::vector(2 * lanes, Type::float(FloatKind::BF16)),
        };
        let [left, right] = self.operands.map(|mut words| {
            if !words.ty().is_vector() {
                let all = Type::vector(lanes, words.ty());
                words = builder.value(Op::new(Vector::Broadcast, &[words], &[all]));
            }
            builder.value(Op::new(Vector::Bitcast, &[words], &[fields]))
        });
        let intrinsic = match self.dot {
            Dot::I16 => return pairwise(builder, self.sum, [left, right]),
            Dot::I8 => "avx512.vpdpbusd",
            Dot::Bf16 => "avx512bf16.dpbf16ps",
        };
        let call = OpKind::named("llvm.call_intrinsic");
        builder.value(
            Op::segmented(call, &[&[self.sum, left, right], &[]], &[ty])
                .with("intrin", Attr::String(format!("llvm.x86.{intrinsic}.{}", 32 * lanes)))
                .with("op_bundle_sizes", Attr::Ints(vec![], Type::int(32))),
        )
    }
}

/// The form from which LLVM picks `vpmaddwd`, or `vpdpwssd`, by itself.
fn pairwise(builder: &mut Builder, sum: Value, halves: [Value; 2]) -> Value {
    let lanes = sum.ty().static_count().unwrap_or(1);
    let wide = Type::vector(2 * lanes, Type::int(32));
    let factors = halves.map(|halves| builder.value(Op::new(Arith::ExtSI, &[halves], &[wide])));
    let products = builder.apply(Arith::MulI, &factors);
    let terms = [0, 1].map(|first| {
        let mask = Attr::i64s((0..lanes).map(|lane| 2 * lane + first));
        builder.value(Op::new(Vector::Shuffle, &[products; 2], &[sum.ty()]).with("mask", mask))
    });
    let pair = builder.apply(Arith::AddI, &terms);
    builder.apply(Arith::AddI, &[sum, pair])
}
