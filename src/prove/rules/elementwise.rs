//! Writes the two sides of a rule on single elements as functions, once for each choice of its types.

use super::Prover;
use crate::Module;
use crate::ir::{Arith, Math, OpKind, Type, Value};
use crate::lang::{ScalarOp, type_named};
use crate::rules::plain::calls;
use egglog::EGraph;
use egglog::ast::{self, Action, Expr, Fact, Literal};
use egglog::sort::{F, S};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::fmt::Write;

const TYPES: [&str; 12] =
    ["f32", "i32", "f16", "bf16", "f64", "i1", "i2", "i3", "i8", "i16", "i64", "index"];
const MOST_CHOICES: usize = 3;
const MOST_OPS: usize = 256;

pub fn usual_types() -> impl Iterator<Item = Type> {
    TYPES.into_iter().filter_map(type_named)
}

pub struct Instance {
    pub sides: [Module; 2],
    /// Whether the rule's premises allow other rounding.
    pub is_fast: bool,
    /// Whether each of its premises is in the functions, so that a difference between them refutes it.
    pub is_whole: bool,
}

enum Stop {
    /// The rule does not match under this choice of types.
    NoMatch,
    NotElementwise,
}

type Result<T> = std::result::Result<T, Stop>;

/// Whether a term has the shape of the whole, or is the scalar of a `Splat`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Whole,
    Splatted,
}

struct Writer<'a> {
    graph: &'a mut EGraph,
    /// What each variable is equal to.
    terms: FxHashMap<&'a str, &'a Expr>,
    literals: FxHashMap<String, Literal>,
    /// Variables that hold the shape of the whole.
    shapes: Vec<&'a str>,
    /// The digits of this choose the types.
    choice: usize,
    choices: usize,
    arguments: IndexMap<&'a str, (Type, Level)>,
    /// The left side binds variables, and the right only uses them.
    is_left: bool,
    is_scalar: bool,
    is_whole: bool,
    ops: Vec<String>,
    /// The patterns that the left side has taken in.
    spelled: Vec<&'a Expr>,
}

/// Whether its operands may have another type than its result.
fn converts(kind: OpKind) -> bool {
    use Arith::*;
    matches!(
        kind,
        OpKind::Arith(
            CmpI | CmpF
                | ExtSI
                | ExtUI
                | ExtF
                | TruncI
                | TruncF
                | SIToFP
                | UIToFP
                | FPToSI
                | FPToUI
                | IndexCast
                | IndexCastUI
                | Bitcast
        ) | OpKind::Math(Math::IsNaN | Math::IsInf | Math::IsFinite | Math::IsNormal)
    )
}

impl<'a> Writer<'a> {
    fn choose(&mut self) -> Result<Type> {
        let ty = TYPES[self.choice % TYPES.len()];
        (self.choice, self.choices) = (self.choice / TYPES.len(), self.choices + 1);
        type_named(ty).filter(|_| self.choices <= MOST_CHOICES).ok_or(Stop::NotElementwise)
    }

    /// Of an expression over literals and the variables that stand for them. `None` if it has others.
    fn evaluate(&mut self, expr: &Expr) -> Option<Result<Literal>> {
        let mut is_known =
            calls([expr]).iter().all(|call| self.graph.get_function(&call.name).is_none());
        let ground = expr.clone().visit_exprs(&mut |inner| match &inner {
            Expr::Var(span, name) if let Some(literal) = self.literals.get(name) => {
                Expr::Lit(span.clone(), literal.clone())
            }
            _ => {
                is_known &= !matches!(inner, Expr::Var(..));
                inner
            }
        });
        is_known.then_some(())?;
        if let Expr::Lit(_, literal) = ground {
            return Some(Ok(literal));
        }
        let Ok((sort, value)) = self.graph.eval_expr(&ground) else {
            return Some(Err(Stop::NoMatch));
        };
        Some(Ok(match sort.name() {
            "i64" => Literal::Int(self.graph.value_to_base(value)),
            "f64" => Literal::Float(*self.graph.value_to_base::<F>(value)),
            "String" => Literal::String(self.graph.value_to_base::<S>(value).0),
            "Unit" => Literal::Unit,
            _ => return None,
        }))
    }

