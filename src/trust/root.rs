//! A Sigstore trusted root: the authorities and logs behind keyless signatures. It is never
//! fetched, so verifying stays offline.

use std::path::Path;
use std::sync::OnceLock;

use serde::de::IgnoredAny;
use sigstore_trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::{Artifact, Sha256Hash};
use sigstore_verify::{
    Policy, PublicKeyVerificationPolicy, VerificationPolicy, VerificationResult, Verifier,
};

use super::bundle::Bundle;
use super::identity::Certified;
use super::key::KnownKey;
use super::{Message, excerpt, invalid, unsupported};
use crate::error::{Error, Result};
use crate::{disk, json, limits};

/// The public instance's root is prepared on first use, because most key-signed runs never need it.
pub struct Root(OnceLock<Result<Verifier>>);

impl Root {
    /// The root in a file, or else the built-in one.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self(OnceLock::new())) };
        let bytes = disk::read(path, limits::BUNDLE_BYTES)?;
        let verifier = json::decode(&bytes).and_then(prepare).map_err(|e| e.at_path(path))?;
        Ok(Self(Ok(verifier).into()))
    }

    /// Checks the signature, the certificate's chain and its transparency, the log entry and any
    /// timestamps. Whether this signer counts is for the caller to say.
    pub fn certify(&self, bundle: &Bundle, message: Message) -> Result<Certified> {
        let result = self.verify(bundle, message, &VerificationPolicy::any_identity())?;
        let certified = result.certificate().and_then(Certified::new);
        certified.ok_or_else(|| invalid("its certificate names no identity or no issuer"))
    }

    /// A key needs no log entry or timestamp, but one that its bundle shows must be genuine.
    pub fn check_claims(&self, bundle: &Bundle, message: Message, key: &KnownKey) -> Result<()> {
        let policy = || PublicKeyVerificationPolicy::new(key.spki.clone());
        let policy = match (bundle.is_logged(), bundle.is_timestamped()) {
            (true, _) => policy(),
            (false, true) => policy().skip_tlog_unsafe(),
            (false, false) => return Ok(()),
        };
        self.verify(bundle, message, &policy).map(drop)
    }

    fn verify(
        &self,
        bundle: &Bundle,
        message: Message,
        policy: &impl Policy,
    ) -> Result<VerificationResult> {
        let verifier = self.0.get_or_init(|| prepare(SIGSTORE_PRODUCTION_TRUSTED_ROOT));
        let verifier = verifier.as_ref().map_err(Error::clone)?;
        let digest = || Sha256Hash::new(message.digest.0).into();
        let artifact = message.bytes.map_or_else(digest, Artifact::from_blob);
        verifier.verify(artifact, &bundle.for_library()?, policy).map_err(|cause| refusal(&cause))
    }
}

fn prepare(text: &str) -> Result<Verifier> {
    json::read_str::<IgnoredAny>(text)?;
    let unusable = |cause: String| {
        Error::new("invalid-document", format!("not a usable Sigstore trusted root: {cause}"))
    };
    let root = TrustedRoot::from_json(text).map_err(|cause| unusable(excerpt(cause)))?;
    Verifier::new(&root).map_err(|cause| unusable(excerpt(cause)))
}

fn refusal(cause: &sigstore_verify::Error) -> Error {
    use sigstore_verify::Error::{
        Certificate, Timestamp, TransparencyLog, UnsupportedArtifact, UnsupportedBundle,
    };
    match cause {
        UnsupportedArtifact(form) | UnsupportedBundle(form) => unsupported(excerpt(form)),
        Certificate(_) | TransparencyLog(_) | Timestamp(_) => invalid(excerpt(cause))
            .with_help("if a private or newer Sigstore instance was used, give its trusted root"),
        _ => invalid(excerpt(cause)),
    }
}
