//! Random programs that pass buffers through every kind of control flow, and free few of them,
//! compute the same and leak nothing once they are lowered.

use crate::property::{caught, holds};
use crate::writer::Writer;
use nestegg::testing::{Pins, Tolerance, cases};
use nestegg::{Module, Objective, Options, RunOptions, Stage};
use proptest::collection::vec;
use proptest::prelude::*;

const VIEW: &str = "memref<2xi32, strided<[?], offset: ?>>";
const CONSTANTS: &str = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index\n%c8 = arith.constant 8 : index
    %prime = arith.constant 1664525 : i32\n%odd = arith.constant 29 : i32";

/// Each buffer in scope is a `VIEW`. All that is read goes into `%sum`, which steers the branches.
struct Buffers;

impl Writer<'_, Buffers> {
    /// Stirs a number into the sum, and returns the new sum.
    fn stir(&mut self, number: &str) -> String {
        let old = self.value("memref.load %sum[] : memref<i32>");
        let scaled = self.value(format!("arith.muli {old}, %prime : i32"));
        let new = self.value(format!("arith.addi {scaled}, {number} : i32"));
        self.line(format!("memref.store {new}, %sum[] : memref<i32>"));
        new
    }

    fn condition(&mut self) -> String {
        let sum = self.stir("%odd");
        let high = self.value(format!("arith.shrui {sum}, %odd : i32"));
        self.value(format!("arith.trunci {high} : i32 to i1"))
    }

    fn store(&mut self, buffer: &str) {
        let sum = self.stir("%odd");
        self.line(format!("memref.store {sum}, {buffer}[%c0] : {VIEW}"));
    }

    fn load(&mut self, buffer: &str) {
        let number = self.value(format!("memref.load {buffer}[%c0] : {VIEW}"));
        self.stir(&number);
    }

    /// An allocation with its type, and a view of its middle.
    fn allocate(&mut self) -> (String, String) {
        let shifts = self.choose(2) == 1;
        let ty = if shifts { "memref<32xi8>" } else { "memref<4xi32>" };
        let mut whole = self.value(format!("memref.alloc() : {ty}"));
        let allocation = format!("{whole} : {ty}");
        if shifts {
            whole = self.value(format!("memref.view {whole}[%c8][] : {ty} to memref<4xi32>"));
        }
        let view =
            self.value(format!("memref.subview {whole}[%c1] [2] [%c1] : memref<4xi32> to {VIEW}"));
        self.store(&view);
        (allocation, view)
    }

    /// Writes some ops that also see `more`, and returns two of the buffers then in scope.
    fn block(&mut self, scope: &[String], more: &[String], depth: usize) -> String {
        let scope = self.ops([scope, more].concat(), depth + 1);
        self.pair(&scope)
    }

    fn ops(&mut self, mut scope: Vec<String>, depth: usize) -> Vec<String> {
        for _ in 0..self.choose(4) + if depth == 0 { 4 } else { 1 } {
            let (a, b) = (self.pick(&scope), self.pick(&scope));
            match self.choose(if depth < 3 { 14 } else { 7 }) {
                0 | 1 => self.load(&a),
                2 | 3 => scope.push(self.allocate().1),
                4 => self.store(&a),
                5 => {
                    let condition = self.condition();
                    scope.push(self.value(format!("arith.select {condition}, {a}, {b} : {VIEW}")));
                }
                6 => {
                    let (whole, view) = self.allocate();
                    self.load(&view);
                    self.line(format!("memref.dealloc {whole}"));
                }
                kind => {
                    let results = self.control_flow(kind, &scope, [&a, &b], depth);
                    scope.extend([0, 1].map(|position| format!("{results}#{position}")));
                }
            }
        }
        scope
    }

    fn control_flow(
        &mut self,
        kind: usize,
        scope: &[String],
        [a, b]: [&str; 2],
        depth: usize,
    ) -> String {
        let (condition, results, index) = (self.condition(), self.name(), self.name());
        let (args, types) = ([self.name(), self.name()], format!("{VIEW}, {VIEW}"));
        let [x, y] = &args;
        match kind {
            7 | 8 if self.helpers > 0 => {
                let helper = self.choose(self.helpers);
                self.line(format!("{results}:2 = func.call @f{helper}(%sum, {a}, {b}) : (memref<i32>, {types}) -> ({types})"));
                return results;
            }
            7..=9 => {
                self.line(format!("{results}:2 = scf.if {condition} -> ({types}) {{"));
                let then = self.block(scope, &[], depth);
                self.line(format!("scf.yield {then} : {types}\n}} else {{"));
            }
            10 | 11 => {
                let trips = self.value(format!(
                    "arith.select {condition}, %c3, {} : index",
                    ["%c0", "%c1"][kind - 10]
                ));
                self.line(format!("{results}:2 = scf.for {index} = %c0 to {trips} step %c1 iter_args({x} = {a}, {y} = {b}) -> ({types}) {{"));
            }
            12 => {
                self.line(format!(
                    "{results}:2 = scf.while ({x} = {a}, {y} = {b}) : ({types}) -> ({types}) {{"
                ));
                let (passed, again) = (self.block(scope, &args, depth), self.condition());
                self.line(format!("scf.condition({again}) {passed} : {types}\n}} do {{\n^bb0({x}: {VIEW}, {y}: {VIEW}):"));
            }
            _ => {
                self.line(format!("{results}:2 = scf.execute_region -> ({types}) {{"));
                let entry = self.ops(scope.to_vec(), depth + 1);
                let (first, second) = (self.pair(&entry), self.pair(&entry));
                let (p, q) = (self.name(), self.name());
                self.line(format!("cf.cond_br {condition}, ^again({first} : {types}), ^end({second} : {types})\n^again({p}: {VIEW}, {q}: {VIEW}):"));
                let inner = self.ops([entry.clone(), vec![p, q]].concat(), depth + 1);
                let (first, second, again) =
                    (self.pair(&inner), self.pair(&inner), self.condition());
                let target = ["again", "end"][self.choose(2)];
                self.line(format!("cf.cond_br {again}, ^{target}({first} : {types}), ^end({second} : {types})\n^end({x}: {VIEW}, {y}: {VIEW}):"));
                let yielded = self.block(&entry, &args, depth);
                self.line(format!("scf.yield {yielded} : {types}\n}}"));
                return results;
            }
        }
        let yielded = self.block(scope, if kind > 9 { &args } else { &[] }, depth);
        self.line(format!("scf.yield {yielded} : {types}\n}}"));
        results
    }
}

