//! The `nestegg.kernel` attribute: how a linalg op's loops are vectorised and tiled for registers.

use super::warpgroups::SWIZZLED_LINE;
use super::{Attr, FRAGMENT, FloatKind, Op, Type};

const ATTRIBUTE: &str = "nestegg.kernel";
/// The most vectors in one register tile, and the most lanes in one vector.
const MOST: i64 = 256;

/// How many of a schedule's numbers come before its flags.
const SIZES: usize = 6;

/// A register tile is `rows` by `vectors` vectors of `lanes` elements. Rows run along a parallel
/// loop. Lanes that run along a reduction's loop reorder its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Schedule {
    pub lanes: i64,
    pub lane_dim: usize,
    pub vectors: i64,
    pub row_dim: usize,
    pub rows: i64,
    /// A reduction passes over its output once for this many trips of its first loop; 0 is all.
    pub block: i64,
    /// It asks early for what follows each slice that it takes, which the next tile will take, or
    /// for the panel after the one that a reduction's rows share, or for what that is packed from.
    pub prefetches: bool,
    /// Its stores go past the caches.
    pub streams: bool,
    /// The loop along the lanes lies outside the loop along the rows.
    pub interchanged: bool,
    /// A last vector that would reach past the edge is moved back over the one before it in its
    /// tile, and so needs no mask.
    pub overlaps: bool,
    /// A pointwise op runs on each register tile of the reduction whose result it updates in place.
    pub epilogue: bool,
    /// On a GPU, the tile is of fragments that tensor cores multiply.
    pub tensor_cores: bool,
    /// A reduction's rows go on from the end of their loop into the next trip of the loop before it,
    /// if both have constant trips.
    pub wraps: bool,
    /// While a reduction reads a register tile's rows of an operand, it asks for those that follow.
    pub prefetches_rows: bool,
    /// Four subgroups multiply their fragments together, straight from workgroup memory.
    pub warpgroups: bool,
}

impl Schedule {
    /// Plain nested loops.
    pub const SCALAR: Self = Self {
        lanes: 1,
        lane_dim: 0,
        vectors: 1,
        row_dim: 0,
        rows: 1,
        block: 0,
        prefetches: false,
        streams: false,
        interchanged: false,
        overlaps: false,
        epilogue: false,
        tensor_cores: false,
        wraps: false,
        prefetches_rows: false,
        warpgroups: false,
    };

    /// `None` unless it fits a nest of `loops` loops whose first `parallel` are parallel.
    pub fn from_numbers(numbers: &[i64], parallel: usize, loops: usize) -> Option<Self> {
        let (&[lanes, lane_dim, vectors, row_dim, rows, block], stated) =
            numbers.split_first_chunk::<SIZES>()?;
        let mut flags = [false; Self::FIELDS.len() - SIZES];
        for (nth, &number) in stated.iter().enumerate() {
            *flags.get_mut(nth)? = bool::try_from(number).ok()?;
        }
        let [prefetches, streams, interchanged, overlaps, epilogue, wrapped @ ..] = flags;
        let [tensor_cores, wraps, prefetches_rows, warpgroups] = wrapped;
        let (lane_dim, row_dim) = (lane_dim.try_into().ok()?, row_dim.try_into().ok()?);
        let fits = [lanes, vectors, rows, vectors.saturating_mul(rows)]
            .iter()
            .all(|n| (1..=MOST).contains(n))
            && lanes.count_ones() == 1
            && lane_dim < loops
            && (block == 0 || (block > 0 && parallel < loops && lane_dim < parallel))
            && (rows == 1 || (row_dim < parallel && row_dim != lane_dim))
            && (!overlaps || (lane_dim < parallel && !streams))
            && (!tensor_cores || block > 0 && block % FRAGMENT == 0)
            && (!warpgroups || tensor_cores && prefetches && lanes == 32 && block == SWIZZLED_LINE)
            && (!warpgroups || [4, 8, 12, 16].contains(&vectors) && rows * vectors <= 16)
            && (!wraps || rows > 1 && row_dim > 0 && row_dim - 1 != lane_dim && parallel < loops)
            && (!prefetches_rows || rows > 1 && !wraps && parallel + 1 == loops)
            && (!epilogue || (parallel == loops && !prefetches && !streams));
        fits.then_some(Self {
            lanes,
            lane_dim,
            vectors,
            row_dim,
            rows,
            block,
            prefetches,
            streams,
            interchanged,
            overlaps,
            epilogue,
            tensor_cores,
            wraps,
            prefetches_rows,
            warpgroups,
        })
    }

    /// What schedule files call the `numbers`. A name, once released, keeps its meaning.
    pub const FIELDS: [&str; 15] = [
        "lanes",
        "lane_dim",
        "vectors",
        "row_dim",
        "rows",
        "block",
        "prefetches",
        "streams",
        "interchanged",
        "overlaps",
        "epilogue",
        "tensor_cores",
        "wraps",
        "prefetches_rows",
        "warpgroups",
    ];

