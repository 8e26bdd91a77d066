//! Says which op of the input each class works for.

use crate::extract::decisions::{Aspect, Site};
use crate::lang::graph::{ClassId, Graph};
use crate::lang::{Head, Origin, Position, Source};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Result,
    /// A view of the result, such as a tile.
    Part,
    Helper,
}

pub struct Sites {
    /// The input's results, each with its site for `Aspect::Storage`.
    pub results: Vec<(Position, Site)>,
    /// For each class, a position in `results`.
    owners: Vec<Option<(usize, Role)>>,
}

impl Sites {
    pub fn of(source: &Source, graph: &Graph) -> Self {
        let mut sites = Self { results: vec![], owners: vec![None; graph.classes.len()] };
        let mut instances: FxHashMap<u32, usize> = FxHashMap::default();
        for (position, term) in source.terms.iter().enumerate() {
            let Some(&class) = graph.class_at.get(&position) else { continue };
            if !matches!(term.node.head, Head::Stored | Head::Par(_)) {
                continue;
            }
            let (offset, owner) = (term.span.start, (sites.results.len(), Role::Result));
            let count = instances.entry(offset).or_default();
            sites
                .results
                .push((position, Site { offset, instance: *count, aspect: Aspect::Storage }));
            *count += 1;
            sites.owners[class].get_or_insert(owner);
            // Without fusion, what is stored lies in a class apart.
            if term.node.head == Head::Stored {
                sites.owners[graph.class_at[&term.node.operands[0]]].get_or_insert(owner);
            }
        }
        sites.find_parts(graph);
        sites.find_helpers(graph);
        sites
    }

    fn find_parts(&mut self, graph: &Graph) {
        for (id, class) in graph.classes.iter().enumerate() {
            let views =
                class.nodes.iter().filter(|n| matches!(n.head, Head::View(_) | Head::Merge(_)));
            let viewed = views.filter_map(|view| self.owners[view.operands[0]]);
            let first = viewed.filter(|&(_, role)| role == Role::Result).map(|(n, _)| n).min();
            self.owners[id] = self.owners[id].or(first.map(|result| (result, Role::Part)));
        }
        // An inner tile may be computed without ever being called a view.
        for (id, class) in graph.classes.iter().enumerate() {
            let Some((result, _)) = self.owners[id] else { continue };
            let loops = class.nodes.iter().filter(
                |node| matches!(node.head, Head::Par(space) if space.origin() == Origin::Tiling),
            );
            let writes = loops.flat_map(|node| &graph.classes[node.operands[1]].nodes);
            for write in writes.filter(|node| matches!(node.head, Head::Write(_))) {
                self.owners[write.operands[0]].get_or_insert((result, Role::Part));
            }
        }
    }

    /// The first op that reaches a class gets it. A packed operand belongs to its reader.
    fn find_helpers(&mut self, graph: &Graph) {
        let owned = self.owners.iter().enumerate();
        let mut owned: Vec<_> = owned.filter_map(|(id, owner)| Some(((*owner)?.0, id))).collect();
        owned.sort_unstable();
        for (result, start) in owned {
            let nodes = graph.classes[start].nodes.iter();
            let computing = nodes.filter(|node| !matches!(node.head, Head::View(_)));
            let mut pending: Vec<ClassId> = computing.flat_map(|n| &n.operands).copied().collect();
            while let Some(class) = pending.pop() {
                let nodes = &graph.classes[class].nodes;
                match self.owners[class] {
                    None => {
                        self.owners[class] = Some((result, Role::Helper));
                        pending.extend(nodes.iter().flat_map(|node| &node.operands));
                    }
                    Some(_) => pending
                        .extend(packed(graph, class).filter(|&pack| self.owners[pack].is_none())),
                }
            }
        }
    }

    /// `aspect` says, from a class's role, what is being decided.
    pub fn site(
        &self,
        class: ClassId,
        aspect: impl FnOnce(Role) -> Option<Aspect>,
    ) -> Option<Site> {
        let (result, role) = self.owners[class]?;
        Some(Site { aspect: aspect(role)?, ..self.results[result].1 })
    }
}

/// The packed copies that a class is a view of.
pub fn packed(graph: &Graph, class: ClassId) -> impl Iterator<Item = ClassId> {
    let views = graph.classes[class].nodes.iter().filter(|node| matches!(node.head, Head::View(_)));
    let is_pack = |class: &ClassId| {
        graph.classes[*class]
            .nodes
            .iter()
            .any(|n| matches!(n.head, Head::Pack | Head::Prepacked(_)))
    };
    views.map(|view| view.operands[0]).filter(is_pack)
}
