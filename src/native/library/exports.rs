//! The C function for each public function.

use super::interface::{Parameter, Role};
use super::passing::Passed;
use crate::ir::{Type, ownership::given_up};
use crate::native::c_text::{in_comment, parameter_list};
use crate::{Function, Options, Result};

#[derive(Default)]
pub struct Export {
    parameters: Vec<String>,
    /// What the header says of them.
    notes: Vec<String>,
    /// The same for other languages.
    pub values: Vec<Parameter>,
    /// Initialisers of the `Operand`s in `calls.c`.
    operands: Vec<String>,
    /// Statements before the call, and its arguments.
    before: String,
    passed: Vec<String>,
    /// What must hold after the call, and the statements that then hand the results over.
    conditions: Vec<String>,
    after: String,
}

/// What a function may do with an array.
#[derive(Clone, Copy)]
struct Use {
    is_written: bool,
    is_memref: bool,
}

const OUTPUT: Use = Use { is_written: true, is_memref: false };

impl Export {
    pub fn of(original: Function, lowered: Function, options: &Options) -> Result<Self> {
        let passed = |name: String, ty: Type| {
            Passed::new(name, ty).ok_or_else(|| {
                original.refuse(format!(
                    "{ty} has no form in C: only scalars and strided arrays of them can be passed"
                ))
            })
        };
        let (mut export, stated) = (Self::default(), original.argument_types());
        let (mut arguments, mut results) =
            (lowered.argument_types().into_iter(), lowered.result_types().iter().copied());
        let (as_tensors, writes) =
            (given_up(original.op, options.donate), original.op.effects().writes);
        let as_memrefs = given_up(original.op, true);
        for (position, (written, ty)) in stated.iter().zip(arguments.by_ref()).enumerate() {
            let is_memref = written.is_memref();
            let is_written = if is_memref { as_memrefs[position] } else { as_tensors[position] };
            let remark = if written.is_tensor() && is_written { ", given up" } else { "" };
            let argument = passed(format!("arg{position}"), ty)?;
            export.note(&argument, *written, remark);
            export.parameters.extend(argument.parameters(!is_written));
            let is_written = is_written && (writes || !is_memref);
            let role = match (is_written, is_memref) {
                (true, true) => Role::Written,
                (true, false) if written.is_tensor() => Role::GivenUp,
                _ => Role::Read,
            };
            export.values.push(Parameter::new(&argument, *written, role));
            export.describe(&argument, Use { is_written, is_memref });
            export.passed.push(format!("{}_view", argument.name));
        }
        let (mut returned, mut words, mut copies) = (vec![], 0, false);
        for (position, &written) in original.result_types().iter().enumerate() {
            let is_filled = options.out_params && (written.is_tensor() || written.is_memref());
            let in_place = is_filled.then(|| arguments.next()).flatten();
            let Some(ty) = in_place.or_else(|| results.next()) else { break };
            let (result, at) = (passed(format!("result{position}"), ty)?, words);
            words += if in_place.is_some() { 0 } else { result.words() };
            if !is_filled {
                returned.push((result, written, at));
                continue;
            }
            export.note(&result, written, ", filled in");
            export.values.push(Parameter::new(&result, written, Role::Written));
            export.parameters.extend(result.parameters(false));
            export.describe(&result, OUTPUT);
            match in_place {
                Some(_) => export.passed.push(format!("{}_view", result.name)),
                None => export.copy_out(&result, at),
            }
            copies |= in_place.is_none();
        }
        for (result, written, at) in returned {
            if written.is_memref() {
                return Err(original.refuse(format!("a result of type {written} has no owner that C could know; --out-params copies it")));
            }
            export.note(
                &result,
                written,
                if written.is_tensor() { ", to be released with free()" } else { "" },
            );
            export.values.push(Parameter::new(&result, written, Role::Returned));
            export.hand_over(&result, at);
        }
        if copies {
            export.after += "    free_what_is_held();\n";
        }
        if words > 0 {
            export.before += &format!("  int64_t results[{words}];\n");
            export.passed.insert(0, "results".into());
        }
        Ok(export)
    }

    fn note(&mut self, value: &Passed, written: Type, remark: &str) {
        self.notes.push(format!("{}: {}{remark}", value.name, in_comment(&written.to_string())));
    }

    /// Makes the descriptor that MLIR takes.
    fn describe(&mut self, value: &Passed, usage: Use) {
        self.before += &format!("  int64_t {}_view[] = {};\n", value.name, value.descriptor());
        if value.ty.is_memref() {
            self.operand(&value.name, value.ty.rank(), &value.element, usage);
        }
    }

    fn operand(&mut self, name: &str, rank: usize, element: &str, usage: Use) {
        let Use { is_written, is_memref } = usage;
        self.operands.push(format!(
            "{{\"{name}\", {name}_view, {rank}, sizeof({element}), _Alignof({element}), {is_written}, {is_memref}}}"
        ));
    }

    /// A pointer through which one thing is returned.
    fn place(&mut self, name: &str, ty: &str) {
        self.before += &format!("  int64_t {name}_view[] = {{0, (intptr_t){name}, 0}};\n");
        self.operand(name, 0, ty, OUTPUT);
    }

    /// `at` is where its descriptor starts among the results'.
    fn hand_over(&mut self, result: &Passed, at: usize) {
        let Passed { name, ty, element } = result;
        self.parameters.extend(result.result_parameters());
        let taken = format!("take(results + {at}, {}, sizeof({element}))", ty.rank());
        if !ty.is_memref() {
            self.place(name, element);
            self.after +=
                &format!("    {{ {element} *box = {taken}; *{name} = *box; free(box); }}\n");
            return;
        }
        self.place(name, "void *");
        self.after += &format!("    *{name} = {taken};\n");
        for (size, word) in result.sizes() {
            self.place(&size, "int64_t");
            self.after += &format!("    *{size} = results[{}];\n", at + word);
        }
    }

    /// For a result whose sizes are known only once it has been computed.
    fn copy_out(&mut self, Passed { name, ty, element }: &Passed, at: usize) {
        let rank = ty.rank();
        self.conditions.push(format!("fits(results + {at}, {name}_view, {rank}, \"{name}\")"));
        self.after += &format!(
            "    memrefCopy(sizeof({element}), &(Unranked){{{rank}, (void *)(results + {at})}}, &(Unranked){{{rank}, (void *){name}_view}});\n"
        );
    }

    fn signature(&self, name: &str) -> String {
        format!("int {name}({})", parameter_list(&self.parameters))
    }

    pub fn declaration(&self, original: Function, name: &str) -> String {
        let notes: String = self.notes.iter().map(|note| format!("\n *   {note}")).collect();
        format!("/* @{}{notes}\n */\n{};\n\n", in_comment(original.name()), self.signature(name))
    }

    /// `preconditions` are C expressions that record their own failure.
    pub fn definition(&self, name: &str, entry: &str, preconditions: &[String]) -> String {
        let Self { operands, before, passed, conditions, after, .. } = self;
        let begin = format!("begin(&call, operands, {})", operands.len());
        let run = format!("({entry}({}), call.status == NESTEGG_OK)", passed.join(", "));
        format!(
            "void {entry}({});\n{} {{\n{before}  Operand operands[] = {{{}}};\n  Call call;\n  \
             if ({}) {{\n{after}  }}\n  return end(&call);\n}}\n\n",
            parameter_list(&vec!["void *".into(); passed.len()]),
            self.signature(name),
            operands.join(",\n    "),
            [&[begin], preconditions, &[run], conditions].concat().join(" &&\n      "),
        )
    }
}
