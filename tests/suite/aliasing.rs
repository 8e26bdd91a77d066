//! Random programs whose tensors all have one of two types, so that almost any two could share a
//! buffer, keep their meaning under any legal choice of places.

use crate::property::{caught, holds};
use crate::writer::Writer;
use nestegg::testing::{Pins, Tolerance, bufferized, cases};
use nestegg::{Function, Module, Options, RunOptions};
use proptest::collection::vec;
use proptest::prelude::*;

const HALF: &str = "tensor<4xi32>";
const MEMORY: &str = "memref<8xi32>";
const CONSTANTS: &str = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index\n%c4 = arith.constant 4 : index
    %three = arith.constant 3 : i32\n%at = arith.remui %n, %c4 : index
    %scratch = bufferization.alloc_tensor() : tensor<4xi32>";
const FORWARDS: &str = "affine_map<(i) -> (i)>";
/// They share their helpers, and one loading of the rules.
const PUBLIC_FUNCTIONS: usize = 4;

#[derive(Clone, Default)]
struct Scope {
    wholes: Vec<String>,
    halves: Vec<String>,
    /// Each with whether it may be written.
    memrefs: Vec<(String, bool)>,
    /// The index of the innermost counted loop.
    index: Option<String>,
    depth: usize,
}

struct Tensors {
    /// Eight elements, whether the type says so or not.
    whole: &'static str,
}

