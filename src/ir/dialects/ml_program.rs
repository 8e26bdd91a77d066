//! The ops of `ml_program` that imported models bring.

use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, MemRef, Op, Type};

dialect! {
    MlProgram;
    Global = "ml_program.global" => op("#sym_name: name, #sym_visibility?: visibility, \
            #is_mutable?: unit, #value?, #type: type")
        .form("?{#sym_visibility}? ?{mutable#is_mutable}? #sym_name?{(#value)}? : #type {}"),
    GlobalLoad = "ml_program.global_load" => load().effectful(),
    GlobalLoadConst = "ml_program.global_load_const" => load(),
    GlobalStore = "ml_program.global_store" => op("%value, #global: symbol")
        .form("#global = %value : !value {}")
        .effectful(),
}

fn load() -> Spec {
    op("#global: symbol -> %result").form("#global : !result {}")
}

impl Op {
    /// The `memref.global` that holds an `ml_program.global` whose type has a fixed size.
    /// A scalar's has rank 0.
    pub fn as_memref_global(&self) -> Option<Op> {
        let Some(&Attr::Type(ty)) = self.attr("type").filter(|_| self.is(MlProgram::Global)) else {
            return None;
        };
        let tensor = Type::tensor(ty.shape(), ty.element());
        (ty == tensor && ty.dynamic_dims() == 0 || ty.bytes().is_some()).then_some(())?;
        let initial = match self.attr("value") {
            None => Some(Attr::Unit),
            Some(Attr::Opaque(text)) if text.starts_with("#ml_program.extern") => None,
            Some(value) if !value.is_of(ty) => return None,
            Some(value) if ty == tensor => Some(value.clone()),
            Some(&Attr::Int(number, _)) if ty.width() <= Some(64) => {
                Some(Attr::from_bits(number as u64 & u64::MAX >> (64 - ty.width()?.max(1)), tensor))
            }
            Some(&Attr::Float(bits, _)) => Some(Attr::from_bits(bits, tensor)),
            Some(_) => return None,
        };
        let mut global = Op { span: self.span, ..Op::new(MemRef::Global, &[], &[]) }
            .with("type", Attr::Type(Type::memref(ty.shape(), ty.element())));
        let stated = [
            ("sym_name", self.attr("sym_name").cloned()),
            ("sym_visibility", self.attr("sym_visibility").cloned()),
            ("constant", self.attr("is_mutable").is_none().then_some(Attr::Unit)),
            ("initial_value", initial),
        ];
        global
            .properties
            .extend(stated.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
        Some(global)
    }
}
