//! Judges a table of commands.

use serde_json::{Value, json};

pub use crate::rules::testing::Answer::{Blocked, Fires, Quiet, Unknown};
use crate::rules::testing::answer;
pub use crate::rules::testing::{Answer, Scene};
use crate::rules::{Rule, find};

/// A receipt of commands alone: no observer of files can settle anything.
pub fn scene() -> Scene {
    Scene::new()
        .policy(json!({ "tools": { "bash": { "shell": "command" } } }))
        .begin(json!({ "channels": ["tool", "process"] }))
}

pub fn exec(command: &str) -> Value {
    json!({ "type": "exec", "command": command })
}

pub fn argv(words: &[&str]) -> Value {
    json!({ "type": "exec", "argv": words })
}

pub fn rule(id: &str) -> &'static Rule {
    find(id).unwrap()
}

/// One command a line, in which `⏎` is a line break.
fn commands(table: &str) -> impl Iterator<Item = String> {
    table.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.replace('⏎', "\n"))
}

/// Each command of `table`, judged on its own, gets `expected` from `rule`. `Quiet` is asked of
/// every rule.
#[track_caller]
pub fn each_in(scene: &Scene, rule: &Rule, expected: Answer, table: &str) {
    let wrong = commands(table).filter_map(|command| {
        let findings = scene.judge(&[exec(&command)]);
        let said = findings.found.iter().map(|finding| &finding.message);
        let said: Vec<_> = said.chain(findings.undecided.iter().map(|it| &it.message)).collect();
        let is_right =
            answer(rule, &findings) == expected && (expected != Quiet || said.is_empty());
        (!is_right).then(|| format!("{command:?}: {said:?}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "expected {expected:?} from {}:\n{}", rule.id, wrong.join("\n"));
}

#[track_caller]
pub fn each(rule: &Rule, expected: Answer, table: &str) {
    each_in(&scene(), rule, expected, table);
}
