//! Decodes a raised nest: it reads its memrefs as tensors, computes, and stores the slices that changed.

use super::Decoder;
use super::tensors::tensor_type;
use crate::ir::memory::{BORROWED, strided_metadata, subview_type};
use crate::ir::{
    AffineBinary, Attr, Bufferization, MemRef, Mixed, Op, Slice, Strided, Tensor, Type, Value,
    types,
};
use crate::lang::program::{Step, Term};
use crate::lang::source::Position;
use crate::lang::{Access, Head, Row, Shape, Space};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A part of a memref that is read or written as one tensor.
#[derive(Clone, Copy, PartialEq)]
struct Part {
    /// The memref's term.
    memref: Position,
    access: Access,
    is_written: bool,
}

/// The parts, each with the term that stands for its contents before the nest if that is read.
#[derive(Default)]
struct Parts {
    all: Vec<(Part, Option<Arc<Term>>)>,
    /// The memrefs of which a written part may overlap another part.
    overlapping: Vec<Position>,
    restated: FxHashMap<*const Term, Arc<Term>>,
    /// Other threads may write what the nest does not read, and a tensor may be copied whole.
    is_concurrent: bool,
}

impl Decoder<'_> {
    pub(super) fn write_back(&mut self, operands: &[Arc<Term>], results: usize) -> Vec<Value> {
        self.values(&operands[0]);
        let (results, memrefs) = operands[1..].split_at(results);
        let is_parallel = |space: Space| {
            space.loop_number().is_some() || self.source.memory.threaded.contains(&space)
        };
        let is_concurrent = operands.iter().flat_map(|it| it.space.outwards()).any(is_parallel);
        let (mut parts, mut tiles) = (Parts { is_concurrent, ..Parts::default() }, vec![]);
        for pair in memrefs.chunks(2) {
            let Step::Input(memref) = pair[0].step else { continue };
            for (access, tile) in self.source.stores(memref, &pair[1]).unwrap_or_default() {
                parts.add(Part { memref, access, is_written: true });
                tiles.push(tile);
            }
        }
        let restate = |term: &Arc<Term>| self.restate(term, &mut parts);
        let terms: Vec<_> = results.iter().chain(&tiles).map(restate).collect();
        self.made.extend(parts.restated.values().cloned());
        let views = self.borrow(&parts);
        let (results, tiles) = terms.split_at(results.len());
        // Tiles come first, so that a fold may read what is stored anyway.
        let computed = |(tile, (part, _)): (_, &(Part, _))| self.shaped(tile, part.access.shape);
        let tiles: Vec<Value> = tiles.iter().zip(&parts.all).map(computed).collect();
        let unboxed = |term: &Arc<Term>| {
            let tensor = self.shaped(term, Shape::of(&[]));
            self.builder().value(Op::new(Tensor::Extract, &[tensor], &[tensor.ty().element()]))
        };
        let results = results.iter().map(unboxed).collect();
        for (tile, view) in tiles.into_iter().zip(views) {
            let store = Op::new(Bufferization::MaterializeInDestination, &[tile, view], &[]);
            self.builder().push(store.with("writable", Attr::Unit));
        }
        results
    }

    /// The same term, reading parts where it read whole memrefs.
    fn restate(&self, term: &Arc<Term>, parts: &mut Parts) -> Arc<Term> {
        if let Some(known) = parts.restated.get(&Arc::as_ptr(term)) {
            return known.clone();
        }
        let viewed = term.operands.first().and_then(|first| self.source.contents_of(first));
        let with = |step, operands| Arc::new(Term { step, operands, space: term.space });
        let restated = match (term.step, viewed, self.source.contents_of(term)) {
            (Step::Node(Head::View(access)), Some(memref), _) => {
                let (part, within) = parts.reading(memref, access, term);
                with(Step::Node(Head::View(within)), vec![part])
            }
            (_, _, Some(memref)) => {
                let whole = Access::identity(self.source.memory.buffers[&memref].shape);
                let (part, within) = parts.reading(memref, whole, term);
                if within.is_identity() {
                    part
                } else {
                    with(Step::Node(Head::View(within)), vec![part])
                }
            }
            _ => with(term.step, term.operands.iter().map(|it| self.restate(it, parts)).collect()),
        };
        parts.restated.insert(Arc::as_ptr(term), restated.clone());
        restated
    }

    /// Makes a view of each part, and reads those that are read. Where no write can reach another part,
    /// placement is told so, and may compute in place.
    fn borrow(&mut self, parts: &Parts) -> Vec<Value> {
        let mut views: Vec<Value> = parts.all.iter().map(|&(part, _)| self.view_of(part)).collect();
        let is_alone = |nth: &usize| !parts.overlapping.contains(&parts.all[*nth].0.memref);
        let alone: Vec<usize> = (0..views.len()).filter(is_alone).collect();
        let lent: Vec<Value> = alone.iter().map(|&nth| views[nth]).collect();
        if !lent.is_empty() {
            let mut distinct = Op::new(MemRef::DistinctObjects, &lent, &types(&lent));
            distinct.attributes.insert(BORROWED.into(), Attr::Unit);
            let borrowed = self.builder().push(distinct);
            alone.iter().zip(borrowed).for_each(|(&nth, view)| views[nth] = view);
        }
        for (nth, (part, term)) in parts.all.iter().enumerate() {
            let Some(term) = term else { continue };
            let ty = tensor_type(&part.access.shape, views[nth].ty().element());
            let mut read = Op::new(Bufferization::ToTensor, &[views[nth]], &[ty]);
            if part.is_written && alone.contains(&nth) {
                read = read.with("restrict", Attr::Unit).with("writable", Attr::Unit);
            }
            let tensor = self.builder().value(read);
            self.frames[term.space.depth() as usize].terms.insert(Arc::as_ptr(term), vec![tensor]);
        }
        views
    }

    fn view_of(&mut self, Part { memref, access, .. }: Part) -> Value {
        let whole = self.input(memref)[0];
        let ty = whole.ty();
        if access.is_identity() && !ty.shape().contains(&Some(1)) {
            return whole;
        }
        let mut rows = access.rows.iter().cloned();
        let unit = || Row::fixed(0.into(), access.shape.len());
        let row = |size: &Option<i64>| if *size == Some(1) { None } else { rows.next() };
        let rows: Vec<Row> =
            ty.shape().iter().map(row).map(|row| row.unwrap_or_else(unit)).collect();
        let offsets = self.indices(&Vec::from_iter(rows.iter().map(|row| row.offset)));
        if access.is_slice() {
            let along =
                |row: &Row| row.single().map_or((1.into(), 1), |(d, by)| (access.shape[d], by));
            let (sizes, steps): (Vec<_>, Vec<_>) = rows.iter().map(along).unzip();
            let strides = steps.into_iter().map(Mixed::Static).collect();
            let slice = Slice { offsets, sizes: self.indices(&sizes), strides };
            let kept = (0..rows.len()).filter(|&dim| rows[dim].single().is_some()).collect();
            let part = subview_type(ty, &slice, kept).unwrap_or(ty);
            return self.builder().value(slice.op(MemRef::Subview, &[whole], &[part]));
        }
        let sizes = self.indices(&access.shape);
        let (builder, layout) =
            (self.builder(), ty.strided().unwrap_or(Strided::dynamic(ty.rank())));
        let metadata = strided_metadata(whole, builder);
        let known =
            |number: Option<i64>, value| number.map_or(Mixed::Dynamic(value), Mixed::Static);
        let mut offset = known(layout.offset, metadata[1]);
        let mut strides = vec![Mixed::Static(0); sizes.len()];
        for (dim, row) in rows.iter().enumerate() {
            let stride = known(layout.strides[dim], metadata[2 + rows.len() + dim]);
            let steps = row.steps.iter().map(|&step| Mixed::Static(step));
            for (sum, step) in strides.iter_mut().zip(steps).chain([(&mut offset, offsets[dim])]) {
                let term = builder.arithmetic(AffineBinary::Mul, stride, step);
                *sum = builder.arithmetic(AffineBinary::Add, *sum, term);
            }
        }
        let layout = Strided { strides: Mixed::shape(&strides), offset: offset.as_static() };
        let part: Type = ty.laid_out(&Mixed::shape(&sizes), Some(layout));
        let slice = Slice { offsets: vec![offset], sizes, strides };
        builder.value(slice.op(MemRef::ReinterpretCast, &metadata[..1], &[part]))
    }
}

