//! The promoter's word that a build passed: a SLSA Verification Summary.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Outcome;
use crate::error::{Error, Result};
use crate::model::verification::{Inputs, Status, Verifier};
use crate::model::{Digest, Timestamp};
use crate::trust::{self, PrivateKey};
use crate::{disk, json};

const PREDICATE_TYPE: &str = "https://slsa.dev/verification_summary/v1";

/// What a package URL escapes in a name.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Where the attestation of a verification goes.
pub struct Places {
    pub signed: PathBuf,
    pub unsigned: PathBuf,
}

impl Places {
    pub fn beside(verification: &Path) -> Self {
        Self {
            signed: verification.with_file_name("verification.vsa.sigstore.json"),
            unsigned: verification.with_file_name("verification.vsa.json"),
        }
    }

    pub fn clear(&self) -> Result<()> {
        disk::discard(&self.signed).and(disk::discard(&self.unsigned))
    }
}

/// What the promoter asked for.
pub struct Attester {
    pub key: Option<PrivateKey>,
    pub unsigned: bool,
    /// Also for FAIL and INSUFFICIENT_DATA.
    pub failure: bool,
}

impl Attester {
    /// Whether this status is attested. ERROR never is: nothing about the build is known.
    pub fn covers(&self, status: Status) -> bool {
        status == Status::Pass || (self.failure && status != Status::Error)
    }

    /// An attestation would lend the promoter's name to a result that anyone could have made.
    pub fn refuse_worthless(&self, verifier: &Verifier) -> Result<()> {
        let cause = if verifier.self_signed {
            "the evidence is self-signed"
        } else if verifier.demo_keys {
            "the trust file lists a demo key"
        } else if self.key.as_ref().is_some_and(|key| key.public().is_demo()) {
            "the key to attest with is a demo key"
        } else {
            return Ok(());
        };
        Err(Error::usage(format!("cannot attest: {cause}")))
    }

    /// `replayed` must be identical to the stored verification, whose digest is `stored`. Returns
    /// the files that were written.
    pub fn write<'a>(
        &self,
        replayed: &Outcome,
        stored: Digest,
        places: &'a Places,
    ) -> Result<Vec<&'a Path>> {
        let incomplete = || Error::new("internal", "the replay named no subject or no policy");
        let subject = replayed.verification.subject.as_ref().ok_or_else(incomplete)?;
        let summary = summary(replayed, stored, Timestamp::now()).ok_or_else(incomplete)?;
        let mut files = Vec::new();
        if let Some(key) = &self.key {
            files.push((&*places.signed, trust::attest(key, subject, PREDICATE_TYPE, &summary)?));
        }
        if self.unsigned {
            files.push((&*places.unsigned, json::canonical(&summary)?));
        }
        let written = files.iter().map(|(path, bytes)| disk::write(path, bytes).map(|()| *path));
        // The exit code will say ERROR, and no file may say otherwise.
        written.collect::<Result<_>>().or_else(|error| places.clear().and(Err(error)))
    }
}

fn summary(replayed: &Outcome, stored: Digest, at: Timestamp) -> Option<Value> {
    let verification = &replayed.verification;
    let Inputs { policy, plan, manifest, baseline } = verification.inputs;
    let inputs = [
        ("plan", plan),
        ("manifest", manifest),
        ("baseline", baseline),
        ("verification", Some(stored)),
        ("trust", replayed.trust),
    ];
    let inputs = inputs.into_iter().filter_map(|(kind, digest)| Some(resource(kind, digest?)));
    // The gate says nothing of how the subject was built, so it claims no SLSA level.
    let (result, level) = match verification.status {
        Status::Pass => ("PASSED", "SLSA_BUILD_LEVEL_UNEVALUATED"),
        _ => ("FAILED", "FAILED"),
    };
    Some(json!({
        "verifier": {
            "id": "urn:evigate:verifier",
            "version": { "evigate": verification.verifier.version },
        },
        "timeVerified": Timestamp(at.0.replace_nanosecond(0).ok()?),
        "resourceUri": resource_uri(&verification.subject.as_ref()?.name),
        "policy": resource("policy", policy?),
        "inputAttestations": inputs.collect::<Vec<_>>(),
        "verificationResult": result,
        "verifiedLevels": [level],
    }))
}

fn resource(kind: &str, digest: Digest) -> Value {
    json!({ "uri": format!("urn:evigate:{kind}"), "digest": { "sha256": digest.hex() } })
}

/// The format wants a URI, and a subject's name is any text.
fn resource_uri(name: &str) -> String {
    if name.starts_with("pkg:") || url::Url::parse(name).is_ok_and(|url| url.has_host()) {
        return name.to_owned();
    }
    format!("pkg:generic/{}", utf8_percent_encode(name, RESERVED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_becomes_a_uri_unless_it_is_one() {
        assert_eq!(resource_uri("my agent:1.2"), "pkg:generic/my%20agent%3A1.2");
        assert_eq!(resource_uri("agent:1.2"), "pkg:generic/agent%3A1.2");
        for uri in ["pkg:oci/agent", "oci://registry.example/agent"] {
            assert_eq!(resource_uri(uri), uri);
        }
    }
}
