//! Raw data as text: hexadecimal strings, and the section `{-# ... #-}` that holds named blobs.

use super::attrs::Name;
use super::cursor::{Cursor, Lists};
use super::reader::Reader;
use crate::Result;
use crate::ir::{Attr, Op, Spelling};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// An alignment and the data.
pub type Blob = (u32, Arc<Vec<u8>>);
pub type Blobs = FxHashMap<String, Blob>;

impl Reader<'_> {
    pub fn hex_string(&mut self) -> Result<Vec<u8>> {
        let before = **self;
        let digits = self.raw_string()?.strip_prefix("0x");
        let digits = digits.ok_or_else(|| before.expected("a string that starts with `0x`"))?;
        let mut data = vec![0; digits.len() / 2];
        hex::decode_to_slice(digits, &mut data)
            .map_err(|_| before.expected("pairs of hexadecimal digits"))?;
        Ok(data)
    }

    /// The blobs stand after their uses, so the first call reads ahead and leaves the cursor there.
    pub fn blob(&mut self, name: &str) -> Result<Option<Blob>> {
        if self.blobs.is_none() {
            self.blobs = Some(self.all_blobs()?);
        }
        Ok(self.blobs.as_ref().and_then(|blobs| blobs.get(name)).cloned())
    }

    /// Goes through the whole text, since `{-#` opens no section in a string, a comment or braces.
    fn all_blobs(&mut self) -> Result<Blobs> {
        **self = Cursor::new(self.text());
        let (mut blobs, mut open_braces) = (Blobs::default(), 0_usize);
        while let Some(distance) = self.rest().find(['"', '/', '{', '}']) {
            if distance > 0 {
                self.take(distance);
            } else if self.sees("\"") {
                self.raw_string()?;
            } else if open_braces == 0 && self.sees("{-#") {
                blobs.extend(self.resources(true)?);
            } else {
                match self.take(1) {
                    "{" => open_braces += 1,
                    "}" => open_braces = open_braces.saturating_sub(1),
                    _ => {}
                }
            }
        }
        Ok(blobs)
    }

    /// Reads `{-# ... #-}`, and gives the builtin dialect's blobs if asked to `decode` them.
    pub fn resources(&mut self, decode: bool) -> Result<Blobs> {
        let mut blobs = Blobs::default();
        let key = |r: &mut Self| r.name("a key").and_then(|key| r.expect(":").map(|()| key));
        self.expect("{-#")?;
        while !self.eat("#-}") {
            key(self)?;
            self.list("{}", |r| {
                let wanted = key(r)? == "builtin" && decode;
                r.list("{}", |r| {
                    let (name, before) = (key(r)?, **r);
                    if !wanted {
                        return if r.sees("\"") { r.raw_string() } else { r.word("a value") }
                            .map(drop);
                    }
                    let mut data = r.hex_string()?;
                    let alignment = data.first_chunk().copied().map(u32::from_le_bytes);
                    let alignment =
                        alignment.ok_or_else(|| before.error("this blob is too short"))?;
                    data.drain(..4);
                    blobs.insert(name, (alignment, Arc::new(data)));
                    Ok(())
                })
            })?;
            self.eat(",");
        }
        Ok(blobs)
    }
}

/// Bytes as hexadecimal digits, without a second copy of them in memory.
pub struct Hex<'a>(pub &'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut buffer = [0; 4096];
        self.0.chunks(buffer.len() / 2).try_for_each(|chunk| {
            let digits = &mut buffer[..2 * chunk.len()];
            hex::encode_to_slice(chunk, digits).map_err(|_| fmt::Error)?;
            digits.make_ascii_uppercase();
            f.write_str(str::from_utf8(digits).map_err(|_| fmt::Error)?)
        })
    }
}

/// Prints the section that holds the blobs which `op` and the ops in it name, if there are any.
pub fn print_blobs(op: &Op, out: &mut Formatter) -> fmt::Result {
    let mut blobs = indexmap::IndexMap::new();
    op.walk(&mut |op| {
        let mut pending: Vec<&Attr> =
            op.properties.values().chain(op.attributes.values()).collect();
        while let Some(attr) = pending.pop() {
            match attr {
                Attr::Array(items) => pending.extend(items),
                Attr::Dict(entries) => pending.extend(entries.values()),
                Attr::Elements(elements)
                    if let Some(Spelling::Resource { name, alignment }) =
                        elements.spelling.as_deref() =>
                {
                    blobs.insert(name, (alignment.to_le_bytes(), &elements.data));
                }
                _ => {}
            }
        }
    });
    for (position, (name, (alignment, data))) in blobs.iter().enumerate() {
        let opening = "\n{-#\n  dialect_resources: {\n    builtin: {";
        let before = if position == 0 { opening } else { "," };
        write!(out, "{before}\n      {}: \"0x{}{}\"", Name(name), Hex(alignment), Hex(data))?;
    }
    out.write_str(if blobs.is_empty() { "" } else { "\n    }\n  }\n#-}\n" })
}
