//! Checks a Loom program, and turns its functions and types into MLIR's.

use super::tree::*;
use crate::ir::{
    Attr, Block, Builder, Builtin, Func, MemRef, Op, OpKind, Region, Scf, Strided, Type, TypeKind,
    Value, ValueMap, with_stack,
};
use crate::syntax::names::{ValueName, ValueNames, mismatch};
use crate::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

pub type Resolved = Dependent<Value>;

/// The names that a list of types may depend on, and the values that they stand for there.
pub type Scheme<'s, 'a> = (&'s [ValueName<'a>], &'s [Value]);

pub struct Translator<'t, 'a> {
    pub b: Builder,
    functions: &'t FxHashMap<&'t str, &'t Function<'a>>,
    names: ValueNames<'a>,
    known: ValueMap<(&'a str, Resolved)>,
    /// The least and the greatest that an index can be.
    pub ranges: ValueMap<(i64, i64)>,
    /// Of the launch that is being translated.
    pub kernel_body: &'t [Statement<'a>],
    pub workgroup_buffers: Vec<Value>,
}

/// The type of a view that may be part of another. Any other type stays as it is.
pub fn general(ty: Type) -> Type {
    if !ty.is_memref() {
        return ty;
    }
    let strides = (1..=ty.rank()).map(|count| (count == ty.rank()).then_some(1)).collect();
    ty.buffer(Some(Strided { strides, offset: None }), None)
}

pub fn general_types(types: &[Stated]) -> Vec<Type> {
    types.iter().map(|ty| general(ty.erased)).collect()
}

fn callees<'s>(statements: &'s [Statement], found: &mut FxHashSet<&'s str>) {
    for statement in statements {
        if let Detail::Call { callee, .. } = &statement.detail {
            found.insert(callee);
        }
        statement.bodies().into_iter().for_each(|body| callees(body, found));
    }
}

pub fn program(Program(functions): &Program) -> Result<Op> {
    let by_name = functions.iter().map(|function| (&*function.name, function)).collect();
    let mut called = FxHashSet::default();
    functions
        .iter()
        .flat_map(|function| function.body.iter().chain(function.launch.iter().map(|it| &it.1)))
        .for_each(|body| callees(body, &mut called));
    let ops = functions.iter().map(|function| {
        let (b, names, known, ranges, kernel_body, workgroup_buffers) = Default::default();
        let mut translator = Translator {
            b,
            functions: &by_name,
            names,
            known,
            ranges,
            kernel_body,
            workgroup_buffers,
        };
        match &function.launch {
            Some(launch) => translator.kernel(function, launch),
            None => translator.function(function, called.contains(&*function.name)),
        }
    });
    let ops = ops.collect::<Result<_>>()?;
    let mut root = Op::new(Builtin::Module, &[], &[]).with_region(Block { args: vec![], ops });
    root.verify()?;
    super::inline::all(&mut root)?;
    root.specialise(None)?;
    Ok(root)
}

