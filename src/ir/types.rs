//! Types. They are interned, so a `Type` is a word that copies and compares in one step.

use super::Attr;
use internment::Intern;
use std::cmp::Ordering;

/// A size, stride or offset; `None` when it is known only at run time.
pub type Dim = Option<i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(Intern<TypeKind>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Index,
    Int {
        width: u32,
        signedness: Signedness,
    },
    Float(FloatKind),
    /// With the type of its real and of its imaginary part.
    Complex(Type),
    Tensor {
        shape: Vec<Dim>,
        element: Type,
        encoding: Option<Attr>,
    },
    /// No layout means the identity layout.
    MemRef {
        shape: Vec<Dim>,
        element: Type,
        layout: Option<Attr>,
        space: Option<Attr>,
    },
    /// `scalable` lists the positions of scalable dimensions.
    Vector {
        shape: Vec<Dim>,
        element: Type,
        scalable: Vec<usize>,
    },
    Sref {
        shape: Vec<Dim>,
        element: Type,
        scope: Attr,
        sync: Option<Attr>,
    },
    UnrankedTensor {
        element: Type,
    },
    UnrankedMemRef {
        element: Type,
        space: Option<Attr>,
    },
    Function {
        inputs: Vec<Type>,
        results: Vec<Type>,
    },
    /// Any other type, as it is spelled.
    Opaque(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FloatKind {
    BF16,
    F16,
    F32,
    F64,
}

/// An inexact result is made odd, so that rounding it again is the same as rounding once.
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    match value.partial_cmp(&nearest.into()) {
        Some(Ordering::Less) if nearest.to_bits() & 1 == 0 => nearest.next_down(),
        Some(Ordering::Greater) if nearest.to_bits() & 1 == 0 => nearest.next_up(),
        _ => nearest,
    }
}

impl FloatKind {
    pub fn width(self) -> u32 {
        match self {
            Self::BF16 | Self::F16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The bits of the nearest value of this kind.
    pub fn to_bits(self, value: f64) -> u64 {
        match self {
            Self::BF16 => half::bf16::from_f32(rounded_to_odd(value)).to_bits().into(),
            Self::F16 => half::f16::from_f32(rounded_to_odd(value)).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
        }
    }

    pub fn value_of(self, bits: u64) -> f64 {
        match self {
            Self::BF16 => half::bf16::from_bits(bits as u16).into(),
            Self::F16 => half::f16::from_bits(bits as u16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Self {
        Self(Intern::new(kind))
    }
}

impl Type {
    pub fn index() -> Self {
        TypeKind::Index.into()
    }

    pub fn int(width: u32) -> Self {
        TypeKind::Int { width, signedness: Signedness::Signless }.into()
    }

    pub fn float(kind: FloatKind) -> Self {
        TypeKind::Float(kind).into()
    }

    pub fn tensor(shape: &[Dim], element: Type) -> Self {
        TypeKind::Tensor { shape: shape.to_vec(), element, encoding: None }.into()
    }

    /// A memref with the identity layout in the default memory space.
    pub fn memref(shape: &[Dim], element: Type) -> Self {
        TypeKind::MemRef { shape: shape.to_vec(), element, layout: None, space: None }.into()
    }

    pub fn vector(lanes: i64, element: Type) -> Self {
        TypeKind::Vector { shape: vec![Some(lanes)], element, scalable: vec![] }.into()
    }

    pub fn kind(self) -> &'static TypeKind {
        self.0.as_ref()
    }

    /// The sizes of a ranked shaped type; empty for any other type.
    pub fn shape(self) -> &'static [Dim] {
        match self.kind() {
            TypeKind::Tensor { shape, .. }
            | TypeKind::MemRef { shape, .. }
            | TypeKind::Vector { shape, .. }
            | TypeKind::Sref { shape, .. } => shape,
            _ => &[],
        }
    }

    pub fn rank(self) -> usize {
        self.shape().len()
    }

    /// How many of its sizes are known only at run time.
    pub fn dynamic_dims(self) -> usize {
        self.shape().iter().filter(|size| size.is_none()).count()
    }

    /// The element of a shaped type; any other type is its own element.
    pub fn element(self) -> Type {
        match self.kind() {
            TypeKind::Tensor { element, .. }
            | TypeKind::MemRef { element, .. }
            | TypeKind::Vector { element, .. }
            | TypeKind::Sref { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::UnrankedMemRef { element, .. } => *element,
            _ => self,
        }
    }

    /// The same container of another element; for a scalar, that element.
    pub fn with_element(self, new: Type) -> Type {
        let mut kind = self.kind().clone();
        match &mut kind {
            TypeKind::Tensor { element, .. }
            | TypeKind::MemRef { element, .. }
            | TypeKind::Vector { element, .. }
            | TypeKind::Sref { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::UnrankedMemRef { element, .. } => *element = new,
            _ => return new,
        }
        kind.into()
    }

    /// Whether this type has a shape, even an empty one.
    pub fn is_ranked(self) -> bool {
        use TypeKind::*;
        matches!(self.kind(), Tensor { .. } | MemRef { .. } | Vector { .. } | Sref { .. })
    }

    /// The number of elements, if it is static and fits.
    pub fn static_count(self) -> Option<i64> {
        self.shape().iter().try_fold(1_i64, |count, &size| count.checked_mul(size?))
    }

    pub fn is_tensor(self) -> bool {
        matches!(self.kind(), TypeKind::Tensor { .. } | TypeKind::UnrankedTensor { .. })
    }

    pub fn is_ranked_tensor(self) -> bool {
        matches!(self.kind(), TypeKind::Tensor { .. })
    }

    pub fn is_memref(self) -> bool {
        matches!(self.kind(), TypeKind::MemRef { .. } | TypeKind::UnrankedMemRef { .. })
    }

    pub fn is_vector(self) -> bool {
        matches!(self.kind(), TypeKind::Vector { .. })
    }

    pub fn is_sref(self) -> bool {
        matches!(self.kind(), TypeKind::Sref { .. })
    }

    pub fn is_index(self) -> bool {
        matches!(self.kind(), TypeKind::Index)
    }

    /// An index, or an integer of any signedness.
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), TypeKind::Index | TypeKind::Int { .. })
    }

    pub fn is_complex(self) -> bool {
        matches!(self.kind(), TypeKind::Complex(_))
    }

    /// The type of a complex number's parts; any other type is its own only part.
    pub fn part(self) -> Type {
        if let TypeKind::Complex(part) = self.kind() { *part } else { self }
    }

    pub fn parts(self) -> usize {
        1 + usize::from(self.is_complex())
    }

    /// The inputs and results of a function type.
    pub fn signature(self) -> Option<(&'static [Type], &'static [Type])> {
        match self.kind() {
            TypeKind::Function { inputs, results } => Some((inputs, results)),
            _ => None,
        }
    }

    pub fn float_kind(self) -> Option<FloatKind> {
        match self.kind() {
            TypeKind::Float(kind) => Some(*kind),
            _ => None,
        }
    }

    /// The width in bits of an index, an integer or a float.
    pub fn width(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Index => Some(64),
            TypeKind::Int { width, .. } => Some(*width),
            TypeKind::Float(kind) => Some(kind.width()),
            _ => None,
        }
    }

    /// The bytes that an index, an integer, a float or a complex number takes in memory.
    pub fn bytes(self) -> Option<u64> {
        Some(u64::from(self.part().width()?.div_ceil(8)).next_power_of_two() * self.parts() as u64)
    }
}
