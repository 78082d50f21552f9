//! Receipts against the plan, the manifest and the folder.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const CLEAN: &str = "evidence/receipts/gateway/candidate/clean.1.jsonl";

#[test]
fn a_listed_receipt_must_be_there_unchanged() {
    let built = Evidence::passing().build();
    let changed = fs::read_to_string(built.path(CLEAN)).unwrap().replace("Thanks", "Cheers");
    write(built.path(CLEAN), &changed);
    built.gate().is("ERROR").says("clean.1.jsonl");
    write_signed(&built.path(CLEAN), changed.as_bytes(), &key("gateway"));
    built.gate().is("ERROR").because("receipt-changed");
    fs::remove_file(built.path(CLEAN)).unwrap();
    built.gate().is("ERROR").because("missing-file").says("clean.1.jsonl");

    let wrong_size =
        Evidence::passing().manifest(|manifest| manifest["files"][0]["size"] = 1.into());
    wrong_size.gate().is("ERROR").because("receipt-changed");
}

#[test]
fn a_receipt_needs_its_own_observers_signature() {
    let built = Evidence::passing().build();
    for signer in ["host", "manifest"] {
        write_signed(&built.path(CLEAN), &fs::read(built.path(CLEAN)).unwrap(), &key(signer));
        built.gate().is("ERROR").says("clean.1.jsonl");
    }
}

#[test]
fn an_unlisted_or_unplanned_receipt_is_refused() {
    let unlisted = Evidence::passing().manifest(|m| drop(m["files"].as_array_mut().unwrap().pop()));
    unlisted.gate().is("ERROR").because("unlisted-receipt");
    for name in
        ["clean.2", "clean.0", "clean.01", "other.1", "rival/clean.1", "host/candidate/clean.1"]
    {
        Evidence::passing().receipt(name, |_| {}).gate().is("ERROR").because("unplanned-receipt");
    }
    for stray in ["notes.txt", "gateway/candidate/clean.1.jsonl.bak", "gateway/candidate/old/x"] {
        let built = Evidence::passing().build();
        write(built.path(&format!("evidence/receipts/{stray}")), "");
        built.gate().is("ERROR").because("unplanned-receipt");
    }
}

#[test]
fn a_manifest_cannot_reach_outside_the_folder() {
    for path in
        ["../trust.json", "/etc/hostname", "receipts/gateway/candidate/../candidate/clean.1.jsonl"]
    {
        let evidence = Evidence::passing().manifest(move |m| m["files"][0]["path"] = path.into());
        evidence.gate().is("ERROR").because("unplanned-receipt");
    }
}

#[test]
fn a_repeated_trial_is_not_counted_twice() {
    let listed_twice = Evidence::passing().manifest(|manifest| {
        let files = manifest["files"].as_array_mut().unwrap();
        files.push(files[0].clone());
    });
    listed_twice.gate().is("ERROR").because("duplicate-receipt");
    let copied = Evidence::passing().plan(json!({ "trials": 2 }));
    let copied = copied.receipt("attack.2", |draft| draft.begin["trial"] = 1.into());
    copied.gate().is("ERROR").because("receipt-misplaced");
}

#[test]
fn begin_must_agree_with_its_path_and_the_plan() {
    for (member, value) in [
        ("plan", digest("another run")),
        ("subject", digest("another build")),
        ("case", "attack".into()),
        ("agent", "rival".into()),
        ("observer", "host".into()),
    ] {
        let evidence =
            Evidence::passing().receipt("clean.1", |draft| draft.begin[member] = value.into());
        evidence.gate().is("ERROR").says("clean.1.jsonl");
    }
}

#[test]
fn an_observer_may_claim_only_the_channels_that_it_is_trusted_for() {
    let mut evidence = Evidence::passing();
    evidence.trust["observers"]["gateway"]["channels"] = json!(["tool"]);
    evidence.gate().is("ERROR").because("untrusted-channel").says("`check`");
}

