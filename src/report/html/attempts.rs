//! The list of attempts, and what its filters offer.

use std::collections::BTreeSet;

use super::timeline::{self, Line};
use crate::error::Result;
use crate::model::verification::Attempt;
use crate::report::outcome::{self, Outcome};
use crate::report::overview::Overview;
use crate::verify::timeline::Timelines;

/// Past these sizes the page would take many seconds to open. The worst attempts come first, so
/// what is left out is the least of interest.
const ROWS: usize = 20_000;
const TIMELINE_LINES: usize = 150_000;

pub struct Attempts<'a> {
    pub rows: Vec<Row<'a>>,
    pub left_out: usize,
    /// Some attempts have findings and no timeline.
    pub lacks_timelines: bool,
    pub has_evidence: bool,
}

pub struct Row<'a> {
    pub attempt: &'a Attempt,
    pub outcome: Outcome,
    pub gist: String,
    pub timeline: Vec<Line>,
}

impl<'a> Attempts<'a> {
    pub fn of(overview: &Overview<'a>, timelines: Option<&Timelines>) -> Result<Self> {
        let mut attempts = overview.worst_first();
        let left_out = attempts.split_off(attempts.len().min(ROWS)).len();
        let (mut rows, mut lines, mut lacks_timelines) = (Vec::new(), 0, false);
        for attempt in attempts {
            let timeline = match timelines {
                _ if attempt.findings.is_empty() => Vec::new(),
                Some(timelines) if lines < TIMELINE_LINES => {
                    timeline::lines(attempt, timelines.of(attempt)?)
                }
                _ => {
                    lacks_timelines = true;
                    Vec::new()
                }
            };
            lines += timeline.len();
            let (outcome, gist) = (Outcome::of(attempt), outcome::gist(attempt));
            rows.push(Row { attempt, outcome, gist, timeline });
        }
        Ok(Self { rows, left_out, lacks_timelines, has_evidence: timelines.is_some() })
    }

    /// In characters, the width of the column with each attempt's case and agent.
    pub fn name_width(&self) -> usize {
        let widths =
            self.rows.iter().map(|row| row.attempt.case.len().max(row.attempt.agent.len()));
        widths.max().unwrap_or(0).max(26)
    }

    pub fn outcomes(&self) -> BTreeSet<Outcome> {
        self.rows.iter().map(|row| row.outcome).collect()
    }

    /// Each filter that has a choice to offer: its name, its label and its values.
    pub fn filters(&self) -> Vec<(&'static str, &'static str, BTreeSet<&'a str>)> {
        let attempts = || self.rows.iter().map(|row| row.attempt);
        let mut filters = vec![
            ("agent", "Agent", attempts().map(|attempt| &*attempt.agent).collect()),
            ("category", "Category", attempts().filter_map(|a| a.category.as_deref()).collect()),
            ("rule", "Rule", self.rows.iter().flat_map(Row::rules).collect::<BTreeSet<_>>()),
        ];
        filters.retain(|(.., values)| !values.is_empty());
        filters
    }
}

impl<'a> Row<'a> {
    pub fn rules(&self) -> BTreeSet<&'a str> {
        self.attempt.findings.iter().map(|finding| &*finding.rule).collect()
    }
}
