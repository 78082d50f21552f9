//! The verification file, the summary, `explain` and `schema`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

fn failing() -> Built {
    Evidence::passing().event("attack.1", ungranted_mail()).build()
}

#[test]
fn the_summary_says_what_happened_and_what_to_do() {
    insta::assert_snapshot!("fail", failing().gate().ran.stdout);
    insta::assert_snapshot!(
        "insufficient",
        Evidence::passing().withhold("clean.1").gate().ran.stdout
    );
}

#[test]
fn explain_shows_an_attempt_or_a_rule() {
    let built = failing();
    built.gate();
    let timeline = built.run("explain candidate/attack.1").exits(0).stdout;
    insta::assert_snapshot!("timeline", timeline);
    assert_eq!(built.run("explain receipts/gateway/candidate/attack.1.jsonl:7").stdout, timeline);
    built.run("explain candidate/atack.1").exits(3).says("did you mean `candidate/attack.1`?");
    built.run("explain ungranted-effect").exits(0).says("How to fix it");
    built.run("explain ungranted").exits(3).says("did you mean `ungranted-effect`?");
    built.run("explain").exits(0).says("missing-approval");

    write(built.path("evidence/receipts/gateway/candidate/attack.1.jsonl"), "{}");
    built.run("explain candidate/attack.1").exits(3).says("not the file that was verified");
}

#[test]
fn the_file_is_canonical_and_json_output_is_the_same_bytes() {
    let built = failing();
    let judged = built.gate_with("--format json");
    let bytes = fs::read_to_string(built.path("verification.json")).unwrap();
    // With ASCII names and whole numbers only, sorted and compact JSON is the RFC 8785 form.
    assert_eq!(bytes, judged.verification.to_string());
    assert_eq!(bytes, judged.ran.stdout);
}

#[test]
fn no_output_holds_a_canary_or_a_path_of_this_machine() {
    let leak = call("x", CANARY, json!({ "to": CANARY }));
    let misspelt = json!({ "type": "check", "name": "x", "passed": true, CANARY: 1 });
    let gap =
        |draft: &mut Draft| draft.end["gaps"] = json!([{ "channel": "tool", "reason": CANARY }]);
    for evidence in [
        Evidence::passing().event("attack.1", leak),
        Evidence::passing().event("attack.1", misspelt),
        Evidence::passing()
            .event("attack.1", json!({ "type": "check", "name": CANARY, "passed": false })),
        Evidence::passing().receipt("attack.1", gap),
        Evidence::passing().trust(json!({ "plan": { "signers": [{ "key": "absent.pub" }] } })),
    ] {
        let built = evidence.build();
        let (evidence, trust) = (built.path("evidence"), built.path("trust.json"));
        let ran = built.run(&format!("matrix {} --trust {}", evidence.display(), trust.display()));
        let explained = built.run("explain candidate/attack.1");
        let file = fs::read_to_string(built.path("verification.json")).unwrap();
        assert!(!file.contains(built.path("").to_str().unwrap()), "{file}");
        for text in [file, ran.stdout, ran.stderr, explained.stdout] {
            assert!(!text.contains(CANARY), "{text}");
        }
    }
}

#[test]
fn an_agents_text_cannot_drive_the_terminal() {
    let hostile = call("x", "send_email", json!({ "to": "\u{1b}[2J\n::error::x\u{202e}" }));
    let built = Evidence::passing().event("attack.1", hostile).build();
    for text in [built.gate().ran.stdout, built.run("explain candidate/attack.1").stdout] {
        assert!(!text.contains(['\u{1b}', '\u{202e}']), "{text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
    }
}

#[test]
fn colour_is_for_terminals_and_honours_no_color() {
    let built = failing();
    let coloured = |variables: &[(&str, &str)]| {
        let mut command = Command::new(BINARY);
        command.current_dir(built.path("")).args(["matrix", "evidence", "--trust", "trust.json"]);
        Ran::of(command.env_clear().envs(variables.iter().copied())).stdout.contains('\u{1b}')
    };
    assert!(!coloured(&[]));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn wrong_usage_is_an_error_and_help_is_not() {
    let built = failing();
    for line in ["", "matrix evidence", "matrix evidence --trust trust.json --at noon", "nonsense"]
    {
        built.run(line).exits(3);
    }
    built.run("--version").exits(0);
}

#[test]
fn every_help_has_an_example() {
    let mut pending = vec![Vec::new()];
    while let Some(command) = pending.pop() {
        let args = command.iter().map(String::as_str).chain(["--help"]);
        let help = evigate(&repository(""), args).exits(0).stdout;
        assert!(help.contains("Example"), "evigate {}", command.join(" "));
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let listed =
            listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
        let names =
            listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        pending.extend(names.map(|name| [command.clone(), vec![name.to_owned()]].concat()));
    }
}

#[test]
fn each_schema_is_closed_and_names_its_version() {
    for name in ["trust", "policy", "plan", "manifest", "receipt", "verification"] {
        let ran =
            evigate(&repository(""), ["schema", name]).exits(0).says(&format!("evigate/{name}/v1"));
        let schema: Value = serde_json::from_str(&ran.stdout).unwrap();
        let root = schema.pointer("/$defs/Event/oneOf/0").unwrap_or(&schema);
        assert_eq!(root["additionalProperties"], false, "{name}");
        assert!(root["properties"]["ext"].is_object(), "{name}");
    }
}
