//! Constant tensors as text: `dense`, `sparse` and `dense_resource`.

use super::attrs::{Name, Scalar};
use super::blobs::Hex;
use super::cursor::{Cursor, Lists};
use super::reader::Reader;
use crate::Result;
use crate::ir::{Attr, Elements, Spelling, Type, stride};
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// Larger constants are printed in hexadecimal, as MLIR prints them.
const MAX_LISTED: usize = 100;
/// A larger `sparse` constant is kept only as text.
const MAX_SPARSE_BYTES: usize = 1 << 26;

impl<'a> Reader<'a> {
    /// Skips `<...>`, which can be read only once the type after it is known.
    pub fn elements_body(&mut self) -> Result<Cursor<'a>> {
        let body = **self;
        self.expect("<")?;
        while !self.eat(">") {
            match self.rest().find(['"', '>', '/']) {
                None => return Err(body.error("this bracket is never closed")),
                Some(0) if self.sees("\"") => self.raw_string()?,
                Some(length) => self.take(length.max(1)),
            };
        }
        Ok(body)
    }

    pub fn elements(&mut self, keyword: &str, body: Cursor<'a>, ty: Type) -> Result<Attr> {
        let count = ty.static_count().filter(|_| ty.is_ranked()).ok_or_else(|| {
            body.error(format!("a constant's type needs a static shape, which {ty} lacks"))
        })? as usize;
        let after = std::mem::replace(&mut **self, body);
        let elements = match keyword {
            "dense_resource" => self.resource(ty, count)?,
            _ if !is_decoded(ty.element()) => None,
            "dense" => Some(self.angled(|r| r.dense(ty, count))?),
            _ => self.sparse(ty, count)?,
        };
        **self = body;
        let attr = match elements {
            Some(elements) => Attr::Elements(elements),
            None => Attr::Opaque(format!("{keyword}{} : {ty}", self.bracketed()?)),
        };
        **self = after;
        Ok(attr)
    }

    fn dense(&mut self, ty: Type, count: usize) -> Result<Elements> {
        let mut data = vec![];
        if self.sees("\"") {
            data = self.dense_hex(ty.element(), count)?;
        } else if count > 0 || !self.sees(">") {
            let (start, shape) = (self.position(), if self.sees("[") { ty.shape() } else { &[] });
            if self.sees("(") && !ty.element().is_complex() {
                self.numbers(ty.element(), &mut data)?;
                let found = data.len() / stride(ty);
                if found != count {
                    return Err(self.error_from(start, format!("{found} numbers do not fit {ty}")));
                }
            } else {
                self.dense_list(ty, shape, &mut data)?;
            }
        }
        data.shrink_to_fit();
        Ok(Elements::new(ty, data).compacted())
    }

    fn dense_list(&mut self, ty: Type, shape: &[Option<i64>], data: &mut Vec<u8>) -> Result<()> {
        let (start, length) = (self.position(), data.len());
        let Some((&size, inner)) = shape.split_first() else {
            self.numbers(ty.element().part(), data)?;
            return match data.len() - length == stride(ty) {
                true => Ok(()),
                false => Err(self.error_from(start, format!("this is not one {}", ty.element()))),
            };
        };
        let found = self.list("[]", |r| r.dense_list(ty, inner, data))?.len();
        if size != Some(found as i64) {
            return Err(self.error_from(start, format!("a list of {found} does not fit {ty}")));
        }
        Ok(())
    }

    /// A number, or several in parentheses, which only group them.
    fn numbers(&mut self, ty: Type, data: &mut Vec<u8>) -> Result<()> {
        if self.sees("(") {
            return self.nested(|r| r.list("()", |r| r.numbers(ty, data)).map(drop));
        }
        let bits = self.scalar(ty)? as u128;
        let mask = u128::MAX >> (128 - ty.width().unwrap_or(128));
        data.extend(&(bits & mask).to_le_bytes()[..stride(ty)]);
        Ok(())
    }

    fn dense_hex(&mut self, element: Type, count: usize) -> Result<Vec<u8>> {
        let before = **self;
        let data = self.hex_string()?;
        let width = element.part().width().unwrap_or(8) as usize * element.parts();
        let (stored, stride) = (width.div_ceil(8), stride(element));
        if width == 1 && data.len() == count.div_ceil(8) {
            return Ok((0..count).map(|bit| data[bit / 8] >> (bit % 8) & 1).collect());
        }
        if data.len() != stored && Some(data.len()) != count.checked_mul(stored) {
            let message = format!("{} bytes do not make {count} of {element}", data.len());
            return Err(before.error(message));
        }
        if width == 8 * stride {
            return Ok(data);
        }
        let widen = |bytes: &[u8]| (from_le(bytes) & (u128::MAX >> (128 - width))).to_le_bytes();
        Ok(data.chunks(stored).flat_map(|bytes| widen(bytes).into_iter().take(stride)).collect())
    }

    fn sparse(&mut self, ty: Type, count: usize) -> Result<Option<Elements>> {
        let (body, stride) = (**self, stride(ty));
        let text = format!("sparse{}", self.bracketed()?);
        if count.saturating_mul(stride) > MAX_SPARSE_BYTES {
            return Ok(None);
        }
        **self = body;
        self.expect("<")?;
        let mut data = vec![0; count * stride];
        if !self.sees(">") {
            let positions = match self.sees("[") {
                true => self.list("[]", |r| r.sparse_position(ty))?,
                false => vec![self.sparse_position(ty)?],
            };
            self.expect(",")?;
            let listed = Type::tensor(&[Some(positions.len() as i64)], ty.element());
            let values = self.dense(listed, positions.len())?;
            for (position, value) in positions.iter().zip(values.data.chunks(stride).cycle()) {
                data[position * stride..][..stride].copy_from_slice(value);
            }
        }
        self.expect(">")?;
        let spelling = Some(Arc::new(Spelling::Sparse { text, ty }));
        Ok(Some(Elements { spelling, ..Elements::new(ty, data) }))
    }

    /// The row-major position of a list of indices, or of one index that stands for them all.
    fn sparse_position(&mut self, ty: Type) -> Result<usize> {
        let start = self.position();
        let indices: Vec<i64> = match self.sees("[") {
            true => self.list("[]", |r| r.integer())?,
            false => vec![self.integer()?; ty.rank()],
        };
        let step = |position, (&index, &size): (&i64, &Option<i64>)| {
            (0..size?).contains(&index).then_some(position * size? + index)
        };
        let position = indices.iter().zip(ty.shape()).try_fold(0, step);
        let position = position.filter(|_| indices.len() == ty.rank()).map(|at| at as usize);
        position.ok_or_else(|| self.error_from(start, format!("this index lies outside {ty}")))
    }

    /// `None` if the file has no such blob, as when weights were elided.
    fn resource(&mut self, ty: Type, count: usize) -> Result<Option<Elements>> {
        let before = **self;
        let name = self.angled(|r| r.name("a resource's name"))?;
        let Some((alignment, data)) = self.blob(&name)? else { return Ok(None) };
        if ty.element().bytes().is_some() && Some(data.len()) != count.checked_mul(stride(ty)) {
            return Err(before.error(format!("the {} bytes of `{name}` are no {ty}", data.len())));
        }
        let spelling = Some(Arc::new(Spelling::Resource { name, alignment }));
        Ok(Some(Elements { ty, data, spelling }))
    }
}

