//! The vector ops that convert only for one row, for one kind of reduction, or not at all.

use crate::ir::{
    AffineBinary::Add, AffineExpr, AffineMap, Arith, Attr, Builder, IntPredicate, Math, Mixed, Op,
    OpKind, Type, TypeKind, Ub, Value, ValueMap, Vector,
};

pub fn row_type(ty: Type) -> Type {
    Type::vector(ty.static_count().unwrap_or(1), ty.element())
}

/// The type of what is left once the first `dims` positions are chosen.
fn part_type(ty: Type, dims: usize) -> Type {
    match &ty.shape()[dims..] {
        [] => ty.element(),
        shape => {
            TypeKind::Vector { shape: shape.to_vec(), element: ty.element(), scalable: vec![] }
                .into()
        }
    }
}

/// Every position in these sizes, in row-major order.
pub fn points(sizes: &[Option<i64>]) -> Vec<Vec<i64>> {
    sizes.iter().fold(vec![vec![]], |points, size| {
        let longer =
            |point: Vec<i64>| (0..size.unwrap_or(0)).map(move |at| [&point[..], &[at]].concat());
        points.into_iter().flat_map(longer).collect()
    })
}

fn extract(vector: Value, at: &[i64], b: &mut Builder) -> Value {
    if !vector.ty().is_vector() {
        return vector;
    }
    let op = Op::new(Vector::Extract, &[vector], &[part_type(vector.ty(), at.len())]);
    b.value(op.with("static_position", Attr::i64s(at.iter().copied())))
}

fn insert(part: Value, whole: Value, at: &[i64], b: &mut Builder) -> Value {
    if !whole.ty().is_vector() {
        return part;
    }
    let op = Op::new(Vector::Insert, &[part, whole], &[whole.ty()]);
    b.value(op.with("static_position", Attr::i64s(at.iter().copied())))
}

/// Runs an elementwise op on its lanes laid in one row, if it converts only so.
pub fn in_one_row(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    use {Arith::*, Math::*};
    let needs_a_row = matches!(
        op.kind,
        OpKind::Math(IsNaN | IsFinite | SinCos | Ctlz | Cttz | AbsI)
            | OpKind::Arith(AddUIExtended | MulSIExtended | MulUIExtended)
    );
    (needs_a_row && op.results[0].ty().rank() > 1).then(|| on_rows(op, b))
}

fn on_rows(op: &Op, b: &mut Builder) -> Vec<Value> {
    let as_row =
        |&it: &Value| if it.ty().is_vector() { b.shape_cast(it, row_type(it.ty())) } else { it };
    let operands = op.operands.iter().map(as_row).collect();
    let results = op.results.iter().map(|result| Value::new(row_type(result.ty()))).collect();
    let rows = b.push(Op { operands, results, ..op.clone() });
    rows.into_iter().zip(&op.results).map(|(row, result)| b.shape_cast(row, result.ty())).collect()
}

pub fn expand(kind: Vector, op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let vector =
        op.operands.iter().chain(&op.results).map(|it| it.ty()).find(|ty| ty.is_vector())?;
    match kind {
        Vector::Load | Vector::Store | Vector::MaskedLoad | Vector::MaskedStore
            if vector.rank() > 1 =>
        {
            row_by_row(op, vector, b)
        }
        Vector::Scatter if vector.rank() > 1 => Some(on_rows(op, b)),
        Vector::Extract | Vector::Insert => at_each_position(op, b),
        Vector::Scan => scan(op, b),
        Vector::Contract => contract(op, b),
        _ => None,
    }
}

fn row_by_row(op: &Op, vector: Type, b: &mut Builder) -> Option<Vec<Value>> {
    let memref = op.operands.iter().position(|operand| operand.ty().is_memref())?;
    let ty = Some(op.operands[memref].ty()).filter(|ty| !ty.element().is_vector())?;
    let (first, outer) = (memref + 1 + ty.rank().checked_sub(vector.rank())?, vector.rank() - 1);
    let mut whole: Vec<Value> =
        op.results.iter().map(|it| b.value(Op::new(Ub::Poison, &[], &[it.ty()]))).collect();
    for point in points(&vector.shape()[..outer]) {
        let mut operands: Vec<Value> =
            op.operands.iter().map(|&it| extract(it, &point, b)).collect();
        for (index, &step) in operands[first..].iter_mut().zip(&point) {
            let moved = b.arithmetic(Add, Mixed::Dynamic(*index), Mixed::Static(step));
            *index = b.materialise(moved);
        }
        let results = whole.iter().map(|it| Value::new(part_type(it.ty(), outer))).collect();
        let mut row = Op { operands, results, ..op.clone() };
        row.properties.remove("alignment");
        whole = b
            .push(row)
            .into_iter()
            .zip(whole)
            .map(|(row, whole)| insert(row, whole, &point, b))
            .collect();
    }
    Some(whole)
}

