//! The `vector` ops that touch no memory.

use super::affine::evaluate;
use super::array::{Array, Cell};
use super::layout::{Layout, count, for_each_point};
use super::linalg::extents;
use super::noise::Arithmetic;
use super::scalar::{Number, Scalar};
use super::value::{Val, indices, lists, truth};
use super::worker::unsupported;
use crate::ir::{AffineMap, Arith, Attr, Math, Op, Type, Vector};
use crate::{Error, Result};

pub fn as_array(value: &Val, ty: Type) -> Result<Array> {
    value.cell().map(|cell| Array::scalar(ty, cell)).or_else(|_| value.dense().cloned())
}

/// The elements of the op's `nth` result, which has this shape. A reduction skips the terms that are masked off.
pub fn lanes(
    kind: Vector,
    op: &Op,
    args: &[Val],
    nth: usize,
    shape: &[i64],
    mask: Option<&Array>,
    arithmetic: &mut Arithmetic,
) -> Result<Vec<Cell>> {
    let operand = |nth: usize| as_array(&args[nth], op.operands[nth].ty());
    let numbers = |name| {
        op.attr(name).and_then(Attr::as_array).into_iter().flatten().filter_map(Attr::as_int)
    };
    Ok(match kind {
        Vector::Broadcast => {
            let source = operand(0)?;
            let strides = source.layout().strides.into_iter().zip(&source.shape);
            let strides = strides.map(|(stride, size)| if *size == 1 { 0 } else { stride });
            let strides =
                std::iter::repeat_n(0, shape.len() - source.shape.len()).chain(strides).collect();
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
        Vector::ExtractStridedSlice => {
            let source = args[0].dense()?;
            source.gather(block(source, numbers("offsets"), shape)?).cells
        }
        Vector::InsertStridedSlice => {
            let (source, mut whole) = (operand(0)?, operand(1)?);
            let sizes = [vec![1; shape.len() - source.shape.len()], source.shape].concat();
            whole.scatter(
                &block(&whole, numbers("offsets"), &sizes)?,
                &Array { shape: sizes, ..source },
            )?;
            whole.cells
        }
        Vector::FromElements => args.iter().map(Val::cell).collect::<Result<_>>()?,
        Vector::ToElements => vec![args[0].dense()?.cells[nth]],
        Vector::ShapeCast => operand(0)?.cells,
        Vector::Transpose => {
            let (source, order) =
                (args[0].dense()?, op.ints("permutation").iter().map(|dim| *dim as usize));
            source.gather(source.layout().pick(&order.collect::<Vec<_>>())).cells
        }
        Vector::Shuffle => {
            let (both, row) =
                ([operand(0)?.cells, operand(1)?.cells].concat(), count(&shape[1..]) as usize);
            let pick = |nth: &i64| {
                both.chunks(row).nth(*nth as usize).map_or(vec![None; row], <[_]>::to_vec)
            };
            op.ints("mask").iter().flat_map(pick).collect()
        }
        Vector::Interleave => {
            operand(0)?.cells.into_iter().zip(operand(1)?.cells).flat_map(<[_; 2]>::from).collect()
        }
        Vector::Deinterleave => operand(0)?.cells.into_iter().skip(nth).step_by(2).collect(),
        Vector::Bitcast => {
            let (source, to) =
                (operand(0)?, Number::of(op.results[0].ty().element())?.width as usize);
            let from = Number::of(source.element)?.width;
            let bits: Vec<Cell> = source
                .cells
                .iter()
                .flat_map(|cell| (0..from).map(|bit| cell.map(|bits| bits >> bit & 1)))
                .collect();
            bits.chunks(to)
                .map(|bits| bits.iter().rev().try_fold(0, |all, bit| Some(all << 1 | (*bit)?)))
                .collect()
        }
        Vector::Step => (0..count(shape) as u64).map(Some).collect(),
        Vector::CreateMask | Vector::ConstantMask => {
            let bounds = if args.is_empty() {
                Some(op.ints("mask_dim_sizes").to_vec())
            } else {
                indices(args).ok()
            };
            let mut lanes = vec![];
            for_each_point(if shape.is_empty() { &[1] } else { shape }, |point| {
                let inside =
                    |bounds: &Vec<i64>| point.iter().zip(bounds).all(|(i, bound)| i < bound).into();
                lanes.push(bounds.as_ref().map(inside));
                Ok(())
            })?;
            lanes
        }
        Vector::Reduction => {
            let vector = args[0].dense()?;
            let combine =
                Scalar::new(combiner(op, vector.element)?, vector.element)?.flagged_as(op);
            let mut cells = Vec::from_iter(args.get(1).map(Val::cell).transpose()?);
            for (lane, cell) in vector.cells.iter().enumerate() {
                cells.extend(is_on(mask, lane)?.then_some(*cell));
            }
            // With no terms the result is the op's neutral element, which lowering chooses.
            let (first, rest) = cells.split_first().ok_or_else(|| unsupported(op.kind))?;
            vec![
                rest.iter()
                    .try_fold(*first, |total, cell| arithmetic.binary(&combine, total, *cell))?,
            ]
        }
        Vector::Scan => scan(op, operand(0)?, operand(1)?, arithmetic)?[nth].clone(),
        Vector::MultiReduction => {
            let (rank, reduced) = (args[0].sizes().len(), op.ints("reduction_dims"));
            let kept = AffineMap::projection(
                rank,
                (0..rank).filter(|dim| !reduced.contains(&(*dim as i64))),
            );
            accumulate(
                op,
                &[operand(0)?],
                operand(1)?,
                &[AffineMap::identity(rank), kept],
                mask,
                arithmetic,
            )?
        }
        Vector::Contract => {
            let maps = op.attr("indexing_maps").and_then(Attr::as_array).into_iter().flatten();
            let maps: Vec<_> = maps.filter_map(Attr::as_map).cloned().collect();
            accumulate(op, &[operand(0)?, operand(1)?], operand(2)?, &maps, mask, arithmetic)?
        }
        Vector::OuterProduct => {
            let (a, b) = (operand(0)?, operand(1)?);
            let (multiply, combine) = (multiplier(a.element)?, combiner(op, a.element)?);
            let pairs =
                a.cells.iter().flat_map(|x| b.cells.iter().map(move |y| (*x, *y))).enumerate();
            let lane = |(nth, (x, y)): (usize, _)| match args.get(2).map(Val::dense).transpose()? {
                init if !is_on(mask, nth)? => Ok(init.and_then(|init| init.cells[nth])),
                None => arithmetic.binary(&multiply, x, y),
                Some(init) if combine == Arith::AddF => arithmetic.apply(
                    &Scalar::new(Math::Fma, a.element)?,
                    [x, y, init.cells[nth]],
                    0,
                ),
                Some(init) => {
                    let product = arithmetic.binary(&multiply, x, y)?;
                    arithmetic.binary(&Scalar::new(combine, a.element)?, product, init.cells[nth])
                }
            };
            pairs.map(lane).collect::<Result<_>>()?
        }
        _ => return Err(unsupported(op.kind)),
    })
}

fn is_on(mask: Option<&Array>, lane: usize) -> Result<bool> {
    mask.map_or(Ok(true), |mask| truth(mask.cells.get(lane).copied().flatten()))
}

/// The running totals, and the last of them. As MLIR lowers it, an inclusive scan ignores `init`.
fn scan(
    op: &Op,
    source: Array,
    mut last: Array,
    arithmetic: &mut Arithmetic,
) -> Result<[Vec<Cell>; 2]> {
    let combine = Scalar::new(combiner(op, source.element)?, source.element)?;
    let (dim, inclusive) =
        (op.int("reduction_dim").unwrap_or(0) as usize, op.int("inclusive") == Some(1));
    let (stride, mut totals) = (source.layout().strides[dim] as usize, vec![]);
    for_each_point(&source.shape, |point| {
        let (at, lane) =
            (totals.len(), last.position(&[&point[..dim], &point[dim + 1..]].concat())?);
        last.cells[lane] = match (point[dim], inclusive) {
            (0, true) => source.cells[at],
            (0, false) => last.cells[lane],
            (_, true) => arithmetic.binary(&combine, last.cells[lane], source.cells[at])?,
            (_, false) => {
                arithmetic.binary(&combine, last.cells[lane], source.cells[at - stride])?
            }
        };
        totals.push(last.cells[lane]);
        Ok(())
    })?;
    Ok([totals, last.cells])
}

/// Where the part that an extract or an insert names starts. Outside the vector, the result is undefined.
fn part(op: &Op, whole: &Array, dynamic: &[Val]) -> Option<usize> {
    let [mut index] = lists(op, ["static_position"], dynamic).ok()?;
    index.resize(whole.shape.len(), 0);
    whole.position(&index).ok()
}

/// Offsets that are left out are 0.
fn block(whole: &Array, offsets: impl Iterator<Item = i64>, sizes: &[i64]) -> Result<Layout> {
    whole.block(offsets.chain(std::iter::repeat(0)).take(sizes.len()).collect(), sizes)
}

/// Folds the product of the factors into `total`, in row-major order. The last map is the total's.
fn accumulate(
    op: &Op,
    factors: &[Array],
    mut total: Array,
    maps: &[AffineMap],
    mask: Option<&Array>,
    arithmetic: &mut Arithmetic,
) -> Result<Vec<Cell>> {
    if maps.len() != factors.len() + 1
        || factors.iter().any(|factor| factor.element != total.element)
    {
        return Err(unsupported(op.kind));
    }
    let (multiply, combine) =
        (multiplier(total.element)?, Scalar::new(combiner(op, total.element)?, total.element)?);
    let extents = extents(maps, factors.iter().map(|factor| &factor.shape[..]))?;
    for_each_point(&extents, |point| {
        if !mask.map_or(Ok(true), |mask| truth(mask.at(point)?))? {
            return Ok(());
        }
        let index = |map: &AffineMap| {
            map.results.iter().map(|expr| evaluate(expr, point, &[])).collect::<Result<Vec<_>>>()
        };
        let mut term = factors[0].at(&index(&maps[0])?)?;
        if let [_, second] = factors {
            term = arithmetic.binary(&multiply, term, second.at(&index(&maps[1])?)?)?;
        }
        let position = total.position(&index(&maps[factors.len()])?)?;
        total.cells[position] = arithmetic.binary(&combine, total.cells[position], term)?;
        Ok(())
    })?;
    Ok(total.cells)
}

fn multiplier(element: Type) -> Result<Scalar> {
    Scalar::new(if element.float_kind().is_some() { Arith::MulF } else { Arith::MulI }, element)
}

fn combiner(op: &Op, element: Type) -> Result<Arith> {
    let kind = if let Some(Attr::Opaque(kind)) = op.attr("kind") { kind } else { "add" };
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
