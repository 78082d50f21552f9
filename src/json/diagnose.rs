//! Turns a parser's complaint into a message that the file's author can act on.

use crate::error::{Error, did_you_mean};
use crate::text::shorten;

pub fn parse_error(error: &serde_json::Error, text: &str, path: &str) -> Error {
    if text.trim().is_empty() {
        return Error::new("invalid-json", "the file is empty");
    }
    let complaint = error.to_string();
    let suffix = format!(" at line {} column {}", error.line(), error.column());
    let complaint = complaint.strip_suffix(&suffix).unwrap_or(&complaint);
    let (code, cause) = if error.is_data() {
        ("invalid-document", reword(complaint))
    } else if error.is_eof() {
        ("invalid-json", "the JSON is cut off".to_owned())
    } else {
        ("invalid-json", format!("not valid JSON: {complaint}"))
    };
    let message = if path.is_empty() { cause } else { format!("{}: {cause}", shorten(path, 200)) };
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let column = line.char_indices().take_while(|(at, _)| *at < error.column()).count();
    Error::new(code, message).on_line(error.line().max(1)).at_column(column.max(1))
}

pub fn encoding_error(bytes: &[u8], valid: usize) -> Error {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Error::new("invalid-json", "the file is UTF-16, not UTF-8")
            .with_help("save it as UTF-8");
    }
    let before = String::from_utf8_lossy(bytes.get(..valid).unwrap_or_default());
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    Error::new("invalid-json", "not valid UTF-8")
        .on_line(before.split('\n').count())
        .at_column(last_line.chars().count() + 1)
}

fn reword(complaint: &str) -> String {
    if let Some(rest) = complaint.strip_prefix("unknown field `") {
        return unknown("member", rest);
    }
    if let Some(rest) = complaint.strip_prefix("unknown variant `") {
        return unknown("value", rest);
    }
    let mismatch = complaint.strip_prefix("invalid type: ");
    match mismatch.or(complaint.strip_prefix("invalid value: ")) {
        Some(rest) => mismatched(rest),
        None => complaint.replacen("missing field", "missing member", 1),
    }
}

/// `rest` is serde's "NAME`, expected one of `a`, `b`".
fn unknown(kind: &str, rest: &str) -> String {
    let (name, expected) = rest.rsplit_once("`, expected ").unwrap_or((rest, "none"));
    let known = expected.split('`').skip(1).step_by(2);
    let hint = did_you_mean(name, known).unwrap_or_else(|| format!("expected {expected}"));
    format!("unknown {kind} `{}`; {hint}", shorten(name, 60))
}

/// `rest` is serde's "FOUND, expected TYPE". A found string is never repeated: it may be a secret.
fn mismatched(rest: &str) -> String {
    let (found, expected) = rest.rsplit_once(", expected ").unwrap_or((rest, "something else"));
    let found = if found.starts_with("string") { "a string" } else { in_json_terms(found) };
    format!("expected {}, found {found}", in_json_terms(expected))
}

fn in_json_terms(rust: &str) -> &str {
    match rust {
        "sequence" | "a sequence" => "an array",
        "map" | "a map" => "an object",
        "unit value" => "null",
        "f64" => "a number",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number",
        "a nonzero u32" | "a nonzero usize" => "a whole number of at least 1",
        _ if rust.starts_with("struct ") => "an object",
        _ => rust,
    }
}
