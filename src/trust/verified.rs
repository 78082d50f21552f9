//! Proof, in the type system, that a value was read from bytes whose signatures held.

use std::ops::Deref;
use std::sync::Arc;

use crate::error::Result;
use crate::model::Digest;

#[derive(Debug)]
pub struct Verified<T> {
    value: T,
    digest: Digest,
    signers: Vec<Arc<str>>,
}

impl Verified<Vec<u8>> {
    pub(super) fn new(bytes: Vec<u8>, digest: Digest, signers: Vec<Arc<str>>) -> Self {
        Self { value: bytes, digest, signers }
    }

    /// Parses the very buffer that was verified, so that no second copy can stand in for it.
    pub fn parse<T>(&self, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<Verified<T>> {
        let value = parse(&self.value)?;
        Ok(Verified { value, digest: self.digest, signers: self.signers.clone() })
    }
}

impl<T> Verified<T> {
    /// The digest of the signed bytes.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Whose signatures counted.
    pub fn signers(&self) -> &[Arc<str>] {
        &self.signers
    }

    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> Deref for Verified<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
