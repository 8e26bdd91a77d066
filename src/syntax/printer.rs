//! Prints ops, blocks and regions.

use super::Commas;
use super::attrs::{Entry, Quoted};
use super::blobs::print_blobs;
use super::types::ResultTypes;
use crate::ir::{
    Attrs, Block, Builtin, Func, Op, OpKind, Region, Value, ValueMap, types, with_stack,
};
use std::fmt::{self, Display, Formatter};

/// How a value is spelled.
#[derive(Clone, Copy)]
pub enum Label {
    Argument(usize),
    Result(usize),
    OneOfResults(usize, usize),
    /// Defined outside what is being printed.
    Foreign,
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Argument(number) => write!(f, "%arg{number}"),
            Self::Result(number) => write!(f, "%{number}"),
            Self::OneOfResults(number, position) => write!(f, "%{number}#{position}"),
            Self::Foreign => f.write_str("%undefined"),
        }
    }
}

pub struct Printer<'a, 'f> {
    out: &'a mut Formatter<'f>,
    labels: ValueMap<Label>,
    arguments: usize,
    results: usize,
    indent: usize,
    generic: bool,
    /// Whether a space is due before the next text on this line.
    space: bool,
    /// The dialect whose ops need no prefix here.
    default_dialect: &'static str,
}

/// Prints an op, then the blobs that its constants name.
pub fn print(op: &Op, generic: bool, out: &mut Formatter) -> fmt::Result {
    let mut printer = Printer {
        out,
        labels: ValueMap::default(),
        arguments: 0,
        results: 0,
        indent: 0,
        generic,
        space: false,
        default_dialect: "builtin.",
    };
    printer.label_results(op);
    printer.op(op)?;
    writeln!(out)?;
    print_blobs(op, out)
}

impl Printer<'_, '_> {
    /// Lets `write!` take a printer.
    pub fn write_fmt(&mut self, text: fmt::Arguments) -> fmt::Result {
        if std::mem::take(&mut self.space) {
            self.out.write_str(" ")?;
        }
        self.out.write_fmt(text)
    }

    pub fn space(&mut self) {
        self.space = true;
    }

    pub fn cancel_space(&mut self) {
        self.space = false;
    }

    pub fn label(&self, value: Value) -> Label {
        self.labels.get(&value).copied().unwrap_or(Label::Foreign)
    }

    pub fn labels(&self, values: &[Value]) -> Commas<Vec<Label>> {
        Commas(values.iter().map(|&value| self.label(value)).collect())
    }

    fn label_results(&mut self, op: &Op) {
        for (position, &result) in op.results.iter().enumerate() {
            let label = match op.results.len() {
                1 => Label::Result(self.results),
                _ => Label::OneOfResults(self.results, position),
            };
            self.labels.insert(result, label);
        }
        self.results += usize::from(!op.results.is_empty());
    }

    pub fn newline(&mut self) -> fmt::Result {
        self.cancel_space();
        write!(self.out, "\n{:1$}", "", 2 * self.indent)
    }

    fn op(&mut self, op: &Op) -> fmt::Result {
        match op.results.first().map(|&first| self.label(first)) {
            Some(Label::OneOfResults(number, _)) => {
                write!(self, "%{number}:{} = ", op.results.len())?;
            }
            Some(label) => write!(self, "{label} = ")?,
            None => {}
        }
        // Numbers start again after each op, as its inner values are out of scope by then.
        let counts = (self.arguments, self.results);
        for block in op.blocks() {
            for &argument in &block.args {
                self.labels.insert(argument, Label::Argument(self.arguments));
                self.arguments += 1;
            }
            block.ops.iter().for_each(|inner| self.label_results(inner));
        }
        let name = op.kind.name();
        let name = name.strip_prefix(self.default_dialect).unwrap_or(name);
        let inner = match op.kind {
            OpKind::Func(Func::Func) => "func.",
            OpKind::Builtin(Builtin::Module) => "builtin.",
            _ => "",
        };
        let outer = std::mem::replace(&mut self.default_dialect, inner);
        let custom = if self.generic { None } else { self.custom_op(op, name) };
        custom.unwrap_or_else(|| self.generic_op(op))?;
        self.cancel_space();
        self.default_dialect = outer;
        (self.arguments, self.results) = counts;
        Ok(())
    }

    fn generic_op(&mut self, op: &Op) -> fmt::Result {
        self.default_dialect = "";
        let operands = self.labels(&op.operands);
        write!(self, "{}({operands})", Quoted(op.kind.name()))?;
        if !op.successors.is_empty() {
            write!(self, "[{}]", Commas(op.successors.iter().map(|at| format!("^bb{at}"))))?;
        }
        let mut properties = op.properties.clone();
        properties.retain(|name, _| !op.kind.spec().is_some_and(|spec| spec.is_promise(name)));
        self.dict(" <{", &properties, "}>")?;
        for (position, region) in op.regions.iter().enumerate() {
            self.out.write_str(if position == 0 { " (" } else { ", " })?;
            self.region(region, true, true)?;
        }
        self.out.write_str(if op.regions.is_empty() { "" } else { ")" })?;
        self.dict(" {", &op.attributes, "}")?;
        write!(self, " : ")?;
        self.function_type(op)
    }

    pub fn function_type(&mut self, op: &Op) -> fmt::Result {
        let (inputs, results) = (types(&op.operands), types(&op.results));
        write!(self, "({}) -> {}", Commas(inputs), ResultTypes(&results))
    }

    fn dict(&mut self, open: &str, attrs: &Attrs, close: &str) -> fmt::Result {
        if attrs.is_empty() {
            return Ok(());
        }
        write!(
            self,
            "{open}{}{close}",
            Commas(attrs.iter().map(|(name, value)| Entry(name, value)))
        )
    }

    /// `%arg0: f32, %arg1: i1`.
    pub fn arguments(&self, values: &[Value]) -> Commas<Vec<String>> {
        Commas(values.iter().map(|&v| format!("{}: {}", self.label(v), v.ty())).collect())
    }

    /// `{ ... }`, perhaps without the first block's header or the last op of each block.
    pub fn region(&mut self, region: &Region, header: bool, terminator: bool) -> fmt::Result {
        write!(self, "{{")?;
        for (position, Block { args, ops }) in region.blocks.iter().enumerate() {
            if position > 0 || header && (!args.is_empty() || ops.is_empty()) {
                self.newline()?;
                match self.arguments(args) {
                    _ if args.is_empty() => write!(self, "^bb{position}:")?,
                    arguments => write!(self, "^bb{position}({arguments}):")?,
                }
            }
            self.indent += 1;
            for op in &ops[..ops.len().saturating_sub(usize::from(!terminator))] {
                self.newline()?;
                with_stack(|| self.op(op))?;
            }
            self.indent -= 1;
        }
        self.newline()?;
        self.out.write_str("}")
    }
}
