//! Whatever the optimiser takes can be compiled, and computes what the interpreter does.

use super::processor::is_scalable;
use super::{Executable, to_llvm, tools};
use crate::eval::Number;
use crate::ir::{
    Arith, Attr, Block, Builder, Builtin, FloatKind, Func, Linalg, Math, MemRef, Op, OpKind, Type,
    TypeKind, Value, ValueMap, Vector,
};
use crate::{Array, Module, Options, RunOptions, Stage};
use indexmap::IndexSet;

const SAMPLES: [&str; 6] = [
    include_str!("../../tests/syntax/buffers.mlir"),
    include_str!("../../tests/syntax/control.mlir"),
    include_str!("../../tests/syntax/front_ends.mlir"),
    include_str!("../../tests/syntax/rare.mlir"),
    include_str!("../../tests/syntax/scalars.mlir"),
    include_str!("../../tests/syntax/tensors.mlir"),
];

const FLOATS: [f64; 24] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.3,
    -2.5,
    7.7,
    -30000.0,
    65519.0,
    1e30,
    -1e300,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
    // Subnormals, ties, and what a second rounding would take for a tie.
    1e-7,
    -3e-39,
    1e-310,
    1.00048828125,
    -1.00390625,
    1.0000000596046448,
    1.003906250001,
    2.9802322387695313e-8,
    3.5,
    0.5,
];
/// None is zero or the least of its type, so that every division is defined.
const INTEGERS: [i64; 12] =
    [1, -1, 2, 3, -3, 5, 7, -100, 64, 127, 0x1234_5678_9ABC_DEF1, -0x0123_4567];
const CASES: usize = 96;

fn function(name: &str, body: Block) -> Op {
    let types = |values: &[Value]| values.iter().map(|value| value.ty()).collect();
    let signature =
        TypeKind::Function { inputs: types(&body.args), results: types(body.yielded()) };
    let function = Op::new(Func::Func, &[], &[]).with("sym_name", Attr::String(name.into()));
    function.with("function_type", Attr::Type(signature.into())).with_region(body)
}

/// A function of just this op, which returns its results.
fn alone(name: &str, op: &Op) -> Op {
    let (inside, mut free) = (op.defined_within(), IndexSet::<Value>::new());
    op.walk(&mut |op| free.extend(op.operands.iter().filter(|it| !inside.contains(it))));
    let ops = vec![op.clone(), Op::new(Func::Return, &op.results, &[])];
    function(name, Block { args: Vec::from_iter(free), ops }).duplicate(&mut ValueMap::default())
}

fn lowered(module: &Module) -> Module {
    module
        .optimise(&Options::default(), Stage::Cf)
        .unwrap_or_else(|error| panic!("{error}"))
        .program
}

/// What has no meaning on a processor, or that `opt` refuses.
fn is_left_out(op: &Op) -> bool {
    use Linalg::{WinogradFilterTransform, WinogradInputTransform, WinogradOutputTransform};
    op.operands.iter().any(|operand| is_scalable(operand.ty()))
        || op.is(Vector::Vscale)
        || op.kind.spec().is_none()
        || op.is(Builtin::UnrealizedConversionCast)
        || matches!(
            op.kind,
            OpKind::Linalg(
                WinogradFilterTransform | WinogradInputTransform | WinogradOutputTransform
            )
        )
}

#[test]
fn every_op_of_the_samples_compiles() {
    for sample in SAMPLES {
        let mut module = Module::parse("sample", sample).unwrap();
        let members = &mut module.root.body_mut().ops;
        members.retain(|op| !op.is(Builtin::Module));
        let ops = members.iter().flat_map(Op::blocks).flat_map(Block::without_terminator);
        let ops = ops.filter(|op| !is_left_out(op)).enumerate();
        let singles: Vec<Op> = ops.map(|(nth, op)| alone(&format!("op{nth}"), op)).collect();
        assert!(singles.len() > 8);
        for whole in members.iter_mut().filter(|op| op.is(Func::Func) && op.blocks().count() == 1) {
            whole.regions[0].blocks.clear();
            whole.properties.insert("sym_visibility".into(), Attr::String("private".into()));
        }
        members.extend(singles);
        let folder =
            to_llvm(lowered(&module).root, &module, None).unwrap_or_else(|error| panic!("{error}"));
        tools::run(tools::find("clang").unwrap().current_dir(&folder).args(["-c", "program.ll"]))
            .unwrap();
    }
}

