//! An attempt's events in order, with the path from source to effect marked.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::verification::{Attempt, StepKind};
use crate::report::outcome::Effect;
use crate::verify::timeline::Moment;

/// A timeline of up to this many events is shown whole.
const WHOLE: usize = 40;

/// In a longer one, this many events are shown on each side of a marked one, and at each end.
const CONTEXT: usize = 2;

pub enum Line {
    /// The following events are from this receipt.
    Receipt(String),
    Event(Event),
    /// This many events are left out.
    Gap(usize),
}

pub struct Event {
    pub moment: Moment,
    pub marks: BTreeSet<Mark>,
    /// It comes after the first marked event, and not after the last.
    pub on_path: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Step(StepKind),
    Finding(Effect, String),
}

pub fn lines(attempt: &Attempt, moments: Vec<Moment>) -> Vec<Line> {
    let events = marked(attempt, moments);
    let total = events.len();
    let landmarks = events.iter().enumerate().filter(|(_, event)| !event.marks.is_empty());
    let landmarks: BTreeSet<_> = landmarks.map(|(index, _)| index).chain([0, total]).collect();
    let mut lines = Vec::new();
    let mut receipt = String::new();
    for (index, event) in events.into_iter().enumerate() {
        if event.moment.receipt != receipt {
            receipt.clone_from(&event.moment.receipt);
            lines.push(Line::Receipt(receipt.clone()));
        }
        let near =
            landmarks.range(index.saturating_sub(CONTEXT)..=index + CONTEXT).next().is_some();
        match lines.last_mut() {
            _ if near || total <= WHOLE => lines.push(Line::Event(event)),
            Some(Line::Gap(events)) => *events += 1,
            _ => lines.push(Line::Gap(1)),
        }
    }
    lines
}

fn marked(attempt: &Attempt, moments: Vec<Moment>) -> Vec<Event> {
    let mut marks = BTreeMap::<_, BTreeSet<_>>::new();
    for finding in &attempt.findings {
        let mark = Mark::Finding(Effect::of(finding), finding.rule.clone());
        marks.entry((finding.receipt.clone(), finding.line)).or_default().insert(mark);
        for step in &finding.flow {
            marks
                .entry((step.receipt.clone(), step.line))
                .or_default()
                .insert(Mark::Step(step.step));
        }
    }
    let events = moments.into_iter().map(|moment| {
        let marks = marks.remove(&(moment.receipt.clone(), moment.line)).unwrap_or_default();
        Event { moment, marks, on_path: false }
    });
    let mut events: Vec<_> = events.collect();
    let is_step = |event: &Event| matches!(event.marks.first(), Some(Mark::Step(_)));
    if let Some((first, last)) =
        events.iter().position(is_step).zip(events.iter().rposition(is_step))
    {
        events.iter_mut().take(last + 1).skip(first + 1).for_each(|event| event.on_path = true);
    }
    events
}

impl Event {
    /// The style of its row: that of its gravest finding, or else of its step.
    pub fn class(&self) -> &'static str {
        let finding = self.marks.iter().find(|mark| matches!(mark, Mark::Finding(..)));
        finding.or(self.marks.first()).map_or("plain", Mark::class)
    }
}

impl Mark {
    pub fn class(&self) -> &'static str {
        match self {
            Self::Step(step) => step.as_str(),
            Self::Finding(effect, _) => effect.as_str(),
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Step(step) => step.as_str().replace('-', " "),
            Self::Finding(effect, rule) => format!("{rule}{}", effect.suffix()),
        }
    }
}
