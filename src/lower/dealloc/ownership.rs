//! Gives each allocation one owner at a time, and a `bufferization.dealloc` where the owner dies.
//!
//! A block owns what it allocates, and lends it to the regions nested in it. An allocation
//! that leaves its block takes a flag along that says whether the receiver now owns it.

use super::{anchors, either, flag, live_in, unless};
use crate::ir::analysis::callees::{Callees, callee, function_name};
use crate::ir::analysis::flow::{Class, Depth, Flow, Relation, is_structured};
use crate::ir::memory::same_allocation;
use crate::ir::signatures::edit_signature;
use crate::ir::{
    Attrs, Block, Bufferization, Builder, Edge, Func, Op, OpKind, Region, Scf, Span, Type, Value,
    ValueMap,
};
use std::collections::{BTreeMap, BTreeSet};

/// What a function does with a result that it does not own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Results {
    /// Returns it. Its callers know that from their `Callees`.
    AsWritten,
    /// Returns a clone, so that a caller owns every result.
    Owned,
    /// Returns it, and after the results a flag for each memref among them.
    Flagged,
}

pub fn insert_deallocations(function: &mut Op, callees: &Callees, mut results: Results) {
    let mut flow = Flow::of(function, callees);
    if live_in::pass_buffers_explicitly(function, &flow) {
        flow = Flow::of(function, callees);
    }
    let anchors = anchors::anchor_views(function, &mut flow, callees);
    if callees.returns_flags(function_name(function)) {
        results = Results::Flagged;
        edit_signature(function, |_, results| {
            let buffers = results.iter().filter(|(ty, _)| ty.is_memref()).count();
            results.extend(vec![(Type::int(1), Attrs::new()); buffers]);
        });
    }
    let inserter = Inserter { flow, anchors, callees, results };
    for region in &mut function.regions {
        inserter.region(region, vec![], None, 1);
    }
}

#[derive(Clone, Copy)]
struct Owner {
    buffer: Value,
    /// Whether it really owns its allocation.
    flag: Value,
}

/// The classes of which some ops allocate a member.
pub(super) fn allocated_in<'a>(
    blocks: impl Iterator<Item = &'a Block>,
    flow: &Flow,
) -> BTreeSet<Class> {
    let mut classes = BTreeSet::new();
    for op in blocks.flat_map(|block| &block.ops) {
        op.walk(&mut |op| {
            let allocations = op.results.iter().filter(|&&new| flow.is_managed_allocation(new));
            classes.extend(allocations.filter_map(|&new| flow.class(new)));
        });
    }
    classes
}

struct Inserter<'a> {
    flow: Flow,
    anchors: ValueMap,
    callees: &'a Callees,
    results: Results,
}

