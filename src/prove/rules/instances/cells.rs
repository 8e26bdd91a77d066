//! Elements: arbitrary ones, and what the interpreter's ops make of them.

use super::Instance;
use super::values::{Any, Env, Name, Numbers};
use crate::eval::{Number, Scalar};
use crate::ir::{Arith, FloatKind, OpKind, Type, Value};
use crate::lang::{ScalarOp, type_named};
use crate::prove::rules::elementwise::usual_types;
use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};
use std::sync::{LazyLock, Mutex, PoisonError};

const SPECIALS: [f64; 6] = [0.0, -0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
const STYLES: u8 = 4;

/// The result's type, then the operands'.
pub type Typing = Vec<Type>;

pub fn is_valid(op: ScalarOp, types: &[Type]) -> bool {
    let operands = Vec::from_iter(types[1..].iter().map(|&ty| Value::new(ty)));
    op.apply(&operands, types[0]).verify_alone().is_ok()
}

/// The usual types that the verifier allows an op.
pub fn typings(name: Name) -> &'static [Typing] {
    static KNOWN: LazyLock<Mutex<FxHashMap<Name, &[Typing]>>> = LazyLock::new(Mutex::default);
    let find = || {
        let Some(op) = ScalarOp::named(&name) else { return &[][..] };
        let operands = op.kind.spec().map_or(0, |spec| spec.operand_groups);
        let forms = |(t, u)| match operands {
            1 => vec![vec![t, u]],
            2 => vec![vec![t, u, u], vec![t, t, u]],
            _ => vec![vec![t, u, t, t]],
        };
        let mut all = Vec::from_iter(
            usual_types().flat_map(|t| usual_types().map(move |u| (t, u))).flat_map(forms),
        );
        all.dedup();
        all.retain(|types| is_valid(op, types));
        all.leak()
    };
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert_with(find)
}

/// An op on some types, and whether it takes its operands the other way round.
pub type Scalars = FxHashMap<(Name, Typing), Option<(Scalar, bool)>>;

/// How a tensor that is no term is filled.
#[derive(Clone, Copy)]
pub struct Filling {
    /// At 0 it is constant. Otherwise it follows the function's input, and the loops that are less deep than this.
    pub reach: u32,
    /// In the step of a recurrence, it also follows the accumulators.
    pub reads_accumulators: bool,
    style: u8,
}

