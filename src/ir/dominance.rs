//! Which blocks of a region every path to another block passes through.

use super::Region;

impl Region {
    /// Each block's closest dominator; `None` for the entry and for blocks that cannot be reached.
    pub fn immediate_dominators(&self) -> Vec<Option<usize>> {
        let (order, mut rank) = (self.reverse_post_order(), vec![0; self.blocks.len()]);
        order.iter().enumerate().for_each(|(position, &block)| rank[block] = position);
        // Cooper, Harvey and Kennedy's iteration: meet along every edge until nothing changes.
        let mut dominators: Vec<Option<usize>> = vec![None; self.blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &order {
                for &successor in
                    self.blocks[block].successors().iter().filter(|&&successor| successor != 0)
                {
                    let (mut a, mut b) = (block, dominators[successor].unwrap_or(block));
                    while a != b {
                        let lower = if rank[a] > rank[b] { &mut a } else { &mut b };
                        *lower = dominators[*lower].unwrap_or(0);
                    }
                    changed |= dominators[successor].replace(a) != Some(a);
                }
            }
        }
        dominators
    }
}
