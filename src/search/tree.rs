//! What the chosen terms do: their loops and kernels as a tree, with the work and the data of each.

use crate::Target;
use crate::cost::{estimate, live_registers, tensor_bytes};
use crate::extract::decisions::Choice;
use crate::ir::{Schedule, Type};
use crate::lang::{Access, Head, Index, KernelKind, Position, Row, Source, Space, Step, Term};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A loop, with what it holds, or a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub label: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inside: Vec<Branch>,
}

/// The work that stores one tensor whole, with all that is fused into it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub at: String,
    pub predicted_seconds: f64,
    /// Scalar ops.
    pub operations: f64,
    /// Of the tensors that it reads from outside, and of its result.
    pub bytes: f64,
    /// The most that one run of one kernel touches.
    pub working_set_bytes: f64,
    pub registers: u32,
    pub tree: Vec<Branch>,
}

pub fn terms_of(root: &Arc<Term>) -> Vec<&Arc<Term>> {
    let mut terms = vec![];
    root.walk(&mut FxHashMap::default(), &mut |term| terms.push(term));
    terms
}

pub fn has_kernel(root: &Arc<Term>) -> bool {
    terms_of(root).iter().any(|term| matches!(term.step, Step::Kernel(..)))
}

/// Equal for two plans that do the same to tensors of the same types.
pub fn signature(source: &Source, root: &Arc<Term>) -> u64 {
    let mut hasher = FxHasher::default();
    for term in terms_of(root) {
        match term.step {
            Step::Input(position) => {
                (source.terms[position].element, source.terms[position].shape).hash(&mut hasher)
            }
            Step::Node(head) => head.hash(&mut hasher),
            Step::Kernel(kind, schedule) => (kind, schedule.numbers()).hash(&mut hasher),
        }
    }
    hasher.finish()
}

fn sizes(sizes: &[Index]) -> String {
    let size = |size: &Index| match (size.as_constant(), size.upper_bound()) {
        (Some(size), _) => size.to_string(),
        (_, Some(most)) if most < i32::MAX.into() => format!("≤{most}"),
        _ => "?".into(),
    };
    Some(sizes.iter().map(size).collect::<Vec<_>>().join("×"))
        .filter(|text| !text.is_empty())
        .unwrap_or("1".into())
}

fn count(sizes: &[Index]) -> f64 {
    sizes.iter().map(|&size| estimate(size)).product()
}

fn element(source: &Source, term: &Term) -> Option<Type> {
    match term.step {
        Step::Input(position) => source.terms[position].element,
        Step::Kernel(kind, _) => Some(kind.element),
        Step::Node(Head::Empty(element, _)) => Some(element),
        Step::Node(_) => element(source, term.operands.first()?),
    }
}

fn elements_touched(access: Access) -> f64 {
    let reach = |(row, size): (&Row, &Index)| {
        let along =
            |(dim, step): (usize, i64)| step.abs() as f64 * (estimate(access.shape[dim]) - 1.0);
        (1.0 + row.moving().map(along).sum::<f64>()).min(estimate(*size))
    };
    access.rows.iter().zip(access.source.iter()).map(reach).product()
}

/// What a kernel computes in registers, and how much of each tensor it loads.
#[derive(Default)]
struct Body {
    seen: FxHashSet<*const Term>,
    ops: Vec<&'static str>,
    loads: Vec<(*const Term, Option<Position>, f64)>,
}

