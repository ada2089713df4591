//! The flags, packages, tests and variables that pages name exist, even in commands that are not run.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::page::{Page, invocation};
use super::{assert_none, files, read};
use crate::sandbox::{Sandbox, repository};

type Words = HashSet<String>;

const CODE: [&str; 6] = ["bindings", "cli/src", "compiler", "fuzz/src", "runtime", "tools"];

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').map(String::from)
}

/// The words of the code at or below `path`.
fn words_in(path: impl AsRef<Path>) -> Words {
    let files = files(path, &["rs", "h", "py", "sh", "toml"]);
    files.iter().flat_map(|file| Vec::from_iter(words(&read(file)))).collect()
}

/// The words of each command's `--help`.
fn helps() -> BTreeMap<String, Words> {
    let sandbox = Sandbox::new();
    let overview = sandbox.stdout("--help");
    let list = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let list = list.take_while(|line| !line.is_empty()).filter_map(|it| it.strip_prefix("  "));
    let names = list.filter_map(|line| line.split(' ').next());
    let help =
        |name: &str| (name.into(), words(&sandbox.stdout(&format!("help {name}"))).collect());
    names.filter(|name| !["", "help"].contains(name)).map(help).collect()
}

/// The flags among `arguments` that are not `known`.
fn unknown_flags(arguments: &[&str], known: &Words) -> Vec<String> {
    let flags = arguments.iter().filter(|word| word.starts_with('-'));
    let flags = flags.filter_map(|flag| words(flag).next());
    flags.filter(|flag| flag.len() > 1 && !known.contains(flag)).collect()
}

/// The folder of the package called `name`.
fn package(name: &str) -> Option<PathBuf> {
    let manifests = ["bindings", "cli", "compiler", "runtime"].map(|it| files(it, &["toml"]));
    let is_its = |path: &PathBuf| read(path).contains(&format!("[package]\nname = \"{name}\""));
    Some(manifests.concat().into_iter().find(is_its)?.parent()?.to_owned())
}

/// The packages, targets, features and tests among cargo's `arguments` that do not exist.
fn unknown_to_cargo(is_test: bool, arguments: &[&str]) -> Vec<String> {
    let (mut folder, mut unknown) = (PathBuf::from("cli"), Vec::new());
    let mut arguments = arguments.iter().copied().take_while(|&word| word != "--");
    while let Some(word) = arguments.next() {
        let has_value = ["-p", "--test", "--bench", "--example", "--features"].contains(&word);
        let name = if has_value { arguments.next().unwrap_or_default() } else { word };
        let is_in = |kind: &str| {
            let target = repository().join(&folder).join(kind).join(name);
            target.is_dir() || target.with_extension("rs").exists()
        };
        let exists = match word {
            "-p" => package(name).map(|found| folder = found).is_some(),
            "--test" => is_in("tests"),
            "--bench" => is_in("benches"),
            "--example" => is_in("examples"),
            "--features" => {
                let (owner, feature) = name.split_once('/').unwrap_or(("", name));
                let manifest = package(owner).unwrap_or(folder.clone()).join("Cargo.toml");
                read(manifest).contains(&format!("\n{feature} = ["))
            }
            _ if is_test && !word.starts_with('-') => {
                let known = words_in(&folder);
                word.split("::").all(|part| known.iter().any(|it| it.contains(part)))
            }
            _ => true,
        };
        unknown.extend((!exists).then(|| name.to_owned()));
    }
    unknown
}

#[test]
fn what_the_pages_name_exists() {
    let (helps, code) = (helps(), Words::from_iter(CODE.into_iter().flat_map(words_in)));
    let mut anywhere = Words::from_iter(helps.values().flatten().chain(&code).cloned());
    // IREE's flags are looked up without their dashes.
    anywhere.extend(words_in("cli/src/iree").iter().map(|name| format!("--{name}")));
    anywhere.extend(words(&read(".ci/run")));

    let mut faults = Vec::new();
    for page in Page::all() {
        let spans = page.spans.iter().filter_map(|span| shlex::split(span));
        for command in page.lines().into_iter().map(|line| line.words).chain(spans) {
            let mut unknown = match &invocation(&command)[..] {
                ["eyrie", name, rest @ ..] => match helps.get(*name) {
                    Some(help) => unknown_flags(rest, help),
                    None => vec![(*name).to_owned()],
                },
                ["cargo", verb, rest @ ..] => unknown_to_cargo(*verb == "test", rest),
                ["python", "-m", module, rest @ ..] => {
                    let path = module.replace('.', "/");
                    unknown_flags(rest, &(&words_in(&path) | &words_in(path + ".py")))
                }
                [tool, rest @ ..] if tool.starts_with("tools/") => {
                    unknown_flags(rest, &words_in(tool))
                }
                _ if command.first().is_some_and(|word| word.starts_with("--")) => {
                    unknown_flags(&Vec::from_iter(command.iter().map(|it| &**it)), &anywhere)
                }
                _ => Vec::new(),
            };
            let variables = command.iter().flat_map(|word| words(word));
            unknown
                .extend(variables.filter(|it| it.starts_with("EYRIE_") && !anywhere.contains(it)));
            let command = command.join(" ");
            faults.extend(unknown.iter().map(|it| page.fault(format!("`{command}`: no {it}"))));
        }
    }
    assert_none(faults);
}

#[test]
fn every_command_and_flag_is_in_the_manual() {
    let spans = Vec::from_iter(Page::all().into_iter().flat_map(|page| page.spans));
    let mentioned = Words::from_iter(spans.iter().flat_map(|span| words(span)));
    let mut faults = Vec::new();
    for (name, help) in helps() {
        let flags = help.iter().filter(|word| word.starts_with("--"));
        let absent = flags.chain([&name]).filter(|word| !mentioned.contains(*word));
        faults.extend(absent.map(|word| format!("no page has `{word}`, of `eyrie {name}`")));
    }
    assert_none(faults);
}
