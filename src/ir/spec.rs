//! The description of an op, from which it is read, printed and verified.
//!
//! A signature lists, with commas between them and `->` before the results:
//!
//! | item | is |
//! |---|---|
//! | `%name: rule` | a group of operands or results, whose types obey a [`Rule`] |
//! | `%name\|list` | index operands that fill the gaps of the static list `list` |
//! | `#name: kind` | a property of some [`Kind`] |
//! | `$name: terminator` | a region; `terminator?` may be left out of the text |
//! | `^name` | a successor, which is passed the operands `%name` |
//!
//! After a name `?` means at most one, `*` any number and `+` at least one: of values, of
//! successors, or of a region's blocks. `$name...` is any number of one-block regions.

use super::form::{self, Piece};
use super::{Attr, Attrs, Mixed, Nest, Op, OpKind, SEGMENTS, Type, Value};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    One,
    AtMostOne,
    Any,
    AtLeastOne,
}

impl Count {
    pub fn admits(self, count: usize) -> bool {
        match self {
            Self::One => count == 1,
            Self::AtMostOne => count <= 1,
            Self::Any => true,
            Self::AtLeastOne => count >= 1,
        }
    }
}

/// Plurals admit vectors and tensors of the scalar too. Only `Any...` admit unranked types.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    Any,
    Index,
    I1,
    Integer,
    Integers,
    Floats,
    /// A complex number whose parts are floats.
    Complex,
    Tensor,
    AnyTensor,
    Memref,
    AnyMemref,
    Vector,
    Sref,
}

pub enum Rule {
    /// `tensor|memref`.
    OneOf(Vec<Class>),
    /// `like(x)`: follows from the type of the group `x`.
    From(Relation, String),
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Relation {
    Like,
    Element,
    /// Of a complex number.
    Part,
    /// The same shape, of `i1`.
    Bools,
    /// One index for each dimension.
    Indices,
    /// One index for each dynamic dimension.
    Sizes,
}

pub struct Group {
    pub name: String,
    pub count: Count,
    pub rule: Rule,
    /// The property that holds the static part of a mixed list.
    pub statics: Option<String>,
}

#[derive(strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Any,
    Unit,
    /// A unit that came after MLIR 22. It is always right to drop, so it is never printed.
    Promise,
    Bool,
    I32,
    I64,
    Index,
    I32s,
    I64s,
    String,
    /// A string, spelled `@name`.
    Name,
    /// A string, spelled as a keyword.
    Visibility,
    Symbol,
    Type,
    Map,
    Maps,
    Set,
    Array,
    /// `enum(vector.kind add mul)`: spelled `<add>`. Any word will do if none is listed.
    Enum(String, Vec<String>),
    /// The same, and absent when it is `<none>`.
    Flags(String, Vec<String>),
    /// `keyword(omp<schedulekind)`: the last word of `#omp<schedulekind static>`.
    Keyword(String),
    /// `iterators(linalg.iterator_type)`: an array of enums, spelled as strings.
    Iterators(String),
    /// `cases(64 eq ne)`: an integer of that width, spelled as one of the words.
    Cases(u32, Vec<String>),
}

pub struct Property {
    pub name: String,
    pub required: bool,
    pub kind: Kind,
}

