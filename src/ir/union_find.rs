//! Disjoint sets, whose trees say why two members are one.

use rustc_hash::FxHashMap;
use std::hash::Hash;

/// Each member but a root has a parent, and a label on the edge to it. Paths are never compressed, as
/// their labels would be lost, so callers hang the smaller tree on the larger.
pub struct UnionFind<Member, Label = ()> {
    parents: FxHashMap<Member, (Member, Label)>,
}

impl<Member, Label> Default for UnionFind<Member, Label> {
    fn default() -> Self {
        Self { parents: FxHashMap::default() }
    }
}

impl<Member: Copy + Eq + Hash, Label> UnionFind<Member, Label> {
    pub fn parent(&self, member: Member) -> Option<&(Member, Label)> {
        self.parents.get(&member)
    }

    /// The member, and each one above it.
    pub fn path(&self, member: Member) -> impl Iterator<Item = Member> {
        std::iter::successors(Some(member), |&member| Some(self.parent(member)?.0))
    }

    pub fn root(&self, member: Member) -> Member {
        self.path(member).last().unwrap_or(member)
    }

    /// Adds the edge from `child` to `parent`, unless they are one already. The edges from `child` to its
    /// own root are turned round, so the root of `parent` is that of both.
    pub fn union(&mut self, mut child: Member, parent: Member, label: Label) {
        if self.root(child) == self.root(parent) {
            return;
        }
        let mut edge = (parent, label);
        while let Some((above, label)) = self.parents.insert(child, edge) {
            (child, edge) = (above, (child, label));
        }
    }

    /// Makes the member the root of a set of its own, with all that lies below it.
    pub fn split(&mut self, member: Member) {
        self.parents.remove(&member);
    }
}

#[cfg(test)]
mod tests {
    use super::UnionFind;

    #[test]
    fn a_union_keeps_each_edge_and_can_be_undone() {
        let mut sets = UnionFind::default();
        sets.union(1, 2, "a");
        sets.union(1, 3, "b");
        sets.union(3, 2, "needless");
        assert_eq!(Vec::from_iter(sets.path(2)), [2, 1, 3]);
        assert_eq!((sets.parent(2), sets.parent(1)), (Some(&(1, "a")), Some(&(3, "b"))));
        sets.split(1);
        assert_eq!((sets.root(2), sets.root(3)), (1, 3));
    }
}
