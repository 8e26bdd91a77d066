//! Attributes as text.

use super::Commas;
use super::cursor::{Lists, Number};
use super::reader::Reader;
use super::types::Size;
use crate::Result;
use crate::ir::word::is_word;
use crate::ir::{Attr, Attrs, Dim, FloatKind, Signedness, Strided, Type, TypeKind};
use std::fmt::{self, Display, Formatter, Write};

/// The low `width` bits as a number, as `Attr::Int` holds it.
pub fn extend(bits: i128, ty: Type) -> i128 {
    let unused = 128 - ty.width().unwrap_or(128).clamp(1, 128);
    let unsigned = matches!(ty.kind(), TypeKind::Int { signedness: Signedness::Unsigned, .. });
    match unsigned || ty == Type::int(1) {
        true => ((bits as u128) << unused >> unused) as i128,
        false => bits << unused >> unused,
    }
}

impl Number<'_> {
    /// The value of an integer, or the bits of a float, of this type.
    pub fn in_type(self, ty: Type) -> Result<i128> {
        let out_of_range = || self.error(format!("this number does not fit in {ty}"));
        if let Some(kind) = ty.float_kind() {
            if self.digits.starts_with("0x") {
                let bits = self.integer()?;
                return (bits >> kind.width() == 0).then_some(bits).ok_or_else(out_of_range);
            }
            let size = self.digits.parse::<f64>().ok().filter(|_| self.is_float());
            let size = size.ok_or_else(|| self.error("a float needs a decimal point"))?;
            return Ok(kind.to_bits(if self.negative { -size } else { size }).into());
        }
        let width = ty.width().ok_or_else(|| self.error(format!("a number cannot be a {ty}")))?;
        let value = self.integer()?;
        let fits = match ty.kind() {
            TypeKind::Int { signedness: Signedness::Signless, .. } if width < 127 => {
                (-(1 << width) / 2..1 << width).contains(&value)
            }
            _ => extend(value, ty) == value,
        };
        fits.then(|| extend(value, ty)).ok_or_else(out_of_range)
    }

    pub fn attr(self, ty: Type) -> Result<Attr> {
        Ok(match ty.kind() {
            TypeKind::Float(_) => Attr::Float(self.in_type(ty)? as u64, ty),
            TypeKind::Opaque(_) | TypeKind::Int { width: 128.., .. }
                if ty.width().is_none() || !self.is_float() && self.integer().is_err() =>
            {
                let sign = if self.negative { "-" } else { "" };
                Attr::Opaque(format!("{sign}{} : {ty}", self.digits))
            }
            _ => Attr::Int(self.in_type(ty)?, ty),
        })
    }
}

impl Reader<'_> {
    pub fn attr(&mut self) -> Result<Attr> {
        self.nested(Self::unguarded_attr)
    }

    fn unguarded_attr(&mut self) -> Result<Attr> {
        match self.rest().bytes().next() {
            Some(b'[') => Ok(Attr::Array(self.list("[]", Self::attr)?)),
            Some(b'{') => Ok(Attr::Dict(self.dict()?)),
            Some(b'"') => self.string_attr(),
            Some(b'#') => match self.alias_or_opaque('#')? {
                Attr::Opaque(text) if self.sees(":") && text.starts_with('#') => self.typed(text),
                attr => Ok(attr),
            },
            Some(b'@') => {
                let mut path = vec![self.symbol()?];
                while self.eat("::") {
                    path.push(self.symbol()?);
                }
                Ok(Attr::Symbol(path))
            }
            Some(b'-' | b'0'..=b'9') => {
                let number = self.number()?;
                number.attr(match self.eat(":") {
                    true => self.ty()?,
                    false if number.is_float() => Type::float(FloatKind::F64),
                    false => Type::int(64),
                })
            }
            _ if self.sees_type() => Ok(Attr::Type(self.ty()?)),
            _ => self.keyword_attr(),
        }
    }

    fn keyword_attr(&mut self) -> Result<Attr> {
        let before = **self;
        Ok(match self.word("an attribute")? {
            "unit" => Attr::Unit,
            word @ ("true" | "false") => Attr::bool(word == "true"),
            "affine_map" => Attr::Map(self.angled(Self::affine_map)?),
            "affine_set" => Attr::Set(self.angled(Self::affine_set)?),
            "strided" => Attr::Strided(self.angled(Self::strided)?),
            "array" => self.dense_array()?,
            word @ ("dense" | "dense_resource" | "sparse") => {
                let body = self.elements_body()?;
                let ty = self.colon_type()?;
                self.elements(word, body, ty)?
            }
            "loc" => Attr::Opaque(format!("loc{}", self.bracketed()?)),
            "distinct" => {
                Attr::Opaque(format!("distinct{}{}", self.bracketed()?, self.bracketed()?))
            }
            _ => return Err(before.expected("an attribute")),
        })
    }

    fn typed(&mut self, text: String) -> Result<Attr> {
        Ok(Attr::Opaque(format!("{text} : {}", self.colon_type()?)))
    }

    fn string_attr(&mut self) -> Result<Attr> {
        let bytes = self.string_bytes()?;
        if self.sees(":") {
            return self.typed(Quoted(&bytes).to_string());
        }
        let opaque = |error: std::string::FromUtf8Error| Quoted(error.as_bytes()).to_string();
        Ok(String::from_utf8(bytes).map_err(opaque).map_or_else(Attr::Opaque, Attr::String))
    }

    fn stride(&mut self) -> Result<Dim> {
        (!self.eat("?")).then(|| self.integer()).transpose()
    }

    fn strided(&mut self) -> Result<Strided> {
        let strides = self.list("[]", Self::stride)?;
        if !self.eat(",") {
            return Ok(Strided { strides, offset: Some(0) });
        }
        self.expect_all("offset :")?;
        Ok(Strided { strides, offset: self.stride()? })
    }

    /// The value of an integer or the bits of a float, where `true` and `false` may stand too.
    pub fn scalar(&mut self, ty: Type) -> Result<i128> {
        if ty.width() == Some(1) && (self.sees("true") || self.sees("false")) {
            return Ok(extend((self.word("a truth value")? == "true").into(), ty));
        }
        self.number()?.in_type(ty)
    }

    fn dense_array(&mut self) -> Result<Attr> {
        let before = **self;
        self.expect("<")?;
        let ty = self.ty()?;
        if !matches!(ty.kind(), TypeKind::Int { width: ..=64, signedness: Signedness::Signless }) {
            **self = before;
            return Ok(Attr::Opaque(format!("array{}", self.bracketed()?)));
        }
        let values =
            self.eat(":").then(|| self.commas(|r| Ok(r.scalar(ty)? as i64))).transpose()?;
        self.expect(">")?;
        Ok(Attr::Ints(values.unwrap_or_default(), ty))
    }

    pub fn dict(&mut self) -> Result<Attrs> {
        let mut attrs = Attrs::new();
        self.list("{}", |r| {
            let before = **r;
            let name = r.name("an attribute's name")?;
            let value = if r.eat("=") { r.attr()? } else { Attr::Unit };
            match attrs.insert(name, value) {
                Some(_) => Err(before.error("this attribute is given twice")),
                None => Ok(()),
            }
        })?;
        Ok(attrs)
    }

    pub fn optional_dict(&mut self) -> Result<Attrs> {
        if self.sees("{") { self.dict() } else { Ok(Attrs::new()) }
    }
}