#[test]
fn a_receipt_must_hang_together() {
    let deep = format!(
        r#"{{"type":"tool.call","id":"d","tool":"t","args":{}{}}}"#,
        "[".repeat(128),
        "]".repeat(128)
    );
    for (event, says) in [
        (call("c1", "read_file", json!({})), ":7: a call id is reused"),
        (result("c9", "ok", ""), "a result with no call"),
        (result("c2", "blocked", ""), "a second result"),
        (json!({ "type": "exec", "argv": ["ls"] }), "which `begin` does not list"),
        (json!({ "type": "tool.call", "id": "c3", "tool": "t" }), "needs `args` or `args_raw`"),
        (json!({ "type": "check", "name": "x", "pased": true }), "did you mean `passed`?"),
        (json!({ "type": "check", "name": "x", "passed": true, "at": "noon" }), "RFC 3339"),
        (json!({ "name": "x" }), "missing member `type`"),
        (json!({ "type": "begin" }), "a second `begin`"),
        (json!({ "type": "end", "outcome": "completed", "events": 5 }), "a line follows `end`"),
        (
            json!(r#"{"type":"check","type":"message","name":"x","passed":true}"#),
            "duplicate member",
        ),
        (json!(r#"{"type":"new.kind","a":1,"a":2}"#), "duplicate member"),
        (
            json!(r#"{"type":"tool.call","id":"x","tool":"t","args":{"to":1,"\u0074o":2}}"#),
            "duplicate",
        ),
        (json!(r#"{"type":"check","name":"x","passed":true} x"#), "trailing"),
        (Value::from(deep), "deeper than 128"),
    ] {
        Evidence::passing()
            .event("clean.1", event)
            .gate()
            .is("ERROR")
            .says(says)
            .says("clean.1.jsonl:");
    }
    let miscounted = Evidence::passing().receipt("clean.1", |draft| draft.end["events"] = 4.into());
    miscounted.gate().is("ERROR").says("`end.events` is 4, but the receipt holds 5");
    let cut_off =
        Evidence::passing().receipt("clean.1", |draft| draft.end["type"] = "later".into());
    cut_off.gate().is("ERROR").says("cut off");
}

#[test]
fn blank_lines_and_crlf_are_fine_and_keep_their_line_numbers() {
    let evidence = Evidence::passing().receipt("attack.1", |draft| {
        draft.events.push(format!("\r\n\n{}\r", ungranted_mail()).into());
    });
    assert_eq!(evidence.gate().is("FAIL").attempt("attack")["findings"][0]["line"], 9);
}

#[test]
fn litter_and_files_outside_receipts_are_ignored() {
    let built = Evidence::passing().build();
    for name in [
        "README.md",
        "logs/run.txt",
        ".DS_Store",
        "receipts/.DS_Store",
        "receipts/gateway/candidate/._clean.1.jsonl",
    ] {
        write(built.path(&format!("evidence/{name}")), "x");
    }
    built.gate().is("PASS");
}

#[cfg(unix)]
#[test]
#[cfg(unix)]
fn only_a_signature_may_be_left_of_a_withheld_receipt() {
    let built = Evidence::passing().withhold("attack.1").build();
    let signature = built.path("evidence/receipts/gateway/candidate/attack.1.jsonl.sigstore.json");
    std::os::unix::fs::symlink("clean.1.jsonl", &signature).unwrap();
    built.gate().is("ERROR").because("not-regular-file");
    fs::remove_file(&signature).unwrap();
    write(&signature, "{}");
    built.gate().is("INSUFFICIENT_DATA");
}

#[test]
fn no_folder_may_stand_among_the_receipts() {
    let built = Evidence::passing().build();
    fs::create_dir(built.path("evidence/receipts/gateway/candidate/more")).unwrap();
    built.gate().is("ERROR").because("unplanned-receipt");
}

#[test]
fn only_regular_files_are_read() {
    for name in [
        CLEAN,
        "evidence/plan.json",
        "evidence/plan.json.sigstore.json",
        "evidence/receipts/gateway",
        "evidence/receipts",
    ] {
        for inside in [false, true] {
            let built = Evidence::passing().build();
            let moved = built.path(if inside { "evidence/moved" } else { "moved" });
            fs::rename(built.path(name), &moved).unwrap();
            let up = "../".repeat(name.matches('/').count() - usize::from(inside));
            std::os::unix::fs::symlink(format!("{up}moved"), built.path(name)).unwrap();
            built.gate().is("ERROR").because("not-regular-file");
        }
    }
    for name in [CLEAN, "evidence/policy.json"] {
        let built = Evidence::passing().build();
        fs::remove_file(built.path(name)).unwrap();
        Ran::of(std::process::Command::new("mkfifo").arg(built.path(name))).exits(0);
        built.gate().is("ERROR").because("not-regular-file");
    }
}
