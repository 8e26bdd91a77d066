//! Seeded inputs on which a function's behaviour is defined.

use super::Case;
use super::convolutions::Erring;
use crate::eval::{Globals, Number};
use crate::ir::{Arith, Bufferization, Math, MemRef, Op, OpKind, Scf, Type};
use crate::{Array, Error, Function, Result, RunOptions};
use fastrand::Rng;

pub(super) const SIZES: [i64; 8] = [5, 19, 8, 1, 0, 13, 4, 32];
const INTEGERS: [i64; 9] = [0, 1, 1, 2, 3, 4, 4, 5, 8];
pub(super) const SPECIALS: [f64; 5] = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
const ATTEMPTS: usize = 48;
/// A function that takes long gets fewer cases.
const ENOUGH_STEPS: u64 = 500_000;
/// The size that is left open when only the scalars are pinned.
const PINNED_SIZE: i64 = 64;

/// What is known of a function's inputs. Each pinned group is one case, and must be valid.
#[derive(Clone, Debug, Default)]
pub struct Pins {
    /// The sizes of each argument that has run-time ones.
    pub shapes: Vec<Vec<Vec<i64>>>,
    /// A literal for each scalar argument.
    pub scalars: Vec<Vec<String>>,
    /// Leaves out infinities and NaNs, which have no one right result under reassociation.
    pub finite: bool,
    /// Also requires that the same elements of the arguments are read.
    pub same_reads: bool,
    /// The caller gives up its tensor arguments.
    pub donate: bool,
}

/// Up to `wanted` cases, or all that are pinned. Finding none is an error.
pub fn cases<'m>(
    function: Function<'m>,
    pins: &Pins,
    wanted: usize,
    options: &RunOptions,
) -> Result<Vec<Case<'m>>> {
    let pinned = pins.shapes.len().max(pins.scalars.len());
    let holds = |test: fn(&Op) -> bool| function.parent.any(&test);
    let specials = !pins.finite && !holds(has_loose_specials);
    let aliases = !holds(forbids_aliases);
    let (erring, mut found, mut last_error) = (Erring::new(function), vec![], None);
    for attempt in 0..if pinned > 0 { pinned.max(wanted) } else { ATTEMPTS } {
        let mut options = options.clone();
        options.seed = options.seed.wrapping_add(attempt as u64);
        options.globals = Some(Globals::new());
        (options.record_reads, options.donate) = (pins.same_reads, pins.donate);
        options.alias_memrefs = aliases && attempt % 4 == 3;
        let inputs = draw(
            function,
            pins,
            attempt,
            specials && attempt % 3 == 1,
            &mut Rng::with_seed(options.seed),
        )?;
        let is_aliased = options.alias_memrefs;
        match Case::new(erring.clone(), inputs, options, None) {
            Ok(case) => found.push(case),
            Err(error) if pinned > 0 && !is_aliased => return Err(error),
            Err(error) => last_error = Some(error),
        }
        let steps: u64 = found.iter().map(|case| case.expected.steps).sum();
        if attempt + 1 >= pinned && (found.len() >= wanted || steps > ENOUGH_STEPS) {
            break;
        }
    }
    match last_error.filter(|_| found.is_empty()) {
        Some(error) => Err(Error::new(format!(
            "no valid input was found for @{}; the last gave: {error}",
            function.name()
        ))),
        None => Ok(found),
    }
}

/// Ops that show a NaN's bits, or may give either zero.
fn has_loose_specials(op: &Op) -> bool {
    op.is(Arith::Bitcast) || op.is(Arith::MaxNumF) || op.is(Arith::MinNumF) || op.is(Math::CopySign)
}

/// Ops whose result is unspecified when their operands overlap.
pub(super) fn forbids_aliases(op: &Op) -> bool {
    matches!(
        op.kind,
        OpKind::Linalg(_)
            | OpKind::Pcf(_)
            | OpKind::MemRef(MemRef::Copy | MemRef::DistinctObjects)
            | OpKind::Scf(Scf::Parallel | Scf::Forall)
            | OpKind::Bufferization(
                Bufferization::ToTensor | Bufferization::MaterializeInDestination
            )
    )
}

fn draw(
    function: Function,
    pins: &Pins,
    attempt: usize,
    specials: bool,
    random: &mut Rng,
) -> Result<Vec<Array>> {
    let mut shapes = pins.shapes.iter().cycle().nth(attempt).map(|group| group.iter());
    let mut scalars = pins.scalars.iter().cycle().nth(attempt).map(|group| group.iter());
    let size = if scalars.is_some() { PINNED_SIZE } else { SIZES[attempt % SIZES.len()] };
    let missing =
        |what: &str| Error::new(format!("too few {what} are pinned for @{}", function.name()));
    let input = |ty: Type| {
        let shape = match (&mut scalars, &mut shapes) {
            (Some(scalars), _) if ty == ty.element() => {
                return Array::literal(ty, scalars.next().ok_or_else(|| missing("scalars"))?);
            }
            (_, Some(shapes)) if ty.shape().contains(&None) => {
                shapes.next().ok_or_else(|| missing("shapes"))?.clone()
            }
            _ => ty.shape().iter().map(|dim| dim.unwrap_or(size)).collect(),
        };
        array(
            function,
            ty,
            shape,
            Values { size, spread: attempt.is_multiple_of(2), specials },
            random,
        )
    };
    function.argument_types().into_iter().map(input).collect()
}

/// What an array's elements are drawn from.
#[derive(Clone, Copy)]
pub(super) struct Values {
    /// One more integer to choose among the small ones.
    pub size: i64,
    pub spread: bool,
    pub specials: bool,
}

pub(super) fn array(
    function: Function,
    ty: Type,
    shape: Vec<i64>,
    values: Values,
    random: &mut Rng,
) -> Result<Array> {
    let (element, number) = (ty.element(), Number::of(ty.element())?);
    let length = shape
        .iter()
        .try_fold(element.parts() as i64, |length, size| length.checked_mul(*size))
        .filter(|n| *n < 1 << 26);
    let length =
        length.ok_or_else(|| function.refuse(format!("{ty} is too large to interpret")))?;
    // Integers that are spread out find more faults, but most are no valid index.
    let spread = ty != element && !element.is_index() && values.spread;
    let mut cell = |_| {
        Some(match number.float {
            Some(kind) => kind.to_bits(random.f64() * 4.0 - 2.0),
            None if spread => number.wrap(random.i128(-200..200)),
            None => number.wrap(
                INTEGERS.get(random.usize(..=INTEGERS.len())).map_or(values.size, |n| *n).into(),
            ),
        })
    };
    let mut cells: Vec<_> = (0..length).map(&mut cell).collect();
    if let Some(kind) = number.float.filter(|_| values.specials && length > 0) {
        for _ in 0..3.min(length) {
            cells[random.usize(..length as usize)] =
                random.choice(SPECIALS).map(|value| kind.to_bits(value));
        }
    }
    Ok(Array { element, shape, cells })
}
