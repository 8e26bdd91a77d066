//! Spells users' text in C, where it must stay text.

/// C's and C++'s keywords that could be a function's name.
const KEYWORDS: &str = "alignas alignof and asm auto bitand bitor bool break case catch char class compl \
    concept const constexpr continue default delete do double else enum explicit export extern false float \
    for friend goto if inline int long mutable namespace new not nullptr operator or private protected \
    public register requires restrict return short signed sizeof static struct switch template this throw \
    true try typedef typeid typename typeof union unsigned using virtual void volatile while xor";

/// With `_` for whatever C does not allow inside a name.
pub fn identifier(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// The same for a name that stands alone, with no prefix.
pub fn whole_identifier(name: &str) -> String {
    let name = identifier(name);
    let is_taken = KEYWORDS.split(' ').any(|keyword| keyword == name);
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    if is_taken || !starts_well { format!("_{name}") } else { name }
}

/// Nothing that is left can end a comment, continue a line or form a trigraph.
pub fn in_comment(text: &str) -> String {
    let is_safe = |byte: u8| (byte == b' ' || byte.is_ascii_graphic()) && !b"*/\\".contains(&byte);
    let spell =
        |byte| if is_safe(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") };
    text.bytes().map(spell).collect::<String>().replace("??", "?\\3F")
}

/// A format for `printf` that prints the text.
pub fn format_literal(text: &str) -> String {
    let spell = |byte: u8| match byte {
        b'%' => "%%".into(),
        _ if byte.is_ascii_alphanumeric() || byte == b' ' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(spell).collect::<String>())
}

/// The parameters of a function.
pub fn parameter_list(parameters: &[String]) -> String {
    if parameters.is_empty() { "void".into() } else { parameters.join(", ") }
}
