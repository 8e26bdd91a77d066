//! Random loops, branches, calls and parallel loops.

use super::{Generator, Size, Tensor, list, typed, types};

/// How the iterations of a parallel loop share out one dimension.
#[derive(Clone, Copy, PartialEq)]
enum Sharing {
    /// Tiles cover it; the last may be ragged.
    Cover,
    /// The last tile is left out.
    Partial,
    Interleaved,
    /// Each tile reaches into the next, which only a sequential loop may do.
    Overlapping,
}

impl Generator<'_> {
    /// The source, and perhaps a second tensor of its type.
    fn carried(&mut self, source: &Tensor) -> Vec<Tensor> {
        let second = self.one_in(3).then(|| self.tensor(&source.shape, source.element));
        [source.clone()].into_iter().chain(second).collect()
    }

    fn yield_like(&mut self, args: &[Tensor], like: &[Tensor], extra: Option<&str>) {
        self.nested(args, |generator| {
            let mut yielded: Vec<_> = like.iter().map(|tensor| generator.derive(tensor)).collect();
            // Carried tensors that trade places.
            if let ([_, second], true) = (args, generator.one_in(2)) {
                yielded[0] = second.clone();
            }
            generator.line(match extra {
                Some(index) => {
                    format!("scf.yield {index}, {} : index, {}", list(&yielded), types(&yielded))
                }
                None => format!("scf.yield {}", typed(&yielded)),
            });
        });
    }

    fn finish(&mut self, results: Vec<Tensor>) -> Tensor {
        self.line("}");
        self.offer(&results)
    }

    pub(super) fn repeat(&mut self, source: &Tensor) -> Tensor {
        let inits = self.carried(source);
        let (args, results, counter) = (self.like(&inits), self.like(&inits), self.name());
        let (zero, one, types) = (self.index(0), self.index(1), types(&inits));
        let bound = if self.one_in(3) { self.index(2) } else { "%trips".into() };
        let bindings = list(args.iter().zip(&inits).map(|(arg, init)| format!("{arg} = {init}")));
        if !self.one_in(4) {
            self.line(format!("{} = scf.for {counter} = {zero} to {bound} step {one} iter_args({bindings}) -> ({types}) {{", list(&results)));
            self.yield_like(&args, &inits, None);
            return self.finish(results);
        }
        let (last, both) = (self.name(), format!("(index, {types})"));
        self.line(format!(
            "{last}, {} = scf.while ({counter} = {zero}, {bindings}) : {both} -> {both} {{",
            list(&results)
        ));
        let again = self.scalar(format!("arith.cmpi slt, {counter}, {bound} : index"));
        self.line(format!("scf.condition({again}) {counter}, {} : index, {types}", list(&args)));
        let (args, counter) = (self.like(&inits), self.name());
        self.line(format!(
            "}} do {{ ^bb0({counter}: index, {}):",
            list(args.iter().map(Tensor::typed))
        ));
        let next = self.scalar(format!("arith.addi {counter}, {one} : index"));
        self.yield_like(&args, &inits, Some(&next));
        self.finish(results)
    }

    pub(super) fn branch(&mut self, source: &Tensor) -> Tensor {
        let like = self.carried(source);
        if self.one_in(4) {
            let other = self.derive(source);
            return self.define(&source.shape, source.element, |ty| {
                format!("arith.select %flag, {source}, {other} : {ty}")
            });
        }
        let results = self.like(&like);
        self.line(format!("{} = scf.if %flag -> ({}) {{", list(&results), types(&results)));
        self.yield_like(&[], &like, None);
        self.line("} else {");
        self.yield_like(&[], &like, None);
        self.finish(results)
    }

    pub(super) fn call(&mut self, source: &Tensor) -> Option<Tensor> {
        source.shape.iter().all(|size| !matches!(size, Size::Local(..))).then_some(())?;
        let caller = std::mem::take(&mut self.scope);
        let argument = self.argument(&source.shape, source.element);
        let returned = self.nested(&[], |generator| {
            let like = generator.carried(&argument);
            like.iter().map(|tensor| generator.derive(tensor)).collect::<Vec<_>>()
        });
        let (callee, name) =
            (std::mem::replace(&mut self.scope, caller), self.name().replace('%', "@"));
        self.callees += &callee.function(&format!("private {name}"), &returned);
        let others = callee.arguments[1..]
            .iter()
            .map(|(argument, _)| self.tensor(&argument.shape, argument.element));
        let passed: Vec<_> = [source.clone()].into_iter().chain(others).collect();
        let results = self.like(&returned);
        self.line(format!(
            "{} = func.call {name}(%trips, %flag, {}) : (index, i1, {}) -> ({})",
            list(&results),
            list(&passed),
            types(&passed),
            types(&results)
        ));
        Some(self.offer(&results))
    }

    /// A `pcf.loop` or an `scf.forall` over tiles of one dimension of the source.
    pub(super) fn distribute(&mut self, source: &Tensor) -> Option<Tensor> {
        let Tensor { shape, element, .. } = source;
        let dim = self.below(shape.len().max(1));
        let whole = *shape.get(dim)?;
        let scope =
            self.pick(&[Some("#pcf.sequential"), Some("#iree_codegen.workgroup_scope"), None]);
        let length = self.pick(&[2, 1, 3, 4]);
        let tiles = whole.fixed().map_or(0, |whole| whole / length);
        let sharing = match self.pick(&[
            Sharing::Cover,
            Sharing::Partial,
            Sharing::Cover,
            Sharing::Interleaved,
            Sharing::Overlapping,
        ]) {
            Sharing::Overlapping if scope != Some("#pcf.sequential") => Sharing::Partial,
            sharing => sharing,
        };
        let sharing = if tiles < 2 { Sharing::Cover } else { sharing };
        let size = self.mixed(whole);
        let count = match (sharing, whole.fixed()) {
            (Sharing::Cover, None) => self.scalar(format!(
                "affine.apply affine_map<()[n] -> (n ceildiv {length})>()[{size}]"
            )),
            (Sharing::Cover, Some(whole)) => self.index((whole + length - 1) / length),
            (Sharing::Interleaved, _) => self.index(tiles),
            _ => self.index(tiles - 1),
        };
        let init = if sharing == Sharing::Cover && self.one_in(2) {
            self.empty(shape, element)
        } else {
            self.initial(shape, element)
        };
        let (result, shared, id, ty) =
            (self.unnamed(shape, element), self.name(), self.name(), source.ty());
        let sref = format!("!pcf.sref<{}, sync({})>", source.contents(), scope.unwrap_or_default());
        self.line(match scope {
            Some(scope) => format!("{result} = pcf.loop scope({scope}) count({count}) execute({shared} = {init})[{id}: index] : ({sref}) -> ({ty}) {{"),
            None => format!("{result} = scf.forall ({id}) in ({count}) shared_outs({shared} = {init}) -> ({ty}) {{"),
        });
        self.nested(&[], |generator| {
            let (window, part) = generator.tile(shape, dim, sharing, length, &id, &size);
            let mut tile = generator.define(&part, element, |part| {
                format!("tensor.extract_slice {source}{window} : {ty} to {part}")
            });
            if generator.one_in(3) {
                tile = generator.define(&part, element, |part| match scope {
                    Some(_) => format!("pcf.read_slice {shared}{window} : {sref} to {part}"),
                    None => format!("tensor.extract_slice {shared}{window} : {ty} to {part}"),
                });
            }
            let new = generator.derive(&tile);
            if scope.is_none() {
                let insert = format!(
                    "tensor.parallel_insert_slice {new} into {shared}{window} : {} into {ty}",
                    new.ty()
                );
                return generator.line(format!("scf.forall.in_parallel {{ {insert} }}"));
            }
            let write = |tile: &Tensor| {
                format!("pcf.write_slice {tile} into {shared}{window} : {} into {sref}", tile.ty())
            };
            let guard = generator.scalar(format!("arith.cmpi ult, {id}, %trips : index"));
            let writes = match generator.below(6) {
                3 => format!("scf.if {guard} {{ {} }}", write(&new)),
                4 => format!("scf.if {guard} {{ {} }} else {{ {} }}", write(&new), write(&tile)),
                5 => format!("{} scf.if {guard} {{ {} }}", write(&tile), write(&new)),
                _ => write(&new),
            };
            generator.line(writes);
            generator.line("pcf.return");
        });
        Some(self.finish(vec![result]))
    }

    /// One iteration's slice, and its sizes. `size` spells the size of the dimension that is shared out.
    fn tile(
        &mut self,
        shape: &[Size],
        dim: usize,
        sharing: Sharing,
        length: i64,
        id: &str,
        size: &str,
    ) -> (String, Vec<Size>) {
        let (mut part, whole) = (shape.to_vec(), shape[dim].fixed());
        let (mut offsets, mut strides) = (vec!["0".to_owned(); shape.len()], vec![1; shape.len()]);
        offsets[dim] = match sharing {
            Sharing::Interleaved => id.into(),
            _ if self.one_in(2) => {
                let length = self.index(length);
                self.scalar(format!("arith.muli {id}, {length} : index"))
            }
            _ => self.scalar(format!("affine.apply affine_map<(i) -> (i * {length})>({id})")),
        };
        part[dim] = Size::Static(length + i64::from(sharing == Sharing::Overlapping));
        if sharing == Sharing::Interleaved {
            strides[dim] = whole.unwrap_or(0) / length;
        } else if sharing == Sharing::Cover && whole.is_none_or(|whole| whole % length != 0) {
            let size = whole.map_or(size.into(), |whole| self.index(whole));
            self.scalar(format!(
                "affine.min affine_map<(i)[n] -> ({length}, n - i * {length})>({id})[{size}]"
            ));
            part[dim] = Size::Local(self.names, length);
        }
        let sizes = list(part.iter().map(|size| self.mixed(*size)));
        (format!("[{}] [{sizes}] [{}]", list(offsets), list(strides)), part)
    }
}
