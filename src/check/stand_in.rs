//! Machine code in the interpreter's place, for an original that is too large to interpret.
//!
//! Its noisy runs are cruder than the interpreter's: each op errs alone, and none knows of overflow.

use super::spread::Probed;
use crate::eval::{Format, Number, Tolerance, is_approximate, is_fast};
use crate::ir::{
    Arith, Attr, Builder, FloatKind, Func, Math, Op, OpKind, Type, TypeKind, Value, Vector,
};
use crate::{Array, Executable, Function, Module, Outcome, Result};
use fastrand::Rng;
use indexmap::IndexMap;

/// The multiplier and the addend of the hash that says which way a value errs.
const SEEDS: &str = r#"
memref.global "private" @nestegg.seeds : memref<2xindex> = uninitialized
func.func private @nestegg.seed(%multiplier: index, %addend: index) {
  %seeds = memref.get_global @nestegg.seeds : memref<2xindex>
  %first = arith.constant 0 : index
  %second = arith.constant 1 : index
  memref.store %multiplier, %seeds[%first] : memref<2xindex>
  memref.store %addend, %seeds[%second] : memref<2xindex>
  return
}"#;

#[derive(Debug)]
pub struct StandIn<'m> {
    pub exact: Executable<'m>,
    /// Absent if no op may round otherwise.
    pub noisy: Option<Executable<'m>>,
}

/// The last arguments of the n-th noisy run.
pub fn seeds(nth: u64) -> [Array; 2] {
    let mut random = Rng::with_seed(nth);
    let seeds = match nth {
        0 => [0, u64::MAX],
        1 => [0, 0],
        _ => [random.u64(..) | 1, random.u64(..)],
    };
    seeds.map(|seed| Array::scalar(Type::index(), Some(seed)))
}

impl StandIn<'_> {
    pub fn probe(&self, inputs: &[Array], nth: u64) -> Probed<Outcome> {
        let Some(noisy) = &self.noisy else { return Probed::Same };
        noisy
            .run(&[inputs, &seeds(nth)].concat())
            .map_or(Probed::Failed, |(ran, _)| Probed::Gave(ran))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// Of an addition, whose error follows its terms where they cancel.
    Operand,
    Result,
}

/// A copy of a lowered function's module in which each op that may round otherwise errs, if any may.
/// The function takes the two seeds after its arguments.
pub fn with_noise(lowered: Function, tolerance: Tolerance) -> Result<Option<Module>> {
    let is_all_free = tolerance == Tolerance::FastMath || lowered.parent.any(&is_fast);
    let place = |op: &Op| match op.kind {
        OpKind::Arith(Arith::MaxNumF | Arith::MinNumF) => Some(Place::Result),
        kind if is_approximate(kind) && (is_all_free || tolerance == Tolerance::Library) => {
            Some(Place::Result)
        }
        _ if !is_all_free => None,
        OpKind::Arith(Arith::AddF | Arith::SubF)
        | OpKind::Math(Math::Fma)
        | OpKind::Vector(Vector::Fma | Vector::Reduction) => Some(Place::Operand),
        OpKind::Arith(Arith::MulF | Arith::DivF) => Some(Place::Result),
        _ => None,
    };
    let (mut root, mut helpers) = (lowered.parent.clone(), IndexMap::new());
    root.rewrite(&mut |mut op, builder| {
        let mut shake = |builder: &mut Builder, value: Value, place| {
            let Some(kind) = value.ty().element().float_kind() else { return value };
            let (nth, _) = helpers.insert_full((value.ty(), place), kind);
            builder.value(call(&format!("nestegg.noise{nth}"), &[value], &[value.ty()]))
        };
        let place = place(&op);
        if place == Some(Place::Operand) {
            op.operands
                .iter_mut()
                .for_each(|value| *value = shake(builder, *value, Place::Operand));
        }
        if place != Some(Place::Result) {
            return Ok(builder.push(op));
        }
        // Every use of the old results will be replaced.
        op.results.iter_mut().for_each(|value| *value = Value::new(value.ty()));
        Ok(builder.push(op).into_iter().map(|value| shake(builder, value, Place::Result)).collect())
    })?;
    if helpers.is_empty() {
        return Ok(None);
    }
    let mut text = String::from(SEEDS);
    for (nth, (&(ty, place), &kind)) in helpers.iter().enumerate() {
        text += &helper(nth, ty, kind, place)?;
    }
    let mut module = Module::parse("noise.mlir", &text)?;
    root.body_mut().ops.append(&mut module.root.body_mut().ops);
    root.body_mut().ops.push(seeded(lowered));
    Ok(Some(Module { root, source: lowered.module.source.clone() }))
}

