//! Random loop nests over memrefs. Each step closes some loops, opens others, and writes one statement.

use super::arrays::{Argument, Array, Axes};
use super::{CASES, Generated, Generator, Pins, Size, is_float, list};

const MOST_LOOPS: usize = 3;

/// An open loop. Its index lies below its extent, and a time loop has none.
#[derive(Clone)]
struct Loop {
    index: String,
    extent: Option<usize>,
    /// The index is at least this.
    least: i64,
}

/// An array, and subscripts that lie in it.
#[derive(Clone)]
struct Element {
    array: Array,
    /// The loop of each axis.
    loops: Vec<Loop>,
    subscripts: String,
}

#[derive(Default)]
pub struct Writer<'a> {
    pub text: Generator<'a>,
    pub element: &'static str,
    /// Their values are `%n0` and `%n1`.
    pub extents: Vec<Size>,
    /// Each dimension is this much longer than its extent.
    pub padding: i64,
    pub is_noalias: bool,
    pub has_views: bool,
    pub arguments: Vec<Argument>,
    /// The last to be written comes last.
    pub arrays: Vec<Array>,
    pub pools: Vec<Array>,
    /// The root that the open `scf.parallel` writes, and so must not read.
    pub raced: Option<String>,
    pub prologue: String,
    pub epilogue: String,
    is_affine: bool,
    loops: Vec<Loop>,
    /// The results of folds, each with the number of loops around it.
    scalars: Vec<(String, usize)>,
}

pub fn program(mut text: Generator) -> Generated {
    text.next_step();
    // The first case is also run with aliased arguments, so it is never empty.
    text.symbols =
        [(); 2].map(|()| [&[5, 3, 9][..], &[1, 0, 2], &[2, 8, 4]].map(|it| text.pick(it)));
    let trips = [&[2, 1, 3][..], &[1, 0, 2], &[0, 3]].map(|counts| text.pick(counts));
    let extent = |nth| match text.one_in(2) {
        true => Size::Symbol(nth, 0),
        false => Size::Static(text.pick(&[4, 3, 9, 2, 5, 8, 1, 6])),
    };
    let mut extents = Vec::from_iter((0..2).map(extent));
    extents.truncate(1 + text.below(2));
    let mut writer = Writer {
        element: text.pick(&["f32", "i32", "f64", "f32", "i8", "i32"]),
        padding: text.pick(&[0, 2]),
        is_noalias: text.one_in(3),
        has_views: text.one_in(2),
        extents,
        text,
        ..Writer::default()
    };
    writer.define_extents();
    writer.prologue = std::mem::take(&mut writer.text.scope.body);
    while !writer.text.steps.is_empty() {
        writer.step();
    }
    writer.leave(0);
    writer.function(trips)
}

