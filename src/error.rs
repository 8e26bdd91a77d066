//! The one error type: a cause, and where in the input it lies.

use crate::text::Span;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

/// The bytes of a span, and on either side of it, that are rendered. One line may hold a model's weights.
const MOST_QUOTED: usize = 1000;

/// Why an input, an argument or the environment was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    span: Option<Span>,
    /// A second place that the cause involves, and its part in it.
    note: Option<Box<(Span, String)>>,
    /// The file and the line of the span, once the message quotes them.
    place: Option<Box<(String, usize)>>,
    /// Nothing is known to be wrong with the program: it met a limit, or cannot be run.
    pub(crate) undecided: bool,
}

/// The result of anything that can refuse its input.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The name of the file that the error points into, and the line there, counted from 1.
    pub fn place(&self) -> Option<(&str, usize)> {
        self.place.as_deref().map(|(name, line)| (&**name, *line))
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, note: None, place: None, undecided: false }
    }

    pub(crate) fn undecided(message: impl Into<String>) -> Self {
        Self { undecided: true, ..Self::new(message) }
    }

    pub(crate) fn at(span: Span, message: impl Into<String>) -> Self {
        Self::new(message).or_at(span)
    }

    /// Gives the error a place, unless it has one.
    pub(crate) fn or_at(self, span: Span) -> Self {
        Self { span: self.span.or(Some(span)), ..self }
    }

    pub(crate) fn with_note(self, span: Span, label: impl Into<String>) -> Self {
        Self { note: Some(Box::new((span, label.into()))), ..self }
    }

    pub(crate) fn explained(self, context: &str) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// Quotes the source line, so that the error can be shown without the source at hand.
    pub(crate) fn located_in(self, name: &str, text: &str) -> Self {
        let Some(span) = self.span.map(|span| quoted(span, text)) else { return self };
        let note = self.note.as_deref().map(|(span, label)| (quoted(*span, text), label));
        let other = note.as_ref().map_or(&span, |(span, _)| span);
        let (first, last) = (span.start.min(other.start), span.end.max(other.end));
        let line_of = |at: usize| 1 + text[..at].matches('\n').count();
        let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let from =
            line_start(first).max(text.floor_char_boundary(first.saturating_sub(MOST_QUOTED)));
        let excerpt = &text[from..text.floor_char_boundary(last + MOST_QUOTED)];
        let mark =
            |kind: AnnotationKind, at: &Range<usize>| kind.span(at.start - from..at.end - from);
        let snippet = Snippet::source(excerpt)
            .line_start(line_of(from))
            .annotation(mark(AnnotationKind::Primary, &span))
            .annotations(
                note.iter().map(|(at, label)| mark(AnnotationKind::Context, at).label(*label)),
            );
        let report =
            Level::ERROR.no_name().primary_title(&self.message).element(snippet.path(name));
        // The renderer counts columns from where the excerpt starts.
        let (line, start) = (line_of(span.start), line_start(span.start));
        let heading = |from: usize| {
            format!("--> {name}:{line}:{}\n", 1 + text[from..span.start].chars().count())
        };
        let rendered = Renderer::plain().render(&[report]);
        let message = rendered.replacen(&heading(start.max(from)), &heading(start), 1);
        let place = Some(Box::new((name.into(), line)));
        Self { place, undecided: self.undecided, ..Self::new(message) }
    }
}

fn quoted(span: Span, text: &str) -> Range<usize> {
    let Range { start, end } = span.first_line(text);
    start..end.min(text.floor_char_boundary(start + MOST_QUOTED))
}