impl<'a> Translator<'_, 'a> {
    /// Callers outside the program pass whole views; those inside it may pass parts.
    fn function(&mut self, function: &Function<'a>, is_called: bool) -> Result<Op> {
        let Function { span, modifiers, parameters, results, .. } = function;
        self.b.span = *span;
        let erased = parameters.iter().map(|(_, ty)| ty.erased);
        let inputs: Vec<Type> = erased.map(|ty| if is_called { general(ty) } else { ty }).collect();
        let args: Vec<Value> = inputs.iter().copied().map(Value::new).collect();
        let (names, types): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
        self.define(&names, &args, &types, &names)?;
        let mut region = Region::default();
        if let Some(body) = &function.body {
            let ops = self.block(body, Func::Return.into(), |t, values| {
                t.conform("returned values", values, results, (&[], &[]))
            })?;
            region.blocks.push(Block { args, ops });
        }
        let ty = TypeKind::Function { inputs, results: general_types(results) }.into();
        let mut op = Op { span: *span, ..Op::new(Func::Func, &[], &[]) }
            .with("sym_name", Attr::String(function.name.clone()))
            .with("function_type", Attr::Type(ty))
            .with_region(region);
        if !modifiers.contains(&"public") || function.body.is_none() {
            op = op.with("sym_visibility", Attr::String("private".into()));
        }
        Ok(if modifiers.contains(&"noinline") { op.with("no_inline", Attr::Unit) } else { op })
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::at(self.b.span, message)
    }

    pub fn value(&self, name: ValueName<'a>) -> Result<Value> {
        self.names.known(name)
    }

    pub fn type_of(&self, value: Value) -> &Resolved {
        &self.known[&value].1
    }

    pub fn spelled(&self, ty: &Resolved) -> String {
        let name = |extent| self.known.get(extent).map_or("%?", |(name, _)| name);
        let &Dependent { erased, is_offset, .. } = ty;
        Dependent { erased, is_offset, extents: ty.extents.iter().map(name).collect() }.to_string()
    }

    pub fn resolve(&self, ty: &Stated<'a>, (names, values): Scheme<'_, 'a>) -> Result<Resolved> {
        let extent = |&extent: &ValueName<'a>| {
            let sibling = names.iter().zip(values).find(|(name, _)| name.name == extent.name);
            let value = sibling.map_or_else(|| self.value(extent), |(_, &value)| Ok(value))?;
            let is_offset = self.known.get(&value).is_some_and(|(_, ty)| ty.is_offset);
            let refused =
                || Error::at(extent.span, format!("the extent {extent} must be an index"));
            (value.ty().is_index() && !is_offset).then_some(value).ok_or_else(refused)
        };
        let extents = ty.extents.iter().map(extent).collect::<Result<_>>()?;
        Ok(Resolved { erased: ty.erased, is_offset: ty.is_offset, extents })
    }

    /// The value of a name, which must have the type that is stated for it.
    pub fn typed(&self, name: ValueName<'a>, stated: &Stated<'a>) -> Result<Value> {
        let (value, stated) = (self.value(name)?, self.resolve(stated, (&[], &[]))?);
        if *self.type_of(value) != stated {
            let [actual, stated] = [self.type_of(value), &stated].map(|ty| self.spelled(ty));
            return Err(mismatch(name.name, name.span, actual, stated));
        }
        Ok(value)
    }

    pub fn index(&self, name: ValueName<'a>) -> Result<Value> {
        self.typed(name, &Stated::plain(Type::index()))
    }

    /// Names new values. In their types, `siblings` stand for these same values.
    pub fn define(
        &mut self,
        names: &[ValueName<'a>],
        values: &[Value],
        types: &[Stated<'a>],
        siblings: &[ValueName<'a>],
    ) -> Result<()> {
        if names.len() != types.len() {
            return Err(self.error(format!(
                "{} results are given {} names",
                types.len(),
                names.len()
            )));
        }
        let types = types.iter().map(|ty| self.resolve(ty, (siblings, values)));
        for ((&name, &value), ty) in
            names.iter().zip(values).zip(types.collect::<Result<Vec<_>>>()?)
        {
            self.names.define(name, &mut [value])?;
            self.known.entry(value).or_insert((name.name, ty));
        }
        Ok(())
    }

    /// Requires one value of each type, and casts views to the layout that any view fits.
    pub fn conform(
        &mut self,
        what: &str,
        values: &[Value],
        types: &[Stated<'a>],
        scheme: Scheme<'_, 'a>,
    ) -> Result<Vec<Value>> {
        if values.len() != types.len() {
            let (found, wanted) = (values.len(), types.len());
            return Err(self.error(format!("the number of {what} must be {wanted}, not {found}")));
        }
        for (position, (&value, ty)) in values.iter().zip(types).enumerate() {
            let wanted = self.resolve(ty, scheme)?;
            if *self.type_of(value) != wanted {
                let [found, wanted] = [self.type_of(value), &wanted].map(|ty| self.spelled(ty));
                let message =
                    format!("number {position} of the {what} must have type {wanted}, not {found}");
                return Err(self.error(message));
            }
        }
        Ok(values.iter().map(|&value| self.generalise(value)).collect())
    }

    pub fn generalise(&mut self, value: Value) -> Value {
        match general(value.ty()) {
            same if same == value.ty() => value,
            ty => self.b.value(Op::new(MemRef::Cast, &[value], &[ty])),
        }
    }

    /// Runs `fill` with names of its own.
    pub fn scoped<T>(&mut self, fill: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mark = self.names.mark();
        let result = with_stack(|| fill(self));
        self.names.forget_since(mark);
        result
    }

    /// The ops of a body that ends in `end`, whose operands `exit` checks and converts.
    pub fn block(
        &mut self,
        statements: &[Statement<'a>],
        end: OpKind,
        exit: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<Vec<Op>> {
        let span = self.b.span;
        let outer = std::mem::replace(&mut self.b, Builder::at(span));
        let ends = |op: &str| OpKind::named(op).is_terminator() || op == end.name();
        let last = statements.last().filter(|last| ends(last.op));
        if last.map_or(end != OpKind::Scf(Scf::Yield), |last| last.op != end.name()) {
            return Err(self.error(format!("this op's body must end with `{}`", end.name())));
        }
        self.scoped(|t| {
            for statement in &statements[..statements.len() - usize::from(last.is_some())] {
                t.b.span = statement.span;
                t.statement(statement)?;
            }
            t.b.span = last.map_or(span, |last| last.span);
            let values = match last.map(|last| (&last.results[..], &last.detail)) {
                Some(([], Detail::Plain(plain))) => t.pairwise(plain)?,
                Some(_) => return Err(t.error("a terminator has no results")),
                None => vec![],
            };
            let operands = exit(t, &values)?;
            t.b.push(Op::new(end, &operands, &[]));
            Ok(())
        })?;
        Ok(std::mem::replace(&mut self.b, outer).ops)
    }

    /// Appends an op whose results are the statement's.
    pub fn push(&mut self, op: Op, statement: &Statement<'a>) -> Result<()> {
        let results = self.b.push(op);
        self.define(&statement.results, &results, &statement.types, &statement.results)
    }

    pub fn statement(&mut self, statement: &Statement<'a>) -> Result<()> {
        let op = match &statement.detail {
            Detail::Plain(plain) if is_of_kernels(statement.op) => {
                return self.kernel_op(statement, plain);
            }
            Detail::Plain(plain) => return self.plain(statement, plain),
            Detail::Call { modifiers, callee, operands } => {
                return self.call(statement, modifiers, callee, operands);
            }
            Detail::For(op) => self.counted_loop(statement, op)?,
            Detail::If { condition, then, otherwise } => {
                self.branch(statement, *condition, then, otherwise.as_deref())?
            }
            Detail::While { carried, before, taken, after } => {
                self.while_loop(statement, carried, [before, after], taken)?
            }
            Detail::Switch { selector, keys, arms } => {
                let arms =
                    arms.iter().map(|arm| self.arm(statement, arm)).collect::<Result<_>>()?;
                self.switch(statement, *selector, keys, arms)?
            }
            Detail::Lookup { selector, keys, rows } => {
                let arms =
                    rows.iter().map(|row| self.row(statement, row)).collect::<Result<_>>()?;
                self.switch(statement, *selector, keys, arms)?
            }
        };
        self.push(op, statement)
    }

    fn call(
        &mut self,
        statement: &Statement<'a>,
        modifiers: &[&str],
        callee: &str,
        operands: &[Parameter<'a>],
    ) -> Result<()> {
        let unknown = || self.error(format!("there is no function @{callee}"));
        let function = *self.functions.get(callee).ok_or_else(unknown)?;
        let values =
            operands.iter().map(|(name, ty)| self.typed(*name, ty)).collect::<Result<Vec<_>>>()?;
        let (names, types): (Vec<_>, Vec<_>) = function.parameters.iter().cloned().unzip();
        let operands = self.conform("arguments", &values, &types, (&names, &values))?;
        let mut op = Op::new(Func::Call, &operands, &general_types(&statement.types))
            .with("callee", Attr::Symbol(vec![callee.into()]));
        if modifiers.contains(&"inline") || function.modifiers.contains(&"inline") {
            op.attributes.insert(super::inline::MARK.into(), Attr::Unit);
        }
        let results = op.results.clone();
        self.push(op, statement)?;
        self.conform("results", &results, &function.results, (&names, &values)).map(drop)
    }
}
