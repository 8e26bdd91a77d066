//! The program's globals, and what they hold from one call to the next.

use super::array::Array;
use super::memory::{Origin, View};
use super::worker::Worker;
use crate::ir::{Attr, MemRef, Op};
use crate::{Error, Result};
use std::collections::BTreeMap;

/// The contents of each global that a program may write, by its name.
pub type Globals = BTreeMap<String, Array>;

/// Whether the op defines a global that the program may write.
pub fn is_variable(op: &Op) -> bool {
    op.is(MemRef::Global) && op.attr("initial_value").is_some() && op.attr("constant").is_none()
}

impl Worker<'_> {
    /// It is made when it is first asked for.
    pub fn global(&mut self, name: &str) -> Result<View> {
        if let Some(view) = self.world.globals.get(name) {
            return Ok(view.clone());
        }
        let defined =
            self.program.symbols.get(name).filter(|op| op.attr("initial_value").is_some());
        let Some((global, Attr::Type(ty))) = defined.and_then(|op| Some((op, op.attr("type")?)))
        else {
            return Err(Error::undecided(format!("cannot read @{name}, which is external")));
        };
        let contents = match self.options.globals.as_ref().and_then(|left| left.get(name)) {
            Some(left) => left.clone(),
            None => self.constant(*ty, global.attr("initial_value"))?,
        };
        let view = self.spill(*ty, &contents, Origin::Global, global.int("alignment"))?;
        self.world.memory.buffers[view.buffer].read_only = !is_variable(global);
        self.world.globals.insert(name.into(), view.clone());
        Ok(view)
    }

    /// Empty unless the options follow the globals.
    pub fn final_globals(&mut self) -> Result<Globals> {
        let (program, is_wanted) = (self.program, self.options.globals.is_some());
        let variables = program.symbols.iter().filter(|(_, op)| is_wanted && is_variable(op));
        let read = |(name, _): (&&str, _)| {
            let view = self.global(name)?;
            Ok((name.to_string(), self.duplicate(&view.into())?))
        };
        variables.map(read).collect()
    }
}
