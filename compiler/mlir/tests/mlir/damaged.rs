//! No text makes the importer panic, or build a graph that is not sound.

use std::panic::catch_unwind;

/// The ends of the words and punctuation marks in `text`.
fn cuts(text: &str) -> Vec<usize> {
    let pairs = text.char_indices().skip(1).zip(text.chars());
    let is_cut = |&((_, next), last): &((usize, char), char)| {
        !(last.is_ascii_digit() && next.is_ascii_digit()
            || last.is_alphabetic() && next.is_alphabetic()
            || next == ' ')
    };
    [0].into_iter().chain(pairs.filter(is_cut).map(|((at, _), _)| at)).chain([text.len()]).collect()
}

/// `text` with one piece dropped, repeated, or replaced by another or by an awkward number.
fn damage(text: &str, cuts: &[usize], random: &mut fastrand::Rng) -> String {
    const NUMBERS: &[&str] =
        &["0", "1", "2", "3", "7", "-1", "?", "4294967296", "9223372036854775807"];
    let mut piece = || random.usize(1..cuts.len());
    let [this, other] = [piece(), piece()].map(|end| cuts[end - 1]..cuts[end]);
    let old = &text[this.clone()];
    let new = match random.u8(..4) {
        _ if old.trim().parse::<u64>().is_ok() => NUMBERS[random.usize(..NUMBERS.len())].to_owned(),
        0 => String::new(),
        1 => old.repeat(2),
        _ => text[other].to_owned(),
    };
    format!("{}{new}{}", &text[..this.start], &text[this.end..])
}

fn survive(rounds: u64) {
    let sections = crate::checks::ALL.iter().flat_map(|text| text.split("// -----"));
    let sections: Vec<_> = sections.map(|text| (text, cuts(text))).collect();
    let mut fatal = Vec::new();
    for seed in 0..rounds {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (original, cuts) = &sections[random.usize(..sections.len())];
        let text = damage(original, cuts, random);
        let outcome = catch_unwind(|| {
            if let Ok(module) = eyrie_mlir::import("t.mlir", text.as_bytes(), &Default::default()) {
                eyrie_graph::verify_module(&module).unwrap();
            }
        });
        if outcome.is_err() {
            fatal.extend(
                text.lines()
                    .zip(original.lines())
                    .find(|(new, old)| new != old)
                    .map(|(new, _)| new.to_owned()),
            );
        }
    }
    assert!(fatal.is_empty(), "{fatal:#?}");
}

#[test]
fn damaged_text_is_refused_or_sound() {
    survive(1_000);
}

#[test]
#[ignore = "takes a minute"]
fn much_damaged_text_is_refused_or_sound() {
    survive(30_000);
}
