//! Shapes, accesses and spaces to try the meanings on.

use super::events::{MEMORIES, effects, event};
use super::model::Model;
use super::values::{Any, Cell, Env, points};
use crate::ir::{FloatKind, Type};
use crate::lang::{
    Access, Atom, Effects, Head, Index, Node, Origin, Row, Shape, Space, Tile, Trips,
};
use crate::rules::Primitive;
use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

const RUN_TIME_SIZES: [i64; 4] = [0, 1, 2, 5];
const MOST_POINTS: i64 = 36;
const MOST_IN_CONVOLUTION: i64 = 500;
const MOST_ENVS: usize = 24;
const TEXTS: [&str; 21] = [
    "arith.addf",
    "arith.addf may-contract",
    "arith.subf swapped",
    "arith.divf",
    "arith.maxnumf",
    "arith.minimumf",
    "arith.addi dot",
    "arith.muli dot",
    "arith.subi",
    "arith.divsi",
    "arith.remui swapped",
    "arith.cmpi slt",
    "math.powf",
    "math.fma",
    "math.exp afn",
    "i32",
    "f16",
    "f32",
    "f64",
    "swapped",
    "contract",
];

pub struct Samples {
    pub random: Rng,
    /// By egglog's names for the sorts.
    pools: FxHashMap<&'static str, Vec<Any>>,
}

pub fn size() -> Index {
    Atom::Symbol { position: 0, space: Space::outermost(), is_size: true, typical: None }.into()
}

fn indices_in(value: &Any) -> Vec<Index> {
    match value {
        Any::Index(index) => vec![*index],
        Any::Shape(shape) => shape.to_vec(),
        Any::Access(access) => [
            access.source.to_vec(),
            access.shape.to_vec(),
            access.rows.iter().map(|row| row.offset).collect(),
        ]
        .concat(),
        Any::Space(space) => space
            .counts()
            .iter()
            .copied()
            .chain((0..space.counts().len()).map(|dim| Atom::Var(*space, dim).into()))
            .collect(),
        _ => vec![],
    }
}

/// Each run of its dimensions.
fn parts_of(shape: Shape) -> impl Iterator<Item = Any> {
    let runs = (0..=shape.len()).flat_map(|end| (0..=end).map(move |start| start..end));
    runs.map(move |run| Any::Shape(Shape::of(&shape[run])))
}

fn loops_of(effects: Effects) -> impl Iterator<Item = Any> {
    let around = effects.touches().flat_map(|touch| touch.space.outwards());
    around.filter(|space| space.has_index()).map(Any::Space)
}

/// Whether some place in a program has in scope all that it mentions.
fn has_place(value: &Any) -> bool {
    match value {
        Any::Space(space) => {
            space.parent().is_none_or(|parent| Shape::of(space.counts()).needs().met_at(parent, 1))
        }
        _ => !crate::lang::Needs::of(indices_in(value)).conflicting,
    }
}

impl Samples {
    pub fn new(model: &mut Model) -> Self {
        let top = Space::outermost();
        let counted = |parent: Space, number, trips, count: Index| {
            parent.child(Origin::Counted(number, trips), vec![count], false)
        };
        let pair = counted(top, 1, Trips::Running, 2.into());
        let (inner, sibling) =
            (counted(pair, 2, Trips::Running, 3.into()), counted(top, 5, Trips::Running, 2.into()));
        let spaces = [
            top,
            pair,
            inner,
            sibling,
            counted(top, 3, Trips::Exact, size().ceil_div(2)),
            top.child(Origin::Loop(4), vec![2.into(), 2.into()], true),
        ];
        let shapes: [&[i64]; 14] = [
            &[],
            &[2],
            &[3],
            &[4],
            &[5],
            &[6],
            &[5, 2],
            &[0],
            &[2, 2],
            &[2, 3],
            &[4, 3],
            &[0, 2],
            &[2, 3, 2],
            &[3, 0],
        ];
        let shapes = shapes.map(|sizes| {
            Shape::from_iter(sizes.iter().map(|&it| if it == 0 { size() } else { it.into() }))
        });
        let pools = FxHashMap::from_iter([
            (
                "i64",
                [0, 1, 2, 2, 3, 4, 6, 0x3C00, 0x4248, 0x4049_0FDB, 0x4009_21FB_5444_2D18]
                    .map(Any::Int)
                    .to_vec(),
            ),
            ("f64", [0.0, 1.0, -2.5, 0.1, 1e-30, 1e30, f64::INFINITY].map(Any::Real).to_vec()),
            ("String", TEXTS.map(|text| Any::Text(text.into())).to_vec()),
            (
                "Index",
                [3.into(), size() + 1, Index::from(Atom::Var(pair, 0)) * 2]
                    .map(Any::Index)
                    .to_vec(),
            ),
            ("Shape", shapes.map(Any::Shape).to_vec()),
            ("Space", spaces.map(Any::Space).to_vec()),
            ("Access", vec![]),
            ("Tile", vec![]),
            ("Memory", MEMORIES.map(Any::Memory).to_vec()),
        ]);
        let mut samples = Self { random: Rng::with_seed(1), pools };
        let nests = [vec![pair, inner], vec![pair], vec![sibling]].into_iter().cycle().take(60);
        let touched = nests.map(|loops| Any::Effects(effects(&mut samples.random, &loops)));
        samples.pools.insert("Effects", touched.collect());
        for _ in 0..160 {
            let access = samples.access();
            samples.keep(model, "Access", Any::Access(access));
        }
        // What the functions give is what they take.
        for _ in 0..3 {
            for primitive in model.primitives() {
                let Some(sort) = ["Access", "Space", "Tile"]
                    .into_iter()
                    .find(|&it| primitive.sorts.last().is_some_and(|own| own.name() == it))
                else {
                    continue;
                };
                for _ in 0..if sort == "Space" { 1 } else { 4 } {
                    samples
                        .call(model, &primitive, 300)
                        .into_iter()
                        .for_each(|row| samples.keep(model, sort, row[0].clone()));
                }
            }
        }
        samples
    }

