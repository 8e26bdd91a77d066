//! What a rule's actions claim of an instance.

use super::Instance;
use super::goals::TRUE;
use super::meanings::Function;
use super::memory::TABLES;
use super::patterns::Scope;
use super::values::Any;
use crate::prove::rules::theory::Role;
use egglog::ast::{self, Action, Expr};

pub struct Claim<'a> {
    /// What is wrong if it fails: a name, and the words around it.
    pub what: (&'static str, &'a str, &'static str),
    pub test: Function,
    pub fields: Vec<Any>,
}

impl<'a> Instance<'a> {
    /// Adds what the actions claim, as far as they can be computed.
    pub(super) fn actions(
        &mut self,
        rule: &'a ast::Rule,
        scope: &mut Scope<'a>,
        claims: &mut Vec<Claim<'a>>,
    ) -> Option<()> {
        let meanings = &self.search.meanings;
        for action in &rule.head.0 {
            match action {
                Action::Let(_, name, expr) => {
                    let value = self.made(expr, scope, claims)?;
                    scope.push((name, value));
                }
                Action::Expr(_, expr) => _ = self.made(expr, scope, claims)?,
                Action::Set(_, name, keys, value) => {
                    let fields =
                        [value].into_iter().chain(keys).map(|it| self.made(it, scope, claims));
                    let fields = fields.collect::<Option<_>>()?;
                    claims.extend(meanings.defined("means", name).map(|test| Claim {
                        what: ("it sets ", name, " wrongly"),
                        test,
                        fields,
                    }));
                }
                Action::Union(_, left, right) => {
                    let fields =
                        vec![self.made(left, scope, claims)?, self.made(right, scope, claims)?];
                    let Any::Term(term) = fields[0] else { return None };
                    let name = self.nodes[term].name;
                    let sort = name
                        .and_then(|name| self.signature(&name)?.output.as_deref())
                        .unwrap_or("Value");
                    let side = if let Expr::Var(_, name) | Expr::Call(_, name, _) = right {
                        name.as_str()
                    } else {
                        ""
                    };
                    for (test, fault) in [
                        ("alike", " has another shape or type than what it joins"),
                        ("same", " differs from what it joins"),
                    ] {
                        claims.extend(meanings.defined(test, sort).map(|test| Claim {
                            what: ("", side, fault),
                            test,
                            fields: fields.clone(),
                        }));
                    }
                }
                Action::Change(..) | Action::Panic(..) => {}
            }
        }
        Some(())
    }

    fn made(
        &mut self,
        expr: &'a Expr,
        scope: &mut Scope<'a>,
        claims: &mut Vec<Claim<'a>>,
    ) -> Option<Any> {
        let Expr::Call(_, name, arguments) = expr else {
            return self.leaf(expr, scope).and_then(|value| self.known(value).ok());
        };
        let fields =
            arguments.iter().map(|it| self.made(it, scope, claims)).collect::<Option<Vec<_>>>()?;
        let (prefix, what, fields) = match self.signature(name).map(|it| it.role) {
            Some(Role::Constructor) if TABLES.contains(&&**name) => {
                return self.stated_row(name, &fields)?.first().copied();
            }
            Some(Role::Constructor) => {
                ("needs", ("its ", name.as_str(), " is ill formed"), self.term(name, &fields))
            }
            Some(Role::Relation) => ("means", ("", name.as_str(), " does not hold"), fields),
            _ if ["Force", "Forbid"].contains(&name.as_str()) => return Some(TRUE),
            _ => {
                let function = self.computed_by(name)?;
                let value = self.call(function, fields).ok()?;
                return self.state.world.notice(value).map(|()| value);
            }
        };
        let value = if prefix == "needs" { fields[0] } else { TRUE };
        if let Some(test) = self.search.meanings.defined("permitted", name) {
            let what = ("its ", name.as_str(), " has a flag that no premise allows");
            claims.push(Claim { what, test, fields: fields.clone() });
        }
        let typed = self.search.meanings.defined("typed", name);
        claims.extend(typed.map(|test| Claim {
            what: ("its ", name, " is ill typed"),
            test,
            fields: fields.clone(),
        }));
        claims.extend(self.search.meanings.defined(prefix, name).map(|test| Claim {
            what,
            test,
            fields,
        }));
        Some(value)
    }
}
