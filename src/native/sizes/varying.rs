//! Which integers and sizes can differ from call to call. The rest are worth no check inside the program.

use super::requirements::{is_array, is_unranked};
use crate::ir::{Func, MemRef, Op, OpKind, Pcf, Scf, Tensor, Type, Value};
use rustc_hash::FxHashSet;

/// It holds the values that do not vary.
pub struct Varying(FxHashSet<Value>);

impl Varying {
    pub fn within(module: &Op) -> Self {
        let mut this = Self(FxHashSet::default());
        module.walk(&mut |op| {
            let takes_arrays = op.operands.iter().any(|operand| is_array(operand.ty()));
            let args = op.blocks().flat_map(|block| &block.args);
            let fixed: Vec<&Value> = match op.kind {
                OpKind::Scf(Scf::For) if !this.any(&op.operands[..3]) => args.take(1).collect(),
                _ if this.affects(op) => vec![],
                OpKind::Scf(Scf::Forall | Scf::Parallel) | OpKind::Pcf(Pcf::Loop) => args.collect(),
                OpKind::Pcf(Pcf::Generic) => args.skip(op.leading_args()).collect(),
                OpKind::Tensor(Tensor::Dim) | OpKind::MemRef(MemRef::Dim) => vec![&op.results[0]],
                OpKind::Tensor(Tensor::Reshape) | OpKind::MemRef(MemRef::Reshape) => vec![],
                OpKind::Func(Func::Call | Func::CallIndirect) | OpKind::Scf(_) => vec![],
                _ if !takes_arrays && !op.own_effects().is_pure() => op
                    .results
                    .iter()
                    .filter(|it| op.kind.spec().is_some() && is_array(it.ty()))
                    .collect(),
                // An integer that comes out of an array is data.
                _ if takes_arrays => op.results.iter().filter(|it| is_array(it.ty())).collect(),
                _ if op.operands.iter().all(|operand| operand.ty().is_integer()) => {
                    op.results.iter().collect()
                }
                _ => vec![],
            };
            this.0.extend(fixed);
        });
        this
    }

    fn any(&self, values: &[Value]) -> bool {
        let could_vary = |ty: Type| ty.is_integer() || ty.dynamic_dims() > 0 || is_unranked(ty);
        values.iter().any(|value| could_vary(value.ty()) && !self.0.contains(value))
    }

    /// Whether what the op requires may hold in one call and not in another.
    pub fn affects(&self, op: &Op) -> bool {
        match op.kind {
            OpKind::Scf(Scf::InParallel) => op.body().ops.iter().any(|insert| self.affects(insert)),
            // Its sizes are data.
            OpKind::Tensor(Tensor::Reshape) | OpKind::MemRef(MemRef::Reshape) => {
                self.any(&op.operands[..1]) || op.results[0].ty().dynamic_dims() > 0
            }
            _ => self.any(&op.operands),
        }
    }
}
