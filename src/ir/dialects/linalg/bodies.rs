//! The bodies that named ops leave unwritten, op for op as MLIR builds them.

use super::{Linalg, Nest};
use crate::ir::{
    Arith, Attr, Block, Builder, Complex, FloatKind, Math, Op, OpKind, Structured, Type, Value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    Stated,
    Copy,
    Function(Function),
    /// The function that the op's `kind` names.
    ByKind,
    /// Adds a product to the output. Two further inputs are the factors' zero points.
    Product,
    Pool(Function),
    Random,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    Abs,
    Ceil,
    Erf,
    Exp,
    Floor,
    Log,
    Negf,
    Reciprocal,
    Round,
    Rsqrt,
    Sqrt,
    Square,
    Tanh,
    Add,
    Sub,
    Mul,
    Div,
    DivUnsigned,
    MaxSigned,
    MinSigned,
    MaxUnsigned,
    MinUnsigned,
    Powf,
    Select,
}

impl Function {
    fn unary(self) -> Option<Math> {
        Some(match self {
            Self::Abs => Math::AbsF,
            Self::Ceil => Math::Ceil,
            Self::Erf => Math::Erf,
            Self::Exp => Math::Exp,
            Self::Floor => Math::Floor,
            Self::Log => Math::Log,
            Self::Round => Math::Round,
            Self::Rsqrt => Math::Rsqrt,
            Self::Sqrt => Math::Sqrt,
            Self::Tanh => Math::Tanh,
            _ => return None,
        })
    }

    fn binary(self, ty: Type) -> Option<OpKind> {
        use Arith::*;
        let (float, integer, bit, complex) = match self {
            Self::Add => (Some(AddF), AddI, Some(OrI), Some(Complex::Add)),
            Self::Sub => (Some(SubF), SubI, None, Some(Complex::Sub)),
            Self::Mul => (Some(MulF), MulI, Some(AndI), Some(Complex::Mul)),
            Self::Div => (Some(DivF), DivSI, None, Some(Complex::Div)),
            Self::DivUnsigned => (None, DivUI, None, None),
            Self::MaxSigned => (Some(MaximumF), MaxSI, Some(MaxSI), None),
            Self::MinSigned => (Some(MinimumF), MinSI, Some(MinSI), None),
            Self::MaxUnsigned => (Some(MaximumF), MaxUI, Some(MaxUI), None),
            Self::MinUnsigned => (Some(MinimumF), MinUI, Some(MinUI), None),
            Self::Powf => return Some(Math::PowF.into()),
            _ => return None,
        };
        match ty {
            _ if ty.is_complex() => complex.map(OpKind::from),
            _ if ty == Type::int(1) => bit.map(OpKind::from),
            _ if ty.is_index() || ty.is_vector() => None,
            _ if ty.is_integer() => Some(integer.into()),
            _ => float.map(OpKind::from),
        }
    }

    fn apply(self, b: &mut Builder, operands: &[Value]) -> Option<Value> {
        Some(match (self, operands) {
            (Self::Negf, &[x]) => b.apply(Arith::NegF, &[x]),
            (Self::Square, &[x]) => b.apply(Arith::MulF, &[x, x]),
            (Self::Reciprocal, &[x]) => {
                let one = b.constant(x.ty().float_kind()?.to_bits(1.0), x.ty());
                b.apply(Arith::DivF, &[one, x])
            }
            (Self::Select, [_, _, _]) => b.apply(Arith::Select, operands),
            (_, [_]) => b.apply(self.unary()?, operands),
            (_, [x, _]) => b.apply(self.binary(x.ty())?, operands),
            _ => return None,
        })
    }
}

fn cast(b: &mut Builder, value: Value, to: Type, unsigned: bool) -> Option<Value> {
    use Arith::*;
    let from = value.ty();
    if from == to {
        return Some(value);
    }
    if to.is_complex() {
        let parts = if from.is_complex() {
            let take = |part| b.value(Op::new(part, &[value], &[from.part()]));
            [Complex::Re, Complex::Im].map(take).map(|part| cast(b, part, to.part(), unsigned))
        } else {
            [cast(b, value, to.part(), unsigned), Some(b.constant(0, to.part()))]
        };
        return Some(b.value(Op::new(Complex::Create, &[parts[0]?, parts[1]?], &[to])));
    }
    let widens = from.width()? < to.width()?;
    let kinds = match (from.is_integer(), to.is_integer()) {
        (true, true) if from.is_index() => [IndexCast; 2],
        (true, true) if widens => [ExtSI, ExtUI],
        (true, true) => [TruncI; 2],
        (true, false) => [SIToFP, UIToFP],
        (false, true) => [FPToSI, FPToUI],
        (false, false) if widens => [ExtF; 2],
        (false, false) => [TruncF; 2],
    };
    Some(b.value(Op::new(kinds[usize::from(unsigned)], &[value], &[to])))
}

