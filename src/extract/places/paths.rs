//! Paths of views from a buffer to a place in it, and how two of them relate.

use super::disjoint::at_any_time;
use super::flow::Point;
use crate::ir::{Mixed, Slice, Value, View, ViewKind};
use crate::lang::Access;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// One view on the way from a buffer to a place in it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// A position in `Views`.
    pub view: usize,
    /// Where the program takes the view. Only if that runs is the view sure to be in bounds.
    pub site: Point,
}

/// The elements that a path reaches, and their order. Dimensions of size 1 leave no trace in it,
/// so paths that add and drop them in different ways have the same trail.
pub type Trail = Vec<usize>;

/// A view between shapes without dimensions of size 1.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Selection {
    Slice(Slice, Access),
    /// The first elements, or all, under these sizes.
    Reshape(Vec<Mixed>),
    Other(Vec<Mixed>),
}

#[derive(Clone, Default)]
pub struct Views {
    all: IndexSet<View, FxBuildHasher>,
    inverses: Vec<Option<usize>>,
    selections: IndexSet<Selection, FxBuildHasher>,
    /// For each view, unless it only adds or drops dimensions of size 1.
    selected: Vec<Option<usize>>,
}

/// The items at the dimensions whose size is not 1.
fn squeezed(items: &[Mixed], sizes: &[Mixed]) -> Vec<Mixed> {
    items
        .iter()
        .zip(sizes)
        .filter(|(_, size)| **size != Mixed::Static(1))
        .map(|(item, _)| *item)
        .collect()
}

fn selection(view: &View) -> Option<Selection> {
    let (from, to) = (&view.from.sizes, &view.to.sizes);
    let ViewKind::Slice(slice, _) = &view.kind else {
        return Some(squeezed(to, to))
            .filter(|to| *to != squeezed(from, from))
            .map(Selection::Reshape);
    };
    // A slice of a dimension of size 1 may be empty. Its numbers then serve only as its name.
    let is_empty = from
        .iter()
        .zip(&slice.sizes)
        .any(|(&whole, &part)| whole == Mixed::Static(1) && part != whole);
    if is_empty {
        return Some(Selection::Other(Vec::from_iter(
            slice.offsets.iter().chain(&slice.sizes).chain(&slice.strides).copied(),
        )));
    }
    let [offsets, sizes, strides] =
        [&slice.offsets, &slice.sizes, &slice.strides].map(|list| squeezed(list, from));
    Some(Slice { offsets, sizes, strides })
        .filter(|slice| *slice != Slice::whole(&squeezed(from, from)))
        .map(|slice| (at_any_time(&slice), slice))
        .map(|(access, slice)| Selection::Slice(slice, access))
}

impl Views {
    pub fn add(&mut self, view: View) -> usize {
        if let Some(known) = self.all.get_index_of(&view) {
            return known;
        }
        let (id, inverse) = (self.all.len(), view.inverse());
        self.selected
            .push(selection(&view).map(|selection| self.selections.insert_full(selection).0));
        self.all.insert(view);
        self.inverses.push(None);
        self.inverses[id] = inverse.map(|inverse| self.add(inverse));
        id
    }

    pub fn get(&self, step: Step) -> &View {
        &self.all[step.view]
    }

    pub fn inverse(&self, step: Step) -> Option<Step> {
        Some(Step { view: self.inverses[step.view]?, ..step })
    }

    /// Appends a view to a path. A reshape and its inverse cancel.
    pub fn extend(&self, path: &mut Vec<Step>, step: Step) {
        if path.pop_if(|last| self.inverses[last.view] == Some(step.view)).is_none() {
            path.push(step);
        }
    }

    pub fn trail(&self, path: &[Step]) -> Trail {
        path.iter().filter_map(|step| self.selected[step.view]).collect()
    }

    /// The slice that an item of a trail stands for, if it is one.
    pub fn slice(&self, item: usize) -> Option<&Slice> {
        match &self.selections[item] {
            Selection::Slice(slice, _) => Some(slice),
            Selection::Reshape(_) | Selection::Other(_) => None,
        }
    }

    /// The run-time values that an item of a trail depends on.
    pub fn values(&self, item: usize) -> Vec<Value> {
        match &self.selections[item] {
            Selection::Slice(slice, _) => {
                Mixed::split(&[&slice.offsets[..], &slice.sizes, &slice.strides].concat()).1
            }
            Selection::Reshape(numbers) | Selection::Other(numbers) => Mixed::split(numbers).1,
        }
    }

    /// Whether two trails from one buffer may reach a common element.
    pub fn overlap(&self, a: &[usize], b: &[usize]) -> bool {
        let Some((&a, &b)) = a.iter().zip(b).find(|(a, b)| a != b) else { return true };
        match (&self.selections[a], &self.selections[b]) {
            (Selection::Slice(_, a), Selection::Slice(_, b)) if a.rows.len() == b.rows.len() => {
                !a.is_apart_from(*b)
            }
            _ => true,
        }
    }
}
