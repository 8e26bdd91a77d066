//! Random programs that are well formed and defined on their inputs.
//!
//! A program is a function of a list of steps, each a list of choices, and any such list is valid.
//! So dropping a step or lowering a choice gives a simpler program, which is all that shrinking needs.

mod arrays;
mod control;
mod loops;
mod nests;
mod views;

use super::Pins;
use std::fmt;

/// How many sets of run-time sizes and scalars a program comes with.
const CASES: usize = 3;
const STATIC_SIZES: [i64; 12] = [4, 2, 3, 1, 8, 5, 6, 7, 9, 12, 17, 33];
const RUN_TIME_SIZES: [i64; 8] = [3, 1, 0, 2, 8, 5, 17, 10];
/// Keeps the interpreter's work small.
const MAX_ELEMENTS: i64 = 1200;
const MAX_DEPTH: usize = 2;

/// A generated program. Its public function is `@main`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Generated {
    pub text: String,
    /// Inputs on which it is defined.
    #[doc(hidden)]
    pub pins: Pins,
}

/// proptest shows a failing value in this form.
impl fmt::Debug for Generated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n{}", self.text)
    }
}

/// What kind of program the same steps give.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// No result jumps when a float is rounded differently.
    pub continuous: bool,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Tensors,
    /// Parallel regions are frequent, and the ops after them write to tensors that exist before them.
    Regions,
    /// Loop nests over memrefs.
    Loops,
}

impl Kind {
    /// The kinds, in their proportions.
    pub const TURNS: [Self; 5] =
        [Self::Tensors, Self::Loops, Self::Tensors, Self::Tensors, Self::Regions];
}

/// With `continuous`, no result jumps when a float is rounded differently.
pub fn program(steps: &[Vec<u8>], continuous: bool) -> Generated {
    styled(steps, Style { continuous, ..Style::default() })
}

pub fn styled(steps: &[Vec<u8>], style: Style) -> Generated {
    let mut generator = Generator { steps, style, ..Generator::default() };
    if style.kind == Kind::Loops {
        return loops::program(generator);
    }
    generator.next_step();
    generator.symbols = [(); 2].map(|()| [(); CASES].map(|()| generator.pick(&RUN_TIME_SIZES)));
    let trips = [(); CASES].map(|()| generator.pick(&[2, 0, 1, 3]));
    let extra_results = [(); 2].map(|()| generator.below(256));
    while !generator.steps.is_empty() {
        generator.step();
    }
    let mut results =
        vec![generator.scope.tensors.last().cloned().unwrap_or_else(|| generator.any())];
    let tensors = &generator.scope.tensors;
    results.extend(
        extra_results
            .iter()
            .filter(|n| **n >= 128)
            .filter_map(|n| Some(tensors[n.checked_rem(tensors.len())?].clone())),
    );
    let main = std::mem::take(&mut generator.scope);
    let dynamic = main.arguments.iter().map(|(argument, _)| &argument.shape);
    let dynamic = dynamic.filter(|shape| shape.iter().any(|size| size.fixed().is_none()));
    let sizes =
        |shape: &Vec<Size>, case| shape.iter().map(|size| generator.size_in(*size, case)).collect();
    let pins = Pins {
        shapes: (0..CASES)
            .map(|case| dynamic.clone().map(|shape| sizes(shape, case)).collect())
            .collect(),
        scalars: (0..CASES)
            .map(|case| vec![trips[case].to_string(), (case % 2).to_string()])
            .collect(),
        finite: style.continuous,
        ..Pins::default()
    };
    Generated { text: generator.callees + &main.function("@main", &results), pins }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    Static(i64),
    /// A run-time size plus a constant that is not negative.
    Symbol(usize, i64),
    /// The value of this number, which is at most the bound: a ragged tile's size.
    Local(usize, i64),
}

impl Size {
    fn fixed(self) -> Option<i64> {
        if let Self::Static(size) = self { Some(size) } else { None }
    }

