//! Lets users' files take names that are built in, so that a new built-in name breaks none of them.

use egglog::TypeInfo;
use egglog::ast::{Command, Subdatatypes};
use rustc_hash::FxHashSet;

pub struct Shadows {
    built_in: TypeInfo,
    groups: Vec<String>,
    /// The built-in names that users' files have declared so far.
    taken: FxHashSet<String>,
}

/// A group of this name is still part of the family that has the built-in name.
fn own(name: String) -> String {
    name + "-own"
}

impl Shadows {
    pub fn of(built_in: TypeInfo, groups: Vec<String>) -> Self {
        Self { built_in, groups, taken: FxHashSet::default() }
    }

    fn is_declared(&self, name: &String) -> bool {
        self.built_in.get_func_type(name).is_some()
            || self.built_in.get_sort_by_name(name).is_some()
            || self.groups.contains(name)
    }

    /// Renames what a user's command and those before it declare, and its variables, where they clash.
    pub fn apply(&mut self, command: Command) -> Command {
        for name in declared(&command) {
            if self.is_declared(name) || self.built_in.is_primitive(name) {
                self.taken.insert(name.clone());
            }
        }
        let mut symbol = |name| if self.taken.contains(&name) { own(name) } else { name };
        let mut variable = |name| if self.is_declared(&name) { own(name) } else { name };
        command.map_symbols(&mut symbol, &mut variable).map_string_symbols(&mut symbol)
    }
}

fn declared(command: &Command) -> Vec<&String> {
    match command {
        Command::Sort { name, .. }
        | Command::Constructor { name, .. }
        | Command::Relation { name, .. }
        | Command::Function { name, .. }
        | Command::AddRuleset(_, name) => vec![name],
        Command::Datatype { name, variants, .. } => {
            variants.iter().map(|it| &it.name).chain([name]).collect()
        }
        Command::Datatypes { datatypes, .. } => {
            let mut names = vec![];
            for (_, name, parts) in datatypes {
                names.push(name);
                if let Subdatatypes::Variants(variants) = parts {
                    names.extend(variants.iter().map(|it| &it.name));
                }
            }
            names
        }
        _ => vec![],
    }
}
