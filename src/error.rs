//! The one error type: a cause, and where in the input it lies.

use crate::ir::Span;

/// Why an input, an argument or the environment was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    span: Option<Span>,
}

/// The result of anything that can refuse its input.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None }
    }

    pub(crate) fn at(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: Some(span) }
    }

    /// Quotes the source line, so that the error can be shown without the source at hand.
    pub(crate) fn located_in(self, name: &str, text: &str) -> Self {
        use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
        let Some(span) = self.span else { return self };
        let start = text.floor_char_boundary(span.start as usize);
        let end = text.floor_char_boundary(span.end as usize).max(start);
        let end = text[start..end].find('\n').map_or(end, |newline| start + newline);
        let snippet =
            Snippet::source(text).path(name).annotation(AnnotationKind::Primary.span(start..end));
        let report = [Level::ERROR.no_name().primary_title(&self.message).element(snippet)];
        Self::new(Renderer::plain().render(&report))
    }
}