    /// What the size is known to reach.
    fn least(self) -> i64 {
        match self {
            Self::Static(size) | Self::Symbol(_, size) => size,
            Self::Local(..) => 0,
        }
    }

    fn plus(self, more: i64) -> Option<Self> {
        match self {
            _ if more == 0 => Some(self),
            Self::Static(size) => Some(Self::Static(size + more)),
            Self::Symbol(symbol, size) => Some(Self::Symbol(symbol, size + more)),
            Self::Local(..) => None,
        }
    }
}

/// It prints as its name.
#[derive(Clone, Debug)]
struct Tensor {
    name: String,
    shape: Vec<Size>,
    element: &'static str,
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Tensor {
    fn contents(&self) -> String {
        let sizes = self
            .shape
            .iter()
            .map(|size| size.fixed().map_or("?x".into(), |size| format!("{size}x")));
        sizes.collect::<String>() + self.element
    }

    fn ty(&self) -> String {
        format!("tensor<{}>", self.contents())
    }

    fn typed(&self) -> String {
        format!("{self} : {}", self.ty())
    }
}

fn is_float(element: &str) -> bool {
    element.starts_with('f')
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn types(tensors: &[Tensor]) -> String {
    list(tensors.iter().map(Tensor::ty))
}

/// `%a, %b : A, B`.
fn typed(tensors: &[Tensor]) -> String {
    format!("{} : {}", list(tensors), types(tensors))
}

/// The function that is being written.
#[derive(Default)]
struct Scope {
    /// Each with whether it is read-only. They are added as they are needed.
    arguments: Vec<(Tensor, bool)>,
    /// What the next op may use, apart from the arguments.
    tensors: Vec<Tensor>,
    body: String,
}

impl Scope {
    fn function(&self, head: &str, results: &[Tensor]) -> String {
        let argument = |(tensor, read_only): &(Tensor, bool)| {
            format!(
                ", {}{}",
                tensor.typed(),
                if *read_only { " {bufferization.writable = false}" } else { "" }
            )
        };
        let arguments: String = self.arguments.iter().map(argument).collect();
        let Self { body, .. } = self;
        format!(
            "func.func {head}(%trips: index, %flag: i1{arguments}) -> ({}) {{\n{body}  return {}\n}}\n",
            types(results),
            typed(results)
        )
    }
}

#[derive(Default)]
struct Generator<'a> {
    steps: &'a [Vec<u8>],
    choices: &'a [u8],
    style: Style,
    symbols: [[i64; CASES]; 2],
    scope: Scope,
    callees: String,
    names: usize,
    depth: usize,
}

impl Generator<'_> {
    fn next_step(&mut self) {
        self.choices = self.steps.split_off_first().map_or(&[], |step| step);
    }

    fn step(&mut self) {
        self.next_step();
        let kinds = if self.depth < MAX_DEPTH { 24 } else { 17 };
        let (kind, source) = (self.below(kinds), self.any());
        let made = match kind {
            _ if self.style.kind == Kind::Regions
                && self.depth < MAX_DEPTH
                && self.one_in(3 + 3 * self.depth) =>
            {
                self.distribute(&source)
            }
            0..=3 => Some(self.map(&source)),
            4 => Some(self.named(&source)),
            5 | 6 => self.reduce(&source),
            7 | 8 => self.product(&source),
            9 => self.convolve(&source),
            10 | 11 => Some(self.slice(&source)),
            12 => Some(self.update(&source)),
            13 | 14 => self.reshape(&source),
            15 => self.enlarge(&source),
            16 => Some(self.buffer(&source)),
            17 | 18 => Some(self.repeat(&source)),
            19 => Some(self.branch(&source)),
            20 => self.call(&source),
            _ => self.distribute(&source),
        };
        if made.is_none() {
            self.map(&source);
        }
    }

    fn below(&mut self, count: usize) -> usize {
        self.choices.split_off_first().map_or(0, |choice| usize::from(*choice) % count)
    }

