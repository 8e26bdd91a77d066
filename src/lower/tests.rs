use super::hoist::{Across, hoist_allocations};
use super::stack::{Limits, promote_to_stack};
use crate::cost::CostModel;
use crate::ir::analysis::callees::Callees;
use crate::ir::functions::with_callees;
use crate::ir::{MemRef, Op};
use crate::{Module, Objective, Options};

/// The function with this body after a stage. `USE n` allocates so many bytes, and writes to them.
fn lowered(
    body: &str,
    objective: Objective,
    stage: impl Fn(&mut Op, &Callees, &CostModel) + Sync,
) -> Op {
    let used = regex_lite::Regex::new(r"USE (\d+)").unwrap();
    let body = used.replace_all(
        body,
        "%m$1 = memref.alloc() : memref<${1}xi8>\nmemref.store %x, %m$1[%c0] : memref<${1}xi8>\n",
    );
    let numbers = [0, 1, 9].map(|n| format!("%c{n} = arith.constant {n} : index\n")).concat();
    let text = format!("func.func @f(%p: i1, %x: i8) {{\n{numbers}{body}\nreturn\n}}");
    let mut module = Module::parse("test", &text).unwrap();
    let costs = CostModel::new(&Options { objective, ..Options::default() }, &Default::default());
    with_callees(&mut module.root, &|function, callees| {
        stage(function, callees, &costs);
        Ok(())
    })
    .unwrap();
    module.root.verify().unwrap();
    module.root.body_mut().ops.remove(0)
}

/// The sizes of the buffers that ops of this kind make outside every loop and branch.
fn outermost(function: &Op, kind: MemRef) -> Vec<i64> {
    let made = function.body().ops.iter().filter(|op| op.is(kind));
    made.filter_map(|op| op.results[0].ty().static_count()).collect()
}

#[test]
fn an_allocation_leaves_a_branch_only_where_that_pays() {
    let hoisted = |trips: usize, objective| {
        let body =
            format!("scf.for %i = %c0 to %c{trips} step %c1 {{ USE 64 scf.if %p {{ USE 128 }} }}");
        let function = lowered(&body, objective, |function, callees, costs| {
            hoist_allocations(function, callees, Across::WhatPays(costs));
        });
        outermost(&function, MemRef::Alloc)
    };
    assert_eq!(hoisted(9, Objective::Time), [64, 128]);
    assert_eq!(hoisted(1, Objective::Time), [64]);
    assert_eq!(hoisted(9, Objective::Memory), [64]);
}

#[test]
fn the_stack_goes_to_the_buffers_that_save_most_for_their_size() {
    let promoted = |body: &str, total: u64, objective| {
        let function = lowered(body, objective, |function, callees, costs| {
            promote_to_stack(function, callees, Limits { each: total, total }, costs);
        });
        outermost(&function, MemRef::Alloca)
    };
    assert_eq!(promoted("USE 128 USE 64", 128, Objective::Time), [64]);
    let in_loop = "scf.for %i = %c0 to %c9 step %c1 { USE 128 } USE 64";
    assert_eq!(promoted(in_loop, 128, Objective::Time), [128]);
    let in_branch = "scf.if %p { USE 128 } USE 64";
    assert_eq!(promoted(in_branch, 256, Objective::Time), [128, 64]);
    assert_eq!(promoted(in_branch, 256, Objective::Memory), [64]);
}
