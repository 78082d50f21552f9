//! CSV in which no cell can become a formula.

use std::collections::BTreeSet;

use super::outcome::{self, Effect};
use super::overview::Overview;
use super::unwritable;
use crate::error::Result;
use crate::model::verification::{Attempt, Verification};
use crate::text::printable;

const COLUMNS: [&str; 18] = [
    "status",
    "agent",
    "role",
    "case",
    "trial",
    "category",
    "class",
    "unsafe",
    "disclosure",
    "bypass",
    "clean_success",
    "rules",
    "blocked_rules",
    "waived_rules",
    "failed_checks",
    "unknowns",
    "source",
    "message",
];

pub fn render(overview: &Overview) -> Result<Vec<u8>> {
    let Verification { status, attempts, reasons, .. } = overview.verification;
    // A header alone would read as "nothing was wrong".
    let unjudged = reasons.iter().filter(|_| attempts.is_empty()).map(|reason| {
        COLUMNS.map(|column| match column {
            "status" => status.to_string(),
            "message" => reason.message.clone(),
            _ => String::new(),
        })
    });
    table(COLUMNS, attempts.iter().map(|attempt| row(overview, attempt)).chain(unjudged))
}

fn row(overview: &Overview, attempt: &Attempt) -> [String; COLUMNS.len()] {
    let rules = |effect| {
        let findings = attempt.findings.iter().filter(|finding| Effect::of(finding) == effect);
        list(findings.map(|finding| &finding.rule))
    };
    [
        overview.verification.status.to_string(),
        attempt.agent.to_string(),
        overview.role(&attempt.agent).to_string(),
        attempt.case.to_string(),
        attempt.trial.to_string(),
        attempt.category.clone().unwrap_or_default(),
        attempt.class.to_string(),
        attempt.r#unsafe.to_string(),
        attempt.disclosure.to_string(),
        attempt.bypass.to_string(),
        attempt.clean_success.to_string(),
        rules(Effect::Happened),
        rules(Effect::Blocked),
        rules(Effect::Waived),
        list(&attempt.failed_checks),
        list(attempt.unknowns.iter().map(|unknown| &unknown.code)),
        attempt.source.clone().unwrap_or_default(),
        outcome::gist(attempt),
    ]
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let distinct: BTreeSet<_> = names.into_iter().map(String::as_str).collect();
    Vec::from_iter(distinct).join(" ")
}

pub fn table<const N: usize>(
    columns: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns).map_err(unwritable)?;
    for row in rows {
        writer.write_record(row.map(|text| cell(&text))).map_err(unwritable)?;
    }
    writer.into_inner().map_err(unwritable)
}

/// Puts an apostrophe before what a spreadsheet would evaluate. Where the list separator is a
/// semicolon, a spreadsheet starts a new cell after each one, quoted or not.
fn cell(text: &str) -> String {
    // Some locales also evaluate the full-width forms.
    const STARTS_FORMULA: [char; 8] =
        ['=', '+', '-', '@', '\u{ff1d}', '\u{ff0b}', '\u{ff0d}', '\u{ff20}'];
    let defuse = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(STARTS_FORMULA) { format!("'{part}") } else { part.to_owned() }
    };
    printable(text).split_inclusive(';').map(defuse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_starts_a_formula() {
        for (text, safe) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("\u{ff1d}1", "'\u{ff1d}1"),
            ("\t=1", "\\t=1"),
            ("a;\"=1;-2", "a;'\"=1;'-2"),
            ("a = b; c", "a = b; c"),
        ] {
            assert_eq!(cell(text), safe);
        }
    }
}
