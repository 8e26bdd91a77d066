//! The identities that neither a linear form nor an interval shows. None makes a term larger.

use super::Term;
use super::facts::Facts;
use egg::{EGraph, ENodeOrVar, Id, Language, Rewrite, Subst, Var, rewrite};
use std::sync::LazyLock;

type Graph = EGraph<Term, Facts>;

static RULES: LazyLock<Vec<Rewrite<Term, Facts>>> = LazyLock::new(|| {
    vec![
        rewrite!("div-by-one"; "(div ?a 1)" => "?a"),
        rewrite!("divu-by-one"; "(divu ?a 1)" => "?a"),
        rewrite!("floordiv-by-one"; "(floordiv ?a 1)" => "?a"),
        rewrite!("ceildiv-by-one"; "(ceildiv ?a 1)" => "?a"),
        rewrite!("ceildivu-by-one"; "(ceildivu ?a 1)" => "?a"),
        rewrite!("min-is-first"; "(min ?a ?b)" => "?a" if at_most("?a", "?b")),
        rewrite!("min-is-second"; "(min ?a ?b)" => "?b" if at_most("?b", "?a")),
        rewrite!("max-is-first"; "(max ?a ?b)" => "?a" if at_most("?b", "?a")),
        rewrite!("max-is-second"; "(max ?a ?b)" => "?b" if at_most("?a", "?b")),
        rewrite!("minu-of-one"; "(minu ?a ?a)" => "?a"),
        rewrite!("maxu-of-one"; "(maxu ?a ?a)" => "?a"),
        rewrite!("and-true"; "(and ?a 1)" => "?a"),
        rewrite!("and-itself"; "(and ?a ?a)" => "?a"),
        // A negation is younger than its operand, so it stands second.
        rewrite!("contradiction"; "(and ?a (xor ?a 1))" => "0"),
        rewrite!("or-false"; "(or ?a 0)" => "?a"),
        rewrite!("or-itself"; "(or ?a ?a)" => "?a"),
        rewrite!("excluded-middle"; "(or ?a (xor ?a 1))" => "1"),
        rewrite!("xor-false"; "(xor ?a 0)" => "?a"),
        rewrite!("double-negation"; "(xor (xor ?a 1) 1)" => "?a"),
        rewrite!("select-true"; "(select 1 ?a ?b)" => "?a"),
        rewrite!("select-false"; "(select 0 ?a ?b)" => "?b"),
        rewrite!("select-either"; "(select ?c ?a ?a)" => "?a"),
        rewrite!("select-is-condition"; "(select ?c 1 0)" => "?c"),
    ]
});

fn at_most(a: &str, b: &str) -> impl Fn(&mut Graph, Id, &Subst) -> bool + use<> {
    let [a, b] = [a, b].map(|name| name.parse::<Var>().expect("a variable's name"));
    move |graph, _, found| {
        let (a, b) = (&graph[found[a]], &graph[found[b]]);
        a.id == b.id || a.data.range.high <= b.data.range.low
    }
}

/// Adds a new term, and applies the first rule that fits it.
///
/// Nothing uses the term yet, so its union leaves no congruence to restore. That spares a `rebuild`,
/// which visits every class.
pub fn add_simplified(graph: &mut Graph, term: Term) -> Id {
    let class = graph.add(term.clone());
    for rule in RULES.iter() {
        let root = rule.searcher.get_pattern_ast().and_then(|pattern| pattern.last());
        if matches!(root, Some(ENodeOrVar::ENode(root)) if root.matches(&term)) {
            graph.clean = true;
            let found = rule.searcher.search_eclass(graph, graph.find(class));
            if !rule.apply(graph, found.as_slice()).is_empty() {
                break;
            }
        }
    }
    graph.find(class)
}
