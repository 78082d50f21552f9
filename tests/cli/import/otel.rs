//! OpenTelemetry spans.

use serde_json::{Value, json};

use super::audit;
use crate::support::merge;

/// Spans start in the order of their numbers.
fn span(number: u64, attributes: Value) -> Value {
    let start = 1_800_000_000_000_000_000 + number * 1000;
    json!({
        "trace_id": "t",
        "span_id": number.to_string(),
        "start_time": start,
        "end_time": start + 500,
        "attributes": attributes,
    })
}

fn tool(number: u64, more: Value) -> Value {
    let mut attributes =
        json!({ "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get" });
    merge(&mut attributes, more);
    span(number, attributes)
}

fn answer(number: u64, id: &str) -> Value {
    let call = json!({ "type": "tool_call", "id": id, "name": "get", "arguments": { "id": id } });
    let messages = json!([{ "role": "assistant", "parts": [call] }]).to_string();
    span(number, json!({ "gen_ai.operation.name": "chat", "gen_ai.output.messages": messages }))
}

#[test]
fn every_envelope_and_convention_gives_the_same_call() {
    let pairs = |wrap: fn(&str) -> Value| {
        let pairs = [
            ("openinference.span.kind", "TOOL"),
            ("tool.name", "get"),
            ("input.value", "{\"n\":1}"),
        ];
        json!(pairs.map(|(key, value)| json!({ "key": key, "value": wrap(value) })))
    };
    let otlp = json!({ "spanId": "1", "attributes": pairs(|text| json!({ "stringValue": text })), "status": { "code": 2 } });
    let mut tags = pairs(|text| json!(text));
    tags.as_array_mut().unwrap().push(json!({ "key": "error", "value": true }));
    let mut flat = tool(1, json!({ "gen_ai.tool.call.arguments": "{\"n\":1}" }));
    flat["status"] = json!({ "status_code": "ERROR" });
    for log in [
        json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": [otlp] }] }] }),
        json!({ "data": [{ "spans": [{ "spanID": "1", "tags": tags }] }] }),
        json!([flat, flat]),
    ] {
        let audit = audit("otel", &[log]).exits(0);
        assert_eq!(audit.each("tool.call", "args"), json!([{ "n": 1 }]));
        assert_eq!(audit.each("tool.result", "outcome"), json!(["error"]));
    }
}

#[test]
fn a_models_answer_fills_in_for_spans_and_doubles_none() {
    let mut inner = tool(4, json!({}));
    inner["parent_span_id"] = json!("3");
    let spans = [answer(1, "a"), answer(2, "a"), tool(3, json!({})), inner, answer(5, "b")];
    let audit = audit("otel", &spans).exits(0);
    assert_eq!(audit.each("tool.call", "args"), json!([{ "id": "a" }, { "id": "b" }]));
}

#[test]
fn messages_in_numbered_attributes_are_read() {
    let model = span(
        1,
        json!({
            "openinference.span.kind": "LLM",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": "go",
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "get",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": "{}",
        }),
    );
    let audit = audit("otel", &[model]).exits(0);
    assert_eq!(audit.each("message", "text"), json!(["go"]));
    assert_eq!(audit.each("tool.call", "tool"), json!(["get"]));
}

#[test]
fn content_that_was_not_captured_is_a_gap() {
    for (attributes, reason) in [
        (json!({}), "not captured"),
        (json!({ "input.value": "__REDACTED__" }), "not captured"),
        (
            json!({
                "gcp.vertex.agent.tool_call_args": "{}",
                "gcp.vertex.agent.tool_response": "{}",
            }),
            "not captured",
        ),
        (json!({ "gen_ai.tool.call.arguments": "{\"n\": \"lo" }), "cut off"),
    ] {
        audit("otel", &[tool(1, attributes)]).lacks(reason);
    }
    audit("otel", &[span(1, json!({ "gen_ai.operation.name": "chat" }))]).lacks("was captured");
    audit("otel", &[span(1, json!({ "tool_name": "get" }))]).lacks("not captured");
    audit("otel", &[span(1, json!({ "http.method": "GET" }))]).exits(3).says("no GenAI");
}
