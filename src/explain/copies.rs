//! Shows each allocation and copy that is left, with the source lines that force it.

use crate::extract::places::{self, Chosen, Convention, Expense, Reason, Role};
use crate::ir::analysis::callees::function_name;
use crate::ir::{Op, Type};
use crate::rules::Rules;
use crate::{Module, Optimised, Options, Result, Stage};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

impl Module {
    /// Says, for every allocation and copy in what `optimise` chooses, how large it is and why it
    /// is there. The text is for people, and its form may change.
    pub fn explain(&self, options: &Options) -> Result<Optimised<String>> {
        let Optimised { program: Module { mut root, .. }, stop, matches, runaway, warnings } =
            self.optimise(options, Stage::Tensor)?;
        let rules = Rules::load(options)?;
        let chosen = places::choose(&mut root, &rules, options, Convention::standard(options));
        let mut text = String::new();
        self.explain_module(&root, &chosen.map_err(|error| self.locate(error))?, &mut text);
        let (stop, runaway) = (stop.max(rules.gravest_stop()), runaway.or(rules.runaway()));
        Ok(Optimised { program: text, stop, matches, runaway, warnings })
    }

    fn explain_module(&self, module: &Op, chosen: &[Chosen], text: &mut String) {
        let no_tensors = Default::default();
        for (op, chosen) in module.blocks().flat_map(|block| &block.ops).zip(chosen) {
            self.explain_module(op, &chosen.nested, text);
            if chosen.signature.is_none() || op.blocks().count() == 0 {
                continue;
            }
            let reasons = places::reasons(op, chosen.placement.as_ref().unwrap_or(&no_tensors));
            let count = |expense, one: &str, many: &str| {
                let count = reasons.iter().filter(|reason| reason.expense == expense).count();
                format!("{count} {}", if count == 1 { one } else { many })
            };
            *text += &format!(
                "@{}: {}, {}\n\n",
                function_name(op),
                count(Expense::Allocation, "allocation", "allocations"),
                count(Expense::Copy, "copy", "copies"),
            );
            reasons.iter().for_each(|reason| *text += &self.quote(reason));
        }
    }

    fn quote(&self, reason: &Reason) -> String {
        let (name, text) = &*self.source;
        let involved = reason.involved.iter().map(|&(role, span)| {
            AnnotationKind::Context.span(span.first_line(text)).label(match role {
                Role::Definition => "the definition",
                Role::Write => "the write",
                Role::Read => "the read",
            })
        });
        let site = AnnotationKind::Primary.span(reason.span.first_line(text));
        let snippet = Snippet::source(text).path(name).annotation(site).annotations(involved);
        let level = Level::NOTE.with_name(match reason.expense {
            Expense::Allocation => "allocation",
            Expense::Copy => "copy",
        });
        let title = format!("{}: {}", size(reason.ty), reason.cause);
        Renderer::plain().render(&[level.primary_title(title).element(snippet)]) + "\n\n"
    }
}

fn size(ty: Type) -> String {
    let dim = |dim: &Option<i64>| dim.map_or("?x".into(), |size| format!("{size}x"));
    let shape = ty.shape().iter().map(dim).collect::<String>() + &ty.element().to_string();
    let bytes = ty.static_count().zip(ty.element().bytes());
    match bytes.filter(|_| ty.is_ranked()) {
        Some((count, each)) => format!("{} bytes ({shape})", i128::from(count) * i128::from(each)),
        None => format!("a run-time size ({shape})"),
    }
}
