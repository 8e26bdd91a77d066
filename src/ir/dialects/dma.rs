//! The DMA ops of `memref` and `affine`, whose operands fall into groups by the memrefs among them.

use super::Affine;
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Op, OpKind, Value};

pub fn dma(dictionary: &str) -> Spec {
    let spec = op("%operands+: memref|index");
    spec.form(&format!("@dma_operands {dictionary} : @dma_types")).effectful()
}

/// The attributes that hold the subscripts of each memref, in an op of `affine`.
pub fn dma_map_names(op: &Op) -> &'static [&'static str] {
    match op.kind {
        OpKind::Affine(Affine::DmaStart) => &["src_map", "dst_map", "tag_map"],
        OpKind::Affine(Affine::DmaWait) => &["tag_map"],
        _ => &[],
    }
}

impl Op {
    /// Each memref of a DMA op with the values that index it, and each other operand alone.
    pub fn dma_groups(&self) -> Option<Vec<&[Value]>> {
        let (mut rest, mut groups) = (&self.operands[..], vec![]);
        let mut maps = dma_map_names(self).iter();
        while let Some(first) = rest.first().map(|first| first.ty()) {
            let indices = match first.is_memref().then(|| maps.next()).flatten() {
                Some(name) => {
                    let map = self.attributes.get(*name).and_then(Attr::as_map)?;
                    (map.results.len() == first.rank()).then_some(map.inputs())?
                }
                None => first.rank(),
            };
            let group = rest.split_off(..=indices)?;
            groups.push(group[1..].iter().all(|index| index.ty().is_index()).then_some(group)?);
        }
        Some(groups)
    }
}

/// A pattern has `m` for a memref with its indices, and `i` for an index alone.
pub fn check_dma(op: &Op, patterns: &[&str]) -> Result<()> {
    let letter = |group: &[Value]| if group[0].ty().is_memref() { 'm' } else { 'i' };
    let found: String = op.dma_groups().into_iter().flatten().map(letter).collect();
    ensure!(op, patterns.contains(&&*found), "lacks a memref, an index or a size that it needs");
    Ok(())
}
