//! The functions and globals that a program only declares, which its host defines in C.

use super::passing::{Passed, c_type};
use crate::ir::memory::{aligned_pointer, plain_type};
use crate::ir::{Attr, Builder, Func, IntPredicate, MemRef, Op, Type, TypeKind, Value};
use crate::native::c_text::{in_comment, parameter_list, whole_identifier};
use crate::native::entries::{OWN_PREFIX, boxed, is_defined, rename_symbols};
use crate::native::failures::{Status, assertion, call, declaration};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

pub struct Import {
    /// Its name in C.
    pub symbol: String,
    /// What the header says.
    pub declaration: String,
    /// What the library's own C needs for it.
    pub code: String,
    /// A C expression that records a failure unless the host defines it.
    pub is_defined: String,
}

/// The declared symbols that a function can reach.
pub fn reachable_from(module: &Op, function: &str) -> IndexSet<String> {
    let symbols: FxHashMap<&str, &Op> =
        module.body().ops.iter().filter_map(|op| Some((op.symbol()?, op))).collect();
    let (mut reached, mut next) = (IndexSet::from([function]), 0);
    while let Some(name) = reached.get_index(next) {
        symbols.get(name).inspect(|symbol| {
            symbol.walk(&mut |op| {
                for attr in op.properties.values() {
                    if let Attr::Symbol(path) = attr {
                        reached.insert(&path[0]);
                    }
                }
            });
        });
        next += 1;
    }
    let is_declared = |name: &&str| symbols.get(name).is_some_and(|op| !is_defined(op));
    reached.into_iter().filter(is_declared).map(String::from).collect()
}

/// Makes the module reach these symbols by C's conventions.
pub fn bind(module: &mut Op, names: &IndexSet<String>) -> Vec<Import> {
    let (mut new_names, mut shims) = (FxHashMap::default(), vec![]);
    let mut bind = |(nth, name): (usize, &String)| {
        let op = module.body_mut().ops.iter_mut().find(|op| op.symbol() == Some(name))?;
        let (symbol, alias) = (whole_identifier(name), format!("nestegg_external{nth}"));
        let mut code = format!("extern char {alias}[] __asm__(\"{symbol}\");\n");
        let mut new_name = symbol.clone();
        let (comment, stated) = match (op.attr("function_type"), op.attr("type")) {
            (Some(&Attr::Type(ty)), _) => {
                let prototype = Prototype::of(op);
                if let Some(prototype) = prototype.as_ref().filter(|it| !it.is_as_in_llvm()) {
                    let shim = format!("nestegg_import{nth}");
                    code = format!("{} __asm__(\"{symbol}\");\n", prototype.signature(&alias));
                    code += &prototype.shim(&shim, &alias);
                    shims.push(adapt(op, &shim, &symbol));
                    new_name = format!("{OWN_PREFIX}{name}");
                }
                (ty, prototype.map(|prototype| prototype.signature(&symbol)))
            }
            (_, Some(&Attr::Type(ty))) => {
                let constant = if op.attr("constant").is_some() { "const " } else { "" };
                // MLIR would make a private one a definition.
                op.properties.remove("sym_visibility");
                let count = ty.static_count().unwrap_or(0).max(1);
                (
                    ty,
                    c_type(ty.element())
                        .map(|it| format!("extern {constant}{it} {symbol}[{count}]")),
                )
            }
            _ => return None,
        };
        new_names.insert(name.clone(), new_name);
        let stated =
            stated.unwrap_or("/* It has no form in C, and is reached as MLIR lowers it. */".into());
        let comment = in_comment(&format!("@{name}: {comment}"));
        Some(Import {
            declaration: format!("/* For the host to define. {comment} */\n{stated};\n\n")
                .replace("*/;", "*/"),
            is_defined: format!("is_defined({alias}, \"{symbol}\")"),
            symbol,
            code,
        })
    };
    let imports = names.iter().enumerate().filter_map(&mut bind).collect();
    rename_symbols(module, &new_names);
    module.body_mut().ops.append(&mut shims);
    imports
}

/// An argument of unknown rank is MLIR's own pair of a rank and a descriptor.
enum Argument {
    Ranked(Passed),
    Unranked(String),
}

struct Prototype {
    arguments: Vec<Argument>,
    results: Vec<Passed>,
}

impl Prototype {
    fn of(function: &Op) -> Option<Self> {
        let (inputs, results) = function.signature()?;
        let argument = |(nth, &ty): (usize, &Type)| match ty.kind() {
            TypeKind::UnrankedMemRef { .. } => Some(Argument::Unranked(format!("arg{nth}"))),
            _ => Passed::new(format!("arg{nth}"), ty).map(Argument::Ranked),
        };
        let result = |(nth, &ty): (usize, &Type)| {
            Passed::new(format!("result{nth}"), if ty.is_memref() { plain_type(ty)? } else { ty })
        };
        Some(Self {
            arguments: inputs.iter().enumerate().map(argument).collect::<Option<_>>()?,
            results: results.iter().enumerate().map(result).collect::<Option<_>>()?,
        })
    }

    /// A lone scalar is the C function's value.
    fn returned(&self) -> Option<&Passed> {
        self.results.first().filter(|only| self.results.len() == 1 && !only.ty.is_memref())
    }

