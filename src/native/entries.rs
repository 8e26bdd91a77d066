//! Gives functions entry points that C can call.

use super::sizes::SizeCheck;
use crate::ir::cleanup::simplify::simplify;
use crate::ir::{Attr, Builder, Func, MemRef, Op, OpKind, Type, TypeKind, Value, Vector};
use crate::lower::legalise::points;
use crate::lower::{affine, cf};
use crate::{Function, Result};
use rustc_hash::FxHashMap;

/// The n-th entry point has this name, followed by n.
pub const ENTRY: &str = "nestegg_entry";
/// It keeps what the program defines from meeting the names of the runtime, the C library or the host.
pub const OWN_PREFIX: &str = "program.";

/// Whether this is a function with a body, or a global with storage.
pub fn is_defined(op: &Op) -> bool {
    op.is(Func::Func) && op.blocks().next().is_some()
        || op.is(MemRef::Global) && op.attr("initial_value").is_some()
}

/// The memref in which a value of a lowered type is passed.
pub fn boxed(ty: Type) -> Type {
    if ty.is_memref() { ty } else { Type::memref(ty.shape(), ty.element()) }
}

pub fn rename_symbols(module: &mut Op, new_names: &FxHashMap<String, String>) {
    let rename = |name: &mut String| _ = new_names.get(name).map(|new| name.clone_from(new));
    module.walk_mut(&mut |op| {
        for (key, attr) in &mut op.properties {
            match attr {
                Attr::Symbol(path) => path.iter_mut().for_each(rename),
                Attr::String(name) if key == "sym_name" => rename(name),
                _ => {}
            }
        }
    });
}

/// The module that the lowered functions share, with an entry point for each.
pub fn with_entries(functions: &[Function], checks: &[SizeCheck]) -> Result<Op> {
    let mut module = functions[0].parent.clone();
    let ops = &mut module.body_mut().ops;
    // Importers leave an unused global that no conversion takes.
    ops.retain(|op| op.kind != OpKind::named("ml_program.global"));
    let defined = ops.iter().filter(|op| is_defined(op)).filter_map(Op::symbol);
    let new_names = defined.map(|name| (name.into(), format!("{OWN_PREFIX}{name}"))).collect();
    let first_entry = ops.len();
    for (function, check) in functions.iter().zip(checks) {
        ops.push(entry(function, check)?);
    }
    rename_symbols(&mut module, &new_names);
    for (nth, entry) in module.body_mut().ops[first_entry..].iter_mut().enumerate() {
        entry.properties.insert("sym_name".into(), Attr::String(format!("{ENTRY}{nth}")));
        entry.attributes.insert("llvm.emit_c_interface".into(), Attr::Unit);
    }
    Ok(module)
}

/// The operands that address each element of a memref of static shape.
fn addresses(cell: Value, b: &mut Builder) -> Vec<Vec<Value>> {
    let address = |point: Vec<i64>| {
        [cell].into_iter().chain(point.into_iter().map(|at| b.index(at))).collect()
    };
    points(cell.ty().shape()).into_iter().map(address).collect()
}

/// Lane by lane, since a vector of flags is packed in memory.
fn load(cell: Value, ty: Type, b: &mut Builder) -> Value {
    let addresses = addresses(cell, b);
    let lanes: Vec<Value> =
        addresses.iter().map(|at| b.value(Op::new(MemRef::Load, at, &[ty.element()]))).collect();
    if ty.is_vector() { b.value(Op::new(Vector::FromElements, &lanes, &[ty])) } else { lanes[0] }
}

fn store(value: Value, cell: Value, b: &mut Builder) {
    let addresses = addresses(cell, b);
    let lanes = match value.ty().is_vector() {
        true => b.push(Op::new(
            Vector::ToElements,
            &[value],
            &vec![value.ty().element(); addresses.len()],
        )),
        false => vec![value],
    };
    for (lane, address) in lanes.into_iter().zip(addresses) {
        b.push(Op::new(MemRef::Store, &[vec![lane], address].concat(), &[]));
    }
}

/// It passes everything in memrefs, and checks the sizes first.
fn entry(function: &Function, check: &SizeCheck) -> Result<Op> {
    let types = function.argument_types();
    let boxes: Vec<Type> = types.iter().copied().map(boxed).collect();
    let body = Builder::at(function.op.span).block(&boxes, Func::Return, |builder, args| {
        let unbox = |(&arg, ty): (&Value, Type)| match ty.is_memref() {
            true => arg,
            false => load(arg, ty, builder),
        };
        let args: Vec<Value> = args.iter().zip(types).map(unbox).collect();
        check.emit(&args, builder);
        let call = Op::new(Func::Call, &args, function.result_types());
        let results = builder.push(call.with("callee", Attr::Symbol(vec![function.name().into()])));
        let rebox = |result: Value| {
            if result.ty().is_memref() {
                return result;
            }
            let cell =
                builder.value(Op::segmented(MemRef::Alloc, &[&[], &[]], &[boxed(result.ty())]));
            store(result, cell, builder);
            cell
        };
        results.into_iter().map(rebox).collect()
    });
    let results = body.yielded().iter().map(|value| value.ty()).collect();
    let signature = Attr::Type(TypeKind::Function { inputs: boxes, results }.into());
    let mut entry =
        Op::new(Func::Func, &[], &[]).with("function_type", signature).with_region(body);
    affine::expand_arithmetic(&mut entry)?;
    simplify(&mut entry);
    cf::flatten(&mut entry);
    Ok(entry)
}
