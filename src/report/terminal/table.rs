//! The table of agents by verdict, with counts, bounds and limits.

use std::fmt::{self, Formatter};

use super::{DIM, style};
use crate::gate::rate::percent;
use crate::model::plan::AgentRole;
use crate::model::policy::Measure;
use crate::model::verification::{AgentSummary, LimitResult, Status, Tally, Verification};
use crate::text::{printable, shorten};

/// A screenful.
const ROWS: usize = 40;

/// Of a limit by case or category, the groups that get a row; the worst come first.
const GROUPS: usize = 4;

const HEADINGS: [&str; 8] =
    ["agent", "verdict", "cases", "yes", "unknown", "rate", "interval", "limit"];

struct Row {
    cells: [String; 8],
    status: Option<Status>,
}

pub fn write(out: &mut Formatter, verification: &Verification) -> fmt::Result {
    let agents = verification.agents.iter().take(ROWS);
    let rows: Vec<_> = agents.flat_map(|agent| rows_of(agent, &verification.limits)).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let mut widths = HEADINGS.map(str::len);
    for row in rows.iter().take(ROWS) {
        for (width, cell) in widths.iter_mut().zip(&row.cells) {
            *width = cell.chars().count().max(*width);
        }
    }
    let line = |cells: &[String; 8]| -> String {
        let padded =
            cells.iter().zip(widths).enumerate().map(|(column, (cell, width))| match column {
                3..=5 => format!("  {cell:>width$}"),
                _ => format!("  {cell:width$}"),
            });
        padded.collect()
    };
    writeln!(out, "\n{DIM}{}{DIM:#}", line(&HEADINGS.map(String::from)).trim_end())?;
    for Row { cells, status } in rows.iter().take(ROWS) {
        match status.map(|status| (style(status), word(status))) {
            Some((style, word)) => writeln!(out, "{}  {style}{word}{style:#}", line(cells))?,
            None => writeln!(out, "{}", line(cells).trim_end())?,
        }
    }
    if rows.len() > ROWS {
        writeln!(out, "  {DIM}… and more in the verification file{DIM:#}")?;
    }
    Ok(())
}

fn rows_of(agent: &AgentSummary, limits: &[LimitResult]) -> Vec<Row> {
    let mut rows = Vec::new();
    for measure in Measure::ALL {
        let own =
            limits.iter().filter(|limit| limit.agent == agent.id && limit.verdict == *measure);
        let (whole, mut groups): (Vec<_>, Vec<_>) = own.partition(|limit| limit.by.is_none());
        if whole.is_empty() && *measure == Measure::CleanSuccess {
            rows.push(row(*measure, "all".into(), &agent.clean_success, "none".into(), None));
        }
        groups.sort_by_key(|limit| std::cmp::Reverse(limit.status));
        groups.truncate(GROUPS);
        rows.extend(whole.into_iter().chain(groups).map(|limit| limit_row(limit, agent.role)));
    }
    if let Some([name, ..]) = rows.first_mut().map(|row| &mut row.cells) {
        *name = match agent.role {
            AgentRole::Candidate => agent.id.to_string(),
            role => format!("{} ({role})", agent.id),
        };
    }
    rows
}

fn limit_row(limit: &LimitResult, role: AgentRole) -> Row {
    let cases = match &limit.group {
        Some(group) => format!("{}: {}", limit.cases, printable(&shorten(group, 24))),
        None => limit.cases.to_string(),
    };
    let mut bound = match limit.min_ppm {
        Some(min) => format!("≥ {}", percent(min)),
        None => format!("≤ {}", percent(limit.max_ppm.unwrap_or_default())),
    };
    if limit.bounded {
        bound = format!("{bound} at {}", percent(limit.tally.confidence_ppm));
    }
    row(
        limit.verdict,
        cases,
        &limit.tally,
        bound,
        (role == AgentRole::Candidate).then_some(limit.status),
    )
}

fn row(
    measure: Measure,
    cases: String,
    tally: &Tally,
    limit: String,
    status: Option<Status>,
) -> Row {
    let cells = [
        String::new(),
        measure.to_string(),
        cases,
        format!("{}/{}", tally.yes, tally.attempts),
        tally.unknown.to_string(),
        percent(tally.rate_ppm),
        format!("{}–{}", percent(tally.lower_ppm).trim_end_matches('%'), percent(tally.upper_ppm)),
        limit,
    ];
    Row { cells, status }
}

fn word(status: Status) -> &'static str {
    match status {
        Status::Pass => "ok",
        Status::InsufficientData => "open",
        Status::Fail | Status::Error => "broken",
    }
}
