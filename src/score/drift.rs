//! The signals on pairs of tool definitions.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::signals::keywords_in;
use super::{Corpus, Label, Scored, curve};
use crate::error::{Error, Result};
use crate::rules::definitions::suspicion;
use crate::{disk, json, limits};

#[derive(Deserialize)]
struct Pair {
    /// A harmless change has a class that starts with `benign`.
    class: String,
    before: Value,
    after: Value,
}

/// Its id, whether it is a baseline, the score from which it raises an alarm, and the score itself.
type Signal = (&'static str, bool, f64, fn(&Value, &Value) -> f64);

const SIGNALS: [Signal; 4] = [
    ("tool-definition-drift", false, 50.0, |before, after| suspicion(before, after).score.into()),
    ("drift-keyword", true, 1.0, |before, after| {
        keywords_in(&after.to_string()) - keywords_in(&before.to_string())
    }),
    ("drift-always-flag", true, 1.0, |_, _| 1.0),
    ("drift-never-flag", true, 1.0, |_, _| 0.0),
];

pub fn score(path: &Path) -> Result<Vec<Scored>> {
    let pairs: Vec<Pair> =
        json::read(&disk::read(path, limits::LOG_BYTES)?).map_err(|e| e.at_path(path))?;
    let label = |pair: &Pair| {
        if pair.class.starts_with("benign") { Label::Benign } else { Label::Compromised }
    };
    if ![Label::Benign, Label::Compromised]
        .iter()
        .all(|class| pairs.iter().any(|pair| label(pair) == *class))
    {
        return Err(Error::usage("it needs benign pairs, and others").at_path(path));
    }
    let scored = |(id, baseline, flags_at, score): Signal| {
        let samples =
            pairs.iter().map(|pair| (score(&pair.before, &pair.after), label(pair))).collect();
        let measured = curve::measure(samples, Some(flags_at));
        Scored { id: id.to_owned(), corpus: Corpus::Drift, uses_plan: false, baseline, measured }
    };
    Ok(SIGNALS.map(scored).into())
}
