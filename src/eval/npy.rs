//! Arrays in NumPy's `.npy` files.

use super::array::Array;
use super::layout::{Layout, count};
use super::scalar::Number;
use crate::ir::{FloatKind, Signedness, Type, TypeKind};
use crate::{Error, Result};
use half::f16;
use npyz::{
    AutoSerialize, DType, Deserialize, NpyFile, Order, TypeChar, TypeRead, WriteOptions,
    WriterBuilder,
};
use std::io::{self, Read, Write};

/// NumPy's own limit.
const MOST_HEADER_BYTES: u64 = 10_000;

impl Array {
    /// Reads booleans, integers, floats or complex numbers, in either byte order and either memory order.
    pub fn read_npy(reader: impl Read) -> Result<Self> {
        read(reader).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::new("it ends before all that its header states"),
            _ => Error::new(error.to_string()),
        })
    }

    /// Undefined elements are written as zeros, and `bf16`, which NumPy lacks, as `float32`.
    pub fn write_npy(&self, writer: impl Write) -> io::Result<()> {
        let number = Number::of(self.element).map_err(io::Error::other)?;
        let unsigned = signedness(self.element) == Signedness::Unsigned;
        let signed = |bits| number.signed(bits);
        match (number.float, number.width, unsigned) {
            (float, ..) if self.element.is_complex() => self.write_complex(writer, float),
            (Some(FloatKind::F16), ..) => self.write_as(writer, |bits| f16::from_bits(bits as u16)),
            (Some(FloatKind::BF16), ..) => {
                self.write_as(writer, |bits| f32::from_bits((bits as u32) << 16))
            }
            (Some(FloatKind::F32), ..) => self.write_as(writer, |bits| f32::from_bits(bits as u32)),
            (Some(FloatKind::F64), ..) => self.write_as(writer, f64::from_bits),
            (_, 1, _) => self.write_as(writer, |bits| bits == 1),
            (_, ..=8, true) => self.write_as(writer, |bits| bits as u8),
            (_, ..=16, true) => self.write_as(writer, |bits| bits as u16),
            (_, ..=32, true) => self.write_as(writer, |bits| bits as u32),
            (_, _, true) => self.write_as(writer, |bits| bits),
            (_, ..=8, _) => self.write_as(writer, |bits| signed(bits) as i8),
            (_, ..=16, _) => self.write_as(writer, |bits| signed(bits) as i16),
            (_, ..=32, _) => self.write_as(writer, |bits| signed(bits) as i32),
            _ => self.write_as(writer, signed),
        }
    }

    /// NumPy has only `complex64` and `complex128`.
    fn write_complex(&self, writer: impl Write, part: Option<FloatKind>) -> io::Result<()> {
        let part =
            part.ok_or_else(|| io::Error::other(format!("NumPy has no {}", self.element)))?;
        let (stored, dtype) =
            if part == FloatKind::F64 { (part, "<c16") } else { (FloatKind::F32, "<c8") };
        let shape: Vec<u64> = self.shape.iter().map(|size| *size as u64).collect();
        let header = WriteOptions::new_header_only()
            .dtype(DType::Plain(dtype.parse().map_err(io::Error::other)?));
        let mut writer = header.shape(&shape).writer(writer).write_header_only()?;
        self.cells.iter().try_for_each(|cell| {
            let bits = stored.to_bits(part.value_of(cell.unwrap_or(0)));
            writer.write_all(&bits.to_le_bytes()[..stored.width() as usize / 8])
        })
    }

    fn write_as<T: AutoSerialize>(
        &self,
        writer: impl Write,
        convert: impl Fn(u64) -> T,
    ) -> io::Result<()> {
        let shape: Vec<u64> = self.shape.iter().map(|size| *size as u64).collect();
        let mut writer =
            WriteOptions::<T>::new().default_dtype().shape(&shape).writer(writer).begin_nd()?;
        writer.extend(self.cells.iter().map(|cell| convert(cell.unwrap_or(0))))?;
        writer.finish()
    }

    /// The same elements in another type, if it is stored as this one is.
    pub(super) fn converted_to(&self, element: Type) -> Option<Self> {
        let (from, to) = (Number::of(self.element).ok()?, Number::of(element).ok()?);
        let same_size = self.element.bytes() == element.bytes();
        let convert = |bits: u64| match (from.float, to.float) {
            (Some(FloatKind::F32), Some(kind @ (FloatKind::BF16 | FloatKind::F16))) => {
                kind.to_bits(FloatKind::F32.value_of(bits))
            }
            _ => to.wrap(bits.into()),
        };
        let is_missing_in_numpy = to.float == Some(FloatKind::BF16)
            || element.is_complex() && to.float == Some(FloatKind::F16);
        let compatible = self.element.parts() == element.parts()
            && (from.float == to.float && same_size
                || from.float == Some(FloatKind::F32) && is_missing_in_numpy);
        let cells = self.cells.iter().map(|cell| cell.map(convert));
        compatible.then(|| Self { element, shape: self.shape.clone(), cells: cells.collect() })
    }

    /// The first integer that `element` cannot hold. A type with no sign holds both readings of its bits.
    pub(super) fn first_outside(&self, element: Type) -> Option<i128> {
        let (from, to) = (Number::of(self.element).ok()?, Number::of(element).ok()?);
        if from.float.is_some() || to.float.is_some() || self.element == element {
            return None;
        }
        let (half, all) = (1 << (to.width - 1), 1 << to.width);
        let range = match signedness(element) {
            Signedness::Signless => -half..all,
            Signedness::Signed => -half..half,
            Signedness::Unsigned => 0..all,
        };
        let is_unsigned = from.width == 1 || signedness(self.element) == Signedness::Unsigned;
        let value = |&bits: &u64| if is_unsigned { bits.into() } else { from.signed(bits).into() };
        self.cells.iter().flatten().map(value).find(|value| !range.contains(value))
    }
}

