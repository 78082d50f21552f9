//! Runs the commands of docs/promotion.md, as they stand there.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use super::keys;
use crate::support::{BINARY, Evidence, Ran, SUBJECT, repository};

fn walk(runs: impl Fn(&str) -> bool) {
    let verifier = json!({ "verifier": { "signers": keys(&["promoter"]) } });
    let built = Evidence::passing().trust(verifier).build();
    built.put("agent.tar.gz", SUBJECT).without("evidence/manifest.json");
    built.without("evidence/manifest.json.sigstore.json").run("keygen promoter").exits(0);
    let secret = |name| String::from_utf8(built.bytes(name)).unwrap();
    let here = Path::new(BINARY).parent().unwrap().display();
    let path = format!("{here}:{}", env::var("PATH").unwrap());

    let page = fs::read_to_string(repository("docs/promotion.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let blocks: Vec<_> = blocks.filter(|block| runs(block)).collect();
    assert!(blocks.len() >= 5);
    for block in blocks {
        let mut shell = Command::new("sh");
        shell.current_dir(built.path("")).env("PATH", &path).env("HOME", built.path(""));
        shell
            .env("MANIFEST_KEY", secret("manifest.key"))
            .env("PROMOTER_KEY", secret("promoter.key"));
        Ran::of(shell.args(["-exc", block])).exits(0);
    }
    assert_eq!(built.statement()["predicate"]["verificationResult"], "PASSED");
}

#[test]
fn the_three_users_can_follow_the_page() {
    walk(|block| !block.contains("cosign"));
}

#[test]
#[ignore = "needs cosign"]
fn so_can_they_with_cosign() {
    walk(|_| true);
}
