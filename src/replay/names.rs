//! Names for a function and its ops that outlast comments, layout and releases of nestegg.

use crate::extract::decisions::Site;
use crate::ir::analysis::callees::function_name;
use crate::ir::loops::Policy;
use crate::ir::{ADDED_CHECK, Linalg, Lines, Op, OpKind, Scf, Span};
use crate::options::schedule::Entry;
use rustc_hash::{FxHashMap, FxHashSet};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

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
    /// For each op: hashes of what it computes and of its types, and how many like it come before.
    keys: Vec<String>,
    numbers: FxHashMap<u32, usize>,
    /// The loops that state a policy, by number.
    pub policies: Vec<(usize, Policy)>,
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
        let (mut numbers, mut keys, mut counts) =
            (FxHashMap::default(), vec![], FxHashMap::default());
        for (number, op) in ops.iter().enumerate() {
            // One statement of Loom may become several ops, and its loop is the one to name.
            let known = numbers.entry(op.span.start).or_insert(number);
            if ops[*known].regions.is_empty() {
                *known = number;
            }
            let values = op.operands.iter().chain(&op.results);
            let (name, types) =
                (op.kind.name(), values.map(|it| format!(" {}", it.ty())).collect::<String>());
            let body = op.blocks().filter(|_| op.is(Linalg::Generic)).flat_map(|body| &body.ops);
            let body: String = body.map(|op| format!(" {}", op.kind.name())).collect();
            outline += &format!("{name}{types}{body}\n");
            let kind = format!("{:.4}-{:.4}", digest(format!("{name}{body}")), digest(types));
            let count = counts.entry(kind.clone()).and_modify(|count| *count += 1).or_insert(0);
            keys.push(format!("{kind}-{count}"));
        }
        let stated =
            ops.iter().enumerate().filter(|(_, op)| op.is(Scf::For) && Policy::is_stated(op));
        let place =
            |op: &&Op| (op.span.start, format!("{}, line {}", op.kind.name(), lines.at(op.span)));
        Self {
            function: function_name(function).into(),
            span: function.span,
            fingerprint: digest(outline)[..16].into(),
            ops: ops.iter().map(place).collect(),
            keys,
            numbers,
            policies: stated
                .filter_map(|(number, op)| Some((number, Policy::of(op).ok()?)))
                .collect(),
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

    pub fn key(&self, number: usize) -> &str {
        &self.keys[number]
    }

    /// For entries that were made before the function was edited: the number that each op has now.
    ///
    /// An op is found by its key. Failing that, it is the nearest that computes the same on other
    /// types. An entry with no key has only its op's name to go by.
    pub fn find_again(&self, entries: &[Entry]) -> BTreeMap<usize, usize> {
        let by_key: FxHashMap<&str, usize> = self.keys.iter().map(|key| &**key).zip(0..).collect();
        let exact = |entry: &Entry| Some((entry.op, *by_key.get(&*entry.key)?));
        let mut found: BTreeMap<usize, usize> = entries.iter().filter_map(exact).collect();
        let mut taken: FxHashSet<usize> = found.values().copied().collect();
        for entry in entries {
            let is_alike = |&number: &usize| match entry.key.split_once('-') {
                Some((kind, _)) => self.keys[number].split('-').next() == Some(kind),
                None => self.ops[number].1.split(',').next() == entry.at.split(',').next(),
            };
            let before = found.range(..=entry.op).next_back();
            let expected = before.map_or(entry.op, |(old, new)| new.saturating_add(entry.op - old));
            let free = (0..self.ops.len()).filter(|number| !taken.contains(number));
            if !found.contains_key(&entry.op)
                && let Some(number) = free.filter(is_alike).min_by_key(|it| it.abs_diff(expected))
            {
                found.insert(entry.op, number);
                taken.insert(number);
            }
        }
        found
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
