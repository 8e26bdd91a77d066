//! The `linalg` ops, on tensors and on memrefs.

use super::affine::evaluate;
use super::array::Array;
use super::code::{Code, Form};
use super::layout::for_each_point;
use super::noise::Arithmetic;
use super::scalar::Scalar;
use super::value::{Val, lists, segment};
use super::worker::{Worker, unsupported};
use crate::ir::AffineBinary::CeilDiv;
use crate::ir::{AffineExpr, AffineMap, Arith, Linalg, Math, Op};
use crate::{Error, Result};
use std::sync::Arc;

/// The trip count of each loop. Every operand that states one must agree.
pub fn extents<'a>(
    maps: &[AffineMap],
    shapes: impl Iterator<Item = &'a [i64]>,
) -> Result<Vec<i64>> {
    let mut extents = vec![None; maps.first().map_or(0, |map| map.dims)];
    for (expr, &size) in
        maps.iter().zip(shapes).flat_map(|(map, shape)| map.results.iter().zip(shape))
    {
        if let AffineExpr::Dim(dim) = *expr
            && let Some(other) = extents[dim].replace(size).filter(|other| *other != size)
        {
            return Err(Error::new(format!(
                "the operands give loop {dim} both {other} and {size} iterations"
            )));
        }
    }
    extents
        .into_iter()
        .collect::<Option<_>>()
        .ok_or_else(|| Error::new("no operand gives a loop's trip count"))
}

fn locate(map: &AffineMap, point: &[i64], index: &mut Vec<i64>) -> Result<()> {
    index.clear();
    for expr in &map.results {
        index.push(evaluate(expr, point, &[])?);
    }
    Ok(())
}

