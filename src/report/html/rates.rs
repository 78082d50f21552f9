//! Each rate, drawn with its interval against its limit.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::policy::Measure;
use crate::model::verification::{LimitResult, Tally};
use crate::report::overview::Overview;
use crate::report::wording::{self, MILLION};

/// A limit `by` case has a result for each case; past the worst of them a chart says no more.
const BARS_PER_AGENT: usize = 24;

/// One agent's rates.
pub struct Panel<'a> {
    pub agent: &'a str,
    pub attempts: u64,
    pub bars: Vec<Bar<'a>>,
    pub left_out: usize,
}

pub struct Bar<'a> {
    pub measure: Measure,
    pub tally: &'a Tally,
    pub limit: Option<&'a LimitResult>,
    /// The rate at the axis' right end.
    pub scale: u32,
}

pub fn panels<'a>(overview: &Overview<'a>) -> Vec<Panel<'a>> {
    let mut limits = BTreeMap::<_, Vec<_>>::new();
    for limit in &overview.verification.limits {
        limits.entry(&limit.agent).or_default().push(limit);
    }
    let mut panels = Vec::new();
    for agent in &overview.verification.agents {
        let limits = limits.remove(&agent.id).unwrap_or_default();
        let mut bars: Vec<_> =
            limits.iter().map(|l| Bar::new(l.verdict, &l.tally, Some(l))).collect();
        for (measure, tally) in wording::tallies(agent) {
            if limits.iter().all(|limit| limit.verdict != measure) {
                bars.push(Bar::new(measure, tally, None));
            }
        }
        bars.sort_by_key(|bar| Reverse(bar.limit.map(|limit| (limit.status, !limit.implied))));
        let left_out = bars.split_off(bars.len().min(BARS_PER_AGENT)).len();
        panels.push(Panel { agent: &agent.id, attempts: agent.attempts, bars, left_out });
    }
    share_scale(&mut panels);
    panels
}

/// All bars of violations get one axis, so that their lengths can be compared.
fn share_scale(panels: &mut [Panel]) {
    let bars = panels.iter_mut().flat_map(|panel| &mut panel.bars);
    let bars: Vec<_> = bars.filter(|bar| bar.measure != Measure::CleanSuccess).collect();
    let widest = bars.iter().map(|bar| bar.scale).max().unwrap_or(MILLION);
    bars.into_iter().for_each(|bar| bar.scale = widest);
}

/// The least round rate above `ppm`, or 100%.
pub fn scale_for(ppm: u32) -> u32 {
    let round = [10_000, 20_000, 50_000, 100_000, 200_000, 500_000];
    round.into_iter().find(|&scale| scale > ppm).unwrap_or(MILLION)
}

impl<'a> Bar<'a> {
    fn new(measure: Measure, tally: &'a Tally, limit: Option<&'a LimitResult>) -> Self {
        let bound = limit.and_then(|limit| limit.min_ppm.or(limit.max_ppm)).unwrap_or(0);
        let reach = if measure == Measure::CleanSuccess { MILLION } else { tally.upper_ppm };
        Self { measure, tally, limit, scale: scale_for(reach.max(bound)) }
    }

    /// A rate's place along the axis, in percent of its length.
    fn place(&self, ppm: u32) -> f64 {
        (f64::from(ppm.min(self.scale)) * 1000.0 / f64::from(self.scale)).round() / 10.0
    }

    pub fn is_bounded(&self) -> bool {
        self.limit.is_some_and(|limit| limit.bounded)
    }

    pub fn point(&self) -> f64 {
        self.place(self.tally.rate_ppm)
    }

    pub fn interval(&self) -> (f64, f64) {
        (self.place(self.tally.lower_ppm), self.place(self.tally.upper_ppm))
    }

    /// The stretch of the axis that the limit allows, and the place of the limit itself.
    pub fn allowed(&self) -> Option<(f64, f64, f64)> {
        let limit = self.limit?;
        let bound = self.place(limit.min_ppm.or(limit.max_ppm)?);
        Some(if limit.min_ppm.is_some() { (bound, 100.0, bound) } else { (0.0, bound, bound) })
    }
}
