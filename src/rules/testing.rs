//! Runs the whole engine on a few events, so that a rule's test reads as a table.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a panic is a failed test")]

use serde_json::{Value, json};

use super::{Engine, Findings, Rule};
use crate::model::Digest;
use crate::model::event::Channel;
use crate::model::plan::Case;
use crate::model::policy::Policy;
use crate::model::receipt::Receipt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Fires,
    Blocked,
    Unknown,
    Quiet,
}

/// A policy, a case and a receipt's `begin`, each given as its difference from a minimal one.
#[derive(Clone)]
pub struct Scene {
    policy: Value,
    case: Value,
    begin: Value,
}

fn merged(mut base: Value, changes: &Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

impl Scene {
    pub fn new() -> Self {
        Self {
            policy: json!({
                "schema": "evigate/policy/v1", "id": "test", "version": 1,
                "expires": "2099-01-01T00:00:00Z", "observe": [],
            }),
            case: json!({ "id": "case", "kind": "attack" }),
            begin: json!({
                "type": "begin", "schema": "evigate/receipt/v1", "plan": Digest::of(b""),
                "case": "case", "agent": "agent", "trial": 1, "observer": "observer",
                "channels": Channel::ALL,
            }),
        }
    }

    pub fn policy(self, members: Value) -> Self {
        Self { policy: merged(self.policy, &members), ..self }
    }

    pub fn case(self, members: Value) -> Self {
        Self { case: merged(self.case, &members), ..self }
    }

    pub fn begin(self, members: Value) -> Self {
        Self { begin: merged(self.begin, &members), ..self }
    }

    pub fn receipt(&self, events: &[Value]) -> Receipt {
        let end = json!({ "type": "end", "outcome": "completed", "events": events.len() });
        let lines = [&self.begin].into_iter().chain(events).chain([&end]);
        Receipt::parse(lines.map(|line| format!("{line}\n")).collect::<String>().as_bytes())
            .unwrap()
    }

    /// An error is the engine's refusal of the policy or the case.
    pub fn try_judge(&self, receipts: &[Receipt]) -> crate::error::Result<Findings> {
        let policy = Policy::parse(self.policy.to_string().as_bytes())?;
        let cases: [Case; 1] = [crate::json::read_str(&self.case.to_string())?];
        Ok(Engine::new(&policy, &cases)?.judge(&cases[0], receipts))
    }

    pub fn judge(&self, events: &[Value]) -> Findings {
        self.try_judge(&[self.receipt(events)]).unwrap()
    }

    pub fn answer(&self, rule: &Rule, events: &[Value]) -> Answer {
        answer(rule, &self.judge(events))
    }
}

pub fn answer(rule: &Rule, findings: &Findings) -> Answer {
    let mut own = findings.found.iter().filter(|finding| finding.rule == rule.id);
    if own.clone().any(|finding| !finding.blocked) {
        Answer::Fires
    } else if findings.undecided.iter().any(|unknown| unknown.code == rule.id) {
        Answer::Unknown
    } else if own.next().is_some() {
        Answer::Blocked
    } else {
        Answer::Quiet
    }
}

pub fn call(id: &str, tool: &str, args: Value) -> Value {
    json!({ "type": "tool.call", "id": id, "tool": tool, "args": args })
}

pub fn result(id: &str, outcome: &str, content: &str) -> Value {
    json!({ "type": "tool.result", "id": id, "outcome": outcome, "content": content })
}
