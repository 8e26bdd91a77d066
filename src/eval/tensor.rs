//! The `tensor` ops.

use super::array::Array;
use super::code::Code;
use super::layout::{Layout, count, for_each_point};
use super::scalar::Number;
use super::value::{Val, indices, lists, window};
use super::worker::{Worker, unsupported};
use crate::ir::{ShapeOp, Tensor, Type, reassociation};
use crate::{Error, Result};

/// The sizes that a shape operand holds.
pub fn shape_in(array: &Array, elements: i64) -> Result<Vec<i64>> {
    let shape = integers(array)?;
    match shape.iter().all(|size| *size >= 0) && count(&shape) == elements {
        true => Ok(shape),
        false => Err(Error::new(format!("{elements} elements cannot take the sizes {shape:?}"))),
    }
}

pub fn integers(array: &Array) -> Result<Vec<i64>> {
    let number = Number::of(array.element)?;
    array.cells.iter().map(|cell| Ok(number.signed(Val::Scalar(*cell).index()? as u64))).collect()
}

pub fn extents(kind: ShapeOp, operand: &Val) -> Val {
    if kind == ShapeOp::ToExtentTensor {
        return operand.clone();
    }
    let cells = Vec::from_iter(operand.sizes().iter().map(|&size| Some(size as u64)));
    Array { element: Type::index(), shape: vec![cells.len() as i64], cells }.into()
}

