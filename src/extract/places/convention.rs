//! How tensors cross the boundary of a function.

use super::stage::check_types;
use crate::ir::{AffineMap, Attr, Func, Op, Strided, Type, TypeKind};
use crate::lower::signatures::is_public;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layouts {
    Identity,
    FullyDynamic,
}

impl Layouts {
    pub(super) fn layout(self, rank: usize) -> Option<Strided> {
        (self == Self::FullyDynamic).then(|| Strided::dynamic(rank))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Convention {
    /// Of arguments and results; `None` leaves them tensors.
    pub boundary: Option<Layouts>,
    /// Of the buffers of tensors that stay tensors.
    pub unknown: Layouts,
    /// Each result is a whole allocation of its own, even if no caller in the module needs that.
    pub fresh_results: bool,
    /// A result that may have any layout gets the one that it turns out to have.
    pub infers_results: bool,
    /// A loop may end an iteration with another buffer than it began with.
    pub loops_pass_buffers: bool,
}

impl Convention {
    /// What `nestegg opt` promises.
    pub const STANDARD: Self = Self {
        boundary: Some(Layouts::Identity),
        unknown: Layouts::FullyDynamic,
        fresh_results: true,
        infers_results: false,
        loops_pass_buffers: true,
    };
}

/// A function's type on buffers.
#[derive(Clone, Debug)]
pub struct Signature {
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
    /// For each input.
    pub(super) writable: Vec<bool>,
    pub(super) fresh_results: bool,
    pub(super) is_called: bool,
    pub infers_results: bool,
    /// All its callers are known and come later, so a result may be left in an argument.
    pub(super) may_tie: bool,
    /// For each result, the argument that it is left in. It is then not returned.
    pub tied: Vec<Option<usize>>,
}

impl Signature {
    pub(super) fn of(
        function: &Op,
        convention: Convention,
        is_called: bool,
    ) -> Result<Option<Self>> {
        let (Some(layouts), Some(Attr::Type(ty))) =
            (convention.boundary, function.attr("function_type"))
        else {
            return Ok(None);
        };
        let TypeKind::Function { inputs, results } = ty.kind() else { return Ok(None) };
        check_types(inputs.iter().chain(results).copied(), function.span)?;
        let stated =
            |nth: usize, name: &str| match function.attr("arg_attrs")?.as_array()?.get(nth)? {
                Attr::Dict(attrs) => attrs.get(name),
                _ => None,
            };
        let input = |(nth, &ty): (usize, &Type)| match stated(nth, "bufferization.buffer_layout") {
            _ if !ty.is_tensor() => Ok(ty),
            None => Ok(ty.buffer(layouts.layout(ty.rank()), None)),
            Some(layout) => stated_layout(layout, ty).ok_or_else(|| {
                Error::at(
                    function.span,
                    format!("the buffer layout of argument {nth} is not strided"),
                )
            }),
        };
        let writable = |nth| {
            let access = stated(nth, "bufferization.access").and_then(Attr::as_str);
            stated(nth, "bufferization.writable").and_then(Attr::as_int) != Some(0)
                && !matches!(access, Some("read" | "none"))
        };
        let exits = function
            .blocks()
            .flat_map(|block| block.ops.last())
            .filter(|op| op.is(Func::Return))
            .count();
        let fresh_results = convention.fresh_results || is_called;
        let result = |&ty: &Type| match ty.is_tensor() {
            true => ty.buffer(layouts.layout(ty.rank()).filter(|_| !fresh_results), None),
            false => ty,
        };
        Ok(Some(Self {
            inputs: inputs.iter().enumerate().map(input).collect::<Result<_>>()?,
            results: results.iter().map(result).collect(),
            writable: (0..inputs.len()).map(writable).collect(),
            fresh_results,
            is_called,
            infers_results: convention.infers_results && !fresh_results,
            may_tie: is_called
                && convention.fresh_results
                && !is_public(function)
                && function.attr("res_attrs").is_none()
                && exits == 1,
            tied: vec![None; results.len()],
        }))
    }
}

fn stated_layout(layout: &Attr, tensor: Type) -> Option<Type> {
    let strided = match layout {
        Attr::Strided(layout) => layout.clone(),
        Attr::Map(map) if *map == AffineMap::identity(map.dims) => {
            return Some(tensor.buffer(None, None));
        }
        Attr::Map(map) if map.results.len() == 1 => {
            let (strides, offset) = map.results[0].as_linear(map.dims)?;
            Strided { strides: strides.into_iter().map(Some).collect(), offset: Some(offset) }
        }
        _ => return None,
    };
    (strided.strides.len() == tensor.rank()).then(|| tensor.buffer(Some(strided), None))
}
