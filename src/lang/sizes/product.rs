//! The normal form of a size, and which dimensions of two shapes hold the same elements.

/// A constant times run-time sizes, each named by a number. With any of those it is not negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub factor: i64,
    /// In order.
    pub symbols: Vec<usize>,
}

/// Products of sizes count the elements of tensors, and are taken not to wrap while they are this simple.
const LARGEST_FACTOR: i64 = 1 << 24;
const MOST_SYMBOLS: usize = 4;

impl From<i64> for Product {
    fn from(factor: i64) -> Self {
        Self { factor, symbols: vec![] }
    }
}

impl Product {
    pub fn symbol(symbol: usize) -> Self {
        Self { factor: 1, symbols: vec![symbol] }
    }

    pub fn as_symbol(&self) -> Option<usize> {
        (self.factor == 1 && self.symbols.len() == 1).then(|| self.symbols[0])
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.symbols.is_empty().then_some(self.factor)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let factor = self.factor.checked_mul(other.factor)?;
        let mut symbols = [&self.symbols[..], &other.symbols].concat();
        symbols.sort_unstable();
        let is_simple = (1..=LARGEST_FACTOR).contains(&factor) && symbols.len() <= MOST_SYMBOLS;
        (symbols.is_empty() || is_simple).then_some(Self { factor, symbols })
    }

    pub fn of<'a>(sizes: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        sizes.into_iter().try_fold(Self::from(1), |all, size| all.times(size))
    }

    /// The quotient, if it is exact.
    pub fn over(&self, divisor: &Self) -> Option<Self> {
        (self.factor >= 0 && divisor.factor > 0 && self.factor % divisor.factor == 0)
            .then_some(())?;
        let mut symbols = self.symbols.clone();
        for symbol in &divisor.symbols {
            symbols.remove(symbols.binary_search(symbol).ok()?);
        }
        Some(Self { factor: self.factor / divisor.factor, symbols })
    }

    /// Whether `self <= other` is proved.
    pub fn at_most(&self, other: &Self) -> bool {
        match self.symbols == other.symbols {
            true => self.factor <= other.factor,
            false => self.as_constant().is_some_and(|number| number <= 0),
        }
    }

    /// Whether `self < other` is proved.
    pub fn is_below(&self, other: &Self) -> bool {
        let least = other.as_constant().unwrap_or(0);
        self.as_constant().is_some_and(|number| number < least)
    }
}

pub type Groups = Vec<Vec<usize>>;

/// The shortest runs of each shape's dimensions whose products are equal, pair by pair.
pub fn equal_runs(shapes: [&[Product]; 2]) -> Option<[Groups; 2]> {
    let (mut groups, mut next) = ([vec![], vec![]], [0, 0]);
    while next[0] < shapes[0].len() && next[1] < shapes[1].len() {
        let mut ends = next.map(|start| start + 1);
        loop {
            let count = |side: usize| Product::of(shapes[side].get(next[side]..ends[side])?);
            let (left, right) = (count(0)?, count(1)?);
            if left == right {
                break;
            }
            // Only a side that lacks a factor of the other's has to grow.
            ends[usize::from(left.over(&right).is_some())] += 1;
        }
        (0..2).for_each(|side| groups[side].push(Vec::from_iter(next[side]..ends[side])));
        next = ends;
    }
    for side in 0..2 {
        let rest = next[side]..shapes[side].len();
        shapes[side][rest.clone()].iter().all(|size| *size == 1.into()).then_some(())?;
        groups[side].last_mut()?.extend(rest);
    }
    Some(groups)
}

#[test]
fn runs_are_as_short_as_the_sizes_allow() {
    let [n, m] = [0, 1].map(Product::symbol);
    let (number, both) = (Product::from, n.times(&m).unwrap());
    let runs = |from: &[Product], to: &[Product]| {
        equal_runs([from, to]).map(|groups| format!("{groups:?}").replace(", ", ""))
    };
    let split = [number(1), n.clone(), number(12), number(32), number(1)];
    assert_eq!(runs(&[n.clone(), number(384)], &split).unwrap(), "[[[0][1]][[01][234]]]");
    let apart = [n.clone(), m.clone(), number(4), number(6)];
    assert_eq!(runs(&[both, number(6), number(4)], &apart).unwrap(), "[[[0][12]][[01][23]]]");
    assert_eq!(runs(&[n.clone(), number(2)], &[m, number(2)]), None);
    assert_eq!(runs(&[n.clone(), number(2)], &[n]), None);
}