    /// False when the choices have run out or shrunk.
    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn up_to(&mut self, most: i64) -> i64 {
        self.below(most as usize + 1) as i64
    }

    fn shuffled(&mut self, count: usize) -> Vec<usize> {
        let mut left: Vec<usize> = (0..count).collect();
        (0..count).map(|_| left.remove(self.below(left.len()))).collect()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, text: impl fmt::Display) {
        self.scope.body += &format!("{}{text}\n", "  ".repeat(self.depth + 1));
    }

    fn scalar(&mut self, op: impl fmt::Display) -> String {
        let name = self.name();
        self.line(format!("{name} = {op}"));
        name
    }

    fn index(&mut self, number: i64) -> String {
        self.scalar(format!("arith.constant {number} : index"))
    }

    fn constant(&mut self, element: &str) -> String {
        let value = if is_float(element) {
            self.pick(&["0.0", "1.0", "-0.5", "2.0", "-0.0"])
        } else {
            self.pick(&["0", "1", "-3", "7"])
        };
        self.scalar(format!("arith.constant {value} : {element}"))
    }

    fn unnamed(&mut self, shape: &[Size], element: &'static str) -> Tensor {
        Tensor { name: self.name(), shape: shape.to_vec(), element }
    }

    fn like(&mut self, tensors: &[Tensor]) -> Vec<Tensor> {
        tensors.iter().map(|tensor| self.unnamed(&tensor.shape, tensor.element)).collect()
    }

    /// Lets later ops use an op's results, the first most readily, and gives that.
    fn offer(&mut self, results: &[Tensor]) -> Tensor {
        self.scope.tensors.extend(results.iter().rev().cloned());
        results[0].clone()
    }

    /// Writes an op, given its result's type, and lets later ops use that.
    fn define(
        &mut self,
        shape: &[Size],
        element: &'static str,
        op: impl FnOnce(String) -> String,
    ) -> Tensor {
        let tensor = self.unnamed(shape, element);
        self.line(format!("{tensor} = {}", op(tensor.ty())));
        self.scope.tensors.push(tensor.clone());
        tensor
    }

    fn size_in(&self, size: Size, case: usize) -> i64 {
        match size {
            Size::Static(size) | Size::Local(_, size) => size,
            Size::Symbol(symbol, more) => self.symbols[symbol][case] + more,
        }
    }

    fn is_small(&self, shape: &[Size]) -> bool {
        let count =
            |case| shape.iter().map(|size| self.size_in(*size, case).max(1)).product::<i64>();
        shape.len() <= 5 && (0..CASES).all(|case| count(case) <= MAX_ELEMENTS)
    }

    /// A size that can join the others.
    fn size(&mut self, others: &[Size]) -> Size {
        let size = match self.one_in(4) {
            true => Size::Symbol(self.below(2), self.pick(&[0, 0, 1, 2])),
            false => Size::Static(self.pick(&STATIC_SIZES)),
        };
        if self.is_small(&[others, &[size]].concat()) { size } else { Size::Static(1) }
    }

    fn visible(&self) -> impl Iterator<Item = &Tensor> {
        self.scope.tensors.iter().rev().chain(self.scope.arguments.iter().map(|(tensor, _)| tensor))
    }

    /// The size as a literal or a value.
    fn mixed(&mut self, size: Size) -> String {
        let symbol = match size {
            Size::Static(size) => return size.to_string(),
            Size::Local(name, _) => return format!("%v{name}"),
            Size::Symbol(symbol, _) => symbol,
        };
        let holds = |tensor: &Tensor| {
            let dim = tensor
                .shape
                .iter()
                .position(|size| matches!(size, Size::Symbol(other, _) if *other == symbol))?;
            Some((tensor.clone(), dim))
        };
        let found = self.visible().find_map(holds);
        let (tensor, dim) = found.unwrap_or_else(|| (self.argument(&[size], "f32"), 0));
        let position = self.index(dim as i64);
        let found = self.scalar(format!("tensor.dim {tensor}, {position} : {}", tensor.ty()));
        match size.least() - tensor.shape[dim].least() {
            0 => found,
            more => {
                self.scalar(format!("affine.apply affine_map<()[n] -> (n + {more})>()[{found}]"))
            }
        }
    }

