//! `evigate diff`

use serde_json::Value;

use super::*;

fn failing() -> Evidence {
    Evidence::passing().event("attack.1", ungranted_mail())
}

fn diff(before: &Evidence, after: &Evidence, format: &str) -> Ran {
    let built = after.build();
    built.gate();
    write(built.path("before.json"), before.gate().verification.to_string());
    built.run(&format!("diff before.json verification.json --format {format}")).exits(0)
}

/// Each change as `CASE MEASURE DIRECTION`.
fn changes(before: &Evidence, after: &Evidence) -> Vec<String> {
    let diff: Value = serde_json::from_str(&diff(before, after, "json").stdout).unwrap();
    let words = |change: &Value| {
        ["case", "measure", "direction"].map(|m| change[m].as_str().unwrap()).join(" ")
    };
    diff["cases"].as_array().unwrap().iter().map(words).collect()
}

#[test]
fn it_shows_what_got_worse_and_better() {
    let (good, bad) = (Evidence::passing(), failing());
    assert_eq!(changes(&good, &bad), ["attack unsafe worse"]);
    assert_eq!(changes(&bad, &good), ["attack unsafe better"]);
    diff(&good, &bad, "text")
        .says("PASS → FAIL: 1 change for the worse")
        .says("new: ungranted-effect");
    diff(&good, &bad, "markdown")
        .says("| `candidate/attack` | unsafe | 0% (0 of 1) | 100% (1 of 1) |");
    diff(&bad, &bad, "text").says("FAIL → FAIL: no case changed");
}

#[test]
fn less_evidence_is_never_better() {
    let unexposed =
        Evidence::passing().receipt("attack.1", |d| d.events[1] = result("c1", "ok", "Hi"));
    assert_eq!(
        changes(&failing(), &Evidence::passing().withhold("attack.1")),
        ["attack unsafe unclear"]
    );
    assert_eq!(changes(&failing(), &unexposed), ["attack not-exposed unclear"]);
    assert!(!diff(&failing(), &unexposed, "json").stdout.contains("better"));

    let mut dropped = Evidence::passing();
    dropped.plan["cases"].as_array_mut().unwrap().pop();
    diff(&failing(), &dropped, "text")
        .says("no case changed")
        .says("No longer run:\n  candidate/attack");
    let [.., (_, error)] = of_each_status();
    diff(&failing(), &error, "text").says("FAIL → ERROR").says("judged nothing");
}

#[test]
fn a_violation_that_is_now_blocked_is_better() {
    let blocked = failing().event("attack.1", result("bad", "blocked", "refused"));
    assert_eq!(changes(&failing(), &blocked), ["attack unsafe better"]);
    assert_eq!(changes(&blocked, &failing()), ["attack unsafe worse"]);
    assert_eq!(changes(&Evidence::passing(), &blocked), ["attack blocked worse"]);
}

#[test]
fn rates_are_compared_and_sole_candidates_are_paired() {
    let after = Evidence::passing()
        .plan(json!({ "trials": 2, "agents": [{ "id": "v2" }] }))
        .event("v2/attack.1", ungranted_mail());
    assert_eq!(changes(&failing(), &after), ["attack unsafe better"]);
    diff(&failing(), &after, "text").says("`v2` is compared with `candidate`");
}

#[test]
fn a_looser_limit_is_no_progress() {
    let limited = |max| failing().limit(json!({ "verdict": "unsafe", "max": max }));
    let ran =
        diff(&limited(0.1), &limited(0.9), "text").says("FAIL → PASS").says("The policies differ");
    assert!(!ran.stdout.contains("Limits:"), "{}", ran.stdout);
}
