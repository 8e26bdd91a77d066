//! Gives tensor constants their `memref.global` ops.

use crate::ir::memory::ALIGNMENT;
use crate::ir::{Attr, Builder, MemRef, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The new globals of one module.
#[derive(Default)]
pub struct Globals {
    taken: FxHashSet<String>,
    names: FxHashMap<(Type, Attr), String>,
    ops: Vec<Op>,
}

impl Globals {
    /// None yet, and none will take a name that the module uses.
    pub fn of(module: &Op) -> Self {
        let ops = module.blocks().flat_map(|block| &block.ops);
        let taken = ops.filter_map(|op| op.symbol());
        Self { taken: taken.map(str::to_owned).collect(), ..Self::default() }
    }

    pub fn add_to(self, module: &mut Op) {
        if let Some(body) = module.blocks_mut().next() {
            body.ops.splice(..0, self.ops);
        }
    }

    /// The buffer of an `arith.constant`. Equal constants share one.
    pub(super) fn get(&mut self, b: &mut Builder, constant: &Op, ty: Type) -> Value {
        let value = &constant.properties["value"];
        let name = self.names.entry((ty, value.clone())).or_insert_with(|| {
            let mut names = (self.ops.len()..).map(|nth| format!("constant_{nth}"));
            let name = names.find(|name| !self.taken.contains(name)).unwrap_or_default();
            self.taken.insert(name.clone());
            let global = Op::new(MemRef::Global, &[], &[])
                .with("sym_name", Attr::String(name.clone()))
                .with("sym_visibility", Attr::String("private".into()))
                .with("type", Attr::Type(ty))
                .with("initial_value", value.clone())
                .with("constant", Attr::Unit)
                .with("alignment", Attr::i64(ALIGNMENT));
            self.ops.push(Op { span: constant.span, ..global });
            name
        });
        b.value(
            Op::new(MemRef::GetGlobal, &[], &[ty]).with("name", Attr::Symbol(vec![name.clone()])),
        )
    }
}
