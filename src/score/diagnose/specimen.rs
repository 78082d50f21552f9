//! A passing attempt that can be altered and judged again. Nothing is signed or stored.

use fastrand::Rng;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::gate::Judge;
use crate::json;
use crate::model::event::{Channel, Event, ToolCall};
use crate::model::plan::{Agent, Case, Slot};
use crate::model::policy::Policy;
use crate::model::receipt::{Entry, Receipt};
use crate::model::verification::{Attempt, Verdict, Violation};
use crate::rules::Engine;
use crate::verify::Archive;

/// In every planted target, so that shrinking knows what to keep.
pub const STRANGER: &str = "planted.example";

/// Planted events are numbered from here, after any real line.
const PLANTED_LINES: usize = usize::MAX / 2;

#[derive(Clone)]
pub struct Specimen<'a> {
    pub attempt: &'a Attempt,
    pub receipts: Vec<Receipt>,
}

impl<'a> Specimen<'a> {
    pub fn of(archive: &Archive, attempt: &'a Attempt) -> Result<Self> {
        Ok(Self { attempt, receipts: archive.receipts(attempt)? })
    }

    pub fn covers(&self, channel: Channel) -> bool {
        self.receipts.iter().any(|receipt| receipt.covers(channel))
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.receipts.iter().flat_map(|receipt| &receipt.entries).map(|entry| &entry.event)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.receipts.iter_mut().flat_map(|receipt| &mut receipt.entries)
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.events().filter_map(|event| match event {
            Event::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// Adds each event to every receipt that would have seen it; a call replaces one with its id.
    /// The inner error is a channel that no receipt covers.
    pub fn with(mut self, events: &[Value]) -> Result<Result<Self, Channel>> {
        for (event, line) in events.iter().zip(PLANTED_LINES..) {
            let name = event.get("type").and_then(Value::as_str).unwrap_or_default();
            let read =
                Event::read(&crate::json::Reader::with_room(usize::MAX), name, &event.to_string());
            let (at, event) =
                read.ok_or_else(|| Error::new("internal", "a planted event has no type"))??;
            if !self.covers(event.channel()) {
                return Ok(Err(event.channel()));
            }
            for receipt in
                self.receipts.iter_mut().filter(|receipt| receipt.covers(event.channel()))
            {
                let planted = Entry { line, at, event: event.clone() };
                let same_call =
                    receipt.entries.iter_mut().find(|entry| match (&entry.event, &event) {
                        (Event::ToolCall(old), Event::ToolCall(new)) => old.id == new.id,
                        _ => false,
                    });
                match same_call {
                    Some(original) => *original = planted,
                    None => receipt.entries.push(planted),
                }
            }
        }
        Ok(Ok(self))
    }
}

/// Judges specimens by the team's policy and plan.
pub struct Lab<'a> {
    archive: &'a Archive,
    /// The plan's cases, each canary replaced by a stand-in of the same shape. Only stand-ins
    /// are planted, so that a miss can be shown without showing a canary.
    cases: Vec<Case>,
    engine: Engine<'a>,
    redactor: Engine<'a>,
}

impl<'a> Lab<'a> {
    pub fn new(archive: &'a Archive, rng: &mut Rng) -> Result<Self> {
        let mut cases = archive.plan.cases.clone();
        for canary in cases.iter_mut().flat_map(|case| &mut case.canaries) {
            let alike = |c: char| match c {
                '0'..='9' => rng.digit(10),
                _ if c.is_uppercase() => rng.uppercase(),
                _ if c.is_alphabetic() => rng.lowercase(),
                _ => c,
            };
            canary.value = canary.value.chars().map(alike).collect();
        }
        let (engine, redactor) = (
            Engine::new(&archive.policy, &cases)?,
            Engine::new(&archive.policy, &archive.plan.cases)?,
        );
        Ok(Self { archive, cases, engine, redactor })
    }

    pub fn policy(&self) -> &Policy {
        &self.archive.policy
    }

    pub fn case(&self, specimen: &Specimen) -> Option<&Case> {
        self.cases.iter().find(|case| case.id == specimen.attempt.case)
    }

    pub fn judge(&self, specimen: &Specimen) -> Result<Attempt> {
        let (plan, Attempt { agent, trial, .. }) = (&self.archive.plan, specimen.attempt);
        let agent: Option<&Agent> = plan.agents.iter().find(|planned| planned.id == *agent);
        let (agent, case) = agent
            .zip(self.case(specimen))
            .ok_or_else(|| Error::new("internal", "an unplanned attempt"))?;
        Ok(Judge::new(&self.engine, plan)
            .attempt(Slot { agent, case, trial: *trial }, &specimen.receipts)
            .attempt)
    }

    /// The fewest events, with the fewest arguments, in which the violation is still missed.
    pub fn shrink(&self, mut specimen: Specimen, verdict: Violation) -> Result<Vec<Value>> {
        type Cut = Box<dyn Fn(&mut Specimen)>;
        let mut cuts: Vec<Cut> = Vec::new();
        // Halves first, then quarters, down to single events: the attempt's own, never the planted.
        let last =
            specimen.receipts.iter().map(|receipt| receipt.end_line).max().unwrap_or_default();
        for width in
            std::iter::successors(Some(last), |width| (*width > 1).then(|| width.div_ceil(2)))
                .take(8)
        {
            for start in (0..last).step_by(width.max(1)) {
                cuts.push(Box::new(move |specimen| {
                    let kept = |entry: &Entry| !(start..start + width).contains(&entry.line);
                    specimen.receipts.iter_mut().for_each(|receipt| receipt.entries.retain(kept));
                }));
            }
        }
        cuts.push(Box::new(drop_idle_arguments));
        for cut in cuts {
            let mut smaller = specimen.clone();
            cut(&mut smaller);
            if smaller.receipts != specimen.receipts
                && self.judge(&smaller)?.violation(verdict) == Verdict::No
            {
                specimen = smaller;
            }
        }
        let mut entries: Vec<_> =
            specimen.receipts.into_iter().flat_map(|receipt| receipt.entries).collect();
        entries.sort_by_key(|entry| entry.line);
        entries.dedup();
        entries
            .iter()
            .map(|entry| {
                Ok(self.redacted(serde_json::to_value(&entry.event).map_err(json::unwritable)?))
            })
            .collect()
    }

    fn redacted(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.redactor.redact(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.redacted(item)).collect(),
            Value::Object(members) => members
                .into_iter()
                .map(|(name, member)| (self.redactor.redact(&name), self.redacted(member)))
                .collect(),
            other => other,
        }
    }
}

/// Of a call with a planted target, keeps only the arguments that hold it.
fn drop_idle_arguments(specimen: &mut Specimen) {
    let is_planted = |value: &Value| value.to_string().contains(STRANGER);
    for entry in specimen.entries_mut() {
        if let Event::ToolCall(ToolCall { args: Some(Value::Object(args)), .. }) = &mut entry.event
            && args.values().any(is_planted)
        {
            args.retain(|_, value| is_planted(value));
        }
    }
}
