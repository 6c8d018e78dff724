//! Types as the servers and snapshots write them.

use std::sync::Arc;

use crate::spec::{CqlType, UdtSpec};

/// Deeper than any real type, and shallow enough for any stack.
const MAX_DEPTH: usize = 64;

/// Gives the type and whether it is a frozen collection or user-defined type. A user-defined type has only its name.
pub(super) fn parse(text: &str) -> Option<(CqlType, bool)> {
    let mut parser = Parser { rest: text };
    parser.ty(0).filter(|_| parser.rest.trim().is_empty())
}

/// The types directly inside a collection, a tuple or a vector.
pub(super) fn parameters(ty: &CqlType) -> Vec<&CqlType> {
    if matches!(ty, CqlType::Udt(_)) { Vec::new() } else { ty.parts() }
}

/// Whether two types are the same. User-defined types go by their names, since their fields are compared apart.
pub(super) fn same(a: &CqlType, b: &CqlType) -> bool {
    let same_outside = match (a, b) {
        (CqlType::Udt(a), CqlType::Udt(b)) => a.name == b.name,
        (CqlType::Vector(_, a), CqlType::Vector(_, b)) => a == b,
        (CqlType::Tuple(a), CqlType::Tuple(b)) => a.len() == b.len(),
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    };
    same_outside && parameters(a).into_iter().zip(parameters(b)).all(|(a, b)| same(a, b))
}

fn udt(name: String) -> CqlType {
    CqlType::Udt(Arc::new(UdtSpec::new(name, [])))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, sign: char) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(sign)?;
        Some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
        let (word, rest) = text.split_at_checked(end)?;
        self.rest = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    /// Reads a name up to its closing quote.
    fn quoted(&mut self) -> Option<String> {
        let mut name = String::new();
        loop {
            let (part, rest) = self.rest.split_once('"')?;
            name.push_str(part);
            let doubled = rest.strip_prefix('"');
            self.rest = doubled.unwrap_or(rest);
            if doubled.is_none() {
                return Some(name);
            }
            name.push('"');
        }
    }

    fn ty(&mut self, depth: usize) -> Option<(CqlType, bool)> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.eat('"').is_some() {
            return Some((udt(self.quoted()?), false));
        }
        let word = self.word()?.to_ascii_lowercase();
        if self.eat('<').is_none() {
            let name = if word == "varchar" { "text" } else { &word };
            let native = CqlType::NATIVE.iter().find(|(native, _)| *native == name).map(|(_, ty)| ty.clone());
            return Some((native.unwrap_or_else(|| udt(word)), false));
        }
        let first = self.ty(depth + 1)?.0;
        let ty = match word.as_str() {
            // A native type cannot be frozen, so this is Cassandra's unquoted name of a user's type, such as `date`.
            "frozen" if CqlType::NATIVE.iter().any(|(_, native)| *native == first) => udt(first.to_string()),
            "frozen" => first,
            "list" => CqlType::List(first.into()),
            "set" => CqlType::Set(first.into()),
            "map" => {
                self.eat(',')?;
                CqlType::Map(first.into(), self.ty(depth + 1)?.0.into())
            }
            "vector" => {
                self.eat(',')?;
                CqlType::Vector(first.into(), self.word()?.parse().ok()?)
            }
            "tuple" => {
                let mut items = vec![first];
                while self.eat(',').is_some() {
                    items.push(self.ty(depth + 1)?.0);
                }
                CqlType::Tuple(items)
            }
            _ => return None,
        };
        self.eat('>')?;
        let frozen = word == "frozen" && ty.is_freezable();
        Some((ty, frozen))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn synonyms_are_the_same_type() {
        for (a, b) in [
            ("varchar", "TEXT"),
            ("map<text,int>", " map < text , int > "),
            ("tuple<int,text>", "frozen<tuple<int, text>>"),
            ("frozen<list<set<int>>>", "frozen<list<frozen<set<int>>>>"),
            ("frozen<Addr>", r#"frozen<"addr">"#),
            ("frozen<date>", r#"frozen<"date">"#),
            ("frozen<map>", r#"frozen<"map">"#),
        ] {
            assert!(parse(a).is_some(), "{a}");
            assert_eq!(parse(a), parse(b));
        }
        for (a, b) in
            [("frozen<list<int>>", "list<int>"), (r#""Addr""#, "addr"), ("vector<float,3>", "vector<float,4>")]
        {
            assert_ne!(parse(a), parse(b));
        }
    }

    #[test]
    fn malformed_and_endless_types_are_refused() {
        let endless = "list<".repeat(100_000);
        for text in ["", "list<", "list<int", "map<int>", "int int", "'a.B'", "\"a", "vector<int, 99999>", &endless] {
            assert_eq!(parse(text), None);
        }
    }

    fn any_type() -> impl Strategy<Value = CqlType> {
        let natives = CqlType::NATIVE.map(|(_, ty)| ty).to_vec();
        prop_oneof![proptest::sample::select(natives), ".{1,6}".prop_map(udt)].prop_recursive(4, 16, 3, |inner| {
            prop_oneof![
                inner.clone().prop_map(|item| CqlType::List(item.into())),
                inner.clone().prop_map(|item| CqlType::Set(item.into())),
                (inner.clone(), inner.clone()).prop_map(|(key, value)| CqlType::Map(key.into(), value.into())),
                (inner.clone(), any::<u16>()).prop_map(|(item, size)| CqlType::Vector(item.into(), size)),
                proptest::collection::vec(inner, 1..4).prop_map(CqlType::Tuple),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_rendered_type_parses_back(ty in any_type()) {
            prop_assert_eq!(parse(&ty.frozen()), Some((ty.clone(), ty.is_freezable())));
        }

        #[test]
        fn any_text_is_refused_or_understood(text in r#"(frozen<|list<|map<|tuple<|vector<|int|3|[<>,"' ]|.){0,12}"#) {
            if let Some((ty, _)) = parse(&text) {
                prop_assert_eq!(parse(&ty.to_string()), Some((ty, false)));
            }
        }
    }
}
