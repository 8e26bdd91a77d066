//! Prints Loom text.

use super::tree::*;
use crate::syntax::Commas;
use crate::syntax::attrs::Name;
use crate::syntax::names::ValueName;
use std::fmt::{self, Display, Formatter, from_fn};

impl Display for ValueName<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Display for Index<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

impl<Extent: Display> Display for Dependent<Extent> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if !self.erased.is_memref() {
            return if self.is_offset { f.write_str("offset") } else { self.erased.fmt(f) };
        }
        f.write_str("view<")?;
        let mut extents = self.extents.iter();
        for size in self.erased.shape() {
            match size {
                Some(size) => write!(f, "{size}x")?,
                None => write!(f, "[{}]x", extents.next().ok_or(fmt::Error)?)?,
            }
        }
        write!(f, "{}>", self.erased.element())
    }
}

impl Display for Carried<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} = {} : {}", self.inner, self.initial.0, self.initial.1)
    }
}

/// A list between two texts, or nothing if it is empty.
fn between<T: Display>(open: &str, items: &[T], close: &str) -> impl Display {
    from_fn(
        move |f| {
            if items.is_empty() { Ok(()) } else { write!(f, "{open}{}{close}", Commas(items)) }
        },
    )
}

fn parameters(parameters: &[Parameter]) -> Vec<String> {
    parameters.iter().map(|(name, ty)| format!("{name}: {ty}")).collect()
}

fn symbol(modifiers: &[&str], name: &str) -> impl Display {
    from_fn(move |f| {
        modifiers.iter().try_for_each(|modifier| write!(f, " {modifier}"))?;
        write!(f, " @{}", Name(name))
    })
}

impl Display for Program<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (position, function) in self.0.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { "\n" })?;
            f.write_str(match function {
                Function { launch: Some(_), .. } => "kernel.def",
                Function { body: Some(_), .. } => "func.def",
                _ => "func.decl",
            })?;
            let (name, results) = (symbol(&function.modifiers, &function.name), &function.results);
            write!(
                f,
                "{name}({}){}",
                Commas(parameters(&function.parameters)),
                between(" -> (", results, ")")
            )?;
            function.body.iter().try_for_each(|statements| body(f, statements, 0, true))?;
            if let Some((passed, statements)) = &function.launch {
                write!(f, " launch({})", Commas(parameters(passed)))?;
                body(f, statements, 0, true)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

fn newline(f: &mut Formatter, depth: usize) -> fmt::Result {
    write!(f, "\n{:1$}", "", 2 * depth)
}

fn body(
    f: &mut Formatter,
    statements: &[Statement],
    depth: usize,
    bare_yield: bool,
) -> fmt::Result {
    f.write_str(" {")?;
    for inner in statements {
        let is_bare = matches!(&inner.detail, Detail::Plain(plain) if plain.operands.is_empty());
        if bare_yield || inner.op != "scf.yield" || !is_bare {
            newline(f, depth + 1)?;
            write!(f, "{}{}", between("", &inner.results, " = "), inner.op)?;
            statement(f, inner, depth + 1)?;
        }
    }
    newline(f, depth)?;
    f.write_str("}")
}

fn statement(
    f: &mut Formatter,
    Statement { types, detail, .. }: &Statement,
    depth: usize,
) -> fmt::Result {
    let results = between(" -> (", types, ")");
    match detail {
        Detail::Plain(op) => plain(f, op, types),
        Detail::Call { modifiers, callee, operands } => {
            let names = Commas(operands.iter().map(|(name, _)| name));
            let types = Commas(operands.iter().map(|(_, ty)| ty));
            write!(f, "{}({names}) : ({types}){results}", symbol(modifiers, callee))
        }
        Detail::For(op) => {
            let ([lower, upper, step], carried) = (op.bounds, between("(", &op.carried, ")"));
            write!(f, " {} = [{lower} to {upper} step {step}]{carried}{results}", op.index)?;
            between(" pipeline(", op.pipeline.as_slice(), ")").fmt(f)?;
            if let Some(factor) = op.unroll {
                write!(f, " unroll{}", between("(", factor.as_slice(), ")"))?;
            }
            between(" schedule(", op.schedule.as_slice(), ")").fmt(f)?;
            body(f, &op.body, depth, false)
        }
        Detail::If { condition, then, otherwise } => {
            write!(f, " {condition}{results}")?;
            body(f, then, depth, false)?;
            let Some(otherwise) = otherwise else { return Ok(()) };
            f.write_str(" else")?;
            body(f, otherwise, depth, false)
        }
        Detail::While { carried, before, taken, after } => {
            write!(f, "{}{results}", between("(", carried, ")"))?;
            body(f, before, depth, true)?;
            write!(f, " do{}", between("(", &parameters(taken), ")"))?;
            body(f, after, depth, true)
        }
        Detail::Switch { selector, keys, arms } => {
            write!(f, " {selector}{results} {{")?;
            for (position, arm) in arms.iter().enumerate() {
                newline(f, depth + 1)?;
                f.write_str(
                    &keys.get(position).map_or("default".into(), |key| format!("case {key}")),
                )?;
                body(f, arm, depth + 1, false)?;
            }
            newline(f, depth)?;
            f.write_str("}")
        }
        Detail::Lookup { selector, keys, rows } => {
            write!(f, " {selector} {{")?;
            for (position, (key, row)) in keys.iter().zip(rows).enumerate() {
                f.write_str(if position == 0 { "" } else { "," })?;
                newline(f, depth + 1)?;
                write!(f, "{key} = ({})", Commas(row))?;
            }
            newline(f, depth)?;
            write!(f, "}} default({}) : {}", Commas(&rows[keys.len()]), Commas(types))
        }
    }
}

fn plain(f: &mut Formatter, op: &Plain, results: &[Stated]) -> fmt::Result {
    between("<", &op.flags.iter().map(|words| words.join("|")).collect::<Vec<_>>(), ">").fmt(f)?;
    between(" ", op.word.as_slice(), if op.operands.is_empty() { "" } else { "," }).fmt(f)?;
    if let Some(number) = op.number {
        write!(f, " {}{}", if number.negative { "-" } else { "" }, number.digits)?;
    }
    for (name, word, indices) in &op.clauses {
        write!(f, " {name}({}{})", word.unwrap_or_default(), Commas(indices))?;
    }
    for (position, Operand { name, follows_into, indices }) in op.operands.iter().enumerate() {
        let separator = if *follows_into { " into" } else { "," };
        write!(f, "{} {name}", if position == 0 { "" } else { separator })?;
        indices.iter().try_for_each(|indices| write!(f, "[{}]", Commas(indices)))?;
    }
    let facts: Vec<_> =
        op.facts.iter().map(|(fact, of)| format!("{fact}({})", Commas(of))).collect();
    write!(f, "{}{}", between(" [", &facts, "]"), between(" : ", &op.types, ""))?;
    op.link.iter().try_for_each(|link| write!(f, " {link} {}", Commas(results)))
}