    /// Evaluates what a variable is equal to, if it has no value yet.
    fn literal(&mut self, expr: &Expr) -> Option<Result<Literal>> {
        if let Expr::Var(_, name) = expr
            && !self.literals.contains_key(name)
        {
            let literal = self.evaluate(self.terms.get(name.as_str())?)?;
            return Some(
                literal.inspect(|literal| _ = self.literals.insert(name.clone(), literal.clone())),
            );
        }
        self.evaluate(expr)
    }

    fn word(&mut self, expr: &Expr) -> Result<String> {
        match self.literal(expr).ok_or(Stop::NotElementwise)?? {
            Literal::String(word) => Ok(word),
            _ => Err(Stop::NotElementwise),
        }
    }

    fn ty(&mut self, expr: &Expr, expected: Option<Type>) -> Result<Type> {
        if let (true, Expr::Var(_, name)) = (self.is_left, expr)
            && !self.literals.contains_key(name)
        {
            let ty = expected.map_or_else(|| self.choose(), Ok)?;
            self.literals.insert(name.clone(), Literal::String(ty.to_string()));
        }
        type_named(&self.word(expr)?).ok_or(Stop::NoMatch)
    }

    fn argument(
        &mut self,
        name: &'a str,
        expected: Option<Type>,
        level: Level,
    ) -> Result<(String, Type)> {
        if self.is_left && !self.arguments.contains_key(name) {
            let ty = expected.map_or_else(|| self.choose(), Ok)?;
            self.arguments.insert(name, (ty, level));
        }
        match self.arguments.get_full(name) {
            Some((nth, _, &(ty, own))) if own == level => Ok((format!("%arg{nth}"), ty)),
            _ => Err(Stop::NotElementwise),
        }
    }

    fn emit(&mut self, op: String, ty: Type) -> Result<(String, Type)> {
        let name = format!("%{}", self.ops.len());
        self.ops.push(format!("  {name} = {op}\n"));
        (self.ops.len() <= MOST_OPS).then_some((name, ty)).ok_or(Stop::NotElementwise)
    }