fn elements() -> Vec<Type> {
    let floats = [FloatKind::BF16, FloatKind::F16, FloatKind::F32, FloatKind::F64].map(Type::float);
    floats.into_iter().chain([Type::int(8), Type::int(64), Type::index()]).collect()
}

/// Every well-typed use of an `arith` or `math` op on those elements, under every rounding mode.
fn elementwise_ops() -> Vec<Op> {
    let (bit, mut signatures) = (Type::int(1), vec![]);
    for ty in elements() {
        signatures.extend([1, 2, 3].map(|arity| (vec![ty; arity], vec![ty])));
        signatures.extend([1, 2].map(|arity| (vec![ty; arity], vec![bit])));
        signatures.extend(
            [(1, ty), (2, ty), (2, bit)].map(|(arity, second)| (vec![ty; arity], vec![ty, second])),
        );
        for other in elements().into_iter().filter(|&other| other != ty) {
            signatures.extend([(vec![ty], vec![other]), (vec![ty, other], vec![ty])]);
        }
    }
    let mut ops = vec![];
    for kind in OpKind::all().filter(|kind| matches!(kind, OpKind::Arith(_) | OpKind::Math(_))) {
        if matches!(
            kind,
            OpKind::Arith(
                Arith::Constant | Arith::Select | Arith::ScalingExtF | Arith::ScalingTruncF
            )
        ) {
            continue;
        }
        let before = ops.len();
        for (operands, results) in &signatures {
            let mut op =
                Op::new(kind, &Vec::from_iter(operands.iter().copied().map(Value::new)), results);
            if op.is(Arith::CmpI) || op.is(Arith::CmpF) {
                op = op.with("predicate", Attr::i64(4));
            }
            if alone("probe", &op).verify().is_ok() {
                let modes = (0..5).filter(|_| op.is(Arith::TruncF));
                ops.extend(
                    modes.map(|mode| {
                        op.clone().with("roundingmode", Attr::Int(mode, Type::int(32)))
                    }),
                );
                ops.push(op);
            }
        }
        assert!(ops.len() > before, "{} is not tried", kind.name());
    }
    ops
}

