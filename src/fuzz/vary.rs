//! Changes JSON and leaves it well formed, which flipped bytes hardly ever do.

use serde_json::{Value, json};

/// `input` with one value replaced, repeated or removed. `None` unless it is JSON or JSON Lines.
pub fn vary(input: &[u8], seed: u64) -> Option<Vec<u8>> {
    let texts = serde_json::Deserializer::from_slice(input).into_iter();
    let mut all = Value::Array(texts.collect::<Result<_, _>>().ok()?);
    let mut random = fastrand::Rng::with_seed(seed);
    let other = match random.bool() {
        true => pick(&mut all, &mut random).clone(),
        false => random.choice(odd_values())?,
    };
    match (pick(&mut all, &mut random), random.u8(..3)) {
        (Value::Array(items), 0) if !items.is_empty() => {
            drop(items.remove(random.usize(..items.len())))
        }
        (Value::Array(items), 1) => items.extend(random.choice(items.iter()).cloned()),
        (Value::Object(members), 0) => {
            drop(members.remove(&random.choice(members.keys())?.clone()))
        }
        (value, 1) => *value = value.to_string().into(),
        (value, _) => *value = other,
    }
    Some(all.as_array()?.iter().flat_map(|text| format!("{text}\n").into_bytes()).collect())
}

fn odd_values() -> Vec<Value> {
    let deep = (0..120).fold(Value::Null, |inner, _| json!([inner]));
    let values = json!([null, true, "", "é\0", -1, 0.5, u64::MAX, 1e308, [], {}, [null], deep]);
    values.as_array().unwrap().clone()
}

/// Mostly a leaf or something near one.
fn pick<'a>(value: &'a mut Value, random: &mut fastrand::Rng) -> &'a mut Value {
    let children = value.as_array().map(Vec::len).or(value.as_object().map(|all| all.len()));
    let Some(index) = random.choice(0..children.unwrap_or(0)).filter(|_| random.u8(..8) > 0) else {
        return value;
    };
    match value {
        Value::Array(items) => pick(&mut items[index], random),
        other => pick(other.as_object_mut().unwrap().values_mut().nth(index).unwrap(), random),
    }
}
