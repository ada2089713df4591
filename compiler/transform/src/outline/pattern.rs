//! The patterns that pick nodes by name and by location.

use super::Node;

/// Whether `name` is `pattern`, in which `*` stands for any text and `\*` for a star.
pub fn is_named(name: &str, pattern: &str) -> bool {
    let mut pieces = vec![String::new()];
    let mut characters = pattern.chars();
    while let Some(c) = characters.next() {
        let piece = pieces.len() - 1;
        match c {
            '*' => pieces.push(String::new()),
            '\\' => pieces[piece].push(characters.next().unwrap_or(c)),
            _ => pieces[piece].push(c),
        }
    }
    let [first, middle @ .., last] = &pieces[..] else { return name == pieces[0] };
    let rest = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let after = |rest: &'_ str, piece: &String| rest.find(piece).map(|start| start + piece.len());
    rest.is_some_and(|rest| {
        middle.iter().try_fold(0, |done, piece| Some(done + after(&rest[done..], piece)?)).is_some()
    })
}

/// The string, with its quotes, whose pattern matches just `name`.
pub fn literal(name: &str) -> String {
    let spell = |byte: u8| match byte {
        b'*' => r"\\*".to_owned(),
        b'\\' => r"\\\\".to_owned(),
        b'"' | ..b' ' | 0x7f.. => format!("\\{byte:02X}"),
        _ => char::from(byte).to_string(),
    };
    format!("\"{}\"", String::from_iter(name.bytes().map(spell)))
}

/// Whether `node` is at `[FILE:]LINE[:COLUMN]`. With no file, that is in the model's own text.
pub fn is_at(node: &Node, pattern: &str) -> bool {
    let (file, numbers) = split(pattern);
    let source = node.source_position.iter().filter(|_| !file.is_empty());
    !numbers.is_empty()
        && node.position.iter().chain(source).any(|position| {
            let (path, place) = split(position);
            let is_whole = |folder: &str| {
                file.is_empty() || folder.is_empty() || folder.ends_with(['/', '\\'])
            };
            place.starts_with(&numbers) && path.strip_suffix(file).is_some_and(is_whole)
        })
}

/// The file, and then the line and the column, of which any may be absent.
fn split(mut file: &str) -> (&str, Vec<usize>) {
    let mut numbers = Vec::new();
    while numbers.len() < 2 {
        let (rest, last) = file.rsplit_once(':').unwrap_or(("", file));
        let Ok(number) = last.parse() else { break };
        numbers.insert(0, number);
        file = rest;
    }
    (file, numbers)
}

#[cfg(test)]
mod tests {
    use eyrie_mlir_text::Parser;

    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["/a/b/a", "*", "/a*", "*/a", "/a*b*a", "/a/b/a*"] {
            assert!(is_named("/a/b/a", pattern), "{pattern}");
        }
        for pattern in ["", "/a", "*b", "/a/b*b/a", "*b*b*", r"/a\*"] {
            assert!(!is_named("/a/b/a", pattern), "{pattern}");
        }
    }

    #[test]
    fn a_literal_matches_only_its_own_name() {
        let name = "a*\\\"\n\u{1b}é";
        let pattern = Parser::of(&literal(name)).string().unwrap();
        assert!(is_named(name, &pattern) && !is_named(&name.replace('*', "b"), &pattern));
    }
}
