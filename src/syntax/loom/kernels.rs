//! Translates a Loom kernel into a function that works out its launch configuration and then holds a `gpu.launch`.

use super::translate::{Translator, general};
use super::tree::*;
use crate::Result;
use crate::ir::memory::reinterpret;
use crate::ir::scope::WORKGROUP_MEMORY;
use crate::ir::{
    Arith, Attr, Block, Func, Gpu, IntPredicate, LAUNCH_ARGUMENTS, MemRef, Mixed, Op, OpKind,
    Region, Scf, Slice, Type, TypeKind, Value,
};

/// A buffer is only bytes, but here it has the element of its first view.
fn element_of(buffer: &str, statements: &[Statement]) -> Option<Type> {
    statements.iter().enumerate().find_map(|(at, statement)| {
        let Detail::Plain(plain) = &statement.detail else {
            return statement.bodies().into_iter().find_map(|body| element_of(buffer, body));
        };
        let nth = plain.operands.iter().position(|it| it.name.name == buffer)?;
        match statement.op {
            "buffer.view" => Some(statement.types.first()?.erased.element()),
            _ => element_of(statement.results.get(nth)?.name, &statements[at + 1..]),
        }
    })
}

impl<'t, 'a> Translator<'t, 'a> {
    /// Its arguments are the workload's, and then the launch's.
    pub fn kernel(
        &mut self,
        function: &Function<'a>,
        (parameters, body): &'t (Vec<Parameter<'a>>, Body<'a>),
    ) -> Result<Op> {
        self.b.span = function.span;
        let argument = |(name, ty): &Parameter| match ty.erased == buffer_type() {
            true => Value::new(Type::memref(
                &[None],
                element_of(name.name, body).unwrap_or(Type::int(8)),
            )),
            false => Value::new(ty.erased),
        };
        let [workload, passed] =
            [&function.parameters, parameters].map(|it| Vec::from_iter(it.iter().map(argument)));
        let define = |t: &mut Self, parameters: &[Parameter<'a>], values: &[Value]| {
            let (names, types): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
            t.define(&names, values, &types, &names)
        };
        let sizes = self.scoped(|t| {
            define(t, &function.parameters, &workload)?;
            t.configuration(function.body.as_deref().unwrap_or_default())
        })?;
        self.b.span = function.span;
        define(self, parameters, &passed)?;
        self.kernel_body = body;
        let mut ops = self.block(body, OpKind::named("kernel.return"), |_, _| Ok(vec![]))?;
        ops.last_mut().into_iter().for_each(|end| end.kind = Gpu::Terminator.into());
        let indices = (0..LAUNCH_ARGUMENTS).map(|_| Value::new(Type::index()));
        let launch = Op::launch(
            sizes,
            Block { args: indices.chain(self.workgroup_buffers.drain(..)).collect(), ops },
        );
        let fewest = sizes[1..3].iter().fold(sizes[0], |a, &b| self.b.apply(Arith::MinSI, &[a, b]));
        let zero = self.b.index(0);
        let has_work = self.b.compare(IntPredicate::Sgt, fewest, zero);
        let then = self.b.block(&[], Scf::Yield, |b, _| b.push(launch));
        self.b.push(
            Op::new(Scf::If, &[has_work], &[]).with_region(then).with_region(Region::default()),
        );
        self.b.push(Op::new(Func::Return, &[], &[]));
        let args = [workload, passed].concat();
        let ty = TypeKind::Function { inputs: crate::ir::types(&args), results: vec![] }.into();
        Ok(Op { span: function.span, ..Op::new(Func::Func, &[], &[]) }
            .with("sym_name", Attr::String(function.name.clone()))
            .with("function_type", Attr::Type(ty))
            .with_region(Block { args, ops: std::mem::take(&mut self.b.ops) }))
    }

