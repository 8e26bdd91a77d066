//! The program that extraction chose, and its form as s-expressions.

use super::control::{Field, Spelling};
use super::source::{Position, Source};
use super::{Access, Head, ScalarOp, Schedule, Shape, Space};
use crate::ir::Type;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

/// What a schedule is offered for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelKind {
    pub element: Type,
    pub shape: Shape,
    /// A reduction's op and extents.
    pub fold: Option<(ScalarOp, Shape)>,
}

impl KernelKind {
    /// The constructor of the fold that it computes.
    pub fn fold_head(&self) -> Option<Head> {
        self.fold.map(|(op, extents)| match op == Head::RECURRENCE_OP.into() {
            true => Head::Recurrence(self.element, extents),
            false => Head::Reduce(op, self.element, extents),
        })
    }

    /// The trip count of each loop.
    pub fn sizes(&self) -> Shape {
        self.fold.map_or(self.shape, |(_, extents)| self.shape.followed_by(extents))
    }

    /// A term under a schedule. Plain loops need none.
    fn scheduled(&self, schedule: Schedule, term: String) -> String {
        let Self { element, shape, fold } = self;
        let kind = match fold {
            Some((op, extents)) => format!("(Folding \"{op}\" \"{element}\" {shape} {extents})"),
            None => format!("(Pointwise \"{element}\" {shape})"),
        };
        let numbers: String = schedule.record().iter().map(|it| format!(" {it}")).collect();
        let plain = format!("(KernelSchedule {kind}{numbers})");
        let record = schedule.wrappers().fold(plain, |inner, name| format!("({name} {inner})"));
        if schedule == Schedule::SCALAR { term } else { format!("(Scheduled {record} {term})") }
    }
}

#[derive(Debug)]
pub struct Term {
    pub step: Step,
    pub operands: Vec<Arc<Term>>,
    /// Where it is computed, which may be outside its users.
    pub space: Space,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Outside a kernel a `View` shares its operand's storage. Inside, it is a load.
    Node(Head),
    /// What `Program::terms` has at this position.
    Input(Position),
    /// One loop nest. Its last operand is computed in registers; before it stands a reduction's
    /// initial value.
    Kernel(KernelKind, Schedule),
}

/// The terms of the input that are still computed, each in the way that was chosen for it.
#[derive(Debug, Default)]
pub struct Program {
    pub terms: BTreeMap<Position, Arc<Term>>,
}

impl Term {
    pub fn input(source: &Source, position: Position) -> Arc<Self> {
        Arc::new(Self {
            step: Step::Input(position),
            operands: vec![],
            space: source.terms[position].space,
        })
    }

    pub fn as_written(source: &Source, position: Position) -> Arc<Self> {
        let stated = &source.terms[position];
        let operands =
            stated.node.operands.iter().map(|&operand| Self::input(source, operand)).collect();
        Arc::new(Self { step: Step::Node(stated.node.head), operands, space: stated.space })
    }

    /// The input's terms that this one names itself, directly or in its sizes and offsets.
    pub fn inputs(&self) -> Vec<Position> {
        match self.step {
            Step::Input(position) => vec![position],
            Step::Node(head) => head.symbols(),
            Step::Kernel(kind, _) => Head::Splat(kind.sizes()).symbols(),
        }
    }

    /// Of a loop or of its writes, where the last write goes.
    pub fn last_slice(&self) -> Option<Access> {
        match self.step {
            Step::Node(Head::Write(slice)) => Some(slice),
            _ => self.operands.last()?.last_slice(),
        }
    }

    /// The fields of a tuple, or else itself.
    pub fn fields(self: &Arc<Self>) -> Vec<&Arc<Self>> {
        match self.step {
            Step::Node(Head::Tuple) => self.operands.iter().flat_map(Self::fields).collect(),
            _ => vec![self],
        }
    }