    /// Whether LLVM already calls it as C would, and so can treat `sinf` as the function that it knows.
    fn is_as_in_llvm(&self) -> bool {
        let is_plain = |it: &Passed| it.ty.width() >= Some(32);
        self.arguments
            .iter()
            .all(|argument| matches!(argument, Argument::Ranked(it) if is_plain(it)))
            && (self.results.is_empty() || self.returned().is_some_and(is_plain))
    }

    fn signature(&self, name: &str) -> String {
        let arguments = self.arguments.iter().flat_map(|argument| match argument {
            Argument::Ranked(it) => it.parameters(false),
            Argument::Unranked(it) => {
                vec![format!("int64_t {it}_rank"), format!("void *{it}_descriptor")]
            }
        });
        let results = self.results.iter().filter(|_| self.returned().is_none());
        let parameters: Vec<_> =
            arguments.chain(results.flat_map(Passed::result_parameters)).collect();
        let value = self.returned().map_or("void", |it| &it.element);
        format!("{value} {name}({})", parameter_list(&parameters))
    }

    /// The C function that `adapt` calls, which turns descriptors into the host's arguments.
    fn shim(&self, shim: &str, host: &str) -> String {
        let (mut parameters, mut passed) = (vec![], vec![]);
        let (mut before, mut after, mut at) = (String::new(), String::new(), 0);
        for argument in &self.arguments {
            match argument {
                Argument::Unranked(name) => {
                    parameters.push(format!("Unranked *{name}"));
                    passed.push(format!("{name}->rank, {name}->descriptor"));
                }
                Argument::Ranked(it @ Passed { name, element, ty }) => {
                    parameters.push(format!("int64_t *{name}"));
                    passed.push(format!(
                        "{}({element} *){name}[1]",
                        if ty.is_memref() { "" } else { "*" }
                    ));
                    passed.extend(it.numbers().iter().map(|(_, word)| format!("{name}[{word}]")));
                }
            }
        }
        for it @ Passed { name, element, ty } in &self.results {
            if !ty.is_memref() {
                parameters.push(format!("int64_t *{name}"));
                passed.push(format!("({element} *){name}[1]"));
                continue;
            }
            before += &format!("  {element} *{name} = NULL;\n");
            before.extend(it.sizes().iter().map(|(size, _)| format!("  int64_t {size} = 0;\n")));
            passed.push(format!("&{name}"));
            passed.extend(it.sizes().iter().map(|(size, _)| format!("&{size}")));
            let (descriptor, words) = (it.descriptor(), it.words());
            after += &format!(
                "  {name} = hold({name});\n  memcpy(results + {at}, (int64_t[]){descriptor}, {words} * sizeof *results);\n"
            );
            at += words;
        }
        if at > 0 {
            parameters.insert(0, "int64_t *results".into());
        }
        let store =
            self.returned().and_then(|_| passed.pop()).map_or("".into(), |it| format!("*{it} = "));
        let (parameters, passed) = (parameter_list(&parameters), passed.join(", "));
        format!(
            "void _mlir_ciface_{shim}({parameters}) {{\n{before}  {store}{host}({passed});\n{after}}}\n"
        )
    }
}

/// Gives a declared function a body that passes every scalar in a memref. Returns what that body calls.
fn adapt(function: &mut Op, shim: &str, symbol: &str) -> Op {
    let (inputs, results) = function.signature().unwrap_or_default();
    let (arrays, scalars): (Vec<Type>, Vec<Type>) = results.iter().partition(|ty| ty.is_memref());
    let body = Builder::at(function.span).block(inputs, Func::Return, |b, args| {
        let mut cell = |ty: Type| b.value(Op::segmented(MemRef::Alloca, &[&[], &[]], &[boxed(ty)]));
        let boxes: Vec<Value> =
            args.iter().map(|&it| if it.ty().is_memref() { it } else { cell(it.ty()) }).collect();
        let cells: Vec<Value> = scalars.iter().map(|&ty| cell(ty)).collect();
        for (&arg, &cell) in args.iter().zip(&boxes).filter(|(arg, cell)| arg != cell) {
            b.push(Op::new(MemRef::Store, &[arg, cell], &[]));
        }
        let arrays = call(shim, &[boxes, cells.clone()].concat(), &arrays, b);
        for &array in &arrays {
            let (address, null) = (aligned_pointer(array, b), b.index(0));
            let (exists, complaint) = (
                b.compare(IntPredicate::Ne, address, null),
                format!("{symbol} gave a null pointer"),
            );
            b.push(assertion(exists, Status::OutOfMemory, &complaint, ("", &[])));
        }
        let (mut arrays, mut cells) = (arrays.into_iter(), cells.into_iter());
        let result = |&ty: &Type| match ty.is_memref() {
            true => arrays.next(),
            false => Some(b.value(Op::new(MemRef::Load, &[cells.next()?], &[ty]))),
        };
        results.iter().filter_map(result).collect()
    });
    function.regions = vec![body.into()];
    function.attributes.remove("llvm.emit_c_interface");
    let boxes = inputs.iter().chain(&scalars).map(|&ty| boxed(ty)).collect();
    let mut shim = declaration(shim, boxes, arrays);
    shim.attributes.insert("llvm.emit_c_interface".into(), Attr::Unit);
    shim
}
