//! Gives equal run-time sizes one value, before a function is cut into layers or encoded.
//!
//! Importers compute each size afresh, through `i64`, clamps and divisions, and pass it to
//! `tensor.reshape` in a tensor. Rules would take every one for another size, and fuse nothing.
//! What an op shows to be equal is used only after it, so an assertion before it still fails.

mod numbers;
mod product;
mod shapes;
mod typical;

pub use typical::{
    TYPICAL, state_typical_sizes, state_typical_sizes_of, typical_number, typical_size,
};

use crate::ir::cleanup::decompose::regroup;
use crate::ir::edit::rebuild;
use crate::ir::functions::functions;
use crate::ir::{
    Arith, Builder, Cf, Func, IntPredicate, Mixed, Op, Structured, Tensor, Type, Value, ValueMap,
    with_stack,
};
use product::{Product, equal_runs};
use rustc_hash::{FxHashMap, FxHashSet};
use std::num::NonZeroU32;

/// A run-time size that follows from no others.
struct Symbol {
    /// An index, or a tensor and its dimension.
    origin: (Value, Option<usize>),
    typical: Option<NonZeroU32>,
    /// In older symbols.
    equals: Option<Product>,
}

type Comparison = (IntPredicate, Product, Product);

/// What holds of each value from where it is defined.
#[derive(Default)]
pub struct Sizes {
    symbols: Vec<Symbol>,
    /// Of indices, `i64`s and flags.
    numbers: ValueMap<Product>,
    shapes: ValueMap<Vec<Product>>,
    /// The operands of each `tensor.from_elements`.
    lists: ValueMap<Vec<Value>>,
    comparisons: ValueMap<Comparison>,
    asserted: Vec<Comparison>,
    /// The one value of each number, in the function at hand.
    values: FxHashMap<(Product, Type), Value>,
}

/// Rewrites the outermost block of each function that has tensors of run-time sizes.
pub fn unify_sizes(root: &mut Op) -> Sizes {
    let mut sizes = Sizes::default();
    let varies =
        |op: &Op| op.results.iter().any(|it| it.ty().is_tensor() && it.ty().dynamic_dims() > 0);
    for function in functions(root).into_iter().filter(|op| op.is(Func::Func)) {
        if function.blocks().count() == 1 && function.body().ops.iter().any(varies) {
            sizes.function(function);
        }
    }
    sizes
}

impl Sizes {
    /// The dimension of the tensor whose size the index is.
    pub fn dim_of(&self, tensor: Value, index: Value) -> Option<usize> {
        let size = self.numbers.get(&index).filter(|size| size.as_constant().is_none())?;
        self.shapes.get(&tensor)?.iter().position(|own| own == size)
    }

    /// A size for each dimension, or zero where none is stated.
    pub fn typical_shape(&self, tensor: Value) -> Vec<i64> {
        let typical = |size: &Product| {
            let mut factors = size.symbols.iter().map(|&symbol| self.symbols[symbol].typical);
            factors.try_fold(size.factor, |all, one| all.checked_mul(one?.get().into()))
        };
        self.shapes.get(&tensor).into_iter().flatten().map(|it| typical(it).unwrap_or(0)).collect()
    }

    fn function(&mut self, function: &mut Op) {
        self.values.clear();
        self.asserted.clear();
        for (position, &argument) in function.body().args.iter().enumerate() {
            self.bind_shape(argument, |_| None, |dim| typical_size(function, position, dim));
        }
        let typical = typical_number(function);
        let mut replaced = FxHashSet::default();
        rebuild(function.body_mut(), |op, b| self.op(op, typical, &mut replaced, b));
        // Only what this made needless: other dead ops may still be wanted by `check` or `explain`.
        let mut kept = FxHashSet::default();
        function
            .walk(&mut |op| kept.extend(op.results.iter().filter(|it| !replaced.contains(*it))));
        function.remove_unused(&kept);
    }

    fn symbol(&mut self, origin: (Value, Option<usize>), typical: Option<NonZeroU32>) -> Product {
        self.symbols.push(Symbol { origin, typical, equals: None });
        Product::symbol(self.symbols.len() - 1)
    }

    fn bind_shape(
        &mut self,
        value: Value,
        known: impl Fn(usize) -> Option<Product>,
        typical: impl Fn(usize) -> Option<NonZeroU32>,
    ) {
        if value.ty().is_ranked_tensor() {
            let mut size = |(dim, stated): (usize, &Option<i64>)| {
                let known = stated.map(Product::from).or_else(|| known(dim));
                known.unwrap_or_else(|| self.symbol((value, Some(dim)), typical(dim)))
            };
            let shape = value.ty().shape().iter().enumerate().map(&mut size).collect();
            self.shapes.insert(value, shape);
        }
    }

    /// In the oldest symbols that it is known to equal by now.
    fn latest(&self, size: &Product) -> Product {
        let part = |&symbol: &usize| match &self.symbols[symbol].equals {
            Some(older) => with_stack(|| self.latest(older)),
            None => Product::symbol(symbol),
        };
        let parts = Vec::from_iter(size.symbols.iter().map(part).chain([size.factor.into()]));
        Product::of(&parts).unwrap_or_else(|| size.clone())
    }

    fn number(&self, value: Value) -> Option<Product> {
        Some(self.latest(self.numbers.get(&value)?))
    }

    fn shape(&self, value: Value) -> Option<Vec<Product>> {
        Some(self.shapes.get(&value)?.iter().map(|size| self.latest(size)).collect())
    }