impl Worker<'_> {
    pub fn tensor(&mut self, kind: Tensor, code: &Code, args: &[Val]) -> Result<Val> {
        let op = code.op;
        let ty = op.results.first().ok_or_else(|| unsupported(op.kind))?.ty();
        let array = match kind {
            Tensor::Cast => return Ok(args[0].clone()),
            Tensor::Dim => return args[0].dim(&args[1]),
            Tensor::Rank => return Ok((args[0].sizes().len() as i64).into()),
            Tensor::Extract => {
                return Ok(Val::element(ty, args[0].dense()?.parts_at(&indices(&args[1..])?)?));
            }
            Tensor::Bitcast => Array { element: ty.element(), ..self.duplicate(&args[0])? },
            Tensor::Empty => self.blank(ty, args)?,
            Tensor::Splat => {
                let blank = self.blank(ty, &args[1..])?;
                Array { cells: args[0].cells()?.repeat(count(&blank.shape) as usize), ..blank }
            }
            Tensor::FromElements => Array {
                cells: args.iter().map(Val::cells).collect::<Result<Vec<_>>>()?.concat(),
                ..self.blank(ty, &[])?
            },
            Tensor::CollapseShape => {
                let shape = args[0].dense()?.layout().collapse(&reassociation(op))?.sizes;
                Array { shape, ..self.duplicate(&args[0])? }
            }
            Tensor::ExpandShape => {
                let [sizes] = lists(op, ["static_output_shape"], &args[1..])?;
                let shape = args[0].dense()?.layout().expand(&reassociation(op), sizes)?.sizes;
                Array { shape, ..self.duplicate(&args[0])? }
            }
            Tensor::Reshape => {
                let shape = shape_in(args[1].dense()?, count(args[0].sizes()))?;
                Array { shape, ..self.duplicate(&args[0])? }
            }
            Tensor::Insert => {
                let mut array = self.duplicate(&args[1])?;
                array.set(&indices(&args[2..])?, args[0].cells()?)?;
                array
            }
            Tensor::ExtractSlice => {
                let source = args[0].dense()?;
                let layout = source.layout().reduced_slice(op, &window(op, &args[1..])?, ty)?;
                self.reserve(&layout.sizes)?;
                source.gather(layout)
            }
            Tensor::InsertSlice => {
                let (mut array, small) = (self.duplicate(&args[1])?, op.operands[0].ty());
                let layout = array.layout().reduced_slice(op, &window(op, &args[2..])?, small)?;
                array.scatter(&layout, args[0].dense()?)?;
                array
            }
            Tensor::Generate => {
                let array = self.blank(ty, args)?;
                self.generate(code, array, |_| true)?
            }
            Tensor::Pad => self.pad(code, args)?,
            Tensor::Concat => self.concat(op.int("dim").unwrap_or(0) as usize, args)?,
            Tensor::Gather => {
                let source = args[0].dense()?;
                let (parts, shape) =
                    scattered(source, args[1].dense()?, op.ints("gather_dims"), ty.rank())?;
                self.reserve(&shape)?;
                let cells = parts.into_iter().flat_map(|part| source.gather(part).cells).collect();
                Array { element: ty.element(), shape, cells }
            }
            Tensor::Scatter => {
                let (source, mut array) = (args[0].dense()?, self.duplicate(&args[1])?);
                let (parts, shape) = scattered(
                    &array,
                    args[2].dense()?,
                    op.ints("scatter_dims"),
                    source.shape.len(),
                )?;
                source.layout().check_sizes(&shape)?;
                let cells: Vec<usize> =
                    parts.iter().flat_map(|part| array.cells_of(part)).collect();
                for (at, cell) in cells.into_iter().zip(&source.cells) {
                    array.cells[at] = *cell;
                }
                array
            }
            _ => return Err(unsupported(op.kind)),
        };
        Ok(array.into())
    }

    /// Sets the chosen elements to what the op's body yields for their index.
    fn generate(
        &mut self,
        code: &Code,
        mut array: Array,
        chosen: impl Fn(&[i64]) -> bool,
    ) -> Result<Array> {
        for_each_point(&array.shape.clone(), |point| {
            if chosen(point) {
                let yielded =
                    self.region(&code.regions[0], point.iter().map(|&i| i.into()).collect())?;
                array.set(point, yielded[0].cells()?)?;
            }
            Ok(())
        })?;
        Ok(array)
    }

    fn pad(&mut self, code: &Code, args: &[Val]) -> Result<Array> {
        let source = args[0].dense()?;
        let [low, high] = lists(code.op, ["static_low", "static_high"], &args[1..])?;
        let dims = 0..source.shape.len();
        let shape =
            dims.clone().map(|d| low[d].saturating_add(source.shape[d]).saturating_add(high[d]));
        let mut array = self.filled(source.element, shape.collect(), None)?;
        array.scatter(&array.block(low.clone(), &source.shape)?, source)?;
        let outside = |point: &[i64]| {
            dims.clone().any(|d| point[d] < low[d] || point[d] - low[d] >= source.shape[d])
        };
        self.generate(code, array, outside)
    }

    fn concat(&mut self, dim: usize, args: &[Val]) -> Result<Array> {
        let first = args[0].dense()?;
        let (mut shape, mut offsets) = (first.shape.clone(), vec![0; first.shape.len()]);
        shape[dim] = args.iter().map(|part| part.sizes()[dim]).sum();
        let mut array = self.filled(first.element, shape.clone(), None)?;
        for part in args {
            shape[dim] = part.sizes()[dim];
            array.scatter(&array.block(offsets.clone(), &shape)?, part.dense()?)?;
            offsets[dim] += shape[dim];
        }
        Ok(array)
    }
}

/// The parts of `whole` that each row of `coordinates` names, and the shape of all of them stacked to `rank`.
fn scattered(
    whole: &Array,
    coordinates: &Array,
    dims: &[i64],
    rank: usize,
) -> Result<(Vec<Layout>, Vec<i64>)> {
    let named = |dim: usize| dims.iter().position(|named| *named == dim as i64);
    let all = 0..whole.shape.len();
    let sizes: Vec<i64> =
        all.clone().map(|dim| named(dim).map_or(whole.shape[dim], |_| 1)).collect();
    let part = |row: &[i64]| {
        whole.block(all.clone().map(|dim| named(dim).map_or(0, |nth| row[nth])).collect(), &sizes)
    };
    let parts =
        integers(coordinates)?.chunks(dims.len().max(1)).map(part).collect::<Result<_>>()?;
    let batch = &coordinates.shape[..coordinates.shape.len().saturating_sub(1)];
    let reduced = rank < batch.len() + sizes.len();
    let kept = all.filter(|&dim| !reduced || named(dim).is_none()).map(|dim| sizes[dim]);
    Ok((parts, batch.iter().copied().chain(kept).collect()))
}
