//! Encodes a linalg op as one tensor term for each op of its body.

use super::views::constant_bits;
use super::{Encoder, Purpose, is_rewritable};
use crate::ir::{
    AffineExpr, Arith, IntPredicate, Linalg, Op, OpKind, Structured, Tensor, Type, Value, ValueMap,
    reassociation_attr, with_stack,
};
use crate::lang::source::{Opcode, Position};
use crate::lang::{Access, Head, Index, Node, Row, ScalarOp, Shape, is_plain};
use rustc_hash::FxHashSet;

/// The loop nest of one result: the result's dimensions, then those that are folded.
struct Nest<'a> {
    op: &'a Structured<'a>,
    definitions: &'a ValueMap<&'a Op>,
    /// The op's loops, in this nest's order, and their trip counts.
    loops: Vec<usize>,
    sizes: Vec<Index>,
    terms: ValueMap<Position>,
}

impl Encoder {
    pub(super) fn structured(&mut self, op: &Op) -> Option<()> {
        let structured = Structured::of(op)?;
        let pure = structured.body.without_terminator().iter().all(|op| op.effects().is_pure());
        let on_tensors = structured.outputs.iter().all(|output| is_rewritable(output.ty()));
        (pure && on_tensors && op.results.len() == structured.outputs.len()).then_some(())?;
        let definitions: ValueMap<&Op> = structured
            .body
            .ops
            .iter()
            .flat_map(|op| op.results.iter().map(move |&v| (v, op)))
            .collect();
        let trips = (0..structured.iterators.len()).map(|dim| self.trip_count(&structured, dim));
        let trips: Vec<Index> = trips.collect::<Option<_>>()?;
        if self.may_overreach(&structured, &trips) {
            self.unless_empty(op, &structured, &trips);
            return Some(());
        }
        // A result that nothing uses need not be understood.
        let used: Vec<usize> =
            (0..op.results.len()).filter(|&k| self.used.contains(&op.results[k])).collect();
        for number in used {
            let (term, sizes) = self.result(&structured, &definitions, &trips, number)?;
            let stored = self.tensor(
                Head::Stored,
                &[term],
                op.results[number].ty().element(),
                Shape::of(&sizes),
            );
            self.bind_tensor(op.results[number], stored, sizes);
        }
        Some(())
    }

    /// All of a loop's sources agree at run time. A constant says most, and then the output's.
    fn trip_count(&self, op: &Structured, dim: usize) -> Option<Index> {
        let sizes = op.extent_sources(dim).map(|(operand, dim)| Some(self.sized(operand)?.1[dim]));
        let sizes: Vec<Index> = sizes.collect::<Option<_>>()?;
        sizes.iter().find(|size| size.as_constant().is_some()).or(sizes.last()).copied()
    }

    fn result(
        &mut self,
        op: &Structured,
        definitions: &ValueMap<&Op>,
        trips: &[Index],
        number: usize,
    ) -> Option<(Position, Vec<Index>)> {
        let (_, init_sizes) = self.sized(op.outputs[number])?;
        let (mut loops, mut sizes) = (vec![], vec![]);
        for (expr, size) in op.maps[op.inputs.len() + number].results.iter().zip(&init_sizes) {
            match *expr {
                AffineExpr::Dim(dim) if !loops.contains(&dim) => {
                    loops.push(dim);
                    sizes.push(trips[dim]);
                }
                AffineExpr::Const(0) if size.is(1) => sizes.push(*size),
                _ => return None,
            }
        }
        let folded: Vec<usize> = (0..trips.len()).filter(|dim| !loops.contains(dim)).collect();
        let extents: Shape = folded.iter().map(|&dim| trips[dim]).collect();
        loops.extend(folded);
        let nest_sizes = loops.iter().map(|&dim| trips[dim]).collect();
        let mut nest =
            Nest { op, definitions, loops, sizes: nest_sizes, terms: ValueMap::default() };
        if extents.is_empty() {
            return Some((self.elements(&mut nest, op.body.yielded()[number])?, sizes));
        }
        let fold = self.reduction(&mut nest, number, &sizes, extents);
        Some((fold.or_else(|| self.recurrence(&mut nest, number, &sizes, extents))?, sizes))
    }

    fn initial_value(&mut self, nest: &Nest, number: usize, sizes: &[Index]) -> Option<Position> {
        let (init, own_sizes) = self.sized(nest.op.outputs[number])?;
        self.conform(init, &own_sizes, sizes)
    }

    /// A fold whose step is one op on its own accumulator and a term.
    fn reduction(
        &mut self,
        nest: &mut Nest,
        number: usize,
        sizes: &[Index],
        extents: Shape,
    ) -> Option<Position> {
        let (yielded, so_far) = (nest.op.body.yielded()[number], nest.accumulators()[number]);
        let step = nest.definitions.get(&yielded)?;
        ScalarOp::of(step).filter(|fold| fold.qualifier.is_none())?;
        let fold = self.scalar_op(step)?;
        let (fold, term) = match step.operands[..] {
            [first, term] if first == so_far => (fold, term),
            [term, second] if second == so_far && fold.commutes() => (fold, term),
            [term, second] if second == so_far => (fold.swapped(), term),
            _ => return None,
        };
        (term.ty() == yielded.ty()).then_some(())?;
        let operands = [self.initial_value(nest, number, sizes)?, self.elements(nest, term)?];
        let head = Head::Reduce(fold, yielded.ty(), extents);
        Some(self.tensor(head, &operands, yielded.ty(), Shape::of(sizes)))
    }

