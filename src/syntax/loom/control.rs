//! Translates Loom's loops and branches.

use super::translate::{Translator, general_types};
use super::tree::*;
use crate::Result;
use crate::ir::loops::{Factor, Policy};
use crate::ir::{Arith, Attr, Block, Builder, Op, Region, Request, Scf, Type, Value};
use crate::syntax::names::ValueName;

fn new_values(types: &[Stated]) -> Vec<Value> {
    general_types(types).into_iter().map(Value::new).collect()
}

impl<'a> Translator<'_, 'a> {
    /// What a loop starts from, which must have the types of its results.
    fn initial_values(
        &mut self,
        statement: &Statement<'a>,
        carried: &[Carried<'a>],
    ) -> Result<Vec<Value>> {
        let inits = carried.iter().map(|Carried { initial, .. }| self.typed(initial.0, &initial.1));
        let inits = inits.collect::<Result<Vec<_>>>()?;
        self.conform("initial values", &inits, &statement.types, (&statement.results, &inits))
    }

    /// A body that yields the statement's results.
    fn yielding(&mut self, statement: &Statement<'a>, body: &[Statement<'a>]) -> Result<Vec<Op>> {
        self.block(body, Scf::Yield.into(), |t, values| {
            t.conform("yielded values", values, &statement.types, (&statement.results, values))
        })
    }

    /// The trip count, if it is the same wherever in their ranges the bounds lie.
    fn trips(&self, bounds: [Value; 3]) -> Option<i64> {
        let [lower, upper, step] = bounds.map(|bound| self.ranges.get(&bound).copied());
        let ((lower, upper), step) = (lower.zip(upper)?, step.filter(|(a, b)| a == b && *a > 0)?.0);
        let trips =
            |from: i64, to: i64| Some((to.checked_sub(from)?.max(0) as u64).div_ceil(step as u64));
        trips(lower.0, upper.1)
            .filter(|&most| Some(most) == trips(lower.1, upper.0))?
            .try_into()
            .ok()
    }

    pub fn counted_loop(&mut self, statement: &Statement<'a>, op: &For<'a>) -> Result<Op> {
        let Statement { results, types, .. } = statement;
        let [lower, upper, step] = op.bounds.map(|name| self.value(name));
        let mut bounds @ [lower, _, step] = [lower?, upper?, step?];
        let domain = self.type_of(lower).clone();
        if !domain.erased.is_index() || bounds.iter().any(|&bound| *self.type_of(bound) != domain) {
            let found = bounds.map(|bound| self.spelled(self.type_of(bound))).join(", ");
            return Err(self.error(format!(
                "the bounds and the step must be all index or all offset, not {found}"
            )));
        }
        if self.ranges.get(&step).is_some_and(|&(_, most)| most <= 0) {
            return Err(self.error("the step must be positive"));
        }
        let inits = self.initial_values(statement, &op.carried)?;

        let mut prologue = Builder::at(self.b.span);
        for (policy, amount) in
            [(Request::Pipeline, op.pipeline), (Request::Unroll, op.unroll.flatten())]
        {
            if let Some(amount) = amount {
                prologue.push(Op::new(policy, &[self.index(amount)?], &[]));
            }
        }
        let (counter, carried) = (Value::new(Type::index()), new_values(types));
        let mut index = counter;
        // Counting from zero shows the trip count that only the bounds' ranges prove.
        let is_exact = |bound| self.ranges.get(bound).is_some_and(|(least, most)| least == most);
        let needs_counter = matches!(op.unroll, Some(None)) && !bounds.iter().all(is_exact);
        if let Some(trips) = self.trips(bounds).filter(|_| needs_counter) {
            bounds = [0, trips, 1].map(|number| self.b.index(number));
            let distance = prologue.apply(Arith::MulI, &[counter, step]);
            index = prologue.apply(Arith::AddI, &[lower, distance]);
        }
        let body = self.scoped(|t| {
            let domain =
                Stated { erased: domain.erased, is_offset: domain.is_offset, extents: vec![] };
            t.define(&[op.index], &[index], &[domain], &[])?;
            let inner: Vec<_> = op.carried.iter().map(|carried| carried.inner).collect();
            t.define(&inner, &carried, types, results)?;
            t.yielding(statement, &op.body)
        })?;
        prologue.ops.extend(body);
        let block = Block { args: [&[counter], &carried[..]].concat(), ops: prologue.ops };
        let mut lowered = Op::new(Scf::For, &[&bounds, &inits[..]].concat(), &general_types(types));
        lowered.properties.extend(domain.is_offset.then(|| ("unsignedCmp".into(), Attr::Unit)));
        let factor = matches!(op.unroll, Some(None)).then_some(Factor::Full);
        Policy { depth: None, factor, order: op.schedule }.attach(&mut lowered);
        Ok(lowered.with_region(block))
    }

    pub fn arm(&mut self, statement: &Statement<'a>, body: &[Statement<'a>]) -> Result<Region> {
        Ok(Block { args: vec![], ops: self.yielding(statement, body)? }.into())
    }

    pub fn branch(
        &mut self,
        statement: &Statement<'a>,
        condition: ValueName<'a>,
        then: &[Statement<'a>],
        otherwise: Option<&[Statement<'a>]>,
    ) -> Result<Op> {
        let op = Op::new(Scf::If, &[self.value(condition)?], &general_types(&statement.types));
        let op = op.with_region(self.arm(statement, then)?);
        let otherwise = otherwise.map(|otherwise| self.arm(statement, otherwise)).transpose()?;
        Ok(op.with_region(otherwise.unwrap_or_default()))
    }

    pub fn row(&mut self, statement: &Statement<'a>, row: &[ValueName<'a>]) -> Result<Region> {
        let values = row.iter().map(|&name| self.value(name)).collect::<Result<Vec<_>>>()?;
        let values = self.conform(
            "values in a row",
            &values,
            &statement.types,
            (&statement.results, &values),
        )?;
        Ok(self.b.block(&[], Scf::Yield, |_, _| values).into())
    }

    pub fn switch(
        &mut self,
        statement: &Statement<'a>,
        selector: ValueName<'a>,
        keys: &[i64],
        mut arms: Vec<Region>,
    ) -> Result<Op> {
        if !keys.is_sorted_by(|a, b| a < b) {
            return Err(self.error("the keys of the cases must rise"));
        }
        arms.rotate_right(1);
        let op =
            Op::new(Scf::IndexSwitch, &[self.index(selector)?], &general_types(&statement.types));
        Ok(Op { regions: arms, ..op }.with("cases", Attr::i64s(keys.iter().copied())))
    }

    /// The results are the carried values as the condition last saw them, and share their types.
    pub fn while_loop(
        &mut self,
        statement: &Statement<'a>,
        carried: &[Carried<'a>],
        [before, after]: [&[Statement<'a>]; 2],
        taken: &[Parameter<'a>],
    ) -> Result<Op> {
        let Statement { results, types, .. } = statement;
        let inits = self.initial_values(statement, carried)?;
        let (first, second) = (new_values(types), new_values(types));
        let after = self.scoped(|t| {
            let (names, stated): (Vec<_>, Vec<_>) = taken.iter().cloned().unzip();
            let args =
                if names.len() == second.len() { second.clone() } else { new_values(&stated) };
            t.define(&names, &args, &stated, &names)?;
            t.conform("arguments of `do`", &args, types, (results, &args))?;
            t.yielding(statement, after)
        })?;
        let before = self.scoped(|t| {
            let inner: Vec<_> = carried.iter().map(|carried| carried.inner).collect();
            t.define(&inner, &first, types, results)?;
            t.block(before, Scf::Condition.into(), |t, values| {
                let (condition, forwarded) = values.split_at(values.len().min(1));
                let forwarded =
                    t.conform("forwarded values", forwarded, types, (results, forwarded))?;
                Ok([condition, &forwarded].concat())
            })
        })?;
        Ok(Op::new(Scf::While, &inits, &general_types(types))
            .with_region(Block { args: first, ops: before })
            .with_region(Block { args: second, ops: after }))
    }
}