    /// Visits each distinct term once, operands first.
    pub fn walk<'a>(
        self: &'a Arc<Self>,
        seen: &mut FxHashMap<*const Term, usize>,
        visit: &mut impl FnMut(&'a Arc<Self>),
    ) {
        let uses = seen.entry(Arc::as_ptr(self)).or_default();
        *uses += 1;
        if *uses == 1 {
            self.operands.iter().for_each(|operand| operand.walk(seen, visit));
            visit(self);
        }
    }
}

impl Program {
    pub fn as_written(source: &Source) -> Self {
        let live = source.users().into_iter().enumerate().filter(|(_, users)| users.is_some());
        Self {
            terms: live
                .map(|(position, _)| (position, Term::as_written(source, position)))
                .collect(),
        }
    }

    /// One `let` for each of the input's terms, `$n`, and for each kernel, loop and shared term.
    /// Each term is written as a rule would match it.
    pub fn to_sexp(&self, source: &Source) -> String {
        let mut out = String::new();
        for (&position, root) in &self.terms {
            if scalar_op(source, position).is_some() {
                continue;
            }
            if let Step::Node(Head::Get(_)) = root.step
                && let &[op] = &source.terms[position].node.operands[..]
                && let Some(head) = scalar_op(source, op)
            {
                let operands = source.terms[op].node.operands.iter().map(|it| format!("${it}"));
                let text = spell(Step::Node(head), &operands.collect::<Vec<_>>(), source);
                let _ = writeln!(out, "  (let ${position} {text})");
                continue;
            }
            if let (Step::Node(Head::Op(_) | Head::Param(..)), Some(spelling)) =
                (root.step, source.spelling(position))
            {
                let wrappers = source.stated_schedule(position).into_iter();
                let text = wrappers.fold(spelled(spelling, ""), |inner, outer| {
                    spelled(outer, &format!(" {inner}"))
                });
                if !source.is_spelled_by_parent(position) {
                    let _ = writeln!(out, "  (let ${position} {text})");
                }
                continue;
            }
            let (mut uses, mut order) = (FxHashMap::default(), vec![]);
            root.walk(&mut uses, &mut |term| order.push(term));
            let mut texts: FxHashMap<*const Term, String> = FxHashMap::default();
            for (number, term) in order.into_iter().enumerate() {
                let operands =
                    term.operands.iter().map(|operand| texts[&Arc::as_ptr(operand)].clone());
                let mut text = spell(term.step, &operands.collect::<Vec<_>>(), source);
                let shared = uses[&Arc::as_ptr(term)] > 1
                    && text.starts_with('(')
                    && !term.operands.is_empty();
                let is_root = Arc::ptr_eq(term, root);
                if is_root
                    || shared
                    || matches!(
                        term.step,
                        Step::Kernel(..) | Step::Node(Head::Par(_) | Head::Sweep(_))
                    )
                {
                    let name = if is_root {
                        format!("${position}")
                    } else {
                        format!("${position}.{number}")
                    };
                    let _ = writeln!(out, "  (let {name} {text})");
                    text = name;
                }
                texts.insert(Arc::as_ptr(term), text);
            }
        }
        out
    }
}

/// What the result of an `Op` on scalars is also, to rules.
fn scalar_op(source: &Source, position: Position) -> Option<Head> {
    let op = &source.opcode_at(position).filter(|opcode| !opcode.ordered)?.template;
    let plain = ScalarOp::of(op).filter(|plain| plain.flagged_as(op).is_some())?;
    Some(Head::Map(plain, op.results[0].ty()))
}

fn listed(items: &[String]) -> String {
    let opened: String = items.iter().map(|item| format!("(Cons {item} ")).collect();
    format!("{opened}(Nil){}", ")".repeat(items.len()))
}

