//! The memrefs of a random program of loop nests: arguments, allocations, and views that may overlap.

use super::loops::Writer;
use super::{CASES, Size, list};

/// A view starts up to this far into each dimension of its pool, which is the most that `%trips` is.
const SLACK: i64 = 3;

/// Which of the program's extents each subscript runs over.
#[derive(Clone, PartialEq, Eq)]
pub struct Axes {
    pub extents: Vec<usize>,
    /// They share one dimension, in row-major order.
    pub is_flat: bool,
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub ty: String,
    pub axes: Axes,
    /// The name of the argument or the allocation in which it lies.
    pub root: String,
}

pub struct Argument {
    pub declaration: String,
    /// Its sizes in each case, if any is known only at run time.
    pub sizes: Option<[Vec<i64>; CASES]>,
}

/// One dimension's size.
#[derive(Clone, Copy)]
struct Length {
    fixed: Option<i64>,
    cases: [i64; CASES],
}

fn spelled(size: Option<i64>) -> String {
    size.map_or("?".into(), |size| size.to_string())
}

impl Writer<'_> {
    fn lengths(&self, axes: &Axes, more: i64) -> Vec<Length> {
        let dims = axes.extents.chunks(if axes.is_flat { 2 } else { 1 });
        let length = |extents: &[usize]| {
            let sizes = || extents.iter().map(|&extent| self.extents[extent]);
            let product = |case| sizes().map(|size| self.text.size_in(size, case)).product::<i64>();
            let cases = std::array::from_fn(|case| product(case) + self.padding + more);
            Length { fixed: sizes().all(|size| size.fixed().is_some()).then_some(cases[0]), cases }
        };
        dims.map(length).collect()
    }

    /// Each dimension's size, as a literal or a value.
    fn sizes(&mut self, axes: &Axes) -> Vec<String> {
        let dims = axes.extents.chunks(if axes.is_flat { 2 } else { 1 });
        let lengths = self.lengths(axes, 0);
        let size = |(extents, length): (&[usize], Length)| {
            length.fixed.map(|size| size.to_string()).unwrap_or_else(|| {
                let factors = Vec::from_iter(extents.iter().map(|extent| format!("%n{extent}")));
                let product = match &factors[..] {
                    [a, b] => self.text.scalar(format!("arith.muli {a}, {b} : index")),
                    _ => factors[0].clone(),
                };
                let padding = self.text.index(self.padding);
                self.text.scalar(format!("arith.addi {product}, {padding} : index"))
            })
        };
        dims.zip(lengths).map(size).collect()
    }

    fn type_of(&self, lengths: &[Length], layout: &str) -> String {
        let sizes: String = lengths.iter().map(|length| spelled(length.fixed) + "x").collect();
        format!("memref<{sizes}{}{layout}>", self.element)
    }

    fn argument(&mut self, axes: &Axes, lengths: &[Length]) -> Array {
        let (name, ty) = (self.text.name(), self.type_of(lengths, ""));
        let mark = if self.is_noalias { " {llvm.noalias}" } else { "" };
        let sizes = std::array::from_fn(|case| lengths.iter().map(|it| it.cases[case]).collect());
        let sizes = ty.contains('?').then_some(sizes);
        self.arguments.push(Argument { declaration: format!(", {name}: {ty}{mark}"), sizes });
        Array { root: name.clone(), name, ty, axes: axes.clone() }
    }

    /// A part of one of a pool's two planes. Two such views may be equal, overlap, or lie apart.
    fn view(&mut self, axes: &Axes) -> Array {
        let mut whole = vec![Length { fixed: Some(2), cases: [2; CASES] }];
        whole.extend(self.lengths(axes, SLACK));
        let pool = self.pools.iter().find(|pool| pool.axes == *axes).cloned();
        let pool = pool.unwrap_or_else(|| self.argument(axes, &whole));
        self.pools.push(pool.clone());
        let plane = self.text.up_to(1);
        let mut offsets = vec![self.text.index(plane)];
        for _ in 1..whole.len() {
            let shift = self.text.up_to(SLACK + 1);
            offsets.push(if shift > SLACK { "%trips".into() } else { self.text.index(shift) });
        }
        let stride = |dim| whole[dim + 1..].iter().map(|length: &Length| length.fixed).product();
        let layout =
            format!(", strided<[{}], offset: ?>", list((1..whole.len()).map(stride).map(spelled)));
        let (ty, sizes) = (self.type_of(&self.lengths(axes, 0), &layout), self.sizes(axes));
        let (offsets, sizes, ones) = (list(offsets), list(sizes), list(vec![1; whole.len()]));
        let Array { name: root, ty: from, .. } = pool;
        let name = self.text.scalar(format!(
            "memref.subview {root}[{offsets}] [1, {sizes}] [{ones}] : {from} to {ty}"
        ));
        Array { name, ty, axes: axes.clone(), root }
    }

    /// It starts full of one constant.
    fn allocation(&mut self, axes: &Axes) -> Array {
        let (ty, sizes) = (self.type_of(&self.lengths(axes, 0), ""), self.sizes(axes));
        let dynamic = list(sizes.iter().filter(|size| size.starts_with('%')));
        let name = self.text.scalar(format!("memref.alloc({dynamic}) : {ty}"));
        let (value, mut indices) = (self.text.constant(self.element), vec![]);
        for size in &sizes {
            indices.push(self.text.name());
            self.open(format!("affine.for {} = 0 to {size}", indices[indices.len() - 1]));
        }
        self.text.line(format!("affine.store {value}, {name}[{}] : {ty}", list(indices)));
        sizes.iter().for_each(|_| self.close());
        self.epilogue += &format!("  memref.dealloc {name} : {ty}\n");
        Array { root: name.clone(), name, ty, axes: axes.clone() }
    }

    /// Defines the extents, and with them the first array.
    pub fn define_extents(&mut self) {
        let axes = Axes { extents: vec![0, self.extents.len() - 1], is_flat: false };
        let first = self.argument(&axes, &self.lengths(&axes, 0));
        for (nth, extent) in self.extents.clone().into_iter().enumerate() {
            let op = match extent {
                Size::Static(size) => format!("arith.constant {size} : index"),
                _ if self.text.one_in(2) => format!("arith.index_cast %size{nth} : i32 to index"),
                _ => {
                    let (dim, padding) =
                        (self.text.index(nth as i64), self.text.index(self.padding));
                    let size = format!("memref.dim {}, {dim} : {}", first.name, first.ty);
                    format!("arith.subi {}, {padding} : index", self.text.scalar(size))
                }
            };
            self.text.line(format!("%n{nth} = {op}"));
        }
        self.arrays.push(first);
    }

    /// One that is there, most often the last to be written, or else a new one.
    pub fn array(&mut self, axes: &Axes) -> Array {
        let is_free = |array: &&Array| Some(&array.root) != self.raced.as_ref();
        let fitting = self.arrays.iter().rev().filter(|array| array.axes == *axes).filter(is_free);
        let found: Vec<Array> = fitting.cloned().collect();
        let kind = self.text.below(10);
        match (kind, found.first()) {
            (1 | 2, Some(last)) => return last.clone(),
            (3 | 4, Some(_)) => return self.text.pick(&found),
            _ => {}
        }
        // It is defined before every loop.
        std::mem::swap(&mut self.text.scope.body, &mut self.prologue);
        let depth = std::mem::take(&mut self.text.depth);
        let array = match kind {
            5 | 6 if self.has_views && !axes.extents.is_empty() && self.raced.is_none() => {
                self.view(axes)
            }
            7 => self.allocation(axes),
            _ => self.argument(axes, &self.lengths(axes, 0)),
        };
        std::mem::swap(&mut self.text.scope.body, &mut self.prologue);
        self.text.depth = depth;
        self.arrays.insert(0, array.clone());
        array
    }
}
