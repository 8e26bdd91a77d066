//! The `vector` ops that read and write tensors and memrefs. It hands the others to `lanes`.

use super::array::{Array, Cell};
use super::code::Code;
use super::lanes::{as_array, lanes};
use super::layout::{check_bounds, count, for_each_point, point_at};
use super::memory::View;
use super::tensor::integers;
use super::value::{Val, indices, segment, truth};
use super::worker::{Worker, unsupported};
use crate::Result;
use crate::ir::{AffineExpr, Attr, Op, OpKind, Value, Vector};

/// Each lane's index in a shaped value; `None` for a lane that is masked off or padded.
type Lanes = Vec<Option<Vec<i64>>>;

impl Worker<'_> {
    /// `outer` is the mask of a `vector.mask` around the op.
    pub fn vector(
        &mut self,
        kind: Vector,
        code: &Code,
        args: &[Val],
        outer: Option<&Val>,
    ) -> Result<Vec<Val>> {
        let op = code.op;
        match kind {
            Vector::Store | Vector::MaskedStore => {
                let (memref, rest, value, mask) = match kind {
                    Vector::Store => (&args[1], &args[2..], &args[0], None),
                    _ => (
                        &args[0],
                        &args[1..args.len() - 2],
                        &args[args.len() - 1],
                        args.get(args.len() - 2),
                    ),
                };
                let (view, vector) = (memref.view()?, value.dense()?);
                for (lane, cell) in self
                    .contiguous(op, view, rest, &vector.shape, mask)?
                    .into_iter()
                    .zip(&vector.cells)
                {
                    lane.map_or(Ok(()), |at| self.world.memory.store(view, at, *cell))?;
                }
                Ok(vec![])
            }
            Vector::TransferWrite => {
                let vector = args[0].dense()?;
                let lanes = transferred(
                    op,
                    &args[1],
                    segment(op, args, 2),
                    &vector.shape,
                    outer.or(segment(op, args, 3).first()),
                )?;
                self.write_lanes(&args[1], lanes, vector)
            }
            Vector::Scatter => {
                let [offsets, mask, vector] = [3, 2, 1].map(|back| args[args.len() - back].dense());
                self.write_lanes(
                    &args[0],
                    scattered(&args[0], &args[1..args.len() - 3], offsets?, mask?)?,
                    vector?,
                )
            }
            Vector::CompressStore => {
                let [mask, vector] = [2, 1].map(|back| args[args.len() - back].dense());
                let lanes = compressed(&args[1..args.len() - 2], mask?)?;
                self.write_lanes(&args[0], lanes, vector?)
            }
            Vector::Mask => self.masked(code, args),
            Vector::Print => {
                match (args.first(), op.attr("stringLiteral")) {
                    (Some(value), _) => eprintln!("{}", as_array(value, op.operands[0].ty())?),
                    (_, text) => eprint!("{}", text.and_then(Attr::as_str).unwrap_or("\n")),
                }
                Ok(vec![])
            }
            _ => {
                let result = |(nth, result): (usize, &Value)| {
                    let mut array = self.blank(result.ty(), &[])?;
                    array.cells = self.read_lanes(kind, op, args, nth, &array.shape, outer)?;
                    Ok(if result.ty().is_vector() {
                        array.into()
                    } else {
                        Val::Scalar(array.cells[0])
                    })
                };
                op.results.iter().enumerate().map(result).collect()
            }
        }
    }

    /// Runs the one op in a `vector.mask`, if it has one. Lanes that are off take the second operand's.
    fn masked(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        use Vector::*;
        let (end, ops) =
            code.regions[0][0].ops.split_last().ok_or_else(|| unsupported(code.op.kind))?;
        for inner in ops {
            let OpKind::Vector(
                kind @ (TransferRead | TransferWrite | Gather | Reduction | MultiReduction
                | Contract | OuterProduct),
            ) = inner.op.kind
            else {
                return Err(unsupported(code.op.kind));
            };
            let results = self.vector(kind, inner, &self.values(&inner.operands), args.first())?;
            self.bind(&inner.results, results);
        }
        let results = self.values(&end.operands);
        let [mask, rest] = args else { return Ok(results) };
        let [result] = &results[..] else { return Err(unsupported(code.op.kind)) };
        let (mut merged, mask) = (self.duplicate(result)?, mask.dense()?);
        for ((cell, on), rest) in merged.cells.iter_mut().zip(&mask.cells).zip(&rest.dense()?.cells)
        {
            *cell = if truth(*on)? { *cell } else { *rest };
        }
        Ok(vec![merged.into()])
    }

    fn element(&mut self, shaped: &Val, index: &[i64]) -> Result<Cell> {
        match shaped {
            Val::Ref(view) => self.world.memory.load_at(view, index)?.cell(),
            tensor => tensor.dense()?.at(index),
        }
    }

    /// Gives the new tensor, if the target is one.
    fn write_lanes(&mut self, target: &Val, lanes: Lanes, vector: &Array) -> Result<Vec<Val>> {
        let mut lanes = lanes
            .iter()
            .zip(&vector.cells)
            .filter_map(|(lane, cell)| Some((lane.as_ref()?, *cell)));
        if let Val::Ref(view) = target {
            lanes.try_for_each(|(index, cell)| {
                self.world.memory.store_at(view, index, &Val::Scalar(cell))
            })?;
            return Ok(vec![]);
        }
        let mut tensor = self.duplicate(target)?;
        lanes.try_for_each(|(index, cell)| tensor.set(index, &[cell]))?;
        Ok(vec![tensor.into()])
    }

    fn read_lanes(
        &mut self,
        kind: Vector,
        op: &Op,
        args: &[Val],
        nth: usize,
        shape: &[i64],
        outer: Option<&Val>,
    ) -> Result<Vec<Cell>> {
        Ok(match kind {
            Vector::Load | Vector::MaskedLoad => {
                let (view, masked) = (args[0].view()?, kind == Vector::MaskedLoad);
                let (rest, extra) = args[1..].split_at(args.len() - if masked { 3 } else { 1 });
                let lanes =
                    self.contiguous(op, view, rest, shape, extra.first())?.into_iter().enumerate();
                let load = |(nth, lane): (usize, Option<i64>)| match lane {
                    Some(at) => self.world.memory.load(view, at),
                    None => Ok(extra[1].dense()?.cells[nth]),
                };
                lanes.map(load).collect::<Result<_>>()?
            }
            Vector::TransferRead => {
                let lanes = transferred(
                    op,
                    &args[0],
                    segment(op, args, 1),
                    shape,
                    outer.or(segment(op, args, 3).first()),
                )?;
                let read = |lane: Option<Vec<i64>>| match lane {
                    None => segment(op, args, 2)[0].cell(),
                    Some(index) => self.element(&args[0], &index),
                };
                lanes.into_iter().map(read).collect::<Result<_>>()?
            }
            Vector::Gather | Vector::ExpandLoad => {
                let [mask, rest] = [2, 1].map(|back| args[args.len() - back].dense());
                let mask = outer.map_or(mask, Val::dense)?;
                let lanes = match &args[1..args.len() - 2] {
                    [start @ .., offsets] if kind == Vector::Gather => {
                        scattered(&args[0], start, offsets.dense()?, mask)?
                    }
                    start => compressed(start, mask)?,
                };
                let read = |(lane, rest): (Option<Vec<i64>>, &Cell)| {
                    lane.map_or(Ok(*rest), |index| self.element(&args[0], &index))
                };
                lanes.into_iter().zip(&rest?.cells).map(read).collect::<Result<_>>()?
            }
            _ => {
                let mask = outer.map(Val::dense).transpose()?;
                lanes(kind, op, args, nth, shape, mask, &mut self.world.arithmetic)?
            }
        })
    }

    /// The position of each lane of a load or a store that its mask lets through.
    fn contiguous(
        &self,
        op: &Op,
        view: &View,
        start: &[Val],
        shape: &[i64],
        mask: Option<&Val>,
    ) -> Result<Vec<Option<i64>>> {
        let (start, mask) = (indices(start)?, mask.map(Val::dense).transpose()?);
        let leading = start.len().checked_sub(shape.len()).ok_or_else(|| unsupported(op.kind))?;
        let (mut index, mut lanes) = (start.clone(), vec![]);
        for_each_point(shape, |point| {
            for (dim, step) in (leading..).zip(point) {
                index[dim] = start[dim].wrapping_add(*step);
            }
            let active = mask.map_or(Ok(true), |mask| truth(mask.cells[lanes.len()]))?;
            lanes.push(if active { Some(view.layout.position(&index)?) } else { None });
            Ok(())
        })?;
        if let Some(Some(first)) = lanes.first() {
            self.world.memory.check_alignment(view, *first, op.int("alignment"))?;
        }
        Ok(lanes)
    }
}

