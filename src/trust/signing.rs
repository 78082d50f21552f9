//! Makes bundles that cosign also accepts.

use serde::Serialize;
use serde_json::{Value, json};
use sigstore_verify::types::dsse::pae;

use super::PrivateKey;
use super::bundle::VERSION_0_3;
use super::statement::{PAYLOAD_TYPE, STATEMENT_V1};
use crate::error::Result;
use crate::json;
use crate::model::plan::Subject;
use crate::model::{Bytes, Digest};

/// The bundle that signs `message`.
pub fn sign(key: &PrivateKey, message: &[u8]) -> Result<Vec<u8>> {
    let signature = json!({
        "messageDigest": { "algorithm": "SHA2_256", "digest": base64(Digest::of(message)) },
        "signature": Bytes(key.sign(message)),
    });
    bundle(key, "messageSignature", &signature)
}

/// The bundle of an in-toto Statement that says `predicate` about `subject`.
pub fn attest(
    key: &PrivateKey,
    subject: &Subject,
    predicate_type: &str,
    predicate: &impl Serialize,
) -> Result<Vec<u8>> {
    let statement = json::canonical(&json!({
        "_type": STATEMENT_V1,
        "subject": [{ "name": subject.name, "digest": { "sha256": subject.digest.hex() } }],
        "predicateType": predicate_type,
        "predicate": predicate,
    }))?;
    let envelope = json!({
        "signatures": [{ "sig": Bytes(key.sign(&pae(PAYLOAD_TYPE, &statement))) }],
        "payloadType": PAYLOAD_TYPE,
        "payload": Bytes(statement),
    });
    bundle(key, "dsseEnvelope", &envelope)
}

fn bundle(key: &PrivateKey, member: &str, content: &Value) -> Result<Vec<u8>> {
    json::canonical(&json!({
        "mediaType": VERSION_0_3,
        "verificationMaterial": { "publicKey": { "hint": base64(key.public().fingerprint()?) } },
        member: content,
    }))
}

fn base64(digest: Digest) -> Bytes {
    Bytes(digest.0.to_vec())
}
