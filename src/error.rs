//! The one error type: a cause, and where in the input it lies.

use crate::ir::Span;

/// Why an input, an argument or the environment was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    span: Option<Span>,
    /// A second place that the cause involves, and its part in it.
    note: Option<Box<(Span, String)>>,
    /// Nothing is known to be wrong with the program: it met a limit, or cannot be run.
    pub(crate) undecided: bool,
}

/// The result of anything that can refuse its input.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, note: None, undecided: false }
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
        use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
        let Some(span) = self.span else { return self };
        let note = self.note.as_deref();
        let note = note
            .map(|(span, label)| AnnotationKind::Context.span(span.first_line(text)).label(label));
        let snippet = Snippet::source(text).path(name);
        let snippet = snippet
            .annotation(AnnotationKind::Primary.span(span.first_line(text)))
            .annotations(note);
        let report = [Level::ERROR.no_name().primary_title(&self.message).element(snippet)];
        Self { undecided: self.undecided, ..Self::new(Renderer::plain().render(&report)) }
    }
}
