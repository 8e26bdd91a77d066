//! Memrefs, what loops may do to them, and the reads and writes that come of that.

use super::values::{Any, Env};
use crate::Module;
use crate::ir::loops::Provenances;
use crate::ir::{MemRef, Span};
use crate::lang::{Access, Atom, Effects, Index, Memory, Row, Space, Touch};
use fastrand::Rng;
use std::sync::LazyLock;

pub static PROGRAM: LazyLock<Module> =
    LazyLock::new(|| Module::parse("program.mlir", include_str!("program.mlir")).unwrap());
/// The size of each of its memrefs.
pub const SIZE: i64 = 6;

/// Its two arguments, and what it allocates.
pub static MEMORIES: LazyLock<[Memory; 3]> = LazyLock::new(|| {
    let function = &PROGRAM.root.body().ops[0];
    let (body, all, space) = (function.body(), Provenances::of(function), Space::outermost());
    let allocation = body.ops.iter().find(|op| op.is(MemRef::Alloca)).unwrap();
    [body.args[0], body.args[1], allocation.results[0]].map(|value| Memory {
        value,
        provenance: all.get(value),
        space,
    })
});

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    space: Space,
    env: Env,
    location: Vec<i64>,
    writes: bool,
}

/// An allocation and an offset. The second argument starts at the first's second element.
pub fn location(memory: Memory, point: &[i64]) -> Vec<i64> {
    let nth = MEMORIES.iter().position(|it| it.value == memory.value).unwrap() as i64;
    vec![nth / 2, nth % 2 + point.first().unwrap_or(&0)]
}

/// A few loads and stores in these loops, of which the last is the innermost.
pub fn effects(random: &mut Rng, loops: &[Space]) -> Effects {
    let own = random.usize(..3);
    let touch = |_| {
        let loops = &loops[..=random.usize(..loops.len())];
        let steps = loops.iter().map(|&space| Index::from(Atom::Var(space, 0)) * random.i64(0..4));
        let offset = steps.fold(Index::from(0), |sum, step| sum + step) + random.i64(0..2);
        Touch {
            memory: MEMORIES[if random.u8(..4) == 0 { random.usize(..3) } else { own }],
            writes: random.bool(),
            at: (random.u8(..8) > 0)
                .then(|| Access::new(&[SIZE.into()], &[], vec![Row::fixed(offset, 0)])),
            space: loops[loops.len() - 1],
            span: Span::default(),
        }
    };
    Effects::of((0..1 + own % 2).map(touch).collect()).unwrap()
}

impl Event {
    pub fn new(space: Space, env: &Env, location: Vec<i64>, writes: bool) -> Self {
        let mut env = env.clone();
        env.trips.retain(|other, _| other.encloses(space));
        Self { space, env, location, writes }
    }
}

/// What the touch does here. One whose elements are not known takes the first.
pub fn event(Touch { memory, writes, at, space, .. }: Touch, env: &Env) -> Event {
    Event::new(space, env, location(memory, &at.map_or(vec![], |at| env.at(at, &[]))), writes)
}

/// The functions that `memory.smt2` declares of these.
pub fn declared(name: &str, arguments: &[Any]) -> Option<Any> {
    use Any::{Bool, Int, Numbers};
    Some(match (name, arguments) {
        ("place-of", [Any::Event(event)]) => Numbers(event.location.clone()),
        ("is-write", [Any::Event(event)]) => Bool(event.writes),
        ("is-during", [Any::Event(event), Any::Space(space), Any::Env(env), Int(trip)]) => {
            let env = env.enter(*space, *trip);
            let is_there = |around| event.env.trip(around) == env.trip(around);
            Bool(space.encloses(event.space) && space.outwards().all(is_there))
        }
        ("place-in", [Any::Memory(memory), _, Numbers(point)]) => Numbers(location(*memory, point)),
        ("owns", [Any::Memory(memory), Numbers(at)]) => Bool(location(*memory, &[])[0] == at[0]),
        ("touches", [Any::Effects(effects)]) => Int(effects.touches().count() as i64),
        ("allows", [Any::Effects(effects), Int(nth), Any::Event(it)]) => {
            let touch = usize::try_from(*nth).ok().and_then(|nth| effects.touches().nth(nth));
            Bool(touch.is_some_and(|touch| {
                let (own, known) = (event(touch, &it.env), 1 + usize::from(touch.at.is_some()));
                own.space == it.space
                    && own.location[..known] == it.location[..known]
                    && (own.writes || !it.writes)
            }))
        }
        _ => return None,
    })
}
