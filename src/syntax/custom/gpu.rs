//! The header of a `gpu.launch`.

use super::Syntax;
use super::read::Draft;
use crate::Result;
use crate::ir::{ATTRIBUTIONS, Attr, LAUNCH_ARGUMENTS, Op, Type};
use crate::syntax::Commas;
use crate::syntax::cursor::Lists;
use crate::syntax::printer::Printer;
use crate::syntax::reader::Reader;
use std::fmt;

/// `blocks(%x, %y, %z) in (%nx = %a, %ny = %b, %nz = %c) threads(...) in (...) workgroup(%m : memref<4xf32, 3>)`.
pub const LAUNCH: Syntax = Syntax { read, print, covers: &[], declares_arguments: true };

const LEVELS: [(&str, [&str; 3]); 2] =
    [("blocks", ["grid_x", "grid_y", "grid_z"]), ("threads", ["block_x", "block_y", "block_z"])];

fn read<'a>(r: &mut Reader<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (mut ids, mut counts) = (vec![], vec![]);
    for (keyword, groups) in LEVELS {
        r.expect(keyword)?;
        let level = r.list("()", Reader::value_name)?;
        r.expect("in")?;
        for (token, group) in ["(", ",", ","].into_iter().zip(groups) {
            r.expect(token)?;
            counts.push(r.value_name()?);
            r.expect("=")?;
            r.operands(draft, group)?;
        }
        r.expect(")")?;
        ids.extend(level);
    }
    draft.declare([ids, counts].concat(), &[Type::index(); LAUNCH_ARGUMENTS])?;
    let buffers = match r.eat("workgroup") {
        true => r.list("()", |r| Ok((r.value_name()?, r.colon_type()?)))?,
        false => vec![],
    };
    draft.op.attributes.insert(ATTRIBUTIONS.into(), Attr::i64(buffers.len() as i64));
    draft.arguments.extend(buffers);
    Ok(())
}

fn print(p: &mut Printer, op: &Op) -> fmt::Result {
    let (indices, buffers) = op.body().args.split_at(LAUNCH_ARGUMENTS);
    let (ids, counts) = indices.split_at(LAUNCH_ARGUMENTS / 2);
    for (nth, (keyword, _)) in LEVELS.into_iter().enumerate() {
        let level = 3 * nth..3 * nth + 3;
        let pairs = counts[level.clone()].iter().zip(&op.operands[level.clone()]);
        let sizes: Vec<_> =
            pairs.map(|(&a, &b)| format!("{} = {}", p.label(a), p.label(b))).collect();
        let (space, ids) = (if nth > 0 { " " } else { "" }, p.labels(&ids[level]));
        write!(p, "{space}{keyword}({ids}) in ({})", Commas(sizes))?;
    }
    let buffers: Vec<_> =
        buffers.iter().map(|&it| format!("{} : {}", p.label(it), it.ty())).collect();
    if buffers.is_empty() { Ok(()) } else { write!(p, " workgroup({})", Commas(buffers)) }
}
