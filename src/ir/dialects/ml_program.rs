//! The one op of `ml_program` that imported models bring.

use crate::ir::spec::{Spec, op};

dialect! {
    MlProgram;
    Global = "ml_program.global" => op("#sym_name: name, #sym_visibility?: visibility, \
            #is_mutable?: unit, #value?, #type: type")
        .form("?{#sym_visibility}? ?{mutable#is_mutable}? #sym_name?{(#value)}? : #type {}"),
}
