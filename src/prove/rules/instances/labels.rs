//! Gives every variable a value that meets the goals, one at a time, and goes back where one has none.

use super::Instance;
use super::goals::{Goal, Kind, State, Task};
use super::meanings::Function;
use super::natives::Native;
use super::values::Any;
use rustc_hash::FxHashMap;

/// Different values for one variable, before others are tried or changed.
const TRIES: usize = 12;
/// How often that may happen in one instance. Some can never be met, and others only after many changes.
const PATIENCE: [usize; 6] = [1, 2, 4, 8, 16, 48];

#[derive(Clone, Copy)]
pub struct Choice {
    variable: usize,
    kind: Kind,
    value: Any,
}

/// Each choice so far, and the state before it.
type Trail<'a> = Vec<(Choice, State<'a>)>;

impl<'a> Instance<'a> {
    /// Goals that need the tensors' contents are left. It starts from the choices of a like instance, but for a few.
    pub(super) fn label(&mut self, like: &[Choice]) -> Option<Vec<Choice>> {
        self.propagate()?;
        let mut trail = Trail::new();
        let changed = [0, 1].map(|_| self.random.usize(..like.len().max(1)));
        for (nth, choice) in like.iter().enumerate() {
            let variable = self.state.variables.get(choice.variable);
            if variable.is_some_and(|it| it.kind == choice.kind && it.value.is_none()) {
                let is_changed = changed.contains(&nth) && self.chance(75);
                trail.extend(match choice.value {
                    Any::Shape(shape) if is_changed && self.chance(75) => (0..3).find_map(|_| {
                        let near = Any::Shape(self.shape_near(shape));
                        self.try_value(choice.variable, near)
                    }),
                    value if is_changed => self.choose(choice.variable, vec![value]),
                    value => self.try_value(choice.variable, value),
                });
            }
        }
        let (mut patience, mut leanings) = (self.random.choice(PATIENCE)?, FxHashMap::default());
        let is_forward = self.chance(65);
        while let Some(variable) = self.next_variable(&leanings, is_forward) {
            if let Some(step) = self.choose(variable, vec![]) {
                trail.push(step);
                continue;
            }
            patience = patience.checked_sub(1).filter(|_| self.fuel > 0)?;
            // It may need to come after others, or before those that left it no value.
            leanings.insert(variable, self.random.i32(-40..60));
            if !trail.is_empty() && self.chance(75) {
                let reach = if self.random.bool() { trail.len().min(2) } else { trail.len() };
                let kept = trail.len() - self.random.usize(1..=reach);
                self.state = trail.drain(kept..).next()?.1;
            }
        }
        Some(trail.into_iter().map(|(choice, _)| choice).collect())
    }

    /// It passes over the values that have been tried.
    fn choose(&mut self, variable: usize, mut tried: Vec<Any>) -> Option<(Choice, State<'a>)> {
        // Few ops fit a given place, and few of the views that have many dimensions.
        let shape = self.ends_of(Any::Free(variable)).map(|[_, shape]| self.resolved(shape));
        let tries = match (self.state.variables[variable].kind, shape) {
            (Kind::Op, _) => 3 * TRIES,
            (_, Some(Any::Shape(shape))) if shape.len() > 3 => shape.len() * TRIES,
            _ => TRIES,
        };
        for _ in 0..3 * tries {
            self.spend(1).ok().filter(|()| tried.len() < tries)?;
            match self.draw(variable) {
                Some(value) if tried.contains(&value) => {}
                Some(value) if let Some(step) = self.try_value(variable, value) => {
                    return Some(step);
                }
                value => tried.push(value.unwrap_or(Any::Unset)),
            }
        }
        None
    }

    fn try_value(&mut self, variable: usize, value: Any) -> Option<(Choice, State<'a>)> {
        let saved = self.state.clone();
        self.spend(5 + saved.variables.len() as i64 / 8).ok()?;
        if self.unify(Any::Free(variable), value).and_then(|()| self.propagate()).is_none() {
            self.state = saved;
            return None;
        }
        Some((Choice { variable, kind: saved.variables[variable].kind, value }, saved))
    }

