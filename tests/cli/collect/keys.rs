//! `keygen`, `sign` and `init`.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn keygen_keeps_the_key_private_and_never_overwrites() {
    let built = Evidence::passing().build_unrun();
    built.run("keygen new/team.v2").exits(0);
    let private = fs::read(built.path("new/team.v2.key")).unwrap();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(built.path("new/team.v2.key")).unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    built.run("keygen new/team.v2").exits(3).says("already exists");
    assert_eq!(fs::read(built.path("new/team.v2.key")).unwrap(), private);

    write(built.path("half.pub"), "someone's key");
    built.run("keygen half").exits(3);
    assert!(!built.path("half.key").exists());
}

#[test]
fn a_second_signer_does_not_replace_the_first() {
    let mut evidence = Evidence::passing();
    merge(
        &mut evidence.trust["plan"],
        json!({ "threshold": 2, "signers": [{ "key": "plan.pub" }, { "key": "second.pub" }] }),
    );
    let built = evidence.build();
    built.run("keygen second --algorithm p256").exits(0);
    built.gate().is("ERROR");
    built.run("sign --key second.key evidence/plan.json").exits(0);
    built.gate().is("PASS");
}

#[test]
fn sign_names_what_it_cannot_read() {
    let built = Evidence::passing().build_unrun();
    built.run("sign --key plan.pub trust.json").exits(3).says("plan.pub");
    built.run("sign --key plan.key absent.json").exits(3).says("absent.json");
}

#[test]
fn init_never_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("policy.json"), "mine");
    evigate_line(folder.path(), "init").exits(3).says("policy.json");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    evigate_line(folder.path(), "init gate").exits(0);
    evigate_line(folder.path(), "check --policy gate/policy.json --trust gate/trust.json").exits(0);
}
