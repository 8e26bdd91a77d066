//! Fits a lowered program to a processor, which has one lane and one memory, as the interpreter has.

use crate::ir::{Attr, Gpu, Op, OpKind, Type, TypeKind, Util, Value, ValueMap};
use crate::{Error, Result};

/// The dialects that MLIR translates, of which nestegg knows only some ops.
const TRANSLATED: [&str; 2] = ["llvm.", "omp."];

pub fn fit(module: &mut Op) -> Result<()> {
    refuse_huge_vectors(module)?;
    in_one_memory(module);
    module.rewrite(&mut |op, b| {
        use Gpu::*;
        Ok(match op.kind {
            OpKind::Gpu(BlockId | ThreadId | LaneId | SubgroupId) => vec![b.index(0)],
            OpKind::Gpu(BlockDim | GridDim | NumSubgroups | SubgroupSize) => vec![b.index(1)],
            OpKind::Gpu(Barrier | SubgroupReduce) | OpKind::Util(Util::OptimizationBarrier) => {
                op.operands
            }
            OpKind::Unknown(name)
                if !TRANSLATED.iter().any(|dialect| name.starts_with(dialect)) =>
            {
                return Err(op.error("is unknown, and so cannot be compiled"));
            }
            _ if op.results.iter().any(|result| is_scalable(result.ty())) => {
                return Err(op.error("gives a scalable vector, which cannot be compiled"));
            }
            _ => b.push(op),
        })
    })
}

pub fn is_scalable(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Vector { scalable, .. } if !scalable.is_empty())
}

fn without_space(ty: Type) -> Type {
    let mut kind = ty.kind().clone();
    match &mut kind {
        TypeKind::MemRef { element, space, .. } | TypeKind::UnrankedMemRef { element, space } => {
            (*element, *space) = (without_space(*element), None);
        }
        TypeKind::Function { inputs, results } => {
            inputs.iter_mut().chain(results).for_each(|ty| *ty = without_space(*ty));
        }
        _ => return ty,
    }
    kind.into()
}

fn in_one_memory(module: &mut Op) {
    let mut moved = ValueMap::default();
    let mut retype = |value: &mut Value| {
        let ty = without_space(value.ty());
        if ty != value.ty() {
            *value = *moved.entry(*value).or_insert_with(|| Value::new(ty));
        }
    };
    module.walk_mut(&mut |op| {
        op.operands.iter_mut().chain(&mut op.results).for_each(&mut retype);
        op.blocks_mut().flat_map(|block| &mut block.args).for_each(&mut retype);
        for attr in op.properties.values_mut() {
            if let Attr::Type(ty) = attr {
                *ty = without_space(*ty);
            }
        }
    });
}

/// MLIR and LLVM spell out each lane, so on a huge vector they seem to hang.
fn refuse_huge_vectors(module: &Op) -> Result<()> {
    const MOST_LANES: i64 = 65_535;
    let mut refusal = None;
    module.walk(&mut |op| {
        let mut types = op.operands.iter().chain(&op.results).map(|value| value.ty());
        if let Some(ty) = types.find(|ty| ty.is_vector() && ty.static_count() > Some(MOST_LANES)) {
            let cause =
                format!("{ty} passes native code's limit of {MOST_LANES} elements a vector");
            refusal.get_or_insert(Error::at(op.span, cause));
        }
    });
    refusal.map_or(Ok(()), Err)
}
