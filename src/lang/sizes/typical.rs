//! The sizes that users say are typical. They steer prices, and prove nothing.

use crate::ir::functions::functions;
use crate::ir::signatures::edit_signature;
use crate::ir::{Attr, Attrs, Func, Op};
use crate::options::TypicalSize;
use crate::{Error, Result};
use indexmap::IndexSet;
use std::num::NonZeroU32;

/// On an argument, an array with a size for each dimension. On a function, the size of all else.
pub const TYPICAL: &str = "nestegg.typical";
/// On an argument, a name for each dimension.
const NAMES: &str = "nestegg.dims";

fn as_size(number: i64) -> Option<NonZeroU32> {
    NonZeroU32::new(number.try_into().ok()?)
}

/// Of a function's run-time numbers of which nothing else is said.
pub fn typical_number(function: &Op) -> Option<NonZeroU32> {
    as_size(function.int(TYPICAL)?)
}

pub fn typical_size(function: &Op, argument: usize, dim: usize) -> Option<NonZeroU32> {
    let stated = function.argument_attr(argument, TYPICAL).and_then(Attr::as_ints);
    stated.and_then(|sizes| as_size(*sizes.get(dim)?)).or_else(|| typical_number(function))
}

/// What a flag may call this dimension.
fn names(attrs: &Attrs, argument: usize, dim: usize) -> impl Iterator<Item = String> {
    let own = attrs.get(NAMES).and_then(|names| names.as_array()?.get(dim)?.as_str());
    own.filter(|name| !name.is_empty())
        .map(Into::into)
        .into_iter()
        .chain([format!("{argument}:{dim}")])
}

/// Writes the sizes into a function, where they replace those that it states. Returns the names
/// that its arguments' run-time sizes have.
pub fn state_typical_sizes_of(function: &mut Op, sizes: &[TypicalSize]) -> Vec<String> {
    let of = |name: Option<&str>| sizes.iter().rfind(|it| it.dimension.as_deref() == name);
    let any = of(None).map(|it| Attr::i64(it.size.get().into()));
    function.attributes.extend(any.map(|size| (TYPICAL.into(), size)));
    let (is_public, mut known) = (function.is_public(), vec![]);
    edit_signature(function, |arguments, _| {
        for (argument, (ty, attrs)) in arguments.iter_mut().enumerate().filter(|_| is_public) {
            let mut typical =
                attrs.get(TYPICAL).and_then(Attr::as_ints).unwrap_or_default().to_vec();
            typical.resize(ty.rank(), 0);
            for dim in (0..ty.rank()).filter(|&dim| ty.shape()[dim].is_none()) {
                let names = Vec::from_iter(names(attrs, argument, dim));
                let stated = names.iter().rev().find_map(|name| of(Some(name)));
                typical[dim] = stated.map_or(typical[dim], |it| it.size.get().into());
                known.extend(names);
            }
            if typical.iter().any(|&size| size > 0) {
                attrs.insert(TYPICAL.into(), Attr::i64s(typical));
            }
        }
    });
    known
}

/// The same for every function. A name that none has is an error.
pub fn state_typical_sizes(root: &mut Op, sizes: &[TypicalSize]) -> Result<()> {
    let all = functions(root).into_iter().filter(|op| op.is(Func::Func) && !sizes.is_empty());
    let known: IndexSet<_> = all.flat_map(|it| state_typical_sizes_of(it, sizes)).collect();
    let mut named = sizes.iter().filter_map(|it| it.dimension.as_ref());
    let Some(unknown) = named.find(|name| !known.contains(*name)) else { return Ok(()) };
    let known = Vec::from_iter(known).join(", ");
    Err(Error::new(format!(
        "no run-time size of an argument is called `{unknown}`; there are {}",
        if known.is_empty() { "none" } else { &known }
    )))
}
