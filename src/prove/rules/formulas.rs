//! Writes the formulas of `rulesets/meanings` as plain SMT-LIB.

use crate::prove::sexp::Sexp;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// A symbol for any name, which no file of meanings can clash with.
pub fn symbol(kind: &str, name: &str) -> String {
    let safe = |c: char| {
        if c.is_ascii_alphanumeric() || " .-,".contains(c) {
            c.into()
        } else {
            format!("<{}>", u32::from(c))
        }
    };
    format!("|{kind} {}|", name.chars().map(safe).collect::<String>())
}

/// The symbols in some SMT-LIB, without their bars.
pub fn symbols(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split('|').enumerate();
    let words = pieces.flat_map(|(nth, piece)| {
        piece.split(move |c: char| nth % 2 == 0 && matches!(c, ' ' | '(' | ')' | '\n'))
    });
    words.filter(|word| !word.is_empty())
}

/// What stands for `shape-of` or `access-of` on these fields, whose rows are written as their numbers alone.
pub fn written_form(name: &str, fields: &[&str]) -> Option<String> {
    match (name, fields) {
        ("shape-of", sizes) => {
            let sizes = sizes.iter().map(|size| format!("(shape-of-1 {size})"));
            let shape = sizes.reduce(|first, last| format!("(shape-concat {first} {last})"));
            Some(shape.unwrap_or("scalar".into()))
        }
        ("access-of", [source, shape, numbers @ ..]) => {
            let empty = format!("(access-with-no-rows {source} {shape})");
            Some(numbers.iter().fold(empty, |rows, it| format!("(with-number {rows} {it})")))
        }
        _ => None,
    }
}

/// A formula, taken as `(each BINDERS (=> GIVEN CLAIM) PATTERN ...)`. Any part but the claim may be missing.
pub struct Parts<'a> {
    pub binders: &'a [Sexp],
    pub given: Option<&'a Sexp>,
    pub claim: &'a Sexp,
    pub patterns: &'a [Sexp],
}

impl<'a> Parts<'a> {
    pub fn of(formula: &'a Sexp) -> Self {
        let (binders, body, patterns) = match formula.items() {
            [head, list, body, patterns @ ..] if head.word() == "each" => {
                (list.items(), body, patterns)
            }
            _ => (&[][..], formula, &[][..]),
        };
        match body.items() {
            [head, given, claim] if head.word() == "=>" => {
                Self { binders, given: Some(given), claim, patterns }
            }
            _ => Self { binders, given: None, claim: body, patterns },
        }
    }
}

/// Each method gives `None` for what is malformed, or names a variable that the rule lacks.
#[derive(Default)]
pub struct Writer {
    /// The strings that it has met, without their quotes.
    pub texts: IndexSet<String>,
    /// What each `?name` stands for.
    pub variables: FxHashMap<String, String>,
}

impl Writer {
    pub fn write(&mut self, expr: &Sexp) -> Option<String> {
        let word = expr.word();
        Some(match expr.items() {
            [] if word.starts_with('"') => {
                self.texts.insert(word.trim_matches('"').into());
                symbol("text", word.trim_matches('"'))
            }
            [] if let Some(name) = word.strip_prefix('?') => self.variables.get(name)?.clone(),
            [] if let Some(name) = word.strip_prefix('@') => symbol("term", name),
            [] => expr.to_string(),
            [head, list, body, patterns @ ..] if ["each", "some"].contains(&head.word()) => {
                let (variables, guard) = self.binders(list.items())?;
                let variables: String =
                    variables.iter().map(|(name, sort)| format!("({name} {sort})")).collect();
                let (quantifier, link) =
                    if head.word() == "each" { ("forall", "=>") } else { ("exists", "and") };
                let mut body = format!("({link} {guard} {})", self.write(body)?);
                if !patterns.is_empty() {
                    body =
                        format!("(! {body} :pattern {})", self.all(patterns)?.join(" :pattern "));
                }
                format!("({quantifier} ({variables}) {body})")
            }
            items => {
                let all = self.all(items)?;
                let fields = Vec::from_iter(all[1..].iter().map(String::as_str));
                written_form(&all[0], &fields).unwrap_or_else(|| format!("({})", all.join(" ")))
            }
        })
    }

    pub fn all(&mut self, exprs: &[Sexp]) -> Option<Vec<String>> {
        exprs.iter().map(|expr| self.write(expr)).collect()
    }

    /// The variables of `each` or `some` with their sorts, and the conditions on them.
    pub fn binders<'a>(&mut self, list: &'a [Sexp]) -> Option<(Vec<(&'a str, &'a str)>, String)> {
        let (mut variables, mut guards) = (vec![], String::new());
        for binder in list {
            let (name, sort, guard) = match binder.items() {
                [] => (binder, "Env", String::new()),
                [name, sort] => (name, sort.word(), String::new()),
                [name, how, rest @ ..] => match (how.word(), &self.all(rest)?[..]) {
                    ("in", [range]) => (name, "Point", format!(" (in {range} {name})")),
                    ("below", [end]) => (name, "Int", format!(" (<= 0 {name}) (< {name} {end})")),
                    ("of", [ty]) => (name, "Cell", format!(" (is-of {ty} {name})")),
                    ("among", texts) => {
                        let cases = texts.iter().map(|text| format!(" (= {name} {text})"));
                        (name, "Text", format!(" (or false{})", cases.collect::<String>()))
                    }
                    _ => return None,
                },
                _ => return None,
            };
            variables.push((name.word(), sort));
            guards += &guard;
        }
        Some((variables, format!("(and true{guards})")))
    }
}
