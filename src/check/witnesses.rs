//! The programs in `rulesets/witnesses`, on which every built-in rule fires.

use crate::rules::embedded;
use crate::{Module, Result};

const FILES: &[(&str, &str)] = &embedded!["rulesets/witnesses/":
    "constants.mlir",
    "consumers.mlir",
    "dots.mlir",
    "gpu.mlir",
    "guards.mlir",
    "hints.mlir",
    "in_place.mlir",
    "knobs.mlir",
    "layouts.mlir",
    "loops.mlir",
    "nests.mlir",
    "online.mlir",
    "padding.mlir",
    "products.mlir",
    "raising.mlir",
    "regions.mlir",
    "scalars.mlir",
    "selection.mlir",
    "sums.mlir",
    "tiling.mlir",
    "views.mlir",
    "weights.mlir"
];

/// All but those that are marked as too large to run.
pub fn witnesses() -> Result<Vec<Module>> {
    let mut modules = vec![];
    for (name, text) in FILES {
        let mut line = 1;
        for part in text.split("\n// -----\n") {
            if !part.contains("// NO-RUN") {
                modules.push(Module::parse(&format!("{name}:{line}"), part)?);
            }
            line += part.matches('\n').count() + 2;
        }
    }
    Ok(modules)
}

#[cfg(test)]
mod tests {
    use super::FILES;
    use crate::check::programs_in;
    use std::path::PathBuf;

    #[test]
    fn every_file_of_the_folder_is_embedded() {
        let embedded: Vec<PathBuf> = FILES.iter().map(|(name, _)| name.into()).collect();
        assert_eq!(programs_in("rulesets/witnesses".as_ref()).unwrap(), embedded);
    }
}
