//! Shows a verification to people and to other tools.
//!
//! Every text in a verification is treated as an agent's: each format has one function through
//! which such text enters it, and in which it can be nothing but text.

pub mod terminal;

mod csv;
mod junit;
mod markdown;
mod outcome;
mod overview;
mod sarif;
mod wording;

use std::path::Path;

use self::overview::Overview;
use crate::error::{Error, Result};
use crate::model::verification::Verification;
use crate::{disk, json, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a job summary or a pull request
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for a CI server's test view
    Junit,
    /// A row for each attempt
    Csv,
}

impl Format {
    /// The format that a file's extension suggests.
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "md" => Some(Self::Markdown),
            "sarif" => Some(Self::Sarif),
            "xml" => Some(Self::Junit),
            "csv" => Some(Self::Csv),
            _ => None,
        }
    }

    /// `evidence` is the folder that was verified.
    pub fn render(self, verification: &Verification, evidence: Option<&Path>) -> Result<Vec<u8>> {
        let overview = Overview::of(verification);
        match self {
            Self::Markdown => Ok(markdown::render(&overview).into_bytes()),
            Self::Sarif => sarif::render(&overview, evidence),
            Self::Junit => junit::render(&overview),
            Self::Csv => csv::render(&overview),
        }
    }
}

/// Reads a verification file to show it. Only `replay` can tell whether it is true.
pub fn read(path: &Path) -> Result<Verification> {
    parse(&disk::read(path, limits::VERIFICATION_BYTES)?).map_err(|error| error.at_path(path))
}

fn parse(bytes: &[u8]) -> Result<Verification> {
    let verification: Verification = json::read(bytes)?;
    let status = verification.status;
    match verification.reasons.iter().find(|reason| reason.status > status) {
        Some(reason) => {
            let cause = format!("the status is {status}, yet a reason gives {}", reason.status);
            Err(crate::model::invalid("status", cause))
        }
        None => Ok(verification),
    }
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::new("internal", format!("cannot write the report: {cause}"))
}
