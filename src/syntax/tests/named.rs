//! Every named linalg op has the body, the maps and the iterators that MLIR gives it.

use super::{UPSTREAM, assert_round_trip, assert_same, parse, printed_upstream};
use crate::ir::{Linalg, Op, OpKind, Structured, Type, Value};
use crate::syntax::Commas;

/// A function that holds the op on operands of run-time sizes, if they are all that it needs.
fn function(kind: OpKind, inputs: usize, element: &str) -> Option<String> {
    let spec = kind.spec()?;
    let nest = spec.nest.filter(|nest| nest.implies_body() && !kind.name().ends_with("rng_2d"))?;
    let mut probe = Op::new(kind, &[], &[]);
    let row = Value::new(Type::tensor(&[None], Type::index()));
    probe.operands = vec![row; inputs + 1];
    let (maps, _) = nest.loops(&probe).filter(|(maps, _)| maps.len() == inputs + 1)?;
    let mut types: Vec<String> = (maps.iter().map(|map| map.results.len()))
        .map(|rank| format!("tensor<{}{element}>", "?x".repeat(rank)))
        .collect();
    match kind {
        OpKind::Linalg(Linalg::Select) => types[0] = "tensor<?xi1>".into(),
        OpKind::Linalg(Linalg::Fill) => types[0] = element.into(),
        _ if inputs == 4 => types[2..4].fill("i8".into()),
        _ => {}
    }
    let windows = maps[0].results.iter().filter(|expr| expr.to_string().contains('+')).count();
    let steps =
        |first| format!("dense<[{}]> : tensor<{windows}xi64>", Commas(first..first + windows));
    let window = spec
        .property("strides")
        .map(|_| format!("{{strides = {}, dilations = {}}}", steps(2), steps(5)));
    let (name, window, output) = (kind.name(), window.unwrap_or_default(), &types[inputs]);
    let parameters = Commas(types.iter().enumerate().map(|(at, ty)| format!("%{at}: {ty}")));
    let (names, input_types) =
        (Commas((0..inputs).map(|at| format!("%{at}"))), Commas(&types[..inputs]));
    let text = format!(
        "func.func @{name}.{element}({parameters}) -> {output} {{
          %r = {name} {window} ins({names} : {input_types}) outs(%{inputs} : {output}) -> {output}
          return %r : {output}
        }}\n"
    );
    let is_undefined = name.contains("pooling") && name.ends_with("unsigned") && element == "f32";
    (!is_undefined && crate::Module::parse("probe", &text).is_ok()).then_some(text)
}

pub fn program() -> String {
    let variants = |kind| (1..=4).flat_map(move |n| ["f32", "i32"].map(|ty| function(kind, n, ty)));
    OpKind::all().flat_map(variants).flatten().collect()
}

#[test]
fn bodies_are_upstreams() {
    assert_round_trip(&program());
}

#[test]
fn loop_nests_are_upstreams() {
    for text in [&*program(), UPSTREAM[4].1] {
        let mut module = parse(text);
        module.root.walk_mut(&mut |op| {
            // Upstream leaves these two as they are.
            let stays = op.is(Linalg::Generic) || op.is(Linalg::Map);
            if let Some(nest) = Structured::of(op).filter(|_| !stays) {
                *op = Op { results: op.results.clone(), ..nest.to_generic() };
            }
        });

        let generalise = |text: &str| {
            printed_upstream(text, &["--linalg-generalize-named-ops", "--mlir-print-op-generic"])
        };
        assert_same(&generalise(&module.to_string()), &generalise(text));
    }
}
