//! One way to have a tensor in memory, and its price.

use crate::cost::Layout;
use crate::lang::{Access, Term};
use std::rc::Rc;
use std::sync::Arc;

/// Names one thing that is paid for: a kernel, a loop, a buffer or a transfer.
pub type Item = u32;

#[derive(Clone, Debug)]
pub struct Plan {
    pub term: Arc<Term>,
    pub layout: Layout,
    /// The buffer that holds it.
    pub buffer: Item,
    pub costs: CostSet,
    /// The tensor whose storage it shares, and how, if it is a view.
    pub base: Option<(Rc<Plan>, Access)>,
    pub refill: Refill,
}

/// What the kernel that fills a panel fetches over all the tiles, and could be asked for one tile early.
#[derive(Clone, Copy, Debug, Default)]
pub struct Refill {
    pub cycles: f64,
    pub bytes: f64,
}

/// Priced items, in order. It is a set, so that what two operands share is paid for once.
#[derive(Clone, Debug, Default)]
pub struct CostSet(Vec<(Item, f64)>);

impl CostSet {
    pub fn charge(&mut self, item: Item, price: f64) {
        if let Err(place) = self.0.binary_search_by_key(&item, |&(item, _)| item) {
            self.0.insert(place, (item, price));
        }
    }

    pub fn include(&mut self, other: &Self) {
        if other.is_empty() {
            return;
        }
        let (mut merged, mut own) = (Vec::with_capacity(self.0.len() + other.0.len()), &self.0[..]);
        for &(item, price) in &other.0 {
            let (before, after) = own.split_at(own.iter().take_while(|it| it.0 < item).count());
            merged.extend_from_slice(before);
            if after.first().is_none_or(|it| it.0 != item) {
                merged.push((item, price));
            }
            own = after;
        }
        merged.extend_from_slice(own);
        self.0 = merged;
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove(&mut self, item: Item) {
        self.0.retain(|&(other, _)| other != item);
    }

    pub fn exclude(&mut self, other: &Self) {
        self.0.retain(|&(item, _)| !other.has(item));
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|&(item, _)| self.has(item))
    }

    pub fn has(&self, item: Item) -> bool {
        self.0.binary_search_by_key(&item, |&(item, _)| item).is_ok()
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|&(_, price)| price).sum()
    }
}