impl Writer<'_, Tensors> {
    fn window(&mut self, scope: &Scope) -> String {
        let moving = scope.index.as_deref().filter(|_| self.choose(2) == 0);
        let (offset, stride) = [("0", 1), ("4", 1), ("2", 1), ("%at", 1), ("1", 2)][self.choose(5)];
        moving.map_or(format!("[{offset}] [4] [{stride}]"), |index| format!("[{index}] [4] [1]"))
    }

    fn slice(&mut self, source: &str, window: &str) -> String {
        self.value(format!("tensor.extract_slice {source}{window} : {} to {HALF}", self.kind.whole))
    }

    fn half(&mut self, scope: &mut Scope) -> String {
        if scope.halves.is_empty() || self.choose(3) == 0 {
            let (source, window) = (self.pick(&scope.wholes), self.window(scope));
            scope.halves.push(self.slice(&source, &window));
        }
        self.pick(&scope.halves)
    }

    /// An elementwise op with two results. It may read backwards, and may accumulate.
    fn map(&mut self, tensors: &mut Vec<String>, ty: &str, last: usize) {
        let [a, b, c, d] = [(); 4].map(|()| self.pick(tensors));
        let backwards = format!("affine_map<(i) -> ({last} - i)>");
        let second = if self.choose(4) == 0 { &backwards } else { FORWARDS };
        let (old, results) = (["%b", "%c"][self.choose(2)], self.name());
        self.line(format!(
            "{results}:2 = linalg.generic {{iterator_types = [\"parallel\"],
               indexing_maps = [{FORWARDS}, {second}, {FORWARDS}, {FORWARDS}]}}
               ins({a}, {b} : {ty}, {ty}) outs({c}, {d} : {ty}, {ty}) {{
             ^bb0(%a: i32, %b: i32, %c: i32, %d: i32):
               %scaled = arith.muli %a, %three : i32
               %sum = arith.addi %scaled, %b : i32
               %difference = arith.subi %scaled, {old} : i32
               linalg.yield %difference, %sum : i32, i32
             }} -> ({ty}, {ty})"
        ));
        tensors.extend((0..=self.choose(2)).map(|nth| format!("{results}#{nth}")));
    }

    /// Moves a scalar or a tensor between tensors and memrefs.
    fn memory_op(&mut self, scope: &mut Scope, tensor: &str) {
        let whole = self.kind.whole;
        if scope.memrefs.is_empty() || self.choose(3) == 0 {
            let access = ["read_only", ""][self.choose(2)];
            let op = format!("bufferization.to_buffer {tensor} {access} : {whole} to {MEMORY}");
            return scope.memrefs.push((self.value(op), access.is_empty()));
        }
        let made = match (self.pick(&scope.memrefs), self.choose(4)) {
            ((memref, true), 0) => {
                return self.line(format!("memref.store %three, {memref}[%at] : {MEMORY}"));
            }
            ((memref, true), 1) => {
                return self.line(format!(
                    "bufferization.materialize_in_destination {tensor} in writable {memref} : ({whole}, {MEMORY}) -> ()"
                ));
            }
            ((memref, _), 2) => format!("bufferization.to_tensor {memref} : {MEMORY} to {whole}"),
            ((memref, _), _) => {
                let scalar = self.value(format!("memref.load {memref}[%at] : {MEMORY}"));
                format!("tensor.insert {scalar} into {tensor}[%c1] : {whole}")
            }
        };
        scope.wholes.push(self.value(made));
    }

    fn op(&mut self, scope: &mut Scope) {
        let (whole, a, b) = (self.kind.whole, self.pick(&scope.wholes), self.pick(&scope.wholes));
        let made = match self.choose(if scope.depth < 2 { 20 } else { 13 }) {
            0 | 1 => return self.map(&mut scope.wholes, whole, 7),
            2 | 3 => {
                self.half(scope);
                return self.map(&mut scope.halves, HALF, 3);
            }
            4..=6 => {
                let (part, window) = (self.half(scope), self.window(scope));
                format!("tensor.insert_slice {part} into {a}{window} : {HALF} into {whole}")
            }
            7 => {
                let scalar = self.value(format!("tensor.extract {b}[%at] : {whole}"));
                format!("tensor.insert {scalar} into {a}[%c2] : {whole}")
            }
            8 => return self.memory_op(scope, &a),
            9 => format!("arith.select %flag, {a}, {b} : {whole}"),
            10 | 11 => {
                let [from, to] = [(); 2].map(|()| self.window(scope));
                let old = self.slice(&a, &from);
                let new = self.value(format!("arith.muli {old}, {old} : {HALF}"));
                format!("tensor.insert_slice {new} into {a}{to} : {HALF} into {whole}")
            }
            12 => {
                let half = self.half(scope);
                let copy =
                    format!("linalg.copy ins({half} : {HALF}) outs(%scratch : {HALF}) -> {HALF}");
                return scope.halves.push(self.value(copy));
            }
            13 => return self.parallel(scope, &a),
            kind => return self.control_flow(kind - 14, scope, [&a, &b]),
        };
        scope.wholes.push(self.value(made));
    }

    /// Writes some ops that also see `more`, and returns the scope after them.
    fn block(&mut self, outer: &Scope, more: &[String]) -> Scope {
        let mut scope = Scope { depth: outer.depth + 1, ..outer.clone() };
        scope.wholes.extend_from_slice(more);
        (0..self.choose(4)).for_each(|_| self.op(&mut scope));
        scope
    }

    fn yield_pair(&mut self, outer: &Scope, more: &[String]) {
        let scope = self.block(outer, more);
        let pair = self.pair(&scope.wholes);
        self.line(format!("scf.yield {pair} : {0}, {0}\n}}", self.kind.whole));
    }

    /// Two workers, each of which replaces one half.
    fn parallel(&mut self, scope: &mut Scope, init: &str) {
        let (whole, [result, shared, id]) = (self.kind.whole, [(); 3].map(|()| self.name()));
        self.line(format!(
            "{result} = scf.forall ({id}) in (2) shared_outs({shared} = {init}) -> ({whole}) {{"
        ));
        let window = format!("[{}] [4] [1]", self.value(format!("arith.muli {id}, %c4 : index")));
        let (mut inner, other) =
            (Scope { memrefs: vec![], ..scope.clone() }, self.pick(&scope.wholes));
        inner.halves.extend([self.slice(&shared, &window), self.slice(&other, &window)]);
        let mut inner = self.block(&inner, &[]);
        let part = self.half(&mut inner);
        self.line(format!(
            "scf.forall.in_parallel {{
               tensor.parallel_insert_slice {part} into {shared}{window} : {HALF} into {whole}
             }}\n}}"
        ));
        scope.wholes.push(result);
    }

    fn control_flow(&mut self, kind: usize, scope: &mut Scope, [a, b]: [&str; 2]) {
        let (whole, [results, index, x, y]) = (self.kind.whole, [(); 4].map(|()| self.name()));
        let (types, args) = (format!("{whole}, {whole}"), [x.clone(), y.clone()]);
        match kind {
            0 | 1 if self.helpers > 0 => {
                let helper = self.choose(self.helpers);
                self.line(format!("{results}:2 = func.call @helper{helper}(%n, %flag, {a}, {b}) : (index, i1, {types}) -> ({types})"));
            }
            0 | 2 => {
                self.line(format!("{results}:2 = scf.if %flag -> ({types}) {{"));
                self.yield_pair(scope, &[]);
                self.line("else {");
                self.yield_pair(scope, &[]);
            }
            1 | 3 => {
                self.line(format!("{results}:2 = scf.for {index} = %c0 to %n step %c1 iter_args({x} = {a}, {y} = {b}) -> ({types}) {{"));
                let inner = Scope { index: Some(index), ..scope.clone() };
                let mut seen = args.to_vec();
                if let Some((memory, true)) = scope.memrefs.first().filter(|_| self.choose(3) == 0)
                {
                    // The memory changes, and then gets a name that is new in each iteration.
                    let scalar = self.value(format!("tensor.extract {x}[%c0] : {whole}"));
                    self.line(format!("memref.store {scalar}, {memory}[%c1] : {MEMORY}"));
                    let renamed =
                        self.value(format!("memref.assume_alignment {memory}, 4 : {MEMORY}"));
                    let scalar = self.value(format!("tensor.extract {y}[%c1] : {whole}"));
                    seen.push(
                        self.value(format!("tensor.insert {scalar} into {x}[%c0] : {whole}")),
                    );
                    seen.push(
                        self.value(format!(
                            "bufferization.to_tensor {renamed} : {MEMORY} to {whole}"
                        )),
                    );
                }
                self.yield_pair(&inner, &seen);
            }
            4 => {
                self.line(format!("{results}:3 = scf.while ({x} = {a}, {y} = {b}, {index} = %c0) : ({types}, index) -> ({types}, index) {{"));
                let inner = self.block(scope, &args);
                let (pair, again) = (
                    self.pair(&inner.wholes),
                    self.value(format!("arith.cmpi ult, {index}, %n : index")),
                );
                self.line(format!(
                    "scf.condition({again}) {pair}, {index} : {types}, index\n}} do {{"
                ));
                self.line(format!("^bb0({x}: {whole}, {y}: {whole}, {index}: index):"));
                let inner = self.block(scope, &args);
                let (pair, next) = (
                    self.pair(&inner.wholes),
                    self.value(format!("arith.addi {index}, %c1 : index")),
                );
                self.line(format!("scf.yield {pair}, {next} : {types}, index\n}}"));
            }
            _ => {
                self.line(format!("{results}:2 = scf.execute_region -> ({types}) {{"));
                self.line(format!("cf.br ^again({a}, {b}, %c0 : {types}, index)\n^again({x}: {whole}, {y}: {whole}, {index}: index):"));
                let inner = self.block(scope, &args);
                let (pair, next) = (
                    self.pair(&inner.wholes),
                    self.value(format!("arith.addi {index}, %c1 : index")),
                );
                let again = self.value(format!("arith.cmpi ult, {index}, %n : index"));
                self.line(format!(
                    "cf.cond_br {again}, ^again({pair}, {next} : {types}, index), ^end\n^end:"
                ));
                self.yield_pair(&inner, &[]);
            }
        }
        scope.wholes.extend([0, 1].map(|nth| format!("{results}#{nth}")));
    }

    fn function(&mut self, head: &str, mut scope: Scope, ops: usize) {
        let whole = self.kind.whole;
        let memory: String =
            scope.memrefs.iter().map(|(name, _)| format!(", {name}: {MEMORY}")).collect();
        let access = ["", "{bufferization.writable = false}"][self.choose(2)];
        self.line(format!(
            "func.func {head}(%n: index, %flag: i1, %p: {whole} {access}, %q: {whole}{memory}) -> ({whole}, {whole}) {{\n{CONSTANTS}"
        ));
        scope.wholes = vec!["%p".into(), "%q".into()];
        (0..ops).for_each(|_| self.op(&mut scope));
        let pair = self.pair(&scope.wholes);
        self.line(format!("return {pair} : {whole}, {whole}\n}}"));
    }
}

