//! Reads an op by its form.

use super::syntax;
use crate::Result;
use crate::ir::form::Piece;
use crate::ir::spec::{Class, Count, Kind, RegionSpec, Rule, Spec};
use crate::ir::{Attr, Block, DYNAMIC, Nest, Op, Region, SEGMENTS, Type, Value};
use crate::syntax::cursor::Lists;
use crate::syntax::names::ValueName;
use crate::syntax::reader::{Argument, Reader};

/// An op whose operands are still names, because their types come last.
pub struct Draft<'a> {
    pub op: Op,
    pub spec: &'static Spec,
    names: Vec<Vec<ValueName<'a>>>,
    types: Vec<Option<Vec<Type>>>,
    /// Declared ahead of the next region.
    pub arguments: Vec<Argument<'a>>,
    /// The one op of a body that is spelled `{ arith.addf }`.
    pub payload: Option<Op>,
}

impl<'a> Draft<'a> {
    pub fn names(&mut self, group: &str) -> &mut Vec<ValueName<'a>> {
        &mut self.names[self.spec.group(group)]
    }

    pub fn set_types(&mut self, group: &str, types: Vec<Type>) {
        self.types[self.spec.group(group)] = Some(types);
    }

    pub fn stated_type(&self, group: &str) -> Option<Type> {
        self.types[self.spec.group(group)].as_ref()?.first().copied()
    }

    pub fn stated_types(&mut self, group: &str) -> &mut [Type] {
        self.types[self.spec.group(group)].as_deref_mut().unwrap_or_default()
    }

    pub fn set(&mut self, property: &str, value: Attr) {
        self.op.properties.insert(property.into(), value);
    }

    /// The type that a group's rule gives to each of its values.
    fn implied_type(&self, group: usize) -> Option<Type> {
        match &self.spec.groups[group].rule {
            Rule::OneOf(classes) if classes[..] == [Class::Index] => Some(Type::index()),
            Rule::OneOf(classes) if classes[..] == [Class::I1] => Some(Type::int(1)),
            Rule::OneOf(_) => None,
            Rule::From(relation, source) => Some(relation.apply(self.stated_type(source)?)),
        }
    }
}

impl<'a> Reader<'a> {
    /// Reads what follows the name of `op`.
    pub fn custom_op(&mut self, op: &Op, spec: &'static Spec) -> Result<Op> {
        let start = **self;
        let mut outcome = self.op_in_form(op, spec, &spec.forms[0]);
        for form in &spec.forms[1..] {
            if outcome.is_err() && self.position() == start.position() {
                outcome = self.op_in_form(op, spec, form);
            }
        }
        outcome
    }

    fn op_in_form(&mut self, op: &Op, spec: &'static Spec, form: &[Piece]) -> Result<Op> {
        let mut draft = Draft {
            op: op.clone(),
            spec,
            names: vec![vec![]; spec.operand_groups],
            types: vec![None; spec.groups.len()],
            arguments: vec![],
            payload: None,
        };
        draft.op.regions =
            spec.regions.iter().filter(|r| !r.repeats).map(|_| Region::default()).collect();
        self.pieces(&mut draft, form)?;
        self.finish(draft)
    }

    fn pieces(&mut self, draft: &mut Draft<'a>, pieces: &[Piece]) -> Result<()> {
        pieces.iter().try_for_each(|piece| self.piece(draft, piece))
    }