fn program(choices: &[u8]) -> String {
    let mut writer = Writer::new(Buffers, choices, 5);
    for helper in 0..writer.choose(3) {
        writer.line(format!("func.func private @f{helper}(%sum: memref<i32>, %a: {VIEW}, %b: {VIEW}) -> ({VIEW}, {VIEW}) {{\n{CONSTANTS}"));
        let returned = writer.block(&[], &["%a".into(), "%b".into()], 1);
        writer.line(format!("return {returned} : {VIEW}, {VIEW}\n}}"));
        writer.helpers += 1;
    }
    writer.line(format!("func.func @main(%sum: memref<i32>, %in: memref<2xi32>) {{\n{CONSTANTS}"));
    let first = writer.value(format!("memref.cast %in : memref<2xi32> to {VIEW}"));
    writer.ops(vec![first], 0).iter().rev().take(3).for_each(|buffer| writer.load(buffer));
    writer.line("return\n}");
    writer.text
}

fn check(text: &str, options: &Options) -> nestegg::Result<()> {
    let module = Module::parse("random.mlir", text)?;
    let cases = cases(module.function(None)?, &Pins::default(), 3, &RunOptions::default())?;
    let checked = |module: Module| {
        let module = Module::parse("output.mlir", &module.to_string())?;
        for case in &cases {
            case.check(module.function(None)?, Tolerance::Exact)?.leak.map_or(Ok(()), Err)?;
        }
        Ok::<_, nestegg::Error>(module)
    };
    // Each output is the next input, so nothing may be freed a second time.
    let mut lowered = module.clone();
    for stage in [Stage::Memref, Stage::Cf, Stage::Cf] {
        lowered = checked(lowered.optimise(options, stage)?.program)?;
    }
    let mut by_passes = module.clone();
    let passes = "builtin.module(func.func(buffer-hoisting, buffer-loop-hoisting), \
        ownership-based-buffer-deallocation{private-function-dynamic-ownership}, \
        buffer-deallocation-simplification, bufferization-lower-deallocations, canonicalize, \
        func.func(optimize-allocation-liveness, promote-buffers-to-stack))";
    by_passes.run_passes(passes, options)?;
    checked(by_passes).map(drop)
}

#[test]
fn every_buffer_is_freed_once() {
    holds(20, (vec(any::<u8>(), 50..400), any::<bool>()), |(choices, frugal)| {
        let (text, mut options) = (program(&choices), Options::default());
        if frugal {
            (options.objective, options.max_stack) = (Objective::Memory, 0);
        }
        caught(|| check(&text, &options)).map_err(|error| format!("{error}\n{text}"))
    });
}
