//! The program's globals, and what they hold from one call to the next.

use super::array::Array;
use super::memory::{Origin, View};
use super::value::Val;
use super::worker::{Worker, unsupported};
use crate::ir::{Attr, MemRef, Op};
use crate::{Error, Result};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The contents of each global that a program may write, by its name.
pub type Globals = BTreeMap<String, Array>;

/// Whether the op defines a global that the program may write.
pub fn is_variable(op: &Op) -> bool {
    let op = stored(op);
    op.is(MemRef::Global) && op.attr("initial_value").is_some() && op.attr("constant").is_none()
}

/// The globals of `ml_program` live in buffers too.
fn stored(op: &Op) -> Cow<'_, Op> {
    op.as_memref_global().map_or(Cow::Borrowed(op), Cow::Owned)
}

impl Worker<'_> {
    /// It is made when it is first asked for.
    pub fn global(&mut self, name: &str) -> Result<View> {
        if let Some(view) = self.world.globals.get(name) {
            return Ok(view.clone());
        }
        let defined = self.program.symbols.get(name).map(|op| stored(op));
        let defined = defined.as_deref().filter(|op| op.attr("initial_value").is_some());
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

    /// A load or a store of `ml_program`.
    pub fn access_global(&mut self, op: &Op, args: &[Val]) -> Result<Vec<Val>> {
        let Some(Attr::Symbol(path)) = op.attr("global") else { return Err(unsupported(op.kind)) };
        let name = path.concat();
        let global = *self.program.symbols.get(&*name).ok_or_else(|| unsupported(op.kind))?;
        if global.as_memref_global().is_none() {
            // Without a buffer of a fixed size, only a constant can be read.
            let value = global.attr("value").filter(|_| global.attr("is_mutable").is_none());
            let elements = value.and_then(Attr::as_elements).ok_or_else(|| unsupported(op.kind))?;
            return Ok(vec![self.constant(elements.ty, value)?.into()]);
        }
        let view = self.global(&name)?;
        Ok(match args {
            [Val::Dense(array)] => self.world.memory.write(&view, array).map(|()| vec![])?,
            [scalar] => self.world.memory.store_at(&view, &[], scalar).map(|()| vec![])?,
            _ if op.results[0].ty().is_tensor() => vec![self.duplicate(&view.into())?.into()],
            _ => vec![self.world.memory.load_at(&view, &[])?],
        })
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
