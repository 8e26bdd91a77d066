//! Linalg ops. The loops along the results stay symbolic, and the others are unrolled.

use super::machine::{Machine, Subscript, Tensor, Val, Window};
use crate::ir::{AffineExpr, AffineMap, Op, Structured};
use crate::prove::terms::Term;
use crate::{Error, Result};
use std::rc::Rc;

struct Nest<'a> {
    structured: Structured<'a>,
    /// Each operand's contents, if the body reads them.
    contents: Vec<Option<Tensor>>,
    extents: Vec<Term>,
    /// The loops that the outputs' subscripts follow, and the others.
    along: Vec<usize>,
    across: Vec<usize>,
}

/// The loops that an output follows, if each of its subscripts is a constant or a loop of its own.
fn loops_of(map: &AffineMap) -> Option<Vec<usize>> {
    let mut loops = vec![];
    for expr in &map.results {
        match *expr {
            AffineExpr::Dim(dim) if !loops.contains(&dim) => loops.push(dim),
            AffineExpr::Const(_) => {}
            _ => return None,
        }
    }
    Some(loops)
}

impl<'a> Machine<'a> {
    pub fn nest(
        &mut self,
        op: &'a Op,
        structured: Structured<'a>,
        operands: &[Val],
    ) -> Result<Vec<Val>> {
        let (t, inputs) = (self.terms, structured.inputs.len());
        let refuse = |why: &str| Error::undecided(format!("this `{}` {why}", op.kind.name()));
        let mut extents = vec![None; structured.iterators.len()];
        for (map, operand) in structured.maps.iter().zip(operands) {
            for (expr, &size) in map.results.iter().zip(operand.sizes()) {
                let AffineExpr::Dim(dim) = *expr else { continue };
                let first = *extents[dim].get_or_insert(size);
                self.require(t.equal(first, size));
                extents[dim] = Some(if t.as_constant(size).is_some() { size } else { first });
            }
        }
        let extents: Vec<Term> = extents
            .into_iter()
            .collect::<Option<_>>()
            .ok_or_else(|| refuse("has a loop with no extent"))?;
        let followed: Option<Vec<_>> = structured.maps[inputs..].iter().map(loops_of).collect();
        let is_alike =
            |a: &[usize], b: &[usize]| a.len() == b.len() && a.iter().all(|dim| b.contains(dim));
        let along = followed.and_then(|all| {
            all.first().filter(|first| all.iter().all(|it| is_alike(it, first))).cloned()
        });
        let along = along.ok_or_else(|| refuse("has outputs that do not follow the same loops"))?;
        let across: Vec<usize> = (0..extents.len()).filter(|dim| !along.contains(dim)).collect();
        for (nth, output) in operands.iter().enumerate().skip(inputs) {
            let &Val::MemRef(buffer, _) = output else { continue };
            let is_in_place = |other: usize| {
                other < inputs
                    && across.is_empty()
                    && operands[other] == *output
                    && structured.maps[other] == structured.maps[nth]
            };
            let shares = |other: usize| {
                other != nth && matches!(operands[other], Val::MemRef(it, _) if it == buffer)
            };
            let takes_memref = |inner: &Op| inner.operands.iter().any(|it| it.ty().is_memref());
            if (0..operands.len()).any(|other| shares(other) && !is_in_place(other))
                || structured.body.ops.iter().any(|it| it.any(&takes_memref))
            {
                return Err(refuse("may read what it writes"));
            }
        }
        let mut contents = vec![];
        for (nth, operand) in operands.iter().enumerate() {
            let is_read = structured
                .body
                .args
                .get(nth)
                .is_some_and(|arg| op.any(&|it| it.operands.contains(arg)));
            contents.push((is_read || nth >= inputs).then(|| self.read(operand)).transpose()?);
        }
        let nest = Rc::new(Nest { structured, contents, extents, along, across });
        let mut results = vec![];
        for (nth, output) in operands.iter().enumerate().skip(inputs) {
            let sizes: Vec<Term> = nest.along.iter().map(|&dim| nest.extents[dim]).collect();
            let own = nest.clone();
            let part = self.computed(op, sizes.clone(), move |this, point| {
                this.results_at(&own, point)?[nth - inputs].cell()
            })?;
            let subscript = |expr: &AffineExpr| match *expr {
                AffineExpr::Const(at) => Subscript { offset: t.index(at), along: None },
                _ => Subscript {
                    offset: t.index(0),
                    along: nest
                        .along
                        .iter()
                        .position(|&dim| *expr == AffineExpr::Dim(dim))
                        .map(|dim| (dim, t.index(1))),
                },
            };
            let window = Window {
                sizes,
                subscripts: nest.structured.maps[nth].results.iter().map(subscript).collect(),
            };
            match output {
                Val::MemRef(buffer, outer) => self.write(*buffer, outer.then(t, window), part)?,
                _ if window == Window::whole(t, &part.sizes) => results.push(Val::Tensor(part)),
                _ => {
                    let whole = self.read(output)?;
                    results.push(Val::Tensor(self.inserted(whole, window, part, t.truth(true))));
                }
            }
        }
        Ok(results)
    }

    /// What each output finally holds at one point of the loops that they follow.
    fn results_at(&mut self, nest: &Nest<'a>, point: &[Term]) -> Result<Vec<Val>> {
        let mut index = vec![self.terms.index(0); nest.extents.len()];
        nest.along.iter().zip(point).for_each(|(&dim, &at)| index[dim] = at);
        let outputs = nest.structured.inputs.len()..nest.contents.len();
        let starts =
            outputs.map(|nth| Ok(self.operand_at(nest, nth, &index)?.0)).collect::<Result<_>>()?;
        self.fold(nest, &nest.across, index, starts)
    }

    /// The element, and whether it lies in the operand.
    fn operand_at(&mut self, nest: &Nest<'a>, nth: usize, index: &[Term]) -> Result<(Val, Term)> {
        let t = self.terms;
        let Some(tensor) = &nest.contents[nth] else {
            return Ok((self.scalar(t.index(0)), t.truth(true)));
        };
        let exprs = &nest.structured.maps[nth].results;
        let point: Vec<Term> = exprs.iter().map(|expr| self.affine(expr, index, &[])).collect();
        let may_leave = (0..point.len()).filter(|&dim| !matches!(exprs[dim], AffineExpr::Dim(_)));
        let is_inside =
            t.all(may_leave.map(|dim| t.is_within(&point[dim..=dim], &tensor.sizes[dim..])));
        Ok((Val::Scalar(self.element(tensor, &point)?), is_inside))
    }

    fn fold(
        &mut self,
        nest: &Nest<'a>,
        loops: &[usize],
        index: Vec<Term>,
        so_far: Vec<Val>,
    ) -> Result<Vec<Val>> {
        let t = self.terms;
        if let Some((&dim, inner)) = loops.split_first() {
            return self.counted(
                [t.index(0), nest.extents[dim], t.index(1)],
                so_far,
                &|this, at, so_far| {
                    let mut index = index.clone();
                    index[dim] = at;
                    this.fold(nest, inner, index, so_far)
                },
            );
        }
        let mut arguments = vec![];
        for nth in 0..nest.contents.len() {
            let (element, is_inside) = self.operand_at(nest, nth, &index)?;
            self.require(is_inside);
            arguments.push(element);
        }
        arguments.splice(nest.structured.inputs.len().., so_far);
        self.scope.nests.pop();
        self.scope.nests.push(index);
        self.block(nest.structured.body, arguments)
    }
}
