//! Reads `a[i * n + j]`, where `n` is known only at run time, as `a[i, j]` of a matrix with `n` columns.

use super::{Known, accessed, index_of};
use crate::ir::edit::rebuild;
use crate::ir::memory::reinterpret;
use crate::ir::{Arith, Builder, IntPredicate, Mixed, Op, Scf, Type, Value, ValueMap};

/// Bounds the work on arithmetic whose parts are shared.
const MOST_TERMS: usize = 16;

/// A subscript as `row * columns + rest`.
struct Split {
    row: Value,
    columns: Value,
    product: Value,
    /// The other terms, each with whether it is added or taken away.
    rest: Vec<(Value, bool)>,
}

/// What the nest's own integers are made from.
pub(super) struct Arithmetic<'a> {
    definitions: ValueMap<&'a Op>,
    known: &'a Known,
}

/// A memref of one dimension that the nest may treat as a matrix.
pub(super) struct Matrix {
    memref: Value,
    columns: Value,
    /// For each subscript, its row and the product that it holds.
    rows: ValueMap<(Value, Value)>,
}

impl<'a> Arithmetic<'a> {
    pub fn of(nest: &'a Op, known: &'a Known) -> Self {
        let mut definitions = ValueMap::default();
        nest.walk(&mut |op| {
            let arguments = op.blocks().flat_map(|block| &block.args);
            definitions.extend(op.results.iter().chain(arguments).map(|&value| (value, op)));
        });
        Self { definitions, known }
    }

    fn terms(&self, sum: Value) -> Option<Vec<(Value, bool)>> {
        let (mut terms, mut pending) = (vec![], vec![(sum, true)]);
        while let Some((value, adds)) = pending.pop() {
            match self.definitions.get(&value) {
                _ if terms.len() + pending.len() > MOST_TERMS => return None,
                Some(op) if op.is(Arith::AddI) || op.is(Arith::SubI) => {
                    pending.extend([
                        (op.operands[0], adds),
                        (op.operands[1], adds == op.is(Arith::AddI)),
                    ]);
                }
                _ => terms.push((value, adds)),
            }
        }
        Some(terms)
    }

    fn split(&self, subscript: Value) -> Option<Split> {
        let is_stride =
            |value| !self.definitions.contains_key(&value) && self.known.constant(value).is_none();
        let factors = |&(term, adds): &(Value, bool)| {
            let op = self.definitions.get(&term).filter(|op| adds && op.is(Arith::MulI))?;
            let [a, b] = [op.operands[0], op.operands[1]];
            [(a, b), (b, a)].into_iter().find(|&(_, stride)| is_stride(stride))
        };
        let mut rest = self.terms(subscript)?;
        let (nth, (row, columns)) =
            rest.iter().enumerate().find_map(|(nth, it)| Some((nth, factors(it)?)))?;
        Some(Split { row, columns, product: rest.remove(nth).0, rest })
    }

    /// The least and the greatest that a sum of outside values and of indices can be, computed before the nest.
    fn range(&self, terms: &[(Value, bool)], builder: &mut Builder) -> Option<[Value; 2]> {
        let mut sum = [builder.index(0); 2];
        for &(term, adds) in terms {
            let [low, high] = match self.definitions.get(&term) {
                None => [term; 2],
                Some(op) if op.is(Scf::For) && index_of(op) == term => {
                    let [low, _] = self.range(&self.terms(op.operands[0])?, builder)?;
                    let [_, end] = self.range(&self.terms(op.operands[1])?, builder)?;
                    let one = builder.index(1);
                    [low, builder.apply(Arith::SubI, &[end, one])]
                }
                Some(_) => return None,
            };
            let (kind, parts) =
                if adds { (Arith::AddI, [low, high]) } else { (Arith::SubI, [high, low]) };
            sum = [0, 1].map(|side| builder.apply(kind, &[sum[side], parts[side]]));
        }
        Some(sum)
    }

    /// The matrix, and the tests that it has whole rows and that every subscript stays in its own.
    pub fn matrix(
        &self,
        nest: &Op,
        memref: Value,
        builder: &mut Builder,
    ) -> Option<(Matrix, Vec<Value>)> {
        (memref.ty().rank() == 1 && memref.ty().has_identity_layout()).then_some(())?;
        let mut subscripts = vec![];
        nest.walk(&mut |op| {
            subscripts.extend(op.operands.last().filter(|_| accessed(op) == Some(memref)))
        });
        let splits: Vec<Split> =
            subscripts.iter().map(|&it| self.split(it)).collect::<Option<_>>()?;
        let columns = splits.first()?.columns;
        splits.iter().all(|split| split.columns == columns).then_some(())?;
        let (zero, one, size) = (builder.index(0), builder.index(1), builder.dim(memref, 0));
        let (size, divisor) =
            (builder.materialise(size), builder.apply(Arith::MaxSI, &[columns, one]));
        let left = builder.apply(Arith::RemUI, &[size, divisor]);
        let mut tests = vec![
            builder.compare(IntPredicate::Eq, left, zero),
            builder.compare(IntPredicate::Eq, divisor, columns),
        ];
        for split in &splits {
            let range = self.range(&split.rest, builder)?;
            tests.extend(range.map(|end| builder.compare(IntPredicate::Ult, end, columns)));
        }
        let rows =
            subscripts.into_iter().zip(splits.iter().map(|it| (it.row, it.product))).collect();
        Some((Matrix { memref, columns, rows }, tests))
    }
}

impl Matrix {
    /// Restates the nest's accesses. `names` gives the memref's name at this point, if it has another.
    pub fn apply(&self, nest: &mut Op, names: &ValueMap, builder: &mut Builder) {
        let memref = *names.get(&self.memref).unwrap_or(&self.memref);
        let size = builder.dim(memref, 0);
        let size = builder.materialise(size);
        let sizes =
            [builder.apply(Arith::DivUI, &[size, self.columns]), self.columns].map(Mixed::Dynamic);
        let ty: Type = memref.ty().laid_out(&[None; 2], None);
        let matrix = reinterpret(memref, ty, &sizes, builder);
        let matrix = builder.value(matrix);
        nest.walk_mut(&mut |parent| {
            for block in parent.blocks_mut() {
                rebuild(block, |mut op, builder| {
                    if accessed(&op) == Some(self.memref)
                        && let [.., _, subscript] = op.operands[..]
                        && let Some(&(row, product)) = self.rows.get(&subscript)
                    {
                        let column = builder.apply(Arith::SubI, &[subscript, product]);
                        op.operands.splice(op.operands.len() - 2.., [matrix, row, column]);
                    }
                    builder.ops.push(op);
                });
            }
        });
    }
}