    /// What a function will give comes last. Accesses come after the loops that they may move with, and best beside a known shape.
    /// Going forward, they wait for a shape that will be computed.
    fn next_variable(
        &mut self,
        leanings: &FxHashMap<usize, i32>,
        is_forward: bool,
    ) -> Option<usize> {
        let score = |kind: Kind| match kind {
            Kind::Computed | Kind::Term(_) => None,
            Kind::Bool => Some(0),
            Kind::Tile => Some(15),
            Kind::Int | Kind::Few | Kind::Bits | Kind::Real | Kind::Index => Some(20),
            Kind::Size | Kind::Shape | Kind::Access(_) => Some(40),
            Kind::Text => Some(70),
            Kind::Op => Some(80),
            Kind::Space => Some(100),
        };
        let mut scores: Vec<Option<i32>> = self
            .state
            .variables
            .iter()
            .map(|it| score(it.kind).filter(|_| it.value.is_none()))
            .collect();
        let computed = self.computed_variables();
        for nth in 0..scores.len() {
            let Some(ends) = scores[nth].and(self.ends_of(Any::Free(nth))) else { continue };
            for end in ends {
                let change = match self.resolved(end) {
                    Any::Free(end) => {
                        scores[end] = scores[end].map(|score| score.min(30));
                        if is_forward && computed.contains(&end) { -25 } else { 0 }
                    }
                    _ => 15,
                };
                scores[nth] = scores[nth].map(|score| score + change);
            }
        }
        computed.iter().for_each(|&it| scores[it] = scores[it].map(|_| -15));
        self.fuel -= self.state.goals.len() as i64 / 2;
        let leaning = |nth: usize| leanings.get(&nth).copied().unwrap_or(0);
        let open = scores
            .into_iter()
            .enumerate()
            .filter_map(|(nth, score)| Some((nth, score? + leaning(nth))));
        open.max_by_key(|(_, score)| score + self.random.i32(0..15)).map(|(nth, _)| nth)
    }

    /// The results of goals. Where a shape is made of parts that are taken from it, those parts are drawn.
    fn computed_variables(&self) -> Vec<usize> {
        let free =
            |value: Any| if let Any::Free(it) = self.resolved(value) { Some(it) } else { None };
        let mut needs: Vec<(usize, Vec<usize>)> = vec![];
        for goal in &self.state.goals {
            let arguments = match &goal.task {
                Task::Call(_, arguments) => arguments.iter().filter_map(|&it| free(it)).collect(),
                Task::Formula(..) => vec![],
                _ => continue,
            };
            needs.extend(free(goal.result).map(|result| (result, arguments)));
        }
        let is_circular = |(result, arguments): &(usize, Vec<usize>)| {
            let (mut reached, mut nth) = (arguments.clone(), 0);
            while let Some(&next) = reached.get(nth).filter(|_| !reached.contains(result)) {
                for &more in needs.iter().filter(|it| it.0 == next).flat_map(|it| &it.1) {
                    reached.extend((!reached.contains(&more)).then_some(more));
                }
                nth += 1;
            }
            reached.contains(result)
        };
        let builds_shape = |goal: &&Goal| {
            matches!(
                goal.task,
                Task::Call(Function::Native(Native::ShapeOf | Native::ShapeConcat), _)
            )
        };
        let is_part = |variable: usize| {
            let mut builders = self.state.goals.iter().filter(builds_shape);
            builders.clone().all(|goal| free(goal.result) != Some(variable))
                && builders.any(|goal| matches!(&goal.task, Task::Call(_, parts) if parts.iter().any(|&it| free(it) == Some(variable))))
        };
        needs.iter().filter(|it| !(is_part(it.0) && is_circular(it))).map(|it| it.0).collect()
    }
}
