//! Prints an op by its form.

use super::properties::Spelled;
use super::syntax;
use crate::ir::form::Piece;
use crate::ir::spec::{Kind, Spec};
use crate::ir::{
    ATTRIBUTIONS, Attr, Attrs, Block, Gpu, Mixed, Op, SEGMENTS, Value, ValueMap, dma_map_names,
    types,
};
use crate::syntax::Commas;
use crate::syntax::attrs::Entry;
use crate::syntax::printer::Printer;
use crate::syntax::types::ResultTypes;
use std::borrow::Cow;
use std::fmt;

/// An op that its form can spell without loss.
struct Fitted<'a> {
    op: &'a Op,
    spec: &'static Spec,
    groups: Vec<&'a [Value]>,
    implied: Attrs,
    /// What is left for the dictionaries.
    properties: Vec<(&'a str, Cow<'a, Attr>)>,
    attributes: Vec<(&'a str, Cow<'a, Attr>)>,
    arguments_declared: bool,
}

fn flatten<'a>(pieces: &'a [Piece], flat: &mut Vec<&'a Piece>) {
    for piece in pieces {
        match piece {
            Piece::Optional(inner) => flatten(inner, flat),
            _ => flat.push(piece),
        }
    }
}

/// Whether two blocks of ops without regions differ only in the identities of their values.
fn same_block(a: &Block, b: &Block) -> bool {
    let defined = |block: &Block| {
        let results = block.ops.iter().flat_map(|op| &op.results);
        block.args.iter().chain(results).copied().collect::<Vec<_>>()
    };
    let (in_a, in_b) = (defined(a), defined(b));
    let twins: ValueMap = in_a.iter().copied().zip(in_b.iter().copied()).collect();
    let same_op = |(a, b): (&Op, &Op)| {
        (a.kind, &a.properties, &a.attributes) == (b.kind, &b.properties, &b.attributes)
            && a.operands.iter().map(|operand| twins.get(operand)).eq(b.operands.iter().map(Some))
    };
    types(&in_a) == types(&in_b)
        && a.ops.len() == b.ops.len()
        && a.ops.iter().zip(&b.ops).all(same_op)
}

impl<'a> Fitted<'a> {
    fn new(op: &'a Op) -> Option<Self> {
        let spec = op.kind.spec().filter(|spec| !spec.forms.is_empty())?;
        op.verify_alone().ok()?;
        if let Some(nest) = spec.nest.filter(|nest| nest.implies_body()) {
            nest.implied_body(op).filter(|implied| same_block(implied, op.body()))?;
        }
        let groups = spec.split(op)?;
        let (mut pieces, mut covered) = (vec![], vec![]);
        flatten(&spec.forms[0], &mut pieces);
        let has_dictionary = pieces.iter().any(|piece| matches!(piece, Piece::Dict));
        let mut unspelled: Vec<usize> = (0..spec.operand_groups).collect();
        for piece in pieces {
            match *piece {
                Piece::Operands(group) => unspelled.retain(|&other| other != group),
                Piece::Property { position, .. } => covered.push(&*spec.properties[position].name),
                Piece::Directive(directive) => {
                    covered.extend(syntax(directive).covers);
                    unspelled.clear();
                }
                _ => {}
            }
        }
        covered.extend(spec.groups.iter().filter_map(|group| group.statics.as_deref()));
        covered.extend(spec.is_segmented().then_some(SEGMENTS));
        let implied = spec.implied.map(|implied| implied(op)).unwrap_or_default();
        let mut properties = vec![];
        for (name, value) in &op.properties {
            if !covered.contains(&&**name) && implied.get(name) != Some(value) {
                properties.push((&**name, in_dictionary(&spec.property(name)?.kind, value)));
            }
        }
        let attributes = op.attributes.iter().map(|(name, value)| (&**name, Cow::Borrowed(value)));
        let attributes = attributes.filter(|(name, _)| {
            !(dma_map_names(op).contains(name) || op.is(Gpu::Launch) && *name == ATTRIBUTIONS)
        });
        let attributes: Vec<_> = attributes.collect();
        let fits = unspelled.iter().all(|&group| groups[group].is_empty())
            && (has_dictionary || attributes.is_empty())
            && attributes.iter().all(|(name, _)| !op.properties.contains_key(*name));
        let arguments_declared = false;
        let fitted = Self { op, spec, groups, implied, properties, attributes, arguments_declared };
        (fits && !fitted.hides(&spec.forms[0], false)).then_some(fitted)
    }

    fn shows(&self, optional: &[Piece]) -> bool {
        optional.iter().find_map(|piece| self.has(piece)) == Some(true)
    }

    /// Whether something stands in an optional group that is left out.
    fn hides(&self, pieces: &[Piece], is_left_out: bool) -> bool {
        pieces.iter().any(|piece| match piece {
            Piece::Optional(inner) => self.hides(inner, is_left_out || !self.shows(inner)),
            _ => is_left_out && self.has(piece) == Some(true),
        })
    }

