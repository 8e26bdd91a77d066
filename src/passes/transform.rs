//! `transform-interpreter`: runs the passes that a `transform.named_sequence` asks for.

use super::{Settings, bufferize, empties, registry};
use crate::error::{Error, Result};
use crate::ir::analysis::callees::function_name;
use crate::ir::{
    Affine, Attr, Builtin, Linalg, Op, OpKind, Scf, Structured, Tensor, Transform, Value, types,
};
use crate::lower::Globals;
use crate::lower::hoist::Across;
use crate::options::Options;
use indexmap::IndexSet;

/// An op that a handle points at carries this attribute and the handle's number, so that the
/// handle still finds it after a pass has moved it.
const HANDLE: &str = "nestegg.handle.";

pub(super) fn interpret(root: &mut Op, settings: &Settings) -> Result<()> {
    let entry = settings.text("entry-point").unwrap_or("__transform_main");
    let mut found = None;
    root.walk(&mut |op| {
        let is_entry = op.is(Transform::NamedSequence) && function_name(op) == entry;
        found = found.or(op.blocks().next().filter(|_| is_entry).map(|body| (body, op.span)));
    });
    let (script, span) = found
        .ok_or_else(|| Error::new(format!("there is no transform.named_sequence @{entry}")))?;
    let script = script.clone();
    let [payload] = script.args[..] else {
        return Err(Error::at(span, "the entry point must take one handle, to the program"));
    };
    let mut interpreter = Interpreter { handles: IndexSet::new(), options: settings.options };
    root.attributes.insert(interpreter.mark(payload), Attr::Unit);
    script.without_terminator().iter().try_for_each(|step| interpreter.step(step, root))?;
    root.walk_mut(&mut |op| op.attributes.retain(|name, _| !name.starts_with(HANDLE)));
    Ok(())
}

struct Interpreter<'a> {
    handles: IndexSet<Value>,
    options: &'a Options,
}

impl Interpreter<'_> {
    fn mark(&mut self, handle: Value) -> String {
        format!("{HANDLE}{}", self.handles.insert_full(handle).0)
    }

    fn step(&mut self, step: &Op, root: &mut Op) -> Result<()> {
        let unsupported = || Error::at(step.span, format!("cannot interpret {}", step.kind.name()));
        let (OpKind::Transform(kind), &[target]) = (step.kind, &step.operands[..]) else {
            return Err(unsupported());
        };
        let written =
            if kind == Transform::OneShotBufferize { one_shot_options(step)? } else { vec![] };
        let settings = Settings { written: &written, options: self.options };
        let result = step.results.first().map(|&handle| self.mark(handle));
        let point_at =
            |op: &mut Op| op.attributes.extend(result.clone().map(|mark| (mark, Attr::Unit)));
        each_marked(root, &self.mark(target), &mut Globals::default(), &mut |op, globals| {
            let is_whole = op.is(Builtin::Module) || op.signature().is_some();
            match kind {
                Transform::Match => {
                    each_payload(op, &mut |op| {
                        if matches(step, op) {
                            point_at(op);
                        }
                    });
                    return Ok(());
                }
                Transform::EmptyTensorToAllocTensor if op.is(Tensor::Empty) => {
                    empties::empty_to_alloc(op)
                }
                Transform::BufferLoopHoisting if is_whole => registry::hoist(op, Across::Loops)?,
                Transform::OneShotBufferize if is_whole => {
                    bufferize::one_shot(op, &settings, globals)?
                }
                Transform::EliminateEmptyTensors | Transform::EliminateStructuredEmptyTensors
                    if is_whole =>
                {
                    empties::eliminate_empty_tensors(op, &settings)?;
                }
                _ => {
                    let message =
                        format!("{} does not apply to {}", step.kind.name(), op.kind.name());
                    return Err(Error::at(step.span, message));
                }
            }
            point_at(op);
            Ok(())
        })
    }
}

/// `job` also gets the new globals of the module around the op.
fn each_marked(
    op: &mut Op,
    mark: &str,
    outer: &mut Globals,
    job: &mut impl FnMut(&mut Op, &mut Globals) -> Result<()>,
) -> Result<()> {
    let mut own = op.is(Builtin::Module).then(|| Globals::of(op));
    for inner in op.blocks_mut().flat_map(|block| &mut block.ops) {
        each_marked(inner, mark, own.as_mut().unwrap_or(outer), job)?;
    }
    if let Some(own) = own {
        own.add_to(op);
    }
    if op.attributes.contains_key(mark) { job(op, outer) } else { Ok(()) }
}

/// Visits an op and those in it, leaving out the script itself.
fn each_payload(op: &mut Op, visit: &mut impl FnMut(&mut Op)) {
    if !op.is(Transform::NamedSequence) {
        visit(op);
        op.blocks_mut()
            .flat_map(|block| &mut block.ops)
            .for_each(|inner| each_payload(inner, visit));
    }
}

fn matches(pattern: &Op, op: &Op) -> bool {
    let list = |name| pattern.attr(name).and_then(Attr::as_array);
    let typed = |values: &[Value]| types(values).into_iter().map(Attr::Type).collect::<Vec<_>>();
    // Numbered as LinalgOp, TilingInterface and LoopLikeInterface.
    let has_interface = |interface| match interface {
        0 => Structured::of(op).is_some(),
        1 => {
            Structured::of(op).is_some()
                || matches!(
                    op.kind,
                    OpKind::Linalg(Linalg::Softmax | Linalg::Pack | Linalg::Unpack)
                        | OpKind::Tensor(Tensor::Pad)
                )
        }
        _ => matches!(
            op.kind,
            OpKind::Scf(Scf::For | Scf::While | Scf::Forall | Scf::Parallel)
                | OpKind::Affine(Affine::For)
        ),
    };
    let has_attributes = match pattern.attr("op_attrs") {
        Some(Attr::Dict(wanted)) => wanted.iter().all(|(name, value)| op.attr(name) == Some(value)),
        _ => true,
    };
    // One operand type stands for all of them.
    let has_operands = |wanted: &[Attr]| match wanted {
        [each] => typed(&op.operands).iter().all(|ty| ty == each),
        _ => typed(&op.operands) == wanted,
    };
    has_attributes
        && list("ops")
            .is_none_or(|names| names.iter().any(|name| name.as_str() == Some(op.kind.name())))
        && pattern.int("interface").is_none_or(has_interface)
        && pattern.attr("filter_result_type").is_none_or(|ty| typed(&op.results) == [ty.clone()])
        && list("filter_operand_types").is_none_or(has_operands)
}

/// The op's attributes, as options of the pass.
fn one_shot_options(step: &Op) -> Result<Vec<(&'static str, &'static str)>> {
    let copies = step.attr("memcpy_op").and_then(Attr::as_str).is_none_or(|op| op == "memref.copy");
    if !copies || step.int("dump_alias_sets") == Some(1) {
        return Err(Error::at(
            step.span,
            "`memcpy_op` and `dump_alias_sets` must keep their defaults",
        ));
    }
    let names = bufferize::ONE_SHOT_OPTIONS.iter().map(|(name, _)| *name);
    let option = |name: &'static str| {
        let number = step.int(&name.replace('-', "_"))?;
        Some(match name {
            "function-boundary-type-conversion" => {
                let layouts =
                    ["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"];
                (name, *layouts.get(usize::try_from(number).ok()?)?)
            }
            _ => (name, if number == 0 { "false" } else { "true" }),
        })
    };
    Ok(names.filter_map(option).collect())
}
