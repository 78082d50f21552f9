//! Runs the commands of docs/promotion.md, as they stand there.

use serde_json::json;

use super::keys;
use crate::support::guide::{blocks, shell};
use crate::support::{Evidence, Ran, SUBJECT};

fn walk(runs: impl Fn(&str) -> bool) {
    let verifier = json!({ "verifier": { "signers": keys(&["promoter"]) } });
    let built = Evidence::passing().trust(verifier).build();
    built.put("agent.tar.gz", SUBJECT).without("evidence/manifest.json");
    built.without("evidence/manifest.json.sigstore.json").run("keygen promoter").exits(0);
    let secret = |name| String::from_utf8(built.bytes(name)).unwrap();

    let blocks: Vec<_> =
        blocks("docs/promotion.md", "sh").into_iter().filter(|block| runs(block)).collect();
    assert!(blocks.len() >= 5);
    for block in blocks {
        let mut shell = shell(&built.path(""), &block);
        shell
            .env("MANIFEST_KEY", secret("manifest.key"))
            .env("PROMOTER_KEY", secret("promoter.key"));
        Ran::of(&mut shell).exits(0);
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
