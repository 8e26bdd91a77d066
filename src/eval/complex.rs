//! The `complex` ops. Each runs as its formula, as a named linalg op runs as its body.

use super::array::Cell;
use super::flags::Flags;
use super::noise::Arithmetic;
use super::scalar::{Number, Scalar};
use super::value::Val;
use super::worker::unsupported;
use crate::Result;
use crate::ir::{Attr, Builder, Builtin, Math, Op, Type, Value, ValueMap};

/// Its cells are the operands' parts, then the result of each step.
pub struct Formula {
    steps: Vec<Step>,
    results: Vec<usize>,
    ty: Type,
}

enum Step {
    Constant(Cell),
    Same(usize),
    Apply(Scalar, Vec<usize>),
}

impl Formula {
    pub fn of(op: &Op) -> Result<Self> {
        if !op.has_formula() {
            return Err(unsupported(op.kind));
        }
        let types =
            op.operands.iter().flat_map(|value| vec![value.ty().part(); value.ty().parts()]);
        let (inputs, mut b): (Vec<Value>, _) =
            (types.map(Value::new).collect(), Builder::default());
        let parts = as_promised(&mut b, op, &inputs);
        let results = op.on_parts(&mut b, &parts);
        let results = as_promised(&mut b, op, &results);
        let defined = inputs.iter().chain(b.ops.iter().flat_map(|op| &op.results));
        let cells: ValueMap<usize> = defined.copied().zip(0..).collect();
        let positions =
            |values: &[Value]| values.iter().map(|value| cells[value]).collect::<Vec<_>>();
        let step = |op: &Op| {
            Ok(match op.attr("value") {
                Some(&Attr::Float(bits, _)) => Step::Constant(Some(bits)),
                Some(&Attr::Int(number, ty)) => Step::Constant(Some(Number::of(ty)?.wrap(number))),
                _ if op.is(Builtin::UnrealizedConversionCast) => Step::Same(cells[&op.operands[0]]),
                _ => Step::Apply(Scalar::of(op)?, positions(&op.operands)),
            })
        };
        let steps = b.ops.iter().map(step).collect::<Result<_>>()?;
        Ok(Self { steps, results: positions(&results), ty: op.results[0].ty() })
    }

    pub fn apply(&self, operands: &[Val], arithmetic: &mut Arithmetic) -> Result<Val> {
        let mut cells: Vec<Cell> = vec![];
        for operand in operands {
            cells.extend(operand.cells()?);
        }
        for step in &self.steps {
            cells.push(match step {
                Step::Constant(cell) => *cell,
                Step::Same(at) => cells[*at],
                Step::Apply(scalar, positions) => {
                    let operand = |nth| positions.get(nth).map_or(Some(0), |&at: &usize| cells[at]);
                    arithmetic.apply(scalar, std::array::from_fn(operand), 0)?
                }
            });
        }
        Ok(Val::element(self.ty, &Vec::from_iter(self.results.iter().map(|&at| cells[at]))))
    }
}

/// The same parts, but undefined where they break a promise of the op's flags.
fn as_promised(b: &mut Builder, op: &Op, parts: &[Value]) -> Vec<Value> {
    let flags = Flags::of(op);
    let checked = |&part: &Value| match part.ty().float_kind() {
        Some(_) if flags.no_nans || flags.no_infinities => {
            let identity = Op::new(Math::CopySign, &[part, part], &[part.ty()]);
            b.value(Op { properties: op.properties.clone(), ..identity })
        }
        _ => part,
    };
    parts.iter().map(checked).collect()
}

#[cfg(test)]
mod tests {
    use crate::ir::{FloatKind, OpKind, Type, TypeKind};
    use crate::native::tools;
    use crate::{Array, Module, RunOptions};

    const PARTS: [f64; 9] =
        [0.0, -0.0, 1.0, 0.3, -2.5, 89.0, f64::INFINITY, -f64::INFINITY, f64::NAN];

    /// Applies the op to every choice of `PARTS` for its operands' parts.
    fn table(name: &str, kind: FloatKind) -> Option<(String, Vec<Array>)> {
        let (spec, short) = (OpKind::named(name).spec()?, name.strip_prefix("complex.")?);
        let (arity, element) =
            (spec.operand_groups, Type::from(TypeKind::Complex(Type::float(kind))));
        let count = PARTS.len().pow(2 * arity as u32);
        let (z, operands) =
            (format!("tensor<{count}x{element}>"), ["%a", "%b"][..arity].join(", "));
        let (step, result) = match short {
            "constant" | "create" | "bitcast" | "re" | "im" => return None,
            "powi" => (format!("%a, %n : {element}, i32"), element.to_string()),
            "abs" | "angle" => (format!("{operands} : {element}"), kind.to_string()),
            "eq" | "neq" => (format!("{operands} : {element}"), "i1".into()),
            _ => (format!("{operands} : {element}"), element.to_string()),
        };
        let text = format!(
            "func.func @f(%x: {z}, %y: {z}) -> tensor<{count}x{result}> {{
              %n = arith.constant -3 : i32
              %e = tensor.empty() : tensor<{count}x{result}>
              %r = linalg.map ins(%x, %y : {z}, {z}) outs(%e : tensor<{count}x{result}>)
                  (%a: {element}, %b: {element}, %unused: {result}) {{
                %c = {name} {step}
                linalg.yield %c : {result}
              }}
              return %r : tensor<{count}x{result}>
            }}"
        );
        let input = |digits: [u32; 2]| {
            let parts =
                |nth: usize| digits.map(|digit| PARTS[nth / PARTS.len().pow(digit) % PARTS.len()]);
            let cells = (0..count).flat_map(parts).map(|part| Some(kind.to_bits(part))).collect();
            Array { element, shape: vec![count as i64], cells }
        };
        Some((text, vec![input([0, 1]), input([2, 3])]))
    }

    #[test]
    fn formulas_give_the_bits_of_mlirs_conversion() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut compared = 0;
        for (op, kind) in OpKind::all().flat_map(|op| [(op, FloatKind::F32), (op, FloatKind::F64)])
        {
            let Some((text, inputs)) = table(op.name(), kind) else { continue };
            std::fs::write(&file, &text).unwrap();
            let mut convert = tools::find("mlir-opt").unwrap();
            let converted =
                tools::run(convert.arg("--convert-complex-to-standard").arg(file.path()));
            let converted = String::from_utf8(converted.unwrap()).unwrap();
            assert!(!converted.contains(&format!("{} ", op.name())));
            let [found, wanted] = [text, converted].map(|text| {
                let module = Module::parse("test", &text).unwrap();
                let outcome =
                    module.function(None).unwrap().interpret(&inputs, &RunOptions::default());
                outcome.unwrap().results.remove(0)
            });
            for (nth, (&ours, &theirs)) in found.cells.iter().zip(&wanted.cells).enumerate() {
                assert_eq!(
                    found.show(ours),
                    wanted.show(theirs),
                    "{} on {kind}, cell {nth}",
                    op.name()
                );
            }
            compared += 1;
        }
        assert_eq!(compared, 48);
    }
}
