//! Which input or result each flag is for: the one that it names, or else the next one left.

use crate::failure::{Failure, Result};
use crate::terminal::count;
use crate::values::text::TensorType;

/// The inputs or the results of a function, as one flag addresses them.
pub struct Ports<'a> {
    pub flag: &'static str,
    pub noun: &'static str,
    pub names: Vec<&'a str>,
}

impl Ports<'_> {
    /// Gives the ports the values that `read` makes of each argument, which may be several.
    ///
    /// Values by position must fill every port that is not named, since one left out would shift
    /// the rest.
    pub fn assign<T>(
        &self,
        arguments: &[String],
        read: impl FnMut(&str) -> Result<Vec<T>>,
    ) -> Result<Vec<Option<T>>> {
        self.assign_keyed(arguments, read, |_| None)
    }

    /// The same, for values that may bring a name, or `key`, from their file. Among several from one
    /// file it decides where a value goes. A lone value's may be anything.
    pub fn assign_keyed<T>(
        &self,
        arguments: &[String],
        mut read: impl FnMut(&str) -> Result<Vec<T>>,
        key: fn(&T) -> Option<&str>,
    ) -> Result<Vec<Option<T>>> {
        let mut slots: Vec<Option<T>> = self.names.iter().map(|_| None).collect();
        let mut positional = Vec::new();
        for argument in arguments {
            let mut place = || {
                let (port, text) = self.split_name(argument.trim_start())?;
                let mut values = read(text)?;
                let is_lone = values.len() == 1;
                if let Some(port) = port {
                    let name = self.names[port];
                    if !is_lone && values.iter().any(|value| key(value).is_some()) {
                        values.retain(|value| key(value) == Some(name));
                        if values.is_empty() {
                            return Err(Failure::invalid(format!(
                                "the file has no array {name:?}"
                            )));
                        }
                    }
                    return self.fill(&mut slots, port, values);
                }
                for value in values {
                    let port = self.names.iter().position(|&name| Some(name) == key(&value));
                    match (port, key(&value)) {
                        (Some(port), _) => self.fill(&mut slots, port, vec![value])?,
                        (None, Some(name)) if !is_lone => return Err(self.unknown(name)),
                        _ => positional.push(value),
                    }
                }
                Ok(())
            };
            place()
                .map_err(|failure| failure.at(format!("--{}={}", self.flag, excerpt(argument))))?;
        }

        let free = slots.iter().filter(|slot| slot.is_none()).count();
        if !positional.is_empty() && positional.len() != free {
            let given = count(slots.len() - free + positional.len(), "value");
            return Err(Failure::invalid(format!(
                "--{} gives {given}, but {}",
                self.flag,
                self.listing()
            )));
        }
        let mut positional = positional.into_iter();
        Ok(slots.into_iter().map(|slot| slot.or_else(|| positional.next())).collect())
    }

    /// Takes `NAME=` off the front. A name may hold any character, so it is looked for, not parsed.
    fn split_name<'t>(&self, argument: &'t str) -> Result<(Option<usize>, &'t str)> {
        let is_type = |text: &str| text.parse::<TensorType>().is_ok();
        let Some((head, rest)) = argument.split_once('=') else { return Ok((None, argument)) };
        if is_type(head) && (rest.starts_with('@') || !rest.contains('=')) {
            return Ok((None, argument));
        }
        let named = self.names.iter().enumerate().filter_map(|(port, name)| {
            Some((Some(port), argument.strip_prefix(name)?.strip_prefix('=')?))
        });
        if let Some(longest) = named.min_by_key(|(_, value)| value.len()) {
            return Ok(longest);
        }
        let (is_file, is_shape) = (
            |text: &str| text.starts_with(['@', '+', '*']),
            |text: &str| text.starts_with(|c: char| c.is_ascii_digit()) && text.contains('x'),
        );
        let value_follows = is_file(rest) || is_type(rest.split('=').next().unwrap_or(rest));
        if value_follows && !is_file(head) && !is_shape(head) {
            return Err(self.unknown(head));
        }
        Ok((None, argument))
    }

    fn fill<T>(&self, slots: &mut [Option<T>], port: usize, mut values: Vec<T>) -> Result<()> {
        if values.len() != 1 || slots[port].is_some() {
            let (noun, name) = (self.noun, self.names[port]);
            return Err(Failure::invalid(format!("{noun} {name:?} takes exactly one value")));
        }
        slots[port] = values.pop();
        Ok(())
    }

    fn unknown(&self, name: &str) -> Failure {
        Failure::invalid(format!("no {} is named {name:?}; {}", self.noun, self.listing()))
    }

    fn listing(&self) -> String {
        let names: Vec<_> = self.names.iter().map(|name| format!("{name:?}")).collect();
        match names.len() {
            0 => format!("the function has no {}s", self.noun),
            n => format!("the function has {}: {}", count(n, self.noun), names.join(", ")),
        }
    }
}

/// Enough of an argument to tell which it is. The end of a path matters, so paths stay whole.
fn excerpt(argument: &str) -> String {
    let cut = argument.char_indices().nth(40).filter(|_| !argument.contains(['@', '/', '\\']));
    let kept = cut.map_or(argument, |(end, _)| &argument[..end]);
    kept.replace(['\r', '\n'], " ") + if cut.is_some() { "..." } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assign(names: &[&str], arguments: &[&str]) -> std::result::Result<Vec<String>, String> {
        let ports = Ports { flag: "input", noun: "input", names: names.to_vec() };
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.to_owned()).collect();
        let slots = ports.assign(&arguments, |text| Ok(vec![text.to_owned()]));
        Ok(slots
            .map_err(|failure| failure.message)?
            .into_iter()
            .map(Option::unwrap_or_default)
            .collect())
    }

    #[test]
    fn positions_fill_what_names_leave() {
        let given = assign(&["a", "b", "c"], &["f32=1", "a=@x.npy", "@run=3/y.npy"]);
        assert_eq!(given.unwrap(), ["@x.npy", "f32=1", "@run=3/y.npy"]);
        assert_eq!(assign(&["a", "b"], &["b=f32=1"]).unwrap(), ["", "f32=1"]);
    }

    #[test]
    fn a_name_may_look_like_anything() {
        let given = assign(&["f32", "a", "a=b", "0"], &["0=i8", "a=b=i16", "f32=f32=2", "f32=3"]);
        assert_eq!(given.unwrap(), ["f32=2", "f32=3", "i16", "i8"]);
    }

    #[test]
    fn mistakes_name_the_ports() {
        let listing = "the function has 2 inputs: \"a\", \"b\"";
        for (arguments, message) in [
            (&["f32=1"][..], format!("--input gives 1 value, but {listing}")),
            (&["a=i8", "i8", "i8"], format!("--input gives 3 values, but {listing}")),
            (&["c=@x.npy"], format!("--input=c=@x.npy: no input is named \"c\"; {listing}")),
            (&["a=i8", "a=i16"], "--input=a=i16: input \"a\" takes exactly one value".into()),
        ] {
            assert_eq!(assign(&["a", "b"], arguments).unwrap_err(), message);
        }
    }
}