/// Two steps of a linear congruential generator over the indices, scaled into `min..max`.
fn random(b: &mut Builder, [min, max, seed]: [Value; 3], to: Type) -> Option<Value> {
    let (i32, f64) = (Type::int(32), Type::float(FloatKind::F64));
    let number = |b: &mut Builder, value, ty| {
        let wide = b.constant(value, Type::int(64));
        cast(b, wide, ty, false)
    };
    let offset = number(b, 2147483647, f64)?;
    let [column, row] = [1, 0].map(|dim| {
        let index =
            b.value(Op::new(Linalg::Index, &[], &[Type::index()]).with("dim", Attr::i64(dim)));
        cast(b, index, i32, false)
    });
    let mut state = seed;
    for index in [row?, column?] {
        state = b.apply(Arith::AddI, &[index, state]);
        for (kind, operand) in [(Arith::MulI, 1103515245), (Arith::AddI, 12345)] {
            let operand = number(b, operand, i32)?;
            state = b.apply(kind, &[state, operand]);
        }
    }
    let state = cast(b, state, f64, false)?;
    let positive = b.apply(Arith::AddF, &[offset, state]);
    let range = b.apply(Arith::SubF, &[max, min]);
    let inverse = b.constant(2.3283064e-10_f64.to_bits(), f64);
    let scale = b.apply(Arith::MulF, &[range, inverse]);
    let scaled = b.apply(Arith::MulF, &[positive, scale]);
    let shifted = b.apply(Arith::AddF, &[scaled, min]);
    cast(b, shifted, to, false)
}

impl Op {
    /// Turns a `linalg.elementwise` of a kind that came after MLIR 22 into a `linalg.generic`.
    pub fn respell_newer_kind(&mut self) {
        let kind =
            self.attr("kind").and_then(Attr::parameters).filter(|_| self.is(Linalg::Elementwise));
        if kind.is_some_and(|kind| kind.parse::<Function>().is_err())
            && let Some(nest) = Structured::of(self)
        {
            let Op { kind, properties, .. } = nest.to_generic();
            (self.kind, self.properties) = (kind, properties);
        }
    }
}

/// What the body sees of an operand.
pub fn argument_type(operand: Value) -> Type {
    if operand.ty().is_vector() { operand.ty() } else { operand.ty().element() }
}

impl Nest {
    pub fn implies_body(self) -> bool {
        self.body != Body::Stated
    }

    /// A block with an argument for each operand, that yields what `fill` gives.
    pub fn block(
        op: &Op,
        fill: impl FnOnce(&mut Builder, &[Value]) -> Option<Value>,
    ) -> Option<Block> {
        let types: Vec<Type> = op.operands.iter().copied().map(argument_type).collect();
        let fill = |b: &mut Builder, args: &[Value]| fill(b, args).into_iter().collect();
        Some(Builder::at(op.span).block(&types, Linalg::Yield, fill))
            .filter(|block| !block.yielded().is_empty())
    }

    /// `None` if the op is not defined for such operands.
    pub fn implied_body(self, op: &Op) -> Option<Block> {
        let stated = |name| op.properties.get(name).and_then(Attr::parameters);
        let unsigned = stated("cast") == Some("cast_unsigned");
        Self::block(op, |b, args| {
            let (&output, inputs) = args.split_last()?;
            let to = output.ty();
            match (self.body, inputs) {
                (Body::Copy, &[input]) => cast(b, input, to, unsigned),
                (Body::Function(function), _) => function.apply(b, inputs),
                (Body::ByKind, [_, ..]) => match stated("kind")?.parse::<Function>() {
                    Ok(function) => function.apply(b, inputs),
                    Err(_) => Some(
                        b.apply(format!("math.{}", stated("kind")?).parse::<Math>().ok()?, inputs),
                    ),
                },
                (Body::Product, [_, _] | [_, _, _, _]) => {
                    let [x, y] = [0, 1].map(|factor| {
                        let value = cast(b, inputs[factor], to, unsigned)?;
                        let Some(&zero) = inputs.get(factor + 2) else { return Some(value) };
                        let zero = cast(b, zero, to, unsigned)?;
                        Function::Sub.apply(b, &[value, zero])
                    });
                    let product = Function::Mul.apply(b, &[x?, y?])?;
                    Function::Add.apply(b, &[output, product])
                }
                (Body::Pool(function), &[input, _]) => {
                    let unsigned =
                        matches!(function, Function::MaxUnsigned | Function::MinUnsigned);
                    let input = cast(b, input, to, unsigned)?;
                    function.apply(b, &[output, input])
                }
                (Body::Random, &[min, max, seed]) => random(b, [min, max, seed], to),
                _ => None,
            }
        })
    }
}
