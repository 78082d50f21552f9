//! Compares a stored verification with a fresh one.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::model::Digest;
use crate::model::verification::Verification;
use crate::text::shorten;
use crate::{disk, json, limits};

/// Enough to see what happened; a changed policy alone can move every attempt.
const SHOWN: usize = 20;

/// A stored verification, and the digest of the very bytes that it was read from.
pub fn load(path: &Path) -> Result<(Verification, Digest)> {
    let bytes = disk::read(path, limits::VERIFICATION_BYTES)?;
    Ok((json::read(&bytes).map_err(|error| error.at_path(path))?, Digest::of(&bytes)))
}

/// The first places where the two differ. `verifier` and the wording of messages are left out, so
/// that a later version still confirms an archived result.
pub fn differences(stored: &Verification, fresh: &Verification) -> Result<Vec<String>> {
    let mut found = Differences::default();
    // Spelt out, so that a new member cannot be forgotten here.
    let Verification {
        schema,
        gate,
        status,
        run,
        subject,
        inputs,
        imported,
        reasons,
        agents,
        limits,
        comparisons,
        attempts,
        verifier: _,
        ext: _,
    } = stored;
    found.member("status", status, &fresh.status)?;
    found.member("schema", schema, &fresh.schema)?;
    found.member("gate", gate, &fresh.gate)?;
    found.member("run", run, &fresh.run)?;
    found.member("subject", subject, &fresh.subject)?;
    found.member("inputs", inputs, &fresh.inputs)?;
    found.member("imported", imported, &fresh.imported)?;
    if attempts.len() != fresh.attempts.len() {
        found.member("the number of attempts", &attempts.len(), &fresh.attempts.len())?;
    }
    for (before, after) in attempts.iter().zip(&fresh.attempts).filter(|(a, b)| a != b) {
        found.member(&format!("attempts[{}]", after.name()), before, after)?;
    }
    found.member("reasons", reasons, &fresh.reasons)?;
    found.member("limits", limits, &fresh.limits)?;
    found.member("comparisons", comparisons, &fresh.comparisons)?;
    found.member("agents", agents, &fresh.agents)?;
    Ok(found.0)
}

#[derive(Default)]
struct Differences(Vec<String>);

impl Differences {
    fn member<T: Serialize + PartialEq>(
        &mut self,
        path: &str,
        stored: &T,
        fresh: &T,
    ) -> Result<()> {
        if stored != fresh && self.0.len() < SHOWN {
            let value = |member| serde_json::to_value(member).map_err(json::unwritable);
            self.compare(path, &value(stored)?, &value(fresh)?);
        }
        Ok(())
    }

    fn compare(&mut self, path: &str, stored: &Value, fresh: &Value) {
        match (stored, fresh) {
            _ if stored == fresh || self.0.len() >= SHOWN => {}
            (Value::Object(before), Value::Object(after)) => {
                let added = after.keys().filter(|name| !before.contains_key(*name));
                for name in before.keys().chain(added).filter(|name| *name != "message") {
                    let [before, after] =
                        [before, after].map(|o| o.get(name).unwrap_or(&Value::Null));
                    self.compare(&format!("{path}.{name}"), before, after);
                }
            }
            (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
                for (index, (before, after)) in before.iter().zip(after).enumerate() {
                    self.compare(&format!("{path}[{index}]"), before, after);
                }
            }
            _ => {
                self.0.push(format!("{path}: stored {}, replayed {}", brief(stored), brief(fresh)))
            }
        }
    }
}

fn brief(value: &Value) -> String {
    match value {
        Value::Null => "nothing".to_owned(),
        Value::Array(items) => crate::text::count(items.len(), "item"),
        other => shorten(&other.to_string(), 100).into_owned(),
    }
}
