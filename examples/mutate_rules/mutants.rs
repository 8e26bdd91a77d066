//! Makes the mutants of a rule.

use egglog::EGraph;
use egglog::ast::{self, Action, Expr, Fact, Literal};
use nestegg::testing::plain_rules;
use nestegg::{Options, Rule, RuleFile, catalogue};

pub struct Mutant {
    pub original: Rule,
    /// What was changed, as in `without (never-traps op)`.
    pub change: String,
    pub drops_a_guard: bool,
    pub rule: ast::Rule,
}

impl Mutant {
    pub fn name(&self) -> String {
        format!("{} {}", self.original.name, self.change)
    }
}

pub fn parsed(rule: &Rule) -> Vec<ast::Rule> {
    let commands = EGraph::default().parse_program(None, &rule.text);
    commands.expect("a rule that loaded").into_iter().flat_map(plain_rules).collect()
}

/// Each rule that lacks one fact, and the first change to the actions. Those that do not type-check,
/// as when a dropped fact bound a variable, are no mutants.
pub fn mutants(original: &Rule, language: &EGraph) -> Vec<Mutant> {
    let mut found = vec![];
    for mut rule in parsed(original) {
        // Under this name it may follow the outline of its rule's proof.
        rule.name = format!("{} mutant", original.name);
        let loads = |rule: &ast::Rule| {
            language.clone().run_program(vec![ast::Command::Rule { rule: rule.clone() }]).is_ok()
        };
        let mutant = |change, drops_a_guard, rule| Mutant {
            original: original.clone(),
            change,
            drops_a_guard,
            rule,
        };
        for position in 0..rule.body.len() {
            let mut weaker = rule.clone();
            let guard = weaker.body.remove(position);
            found.extend(loads(&weaker).then(|| mutant(format!("without {guard}"), true, weaker)));
        }
        let changed = perturbed(&rule).find(|(_, rule)| rule.head.iter().all(acts) && loads(rule));
        found.extend(changed.map(|(change, rule)| mutant(change, false, rule)));
    }
    found
}

/// A change that leaves a mere value in place of an action only deletes it.
fn acts(action: &Action) -> bool {
    !matches!(action, Action::Expr(_, Expr::Var(..) | Expr::Lit(..)))
}

/// What may stand in an expression's place, from the subtlest kind of change to the bluntest.
fn replacements(kind: usize, expr: &Expr, variables: &[Expr]) -> Vec<Expr> {
    let mut found =
        match (kind, expr) {
            (0, Expr::Call(span, name, fields)) => {
                let pairs = (0..fields.len()).rev().flat_map(|b| (0..b).rev().map(move |a| (a, b)));
                let is_literal = |at: usize| matches!(fields[at], Expr::Lit(..));
                let swapped = |(a, b)| {
                    let mut fields = fields.clone();
                    fields.swap(a, b);
                    Expr::Call(span.clone(), name.clone(), fields)
                };
                pairs.filter(|&(a, b)| !is_literal(a) && !is_literal(b)).map(swapped).collect()
            }
            (1, Expr::Lit(span, Literal::String(op))) => {
                let (name, flags) = op.split_at(op.find(' ').unwrap_or(op.len()));
                let other = OTHER_OPS.iter().find(|(from, _)| *from == name);
                Vec::from_iter(other.map(|(_, to)| {
                    Expr::Lit(span.clone(), Literal::String(format!("{to}{flags}")))
                }))
            }
            (2, Expr::Call(_, _, fields)) => fields.clone(),
            (3, Expr::Lit(span, Literal::Int(number))) => {
                vec![Expr::Lit(span.clone(), Literal::Int(number + 1))]
            }
            (4, Expr::Var(..)) => variables.to_vec(),
            _ => vec![],
        };
    found.retain(|other| other.to_string() != expr.to_string());
    found
}

const KINDS: usize = 5;
const OTHER_OPS: [(&str, &str); 6] = [
    ("arith.addf", "arith.subf"),
    ("arith.addi", "arith.subi"),
    ("arith.mulf", "arith.addf"),
    ("math.erf", "math.tanh"),
    ("math.exp", "math.tanh"),
    ("math.tanh", "math.erf"),
];

/// The rule with one expression of its actions replaced, in every way.
fn perturbed(rule: &ast::Rule) -> impl Iterator<Item = (String, ast::Rule)> {
    let (mut variables, mut exprs) = (vec![], vec![]);
    for fact in &rule.body {
        Fact::visit_vars(fact, &mut |span, name| {
            variables.push(Expr::Var(span.clone(), name.clone()))
        });
    }
    // The class that a `union` extends, and the key of a `set`, are no part of the right-hand side.
    let visit = |rule: &ast::Rule, visit: &mut dyn FnMut(Expr) -> Expr| {
        let mut rule = rule.clone();
        for action in &mut rule.head.0 {
            *action = match action.clone() {
                Action::Union(span, left, right) => {
                    Action::Union(span, left, right.visit_exprs(&mut |expr| visit(expr)))
                }
                Action::Set(span, table, key, value) => {
                    Action::Set(span, table, key, value.visit_exprs(&mut |expr| visit(expr)))
                }
                kept @ Action::Change(..) => kept,
                other => other.visit_exprs(&mut |expr| visit(expr)),
            };
        }
        rule
    };
    visit(rule, &mut |expr| {
        exprs.push(expr.clone());
        expr
    });
    let changes = (0..KINDS).flat_map(|kind| {
        let at = |(place, expr): (usize, &Expr)| {
            let described = |new: Expr| (format!("with {new} for {expr}"), place, new);
            replacements(kind, expr, &variables).into_iter().map(described).collect::<Vec<_>>()
        };
        exprs.iter().enumerate().rev().flat_map(at).collect::<Vec<_>>()
    });
    changes.collect::<Vec<_>>().into_iter().map(move |(change, place, new)| {
        let mut places = 0..;
        (
            change,
            visit(rule, &mut |expr| if places.next() == Some(place) { new.clone() } else { expr }),
        )
    })
}

/// Options with these rules as a user's file, and the rules as they are then catalogued.
pub fn as_file(rules: &[ast::Rule], mut options: Options) -> nestegg::Result<(Options, Vec<Rule>)> {
    let text: String = rules.iter().map(|rule| format!("{rule}\n")).collect();
    options.rule_files.push(RuleFile::new("mutants.egg", text));
    let mut all = catalogue(&options)?;
    all.retain(|rule| rule.file == "mutants.egg");
    Ok((options, all))
}
