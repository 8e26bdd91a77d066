//! The files that a command reads and writes. Before it starts work, none may be written that has another use.

use super::Result;
use super::destination::{Destination, Identity, resolved};
use super::onnx;
use clap::{Arg, ArgMatches, Command};
use nestegg::Target;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Every other path on the command line is an input, but for the folder that `--save` names.
const OUTPUT_FLAGS: [&str; 5] = ["output", "header", "report", "junit", "measurements"];
/// These commands may write their output over their program.
const FILTERS: [&str; 2] = ["opt", "fmt"];

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    /// The program of a filter.
    Filtered,
    /// Through a descriptor that the caller opened. Several outputs may share one.
    Appended,
    Replaced,
}

#[derive(Default)]
pub struct Claims {
    /// Each use, with how messages name it.
    uses: HashMap<Identity, Vec<(Use, String)>>,
    /// Those that the command makes if they are missing.
    made_folders: Vec<PathBuf>,
    /// Whether a filter's output is its program.
    pub is_in_place: bool,
}

fn paths(flag: &Arg, given: &ArgMatches) -> Vec<PathBuf> {
    let id = flag.get_id().as_str();
    let texts = || given.get_many::<String>(id).into_iter().flatten();
    match id {
        "target" => texts().filter(|name| Target::named(name).is_none()).map(Into::into).collect(),
        "with" => texts().flat_map(|line| shlex::split(line)).flatten().map(Into::into).collect(),
        _ => given.try_get_many(id).into_iter().flatten().flatten().cloned().collect(),
    }
}

impl Claims {
    /// Of all the paths on the command line.
    pub fn of(command: &Command, given: &ArgMatches) -> Result<Self> {
        if let Some((name, given)) = given.subcommand()
            && let Some(command) = command.find_subcommand(name)
        {
            return Self::of(command, given);
        }
        let (mut claims, mut outputs) = (Self::default(), vec![]);
        let is_filter = FILTERS.contains(&command.get_name());
        for flag in command.get_arguments() {
            let mut paths = paths(flag, given);
            if is_filter && flag.is_positional() && paths.is_empty() {
                paths.push("-".into());
            }
            for path in paths {
                match flag.get_long() {
                    Some("save") => claims.made_folders.extend(resolved(&path)),
                    Some(name) if OUTPUT_FLAGS.contains(&name) => outputs.push((name, path)),
                    Some(name) => claims.add_input(Use::Read, &format!("--{name}"), &path),
                    None if is_filter && !onnx::is_model(&path) => {
                        claims.add_input(Use::Filtered, "the input", &path)
                    }
                    None => claims.read(&path),
                }
            }
        }
        let printed = fs::metadata("/dev/stdout").ok().and_then(|file| Identity::of(&file));
        if let Some(identity) = printed {
            claims.add(identity, Use::Appended, "standard output".into());
        }
        for (_, path) in outputs.iter().filter(|(name, _)| *name == "measurements") {
            claims
                .made_folders
                .extend(resolved(path).iter().flat_map(|path| path.parent()).map(Into::into));
        }
        outputs.iter().try_for_each(|(name, path)| claims.write(&format!("--{name}"), path))?;
        Ok(claims)
    }

    fn add(&mut self, identity: Identity, how: Use, shown: String) {
        self.uses.entry(identity).or_default().push((how, shown));
    }

    fn add_input(&mut self, how: Use, role: &str, path: &Path) {
        let path = if path == "-" { Path::new("/dev/stdin") } else { path };
        if let Some(identity) = fs::metadata(path).ok().and_then(|file| Identity::of(&file)) {
            self.add(identity, how, format!("{role} {}", path.display()));
        }
    }

    fn read(&mut self, path: &Path) {
        self.add_input(Use::Read, "the input", path);
    }

    /// Adds an input that the command line names only by its folder.
    pub fn also_read(&mut self, path: &Path) -> Result<()> {
        let identity = fs::metadata(path).ok().and_then(|file| Identity::of(&file));
        let mut uses = identity.and_then(|identity| self.uses.get(&identity)).into_iter().flatten();
        if let Some((_, output)) = uses.find(|(how, _)| *how == Use::Replaced) {
            return Err(clash(output, &format!("the input {}", path.display())));
        }
        self.read(path);
        Ok(())
    }

    /// Adds an output. `role` stands before its path in messages.
    pub fn write(&mut self, role: &str, path: &Path) -> Result<()> {
        let refused = |cause: String| format!("cannot write {}: {cause}", path.display());
        let destination = Destination::of(path).map_err(|error| refused(error.to_string()))?;
        if let Destination::File(file) = &destination
            && let Some(folder) = file.parent().filter(|folder| !folder.is_dir())
            && !self.made_folders.iter().any(|made| made.starts_with(folder))
        {
            Err(refused(format!("there is no folder {}", folder.display())))?;
        }
        let Some(identity) = destination.identity() else { return Ok(()) };
        let how =
            if let Destination::Stream(_) = destination { Use::Appended } else { Use::Replaced };
        let shown = format!("{role} {}", path.display());
        for (other, name) in self.uses.get(&identity).into_iter().flatten() {
            match other {
                Use::Filtered if role == "--output" => self.is_in_place = true,
                Use::Appended if how == Use::Appended => {}
                _ => return Err(clash(&shown, name)),
            }
        }
        self.add(identity, how, shown);
        Ok(())
    }

    /// Adds an output whose name the user did not choose. `is_ours` tells whether nestegg made what is there now.
    pub fn write_unnamed(
        &mut self,
        role: &str,
        path: &Path,
        is_ours: impl FnOnce(&[u8]) -> bool,
    ) -> Result<()> {
        self.write(role, path)?;
        if path.exists() && !(path.is_file() && fs::read(path).is_ok_and(|bytes| is_ours(&bytes))) {
            let path = path.display();
            Err(format!(
                "{role} would replace {path}, which nestegg did not make; move it, or choose another name"
            ))?;
        }
        Ok(())
    }

    /// Those that do not exist yet.
    pub fn new_outputs(&self) -> impl Iterator<Item = &Path> {
        self.uses.keys().filter_map(|identity| match identity {
            Identity::New(path) => Some(path.as_path()),
            Identity::Existing { .. } => None,
        })
    }
}

fn clash(output: &str, other: &str) -> Box<dyn std::error::Error> {
    format!("{output} and {other} are the same file; choose another name for the output").into()
}
