//! Joins the calls that rules made to the functions that they name.

use crate::ir::{Attr, Builtin, Func, Op, Region, Tensor, Type, TypeKind, Value, types};
use crate::{Error, Result};
use indexmap::IndexMap;

/// Marks a call that has the types of the language, which may not be those of its callee.
const UNLINKED: &str = "nestegg.unlinked";

type Signatures = IndexMap<String, (Vec<Type>, Vec<Type>)>;

pub(super) fn unlinked_call(name: &str, operands: &[Value], result: Type) -> Op {
    let call = Op::new(Func::Call, operands, &[result]);
    call.with("callee", Attr::Symbol(vec![name.into()])).with(UNLINKED, Attr::Unit)
}

/// A function that the module lacks is declared, as one that only reads its arguments.
pub fn link_calls(module: &mut Op) -> Result<()> {
    if !module.any(&|op| op.attr(UNLINKED).is_some()) {
        return Ok(());
    }
    let ops = &mut module.body_mut().ops;
    let signature = |op: &Op| {
        let (inputs, results) = op.signature()?;
        Some((op.symbol()?.to_owned(), (inputs.to_vec(), results.to_vec())))
    };
    let mut signatures: Signatures = ops.iter().filter_map(signature).collect();
    let stated = signatures.len();
    for op in ops.iter_mut() {
        match op.is(Builtin::Module) {
            true => link_calls(op)?,
            false => link(op, &mut signatures)?,
        }
    }
    ops.extend(signatures.split_off(stated).into_iter().map(declaration));
    Ok(())
}

fn link(function: &mut Op, signatures: &mut Signatures) -> Result<()> {
    function.rewrite(&mut |mut op, builder| {
        let name = match (op.properties.remove(UNLINKED), op.attr("callee")) {
            (Some(_), Some(Attr::Symbol(path))) => path.concat(),
            _ => return Ok(builder.push(op)),
        };
        let own = (types(&op.operands), types(&op.results));
        let (inputs, results) =
            signatures.entry(name.clone()).or_insert_with(|| own.clone()).clone();
        if !may_cast(&own.0, &inputs) || !may_cast(&own.1, &results) {
            let [made, stated] = [own, (inputs, results)]
                .map(|(inputs, results)| Type::from(TypeKind::Function { inputs, results }));
            let message = format!("a rule made a call of @{name} as {made}, but that is {stated}");
            return Err(Error::at(op.span, message));
        }
        let mut cast = |value: Value, ty: Type| match value.ty() == ty {
            true => value,
            false => builder.value(Op::new(Tensor::Cast, &[value], &[ty])),
        };
        op.operands = op.operands.iter().zip(inputs).map(|(&value, ty)| cast(value, ty)).collect();
        op.results = vec![Value::new(results[0])];
        let result = builder.value(op);
        Ok(match results == own.1 {
            true => vec![result],
            false => builder.push(Op::new(Tensor::Cast, &[result], &own.1)),
        })
    })
}

fn may_cast(from: &[Type], to: &[Type]) -> bool {
    let sizes_fit = |a: Type, b: Type| {
        a.rank() == b.rank()
            && a.shape().iter().zip(b.shape()).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
    };
    let fits = |(&a, &b): (&Type, &Type)| {
        a == b
            || a.is_ranked_tensor()
                && b.is_ranked_tensor()
                && a.element() == b.element()
                && sizes_fit(a, b)
    };
    from.len() == to.len() && from.iter().zip(to).all(fits)
}

fn declaration((name, (inputs, results)): (String, (Vec<Type>, Vec<Type>))) -> Op {
    let attrs = super::repeats::read_only(&inputs);
    Op::new(Func::Func, &[], &[])
        .with("sym_name", Attr::String(name))
        .with("sym_visibility", Attr::String("private".into()))
        .with("function_type", Attr::Type(TypeKind::Function { inputs, results }.into()))
        .with("arg_attrs", attrs)
        .with_region(Region::default())
}
