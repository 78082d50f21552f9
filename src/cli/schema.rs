//! `evigate schema`

use super::output;
use crate::error::Result;
use crate::json;
use crate::model::schema::Document;

/// Print a document's JSON Schema
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evigate schema policy > policy.schema.json")]
pub struct Args {
    /// The document; for `receipt`, the schema is that of one line
    #[arg(value_parser = super::one_of(Document::ALL, Document::as_str))]
    name: Document,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let schema = json::pretty(&self.name.schema())?;
        output::bytes(|out| out.write_all(&schema)).map(|()| 0)
    }
}