    fn keep(&mut self, model: &mut Model, sort: &'static str, value: Any) {
        let is_small =
            !matches!(value, Any::Access(it) if it.shape.len().max(it.source.len()) >= 6);
        if is_small
            && !self.pools[sort].contains(&value)
            && self.look_at(model, std::slice::from_ref(&value))
        {
            self.pools.entry(sort).or_default().push(value);
        }
    }

    pub fn draw(&mut self, sort: &str) -> Option<Any> {
        self.random.choice(self.pools.get(sort)?).cloned()
    }

    pub fn shape(&mut self) -> Shape {
        let Some(Any::Shape(shape)) = self.draw("Shape") else { unreachable!() };
        shape
    }

    pub fn space(&mut self) -> Space {
        let Some(Any::Space(space)) = self.draw("Space") else { unreachable!() };
        if space.counts().is_empty() { self.space() } else { space }
    }

    /// A split, a projection, a tile that moves with a loop, or any rows at all.
    fn access(&mut self) -> Access {
        let (source, shape, space) = (self.shape(), self.shape(), self.space());
        let (random, rank, trip) =
            (&mut self.random, shape.len(), Index::from(Atom::Var(space, 0)));
        let mut dims = Vec::from_iter(0..rank);
        let row = |random: &mut Rng| Row {
            offset: random.i64(0..2).into(),
            steps: (0..rank).map(|_| random.i64(-1..3).max(0)).collect(),
        };
        match random.u8(..5) {
            0 => {
                let later = dims.split_off(random.usize(..=rank));
                Access::splitting(&shape, &[dims, later]).unwrap_or(Access::identity(shape))
            }
            1 => {
                random.shuffle(&mut dims);
                Access::projection(&shape, &dims[..random.usize(..=rank)])
            }
            2 => Access::new(&source, &shape, source.iter().map(|_| row(random)).collect()),
            _ => {
                let cut = |(dim, &whole): (usize, &Index)| {
                    let (length, start) = (random.i64(1..3), random.i64(0..2));
                    let (offset, step, size) = match random.u8(..5) {
                        0 => (start.into(), random.i64(1..3), length.into()),
                        1 => (trip * length + start, 1, length.into()),
                        2 => (trip * length, 1, Index::from(length).minimum(whole - trip * length)),
                        _ => (0.into(), 1, whole),
                    };
                    (size, Row::along(dim, step, offset, source.len()))
                };
                let (sizes, rows): (Vec<_>, _) = source.iter().enumerate().map(cut).collect();
                Access::new(&source, &sizes, rows)
            }
        }
    }

    /// An argument that has to do with the earlier ones, as it has where a rule calls the function.
    fn related(&mut self, sort: &str, earlier: &[Any]) -> Option<Any> {
        let other = self.random.usize(..self.pools["Effects"].len());
        let fitting = |value: &Any| match (sort, value) {
            ("Shape", Any::Access(access)) => parts_of(access.shape).collect(),
            ("Access", Any::Access(access)) => {
                let is_alike =
                    |it: &&Any| matches!(it, Any::Access(other) if other.shape == access.shape);
                self.pools["Access"].iter().filter(is_alike).cloned().collect()
            }
            ("Space", Any::Effects(effects)) => loops_of(*effects).collect(),
            ("Memory", Any::Effects(it)) => it.touches().map(|it| Any::Memory(it.memory)).collect(),
            ("Access", Any::Effects(it)) => {
                it.touches().filter_map(|it| it.at).map(Any::Access).collect()
            }
            ("Effects", Any::Effects(_)) => vec![value.clone(), self.pools[sort][other].clone()],
            _ => vec![],
        };
        let all = earlier.iter().rev().map(fitting).find(|all| !all.is_empty())?;
        self.random.choice(all)
    }

