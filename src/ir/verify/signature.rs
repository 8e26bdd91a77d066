//! Checks one op against its description.

use crate::Result;
use crate::ir::spec::{Class, Count, Group, Kind, Relation, Rule, Spec};
use crate::ir::word::is_word;
use crate::ir::{Attr, DYNAMIC, Op, Signedness, Type, TypeKind, Ub, Value};

impl Class {
    fn admits(self, ty: Type) -> bool {
        let signless = |ty: Type| {
            matches!(
                ty.kind(),
                TypeKind::Index | TypeKind::Int { signedness: Signedness::Signless, .. }
            )
        };
        let lane = if ty.is_tensor() || ty.is_vector() { ty.element() } else { ty };
        match self {
            Self::Any => true,
            Self::Index => ty.is_index(),
            Self::I1 => ty == Type::int(1),
            Self::Integer => signless(ty),
            Self::Integers => signless(lane),
            Self::Floats => match lane.kind() {
                TypeKind::Opaque(name) => name.starts_with('f') || name == "tf32",
                _ => lane.float_kind().is_some(),
            },
            Self::Complex => ty.is_complex() && Self::Floats.admits(ty.part()),
            Self::Tensor => ty.is_ranked_tensor(),
            Self::AnyTensor => ty.is_tensor(),
            Self::Memref => ty.is_memref() && ty.is_ranked(),
            Self::AnyMemref => ty.is_memref(),
            Self::Vector => ty.is_vector(),
            Self::Sref => ty.is_sref(),
        }
    }
}

/// What follows `#{prefix}{opening}` in an enum attribute, without the closing `>`.
fn cases<'a>(attr: &'a Attr, prefix: &str, opening: char) -> Option<&'a str> {
    let Attr::Opaque(text) = attr else { return None };
    text.strip_prefix('#')?.strip_prefix(prefix)?.strip_prefix(opening)?.strip_suffix('>')
}

impl Kind {
    fn admits(&self, attr: &Attr) -> bool {
        match (self, attr) {
            (Self::Any, _)
            | (Self::Unit | Self::Promise, Attr::Unit)
            | (Self::String | Self::Name, Attr::String(_))
            | (Self::Symbol, Attr::Symbol(_))
            | (Self::Type, Attr::Type(_))
            | (Self::Map, Attr::Map(_))
            | (Self::Set, Attr::Set(_))
            | (Self::Array, Attr::Array(_)) => true,
            (Self::Index, Attr::Int(_, ty)) => ty.is_index(),
            (Self::Bool, Attr::Int(_, ty)) => *ty == Type::int(1),
            (Self::I32, Attr::Int(_, ty)) | (Self::I32s, Attr::Ints(_, ty)) => *ty == Type::int(32),
            (Self::I64, Attr::Int(_, ty)) | (Self::I64s, Attr::Ints(_, ty)) => *ty == Type::int(64),
            (Self::Visibility, Attr::String(word)) => {
                ["public", "private", "nested"].contains(&&**word)
            }
            (Self::Maps, Attr::Array(items)) => items.iter().all(|item| item.as_map().is_some()),
            (Self::Enum(prefix, words) | Self::Flags(prefix, words), _) => {
                let is_listed = |word: &str| words.is_empty() || words.iter().any(|it| it == word);
                cases(attr, prefix, '<').is_some_and(|given| {
                    given.split(',').map(str::trim).all(|word| is_word(word) && is_listed(word))
                })
            }
            (Self::Keyword(prefix), _) => cases(attr, prefix, ' ').is_some_and(is_word),
            (Self::Iterators(prefix), Attr::Array(items)) => {
                items.iter().all(|item| cases(item, prefix, '<').is_some_and(is_word))
            }
            (Self::Cases(width, words), Attr::Int(case, ty)) => {
                *ty == Type::int(*width) && (0..words.len() as i128).contains(case)
            }
            _ => false,
        }
    }
}

