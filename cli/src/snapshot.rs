//! Holds the commands and their flags to `compatibility/flags.snap`.

use clap::{Arg, ArgAction, CommandFactory};

/// A line for the argument, and one for each value that it can take, so that a new one only adds a line.
fn lines(command: &str, argument: &Arg) -> Vec<String> {
    let longs =
        argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default());
    let names = longs.map(|name| format!("--{name}"));
    let names = names.chain(argument.get_short().map(|letter| format!("-{letter}")));
    let names = names.chain(argument.get_index().map(|position| format!("#{position}")));
    let name = format!("{command} {}", Vec::from_iter(names).join(" "));

    let action = argument.get_action();
    let defaults = argument.get_default_values().iter().filter(|_| action.takes_values());
    let traits = [
        action.takes_values().then(|| "takes a value".to_owned()),
        matches!(action, ArgAction::Append).then(|| "repeats".to_owned()),
        argument.get_value_delimiter().map(|mark| format!("splits at {mark:?}")),
        argument.is_required_set().then(|| "is required".to_owned()),
    ];
    let traits =
        traits.into_iter().flatten().chain(defaults.map(|it| format!("defaults to {it:?}")));
    let values = argument.get_possible_values().into_iter().filter(|_| action.takes_values());
    let head = [name.clone()].into_iter().chain(traits).collect::<Vec<_>>().join(", ");
    values.map(|value| format!("{name}={}", value.get_name())).chain([head]).collect()
}

#[test]
fn commands_and_flags_are_as_they_were_promised() {
    let mut eyrie = crate::Command::command();
    eyrie.build();
    let commands = eyrie.get_subcommands().map(|it| (format!("eyrie {}", it.get_name()), it));
    let mut all = Vec::new();
    for (name, command) in commands.chain([("eyrie".to_owned(), &eyrie)]) {
        let shown = command.get_arguments().filter(|argument| !argument.is_hide_set());
        all.extend(shown.flat_map(|argument| lines(&name, argument)).chain([name.clone()]));
    }
    all.sort();
    insta::with_settings!({
        snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/../compatibility"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("flags", all.join("\n")) });
}