    /// Any other fold, with the accumulators that its own depends on.
    fn recurrence(
        &mut self,
        nest: &mut Nest,
        number: usize,
        sizes: &[Index],
        extents: Shape,
    ) -> Option<Position> {
        let (coupled, maps) = (nest.coupled(number), &nest.op.maps[nest.op.inputs.len()..]);
        coupled.iter().all(|&other| maps[other] == maps[number]).then_some(())?;
        let (shape, mut inits, mut nexts) = (Shape::of(&nest.sizes), vec![], vec![]);
        for (nth, &output) in coupled.iter().enumerate() {
            let so_far = nest.accumulators()[output];
            let term =
                self.tensor(Head::Accumulator(so_far.ty(), nth, shape), &[], so_far.ty(), shape);
            nest.terms.insert(so_far, term);
        }
        for &output in &coupled {
            inits.push(self.initial_value(nest, output, sizes)?);
            nexts.push(self.elements(nest, nest.op.body.yielded()[output])?);
        }
        let mut tuple = |fields: Vec<Position>| {
            let fields = fields.into_iter().rev();
            fields.reduce(|rest, first| self.add(Head::Tuple, &[first, rest], None, None))
        };
        let (operands, ty) = ([tuple(inits)?, tuple(nexts)?], nest.accumulators()[number].ty());
        Some(self.tensor(Head::Recurrence(ty, extents), &operands, ty, Shape::of(sizes)))
    }

    pub(super) fn scalar_op(&self, op: &Op) -> Option<ScalarOp> {
        ScalarOp::of(op).map(|plain| if self.fast_math { plain } else { plain.permitting(op) })
    }

    /// The tensor of what a value of the body is at each point of the nest.
    fn elements(&mut self, nest: &mut Nest, value: Value) -> Option<Position> {
        if let Some(&term) = nest.terms.get(&value) {
            return Some(term);
        }
        let (ty, shape) = (Some(value.ty()).filter(|&ty| is_plain(ty))?, Shape::of(&nest.sizes));
        let term = if let Some(op) = nest.definitions.get(&value) {
            let term = with_stack(|| self.body_op(nest, op, ty, shape))?;
            // What an earlier op stored is shared, so that extraction weighs computing it twice.
            let stored =
                self.terms.get(&Node { head: Head::Stored, operands: vec![term] }).copied();
            let is_shared = |&stored: &Position| {
                self.purpose == Purpose::Tensors
                    && self.source.terms[stored].space.encloses(self.space)
                    && !nest.op.body.yielded().contains(&value)
            };
            stored.filter(is_shared).unwrap_or(term)
        } else if let Some(arg) = nest.op.body.args.iter().position(|&arg| arg == value) {
            self.operand_elements(nest, arg)?
        } else {
            self.splat(self.known[&value].term, ty, shape)
        };
        nest.terms.insert(value, term);
        Some(term)
    }

    fn operand_elements(&mut self, nest: &Nest, number: usize) -> Option<Position> {
        let (operand, map) = (nest.op.operands().nth(number)?, &nest.op.maps[number]);
        if is_plain(operand.ty()) {
            return Some(self.splat(
                self.known[&operand].term,
                operand.ty(),
                Shape::of(&nest.sizes),
            ));
        }
        let (term, source) = self.sized(operand)?;
        let rows = map.results.iter().map(|expr| nest.row(expr));
        let access = Access::new(&source, &nest.sizes, rows.collect::<Option<_>>()?);
        // An output that two points share holds, at the second, what the first one wrote.
        (number < nest.op.inputs.len() || access.is_injective()).then(|| self.view(term, access))?
    }

    fn body_op(&mut self, nest: &mut Nest, op: &Op, ty: Type, shape: Shape) -> Option<Position> {
        if let Some(bits) = constant_bits(op) {
            let scalar = self.constant(bits, ty);
            return Some(self.splat(scalar, ty, shape));
        }
        if op.is(Linalg::Index) {
            let position = Access::position(&nest.sizes, nest.dim_of(op)?);
            return Some(self.tensor(Head::Iota(position), &[], ty, shape));
        }
        if op.is(Tensor::Extract) {
            return self.looked_up_by_loops(nest, op).or_else(|| self.gather(nest, op, ty, shape));
        }
        let head = Head::Map(self.scalar_op(op)?, ty);
        let operands = op.operands.iter().map(|&operand| self.elements(nest, operand));
        let operands: Vec<Position> = operands.collect::<Option<_>>()?;
        Some(self.tensor(head, &operands, ty, shape))
    }

