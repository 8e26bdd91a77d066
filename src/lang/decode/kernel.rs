//! Decodes a kernel into one `linalg.generic`.

use super::Decoder;
use super::tensors::tensor_type;
use crate::ir::{
    AffineBinary, AffineExpr, AffineMap, Arith, Attr, Block, Builder, IntPredicate, IteratorKind,
    Linalg, Mixed, Op, Slice, Structured, Tensor, Type, Value,
};
use crate::lang::program::{Step, Term};
use crate::lang::{Access, Head, KernelKind, Row, Schedule, Shape};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
struct Generic {
    inputs: Vec<Value>,
    maps: Vec<AffineMap>,
    args: Vec<Value>,
    /// The arguments for its outputs.
    accumulators: Vec<Value>,
    body: Builder,
    values: FxHashMap<*const Term, Value>,
}

impl Generic {
    fn input(&mut self, tensor: Value, map: AffineMap) -> Value {
        self.inputs.push(tensor);
        self.maps.push(map);
        self.args.push(Value::new(tensor.ty().element()));
        self.args[self.args.len() - 1]
    }
}

impl Decoder<'_> {
    pub(super) fn kernel(
        &mut self,
        kind: KernelKind,
        schedule: Schedule,
        operands: &[Arc<Term>],
    ) -> Value {
        if let Some(result) = self.without_arithmetic(kind, operands) {
            return result;
        }
        let (sizes, rank) = (kind.sizes(), kind.shape.len());
        let mut generic = Generic { body: Builder::at(self.builder().span), ..Generic::default() };
        let (inits, body) = operands.split_at(operands.len() - 1);
        let inits: Vec<_> = inits.iter().flat_map(Term::fields).collect();
        let element_of = |init: &&Arc<Term>| {
            let is_splat = matches!(init.step, Step::Node(Head::Splat(_)));
            self.value(if is_splat { &init.operands[0] } else { init }).ty().element()
        };
        generic.accumulators = match kind.fold_head() {
            Some(Head::Recurrence(..)) => inits.iter().map(element_of).map(Value::new).collect(),
            _ => vec![Value::new(kind.element)],
        };
        let results = body[0].fields().into_iter().map(|next| self.element(&mut generic, next));
        let mut results: Vec<Value> = results.collect();
        // A loop takes its trip count from an operand that has that loop alone as a subscript.
        let counted =
            |dim| generic.maps.iter().any(|map| map.results.contains(&AffineExpr::Dim(dim)));
        let uncounted: Vec<usize> = (rank..sizes.len()).filter(|&dim| !counted(dim)).collect();
        if !uncounted.is_empty() {
            let window =
                self.empty(Type::int(8), uncounted.iter().map(|&dim| sizes[dim]).collect());
            generic.input(window, AffineMap::projection(sizes.len(), uncounted));
        }
        if let Some(Head::Reduce(op, ..)) = kind.fold_head() {
            let step = self.scalar_op(op, &[generic.accumulators[0], results[0]], kind.element);
            results[0] = generic.body.value(step);
        }
        let outputs = match inits.is_empty() {
            true => vec![self.empty(kind.element, kind.shape)],
            false => inits.iter().map(|init| self.initial_value(init, kind.shape)).collect(),
        };
        generic.body.push(Op::new(Linalg::Yield, &results, &[]));
        generic.args.append(&mut generic.accumulators);
        generic.maps.extend(outputs.iter().map(|_| AffineMap::projection(sizes.len(), 0..rank)));
        let iterator =
            |dim| if dim < rank { IteratorKind::Parallel } else { IteratorKind::Reduction };
        let mut op = Structured {
            inputs: &generic.inputs,
            outputs: &outputs,
            maps: generic.maps,
            iterators: (0..sizes.len()).map(iterator).collect(),
            body: &Block { args: generic.args, ops: generic.body.ops },
        }
        .to_generic();
        schedule.attach(&mut op);
        self.builder().push(op)[0]
    }

    /// A fill, or a pad of a whole tensor, as the ops that placement can make in place or do without.
    fn without_arithmetic(&mut self, kind: KernelKind, operands: &[Arc<Term>]) -> Option<Value> {
        let is_splat = |term: &Term| matches!(term.step, Step::Node(Head::Splat(_)));
        let [body] = operands else { return None };
        match body.step {
            _ if is_splat(body) => Some(self.initial_value(body, kind.shape)),
            Step::Node(Head::Padded(access)) if is_splat(&body.operands[1]) => {
                let slice = access.inverse_slice()?;
                Some(match self.source.is_encoded_again {
                    true => self.pad(&body.operands, access)?.0,
                    false => self.insert(&body.operands, slice),
                })
            }
            _ => None,
        }
    }

    /// A splat is filled right before its reduction, where lowering keeps it in registers.
    pub(super) fn initial_value(&mut self, term: &Arc<Term>, shape: Shape) -> Value {
        let Step::Node(Head::Splat(_)) = term.step else { return self.shaped(term, shape) };
        let scalar = self.value(&term.operands[0]);
        let empty = self.empty(scalar.ty(), shape);
        let body = self.builder().block(&[scalar.ty(); 2], Linalg::Yield, |_, args| vec![args[0]]);
        self.builder().value(
            Op::segmented(Linalg::Fill, &[&[scalar], &[empty]], &[empty.ty()]).with_region(body),
        )
    }

    fn element(&mut self, generic: &mut Generic, term: &Arc<Term>) -> Value {
        if let Some(&value) = generic.values.get(&Arc::as_ptr(term)) {
            return value;
        }
        let value = match term.step {
            Step::Node(Head::Map(op, ty)) => {
                let operands: Vec<Value> =
                    term.operands.iter().map(|operand| self.element(generic, operand)).collect();
                generic.body.value(self.scalar_op(op, &operands, ty))
            }
            Step::Node(Head::Splat(_)) => self.value(&term.operands[0]),
            Step::Node(Head::Accumulator(_, nth, _)) => generic.accumulators[nth],
            Step::Node(Head::Iota(access)) => self.subscript(generic, &access.rows[0]),
            Step::Node(Head::View(access)) => self.load(generic, &term.operands[0], access),
            Step::Node(Head::Padded(access)) => self.guarded_load(generic, &term.operands, access),
            Step::Node(Head::Gather) => {
                let (table, position) =
                    (self.value(&term.operands[0]), self.element(generic, &term.operands[1]));
                let (zero, element) = (self.builder().index(0), table.ty().element());
                let subscripts = table
                    .ty()
                    .shape()
                    .iter()
                    .map(|&size| if size == Some(1) { zero } else { position });
                let operands: Vec<Value> = [table].into_iter().chain(subscripts).collect();
                generic.body.value(Op::new(Tensor::Extract, &operands, &[element]))
            }
            step => unreachable!("extraction never puts {step:?} in a kernel"),
        };
        generic.values.insert(Arc::as_ptr(term), value);
        value
    }

    fn subscript(&mut self, generic: &mut Generic, row: &Row) -> Value {
        let (mut sum, body) = (self.index(row.offset), &mut generic.body);
        for (dim, step) in row.moving() {
            let index = body.value(
                Op::new(Linalg::Index, &[], &[Type::index()]).with("dim", Attr::i64(dim as i64)),
            );
            let term =
                body.arithmetic(AffineBinary::Mul, Mixed::Dynamic(index), Mixed::Static(step));
            sum = body.arithmetic(AffineBinary::Add, sum, term);
        }
        body.materialise(sum)
    }

    fn guarded_load(
        &mut self,
        generic: &mut Generic,
        operands: &[Arc<Term>],
        access: Access,
    ) -> Value {
        if self.source.is_encoded_again
            && let Some((padded, within)) = self.pad(operands, access)
        {
            return self.load_from(generic, padded, within);
        }
        let (tensor, outside) =
            (self.shaped(&operands[0], access.source), self.element(generic, &operands[1]));
        let subscripts: Vec<Value> =
            access.rows.iter().map(|row| self.subscript(generic, row)).collect();
        let mut inside = self.builder().constant(1, Type::int(1));
        for dim in access.unproved_rows() {
            let size = self.builder().dim(tensor, dim);
            let size = self.builder().materialise(size);
            let within = generic.body.compare(IntPredicate::Ult, subscripts[dim], size);
            inside = generic.body.apply(Arith::AndI, &[inside, within]);
        }
        let extract =
            Op::new(Tensor::Extract, &[&[tensor], &subscripts[..]].concat(), &[outside.ty()]);
        generic.body.if_else(inside, |then| then.push(extract), |_| vec![outside])[0]
    }

    /// An access is a slice, which takes the offsets, under an indexing map, which takes the steps.
    fn load(&mut self, generic: &mut Generic, source: &Arc<Term>, access: Access) -> Value {
        if let Some(tile) = self.read_in_place(source, access) {
            return generic.input(tile, AffineMap::identity(access.shape.len()));
        }
        let tensor = self.shaped(source, access.source);
        self.load_from(generic, tensor, access)
    }

    fn load_from(&mut self, generic: &mut Generic, mut tensor: Value, access: Access) -> Value {
        let element = tensor.ty().element();
        if access.rows.iter().flat_map(Row::moving).any(|(_, step)| step < 0) {
            let subscripts = access.rows.iter().map(|row| self.subscript(generic, row));
            let operands: Vec<Value> = [tensor].into_iter().chain(subscripts).collect();
            return generic.body.value(Op::new(Tensor::Extract, &operands, &[element]));
        }
        let (mut sizes, mut kept, mut results) = (vec![], vec![], vec![]);
        for (row, &whole) in access.rows.iter().zip(access.source.iter()) {
            let size = match (row.moving().next(), row.single()) {
                (None, _) => 1.into(),
                (_, Some((dim, 1))) => access.shape[dim],
                _ => access.span(row).unwrap_or(whole - row.offset),
            };
            sizes.push(size);
            if row.moving().next().is_some() {
                kept.push(size);
                results.push(AffineExpr::from_linear(&row.steps, 0));
            }
        }
        let offsets: Vec<_> = access.rows.iter().map(|row| row.offset).collect();
        if sizes != *access.source || offsets.iter().any(|offset| !offset.is(0)) {
            let slice =
                Slice { offsets: self.indices(&offsets), ..Slice::whole(&self.indices(&sizes)) };
            tensor = self.builder().value(slice.op(
                Tensor::ExtractSlice,
                &[tensor],
                &[tensor_type(&kept, element)],
            ));
        }
        generic.input(tensor, AffineMap { dims: access.shape.len(), symbols: 0, results })
    }
}
