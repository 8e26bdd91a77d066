//! The `affine` ops.

use super::code::Code;
use super::control::Space;
use super::scalar::Scalar;
use super::value::{Val, indices, lists, segment};
use super::worker::{Worker, unsupported};
use crate::ir::{Affine, AffineExpr, Arith, Attr, Bounds, Op, Value, Vector};
use crate::{Error, Result};

pub fn evaluate(expr: &AffineExpr, dims: &[i64], symbols: &[i64]) -> Result<i64> {
    match expr {
        AffineExpr::Dim(dim) => Ok(dims[*dim]),
        AffineExpr::Symbol(symbol) => Ok(symbols[*symbol]),
        AffineExpr::Const(number) => Ok(*number),
        AffineExpr::Binary(kind, a, b) => {
            kind.apply(evaluate(a, dims, symbols)?, evaluate(b, dims, symbols)?).ok_or_else(|| {
                Error::new("an affine expression overflows, or has a divisor that is not positive")
            })
        }
    }
}

/// The results of one of the op's maps.
fn apply(op: &Op, name: &str, args: &[Val]) -> Result<Vec<i64>> {
    let map = op.attr(name).and_then(Attr::as_affine).ok_or_else(|| unsupported(op.kind))?;
    let numbers = indices(args)?;
    let (dims, symbols) = numbers.split_at(map.dims);
    map.results.iter().map(|expr| evaluate(expr, dims, symbols)).collect()
}

/// The sizes of all but the first of `count` indices.
fn inner_sizes(op: &Op, dynamic: &[Val], count: usize) -> Result<Vec<i64>> {
    let [basis] = lists(op, ["static_basis"], dynamic)?;
    match basis.iter().all(|size| *size > 0) {
        true => Ok(basis[basis.len() + 1 - count..].to_vec()),
        false => Err(Error::new(format!("the basis {basis:?} is not positive"))),
    }
}

impl Worker<'_> {
    pub fn affine(&mut self, kind: Affine, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let (op, memory) = (code.op, &mut self.world.memory);
        Ok(match kind {
            Affine::Load => {
                vec![memory.load_at(args[0].view()?, &apply(op, "map", &args[1..])?)?]
            }
            Affine::Store => {
                memory.store_at(args[1].view()?, &apply(op, "map", &args[2..])?, &args[0])?;
                vec![]
            }
            Affine::For => {
                let lower = apply(op, "lowerBoundMap", segment(op, args, 0))?.into_iter().max();
                let upper = apply(op, "upperBoundMap", segment(op, args, 1))?.into_iter().min();
                let space =
                    Space::new(lower.as_slice(), upper.as_slice(), op.int("step").as_slice())?;
                let iterate =
                    |state, nth| self.region(&code.regions[0], [space.point(nth), state].concat());
                (0..space.count()).try_fold(segment(op, args, 2).to_vec(), iterate)?
            }
            Affine::VectorLoad | Affine::VectorStore => {
                let (first, kind) =
                    if kind == Affine::VectorLoad { (1, Vector::Load) } else { (2, Vector::Store) };
                let start = apply(op, "map", &args[first..])?.into_iter().map(Val::from);
                let args: Vec<Val> = args[..first].iter().cloned().chain(start).collect();
                self.vector(kind, code, &args, None)?
            }
            Affine::If => {
                let Some(Attr::Set(set)) = op.attr("condition") else {
                    return Err(unsupported(op.kind));
                };
                let mut sides = apply(op, "condition", args)?.into_iter().zip(&set.is_equality);
                let holds = sides.all(|(side, &is_equality)| side == 0 || side > 0 && !is_equality);
                self.region(&code.regions[usize::from(!holds)], vec![])?
            }
            Affine::Parallel => self.affine_parallel(code, args)?,
            Affine::Prefetch => vec![],
            Affine::DmaStart | Affine::DmaWait => return Err(unsupported(op.kind)),
            _ if indices(args).is_err() => vec![Val::Scalar(None); op.results.len()],
            Affine::DelinearizeIndex => {
                let (mut rest, mut parts) = (args[0].index()?, vec![]);
                for size in inner_sizes(op, &args[1..], op.results.len())?.into_iter().rev() {
                    parts.push(rest.rem_euclid(size));
                    rest = rest.div_euclid(size);
                }
                parts.into_iter().chain([rest]).rev().map(Val::from).collect()
            }
            Affine::LinearizeIndex => {
                let parts = indices(segment(op, args, 0))?;
                let inner = inner_sizes(op, segment(op, args, 1), parts.len())?
                    .into_iter()
                    .zip(&parts[1..]);
                vec![
                    inner
                        .fold(parts[0], |sum, (size, part)| {
                            sum.wrapping_mul(size).wrapping_add(*part)
                        })
                        .into(),
                ]
            }
            Affine::Max => {
                apply(op, "map", args)?.into_iter().max().map(Val::from).into_iter().collect()
            }
            _ => apply(op, "map", args)?.into_iter().min().map(Val::from).into_iter().collect(),
        })
    }

    fn affine_parallel(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let tightest = |side: Bounds, choose: fn(i64, i64) -> i64| -> Result<Vec<i64>> {
            let all = apply(code.op, side.name, &args[side.operands])?;
            let groups = side.groups.into_iter();
            Ok(groups.filter_map(|group| all[group].iter().copied().reduce(choose)).collect())
        };
        let ([lower, upper], steps) = (code.op.parallel_bounds(), code.op.parallel_steps());
        let space = Space::new(&tightest(lower, i64::max)?, &tightest(upper, i64::min)?, &steps)?;
        let parts = self.parallel_parts(code, &space)?;
        let reductions = code.op.parallel_reductions().into_iter().zip(&code.op.results);
        let total = |(nth, ((kind, neutral), result)): (usize, ((Arith, u64), &Value))| {
            let combine = Scalar::new(kind, result.ty())?;
            let step = |total, part: &Vec<Val>| {
                self.world.arithmetic.binary(&combine, total, part[nth].cell()?)
            };
            parts.iter().try_fold(Some(neutral), step).map(Val::Scalar)
        };
        reductions.enumerate().map(total).collect()
    }
}