fn transferred(
    op: &Op,
    shaped: &Val,
    start: &[Val],
    shape: &[i64],
    mask: Option<&Val>,
) -> Result<Lanes> {
    let (start, sizes) = (indices(start)?, shaped.sizes());
    let leading = sizes.len().saturating_sub(shape.len());
    // The dimension of the shaped value along which each of the vector's runs; none where it broadcasts.
    let dims: Vec<Option<usize>> = match op.attr("permutation_map").and_then(Attr::as_map) {
        Some(map) => map
            .results
            .iter()
            .map(|expr| if let AffineExpr::Dim(dim) = expr { Some(*dim) } else { None })
            .collect(),
        None => (leading..sizes.len()).map(Some).collect(),
    };
    let in_bounds = op.attr("in_bounds").and_then(Attr::as_array).unwrap_or_default();
    let mut lanes = vec![];
    for_each_point(shape, |point| {
        let (mut index, mut steps, mut active) = (start.clone(), vec![None; start.len()], true);
        for (nth, (dim, step)) in dims.iter().zip(point).enumerate() {
            let Some(dim) = *dim else { continue };
            (index[dim], steps[dim]) = (index[dim].wrapping_add(*step), Some(*step));
            active &=
                in_bounds.get(nth).and_then(Attr::as_int) == Some(1) || index[dim] < sizes[dim];
        }
        if let Some(mask) = mask {
            let steps: Vec<i64> = steps.into_iter().flatten().collect();
            active &= truth(mask.dense()?.at(if steps.is_empty() { &[0] } else { &steps })?)?;
        }
        lanes.push(active.then_some(index));
        Ok(())
    })?;
    Ok(lanes)
}