    /// The workgroups and the threads of each, along x, y and z.
    fn configuration(&mut self, statements: &[Statement<'a>]) -> Result<[Value; 6]> {
        let refused = |t: &Self| {
            t.error("a kernel's configuration must end with `kernel.launch.config workgroups(x, y, z) workgroup_size(x, y, z)`")
        };
        let Some((
            Statement { op: "kernel.launch.config", detail: Detail::Plain(plain), span, .. },
            before,
        )) = statements.split_last()
        else {
            return Err(refused(self));
        };
        for statement in before {
            self.b.span = statement.span;
            self.statement(statement)?;
        }
        self.b.span = *span;
        let [("workgroups", None, grid), ("workgroup_size", None, block)] = &plain.clauses[..]
        else {
            return Err(refused(self));
        };
        let mut sizes = vec![];
        for size in grid.iter().chain(block) {
            sizes.push(match *size {
                Index::Name(name) => self.index(name)?,
                Index::Number(number) => self.b.index(number),
            });
        }
        sizes.try_into().ok().filter(|_| grid.len() == 3).ok_or_else(|| refused(self))
    }

    /// An op of the dialects `kernel` and `buffer`.
    pub fn kernel_op(&mut self, statement: &Statement<'a>, plain: &Plain<'a>) -> Result<()> {
        let (name, flags) = (statement.op, plain.flags.concat());
        let types = if statement.types.is_empty() { &plain.types } else { &statement.types };
        let is_of = |ty: Type| types.iter().all(|it| it.erased == ty && !it.is_offset);
        let level = [
            "kernel.workgroup.id",
            "kernel.workitem.id",
            "kernel.workgroup.count",
            "kernel.workgroup.size",
        ];
        let level = level.iter().position(|&it| it == name);
        let dim =
            ["x", "y", "z"].iter().position(|&it| flags == [it]).filter(|_| is_of(Type::index()));
        let results = match (name, &plain.operands[..], &flags[..]) {
            _ if self.kernel_body.is_empty() => {
                return Err(self.error(format!("`{name}` must stand in a kernel's launch")));
            }
            (_, [], _) if let Some((level, dim)) = level.zip(dim) => {
                self.b.push(Op::launch_query(3 * level + dim))
            }
            ("kernel.workitem.dispatch.id", [], _) if let Some(dim) = dim => {
                let [workgroup, size, thread] =
                    [0, 9, 3].map(|first| self.b.value(Op::launch_query(first + dim)));
                let first = self.b.apply(Arith::MulI, &[workgroup, size]);
                vec![self.b.apply(Arith::AddI, &[first, thread])]
            }
            // It orders all memory, which is at least what was asked for.
            ("kernel.barrier", [], _)
                if plain.clauses.iter().any(|it| (it.0, it.1) == ("scope", Some("workgroup"))) =>
            {
                self.b.push(Op::new(Gpu::Barrier, &[], &[]))
            }
            ("buffer.assume.noalias" | "buffer.assume.memory_space", ..) if is_of(buffer_type()) => {
                self.pairwise(plain)?
            }
            ("buffer.alloca", [bytes], [space @ ("workgroup" | "private")])
                if is_of(buffer_type()) =>
            {
                let element =
                    statement.results.first().and_then(|it| element_of(it.name, self.kernel_body));
                vec![self.allocation(
                    bytes.name,
                    element.unwrap_or(Type::int(8)),
                    *space == "workgroup",
                )?]
            }
            ("buffer.view", [_], []) if let [ty] = &statement.types[..] => {
                vec![self.view_of_buffer(plain, ty)?]
            }
            _ => return Err(self.error(format!("`{name}` is not supported, or not in this form"))),
        };
        if results.len() != types.len() {
            return Err(self.error(format!("`{name}` has {} results", results.len())));
        }
        self.define(&statement.results, &results, types, &[])
    }

    fn allocation(
        &mut self,
        bytes: crate::syntax::names::ValueName<'a>,
        element: Type,
        is_shared: bool,
    ) -> Result<Value> {
        let bytes = self
            .ranges
            .get(&self.value(bytes)?)
            .filter(|(least, most)| least == most && (0..1 << 32).contains(least));
        let bytes = bytes
            .ok_or_else(|| self.error("`buffer.alloca` needs a constant size, below 4 GiB"))?
            .0;
        let ty = Type::memref(&[Some(bytes / element.bytes().unwrap_or(1) as i64)], element);
        if !is_shared {
            return Ok(self.b.value(Op::segmented(MemRef::Alloca, &[&[], &[]], &[ty])));
        }
        let buffer = Value::new(ty.buffer(None, Some(&Attr::Opaque(WORKGROUP_MEMORY.into()))));
        self.workgroup_buffers.push(buffer);
        Ok(self.b.value(Op::new(MemRef::MemorySpaceCast, &[buffer], &[ty])))
    }

    fn view_of_buffer(&mut self, plain: &Plain<'a>, ty: &Stated<'a>) -> Result<Value> {
        let (buffer, element) = (
            self.typed(plain.operands[0].name, &Stated::plain(buffer_type()))?,
            ty.erased.element(),
        );
        let (Some(&[Index::Name(offset)]), true) =
            (plain.operands[0].indices.as_deref(), ty.erased.is_memref())
        else {
            return Err(self.error("`buffer.view` takes one offset, and gives a view"));
        };
        if buffer.ty().element() != element {
            return Err(self.error(format!(
                "all views of this buffer must be of {}, as its first is",
                buffer.ty().element()
            )));
        }
        let bytes =
            self.typed(offset, &Stated { is_offset: true, ..Stated::plain(Type::index()) })?;
        let width = self.b.index(element.bytes().unwrap_or(1) as i64);
        let offset = self.b.apply(Arith::DivUI, &[bytes, width]);
        let sizes = Mixed::sizes(ty.erased, &self.resolve(ty, (&[], &[]))?.extents);
        let mut slice = Slice::of(&reinterpret(buffer, ty.erased, &sizes, &mut self.b));
        slice.offsets = vec![Mixed::Dynamic(offset)];
        let outer = slice.strides.len().saturating_sub(1);
        slice.strides[..outer]
            .iter_mut()
            .for_each(|it| *it = Mixed::Dynamic(self.b.materialise(*it)));
        Ok(self.b.value(slice.op(MemRef::ReinterpretCast, &[buffer], &[general(ty.erased)])))
    }
}
