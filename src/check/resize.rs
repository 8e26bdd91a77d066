//! A program in other static sizes, at which a rule meets the ragged ends that the given sizes hide.

use super::Checker;
use super::explore::Explorer;
use super::refinement::entry_points;
use crate::Module;
use regex_lite::{Captures, Regex};
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// A size up to this is also doubled, in case it is shorter than a tile.
const MOST_DOUBLED: i64 = 64;
/// Sizes that are changed one at a time, where not all can be.
const MOST_ALONE: usize = 3;

/// A name, a float, a type's sizes, or an integer. Only the last two are changed.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""[^"]*"|<(?<sizes>(?:(?:\d+|\?)x)+)|[%@^#!]?[A-Za-z_][\w.$]*|[%#]\d+|\d+[.x]\w*[-+]?\d*|(?<integer>\d+)"#)
        .expect("it is well formed")
});

/// Copies in which sizes are a little larger, wherever those are valid programs with valid inputs.
pub fn resized(checker: &Checker, module: &Module) -> Vec<Module> {
    let mut sizes = BTreeSet::new();
    module.root.walk(&mut |op| {
        let values = op.blocks().flat_map(|block| &block.args).chain(&op.results);
        sizes.extend(
            values.flat_map(|value| value.ty().shape()).flatten().filter(|size| **size > 1),
        );
    });
    let (text, checker) = (module.to_string(), Checker { cases: Some(1), ..checker.clone() });
    let runs = |module: &Module| {
        let has_input = |function| Explorer::new(&checker, function, &[]).cases(&[]).is_ok();
        entry_points(module).into_iter().all(has_input)
    };
    let copy = |changed: &[i64], grow: fn(i64) -> i64| {
        let steps: Vec<_> =
            changed.iter().map(|&size| format!("{size} as {}", grow(size))).collect();
        let name = format!("{}, with {}", module.source.0, steps.join(" and "));
        let new = |size: i64| if changed.contains(&size) { grow(size) } else { size };
        // A bound of a loop or a slice is often a size, too.
        let copies = [true, false].into_iter().map(|integers| substituted(&text, new, integers));
        copies.filter_map(|text| Module::parse(&name, &text).ok()).find(runs)
    };
    let all = Vec::from_iter(sizes);
    let small: Vec<i64> = all.iter().copied().filter(|&size| size <= MOST_DOUBLED).collect();
    let mut copies = vec![];
    for (sizes, grow) in [(all, (|size| size + 1) as fn(i64) -> i64), (small, |size| 2 * size + 3)]
    {
        match (!sizes.is_empty()).then(|| copy(&sizes, grow)).flatten() {
            Some(together) => copies.push(together),
            None => copies.extend(
                sizes.iter().rev().filter_map(|&size| copy(&[size], grow)).take(MOST_ALONE),
            ),
        }
    }
    copies
}

fn substituted(text: &str, new: impl Fn(i64) -> i64, integers: bool) -> String {
    let number = |digits: &str| digits.parse().map_or(digits.into(), |size| new(size).to_string());
    let token = |found: &Captures| match (found.name("sizes"), found.name("integer")) {
        (Some(sizes), _) => {
            format!("<{}", Vec::from_iter(sizes.as_str().split('x').map(number)).join("x"))
        }
        (_, Some(integer)) if integers => number(integer.as_str()),
        _ => found[0].into(),
    };
    TOKEN.replace_all(text, token).into()
}
