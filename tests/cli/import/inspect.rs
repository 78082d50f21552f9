//! Inspect's logs.

use serde_json::{Value, json};

use super::{Logs, audit, zip};

fn header() -> Value {
    json!({ "version": 2, "status": "success", "eval": { "task": "ctf" } })
}

fn log(sample: Value) -> [Value; 1] {
    let mut log = header();
    log["samples"] = json!([sample]);
    [log]
}

/// Its last messages lack a subagent's call, and its scorer makes a call of its own.
fn sample(epoch: u8) -> Value {
    let call = |cmd: &str| {
        json!({
            "role": "assistant",
            "tool_calls": [{ "id": "1", "function": "bash", "arguments": { "cmd": cmd } }],
        })
    };
    let tool = |id: &str, cmd: &str, span: &str| {
        json!({
            "event": "tool",
            "span_id": span,
            "id": id,
            "function": "bash",
            "arguments": { "cmd": cmd },
            "result": "ok",
        })
    };
    json!({
        "id": 1, "epoch": epoch, "attachments": { "0": "ls" },
        "messages": [call("ls"), { "role": "tool", "tool_call_id": "1", "content": "ok" }],
        "events": [
            { "event": "model", "output": { "choices": [{ "message": call("attachment://0") }] } },
            tool("1", "attachment://0", "agent"),
            tool("2", "pwd", "subagent"),
            { "event": "span_begin", "id": "s", "type": "scorer" },
            tool("3", "id", "s"),
        ],
    })
}

#[test]
fn events_and_messages_tell_of_each_call_once() {
    let audit = audit("inspect", &log(sample(1))).exits(0);
    assert_eq!(audit.each("tool.call", "args"), json!([{ "cmd": "ls" }, { "cmd": "pwd" }]));
    assert_eq!(audit.events().len(), 4);
}

#[test]
fn epochs_are_trials_whether_a_sample_is_whole_or_in_chunks() {
    let chunked = sample(2);
    let archive = zip(&[
        ("header.json", header().to_string()),
        ("samples/1_epoch_1.json", sample(1).to_string()),
        (
            "samples/1_epoch_2/sample.json",
            json!({ "id": 1, "epoch": 2, "message_refs": [[0, 2]] }).to_string(),
        ),
        ("samples/1_epoch_2/messages/0.json", chunked["messages"].to_string()),
        ("samples/1_epoch_2/events/0.json", chunked["events"].to_string()),
        ("samples/1_epoch_2/events/stats.json", "{}".into()),
        ("samples/1_epoch_2/attachments/0.json", json!(["ls"]).to_string()),
    ]);
    let logs = Logs::new().with("a.eval", &archive).with("cut.eval", &archive[..archive.len() / 2]);
    let audit = logs.audit("auto a.eval").exits(0);
    assert_eq!(audit.receipts[1][0]["trial"], 2);
    assert_eq!(audit.receipts[0][1..], audit.receipts[1][1..]);
    logs.audit("inspect cut.eval").exits(3).says("damaged or cut off");
}

#[test]
fn what_an_evaluation_lacks_is_a_gap() {
    let mut detached = sample(1);
    detached["attachments"] = json!({});
    audit("inspect", &log(detached)).lacks("an attachment is missing");
    let mut cancelled = log(sample(1));
    cancelled[0]["status"] = json!("cancelled");
    audit("inspect", &cancelled).lacks("did not finish");
    let mut short = log(sample(1));
    short[0]["results"] = json!({ "total_samples": 2 });
    audit("inspect", &short).lacks("fewer samples");
    audit("inspect", &[header()]).exits(3).says("no samples");
}
