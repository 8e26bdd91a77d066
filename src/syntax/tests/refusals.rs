//! Bad input gets a located error, and never a panic.

use super::{PRINTED, UPSTREAM, format, samples};
use crate::Module;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn refusal(name: &str, text: &str) -> String {
    Module::parse(name, text).map(drop).expect_err(text).to_string()
}

/// Each program has one comment `// error: text`, on the line that the error must point at.
#[test]
fn errors_name_the_cause_and_the_line() {
    for (name, file) in samples!("errors.mlir", "errors.loom") {
        for text in file.split("// -----") {
            let marked = |(line, text): (usize, &'static str)| {
                Some((line, text.split_once("// error: ")?.1))
            };
            let (line, cause) = (1..).zip(text.lines()).find_map(marked).expect(text);
            let message = refusal(name, text);
            assert!(message.lines().next().unwrap().contains(cause), "{message}\nlacks {cause}");
            assert!(
                message.contains(&format!("{name}:{line}:")),
                "{message}\nis not at line {line}"
            );
        }
    }
}

#[test]
fn an_error_quotes_its_line() {
    let wanted = "\
`%y` is not defined here
 --> model.mlir:2:23
  |
2 |   %0 = arith.addf %x, %y : f32
  |                       ^^";
    let text = "func.func @f(%x: f32) {\r\n  %0 = arith.addf %x, %y : f32\r\n  return\r\n}";
    assert_eq!(refusal("model.mlir", text), wanted);
}

#[test]
fn an_error_far_along_a_line_has_its_column() {
    let text = format!("\n%0 = arith.constant dense<\"0x{}\"> : what", "AB".repeat(5000));
    let message = refusal("weights.mlir", &text);
    assert!(message.contains("--> weights.mlir:2:10035\n"), "{message}");
    assert!(message.contains("AB\"> : what\n") && message.len() < 500, "{message}");
}

#[test]
fn limits_are_stated() {
    let attribute = |text: String| format!("\"other.op\"() {{a = {text}}} : () -> ()");
    let aliases = |count, step: fn(usize) -> String| {
        (1..count)
            .fold("#a0 = 1\n".to_owned(), |text, n| format!("{text}#a{n} = {}\n", step(n - 1)))
    };
    let doubling: String = (0..30)
        .map(|n| {
            let call = format!("func.call @f{}() : ()", n + 1);
            format!("func.def inline @f{n}() {{ {call} {call} func.return }}\n")
        })
        .collect();
    for (text, cause) in [
        ("module {".repeat(100_000), "nested more than 256 deep"),
        (
            format!("func.def @f(%c: i1) {{{}", "scf.if %c {".repeat(100_000)),
            "nested more than 256",
        ),
        (attribute("[".repeat(100_000)), "nested more than 256 deep"),
        (attribute("tuple<".repeat(100_000)), "nested more than 256 deep"),
        (attribute(format!("affine_map<(d) -> ({}", "(".repeat(100_000))), "nested more than 256"),
        (
            attribute(format!("affine_map<(d) -> ({}", "d + ".repeat(100_000))),
            "more than 1024 terms",
        ),
        (attribute(format!("tensor<{}f32>", "1x".repeat(10_000))), "the rank is above 64"),
        (attribute("tensor<3037000499x3037000499xf64>".into()), "these sizes overflow"),
        (aliases(1000, |n| format!("[#a{n}]")), "nested more than 256 deep"),
        (aliases(64, |n| format!("[#a{n}, #a{n}]")), "the aliases expand to more than"),
        (doubling + "func.def inline @f30() { func.return }", "inlining would add more than"),
    ] {
        let message = refusal("large", &text);
        assert!(message.lines().next().unwrap().contains(cause), "{message}\nlacks {cause}");
        assert!(message.len() < 1000, "the message quotes a whole long line");
    }
    let deepest = format!("{}{}", "module {".repeat(256), "}".repeat(256));
    assert_eq!(format(&deepest).matches("module").count(), 256);
}

/// Words, numbers and single marks, each with the space after it.
fn tokens(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let joins = |at: usize| {
        let in_word = |byte: u8| byte.is_ascii_alphabetic() || b"_.%".contains(&byte);
        bytes[at].is_ascii_whitespace()
            || !text.is_char_boundary(at)
            || in_word(bytes[at - 1]) && in_word(bytes[at])
            || (bytes[at - 1] == b'%' || bytes[at - 1].is_ascii_digit())
                && bytes[at].is_ascii_digit()
    };
    let starts: Vec<usize> =
        (0..=text.len()).filter(|&at| at % text.len() == 0 || !joins(at)).collect();
    starts.array_windows().map(|&[start, end]| &text[start..end]).collect()
}

static SEEDS: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
    let texts = || UPSTREAM.iter().chain(&PRINTED).map(|(_, text)| text.to_string());
    texts().chain(texts().map(|text| super::parse(&text).generic().to_string())).collect()
});

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `PROPTEST_CASES` makes this a longer run.
    #[test]
    fn a_damaged_program_is_refused_or_printed_whole(seed: Index, edits: [(u8, Index, Index); 8]) {
        let original = tokens(&SEEDS[seed.index(SEEDS.len())]);
        for (edit, here, there) in edits {
            let mut tokens = original.clone();
            let (here, there) = (here.index(tokens.len()), there.index(tokens.len()));
            let first = |token: &str| token.bytes().next().map(|byte| byte.clamp(b' ', b'A')).map(|b| if b.is_ascii_digit() { b'0' } else { b });
            let alike = tokens[there..].iter().find(|token| first(token) == first(tokens[here])).copied();
            match edit % 8 {
                0 => tokens.truncate(here),
                1 => drop(tokens.drain(here..tokens.len().min(here + 1 + there % 4))),
                2 => tokens.swap(here, there),
                3 => tokens[here] = ["0", "-1", "9223372036854775807", "?", "index"][there % 5],
                _ => tokens[here] = alike.unwrap_or_default(),
            }
            match Module::format("damaged", &tokens.concat()).map(|printed| printed.to_string()) {
                Ok(printed) => prop_assert_eq!(format(&printed), printed),
                Err(error) => prop_assert!(error.to_string().contains("--> damaged:"), "{}", error),
            }
        }
    }
}