impl Worker<'_> {
    pub fn linalg(&mut self, kind: Linalg, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let op = code.op;
        if let Form::Nest { maps, inputs, reads } = &code.form {
            if let (Linalg::Copy, Val::Ref(source)) = (kind, &args[0]) {
                self.world.memory.count_copy(source);
            }
            return self.nest(code, args.to_vec(), maps, *inputs, reads);
        }
        let result = match kind {
            Linalg::Index => {
                let index = self.nests.last().and_then(|point| point.get(op.int("dim")? as usize));
                return Ok(vec![(*index.ok_or_else(|| unsupported(op.kind))?).into()]);
            }
            Linalg::Softmax => {
                let dim = op.int("dimension").unwrap_or(0) as usize;
                softmax(self.duplicate(&args[0])?, dim, &mut self.world.arithmetic)?
            }
            Linalg::Pack | Linalg::Unpack => self.repack(op, args)?,
            _ => return Err(unsupported(op.kind)),
        };
        result.layout().check_sizes(args[1].sizes())?;
        match &args[1] {
            Val::Ref(view) => self.world.memory.write(view, &result).map(|()| vec![]),
            _ => Ok(vec![result.into()]),
        }
    }

    fn nest(
        &mut self,
        code: &Code,
        mut args: Vec<Val>,
        maps: &[AffineMap],
        inputs: usize,
        reads: &[bool],
    ) -> Result<Vec<Val>> {
        let (body, extents, mut index) =
            (&code.regions[0][0], extents(maps, args.iter().map(Val::sizes))?, vec![]);
        for output in args[inputs..].iter_mut().filter(|output| output.dense().is_ok()) {
            *output = self.duplicate(output)?.into();
        }
        let level = self.nests.len();
        self.nests.push(extents.clone());
        for_each_point(&extents, |point| {
            self.nests[level].copy_from_slice(point);
            self.world.memory.span = code.op.span;
            for nth in (0..args.len()).filter(|nth| reads[*nth]) {
                locate(&maps[nth], point, &mut index)?;
                self.slots[body.args[nth]] = match &args[nth] {
                    Val::Ref(view) => self.world.memory.load_at(view, &index)?,
                    Val::Dense(array) => Val::element(array.element, array.parts_at(&index)?),
                    scalar => scalar.clone(),
                };
            }
            let yielded = &self.straight(body)?.operands;
            self.world.memory.span = code.op.span;
            for nth in inputs..args.len() {
                locate(&maps[nth], point, &mut index)?;
                let element = &self.slots[yielded[nth - inputs]];
                match &mut args[nth] {
                    Val::Dense(array) => Arc::make_mut(array).set(&index, element.cells()?)?,
                    memref => self.world.memory.store_at(memref.view()?, &index, element)?,
                }
            }
            Ok(())
        })?;
        self.nests.pop();
        Ok(args.drain(inputs..).filter(|output| output.dense().is_ok()).collect())
    }

    fn repack(&mut self, op: &Op, args: &[Val]) -> Result<Array> {
        let packs = op.is(Linalg::Pack);
        let (padding, tiles) = match packs {
            true => (segment(op, args, 2).first(), segment(op, args, 3)),
            false => (None, &args[2..]),
        };
        let [tiles] = lists(op, ["static_inner_tiles"], tiles)?;
        let source = self.duplicate(&args[0])?;
        let mut result = self.filled(source.element, args[1].sizes().to_vec(), None)?;
        let (plain, packed) = (args[usize::from(!packs)].sizes(), args[usize::from(packs)].sizes());
        if packed[plain.len()..] != tiles {
            return Err(Error::new(format!("sizes {packed:?} do not end in the tiles {tiles:?}")));
        }
        let (tiled, order) = (op.ints("inner_dims_pos"), op.ints("outer_dims_perm"));
        for (position, &count) in packed[..plain.len()].iter().enumerate() {
            let dim = order.get(position).map_or(position as i64, |&dim| dim);
            let tile = tiled.iter().position(|&at| at == dim).map_or(1, |nth| tiles[nth]);
            let size = plain[dim as usize];
            let may_pad = !packs || padding.is_some();
            if CeilDiv.apply(size, tile) != Some(count) || !may_pad && size % tile != 0 {
                return Err(Error::new(format!(
                    "tiles {tiles:?} do not turn {plain:?} into {packed:?}"
                )));
            }
        }
        for_each_point(packed, |point| {
            let mut index = point[..plain.len()].to_vec();
            order.iter().zip(point).for_each(|(dim, i)| index[*dim as usize] = *i);
            for ((dim, tile), within) in tiled.iter().zip(&tiles).zip(&point[plain.len()..]) {
                index[*dim as usize] = index[*dim as usize] * tile + within;
            }
            if packs {
                let parts = match (source.parts_at(&index), padding) {
                    (Err(_), Some(padding)) => padding.cells()?,
                    (parts, _) => parts?,
                };
                result.set(point, parts)?;
            } else if result.position(&index).is_ok() {
                result.set(&index, source.parts_at(point)?)?;
            }
            Ok(())
        })?;
        Ok(result)
    }
}

/// Rounds at each step of the op's usual decomposition.
fn softmax(mut array: Array, dim: usize, arithmetic: &mut Arithmetic) -> Result<Array> {
    let arith = |kind: Arith| Scalar::new(kind, array.element);
    let (max, sub, add, div) =
        (arith(Arith::MaxNumF)?, arith(Arith::SubF)?, arith(Arith::AddF)?, arith(Arith::DivF)?);
    let (exp, mut starts) = (Scalar::new(Math::Exp, array.element)?, array.layout());
    let length = starts.sizes[dim] as usize;
    starts.sizes[dim] = length.min(1) as i64;
    for start in starts.positions() {
        let row = || (start as usize..).step_by(starts.strides[dim] as usize).take(length);
        let cells = &mut array.cells;
        let top = row()
            .try_fold(cells[start as usize], |top, at| arithmetic.binary(&max, top, cells[at]))?;
        let mut sum = Some(0);
        for at in row() {
            let shifted = arithmetic.binary(&sub, cells[at], top)?;
            cells[at] = arithmetic.binary(&exp, shifted, Some(0))?;
            sum = arithmetic.binary(&add, sum, cells[at])?;
        }
        for at in row() {
            cells[at] = arithmetic.binary(&div, cells[at], sum)?;
        }
    }
    Ok(array)
}
