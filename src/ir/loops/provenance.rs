//! Where each memref comes from, and so which of them cannot overlap.

use crate::ir::{Attr, MemRef, Mixed, Op, OpKind, Slice, Value, ValueMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Root {
    Allocation(Value),
    /// One that is marked `llvm.noalias`, or not.
    Argument(Value, bool),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Provenance {
    root: Root,
    /// The first result of the last `memref.distinct_objects` that it passed through, and which it was.
    distinct: Option<(Value, usize)>,
    /// Whether different subscripts name different elements.
    pub is_injective: bool,
}

impl Provenance {
    /// Arguments may alias one another, but not what the function allocates.
    pub fn is_disjoint_from(self, other: Self) -> bool {
        let is_alone = |root| matches!(root, Root::Allocation(_) | Root::Argument(_, true));
        let roots = [self.root, other.root];
        self.distinct.zip(other.distinct).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1)
            || self.root != other.root
                && !roots.contains(&Root::Unknown)
                && roots.into_iter().any(is_alone)
    }
}

#[derive(Default)]
pub struct Provenances(ValueMap<Provenance>);

pub fn is_marked_noalias(function: &Op, argument: usize) -> bool {
    let all = function.attr("arg_attrs").and_then(Attr::as_array);
    matches!(all.and_then(|all| all.get(argument)), Some(Attr::Dict(own)) if own.contains_key("llvm.noalias"))
}

impl Provenances {
    pub fn of(function: &Op) -> Self {
        let mut all = Self::default();
        let entry = function.blocks().next().filter(|_| function.attr("function_type").is_some());
        for (nth, &argument) in entry.iter().flat_map(|entry| &entry.args).enumerate() {
            let root = Root::Argument(argument, is_marked_noalias(function, nth));
            all.0.insert(argument, Provenance { root, ..all.get(argument) });
        }
        function.walk(&mut |op| all.note(op));
        all
    }

    pub fn get(&self, memref: Value) -> Provenance {
        self.0.get(&memref).copied().unwrap_or_else(|| Provenance {
            root: Root::Unknown,
            distinct: None,
            is_injective: memref.ty().is_memref() && memref.ty().has_identity_layout(),
        })
    }

    fn note(&mut self, op: &Op) {
        use MemRef::*;
        let OpKind::MemRef(kind) = op.kind else { return };
        for (nth, &result) in op.results.iter().enumerate() {
            let (own, viewed) = (self.get(result), || self.get(op.operands[0]));
            let provenance = match kind {
                Alloc | Alloca => Provenance { root: Root::Allocation(result), ..own },
                DistinctObjects => Provenance {
                    distinct: Some((op.results[0], nth)),
                    ..self.get(op.operands[nth])
                },
                Cast | ExpandShape | CollapseShape | AssumeAlignment => viewed(),
                Subview => {
                    let moves = |stride: &Mixed| matches!(stride, Mixed::Static(1..));
                    let is_injective =
                        viewed().is_injective && Slice::of(op).strides.iter().all(moves);
                    Provenance { is_injective, ..viewed() }
                }
                ReinterpretCast | View => Provenance { is_injective: own.is_injective, ..viewed() },
                _ => return,
            };
            self.0.insert(result, provenance);
        }
    }
}
