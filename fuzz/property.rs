//! What must hold of any text that a reader is given.

use nestegg::Module;

/// The text is refused, or else each way of printing it reads back as the same program.
/// The file's `name` selects the reader.
pub fn is_refused_or_kept(name: &str, text: &str) {
    let Ok(module) = Module::parse(name, text) else { return };
    let format = |name, text: &str| match Module::format(name, text) {
        Ok(printed) => printed.to_string(),
        Err(error) => panic!("what was printed is refused: {error}"),
    };
    let (formatted, mlir) = (format(name, text), module.to_string());
    assert_eq!(format(name, &formatted), formatted);
    assert_eq!(format("printed.mlir", &module.generic().to_string()), mlir);
}
