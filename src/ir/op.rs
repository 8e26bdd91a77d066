//! The tree of ops, blocks and regions, and walks over it.

use super::{Attr, Attrs, OpKind, Span, Type};
use crate::Error;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};

/// An SSA value. Its identity differs from run to run, so output must never depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    id: u64,
    ty: Type,
}

/// For look-up only: its iteration order differs from run to run.
pub type ValueMap<T = Value> = FxHashMap<Value, T>;

impl Value {
    pub fn new(ty: Type) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), ty }
    }

    pub fn ty(self) -> Type {
        self.ty
    }
}

#[derive(Clone, Debug)]
pub struct Op {
    pub kind: OpKind,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    /// The op's own attributes, `<{...}>` in generic form. Those at their default may be absent.
    pub properties: Attrs,
    /// Discardable attributes, `{...}` in generic form.
    pub attributes: Attrs,
    pub regions: Vec<Region>,
    /// Positions of blocks in the enclosing region.
    pub successors: Vec<usize>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub args: Vec<Value>,
    pub ops: Vec<Op>,
}

impl From<Block> for Region {
    fn from(block: Block) -> Self {
        Self { blocks: vec![block] }
    }
}

/// Runs one level of a recursion over the tree, which may be deeper than a thread's stack allows.
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

/// Marks an op that only checks the program's sizes, and that a schedule therefore does not count.
pub const ADDED_CHECK: &str = "nestegg.check";

/// The property that holds the size of each group of operands.
pub const SEGMENTS: &str = "operandSegmentSizes";

impl Op {
    pub fn new(kind: impl Into<OpKind>, operands: &[Value], results: &[Type]) -> Self {
        Self {
            kind: kind.into(),
            operands: operands.to_vec(),
            results: results.iter().copied().map(Value::new).collect(),
            properties: Attrs::new(),
            attributes: Attrs::new(),
            regions: vec![],
            successors: vec![],
            span: Span::default(),
        }
    }

    /// An op with several variadic groups of operands.
    pub fn segmented(kind: impl Into<OpKind>, groups: &[&[Value]], results: &[Type]) -> Self {
        let sizes = groups.iter().map(|group| group.len() as i64).collect();
        Self::new(kind, &groups.concat(), results).with(SEGMENTS, Attr::Ints(sizes, Type::int(32)))
    }

    pub fn with(mut self, property: &str, value: Attr) -> Self {
        self.properties.insert(property.into(), value);
        self
    }

    pub fn with_region(mut self, region: impl Into<Region>) -> Self {
        self.regions.push(region.into());
        self
    }

    pub fn is(&self, kind: impl Into<OpKind>) -> bool {
        self.kind == kind.into()
    }

    /// An error at this op, whose message goes on from the op's name.
    pub fn error(&self, message: impl Display) -> Error {
        Error::at(self.span, format!("`{}` {message}", self.kind.name()))
    }

    /// A property or a discardable attribute.
    pub fn attr(&self, name: &str) -> Option<&Attr> {
        self.properties.get(name).or_else(|| self.attributes.get(name))
    }

    /// The name that the op defines, if it is a function, a global or a named module.
    pub fn symbol(&self) -> Option<&str> {
        self.attr("sym_name")?.as_str()
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.attr(name)?.as_int()
    }

    /// Whether its `fastmath` attribute has this flag, by name or as part of `fast`.
    pub fn has_fast_math_flag(&self, flag: &str) -> bool {
        let Some(Attr::Opaque(flags)) = self.attr("fastmath") else { return false };
        flags.split(|c: char| !c.is_alphabetic()).any(|stated| stated == flag || stated == "fast")
    }

    /// An `array<...>` attribute; empty if it is absent.
    pub fn ints(&self, name: &str) -> &[i64] {
        self.attr(name).and_then(Attr::as_ints).unwrap_or_default()
    }

    /// One group of a segmented op's operands; empty if there is no such group.
    pub fn segment(&self, group: usize) -> &[Value] {
        let sizes = self.ints(SEGMENTS);
        let start: usize = sizes.iter().take(group).map(|&size| size as usize).sum();
        let size = sizes.get(group).map_or(0, |&size| size as usize);
        self.operands.get(start..start + size).unwrap_or_default()
    }

    /// The first block of the first region, of an op that the verifier requires to have one.
    pub fn body(&self) -> &Block {
        &self.regions[0].blocks[0]
    }

    pub fn body_mut(&mut self) -> &mut Block {
        &mut self.regions[0].blocks[0]
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.regions.iter().flat_map(|region| &region.blocks)
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.regions.iter_mut().flat_map(|region| &mut region.blocks)
    }

    /// Visits this op, then every op nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        visit(self);
        self.blocks().flat_map(|block| &block.ops).for_each(|op| op.walk(visit));
    }

    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Op)) {
        visit(self);
        self.blocks_mut().flat_map(|block| &mut block.ops).for_each(|op| op.walk_mut(visit));
    }

    /// Whether this op, or one nested in it, passes the test.
    pub fn any(&self, test: &impl Fn(&Op) -> bool) -> bool {
        test(self) || self.blocks().flat_map(|block| &block.ops).any(|op| op.any(test))
    }

    /// Whether an operand, a result or an argument of one of its own blocks is a tensor.
    pub fn involves_tensors(&self) -> bool {
        let args = self.blocks().flat_map(|block| &block.args);
        self.operands.iter().chain(&self.results).chain(args).any(|value| value.ty().is_tensor())
    }

    /// The results and block arguments of this op and of every op in it.
    pub fn defined_within(&self) -> FxHashSet<Value> {
        let mut values = FxHashSet::default();
        self.walk(&mut |op| {
            values.extend(op.blocks().flat_map(|block| &block.args).chain(&op.results))
        });
        values
    }

    /// Replaces uses, here and in nested ops.
    pub fn substitute(&mut self, replacements: &ValueMap) {
        self.walk_mut(&mut |op| {
            for operand in &mut op.operands {
                *operand = *replacements.get(operand).unwrap_or(operand);
            }
        });
    }

    /// A copy whose blocks have their arguments but no ops.
    pub fn without_nested_ops(&self) -> Op {
        let hollow = |block: &Block| Block { args: block.args.clone(), ops: vec![] };
        let regions = self
            .regions
            .iter()
            .map(|region| Region { blocks: region.blocks.iter().map(hollow).collect() });
        Op {
            operands: self.operands.clone(),
            results: self.results.clone(),
            properties: self.properties.clone(),
            attributes: self.attributes.clone(),
            regions: regions.collect(),
            successors: self.successors.clone(),
            ..*self
        }
    }

    /// A copy that defines new values, which are added to `mapping`, and uses mapped ones.
    pub fn duplicate(&self, mapping: &mut ValueMap) -> Op {
        let mut copy = self.clone();
        let mut rename = |value: &mut Value| {
            let old = std::mem::replace(value, Value::new(value.ty));
            mapping.insert(old, *value);
        };
        copy.walk_mut(&mut |op| {
            op.results.iter_mut().for_each(&mut rename);
            op.blocks_mut().flat_map(|block| &mut block.args).for_each(&mut rename);
        });
        copy.substitute(mapping);
        copy
    }
}

impl Block {
    /// The operands of the last op.
    pub fn yielded(&self) -> &[Value] {
        self.ops.last().map_or(&[], |terminator| &terminator.operands)
    }

    /// Every op but the last.
    pub fn without_terminator(&self) -> &[Op] {
        self.ops.split_last().map_or(&[], |(_, ops)| ops)
    }
}