fn program(choices: &[u8], is_static: bool) -> String {
    let whole = if is_static { "tensor<8xi32>" } else { "tensor<?xi32>" };
    let mut writer = Writer::new(Tensors { whole }, choices, 4);
    for helper in 0..writer.choose(3) {
        writer.function(
            &format!("private @helper{helper}"),
            Scope { depth: 1, ..Scope::default() },
            3,
        );
        writer.helpers += 1;
    }
    for nth in 0..PUBLIC_FUNCTIONS {
        let scope = Scope { memrefs: vec![("%memory".into(), true)], ..Scope::default() };
        let ops = 2 + writer.choose(5);
        writer.function(&format!("@f{nth}"), scope, ops);
    }
    writer.text
}

fn check(text: &str, is_static: bool, options: &Options) -> nestegg::Result<()> {
    let module = Module::parse("random.mlir", text)?;
    let buffers = Module::parse("output.mlir", &bufferized(&module, options)?.to_string())?;
    let scalars = [["3", "0"], ["2", "1"], ["0", "1"]].map(|case| case.map(String::from).to_vec());
    let shapes = vec![vec![vec![8]; 2]; if is_static { 0 } else { scalars.len() }];
    let pins = Pins { shapes, scalars: scalars.to_vec(), ..Pins::default() };
    for function in module.functions().into_iter().filter(Function::is_public) {
        for case in cases(function, &pins, 1, &RunOptions::default())? {
            case.check(buffers.function(Some(function.name()))?, Tolerance::Exact)?;
        }
    }
    Ok(())
}

#[test]
fn no_write_destroys_what_is_still_to_be_read() {
    let choices = (vec(any::<u8>(), 700).no_shrink(), any::<bool>());
    let scramble = prop::option::weighted(0.7, any::<u16>().no_shrink());
    holds(100, (choices, scramble), |((choices, is_static), scramble)| {
        let (text, mut options) = (program(&choices, is_static), Options::default());
        nestegg::testing::scramble(&mut options, scramble.map(u64::from));
        caught(|| check(&text, is_static, &options))
            .map_err(|error| format!("{error}\n// scrambled by {scramble:?}\n{text}"))
    });
}
