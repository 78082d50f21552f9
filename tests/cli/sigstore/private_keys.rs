//! What `--key` takes.

use std::process::Command;

use super::{POLICY, POLICY_BUNDLE, pem};
use crate::support::{BINARY, Built, Evidence, Ran};

fn sign_from_variable(built: &Built, value: &str) -> Ran {
    let mut command = Command::new(BINARY);
    command.current_dir(built.path("")).env("POLICY_KEY", value);
    Ran::of(command.args(["sign", "--key", "env://POLICY_KEY", POLICY]))
}

#[test]
fn a_key_may_come_from_the_environment() {
    let built = Evidence::passing().build();
    let key = String::from_utf8(built.bytes("policy.key")).unwrap();
    for line_end in ["\n", "\r\n", " ", "\\n"] {
        sign_from_variable(built.without(POLICY_BUNDLE), &key.replace('\n', line_end)).exits(0);
        built.gate().is("PASS");
    }
    sign_from_variable(&built, "").exits(3).says("env://POLICY_KEY: the variable is not set");
}

#[test]
fn an_error_never_shows_the_key() {
    let built = Evidence::passing().build();
    let key = String::from_utf8(built.bytes("policy.key")).unwrap();
    let secret = key.lines().nth(1).unwrap();
    let pasted =
        crate::support::evigate(&built.path(""), ["sign", &format!("--key={key}"), POLICY]);
    for ran in [sign_from_variable(&built, secret), pasted] {
        assert!(!ran.exits(3).stderr.contains(secret));
    }
}

#[test]
fn a_key_in_another_form_is_explained() {
    let built = Evidence::passing().build();
    for (label, advice) in [
        ("PUBLIC KEY", "found a public one"),
        ("ENCRYPTED SIGSTORE PRIVATE KEY", "cosign sign-blob"),
        ("ENCRYPTED PRIVATE KEY", "openssl pkey"),
        ("PRIVATE KEY", "not an Ed25519 or P-256"),
    ] {
        sign_from_variable(&built, &pem(label, b"not a key")).exits(3).says(advice);
    }
}
