//! The loops and indexing maps of each op that has a body.

use super::Nest;
use crate::ir::{AffineExpr, AffineMap, Attr, Attrs, IteratorKind, Op, Type, Value};

#[derive(Clone, Copy)]
pub enum Loops {
    /// In the op's `indexing_maps`.
    Stated,
    /// One loop for each dimension of the output.
    Pointwise,
    Reduce,
    Transpose,
    Broadcast,
    /// `"mnk: mk kn mn"` names the loops, then those that index each operand; `-` is a scalar.
    /// A capital is a window that slides along its small letter in the first operand.
    Layout(&'static str),
}

/// Vectors count as scalars.
pub fn rank(ty: Type) -> usize {
    if ty.is_vector() { 0 } else { ty.rank() }
}

fn without(rank: usize, dropped: &[i64]) -> AffineMap {
    AffineMap::projection(rank, (0..rank).filter(|&dim| !dropped.contains(&(dim as i64))))
}

/// One stride or dilation for each window.
fn window_steps(op: &Op, name: &str, windows: usize) -> Option<Vec<i64>> {
    match op.properties.get(name) {
        None => Some(vec![1; windows]),
        Some(Attr::Elements(steps))
            if steps.ty.shape() == [Some(windows as i64)]
                && steps.ty.element() == Type::int(64) =>
        {
            Some((0..windows).map(|window| steps.bits(window) as i64).collect())
        }
        Some(_) => None,
    }
}

fn layout_maps(op: &Op, layout: &str) -> Option<Vec<AffineMap>> {
    let (loops, operands) = layout.split_once(": ")?;
    let windows: String = loops.matches(char::is_uppercase).collect();
    let strides = window_steps(op, "strides", windows.len())?;
    let dilations = window_steps(op, "dilations", windows.len())?;
    let index = |operand: usize, letter: char| {
        let (mut coefficients, capital) = (vec![0; loops.len()], letter.to_ascii_uppercase());
        coefficients[loops.find(letter)?] = 1;
        if let Some(window) = windows.find(capital).filter(|_| operand == 0) {
            coefficients[loops.find(letter)?] = strides[window];
            coefficients[loops.find(capital)?] = dilations[window];
        }
        Some(AffineExpr::from_linear(&coefficients, 0))
    };
    let map = |(operand, letters): (usize, &str)| {
        let results = letters.trim_matches('-').chars().map(|letter| index(operand, letter));
        Some(AffineMap { dims: loops.len(), symbols: 0, results: results.collect::<Option<_>>()? })
    };
    operands.split(' ').enumerate().map(map).collect()
}

impl Loops {
    fn default_maps(self, op: &Op) -> Option<Vec<AffineMap>> {
        let dims = op.operands.last().map_or(0, |output| rank(output.ty()));
        let pointwise =
            |operand: &Value| AffineMap::projection(dims, 0..rank(operand.ty()).min(1) * dims);
        Some(match self {
            Self::Stated => return None,
            Self::Layout(layout) => layout_maps(op, layout)?,
            Self::Pointwise => op.operands.iter().map(pointwise).collect(),
            Self::Broadcast => {
                vec![without(dims, op.ints("dimensions")), AffineMap::identity(dims)]
            }
            Self::Transpose => {
                let order = op.ints("permutation");
                let inverse = (0..dims as i64).map(|dim| order.iter().position(|&at| at == dim));
                let inverse = inverse.collect::<Option<Vec<_>>>()?;
                vec![AffineMap::projection(dims, inverse), AffineMap::identity(dims)]
            }
            Self::Reduce => {
                let (dims, half) = (op.operands.first()?.ty().rank(), op.operands.len() / 2);
                let maps = [AffineMap::identity(dims), without(dims, op.ints("dimensions"))];
                maps.map(|map| vec![map; half]).concat()
            }
        })
    }
}

pub fn default_maps(op: &Op) -> Attrs {
    let maps = op.kind.spec().and_then(|spec| spec.nest?.loops.default_maps(op));
    let attr = |maps: Vec<_>| Attr::Array(maps.into_iter().map(Attr::Map).collect());
    maps.map(|maps| ("indexing_maps".into(), attr(maps))).into_iter().collect()
}

impl Nest {
    /// One map for each operand, and the kind of each loop. `None` if the op is malformed.
    pub fn loops(self, op: &Op) -> Option<(Vec<AffineMap>, Vec<IteratorKind>)> {
        let maps: Vec<AffineMap> = match op.properties.get("indexing_maps") {
            Some(maps) => maps.as_array()?.iter().map(|map| map.as_map().cloned()).collect(),
            None => self.loops.default_maps(op),
        }?;
        let iterators = match op.properties.get("iterator_types") {
            Some(kinds) => {
                kinds.as_array()?.iter().map(|kind| kind.parameters()?.parse().ok()).collect()
            }
            None => maps.last().map(|output| {
                let kind = |dim| match output.results.contains(&AffineExpr::Dim(dim)) {
                    true => IteratorKind::Parallel,
                    false => IteratorKind::Reduction,
                };
                (0..output.dims).map(kind).collect()
            }),
        }?;
        Some((maps, iterators))
    }
}
