//! Terms to try the meanings on.

use super::model::Model;
use super::samples::{Samples, size};
use super::values::Any;
use crate::ir::{FloatKind, Type};
use crate::lang::{Access, Atom, Head, Index, Node, Origin, Row, ScalarOp, Shape, Space, Table};

/// Builds terms in a model.
pub struct Builder<'a, 'm> {
    pub samples: &'a mut Samples,
    pub model: &'a mut Model<'m>,
}

impl Builder<'_, '_> {
    fn add(&mut self, head: Head, operands: &[usize], ty: Type, shape: Shape) -> usize {
        self.model.nodes.push(Node { head, operands: operands.to_vec() });
        self.model.types.push((ty, shape));
        self.model.nodes.len() - 1
    }

    /// Indices that differ from point to point, and from trip to trip of a loop.
    fn tensor(&mut self, shape: Shape, varying: Option<Space>) -> usize {
        let random = &mut self.samples.random;
        let trip = varying.map_or(0.into(), |space| Index::from(Atom::Var(space, 0)) * 5);
        let row = Row {
            offset: trip + random.i64(0..4),
            steps: shape.iter().map(|_| random.i64(1..8)).collect(),
        };
        self.add(Head::Iota(Access::new(&[0.into()], &shape, vec![row])), &[], Type::index(), shape)
    }

    fn flags(&mut self, shape: Shape, varying: Option<Space>) -> usize {
        let operands = [self.tensor(shape, varying), self.tensor(shape, None)];
        self.add(
            Head::Map(ScalarOp::named("arith.cmpi slt").unwrap(), Type::int(1)),
            &operands,
            Type::int(1),
            shape,
        )
    }

    /// The initial and the next values of one accumulator, or of two that read each other.
    fn recurrence(&mut self, shape: Shape, all: Shape) -> Vec<usize> {
        let (count, index) = (self.samples.random.usize(1..=2), Type::index());
        let inits = Vec::from_iter((0..count).map(|_| self.tensor(shape, None)));
        let next = |nth: usize| {
            let other = self.add(Head::Accumulator(index, count - 1 - nth, all), &[], index, all);
            let operands = [self.tensor(all, None), other];
            self.add(
                Head::Map(ScalarOp::named("arith.subi").unwrap(), index),
                &operands,
                index,
                all,
            )
        };
        let nexts = Vec::from_iter((0..count).map(next));
        let tuple = |(fields, shape): (Vec<usize>, Shape)| match fields[..] {
            [only] => only,
            _ => self.add(Head::Tuple, &fields, index, shape),
        };
        [(inits, shape), (nexts, all)].map(tuple).into()
    }

    fn write(&mut self, access: Access) -> usize {
        let tile = self
            .tensor(access.shape, access.needs.space.filter(|space| !space.counts().is_empty()));
        self.add(Head::Write(access), &[tile], Type::index(), access.source)
    }

