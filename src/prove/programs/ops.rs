//! The ops on scalars, tensors and memrefs.

use super::machine::{Machine, Storage, Subscript, Tensor, Val, Window};
use crate::ir::{
    self, Affine, Arith, Attr, Linalg, MemRef, Mixed, Op, OpKind, ShapeOp, Slice, Type, TypeKind,
    Ub, reassociation,
};
use crate::prove::scalars::{Cell, unsupported};
use crate::prove::terms::{Term, Terms};
use crate::{Error, Result};
use std::rc::Rc;

fn flattened(t: &Terms, point: &[Term], sizes: &[Term]) -> Term {
    point.iter().zip(sizes).fold(t.index(0), |outer, (&at, &size)| t.plus(t.times(outer, size), at))
}

fn unflattened(t: &Terms, mut position: Term, sizes: &[Term]) -> Vec<Term> {
    let mut point = sizes.to_vec();
    for dim in (1..sizes.len()).rev() {
        (position, point[dim]) = t.divide(position, sizes[dim]);
    }
    point.iter_mut().take(1).for_each(|first| *first = position);
    point
}

fn picked(terms: &[Term], dims: &[usize]) -> Vec<Term> {
    dims.iter().map(|&dim| terms[dim]).collect()
}

fn has_layout(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::MemRef { layout: Some(_), .. })
}

impl<'a> Machine<'a> {
    fn mixed(&mut self, items: &[Mixed]) -> Result<Vec<Term>> {
        let term = |&item: &Mixed| match item {
            Mixed::Static(number) => Ok(self.terms.index(number)),
            Mixed::Dynamic(value) => self.number(&self.values(&[value])?[0]),
        };
        items.iter().map(term).collect()
    }

    /// Of the op's result, which takes the sizes that its type leaves open from the operands after `skipped`.
    fn result_sizes(&mut self, op: &Op, skipped: usize) -> Result<Vec<Term>> {
        self.mixed(&Mixed::sizes(op.results[0].ty(), &op.operands[skipped..]))
    }

    /// The slice that an op names, without the dimensions that the type of its small end drops.
    fn window(&mut self, op: &Op, whole: &[Term], small: Type) -> Result<Window> {
        let (t, slice) = (self.terms, Slice::of(op));
        let [offsets, sizes, strides] =
            [&slice.offsets, &slice.sizes, &slice.strides].map(|it| self.mixed(it));
        let (offsets, sizes, strides) = (offsets?, sizes?, strides?);
        let all = (small.rank() == sizes.len()).then(|| Vec::from_iter(0..sizes.len()));
        let kept = all.or_else(|| slice.kept_dims(small.shape())).ok_or_else(|| unsupported(op))?;
        for dim in 0..sizes.len() {
            let steps = t.minus(sizes[dim], t.index(1));
            let last = t.plus(offsets[dim], t.times(steps, strides[dim]));
            let wraps = match t.as_index(strides[dim]) {
                Some(1) => t.truth(false),
                _ => self.scalars.wraps("bvmul", [steps, strides[dim]], 64, true),
            };
            let is_inside =
                t.all([t.not(wraps), t.is_within(&[offsets[dim], last], &[whole[dim]; 2])]);
            self.require(t.all([
                t.not(t.is_negative(sizes[dim])),
                t.any([t.equal(sizes[dim], t.index(0)), is_inside]),
            ]));
        }
        let subscript = |dim: usize| Subscript {
            offset: offsets[dim],
            along: kept.iter().position(|&it| it == dim).map(|own| (own, strides[dim])),
        };
        Ok(Window {
            sizes: picked(&sizes, &kept),
            subscripts: (0..sizes.len()).map(subscript).collect(),
        })
    }

    /// In row-major order.
    fn listed(
        &mut self,
        ty: Type,
        count: usize,
        cell: impl Fn(usize) -> Result<Cell> + 'a,
    ) -> Result<Tensor> {
        let sizes = self.mixed(&Mixed::sizes(ty, &[]))?;
        let (own, outside) = (sizes.clone(), self.scalars.undefined(ty.element())?);
        Ok(self.tensor(sizes, move |this, point| {
            let (t, position) = (this.terms, flattened(this.terms, point, &own));
            match t.as_constant(position) {
                _ if count == 1 => cell(0),
                Some(nth) => {
                    if nth < count as u64 {
                        cell(nth as usize)
                    } else {
                        Ok(outside)
                    }
                }
                None => (0..count).try_fold(outside, |rest, nth| {
                    this.spend()?;
                    Ok(this.scalars.choose(
                        t.equal(position, t.index(nth as i64)),
                        cell(nth)?,
                        rest,
                    ))
                }),
            }
        }))
    }