impl Parts {
    fn written(&self, memref: Position) -> impl Iterator<Item = (usize, Access)> {
        let parts = self.all.iter().map(|(part, _)| part).enumerate();
        let own = parts.filter(move |(_, part)| part.memref == memref && part.is_written);
        own.map(|(nth, part)| (nth, part.access))
    }

    fn add(&mut self, part: Part) -> usize {
        if !self.written(part.memref).all(|(_, other)| other.is_apart_from(part.access)) {
            self.overlapping.push(part.memref);
        }
        self.all.push((part, None));
        self.all.len() - 1
    }

    /// The term of the part that serves a read, and the read as a view of that part.
    fn reading(&mut self, memref: Position, access: Access, reader: &Term) -> (Arc<Term>, Access) {
        let inside = |(nth, slice): (usize, Access)| Some((nth, access.inside(slice)?));
        let found = self.written(memref).find_map(inside);
        let (nth, within) = found.unwrap_or_else(|| {
            // The reads of a stencil share a tensor, so that they are priced as neighbours.
            let may_change = self.is_concurrent || self.written(memref).next().is_some();
            let narrowed = access.factor().filter(|_| may_change);
            let (slice, within) = narrowed.unwrap_or((Access::identity(access.source), access));
            let part = Part { memref, access: slice, is_written: false };
            let known = self.all.iter().position(|(other, _)| *other == part);
            (known.unwrap_or_else(|| self.add(part)), within)
        });
        let step = Step::Node(Head::Stored);
        let fresh = || Arc::new(Term { step, operands: vec![], space: reader.space });
        (self.all[nth].1.get_or_insert_with(fresh).clone(), within)
    }
}