impl Writer<'_> {
    fn function(self, trips: [i64; CASES]) -> Generated {
        let Self { text, element, arguments, prologue, epilogue, scalars, .. } = self;
        let scalars_in = |case: usize| {
            let numbers =
                [trips[case], case as i64 % 2, text.symbols[0][case], text.symbols[1][case]];
            numbers.map(|number| number.to_string()).to_vec()
        };
        let shapes_in = |case: usize| {
            arguments.iter().filter_map(|it| Some(it.sizes.as_ref()?[case].clone())).collect()
        };
        let pins = Pins {
            shapes: (0..CASES).map(shapes_in).collect(),
            scalars: (0..CASES).map(scalars_in).collect(),
            finite: text.style.continuous,
            ..Pins::default()
        };
        let arguments: String = arguments.iter().map(|it| &*it.declaration).collect();
        let (types, body) = (list(vec![element; scalars.len()]), text.scope.body);
        let results = match scalars.is_empty() {
            true => String::new(),
            false => format!(" {} : {types}", list(scalars.iter().map(|(name, _)| name))),
        };
        let head = "func.func @main(%trips: index, %flag: i1, %size0: i32, %size1: i32";
        let text = format!(
            "{head}{arguments}) -> ({types}) {{\n{prologue}{body}{epilogue}  return{results}\n}}\n"
        );
        Generated { text, pins }
    }

    pub fn open(&mut self, head: String) {
        self.text.line(head + " {");
        self.text.depth += 1;
    }

    pub fn close(&mut self) {
        self.text.depth -= 1;
        self.text.line("}");
    }

    fn dialect(&self, other: &'static str) -> &'static str {
        if self.is_affine { "affine" } else { other }
    }

    /// Closes all but the outermost `kept` loops.
    fn leave(&mut self, kept: usize) {
        (kept..self.loops.len()).for_each(|_| self.close());
        self.loops.truncate(kept);
        self.scalars.retain(|&(_, depth)| depth <= kept);
    }

    fn step(&mut self) {
        self.text.next_step();
        let closed = self.text.pick(&[MOST_LOOPS, 0, 1, 1, MOST_LOOPS, 2]);
        self.leave(self.loops.len().saturating_sub(closed));
        let kind = self.text.below(12);
        if self.loops.is_empty() {
            self.is_affine = self.text.one_in(3);
            if kind == 11 {
                return self.parallel();
            }
        }
        let is_fold = matches!(kind, 5 | 6);
        let least = usize::from(self.loops.is_empty() && !is_fold || closed == 1);
        let opened = (least + self.text.below(3)).min(MOST_LOOPS - self.loops.len());
        for _ in 0..opened {
            let head = self.enter();
            self.open(head);
        }
        match kind {
            _ if is_fold => {
                let (target, value) = (self.place(true), self.fold());
                self.store(&value, &target);
            }
            7 | 8 => self.branch(),
            _ => {
                let target = self.place(true);
                self.assign(&target, kind);
            }
        }
    }

    /// A constant, as a subscript or a bound takes it.
    fn number(&mut self, number: i64) -> String {
        if self.is_affine { number.to_string() } else { self.text.index(number) }
    }

    fn extent(&self, extent: usize) -> String {
        match self.extents[extent].fixed() {
            Some(size) if self.is_affine => size.to_string(),
            None if self.is_affine => format!("symbol(%n{extent})"),
            _ => format!("%n{extent}"),
        }
    }

    fn apply(&mut self, a: &str, (sign, op): (char, &str), b: &str) -> String {
        match self.is_affine {
            true => format!("({a} {sign} {b})"),
            false => self.text.scalar(format!("arith.{op} {a}, {b} : index")),
        }
    }

    fn shifted(&mut self, index: &str, by: i64) -> String {
        if by == 0 {
            return index.into();
        }
        let by = self.number(by);
        self.apply(index, ('+', "addi"), &by)
    }

    /// An outer loop's index plus a constant, as a bound.
    fn bound(&mut self, outer: &Loop, plus: i64) -> String {
        match self.is_affine {
            true => format!("affine_map<(i) -> (i + {plus})>({})", outer.index),
            false => self.shifted(&outer.index, plus),
        }
    }

    /// Notes a new loop, and gives its head.
    fn enter(&mut self) -> String {
        let (kind, nth) = (self.text.below(16), self.text.below(self.extents.len()));
        let outer = self.loops.iter().rfind(|outer| outer.extent == Some(nth)).cloned();
        let mut own = Loop { index: self.text.name(), extent: Some(nth), least: 0 };
        let (mut lower, mut upper, mut step) = (None, format!("%n{nth}"), 1);
        match (kind, outer) {
            (7..=9, _) => own.least = 1,
            (10 | 11, Some(outer)) => upper = self.bound(&outer, kind as i64 - 10),
            (12 | 13, Some(outer)) => {
                own.least = outer.least + kind as i64 - 12;
                lower = Some(self.bound(&outer, kind as i64 - 12));
            }
            (10 | 11, None) => (own.extent, upper) = (None, "%trips".into()),
            (14, _) => step = 2,
            (15, _) => own.least = 3,
            _ => {}
        }
        let (lower, step) = (lower.unwrap_or_else(|| self.number(own.least)), self.number(step));
        let head =
            format!("{}.for {} = {lower} to {upper} step {step}", self.dialect("scf"), own.index);
        self.loops.push(own);
        head
    }

    /// An element whose subscripts follow some of the open loops.
    fn place(&mut self, is_written: bool) -> Element {
        let mut loops = Vec::from_iter(self.loops.iter().filter(|it| it.extent.is_some()).cloned());
        let count = loops.len();
        if self.text.one_in(if is_written { 4 } else { 3 })
            && let Some(element) = self.revisit(&loops)
        {
            return element;
        }
        match self.text.below(if is_written { 10 } else { 8 }) {
            2 | 3 if count > 0 => drop(loops.remove(self.text.below(count))),
            4 => loops.reverse(),
            5 => drop(loops.drain(..count.saturating_sub(1))),
            6 if count == 1 => loops.push(loops[0].clone()),
            7 if count > 1 => loops.swap(0, 1),
            _ => {}
        }
        self.element_at(loops)
    }

    /// An element of an array that was written lately, if the loops have its extents.
    fn revisit(&mut self, loops: &[Loop]) -> Option<Element> {
        let age = self.text.pick(&[0, 0, 1, 2]);
        let array = self
            .arrays
            .iter()
            .rev()
            .nth(age)
            .filter(|it| Some(&it.root) != self.raced.as_ref())?
            .clone();
        let mut left = loops.to_vec();
        let take = |&extent: &usize| {
            let nth = left.iter().rposition(|it| it.extent == Some(extent))?;
            Some(left.remove(nth))
        };
        let mut own: Vec<Loop> =
            array.axes.extents.iter().rev().map(take).collect::<Option<_>>()?;
        own.reverse();
        Some(self.near(array, own))
    }

    fn element_at(&mut self, loops: Vec<Loop>) -> Element {
        let extents = Vec::from_iter(loops.iter().filter_map(|it| it.extent));
        let is_flat = extents.len() == 2 && self.text.one_in(5);
        let array = self.array(&Axes { extents, is_flat });
        self.near(array, loops)
    }

    /// The element at the loops' indices, or one that lies near it or mirrors it.
    fn near(&mut self, array: Array, loops: Vec<Loop>) -> Element {
        let padding = if array.axes.is_flat { 0 } else { self.padding };
        let mut subscripts = vec![];
        for (Loop { index, least, .. }, &extent) in loops.iter().zip(&array.axes.extents) {
            subscripts.push(match self.text.below(12) {
                6 | 7 => self.shifted(index, padding.min(1)),
                8 => self.shifted(index, padding),
                9 | 10 => self.shifted(index, -least.min(&1)),
                11 if self.text.one_in(2) => {
                    let end = self.apply(&self.extent(extent), ('-', "subi"), index);
                    self.shifted(&end, -1)
                }
                11 => self.number(0),
                _ => index.clone(),
            });
        }
        if array.axes.is_flat {
            let row =
                self.apply(&subscripts[0], ('*', "muli"), &self.extent(array.axes.extents[1]));
            subscripts = vec![self.apply(&row, ('+', "addi"), &subscripts[1])];
        }
        Element { array, loops, subscripts: list(subscripts) }
    }

    fn load(&mut self, Element { array, subscripts, .. }: &Element) -> String {
        let dialect = self.dialect("memref");
        self.text.scalar(format!("{dialect}.load {}[{subscripts}] : {}", array.name, array.ty))
    }

    fn store(&mut self, value: &str, Element { array, subscripts, .. }: &Element) {
        let dialect = self.dialect("memref");
        self.text
            .line(format!("{dialect}.store {value}, {}[{subscripts}] : {}", array.name, array.ty));
        self.arrays.sort_by_key(|other| other.name == array.name);
    }

    fn combined(&mut self, a: &str, b: &str) -> String {
        let ops = match is_float(self.element) {
            true => ["addf", "mulf", "addf", "subf", "maximumf"],
            false => ["addi", "muli", "addi", "subi", "maxsi"],
        };
        let kind = self.text.below(2 * ops.len());
        let (a, b) = if kind < 8 { (a, b) } else { (b, a) };
        let op = ops[kind % ops.len()];
        self.text.scalar(format!("arith.{op} {a}, {b} : {}", self.element))
    }

    fn leaf(&mut self) -> String {
        match (self.text.below(10), self.loops.last().cloned(), self.scalars.last()) {
            (6 | 7, _, Some((scalar, _))) => scalar.clone(),
            (8, ..) => self.text.constant(self.element),
            (9, Some(Loop { index, .. }), _) if is_float(self.element) => {
                let number = self.text.scalar(format!("arith.index_cast {index} : index to i32"));
                self.text.scalar(format!("arith.sitofp {number} : i32 to {}", self.element))
            }
            (9, Some(Loop { index, .. }), _) => {
                self.text.scalar(format!("arith.index_cast {index} : index to {}", self.element))
            }
            _ => {
                let element = self.place(false);
                self.load(&element)
            }
        }
    }

    fn expression(&mut self) -> String {
        let (is_pair, first) = (self.text.one_in(2), self.leaf());
        if !is_pair {
            return first;
        }
        let second = self.leaf();
        self.combined(&first, &second)
    }

    /// Overwrites the element, accumulates in it, or gives it a value from a neighbour.
    fn assign(&mut self, target: &Element, kind: usize) {
        let old = match kind {
            2..=4 => Some(target.clone()),
            9 | 10 => Some(self.near(target.array.clone(), target.loops.clone())),
            _ => None,
        };
        let (old, mut value) = (old.map(|old| self.load(&old)), self.expression());
        if let Some(old) = old {
            value = self.combined(&old, &value);
        }
        self.store(&value, target);
    }

    /// A loop that carries a scalar, and may store it on the way.
    fn fold(&mut self) -> String {
        let is_scan = self.raced.is_none() && self.text.one_in(5);
        let init = if self.text.one_in(3) { self.leaf() } else { self.text.constant(self.element) };
        let (result, carried, element) = (self.text.name(), self.text.name(), self.element);
        let head = self.enter();
        self.open(format!("{result} = {head} iter_args({carried} = {init}) -> ({element})"));
        let term = self.expression();
        let next = self.combined(&carried, &term);
        if is_scan {
            let target = self.place(true);
            self.store(&next, &target);
        }
        self.text.line(format!("{}.yield {next} : {element}", self.dialect("scf")));
        self.leave(self.loops.len() - 1);
        self.scalars.push((result.clone(), self.loops.len()));
        result
    }

    fn branch(&mut self) {
        let (kind, last) = (self.text.below(4), self.loops.len() - 1);
        let (before, index) = (self.loops[last].least, self.loops[last].index.clone());
        let head = match kind {
            0 if !(is_float(self.element) && self.text.style.continuous) => {
                let compare = if is_float(self.element) { "cmpf olt" } else { "cmpi slt" };
                let (a, b, element) = (self.leaf(), self.leaf(), self.element);
                format!(
                    "scf.if {}",
                    self.text.scalar(format!("arith.{compare}, {a}, {b} : {element}"))
                )
            }
            0 | 1 => "scf.if %flag".into(),
            _ if self.is_affine => format!("affine.if affine_set<(i) : (i - 1 >= 0)>({index})"),
            _ => {
                let zero = self.number(0);
                format!(
                    "scf.if {}",
                    self.text.scalar(format!("arith.cmpi sgt, {index}, {zero} : index"))
                )
            }
        };
        let (target, sides) = (self.place(true), self.text.below(4));
        self.open(head);
        // Only the condition keeps the element before the index in bounds.
        self.loops[last].least = before.max(i64::from(kind >= 2));
        if sides != 3 {
            let kind = self.text.below(4);
            self.assign(&target, kind);
        }
        self.loops[last].least = before;
        self.close();
        if sides >= 2 {
            self.open("else".into());
            self.assign(&target, 0);
            self.close();
        }
    }

    fn parallel(&mut self) {
        self.is_affine = false;
        for _ in 0..=self.text.below(2) {
            let extent = Some(self.text.below(self.extents.len()));
            self.loops.push(Loop { index: self.text.name(), extent, least: 0 });
        }
        let (loops, zero, one) = (self.loops.clone(), self.number(0), self.number(1));
        let extents = Vec::from_iter(loops.iter().filter_map(|it| it.extent));
        let indices = list(loops.iter().map(|it| &it.index));
        let [lower, steps] = [zero, one].map(|value| list(vec![value; loops.len()]));
        let upper = list(extents.iter().map(|&extent| self.extent(extent)));
        let array = self.array(&Axes { extents, is_flat: false });
        self.open(format!("scf.parallel ({indices}) = ({lower}) to ({upper}) step ({steps})"));
        self.raced = Some(array.root.clone());
        let value = if self.text.one_in(2) { self.fold() } else { self.expression() };
        self.store(&value, &Element { array, loops, subscripts: indices });
        // One brace closes all its loops.
        self.loops.truncate(1);
        self.leave(0);
        self.raced = None;
    }
}
