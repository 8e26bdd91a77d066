//! A counterexample to a built-in rule would be a fault in that rule, in a meaning, or in the search.

use super::{Prover, Search};

#[test]
fn no_built_in_rule_has_a_small_counterexample() {
    let prover = Prover::new(&crate::Options::default()).unwrap();
    let (search, mut faults, mut confirmed) = (Search::new(&prover).unwrap(), vec![], 0);
    for (number, statement) in prover.statements.iter().enumerate() {
        let found = search.refute(number, 40_000, 0);
        confirmed += usize::from(found.confirmed > 0);
        faults
            .extend(found.counterexample.map(|cause| format!("{}: {cause}", statement.rule.name)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(confirmed > 320, "only {confirmed} rules had an instance");
}