    /// A term with this constructor, and then its fields. It need not be well formed.
    pub fn term(&mut self, name: &str) -> Vec<Any> {
        let Some(Any::Access(a)) = self.samples.draw("Access") else { unreachable!() };
        let (s, extents, scalar, index) =
            (self.samples.shape(), self.samples.shape(), Shape::of(&[]), Type::index());
        let space = a
            .needs
            .space
            .filter(|space| !space.counts().is_empty())
            .unwrap_or_else(|| self.samples.space());
        let is_serial = space.counts().len() == 1 || !["Running", "Sweep"].contains(&name);
        let space = if is_serial { space } else { Space::outermost().blocks(3.into(), false) };
        let op = self
            .samples
            .random
            .choice(["arith.subi", "arith.subi swapped", "arith.divui", "arith.shli"])
            .unwrap();
        let text = |text: &str| Any::Text(text.into());
        let (named, fold, access) = (
            |op| ScalarOp::named(op).unwrap(),
            vec![text(op), text("index"), Any::Shape(extents)],
            vec![Any::Access(a)],
        );
        // The head, the fields before the operands, the operands, the fields after them, the type and the shape.
        let (head, before, operands, after, ty, shape) = match name {
            "Const" => (
                Head::Const(Type::int(8), 200),
                vec![text("i8"), Any::Int(200)],
                vec![],
                vec![],
                Type::int(8),
                scalar,
            ),
            "Number" => (
                Head::Number(size() + 2),
                vec![Any::Index(size() + 2)],
                vec![],
                vec![],
                index,
                scalar,
            ),
            "Empty" => (
                Head::Empty(index, s),
                vec![text("index"), Any::Shape(s)],
                vec![],
                vec![],
                index,
                s,
            ),
            "Table" => {
                let (element, shape) = (Type::float(FloatKind::F32), Shape::of(&[2.into()]));
                let head = Head::Table(Table { element, shape, text: "1 -1/2".into() });
                let fields = vec![text("f32"), Any::Shape(shape), text("1 -1/2")];
                (head, fields, vec![], vec![], element, shape)
            }
            "Splat" => (
                Head::Splat(s),
                vec![],
                vec![self.tensor(scalar, Some(space))],
                vec![Any::Shape(s)],
                index,
                s,
            ),
            "Iota" => (Head::Iota(a), access, vec![], vec![], index, a.shape),
            "View" => (
                Head::View(a),
                vec![],
                vec![self.tensor(a.source, Some(space))],
                access,
                index,
                a.shape,
            ),
            "Prepacked" => (
                Head::Prepacked(a),
                vec![],
                vec![self.tensor(a.source, None)],
                access,
                index,
                a.shape,
            ),
            "Padded" => (
                Head::Padded(a),
                vec![],
                vec![self.tensor(a.source, None), self.tensor(a.shape, None)],
                access,
                index,
                a.shape,
            ),
            "Merge" => {
                (Head::Merge(a), vec![], vec![self.tensor(a.shape, None)], access, index, a.source)
            }
            // The evaluator has it as one write.
            "Insert" => {
                let (old, write, once) = (
                    self.tensor(a.source, None),
                    self.write(a),
                    space.child(Origin::Tiling, vec![], false),
                );
                let term = self.add(Head::Par(once), &[old, write], index, a.source);
                return [term, self.model.nodes[write].operands[0], old]
                    .map(Any::Term)
                    .into_iter()
                    .chain(access)
                    .collect();
            }
            "Gather" => (
                Head::Gather,
                vec![],
                vec![self.tensor(extents, None), self.tensor(s, None)],
                vec![],
                index,
                s,
            ),
            "Map1" => (
                Head::Map(named("math.ctpop"), index),
                vec![text("math.ctpop"), text("index")],
                vec![self.tensor(s, None)],
                vec![],
                index,
                s,
            ),
            "Map2" => (
                Head::Map(named(op), index),
                fold[..2].to_vec(),
                vec![self.tensor(s, None), self.tensor(s, None)],
                vec![],
                index,
                s,
            ),
            "Map3" => {
                let operands =
                    vec![self.flags(s, None), self.tensor(s, None), self.tensor(s, None)];
                (
                    Head::Map(named("arith.select"), index),
                    vec![text("arith.select"), text("index")],
                    operands,
                    vec![],
                    index,
                    s,
                )
            }
            "Reduce" => (
                Head::Reduce(named(op), index, extents),
                fold,
                vec![self.tensor(s, None), self.tensor(s.followed_by(extents), None)],
                vec![],
                index,
                s,
            ),
            "Recurrence" => (
                Head::Recurrence(index, extents),
                fold[1..].to_vec(),
                self.recurrence(s, s.followed_by(extents)),
                vec![],
                index,
                s,
            ),
            "Stored" | "Pack" | "Blockwise" => {
                let head = [("Stored", Head::Stored), ("Pack", Head::Pack)]
                    .into_iter()
                    .find(|it| it.0 == name)
                    .map_or(Head::Blockwise, |it| it.1);
                (head, vec![], vec![self.tensor(s, None)], vec![], index, s)
            }
            "Running" => (
                Head::Running(space),
                vec![Any::Space(space)],
                vec![self.tensor(s, None), self.tensor(s, Some(space))],
                vec![],
                index,
                s,
            ),
            "Sweep" => {
                let operands = [self.tensor(s, None), self.tensor(s, Some(space))];
                (
                    Head::Sweep(space),
                    vec![Any::Space(space)],
                    vec![self.add(Head::Running(space), &operands, index, s), operands[1]],
                    vec![],
                    index,
                    s,
                )
            }
            "Write" => (
                Head::Write(a),
                vec![],
                vec![self.tensor(a.shape, Some(space))],
                access,
                index,
                a.source,
            ),
            "Then" => {
                let mut others = std::iter::repeat_with(|| self.samples.draw("Access")).take(99);
                let other = others.find_map(|it| {
                    if let Some(Any::Access(b)) = it {
                        (b.source == a.source).then_some(b)
                    } else {
                        None
                    }
                });
                (
                    Head::Then,
                    vec![],
                    vec![self.write(a), self.write(other.unwrap_or(a))],
                    vec![],
                    index,
                    a.source,
                )
            }
            "When" => {
                let holds = self.samples.random.bool();
                (
                    Head::When(space, holds),
                    vec![Any::Space(space), Any::Bool(holds)],
                    vec![self.flags(scalar, Some(space)), self.write(a)],
                    vec![],
                    index,
                    a.source,
                )
            }
            "Nest" => (
                Head::Nest(space),
                vec![Any::Space(space)],
                vec![self.write(a)],
                vec![],
                index,
                a.source,
            ),
            "Par" => (
                Head::Par(space),
                vec![Any::Space(space)],
                vec![self.tensor(a.source, None), self.write(a)],
                vec![],
                index,
                a.source,
            ),
            _ => panic!("no test builds a `{name}`"),
        };
        let term = Any::Term(self.add(head, &operands, ty, shape));
        [vec![term], before, operands.into_iter().map(Any::Term).collect(), after].concat()
    }

    /// The same, once it and its writes are well formed. The variables then range over what it mentions.
    pub fn well_formed(&mut self, name: &str) -> Option<Vec<Any>> {
        (0..400).find_map(|_| {
            let first = self.model.nodes.len();
            let row = self.term(name);
            let is_slice = |model: &Model, node: &Node<usize>| match node.head {
                Head::Write(a) => {
                    model.call("is-slice", vec![Any::Access(a)]) == Any::Bool(true)
                        && a.source.needs().space.is_none()
                }
                _ => true,
            };
            let is_valid = self.samples.look_at(self.model, &row)
                && self.model.nodes[first..].iter().all(|node| is_slice(self.model, node))
                && self.model.call(&format!("needs-{name}"), row.clone()) == Any::Bool(true);
            self.model.nodes.truncate(if is_valid { usize::MAX } else { first });
            self.model.types.truncate(self.model.nodes.len());
            self.model.forget();
            is_valid.then_some(row)
        })
    }
}
