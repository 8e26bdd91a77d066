//! Turns the values that loop policies name into the numbers that they are.

use super::loops::Policy;
use super::{Arith, Attr, IntPredicate, Op, OpKind, Scf, TargetProperty, Value, ValueMap};
use crate::Result;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

type Constants = ValueMap<i64>;

/// What integer arithmetic on constants gives. `None` too where it would overflow or trap.
fn fold(kind: Arith, predicate: Option<i64>, operands: &[i64]) -> Option<i64> {
    use Arith::*;
    let natural = operands.iter().all(|&operand| operand >= 0);
    let shift = |amount: i64| u32::try_from(amount).ok().filter(|&amount| amount < 63);
    match (kind, operands) {
        (AddI, &[a, b]) => a.checked_add(b),
        (SubI, &[a, b]) => a.checked_sub(b),
        (MulI, &[a, b]) => a.checked_mul(b),
        (DivSI, &[a, b]) => a.checked_div(b),
        (RemSI, &[a, b]) => a.checked_rem(b),
        (MinSI, &[a, b]) => Some(a.min(b)),
        (MaxSI, &[a, b]) => Some(a.max(b)),
        (AndI, &[a, b]) => Some(a & b),
        (OrI, &[a, b]) => Some(a | b),
        (XOrI, &[a, b]) => Some(a ^ b),
        (ShLI, &[a, b]) => a.checked_mul(1 << shift(b)?),
        (ShRSI, &[a, b]) => Some(a >> shift(b)?),
        (ShRUI, &[a, b]) if natural => Some(a >> shift(b)?),
        (DivUI, &[a, b]) if natural => a.checked_div(b),
        (RemUI, &[a, b]) if natural => a.checked_rem(b),
        (IndexCast | ExtSI | TruncI, &[a]) => Some(a),
        (IndexCastUI | ExtUI, &[a]) if natural => Some(a),
        (Select, &[condition, a, b]) => Some(if condition != 0 { a } else { b }),
        (CmpI, &[a, b]) => {
            Some(-i64::from(IntPredicate::from_repr(predicate? as usize)?.holds(a, b)))
        }
        _ => None,
    }
}

/// Constants are held sign-extended, so `true` is -1.
fn sign_extend(number: i64, value: Value) -> Option<i64> {
    let width =
        value.ty().width().filter(|width| value.ty().is_integer() && (1..=64).contains(width))?;
    Some(number << (64 - width) >> (64 - width))
}

/// The block that a branch on a constant takes yields these values.
fn taken<'a>(op: &'a Op, constants: &Constants) -> Option<&'a [Value]> {
    let selector = *constants.get(op.operands.first()?)?;
    let region = match op.kind {
        OpKind::Scf(Scf::If) => usize::from(selector == 0),
        OpKind::Scf(Scf::IndexSwitch) => {
            op.ints("cases").iter().position(|&case| case == selector).map_or(0, |case| case + 1)
        }
        _ => return None,
    };
    Some(op.regions[region].blocks.first()?.yielded())
}

/// Turns the requests in a loop's body into attributes. With `must`, none may be left.
fn attach_requests(op: &mut Op, constants: &Constants, must: bool) -> Result<()> {
    let is_request = |inner: &Op| matches!(inner.kind, OpKind::Request(_));
    let requests: Vec<Op> = op.body_mut().ops.extract_if(.., |inner| is_request(inner)).collect();
    for request in requests {
        let name = request.kind.name();
        match constants.get(&request.operands[0]) {
            Some(&amount) => drop(op.attributes.insert(name.into(), Attr::i64(amount))),
            None if must => {
                let policy = name.trim_start_matches("nestegg.");
                return Err(op.error(format_args!(
                    "has an amount in `{policy}` that is not known before the program runs; it must \
                     follow from constants, the target's properties and arguments of inline functions. \
                     If it follows from this function's arguments, `nestegg search` can choose it"
                )));
            }
            None => op.body_mut().ops.insert(0, request),
        }
    }
    Policy::of(op).map(drop)
}

