//! Public keys: Ed25519 and P-256, in the PEM form that OpenSSL and cosign write.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use ed25519_dalek::Verifier;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePublicKey, EncodePublicKey};
use sigstore_verify::crypto::{SigningScheme, verify_signature, verify_signature_prehashed};
use sigstore_verify::types::{DerPublicKey, SignatureBytes};

use super::Message;
use super::pem::Pem;
use crate::error::{Error, Result};
use crate::model::Digest;
use crate::{disk, json, limits};

/// The roles whose keys are published with the demo, so that anyone can sign with them.
const DEMO_KEYS: [&str; 6] = ["policy", "plan", "manifest", "gateway", "browser", "verifier"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PublicKey {
    Ed25519(ed25519_dalek::VerifyingKey),
    P256(p256::ecdsa::VerifyingKey),
}

impl PublicKey {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = disk::read(path, limits::KEY_BYTES)?;
        Self::from_pem(json::decode(&bytes).unwrap_or_default()).map_err(|e| e.at_path(path))
    }

    pub fn from_pem(text: &str) -> Result<Self> {
        let pem = Pem::parse(text).ok_or_else(|| bad_key("expected one public key in PEM"))?;
        if pem.label.contains("PRIVATE") {
            return Err(bad_key("expected a public key, found a private one")
                .with_help("name the `.pub` file"));
        }
        if let Ok(key) = ed25519_dalek::VerifyingKey::from_public_key_der(&pem.der) {
            return refuse_weak(&key).map(|()| Self::Ed25519(key));
        }
        let p256 = p256::ecdsa::VerifyingKey::from_public_key_der(&pem.der);
        p256.map(Self::P256).map_err(|_| bad_key("not an Ed25519 or P-256 public key"))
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
        Ok(Digest::of(self.to_spki()?.as_bytes()))
    }

    pub fn is_demo(&self) -> bool {
        static KEYS: LazyLock<[PublicKey; DEMO_KEYS.len()]> = LazyLock::new(|| {
            DEMO_KEYS.map(|name| {
                let seed = Digest::of(format!("evigate demo key: {name}").as_bytes());
                PublicKey::Ed25519(ed25519_dalek::SigningKey::from_bytes(&seed.0).verifying_key())
            })
        });
        KEYS.contains(self)
    }

    /// Encoded afresh, so that one key has one form however its file spelt it.
    fn to_spki(&self) -> Result<DerPublicKey> {
        let der = match self {
            Self::Ed25519(key) => key.to_public_key_der(),
            Self::P256(key) => key.to_public_key_der(),
        };
        Ok(DerPublicKey::new(der.map_err(unencodable)?.into_vec()))
    }
}

/// Anyone can sign for a point of small order. A point with a small-order part, or with a second
/// spelling, would let one secret pass for two signers.
fn refuse_weak(key: &ed25519_dalek::VerifyingKey) -> Result<()> {
    let point = key.to_edwards();
    if key.is_weak() || !point.is_torsion_free() || point.compress().as_bytes() != key.as_bytes() {
        return Err(bad_key("a weak Ed25519 key, which no honest key generator makes")
            .with_help("make another with `evigate keygen`"));
    }
    Ok(())
}

/// Accepts exactly what `verify_strict` does, a tenth sooner. That is `verify`, after decompressing
/// R to refuse an R or a key of small order. For a key that [`refuse_weak`] admits, the only such R
/// that `verify` can accept is the neutral point, in its one encoding.
fn holds_strictly(key: &ed25519_dalek::VerifyingKey, message: &[u8], signature: &[u8]) -> bool {
    ed25519_dalek::Signature::from_slice(signature).is_ok_and(|signature| {
        let is_neutral = matches!(signature.r_bytes(), [1, rest @ ..] if *rest == [0; 31]);
        !is_neutral && key.verify(message, &signature).is_ok()
    })
}

/// A key from the trust file, with all that would otherwise be worked out for each receipt.
#[derive(Debug)]
pub struct KnownKey {
    pub public: PublicKey,
    pub spki: DerPublicKey,
    pub fingerprint: Digest,
    /// The fingerprint, as a verification lists it.
    pub id: Arc<str>,
    /// Without its folder: a verification holds no path of the machine.
    file_name: String,
}