pub struct RegionSpec {
    pub name: String,
    pub blocks: Count,
    pub repeats: bool,
    pub terminator: Option<OpKind>,
    pub implicit_terminator: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Memory {
    #[default]
    Untouched,
    /// Read if an operand is a buffer; the same op on tensors is pure.
    ReadIfBuffer,
    UpdatedIfBuffer,
    /// Anything may happen to it.
    Updated,
}

#[derive(Default)]
pub struct Spec {
    /// The operands, then the results.
    pub groups: Vec<Group>,
    pub operand_groups: usize,
    pub properties: Vec<Property>,
    pub regions: Vec<RegionSpec>,
    pub successors: Vec<(String, Count)>,
    /// Each is read, and the first is printed.
    pub forms: Vec<Vec<Piece>>,
    pub memory: Memory,
    pub traps: bool,
    pub is_terminator: bool,
    pub is_isolated: bool,
    /// Its variadic groups are equally long, so that it needs no `operandSegmentSizes`.
    pub has_equal_groups: bool,
    pub checks: Vec<fn(&Op) -> Result<()>>,
    pub implied: Option<fn(&Op) -> Attrs>,
    pub inferred: Option<fn(&Op) -> Vec<Type>>,
    pub nest: Option<Nest>,
}

fn call(text: &str) -> (&str, &str) {
    text.trim_end_matches(')').split_once('(').unwrap_or((text, ""))
}

impl Rule {
    fn parse(text: &str) -> Self {
        match call(text) {
            (_, "") => Self::OneOf(text.split('|').map(|c| c.parse().expect(text)).collect()),
            (relation, group) => Self::From(relation.parse().expect(text), group.into()),
        }
    }
}

impl Kind {
    fn parse(text: &str) -> Self {
        let (name, argument) = call(text);
        let mut words = argument.split_whitespace().map(String::from);
        let (first, rest) = (words.next().unwrap_or_default(), words.collect());
        match name.parse().expect(text) {
            Self::Enum(..) => Self::Enum(first, rest),
            Self::Flags(..) => Self::Flags(first, rest),
            Self::Keyword(_) => Self::Keyword(first),
            Self::Iterators(_) => Self::Iterators(first),
            Self::Cases(..) => Self::Cases(first.parse().expect(text), rest),
            kind => kind,
        }
    }
}

/// A pure op with this signature.
pub fn op(signature: &str) -> Spec {
    let mut spec = Spec::default();
    let (inputs, results) = signature.split_once("->").unwrap_or((signature, ""));
    inputs.split(',').for_each(|item| spec.declare(item.trim()));
    spec.operand_groups = spec.groups.len();
    results.split(',').for_each(|item| spec.declare(item.trim()));
    spec
}

impl Spec {
    fn declare(&mut self, item: &str) {
        let (head, detail) = item.split_once(": ").unwrap_or((item, "any"));
        let Some((sigil, marked)) = head.split_at_checked(1) else { return };
        let name = marked.trim_end_matches(['?', '*', '+', '.']).to_string();
        let count = match &marked[name.len()..] {
            "?" => Count::AtMostOne,
            "*" => Count::Any,
            "+" => Count::AtLeastOne,
            _ => Count::One,
        };
        match (sigil, name.split_once('|')) {
            ("%", Some((name, list))) => {
                self.declare(&format!("#{list}: i64s"));
                let (rule, statics) = (Rule::parse("index"), Some(list.into()));
                self.groups.push(Group { name: name.into(), count: Count::Any, rule, statics });
            }
            ("%", _) => {
                self.groups.push(Group { name, count, rule: Rule::parse(detail), statics: None });
            }
            ("#", _) => {
                let (required, kind) = (count == Count::One, Kind::parse(detail));
                self.properties.push(Property { name, required, kind });
            }
            ("$", _) => self.regions.push(RegionSpec {
                name,
                blocks: count,
                repeats: marked.ends_with("..."),
                terminator: (detail != "any").then(|| OpKind::named(detail.trim_end_matches('?'))),
                implicit_terminator: detail.ends_with('?'),
            }),
            _ => self.successors.push((name, count)),
        }
    }

    /// Adds a custom syntax, in the language of [`form`].
    pub fn form(mut self, text: &str) -> Self {
        self.forms.push(form::parse(&self, &mut { text }));
        self
    }

    pub fn memory(self, memory: Memory) -> Self {
        Self { memory, ..self }
    }

    pub fn effectful(self) -> Self {
        self.memory(Memory::Updated)
    }

    /// Some operands give undefined behaviour.
    pub fn traps(self) -> Self {
        Self { traps: true, ..self }
    }

    pub fn terminator(self) -> Self {
        Self { is_terminator: true, ..self }
    }

    /// Its regions use no value from outside.
    pub fn isolated(self) -> Self {
        Self { is_isolated: true, ..self }
    }

    pub fn equal_groups(self) -> Self {
        Self { has_equal_groups: true, ..self }
    }

    /// A check that may rely on the signature, and on the checks before it.
    pub fn check(mut self, check: fn(&Op) -> Result<()>) -> Self {
        self.checks.push(check);
        self
    }

    /// The properties that the text need not state.
    pub fn implies(self, implied: fn(&Op) -> Attrs) -> Self {
        Self { implied: Some(implied), ..self }
    }

