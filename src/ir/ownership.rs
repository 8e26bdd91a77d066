//! Which tensor arguments a function may write.

use super::{Attr, Bufferization, Op, OpKind, Tensor, Value, ValueMap};
use rustc_hash::FxHashSet;

/// For each argument, whether its caller has given it up. Callers in the module are compiled with the
/// function, and copy what they still need, so only a public function has to leave its arguments alone.
/// `donate` gives up every argument that is not marked read-only.
pub fn given_up(function: &Op, donate: bool) -> Vec<bool> {
    let entry = function.blocks().next();
    let keeps_arguments = !donate && function.is_public() && entry.is_some();
    let destinations = destinations(function);
    let is_given_up = |position: usize| {
        let stated = |name| function.argument_attr(position, name);
        let access = stated("bufferization.access").and_then(Attr::as_str);
        let argument = entry.and_then(|entry| entry.args.get(position));
        match stated("bufferization.writable").and_then(Attr::as_int) {
            _ if matches!(access, Some("read" | "none")) => false,
            Some(writable) => writable != 0,
            None => !keeps_arguments || argument.is_some_and(|arg| destinations.contains(arg)),
        }
    };
    (0..function.signature().unwrap_or_default().0.len()).map(is_given_up).collect()
}

/// The tensors that a `materialize_in_destination` names, whole or through views.
pub fn destinations(function: &Op) -> FxHashSet<Value> {
    use Tensor::{Cast, CollapseShape, ExpandShape, ExtractSlice, Reshape};
    let (mut viewed, mut named) = (ValueMap::<Value>::default(), FxHashSet::default());
    function.walk(&mut |op| match op.kind {
        OpKind::Tensor(Cast | CollapseShape | ExpandShape | ExtractSlice | Reshape) => {
            viewed.insert(op.results[0], *viewed.get(&op.operands[0]).unwrap_or(&op.operands[0]));
        }
        OpKind::Bufferization(Bufferization::MaterializeInDestination) => {
            named.insert(*viewed.get(&op.operands[1]).unwrap_or(&op.operands[1]));
        }
        _ => {}
    });
    named
}

impl Op {
    /// Whether code outside the module may name this function or global.
    pub fn is_public(&self) -> bool {
        self.attr("sym_visibility").and_then(Attr::as_str).is_none_or(|word| word == "public")
    }

    pub fn argument_attr(&self, position: usize, name: &str) -> Option<&Attr> {
        match self.attr("arg_attrs")?.as_array()?.get(position)? {
            Attr::Dict(attrs) => attrs.get(name),
            _ => None,
        }
    }
}
