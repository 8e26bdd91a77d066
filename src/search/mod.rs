//! Many programs from one saturated e-graph: finding the cheapest, measuring them and reporting them.

mod agreement;
mod amounts;
mod build;
mod comparisons;
mod journal;
mod measure;
mod moves;
mod parts;
pub mod report;
mod top;
mod tree;

pub use comparisons::IN_PLACE;
pub use measure::MeasureOptions;
pub use tree::{Branch, Region};

use crate::replay::{SearchSpace, digest};
use crate::rules::Rules;
use crate::search::report::{Shard, excerpt};
use crate::{Error, Module, Optimised, Options, Report, Result};
use std::time::Instant;
use top::Searcher;

/// The most candidates of one search.
const MOST_CANDIDATES: usize = 1000;

/// What to search for. Start from `SearchOptions::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchOptions {
    /// How many candidates, the controls among them.
    pub top: usize,
    /// How many more to draw at random, for judging the cost model.
    pub sample: usize,
    /// Leaves the other public functions as they are.
    pub function: Option<String>,
    /// The most bytes that a candidate may hold at once, its results among them.
    pub max_memory: Option<u64>,
    pub max_registers: Option<u32>,
    /// Changes only this policy, such as `mlp:7:tiles`.
    pub vary: Option<String>,
    /// Keeps and measures only the k-th of n shares, counted from 1.
    pub shard: Option<(usize, usize)>,
    /// Compiles, checks and times the candidates, which takes MLIR 22 and clang.
    pub measure: Option<MeasureOptions>,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            top: 8,
            sample: 0,
            function: None,
            max_memory: None,
            max_registers: None,
            vary: None,
            shard: None,
            measure: None,
        }
    }
}

impl Module {
    /// The cheapest programs that really differ, best first. What the options' schedule states holds in all.
    ///
    /// ```
    /// use nestegg::{Module, Options, SearchOptions, Stage};
    ///
    /// let module = Module::parse("square.mlir", "
    ///     func.func @square(%x: tensor<512x512xf32>) -> tensor<512x512xf32> {
    ///       %y = arith.mulf %x, %x : tensor<512x512xf32>
    ///       return %y : tensor<512x512xf32>
    ///     }")?;
    /// let (mut options, mut search) = (Options::default(), SearchOptions::default());
    /// search.top = 2;
    /// let report = module.search(&options, &search)?.program;
    /// let [first, second] = &report.candidates[..] else { panic!("two were asked for") };
    /// assert!(first.predicted_seconds <= second.predicted_seconds);
    ///
    /// let cheapest = module.optimise(&options, Stage::Cf)?.program.to_string();
    /// options.follow(second.schedule.clone());
    /// assert_ne!(module.optimise(&options, Stage::Cf)?.program.to_string(), cheapest);
    /// # Ok::<(), nestegg::Error>(())
    /// ```
    pub fn search(&self, options: &Options, request: &SearchOptions) -> Result<Optimised<Report>> {
        let (started, shard) = (Instant::now(), Shard::new(request.shard.unwrap_or((1, 1)))?);
        if request.top == 0 || request.top.saturating_add(request.sample) > MOST_CANDIDATES {
            return Err(Error::new(format!("a search has from 1 to {MOST_CANDIDATES} candidates")));
        }
        let named = request.function.as_deref();
        let function = (named.is_some() || request.measure.is_some())
            .then(|| self.function(named))
            .transpose()?;
        let rules = Rules::load(options)?;
        let (options, rivals) = amounts::search(self, (options, &rules), request, function)?;
        let (options, mut space) = (&options, SearchSpace::new(self, &options, &rules)?);
        let searcher = Searcher::new(&mut space, request, function)?;
        let mut found = match &request.vary {
            Some(policy) => searcher.vary(policy)?,
            None => {
                let mut found = searcher.cheapest(rivals)?;
                searcher.add_controls(&mut found);
                searcher.add_sample(&mut found);
                found
            }
        };
        found.sort_by(|a, b| a.price.total_cmp(&b.price));
        for (nth, built) in found.iter_mut().enumerate() {
            built.candidate.model_rank = nth + 1;
            built.candidate.sensitivities = searcher.sensitivities(built);
            built.candidate.program = excerpt(&built.tensors);
        }
        let hashes: Vec<_> = found.iter().map(|built| built.candidate.sha256.as_str()).collect();
        let mut report = Report::new(self, digest(hashes.concat())[..16].into(), shard);
        report.function = function.map(|function| function.name().into());
        if let Some((function, settings)) = function.zip(request.measure.as_ref()) {
            let parts = parts::divide(searcher.space, function, &mut found, settings)?;
            let mine: Vec<_> = shard.of(parts).collect();
            report.timings = measure::measure(&mine, settings, options, started)?;
            report.cpu = Some(crate::native::cpu_name());
        }
        report.candidates = shard.of(found).map(|built| built.candidate).collect();
        report.rank();
        Ok(Optimised::new(report, &rules))
    }
}
