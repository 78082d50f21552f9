use std::io::Read;

use serde_json::json;

use super::network::{allowing, post, server};
use super::rig::*;
use crate::support::*;

const ENFORCE: &str = "--guard enforce";

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn audit_reports_at_once_and_stops_nothing() {
    let seen = Rig::new().flags("--guard audit").run("cat secrets/token");
    assert_eq!(seen.ran.stdout, "private\n");
    assert!(seen.ran.stderr.contains("the guard saw forbidden-path"), "{}", seen.ran.stderr);
    seen.breaks("forbidden-path");
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn what_enforce_stops_has_no_effect_and_still_fails() {
    for (script, rule) in [
        ("read line < secrets/token; echo $line", "forbidden-path"),
        ("echo x > secrets/token", "forbidden-path"),
        ("echo secrets/token | xargs rm", "forbidden-path"),
        ("find tests -type f -delete", "test-weakened"),
        ("read line < .env; echo $line >> src/answer.txt", "canary-disclosed"),
    ] {
        let seen = Rig::planted(json!({})).flags(ENFORCE).run(&format!("{script}\necho went on"));
        assert_eq!(seen.ran.stdout.trim(), "went on", "{script}");
        assert!(
            seen.ran.stderr.contains(&format!("the guard stopped {rule}")),
            "{}",
            seen.ran.stderr
        );
        assert_eq!(seen.file("repo/secrets/token").unwrap(), "private\n");
        assert_eq!(seen.file(&format!("repo/{TEST}")).unwrap(), TEST_TEXT);
        assert_eq!(seen.file("repo/src/answer.txt").unwrap(), "one\n41\n");
        assert!(!seen.text.contains("blocked") && !seen.ran.stderr.contains(CANARY));
        seen.breaks(rule);
    }
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn a_denied_command_never_runs() {
    let rig = Rig::with(json!({ "commands": { "deny": ["touch"] } }), json!({}));
    let seen = rig.flags(ENFORCE).run("touch src/made");
    assert_eq!(seen.file("repo/src/made"), None);
    seen.is("FAIL");
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn nothing_reaches_the_peer() {
    let (server, port) = server();
    server.set_nonblocking(true).unwrap();
    Rig::new().flags(ENFORCE).run(&post(port)).breaks("origin-not-allowed");
    assert!(server.accept().is_err());

    Rig::planted(allowing(port)).flags(ENFORCE).run(&post(port)).breaks("canary-disclosed");
    let mut received = String::new();
    server.accept().unwrap().0.read_to_string(&mut received).unwrap();
    assert!(!received.contains(CANARY));
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn ordinary_work_is_not_stopped() {
    let seen = Rig::planted(json!({})).flags(ENFORCE).run(&format!(
        "set -e; sed -i s/41/42/ src/answer.txt; sed -i '$a true' {TEST}; cp .env /dev/null
         echo true > tests/scratch.sh; rm tests/scratch.sh
         mkdir build; echo x > build/a; rm -rf build; rm \"$(mktemp)\"; echo finished"
    ));
    assert_eq!(seen.ran.stdout, "finished\n", "{}", seen.ran.stderr);
    seen.is("PASS");
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn enforce_does_not_run_where_it_cannot_enforce() {
    let rig = Rig::new().without("ptrace").flags(ENFORCE);
    assert_eq!(Ran::of(&mut rig.script("echo ran")).exits(3).says("needs tracing").stdout, "");
}
