//! Turns `affine.apply`, `affine.min` and `affine.max` into arith ops.

use crate::error::Result;
use crate::ir::{Affine, Arith, Attr, Mixed, Op, OpKind, Value};

pub fn expand_affine(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |op, builder| {
        let (OpKind::Affine(kind), Some(map)) = (op.kind, op.attr("map").and_then(Attr::as_map))
        else {
            return Ok(builder.push(op));
        };
        let operands: Vec<Mixed> = op.operands.iter().copied().map(Mixed::Dynamic).collect();
        let (dims, symbols) = operands.split_at(map.dims);
        let mut result: Option<Value> = None;
        for expr in &map.results {
            let value = builder.affine(expr, dims, symbols);
            let value = builder.materialise(value);
            let choose = if kind == Affine::Min { Arith::MinSI } else { Arith::MaxSI };
            result = Some(result.map_or(value, |best| builder.apply(choose, &[best, value])));
        }
        Ok(Vec::from_iter(result))
    })
}
