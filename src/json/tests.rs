use std::fs;
use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::*;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "only the errors are of interest")]
struct Sample {
    #[serde(default)]
    trials: u32,
    #[serde(default)]
    inner: Vec<Sample>,
}

fn refusal<T: for<'de> Deserialize<'de> + std::fmt::Debug>(text: &[u8]) -> String {
    read::<T>(text).unwrap_err().in_file("f.json").to_string()
}

#[test]
fn a_misspelt_member_gets_its_place_and_a_suggestion() {
    assert_eq!(
        refusal::<Sample>(b"{\"inner\": [{},\n  {\"trails\": 1}]}"),
        "f.json:2:11: inner[1]: unknown member `trails`; did you mean `trials`?"
    );
}

#[test]
fn a_wrong_type_does_not_repeat_the_string() {
    assert_eq!(
        refusal::<Sample>(br#"{"trials": "hunter2"}"#),
        "f.json:1:20: trials: expected a whole number from 0 to 4294967295, found a string"
    );
}

#[test]
fn an_array_is_no_object() {
    assert!(refusal::<Sample>(b"[1]").ends_with("expected an object, found an array"));
}

#[test]
fn duplicates_are_refused_at_any_depth_after_unescaping() {
    let wide: String = (0..40).map(|n| format!("\"k{n}\":0,")).collect();
    for text in [r#"[{"x":{"a":1,"\u0061":2}}]"#.to_owned(), format!("{{{wide}\"k39\":1}}")] {
        assert!(refusal::<Value>(text.as_bytes()).contains("duplicate member"));
        assert!(refusal::<IgnoredAny>(text.as_bytes()).contains("duplicate member"));
    }
}

#[test]
fn depth_128_is_read_and_129_is_not() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(read_str::<Value>(&nested(128)).is_ok());
    for depth in [129, 1_000_000] {
        assert!(refusal::<Value>(nested(depth).as_bytes()).contains("deeper than 128"));
    }
}

#[test]
fn broken_text_names_its_cause() {
    assert_eq!(refusal::<Value>(b"{}\n x"), "f.json:2:2: not valid JSON: trailing characters");
    assert_eq!(refusal::<Value>(b"[\n\"\xff\"]"), "f.json:2:2: not valid UTF-8");
    assert_eq!(refusal::<Value>(b"\xff\xfe{\0}\0"), "f.json: the file is UTF-16, not UTF-8");
    assert_eq!(refusal::<Value>(b" \n"), "f.json: the file is empty");
}

#[test]
fn a_bom_and_crlf_are_fine() {
    assert_eq!(read::<Value>(b"\xef\xbb\xbf{\r\n\"a\": 1}\r\n\r\n").unwrap(), json!({"a": 1}));
}

#[test]
fn no_member_name_is_special() {
    // With serde_json's `raw_value` or `arbitrary_precision` feature, these would be reinterpreted.
    for name in ["$serde_json::private::RawValue", "$serde_json::private::Number"] {
        let value = json!({ name: "1" });
        assert_eq!(read_str::<Value>(&value.to_string()).unwrap(), value);
    }
}

fn shared(folder: &str) -> Vec<PathBuf> {
    let root = PathBuf::from(std::env::var_os("EVIGATE_SHARED").expect("EVIGATE_SHARED is set"));
    let files = fs::read_dir(root.join("data/json").join(folder)).unwrap();
    files.map(|entry| entry.unwrap().path()).collect()
}

#[test]
#[ignore = "needs JSONTestSuite under EVIGATE_SHARED"]
fn agrees_with_json_test_suite() {
    let files = shared("jsontestsuite/test_parsing");
    assert!(files.len() > 300);
    for path in files {
        let name = path.file_name().unwrap().to_str().unwrap();
        let accepted = read::<Value>(&fs::read(&path).unwrap()).is_ok();
        if !name.starts_with("i_") {
            let valid = name.starts_with("y_") && !name.contains("duplicated_key");
            assert_eq!(accepted, valid, "{name}");
        }
    }
}

#[test]
#[ignore = "needs the RFC 8785 vectors under EVIGATE_SHARED"]
fn writes_the_rfc_8785_vectors() {
    let files = shared("jcs/input");
    assert!(files.len() >= 6);
    for path in files {
        let value: Value = read(&fs::read(&path).unwrap()).unwrap();
        let expected = path.parent().unwrap().join("../output").join(path.file_name().unwrap());
        assert_eq!(canonical(&value).unwrap(), fs::read(expected).unwrap(), "{path:?}");
    }
}