    /// Whether a piece has anything to show; `None` if it is always the same.
    fn has(&self, piece: &Piece) -> Option<bool> {
        Some(match *piece {
            Piece::Operands(group) | Piece::Types(group) | Piece::ResultTypes(group) => {
                !self.groups[group].is_empty()
            }
            Piece::Property { position, .. } => {
                let name = &self.spec.properties[position].name;
                let stated = self.op.properties.get(name).filter(|_| !self.spec.is_promise(name));
                stated.is_some_and(|value| self.implied.get(name) != Some(value))
            }
            Piece::Region(position) => !self.op.regions[position].blocks.is_empty(),
            Piece::Dict => !self.properties.is_empty() || !self.attributes.is_empty(),
            _ => return None,
        })
    }
}

fn in_dictionary<'a>(kind: &Kind, value: &'a Attr) -> Cow<'a, Attr> {
    let word = |item: &Attr| Attr::String(item.parameters().unwrap_or_default().into());
    match (kind, value) {
        (Kind::Iterators(_), Attr::Array(items)) => {
            Cow::Owned(Attr::Array(items.iter().map(word).collect()))
        }
        _ => Cow::Borrowed(value),
    }
}

impl Printer<'_, '_> {
    /// Prints the op's name and form. `None`, with nothing printed, if that would lose something.
    pub fn custom_op(&mut self, op: &Op, name: &str) -> Option<fmt::Result> {
        let mut fitted = Fitted::new(op)?;
        let form = &fitted.spec.forms[0];
        let first = match form.first() {
            Some(Piece::Optional(pieces)) => pieces.first(),
            first => first,
        };
        Some(write!(self, "{name}").and_then(|()| {
            if !matches!(first, Some(Piece::Literal(token)) if token == "(") {
                self.space();
            }
            self.pieces(&mut fitted, form)
        }))
    }

    fn pieces(&mut self, fitted: &mut Fitted, pieces: &[Piece]) -> fmt::Result {
        pieces.iter().try_for_each(|piece| self.piece(fitted, piece))
    }

    fn piece(&mut self, fitted: &mut Fitted, piece: &Piece) -> fmt::Result {
        let &mut Fitted { op, spec, .. } = fitted;
        match *piece {
            Piece::Space => self.space(),
            Piece::Literal(ref token) => {
                if matches!(&**token, "," | ")") {
                    self.cancel_space();
                }
                write!(self, "{token}")?;
            }
            Piece::Operands(group) if spec.groups[group].statics.is_some() => {
                let items = self.mixed(&op.mixed(&spec.groups[group].name));
                write!(self, "{items}")?;
            }
            Piece::Operands(group) | Piece::Types(group) if fitted.groups[group].is_empty() => {}
            Piece::Operands(group) => {
                let labels = self.labels(fitted.groups[group]);
                write!(self, "{labels}")?;
            }
            Piece::Types(group) => write!(self, "{}", Commas(types(fitted.groups[group])))?,
            Piece::ResultTypes(group) => {
                write!(self, "{}", ResultTypes(&types(fitted.groups[group])))?
            }
            Piece::FunctionType => self.function_type(op)?,
            Piece::Property { position, in_full } => {
                let property = &spec.properties[position];
                let kind = if in_full { &Kind::Any } else { &property.kind };
                write!(self, "{}", Spelled(kind, &op.properties[&property.name]))?;
            }
            Piece::Region(first) => {
                let end = if spec.regions[first].repeats { op.regions.len() } else { first + 1 };
                for position in first..end {
                    if position > first {
                        write!(self, ", ")?;
                    }
                    self.declared_region(
                        op,
                        position,
                        std::mem::take(&mut fitted.arguments_declared),
                    )?;
                }
            }
            Piece::Successor(position) => write!(self, "^bb{}", op.successors[position])?,
            Piece::Dict | Piece::PropertyDict => {
                let mut entries = std::mem::take(&mut fitted.properties);
                if matches!(piece, Piece::Dict) {
                    entries.append(&mut fitted.attributes);
                    entries.sort_by_key(|(name, _)| *name);
                }
                if !entries.is_empty() {
                    write!(
                        self,
                        "{{{}}}",
                        Commas(entries.iter().map(|(name, value)| Entry(name, value)))
                    )?;
                }
            }
            Piece::Optional(ref pieces) => {
                if fitted.shows(pieces) {
                    self.pieces(fitted, pieces)?;
                }
            }
            Piece::Directive(directive) => {
                (syntax(directive).print)(self, op)?;
                fitted.arguments_declared = syntax(directive).declares_arguments;
            }
        }
        Ok(())
    }

    pub fn mixed(&self, items: &[Mixed]) -> Commas<Vec<String>> {
        let spell = |item: &Mixed| match *item {
            Mixed::Static(number) => number.to_string(),
            Mixed::Dynamic(value) => self.label(value).to_string(),
        };
        Commas(items.iter().map(spell).collect())
    }

    /// A region, without a terminator that the reader would add.
    pub fn declared_region(
        &mut self,
        op: &Op,
        position: usize,
        arguments_declared: bool,
    ) -> fmt::Result {
        let region = &op.regions[position];
        let is_bare = |end: &Op| {
            end.operands.is_empty() && end.regions.is_empty() && end.attributes.is_empty()
        };
        let implicit =
            op.kind.spec().and_then(|spec| spec.region(position)).is_some_and(|declared| {
                declared.implicit_terminator
                    && region.blocks.iter().all(|b| b.ops.last().is_some_and(is_bare))
            });
        let has_arguments = region.blocks.first().is_some_and(|entry| !entry.args.is_empty());
        self.region(region, has_arguments && !arguments_declared, !implicit)
    }
}
