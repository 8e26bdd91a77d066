//! Reads an ONNX model as MLIR, through the Python package's importer.

use super::Result;
use nestegg::process::{self, Ended};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const IMPORTER: &str = "nestegg.import_onnx";

pub fn is_model(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("onnx"))
}

/// In a virtual environment, pip puts this program beside the interpreter that has the package.
fn python() -> PathBuf {
    let beside = env::current_exe().ok().map(|this| this.with_file_name("python3"));
    let named = env::var_os("NESTEGG_PYTHON").map(PathBuf::from);
    named.or(beside.filter(|path| path.exists())).unwrap_or("python3".into())
}

/// `sizes` are the values of the importer's `--size`.
pub fn import(model: &Path, sizes: &[String]) -> Result<String> {
    let python = python();
    let mut command = Command::new(&python);
    // -P keeps it from importing what lies in the current folder.
    command.args(["-P", "-m", IMPORTER]).args(sizes.iter().map(|size| format!("--size={size}")));
    let no_importer = |cause: &str| {
        format!(
            "{} cannot run the importer of ONNX ({cause}): pip install 'nestegg[onnx]', or set NESTEGG_PYTHON",
            python.display()
        )
    };
    let Ended { status, output, messages, .. } =
        process::run(command.arg("--").arg(model).stdin(Stdio::null()), None)
            .map_err(|error| no_importer(&error.to_string()))?;
    let messages = String::from_utf8_lossy(&messages);
    let messages = messages.trim_end();
    match (status.and_then(|status| status.code()), messages.strip_prefix("error: ")) {
        (Some(0), _) => Ok(String::from_utf8(output)?),
        (Some(_), Some(refusal)) => Err(refusal)?,
        (Some(_), None) => Err(no_importer(messages.lines().last().unwrap_or_default()))?,
        (None, _) => Err(format!("the importer crashed on {}\n{messages}", model.display()))?,
    }
}