/// `rest` follows the fields.
fn spelled((name, fields): Spelling, rest: &str) -> String {
    let field = |field: Field| match field {
        Field::Term(position) => format!(" ${position}"),
        Field::List(positions) => {
            format!(" {}", listed(&Vec::from_iter(positions.iter().map(|it| format!("${it}")))))
        }
        Field::Space(space) => format!(" {space}"),
        Field::Number(number) => format!(" {number}"),
        Field::Text(text) => format!(" {text:?}"),
    };
    format!("({name}{}{rest})", fields.into_iter().map(field).collect::<String>())
}

pub fn spell(step: Step, items: &[String], source: &Source) -> String {
    let operands: String = items.iter().map(|item| format!(" {item}")).collect();
    let head = match step {
        Step::Input(position) => return format!("${position}"),
        Step::Kernel(kind, schedule) => {
            let fold = kind.fold_head().map(|head| spell(Step::Node(head), items, source));
            return kind.scheduled(schedule, fold.unwrap_or_else(|| items.concat()));
        }
        Step::Node(Head::View(access)) if access.is_identity() => return items.concat(),
        Step::Node(head) => head,
    };
    match head {
        Head::Const(ty, bits) => format!("(Const \"{ty}\" {})", bits as i64),
        Head::Number(index) => format!("(Number (index-of {index}))"),
        Head::Size(dim) => format!("(Size{operands} {dim})"),
        Head::Param(space, position) => format!("(Param {space} {position})"),
        Head::Entry(space) => format!("(Entry {space})"),
        Head::Op(opcode) => {
            format!(
                "(Op {:?} {opcode} {})",
                source.opcodes[opcode].template.kind.name(),
                listed(items)
            )
        }
        Head::Get(position) => format!("(Get{operands} {position})"),
        Head::Empty(ty, shape) => format!("(Empty \"{ty}\" {shape})"),
        Head::Splat(shape) => format!("(Splat{operands} {shape})"),
        Head::Table(it) => format!("(Table \"{}\" {} {:?})", it.element, it.shape, &*it.text),
        Head::Iota(access) => format!("(Iota {access})"),
        Head::View(access) => format!("(View{operands} {access})"),
        Head::Merge(access) => format!("(Merge{operands} {access})"),
        Head::Padded(access) => format!("(Padded{operands} {access})"),
        Head::Map(op, ty) => format!("(Map{} \"{op}\" \"{ty}\"{operands})", items.len()),
        Head::Gather => format!("(Gather{operands})"),
        Head::Reduce(op, ty, extents) => format!("(Reduce \"{op}\" \"{ty}\" {extents}{operands})"),
        Head::Recurrence(ty, extents) => format!("(Recurrence \"{ty}\" {extents}{operands})"),
        Head::Tuple => format!("(Tuple{operands})"),
        Head::Accumulator(ty, nth, shape) => format!("(Accumulator \"{ty}\" {nth} {shape})"),
        Head::Running(space) => format!("(Running {space}{operands})"),
        Head::Sweep(space) => format!("(Sweep {space}{operands})"),
        Head::Blockwise => format!("(Blockwise{operands})"),
        Head::Provided => format!("(Provided{operands})"),
        Head::Stored => format!("(Stored{operands})"),
        Head::Pack => format!("(Pack{operands})"),
        Head::Prepacked(access) => format!("(Prepacked{operands} {access})"),
        Head::Insert(access) => format!("(Insert{operands} {access})"),
        Head::Call(name, ty, shape, cycles) => {
            format!("(Call {:?} \"{ty}\" {shape} {cycles} {})", &*name, listed(items))
        }
        Head::Par(space) => format!("(Par {space}{operands})"),
        Head::Commit => format!("(Commit{operands})"),
        Head::Balanced => format!("(Balanced{operands})"),
        Head::Then => format!("(Then{operands})"),
        Head::When(space, holds) => format!("(When {space} {holds}{operands})"),
        Head::Write(access) => format!("(Write{operands} {access})"),
        Head::Nest(space) => format!("(Nest {space}{operands})"),
    }
}
