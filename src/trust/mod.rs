//! Keys, bundles, signing and roles: the only maker of [`Verified`].

mod bundle;
mod key;
mod roles;
mod verified;

pub use self::bundle::{Signature, sign, signature_path, signed_file_names};
pub use self::key::{PrivateKey, PublicKey};
pub use self::roles::{Role, Trust};
pub use self::verified::Verified;
