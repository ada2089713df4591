//! What more there is to say about a text that has an unknown operation.

use std::collections::BTreeMap;

use eyrie_mlir_text::Text;

use crate::dialects;

const MOST_LISTED: usize = 50;

/// The dialects that are not read at all, and what to bring instead.
const FOREIGN: &[(&str, &str)] = &[
    ("torch", "have torch-mlir lower it to linalg-on-tensors, or export the model to ONNX"),
    ("mhlo", "convert it to StableHLO"),
    ("tf", "convert it to StableHLO, or export the model to ONNX"),
    ("tfl", "convert it to TOSA, or export the model to ONNX"),
    ("onnx", "use the .onnx file itself"),
    ("memref", "use the program as it was before bufferisation"),
];

/// The lines that follow an error at `reported`: the way out of a foreign dialect, or else a list
/// of the other unknown operations.
pub fn advice(text: &Text, reported: usize) -> String {
    let mut first_uses = first_uses(text);
    let is_used = |dialect| first_uses.keys().any(|name| name.split('.').next() == Some(dialect));
    if let Some((dialect, way_out)) = FOREIGN.iter().find(|(dialect, _)| is_used(*dialect)) {
        return format!("\nthe {dialect} dialect is not read: {way_out}");
    }
    first_uses.retain(|_, line| *line != text.position(reported).0);
    let listed = first_uses.iter().take(MOST_LISTED);
    listed.map(|(name, line)| format!("\nalso not supported: {name}, at line {line}")).collect()
}

/// The first line of each unknown operation. Since the pretty form of one cannot be parsed, they
/// are found by the look of each line.
fn first_uses<'a>(text: &'a Text) -> BTreeMap<&'a str, usize> {
    let mut first_uses = BTreeMap::new();
    for (start, line) in text.lines() {
        let rest = match line.trim_start() {
            results if results.starts_with('%') => results.split_once('=').unwrap_or_default().1,
            rest => rest,
        };
        let word = rest.trim_start().trim_start_matches('"');
        let length = word.find(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
        let (name, after) = word.split_at(length.unwrap_or(word.len()));
        let is_name = name.starts_with(|c: char| c.is_ascii_lowercase()) && name.contains('.');
        let is_key = after.trim_start_matches(['"', ' ']).starts_with(['=', ',']);
        if is_name && !is_key && dialects::find(name).is_none() && !dialects::transform::owns(name)
        {
            first_uses.entry(name).or_insert(text.position(start).0);
        }
    }
    first_uses
}
