use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, _: crate::model::plan::Gate) -> Result<u8> {
        Err(Error::usage("not built yet"))
    }
}
pub fn example(_: crate::model::plan::Gate) -> String {
    String::new()
}
