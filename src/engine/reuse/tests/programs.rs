//! Random Rego for the property test: a part of the input, passed through a few random steps.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

pub const LIBRARY: &str = r#"package lib
same(x) := x
field(x, key) := x[key]
member(x) := y if some y in x
indexed(x) := x[_]
either(x, _) := x
either(_, y) := y
equal(x, x) := "a"
first(x, _) := x if x.a
else := "b" if x.b
else if true
default fallback(_) := "b"
fallback(x) := x.a
split({"a": x, "b": _}) := x
whole := input.a
twice := input.a.a
twice := input.a.b
members contains x if some x in input.a
keyed[key] := x if some key, x in input.a
nested.a := input.b
"#;

const SOURCES: [&str; 16] = [
    "input.a",
    "input.a",
    "input.a",
    "input.b",
    "input.b",
    "input.a.a",
    "input.a.b",
    "input.b.a",
    "input",
    "lib.whole",
    "lib.twice",
    "lib.members",
    "lib.keyed",
    "lib.nested",
    "data.lib.whole",
    "alias",
];

/// Each makes `Y` from the last value `X`. `O` is another value, `K` a key and `L` a literal.
const STEPS: [&str; 58] = [
    "Y := X.a",
    "Y := X.b",
    "Y := X[K]",
    "Y := X[_]",
    "Y := X[0]",
    "X[Y]",
    "Y := O[X]",
    "some Y; X[Y] == L",
    "some Y in X",
    "some Y, _ in X",
    "some _, Y in X",
    r#"some kY in ["a", "b"]; Y := X[kY]"#,
    "Y := [X, O]",
    "Y := {X, O}",
    r#"Y := {"a": X, "b": O}"#,
    "Y := {K: X}",
    "Y := {X: O}",
    "Y := [e | some e in X]",
    "Y := {e | some e in X}",
    "Y := {k: e | some k, e in X}",
    r#"Y := {"a": e | some e in X}"#,
    "Y := [1 | some _ in {X, O}]",
    "Y := [X | some X in O]",
    "Y := [X | some [X, _] in [[O, O]]]",
    "Y := object.get(X, K, O)",
    "Y := object.get(X, [K, K], O)",
    "Y := object.get(X, array.concat([K], [K]), L)",
    "Y := object.get(X, [k | k := K], L)",
    "Y := object.get(O, X, L)",
    "Y := object.filter(X, [K])",
    "Y := object.union(X, O)",
    "Y := object.union_n([X, O])",
    "Y := array.concat([X], [O])",
    "Y := array.concat(X, [O])",
    r#"Y := sprintf("%v", [X])"#,
    "Y := sprintf(X, [L])",
    r#"Y := concat("", [X, ""])"#,
    "Y := count(X)",
    "count(X, Y)",
    "Y := is_string(X)",
    "Y := X == L",
    "Y := X != O",
    "Y := K in X",
    "Y = X",
    "[Y, _] := [X, O]",
    r#"{"a": Y, "b": "a"} := X"#,
    "not X.a; Y := O",
    "X == L; Y := O",
    "every e in X { e == L }; Y := O",
    "Y := lib.same(X)",
    "Y := lib.field(X, K)",
    "Y := lib.member(X)",
    "Y := lib.indexed(X)",
    "Y := lib.either(X, O)",
    "Y := lib.equal(X, O)",
    "Y := lib.first(X, O)",
    "Y := lib.fallback(X)",
    "Y := lib.split(X)",
];

/// From reading all of the last value to reading none of it.
const ENDINGS: [&str; 7] = [
    "violation contains X if {",
    r#"violation contains {"message": sprintf("%v", [X])} if {"#,
    "violation contains 1 if {",
    r#"violation contains 1 if { X == "a""#,
    r#"violation contains 1 if { X.a == "a""#,
    "violation contains count(X) if {",
    "violation := {X} if {",
];

pub fn policy(random: &mut StdRng) -> String {
    let mut body = vec![format!("x0 := {}", pick(random, &SOURCES))];
    for _ in 0..random.random_range(1..4) {
        let step = pick(random, &STEPS);
        body.push(fill(random, step, body.len()));
    }
    let ending = pick(random, &ENDINGS);
    let ending = fill(random, ending, body.len());
    let (head, test) = ending.split_once(" if {").unwrap();
    let body = format!("{}\n{test}", body.join("\n"));
    format!("package policy\nimport data.lib\nimport input.b as alias\n{head} if {{\n{body}\n}}\n")
}

fn pick(random: &mut StdRng, options: &[&'static str]) -> &'static str {
    options.choose(random).unwrap()
}

fn fill(random: &mut StdRng, form: &str, step: usize) -> String {
    let part = |symbol: char| match symbol {
        'X' => format!("x{}", step - 1),
        'Y' => format!("x{step}"),
        'O' => pick(random, &["input.b", "input.b.a", "input.a.b", "input.c", "x0"]).into(),
        'K' => pick(random, &[r#""a""#, r#""b""#, "input.c"]).into(),
        'L' => pick(random, &[r#""a""#, r#""a""#, r#""b""#, "true", "null"]).into(),
        other => other.into(),
    };
    form.chars().map(part).collect()
}
