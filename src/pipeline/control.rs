//! The control stage: loops, loads and scalar ops give way to what rules offer for less.

use super::saturated::{Saturated, saturate_function};
use crate::extract::{self, Offer, Replacement, Verdict};
use crate::ir::loops::{Subject, add_versions, settle_versions};
use crate::ir::{Affine, Attr, Gpu, MemRef, Op, OpKind, Scf};
use crate::lang::{self, Head, Purpose};
use crate::lower::schedules::nests::{INTERCHANGE, SPLIT, STRIP, reshape_nests};
use crate::rules::{Phase, Rule, Rules};
use crate::{Result, lower};

/// Each round may split one loop of a nest, or move it inwards.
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
    // Other threads may touch what a launch's loops do, so those stay as they are written.
    let has_control = has_control && !function.any(&|op| op.is(Gpu::Launch));
    let applies =
        |rule: &Rule| !rule.is_built_in || has_control && Phase::Control.is_home_of(&rule.group);
    if !rules.runs_any(applies) {
        return Ok(vec![]);
    }
    lower::expand_loops_and_accesses(function)?;
    let mut offers = vec![];
    let mut trial = with_versions(function, Subject::Memrefs, rules)?;
    if take_offers(trial.as_mut().unwrap_or(function), rules, &mut offers)? {
        trial.into_iter().for_each(|trial| *function = trial);
        settle_versions(function);
    }
    let mut more = vec![];
    if let Some(mut trial) = with_versions(function, Subject::Tensors, rules)?
        && take_offers(&mut trial, rules, &mut more)?
        && settle_versions(&mut trial)
    {
        *function = trial;
        offers.extend(more.into_iter().filter(|offer| offer.verdict == Verdict::Taken));
    }
    Ok(offers)
}

/// Returns whether it took any.
fn take_offers(subject: &mut Op, rules: &Rules, offers: &mut Vec<Offer>) -> Result<bool> {
    let mut is_changed = false;
    for _ in 0..MOST_ROUNDS {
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
            let body = source.opcodes[opcode].blocks.first().map(|block| block.space);
            source.memory.threaded.extend(body.filter(|_| reordering.strip.is_some()));
            let marks = &mut source.opcodes[opcode].template.attributes;
            marks.extend(reordering.strip.map(|strip| (STRIP.into(), Attr::i64(strip))));
            marks.extend(reordering.split.map(|effects| (SPLIT.into(), Attr::i64(effects))));
            marks.extend(reordering.is_interchanged.then(|| (INTERCHANGE.into(), Attr::Unit)));
        }
        (*subject, is_changed) = (lang::decode(&source, &program), true);
        reshape_nests(subject, rules.options().thread_count());
        if !reorderings.iter().any(|(_, reordering)| reordering.makes_loops()) {
            break;
        }
    }
    Ok(is_changed)
}

/// A copy in which each nest has a version of which more can be proved.
fn with_versions(function: &Op, subject: Subject, rules: &Rules) -> Result<Option<Op>> {
    let is_parallel = |op: &Op| {
        subject == Subject::Memrefs && op.is(Scf::Parallel) && !op.any(&Op::involves_tensors)
    };
    if !rules.runs_any(|rule| ["loops-raising", "loops-order"].contains(&&*rule.group))
        || !function.any(&|op| is_parallel(op) || subject.of(op).is_some())
    {
        return Ok(None);
    }
    let mut copy = function.clone();
    lower::forall::serialise_if(&mut copy, is_parallel)?;
    let Some(source) = lang::encode(&copy, Purpose::Control, false) else { return Ok(None) };
    let has_tests = add_versions(&mut copy, subject, &source.unsure_loops());
    Ok((has_tests || subject == Subject::Memrefs).then_some(copy))
}
