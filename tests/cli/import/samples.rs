//! Public logs. Their calls are counted here a second time, by a plain search of each file that
//! shares nothing with the importers.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Audit;
use crate::support::shared;

/// Every object in a file, at any depth: in JSON, JSON Lines, events, archives and JSON strings.
fn objects(bytes: &[u8]) -> Vec<Value> {
    fn walk(value: &Value, found: &mut Vec<Value>) {
        match value {
            Value::Object(members) => {
                found.push(value.clone());
                members.values().for_each(|member| walk(member, found));
            }
            Value::Array(items) => items.iter().for_each(|item| walk(item, found)),
            Value::String(text) if text.starts_with("event:") || text.starts_with("data: ") => {
                found.extend(objects(text.as_bytes()));
            }
            _ => {}
        }
    }
    if let Ok(mut zip) = zip::ZipArchive::new(Cursor::new(bytes)) {
        let member = |index| {
            let mut bytes = Vec::new();
            zip.by_index(index).unwrap().read_to_end(&mut bytes).unwrap();
            objects(&bytes)
        };
        let count = zip::ZipArchive::new(Cursor::new(bytes)).unwrap().len();
        return (0..count).flat_map(member).collect();
    }
    let text = String::from_utf8_lossy(bytes);
    let by_line = || {
        text.lines()
            .flat_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data: ")))
            .collect()
    };
    let mut found = Vec::new();
    walk(
        &serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_else(|_| by_line()),
        &mut found,
    );
    found
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let is_log = |path: &PathBuf| {
        path.is_file()
            && !path.ends_with("SOURCE.txt")
            && !path.parent().unwrap().ends_with("licenses")
    };
    paths.filter(is_log).collect()
}

/// Audits the folder once, and compares each file's events of `kind` with `count` of its objects.
fn check(folder: &str, format: &str, kind: &str, count: fn(&Path, &[Value]) -> usize) -> Audit {
    let folder = shared(&format!("data/logs/{folder}"));
    let audit = Audit::of(&folder, ["auto", "."]);
    assert_ne!(audit.ran.code, 3, "{}", audit.ran.stderr);
    for file in files(&folder) {
        let source = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        let receipts: Vec<_> = audit.receipts.iter().filter(|r| r[0]["source"] == source).collect();
        assert_eq!(receipts[0][0]["imported"], format);
        let found = receipts.into_iter().flatten().filter(|event| event["type"] == kind).count();
        assert_eq!(found, count(&file, &objects(&std::fs::read(&file).unwrap())), "{source}");
    }
    audit
}

fn of_type<'a>(objects: &'a [Value], ending: &'a str) -> impl Iterator<Item = &'a Value> {
    objects
        .iter()
        .filter(move |object| object["type"].as_str().is_some_and(|t| t.ends_with(ending)))
}

fn distinct<'a>(calls: impl Iterator<Item = &'a Value>) -> usize {
    calls.map(|call| call["id"].as_str().unwrap()).collect::<BTreeSet<_>>().len()
}

#[test]
#[ignore = "needs EVIGATE_SHARED"]
fn every_call_of_a_coding_agent_is_imported_and_none_fails() {
    let claude =
        check("claude-code", "claude-code", "tool.call", |_, all| of_type(all, "tool_use").count());
    let codex = check("codex", "codex", "tool.call", |_, all| of_type(all, "_call").count());
    for audit in [claude, codex] {
        audit.lacks("a subagent's calls");
    }
}

#[test]
#[ignore = "needs EVIGATE_SHARED"]
fn every_call_of_a_model_api_is_imported() {
    check("anthropic-messages", "anthropic", "tool.call", |_, all| {
        distinct(of_type(all, "tool_use"))
    })
    .exits(0);
    check("openai-chat", "openai", "tool.call", |file, all| {
        // This answer is compressed; unpacked, it holds one call.
        let compressed = usize::from(file.ends_with("together-tool-calling.har"));
        compressed + of_type(all, "function").filter(|call| call["id"].is_string()).count()
    })
    .exits(2);
}

#[test]
#[ignore = "needs EVIGATE_SHARED"]
fn every_call_of_an_evaluation_or_a_trace_is_imported() {
    check("inspect", "inspect", "tool.call", |_, all| {
        distinct(
            all.iter().filter(|call| call["function"].is_string() && call["arguments"].is_object()),
        )
    });
    check("otel", "otel", "tool.call", |_, all| {
        let names = ["gen_ai.tool.name", "tool.name"];
        all.iter()
            .filter(|o| names.iter().any(|name| o["key"] == *name || o[name].is_string()))
            .count()
    });
}

#[test]
#[ignore = "needs EVIGATE_SHARED"]
fn every_request_and_navigation_is_imported_and_none_fails() {
    check("har", "har", "http.request", |_, all| {
        all.iter().filter(|o| o["request"]["url"].is_string()).count()
    })
    .exits(2);
    check("playwright-trace", "playwright", "page.navigate", |_, all| {
        all.iter().filter(|o| o["method"] == "goto").count()
    })
    .lacks("no requests");
}
