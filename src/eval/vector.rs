//! The `vector` ops.

use super::array::{Array, Cell};
use super::code::Code;
use super::layout::{Layout, count, for_each_point};
use super::memory::View;
use super::scalar::Scalar;
use super::value::{Val, indices, lists, segment, truth};
use super::worker::{Worker, unsupported};
use crate::ir::{AffineExpr, Arith, Attr, Op, Type, Vector};
use crate::{Error, Result};

/// Each lane's index in a shaped value; `None` for a lane that is masked off or padded.
type Lanes = Vec<Option<Vec<i64>>>;

impl Worker<'_> {
    pub fn vector(&mut self, kind: Vector, code: &Code, args: &[Val]) -> Result<Option<Val>> {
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
                Ok(None)
            }
            Vector::TransferWrite => {
                let vector = args[0].dense()?;
                let lanes = transferred(
                    op,
                    &args[1],
                    segment(op, args, 2),
                    &vector.shape,
                    segment(op, args, 3).first(),
                )?;
                let mut lanes = lanes
                    .iter()
                    .zip(&vector.cells)
                    .filter_map(|(lane, cell)| Some((lane.as_ref()?, *cell)));
                if let Val::Ref(view) = &args[1] {
                    lanes.try_for_each(|(index, cell)| {
                        self.world.memory.store(view, view.layout.position(index)?, cell)
                    })?;
                    return Ok(None);
                }
                let mut tensor = self.duplicate(&args[1])?;
                for (index, cell) in lanes {
                    let position = tensor.position(index)?;
                    tensor.cells[position] = cell;
                }
                Ok(Some(tensor.into()))
            }
            Vector::Print => {
                match (args.first(), op.attr("stringLiteral")) {
                    (Some(value), _) => eprintln!("{}", as_array(value, op.operands[0].ty())?),
                    (_, text) => eprint!("{}", text.and_then(Attr::as_str).unwrap_or("\n")),
                }
                Ok(None)
            }
            _ => {
                let ty = op.results.first().ok_or_else(|| unsupported(op.kind))?.ty();
                let mut result = self.blank(ty, &[])?;
                result.cells = self.lanes(kind, op, args, &result.shape)?;
                Ok(Some(if ty.is_vector() { result.into() } else { Val::Scalar(result.cells[0]) }))
            }
        }
    }

    /// The elements of a result of this shape.
    fn lanes(&mut self, kind: Vector, op: &Op, args: &[Val], shape: &[i64]) -> Result<Vec<Cell>> {
        let operand = |nth: usize| as_array(&args[nth], op.operands[nth].ty());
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
                    segment(op, args, 3).first(),
                )?;
                let read = |lane: Option<Vec<i64>>| match (lane, &args[0]) {
                    (None, _) => segment(op, args, 2)[0].cell(),
                    (Some(index), Val::Ref(view)) => {
                        self.world.memory.load(view, view.layout.position(&index)?)
                    }
                    (Some(index), tensor) => tensor.dense()?.at(&index),
                };
                lanes.into_iter().map(read).collect::<Result<_>>()?
            }
            Vector::Broadcast => {
                let source = operand(0)?;
                let strides = source.layout().strides.into_iter().zip(&source.shape);
                let strides = strides.map(|(stride, size)| if *size == 1 { 0 } else { stride });
                let strides = std::iter::repeat_n(0, shape.len() - source.shape.len())
                    .chain(strides)
                    .collect();
                source.gather(Layout { offset: 0, sizes: shape.to_vec(), strides }).cells
            }
            Vector::Extract => {
                let source = args[0].dense()?;
                match part(op, source, &args[1..]) {
                    Some(start) => source.cells[start..][..count(shape) as usize].to_vec(),
                    None => vec![None; count(shape) as usize],
                }
            }
            Vector::Insert => {
                let (source, mut whole) = (operand(0)?.cells, operand(1)?);
                match part(op, &whole, &args[2..]) {
                    Some(start) => whole.cells[start..][..source.len()].copy_from_slice(&source),
                    None => whole.cells.fill(None),
                }
                whole.cells
            }
            Vector::FromElements => args.iter().map(Val::cell).collect::<Result<_>>()?,
            Vector::Shuffle => {
                let (both, row) =
                    ([operand(0)?.cells, operand(1)?.cells].concat(), count(&shape[1..]) as usize);
                let pick = |nth: &i64| {
                    both.chunks(row).nth(*nth as usize).map_or(vec![None; row], <[_]>::to_vec)
                };
                op.ints("mask").iter().flat_map(pick).collect()
            }
            Vector::Step => (0..count(shape) as u64).map(Some).collect(),
            Vector::CreateMask => {
                let (bounds, mut lanes) = (indices(args).ok(), vec![]);
                for_each_point(if shape.is_empty() { &[1] } else { shape }, |point| {
                    let inside = |bounds: &Vec<i64>| {
                        point.iter().zip(bounds).all(|(i, bound)| i < bound).into()
                    };
                    lanes.push(bounds.as_ref().map(inside));
                    Ok(())
                })?;
                lanes
            }
            Vector::Reduction => {
                let vector = args[0].dense()?;
                let combine = Scalar::new(combiner(op, vector.element)?, vector.element)?;
                let mut cells = args
                    .get(1)
                    .map(Val::cell)
                    .transpose()?
                    .into_iter()
                    .chain(vector.cells.iter().copied());
                let first = cells.next().flatten();
                vec![cells.try_fold(first, |total, cell| combine.binary(total, cell))?]
            }
            _ => return Err(unsupported(op.kind)),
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

fn as_array(value: &Val, ty: Type) -> Result<Array> {
    value.cell().map(|cell| Array::scalar(ty, cell)).or_else(|_| value.dense().cloned())
}

/// Where the part that an extract or an insert names starts. Outside the vector, the result is undefined.
fn part(op: &Op, whole: &Array, dynamic: &[Val]) -> Option<usize> {
    let [mut index] = lists(op, ["static_position"], dynamic).ok()?;
    index.resize(whole.shape.len(), 0);
    whole.position(&index).ok()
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

fn combiner(op: &Op, element: Type) -> Result<Arith> {
    let Some(Attr::Opaque(kind)) = op.attr("kind") else { return Err(unsupported(op.kind)) };
    let float = element.float_kind().is_some();
    Ok(match kind.trim_start_matches("#vector.kind<").trim_end_matches('>') {
        "add" if float => Arith::AddF,
        "mul" if float => Arith::MulF,
        "add" => Arith::AddI,
        "mul" => Arith::MulI,
        "and" => Arith::AndI,
        "or" => Arith::OrI,
        "xor" => Arith::XOrI,
        name => format!("arith.{name}")
            .parse()
            .map_err(|_| Error::new(format!("unknown reduction `{name}`")))?,
    })
}
