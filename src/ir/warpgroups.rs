//! The `nvvm` and `llvm` ops with which the four subgroups of a warpgroup multiply on an H100's tensor cores.
//! They are read and printed in generic form.

use super::{Attr, FloatKind, Op, OpKind, Type, TypeKind, Value};

pub const WARPGROUP_SIZE: i64 = 128;
/// The rows of one product.
pub const WARPGROUP_ROWS: i64 = 64;
/// The elements in a line of an operand. The chunks of a line are permuted by its number, so that a column lies in all banks.
pub const SWIZZLED_LINE: i64 = 64;
/// After so many lines the permutations repeat. It is also the number of elements in a chunk.
pub const SWIZZLE_PERIOD: i64 = 8;

/// A descriptor says where an operand lies. Its fields count chunks, in 14 bits from these on.
pub mod descriptor {
    pub const FIELD: u64 = (1 << 14) - 1;
    /// From one line's worth of rows or columns to the next, if those are neighbours.
    pub const PANEL_STRIDE: u32 = 16;
    /// From eight lines to the next eight.
    pub const PERIOD_STRIDE: u32 = 32;
    pub const IS_SWIZZLED: u64 = 1 << 62;
}

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub enum Warpgroup {
    /// Lets tensor cores see what this thread has written to workgroup memory.
    #[strum(serialize = "nvvm.fence.proxy")]
    PublishMemory,
    /// And to its sums.
    #[strum(serialize = "nvvm.wgmma.fence.aligned")]
    PublishSums,
    #[strum(serialize = "nvvm.wgmma.mma_async")]
    Multiply,
    #[strum(serialize = "nvvm.wgmma.commit.group.sync.aligned")]
    CreateGroup,
    #[strum(serialize = "nvvm.wgmma.wait.group.sync.aligned")]
    Wait,
    #[strum(serialize = "llvm.insertvalue")]
    Insert,
    #[strum(serialize = "llvm.extractvalue")]
    Extract,
}

/// Whether a type may be that of a thread's sums.
pub fn is_sums(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Opaque(text) if text.starts_with("!llvm.struct<(f32"))
}

fn nvvm(text: &str) -> Attr {
    Attr::Opaque(format!("#nvvm.{text}"))
}

/// What one `Multiply` does: it adds 16 terms to each of 64 rows of sums.
#[derive(Clone, Copy)]
pub struct Product {
    pub element: FloatKind,
    pub columns: i64,
    /// For the left and the right operand, whether its terms are neighbours.
    pub terms_are_inner: [bool; 2],
}

impl Warpgroup {
    pub fn of(op: &Op) -> Option<Self> {
        matches!(op.kind, OpKind::Unknown(_)).then(|| op.kind.name().parse().ok())?
    }

    pub fn op(self, operands: &[Value], results: &[Type]) -> Op {
        let op = Op::new(OpKind::named(self.into()), operands, results);
        match self {
            Self::PublishMemory => op
                .with("kind", nvvm("proxy_kind<async.shared>"))
                .with("space", nvvm("shared_space<cta>")),
            _ => op,
        }
    }
}

impl Product {
    /// The sums that each thread holds.
    pub fn share(self) -> i64 {
        WARPGROUP_ROWS * self.columns / WARPGROUP_SIZE
    }

    pub fn sums(self) -> Type {
        let fields = vec!["f32"; self.share() as usize].join(", ");
        TypeKind::Opaque(format!("!llvm.struct<({fields})>")).into()
    }

    /// The operands are the sums so far, and two descriptors.
    pub fn op(self, operands: &[Value]) -> Op {
        let element = format!("wgmma_type<{}>", Type::float(self.element));
        let layout =
            |is_row_major| if is_row_major { "mma_layout<row>" } else { "mma_layout<col>" };
        let properties = [
            ("layoutA", layout(self.terms_are_inner[0])),
            ("layoutB", layout(!self.terms_are_inner[1])),
            ("scaleA", "wgmma_scale_in<one>"),
            ("scaleB", "wgmma_scale_in<one>"),
            ("scaleD", "wgmma_scale_out<one>"),
            ("shape", &format!("shape<m = {WARPGROUP_ROWS}, n = {}, k = 16>", self.columns)),
            ("typeA", &element),
            ("typeB", &element),
            ("typeD", "wgmma_type<f32>"),
        ];
        let op = Warpgroup::Multiply.op(operands, &[self.sums()]);
        properties.into_iter().fold(op, |op, (name, value)| op.with(name, nvvm(value)))
    }

    /// The inverse of `op`.
    pub fn of(op: &Op) -> Option<Self> {
        let word = |name| op.attr(name)?.parameters();
        let product = Self {
            element: if word("typeA")? == "f16" { FloatKind::F16 } else { FloatKind::BF16 },
            columns: word("shape")?.split([',', '=']).nth(3)?.trim().parse().ok()?,
            terms_are_inner: [word("layoutA")? == "row", word("layoutB")? == "col"],
        };
        let fits = (1..=256).contains(&product.columns) && op.operands.len() == 3;
        (fits && product.op(&op.operands).properties == op.properties).then_some(product)
    }
}