/// The lanes of a gather or a scatter. An offset counts elements from `start`, and may run on into later rows.
fn scattered(shaped: &Val, start: &[Val], offsets: &Array, mask: &Array) -> Result<Lanes> {
    let (start, sizes) = (indices(start)?, shaped.sizes());
    let first = start
        .iter()
        .zip(sizes)
        .fold(0_i64, |sum, (i, size)| sum.wrapping_mul(*size).wrapping_add(*i));
    let lane = |(offset, active): (&Cell, &Cell)| {
        if !truth(*active)? {
            return Ok(None);
        }
        let position = first.wrapping_add(integers(&Array::scalar(offsets.element, *offset))?[0]);
        check_bounds(&[position], &[count(sizes)])?;
        Ok(Some(point_at(position, sizes)))
    };
    offsets.cells.iter().zip(&mask.cells).map(lane).collect()
}

/// The lanes of an expanding load or a compressing store: those that are on lie side by side.
fn compressed(start: &[Val], mask: &Array) -> Result<Lanes> {
    let mut next = indices(start)?;
    let lane = |active: &Cell| {
        let lane = truth(*active)?.then(|| next.clone());
        if lane.is_some()
            && let Some(at) = next.last_mut()
        {
            *at = at.wrapping_add(1);
        }
        Ok(lane)
    };
    mask.cells.iter().map(lane).collect()
}