fn is_decoded(element: Type) -> bool {
    matches!(element.part().width(), Some(1..=128))
        && (fills_bytes(element) || !element.is_complex())
}

fn fills_bytes(element: Type) -> bool {
    element.part().width() == Some(8 * stride(element.part()) as u32)
}

fn from_le(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

fn write_list(f: &mut Formatter, data: &[u8], shape: &[Option<i64>], ty: Type) -> fmt::Result {
    let Some((size, inner)) = shape.split_first() else {
        let number = |bytes| Scalar(from_le(bytes) as i128, ty.part());
        let (re, im) = data.split_at(data.len() / 2);
        return if ty.is_complex() {
            write!(f, "({},{})", number(re), number(im))
        } else {
            number(data).fmt(f)
        };
    };
    let row = data.len() / size.unwrap_or(1).max(1) as usize;
    for (position, row) in data.chunks(row.max(1)).enumerate() {
        f.write_str(if position == 0 { "[" } else { ", " })?;
        write_list(f, row, inner, ty)?;
    }
    f.write_str("]")
}

/// The constant without its type.
impl Display for Elements {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (element, stride) = (self.ty.element(), stride(self.ty));
        match self.spelling.as_deref() {
            Some(Spelling::Sparse { text, ty }) if *ty == self.ty => return f.write_str(text),
            Some(Spelling::Resource { name, .. }) => {
                return write!(f, "dense_resource<{}>", Name(name));
            }
            _ => f.write_str("dense<")?,
        }
        if self.data.len() > MAX_LISTED * stride && fills_bytes(element) {
            write!(f, "\"0x{}\"", Hex(&self.data))?;
        } else if !self.data.is_empty() {
            write_list(
                f,
                &self.data,
                if self.is_splat() { &[] } else { self.ty.shape() },
                element,
            )?;
        }
        f.write_str(">")
    }
}
