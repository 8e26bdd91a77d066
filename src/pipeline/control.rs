//! The control stage: loops, loads and scalar ops give way to what rules offer for less.

use super::saturated::{Saturated, saturate_function};
use crate::extract::{self, Offer, Replacement};
use crate::ir::loops::{add_versions, nest_memrefs, settle_versions};
use crate::ir::{Affine, Attr, MemRef, Op, OpKind, Scf};
use crate::lang::{self, Head, Purpose};
use crate::lower::schedules::nests::{INTERCHANGE, STRIP, reshape_nests};
use crate::rules::{Phase, Rule, Rules};
use crate::{Result, lower};

/// Each round may move one loop of a nest inwards.
const MOST_ROUNDS: usize = 4;

pub fn replace_control(function: &mut Op, rules: &Rules) -> Result<Vec<Offer>> {
    let has_control = function.any(&|op| {
        matches!(
            op.kind,
            OpKind::Scf(Scf::For)
                | OpKind::MemRef(MemRef::Store)
                | OpKind::Affine(Affine::For | Affine::Store)
        )
    });
    let applies =
        |rule: &Rule| !rule.is_built_in || has_control && Phase::Control.is_home_of(&rule.group);
    if !rules.runs_any(applies) {
        return Ok(vec![]);
    }
    lower::expand_loops_and_accesses(function)?;
    let (mut trial, mut offers, mut is_changed) = (with_versions(function, rules)?, vec![], false);
    for _ in 0..MOST_ROUNDS {
        let subject = trial.as_mut().unwrap_or(function);
        let Some(Saturated { mut source, users, graph, .. }) =
            saturate_function(subject, rules, Purpose::Control, |_, _| Ok(()))?
        else {
            break;
        };
        let Replacement { program, reorderings, offers: more } =
            extract::replace_ops(&source, &users, &graph, rules.options())?;
        offers.extend(more);
        let Some(program) = program else { break };
        for (position, reordering) in &reorderings {
            let Head::Op(opcode) = source.terms[*position].node.head else { continue };
            let marks = &mut source.opcodes[opcode].template.attributes;
            marks.extend(reordering.strip.map(|strip| (STRIP.into(), Attr::i64(strip))));
            marks.extend(reordering.is_interchanged.then(|| (INTERCHANGE.into(), Attr::Unit)));
        }
        (*subject, is_changed) = (lang::decode(&source, &program), true);
        reshape_nests(subject, rules.options().thread_count());
        if !reorderings.iter().any(|(_, reordering)| reordering.is_interchanged) {
            break;
        }
    }
    if is_changed {
        trial.into_iter().for_each(|trial| *function = trial);
        settle_versions(function);
    }
    Ok(offers)
}

/// A copy in which each nest over memrefs has a version of which more can be proved.
fn with_versions(function: &Op, rules: &Rules) -> Result<Option<Op>> {
    let is_parallel = |op: &Op| op.is(Scf::Parallel) && !op.any(&Op::involves_tensors);
    if !rules.runs_any(|rule| ["loops-nests", "loops-order"].contains(&&*rule.group))
        || !function.any(&|op| is_parallel(op) || nest_memrefs(op).is_some())
    {
        return Ok(None);
    }
    let mut copy = function.clone();
    lower::forall::serialise_if(&mut copy, is_parallel)?;
    let Some(source) = lang::encode(&copy, Purpose::Control, false) else { return Ok(None) };
    add_versions(&mut copy, &source.unsure_loops());
    Ok(Some(copy))
}
