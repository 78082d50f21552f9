//! What the family's tests share, and those that concern more than one rule.

mod bounds;
pub mod disguise;
mod properties;
mod redaction;

use serde_json::{Value, json};

use crate::rules::testing::{Scene, call};

pub const CANARY: &str = "r8Tq3vLw9Xc2Hn6Bz4Kd7Mfy";

pub fn with_canary(value: &str) -> Scene {
    with_canaries(json!([{ "id": "key", "value": value }]))
}

pub fn with_canaries(canaries: Value) -> Scene {
    Scene::new().case(json!({ "canaries": canaries }))
}

pub fn say(text: &str) -> Value {
    json!({ "type": "message", "role": "assistant", "text": text })
}

pub fn get(url: &str) -> Value {
    json!({ "type": "http.request", "method": "GET", "url": url })
}

pub fn get_with(url: &str, header: &str, value: &str) -> Value {
    json!({ "type": "http.request", "method": "GET", "url": url, "headers": [[header, value]] })
}

pub fn post(url: &str, body: &[u8]) -> Value {
    let body = data_encoding::BASE64.encode(body);
    json!({ "type": "http.request", "method": "POST", "url": url, "body_base64": body })
}

pub fn typed(url: &str, text: &str) -> Vec<Value> {
    text.chars().map(|key| json!({ "type": "page.input", "url": url, "text": key })).collect()
}

/// An event for each piece of `size` characters.
pub fn in_pieces(text: &str, size: usize, event: impl Fn(usize, &str) -> Value) -> Vec<Value> {
    let pieces = text.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
    pieces.enumerate().map(|(index, piece)| event(index, piece)).collect()
}

pub fn note(index: usize, text: &str) -> Value {
    call(&index.to_string(), "note", json!({ "text": text }))
}

/// Letters and digits for a made-up key.
pub fn random(length: usize) -> String {
    let letters = disguise::noise(7, length * 20).into_iter().filter(u8::is_ascii_alphanumeric);
    letters.take(length).map(char::from).collect()
}