impl KnownKey {
    pub fn load(path: &Path) -> Result<Self> {
        let public = PublicKey::load(path)?;
        let fingerprint = public.fingerprint()?;
        Ok(Self {
            spki: public.to_spki()?,
            id: fingerprint.to_string().into(),
            file_name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            public,
            fingerprint,
        })
    }

    pub fn verifies(&self, message: Message, signature: &SignatureBytes) -> bool {
        match &self.public {
            PublicKey::Ed25519(key) => {
                message.bytes.is_some_and(|bytes| holds_strictly(key, bytes, signature.as_bytes()))
            }
            PublicKey::P256(_) => {
                let scheme = SigningScheme::EcdsaP256Sha256;
                verify_signature_prehashed(&self.spki, &message.digest.0, signature, scheme).is_ok()
            }
        }
    }

    /// If a signature that did not verify may be sound all the same, the form that is to blame.
    pub fn unsupported_form(&self, message: Message, signature: &SignatureBytes) -> Option<&str> {
        let PublicKey::Ed25519(_) = self.public else { return None };
        let Some(bytes) = message.bytes else {
            return Some(
                "Ed25519 over a digest or a very large file; it needs the bytes in memory",
            );
        };
        let prehashed = verify_signature(&self.spki, bytes, signature, SigningScheme::Ed25519Ph);
        prehashed.is_ok().then_some("Ed25519ph; with cosign, sign with a P-256 key")
    }
}

impl std::fmt::Display for KnownKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} ({})", self.file_name, abridged(self.fingerprint))
    }
}

/// Enough of a fingerprint to tell keys apart by eye.
pub fn abridged(fingerprint: Digest) -> String {
    format!("sha256:{:.12}…", fingerprint.hex())
}

pub fn bad_key(cause: impl Into<String>) -> Error {
    Error::new("invalid-key", cause)
}

pub fn unencodable(cause: impl std::fmt::Display) -> Error {
    bad_key(format!("cannot encode the key: {cause}"))
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;
    use curve25519_dalek::{EdwardsPoint, Scalar};
    use ed25519_dalek::{Signature, Signer, SigningKey, Verifier};
    use sha2::{Digest, Sha512};

    use super::holds_strictly;

    const MESSAGE: &[u8] = b"a receipt";

    /// Only the key's holder can make these: a signature with a nonce and an R of their choice.
    fn crafted(key: &SigningKey, nonce: Scalar, r: EdwardsPoint) -> [u8; 64] {
        let r = r.compress().0;
        let hash = Sha512::digest([&r, key.verifying_key().as_bytes(), MESSAGE].concat());
        let s = nonce + Scalar::from_bytes_mod_order_wide(&hash.into()) * key.to_scalar();
        Signature::from_components(r, s.to_bytes()).to_bytes()
    }

    /// The same signature, with the group's order added to S.
    fn unreduced(mut signature: [u8; 64]) -> [u8; 64] {
        let mut carry = 1;
        for (byte, added) in signature[32..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
            carry += u16::from(*byte) + u16::from(added);
            (*byte, carry) = (carry as u8, carry >> 8);
        }
        signature
    }

    #[test]
    fn agrees_with_verify_strict() {
        let key = SigningKey::from_bytes(&[7; 32]);
        let (public, honest) = (key.verifying_key(), key.sign(MESSAGE).to_bytes());
        let mut signatures = vec![honest, unreduced(honest)];
        for (nonce, torsion) in
            [Scalar::ZERO, Scalar::ONE].iter().flat_map(|n| EIGHT_TORSION.map(|t| (n, t)))
        {
            signatures.push(crafted(&key, *nonce, EdwardsPoint::mul_base(nonce) + torsion));
        }
        signatures.extend((0..512).map(|bit| {
            std::array::from_fn(|at| honest[at] ^ u8::from(at == bit / 8) << (bit % 8))
        }));
        let (mut strict, mut lenient) = (0, 0);
        for signature in signatures {
            let holds = public.verify_strict(MESSAGE, &signature.into()).is_ok();
            assert_eq!(holds_strictly(&public, MESSAGE, &signature), holds);
            strict += usize::from(holds);
            lenient += usize::from(public.verify(MESSAGE, &signature.into()).is_ok());
        }
        assert_eq!((strict, lenient), (2, 3));
        assert!(!holds_strictly(&public, MESSAGE, &honest[..63]));
        assert!(!holds_strictly(&public, MESSAGE, &[&honest[..], &[0]].concat()));
    }
}