    /// A view from the nest of a 3 x 3 convolution. Each subscript sums these of its last six dimensions.
    fn of_convolution(&mut self, subscripts: &[&[usize]]) -> Access {
        let (batch, longer) = (self.random.usize(..2), self.random.usize(..6));
        let size = |dim: usize| if [3, 4, longer].contains(&dim) { 3 } else { 2 };
        let nest =
            Vec::from_iter(vec![2; batch].into_iter().chain((0..6).map(size)).map(Index::from));
        let mut subscript = |dims: &&[usize]| {
            let (offset, step) = (self.random.i64(0..2), self.random.i64(1..3));
            let last: i64 = dims.iter().map(|&dim| step * (size(dim) - 1)).sum();
            let own = (0..6).map(|dim| if dims.contains(&dim) { step } else { 0 });
            let steps = vec![0; batch].into_iter().chain(own).collect();
            (Index::from(offset + last + 1), Row { offset: offset.into(), steps })
        };
        let mut all = Vec::from_iter(subscripts.iter().map(&mut subscript));
        self.random.shuffle(&mut all);
        let (source, rows): (Vec<_>, _) = all.into_iter().unzip();
        Access::new(&source, &nest, rows)
    }

    /// Makes arguments agree where chance would not.
    fn as_rules_do(&mut self, function: &str, arguments: &mut [Any]) {
        match (function, arguments) {
            (
                "access-block",
                [_, Any::Shape(extents), Any::Space(space), Any::Int(length @ 1..)],
            ) => {
                let count = extents.first().map(|size| size.ceil_div(*length));
                *space = count.map_or(*space, |count| Space::outermost().blocks(count, false));
            }
            ("access-image", [Any::Access(access)]) if self.random.bool() => {
                *access = self.of_convolution(&[&[0, 3], &[1, 4], &[5]]);
            }
            ("access-sole-dim", [Any::Access(access), Any::Int(end)]) if self.random.bool() => {
                let other = self.random.usize(3..6);
                *access = self.of_convolution(&[&[3], &[other], &[5], &[2]]);
                *end = access.shape.len() as i64 - 3;
            }
            ("tile-slice", [Any::Tile(tile), Any::Shape(shape), ..]) if self.random.bool() => {
                *tile = Tile::whole(*shape).cut(*shape, 0, 1).unwrap_or(tile.clone());
            }
            ("tile-cut", [Any::Tile(tile), Any::Shape(shape), ..]) if self.random.bool() => {
                *tile = Tile::whole(*shape);
            }
            _ => {}
        }
    }

    /// The result, unless it is a test, and then the arguments.
    pub fn call(&mut self, model: &Model, primitive: &Primitive, tries: usize) -> Option<Vec<Any>> {
        (0..tries).find_map(|_| {
            let inputs = &primitive.sorts[..primitive.sorts.len() - 1];
            let mut arguments = vec![];
            for sort in inputs {
                let is_of_effects = matches!(arguments.first(), Some(Any::Effects(_)));
                let is_related = self.random.u8(..8) < if is_of_effects { 7 } else { 4 };
                let related = is_related.then(|| self.related(sort.name(), &arguments)).flatten();
                arguments.push(related.or_else(|| self.draw(sort.name()))?);
            }
            self.as_rules_do(primitive.name, &mut arguments);
            let is_huge =
                |it: &Any| matches!(it, Any::Int(1000..)) && !primitive.name.starts_with("float");
            let result = (!arguments.iter().any(is_huge))
                .then(|| model.primitive(primitive, &arguments))??;
            Some(
                Some(result)
                    .into_iter()
                    .filter(|it| *it != Any::Bool(true))
                    .chain(arguments)
                    .collect(),
            )
        })
    }

