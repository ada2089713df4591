//! Words, punctuation, numbers and strings. Spaces and comments are skipped after each.

use super::Parser;
use crate::{Error, Result};

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

/// The bytes that can change the depth of brackets, or hide one. Large constants are scanned for them.
const IS_MARK: [bool; 256] = {
    let (marks, mut table, mut n) = (b"<([{>)]}\"-/", [false; 256], 0);
    while n < marks.len() {
        table[marks[n] as usize] = true;
        n += 1;
    }
    table
};

impl<'a> Parser<'a> {
    /// The offset of what comes next.
    pub fn at(&self) -> usize {
        self.at
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.at, message)
    }

    /// "expected `what`, found …".
    pub fn expected(&self, what: &str) -> Error {
        let word = self.rest().split(char::is_whitespace).next().unwrap_or_default();
        match word.chars().take(24).collect::<String>() {
            word if word.is_empty() => self.error(format!("expected {what}, but the text ends")),
            word => self.error(format!("expected {what}, found `{word}`")),
        }
    }

    /// The text that has not been read.
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        loop {
            match &self.text.as_bytes()[self.at..] {
                [byte, ..] if byte.is_ascii_whitespace() => self.at += 1,
                rest @ [b'/', b'/', ..] => {
                    self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                }
                _ => return,
            }
        }
    }

    /// Reads `length` bytes.
    fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.advance(length);
        taken
    }

    /// Where the run of bytes that `accept` takes ends, from `start` bytes ahead.
    pub(super) fn run(&self, start: usize, accept: impl Fn(u8) -> bool) -> usize {
        start + self.rest().as_bytes()[start..].iter().take_while(|&&byte| accept(byte)).count()
    }

    /// Whether `token` is next: punctuation, or a whole word.
    pub fn peek(&self, token: &str) -> bool {
        let Some(after) = self.rest().strip_prefix(token) else { return false };
        !(token.ends_with(char::is_alphanumeric) && after.bytes().next().is_some_and(is_word))
    }

    /// Whether `test` succeeds from here. Nothing is read.
    pub fn look(&mut self, test: impl FnOnce(&mut Self) -> bool) -> bool {
        let at = self.at;
        let answer = test(self);
        self.at = at;
        answer
    }

    /// Reads `token` if it is next.
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The bare word that is next, if one is.
    pub fn peek_word(&self) -> Option<&'a str> {
        let starts = self.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        starts.then(|| &self.rest()[..self.run(0, is_word)])
    }

    pub fn word(&mut self) -> Result<&'a str> {
        let word = self.peek_word().ok_or_else(|| self.expected("a word"))?;
        Ok(self.take(word.len()))
    }

    /// `%name`, `^name`, `#name` or `!name`, with its sigil, which the caller has seen.
    pub(super) fn sigil_name(&mut self) -> Result<&'a str> {
        let mut length = self.run(1, |byte| is_word(byte) || byte == b'-');
        if self.rest()[length - 1..].starts_with("->") {
            length -= 1;
        }
        if length == 1 { Err(self.expected("a name")) } else { Ok(self.take(length)) }
    }

    /// `@name` or `@"name"`, without the `@`.
    pub fn symbol(&mut self) -> Result<String> {
        if !self.eat("@") {
            return Err(self.expected("a symbol, such as @main"));
        }
        self.name()
    }

    /// A word or a string.
    pub fn name(&mut self) -> Result<String> {
        if self.peek("\"") { self.string() } else { self.word().map(str::to_owned) }
    }

    /// The text of a number, with its sign.
    pub(super) fn number(&mut self) -> Result<&'a str> {
        let bytes = self.rest().as_bytes();
        let sign = usize::from(matches!(bytes.first(), Some(b'-' | b'+')));
        let digits = |start| self.run(start, |byte| byte.is_ascii_digit());
        let mut end = digits(sign);
        if end == sign {
            return Err(self.expected("a number"));
        }
        if bytes[sign..].starts_with(b"0x") {
            end = self.run(sign + 2, |byte| byte.is_ascii_hexdigit());
        } else if bytes.get(end) == Some(&b'.') {
            end = digits(end + 1);
        }
        match bytes[end..] {
            [b'e' | b'E', b'-' | b'+', b'0'..=b'9', ..] => end = digits(end + 2),
            [b'e' | b'E', b'0'..=b'9', ..] => end = digits(end + 1),
            _ => {}
        }
        Ok(self.take(end))
    }

    pub fn peek_number(&self) -> bool {
        matches!(self.rest().as_bytes(), [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..])
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let (at, text) = (self.at, self.number()?);
        let value = parse_integer(text).and_then(|value| value.try_into().ok());
        value.ok_or_else(|| Error::new(at, "expected an integer that is in range"))
    }

    pub fn float(&mut self) -> Result<f64> {
        let (at, text) = (self.at, self.number()?);
        text.parse().map_err(|_| Error::new(at, "expected a decimal number"))
    }

    /// What lies between the quotes of a string, with its escapes as they are.
    pub(super) fn raw_string(&mut self) -> Result<&'a str> {
        if !self.peek("\"") {
            return Err(self.expected("a string"));
        }
        let (bytes, mut end) = (self.rest().as_bytes(), 1);
        loop {
            let next = bytes.get(end..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest));
            match next.map(|next| (end + next, bytes[end + next])) {
                Some((quote, b'"')) => return Ok(&self.take(quote + 1)[1..quote]),
                Some((escape, b'\\')) => end = escape + 2,
                _ => return Err(self.error("this string does not end on its line")),
            }
        }
    }

    /// A string. Bytes that are not UTF-8 are replaced.
    pub fn string(&mut self) -> Result<String> {
        let (at, mut rest) = (self.at, self.raw_string()?.as_bytes());
        let mut bytes = Vec::with_capacity(rest.len());
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
                [b'\\', ..] => {
                    let digits = rest.get(1..3).and_then(|digits| str::from_utf8(digits).ok());
                    let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
                    (byte.ok_or_else(|| Error::new(at, "this string has an unknown escape"))?, 3)
                }
                _ => (rest[0], 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// What lies between the opening bracket that is next and its partner, unparsed.
    pub fn bracketed(&mut self) -> Result<&'a str> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            let length = match self.rest().as_bytes() {
                [b'<' | b'(' | b'[' | b'{', ..] => {
                    depth += 1;
                    1
                }
                _ if depth == 0 => return Err(self.expected("a bracket")),
                [] => return Err(Error::new(start, "this bracket is not closed")),
                [b'"', ..] => self.raw_string().map(|_| 0)?,
                [b'-', b'>', ..] => 2,
                [b'>', b'=', ..] if depth > 1 => 2,
                [b'>' | b')' | b']' | b'}', ..] if depth == 1 => {
                    let inside = &self.text[start + 1..self.at];
                    self.advance(1);
                    return Ok(inside.trim());
                }
                [b'>' | b')' | b']' | b'}', ..] => {
                    depth -= 1;
                    1
                }
                _ => self.run(1, |byte| !IS_MARK[usize::from(byte)]),
            };
            self.advance(length);
        }
    }

    /// One or more of `item`, with commas between.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `open`, any number of `item` with commas between, and `close`.
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.peek(close) { Vec::new() } else { self.separated(item)? };
        self.expect(close).map(|()| items)
    }
}

/// A decimal or hexadecimal integer.
pub(super) fn parse_integer(text: &str) -> Option<i128> {
    let Some((sign, digits)) = text.split_once("0x") else { return text.parse().ok() };
    i128::from_str_radix(digits, 16).ok().map(|value| if sign == "-" { -value } else { value })
}