    pub fn numbers(self) -> [i64; Self::FIELDS.len()] {
        [
            self.lanes,
            self.lane_dim as i64,
            self.vectors,
            self.row_dim as i64,
            self.rows,
            self.block,
            self.prefetches.into(),
            self.streams.into(),
            self.interchanged.into(),
            self.overlaps.into(),
            self.epilogue.into(),
            self.tensor_cores.into(),
            self.wraps.into(),
            self.prefetches_rows.into(),
            self.warpgroups.into(),
        ]
    }

    /// The constructors around a `KernelSchedule`, which stand for the last flags.
    pub const WRAPPERS: [&str; 4] =
        ["OnTensorCores", "WrappingRows", "PrefetchingRows", "ByWarpgroups"];

    /// The fields of its `KernelSchedule`.
    pub fn record(self) -> Vec<i64> {
        self.numbers()[..Self::FIELDS.len() - Self::WRAPPERS.len()].to_vec()
    }

    /// Those around its record, from the inside out.
    pub fn wrappers(self) -> impl Iterator<Item = &'static str> {
        let flags = self.numbers().into_iter().skip(Self::FIELDS.len() - Self::WRAPPERS.len());
        Self::WRAPPERS.into_iter().zip(flags).filter(|(_, flag)| *flag == 1).map(|(name, _)| name)
    }

    /// The numbers as a program shows them: no flags after the last that is set.
    pub fn stated_numbers(self) -> Vec<i64> {
        let numbers = self.numbers();
        let last = numbers.iter().rposition(|&number| number != 0).unwrap_or(0);
        numbers[..SIZES.max(last + 1)].to_vec()
    }

    pub fn of(op: &Op, parallel: usize, loops: usize) -> Option<Self> {
        Self::from_numbers(op.ints(ATTRIBUTE), parallel, loops)
    }

    pub fn attach(self, op: &mut Op) {
        if self != Self::SCALAR {
            op.attributes.insert(ATTRIBUTE.into(), Attr::i64s(self.stated_numbers()));
        }
    }

    pub fn detach(op: &mut Op) {
        op.attributes.remove(ATTRIBUTE);
    }

    /// On a GPU, the rows and the columns that a workgroup computes at once, if it stages their operands.
    pub fn workgroup_tile(self, threads: i64) -> Option<[i64; 2]> {
        // A subgroup of 32 threads takes a fragment where a thread would take an element.
        let (unit, length) = if self.tensor_cores { (32, FRAGMENT) } else { (1, 1) };
        let fits = (1..=MOST).contains(&self.block)
            && self.row_dim != self.lane_dim
            && (unit..=threads).contains(&self.lanes);
        fits.then(|| {
            [threads / self.lanes * self.rows * length, self.lanes / unit * self.vectors * length]
        })
    }

    /// On a GPU, how many of a thread's elements are neighbours, and so may be one access, if the lanes' loop has so many trips.
    pub fn run(self, trips: Option<i64>) -> i64 {
        let is_even = trips.is_some_and(|trips| trips % self.vectors == 0);
        if is_even { 1 << self.vectors.trailing_zeros().min(2) } else { 1 }
    }

    /// Whether its tensor cores take factors of this type.
    pub fn multiplies(self, ty: Type) -> bool {
        ty == Type::float(FloatKind::F16) || self.warpgroups && ty == Type::float(FloatKind::BF16)
    }

    /// On a GPU, the blocks of terms that are staged at once.
    pub fn stages(self) -> i64 {
        1 + i64::from(self.prefetches) + i64::from(self.warpgroups)
    }

    /// How far one register tile reaches along a loop.
    pub fn step(self, dim: usize) -> i64 {
        match dim {
            _ if dim == self.lane_dim => self.lanes * self.vectors,
            _ if dim == self.row_dim => self.rows,
            _ => 1,
        }
    }

    /// Whether a run-time remainder of this loop takes one tile, of as many vectors as it needs, and not a tile
    /// for each vector. Those would leave a product's rows too few accumulators. The code grows with the square of the vectors.
    pub fn has_one_remainder(self, dim: usize, parallel: usize, loops: usize) -> bool {
        dim == self.lane_dim
            && dim < parallel
            && parallel < loops
            && self.rows > 1
            && self.vectors <= 4
    }

    /// The loops from the outermost in: the parallel ones, with the tile's innermost, then the rest.
    pub fn order(self, parallel: usize, loops: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..loops).collect();
        let tiled = |dim: usize| self.step(dim) > 1;
        let is_innermost = |dim: usize| (dim == self.lane_dim) != self.interchanged;
        order[..parallel].sort_by_key(|&dim| (tiled(dim), tiled(dim) && is_innermost(dim)));
        order
    }

    /// The loops, from the outermost in, over which a reduction's rows share one panel of an operand.
    pub fn panel_loops(self, parallel: usize, loops: usize) -> Vec<usize> {
        let is_outside = |&dim: &usize| self.block == 0 && dim != self.row_dim;
        self.order(parallel, loops).into_iter().skip_while(is_outside).collect()
    }
}