    /// Makes the variables range over what these values mention. False if they are too large, or have no place.
    pub fn look_at(&mut self, model: &mut Model, values: &[Any]) -> bool {
        let mut values = values.to_vec();
        let mut nth = 0;
        while let Some(value) = values.get(nth).cloned() {
            let mut more = vec![];
            match value {
                Any::Term(term) => {
                    let Node { head, operands } = &model.nodes[term];
                    more.extend(
                        operands
                            .iter()
                            .map(|&operand| Any::Term(operand))
                            .chain([Any::Shape(model.types[term].1)]),
                    );
                    more.extend(head.indices().into_iter().map(Any::Index));
                    if let Head::Par(space)
                    | Head::Nest(space)
                    | Head::Running(space)
                    | Head::Sweep(space) = *head
                    {
                        more.push(Any::Space(space));
                    }
                }
                Any::Access(access) => more.extend([access.source, access.shape].map(Any::Shape)),
                Any::Shape(shape) => more.extend(parts_of(shape)),
                Any::Effects(effects) => more.extend(loops_of(effects)),
                _ => {}
            }
            for index in indices_in(&value) {
                index.mentions(&mut |atom| {
                    more.extend(if let Atom::Var(space, _) = atom {
                        Some(Any::Space(space))
                    } else {
                        None
                    });
                    false
                });
            }
            more.into_iter().for_each(|it| values.extend((!values.contains(&it)).then_some(it)));
            nth += 1;
        }
        let of =
            |test: fn(&Any) -> bool| Vec::from_iter(values.iter().filter(|it| test(it)).cloned());
        let mut spaces = Vec::from_iter(IndexSet::<Space>::from_iter(
            values
                .iter()
                .filter_map(|it| if let Any::Space(space) = it { Some(*space) } else { None }),
        ));
        spaces.sort_by_key(|space| space.depth());
        let is_dynamic = values.iter().flat_map(indices_in).any(|index| index.needs().before > 0);
        let mut envs = Vec::from_iter(
            RUN_TIME_SIZES[if is_dynamic { 0.. } else { 3.. }]
                .iter()
                .map(|&size| Env { size, ..Env::default() }),
        );
        for &space in &spaces {
            envs = envs
                .iter()
                .flat_map(|env| {
                    (0..env.trips(space).min(99)).map(move |trip| env.with(space, trip))
                })
                .take(MOST_ENVS + 1)
                .collect();
            if envs.len() > MOST_ENVS {
                return false;
            }
        }
        let shapes = values
            .iter()
            .filter_map(|it| if let Any::Shape(shape) = it { Some(shape) } else { None });
        let boxes = IndexSet::<Vec<i64>>::from_iter(
            shapes.flat_map(|shape| envs.iter().map(|env| env.sizes(shape))),
        );
        let is_convolution = boxes.iter().any(|sizes| sizes.len() >= 6);
        let most = if is_convolution { MOST_IN_CONVOLUTION } else { MOST_POINTS };
        let is_small = |sizes: &Vec<i64>| {
            sizes.iter().all(|&size| size >= 0) && sizes.iter().product::<i64>() <= most
        };
        if envs.is_empty() || !boxes.iter().all(is_small) || !values.iter().all(has_place) {
            return false;
        }
        let just_outside = |sizes: &Vec<i64>| [sizes.clone(), vec![-1; sizes.len()]];
        let all_points = IndexSet::<Vec<i64>>::from_iter(
            boxes.iter().flat_map(|sizes| points(sizes).into_iter().chain(just_outside(sizes))),
        );
        let mut events = vec![];
        for value in &values {
            let Any::Effects(effects) = value else { continue };
            let all = effects.touches().flat_map(|it| envs.iter().map(move |env| event(it, env)));
            all.map(Any::Event).for_each(|it| events.extend((!events.contains(&it)).then_some(it)));
        }
        let terms = |are_writes: bool| {
            Vec::from_iter(values.iter().filter(|it| matches!(it, &&Any::Term(term) if model.nodes[term].head.is_writes() == are_writes)).cloned())
        };
        let row = |it: &Any| {
            if let Any::Term(term) = it {
                Some(Any::Row(*term, envs[0].clone(), vec![]))
            } else {
                None
            }
        };
        let (int, float) = (Type::int(32), Type::float(FloatKind::F32));
        let cells = [
            (int, Some(0)),
            (int, Some(1)),
            (int, Some(1 << 31)),
            (int, Some(0xFFFF_FFFF)),
            (int, None),
            (float, Some(0x4049_0FDB)),
        ];
        model.domains = FxHashMap::from_iter([
            ("Shape", of(|it| matches!(it, Any::Shape(_)))),
            ("Access", of(|it| matches!(it, Any::Access(_)))),
            ("Space", spaces.into_iter().map(Any::Space).collect()),
            ("Row", terms(false).iter().filter_map(row).collect()),
            ("Value", terms(false)),
            ("Writes", terms(true)),
            ("Box", boxes.into_iter().map(Any::Numbers).collect()),
            ("Point", all_points.into_iter().map(Any::Numbers).collect()),
            ("Env", envs.into_iter().map(Any::Env).collect()),
            ("Effects", of(|it| matches!(it, Any::Effects(_)))),
            ("Event", events),
            ("Memory", self.pools["Memory"].clone()),
            ("Int", (-1..4).map(Any::Int).collect()),
            ("Text", self.pools["String"].clone()),
            ("Cell", cells.map(|(ty, bits)| Any::Cell(Cell(ty, bits))).to_vec()),
        ]);
        true
    }
}
