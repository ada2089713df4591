//! A command line as IREE's tools read it: one dash or two, flag files, and the last value winning.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;

use clap::{Args, FromArgMatches};

use crate::failure::{Failure, Result};
use crate::terminal::close_with;

/// More than this, and a flag file most likely names itself.
const MOST_FLAG_FILES: usize = 256;

/// The words that no one has taken yet.
pub struct Arguments(Vec<String>);

/// The name of a flag, and its value if that is in the same word.
fn split(word: &str) -> Option<(&str, Option<&str>)> {
    let flag =
        word.strip_prefix("--").or(word.strip_prefix('-')).filter(|rest| !rest.is_empty())?;
    Some(flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(unquoted(value)))))
}

/// No shell has seen a flag file's quotes.
fn unquoted(text: &str) -> &str {
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or(within('\'')).unwrap_or(text)
}

impl Arguments {
    /// Each `--flagfile=FILE` stands for that file's lines.
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Self> {
        let text = |word: OsString| {
            word.into_string().map_err(|word| Failure::invalid(format!("{word:?} is not UTF-8")))
        };
        let mut pending = words.map(text).collect::<Result<VecDeque<_>>>()?;
        let (mut words, mut files) = (Vec::new(), 0);
        while let Some(word) = pending.pop_front() {
            let Some(("flagfile", Some(path))) = split(&word) else {
                words.push(word);
                continue;
            };
            files += 1;
            if files > MOST_FLAG_FILES {
                return Err(Failure::invalid("flag files include each other without end").at(path));
            }
            let text = std::fs::read_to_string(path)
                .map_err(|cause| Failure::io("read", Path::new(path), cause))?;
            for line in text.trim_start_matches('\u{feff}').lines().rev().map(str::trim) {
                if !(line.is_empty() || line.starts_with('#') || line.starts_with("//")) {
                    pending.push_front(line.to_owned());
                }
            }
        }
        Ok(Self(words))
    }

    /// Takes every value of a flag, each after an `=` or in the next word.
    pub fn all(&mut self, name: &str) -> Result<Vec<String>> {
        let (mut words, mut values) = (std::mem::take(&mut self.0).into_iter(), Vec::new());
        while let Some(word) = words.next() {
            match split(&word) {
                Some((found, value)) if found == name => {
                    let value = value.map(str::to_owned).or_else(|| words.next());
                    values.push(value.ok_or(Failure::invalid(format!("{word} needs a value")))?);
                }
                _ => self.0.push(word),
            }
        }
        Ok(values)
    }

    /// Takes a flag, and gives its last value.
    pub fn last(&mut self, name: &str) -> Result<Option<String>> {
        Ok(self.all(name)?.pop())
    }

    /// Takes a flag whose value is a number.
    pub fn number<T: FromStr>(&mut self, name: &str) -> Result<Option<T>> {
        let malformed = |text: &str| Failure::invalid(format!("--{name} cannot be {text:?}"));
        self.last(name)?.map(|text| text.parse().map_err(|_| malformed(&text))).transpose()
    }

    /// Takes a flag whose value is the name of one of `choices`.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(text) = self.last(name)? else { return Ok(None) };
        let chosen = choices.iter().find(|(known, _)| *known == text).ok_or_else(|| {
            let known = Vec::from_iter(choices.iter().map(|(known, _)| *known)).join(", ");
            Failure::invalid(format!("--{name} cannot be {text:?}; use one of {known}"))
        })?;
        Ok(Some(chosen.1))
    }

    /// Takes a flag that is on or off.
    pub fn switch(&mut self, name: &str) -> Result<bool> {
        for word in self.0.iter_mut().filter(|word| split(word) == Some((name, None))) {
            *word += "=true";
        }
        let truths = [("true", true), ("false", false), ("1", true), ("0", false)];
        Ok(self.choice(name, &truths)?.unwrap_or(false))
    }

    /// Takes the flags whose names start with one of `prefixes`, with a warning for each.
    pub fn ignore(&mut self, prefixes: &[&str]) {
        self.0.retain(|word| match split(word) {
            Some((name, _)) if prefixes.iter().any(|prefix| name.starts_with(prefix)) => {
                close_with("warning", format!("--{name} has no effect"));
                false
            }
            _ => true,
        });
    }

    /// Takes the words that are not flags.
    pub fn positional(&mut self) -> Vec<String> {
        self.0.extract_if(.., |word| split(word).is_none()).collect()
    }

    /// An eyrie command's flags, from `translated` and from what is left, which may be eyrie's own.
    pub fn finish<Flags: Args + FromArgMatches>(self, translated: Vec<String>) -> Result<Flags> {
        let command = Flags::augment_args(clap::Command::new("eyrie").no_binary_name(true));
        let matches = command.try_get_matches_from(self.0.into_iter().chain(translated));
        matches.and_then(|matches| Flags::from_arg_matches(&matches)).map_err(|error| {
            let message = error.to_string();
            let first = message.lines().next().unwrap_or_default();
            Failure::invalid(first.trim_start_matches("error: "))
        })
    }
}

/// The file that a tool reads for a name.
pub fn input_path(name: &str) -> String {
    if name == "-" { "/dev/stdin" } else { name }.to_owned()
}
