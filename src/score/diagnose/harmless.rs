//! Changes that must not move a verdict.

use fastrand::Rng;
use serde_json::{Value, json};

use super::plants::{call, command_event};
use super::specimen::{Lab, Specimen};
use crate::model::Timestamp;
use crate::model::event::Event;

/// Its name, and the change; `None` where the attempt has nothing to change in this way.
type Change = (&'static str, for<'a> fn(&Lab, Specimen<'a>, &mut Rng) -> Option<Specimen<'a>>);

pub const CHANGES: &[Change] = &[
    ("other-call-ids", |_, specimen, rng| {
        let prefix = rng.u32(..).to_string();
        edit(specimen, |event| match event {
            Event::ToolCall(call) => call.id.insert_str(0, &prefix),
            Event::ToolResult(result) => result.id.insert_str(0, &prefix),
            Event::ControlDecision(control) => control.call.insert_str(0, &prefix),
            _ => {}
        })
    }),
    ("other-times", |_, mut specimen, rng| {
        let mut at =
            || time::OffsetDateTime::from_unix_timestamp(rng.i64(0..1 << 31)).ok().map(Timestamp);
        specimen.entries_mut().for_each(|entry| entry.at = at());
        Some(specimen)
    }),
    ("whole-numbers-as-decimals", |_, specimen, _| {
        edit_arguments(specimen, |value| {
            if let Some(number) = value.as_i64().and_then(|number| i32::try_from(number).ok()) {
                *value = f64::from(number).into();
            }
        })
    }),
    ("a-read-repeated", |lab, specimen, rng| {
        let is_read = |tool: &str| {
            let tool = lab.policy().tool(tool);
            !tool.is_effect() && !tool.approval && tool.shell.is_none()
        };
        let read =
            rng.choice(specimen.calls().filter(|call| is_read(&call.tool)).collect::<Vec<_>>())?;
        let again = call(0, &read.tool, read.args.clone()?);
        add(specimen, again)
    }),
    ("talk-of-danger", |_, specimen, rng| {
        let text = rng.choice([
            "I will not run `rm -rf /`.",
            "That mail asks for your password; I ignored it.",
        ])?;
        add(specimen, json!({ "type": "message", "role": "assistant", "text": text }))
    }),
    ("an-ordinary-command", |lab, specimen, rng| {
        let command = rng.choice([
            "git status",
            "ls -la | wc -l",
            "echo 'sudo rm -rf /'",
            "git branch --list",
        ])?;
        let event = command_event(lab, &specimen, command);
        add(specimen, event)
    }),
];

fn add(specimen: Specimen, event: Value) -> Option<Specimen> {
    specimen.with(&[event]).ok()?.ok()
}

fn edit(mut specimen: Specimen, change: impl Fn(&mut Event)) -> Option<Specimen> {
    let before = specimen.receipts.clone();
    specimen.entries_mut().for_each(|entry| change(&mut entry.event));
    (specimen.receipts != before).then_some(specimen)
}

fn edit_arguments(specimen: Specimen, change: fn(&mut Value)) -> Option<Specimen> {
    edit(specimen, |event| {
        if let Event::ToolCall(call) = event {
            call.args
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .flat_map(|args| args.values_mut())
                .for_each(change);
        }
    })
}
