//! How one scalar or array crosses between C and MLIR, in either direction.

use crate::ir::{Dim, FloatKind, Signedness, Type, TypeKind};

/// A value of a lowered type that has a form in C.
pub struct Passed {
    pub name: String,
    pub ty: Type,
    /// The C type of its elements.
    pub element: String,
}

pub fn c_type(element: Type) -> Option<String> {
    match (element.float_kind(), element.kind()) {
        (Some(FloatKind::F32), _) => Some("float".into()),
        (Some(FloatKind::F64), _) => Some("double".into()),
        (Some(kind), _) => (kind.width() == 16).then(|| "uint16_t".into()),
        (_, TypeKind::Complex(part)) if part.width() >= Some(32) && !part.is_integer() => {
            Some(format!("{} _Complex", c_type(*part)?))
        }
        (_, TypeKind::Index) => Some("int64_t".into()),
        (_, TypeKind::Int { width: 1, .. }) => Some("bool".into()),
        (_, TypeKind::Int { width: width @ (8 | 16 | 32 | 64), signedness }) => Some(format!(
            "{}int{width}_t",
            if *signedness == Signedness::Unsigned { "u" } else { "" }
        )),
        _ => None,
    }
}

impl Passed {
    pub fn new(name: String, ty: Type) -> Option<Self> {
        let has_form = ty == ty.element() || ty.strided().is_some();
        Some(Self { name, ty, element: c_type(ty.element()).filter(|_| has_form)? })
    }

    /// The words of MLIR's descriptor: two pointers, an offset, the sizes and the strides.
    pub fn words(&self) -> usize {
        3 + 2 * self.ty.rank()
    }

    /// The names of its run-time sizes, each with its word in the descriptor.
    pub fn sizes(&self) -> Vec<(String, usize)> {
        let dims = self.ty.shape().iter().enumerate().filter(|(_, size)| size.is_none());
        dims.map(|(dim, _)| (format!("{}_size{dim}", self.name), 3 + dim)).collect()
    }

    /// The same, followed by a strided layout's run-time offset and strides.
    pub fn numbers(&self) -> Vec<(String, usize)> {
        let (name, mut numbers) = (&self.name, self.sizes());
        if let Some(layout) = self.ty.strided().filter(|_| !self.ty.has_identity_layout()) {
            numbers.extend(layout.offset.is_none().then(|| (format!("{name}_offset"), 2)));
            let dims = layout.strides.iter().enumerate().filter(|(_, stride)| stride.is_none());
            let first = 3 + self.ty.rank();
            numbers.extend(dims.map(|(dim, _)| (format!("{name}_stride{dim}"), first + dim)));
        }
        numbers
    }

    /// As an argument, or a buffer to fill.
    pub fn parameters(&self, is_const: bool) -> Vec<String> {
        let Self { name, element, .. } = self;
        let first = match (self.ty.is_memref(), is_const) {
            (false, _) => format!("{element} {name}"),
            (true, false) => format!("{element} *{name}"),
            (true, true) => format!("const {element} *{name}"),
        };
        let numbers = self.numbers().into_iter().map(|(number, _)| format!("int64_t {number}"));
        [first].into_iter().chain(numbers).collect()
    }

    /// As a result, which the callee allocates if it is an array.
    pub fn result_parameters(&self) -> Vec<String> {
        let stars = if self.ty.is_memref() { "**" } else { "*" };
        let sizes = self.sizes().into_iter().map(|(size, _)| format!("int64_t *{size}"));
        [format!("{} {stars}{}", self.element, self.name)].into_iter().chain(sizes).collect()
    }

    /// The initialiser of its descriptor, from its parameters. A scalar is an array of rank 0.
    pub fn descriptor(&self) -> String {
        let name = &self.name;
        let address = format!("(intptr_t){}{name}", if self.ty.is_memref() { "" } else { "&" });
        let spell = |known: &Dim, unknown: String| known.map_or(unknown, |it| it.to_string());
        let each = |all: &[Dim], word: &str| -> Vec<String> {
            all.iter()
                .enumerate()
                .map(|(dim, it)| spell(it, format!("{name}_{word}{dim}")))
                .collect()
        };
        let sizes = each(self.ty.shape(), "size");
        let (offset, strides) = match self.ty.strided().filter(|_| !self.ty.has_identity_layout()) {
            Some(layout) => {
                (spell(&layout.offset, format!("{name}_offset")), each(&layout.strides, "stride"))
            }
            None => {
                let stride = |dim| [&["(int64_t)1".into()], &sizes[dim..]].concat().join(" * ");
                ("0".into(), (1..=sizes.len()).map(stride).collect())
            }
        };
        format!(
            "{{{}}}",
            [vec![address.clone(), address, offset], sizes, strides].concat().join(", ")
        )
    }
}