    fn value(
        &mut self,
        expr: &'a Expr,
        expected: Option<Type>,
        level: Level,
    ) -> Result<(String, Type)> {
        let (name, fields) = match expr {
            // It is taken out meanwhile, since a class may hold a term of itself.
            Expr::Var(_, name) if let Some(term) = self.terms.remove(name.as_str()) => {
                let value = self.value(term, expected, level);
                self.terms.insert(name, term);
                self.spelled.push(term);
                return value;
            }
            Expr::Var(_, name) => return self.argument(name, expected, level),
            Expr::Call(_, name, fields) => (name.as_str(), &fields[..]),
            Expr::Lit(..) => return Err(Stop::NotElementwise),
        };
        match (name, fields) {
            ("Stored", [inner]) => self.value(inner, expected, level),
            ("Splat", [scalar, shape]) if level == Level::Whole => {
                match shape {
                    Expr::Var(_, name) if self.is_left => self.shapes.push(name),
                    Expr::Var(_, name) if self.shapes.contains(&name.as_str()) => {}
                    _ if self.is_left => self.is_whole = false,
                    _ => return Err(Stop::NotElementwise),
                }
                self.value(scalar, expected, Level::Splatted)
            }
            ("Const", [ty, bits]) if self.is_left || self.is_scalar || level == Level::Splatted => {
                self.is_scalar |= level == Level::Whole;
                let ty = self.ty(ty, expected)?;
                let width = ty.width().ok_or(Stop::NoMatch)?;
                match (self.literal(bits).transpose()?, bits) {
                    // The input's constants are zero-extended.
                    (Some(Literal::Int(bits)), _)
                        if self.is_left && width < 64 && bits >> width != 0 =>
                    {
                        Err(Stop::NoMatch)
                    }
                    (Some(Literal::Int(bits)), _) if ty.float_kind().is_some() => {
                        self.emit(format!("arith.constant {bits:#X} : {ty}"), ty)
                    }
                    (Some(Literal::Int(bits)), _) if width == 1 => {
                        self.emit(format!("arith.constant {}", bits & 1 == 1), ty)
                    }
                    (Some(Literal::Int(bits)), _) => self.emit(
                        format!("arith.constant {} : {ty}", bits << (64 - width) >> (64 - width)),
                        ty,
                    ),
                    (None, Expr::Var(_, name)) => self
                        .argument(name, Some(ty), Level::Splatted)
                        .and_then(|it| (it.1 == ty).then_some(it).ok_or(Stop::NotElementwise)),
                    _ => Err(Stop::NotElementwise),
                }
            }
            ("Map1" | "Map2" | "Map3", [op, ty, operands @ ..]) => {
                let op = ScalarOp::named(&self.word(op)?)
                    .ok_or(Stop::NotElementwise)?
                    .without_permissions();
                let (ty, mut values, mut types) = (self.ty(ty, expected)?, vec![], vec![]);
                for (nth, operand) in operands.iter().enumerate() {
                    let expected = match (op.kind, nth) {
                        (OpKind::Arith(Arith::Select), 0) => Some(Type::int(1)),
                        (OpKind::Math(Math::FPowI), 1) => None,
                        (kind, _) if converts(kind) => types.first().copied(),
                        _ => Some(ty),
                    };
                    let (value, own) = self.value(operand, expected, level)?;
                    values.push(value);
                    types.push(own);
                }
                let predicate = op
                    .apply(&Vec::from_iter(types.iter().map(|&ty| Value::new(ty))), ty)
                    .int("predicate");
                if op.qualifier.is_some() && predicate.is_none() {
                    return Err(Stop::NotElementwise);
                }
                let properties = predicate
                    .map_or(String::new(), |number| format!(" <{{predicate = {number} : i64}}>"));
                let types = Vec::from_iter(types.iter().map(Type::to_string)).join(", ");
                self.emit(
                    format!(
                        "\"{}\"({}){properties} : ({types}) -> {ty}",
                        op.kind.name(),
                        values.join(", ")
                    ),
                    ty,
                )
            }
            _ => Err(Stop::NotElementwise),
        }
    }

    /// Takes in a premise that does not just name a term of the left side.
    fn require(&mut self, fact: &'a Fact) -> Result<()> {
        let is_whole_tensor = |this: &Self, fields: &[Expr]| matches!(fields, [Expr::Var(_, name)] if this.arguments.get(name.as_str()).is_some_and(|it| it.1 == Level::Whole));
        match fact {
            Fact::Eq(_, Expr::Var(_, name), Expr::Call(_, table, fields))
                if table == "shape" && is_whole_tensor(self, fields) =>
            {
                self.shapes.push(name);
            }
            Fact::Eq(_, _, term) if self.spelled.iter().any(|it| std::ptr::eq(*it, term)) => {}
            Fact::Eq(_, left, right) => {
                match (self.literal(left).transpose()?, self.evaluate(right).transpose()?) {
                    (Some(left), Some(right)) if left != right => return Err(Stop::NoMatch),
                    (Some(_), Some(_)) => {}
                    _ => self.is_whole = false,
                }
            }
            Fact::Fact(Expr::Call(_, table, _))
                if ["FastMath", "Allows"].contains(&table.as_str()) => {}
            Fact::Fact(test) => self.is_whole &= self.evaluate(test).transpose()?.is_some(),
        }
        Ok(())
    }

