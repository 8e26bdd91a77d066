//! Runs the workers of a parallel op one at a time, in a seeded order, and the `omp` ops.

use super::code::Code;
use super::control::Space;
use super::scalar::Number;
use super::value::{Val, segment};
use super::worker::{Worker, World, unsupported};
use crate::ir::Omp;
use crate::{Error, Result};
use std::sync::mpsc::{Receiver, Sender, channel};

/// The most workers that can wait at one barrier.
const MAX_WAITING: i64 = 1024;

pub type Job<'a> = &'a (dyn Fn(&mut Worker, i64) -> Result<()> + Sync);

/// The world on its way back from a worker, with the worker's result unless it is at a barrier.
type Handover = (Box<World>, Option<Result<()>>);

/// A worker's place in the innermost team.
#[derive(Default)]
pub enum Seat {
    #[default]
    Alone,
    /// The team's body names no barrier, so its workers cannot be suspended.
    Unbroken,
    Waiting {
        id: i64,
        size: i64,
        turns: Receiver<Box<World>>,
        back: Sender<Handover>,
    },
}

impl Worker<'_> {
    /// Runs `job` once for each of `size` workers, and reports any race between them.
    pub fn team(&mut self, code: &Code, size: i64, job: Job) -> Result<()> {
        self.reserve(&[size])?;
        if code.holds_barrier {
            return self.team_with_barriers(code, size, job);
        }
        let mut order: Vec<i64> = (0..size).collect();
        self.world.random.shuffle(&mut order);
        let seat = std::mem::replace(&mut self.seat, Seat::Unbroken);
        let phase = self.world.memory.clock.tick();
        for id in order {
            self.world.memory.clock.begin_turn(phase);
            self.scoped(|worker| job(worker, id))?;
            self.world.memory.clock.end_turn();
        }
        self.seat = seat;
        Ok(())
    }

    /// Each worker gets a thread only so that it can stop halfway: they still take turns.
    fn team_with_barriers(&mut self, code: &Code, size: i64, job: Job) -> Result<()> {
        if size > MAX_WAITING {
            return Err(Error::undecided(format!(
                "stopped at the limit of {MAX_WAITING} workers at a barrier"
            )));
        }
        std::thread::scope(|scope| {
            let mut members = vec![];
            for id in 0..size {
                let ((give, turns), (back, take)) =
                    (channel::<Box<World>>(), channel::<Handover>());
                let (program, options, calls) = (self.program, self.options, self.calls);
                let (slots, nests) = (self.slots.clone(), self.nests.clone());
                let run = move || {
                    let Ok(world) = turns.recv() else { return };
                    let seat = Seat::Waiting { id, size, turns, back: back.clone() };
                    let mut worker = Worker {
                        program,
                        options,
                        world,
                        slots,
                        stack: vec![],
                        nests,
                        calls,
                        seat,
                        gpu_thread: None,
                    };
                    let result = worker.scoped(|worker| job(worker, id));
                    // No one listens once another worker has failed.
                    back.send((worker.world, Some(result))).ok();
                };
                let thread =
                    std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, run);
                thread
                    .map_err(|error| Error::undecided(format!("cannot start a worker: {error}")))?;
                members.push((give, take));
            }
            loop {
                self.world.random.shuffle(&mut members);
                let (phase, mut finished) = (self.world.memory.clock.tick(), 0);
                for (give, take) in &members {
                    self.world.memory.clock.begin_turn(phase);
                    give.send(std::mem::take(&mut self.world)).map_err(|_| abandoned())?;
                    let (world, result) = take.recv().map_err(|_| abandoned())?;
                    self.world = world;
                    self.world.memory.clock.end_turn();
                    finished += i64::from(result.transpose()?.is_some());
                }
                match finished {
                    _ if finished == size => return Ok(()),
                    // A GPU's barrier is the whole workgroup's, so the enclosing team waits too.
                    0 if !code.op.is(Omp::Parallel) => self.barrier()?,
                    0 => {}
                    _ => {
                        return Err(Error::new(
                            "some workers wait at a barrier that others never reach",
                        ));
                    }
                }
            }
        })
    }

    pub fn barrier(&mut self) -> Result<()> {
        match &self.seat {
            Seat::Alone if self.gpu_thread.is_none() => Ok(()),
            Seat::Alone | Seat::Unbroken => {
                Err(Error::undecided("the interpreter cannot run a barrier in a called function"))
            }
            Seat::Waiting { turns, back, .. } => {
                back.send((std::mem::take(&mut self.world), None)).map_err(|_| abandoned())?;
                self.world = turns.recv().map_err(|_| abandoned())?;
                Ok(())
            }
        }
    }

    pub fn omp(&mut self, kind: Omp, code: &Code, args: &[Val]) -> Result<()> {
        let op = code.op;
        match kind {
            Omp::Parallel if args.len() == op.segment(2).len() + op.segment(3).len() => {
                let size = match (segment(op, args, 2), segment(op, args, 3)) {
                    ([enabled], _) if !enabled.condition()? => 1,
                    (_, [threads]) => threads.index()?,
                    _ => self.options.workers.into(),
                };
                self.team(code, size, &|worker, _| {
                    worker.region(&code.regions[0], vec![]).map(drop)
                })
            }
            Omp::Wsloop if code.regions[0][0].args.is_empty() => {
                code.regions[0][0].ops.iter().try_for_each(|nest| self.step(nest))?;
                if op.attr("nowait").is_some() { Ok(()) } else { self.barrier() }
            }
            Omp::LoopNest => {
                let number = Number::of(op.operands[0].ty())?;
                let bounds = args.iter().map(|bound| Ok(number.signed(bound.index()? as u64)));
                let (mut bounds, rank) = (bounds.collect::<Result<Vec<_>>>()?, args.len() / 3);
                if op.attr("loop_inclusive").is_some() {
                    bounds[rank..2 * rank]
                        .iter_mut()
                        .for_each(|upper| *upper = upper.saturating_add(1));
                }
                let space =
                    Space::new(&bounds[..rank], &bounds[rank..2 * rank], &bounds[2 * rank..])?;
                // Neighbours go to different workers, since they are the likeliest to collide.
                let (first, stride) = match self.seat {
                    Seat::Waiting { id, size, .. } => (id, size),
                    _ => (0, 1),
                };
                let mut share = (first..space.count()).step_by(stride as usize);
                share.try_for_each(|nth| self.region(&code.regions[0], space.point(nth)).map(drop))
            }
            _ => Err(unsupported(op.kind)),
        }
    }
}

fn abandoned() -> Error {
    Error::new("another worker failed")
}
