//! The Sigstore project's conformance cases, and what cosign 2 and 3 wrote.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::authority::older_form;
use super::{base64, pem, unbase64};
use crate::support::{Ran, digest, evigate, evigate_line, read_json, shared, write};

const BEACON: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon\
    /.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";
const GITHUB: &str = "https://token.actions.githubusercontent.com";

fn verify(case: &Path, bundle: &str, signed: &str) -> Ran {
    let text = |name, usual: &str| fs::read_to_string(case.join(name)).unwrap_or(usual.into());
    let (identity, issuer) = (text("identity", BEACON), text("issuer", GITHUB));
    let mut args = vec!["verify-bundle", "--bundle", bundle, signed];
    if case.join("key.pub").exists() {
        args.extend(["--key", "key.pub"]);
    } else {
        args.extend(["--certificate-identity", identity.trim()]);
        args.extend(["--certificate-oidc-issuer", issuer.trim()]);
    }
    if case.join("trusted_root.json").exists() {
        args.extend(["--trusted-root", "trusted_root.json"]);
    }
    evigate(case, args)
}

#[test]
#[ignore = "needs the public test data"]
fn every_conformance_case_gives_the_right_answer() {
    let entries = fs::read_dir(shared("data/sigstore/conformance")).unwrap();
    let cases: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|p| p.is_dir()).collect();
    assert_eq!(cases.len(), 70);
    for case in cases {
        let file = if case.join("artifact").exists() { "artifact" } else { "../a.txt" };
        let expected = if case.to_string_lossy().ends_with("_fail") { 3 } else { 0 };
        for signed in [file, &digest(fs::read(case.join(file)).unwrap())] {
            let ran = verify(&case, "bundle.sigstore.json", signed);
            assert_eq!(ran.code, expected, "{case:?} {signed}: {}", ran.stderr);
            assert!(!ran.stderr.contains("hit a bug"), "{case:?}");
        }
    }
}

#[test]
#[ignore = "needs the public test data"]
fn a_public_keyless_signature_holds_in_the_older_form() {
    let (case, scratch) =
        (shared("data/sigstore/conformance/happy-path-v0.1"), tempfile::tempdir().unwrap());
    let older = scratch.path().join("a.txt.bundle");
    write(&older, older_form(&read_json(case.join("bundle.sigstore.json"))));
    verify(&case, older.to_str().unwrap(), "../a.txt").exits(0);
    verify(&case, older.to_str().unwrap(), "README").exits(3);
}

#[test]
#[ignore = "needs the public test data"]
fn so_does_a_public_keyless_attestation() {
    let case = shared("data/sigstore/conformance/happy-path-intoto-in-dsse-v3");
    let bundle = read_json(case.join("bundle.sigstore.json"));
    let certificate = unbase64(&bundle["verificationMaterial"]["certificate"]["rawBytes"]);
    let mut older: Value = serde_json::from_str(&older_form(&bundle)).unwrap();
    older["cert"] = base64(pem("CERTIFICATE", &certificate)).into();
    older["base64Signature"] = base64(bundle["dsseEnvelope"].to_string()).into();
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), older.to_string());
    verify(&case, file.path().to_str().unwrap(), "../a.txt").exits(0);
    verify(&case, file.path().to_str().unwrap(), "README").exits(3);
}

#[test]
#[ignore = "needs the public test data"]
fn every_form_that_cosign_writes_with_p256_verifies() {
    let folder = shared("data/sigstore/cosign");
    let verify = |name: &str, key: &str, file: &str| {
        evigate_line(&folder, &format!("verify-bundle --bundle {name} --key {key} {file}"))
    };
    for version in ["c2", "c3"] {
        for form in ["new.sigstore.json", "dsse.sigstore.json", "legacy.json", "detached.sig"] {
            let name = format!("{version}-p256-{form}");
            verify(&name, "p256.pub", "policy.json").exits(0);
            verify(&name, "p256.pub", "p256.pub").exits(3).says("this signature is invalid");
            verify(&name, "ed25519.pub", "policy.json").exits(3);
        }
    }
    let prehashed = verify("c3-ed25519-dsse.sigstore.json", "ed25519.pub", "policy.json");
    prehashed.exits(3).says("this form is not supported: Ed25519ph");
}
