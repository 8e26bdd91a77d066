//! The choices of extraction, named by the input's ops, so that a caller can see them and fix them.

use crate::ir::Schedule;
use crate::ir::loops::Order;
use crate::lang::Position;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One thing to decide about one op of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    /// Where the op's span starts.
    pub offset: u32,
    /// Which of the tensors that the op computes, or of the loops that it became.
    pub instance: usize,
    pub aspect: Aspect,
}

/// From the coarsest to the finest. A helper is a tensor that rules made on the way to the op's
/// result, and a copy is a kernel that fills a packed operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Aspect {
    Storage,
    Tiles,
    InnerTiles,
    HelperTiles,
    Pack,
    Kernel,
    HelperKernel,
    CopyKernel,
    Loop,
}

/// How an op's result reaches its users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    Whole,
    /// Each loop stores the tile that its kernels need.
    Tile,
    /// Each user computes it in registers.
    Registers,
    /// Each user has it in the way that is cheapest for that user.
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopChoice {
    pub depth: u64,
    pub factor: u64,
    pub order: Order,
}

impl LoopChoice {
    pub const SERIAL: Self = Self { depth: 1, factor: 1, order: Order::Linear };
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Choice {
    Storage(Storage),
    /// A length for each dimension, 0 for all of it. Empty if there is no loop over tiles.
    Tiles(Vec<i64>),
    Pack(bool),
    /// In the order of `Schedule::FIELDS`. A pin may leave fields to the cost model.
    Kernel(Vec<Option<i64>>),
    Loop(LoopChoice),
}

impl From<Schedule> for Choice {
    fn from(schedule: Schedule) -> Self {
        Self::Kernel(schedule.numbers().map(Some).into())
    }
}

impl Choice {
    /// Whether `taken` obeys this pin.
    pub fn admits(&self, taken: &Self) -> bool {
        match (self, taken) {
            (Self::Storage(Storage::Mixed), _) => true,
            (Self::Kernel(pinned), Self::Kernel(fields)) => {
                pinned.iter().zip(fields).all(|(pin, field)| pin.is_none() || pin == field)
            }
            _ => self == taken,
        }
    }
}

/// What extraction must choose wherever it meets a site. It may also find a way around the site.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pins {
    pub choices: BTreeMap<Site, Choice>,
    /// Rules out the register tiles that need more.
    pub most_registers: Option<u32>,
}

impl Pins {
    pub fn allow(&self, site: Site, choice: &Choice) -> bool {
        self.choices.get(&site).is_none_or(|pin| pin.admits(choice))
    }
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub choice: Choice,
    /// Each with the cycles that it would add: priced for tiles, kernels and loops, else guessed.
    pub alternatives: Vec<(Choice, f64)>,
    /// The cycles that depend on it.
    pub stake: f64,
    /// The tensor whose plan it belongs to.
    pub root: Option<Position>,
}

/// A site that a program decides in two ways has no entry.
pub type Decisions = BTreeMap<Site, Decision>;
