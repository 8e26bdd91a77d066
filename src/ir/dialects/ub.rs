//! The `ub` dialect.

use crate::ir::Attr;
use crate::ir::spec::{Spec, op};

dialect! {
    Ub;
    Poison = "ub.poison" => op("#value? -> %result")
        .form("{} ?{<#value>}? : !result")
        .implies(|_| [("value".into(), Attr::Opaque("#ub.poison".into()))].into()),
    Unreachable = "ub.unreachable" => op("").form("{}").effectful().terminator(),
}
