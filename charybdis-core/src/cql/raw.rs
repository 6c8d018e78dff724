//! Statements that users write themselves: what they do, as far as their keywords tell.

use super::Effect;
use crate::error::{Error, Result};
use crate::spec::name::Quoted;

const KEYSPACE_PLACEHOLDER: &str = "{keyspace}";

/// What opens and closes each kind of string, quoted name and comment. A doubled quote reads as two strings.
const OPAQUE: [(&str, &str); 6] = [("'", "'"), ("\"", "\""), ("$$", "$$"), ("--", "\n"), ("//", "\n"), ("/*", "*/")];

#[derive(Debug, PartialEq)]
pub(crate) struct RawStatement {
    pub text: String,
    pub effect: Effect,
    /// Whether it reads or writes data, and so can be prepared, rather than changing schema or roles.
    pub is_data: bool,
    /// Whether the server's message about it could quote a password.
    pub has_password: bool,
    /// Whether one row of its result may stand for many, since it selects a function or groups.
    pub may_aggregate: bool,
}

/// Cuts the text into words, strings, comments, placeholders and single characters.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let length = match OPAQUE.iter().find_map(|(open, close)| Some((open, close, text.strip_prefix(open)?))) {
            Some((open, close, rest)) => rest.find(close).map_or(text.len(), |inner| open.len() + inner + close.len()),
            None if text.starts_with(KEYSPACE_PLACEHOLDER) => KEYSPACE_PLACEHOLDER.len(),
            None if is_word(first) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
            None => first.len_utf8(),
        };
        let (piece, rest) = text.split_at_checked(length)?;
        text = rest;
        Some(piece)
    })
}

/// Whether a statement has ScyllaDB's `USING TIMEOUT`.
pub(crate) fn sets_timeout(text: &str) -> bool {
    let words: Vec<_> = pieces(text).filter(|piece| !piece.trim().is_empty()).map(str::to_ascii_lowercase).collect();
    // A column that is named `timeout` comes before an operator.
    words.array_windows().any(|[before, word, after]| {
        matches!(&**before, "using" | "and")
            && word == "timeout"
            && after.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '?' | ':'))
    })
}

/// One relation of a `WHERE` clause.
pub(crate) struct Relation {
    pub text: String,
    /// The same, in a form that does not depend on letter case, spaces or the quoting of names.
    pub normalised: String,
}

/// The relations of a view's `WHERE` that leave out rows which could be in the view, so all but `IS NOT NULL`.
pub(crate) fn view_filter(clause: &str) -> Vec<Relation> {
    let pieces: Vec<_> = pieces(clause).collect();
    let normalise = |piece: &&str| match *piece {
        "[" => "(".to_owned(),
        "]" => ")".to_owned(),
        text if text.starts_with('\'') => text.to_owned(),
        name if name.starts_with('"') => name.trim_matches('"').to_owned(),
        word => word.trim().to_lowercase(),
    };
    let relations = pieces.split(|piece| piece.eq_ignore_ascii_case("and")).map(|pieces| {
        let words = pieces.iter().map(normalise).filter(|word| !word.is_empty());
        Relation { text: pieces.concat().trim().to_owned(), normalised: super::join(words, " ") }
    });
    relations.filter(|it| !it.normalised.is_empty() && !it.normalised.ends_with(" is not null")).collect()
}

impl RawStatement {
    /// Reads a statement, and puts the keyspace's name in place of each `{keyspace}` outside strings and comments.
    pub(crate) fn new<'a>(written: &str, keyspace: impl Fn() -> Result<&'a str>) -> Result<Self> {
        let mut text = String::with_capacity(written.len() + 32);
        let (mut verb, mut has_condition, mut has_password) = (None, false, false);
        let (mut is_past_from, mut may_aggregate) = (false, false);
        for piece in pieces(written.trim_start_matches('\u{feff}')) {
            match piece {
                KEYSPACE_PLACEHOLDER => text.push_str(&Quoted(keyspace()?).to_string()),
                _ => text.push_str(piece),
            }
            verb = verb.or(Some(piece).filter(|piece| piece.starts_with(|c: char| c.is_ascii_alphabetic())));
            has_condition |= piece.eq_ignore_ascii_case("if");
            has_password |= piece.eq_ignore_ascii_case("password");
            is_past_from |= piece.eq_ignore_ascii_case("from");
            may_aggregate |= if is_past_from { piece.eq_ignore_ascii_case("group") } else { piece == "(" };
        }
        let verb = verb.ok_or_else(|| Error::invalid("the statement is empty"))?;
        let is_one_of = |verbs: &[&str]| verbs.iter().any(|known| verb.eq_ignore_ascii_case(known));
        if is_one_of(&["use"]) {
            return Err(Error::invalid("`USE` would affect every call on the connections; write `{keyspace}.table`"));
        }
        let is_read = is_one_of(&["select", "describe", "desc", "list"]);
        let is_write = is_one_of(&["insert", "update", "delete", "begin"]);
        let effect = match (is_read, is_write && has_condition) {
            (true, _) => Effect::Read,
            (_, true) => Effect::Conditional,
            _ => Effect::WriteOnce,
        };
        Ok(Self { text, effect, is_data: is_read || is_write, has_password, may_aggregate })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> Result<RawStatement> {
        RawStatement::new(text, || Ok("Shop"))
    }

    #[test]
    fn fills_in_the_keyspace_outside_strings_and_comments() {
        let written = "SELECT \"{keyspace}\" FROM {keyspace}.t /* {keyspace} */ WHERE a = 'it''s {keyspace}' AND b = $${keyspace}$$";
        assert_eq!(read(written).unwrap().text, written.replacen("FROM {keyspace}", "FROM \"Shop\"", 1));
    }

    #[test]
    fn tells_what_may_be_sent_again() {
        let effects = [
            ("\u{feff}-- don't INSERT\r\n  sElEcT a FROM t", Effect::Read),
            ("/* SELECT */ UPDATE t SET n = n + 1 WHERE \"if\" = 'if' AND motif = 1", Effect::WriteOnce),
            ("insert into t (a) values (1) if not exists", Effect::Conditional),
            ("BEGIN BATCH DELETE FROM t WHERE a = 1 IF b=2 APPLY BATCH", Effect::Conditional),
            ("CREATE TABLE IF NOT EXISTS t (a int PRIMARY KEY)", Effect::WriteOnce),
        ];
        for (text, effect) in effects {
            assert_eq!(read(text).unwrap().effect, effect, "{text}");
        }
        assert!(read(" use shop").unwrap_err().to_string().contains("{keyspace}.table"));
        assert!(read(" -- nothing").unwrap_err().to_string().contains("empty"));
    }

    #[test]
    fn tells_a_timeout_from_a_column_of_that_name() {
        assert!(sets_timeout("SELECT a FROM t using timeout 5ms"));
        assert!(sets_timeout("UPDATE t USING TTL 1 AND TIMEOUT ? SET a = 1 WHERE id = 1"));
        assert!(!sets_timeout("SELECT a FROM t WHERE b = 'USING TIMEOUT 1s' AND timeout = 5"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]
        #[test]
        fn leaves_any_other_text_as_it_is(text in "(['\"$/*\n -]|\\PC){0,40}") {
            let text = format!("SELECT {text}");
            prop_assert_eq!(read(&text).unwrap().text, text);
        }
    }
}
