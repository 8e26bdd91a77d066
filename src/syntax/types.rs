//! Types as text.

use super::attrs::Bare;
use super::cursor::Lists;
use super::reader::Reader;
use super::{Commas, MAX_RANK};
use crate::ir::scope::SYNC_ON_RETURN;
use crate::ir::{AffineMap, Attr, Dim, Signedness, Span, Type, TypeKind};
use crate::{Error, Result};
use std::fmt::{self, Display, Formatter};

const MAX_INT_WIDTH: u32 = (1 << 24) - 1;
const OPAQUE_SCALARS: &str = "none tf32 f80 f128 f4E2M1FN f6E2M3FN f6E3M2FN f8E3M4 f8E4M3 f8E4M3FN \
    f8E4M3FNUZ f8E4M3B11FNUZ f8E5M2 f8E5M2FNUZ f8E8M0FNU";

/// The type that a single word names.
pub fn scalar_type(word: &str) -> Option<Type> {
    let int = |prefix, signedness| {
        let width = word.strip_prefix(prefix)?.parse().ok().filter(|&w| w <= MAX_INT_WIDTH)?;
        Some(TypeKind::Int { width, signedness })
    };
    let kind = (word.parse().ok().map(TypeKind::Float))
        .or_else(|| (word == "index").then_some(TypeKind::Index))
        .or_else(|| int("i", Signedness::Signless))
        .or_else(|| int("si", Signedness::Signed))
        .or_else(|| int("ui", Signedness::Unsigned))
        .or_else(|| {
            OPAQUE_SCALARS.split(' ').find(|&w| w == word).map(|w| TypeKind::Opaque(w.into()))
        });
    kind.map(Type::from)
}

/// An empty dimension does not excuse the others, whose strides would still overflow.
pub(super) fn check_bytes(shape: &[Dim], element: Type, span: Span) -> Result<()> {
    let sizes = shape.iter().flatten().map(|&size| size.max(1) as u64);
    let bytes = sizes.chain(element.bytes()).try_fold(1, u64::checked_mul);
    let fits = bytes.is_some_and(|bytes| bytes <= i64::MAX as u64);
    if fits { Ok(()) } else { Err(Error::at(span, "these sizes overflow")) }
}

impl Reader<'_> {
    pub fn sees_type(&self) -> bool {
        let word = self.peek_word();
        self.rest().starts_with(['!', '('])
            || matches!(word, "tensor" | "memref" | "vector" | "complex" | "tuple")
            || scalar_type(word).is_some()
    }

    pub fn ty(&mut self) -> Result<Type> {
        self.nested(Self::unguarded_type)
    }

    fn unguarded_type(&mut self) -> Result<Type> {
        if self.sees("(") {
            let (inputs, results) = self.function_type()?;
            return Ok(TypeKind::Function { inputs, results }.into());
        }
        if self.sees("!") && !self.sees("!pcf.sref") {
            return Ok(match self.alias_or_opaque('!')? {
                Attr::Type(ty) => ty,
                spelled => TypeKind::Opaque(spelled.to_string()).into(),
            });
        }
        let start = self.position();
        let word = if self.eat("!pcf.sref") { "!pcf.sref" } else { self.word("a type")? };
        match word {
            "tensor" | "memref" | "vector" | "!pcf.sref" => self.shaped_type(word),
            "complex" => {
                match self.angled(Self::ty)? {
                    part if scalar_type(&part.to_string()).is_some() && !part.is_index() => {
                        Ok(TypeKind::Complex(part).into())
                    }
                    part => Err(self
                        .error_from(start, format!("a complex cannot have parts of type {part}"))),
                }
            }
            "tuple" => {
                let parts = self.list("<>", Self::ty)?;
                Ok(TypeKind::Opaque(format!("{word}<{}>", Commas(&parts))).into())
            }
            _ => scalar_type(word)
                .ok_or_else(|| self.error_from(start, format!("`{word}` is not a type"))),
        }
    }

    fn shaped_type(&mut self, word: &str) -> Result<Type> {
        self.expect("<")?;
        let start = self.position();
        let unranked = matches!(word, "tensor" | "memref") && self.eat("*");
        let (shape, scalable) = match unranked {
            true => self.times().map(|()| Default::default())?,
            false => self.dimensions(word == "vector")?,
        };
        let sizes = self.span_from(start);
        let element_start = self.position();
        let element = self.ty()?;
        let nests =
            element.is_vector() && word != "vector" || element.is_memref() && word == "memref";
        if element.element() != element && !nests || word == "vector" && element.is_complex() {
            let message = format!("a {word} cannot hold elements of type {element}");
            return Err(self.error_from(element_start, message));
        }
        check_bytes(&shape, element, sizes)?;
        let kind = match word {
            "tensor" if unranked => TypeKind::UnrankedTensor { element },
            "tensor" => TypeKind::Tensor { shape, element, encoding: self.next_parameter()? },
            "memref" if unranked => {
                TypeKind::UnrankedMemRef { element, space: self.next_parameter()? }
            }
            "memref" => self.memref_parameters(shape, element)?,
            "vector" if shape.iter().any(|size| size.unwrap_or(0) == 0) => {
                return Err(Error::at(sizes, "a vector's sizes must be positive constants"));
            }
            "vector" => TypeKind::Vector { shape, element, scalable },
            _ => self.sref_parameters(shape, element)?,
        };
        self.expect(">")?;
        Ok(kind.into())
    }

    pub fn times(&mut self) -> Result<()> {
        if !self.rest().starts_with('x') {
            return Err(self.expected("`x`"));
        }
        self.take(1);
        Ok(())
    }

    /// Sizes up to the element type, and the positions of those that are scalable.
    fn dimensions(&mut self, may_scale: bool) -> Result<(Vec<Dim>, Vec<usize>)> {
        let (start, mut shape, mut scalable) = (self.position(), vec![], vec![]);
        let mut count = 1_i64;
        while self.sees_digit() || self.sees("?") || may_scale && self.sees("[") {
            if shape.len() == MAX_RANK {
                return Err(self.error_from(start, format!("the rank is above {MAX_RANK}")));
            }
            let bracketed = self.eat("[");
            let size = (!self.eat("?")).then(|| self.digits().parse::<i64>()).transpose().ok();
            let product = size.and_then(|size| count.checked_mul(size.unwrap_or(1).max(1)));
            count = product.ok_or_else(|| self.error_from(start, "these sizes overflow"))?;
            if bracketed {
                scalable.push(shape.len());
                self.expect("]")?;
            }
            shape.extend(size);
            self.times()?;
        }
        Ok((shape, scalable))
    }

    fn next_parameter(&mut self) -> Result<Option<Attr>> {
        self.eat(",").then(|| self.attr()).transpose()
    }

    fn memref_parameters(&mut self, shape: Vec<Dim>, element: Type) -> Result<TypeKind> {
        let start = self.position();
        let first = self.next_parameter()?;
        let rank = match &first {
            Some(Attr::Strided(layout)) => Some(layout.strides.len()),
            Some(Attr::Map(map)) => Some(map.dims),
            _ => None,
        };
        if rank.is_some_and(|rank| rank != shape.len()) {
            return Err(self.error_from(start, "the layout's rank differs from the memref's"));
        }
        let (layout, space) = match self.next_parameter()? {
            None if rank.is_none() => (None, first),
            second => (first, second),
        };
        let layout = layout.filter(|layout| *layout != Attr::Map(AffineMap::identity(shape.len())));
        let space = space.filter(|space| space.as_int() != Some(0));
        Ok(TypeKind::MemRef { shape, element, layout, space })
    }

    fn sref_parameters(&mut self, shape: Vec<Dim>, element: Type) -> Result<TypeKind> {
        self.expect(",")?;
        if !self.eat("sync") {
            let scope = self.attr()?;
            return Ok(TypeKind::Sref { shape, element, scope, sync: self.next_parameter()? });
        }
        let scope = self.parenthesised(Self::attr)?;
        let sync = Some(Attr::Opaque(SYNC_ON_RETURN.into()));
        Ok(TypeKind::Sref { shape, element, scope, sync })
    }

    pub fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        let inputs = self.list("()", Self::ty)?;
        self.expect("->")?;
        Ok((inputs, self.result_types()?))
    }

    /// One type, or any number in parentheses.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.sees("(") { self.list("()", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    pub fn colon_type(&mut self) -> Result<Type> {
        self.expect(":")?;
        self.ty()
    }
}

