//! Random slices, reshapes, padding and bufferization ops.

use super::{Generator, Size, Tensor, list, types};

impl Generator<'_> {
    /// `[offsets] [sizes] [strides]` within a shape, and the sizes, some of those that are 1 dropped.
    fn window(&mut self, shape: &[Size]) -> (String, Vec<Size>) {
        let (mut offsets, mut sizes, mut strides) = (vec![], vec![], vec![]);
        for &whole in shape {
            let room = whole.least();
            let (offset, size, stride) = match self.below(4) {
                0 => (0, whole, 1),
                _ if room == 0 => (0, whole, 1),
                1 if whole.fixed().is_none() => (self.up_to(1), whole.plus(-1).unwrap_or(whole), 1),
                _ => {
                    let stride = self.pick(&[1, 1, 2, 3]);
                    let steps = self.up_to((room - 1) / stride);
                    (self.up_to(room - 1 - steps * stride), Size::Static(steps + 1), stride)
                }
            };
            offsets.push(match self.one_in(4) && offset > 0 {
                true => {
                    self.scalar(format!("affine.min affine_map<()[n] -> (n, {offset})>()[%trips]"))
                }
                false => offset.to_string(),
            });
            sizes.push(size);
            strides.push(stride);
        }
        let text = format!(
            "[{}] [{}] [{}]",
            list(offsets),
            list(sizes.iter().map(|size| self.mixed(*size))),
            list(strides)
        );
        sizes.retain(|size| *size != Size::Static(1) || self.one_in(2));
        (text, sizes)
    }

    pub(super) fn slice(&mut self, source: &Tensor) -> Tensor {
        let (window, shape) = self.window(&source.shape);
        self.define(&shape, source.element, |ty| {
            format!("tensor.extract_slice {source}{window} : {} to {ty}", source.ty())
        })
    }

    /// Replaces one element or a slice, perhaps with one computed from the same or another part of the target.
    pub(super) fn update(&mut self, target: &Tensor) -> Tensor {
        let Tensor { shape, element, .. } = target;
        if self.one_in(4) && shape.iter().all(|size| size.least() > 0) {
            let [from, to] = [(); 2].map(|()| {
                list(shape.iter().map(|size| {
                    let position = self.up_to(size.least() - 1);
                    self.index(position)
                }))
            });
            let source = self.tensor(shape, element);
            let value = self.scalar(format!("tensor.extract {source}[{from}] : {}", source.ty()));
            return self.define(shape, element, |ty| {
                format!("tensor.insert {value} into {target}[{to}] : {ty}")
            });
        }
        let (window, part) = self.window(shape);
        let old = self.define(&part, element, |ty| {
            format!("tensor.extract_slice {target}{window} : {} to {ty}", target.ty())
        });
        let new = match self.below(3) {
            0 => self.elementwise(&old),
            1 => self.fill(&part, element),
            _ => {
                self.scope.tensors.pop();
                self.tensor(&part, element)
            }
        };
        // The same sizes at the origin, so that the two slices may overlap.
        let sizes_and_strides = window.split_once("] ").unwrap_or_default().1;
        let window = if self.one_in(3) {
            format!("[{}] {sizes_and_strides}", list(shape.iter().map(|_| 0)))
        } else {
            window
        };
        self.define(shape, element, |ty| {
            format!("tensor.insert_slice {new} into {target}{window} : {} into {ty}", new.ty())
        })
    }

    pub(super) fn reshape(&mut self, source: &Tensor) -> Option<Tensor> {
        let (mut shape, element) = (source.shape.clone(), source.element);
        let dim = self.below(shape.len().max(1));
        let groups = |rank: usize| {
            let group = |at: usize| {
                if at == dim {
                    format!("[{at}, {}]", at + 1)
                } else {
                    format!("[{}]", at + usize::from(at > dim))
                }
            };
            list((0..rank).map(group))
        };
        let size = *shape.get(dim)?;
        Some(match self.below(5) {
            0 | 1 if let Some(&next) = shape.get(dim + 1) => {
                shape[dim] = match (size, next) {
                    (Size::Static(1), other) | (other, Size::Static(1)) => other,
                    _ => Size::Static(size.fixed()? * next.fixed()?),
                };
                shape.remove(dim + 1);
                let groups = groups(shape.len());
                self.define(&shape, element, |ty| {
                    format!("tensor.collapse_shape {source} [{groups}] : {} into {ty}", source.ty())
                })
            }
            4 => {
                let unknown = format!("tensor<{}{element}>", "?x".repeat(shape.len()));
                let cast = self.scalar(format!("tensor.cast {} to {unknown}", source.typed()));
                self.define(&shape, element, |ty| format!("tensor.cast {cast} : {unknown} to {ty}"))
            }
            _ if shape.len() < 4 => {
                let whole = size.fixed().unwrap_or(1);
                let factor = self.pick(
                    &(1..=whole).rev().filter(|factor| whole % factor == 0).collect::<Vec<_>>(),
                );
                let mut pair = [
                    size.fixed().map_or(size, |whole| Size::Static(whole / factor)),
                    Size::Static(factor),
                ];
                pair.rotate_left(self.below(2));
                let groups = groups(shape.len());
                shape.splice(dim..=dim, pair);
                let sizes = list(shape.iter().map(|size| self.mixed(*size)));
                self.define(&shape, element, |ty| {
                    format!("tensor.expand_shape {source} [{groups}] output_shape [{sizes}] : {} into {ty}", source.ty())
                })
            }
            _ => return None,
        })
    }

    /// Pads or concatenates.
    pub(super) fn enlarge(&mut self, source: &Tensor) -> Option<Tensor> {
        let (mut shape, element) = (source.shape.clone(), source.element);
        if self.one_in(3) {
            let (dim, more) = (self.below(shape.len().max(1)), 1 + self.up_to(3));
            let total = shape.get(dim)?.plus(more)?;
            shape[dim] = Size::Static(more);
            let mut parts = [source.clone(), self.tensor(&shape, element)];
            parts.rotate_left(self.below(2));
            shape[dim] = total;
            return Some(self.define(&shape, element, |ty| {
                format!("tensor.concat dim({dim}) {} : ({}) -> {ty}", list(&parts), types(&parts))
            }));
        }
        let [low, high] =
            [(); 2].map(|()| shape.iter().map(|_| self.pick(&[0, 1, 0, 2])).collect::<Vec<i64>>());
        let shape = (0..shape.len())
            .map(|dim| shape[dim].plus(low[dim] + high[dim]))
            .collect::<Option<Vec<_>>>()?;
        (!shape.is_empty() && self.is_small(&shape)).then_some(())?;
        let (value, args) =
            (self.constant(element), list(shape.iter().map(|_| self.name() + ": index")));
        Some(self.define(&shape, element, |ty| {
            let body = format!("{{ ^bb0({args}): tensor.yield {value} : {element} }}");
            format!(
                "tensor.pad {source} low[{}] high[{}] {body} : {} to {ty}",
                list(low),
                list(high),
                source.ty()
            )
        }))
    }

    /// The same elements, by way of a bufferization op.
    pub(super) fn buffer(&mut self, source: &Tensor) -> Tensor {
        let Tensor { shape, element, .. } = source;
        let (kind, sizes) = (self.below(3), self.dynamic_sizes(shape));
        match kind {
            0 => self.define(shape, element, |ty| {
                format!("bufferization.alloc_tensor() copy({source}) : {ty}")
            }),
            1 => {
                let target =
                    self.scalar(format!("bufferization.alloc_tensor({sizes}) : {}", source.ty()));
                self.define(shape, element, |ty| format!("bufferization.materialize_in_destination {source} in {target} : ({ty}, {ty}) -> {ty}"))
            }
            _ => {
                let memref = format!("memref<{}>", source.contents());
                let target = self.scalar(format!("memref.alloc({sizes}) : {memref}"));
                self.line(format!("bufferization.materialize_in_destination {source} in writable {target} : ({}, {memref}) -> ()", source.ty()));
                let writable = self.pick(&["", " writable"]);
                self.define(shape, element, |ty| {
                    format!(
                        "bufferization.to_tensor {target} restrict{writable} : {memref} to {ty}"
                    )
                })
            }
        }
    }
}
