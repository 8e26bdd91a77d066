//! Which ops there are: one file a dialect, one line an op.

use internment::Intern;

macro_rules! dialect {
    ($dialect:ident; $($op:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
        pub enum $dialect {
            $(#[strum(serialize = $name)] $op,)*
        }
    };
}

mod affine;
mod arith;
mod bufferization;
mod builtin;
mod cf;
mod func;
mod linalg;
mod math;
mod memref;
mod omp;
mod pcf;
mod scf;
mod tensor;
mod ub;
mod vector;

pub use affine::*;
pub use arith::*;
pub use bufferization::*;
pub use builtin::*;
pub use cf::*;
pub use func::*;
pub use linalg::*;
pub use math::*;
pub use memref::*;
pub use omp::*;
pub use pcf::*;
pub use scf::*;
pub use tensor::*;
pub use ub::*;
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
    Func,
    Linalg,
    Math,
    MemRef,
    Omp,
    Pcf,
    Scf,
    Tensor,
    Ub,
    Vector
);
