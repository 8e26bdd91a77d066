//! A Loom program as it is written.

use crate::ir::loops::Order;
use crate::ir::{Span, Type, TypeKind};
use crate::syntax::cursor::Number;
use crate::syntax::names::ValueName;

pub struct Program<'a>(pub Vec<Function<'a>>);

/// A type, whose run-time extents are names in the text and values once it is resolved.
#[derive(Clone, PartialEq)]
pub struct Dependent<Extent> {
    /// An `offset` is an index, and a view is a memref.
    pub erased: Type,
    pub is_offset: bool,
    pub extents: Vec<Extent>,
}

impl<Extent> Dependent<Extent> {
    /// A type that is no `offset`, and depends on no value.
    pub fn plain(erased: Type) -> Self {
        Self { erased, is_offset: false, extents: vec![] }
    }
}

pub fn is_of_kernels(op: &str) -> bool {
    op.starts_with("kernel.") || op.starts_with("buffer.")
}

/// Of a kernel's untyped memory.
pub fn buffer_type() -> Type {
    TypeKind::Opaque("buffer".into()).into()
}

pub type Stated<'a> = Dependent<ValueName<'a>>;
pub type Parameter<'a> = (ValueName<'a>, Stated<'a>);
pub type Body<'a> = Vec<Statement<'a>>;

pub struct Function<'a> {
    pub span: Span,
    pub modifiers: Vec<&'a str>,
    pub name: String,
    pub parameters: Vec<Parameter<'a>>,
    pub results: Vec<Stated<'a>>,
    /// `None` for a `func.decl`.
    pub body: Option<Body<'a>>,
    /// What each thread of a `kernel.def` takes and runs. `body` is then its launch configuration.
    pub launch: Option<(Vec<Parameter<'a>>, Body<'a>)>,
}

pub struct Statement<'a> {
    pub results: Vec<ValueName<'a>>,
    pub op: &'a str,
    pub span: Span,
    /// The result types that follow an arrow, or `to`.
    pub types: Vec<Stated<'a>>,
    pub detail: Detail<'a>,
}

impl<'a> Statement<'a> {
    pub fn bodies(&self) -> Vec<&Body<'a>> {
        match &self.detail {
            Detail::For(op) => vec![&op.body],
            Detail::If { then, otherwise, .. } => [then].into_iter().chain(otherwise).collect(),
            Detail::While { before, after, .. } => vec![before, after],
            Detail::Switch { arms, .. } => arms.iter().collect(),
            Detail::Plain(_) | Detail::Call { .. } | Detail::Lookup { .. } => vec![],
        }
    }
}

pub enum Detail<'a> {
    Plain(Plain<'a>),
    Call {
        modifiers: Vec<&'a str>,
        callee: String,
        operands: Vec<Parameter<'a>>,
    },
    For(For<'a>),
    If {
        condition: ValueName<'a>,
        then: Body<'a>,
        otherwise: Option<Body<'a>>,
    },
    While {
        carried: Vec<Carried<'a>>,
        before: Body<'a>,
        taken: Vec<Parameter<'a>>,
        after: Body<'a>,
    },
    /// The last arm is the default, as in `Lookup`.
    Switch {
        selector: ValueName<'a>,
        keys: Vec<i64>,
        arms: Vec<Body<'a>>,
    },
    Lookup {
        selector: ValueName<'a>,
        keys: Vec<i64>,
        rows: Vec<Vec<ValueName<'a>>>,
    },
}

/// `op<flags> word, operands [facts] : types link ...`, where every part may be missing.
#[derive(Default)]
pub struct Plain<'a> {
    pub flags: Vec<Vec<&'a str>>,
    /// A predicate, or a constant such as `true` or `inf`.
    pub word: Option<&'a str>,
    pub number: Option<Number<'a>>,
    /// `scope(workgroup)` or `workgroups(%x, %y, %z)`: a name, and a word or some indices.
    pub clauses: Vec<(&'a str, Option<&'a str>, Vec<Index<'a>>)>,
    pub operands: Vec<Operand<'a>>,
    pub facts: Vec<(&'a str, Vec<Index<'a>>)>,
    pub types: Vec<Stated<'a>>,
    pub link: Option<&'a str>,
}

pub struct Operand<'a> {
    pub name: ValueName<'a>,
    pub follows_into: bool,
    pub indices: Option<Vec<Index<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Index<'a> {
    Number(i64),
    Name(ValueName<'a>),
}

/// `%inner = %initial : type`.
pub struct Carried<'a> {
    pub inner: ValueName<'a>,
    pub initial: Parameter<'a>,
}

pub struct For<'a> {
    pub index: ValueName<'a>,
    pub bounds: [ValueName<'a>; 3],
    pub carried: Vec<Carried<'a>>,
    pub pipeline: Option<ValueName<'a>>,
    /// `Some(None)` is a bare `unroll`.
    pub unroll: Option<Option<ValueName<'a>>>,
    pub schedule: Option<Order>,
    pub body: Body<'a>,
}