/// It takes three arrays of each element, and then an array for each result of each op.
fn applying(ops: &[Op], lanes: &[Option<i64>]) -> (Module, Vec<Array>) {
    let shape = [Some(CASES as i64 / 2), Some(2)];
    let inputs = elements().into_iter().flat_map(|ty| [ty; 3]);
    let all: Vec<Type> =
        inputs.chain(ops.iter().flat_map(|op| &op.results).map(|it| it.ty())).collect();
    let held = |element: Type| match lanes {
        [] => element,
        _ => TypeKind::Vector { shape: lanes.to_vec(), element, scalable: vec![] }.into(),
    };
    let (load, store): (OpKind, OpKind) = match lanes {
        [] => (MemRef::Load.into(), MemRef::Store.into()),
        _ => (Vector::Load.into(), Vector::Store.into()),
    };
    let at = |b: &mut Builder, args: &[Value], point: [Value; 2]| {
        let (inputs, outputs) = args.split_at(3 * elements().len());
        let read = |&input: &Value| {
            b.value(Op::new(load, &[input, point[0], point[1]], &[held(input.ty().element())]))
        };
        let (values, mut outputs): (Vec<Value>, _) =
            (inputs.iter().map(read).collect(), outputs.iter());
        for op in ops {
            let of_type = |ty: Type| values.iter().filter(move |it| it.ty() == held(ty));
            let operands =
                op.operands.iter().enumerate().map(|(nth, it)| *of_type(it.ty()).nth(nth).unwrap());
            let results = op.results.iter().map(|it| Value::new(held(it.ty()))).collect();
            for result in b.push(Op { operands: operands.collect(), results, ..op.clone() }) {
                b.push(Op::new(
                    store,
                    &[result, *outputs.next().unwrap(), point[0], point[1]],
                    &[],
                ));
            }
        }
        vec![]
    };
    // A vector of flags is packed in memory, so they are stored as bytes.
    let types: Vec<Type> = all
        .iter()
        .map(|&ty| Type::memref(&shape, if ty == Type::int(1) { Type::int(8) } else { ty }))
        .collect();
    let body = Builder::default().block(&types, Func::Return, |b, args| {
        let step = if lanes.is_empty() { 1 } else { 2 };
        let [rows, columns] = [CASES as i64 / 2, 2].map(|end| [0, end, step].map(|it| b.index(it)));
        b.for_loop(rows, &[], |b, row, _| {
            b.for_loop(columns, &[], |b, column, _| at(b, args, [row, column]))
        })
    });
    let mut function = function("f", body);
    function
        .rewrite(&mut |mut op, b| {
            if op.kind == store && op.operands[0].ty().element() == Type::int(1) {
                op.operands[0] =
                    b.value(Op::new(Arith::ExtUI, &op.operands[..1], &[held(Type::int(8))]));
            }
            Ok(b.push(op))
        })
        .unwrap();
    let mut module = Module::parse("ops", "module {}").unwrap();
    module.root.body_mut().ops.push(function);
    let array = |(position, ty): (usize, &Type)| {
        let (element, number) = (ty.element(), Number::of(ty.element()).unwrap());
        let cell = |case: usize| {
            let pick = case + position % 3 * (1 + 5 * (case / 12));
            Some(match number.float {
                Some(kind) => kind.to_bits(FLOATS[pick % FLOATS.len()]),
                None => number.wrap(INTEGERS[pick % INTEGERS.len()].into()),
            })
        };
        Array { element, shape: vec![CASES as i64 / 2, 2], cells: (0..CASES).map(cell).collect() }
    };
    (module, types.iter().enumerate().map(array).collect())
}

/// The last places by which the C library may differ from the interpreter's.
fn slack(op: &Op) -> u64 {
    use Math::{AbsF, Ceil, ClampF, CopySign, FPowI, Floor, Round, RoundEven, Rsqrt, Sqrt, Trunc};
    match op.kind {
        OpKind::Math(
            AbsF | Ceil | ClampF | CopySign | FPowI | Floor | Round | RoundEven | Rsqrt | Sqrt
            | Trunc,
        ) => 0,
        OpKind::Math(_) => 4,
        _ => 0,
    }
}

