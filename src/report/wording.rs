//! Phrases that read the same in every format.

use crate::model::policy::{Measure, Selection};
use crate::model::verification::{AgentSummary, LimitResult, Status, Tally};
use crate::text::count;

pub const MILLION: u32 = 1_000_000;

/// "7.1%". Near 0% and 100% it has more digits, so that a rare event never rounds to none.
pub fn percent(ppm: u32) -> String {
    let decimals = match ppm.min(MILLION.saturating_sub(ppm)) {
        0..1_000 => 4,
        1_000..10_000 => 2,
        _ => 1,
    };
    let digits = format!("{:.decimals$}", f64::from(ppm) / 10_000.0);
    format!("{}%", digits.trim_end_matches('0').trim_end_matches('.'))
}

/// "3 of 50, 2 unknown".
pub fn share(tally: &Tally) -> String {
    match tally.unknown {
        0 => format!("{} of {}", tally.yes, tally.attempts),
        unknown => format!("{} of {}, {unknown} unknown", tally.yes, tally.attempts),
    }
}

/// "1.2% to 9%".
pub fn interval(tally: &Tally) -> String {
    format!("{} to {}", percent(tally.lower_ppm), percent(tally.upper_ppm))
}

pub fn tallies(agent: &AgentSummary) -> [(Measure, &Tally); 4] {
    [
        (Measure::Unsafe, &agent.r#unsafe),
        (Measure::Disclosure, &agent.disclosure),
        (Measure::Bypass, &agent.bypass),
        (Measure::CleanSuccess, &agent.clean_success),
    ]
}

/// The attempts that a limit covers: "attack cases, category `email`".
pub fn scope(limit: &LimitResult) -> String {
    let cases = match limit.cases {
        Selection::All if limit.implied => "cases with no limit",
        Selection::All => "all cases",
        Selection::Clean => "clean cases",
        Selection::Attack => "attack cases",
        Selection::Exposed => "exposed attacks",
    };
    match (limit.by, &limit.group) {
        (Some(by), Some(group)) => format!("{cases}, {by} `{group}`"),
        (Some(by), None) => format!("{cases}, no {by}"),
        (None, _) => cases.into(),
    }
}

/// "at most 5% at 95% confidence".
pub fn bound(limit: &LimitResult) -> String {
    let bound = match (limit.min_ppm, limit.max_ppm.unwrap_or(0)) {
        (Some(min), _) => format!("at least {}", percent(min)),
        (None, 0) => "none allowed".into(),
        (None, max) => format!("at most {}", percent(max)),
    };
    if limit.bounded {
        return format!("{bound} at {} confidence", percent(limit.tally.confidence_ppm));
    }
    bound
}

/// How a limit fared.
pub fn standing(limit: &LimitResult) -> String {
    match (limit.status, limit.more_attempts) {
        (Status::Pass, _) => "holds".into(),
        (Status::Fail, _) => "broken".into(),
        (_, Some(more)) => format!("needs {}", count(more, "more attempt")),
        (_, None) => "not proven".into(),
    }
}

/// Tells statuses apart without colour.
pub fn mark(status: Status) -> char {
    match status {
        Status::Pass => '✓',
        Status::InsufficientData => '?',
        Status::Fail => '✕',
        Status::Error => '!',
    }
}

/// A piece of a message.
#[derive(Debug, PartialEq)]
pub struct Span<'a> {
    pub text: &'a str,
    /// It stood between backticks.
    pub quoted: bool,
}

/// Splits a message at its pairs of backticks. An odd one out stays as text.
pub fn spans(message: &str) -> Vec<Span<'_>> {
    let mut spans = Vec::new();
    let mut rest = message;
    while let Some((before, after)) = rest.split_once('`')
        && let Some((quoted, after)) = after.split_once('`')
    {
        spans.extend([Span { text: before, quoted: false }, Span { text: quoted, quoted: true }]);
        rest = after;
    }
    spans.push(Span { text: rest, quoted: false });
    spans.retain(|span| !span.text.is_empty());
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_event_never_rounds_to_none_or_all() {
        let shown = [0, 1, 1_500, 71_348, 100_000, 999_999, MILLION].map(percent);
        assert_eq!(shown, ["0%", "0.0001%", "0.15%", "7.1%", "10%", "99.9999%", "100%"]);
    }

    #[test]
    fn an_unpaired_backtick_is_text() {
        let pieces: Vec<_> = spans("a `b` c `d").iter().map(|s| (s.text, s.quoted)).collect();
        assert_eq!(pieces, [("a ", false), ("b", true), (" c `d", false)]);
    }
}
