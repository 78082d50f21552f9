use super::Format;
use crate::error::Error;
use crate::model::plan::Gate;

pub const FORMAT: Format = Format {
    name: "agentdojo",
    about: "",
    gate: Gate::Matrix,
    endings: &[],
    detect: |_| false,
    read: |_| Err(Error::usage("not built yet")),
    policy: |_| Err(Error::usage("not built yet")),
};
