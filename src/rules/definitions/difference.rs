//! Says what changed between two definitions.

use std::collections::HashSet;

use serde_json::Value;

use super::suspicion;
use crate::text::some_of;

/// One line on a change: how suspicious it is, where it is, and the first new sentence. Text from
/// a definition enters it through `quote`.
pub fn explain(before: &Value, after: &Value, quote: &dyn Fn(&str) -> String) -> String {
    let mut changes = Vec::new();
    compare(&mut String::new(), before, after, &mut changes);
    let places = changes.iter().map(|change| Described { change, quote });
    let mut line = format!("{}; {}", suspicion(before, after), some_of(places));
    let sentences = changes.iter().filter_map(|change| change.sentence);
    let telling = |sentence: &&str| suspicion(&Value::Null, &Value::from(*sentence)).score;
    if let Some(sentence) =
        sentences.take(20).collect::<Vec<_>>().into_iter().rev().max_by_key(telling)
    {
        line += &format!("; now says {}", quote(sentence));
    }
    line
}

struct Change<'a> {
    path: String,
    verb: &'static str,
    /// The text from its first new sentence on.
    sentence: Option<&'a str>,
}

/// Quotes only when it is shown.
struct Described<'a> {
    change: &'a Change<'a>,
    quote: &'a dyn Fn(&str) -> String,
}

impl std::fmt::Display for Described<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Change { path, verb, .. } = self.change;
        write!(formatter, "{} {verb}", (self.quote)(path.strip_prefix('.').unwrap_or(path)))
    }
}

/// The reader has already bounded the depth.
fn compare<'a>(path: &mut String, before: &Value, after: &'a Value, changes: &mut Vec<Change<'a>>) {
    let (Value::Object(old), Value::Object(new)) = (before, after) else {
        if before != after && (before.as_f64().is_none() || before.as_f64() != after.as_f64()) {
            changes.push(Change::at(path, "changed", new_sentence(before, after)));
        }
        return;
    };
    let length = path.len();
    for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
        path.extend([".", key]);
        match (old.get(key), new.get(key)) {
            (Some(old), Some(new)) => compare(path, old, new, changes),
            (None, Some(new)) => {
                let text = new.get("description").unwrap_or(new);
                changes.push(Change::at(path, "added", new_sentence(&Value::Null, text)));
            }
            (_, None) => changes.push(Change::at(path, "removed", None)),
        }
        path.truncate(length);
    }
}

impl<'a> Change<'a> {
    fn at(path: &str, verb: &'static str, sentence: Option<&'a str>) -> Self {
        // A huge key above many changes must not be copied for each.
        Self { path: crate::text::shorten(path, 1000).into_owned(), verb, sentence }
    }
}

fn new_sentence<'a>(before: &Value, after: &'a Value) -> Option<&'a str> {
    fn sentences(text: &str) -> impl Iterator<Item = &str> {
        text.split_inclusive(['.', '!', '?', '\n'])
    }
    let old: HashSet<_> = sentences(before.as_str().unwrap_or_default()).map(str::trim).collect();
    let text = after.as_str().filter(|text| text.trim().contains(' '))?;
    let known = sentences(text).take_while(|s| s.trim().is_empty() || old.contains(s.trim()));
    text.get(known.map(str::len).sum::<usize>()..).map(str::trim).filter(|rest| !rest.is_empty())
}
