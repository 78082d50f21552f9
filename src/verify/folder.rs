//! The evidence folder. Nothing outside it can be opened through it, whatever links it holds.

use std::io::{self, Read};
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, FileType, OpenOptions};

use crate::error::{Error, Result};
use crate::trust::{Role, Signature, Trust, Verified, signed_file_names};
use crate::{disk, limits};

pub struct Folder(Dir);

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = Dir::open_ambient_dir(path, cap_std::ambient_authority());
        // Named as ".", so that the folder's own name stays out of the verification.
        opened
            .map(Self)
            .map_err(|cause| Error::io("open the evidence folder", &cause).in_file(".").below(path))
    }

    /// Reads the regular file at `name`, a path with `/` between its parts.
    pub fn read(&self, name: &str, limit: u64) -> Result<Vec<u8>> {
        let read = || {
            let mut options = OpenOptions::new();
            // Without `nonblock`, opening a pipe would wait for ever.
            options.read(true).follow(FollowSymlinks::No).nonblock(true);
            let file =
                self.0.open_with(name, &options).map_err(|cause| self.unopened(name, &cause))?;
            let metadata = file.metadata().map_err(|cause| Error::io("read", &cause))?;
            if !metadata.is_file() {
                return Err(disk::not_regular());
            }
            // Asking whether there is more costs a system call, and more could come at any time.
            disk::read_bounded(file.take(metadata.len()), metadata.len(), limit)
        };
        read().map_err(|error| error.in_file(name))
    }

    fn unopened(&self, name: &str, cause: &io::Error) -> Error {
        match self.0.symlink_metadata(name) {
            Ok(found) if !found.is_file() => disk::not_regular(),
            Err(_) if cause.kind() == io::ErrorKind::NotFound => {
                Error::new("missing-file", "the file is missing")
            }
            _ => Error::io("read", cause),
        }
    }

    /// What a folder holds, sorted, so that the first fault found is the same on every file system.
    pub fn list(&self, name: &str) -> Result<Vec<(String, FileType)>> {
        self.list_up_to(name, limits::FOLDER_ENTRIES)
    }

    fn list_up_to(&self, name: &str, most: usize) -> Result<Vec<(String, FileType)>> {
        let list = || -> io::Result<Vec<_>> {
            let entries = self.0.read_dir(name)?.take(most + 1).map(|entry| {
                let entry = entry?;
                // Some file systems do not give the type with the name.
                let kind = match entry.file_type()? {
                    kind if kind == FileType::unknown() => entry.metadata()?.file_type(),
                    kind => kind,
                };
                Ok((entry.file_name().to_string_lossy().into_owned(), kind))
            });
            entries.collect()
        };
        let mut entries =
            list().map_err(|cause| Error::io("list the folder", &cause).in_file(name))?;
        if entries.len() > most {
            let cause = format!("holds more than {most} files");
            return Err(Error::new("too-large", cause).in_file(name));
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// The type of what is at `name`, if anything is.
    pub fn kind_of(&self, name: &str) -> Option<FileType> {
        self.0.symlink_metadata(name).ok().map(|metadata| metadata.file_type())
    }

    /// A document at the top of the folder, with whichever signatures lie beside it.
    pub fn document(
        &self,
        name: &str,
        limit: u64,
        trust: &Trust,
        role: &Role,
    ) -> Result<Verified<Vec<u8>>> {
        let beside = self.list(".")?.into_iter().map(|(entry, _)| entry);
        let signatures = beside.filter(|entry| signed_file_names(entry).any(|file| file == name));
        self.signed(name, limit, signatures.collect(), trust, role)
    }

    /// Reads a file once, and gives its bytes only if `role` has signed them.
    pub fn signed(
        &self,
        name: &str,
        limit: u64,
        signatures: Vec<String>,
        trust: &Trust,
        role: &Role,
    ) -> Result<Verified<Vec<u8>>> {
        let bytes = self.read(name, limit)?;
        if signatures.len() > limits::SIGNATURES_PER_FILE {
            let cause = format!("has more than {} signatures", limits::SIGNATURES_PER_FILE);
            return Err(Error::new("too-large", cause).in_file(name));
        }
        let load =
            |name: String| Ok(Signature { bytes: self.read(&name, limits::BUNDLE_BYTES)?, name });
        let signatures = signatures.into_iter().map(load).collect::<Result<Vec<_>>>()?;
        trust.verify(role, bytes, &signatures).map_err(|error| error.in_file(name))
    }
}

#[cfg(test)]
mod tests {
    use super::Folder;

    #[test]
    fn a_listing_is_whole_and_sorted_or_it_is_refused() {
        let (scratch, names) = (tempfile::tempdir().unwrap(), ["a", "b", "c", "d", "e", "f"]);
        for n in [3, 0, 5, 1, 4, 2] {
            std::fs::write(scratch.path().join(names[n]), "").unwrap();
        }
        let folder = Folder::open(scratch.path()).unwrap();
        assert!(folder.list_up_to(".", 6).unwrap().iter().map(|(name, _)| name).eq(&names));
        assert_eq!(folder.list_up_to(".", 5).unwrap_err().code(), "too-large");
    }
}