    fn piece(&mut self, draft: &mut Draft<'a>, piece: &Piece) -> Result<()> {
        let spec = draft.spec;
        match *piece {
            Piece::Space => {}
            Piece::Literal(ref token) => self.expect(token)?,
            Piece::Operands(group) => self.operands(draft, &spec.groups[group].name)?,
            Piece::Types(group) => draft.types[group] = Some(self.group_types(draft, group)?),
            Piece::ResultTypes(group) => draft.types[group] = Some(self.result_types()?),
            Piece::FunctionType => self.all_types(draft)?,
            Piece::Property { position, .. } => {
                let property = &spec.properties[position];
                draft.set(&property.name, self.property(&property.kind)?);
            }
            Piece::Region(position) if spec.regions[position].repeats => {
                if self.sees("{") {
                    let regions = self.commas(|r| r.declared_region(draft, position))?;
                    draft.op.regions.extend(regions);
                }
            }
            Piece::Region(position) => {
                draft.op.regions[position] = self.declared_region(draft, position)?;
            }
            Piece::Successor(_) => draft.op.successors.push(self.successor()?),
            Piece::PropertyDict if self.sees("#") => match (**self, self.attr()?) {
                (_, Attr::Dict(attrs)) => draft.op.attributes.extend(attrs),
                (before, _) => return Err(before.expected("a dictionary")),
            },
            Piece::Dict | Piece::PropertyDict => self.attributes(draft)?,
            Piece::Optional(ref pieces) if self.starts(spec, pieces) => {
                self.pieces(draft, pieces)?
            }
            Piece::Optional(_) => {}
            Piece::Directive(directive) => (syntax(directive).read)(self, draft)?,
        }
        Ok(())
    }

    fn starts(&self, spec: &Spec, pieces: &[Piece]) -> bool {
        match pieces.first() {
            Some(Piece::Literal(token)) => self.sees(token),
            Some(Piece::Operands(_)) => self.sees("%"),
            Some(Piece::Region(_)) => self.sees("{") && !self.sees("{-#"),
            Some(&Piece::Property { position, .. }) => match &spec.properties[position].kind {
                Kind::Cases(_, words) => words.iter().any(|word| self.sees(word)),
                Kind::Visibility => matches!(self.peek_word(), "public" | "private" | "nested"),
                Kind::Name => self.sees("@"),
                _ => self.sees("\""),
            },
            _ => false,
        }
    }

    /// The operands of a group, or the items of a mixed list.
    pub fn operands(&mut self, draft: &mut Draft<'a>, name: &str) -> Result<()> {
        let group = &draft.spec.groups[draft.spec.group(name)];
        let mut numbers = vec![];
        let sees_item = |text: &str| {
            text.starts_with(|c: char| {
                c == '%' || group.statics.is_some() && (c == '-' || c.is_ascii_digit())
            })
        };
        let mut more = !group.count.admits(0) || sees_item(self.rest());
        while more {
            if self.sees("%") || group.statics.is_none() {
                draft.names(name).push(self.value_name()?);
                numbers.push(DYNAMIC);
            } else {
                numbers.push(self.integer()?);
            }
            let mut ahead = **self;
            more = group.count.admits(2) && ahead.eat(",") && sees_item(ahead.rest());
            if more {
                **self = ahead;
            }
        }
        if let Some(list) = &group.statics {
            draft.set(list, Attr::i64s(numbers));
        }
        Ok(())
    }

    fn group_types(&mut self, draft: &Draft<'a>, group: usize) -> Result<Vec<Type>> {
        if draft.spec.groups[group].count.admits(2) {
            self.commas(Self::ty)
        } else {
            Ok(vec![self.ty()?])
        }
    }

    /// A function type, for an op with at most one variadic group on each side.
    fn all_types(&mut self, draft: &mut Draft<'a>) -> Result<()> {
        let start = self.position();
        let (inputs, results) = self.function_type()?;
        let named: usize = draft.names.iter().map(Vec::len).sum();
        if named != inputs.len() {
            return Err(self
                .error_from(start, format!("{named} operands are given {} types", inputs.len())));
        }
        let mut inputs = inputs.into_iter();
        for (types, names) in draft.types.iter_mut().zip(&draft.names) {
            *types = Some(inputs.by_ref().take(names.len()).collect());
        }
        draft.types[draft.names.len()] = Some(results);
        Ok(())
    }

