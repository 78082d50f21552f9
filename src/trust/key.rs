//! Ed25519 and P-256 keys, in the PEM forms that openssl and cosign read.

use std::path::Path;

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey};
use p256::ecdsa::signature::{Signer, Verifier};

use crate::error::{Error, Result};
use crate::model::Digest;
use crate::{disk, json, limits};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PublicKey {
    Ed25519(ed25519_dalek::VerifyingKey),
    P256(p256::ecdsa::VerifyingKey),
}

impl PublicKey {
    pub fn load(path: &Path) -> Result<Self> {
        load_pem(path, Self::from_pem)
    }

    pub fn from_pem(pem: &str) -> Result<Self> {
        let ed25519 = ed25519_dalek::VerifyingKey::from_public_key_pem(pem).map(Self::Ed25519);
        ed25519
            .or_else(|_| p256::ecdsa::VerifyingKey::from_public_key_pem(pem).map(Self::P256))
            .map_err(|_| Error::new("invalid-key", "not an Ed25519 or P-256 public key in PEM"))
    }

    pub fn to_pem(&self) -> Result<String> {
        let pem = match self {
            Self::Ed25519(key) => key.to_public_key_pem(LineEnding::LF),
            Self::P256(key) => key.to_public_key_pem(LineEnding::LF),
        };
        pem.map_err(unencodable)
    }

    /// The digest of the key's SPKI form, which Sigstore calls its hint.
    pub fn fingerprint(&self) -> Result<Digest> {
        let der = match self {
            Self::Ed25519(key) => key.to_public_key_der(),
            Self::P256(key) => key.to_public_key_der(),
        };
        Ok(Digest::of(der.map_err(unencodable)?.as_bytes()))
    }

    pub fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::Ed25519(key) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()),
            Self::P256(key) => p256::ecdsa::Signature::from_der(signature)
                .is_ok_and(|signature| key.verify(message, &signature).is_ok()),
        }
    }
}

pub enum PrivateKey {
    Ed25519(Box<ed25519_dalek::SigningKey>),
    P256(p256::ecdsa::SigningKey),
}

impl PrivateKey {
    /// A new Ed25519 key.
    pub fn generate() -> Result<Self> {
        Ok(Self::Ed25519(Box::new(ed25519_dalek::SigningKey::from_bytes(&random_seed()?))))
    }

    pub fn generate_p256() -> Result<Self> {
        p256::ecdsa::SigningKey::from_slice(&random_seed()?).map(Self::P256).map_err(unencodable)
    }

    /// Loads what a `--key` flag names.
    pub fn load(path: &Path) -> Result<Self> {
        load_pem(path, Self::from_pem)
    }

    fn from_pem(pem: &str) -> Result<Self> {
        let ed25519 = ed25519_dalek::SigningKey::from_pkcs8_pem(pem);
        ed25519
            .map(|key| Self::Ed25519(Box::new(key)))
            .or_else(|_| p256::ecdsa::SigningKey::from_pkcs8_pem(pem).map(Self::P256))
            .map_err(|_| Error::new("invalid-key", "not an Ed25519 or P-256 private key in PKCS#8"))
    }

    pub fn to_pem(&self) -> Result<impl AsRef<str> + use<>> {
        let pem = match self {
            // Version 1, without the public half: the only form that OpenSSL 3.0 reads.
            Self::Ed25519(key) => {
                ed25519_dalek::pkcs8::KeypairBytes { secret_key: key.to_bytes(), public_key: None }
                    .to_pkcs8_pem(LineEnding::LF)
            }
            Self::P256(key) => key.to_pkcs8_pem(LineEnding::LF),
        };
        pem.map_err(unencodable)
    }

    pub fn public(&self) -> PublicKey {
        match self {
            Self::Ed25519(key) => PublicKey::Ed25519(key.verifying_key()),
            Self::P256(key) => PublicKey::P256(*key.verifying_key()),
        }
    }

    pub(super) fn sign(&self, message: &[u8]) -> Vec<u8> {
        match self {
            Self::Ed25519(key) => key.sign(message).to_vec(),
            Self::P256(key) => {
                let signature: p256::ecdsa::Signature = key.sign(message);
                signature.to_der().as_bytes().to_vec()
            }
        }
    }
}

fn load_pem<K>(path: &Path, parse: fn(&str) -> Result<K>) -> Result<K> {
    let bytes = disk::read(path, limits::KEY_BYTES)?;
    json::decode(&bytes).and_then(|pem| parse(pem.trim())).map_err(|error| error.at_path(path))
}

fn random_seed() -> Result<[u8; 32]> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed)
        .map_err(|cause| Error::new("io", format!("no randomness: {cause}")))?;
    Ok(seed)
}

fn unencodable(cause: impl std::fmt::Display) -> Error {
    Error::new("invalid-key", format!("cannot encode the key: {cause}"))
}
