//! Reads ops, blocks and regions.

use super::MAX_NESTING;
use super::aliases::Aliases;
use super::blobs::Blobs;
use super::cursor::{Cursor, Lists};
use super::names::{BlockNames, ValueName, ValueNames};
use crate::ir::{Block, Builtin, Op, OpKind, Region, Type, Value, with_stack};
use crate::{Error, Result};
use std::mem;

const UNKNOWN_OP: &str = "is not a known op; others are read in generic form, \
    as `mlir-opt --mlir-print-op-generic` prints them";

pub struct Reader<'a> {
    cursor: Cursor<'a>,
    pub aliases: Aliases<'a>,
    /// Read when the first constant asks for one.
    pub blobs: Option<Blobs>,
    pub values: ValueNames<'a>,
    blocks: BlockNames<'a>,
    pub depth: usize,
    pub deepest: usize,
}

impl<'a> std::ops::Deref for Reader<'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl std::ops::DerefMut for Reader<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

/// A block argument that an op's own syntax declares.
pub type Argument<'a> = (ValueName<'a>, Type);

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            cursor: Cursor::new(text),
            aliases: Aliases::default(),
            blobs: None,
            values: ValueNames::default(),
            blocks: BlockNames::default(),
            depth: 0,
            deepest: 0,
        }
    }

    /// The whole text, wrapped in a module unless it is one.
    pub fn file(mut self) -> Result<Op> {
        let mut ops = vec![];
        while !self.rest().is_empty() {
            if self.sees("{-#") {
                self.resources(false)?;
            } else if self.rest().starts_with(['#', '!']) {
                self.alias_definition()?;
            } else {
                ops.push(self.op()?);
            }
        }
        self.values.finish()?;
        self.blocks.positions()?;
        if ops.len() == 1 && ops[0].is(Builtin::Module) {
            return Ok(ops.remove(0));
        }
        Ok(Op::new(Builtin::Module, &[], &[]).with_region(Block { args: vec![], ops }))
    }

    pub fn too_deep(&self) -> Error {
        self.error(format!("this is nested more than {MAX_NESTING} deep"))
    }

    /// Guards each recursion of the reader.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let result = with_stack(|| read(self));
        self.depth -= 1;
        result
    }

    pub fn parenthesised<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let result = read(self)?;
        self.expect(")").map(|()| result)
    }

    pub fn angled<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("<")?;
        let result = read(self)?;
        self.expect(">").map(|()| result)
    }

    pub fn value_name(&mut self) -> Result<ValueName<'a>> {
        let start = self.position();
        let name = self.prefixed('%', "a value such as `%x`")?;
        let number = if !self.follows_space() && self.eat("#") { self.integer()? } else { 0 };
        Ok(ValueName { name, number, span: self.span_from(start) })
    }

    /// Pairs names with the types that the text gave them, which end here.
    pub fn resolve(&mut self, names: &[ValueName<'a>], types: &[Type]) -> Result<Vec<Value>> {
        self.check_count(names, types.len())?;
        names.iter().zip(types).map(|(&name, &ty)| self.values.resolve(name, ty)).collect()
    }

    pub fn check_count(&self, names: &[ValueName], types: usize) -> Result<()> {
        if names.len() != types {
            let start = names.first().map_or(self.position(), |name| name.span.start as usize);
            let message = format!("{} values are given {types} types", names.len());
            return Err(self.error_from(start, message));
        }
        Ok(())
    }

    /// `%name: type`.
    pub fn argument(&mut self) -> Result<Argument<'a>> {
        let argument = (self.value_name()?, self.colon_type()?);
        self.location().map(|()| argument)
    }

    pub fn successor(&mut self) -> Result<usize> {
        let start = self.position();
        let name = self.prefixed('^', "a block such as `^bb1`")?;
        Ok(self.blocks.mention(name, self.cursor.span_from(start)))
    }

    fn op(&mut self) -> Result<Op> {
        let mut names = vec![];
        if self.sees("%") {
            names = self.commas(|r| {
                let name = r.value_name()?;
                Ok((name, if r.eat(":") { r.integer::<u32>()? as usize } else { 1 }))
            })?;
            self.expect("=")?;
        }
        let start = self.position();
        let generic = self.sees("\"");
        let name = self.name("an op")?;
        if name.is_empty() {
            return Err(self.error_from(start, "an op needs a name"));
        }
        let kind = if generic { OpKind::named(&name) } else { custom_kind(&name) };
        let mut op = Op { span: self.span_from(start), ..Op::new(kind, &[], &[]) };
        let outer =
            kind.spec().filter(|spec| spec.is_isolated).map(|_| mem::take(&mut self.values));
        match kind.spec() {
            _ if generic => self.generic_op(&mut op)?,
            Some(spec) if !spec.forms.is_empty() => op = self.custom_op(&op, spec)?,
            _ => return Err(op.front_end_error().unwrap_or_else(|| op.error(UNKNOWN_OP))),
        }
        op.respell_newer_kind();
        if let Some(outer) = outer {
            mem::replace(&mut self.values, outer).finish()?;
        }
        self.location()?;
        self.name_results(&mut op, &names).map(|()| op)
    }

    fn name_results(&mut self, op: &mut Op, names: &[(ValueName<'a>, usize)]) -> Result<()> {
        let named: usize = names.iter().map(|(_, count)| count).sum();
        if !names.is_empty() && named != op.results.len() {
            let results = op.results.len();
            return Err(op.error(format_args!("has {results} results, but {named} are named")));
        }
        let mut first = 0;
        for &(name, count) in names {
            self.values.define(name, &mut op.results[first..first + count])?;
            first += count;
        }
        Ok(())
    }

    fn generic_op(&mut self, op: &mut Op) -> Result<()> {
        let operands = self.list("()", Self::value_name)?;
        op.successors = self.optional_list("[]", Self::successor)?;
        if self.sees("<") {
            op.properties = self.angled(Self::dict)?;
        }
        op.regions = self.optional_list("()", |r| r.region(&[]))?;
        op.attributes = self.optional_dict()?;
        self.expect(":")?;
        let (inputs, results) = self.function_type()?;
        op.operands = self.resolve(&operands, &inputs)?;
        op.results = results.into_iter().map(Value::new).collect();
        op.kind.spec().inspect(|spec| op.normalise(spec));
        Ok(())
    }

    /// `{ ... }`. Without `arguments` the first block may declare its own.
    pub fn region(&mut self, arguments: &[Argument<'a>]) -> Result<Region> {
        self.nested(|r| {
            r.expect("{")?;
            let (mark, outer) = (r.values.mark(), mem::take(&mut r.blocks));
            let mut blocks = vec![];
            if !arguments.is_empty() || !r.sees("^") && !r.sees("}") {
                blocks.push(r.block(arguments)?);
            }
            while !r.eat("}") {
                let start = r.position();
                let label = r.prefixed('^', "a block's label")?;
                r.blocks.define(label, r.cursor.span_from(start), blocks.len())?;
                let arguments = r.optional_list("()", Self::argument)?;
                r.expect(":")?;
                blocks.push(r.block(&arguments)?);
            }
            r.values.forget_since(mark);
            let positions = mem::replace(&mut r.blocks, outer).positions()?;
            let ops = blocks.iter_mut().flat_map(|block| &mut block.ops);
            ops.flat_map(|op| &mut op.successors).for_each(|number| *number = positions[*number]);
            Ok(Region { blocks })
        })
    }

    fn block(&mut self, arguments: &[Argument<'a>]) -> Result<Block> {
        let mut block = Block::default();
        for &(name, ty) in arguments {
            let mut value = [Value::new(ty)];
            self.values.define(name, &mut value)?;
            block.args.extend(value);
        }
        while !self.sees("^") && !self.sees("}") {
            block.ops.push(self.op()?);
        }
        Ok(block)
    }
}

/// Names without a dialect are `func`'s or `builtin`'s.
fn custom_kind(name: &str) -> OpKind {
    let prefixes = if name.contains('.') { &[][..] } else { &["func", "builtin"] };
    let mut kinds = prefixes.iter().map(|dialect| OpKind::named(&format!("{dialect}.{name}")));
    kinds.find(|kind| kind.spec().is_some()).unwrap_or_else(|| OpKind::named(name))
}