impl Instance<'_> {
    pub(super) fn fill_anew(&mut self) {
        let (random, count) = (&mut self.random, self.nodes.len());
        let shared = random.bool().then(|| random.u8(..STYLES));
        let most = [1, 4, 4][random.usize(..3)];
        let draw = |_| Filling {
            reach: random.u32(0..8).min(most),
            reads_accumulators: random.bool(),
            style: shared.unwrap_or_else(|| random.u8(..STYLES)),
        };
        self.fillings = (0..count).map(draw).collect();
    }

    /// A premise has failed, most likely on what was read last. `None` if it read nothing.
    pub(super) fn fill_tamer(&mut self) -> Option<()> {
        self.fillings[self.last_read[0]?].style =
            self.random.u8(..STYLES) * u8::from(self.random.bool());
        if let Some(Filling { reach, .. }) = self.last_read[1].map(|leaf| &mut self.fillings[leaf])
        {
            *reach = self.random.u32(..(*reach).min(3));
        }
        Some(())
    }

    pub(super) fn reach(&self, leaf: usize) -> u32 {
        match self.nodes[leaf].fields.get(2) {
            Some(&Any::Int(most)) => self.fillings[leaf].reach.min(most as u32),
            _ => self.fillings[leaf].reach,
        }
    }

    pub(super) fn is_ideal(&self) -> bool {
        self.resolved(self.ideal) == Any::Bool(true)
    }

    pub(super) fn cell(&self, ty: Type, bits: u64) -> Option<Any> {
        let bits = Number::of(ty).ok()?.wrap(bits.into());
        Some(match ty.float_kind() {
            Some(kind) if self.is_ideal() => Any::Real(kind.value_of(bits)),
            _ => Any::Cell(ty, Some(bits)),
        })
    }

    /// The error is a trap. Where floats are taken for real numbers, they are computed as `f64`.
    pub(super) fn apply(&mut self, op: Any, ty: Any, cells: &[Any]) -> Option<Result<Any, ()>> {
        let (Any::Text(name), Any::Text(ty)) = (op, ty) else { return None };
        let (ty, wide) = (type_named(&ty)?, Type::float(FloatKind::F64));
        if let (true, &[Any::Cell(from, Some(bits))]) = (name.starts_with("arith.bitcast"), cells) {
            return (from.width() == ty.width()).then(|| self.cell(ty, bits))?.map(Ok);
        }
        let is_real = ty.float_kind().is_some() && self.is_ideal();
        let (mut types, mut operands) = (vec![if is_real { wide } else { ty }], [Some(0); 3]);
        for (cell, operand) in cells.iter().zip(&mut operands) {
            let (ty, bits) = match *cell {
                Any::Real(number) => (wide, number.to_bits()),
                Any::Cell(ty, bits) => (ty, bits?),
                _ => return None,
            };
            types.push(ty);
            *operand = Some(bits);
        }
        self.fuel -= 3;
        if self.is_ideal() && types.contains(&wide) {
            match (ScalarOp::named(&name)?.kind, cells) {
                (OpKind::Arith(Arith::ExtF | Arith::TruncF), &[number]) if is_real => {
                    return Some(Ok(number));
                }
                (OpKind::Arith(Arith::Bitcast), _) => return None,
                _ => {}
            }
        }
        let decode = |(name, types): &(Name, Typing)| {
            let op = ScalarOp::named(name).filter(|&op| is_valid(op, types))?;
            let values = Vec::from_iter(types[1..].iter().map(|&ty| Value::new(ty)));
            let op = op.apply(&values, types[0]);
            Some((Scalar::of(&op).ok()?, op.operands != values))
        };
        let (scalar, is_swapped) = (*self.scalars.entry((name, types)).or_insert_with_key(decode))?;
        operands.swap(0, usize::from(is_swapped));
        Some(match scalar.apply(operands, 0) {
            Ok(Some(bits)) if is_real => Ok(Any::Real(f64::from_bits(bits))),
            Ok(cell) => Ok(Any::Cell(ty, Some(cell?))),
            Err(error) if error.undecided => return None,
            Err(_) => Err(()),
        })
    }

    /// An element of a tensor that is no term.
    pub(super) fn arbitrary(&mut self, leaf: usize, mut env: Env, point: Numbers) -> Option<Any> {
        let [Any::Text(ty), Any::Shape(shape)] =
            [0, 1].map(|it| self.resolved(self.nodes[leaf].fields[it]))
        else {
            return None;
        };
        self.state.world.sizes(&shape, env)?.holds(point).then_some(())?;
        let (Filling { style, reads_accumulators, .. }, reach) =
            (self.fillings[leaf], self.reach(leaf));
        self.last_read = [Some(leaf), Some(leaf).filter(|_| reach > 0).or(self.last_read[1])];
        let step = env.step.take().filter(|_| reads_accumulators && reach > 0);
        let held = step.map(|step| self.printed(self.steps[usize::from(step)], 0));
        if reach == 0 {
            (env.input, env.size) = (0, 0);
        }
        for (trip, space) in env.trips.iter_mut().zip(&self.state.world.loops) {
            *trip *= u8::from(space.depth() < reach);
        }
        self.drawn(type_named(&ty)?, style, (leaf, env, point, held))
    }

    /// The same key gives the same element.
    pub(super) fn drawn(&self, ty: Type, style: u8, key: impl Hash) -> Option<Any> {
        let mut random = Rng::with_seed(FxBuildHasher.hash_one((self.contents?, key)));
        let bits = match (ty.float_kind(), style) {
            (Some(kind), 0) => kind.to_bits(random.f64().mul_add(1.5, 0.5)),
            (Some(kind), 1) if !self.is_ideal() && random.u8(..4) == 0 => {
                kind.to_bits(random.choice(SPECIALS)?)
            }
            (Some(kind), _) => kind.to_bits(random.f64().mul_add(4.0, -2.0)),
            (None, 0) => random.u64(1..8),
            (None, 1) => random.u64(..5),
            (None, 2) => random.i64(-4..6) as u64,
            (None, _) => random.u64(..),
        };
        self.cell(ty, bits)
    }
}