    fn constant(&mut self, op: &Op, value: Option<&'a Attr>) -> Result<Val> {
        let (scalars, ty) = (self.scalars, op.results[0].ty());
        Ok(match value {
            Some(&Attr::Int(number, _)) => Val::Scalar(scalars.constant(ty, number as u64)?),
            Some(&Attr::Float(bits, _)) => Val::Scalar(scalars.constant(ty, bits)?),
            Some(Attr::Elements(elements)) => {
                let count =
                    if elements.is_splat() { 1 } else { ty.static_count().unwrap_or(0) as usize };
                Val::Tensor(self.listed(ty, count, move |nth| {
                    scalars.constant(ty.element(), elements.bits(nth))
                })?)
            }
            _ => return Err(unsupported(op)),
        })
    }

    fn elementwise(&mut self, op: &Op, operands: &[Val], nth: usize) -> Result<Val> {
        let apply = move |this: &mut Self, op: &Op, cells: &[Cell]| {
            let (cell, traps) = this.scalars.apply(op, cells, nth)?;
            this.fail_if(traps);
            Ok(cell)
        };
        if let Ok(cells) = operands.iter().map(Val::cell).collect::<Result<Vec<_>>>() {
            return apply(self, op, &cells).map(Val::Scalar);
        }
        if let [flag @ Val::Scalar(_), then, otherwise] = operands {
            let condition = self.scalars.is_set(self.number(flag)?);
            return Ok(self
                .merge(condition, vec![then.clone()], vec![otherwise.clone()])?
                .remove(0));
        }
        let tensors =
            operands.iter().map(|operand| self.read(operand)).collect::<Result<Vec<_>>>()?;
        let (sizes, own) = (tensors[0].sizes.clone(), op.clone());
        tensors.iter().for_each(|tensor| self.require(self.terms.are_equal(&sizes, &tensor.sizes)));
        let element = move |this: &mut Self, point: &[Term]| {
            let cells = tensors
                .iter()
                .map(|tensor| this.element(tensor, point))
                .collect::<Result<Vec<_>>>()?;
            apply(this, &own, &cells)
        };
        self.computed(op, sizes, element).map(Val::Tensor)
    }

    /// One element as a slice of what has these sizes.
    fn element_at(&mut self, point: &[Term], sizes: &[Term]) -> Window {
        self.require(self.terms.is_within(point, sizes));
        Window {
            sizes: vec![],
            subscripts: point.iter().map(|&offset| Subscript { offset, along: None }).collect(),
        }
    }

    /// What the op's body yields for each index at which `is_wanted` holds.
    fn generated(
        &mut self,
        op: &'a Op,
        sizes: Vec<Term>,
        is_wanted: impl Fn(&[Term]) -> Term + 'a,
    ) -> Result<Tensor> {
        sizes.iter().for_each(|&size| self.fail_if(self.terms.is_negative(size)));
        self.computed(op, sizes, move |this, point| {
            let index = point.iter().map(|&at| this.scalar(at)).collect();
            this.when(is_wanted(point), |this| this.region(&op.regions[0], index))?[0].cell()
        })
    }

