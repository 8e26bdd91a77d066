//! Aliases (`#map = ...`, `!ty = ...`), and the text of what is kept as it is spelled.

use super::MAX_NESTING;
use super::cursor::Cursor;
use super::reader::Reader;
use crate::Result;
use crate::ir::Attr;
use rustc_hash::FxHashMap;

/// Aliases of aliases can double at every step, so together they may expand to only so many
/// times the size of the file, with an allowance for small files.
const MAX_EXPANSION: usize = 32;
const ALLOWANCE: usize = 1 << 22;

#[derive(Default)]
pub struct Aliases<'a> {
    /// Keys keep their sigil. A type alias holds `Attr::Type`.
    defined: FxHashMap<&'a str, Alias>,
    /// Read only where one is an attribute, as those that trail ops are dropped.
    locations: FxHashMap<&'a str, Cursor<'a>>,
    is_skipping: bool,
    /// The bytes that their uses have stood for so far.
    expansion: usize,
}

struct Alias {
    value: Attr,
    bytes: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn alias_definition(&mut self) -> Result<()> {
        let start = self.position();
        let sigil = if self.sees("!") { '!' } else { '#' };
        let name = self.prefixed(sigil, "an alias")?;
        self.expect("=")?;
        if self.sees("loc") {
            self.aliases.locations.insert(name, **self);
            return self.location();
        }
        let expansion = self.aliases.expansion;
        self.deepest = 0;
        let value = if sigil == '!' { Attr::Type(self.ty()?) } else { self.attr()? };
        let bytes =
            self.aliases.expansion - expansion + (self.span_from(start).end as usize - start);
        match self.aliases.defined.insert(name, Alias { value, bytes, depth: self.deepest }) {
            Some(_) => Err(self.error_from(start, format!("`{name}` is defined twice"))),
            None => Ok(()),
        }
    }

    fn expand(&mut self, name: &str) -> Result<Option<Attr>> {
        let (value, bytes) =
            match (self.aliases.defined.get(name), self.aliases.locations.get(name)) {
                _ if self.aliases.is_skipping => return Ok(None),
                (Some(alias), _) if self.depth + alias.depth > MAX_NESTING => {
                    return Err(self.too_deep());
                }
                (Some(alias), _) => {
                    self.deepest = self.deepest.max(self.depth + alias.depth);
                    (alias.value.clone(), alias.bytes)
                }
                (_, Some(&definition)) => {
                    let resume = std::mem::replace(&mut **self, definition);
                    let value = self.attr()?;
                    let end = std::mem::replace(&mut **self, resume).position();
                    (value, end - definition.position())
                }
                _ => return Ok(None),
            };
        self.aliases.expansion += bytes;
        if self.aliases.expansion > ALLOWANCE + MAX_EXPANSION * self.text().len() {
            let message = format!("the aliases expand to more than {MAX_EXPANSION} times the file");
            return Err(self.error(message));
        }
        Ok(Some(value))
    }

    /// What an alias stands for, or else a dialect's attribute or type as `Attr::Opaque`.
    pub fn alias_or_opaque(&mut self, sigil: char) -> Result<Attr> {
        let start = self.position();
        let name = self.prefixed(sigil, "a name")?;
        if self.sees("<") && !self.follows_space() {
            let text = format!("{name}{}", self.bracketed()?);
            if text.contains("dense_resource<") && !text.contains("<__elided__>") {
                return Err(
                    self.error_from(start, "a blob cannot be kept inside a dialect's attribute")
                );
            }
            return Ok(Attr::Opaque(text));
        }
        match self.expand(name)? {
            Some(value) => Ok(value),
            None if name.contains('.') => Ok(Attr::Opaque(name.into())),
            None => Err(self.error_from(start, format!("the alias `{name}` is not defined"))),
        }
    }

    /// The text from a bracket to its partner, with aliases expanded and spacing made regular.
    pub fn bracketed(&mut self) -> Result<String> {
        let (opening, mut text, mut open) = (**self, String::new(), vec![]);
        if !self.rest().starts_with(['<', '(', '[', '{']) {
            return Err(self.expected("`<`"));
        }
        loop {
            let Some(next) = self.rest().chars().next() else {
                return Err(opening.error("this bracket is never closed"));
            };
            if self.follows_space() && !text.is_empty() && !text.ends_with('<') && next != '>' {
                text.push(' ');
            }
            let mut ahead = **self;
            if matches!(next, '#' | '!')
                && let Ok(name) = ahead.prefixed(next, "a name")
                && let Some(value) = self.expand(name)?
            {
                **self = ahead;
                text += &value.to_string();
                continue;
            }
            if next == '"' {
                text += &format!("\"{}\"", self.intact_string()?);
                continue;
            }
            // A comparison stands in parentheses; elsewhere `>=` closes a bracket.
            if self.sees("->") || open.last() == Some(&')') && (self.sees(">=") || self.sees("<="))
            {
                text += self.take(2);
                continue;
            }
            if let Some(kind) = "<([{".find(next) {
                open.extend(">)]}".chars().nth(kind));
            } else if ">)]}".contains(next) && open.pop() != Some(next) {
                return Err(self.error(format!("unbalanced `{next}`")));
            }
            text += self.take(next.len_utf8());
            if open.is_empty() {
                return Ok(text);
            }
        }
    }

    /// Skips a trailing `loc(...)`.
    pub fn location(&mut self) -> Result<()> {
        if self.eat("loc") {
            self.aliases.is_skipping = true;
            self.bracketed()?;
            self.aliases.is_skipping = false;
        }
        Ok(())
    }
}
