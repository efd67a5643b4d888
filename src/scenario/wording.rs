//! The TOML reader's errors in a scenario's words, with advice on the commonest slips.

use super::Scenario;
use vmrace_models::runtime::InputError;

const UNKNOWN_KEY: &str = "unknown field";

/// Rewords `message`. `rest` is the file from the place of the error on.
///
/// serde hands over an offending key and the known ones only as text, in backticks.
pub(super) fn reword(message: &str, rest: Option<&str>) -> InputError {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), quoted.next()) {
        (Some(UNKNOWN_KEY), Some(key)) => {
            let known: Vec<&str> = quoted.collect();
            return or_misplaced(InputError::unknown("key", key, &known), key);
        }
        (Some("missing field"), Some(key)) => {
            return InputError::new(format!("the key `{key}` is missing"));
        }
        _ => {}
    }
    let error = InputError::new(
        (message.replace("expected u64", "expected a whole number, 0 or more"))
            .replace("expected usize", "expected a whole number, 1 or more")
            .replace("expected a sequence", "expected a list")
            .replace("expected a map", "expected a table")
            .replace("type: sequence", "type: list")
            .replace("type: map", "type: table"),
    );
    match rest.and_then(|rest| rest.chars().next()) {
        Some('[') if message.starts_with("invalid type: map") => {
            error.help("there can be several, so write it in double brackets")
        }
        // Text pasted from a web page has spaces and quotes that only look like plain ones.
        Some(c) if !c.is_ascii() => {
            error.help(format!("this is U+{:04X}; use plain spaces and quotes", u32::from(c)))
        }
        _ => error,
    }
}

/// Changes the advice of `error` if `key` is one of the file's own, written below a table.
pub(super) fn or_misplaced(error: InputError, key: &str) -> InputError {
    let alone = toml::Table::from_iter([(key.to_owned(), toml::Value::Boolean(true))]);
    match alone.try_into::<Scenario>() {
        Err(refusal) if refusal.message().starts_with(UNKNOWN_KEY) => error,
        _ => {
            error.help("a key belongs to the table above it; move this one to the top of the file")
        }
    }
}