    fn tensor_op(&mut self, kind: ir::Tensor, op: &'a Op, operands: &[Val]) -> Result<Tensor> {
        use ir::Tensor::*;
        let (t, ty) = (self.terms, op.results[0].ty());
        let tensors = operands
            .iter()
            .take(2)
            .map(|operand| self.read(operand))
            .collect::<Result<Vec<_>>>()?;
        let operand = |nth: usize| tensors[nth].clone();
        Ok(match kind {
            Cast => operand(0),
            Empty | Splat => {
                let sizes = self.result_sizes(op, usize::from(kind == Splat))?;
                let cell = if kind == Splat {
                    operands[0].cell()
                } else {
                    self.scalars.undefined(ty.element())
                };
                self.filled(sizes, cell?)
            }
            FromElements => {
                let cells = operands.iter().map(Val::cell).collect::<Result<Vec<_>>>()?;
                self.listed(ty, cells.len(), move |nth| Ok(cells[nth]))?
            }
            Generate => {
                let sizes = self.result_sizes(op, 0)?;
                self.generated(op, sizes, |_| t.truth(true))?
            }
            CollapseShape | ExpandShape => self.reshaped(op, operand(0), kind == CollapseShape)?,
            ExtractSlice => {
                let window = self.window(op, operands[0].sizes(), ty)?;
                self.slice(operand(0), window)
            }
            Insert | InsertSlice => {
                let window = match kind {
                    Insert => self
                        .numbers(&operands[2..])
                        .map(|point| self.element_at(&point, operands[1].sizes()))?,
                    _ => self.window(op, operands[1].sizes(), op.operands[0].ty())?,
                };
                self.require(t.are_equal(&window.sizes, operands[0].sizes()));
                self.inserted(operand(1), window, operand(0), t.truth(true))
            }
            Pad => {
                let mut dynamic = op.operands[1..].iter().copied();
                let [low, high] = ["static_low", "static_high"]
                    .map(|name| self.mixed(&Mixed::join(op.ints(name), &mut dynamic)));
                let (low, high, source) = (low?, high?, operand(0));
                let mut window = Window::whole(t, &source.sizes);
                let mut sizes = vec![];
                for (dim, &size) in source.sizes.iter().enumerate() {
                    // The source must show whole, unless it is empty.
                    let is_cropped = t.any([t.is_negative(low[dim]), t.is_negative(high[dim])]);
                    self.fail_if(t.all([is_cropped, t.differ(size, t.index(0))]));
                    window.subscripts[dim].offset = low[dim];
                    sizes.push(t.plus(t.plus(low[dim], size), high[dim]));
                }
                let inner = source.sizes.clone();
                let is_outside = move |point: &[Term]| {
                    t.not(t.is_within(
                        &Vec::from_iter(point.iter().zip(&low).map(|(&at, &low)| t.minus(at, low))),
                        &inner,
                    ))
                };
                let padding = self.generated(op, sizes, is_outside)?;
                self.inserted(padding, window, source, t.truth(true))
            }
            _ => return Err(unsupported(op)),
        })
    }

    fn reshaped(&mut self, op: &Op, source: Tensor, collapses: bool) -> Result<Tensor> {
        let (t, groups) = (self.terms, Rc::new(reassociation(op)));
        let split = match collapses {
            true => source.sizes.clone(),
            false => self.mixed(&Mixed::join(
                op.ints("static_output_shape"),
                &mut op.operands[1..].iter().copied(),
            ))?,
        };
        let mut joined = vec![];
        for group in groups.iter() {
            let mut count = t.index(1);
            for size in picked(&split, group) {
                if !collapses {
                    self.fail_if(t.any([
                        t.is_negative(size),
                        self.scalars.wraps("bvmul", [count, size], 64, true),
                    ]));
                }
                count = t.times(count, size);
            }
            joined.push(count);
        }
        self.require(t.any([t.truth(collapses), t.are_equal(&joined, &source.sizes)]));
        Ok(self.tensor(if collapses { joined } else { split.clone() }, move |this, point| {
            let mut place = vec![];
            for (nth, group) in groups.iter().enumerate() {
                match collapses {
                    true => place.extend(unflattened(t, point[nth], &picked(&split, group))),
                    false => {
                        place.push(flattened(t, &picked(point, group), &picked(&split, group)))
                    }
                }
            }
            place.resize(source.sizes.len(), t.index(0));
            this.element(&source, &place)
        }))
    }

    /// Ends the life of what `alloca` has made since there were this many buffers.
    pub fn release_stack(&mut self, before: usize) {
        let own = self.scope.buffers[before..]
            .iter_mut()
            .filter(|buffer| buffer.storage == Storage::Borrowed);
        own.for_each(|buffer| buffer.is_live = self.terms.truth(false));
    }

    fn store(&mut self, op: &Op, operands: &[Val], point: &[Term]) -> Result<()> {
        let Val::MemRef(buffer, window) = &operands[1] else { return Err(unsupported(op)) };
        let (at, element) = (self.element_at(point, &window.sizes), self.read(&operands[0])?);
        self.write(*buffer, window.then(self.terms, at), element)
    }