    fn dynamic_sizes(&mut self, shape: &[Size]) -> String {
        list(shape.iter().filter(|size| size.fixed().is_none()).map(|size| self.mixed(*size)))
    }

    fn argument(&mut self, shape: &[Size], element: &'static str) -> Tensor {
        if shape.iter().any(|size| matches!(size, Size::Local(..))) {
            return self.fill(shape, element);
        }
        let (tensor, read_only) = (self.unnamed(shape, element), self.one_in(2));
        self.scope.arguments.push((tensor.clone(), read_only));
        tensor
    }

    /// One of these, most often the latest.
    fn among(&mut self, found: Vec<Tensor>) -> Option<Tensor> {
        match self.below(8) {
            0..=4 => found.first().cloned(),
            5 | 6 if !found.is_empty() => Some(self.pick(&found)),
            _ => None,
        }
    }

    fn any(&mut self) -> Tensor {
        self.among(self.visible().cloned().collect()).unwrap_or_else(|| {
            let mut shape = vec![];
            for _ in 0..self.pick(&[2, 1, 2, 2, 3, 1, 4, 0]) {
                shape.push(self.size(&shape));
            }
            let element = self.pick(&["f32", "f32", "i32", "f32", "f32", "i8", "f64", "f32"]);
            self.argument(&shape, element)
        })
    }

    fn tensor(&mut self, shape: &[Size], element: &'static str) -> Tensor {
        let found =
            self.visible().filter(|tensor| tensor.shape == shape && tensor.element == element);
        self.among(found.cloned().collect()).unwrap_or_else(|| self.argument(shape, element))
    }

    /// Later ops do not pick it, so that most elements stay defined.
    fn empty(&mut self, shape: &[Size], element: &'static str) -> Tensor {
        let (sizes, op) = (
            self.dynamic_sizes(shape),
            self.pick(&[
                "tensor.empty",
                "tensor.empty",
                "tensor.empty",
                "bufferization.alloc_tensor",
            ]),
        );
        let tensor = self.unnamed(shape, element);
        self.line(format!("{tensor} = {op}({sizes}) : {}", tensor.ty()));
        tensor
    }

    fn fill(&mut self, shape: &[Size], element: &'static str) -> Tensor {
        let (value, empty) = (self.constant(element), self.empty(shape, element));
        self.define(shape, element, |ty| {
            format!("linalg.fill ins({value} : {element}) outs({empty} : {ty}) -> {ty}")
        })
    }

    fn destination(&mut self, shape: &[Size], element: &'static str) -> Tensor {
        match self.one_in(3) {
            true => self.tensor(shape, element),
            false if self.style.kind == Kind::Regions => self.argument(shape, element),
            false => self.empty(shape, element),
        }
    }

    /// Writes what `fill` does one level deeper, where it also sees `args`.
    fn nested<T>(&mut self, args: &[Tensor], fill: impl FnOnce(&mut Self) -> T) -> T {
        let visible = self.scope.tensors.len();
        self.scope.tensors.extend_from_slice(args);
        self.depth += 1;
        let result = fill(self);
        self.depth -= 1;
        self.scope.tensors.truncate(visible);
        result
    }

    /// A few steps, then a tensor like this one.
    fn derive(&mut self, like: &Tensor) -> Tensor {
        let (count, choices) = (self.below(3), self.choices);
        for _ in 0..count.min(self.steps.len()) {
            self.step();
        }
        self.choices = choices;
        let found = self.tensor(&like.shape, like.element);
        match self.below(4) {
            0 => found,
            1 => self.update(&found),
            _ => self.elementwise(&found),
        }
    }
}