    /// Only symbols are made one. A size that is known as a number would no longer fit its type.
    fn equate(&mut self, a: &Product, b: &Product) {
        let [a, b] = [a, b].map(|size| self.latest(size));
        let (older, newer) = if a.symbols.last() < b.symbols.last() { (a, b) } else { (b, a) };
        if let (Some(symbol), Some(&last)) = (newer.as_symbol(), older.symbols.last())
            && last < symbol
        {
            if older.as_symbol().is_some() && self.symbols[last].typical.is_none() {
                self.symbols[last].typical = self.symbols[symbol].typical;
            }
            self.symbols[symbol].equals = Some(older);
        }
    }

    fn value(&mut self, size: &Product, ty: Type, b: &mut Builder) -> Value {
        if let Some(&value) = self.values.get(&(size.clone(), ty)) {
            return value;
        }
        let value = match (size.symbols.split_last(), size.as_symbol()) {
            (None, _) => b.constant(size.factor as u64, ty),
            _ if !ty.is_index() => {
                let index = self.value(size, Type::index(), b);
                b.value(Op::new(Arith::IndexCast, &[index], &[ty]))
            }
            (_, Some(symbol)) => match self.symbols[symbol].origin {
                (index, None) => index,
                (tensor, Some(dim)) => {
                    let size = b.dim(tensor, dim);
                    b.materialise(size)
                }
            },
            (Some((&last, rest)), None) => {
                let rest = Product { factor: size.factor, symbols: rest.into() };
                let factors = [Product::symbol(last), rest].map(|it| self.value(&it, ty, b));
                b.apply(Arith::MulI, &factors)
            }
        };
        self.numbers.insert(value, size.clone());
        self.values.insert((size.clone(), ty), value);
        value
    }

    fn op(
        &mut self,
        mut op: Op,
        typical: Option<NonZeroU32>,
        replaced: &mut FxHashSet<Value>,
        b: &mut Builder,
    ) {
        if let Some(number) = self.evaluate(&op) {
            let result = op.results[0];
            let is_origin = op.is(Tensor::Dim)
                && number.as_symbol().is_some_and(|it| self.symbols[it].origin.0 == op.operands[0]);
            if op.is(Arith::Constant) || is_origin {
                self.values.entry((number.clone(), result.ty())).or_insert(result);
                self.numbers.insert(result, number);
                self.use_unified(&mut op, replaced, b);
                b.ops.push(op);
            } else {
                // Each use gets the number's one value.
                self.numbers.insert(result, number);
                replaced.insert(result);
                replaced.extend(&op.operands);
            }
            return;
        }
        if op.is(Cf::Assert) && self.number(op.operands[0]) == Some(1.into()) {
            return;
        }
        self.use_unified(&mut op, replaced, b);
        self.learn_from(&op);
        for (position, &result) in op.results.iter().enumerate() {
            let known = self.result_shape(&op, position, typical).unwrap_or_default();
            self.bind_shape(result, |dim| known.get(dim).cloned().flatten(), |_| typical);
        }
        match op.is(Tensor::Reshape).then(|| self.regrouped(&op, b)).flatten() {
            Some(()) => drop(replaced.insert(op.operands[1])),
            None => b.ops.push(op),
        }
    }

    fn use_unified(&mut self, op: &mut Op, replaced: &mut FxHashSet<Value>, b: &mut Builder) {
        op.walk_mut(&mut |inner| {
            for operand in &mut inner.operands {
                let Some(number) = self.number(*operand) else { continue };
                if number.as_constant().is_none() || replaced.contains(operand) {
                    let unified = self.value(&number, operand.ty(), b);
                    replaced
                        .extend([*operand, unified].into_iter().filter(|_| unified != *operand));
                    *operand = unified;
                }
            }
        });
    }

    fn learn_from(&mut self, op: &Op) {
        let mut equal: Vec<Vec<Product>> = vec![];
        if op.is(Tensor::FromElements) {
            self.lists.insert(op.results[0], op.operands.clone());
        } else if let Some(comparison) = self.comparison(op) {
            self.comparisons.insert(op.results[0], comparison);
        } else if op.is(Cf::Assert)
            && let Some((predicate, a, b)) = self.comparisons.remove(&op.operands[0])
        {
            self.numbers.insert(op.operands[0], 1.into());
            equal.extend((predicate == IntPredicate::Eq).then(|| vec![a.clone(), b.clone()]));
            self.asserted.push((predicate, a, b));
        } else if let Some(nest) = Structured::of(op) {
            let size =
                |(operand, dim): (Value, usize)| self.shapes.get(&operand)?.get(dim).cloned();
            let extents = |dim| nest.extent_sources(dim).filter_map(size).collect();
            equal.extend((0..nest.iterators.len()).map(extents));
        }
        for mut sizes in equal {
            sizes.retain(|size| size.as_constant().is_none());
            sizes.windows(2).for_each(|pair| self.equate(&pair[0], &pair[1]));
        }
    }

    /// Writes a reshape so that it leaves alone each dimension that it can.
    fn regrouped(&mut self, op: &Op, b: &mut Builder) -> Option<()> {
        let (source, result) = (op.operands[0], op.results[0]);
        let shapes = [self.shape(source)?, self.shape(result)?];
        shapes.iter().flatten().all(|size| size.factor > 0).then_some(())?;
        (source.ty().dynamic_dims() > 0).then_some(())?;
        let [merged, split] = equal_runs([&shapes[0], &shapes[1]])?;
        let mut mixed = |size: &Product| match size.as_constant() {
            Some(size) => Mixed::Static(size),
            None => Mixed::Dynamic(self.value(size, Type::index(), b)),
        };
        let [from, to] = shapes.map(|shape| Vec::from_iter(shape.iter().map(&mut mixed)));
        regroup(b, source, (&from, &merged), (&to, &split), result);
        Some(())
    }
}
