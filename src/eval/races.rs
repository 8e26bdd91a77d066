//! Finds two workers that touch one element with nothing to order them.
//!
//! Workers run one at a time, each up to its next barrier, and the time advances whenever the worker changes.
//! So in each enclosing team, the accesses unordered with the running worker's are those made between the
//! last barrier and the start of its turn.

use crate::ir::Span;
use crate::{Error, Result};
use std::ops::Range;

/// The time that a GPU's thread has for the teams that it starts between two barriers.
const RESERVED: u64 = 1 << 20;

#[derive(Default)]
pub struct Clock {
    now: u64,
    /// One span of time for each enclosing team.
    unordered: Vec<Range<u64>>,
}

impl Clock {
    /// A time after all that has happened: the start of a team, or of a phase between barriers.
    pub fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    pub fn begin_turn(&mut self, phase: u64) {
        let turn = self.tick();
        self.unordered.push(phase..turn);
    }

    pub fn end_turn(&mut self) {
        self.unordered.pop();
    }

    /// A phase in which so many workers may each take several turns. Each has a span of time of its own.
    pub fn reserve_turns(&mut self, workers: usize) -> Range<u64> {
        let start = self.tick();
        self.now += workers as u64 * RESERVED;
        start..self.now
    }

    pub fn begin_reserved_turn(&mut self, phase: &Range<u64>, nth: usize) {
        self.now = phase.start + nth as u64 * RESERVED;
        self.unordered.extend([phase.start..self.now, self.now + RESERVED..phase.end]);
    }

    pub fn end_reserved_turn(&mut self, phase: &Range<u64>) {
        self.unordered.truncate(self.unordered.len() - 2);
        self.now = phase.end;
    }

    fn races(&self, access: Access) -> bool {
        self.unordered.iter().any(|times| times.contains(&access.time))
    }
}

#[derive(Clone, Copy, Default)]
struct Access {
    time: u64,
    span: Span,
}

/// The last write and one read of each cell. It stays empty until a team touches the buffer.
#[derive(Default)]
pub struct Shadow(Vec<[Access; 2]>);

impl Shadow {
    fn of(&mut self, cell: usize, length: usize) -> &mut [Access; 2] {
        if self.0.is_empty() {
            self.0 = vec![Default::default(); length];
        }
        &mut self.0[cell]
    }

    pub fn read(&mut self, cell: usize, length: usize, clock: &Clock, span: Span) -> Result<()> {
        if clock.unordered.is_empty() {
            return Ok(());
        }
        let [write, read] = self.of(cell, length);
        if clock.races(*write) {
            return Err(race("read", cell, "writes", *write));
        }
        // A read that is unordered with this one races with any later write that this one would.
        if !clock.races(*read) {
            *read = Access { time: clock.now, span };
        }
        Ok(())
    }

    pub fn write(&mut self, cell: usize, length: usize, clock: &Clock, span: Span) -> Result<()> {
        if clock.unordered.is_empty() {
            return Ok(());
        }
        let [write, read] = self.of(cell, length);
        for (other, verb) in [(*write, "writes"), (*read, "reads")] {
            if clock.races(other) {
                return Err(race("written", cell, verb, other));
            }
        }
        *write = Access { time: clock.now, span };
        Ok(())
    }
}

fn race(done: &str, cell: usize, verb: &str, other: Access) -> Error {
    Error::new(format!("data race: element {cell} is {done} here while another worker {verb} it"))
        .with_note(other.span, format!("the other worker {verb} it here"))
}
