//! Attributes.

use super::{AffineMap, AffineSet, Strided, Type};
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Named attributes, sorted by name as MLIR prints them.
pub type Attrs = BTreeMap<String, Attr>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    Unit,
    /// Signless values are sign-extended, except that `true` is 1.
    Int(i128, Type),
    /// The value's bits in its own type.
    Float(u64, Type),
    String(String),
    Type(Type),
    Array(Vec<Attr>),
    Dict(Attrs),
    /// `array<i64: 1, 2>`, with the element type.
    Ints(Vec<i64>, Type),
    Elements(Elements),
    Map(AffineMap),
    Set(AffineSet),
    Strided(Strided),
    /// `@outer::@inner`.
    Symbol(Vec<String>),
    /// Any other attribute, as it is spelled: `#arith.fastmath<none>`.
    Opaque(String),
}

/// A constant tensor or vector. The data is shared, so that weights are never copied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Elements {
    pub ty: Type,
    /// Row-major and little-endian, `Type::bytes` each. One element stands for all of them.
    pub data: Arc<Vec<u8>>,
    /// How the input spelled this data, unless as `dense`.
    pub spelling: Option<Arc<Spelling>>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Spelling {
    Resource { name: String, alignment: u32 },
    Sparse { text: String, ty: Type },
}

/// The bytes of one element in `Elements::data`.
pub fn stride(ty: Type) -> usize {
    ty.element().bytes().unwrap_or(1) as usize
}

/// Only the ends of the data, so that a look-up never reads a whole weight.
impl Hash for Elements {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.ty, self.data.chunks(256).next(), self.data.rchunks(256).next()).hash(state);
    }
}

impl Elements {
    pub fn new(ty: Type, data: Vec<u8>) -> Self {
        Self { ty, data: Arc::new(data), spelling: None }
    }

    /// The same constant, as a splat if its elements are all alike.
    pub fn compacted(mut self) -> Self {
        let mut elements = self.data.chunks(stride(self.ty));
        if let Some(first) = elements.next().filter(|first| elements.all(|other| other == *first)) {
            self.data = Arc::new(first.to_vec());
        }
        self
    }

    pub fn is_splat(&self) -> bool {
        self.data.len() == stride(self.ty)
    }

    /// The low 64 bits of the number at a row-major position. A complex element is two numbers.
    pub fn bits(&self, position: usize) -> u64 {
        let size = stride(self.ty.element().part());
        let start =
            if self.is_splat() { position * size % stride(self.ty) } else { position * size };
        let bytes = self.data.iter().skip(start).take(size.min(8));
        bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    pub fn from_bits(ty: Type, values: impl IntoIterator<Item = u64>) -> Self {
        let bytes =
            |bits: u64| bits.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(stride(ty));
        Self::new(ty, values.into_iter().flat_map(bytes).collect())
    }
}

impl Attr {
    pub fn i64(value: i64) -> Self {
        Self::Int(value.into(), Type::int(64))
    }

    pub fn bool(value: bool) -> Self {
        Self::Int(value.into(), Type::int(1))
    }

    pub fn i64s(values: impl IntoIterator<Item = i64>) -> Self {
        Self::Ints(values.into_iter().collect(), Type::int(64))
    }

    /// The scalar, or the splat of a shaped type, whose element has these bits.
    pub fn from_bits(bits: u64, ty: Type) -> Self {
        if ty.element() != ty {
            return Self::Elements(Elements::from_bits(ty, [bits]));
        }
        match ty.width() {
            _ if ty.float_kind().is_some() => Self::Float(bits, ty),
            Some(1) => Self::Int((bits & 1).into(), ty),
            width => {
                let unused = 64 - width.unwrap_or(64).clamp(1, 64);
                Self::Int(((bits << unused) as i64 >> unused).into(), ty)
            }
        }
    }

    /// The type of a number or of a constant tensor.
    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Int(_, ty) | Self::Float(_, ty) | Self::Elements(Elements { ty, .. }) => {
                Some(*ty)
            }
            _ => None,
        }
    }

    /// Whether this is a number or a constant tensor of that type, even one that is kept as text.
    pub fn is_of(&self, ty: Type) -> bool {
        match self {
            Self::Opaque(text) => text.ends_with(&format!(" : {ty}")),
            value => value.ty() == Some(ty),
        }
    }

    /// What stands between the brackets of a dialect's attribute, such as `#vector.kind<add>`.
    pub fn parameters(&self) -> Option<&str> {
        match self {
            Self::Opaque(text) => text.split_once('<')?.1.strip_suffix('>'),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(value, _) => i64::try_from(*value).ok(),
            _ => None,
        }
    }

    pub fn as_ints(&self) -> Option<&[i64]> {
        match self {
            Self::Ints(values, _) => Some(values),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Attr]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_elements(&self) -> Option<&Elements> {
        match self {
            Self::Elements(elements) => Some(elements),
            _ => None,
        }
    }

    /// A map, or the left sides of a set's constraints.
    pub fn as_affine(&self) -> Option<&AffineMap> {
        match self {
            Self::Set(set) => Some(&set.map),
            _ => self.as_map(),
        }
    }

    pub fn as_map(&self) -> Option<&AffineMap> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }
}
