//! Writes a program's text line by line, steered by a list of choices.

/// Each test adds the methods that write its own `Kind` of program.
pub struct Writer<'a, Kind> {
    pub kind: Kind,
    pub text: String,
    /// How many functions there are to call.
    pub helpers: usize,
    choices: std::slice::Iter<'a, u8>,
    /// How many of the latest values `pick` takes from.
    reach: usize,
    names: usize,
}

impl<'a, Kind> Writer<'a, Kind> {
    pub fn new(kind: Kind, choices: &'a [u8], reach: usize) -> Self {
        Self { kind, text: String::new(), helpers: 0, choices: choices.iter(), reach, names: 0 }
    }

    pub fn choose(&mut self, among: usize) -> usize {
        self.choices.next().map_or(0, |&choice| usize::from(choice) % among)
    }

    pub fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[all.len() - 1 - self.choose(all.len().min(self.reach))].clone()
    }

    pub fn pair(&mut self, all: &[String]) -> String {
        format!("{}, {}", self.pick(all), self.pick(all))
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    pub fn value(&mut self, op: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("{name} = {}", op.as_ref()));
        name
    }
}
