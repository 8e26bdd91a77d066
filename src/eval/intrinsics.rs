//! The x86 dot instructions that lowering calls by name.

use super::array::{Array, Cell};
use super::value::Val;
use super::worker::unsupported;
use crate::Result;
use crate::ir::{Attr, Op};

pub fn call(op: &Op, args: &[Val]) -> Result<Val> {
    let name = op.attr("intrin").and_then(Attr::as_str).and_then(|name| name.rsplit_once('.'));
    let (step, terms): (fn(u64, u64, u64) -> u64, usize) = match name {
        Some(("llvm.x86.avx512.vpdpbusd", _)) => (add_bytes, 4),
        Some(("llvm.x86.avx512bf16.dpbf16ps", _)) => (add_bfloats, 2),
        _ => return Err(unsupported(op.kind)),
    };
    let arrays = args.iter().map(Val::dense).collect::<Result<Vec<_>>>()?;
    let fits = |sums: &Array, factors: &Array| factors.cells.len() == terms * sums.cells.len();
    let (sums, left, right) = match arrays[..] {
        [sums, left, right] if fits(sums, left) && fits(sums, right) => (sums, left, right),
        _ => return Err(unsupported(op.kind)),
    };
    let lane = |(lane, &sum): (usize, &Cell)| {
        let own = lane * terms..(lane + 1) * terms;
        own.rev().try_fold(sum?, |sum, at| Some(step(sum, left.cells[at]?, right.cells[at]?)))
    };
    Ok(Array { cells: sums.cells.iter().enumerate().map(lane).collect(), ..sums.clone() }.into())
}

fn add_bytes(sum: u64, unsigned: u64, signed: u64) -> u64 {
    (sum as u32).wrapping_add_signed(i32::from(unsigned as u8) * i32::from(signed as i8)).into()
}

fn add_bfloats(sum: u64, a: u64, b: u64) -> u64 {
    let flushed = |x: f32| if x.is_subnormal() { 0_f32.copysign(x) } else { x };
    let [sum, a, b] = [sum, a << 16, b << 16].map(|bits| flushed(f32::from_bits(bits as u32)));
    flushed(a.mul_add(b, sum)).to_bits().into()
}