pub const SEEDED: &str = "nestegg.seeded";

fn call(callee: &str, operands: &[Value], results: &[Type]) -> Op {
    Op::new(Func::Call, operands, results).with("callee", Attr::Symbol(vec![callee.into()]))
}

fn seeded(function: Function) -> Op {
    let (inputs, results) =
        ([function.argument_types(), vec![Type::index(); 2]].concat(), function.result_types());
    let body = Builder::default().block(&inputs, Func::Return, |builder, args| {
        let (own, seeds) = args.split_at(args.len() - 2);
        builder.push(call("nestegg.seed", seeds, &[]));
        builder.push(call(function.name(), own, results))
    });
    let signature = TypeKind::Function { inputs, results: results.into() };
    Op::new(Func::Func, &[], &[])
        .with("sym_name", Attr::String(SEEDED.into()))
        .with("function_type", Attr::Type(signature.into()))
        .with_region(body)
}

/// `x · (1 ± error) ± underflow`, by the sign of a hash of `x`.
fn helper(nth: usize, ty: Type, kind: FloatKind, place: Place) -> Result<String> {
    let (format, element) = (Format::of(kind), ty.element());
    let (error, underflow) = match place {
        Place::Operand => (format.epsilon, 0.0),
        Place::Result => (format.function_error, format.least),
    };
    let lane = Type::int(Number::of(element)?.width);
    let (bits, truth) = (ty.with_element(lane), ty.with_element(Type::int(1)));
    let constant = |value: f64| match format!("0x{:X}", kind.to_bits(value)) {
        literal if ty.is_vector() => format!("arith.constant dense<{literal}> : {ty}"),
        literal => format!("arith.constant {literal} : {ty}"),
    };
    let [more, less, above, below] =
        [1.0 + error, 1.0 - error, underflow, -underflow].map(constant);
    let spread = if ty.is_vector() { "vector.broadcast" } else { "arith.bitcast" };
    let seed = |name: &str, position: usize| {
        format!(
            "%{name}_at = arith.constant {position} : index
             %{name}_index = memref.load %seeds[%{name}_at] : memref<2xindex>
             %{name}_lane = arith.index_cast %{name}_index : index to {lane}
             %{name} = {spread} %{name}_lane : {lane} to {bits}"
        )
    };
    let (multiplier, addend) = (seed("multiplier", 0), seed("addend", 1));
    Ok(format!(
        "
        func.func private @nestegg.noise{nth}(%x: {ty}) -> {ty} {{
          %seeds = memref.get_global @nestegg.seeds : memref<2xindex>
          {multiplier}
          {addend}
          %bits = arith.bitcast %x : {ty} to {bits}
          %product = arith.muli %bits, %multiplier : {bits}
          %hash = arith.addi %product, %addend : {bits}
          %zero = arith.xori %bits, %bits : {bits}
          %grows = arith.cmpi slt, %hash, %zero : {bits}
          %more = {more}
          %less = {less}
          %above = {above}
          %below = {below}
          %factor = arith.select %grows, %more, %less : {truth}, {ty}
          %shift = arith.select %grows, %above, %below : {truth}, {ty}
          %scaled = arith.mulf %x, %factor : {ty}
          %noisy = arith.addf %scaled, %shift : {ty}
          return %noisy : {ty}
        }}"
    ))
}
