//! The JSON Schema of each document, generated from its type.

use schemars::{JsonSchema, schema_for};
use serde_json::{Value, json};

use super::event::Event;
use super::receipt::{Begin, End};
use super::words;
use super::{manifest::Manifest, plan::Plan, policy::Policy, trust::TrustFile, verification};

words! {
    Document {
        Trust = "trust",
        Policy = "policy",
        Plan = "plan",
        Manifest = "manifest",
        Receipt = "receipt",
        Verification = "verification",
    }
}

impl Document {
    pub fn schema(self) -> Value {
        match self {
            Self::Trust => schema_for!(TrustFile).into(),
            Self::Policy => schema_for!(Policy).into(),
            Self::Plan => schema_for!(Plan).into(),
            Self::Manifest => schema_for!(Manifest).into(),
            Self::Receipt => receipt_line(),
            Self::Verification => schema_for!(verification::Verification).into(),
        }
    }
}

fn receipt_line() -> Value {
    /// One line of a receipt: `begin` first, `end` last, and events between them.
    #[derive(JsonSchema)]
    #[serde(untagged)]
    #[expect(dead_code, reason = "only its schema is used")]
    enum ReceiptLine {
        Frame(Frame),
        Event(Event),
    }

    #[derive(JsonSchema)]
    #[serde(tag = "type", rename_all = "lowercase")]
    #[expect(dead_code, reason = "only its schema is used")]
    enum Frame {
        Begin(Box<Begin>),
        End(End),
    }

    let mut schema = Value::from(schema_for!(ReceiptLine));
    for kinds in ["/$defs/Frame/oneOf", "/$defs/Event/oneOf"] {
        let kinds = schema.pointer_mut(kinds).and_then(Value::as_array_mut).into_iter().flatten();
        for members in kinds.filter_map(|kind| kind.get_mut("properties")?.as_object_mut()) {
            members.insert("at".into(), json!({ "type": "string", "format": "date-time" }));
            members.insert("ext".into(), json!({ "type": "object" }));
        }
    }
    schema
}
