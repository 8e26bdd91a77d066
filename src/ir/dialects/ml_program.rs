//! The ops of `ml_program` that imported models bring.

use crate::ir::spec::{Spec, op};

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