impl Body {
    fn visit(&mut self, source: &Source, term: &Arc<Term>) {
        if !self.seen.insert(Arc::as_ptr(term)) {
            return;
        }
        match term.step {
            Step::Node(Head::Map(op, _)) => {
                term.operands.iter().for_each(|operand| self.visit(source, operand));
                self.ops.push(op.kind.name());
            }
            Step::Node(Head::Tuple) => {
                term.operands.iter().for_each(|field| self.visit(source, field));
            }
            Step::Node(Head::Gather) => {
                self.visit(source, &term.operands[1]);
                self.ops.push("gather");
            }
            Step::Node(Head::View(access) | Head::Padded(access)) => {
                let tensor = &term.operands[0];
                let each = element(source, tensor).and_then(Type::bytes).unwrap_or(8) as f64;
                let input =
                    if let Step::Input(position) = tensor.step { Some(position) } else { None };
                let identity = if input.is_some() { std::ptr::null() } else { Arc::as_ptr(tensor) };
                // Several windows on one tensor mostly overlap.
                if !self.loads.iter().any(|load| (load.0, load.1) == (identity, input)) {
                    self.loads.push((identity, input, each * elements_touched(access)));
                }
            }
            _ => {}
        }
    }

    fn label(&self, kind: KernelKind, schedule: Schedule) -> String {
        let short = |name: &'static str| name.rsplit('.').next().unwrap_or(name);
        let mut ops: Vec<String> = self.ops.iter().map(|op| short(op).into()).collect();
        ops.extend(
            kind.fold
                .map(|(op, extents)| format!("{} over {}", short(op.kind.name()), sizes(&extents))),
        );
        let ops = if ops.is_empty() { "copy".into() } else { ops.join(", ") };
        format!(
            "{} {}: {ops} [{}]",
            sizes(&kind.shape),
            kind.element,
            Choice::from(schedule).describe()
        )
    }
}

impl Region {
    /// Leaves `at` and the time to the caller.
    pub fn of(source: &Source, position: Position, root: &Arc<Term>, target: &Target) -> Self {
        let runs =
            |space: Space| space.outwards().map(|space| count(space.counts())).product::<f64>();
        let whole = |position: Position| {
            let term = &source.terms[position];
            term.element
                .zip(term.shape)
                .map_or(0.0, |(element, shape)| tensor_bytes(element, shape))
        };
        let (mut region, mut read) = (Self::default(), std::collections::BTreeMap::new());
        let mut levels: FxHashMap<Space, Vec<Branch>> = FxHashMap::default();
        for term in terms_of(root) {
            let branch = match term.step {
                Step::Kernel(kind, schedule) => {
                    let mut body = Body::default();
                    body.visit(source, &term.operands[term.operands.len() - 1]);
                    let ops = (body.ops.len() + usize::from(kind.fold.is_some())) as f64;
                    let loaded: f64 = body.loads.iter().map(|load| load.2).sum();
                    for &(_, input, bytes) in &body.loads {
                        input.into_iter().for_each(|input| {
                            *read.entry(input).or_insert(0.0) += bytes * runs(term.space)
                        });
                    }
                    region.operations += ops * count(&kind.sizes()) * runs(term.space);
                    region.working_set_bytes = region
                        .working_set_bytes
                        .max(loaded + tensor_bytes(kind.element, kind.shape));
                    region.registers = region.registers.max(live_registers(target, kind, schedule));
                    Branch { label: body.label(kind, schedule), inside: vec![] }
                }
                Step::Node(Head::Par(space) | Head::Nest(space) | Head::Sweep(space)) => {
                    let how = if space.is_threaded() { "parallel" } else { "serial" };
                    let label = format!("{how} loop over {} tiles", sizes(space.counts()));
                    Branch { label, inside: levels.remove(&space).unwrap_or_default() }
                }
                Step::Node(Head::When(space, _)) => Branch {
                    label: "branch".into(),
                    inside: levels.remove(&space).unwrap_or_default(),
                },
                _ => continue,
            };
            levels.entry(term.space).or_default().push(branch);
        }
        let read: f64 = read.into_iter().map(|(input, bytes)| whole(input).min(bytes)).sum();
        region.bytes = (read + whole(position)) * runs(root.space);
        region.tree =
            root.space.outwards().filter_map(|space| levels.remove(&space)).flatten().collect();
        region
    }
}
