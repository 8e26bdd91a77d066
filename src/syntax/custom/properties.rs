//! How a property is spelled inside a form.

use crate::Result;
use crate::ir::spec::Kind;
use crate::ir::{Attr, Type};
use crate::syntax::Commas;
use crate::syntax::attrs::Name;
use crate::syntax::cursor::Lists;
use crate::syntax::reader::Reader;
use std::fmt::{self, Display, Formatter};

impl Reader<'_> {
    pub fn property(&mut self, kind: &Kind) -> Result<Attr> {
        let ty = Type::int(match kind {
            Kind::Bool => 1,
            Kind::I32 | Kind::I32s => 32,
            _ => 64,
        });
        Ok(match kind {
            Kind::Unit | Kind::Promise => Attr::Unit,
            Kind::Bool | Kind::I32 | Kind::I64 => Attr::Int(self.scalar(ty)?, ty),
            Kind::Index => Attr::Int(self.scalar(Type::index())?, Type::index()),
            Kind::I32s | Kind::I64s => {
                Attr::Ints(self.list("[]", |r| Ok(r.scalar(ty)? as i64))?, ty)
            }
            Kind::String => Attr::String(self.string()?),
            Kind::Name => Attr::String(self.symbol()?),
            Kind::Visibility => Attr::String(self.word("a visibility")?.into()),
            Kind::Type => Attr::Type(self.ty()?),
            Kind::Map => Attr::Map(self.affine_map()?),
            Kind::Enum(prefix, _) | Kind::Flags(prefix, _) if !self.sees("#") => {
                let words = self.angled(|r| r.commas(|r| r.word("a keyword")))?;
                Attr::Opaque(format!("#{prefix}<{}>", words.join(",")))
            }
            Kind::Keyword(prefix) => {
                Attr::Opaque(format!("#{prefix} {}>", self.word("a keyword")?))
            }
            Kind::Cases(width, words) => {
                let unknown = self.expected(&format!("one of {}", Commas(words)));
                let word = self.name("a keyword").ok();
                let case =
                    words.iter().position(|case| Some(case) == word.as_ref()).ok_or(unknown)?;
                Attr::Int(case as i128, Type::int(*width))
            }
            _ => self.attr()?,
        })
    }
}

/// The inverse of `Reader::property`, for a value of that kind.
pub struct Spelled<'a>(pub &'a Kind, pub &'a Attr);

impl Display for Spelled<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let parameters = self.1.parameters().unwrap_or_default();
        match (self.0, self.1) {
            (Kind::Unit, _) => Ok(()),
            (Kind::I32 | Kind::I64 | Kind::Index, Attr::Int(value, _)) => value.fmt(f),
            (Kind::I32s | Kind::I64s, Attr::Ints(values, _)) => write!(f, "[{}]", Commas(values)),
            (Kind::Name, Attr::String(name)) => write!(f, "@{}", Name(name)),
            (Kind::Visibility, Attr::String(word)) => f.write_str(word),
            (Kind::Map, Attr::Map(map)) => map.fmt(f),
            (Kind::Enum(..) | Kind::Flags(..), _) => write!(f, "<{parameters}>"),
            (Kind::Keyword(_), _) => f.write_str(parameters.rsplit(' ').next().unwrap_or_default()),
            (Kind::Cases(_, words), Attr::Int(case, _)) => f.write_str(&words[*case as usize]),
            (_, value) => value.fmt(f),
        }
    }
}
