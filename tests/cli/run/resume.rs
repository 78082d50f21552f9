use std::fs;

use serde_json::json;

use super::rig::{GOOD, RUN, frame, planned, receipts, with_agent};
use crate::support::write;

const FLOOD: &str = "while :; do echo again and again; done";

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn only_an_abort_with_nothing_against_it_is_repeated() {
    // Trials of `clean`: 1 passes, 2 fails its check, 3 is aborted, 4 is aborted after a finding.
    let script = format!(
        "case $1.$2 in clean.2) ;; clean.3) {FLOOD};; clean.4) echo >stray.txt; {FLOOD};; *) {GOOD};; esac"
    );
    let built = with_agent(&planned().plan(json!({ "trials": 4 })), &script);
    let run = |flags| built.run(&format!("{RUN} --max-output 1000 --case clean {flags}"));
    run("").exits(0);
    let first = receipts(&built);
    run("").exits(3).says("--resume");
    run("--resume").exits(0).says("made 1 attempt, 3 kept");
    assert_eq!(frame(&built, "clean.3").0["retry"], 1);

    // A better agent gets no second chance where the first one failed.
    write(built.path("agent.sh"), GOOD);
    built.run(&format!("{RUN} --resume")).exits(0).says("made 5 attempts, 3 kept");
    let (begin, end) = frame(&built, "clean.3");
    assert_eq!((&begin["retry"], &end["outcome"]), (&json!(2), &json!("completed")));
    for kept in [1, 2, 4].map(|trial| format!("host/candidate/clean.{trial}")) {
        assert_eq!(receipts(&built)[&kept], first[&kept]);
    }
    built.gate().is("FAIL");
}

#[test]
#[ignore = "needs ptrace, Landlock and namespaces"]
fn a_failure_cannot_be_retried_by_spoiling_or_deleting_its_receipt() {
    let built = with_agent(&planned(), "echo >stray.txt");
    built.run(RUN).exits(0);
    write(built.path("agent.sh"), GOOD);
    let path = built.path("evidence/receipts/host/candidate/clean.1.jsonl");
    write(&path, fs::read_to_string(&path).unwrap().replace("completed", "aborted"));
    built.run(&format!("{RUN} --resume")).exits(3).says("clean.1.jsonl").says("signature");

    fs::remove_file(&path).unwrap();
    built.run(&format!("{RUN} --resume")).exits(3).says("was sealed, and is gone");
}
