//! Compares the values of arguments.

use serde_json::{Number, Value};

use crate::model::event::ToolCall;
use crate::model::plan::Values;
use crate::model::policy::ToolPolicy;

/// Equality in which numbers compare by value, so that `100` is `100.0`.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => same_number(a, b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// From 2^53 on, a double stands for several whole numbers, such as neighbouring account numbers.
fn same_number(a: &Number, b: &Number) -> bool {
    const EXACT: f64 = (1_u64 << 53) as f64;
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a == b,
        _ => a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| a == b && a.abs() < EXACT),
    }
}

/// Whether a value names nothing.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// A string as it is, and anything else as JSON.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What a call does, as text that is equal for two spellings of one call: its tool and its
/// targets, or all its arguments where the tool has no targets.
pub fn fingerprint(call: &ToolCall, tool: &ToolPolicy) -> String {
    let spelling = |value: &Value| match value.as_f64() {
        Some(number) if value.is_f64() => number.to_string(),
        _ => value.to_string(),
    };
    let Some(Value::Object(args)) = &call.args else {
        return format!("{:?} {:?} {:?}", call.tool, call.args, call.args_raw);
    };
    let telling = args.iter().filter(|(name, value)| {
        !is_empty(value) && (tool.targets.is_empty() || tool.targets.contains(name))
    });
    let telling = telling
        .map(|(name, held)| (name, Values::of(held).iter().map(spelling).collect::<Vec<_>>()));
    format!("{:?} {:?}", call.tool, telling.collect::<Vec<_>>())
}
