//! The `bufferization` dialect.

use super::shapes::{check_same_element, check_same_shape, shapes_may_equal};
use crate::Result;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{Op, Type};

dialect! {
    Bufferization;
    AllocTensor = "bufferization.alloc_tensor" => op("%sizes*: index, %copy?: like(result), \
            %size_hint?: index, #memory_space? -> %result: tensor")
        .form("(%sizes) ?{copy(%copy)}? ?{size_hint=%size_hint}? {} : !result")
        .check(check_alloc),
    Clone = "bufferization.clone" => op("%source: any_memref -> %result: any_memref")
        .form("%source {} : !source to !result")
        .effectful()
        .check(check_same_shape)
        .check(check_same_element),
    Dealloc = "bufferization.dealloc" => op("%memrefs*: any_memref, %conditions*: i1, \
            %retained*: any_memref -> %owned*: i1")
        .form(" ?{(%memrefs : !memrefs) if (%conditions)}? ?{retain (%retained : !retained)}? {}")
        .effectful()
        .infers(|op| vec![Type::int(1); op.segment(2).len()])
        .check(check_dealloc),
    DeallocTensor = "bufferization.dealloc_tensor" => op("%tensor: any_tensor")
        .form("%tensor {} : !tensor")
        .effectful(),
    MaterializeInDestination = "bufferization.materialize_in_destination" => op("\
            %source: any_tensor, %dest: any_tensor|any_memref, #restrict?: unit, #writable?: unit \
            -> %result?: like(dest)")
        .form("%source in ?{restrict#restrict}? ?{writable#writable}? %dest {} : !*")
        .memory(Memory::UpdatedIfBuffer)
        .check(check_materialize),
    ToBuffer = "bufferization.to_buffer" => op("%tensor: any_tensor, #read_only?: unit \
            -> %buffer: any_memref")
        .form("%tensor ?{read_only#read_only}? {} : !tensor to !buffer")
        .effectful()
        .check(|op| check_same_contents(op, op.results[0].ty())),
    ToTensor = "bufferization.to_tensor" => op("%buffer: any_memref, #restrict?: unit, \
            #writable?: unit -> %tensor: any_tensor")
        .form("%buffer ?{restrict#restrict}? ?{writable#writable}? {} : !buffer to !tensor")
        .effectful()
        .check(|op| check_same_contents(op, op.results[0].ty())),
}

fn check_alloc(op: &Op) -> Result<()> {
    let dynamic = op.results[0].ty().dynamic_dims();
    let wanted = if op.group("copy").is_empty() { dynamic } else { 0 };
    ensure!(op, op.group("sizes").len() == wanted, "needs {wanted} sizes");
    Ok(())
}

fn check_dealloc(op: &Op) -> Result<()> {
    ensure!(op, op.segment(0).len() == op.segment(1).len(), "needs a condition for each memref");
    Ok(())
}

fn check_same_contents(op: &Op, other: Type) -> Result<()> {
    let first = op.operands[0].ty();
    let fits =
        first.is_ranked() == other.is_ranked() && shapes_may_equal(first.shape(), other.shape());
    ensure!(op, fits, "needs one shape in {first} and {other}");
    check_same_element(op)
}

fn check_materialize(op: &Op) -> Result<()> {
    let dest = op.operands[1].ty();
    let fits = dest.is_tensor() != op.results.is_empty();
    ensure!(op, fits, "has a result exactly when its destination is a tensor");
    let fits = dest.is_memref() == op.attr("writable").is_some();
    ensure!(op, fits, "is `writable` exactly when its destination is a memref");
    check_same_contents(op, dest)
}
