//! Which ops there are: one file a dialect, one entry an op.

use super::Op;
use super::spec::Spec;
use internment::Intern;

/// Each entry gives an op's variant, its name and its [`Spec`].
macro_rules! dialect {
    ($(#[$meta:meta])* $dialect:ident; $($op:ident = $name:literal => $spec:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
        #[cfg_attr(test, derive(strum::EnumIter))]
        $(#[$meta])*
        pub enum $dialect {
            $(#[strum(serialize = $name)] $op,)*
        }

        impl $dialect {
            pub(super) fn spec(self) -> &'static Spec {
                static SPECS: std::sync::LazyLock<Vec<Spec>> =
                    std::sync::LazyLock::new(|| vec![$($spec,)*]);
                &SPECS[self as usize]
            }
        }
    };
}

mod affine;
mod arith;
mod bufferization;
mod builtin;
mod cf;
mod complex;
mod dma;
mod func;
mod gpu;
mod index;
mod linalg;
mod llvm;
mod math;
mod memref;
mod ml_program;
mod omp;
mod pcf;
mod scf;
mod schedule;
mod shape;
mod shapes;
mod tensor;
mod transform;
mod ub;
mod util;
mod vector;

pub use affine::*;
pub use arith::*;
pub use bufferization::*;
pub use builtin::*;
pub use cf::*;
pub use complex::*;
pub use dma::dma_map_names;
pub use func::*;
pub use gpu::*;
pub use index::*;
pub use linalg::*;
pub use llvm::*;
pub use math::*;
pub use memref::*;
pub use ml_program::*;
pub use omp::*;
pub use pcf::*;
pub use scf::*;
pub use schedule::*;
pub use shape::*;
pub use shapes::types;
pub use tensor::*;
pub use transform::*;
pub use ub::*;
pub use util::*;
pub use vector::*;

macro_rules! op_kinds {
    ($($dialect:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum OpKind {
            $($dialect($dialect),)*
            /// An op that nestegg knows only by name.
            Unknown(Intern<str>),
        }

        $(impl From<$dialect> for OpKind {
            fn from(op: $dialect) -> Self {
                Self::$dialect(op)
            }
        })*

        impl OpKind {
            pub fn named(name: &str) -> Self {
                None$(.or_else(|| name.parse().ok().map(Self::$dialect)))*
                    .unwrap_or_else(|| Self::Unknown(name.into()))
            }

            #[cfg(test)]
            pub fn all() -> impl Iterator<Item = Self> {
                use strum::IntoEnumIterator;
                std::iter::empty()$(.chain($dialect::iter().map(Self::$dialect)))*
            }

            pub fn spec(self) -> Option<&'static Spec> {
                match self {
                    $(Self::$dialect(op) => Some(op.spec()),)*
                    Self::Unknown(_) => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$dialect(op) => op.into(),)*
                    Self::Unknown(name) => name.as_ref(),
                }
            }
        }
    };
}

op_kinds!(
    Affine,
    Arith,
    Bufferization,
    Builtin,
    Cf,
    Complex,
    Func,
    Gpu,
    IndexOp,
    Linalg,
    Llvm,
    Math,
    MemRef,
    MlProgram,
    NvGpu,
    Omp,
    Pcf,
    Request,
    Scf,
    ShapeOp,
    TargetProperty,
    Tensor,
    Transform,
    Ub,
    Util,
    Vector
);

impl OpKind {
    /// `false` for an unknown op, though it may be one.
    pub fn is_terminator(self) -> bool {
        self.spec().is_some_and(|spec| spec.is_terminator)
    }
}

impl Op {
    /// The `arith` op that does the same, if this one has only another name. Its integers may have signs.
    pub fn in_arith(&self) -> Option<Op> {
        let Op { kind, properties, .. } = match self.kind {
            OpKind::IndexOp(kind) => kind.in_arith(self)?,
            OpKind::Llvm(kind) => kind.in_arith(self)?,
            _ => return None,
        };
        Some(Op { kind, properties, ..self.clone() })
    }
}