    /// A look-up whose subscripts each run through a whole dimension is a view. Importers broadcast run-time sizes so.
    fn looked_up_by_loops(&mut self, nest: &Nest, op: &Op) -> Option<Position> {
        (self.purpose == Purpose::Tensors).then_some(())?;
        let ((table, sizes), rank) = (self.sized(op.operands[0])?, nest.sizes.len());
        let row = |(&subscript, size): (&Value, &Index)| match size.is(1) {
            true => Some(Row::along(0, 0, 0.into(), rank)),
            false => {
                let dim = self.loop_of(nest, subscript).filter(|&dim| nest.sizes[dim] == *size);
                dim.map(|dim| Row::plain(dim, rank))
            }
        };
        let rows = op.operands[1..].iter().zip(&sizes).map(row).collect::<Option<_>>()?;
        self.view(table, Access::new(&sizes, &nest.sizes, rows))
    }

    /// The loop whose index this is, be it written `trips == 1 ? 0 : index`.
    fn loop_of(&self, nest: &Nest, subscript: Value) -> Option<usize> {
        let made_by = |value: Value, kind: OpKind| {
            nest.definitions.get(&value).copied().filter(|op| op.kind == kind)
        };
        let index = |value: Value| nest.dim_of(made_by(value, Linalg::Index.into())?);
        let Some(select) = made_by(subscript, Arith::Select.into()) else {
            return index(subscript);
        };
        let (test, dim) =
            (made_by(select.operands[0], Arith::CmpI.into())?, index(select.operands[2])?);
        let is = |value: Value, number: Index| {
            value.ty().is_index() && self.known.contains_key(&value) && self.index(value) == number
        };
        let is_same = test.int("predicate") == Some(IntPredicate::Eq as i64)
            && is(test.operands[0], nest.sizes[dim])
            && is(test.operands[1], 1.into())
            && is(select.operands[1], 0.into());
        is_same.then_some(dim)
    }

    fn gather(&mut self, nest: &mut Nest, op: &Op, ty: Type, shape: Shape) -> Option<Position> {
        let (table, sizes) = self.sized(op.operands[0])?;
        let index = Type::index();
        let mut position = None;
        for (&subscript, &size) in
            op.operands[1..].iter().zip(&sizes).filter(|(_, size)| !size.is(1))
        {
            let mut term = self.elements(nest, subscript)?;
            if let Some(outer) = position {
                let size = self.number(size);
                let size = self.splat(size, index, shape);
                let start =
                    self.tensor(Head::Map(Arith::MulI.into(), index), &[outer, size], index, shape);
                term =
                    self.tensor(Head::Map(Arith::AddI.into(), index), &[start, term], index, shape);
            }
            position = Some(term);
        }
        let Some(position) = position else {
            return self.view(table, Access::new(&[], &shape, vec![]));
        };
        let flat = match self.merge(table, &sizes, &[Vec::from_iter(0..sizes.len())]) {
            Some((flat, _)) => flat,
            None => self.flatten_opaquely(op.operands[0])?,
        };
        Some(self.tensor(Head::Gather, &[flat, position], ty, shape))
    }

    /// For run-time inner sizes, which an access cannot state.
    fn flatten_opaquely(&mut self, table: Value) -> Option<Position> {
        let template = Op::new(
            Tensor::CollapseShape,
            &[table],
            &[Type::tensor(&[None], table.ty().element())],
        )
        .with("reassociation", reassociation_attr(&[(0..table.ty().rank()).collect()]));
        let (flat, operand) = (template.results[0], self.operand(table));
        let opcode =
            self.opcode(Opcode { template, ordered: false, captures: vec![], blocks: vec![] });
        let collapse = self.add(Head::Op(opcode), &[operand], None, None);
        self.bind_opaque(flat, Head::Get(0), &[collapse]);
        Some(self.sized(flat)?.0)
    }
}

impl Nest<'_> {
    /// Of a `linalg.index`.
    fn dim_of(&self, op: &Op) -> Option<usize> {
        self.loops.iter().position(|&dim| op.int("dim") == Some(dim as i64))
    }

    fn accumulators(&self) -> &[Value] {
        &self.op.body.args[self.op.inputs.len()..]
    }

    /// This output, and then those whose accumulators it depends on.
    fn coupled(&self, number: usize) -> Vec<usize> {
        let (mut outputs, yielded) = (vec![number], self.op.body.yielded());
        let mut seen = FxHashSet::from_iter([self.accumulators()[number]]);
        let mut pending = vec![yielded[number]];
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            pending.extend(self.definitions.get(&value).iter().flat_map(|op| &op.operands));
            if let Some(output) = self.accumulators().iter().position(|&arg| arg == value) {
                outputs.push(output);
                pending.push(yielded[output]);
            }
        }
        outputs
    }

    fn row(&self, expr: &AffineExpr) -> Option<Row> {
        let (steps, offset) = expr.as_linear(self.loops.len())?;
        let small = steps.iter().chain([&offset]).all(|&number| Index::from(number).is_small());
        small.then(|| Row {
            offset: offset.into(),
            steps: self.loops.iter().map(|&dim| steps[dim]).collect(),
        })
    }
}