    /// The region at a position, with the arguments declared for it and its implicit parts.
    pub fn declared_region(&mut self, draft: &mut Draft<'a>, position: usize) -> Result<Region> {
        let mut region = self.region(&std::mem::take(&mut draft.arguments))?;
        let RegionSpec { terminator, implicit_terminator, .. } = draft.spec.regions[position];
        if region.blocks.is_empty() {
            region.blocks.push(Block::default());
        }
        if let (Some(kind), [block]) = (terminator, &mut region.blocks[..])
            && implicit_terminator
            && !block.ops.last().is_some_and(|end| end.kind.is_terminator())
        {
            let mut end = Op { span: draft.op.span, ..Op::new(kind, &[], &[]) };
            let regions = kind.spec().into_iter().flat_map(|spec| &spec.regions);
            end.regions = regions.filter(|r| !r.repeats).map(|_| Block::default().into()).collect();
            block.ops.push(end);
        }
        Ok(region)
    }

    /// A dictionary. Newer releases put properties first, as `name = x`, `name(x)` or `<{...}>`.
    fn attributes(&mut self, draft: &mut Draft<'a>) -> Result<()> {
        let mut ahead = **self;
        while let Some(property) = draft.spec.property(ahead.peek_word()) {
            ahead.take(property.name.len());
            let closer = match () {
                _ if ahead.eat("=") => None,
                _ if !matches!(property.kind, Kind::Cases(..)) && ahead.eat("(") => Some(")"),
                _ => break,
            };
            let taken = draft
                .spec
                .forms
                .iter()
                .flatten()
                .any(|piece| matches!(piece, Piece::Literal(token) if *token == property.name));
            if taken {
                break;
            }
            **self = ahead;
            draft.set(&property.name, self.property(&property.kind)?);
            closer.map_or(Ok(()), |closer| self.expect(closer))?;
            ahead = **self;
            ahead.eat(",");
        }
        if self.sees("<{") {
            draft.op.properties.extend(self.angled(Self::dict)?);
        }
        if !self.sees("{-#") {
            draft.op.attributes.extend(self.optional_dict()?);
        }
        Ok(())
    }

    fn finish(&mut self, mut draft: Draft<'a>) -> Result<Op> {
        let spec = draft.spec;
        for (group, names) in draft.names.iter().enumerate() {
            let implied = draft.implied_type(group).map(|ty| vec![ty; names.len()]);
            let values = match draft.types[group].clone().or(implied) {
                Some(types) => self.resolve(names, &types)?,
                None => names.iter().map(|&name| self.values.known(name)).collect::<Result<_>>()?,
            };
            draft.op.operands.extend(values);
        }
        if spec.is_segmented() {
            let sizes = draft.names.iter().map(|names| names.len() as i64).collect();
            draft.set(SEGMENTS, Attr::Ints(sizes, Type::int(32)));
        }
        let mut results = vec![];
        for group in spec.operand_groups..spec.groups.len() {
            let implied =
                draft.implied_type(group).filter(|_| spec.groups[group].count == Count::One);
            results.extend(draft.types[group].clone().unwrap_or(implied.into_iter().collect()));
        }
        let mut op = draft.op;
        if let Some(inferred) = spec.inferred.filter(|_| results.is_empty()) {
            results = inferred(&op);
        }
        op.results = results.into_iter().map(Value::new).collect();
        op.normalise(spec);
        let body = match (spec.nest, draft.payload) {
            (_, Some(payload)) => Nest::block(&op, |b, args| {
                let operands = super::values::payload_operands(&op, args);
                let result = Value::new(args.last()?.ty());
                Some(b.value(Op { operands, results: vec![result], ..payload }))
            }),
            (Some(nest), _) if nest.implies_body() => nest.implied_body(&op),
            _ => return Ok(op),
        };
        op.regions[0] = body.ok_or_else(|| op.error("is not defined for such operands"))?.into();
        Ok(op)
    }
}