    fn memref_op(&mut self, kind: MemRef, op: &'a Op, operands: &[Val]) -> Result<Option<Val>> {
        let t = self.terms;
        match (kind, operands) {
            (MemRef::Alloc | MemRef::Alloca, _) if !has_layout(op.results[0].ty()) => {
                let sizes = self.result_sizes(op, 0)?;
                let contents =
                    self.filled(sizes, self.scalars.undefined(op.results[0].ty().element())?);
                Ok(Some(self.allocate(
                    contents,
                    if kind == MemRef::Alloc { Storage::Heap } else { Storage::Borrowed },
                )))
            }
            (MemRef::GetGlobal, _) => {
                let global = self.symbol(op, "name")?;
                global
                    .attr("constant")
                    .ok_or_else(|| Error::undecided("it uses a global that may be written"))?;
                let contents = self.constant(op, global.attr("initial_value"))?;
                let contents = self.read(&contents)?;
                Ok(Some(self.allocate(contents, Storage::ReadOnly)))
            }
            (MemRef::Dealloc, &[Val::MemRef(buffer, _)]) => {
                let (path, freed) = (self.scope.path, self.changed(buffer)?);
                let is_heap = freed.storage == Storage::Heap;
                freed.is_live = t.all([freed.is_live, t.not(path)]);
                self.require(t.truth(is_heap));
                Ok(None)
            }
            (MemRef::Store, _) => self
                .numbers(&operands[2..])
                .and_then(|point| self.store(op, operands, &point))
                .map(|()| None),
            (MemRef::Copy, [source @ Val::MemRef(from, _), Val::MemRef(buffer, window)])
                if from != buffer =>
            {
                self.require(t.are_equal(source.sizes(), &window.sizes));
                let contents = self.read(source)?;
                self.write(*buffer, window.clone(), contents).map(|()| None)
            }
            (MemRef::Subview, [Val::MemRef(buffer, outer), ..]) => {
                let window = self.window(op, &outer.sizes, op.results[0].ty())?;
                Ok(Some(Val::MemRef(*buffer, outer.then(t, window))))
            }
            // Strides are not followed, so a cast may not promise any.
            (MemRef::Cast, [memref])
                if !has_layout(op.operands[0].ty()) && !has_layout(op.results[0].ty()) =>
            {
                Ok(Some(memref.clone()))
            }
            _ => Err(unsupported(op)),
        }
    }

    pub fn compute(&mut self, op: &'a Op, operands: &[Val]) -> Result<Vec<Val>> {
        let t = self.terms;
        let result = match op.kind {
            OpKind::Arith(Arith::Constant) => self.constant(op, op.attr("value"))?,
            OpKind::Arith(_) | OpKind::Math(_) => {
                return (0..op.results.len())
                    .map(|nth| self.elementwise(op, operands, nth))
                    .collect();
            }
            OpKind::IndexOp(_) if let Some(same) = op.in_arith() => match same.attr("value") {
                Some(&Attr::Int(number, ty)) => {
                    Val::Scalar(self.scalars.constant(ty, number as u64)?)
                }
                _ if same.operands.is_empty() => return Err(unsupported(op)),
                _ => self.elementwise(&same, operands, 0)?,
            },
            OpKind::Ub(Ub::Poison) => Val::Scalar(self.scalars.undefined(op.results[0].ty())?),
            OpKind::Linalg(Linalg::Index) => {
                let at =
                    self.scope.nests.last().and_then(|index| index.get(op.int("dim")? as usize));
                self.scalar(*at.ok_or_else(|| unsupported(op))?)
            }
            OpKind::Tensor(ir::Tensor::Dim) | OpKind::MemRef(MemRef::Dim) => {
                let (dim, sizes) = (self.number(&operands[1])?, operands[0].sizes());
                self.require(t.is_within(&[dim], &[t.index(sizes.len() as i64)]));
                let pick = |rest, (nth, &size)| t.choose(t.equal(dim, t.index(nth)), size, rest);
                self.scalar((0..).zip(sizes).fold(t.index(0), pick))
            }
            OpKind::Tensor(ir::Tensor::Extract) | OpKind::MemRef(MemRef::Load) => {
                let point = self.numbers(&operands[1..])?;
                Val::Scalar(self.load(&operands[0], &point)?)
            }
            OpKind::Affine(Affine::Load) => {
                let point = self.mapped(op, "map", &operands[1..])?;
                Val::Scalar(self.load(&operands[0], &point)?)
            }
            OpKind::Affine(Affine::Store) => {
                let point = self.mapped(op, "map", &operands[2..])?;
                return self.store(op, operands, &point).map(|()| vec![]);
            }
            OpKind::ShapeOp(ShapeOp::ShapeOf) if op.has_only_tensors() => {
                let (sizes, scalars) = (operands[0].sizes().to_vec(), self.scalars);
                let ty = Type::tensor(&[Some(sizes.len() as i64)], Type::index());
                Val::Tensor(
                    self.listed(ty, sizes.len(), move |nth| Ok(scalars.defined(sizes[nth])))?,
                )
            }
            OpKind::ShapeOp(ShapeOp::ToExtentTensor) if op.has_only_tensors() => {
                operands[0].clone()
            }
            OpKind::Tensor(kind) if op.results.len() == 1 => {
                Val::Tensor(self.tensor_op(kind, op, operands)?)
            }
            OpKind::MemRef(kind) => return Ok(Vec::from_iter(self.memref_op(kind, op, operands)?)),
            _ => return Err(unsupported(op)),
        };
        Ok(vec![result])
    }
}
