//! The `cf` dialect.

use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Op};

dialect! {
    Cf;
    Br = "cf.br" => op("%dest*, ^dest").form("^dest?{(%dest : !dest)}? {}").terminator(),
    CondBr = "cf.cond_br" => op("%condition: i1, %then*, %else*, #branch_weights?: i32s, ^then, ^else")
        .form("%condition ?{weights(#branch_weights)}?, \
            ^then?{(%then : !then)}?, ^else?{(%else : !else)}? {}")
        .terminator(),
    Switch = "cf.switch" => op("%flag: integer, %default*, %cases*, #case_values?, \
            #case_operand_segments: i32s, ^default, ^cases*")
        .form("%flag : !flag, [ default: ^default?{(%default : !default)}?@switch_cases ] {}")
        .terminator()
        .check(check_switch),
    Assert = "cf.assert" => op("%condition: i1, #msg: string")
        .form("%condition, #msg {}")
        .effectful(),
}

fn check_switch(op: &Op) -> Result<()> {
    let (cases, flag) = (op.successors.len() - 1, op.operands[0].ty());
    let fits = match op.attr("case_values") {
        Some(Attr::Elements(values)) => {
            values.ty.shape() == [Some(cases as i64)] && values.ty.element() == flag
        }
        values => values.is_none() && cases == 0,
    };
    ensure!(op, fits && flag.width() <= Some(64), "needs one {flag} for each of its {cases} cases");
    let sizes = op.ints("case_operand_segments");
    let fits = sizes.len() == cases && sizes.iter().all(|&size| size >= 0);
    let fits = fits && sizes.iter().sum::<i64>() == op.group("cases").len() as i64;
    ensure!(op, fits, "has case_operand_segments that do not fit its operands");
    Ok(())
}
