//! Key-signed Sigstore bundles.

use serde_json::{Value, json};

use super::{PrivateKey, PublicKey};
use crate::error::{Error, Result};
use crate::json;
use crate::model::{Bytes, Digest};

const SUFFIX: &str = ".sigstore.json";

/// A file found beside a signed one, not yet believed.
pub struct Signature {
    /// The file's name, which tells its form.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Where the signature of `file` goes; a further signer gives a `name`.
pub fn signature_path(file: &std::path::Path, name: Option<&str>) -> std::path::PathBuf {
    let mut path = file.as_os_str().to_owned();
    path.push(name.map_or(SUFFIX.to_owned(), |name| format!(".{name}{SUFFIX}")));
    path.into()
}

/// The files that a file called `name` could be a signature of; none if it is no signature.
pub fn signed_file_names(name: &str) -> impl Iterator<Item = &str> {
    let bundle = name.strip_suffix(SUFFIX);
    let named = bundle
        .into_iter()
        .flat_map(|stem| stem.rmatch_indices('.').filter_map(move |(dot, _)| stem.get(..dot)));
    let older = name.strip_suffix(".bundle").or(name.strip_suffix(".sig"));
    bundle.into_iter().chain(named).chain(older)
}

/// The bundle that signs `message`.
pub fn sign(key: &PrivateKey, message: &[u8]) -> Result<Vec<u8>> {
    let base64 = |digest: Digest| Bytes(digest.0.to_vec());
    json::canonical(&json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": { "publicKey": { "hint": base64(key.public().fingerprint()?) } },
        "messageSignature": {
            "messageDigest": { "algorithm": "SHA2_256", "digest": base64(Digest::of(message)) },
            "signature": Bytes(key.sign(message)),
        },
    }))
}

impl Signature {
    pub(super) fn is_by(&self, key: &PublicKey, message: &[u8]) -> Result<bool> {
        let bundle: Value = json::read(&self.bytes)?;
        let signature = bundle.pointer("/messageSignature/signature").and_then(Value::as_str);
        let signature = signature.and_then(|text| text.parse::<Bytes>().ok());
        let signature = signature.ok_or_else(|| Error::new("invalid-signature", "no signature"))?;
        Ok(key.verifies(message, &signature.0))
    }
}
