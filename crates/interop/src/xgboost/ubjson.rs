//! Writes UBJSON, the encoding that XGBoost saves in by default.

use serde_json::Value;

/// The same document as an [`export`](crate::export) to XGBoost, for a file that ends in `.ubj`.
///
/// # Errors
/// If the bytes are not JSON.
pub fn to_ubjson(json: &[u8]) -> Result<Vec<u8>, serde_json::Error> {
    let mut out = Vec::new();
    write(&serde_json::from_slice(json)?, &mut out);
    Ok(out)
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(b'Z'),
        Value::Bool(truth) => out.push(if *truth { b'T' } else { b'F' }),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => integer(whole, out),
            None => {
                out.push(b'd');
                out.extend((number.as_f64().unwrap_or(f64::NAN) as f32).to_be_bytes());
            }
        },
        Value::String(text) => {
            out.push(b'S');
            string(text, out);
        }
        Value::Array(items) => {
            out.extend(b"[#");
            integer(items.len() as i64, out);
            items.iter().for_each(|item| write(item, out));
        }
        Value::Object(members) => {
            out.push(b'{');
            for (key, value) in members {
                string(key, out);
                write(value, out);
            }
            out.push(b'}');
        }
    }
}

/// XGBoost reads lengths in no other width.
fn integer(number: i64, out: &mut Vec<u8>) {
    out.push(b'L');
    out.extend(number.to_be_bytes());
}

fn string(text: &str, out: &mut Vec<u8>) {
    integer(text.len() as i64, out);
    out.extend(text.as_bytes());
}
