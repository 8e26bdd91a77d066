//! Respells in `arith` the ops of other dialects that it has too, so that later stages know one name.

use crate::Result;
use crate::ir::{Builder, Builtin, Op, Type, Value};

pub fn respell(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |op, b| {
        let Some(synonym) = op.in_arith() else { return Ok(b.push(op)) };
        let operands =
            synonym.operands.iter().map(|&value| retype(b, value, signless(value.ty()))).collect();
        let ty = op.results[0].ty();
        let result = b.value(Op { operands, results: vec![Value::new(signless(ty))], ..synonym });
        Ok(vec![retype(b, result, ty)])
    })
}

/// `arith` knows no signed or unsigned types.
fn signless(ty: Type) -> Type {
    ty.width().filter(|_| ty.is_integer() && !ty.is_index()).map_or(ty, Type::int)
}

fn retype(b: &mut Builder, value: Value, to: Type) -> Value {
    match value.ty() == to {
        true => value,
        false => b.value(Op::new(Builtin::UnrealizedConversionCast, &[value], &[to])),
    }
}