/// A string literal.
pub struct Quoted<T>(pub T);

impl<T: AsRef<[u8]>> Display for Quoted<T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_char('"')?;
        self.0.as_ref().iter().try_for_each(|&byte| match byte {
            b'\\' => f.write_str("\\\\"),
            b' '..=b'~' if byte != b'"' => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:02X}"),
        })?;
        f.write_char('"')
    }
}

/// A name, in quotes only if it needs them.
pub struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if is_word(self.0) { f.write_str(self.0) } else { Quoted(self.0).fmt(f) }
    }
}

/// An entry of a dictionary.
pub struct Entry<'a>(pub &'a str, pub &'a Attr);

impl Display for Entry<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.1 {
            Attr::Unit => Name(self.0).fmt(f),
            value => write!(f, "{} = {value}", Name(self.0)),
        }
    }
}

/// An attribute where `: i64` goes without saying.
pub struct Bare<'a>(pub &'a Attr);

impl Display for Bare<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            Attr::Int(value, ty) if *ty == Type::int(64) => value.fmt(f),
            attr => attr.fmt(f),
        }
    }
}

/// The inverse of `Reader::scalar`.
pub struct Scalar(pub i128, pub Type);

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let &Self(bits, ty) = self;
        let Some(kind) = ty.float_kind() else {
            let value = extend(bits, ty);
            return if ty == Type::int(1) { (value != 0).fmt(f) } else { value.fmt(f) };
        };
        let value = kind.value_of(bits as u64);
        if !value.is_finite() {
            return write!(f, "0x{bits:X}");
        }
        let exact = |text: &String| text.parse().is_ok_and(|v| kind.to_bits(v) == bits as u64);
        let short = (6..16).map(|digits| format!("{value:.digits$e}")).find(exact);
        let text = short.unwrap_or_else(|| format!("{value:.16e}"));
        let (mantissa, exponent) = text.split_once('e').ok_or(fmt::Error)?;
        write!(f, "{mantissa}e{:+03}", exponent.parse::<i32>().map_err(|_| fmt::Error)?)
    }
}

impl Display for Attr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("unit"),
            Self::Int(value, ty) if *ty == Type::int(1) => Scalar(*value, *ty).fmt(f),
            Self::Int(value, ty) => write!(f, "{} : {ty}", Scalar(*value, *ty)),
            Self::Float(bits, ty) => write!(f, "{} : {ty}", Scalar((*bits).into(), *ty)),
            Self::String(text) => Quoted(text).fmt(f),
            Self::Type(ty) => ty.fmt(f),
            Self::Array(items) => write!(f, "[{}]", Commas(items.iter().map(Bare))),
            Self::Dict(attrs) => {
                write!(f, "{{{}}}", Commas(attrs.iter().map(|(name, value)| Entry(name, value))))
            }
            Self::Ints(values, ty) if values.is_empty() => write!(f, "array<{ty}>"),
            Self::Ints(values, ty) => {
                write!(f, "array<{ty}: {}>", Commas(values.iter().map(|&v| Scalar(v.into(), *ty))))
            }
            Self::Elements(elements) => write!(f, "{elements} : {}", elements.ty),
            Self::Map(map) => write!(f, "affine_map<{map}>"),
            Self::Set(set) => write!(f, "affine_set<{set}>"),
            Self::Strided(Strided { strides, offset }) => {
                write!(f, "strided<[{}]", Commas(strides.iter().copied().map(Size)))?;
                if *offset != Some(0) {
                    write!(f, ", offset: {}", Size(*offset))?;
                }
                f.write_str(">")
            }
            Self::Symbol(path) => path.iter().enumerate().try_for_each(|(depth, name)| {
                write!(f, "{}@{}", if depth == 0 { "" } else { "::" }, Name(name))
            }),
            Self::Opaque(text) => f.write_str(text),
        }
    }
}
