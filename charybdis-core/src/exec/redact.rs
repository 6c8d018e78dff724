//! Takes out of a server's error message whatever could be a bound value.

use std::collections::HashSet;

const MASK: &str = "?";
/// How a server prints a value without digits, other than text.
const VALUE_WORDS: [&str; 4] = ["true", "false", "nan", "infinity"];
/// English words that are also hexadecimal numbers.
const HEX_WORDS: [&str; 5] = ["a", "add", "added", "bad", "be"];
/// A word of this length is looked for inside the values' words too, since a server may cut a long text short.
const TELLING_LENGTH: usize = 4;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The message with `?` for each number, and for each word that the values hold. The statement's own words stay.
pub(super) fn redact<'a>(message: &str, statement: &str, values: impl Iterator<Item = &'a [u8]>) -> String {
    let values: Vec<_> = values.map(|value| String::from_utf8_lossy(value).to_lowercase()).collect();
    if values.is_empty() {
        return message.to_owned();
    }
    let own: HashSet<_> = words(statement).collect();
    let could_be_value = |word: &str| {
        let lower = word.to_lowercase();
        let is_bound = |value: &String| match lower.len() {
            TELLING_LENGTH.. => value.contains(&lower),
            _ => words(value).any(|bound| bound == lower),
        };
        let is_number = lower.chars().any(|c| !c.is_ascii_alphabetic() && c != '_')
            || (lower.chars().all(|c| c.is_ascii_hexdigit()) && !HEX_WORDS.contains(&&*lower));
        !own.contains(word) && (is_number || VALUE_WORDS.contains(&&*lower) || values.iter().any(is_bound))
    };
    let shown = message.split_whitespace().map(|piece| {
        let is_bare_symbols = words(piece).next().is_none() && !statement.contains(piece);
        if is_bare_symbols || words(piece).any(could_be_value) { MASK } else { piece }
    });
    shown.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(message: &str, values: &[&[u8]]) -> String {
        redact(message, r#"UPDATE "ks1"."t" SET "c2" = ? WHERE "id" = ?"#, values.iter().copied())
    }

    #[test]
    fn a_reason_without_a_value_stays_whole() {
        let reason = "Invalid null value in condition for column c2 of ks1.t";
        assert_eq!(redacted(reason, &[b"ada", &[0, 0, 0, 7]]), reason);
        assert_eq!(redacted("the limit is 100", &[]), "the limit is 100");
    }

    #[test]
    fn each_way_to_print_a_value_is_masked() {
        for (printed, value) in [
            ("'Hunter'", &b"hunter"[..]),
            ("p@ss:w/rd", b"p@ss:w/rd"),
            ("correcthor...", b"correcthorse"),
            ("{'ab'}", b"\0\0\0\x01\0\0\0\x02ab"),
            ("-1234", &(-1234_i32).to_be_bytes()),
            ("deadbeef", &[0xde, 0xad, 0xbe, 0xef]),
            ("true", &[1]),
            ("пароль", "пароль".as_bytes()),
            ("!#%", b"!#%"),
        ] {
            assert_eq!(redacted(&format!("Value {printed} is wrong"), &[value]), "Value ? is wrong");
        }
    }
}
