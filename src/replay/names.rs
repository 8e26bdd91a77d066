//! Names for a function and its ops that outlast comments, layout and releases of nestegg.

use crate::extract::decisions::Site;
use crate::ir::analysis::callees::function_name;
use crate::ir::{ADDED_CHECK, Linalg, Lines, Op, OpKind, Span};
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Ops are numbered from 0 in the order of the text, without the bodies of linalg ops.
pub struct Names {
    pub function: String,
    span: Span,
    /// Of the ops' names and types. Constants may change, so a model can be trained again.
    pub fingerprint: String,
    /// Each op's offset, and its name and line.
    ops: Vec<(u32, String)>,
    numbers: FxHashMap<u32, usize>,
}

fn number_ops<'a>(parent: &'a Op, ops: &mut Vec<&'a Op>) {
    let stated = parent.blocks().flat_map(|block| &block.ops);
    for op in stated.filter(|op| op.attr(ADDED_CHECK).is_none()) {
        ops.push(op);
        if !matches!(op.kind, OpKind::Linalg(_)) {
            number_ops(op, ops);
        }
    }
}

impl Names {
    pub fn of(function: &Op, lines: &Lines) -> Self {
        let (mut ops, mut outline) = (vec![], String::new());
        number_ops(function, &mut ops);
        let mut numbers = FxHashMap::default();
        for (number, op) in ops.iter().enumerate() {
            // One statement of Loom may become several ops, and its loop is the one to name.
            let known = numbers.entry(op.span.start).or_insert(number);
            if ops[*known].regions.is_empty() {
                *known = number;
            }
            outline += op.kind.name();
            let values = op.operands.iter().chain(&op.results);
            outline.extend(values.map(|value| format!(" {}", value.ty())));
            if op.is(Linalg::Generic) {
                outline.extend(op.body().ops.iter().map(|op| format!(" {}", op.kind.name())));
            }
            outline.push('\n');
        }
        let place =
            |op: &&Op| (op.span.start, format!("{}, line {}", op.kind.name(), lines.at(op.span)));
        Self {
            function: function_name(function).into(),
            span: function.span,
            fingerprint: digest(outline)[..16].into(),
            ops: ops.iter().map(place).collect(),
            numbers,
        }
    }

    /// Whether this is the same function, at any stage.
    pub fn is(&self, function: &Op) -> bool {
        self.span == function.span && self.function == function_name(function)
    }

    pub fn number(&self, offset: u32) -> Option<usize> {
        self.numbers.get(&offset).copied()
    }

    pub fn offset(&self, number: usize) -> Option<u32> {
        Some(self.ops.get(number)?.0)
    }

    /// Such as `linalg.matmul, line 12`.
    pub fn place(&self, offset: u32) -> &str {
        self.number(offset).map_or("", |number| &self.ops[number].1)
    }

    /// What `--vary` calls a site.
    pub fn policy(&self, site: Site) -> Option<String> {
        let op = op_label(self.number(site.offset)?, site.instance);
        Some(format!("{}:{op}:{}", self.function, site.aspect))
    }
}

pub fn op_label(number: usize, instance: usize) -> String {
    if instance == 0 { number.to_string() } else { format!("{number}.{instance}") }
}
