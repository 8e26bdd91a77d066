//! Gives functions entry points that C can call.

use crate::Function;
use crate::ir::{Attr, Builder, Func, MemRef, Op, OpKind, Type, TypeKind, Value};

/// The n-th entry point has this name, followed by n.
pub const ENTRY: &str = "nestegg_entry";

/// The functions' module, with an entry point for each.
pub fn with_entries(module: &Op, functions: &[Function]) -> Op {
    let mut module = module.clone();
    let ops = &mut module.body_mut().ops;
    // Importers leave an unused global that no conversion takes.
    ops.retain(|op| op.kind != OpKind::named("ml_program.global"));
    // The program's names must not meet those of the driver or the C library.
    let defined = ops.iter().filter(|op| op.is(Func::Func) && op.blocks().next().is_some());
    let defined: Vec<String> = defined.filter_map(|op| Some(op.symbol()?.into())).collect();
    let rename = |name: &mut String| {
        if defined.contains(name) {
            name.insert_str(0, "program.");
        }
    };
    let first_entry = ops.len();
    ops.extend(functions.iter().map(entry));
    module.walk_mut(&mut |op| {
        let is_function = op.is(Func::Func);
        for (key, attr) in &mut op.properties {
            match attr {
                Attr::Symbol(path) => path.iter_mut().for_each(rename),
                Attr::String(name) if is_function && key == "sym_name" => rename(name),
                _ => {}
            }
        }
    });
    for (nth, entry) in module.body_mut().ops[first_entry..].iter_mut().enumerate() {
        entry.properties.insert("sym_name".into(), Attr::String(format!("{ENTRY}{nth}")));
        entry.attributes.insert("llvm.emit_c_interface".into(), Attr::Unit);
    }
    module
}

/// It passes everything in memrefs.
fn entry(function: &Function) -> Op {
    let types = function.argument_types();
    let boxed: Vec<Type> = types.iter().map(|ty| Type::memref(ty.shape(), ty.element())).collect();
    let body = Builder::default().block(&boxed, Func::Return, |builder, args| {
        let unbox = |(arg, ty): (&Value, Type)| {
            builder.value(Op::new(
                if ty.is_memref() { MemRef::Cast } else { MemRef::Load },
                &[*arg],
                &[ty],
            ))
        };
        let args: Vec<Value> = args.iter().zip(types).map(unbox).collect();
        let call = Op::new(Func::Call, &args, function.result_types());
        let results = builder.push(call.with("callee", Attr::Symbol(vec![function.name().into()])));
        let rebox = |result: Value| {
            if result.ty().is_memref() {
                return result;
            }
            let cell = builder.value(Op::segmented(
                MemRef::Alloc,
                &[&[], &[]],
                &[Type::memref(&[], result.ty())],
            ));
            builder.push(Op::new(MemRef::Store, &[result, cell], &[]));
            cell
        };
        results.into_iter().map(rebox).collect()
    });
    let results = body.yielded().iter().map(|value| value.ty()).collect();
    let signature = Attr::Type(TypeKind::Function { inputs: boxed, results }.into());
    Op::new(Func::Func, &[], &[]).with("function_type", signature).with_region(body)
}
