//! Appends new ops to a block.

use super::{
    AffineBinary, AffineExpr, Arith, Attr, Block, Elements, IntPredicate, MemRef, Mixed, Op,
    OpKind, Scf, Span, Tensor, Type, Value, ValueMap,
};

#[derive(Debug, Default)]
pub struct Builder {
    pub ops: Vec<Op>,
    /// Given to each new op that has none, so that errors point at the op it came from.
    pub span: Span,
}

impl Builder {
    pub fn at(span: Span) -> Self {
        Self { ops: vec![], span }
    }

    pub fn push(&mut self, mut op: Op) -> Vec<Value> {
        if op.span == Span::default() {
            op.span = self.span;
        }
        let results = op.results.clone();
        self.ops.push(op);
        results
    }

    /// Appends an op that has one result.
    pub fn value(&mut self, op: Op) -> Value {
        self.push(op)[0]
    }

    /// Appends an op whose result has the type of its last operand.
    pub fn apply(&mut self, kind: impl Into<OpKind>, operands: &[Value]) -> Value {
        self.value(Op::new(kind, operands, &[operands[operands.len() - 1].ty()]))
    }

    /// A scalar or a splat whose element has these bits.
    pub fn constant(&mut self, bits: u64, ty: Type) -> Value {
        self.value(Op::new(Arith::Constant, &[], &[ty]).with("value", Attr::from_bits(bits, ty)))
    }

    /// A constant tensor or vector. `Elements::new` makes one of raw bytes, without copying them.
    pub fn elements(&mut self, elements: Elements) -> Value {
        let constant = Op::new(Arith::Constant, &[], &[elements.ty]);
        self.value(constant.with("value", Attr::Elements(elements)))
    }

    pub fn index(&mut self, number: i64) -> Value {
        self.constant(number as u64, Type::index())
    }

    pub fn materialise(&mut self, item: Mixed) -> Value {
        match item {
            Mixed::Static(number) => self.index(number),
            Mixed::Dynamic(value) => value,
        }
    }

    /// Compares two scalar integers.
    pub fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        let op = Op::new(Arith::CmpI, &[a, b], &[Type::int(1)]);
        self.value(op.with("predicate", Attr::i64(predicate as i64)))
    }

    /// Index arithmetic that folds what is known now.
    pub fn arithmetic(&mut self, kind: AffineBinary, a: Mixed, b: Mixed) -> Mixed {
        use {AffineBinary::*, Mixed::Static};
        if let (Static(a), Static(b)) = (a, b)
            && let Some(folded) = kind.apply(a, b)
        {
            return Static(folded);
        }
        match (kind, a, b) {
            (Add, same, Static(0)) | (Add, Static(0), same) | (Mul, Static(1), same) => {
                return same;
            }
            (Mul | FloorDiv | CeilDiv, same, Static(1)) => return same,
            (Mul, _, Static(0)) | (Mul, Static(0), _) => return Static(0),
            _ => {}
        }
        let (a, b) = (self.materialise(a), self.materialise(b));
        Mixed::Dynamic(match kind {
            Add => self.apply(Arith::AddI, &[a, b]),
            Mul => self.apply(Arith::MulI, &[a, b]),
            FloorDiv => self.apply(Arith::FloorDivSI, &[a, b]),
            CeilDiv => self.apply(Arith::CeilDivSI, &[a, b]),
            Mod => {
                let (remainder, zero) = (self.apply(Arith::RemSI, &[a, b]), self.index(0));
                let negative = self.compare(IntPredicate::Slt, remainder, zero);
                let wrapped = self.apply(Arith::AddI, &[remainder, b]);
                self.apply(Arith::Select, &[negative, wrapped, remainder])
            }
        })
    }

    /// An affine expression as arith ops.
    pub fn affine(&mut self, expr: &AffineExpr, dims: &[Mixed], symbols: &[Mixed]) -> Mixed {
        let leaf = |_: &mut Self, leaf: &AffineExpr| match *leaf {
            AffineExpr::Dim(position) => dims[position],
            AffineExpr::Symbol(position) => symbols[position],
            AffineExpr::Const(number) => Mixed::Static(number),
            AffineExpr::Binary(..) => unreachable!("fold passes only leaves"),
        };
        expr.fold(self, &leaf, &Self::arithmetic)
    }

    /// One size of a ranked tensor or memref.
    pub fn dim(&mut self, shaped: Value, dim: usize) -> Mixed {
        if let Some(size) = shaped.ty().shape()[dim] {
            return Mixed::Static(size);
        }
        let kind: OpKind =
            if shaped.ty().is_tensor() { Tensor::Dim.into() } else { MemRef::Dim.into() };
        let position = self.index(dim as i64);
        Mixed::Dynamic(self.value(Op::new(kind, &[shaped, position], &[Type::index()])))
    }

    pub fn dims(&mut self, shaped: Value) -> Vec<Mixed> {
        (0..shaped.ty().rank()).map(|dim| self.dim(shaped, dim)).collect()
    }

    pub fn empty_tensor(&mut self, sizes: &[Mixed], element: Type) -> Value {
        let ty = Type::tensor(&Mixed::shape(sizes), element);
        self.value(Op::new(Tensor::Empty, &Mixed::split(sizes).1, &[ty]))
    }

    /// A block that ends with `terminator` applied to what `fill` returns.
    pub fn block(
        &self,
        args: &[Type],
        terminator: impl Into<OpKind>,
        fill: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Block {
        let args: Vec<Value> = args.iter().copied().map(Value::new).collect();
        let mut inner = Builder::at(self.span);
        let yielded = fill(&mut inner, &args);
        inner.push(Op::new(terminator, &yielded, &[]));
        Block { args, ops: inner.ops }
    }

    /// An `scf.for` over `[lower, upper, step]`. `body` gets the index and the carried values.
    pub fn for_loop(
        &mut self,
        bounds: [Value; 3],
        inits: &[Value],
        body: impl FnOnce(&mut Builder, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let types: Vec<Type> = bounds[..1].iter().chain(inits).map(|value| value.ty()).collect();
        let block = self.block(&types, Scf::Yield, |inner, args| body(inner, args[0], &args[1..]));
        self.push(Op::new(Scf::For, &[&bounds, inits].concat(), &types[1..]).with_region(block))
    }

    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Builder) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) -> Vec<Value> {
        let then = self.block(&[], Scf::Yield, |inner, _| then(inner));
        let otherwise = self.block(&[], Scf::Yield, |inner, _| otherwise(inner));
        let types: Vec<Type> = then.yielded().iter().map(|value| value.ty()).collect();
        self.push(Op::new(Scf::If, &[condition], &types).with_region(then).with_region(otherwise))
    }

    /// Appends a copy of a block applied to `args`, and returns what it yields.
    pub fn inline(&mut self, block: &Block, args: &[Value]) -> Vec<Value> {
        let mut mapping: ValueMap = block.args.iter().copied().zip(args.iter().copied()).collect();
        self.ops.extend(block.without_terminator().iter().map(|op| op.duplicate(&mut mapping)));
        block.yielded().iter().map(|value| *mapping.get(value).unwrap_or(value)).collect()
    }
}
