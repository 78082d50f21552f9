//! What the tests share: running the binary, and building evidence without it.

pub mod guide;

mod evidence;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use evidence::*;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_evigate");

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }
}

/// Runs evigate in `folder`.
pub fn evigate<A: AsRef<OsStr>>(folder: &Path, args: impl IntoIterator<Item = A>) -> Ran {
    Ran::of(Command::new(BINARY).current_dir(folder).args(args))
}

/// As [`evigate`], for arguments without spaces.
pub fn evigate_line(folder: &Path, line: &str) -> Ran {
    evigate(folder, line.split_whitespace())
}

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path in the public test data, which only ignored tests use.
pub fn shared(path: &str) -> PathBuf {
    let root = std::env::var_os("EVIGATE_SHARED").expect("EVIGATE_SHARED names the test data");
    Path::new(&root).join(path).canonicalize().expect("the test data has this path")
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Writes a file, and any folder that it needs.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
