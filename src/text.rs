//! What all readers of text share.

use std::borrow::Cow;

/// A range of bytes in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The part of it that messages underline.
    pub fn first_line(self, text: &str) -> std::ops::Range<usize> {
        let start = text.floor_char_boundary(self.start as usize);
        let end = text.floor_char_boundary(self.end as usize).max(start);
        start..text[start..end].find('\n').map_or(end, |newline| start + newline)
    }
}

/// Without the byte-order mark that some editors save.
pub fn without_mark(text: &str) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(text.as_bytes()).0
}
