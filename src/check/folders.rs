//! Finds the programs in a folder.

use std::io;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Each `.mlir` and `.loom` file at any depth, in order. Links to folders are not followed.
pub fn programs_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = vec![];
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|end| end == "mlir" || end == "loom") && !path.is_dir() {
            found.push(path);
        }
    }
    Ok(found)
}
