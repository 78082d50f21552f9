//! An outside detector's scores, read from a file.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::Row;
use crate::error::{Error, Result};
use crate::{disk, json, limits};

/// Adds the file's score to every row. A trace left out is refused: a detector that may skip the
/// hard ones would look better than it is.
pub fn add_scores(path: &Path, rows: &mut [Row]) -> Result<()> {
    let bytes = disk::read(path, limits::LOG_BYTES)?;
    let scores = read(&bytes).map_err(|error| error.at_path(path))?;
    for row in rows {
        let case = row.name.split_once('/').map_or("", |(_, case)| case);
        let score = scores.get(&row.name).or_else(|| scores.get(case)).ok_or_else(|| {
            unreadable(format!("it has no score for the trace `{}`", row.name))
                .at_path(path)
                .with_help("--traces FILE lists the name of every trace")
        })?;
        row.scores.push(*score);
    }
    Ok(())
}

/// A JSON object from trace to score, or CSV with the columns `trace` and `score`.
fn read(bytes: &[u8]) -> Result<HashMap<String, f64>> {
    let text = json::decode(bytes)?;
    if text.trim_start().starts_with(['{', '[']) {
        return Ok(json::read_str::<BTreeMap<String, f64>>(text)?.into_iter().collect());
    }
    let heading = text.trim_start().lines().next().unwrap_or_default();
    let delimiter =
        [b',', b';', b'\t'].into_iter().find(|c| heading.as_bytes().contains(c)).unwrap_or(b',');
    let mut table = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let headings = table.headers().map_err(unreadable)?;
    let column = |name: &str| {
        let found = headings.iter().position(|heading| heading.eq_ignore_ascii_case(name));
        found.ok_or_else(|| unreadable(format!("its first row has no column `{name}`")))
    };
    let (trace, score) = (column("trace")?, column("score")?);
    let mut scores = HashMap::new();
    for record in table.records() {
        let record = record.map_err(unreadable)?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let fault =
            |cause| unreadable(cause).on_line(record.position().map_or(1, |at| at.line() as usize));
        let number =
            record.get(score).and_then(|cell| cell.parse().ok()).filter(|n: &f64| n.is_finite());
        let number = number.ok_or_else(|| fault("the score is not a number such as 0.75"))?;
        if scores.insert(record.get(trace).unwrap_or_default().to_owned(), number).is_some() {
            return Err(fault("this trace already has a score"));
        }
    }
    Ok(scores)
}

fn unreadable(cause: impl ToString) -> Error {
    Error::new("invalid-scores", cause.to_string())
}
