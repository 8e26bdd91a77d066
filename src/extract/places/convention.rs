//! How tensors cross the boundary of a function.

use super::stage::check_types;
use crate::ir::analysis::callees::returns;
use crate::ir::memory::unranked_buffer;
use crate::ir::ownership::given_up;
use crate::ir::{AffineMap, Attr, Op, Strided, Type};
use crate::{Error, Options, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layouts {
    Identity,
    FullyDynamic,
}

impl Layouts {
    pub fn layout(self, rank: usize) -> Option<Strided> {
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
    /// What is unused or repeated is dropped first, from the signatures of private functions too.
    pub tidies: bool,
    /// Public functions may write the arguments that are not marked read-only, as in One-Shot Bufferize.
    pub donates: bool,
}

impl Convention {
    /// What `nestegg opt` promises.
    pub fn standard(options: &Options) -> Self {
        Self {
            boundary: Some(Layouts::Identity),
            unknown: Layouts::FullyDynamic,
            fresh_results: true,
            infers_results: false,
            loops_pass_buffers: true,
            tidies: true,
            donates: options.donate,
        }
    }
}

/// A function's type on buffers.
#[derive(Clone, Debug)]
pub struct Signature {
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
    /// For each input.
    pub writable: Vec<bool>,
    /// For each input, whether it may be used for scratch.
    pub(super) spare: Vec<bool>,
    pub fresh_results: bool,
    pub infers_results: bool,
    /// All its callers are known and come later, so a result may be left in an argument.
    pub(super) may_tie: bool,
    /// For each result, the argument that it is left in. It is then not returned.
    pub tied: Vec<Option<usize>>,
}

impl Signature {
    /// `spare` is there if the module calls the function.
    pub(super) fn of(
        function: &Op,
        convention: Convention,
        spare: Option<&[bool]>,
    ) -> Result<Option<Self>> {
        let Some((layouts, (inputs, results))) = convention.boundary.zip(function.signature())
        else {
            return Ok(None);
        };
        let is_unranked = |ty: &Type| ty.is_tensor() && !ty.is_ranked();
        let types = inputs.iter().chain(results).copied();
        check_types(types.filter(|ty| !is_unranked(ty)), function.span)?;
        let is_called = spare.is_some();
        let stated = |nth| function.argument_attr(nth, "bufferization.buffer_layout");
        let input = |(nth, &ty): (usize, &Type)| match stated(nth) {
            _ if !ty.is_tensor() => Ok(ty),
            _ if is_unranked(&ty) => Ok(unranked_buffer(ty)),
            None => Ok(ty.buffer(layouts.layout(ty.rank()), None)),
            Some(layout) => stated_layout(layout, ty).ok_or_else(|| {
                Error::at(
                    function.span,
                    format!("the buffer layout of argument {nth} is not strided"),
                )
            }),
        };
        let fresh_results = convention.fresh_results || is_called;
        let result = |&ty: &Type| match ty.is_tensor() {
            true if is_unranked(&ty) => unranked_buffer(ty),
            true => ty.buffer(layouts.layout(ty.rank()).filter(|_| !fresh_results), None),
            false => ty,
        };
        Ok(Some(Self {
            inputs: inputs.iter().enumerate().map(input).collect::<Result<_>>()?,
            results: results.iter().map(result).collect(),
            writable: given_up(function, convention.donates),
            spare: spare.map_or_else(|| vec![true; inputs.len()], <[bool]>::to_vec),
            fresh_results,
            infers_results: convention.infers_results && !fresh_results,
            may_tie: is_called
                && convention.fresh_results
                && !function.is_public()
                && function.attr("res_attrs").is_none()
                && returns(function).count() == 1,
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