impl Op {
    /// Verifies what does not depend on where the op stands, and not the ops nested in it.
    pub fn verify_alone(&self) -> Result<()> {
        let Some(spec) = self.kind.spec() else { return Ok(()) };
        for property in &spec.properties {
            let name = &property.name;
            match self.properties.get(name) {
                Some(value) => {
                    ensure!(self, property.kind.admits(value), "cannot have {value} as its {name}")
                }
                None => ensure!(self, !property.required, "needs the attribute {name}"),
            }
        }
        let Some(groups) = spec.split(self) else {
            let (operands, results) = (self.operands.len(), self.results.len());
            return Err(
                self.error(format_args!("cannot have {operands} operands and {results} results"))
            );
        };
        // Classes come first, so that a relation is applied to a type that it suits.
        for by_class in [true, false] {
            for (group, values) in spec.groups.iter().zip(&groups) {
                if matches!(group.rule, Rule::OneOf(_)) == by_class {
                    check_group(self, group, values, |name| groups[spec.group(name)])?;
                }
            }
        }
        check_regions(self, spec)?;
        let fixed = spec.successors.iter().filter(|(_, count)| *count == Count::One).count();
        let fits = self.successors.len() == fixed
            || self.successors.len() > fixed && spec.successors.len() > fixed;
        ensure!(self, fits, "needs {fixed} successors");
        if let Some(inferred) = spec.inferred {
            let fits = inferred(self).into_iter().eq(self.results.iter().map(|result| result.ty()));
            ensure!(self, fits, "has results that do not follow from its operands");
        }
        spec.checks.iter().try_for_each(|check| check(self))
    }
}

fn check_group<'a>(
    op: &Op,
    Group { name, rule, statics, .. }: &Group,
    values: &[Value],
    group: impl Fn(&str) -> &'a [Value],
) -> Result<()> {
    let mut count =
        statics.as_ref().map(|list| op.ints(list).iter().filter(|&&n| n == DYNAMIC).count());
    let mut types = values.iter().map(|value| value.ty());
    match rule {
        Rule::OneOf(classes) => {
            if let Some(ty) = types.find(|&ty| !classes.iter().any(|class| class.admits(ty))) {
                let classes = classes.iter().map(|class| class.to_string().replace('_', " "));
                let classes = classes.collect::<Vec<_>>().join(" or ");
                return Err(op.error(format_args!("needs {classes} as its {name}, not {ty}")));
            }
        }
        Rule::From(relation, source) => {
            let Some(source) = group(source).first().map(|source| source.ty()) else {
                return Ok(());
            };
            let wanted = relation.apply(source);
            if let Some(ty) = types.find(|&ty| ty != wanted) {
                return Err(op.error(format_args!("needs {wanted} as its {name}, not {ty}")));
            }
            count = match relation {
                Relation::Indices => Some(source.rank()),
                Relation::Sizes => Some(source.dynamic_dims()),
                _ => None,
            };
        }
    }
    let count = count.unwrap_or(values.len());
    ensure!(op, count == values.len(), "needs {count} values as its {name}, not {}", values.len());
    Ok(())
}

fn check_regions(op: &Op, spec: &Spec) -> Result<()> {
    let fixed = spec.regions.iter().filter(|region| !region.repeats).count();
    ensure!(op, op.regions.len() >= fixed, "needs {fixed} regions");
    for (position, region) in op.regions.iter().enumerate() {
        let declared = spec.region(position).ok_or_else(|| op.error("has too many regions"))?;
        let (name, blocks) = (&declared.name, region.blocks.len());
        ensure!(op, declared.blocks.admits(blocks), "cannot have {blocks} blocks in its {name}");
        let Some(terminator) = declared.terminator else { continue };
        let may_branch = declared.blocks.admits(2);
        for block in &region.blocks {
            let fits = block.ops.last().is_some_and(|end| {
                let leaves = !end.successors.is_empty()
                    || end.kind.spec().is_none()
                    || end.is(Ub::Unreachable);
                end.kind == terminator || may_branch && leaves
            });
            ensure!(op, fits, "needs `{}` at the end of its {name}", terminator.name());
        }
    }
    Ok(())
}
