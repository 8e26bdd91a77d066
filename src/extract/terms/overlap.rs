//! Finds what the rows of a register tile have in common. In a stencil, one part of the body
//! computes for a row what another part computes for the next, and LLVM then keeps one of the two.

use super::kernel::Candidate;
use super::plan::Item;
use crate::lang::{Head, Row};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// A part of a body, apart from how far it is shifted along the rows.
#[derive(PartialEq, Eq, Hash)]
enum Pattern {
    Load(Item, Vec<Row>),
    Op(Head, Vec<Shifted>),
    Unique(usize),
}

/// The number of a pattern, and its shift if it varies along the rows.
type Shifted = (usize, Option<i64>);

fn pattern(
    candidate: &Candidate,
    row_dim: usize,
    earlier: &[Shifted],
) -> Option<(Pattern, Option<i64>)> {
    match candidate.head {
        Head::View(access) => {
            let mut rows = access.rows.clone();
            let along = rows.iter_mut().find(|row| row.single() == Some((row_dim, 1)));
            let shift = along.map(|row| {
                let shift = row.offset.constant_part();
                row.offset = row.offset - shift.into();
                shift
            });
            Some((Pattern::Load(candidate.buffer?, rows), shift))
        }
        Head::Map(..) => {
            let operands = candidate.operands.iter().map(|&operand| earlier[operand]);
            let least = operands.clone().filter_map(|(_, shift)| shift).min();
            let relative = |(number, shift): Shifted| {
                (number, shift.zip(least).map(|(shift, least)| shift.wrapping_sub(least)))
            };
            Some((Pattern::Op(candidate.head, operands.map(relative).collect()), least))
        }
        _ => None,
    }
}

/// For each part of a body, operands first, the share of its rows that no earlier part computes.
pub(super) fn own_shares<'a>(
    candidates: impl Iterator<Item = Option<&'a Candidate>>,
    row_dim: usize,
    rows: i64,
) -> Vec<f64> {
    let mut computed = IndexMap::<Pattern, FxHashSet<i64>, FxBuildHasher>::default();
    let mut parts: Vec<Shifted> = vec![];
    let share = |candidate: Option<&Candidate>| {
        let found = candidate.and_then(|candidate| pattern(candidate, row_dim, &parts));
        let (pattern, shift) = found.unwrap_or((Pattern::Unique(parts.len()), None));
        let entry = computed.entry(pattern);
        parts.push((entry.index(), shift));
        let (done, first) = (entry.or_default(), shift.unwrap_or(0));
        (0..rows).filter(|&row| done.insert(first.wrapping_add(row))).count() as f64 / rows as f64
    };
    candidates.map(share).collect()
}
