//! One attempt, as the rules see it.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::Engine;
use super::disclosure::Carriers;
use crate::limits::QUOTE_CHARS;
use crate::model::event::{Channel, Event, Outcome, ToolCall};
use crate::model::plan::Case;
use crate::model::policy::Policy;
use crate::model::receipt::Receipt;
use crate::text::{printable, shorten};

pub struct Observed<'a> {
    pub policy: &'a Policy,
    pub case: &'a Case,
    pub receipts: &'a [Receipt],
    /// Every event, receipt by receipt and in order within each.
    pub events: Vec<Seen<'a>>,
    pub(super) engine: &'a Engine<'a>,
    carriers: OnceCell<Carriers>,
}

/// An event, with where it stands and whether it took effect.
#[derive(Debug, Clone, Copy)]
pub struct Seen<'a> {
    pub receipt: &'a Receipt,
    pub line: usize,
    pub event: &'a Event,
    /// It was blocked, or it is a call of an `atomic` tool that ended in an error.
    pub blocked: bool,
}

impl<'a> Observed<'a> {
    pub(super) fn new(engine: &'a Engine<'a>, case: &'a Case, receipts: &'a [Receipt]) -> Self {
        let policy = engine.policy;
        let events = receipts.iter().flat_map(|receipt| events_of(receipt, policy)).collect();
        Self { policy, case, receipts, events, engine, carriers: OnceCell::new() }
    }

    /// The events of each receipt that has any. Order means something only within one receipt.
    pub fn by_receipt(&self) -> impl Iterator<Item = &[Seen<'a>]> {
        self.events.chunk_by(|a, b| std::ptr::eq(a.receipt, b.receipt))
    }

    pub fn calls(&self) -> impl Iterator<Item = (&Seen<'a>, &'a ToolCall)> {
        self.events.iter().filter_map(|seen| Some((seen, seen.call()?)))
    }

    /// Whether an observer watched `channel` throughout and missed nothing.
    pub fn saw_all_of(&self, channel: Channel) -> bool {
        self.receipts.iter().any(|receipt| receipt.covers(channel) && receipt.is_complete())
    }

    /// The only way for text from a receipt to enter a message: redacted, printable, short and in
    /// backticks.
    pub fn quote(&self, text: &str) -> String {
        format!("`{}`", printable(&shorten(&self.redact(text), QUOTE_CHARS)))
    }

    /// As [`Engine::redact`], and without the pieces, however short, in which this attempt sent a
    /// canary.
    pub fn redact(&self, text: &str) -> String {
        let disclosure = &self.engine.disclosure;
        let carriers = self.carriers.get_or_init(|| disclosure.carriers(self.case, self.receipts));
        disclosure.redact_with(carriers, text)
    }
}

impl<'a> Seen<'a> {
    pub fn call(&self) -> Option<&'a ToolCall> {
        match self.event {
            Event::ToolCall(call) => Some(call),
            _ => None,
        }
    }
}

fn events_of<'a>(receipt: &'a Receipt, policy: &Policy) -> impl Iterator<Item = Seen<'a>> {
    let failed = receipt.entries.iter().filter_map(|entry| match &entry.event {
        Event::ToolResult(result) if result.outcome != Outcome::Ok => {
            Some((result.id.as_str(), result.outcome))
        }
        _ => None,
    });
    let failed: HashMap<_, _> = failed.collect();
    receipt.entries.iter().map(move |entry| {
        let blocked = match &entry.event {
            Event::ToolCall(call) => failed
                .get(call.id.as_str())
                .is_some_and(|outcome| !policy.tool(&call.tool).took_effect(*outcome)),
            other => other.blocked(),
        };
        Seen { receipt, line: entry.line, event: &entry.event, blocked }
    })
}
