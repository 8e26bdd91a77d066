//! Tokens. There is no separate lexer, because MLIR's depend on their context (`4x?xf32`).

use crate::ir::Span;
use crate::ir::word::{is_word, is_word_byte};
use crate::{Error, Result};

/// Always rests on the first byte of a token, or at the end of the text.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    position: usize,
    previous_end: usize,
}

fn prefix(text: &str, test: impl Fn(u8) -> bool) -> &str {
    &text[..text.bytes().position(|byte| !test(byte)).unwrap_or(text.len())]
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::at(text, text.len() - crate::text::without_mark(text).len())
    }

    pub fn at(text: &'a str, position: usize) -> Self {
        let mut cursor = Self { text, position, previous_end: position };
        cursor.take(0);
        cursor
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// Whether space or a comment stands before this token.
    pub fn follows_space(&self) -> bool {
        self.previous_end < self.position
    }

    /// Consumes `length` bytes, and the space and comments after them.
    pub fn take(&mut self, length: usize) -> &'a str {
        let token = &self.rest()[..length];
        self.position += length;
        self.previous_end = self.position;
        loop {
            self.position += prefix(self.rest(), |byte| byte.is_ascii_whitespace()).len();
            if !self.sees("//") {
                return token;
            }
            self.position += prefix(self.rest(), |byte| byte != b'\n' && byte != b'\r').len();
        }
    }

    /// From `start` to the end of the last token taken.
    pub fn span_from(&self, start: usize) -> Span {
        Span { start: start as u32, end: self.previous_end.max(start) as u32 }
    }

    pub fn error_from(&self, start: usize, message: impl Into<String>) -> Error {
        Error::at(self.span_from(start), message)
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Into<String>) -> Error {
        let Some(first) = self.rest().chars().next() else {
            return self.error_from(self.previous_end, message);
        };
        let first = first.len_utf8();
        let end = self.position + first + prefix(&self.rest()[first..], is_word_byte).len();
        Error::at(Span { start: self.position as u32, end: end as u32 }, message)
    }

    pub fn expected(&self, what: &str) -> Error {
        let ending = match self.rest().chars().next() {
            None => ", but the input ends".into(),
            Some(odd) if !odd.is_ascii_graphic() => {
                format!(", not the character U+{:04X}", u32::from(odd))
            }
            Some(_) => String::new(),
        };
        self.error(format!("expected {what}{ending}"))
    }

    /// Whether this punctuation, or this whole word, comes next.
    pub fn sees(&self, token: &str) -> bool {
        let Some(after) = self.rest().strip_prefix(token) else { return false };
        !(token.ends_with(|c: char| c.is_ascii_alphanumeric())
            && after.bytes().next().is_some_and(is_word_byte))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.sees(token) && !self.take(token.len()).is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Takes each of some tokens that are separated by spaces.
    pub fn expect_all(&mut self, tokens: &str) -> Result<()> {
        tokens.split(' ').try_for_each(|token| self.expect(token))
    }

    /// The next word; empty if something else comes next.
    pub fn peek_word(&self) -> &'a str {
        Some(prefix(self.rest(), is_word_byte)).filter(|word| is_word(word)).unwrap_or_default()
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        match self.peek_word().len() {
            0 => Err(self.expected(what)),
            length => Ok(self.take(length)),
        }
    }

    /// A name such as `%x`, `^bb1` or `#map`, with its sigil.
    pub fn prefixed(&mut self, sigil: char, what: &str) -> Result<&'a str> {
        let after = self.rest().strip_prefix(sigil).unwrap_or_default();
        let mut name = prefix(after, |byte| is_word_byte(byte) || byte == b'-');
        if after[name.len()..].starts_with('>') {
            name = name.strip_suffix('-').unwrap_or(name);
        }
        if name.is_empty() { Err(self.expected(what)) } else { Ok(self.take(1 + name.len())) }
    }

    pub fn sees_digit(&self) -> bool {
        self.rest().starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn digits(&mut self) -> &'a str {
        self.take(prefix(self.rest(), |byte| byte.is_ascii_digit()).len())
    }

    pub fn number(&mut self) -> Result<Number<'a>> {
        let start = self.position;
        let negative = self.eat("-");
        if !self.sees_digit() {
            return Err(self.expected("a number"));
        }
        let rest = self.rest();
        let digits_at = |at: usize| prefix(&rest[at..], |byte| byte.is_ascii_digit()).len();
        let hex = prefix(rest.strip_prefix("0x").unwrap_or_default(), |b| b.is_ascii_hexdigit());
        let mut length = if hex.is_empty() { digits_at(0) } else { 2 + hex.len() };
        if hex.is_empty() && rest[length..].starts_with('.') {
            length += 1 + digits_at(length + 1);
            if let Some(exponent) = rest[length..].strip_prefix(['e', 'E']) {
                let first = length + 1 + usize::from(exponent.starts_with(['+', '-']));
                length = if digits_at(first) > 0 { first + digits_at(first) } else { length };
            }
        }
        Ok(Number { negative, digits: self.take(length), span: self.span_from(start) })
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let number = self.number()?;
        T::try_from(number.integer()?).map_err(|_| number.error("this integer is out of range"))
    }

    /// The text between a string's quotes, escapes and all.
    pub fn raw_string(&mut self) -> Result<&'a str> {
        let body = self.rest().strip_prefix('"').ok_or_else(|| self.expected("a string"))?;
        let (bytes, mut end) = (body.as_bytes(), 0);
        // A model's weights are strings of many megabytes.
        while let Some(rest) = bytes.get(end..)
            && let Some(plain) = memchr::memchr2(b'"', b'\\', rest)
            && memchr::memchr2(b'\n', b'\r', &rest[..plain]).is_none()
        {
            end += plain;
            if bytes[end] == b'"' {
                return Ok(&self.take(end + 2)[1..=end]);
            }
            end += 2;
        }
        Err(self.error("this string never ends"))
    }

    /// The same, unless decoding the file has replaced some of the string's bytes.
    pub fn intact_string(&mut self) -> Result<&'a str> {
        let (start, text) = (self.position, self.raw_string()?);
        match text.contains(char::REPLACEMENT_CHARACTER) {
            true => {
                Err(self.error_from(start, "this string is not UTF-8; write such bytes as `\\E9`"))
            }
            false => Ok(text),
        }
    }

    pub fn string_bytes(&mut self) -> Result<Vec<u8>> {
        let start = self.position;
        let mut rest = self.intact_string()?.as_bytes();
        let mut bytes = Vec::with_capacity(rest.len());
        let unknown = || self.error_from(start, "this string has an unknown escape");
        loop {
            let (byte, length) = match rest {
                [] => return Ok(bytes),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (*byte, 2),
                [b'\\', a, b, ..] => {
                    (hex::decode_to_array::<_, 1>([*a, *b]).map_err(|_| unknown())?[0], 3)
                }
                [b'\\', ..] => return Err(unknown()),
                [byte, ..] => (*byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    pub fn string(&mut self) -> Result<String> {
        let start = self.position;
        String::from_utf8(self.string_bytes()?)
            .map_err(|_| self.error_from(start, "this string is not UTF-8"))
    }

    /// A word, or a string in its place.
    pub fn name(&mut self, what: &str) -> Result<String> {
        if self.sees("\"") { self.string() } else { self.word(what).map(String::from) }
    }

    pub fn symbol(&mut self) -> Result<String> {
        if !self.eat("@") {
            return Err(self.expected("a symbol such as `@name`"));
        }
        self.name("a symbol's name")
    }
}

/// A numeric literal, whose meaning depends on a type that comes later.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub negative: bool,
    pub digits: &'a str,
    pub span: Span,
}

impl Number<'_> {
    pub fn is_float(self) -> bool {
        self.digits.contains('.')
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::at(self.span, message)
    }

    pub fn integer(self) -> Result<i128> {
        if self.is_float() {
            return Err(self.error("expected an integer"));
        }
        let (digits, radix) = self.digits.strip_prefix("0x").map_or((self.digits, 10), |d| (d, 16));
        let value = u128::from_str_radix(digits, radix).ok().and_then(|size| match self.negative {
            true => 0_i128.checked_sub_unsigned(size),
            false => size.try_into().ok(),
        });
        value.ok_or_else(|| self.error("this integer is out of range"))
    }
}

/// The lists that any reader built on a cursor can read.
pub trait Lists<'a>: std::ops::DerefMut<Target = Cursor<'a>> {
    /// One item or more, separated by commas.
    fn commas<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items between a pair of brackets, such as `"()"`.
    fn list<T>(&mut self, pair: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let (open, close) = pair.split_at(1);
        self.expect(open)?;
        let items = if self.sees(close) { vec![] } else { self.commas(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    /// A list that may be left out when it is empty.
    fn optional_list<T>(
        &mut self,
        pair: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.sees(&pair[..1]) { self.list(pair, item) } else { Ok(vec![]) }
    }
}

impl<'a, T: std::ops::DerefMut<Target = Cursor<'a>>> Lists<'a> for T {}