/// A size, stride or offset.
pub struct Size(pub Dim);

impl Display for Size {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            Some(size) => size.fmt(f),
            None => f.write_str("?"),
        }
    }
}

/// The inverse of `Reader::result_types`.
pub struct ResultTypes<'a>(pub &'a [Type]);

impl Display for ResultTypes<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            [only] if !matches!(only.kind(), TypeKind::Function { .. }) => only.fmt(f),
            types => write!(f, "({})", Commas(types)),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut open = |name: &str, scalable: &[usize]| {
            f.write_str(name)?;
            for (dim, &size) in self.shape().iter().enumerate() {
                match scalable.contains(&dim) {
                    true => write!(f, "[{}]x", Size(size))?,
                    false => write!(f, "{}x", Size(size))?,
                }
            }
            self.element().fmt(f)
        };
        let mut memory_space = &None;
        match self.kind() {
            TypeKind::Index => return f.write_str("index"),
            TypeKind::Float(kind) => return write!(f, "{kind}"),
            TypeKind::Complex(part) => return write!(f, "complex<{part}>"),
            TypeKind::Opaque(text) => return f.write_str(text),
            TypeKind::Int { width, signedness } => {
                let prefix = match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                };
                return write!(f, "{prefix}{width}");
            }
            TypeKind::Function { inputs, results } => {
                return write!(f, "({}) -> {}", Commas(inputs), ResultTypes(results));
            }
            TypeKind::Vector { scalable, .. } => open("vector<", scalable)?,
            TypeKind::UnrankedTensor { .. } => open("tensor<*x", &[])?,
            TypeKind::Tensor { encoding, .. } => {
                open("tensor<", &[])?;
                encoding.iter().try_for_each(|encoding| write!(f, ", {encoding}"))?;
            }
            TypeKind::UnrankedMemRef { space, .. } => {
                open("memref<*x", &[])?;
                memory_space = space;
            }
            TypeKind::MemRef { layout, space, .. } => {
                open("memref<", &[])?;
                layout.iter().try_for_each(|layout| write!(f, ", {layout}"))?;
                memory_space = space;
            }
            TypeKind::Sref { scope, sync, .. } => {
                open("!pcf.sref<", &[])?;
                match sync {
                    None => write!(f, ", {scope}")?,
                    Some(Attr::Opaque(sync)) if sync == SYNC_ON_RETURN => {
                        write!(f, ", sync({scope})")?;
                    }
                    Some(sync) => write!(f, ", {scope}, {sync}")?,
                }
            }
        }
        memory_space.iter().try_for_each(|space| write!(f, ", {}", Bare(space)))?;
        f.write_str(">")
    }
}