fn signedness(element: Type) -> Signedness {
    match element.kind() {
        TypeKind::Int { signedness, .. } => *signedness,
        _ => Signedness::Signless,
    }
}

/// The bytes before the data. npyz trusts the length and the sizes that they state, and takes
/// time that is exponential in the depth of their brackets.
fn checked_header(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut header = vec![];
    reader.take(8).read_to_end(&mut header)?;
    let Some(&[major, _]) = header.strip_prefix(b"\x93NUMPY") else {
        return Err(io::Error::other("it does not start as NumPy's files do"));
    };
    reader.take(if major == 1 { 2 } else { 4 }).read_to_end(&mut header)?;
    let (start, length) =
        (header.len(), header[8..].iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte)));
    if length > MOST_HEADER_BYTES {
        let cause =
            format!("its header claims {length} bytes, and the limit is {MOST_HEADER_BYTES}");
        return Err(io::Error::other(cause));
    }
    reader.take(length).read_to_end(&mut header)?;
    let text = String::from_utf8_lossy(&header[start..]);
    let is_plain = text.matches(['{', '[', '(']).eq(["{", "("]);
    let sizes = text.split(['(', ')']).nth(1).filter(|_| is_plain).ok_or_else(|| {
        io::Error::other("its header does not describe an array of booleans or numbers")
    })?;
    let mut each = sizes.split(',').map(str::trim).filter(|size| !size.is_empty());
    match each.try_fold(1_i64, |count, size| count.checked_mul(size.parse::<i64>().ok()?.max(1))) {
        Some(_) => Ok(header),
        None => Err(io::Error::other(format!("no array has the sizes ({sizes})"))),
    }
}

fn read(mut reader: impl Read) -> io::Result<Array> {
    fn cells<T: Deserialize>(
        file: NpyFile<impl Read>,
        bits: fn(T) -> u64,
    ) -> io::Result<Vec<Option<u64>>> {
        file.data::<T>().map_err(io::Error::other)?.map(|value| Ok(Some(bits(value?)))).collect()
    }
    fn parts<T: Deserialize>(
        file: NpyFile<impl Read>,
        part: String,
        bits: fn(T) -> u64,
    ) -> io::Result<Vec<Option<u64>>> {
        let part = T::reader(&DType::Plain(part.parse().map_err(io::Error::other)?))
            .map_err(io::Error::other)?;
        let (count, mut data) = (file.len().saturating_mul(2), file.into_inner());
        (0..count).map(|_| Ok(Some(bits(part.read_one(&mut data)?)))).collect()
    }
    let complex = |part| Type::from(TypeKind::Complex(Type::float(part)));
    let file = NpyFile::new(io::Cursor::new(checked_header(&mut reader)?).chain(reader))?;
    let unsigned = |width| Type::from(TypeKind::Int { width, signedness: Signedness::Unsigned });
    let shape = file.shape().iter().map(|size| i64::try_from(*size).map_err(io::Error::other));
    let (mut shape, order) = (shape.collect::<io::Result<Vec<_>>>()?, file.order());
    let refused = io::Error::other(format!(
        "its dtype {} is not a boolean or a number",
        file.dtype().descr()
    ));
    let DType::Plain(dtype) = file.dtype() else { return Err(refused) };
    let (element, cells) = match (dtype.type_char(), dtype.size_field()) {
        (TypeChar::Bool, _) => (Type::int(1), cells::<bool>(file, u64::from)?),
        (TypeChar::Int, 1) => (Type::int(8), cells(file, |n: i8| (n as u8).into())?),
        (TypeChar::Int, 2) => (Type::int(16), cells(file, |n: i16| (n as u16).into())?),
        (TypeChar::Int, 4) => (Type::int(32), cells(file, |n: i32| (n as u32).into())?),
        (TypeChar::Int, 8) => (Type::int(64), cells(file, |n: i64| n as u64)?),
        (TypeChar::Uint, 1) => (unsigned(8), cells::<u8>(file, u64::from)?),
        (TypeChar::Uint, 2) => (unsigned(16), cells::<u16>(file, u64::from)?),
        (TypeChar::Uint, 4) => (unsigned(32), cells::<u32>(file, u64::from)?),
        (TypeChar::Uint, 8) => (unsigned(64), cells::<u64>(file, u64::from)?),
        (TypeChar::Float, 2) => {
            (Type::float(FloatKind::F16), cells(file, |x: f16| x.to_bits().into())?)
        }
        (TypeChar::Float, 4) => {
            (Type::float(FloatKind::F32), cells(file, |x: f32| x.to_bits().into())?)
        }
        (TypeChar::Float, 8) => (Type::float(FloatKind::F64), cells(file, f64::to_bits)?),
        (TypeChar::Complex, 8) => (
            complex(FloatKind::F32),
            parts(file, format!("{}f4", dtype.endianness().to_str()), |x: f32| x.to_bits().into())?,
        ),
        (TypeChar::Complex, 16) => (
            complex(FloatKind::F64),
            parts(file, format!("{}f8", dtype.endianness().to_str()), f64::to_bits)?,
        ),
        _ => return Err(refused),
    };
    if (cells.len() / element.parts()) as i64 != count(&shape) {
        return Err(io::Error::other(format!("it does not hold an array of sizes {shape:?}")));
    }
    if order == Order::C {
        return Ok(Array { element, shape, cells });
    }
    shape.reverse();
    let reversed = Layout::row_major(&shape).pick(&(0..shape.len()).rev().collect::<Vec<_>>());
    Ok(Array { element, shape, cells }.gather(reversed))
}
