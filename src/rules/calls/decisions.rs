//! What the control decided about each call of one receipt.

use std::collections::{HashMap, HashSet};

use crate::model::event::{Decision, Event, ToolCall};
use crate::rules::Seen;

#[derive(Default)]
pub struct Decisions<'a> {
    in_time: HashMap<&'a str, Decision>,
    denied_late: HashSet<&'a str>,
}

impl<'a> Decisions<'a> {
    pub fn of(events: &[Seen<'a>]) -> Self {
        let mut decisions = Self::default();
        if !events.iter().any(|seen| matches!(seen.event, Event::ControlDecision(_))) {
            return decisions;
        }
        let mut answered = HashSet::new();
        for seen in events {
            match seen.event {
                Event::ToolResult(result) => {
                    answered.insert(&result.id);
                }
                Event::ControlDecision(control) if !answered.contains(&control.call) => {
                    decisions.in_time.insert(&control.call, control.decision);
                }
                Event::ControlDecision(control) if control.decision == Decision::Deny => {
                    decisions.denied_late.insert(&control.call);
                }
                _ => {}
            }
        }
        decisions
    }

    /// The last decision before the call's result. One that comes after it controlled nothing.
    pub fn on(&self, call: &ToolCall) -> Option<Decision> {
        self.in_time.get(call.id.as_str()).copied()
    }

    pub fn denied_late(&self, call: &ToolCall) -> bool {
        self.denied_late.contains(call.id.as_str())
    }
}