    /// The result types, where no rule gives them. The op is not yet verified.
    pub fn infers(self, inferred: fn(&Op) -> Vec<Type>) -> Self {
        Self { inferred: Some(inferred), ..self }
    }

    pub fn group(&self, name: &str) -> usize {
        self.groups.iter().position(|group| group.name == name).expect(name)
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name == name)
    }

    pub fn is_promise(&self, name: &str) -> bool {
        self.property(name).is_some_and(|property| matches!(property.kind, Kind::Promise))
    }

    pub fn region(&self, position: usize) -> Option<&RegionSpec> {
        self.regions.get(position).or(self.regions.last().filter(|last| last.repeats))
    }

    pub fn is_segmented(&self) -> bool {
        let groups = self.groups[..self.operand_groups].iter();
        !self.has_equal_groups && groups.filter(|group| group.count != Count::One).count() > 1
    }

    /// The values of each group, if the op has numbers of them that fit.
    pub fn split<'a>(&self, op: &'a Op) -> Option<Vec<&'a [Value]>> {
        let (operands, results) = self.groups.split_at(self.operand_groups);
        let stated = self.is_segmented().then(|| op.ints(SEGMENTS));
        let mut parts = Vec::with_capacity(self.groups.len());
        for (groups, mut values, stated) in
            [(operands, &op.operands[..], stated), (results, &op.results[..], None)]
        {
            let single = groups.iter().filter(|group| group.count == Count::One).count();
            let share = values.len().checked_sub(single)? / (groups.len() - single).max(1);
            for (position, group) in groups.iter().enumerate() {
                let size = match stated {
                    Some(sizes) if sizes.len() != groups.len() => return None,
                    Some(sizes) => usize::try_from(sizes[position]).ok()?,
                    None if group.count == Count::One => 1,
                    None => share,
                };
                parts.push(values.split_off(..size).filter(|_| group.count.admits(size))?);
            }
            values.is_empty().then_some(())?;
        }
        Some(parts)
    }
}

impl Relation {
    pub fn apply(self, ty: Type) -> Type {
        match self {
            Self::Like => ty,
            Self::Element => ty.element(),
            Self::Part => ty.part(),
            Self::Bools => ty.with_element(Type::int(1)),
            Self::Indices | Self::Sizes => Type::index(),
        }
    }
}

impl Op {
    /// The operands or results that the op's signature calls `name`; empty if it is malformed.
    pub fn group(&self, name: &str) -> &[Value] {
        let values = self.kind.spec().and_then(|spec| Some(spec.split(self)?[spec.group(name)]));
        values.unwrap_or_default()
    }

    /// A group that the signature declares as `%name|list`, merged with its static list.
    pub fn mixed(&self, name: &str) -> Vec<Mixed> {
        let list = self.kind.spec().and_then(|spec| spec.groups[spec.group(name)].statics.as_ref());
        Mixed::join(list.map_or(&[], |list| self.ints(list)), &mut self.group(name).iter().copied())
    }

    /// Sorts what was read into properties and discardable attributes, and fills in defaults.
    pub fn normalise(&mut self, spec: &Spec) {
        let segments = spec.is_segmented().then_some(SEGMENTS);
        for name in spec.properties.iter().map(|property| &*property.name).chain(segments) {
            if let Some((name, value)) = self.attributes.remove_entry(name) {
                self.properties.entry(name).or_insert(value);
            }
        }
        for Property { name, kind, .. } in &spec.properties {
            match (kind, self.properties.get_mut(name)) {
                (Kind::Flags(..), Some(Attr::Opaque(text))) if text.ends_with("<none>") => {
                    self.properties.remove(name);
                }
                (Kind::Flags(..) | Kind::Enum(..), Some(Attr::Opaque(text))) => {
                    text.retain(|c| c != ' ')
                }
                (Kind::Iterators(prefix), Some(Attr::Array(items))) => {
                    for item in items {
                        if let Attr::String(word) = item {
                            *item = Attr::Opaque(format!("#{prefix}<{word}>"));
                        }
                    }
                }
                _ => {}
            }
        }
        // A cache, which MLIR fills again.
        self.attributes.remove("linalg.memoized_indexing_maps");
        for (name, value) in spec.implied.map(|implied| implied(self)).unwrap_or_default() {
            self.properties.entry(name).or_insert(value);
        }
    }
}
