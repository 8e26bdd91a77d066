//! The language in which an op's custom syntax is stated.
//!
//! | piece | stands for |
//! |---|---|
//! | `%name`, `$name`, `^name` | operands, a region, a successor |
//! | `#name`, `##name` | a property, spelled as its kind says or in full |
//! | `!name`, `!(name)` | a group's types; the same, in parentheses if there are several |
//! | `!*` | all types, as a function type |
//! | `{}`, `{#}` | the attributes that stand nowhere else; only the properties among them |
//! | `?{ ... }?` | what is left out when its first variable piece is absent |
//! | `@name` | a [`Directive`] |
//!
//! Anything else stands for itself, and spaces are printed as they are written.

use super::spec::Spec;

pub enum Piece {
    Space,
    Literal(String),
    Operands(usize),
    Types(usize),
    ResultTypes(usize),
    FunctionType,
    Property { position: usize, in_full: bool },
    Region(usize),
    Successor(usize),
    Dict,
    PropertyDict,
    Optional(Vec<Piece>),
    Directive(Directive),
}

/// Irregular syntax, which has a reader and a printer of its own.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Directive {
    AffineFor,
    AffineParallel,
    Arguments,
    Constant,
    DmaOperands,
    DmaTypes,
    Execute,
    For,
    Forall,
    IndexCases,
    InitialValue,
    Launch,
    LoopNest,
    MapOperands,
    Masked,
    Parallel,
    Payload,
    SelectTypes,
    SetOperands,
    Signature,
    Subscripts,
    SwitchCases,
    While,
}

fn eat(text: &mut &str, token: &str) -> bool {
    text.strip_prefix(token).map(|rest| *text = rest).is_some()
}

fn word<'a>(text: &mut &'a str) -> &'a str {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    let (word, rest) = text.split_at(end);
    *text = rest;
    word
}

fn find<'a>(mut names: impl Iterator<Item = &'a String>, text: &mut &str) -> usize {
    let wanted = word(text);
    names.position(|name| name == wanted).expect(wanted)
}

pub fn parse(spec: &Spec, text: &mut &str) -> Vec<Piece> {
    let mut pieces = vec![];
    while !text.is_empty() && !eat(text, "}?") {
        let long = ["?{", "{}", "{#}", "!*", "!(", "##", "->"].into_iter().find(|t| eat(text, t));
        let token = long.or_else(|| Some(word(text)).filter(|word| !word.is_empty()));
        let token = token.unwrap_or_else(|| {
            let (first, rest) = text.split_at(1);
            *text = rest;
            first
        });
        pieces.push(match token {
            " " => Piece::Space,
            "?{" => Piece::Optional(parse(spec, text)),
            "{}" => Piece::Dict,
            "{#}" => Piece::PropertyDict,
            "!*" => Piece::FunctionType,
            "!(" => {
                let group = spec.group(word(text));
                eat(text, ")");
                Piece::ResultTypes(group)
            }
            "!" => Piece::Types(spec.group(word(text))),
            "%" => Piece::Operands(spec.group(word(text))),
            "#" | "##" => Piece::Property {
                position: find(spec.properties.iter().map(|property| &property.name), text),
                in_full: token == "##",
            },
            "$" => Piece::Region(find(spec.regions.iter().map(|region| &region.name), text)),
            "^" => Piece::Successor(find(spec.successors.iter().map(|(name, _)| name), text)),
            "@" => Piece::Directive(word(text).parse().expect("a directive")),
            literal => Piece::Literal(literal.into()),
        });
    }
    pieces
}
