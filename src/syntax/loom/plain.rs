//! Translates Loom's ops that have no body.

use super::translate::{Translator, general};
use super::tree::*;
use crate::Result;
use crate::ir::spec::{Kind, Relation, Rule};
use crate::ir::{Arith, Attr, Math, MemRef, Mixed, Op, OpKind, Slice, Type, Value, Vector};

/// The MLIR op that a lane-wise op of `scalar`, `vector` or `index` is. Most share their names.
fn lanewise(dialect: &str, name: &str) -> Option<OpKind> {
    let name = match (dialect, name) {
        ("index", "add" | "sub" | "mul" | "cmp") => &format!("{name}i"),
        ("index", "div" | "rem" | "min" | "max") => &format!("{name}si"),
        (_, "fptrunc") => return Some(Arith::TruncF.into()),
        (_, "truncf") => return Some(Math::Trunc.into()),
        _ => name,
    };
    let short = name.strip_suffix(['f', 'i']).unwrap_or(name);
    let kinds = [format!("arith.{name}"), format!("math.{name}"), format!("math.{short}")];
    kinds.iter().map(|name| OpKind::named(name)).find(|kind| kind.spec().is_some())
}

impl<'a> Translator<'_, 'a> {
    /// The operands of an op that states one type for each.
    pub fn pairwise(&self, plain: &Plain<'a>) -> Result<Vec<Value>> {
        let (values, types) = (plain.operands.len(), plain.types.len());
        if values != types {
            return Err(self.error(format!("{values} values are given {types} types")));
        }
        plain.operands.iter().zip(&plain.types).map(|(it, ty)| self.typed(it.name, ty)).collect()
    }

    fn all_typed(&self, operands: &[Operand<'a>], ty: &Stated<'a>) -> Result<Vec<Value>> {
        operands.iter().map(|operand| self.typed(operand.name, ty)).collect()
    }

    /// The indices after the last operand.
    fn subscripts(&self, plain: &Plain<'a>) -> Result<Vec<Mixed>> {
        let indices = plain.operands.last().and_then(|last| last.indices.as_ref());
        let indices =
            indices.ok_or_else(|| self.error("expected indices after the last operand"))?;
        let index = |index: &Index<'a>| match *index {
            Index::Number(number) => Ok(Mixed::Static(number)),
            Index::Name(name) => self.index(name).map(Mixed::Dynamic),
        };
        indices.iter().map(index).collect()
    }

    pub fn plain(&mut self, statement: &Statement<'a>, plain: &Plain<'a>) -> Result<()> {
        let (dialect, name) = statement.op.split_once('.').unwrap_or_default();
        let is_value_dialect = matches!(dialect, "index" | "scalar" | "vector");
        let indexed = plain.operands.iter().filter(|operand| operand.indices.is_some()).count();
        let is_access = matches!(name, "load" | "store" | "subview" | "extract" | "insert");
        if indexed > usize::from(is_access) || !plain.facts.is_empty() && name != "assume" {
            return Err(self.error(format!("`{}` takes no such list", statement.op)));
        }
        // Where no result type follows, it is the last type stated.
        let mut types = statement.types.clone();
        if types.is_empty() && !statement.results.is_empty() {
            types.extend(plain.types.last().cloned());
        }
        let erased: Vec<Type> = types.iter().map(|ty| general(ty.erased)).collect();
        let op = match (dialect, name, &plain.types[..]) {
            ("index" | "scalar", "assume", _) => return self.assume(statement, plain),
            (_, "constant", [ty]) if is_value_dialect => {
                self.constant(dialect, plain, ty.erased)?
            }
            ("index", "cast", [from]) => self.address_cast(plain, from, &types)?,
            ("index", "scale", [index, stride]) if !index.is_offset && stride.is_offset => {
                Op::new(Arith::MulI, &self.pairwise(plain)?, &erased)
            }
            ("index", "madd", [ty]) if plain.operands.len() == 3 => {
                let operands = self.all_typed(&plain.operands, ty)?;
                let product = self.b.apply(Arith::MulI, &operands[..2]);
                Op::new(Arith::AddI, &[product, operands[2]], &erased)
            }
            ("scalar" | "vector", "negi", [ty]) => {
                let zero = self.b.constant(0, ty.erased);
                Op::new(
                    Arith::SubI,
                    &[vec![zero], self.all_typed(&plain.operands, ty)?].concat(),
                    &erased,
                )
            }
            ("scf" | "vector", "select", [ty]) if plain.operands.len() == 3 => {
                let mut operands = vec![self.value(plain.operands[0].name)?];
                let choices = self.all_typed(&plain.operands[1..], ty)?;
                operands.extend(choices.into_iter().map(|choice| self.generalise(choice)));
                Op::new(Arith::Select, &operands, &erased)
            }
            ("view" | "vector", "load" | "store", _) => {
                self.access(statement.op, plain, &erased)?
            }
            ("view", "subview", _) if types.len() == 1 => self.subview(plain, &types[0])?,
            ("view", "refine", _) => Op::new(MemRef::Cast, &self.pairwise(plain)?, &erased),
            ("vector", "splat" | "from_elements", [ty]) => {
                let kind = if name == "splat" { Vector::Broadcast } else { Vector::FromElements };
                Op::new(
                    kind,
                    &self.all_typed(&plain.operands, &Stated::plain(ty.erased.element()))?,
                    &erased,
                )
            }
            ("vector", "extract" | "insert", _) => {
                let kind = if name == "extract" { Vector::Extract } else { Vector::Insert };
                let (position, dynamic) = Mixed::split(&self.subscripts(plain)?);
                Op::new(kind, &[self.pairwise(plain)?, dynamic].concat(), &erased)
                    .with("static_position", position)
            }
            ("vector", "reduce", _) => self.reduction(plain, &erased)?,
            (_, _, [ty]) if is_value_dialect && let Some(kind) = lanewise(dialect, name) => {
                let is_of_offsets = matches!(name, "add" | "sub" | "cmp") && dialect == "index";
                if ty.is_offset && !is_of_offsets {
                    return Err(self.error(format!("`{}` does not work on offsets", statement.op)));
                }
                let op = self.lanewise(kind, plain, ty, &erased)?;
                if op.results.len() == 1 && erased != [op.results[0].ty()] {
                    types = vec![Stated::plain(op.results[0].ty())];
                }
                op
            }
            ("scf", "schedule.fence", []) => Op::new(OpKind::named(statement.op), &[], &erased),
            ("" | "index" | "scalar" | "vector" | "view" | "scf" | "func", ..) => {
                return Err(self.error(format!(
                    "`{}` is not supported here, or not with these types",
                    statement.op
                )));
            }
            _ => self.foreign(statement.op, plain, &erased)?,
        };
        let op = self.with_flags(op, plain)?;
        let results = self.b.push(op);
        if results.len() != types.len() {
            return Err(self.error(format!("`{}` has {} results", statement.op, results.len())));
        }
        self.define(&statement.results, &results, &types, &[])
    }

    /// Adds the flags that follow the op's name; a reduction's kind is not one of them.
    fn with_flags(&self, op: Op, plain: &Plain<'a>) -> Result<Op> {
        let flags =
            plain.flags.get(usize::from(op.is(Vector::Reduction))..).unwrap_or_default().concat();
        let Some(spec) = op.kind.spec().filter(|_| !flags.is_empty()) else { return Ok(op) };
        let takes_all =
            |words: &[String]| flags.iter().all(|flag| words.iter().any(|word| word == flag));
        let attr = spec.properties.iter().find_map(|property| match &property.kind {
            Kind::Flags(prefix, words) if takes_all(words) => {
                Some((&property.name, Attr::Opaque(format!("#{prefix}<{}>", flags.join(",")))))
            }
            _ => None,
        });
        let (name, attr) =
            attr.ok_or_else(|| self.error(format!("this op cannot have `{}`", flags.join("|"))))?;
        Ok(op.with(name, attr))
    }

    fn lanewise(
        &self,
        kind: OpKind,
        plain: &Plain<'a>,
        ty: &Stated<'a>,
        results: &[Type],
    ) -> Result<Op> {
        let mut op = Op::new(kind, &self.all_typed(&plain.operands, ty)?, results);
        let Some(spec) = kind.spec() else { return Ok(op) };
        if matches!(spec.groups[spec.operand_groups].rule, Rule::From(Relation::Bools, _)) {
            op.results = vec![Value::new(Relation::Bools.apply(ty.erased))];
        }
        if let Some(Kind::Cases(_, words)) = spec.property("predicate").map(|it| &it.kind) {
            let case = words.iter().position(|word| Some(&**word) == plain.word);
            let unknown =
                || self.error(format!("the predicate must be one of {}", words.join(", ")));
            op = op.with("predicate", Attr::i64(case.ok_or_else(unknown)? as i64));
        }
        Ok(op)
    }

    fn constant(&mut self, dialect: &str, plain: &Plain<'a>, ty: Type) -> Result<Op> {
        let (element, float) = (ty.element(), ty.element().float_kind());
        let bits = match (plain.number, plain.word, float) {
            (Some(number), _, Some(kind)) if let Ok(whole) = number.digits.parse::<u64>() => {
                Some(kind.to_bits(if number.negative { -(whole as f64) } else { whole as f64 }))
            }
            (Some(number), ..) => Some(number.in_type(element)? as u64),
            (_, Some(word), Some(kind)) => word.parse().ok().map(|value| kind.to_bits(value)),
            (_, word, _) => word.and_then(|word| word.parse::<bool>().ok()).map(u64::from),
        };
        let fits = !ty.is_memref()
            && ty.is_vector() == (dialect == "vector")
            && element.width() <= Some(64);
        let fits = fits && ty.is_index() == (dialect == "index") && plain.operands.is_empty();
        let refused = || self.error(format!("`{dialect}.constant` cannot give that value as {ty}"));
        let bits = bits.filter(|_| fits).ok_or_else(refused)?;
        let op = Op::new(Arith::Constant, &[], &[ty]).with("value", Attr::from_bits(bits, ty));
        self.ranges.extend(ty.is_index().then_some((op.results[0], (bits as i64, bits as i64))));
        Ok(op)
    }

    /// A copy of a value under a new identity, which may have another type or other facts.
    fn copy(&mut self, value: Value) -> Op {
        let zero = self.b.constant(0, value.ty());
        Op::new(Arith::AddI, &[value, zero], &[value.ty()])
    }

    fn assume(&mut self, statement: &Statement<'a>, plain: &Plain<'a>) -> Result<()> {
        let mut results = vec![];
        for (operand, value) in plain.operands.iter().zip(self.pairwise(plain)?) {
            let mut range = self.ranges.get(&value).copied();
            for (fact, of) in &plain.facts {
                if let ("range", &[Index::Name(name), Index::Number(least), Index::Number(most)]) =
                    (*fact, &of[..])
                    && name.name == operand.name.name
                {
                    range = Some(range.map_or((least, most), |(a, b)| (a.max(least), b.min(most))));
                }
            }
            let copy = self.copy(value);
            let result = self.b.value(copy);
            self.ranges.extend(range.map(|range| (result, range)));
            results.push(result);
        }
        self.define(&statement.results, &results, &plain.types, &[])
    }

    fn address_cast(
        &mut self,
        plain: &Plain<'a>,
        from: &Stated<'a>,
        to: &[Stated<'a>],
    ) -> Result<Op> {
        let (operand, [to]) = (self.pairwise(plain)?[0], to) else {
            return Err(self.error("`index.cast` has one result"));
        };
        let is_unsigned = from.is_offset || to.is_offset || from.erased == Type::int(1);
        let kind = if is_unsigned { Arith::IndexCastUI } else { Arith::IndexCast };
        Ok(if from.erased == to.erased {
            self.copy(operand)
        } else {
            Op::new(kind, &[operand], &[to.erased])
        })
    }

    fn access(&mut self, name: &str, plain: &Plain<'a>, results: &[Type]) -> Result<Op> {
        let mut operands = self.pairwise(plain)?;
        operands.extend(self.subscripts(plain)?.into_iter().map(|index| self.b.materialise(index)));
        Ok(Op::new(OpKind::named(&name.replace("view.", "memref.")), &operands, results))
    }

    /// The result's type gives the sizes.
    fn subview(&mut self, plain: &Plain<'a>, result: &Stated<'a>) -> Result<Op> {
        let (operands, offsets) = (self.pairwise(plain)?, self.subscripts(plain)?);
        let sizes = Mixed::sizes(result.erased, &self.resolve(result, (&[], &[]))?.extents);
        let slice = Slice { offsets, ..Slice::whole(&sizes) };
        let source: Vec<Value> = operands.into_iter().map(|view| self.generalise(view)).collect();
        Ok(slice.op(MemRef::Subview, &source, &[general(result.erased)]))
    }

    fn reduction(&mut self, plain: &Plain<'a>, results: &[Type]) -> Result<Op> {
        let kind = match plain.flags.first().map_or(&[][..], |words| words) {
            [kind @ ("addf" | "addi" | "mulf" | "muli" | "andi" | "ori" | "xori")] => {
                &kind[..kind.len() - 1]
            }
            [kind @ ("minsi" | "minui" | "maxsi" | "maxui")]
            | [kind @ ("minnumf" | "maxnumf" | "minimumf" | "maximumf")] => kind,
            _ => return Err(self.error("`vector.reduce` needs a kind, such as `<addf>`")),
        };
        let kind = Attr::Opaque(format!("#vector.kind<{kind}>"));
        Ok(Op::new(Vector::Reduction, &self.pairwise(plain)?, results).with("kind", kind))
    }

    /// An op of another dialect, which passes through as an unknown op does.
    fn foreign(&self, name: &str, plain: &Plain<'a>, results: &[Type]) -> Result<Op> {
        let kind = OpKind::named(name);
        let is_bare = plain.flags.is_empty() && plain.word.is_none() && plain.number.is_none();
        let is_admitted =
            matches!(kind, OpKind::TargetProperty(_) | OpKind::Complex(_) | OpKind::Llvm(_));
        if !is_bare
            || plain.operands.iter().any(|it| it.indices.is_some())
            || (kind.spec().is_some() || name.starts_with("target.")) && !is_admitted
        {
            return Err(self.error(format!("`{name}` is not supported")));
        }
        let operands = match &plain.types[..] {
            [ty] => self.all_typed(&plain.operands, ty)?,
            _ => self.pairwise(plain)?,
        };
        Ok(Op::new(kind, &operands, results))
    }
}