fn assert_agreement(lanes: &[Option<i64>]) {
    let ops = elementwise_ops();
    let (module, inputs) = applying(&ops, lanes);
    let (original, lowered) = (module.function(None).unwrap(), lowered(&module));
    let wanted = original.interpret(&inputs, &RunOptions::default()).unwrap().memrefs;
    let executable = Executable::compile(original, lowered.function(None).unwrap());
    let found =
        executable.unwrap_or_else(|error| panic!("{error}")).run(&inputs).unwrap().0.memrefs;
    let makers = ops.iter().flat_map(|op| vec![op; op.results.len()]);
    let mut faults = vec![];
    for (op, ((_, wanted), (_, found))) in
        makers.zip(wanted.iter().zip(&found).skip(3 * elements().len()))
    {
        let agrees = |(x, y): (u64, u64)| match wanted.element.float_kind() {
            Some(kind) if kind.value_of(x).is_nan() => kind.value_of(y).is_nan(),
            // Which zero is the greater is left open for these.
            Some(kind) if op.is(Arith::MaxNumF) || op.is(Arith::MinNumF) => {
                kind.value_of(x) == kind.value_of(y)
            }
            Some(_) => x.abs_diff(y) <= slack(op),
            None => x == y,
        };
        let mut pairs = wanted.cells.iter().zip(&found.cells).map(|(x, y)| x.zip(*y)).enumerate();
        if let Some((case, pair)) = pairs.find(|(_, pair)| pair.is_some_and(|pair| !agrees(pair))) {
            let (name, from, mode) = (op.kind.name(), op.operands[0].ty(), op.int("roundingmode"));
            faults.push(format!(
                "{name} {mode:?} of {from} to {}, case {case}: {pair:x?}",
                wanted.element
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_elementwise_op_agrees_with_the_interpreter_on_scalars() {
    assert_agreement(&[]);
}

#[test]
fn every_elementwise_op_agrees_with_the_interpreter_on_vectors() {
    assert_agreement(&[Some(2), Some(2)]);
}

/// The interpreter has neither, so the values are worked out from the formats' and the op's definitions.
#[test]
fn narrow_floats_and_transfers_give_what_they_are_defined_to() {
    let cases = [
        ("f8E5M2", "", "1.125", "1.0"),
        ("f8E5M2", "to_nearest_away", "1.125", "1.25"),
        ("f8E5M2", "", "61440.0", "inf"),
        ("f8E5M2", "upward", "-1.0e9", "-57344.0"),
        ("f8E5M2", "upward", "1.0e-30", "1.52587890625e-5"),
        ("f8E4M3FN", "", "464.0", "448.0"),
        ("f8E4M3FN", "", "465.0", "nan"),
        ("f8E4M3FN", "downward", "-0.002", "-0.00390625"),
        ("f8E4M3FNUZ", "", "-1.0e-9", "0.0"),
        ("f8E4M3FNUZ", "", "250.0", "nan"),
        ("f6E3M2FN", "toward_zero", "-27.0", "-24.0"),
        ("f4E2M1FN", "", "100.0", "6.0"),
        ("f4E2M1FN", "", "-0.1", "-0.0"),
        ("f8E8M0FNU", "", "0.25", "0.25"),
    ];
    let step = |(nth, (ty, mode, x, _)): (usize, &(&str, &str, &str, &str))| {
        format!(
            "%x{nth} = arith.constant {x} : f32\n %n{nth} = arith.truncf %x{nth} {mode} : f32 to {ty}
             %y{nth} = arith.extf %n{nth} : {ty} to f32\n"
        )
    };
    let text = format!(
        "func.func @f() -> ({}f32, f32) {{\n{}
           %scaled = arith.scaling_extf %n11, %n13 : f4E2M1FN, f8E8M0FNU to f32
           %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c2 = arith.constant 2 : index
           %c3 = arith.constant 3 : index  %c4 = arith.constant 4 : index
           %slow = memref.alloca() : memref<2x3xf32>  %fast = memref.alloca() : memref<4xf32, 1>
           %tag = memref.alloca() : memref<1xi32>
           memref.store %x0, %slow[%c1, %c2] : memref<2x3xf32>
           memref.dma_start %slow[%c0, %c1], %fast[%c0], %c4, %tag[%c0], %c3, %c2 : memref<2x3xf32>, memref<4xf32, 1>, memref<1xi32>
           memref.dma_wait %tag[%c0], %c4 : memref<1xi32>
           %moved = memref.load %fast[%c3] : memref<4xf32, 1>
           return {}%scaled, %moved : {0}f32, f32\n}}",
        "f32, ".repeat(cases.len()),
        String::from_iter(cases.iter().enumerate().map(step)),
        String::from_iter((0..cases.len()).map(|nth| format!("%y{nth}, "))),
    );
    let module = Module::parse("narrow", &text).unwrap_or_else(|error| panic!("{error}"));
    let built = Executable::build(module.function(None).unwrap(), &Options::default());
    let found = built.unwrap_or_else(|error| panic!("{error}")).program.run(&[]).unwrap().0.results;
    let wanted = cases.iter().map(|case| case.3).chain(["1.5", "1.125"]);
    let wanted =
        wanted.map(|text| Array::literal(Type::float(FloatKind::F32), text).unwrap().to_string());
    assert_eq!(Vec::from_iter(found.iter().map(Array::to_string)), Vec::from_iter(wanted));
}
