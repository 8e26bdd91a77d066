//! Custom syntax: the forms that the dialects state, and the directives in them.

mod affine;
mod control;
mod dma;
mod functions;
mod gpu;
mod loops;
mod pcf;
mod print;
mod properties;
mod read;
mod values;

use super::printer::Printer;
use super::reader::Reader;
use crate::Result;
use crate::ir::Op;
use crate::ir::form::Directive;
use read::Draft;
use std::fmt;

/// The two directions of one directive.
struct Syntax {
    read: for<'a> fn(&mut Reader<'a>, &mut Draft<'a>) -> Result<()>,
    print: fn(&mut Printer, &Op) -> fmt::Result,
    /// The properties that it spells, so that they stay out of the dictionary.
    covers: &'static [&'static str],
    /// Whether it names the arguments of the next region.
    declares_arguments: bool,
}

fn syntax(directive: Directive) -> Syntax {
    match directive {
        Directive::AffineFor => affine::FOR,
        Directive::AffineParallel => affine::PARALLEL,
        Directive::Arguments => values::ARGUMENTS,
        Directive::Constant => values::CONSTANT,
        Directive::DmaOperands => dma::OPERANDS,
        Directive::DmaTypes => dma::TYPES,
        Directive::Execute => pcf::EXECUTE,
        Directive::For => loops::FOR,
        Directive::Forall => loops::FORALL,
        Directive::IndexCases => control::INDEX_CASES,
        Directive::InitialValue => values::INITIAL_VALUE,
        Directive::Launch => gpu::LAUNCH,
        Directive::LoopNest => loops::LOOP_NEST,
        Directive::MapOperands => affine::MAP_OPERANDS,
        Directive::Masked => control::MASKED,
        Directive::Parallel => loops::PARALLEL,
        Directive::Payload => values::PAYLOAD,
        Directive::SelectTypes => values::SELECT_TYPES,
        Directive::SetOperands => affine::SET_OPERANDS,
        Directive::Signature => functions::SIGNATURE,
        Directive::Subscripts => affine::SUBSCRIPTS,
        Directive::SwitchCases => control::SWITCH_CASES,
        Directive::While => loops::WHILE,
    }
}