impl Inserter<'_> {
    /// The positions of the values that need a flag.
    fn flagged(&self, values: &[Value], classes: &BTreeSet<Class>) -> Vec<usize> {
        let needs_flag = |value: Value| {
            value.ty().is_memref() && self.flow.class(value).is_some_and(|c| classes.contains(&c))
        };
        (0..values.len()).filter(|&position| needs_flag(values[position])).collect()
    }

    /// Appends a flag for each of the values that needs one.
    fn add_flags(&self, values: &mut Vec<Value>, classes: &BTreeSet<Class>) -> Vec<Owner> {
        let owner = |position| Owner { buffer: values[position], flag: Value::new(Type::int(1)) };
        let owners: Vec<Owner> = self.flagged(values, classes).into_iter().map(owner).collect();
        values.extend(owners.iter().map(|owner| owner.flag));
        owners
    }

    /// `yields` lists the classes whose members take a flag along when the region is left.
    fn region(
        &self,
        region: &mut Region,
        mut entry_owners: Vec<Owner>,
        yields: Option<&BTreeSet<Class>>,
        depth: Depth,
    ) {
        let branches = match region.blocks.len() {
            0 | 1 => BTreeSet::new(),
            _ => allocated_in(region.blocks.iter(), &self.flow),
        };
        for position in 0..region.blocks.len() {
            let block = &mut region.blocks[position];
            let owners = match position {
                0 => std::mem::take(&mut entry_owners),
                _ => self.add_flags(&mut block.args, &branches),
            };
            let Some(mut last) = block.ops.pop() else { continue };
            let (mut builder, owners) =
                self.ops(std::mem::take(&mut block.ops), &last, owners, depth);
            builder.span = last.span;
            self.nested(&mut last, &[], depth, &mut builder);
            match last.edges() {
                Some(mut edges) if !edges.is_empty() && !branches.is_empty() => {
                    for edge in &mut edges {
                        let block = self.edge_block(edge, &owners, &branches, depth, last.span);
                        *edge = Edge { target: region.blocks.len(), args: vec![] };
                        region.blocks.push(block);
                    }
                    last.set_edges(&edges);
                }
                _ => self.leave(&mut last, &owners, yields, depth, &mut builder),
            }
            builder.push(last);
            region.blocks[position].ops = builder.ops;
        }
    }

    /// What is freed depends on the branch taken, so each branch gets a block of its own.
    fn edge_block(
        &self,
        edge: &Edge,
        owners: &[Owner],
        classes: &BTreeSet<Class>,
        depth: Depth,
        span: Span,
    ) -> Block {
        let mut builder = Builder::at(span);
        let flags = self.hand_over(owners, &edge.args, depth, &mut builder);
        let flags = self.flagged(&edge.args, classes).into_iter().map(|position| flags[position]);
        let args: Vec<Value> = edge.args.iter().copied().chain(flags).collect();
        builder.push(Op::branch(edge.target, &args));
        Block { args: vec![], ops: builder.ops }
    }

    fn leave(
        &self,
        last: &mut Op,
        owners: &[Owner],
        yields: Option<&BTreeSet<Class>>,
        depth: Depth,
        builder: &mut Builder,
    ) {
        let results = if last.is(Func::Return) { self.results } else { Results::AsWritten };
        let buffers = (0..last.operands.len()).filter(|&n| last.operands[n].ty().is_memref());
        let flagged = match yields.filter(|_| last.successors.is_empty()) {
            Some(classes) => self.flagged(&last.operands, classes),
            None => buffers.clone().filter(|_| results == Results::Flagged).collect(),
        };
        let clones = results == Results::Owned && buffers.count() > 0;
        if owners.is_empty() && flagged.is_empty() && !clones {
            return;
        }
        let flags = match last.is(Func::Return) && results != Results::Flagged {
            true => self.hand_to_caller(owners, &last.operands, depth, builder),
            false => self.hand_over(owners, &last.operands, depth, builder),
        };
        for (value, &owned) in last.operands.iter_mut().zip(&flags).filter(|_| clones) {
            if value.ty().is_memref() && !self.flow.origins(*value).manual {
                let clone = Op::new(Bufferization::Clone, &[*value], &[value.ty()]);
                *value = builder.if_else(owned, |_| vec![*value], |inner| inner.push(clone))[0];
            }
        }
        last.operands.extend(flagged.into_iter().map(|position| flags[position]));
    }

    /// Rebuilds a block up to its terminator, and returns the owners that are left for it.
    fn ops(
        &self,
        ops: Vec<Op>,
        last: &Op,
        owners: Vec<Owner>,
        depth: Depth,
    ) -> (Builder, Vec<Owner>) {
        let mut last_use: BTreeMap<Class, usize> = BTreeMap::new();
        last_use.extend(owners.iter().filter_map(|o| self.flow.class(o.buffer)).map(|c| (c, 0)));
        // For each buffer, the last op that uses it or a view of it, and how often that does.
        let mut last_uses = ValueMap::<(usize, usize)>::default();
        for (position, op) in ops.iter().chain([last]).enumerate() {
            op.walk(&mut |op| {
                let classes =
                    op.operands.iter().chain(&op.results).filter_map(|&v| self.flow.class(v));
                last_use.extend(classes.map(|class| (class, position + 1)));
                for &operand in op.operands.iter().filter(|value| value.ty().is_memref()) {
                    let uses = last_uses.entry(self.flow.base(operand)).or_default();
                    *uses = (position, if uses.0 == position { uses.1 + 1 } else { 1 });
                }
            });
        }
        // Owners by the number of ops after which their class is dead.
        let mut dying: Vec<Vec<Owner>> = vec![vec![]; ops.len() + 2];
        let schedule = |owners: Vec<Owner>, dying: &mut Vec<Vec<Owner>>| {
            for owner in owners {
                let class = self.flow.class(owner.buffer);
                dying[class.map_or(0, |class| last_use[&class])].push(owner);
            }
        };
        let mut builder = Builder::at(last.span);
        schedule(owners, &mut dying);
        self.hand_over(&dying[0], &[], depth, &mut builder);
        for (position, mut op) in ops.into_iter().enumerate() {
            builder.span = op.span;
            let given = self.given_to_loop(
                &op,
                |buffer| last_uses[&buffer] == (position, 1),
                &dying,
                &last_use,
            );
            for class in
                given.iter().filter_map(|&buffer| self.flow.class(buffer)).collect::<BTreeSet<_>>()
            {
                dying[last_use[&class]].retain(|owner| !given.contains(&owner.buffer));
            }
            let mut owners = self.nested(&mut op, &given, depth, &mut builder);
            let mut after = Builder::at(op.span);
            owners.extend(self.allocations(&mut op, &mut after));
            builder.push(op);
            builder.ops.append(&mut after.ops);
            schedule(owners, &mut dying);
            self.hand_over(&dying[position + 1], &[], depth, &mut builder);
        }
        (builder, dying.pop().unwrap_or_default())
    }

    /// The buffers that a loop takes over, as nothing else uses them again. Were they only lent, each
    /// would afterwards be compared with every result.
    fn given_to_loop(
        &self,
        op: &Op,
        is_last_use: impl Fn(Value) -> bool,
        dying: &[Vec<Owner>],
        last_use: &BTreeMap<Class, usize>,
    ) -> Vec<Value> {
        let is_owned_here = |buffer: Value| {
            let owners = self.flow.class(buffer).map_or(&[][..], |class| &dying[last_use[&class]]);
            owners.iter().any(|owner| owner.buffer == buffer)
        };
        let carried =
            op.operands.iter().copied().filter(|it| op.is(Scf::For) && it.ty().is_memref());
        carried
            .filter(|&it| self.flow.is_passed_once(it) && is_last_use(it) && is_owned_here(it))
            .collect()
    }

    /// Handles the regions of an op, and returns the results that may own something from them.
    fn nested(
        &self,
        op: &mut Op,
        given: &[Value],
        depth: Depth,
        builder: &mut Builder,
    ) -> Vec<Owner> {
        if !is_structured(op) {
            op.regions.iter_mut().for_each(|region| self.region(region, vec![], None, depth + 1));
            return vec![];
        }
        let mut classes = allocated_in(op.blocks(), &self.flow);
        classes.extend(given.iter().filter_map(|&buffer| self.flow.class(buffer)));
        if matches!(op.kind, OpKind::Scf(Scf::For | Scf::While)) {
            for position in self.flagged(&op.operands, &classes) {
                op.operands.push(flag(given.contains(&op.operands[position]), builder));
            }
        }
        for region in op.regions.iter_mut().filter(|region| !region.blocks.is_empty()) {
            let owners = self.add_flags(&mut region.blocks[0].args, &classes);
            self.region(region, owners, Some(&classes), depth + 1);
        }
        self.add_flags(&mut op.results, &classes)
    }

    fn allocations(&self, op: &mut Op, builder: &mut Builder) -> Vec<Owner> {
        if callee(op).is_some_and(|name| self.callees.returns_flags(name)) {
            let classes = op.results.iter().filter_map(|&result| self.flow.class(result)).collect();
            op.properties.remove("res_attrs");
            let mut owners = self.add_flags(&mut op.results, &classes);
            owners.retain(|owner| self.flow.is_managed_allocation(owner.buffer));
            return owners;
        }
        let mut owners = vec![];
        for (position, &buffer) in op.results.iter().enumerate() {
            if !buffer.ty().is_memref() || !self.flow.is_managed_allocation(buffer) {
                continue;
            }
            let mut owned = flag(true, builder);
            if !self.flow.is_fresh(buffer) {
                // The callee may have returned one of its arguments, or one buffer twice.
                let returned = &self.callees.summary(op).results[position];
                let arguments = op.operands.iter().filter(|_| returned.origins.argument);
                let others = arguments.chain(returned.like.iter().map(|&other| &op.results[other]));
                for &other in others.filter(|other| other.ty().is_memref()) {
                    owned = unless(owned, same_allocation(buffer, other, builder), builder);
                }
            }
            owners.push(Owner { buffer, flag: owned });
        }
        owners
    }

    /// No anchor is returned, so a shifted view takes over the allocation behind it.
    fn hand_to_caller(
        &self,
        owners: &[Owner],
        values: &[Value],
        depth: Depth,
        builder: &mut Builder,
    ) -> Vec<Value> {
        let mut heirs: Vec<Value> = values.iter().map(|&value| self.flow.base(value)).collect();
        let anchor = |nth: usize| Some((nth, *self.anchors.get(&heirs[nth])?));
        let (anchored, anchors): (Vec<usize>, Vec<Value>) =
            (0..values.len()).filter_map(anchor).unzip();
        heirs.extend(anchors);
        let mut flags = self.hand_over(owners, &heirs, depth, builder);
        for (nth, flag) in anchored.into_iter().zip(flags.split_off(values.len())) {
            flags[nth] = either(flags[nth], flag, builder);
        }
        flags
    }

    /// Frees what the owners hold, unless one of `values` takes it over. Returns a flag for each
    /// value; of several that share an allocation only the first owns it.
    fn hand_over(
        &self,
        owners: &[Owner],
        values: &[Value],
        depth: Depth,
        builder: &mut Builder,
    ) -> Vec<Value> {
        let mut flags = values.first().map_or(vec![], |_| vec![flag(false, builder); values.len()]);
        for owner in owners {
            let related = |relation| {
                (0..values.len()).filter(move |&position| {
                    let value = values[position];
                    value.ty().is_memref()
                        && !self.flow.is_shifting_view(value)
                        && self.flow.depth(value) >= depth
                        && self.flow.class(value) == self.flow.class(owner.buffer)
                        && self.flow.relation(owner.buffer, value) == relation
                })
            };
            let mut heirs: Vec<usize> = match related(Relation::Same).next() {
                Some(position) => vec![position],
                None => related(Relation::Unknown).collect(),
            };
            // An owner is found again by its address, so an anchor inherits before its view.
            heirs.sort_by_key(|&position| self.flow.is_shifted(values[position]));
            let retained: Vec<Value> = heirs.iter().map(|&position| values[position]).collect();
            let groups: [&[Value]; 3] = [&[owner.buffer], &[owner.flag], &retained];
            let types = vec![Type::int(1); heirs.len()];
            let shares = builder.push(Op::segmented(Bufferization::Dealloc, &groups, &types));
            let mut taken = None;
            for (&heir, &share) in heirs.iter().zip(&shares) {
                let inherits = taken.map_or(share, |taken| unless(share, taken, builder));
                flags[heir] = either(flags[heir], inherits, builder);
                taken = Some(taken.map_or(share, |taken| either(taken, share, builder)));
            }
        }
        flags
    }
}