impl Op {
    /// The positions of a function's integer arguments that the amounts of its policies follow from.
    pub fn amount_arguments(&self) -> Vec<usize> {
        let (mut makers, mut pending) = (ValueMap::default(), vec![]);
        self.walk(&mut |op| {
            makers.extend(op.results.iter().map(|&result| (result, op)));
            pending.extend(op.operands.iter().filter(|_| matches!(op.kind, OpKind::Request(_))));
        });
        let mut needed = FxHashSet::<Value>::default();
        while let Some(value) = pending.pop() {
            if let (true, Some(maker)) = (needed.insert(value), makers.get(&value)) {
                maker.walk(&mut |op| pending.extend(&op.operands));
            }
        }
        let arguments = self.blocks().take(1).flat_map(|entry| entry.args.iter().enumerate());
        let used = arguments.filter(|(_, it)| it.ty().is_integer() && needed.contains(*it));
        used.map(|(position, _)| position).collect()
    }

    /// Gives a function's loops the policies that they would have if these arguments had these values.
    /// A policy changes no result, so the arguments stay what they are for every other use.
    pub fn fix_amounts(
        &mut self,
        values: &BTreeMap<usize, u16>,
        properties: &dyn Fn(TargetProperty) -> i64,
    ) -> Result<()> {
        let (mut fixed, arguments) = (self.clone(), self.amount_arguments());
        if arguments.is_empty() {
            return Ok(());
        }
        for (&position, &number) in values.iter().filter(|(it, _)| arguments.contains(it)) {
            let entry = &mut fixed.regions[0].blocks[0];
            let ty = entry.args[position].ty();
            let constant = Op::new(Arith::Constant, &[], &[])
                .with("value", Attr::from_bits(number.into(), ty));
            let results = vec![std::mem::replace(&mut entry.args[position], Value::new(ty))];
            entry.ops.insert(0, Op { results, ..constant });
        }
        fixed.specialise(Some(properties))?;
        let mut policies = vec![];
        fixed.walk(&mut |op| policies.extend(op.is(Scf::For).then(|| Policy::of(op))));
        let mut policies = policies.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
        self.walk_mut(&mut |op| {
            if op.is(Scf::For) {
                op.body_mut().ops.retain(|inner| !matches!(inner.kind, OpKind::Request(_)));
                policies.next().unwrap_or_default().attach(op);
            }
        });
        Ok(())
    }

    /// Folds integer arithmetic, and attaches the policies that this settles. Once the target's
    /// `properties` are given, a policy that stays open is an error.
    pub fn specialise(&mut self, properties: Option<&dyn Fn(TargetProperty) -> i64>) -> Result<()> {
        let is_open = |op: &Op| matches!(op.kind, OpKind::Request(_) | OpKind::TargetProperty(_));
        if properties.is_some() && !self.any(&is_open) {
            return Ok(());
        }
        let mut constants = Constants::default();
        self.rewrite(&mut |mut op, b| {
            let operands: Vec<_> =
                op.operands.iter().map(|it| constants.get(it).copied()).collect();
            let number = match op.kind {
                OpKind::TargetProperty(property) => properties.map(|value_of| value_of(property)),
                OpKind::Arith(Arith::Constant) => op.int("value"),
                OpKind::Arith(Arith::AddI) if operands == [None, Some(0)] => {
                    return Ok(vec![op.operands[0]]);
                }
                OpKind::Arith(kind) => {
                    let operands: Option<Vec<i64>> = operands.into_iter().collect();
                    operands.and_then(|operands| fold(kind, op.int("predicate"), &operands))
                }
                OpKind::Scf(Scf::For) => {
                    attach_requests(&mut op, &constants, properties.is_some())?;
                    None
                }
                _ => None,
            };
            if let Some(number) = number.and_then(|number| sign_extend(number, op.results[0])) {
                let value = Attr::from_bits(number as u64, op.results[0].ty());
                constants.insert(op.results[0], number);
                op = Op {
                    results: op.results,
                    ..Op::new(Arith::Constant, &[], &[]).with("value", value)
                };
            }
            for (&result, yielded) in
                op.results.iter().zip(taken(&op, &constants).unwrap_or_default())
            {
                constants.extend(constants.get(yielded).copied().map(|number| (result, number)));
            }
            Ok(b.push(op))
        })
    }
}
