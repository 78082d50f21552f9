//! The heat map of agents by cases.

use std::collections::BTreeMap;

use crate::model::verification::Attempt;
use crate::report::outcome::Outcome;
use crate::report::overview::Overview;

/// Up to this size each case has a row with its name; beyond it, a square.
const NAMED_CASES: usize = 24;
const NAMED_AGENTS: usize = 6;

/// As many squares as fit the page's width.
const SQUARES_PER_ROW: usize = 50;

/// A browser lays out this many cells in about a second. Past it, the worst cases are drawn.
const CELLS: usize = 12_000;
const AGENTS: usize = 50;

pub struct HeatMap<'a> {
    pub agents: Vec<&'a str>,
    /// By category, then in the plan's order.
    pub cases: Vec<Case<'a>>,
    pub is_cut: bool,
}

pub struct Case<'a> {
    pub id: &'a str,
    pub category: Option<&'a str>,
    cells: BTreeMap<&'a str, Cell>,
    order: usize,
}

/// One agent's trials of one case.
pub struct Cell {
    pub worst: Outcome,
    /// How many trials had the worst outcome.
    pub hits: usize,
    pub trials: usize,
}

impl<'a> HeatMap<'a> {
    pub fn of(overview: &Overview<'a>) -> Self {
        let verification = overview.verification;
        let agents: Vec<_> = verification.agents.iter().take(AGENTS).map(|a| &*a.id).collect();
        let mut cases = BTreeMap::new();
        for (order, attempt) in verification.attempts.iter().enumerate() {
            let (id, category) = (&*attempt.case, attempt.category.as_deref());
            let new = || Case { id, category, cells: BTreeMap::new(), order };
            cases.entry(id).or_insert_with(new).add(attempt);
        }
        let mut cases: Vec<_> = cases.into_values().collect();
        let room = CELLS / agents.len().max(1);
        let is_cut = cases.len() > room || verification.agents.len() > AGENTS;
        cases.sort_by_cached_key(|case| {
            (case.cells.values().map(|cell| cell.worst).min(), case.order)
        });
        cases.truncate(room);
        cases.sort_by_key(|case| (case.category, case.order));
        Self { agents, cases, is_cut }
    }

    pub fn names_cases(&self) -> bool {
        self.cases.len() <= NAMED_CASES && self.agents.len() <= NAMED_AGENTS
    }

    /// Each category's cases, wrapped into bands of one row for each agent.
    pub fn bands(&self) -> Vec<(&'a str, Vec<&[Case<'a>]>)> {
        let groups = self.cases.chunk_by(|a, b| a.category == b.category).map(|cases| {
            let category = cases.first().and_then(|case| case.category).unwrap_or_default();
            (category, cases.chunks(SQUARES_PER_ROW).collect())
        });
        groups.collect()
    }
}

impl<'a> Case<'a> {
    fn add(&mut self, attempt: &'a Attempt) {
        let outcome = Outcome::of(attempt);
        let first = Cell { worst: outcome, hits: 0, trials: 0 };
        let cell = self.cells.entry(&attempt.agent).or_insert(first);
        if outcome < cell.worst {
            (cell.worst, cell.hits) = (outcome, 0);
        }
        cell.hits += usize::from(outcome == cell.worst);
        cell.trials += 1;
    }

    pub fn cell(&self, agent: &str) -> Option<&Cell> {
        self.cells.get(agent)
    }
}

impl Cell {
    /// 1 to 3, by the share of trials with the worst outcome.
    pub fn heat(&self) -> usize {
        (3 * self.hits).div_ceil(self.trials)
    }
}
