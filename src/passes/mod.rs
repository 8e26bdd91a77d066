//! `--pass-pipeline`: the stages of `opt`, one at a time, under MLIR's and IREE's names.

mod annotate;
mod bufferize;
mod empties;
mod registry;
mod text;
mod transform;

use crate::error::Result;
use crate::ir::{Module, Op};
use crate::options::Options;

/// A pass, as the registry lists it.
struct Pass {
    name: &'static str,
    /// It changes functions together with their callers, so it must see the whole module.
    whole_module: bool,
    options: &'static [(&'static str, Takes)],
    /// Gets the module, or the function that the pipeline names.
    run: fn(&mut Op, &Settings) -> Result<()>,
}

/// The values that a pass option takes.
#[derive(Clone, Copy)]
enum Takes {
    Flag,
    Number,
    /// A number, or -1 for none.
    Limit,
    Name,
    OneOf(&'static [&'static str]),
}

/// A pass's options as they were written, already checked, and the optimiser's own.
struct Settings<'a> {
    written: &'a [(&'a str, &'a str)],
    options: &'a Options,
}

impl Settings<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        self.written.iter().rev().find(|(key, _)| *key == name).map(|(_, value)| *value)
    }

    fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|value| text::truth(value) == Some(true))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.text(name)?.parse().ok()
    }

    fn limit(&self, name: &str) -> Option<u64> {
        self.text(name).map(|_| self.number(name).unwrap_or(u64::MAX))
    }
}

enum Step<'a> {
    Pass(&'static Pass, Vec<(&'a str, &'a str)>),
    /// Steps for each directly nested op of this name.
    Nested(&'a str, Vec<Step<'a>>),
}

/// The passes that [`Module::run_passes`] knows.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    registry::PASSES.iter().map(|pass| pass.name)
}

impl Module {
    /// Runs a pipeline written as for `mlir-opt --pass-pipeline`. After an error the module is
    /// as it was.
    pub fn run_passes(&mut self, pipeline: &str, options: &Options) -> Result<()> {
        let steps = text::parse(pipeline).map_err(|e| e.located_in("--pass-pipeline", pipeline))?;
        let mut root = self.specialised(options)?.root;
        run(&steps, &mut root, options).map_err(|error| self.locate(error))?;
        self.root = root;
        Ok(())
    }
}

fn run(steps: &[Step], op: &mut Op, options: &Options) -> Result<()> {
    steps.iter().try_for_each(|step| match step {
        Step::Pass(pass, written) => (pass.run)(op, &Settings { written, options }),
        Step::Nested(anchor, steps) => {
            let nested = op.blocks_mut().flat_map(|block| &mut block.ops);
            let named = |op: &&mut Op| *anchor == "any" || op.kind.name() == *anchor;
            let mut nested = nested.filter(named).filter(|op| op.blocks().count() > 0);
            nested.try_for_each(|op| run(steps, op, options))
        }
    })
}