/// Only a position within a row can be chosen at run time. For any other, each is tried.
fn at_each_position(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let (mut position, vectors) = (op.mixed("position"), 1 + usize::from(op.is(Vector::Insert)));
    let (_, outer) = op.operands[vectors - 1].ty().shape().split_last()?;
    let (dim, wanted, size) =
        position.iter().zip(outer).enumerate().find_map(|(dim, pair)| match pair {
            (&Mixed::Dynamic(wanted), &Some(size)) => Some((dim, wanted, size)),
            _ => None,
        })?;
    let mut chosen = None;
    for at in 0..size {
        position[dim] = Mixed::Static(at);
        let (numbers, values) = Mixed::split(&position);
        let one =
            Op::new(op.kind, &[&op.operands[..vectors], &values].concat(), &[op.results[0].ty()]);
        let one = b.value(one.with("static_position", numbers));
        let is_wanted = b.compare_with_constant(IntPredicate::Eq, wanted, at as u64);
        chosen = Some(chosen.map_or(one, |earlier| b.select(is_wanted, one, earlier)));
    }
    Some(vec![chosen?])
}

fn combiner(kind: &str, element: Type) -> Option<Arith> {
    let suffix = match kind {
        "add" | "mul" if !element.is_integer() => "f",
        "add" | "mul" | "and" | "or" | "xor" => "i",
        _ => "",
    };
    format!("arith.{kind}{suffix}").parse().ok()
}

fn kind_of(op: &Op) -> &str {
    op.attr("kind").and_then(Attr::parameters).unwrap_or("add")
}

fn scan(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let (source, mut last) = (op.operands[0], op.operands[1]);
    let (combine, dim) =
        (combiner(kind_of(op), source.ty().element())?, op.int("reduction_dim")? as usize);
    let (is_inclusive, mut totals) = (op.int("inclusive") == Some(1), source);
    for point in points(source.ty().shape()) {
        let (lane, mut newest) = ([&point[..dim], &point[dim + 1..]].concat(), point.clone());
        newest[dim] -= i64::from(!is_inclusive);
        let total = match (point[dim], is_inclusive) {
            (0, true) => extract(source, &point, b),
            (0, false) => extract(last, &lane, b),
            _ => {
                let terms = [extract(last, &lane, b), extract(source, &newest, b)];
                b.apply(combine, &terms)
            }
        };
        (totals, last) = (insert(total, totals, &point, b), insert(total, last, &lane, b));
    }
    Some(vec![totals, last])
}

/// MLIR converts only sums of products of one type.
fn contract(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let (factors, mut total) = (&op.operands[..2], op.operands[2]);
    let element = total.ty().element();
    if kind_of(op) == "add" && factors.iter().all(|factor| factor.ty().element() == element) {
        return None;
    }
    let maps = op.attr("indexing_maps")?.as_array()?.iter().map(Attr::as_map);
    let maps: Vec<&AffineMap> = maps.collect::<Option<Vec<_>>>().filter(|maps| maps.len() == 3)?;
    let (multiply, combine) = (combiner("mul", element)?, combiner(kind_of(op), element)?);
    let widen = if element.is_integer() { Arith::ExtSI } else { Arith::ExtF };
    let mut sizes = vec![None; maps[0].dims];
    let mut dims = vec![];
    for (map, operand) in maps.iter().zip(&op.operands) {
        let dim =
            |expr: &AffineExpr| if let AffineExpr::Dim(dim) = *expr { Some(dim) } else { None };
        let own = map.results.iter().map(dim).collect::<Option<Vec<usize>>>()?;
        own.iter().zip(operand.ty().shape()).for_each(|(&dim, &size)| sizes[dim] = size);
        dims.push(own);
    }
    for point in points(&sizes) {
        let at = |nth: usize| Vec::from_iter(dims[nth].iter().map(|&dim| point[dim]));
        let pair = [0, 1].map(|nth| {
            let factor = extract(factors[nth], &at(nth), b);
            b.convert(widen, factor, element)
        });
        let terms = [extract(total, &at(2), b), b.apply(multiply, &pair)];
        total = insert(b.apply(combine, &terms), total, &at(2), b);
    }
    Some(vec![total])
}

/// Takes apart a `vector.mask` that has lanes to pass through, or that holds a gather or nothing.
pub fn unmask(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let (mask, body) = (op.operands[0], op.body());
    let results = match body.without_terminator() {
        [] => body.yielded().to_vec(),
        [gather] if gather.is(Vector::Gather) => {
            let mut gather = gather.duplicate(&mut ValueMap::default());
            let own_mask = gather.operands.len() - 2;
            gather.operands[own_mask] = mask;
            b.push(gather)
        }
        _ if op.operands.len() > 1 => {
            b.push(Op { operands: vec![mask], ..op.duplicate(&mut ValueMap::default()) })
        }
        _ => return None,
    };
    Some(match (&results[..], op.operands.get(1)) {
        (&[result], Some(&passed)) => vec![b.select(mask, result, passed)],
        _ => results,
    })
}
