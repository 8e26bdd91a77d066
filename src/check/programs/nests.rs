//! Random linalg ops.

use super::{Generator, Size, Tensor, is_float, list, typed, types};

/// An operand, and the subscript of each of its dimensions.
type Operand = (Tensor, Vec<String>);

fn dims(dims: impl IntoIterator<Item = usize>) -> Vec<String> {
    dims.into_iter().map(|dim| format!("d{dim}")).collect()
}

fn project(shape: &[Size], dims: &[usize]) -> Vec<Size> {
    dims.iter().map(|dim| shape[*dim]).collect()
}

impl Generator<'_> {
    /// `body` gets an element of each operand, and returns one for each output.
    fn generic(
        &mut self,
        loops: usize,
        inputs: &[Operand],
        outputs: &[Operand],
        body: impl FnOnce(&mut Self, &[String]) -> Vec<String>,
    ) -> Tensor {
        let all = || inputs.iter().chain(outputs);
        let maps = list(all().map(|(_, subscripts)| {
            format!("affine_map<({}) -> ({})>", list(dims(0..loops)), list(subscripts))
        }));
        let kind = |dim: String| {
            if outputs[0].1.contains(&dim) { "\"parallel\"" } else { "\"reduction\"" }
        };
        let iterators = list(dims(0..loops).into_iter().map(kind));
        let [ins, outs] = [inputs, outputs]
            .map(|side| side.iter().map(|(tensor, _)| tensor.clone()).collect::<Vec<_>>());
        let results = self.like(&outs);
        let args: Vec<_> = all().map(|_| self.name()).collect();
        self.line(format!(
            "{} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} ins({}) outs({}) {{",
            list(&results), typed(&ins), typed(&outs)
        ));
        self.line(format!(
            "^bb0({}):",
            list(
                args.iter()
                    .zip(all())
                    .map(|(arg, (tensor, _))| format!("{arg}: {}", tensor.element))
            )
        ));
        self.nested(&[], |generator| {
            let yielded = list(body(generator, &args));
            generator.line(format!(
                "linalg.yield {yielded} : {}",
                list(outs.iter().map(|out| out.element))
            ));
        });
        self.line(format!("}} -> ({})", types(&results)));
        self.offer(&results)
    }

    fn arithmetic(&mut self, element: &str, a: &str, b: &str) -> String {
        let ops: &[&str] = match (is_float(element), self.style.continuous) {
            (true, true) => &[
                "arith.addf",
                "arith.mulf",
                "arith.subf",
                "arith.maximumf",
                "arith.negf",
                "math.absf",
                "math.tanh",
            ],
            (true, false) => &[
                "arith.addf",
                "arith.mulf",
                "arith.subf",
                "arith.maximumf",
                "arith.negf",
                "arith.divf",
                "arith.minimumf",
                "math.absf",
                "math.exp",
                "math.sqrt",
                "arith.cmpf ogt,",
                "arith.cmpf ule,",
            ],
            (false, _) => &[
                "arith.addi",
                "arith.muli",
                "arith.subi",
                "arith.maxsi",
                "arith.xori",
                "arith.minui",
                "arith.cmpi slt,",
                "arith.divui",
            ],
        };
        match self.pick(ops) {
            op if op.starts_with("math") || op == "arith.negf" => {
                self.scalar(format!("{op} {a} : {element}"))
            }
            op if op.ends_with(',') => {
                let condition = self.scalar(format!("{op} {a}, {b} : {element}"));
                self.scalar(format!("arith.select {condition}, {b}, {a} : {element}"))
            }
            "arith.divui" => {
                let divisor = self.scalar(format!("arith.constant 3 : {element}"));
                self.scalar(format!("arith.divui {a}, {divisor} : {element}"))
            }
            op => self.scalar(format!("{op} {a}, {b} : {element}")),
        }
    }

    fn expression(&mut self, element: &str, leaves: &[String]) -> String {
        let mut value = leaves[0].clone();
        for leaf in &leaves[1..] {
            value = if self.one_in(2) {
                self.arithmetic(element, leaf, &value)
            } else {
                self.arithmetic(element, &value, leaf)
            };
        }
        if leaves.len() == 1 || self.one_in(3) {
            let other = if self.one_in(2) { leaves[0].clone() } else { self.constant(element) };
            value = self.arithmetic(element, &value, &other);
        }
        value
    }

    fn convert(&mut self, value: &str, from: &str, to: &str) -> String {
        let op = match (from, to) {
            _ if from == to => return value.into(),
            ("index", "i8" | "i32") | (_, "index") => "index_cast",
            ("index", _) => {
                let integer = self.convert(value, from, "i32");
                return self.convert(&integer, "i32", to);
            }
            ("f32", "f64") => "extf",
            ("f64", "f32") => "truncf",
            ("i8", "i32") => "extsi",
            ("i32", "i8") => "trunci",
            _ => "sitofp",
        };
        self.scalar(format!("arith.{op} {value} : {from} to {to}"))
    }

    fn loop_order(&mut self, loops: usize) -> Vec<usize> {
        if self.one_in(4) { self.shuffled(loops) } else { (0..loops).collect() }
    }

    /// An operand over some of the loops, in any order.
    fn operand(&mut self, extents: &[Size], element: &'static str) -> Operand {
        let mut used = self.loop_order(extents.len());
        if self.one_in(3) {
            used.retain(|_| self.one_in(2));
        }
        (self.tensor(&project(extents, &used), element), dims(used))
    }

    /// The result has the source's type.
    pub(super) fn elementwise(&mut self, source: &Tensor) -> Tensor {
        self.pointwise(
            source,
            source.shape.clone(),
            (0..source.shape.len()).collect(),
            source.element,
        )
    }

    /// It may also broadcast, transpose and convert.
    pub(super) fn map(&mut self, source: &Tensor) -> Tensor {
        let mut extents = source.shape.clone();
        if self.one_in(6) && extents.len() < 4 {
            extents.push(self.size(&extents));
        }
        let order = self.loop_order(extents.len());
        let element = match (self.one_in(6), source.element) {
            (false, same) => same,
            (_, "f32") => "f64",
            (_, "i8") => "i32",
            (_, "i32") if self.one_in(2) => "i8",
            _ => "f32",
        };
        self.pointwise(source, extents, order, element)
    }

    fn pointwise(
        &mut self,
        source: &Tensor,
        extents: Vec<Size>,
        order: Vec<usize>,
        element: &'static str,
    ) -> Tensor {
        let mut inputs = vec![(source.clone(), dims(0..source.shape.len()))];
        for _ in 0..self.pick(&[0, 1, 1, 2]) {
            inputs.push(self.operand(&extents, element));
        }
        let (shape, accumulates) = (project(&extents, &order), self.one_in(8));
        let table = self.one_in(8).then(|| {
            let rows = self.pick(&[7, 1, 16]);
            (self.tensor(&[Size::Static(rows), Size::Static(2)], element), rows)
        });
        let mut outputs = vec![];
        for _ in 0..if self.one_in(10) { 2 } else { 1 } {
            let output = if accumulates {
                self.tensor(&shape, element)
            } else {
                self.destination(&shape, element)
            };
            outputs.push((output, dims(order.clone())));
        }
        self.generic(extents.len(), &inputs, &outputs, |generator, args| {
            let mut leaves = args[..inputs.len() + usize::from(accumulates)].to_vec();
            leaves[0] = generator.convert(&args[0], source.element, element);
            if !extents.is_empty() && (table.is_some() || generator.one_in(6)) {
                let dim = generator.below(extents.len());
                let index = generator.scalar(format!("linalg.index {dim} : index"));
                leaves.push(match &table {
                    None => generator.convert(&index, "index", element),
                    Some((table, rows)) => {
                        let (rows, column) = (generator.index(*rows), generator.index(1));
                        let row = generator.scalar(format!("arith.remui {index}, {rows} : index"));
                        generator.scalar(format!(
                            "tensor.extract {table}[{row}, {column}] : {}",
                            table.ty()
                        ))
                    }
                });
            }
            outputs.iter().map(|_| generator.expression(element, &leaves)).collect()
        })
    }

    pub(super) fn named(&mut self, source: &Tensor) -> Tensor {
        let Tensor { shape, element, .. } = source;
        let (typed_source, rank) = (source.typed(), shape.len());
        match self.below(7) {
            0 => {
                let (op, inputs) = (
                    self.pick(&["add", "mul", "sub"]),
                    [source.clone(), self.tensor(shape, element)],
                );
                let output = self.destination(shape, element);
                self.define(shape, element, |ty| {
                    format!("linalg.{op} ins({}) outs({output} : {ty}) -> {ty}", typed(&inputs))
                })
            }
            1 => {
                let (op, other) =
                    (if is_float(element) { "addf" } else { "muli" }, self.tensor(shape, element));
                self.define(shape, element, |ty| format!("arith.{op} {source}, {other} : {ty}"))
            }
            2 if rank > 0 => {
                let order = self.shuffled(rank);
                let output = self.destination(&project(shape, &order), element);
                self.define(&output.shape, element, |ty| {
                    format!("linalg.transpose ins({typed_source}) outs({output} : {ty}) permutation = [{}]", list(order))
                })
            }
            3 if rank < 4 => {
                let (dim, mut wider) = (self.below(rank + 1), shape.clone());
                wider.insert(dim, self.size(shape));
                let output = self.destination(&wider, element);
                self.define(&wider, element, |ty| format!("linalg.broadcast ins({typed_source}) outs({output} : {ty}) dimensions = [{dim}]"))
            }
            4 if rank > 0 && is_float(element) => {
                let (dim, output) = (self.below(rank), self.destination(shape, element));
                self.define(shape, element, |ty| format!("linalg.softmax dimension({dim}) ins({typed_source}) outs({output} : {ty}) -> {ty}"))
            }
            5 => self.fill(shape, element),
            _ => {
                let output = self.destination(shape, element);
                self.define(shape, element, |ty| {
                    format!("linalg.copy ins({typed_source}) outs({output} : {ty}) -> {ty}")
                })
            }
        }
    }

    pub(super) fn initial(&mut self, shape: &[Size], element: &'static str) -> Tensor {
        if self.one_in(3) { self.tensor(shape, element) } else { self.fill(shape, element) }
    }

    pub(super) fn reduce(&mut self, source: &Tensor) -> Option<Tensor> {
        let Tensor { shape, element, .. } = source;
        let mut kept: Vec<usize> = (0..shape.len()).collect();
        kept.remove(shape.len().checked_sub(1)? - self.below(shape.len()));
        kept.retain(|_| !self.one_in(5));
        let mut inputs = vec![(source.clone(), dims(0..shape.len()))];
        if self.one_in(3) {
            inputs.push(self.operand(shape, element));
        }
        let output = (self.initial(&project(shape, &kept), element), dims(kept));
        Some(self.generic(shape.len(), &inputs, &[output], |generator, args| {
            let (total, terms) = (&args[args.len() - 1], &args[..args.len() - 1]);
            let term = if terms.len() > 1 || generator.one_in(3) {
                generator.expression(element, terms)
            } else {
                terms[0].clone()
            };
            let ops = if is_float(element) {
                ["addf", "maximumf", "addf", "subf"]
            } else {
                ["addi", "maxsi", "muli", "subi"]
            };
            let (op, swapped) = (generator.pick(&ops), generator.one_in(3));
            let (a, b) = if swapped { (&term, total) } else { (total, &term) };
            vec![generator.scalar(format!("arith.{op} {a}, {b} : {element}"))]
        }))
    }

    pub(super) fn product(&mut self, source: &Tensor) -> Option<Tensor> {
        let (element, free) = (source.element, self.size(&[]));
        let (op, left, right, shape) = match (&source.shape[..], self.below(3)) {
            (&[k], 0) => ("dot", None, Some(vec![k]), vec![]),
            (&[k], _) => ("matvec", Some(vec![free, k]), None, vec![free]),
            (&[m, k], 0) => ("matmul", None, Some(vec![k, free]), vec![m, free]),
            (&[k, n], 1) => ("matmul", Some(vec![free, k]), None, vec![free, n]),
            (&[m, k], _) => ("matvec", None, Some(vec![k]), vec![m]),
            (&[b, m, k], _) => ("batch_matmul", None, Some(vec![b, k, free]), vec![b, m, free]),
            _ => return None,
        };
        [&left, &right]
            .into_iter()
            .flatten()
            .chain([&shape])
            .all(|shape| self.is_small(shape))
            .then_some(())?;
        let inputs = [left, right]
            .map(|shape| shape.map_or(source.clone(), |shape| self.tensor(&shape, element)));
        let output = self.initial(&shape, element);
        Some(self.define(&shape, element, |ty| {
            format!("linalg.{op} ins({}) outs({output} : {ty}) -> {ty}", typed(&inputs))
        }))
    }

    /// A window slides along one or two dimensions, and may give each position several channels.
    pub(super) fn convolve(&mut self, source: &Tensor) -> Option<Tensor> {
        let (rank, element) = (source.shape.len(), source.element);
        let (mut shape, mut subscripts, mut window) = (source.shape.clone(), dims(0..rank), vec![]);
        for dim in self.shuffled(rank).into_iter().take(1 + self.below(2)) {
            let dilation = self.pick(&[1, 1, 2]);
            let taps = 1 + ((shape[dim].least() - 1).max(0) / dilation).min(self.pick(&[2, 1]));
            let reach = (taps - 1) * dilation;
            let stride = if shape[dim].fixed().is_some() { self.pick(&[1, 2]) } else { 1 };
            shape[dim] = match shape[dim] {
                Size::Static(size) => Size::Static((size - reach - 1) / stride + 1),
                size => size.plus(-reach)?,
            };
            subscripts[dim] = format!("d{dim} * {stride} + d{} * {dilation}", rank + window.len());
            window.push(Size::Static(taps));
        }
        let (mut loops, mut kept) = (rank + window.len(), dims(0..rank));
        if self.one_in(2) && rank < 4 {
            let channels = self.size(&shape);
            (shape, window) = ([shape, vec![channels]].concat(), [window, vec![channels]].concat());
            kept.extend(dims([loops]));
            loops += 1;
        }
        let inputs =
            [(source.clone(), subscripts), (self.tensor(&window, element), dims(rank..loops))];
        let output = (self.initial(&shape, element), kept);
        let suffix = if is_float(element) { "f" } else { "i" };
        Some(self.generic(loops, &inputs, &[output], |generator, args| {
            let term =
                generator.scalar(format!("arith.mul{suffix} {}, {} : {element}", args[0], args[1]));
            vec![generator.scalar(format!("arith.add{suffix} {}, {term} : {element}", args[2]))]
        }))
    }
}
