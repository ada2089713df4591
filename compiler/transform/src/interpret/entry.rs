//! Reads a script, and starts the sequences that are its entry points.

use std::collections::HashMap;

use eyrie_mlir_text::{Attribute, Error, Syntax, Text};

use super::{Interpreter, Item, body, suppresses};
use crate::{Outline, Recipe, syntax};

/// The pretty form of each known operation.
type Dialects = fn(&str) -> Option<Syntax>;

/// Runs `@__transform_main`, or else each outermost `transform.sequence`, with the whole model.
/// The text may hold a model too, whose operations have the syntax that `model` gives.
///
/// An error is a whole message, which ends with what the script had printed until then.
pub fn run(text: &Text, model: Dialects, outline: &Outline) -> std::result::Result<Recipe, String> {
    let mut recipe = Recipe::default();
    match run_into(text, model, outline, &mut recipe) {
        Ok(()) => Ok(recipe),
        Err(error) => Err(format!("{}\n{}", text.render(&error), recipe.printed).trim_end().into()),
    }
}

fn run_into(
    text: &Text,
    model: Dialects,
    outline: &Outline,
    recipe: &mut Recipe,
) -> eyrie_mlir_text::Result<()> {
    let syntax = |name: &str| syntax::of(name).or_else(|| model(name));
    let document = eyrie_mlir_text::parse(text, 0..text.content.len(), &syntax)?;
    let (mut sequences, mut entries) = (HashMap::new(), Vec::new());
    let mut pending = Vec::from_iter(document.operations.iter().rev());
    while let Some(op) = pending.pop() {
        match (&*op.name, op.attribute("sym_name").and_then(Attribute::as_str)) {
            ("builtin.module", _) => pending.extend(body(op).iter().rev()),
            ("transform.sequence", _) => entries.push(op),
            ("transform.named_sequence", Some(name)) => {
                if sequences.insert(name, op).is_some() {
                    return Err(Error::new(op.at, format!("@{name} is defined twice")));
                }
            }
            (name, _) if model(name).is_some() => {}
            (name, _) => return Err(Error::new(op.at, format!("{name} must be in a sequence"))),
        }
    }
    let entries = sequences.get("__transform_main").map_or(entries, |&main| vec![main]);
    if entries.is_empty() {
        return Err(Error::new(0, "the script has no @__transform_main and no transform.sequence"));
    }
    let (handles, regions, homes, running) = Default::default();
    let mut interpreter = Interpreter {
        text,
        outline,
        sequences,
        handles,
        regions,
        homes,
        running,
        time: 0,
        handled: 0,
        recipe,
    };
    for entry in entries {
        let outcome =
            interpreter.call(entry, vec![vec![Item::Node(Outline::ROOT)]], suppresses(entry));
        outcome.map_err(|failure| failure.error)?;
    }
    Ok(())
}
