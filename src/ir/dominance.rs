//! Which blocks of a region every path to another block passes through.

use super::Region;

impl Region {
    /// Each block's closest dominator; `None` for the entry and for blocks that cannot be reached.
    pub fn immediate_dominators(&self) -> Vec<Option<usize>> {
        let successors =
            |block: usize| self.blocks[block].ops.last().map_or(&[][..], |op| &op.successors);
        let (mut postorder, mut rank) = (vec![], vec![None; self.blocks.len()]);
        let mut path = vec![];
        if let Some(entry) = rank.first_mut() {
            *entry = Some(0);
            path.push((0, 0));
        }
        while let Some((block, next)) = path.pop() {
            let Some(&successor) = successors(block).get(next) else {
                rank[block] = Some(postorder.len());
                postorder.push(block);
                continue;
            };
            path.push((block, next + 1));
            if rank[successor].is_none() {
                rank[successor] = Some(0);
                path.push((successor, 0));
            }
        }
        // Cooper, Harvey and Kennedy's iteration: meet along every edge until nothing changes.
        let mut dominators: Vec<Option<usize>> = vec![None; self.blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in postorder.iter().rev() {
                for &successor in successors(block).iter().filter(|&&successor| successor != 0) {
                    let (mut a, mut b) = (block, dominators[successor].unwrap_or(block));
                    while a != b {
                        let lower = if rank[a] < rank[b] { &mut a } else { &mut b };
                        *lower = dominators[*lower].unwrap_or(0);
                    }
                    changed |= dominators[successor].replace(a) != Some(a);
                }
            }
        }
        dominators
    }
}