    /// `made` has what the actions name.
    fn sides(
        &mut self,
        rule: &'a ast::Rule,
        left: &'a Expr,
        right: &'a Expr,
        made: &[(&'a str, &'a Expr)],
    ) -> Result<[Module; 2]> {
        // Only a term that the rule has matched is known to be well formed.
        matches!(left, Expr::Var(..)).then_some(()).ok_or(Stop::NotElementwise)?;
        let (result, ty) = self.value(left, None, Level::Whole)?;
        let original =
            Module::parse("left.mlir", &self.function((result, ty))).map_err(|_| Stop::NoMatch)?;
        rule.body.iter().try_for_each(|fact| self.require(fact))?;
        // Another pattern says nothing of the left side's elements, so the right may not use it.
        self.terms.retain(|_, term| self.spelled.iter().any(|it| std::ptr::eq(*it, *term)));
        self.terms.extend(made.iter().copied());
        self.is_left = false;
        let result = self
            .value(right, Some(ty), Level::Whole)
            .ok()
            .filter(|(_, own)| *own == ty)
            .ok_or(Stop::NotElementwise)?;
        let is_used = |(name, term): &(&str, &Expr)| {
            self.literals.contains_key(*name)
                || self.spelled.iter().any(|it| std::ptr::eq(*it, *term))
        };
        made.iter().all(is_used).then_some(()).ok_or(Stop::NotElementwise)?;
        Ok([
            original,
            Module::parse("right.mlir", &self.function(result))
                .map_err(|_| Stop::NotElementwise)?,
        ])
    }

    fn function(&mut self, (result, ty): (String, Type)) -> String {
        let arguments =
            self.arguments.values().enumerate().map(|(nth, (ty, _))| format!("%arg{nth}: {ty}"));
        let mut text =
            format!("func.func @f({}) -> {ty} {{\n", Vec::from_iter(arguments).join(", "));
        text.extend(self.ops.drain(..));
        _ = writeln!(text, "  return {result} : {ty}\n}}");
        text
    }
}

impl Prover {
    /// `None` unless all that the rule does is to make two elementwise terms equal.
    pub fn instances(&self, rule: &ast::Rule) -> Option<Vec<Instance>> {
        let (mut unions, mut made) = (vec![], vec![]);
        for action in &rule.head.0 {
            match action {
                Action::Union(_, left, right) => unions.push([left, right]),
                Action::Let(_, name, term) => made.push((name.as_str(), term)),
                Action::Change(..) => {}
                _ => return None,
            }
        }
        let [[left, right]] = unions[..] else { return None };
        let (mut named, mut literals, mut is_fast) =
            (FxHashMap::default(), FxHashMap::default(), false);
        for fact in &rule.body {
            match fact {
                Fact::Eq(_, Expr::Var(_, name), term @ Expr::Call(..)) => {
                    _ = named.entry(name.as_str()).or_insert(term)
                }
                Fact::Eq(_, Expr::Lit(_, op), Expr::Call(_, function, fields))
                    if let ("op-name", [Expr::Var(_, name)]) = (function.as_str(), &fields[..]) =>
                {
                    literals.insert(name.clone(), op.clone());
                }
                Fact::Fact(Expr::Call(_, table, fields))
                    if ["FastMath", "Allows"].contains(&table.as_str()) =>
                {
                    is_fast = true;
                    if let [Expr::Var(_, name), Expr::Lit(_, op), _] = &fields[..] {
                        literals.insert(name.clone(), op.clone());
                    }
                }
                _ => {}
            }
        }
        let (mut graph, mut instances, mut end) = (self.graph.clone(), IndexMap::new(), 1);
        for choice in 0.. {
            if choice >= end {
                break;
            }
            let mut writer = Writer {
                graph: &mut graph,
                terms: named.clone(),
                literals: literals.clone(),
                shapes: vec![],
                choice,
                choices: 0,
                arguments: IndexMap::new(),
                is_left: true,
                is_scalar: false,
                is_whole: true,
                ops: vec![],
                spelled: vec![],
            };
            let written = writer.sides(rule, left, right, &made);
            end = end.max(TYPES.len().pow(writer.choices as u32));
            match written {
                Ok(sides) => {
                    _ = instances.insert(
                        sides[0].to_string(),
                        Instance { sides, is_fast, is_whole: writer.is_whole },
                    )
                }
                Err(Stop::NoMatch) => {}
                Err(Stop::NotElementwise) => return None,
            }
        }
        Some(instances.into_values().collect())
    }
}
