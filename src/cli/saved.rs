//! A folder that counterexamples are saved in. It lists the files that nestegg wrote, and only those are replaced.

use super::Result;
use super::claims::Claims;
use super::destination::resolved;
use super::files::write_bytes;
use regex_lite::Regex;
use sha2::{Digest, Sha256};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// In the form of `sha256sum`, so a file that was edited since no longer counts as nestegg's.
const LIST: &str = ".nestegg-saved";

/// The names that a counterexample may need.
static NAMES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^((original|other)\.(mlir|loom)|input\d+\.npy)$").expect("a valid pattern")
});

fn line(name: &str, bytes: &[u8]) -> String {
    format!("{}  {name}\n", hex::encode(Sha256::digest(bytes)))
}

fn claim_file(claims: &mut Claims, folder: &Path, name: &str) -> Result<()> {
    let list = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    claims.write_unnamed("--save", &folder.join(name), |bytes| list.contains(&line(name, bytes)))
}

/// The entries of a folder, if it can be read.
pub fn names_in(folder: &Path) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.flat_map(|entry| entry.file_name().into_string())
}

/// Refuses a folder in which saving could cost a file. All inputs must be claimed by now.
pub fn claim(claims: &mut Claims, folder: &Path) -> Result<()> {
    let real = resolved(folder).ok();
    let planned = claims.new_outputs().filter(|path| path.parent() == real.as_deref());
    let planned = planned.filter_map(|path| path.file_name()?.to_str()).map(String::from);
    let mut names: Vec<_> =
        planned.chain(names_in(folder)).filter(|it| NAMES.is_match(it)).collect();
    names.sort();
    names.iter().try_for_each(|name| claim_file(claims, folder, name))
}

pub fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<PathBuf> {
    // A file may have appeared since the folder was claimed.
    claim_file(&mut Claims::default(), folder, name)?;
    let (list, path) = (folder.join(LIST), folder.join(name));
    let listed = fs::File::options().append(true).create(true).open(&list);
    listed
        .and_then(|mut list| list.write_all(line(name, bytes).as_bytes()))
        .map_err(|error| format!("cannot write {}: {error}", list.display()))?;
    write_bytes(&path, bytes).map(|()| path)
}
