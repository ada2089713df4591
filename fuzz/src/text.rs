//! Mutations of text, by tokens and by lines, which mostly leave it well formed.

use std::ops::Range;

use fastrand::Rng;

use crate::awkward;

/// Replaces a token or a bracketed group, or moves a line.
pub fn mutate(input: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let (text, donor) = (str::from_utf8(input).ok()?, str::from_utf8(donor).ok()?);
    let (old, new) = match random.u8(..12) {
        0..=3 => number(text, random)?,
        4..=6 => exchange(words, text, donor, random)?,
        7 => exchange(groups, text, donor, random)?,
        8 | 9 => item(text, random)?,
        10 => exchange(lines, text, donor, random)?,
        _ => line(text, donor, random)?,
    };
    // A type or a size is written many times, and a reader looks further only if they all agree.
    let changed = match random.u8(..3) {
        0 if !old.is_empty() => {
            let around = words(text).into_iter().chain(groups(text));
            let around = around.filter(|span| span.start <= old.start && old.end <= span.end);
            let span = around.min_by_key(|span| span.len() + random.usize(..12));
            let span = span.unwrap_or(old.clone());
            let edited = [&text[span.start..old.start], &new, &text[old.end..span.end]].concat();
            text.replace(&text[span], &edited)
        }
        _ => [&text[..old.start], &new, &text[old.end..]].concat(),
    };
    Some(changed.into_bytes())
}

/// What to replace, and with what.
type Edit = Option<(Range<usize>, String)>;
type Spans = Vec<Range<usize>>;

fn number(text: &str, random: &mut Rng) -> Edit {
    let span = random.choice(runs(text, |byte| byte.is_ascii_digit()))?;
    let new = awkward(text[span.clone()].parse().unwrap_or(0), random);
    let is_size = text[span.end..].starts_with('x');
    Some((span, if is_size && new < 0 { "?".into() } else { new.to_string() }))
}

/// Puts one of the donor's pieces in place of one that starts alike, or now and then of any.
fn exchange(pieces: fn(&str) -> Spans, text: &str, donor: &str, random: &mut Rng) -> Edit {
    let span = random.choice(pieces(text))?;
    let start = text[span.clone()].bytes().next().filter(|_| random.u8(..4) > 0);
    let mut others = Vec::from_iter(pieces(donor).into_iter().map(|span| &donor[span]));
    others.retain(|other| start.is_none() || other.bytes().next() == start);
    Some((span, random.choice(others)?.into()))
}

/// Drops or repeats an item of a list, an axis of a shape, or a word.
fn item(text: &str, random: &mut Rng) -> Edit {
    let items = if random.bool() { words(text) } else { axes(text) };
    let word = random.choice(items)?;
    let comma = if text[word.end..].starts_with(", ") { 2 } else { 0 };
    let span = word.start..word.end + comma;
    let is_last = text[span.end..].starts_with([']', ')', '>']);
    let new = match random.usize(..3) {
        2 if is_last => format!("{0}, {0}", &text[span.clone()]),
        _ if is_last && text[..span.start].ends_with(", ") => {
            return Some((span.start - 2..span.end, String::new()));
        }
        times => text[span.clone()].repeat(times / 2 * 2),
    };
    Some((span, new))
}

/// Drops a line, or inserts one of the donor's.
fn line(text: &str, donor: &str, random: &mut Rng) -> Edit {
    let span = random.choice(lines(text))?;
    Some(match random.bool() {
        true => (span, String::new()),
        false => (span.start..span.start, format!("{}\n", &donor[random.choice(lines(donor))?])),
    })
}

fn lines(text: &str) -> Spans {
    runs(text, |byte| byte != b'\n')
}

/// Names and numbers. A shape's sizes are apart from its element type.
fn words(text: &str) -> Spans {
    let mut words = runs(text, |byte| byte.is_ascii_alphanumeric() || b"_.%@^!#-?".contains(&byte));
    for word in &mut words {
        let is_shape = text[word.clone()].starts_with(|c: char| c.is_ascii_digit() || c == '?');
        word.start += text[word.clone()].rfind('x').filter(|_| is_shape).map_or(0, |at| at + 1);
    }
    words
}

/// Each `3x` of a shape.
fn axes(text: &str) -> Spans {
    let sizes = runs(text, |byte| byte.is_ascii_digit() || byte == b'?').into_iter();
    sizes.filter(|size| text[size.end..].starts_with('x')).map(|s| s.start..s.end + 1).collect()
}

/// Each pair of brackets, with what is in it.
fn groups(text: &str) -> Spans {
    let (mut open, mut groups) = (Vec::new(), Vec::new());
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' | b'<' => open.push(at),
            b'>' if text[..at].ends_with('-') => {}
            b')' | b']' | b'}' | b'>' => groups.extend(open.pop().map(|start| start..at + 1)),
            _ => {}
        }
    }
    groups
}

/// The longest runs of bytes that `belongs` accepts.
fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> Spans {
    let mut runs = Spans::new();
    for (at, _) in text.bytes().enumerate().filter(|&(_, byte)| belongs(byte)) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}
