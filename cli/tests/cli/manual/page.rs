//! A page of the manual, in the parts that can be checked.

use std::fmt::Display;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{files, read};

#[derive(Default)]
pub struct Page {
    /// From the repository's root.
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// The code within sentences and tables.
    pub spans: Vec<String>,
    pub links: Vec<String>,
    /// What a link to each heading has after its `#`.
    pub anchors: Vec<String>,
}

/// Fenced code.
pub struct Block {
    pub language: String,
    pub text: String,
}

/// One command of a shell block, which may take several lines.
pub struct Line {
    pub text: String,
    pub words: Vec<String>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let paths = ["README.md", "docs", "examples"].map(|place| files(place, &["md"]));
        paths.concat().into_iter().map(Self::read).collect()
    }

    pub fn read(path: PathBuf) -> Self {
        let (source, mut text) = (read(&path), String::new());
        let mut page = Self { path, ..Self::default() };
        let mut language = String::new();
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let CodeBlockKind::Fenced(name) = kind else {
                        panic!("{}", page.fault("code must be fenced, and not indented"))
                    };
                    (language, text) = (name.into_string(), String::new());
                }
                Event::Start(Tag::Link { dest_url, .. }) => page.links.push(dest_url.into_string()),
                Event::Text(more) => text += &more,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push(Block { language: language.clone(), text: text.clone() });
                }
                _ => {}
            }
        }
        page
    }

    pub fn lines(&self) -> Vec<Line> {
        self.blocks.iter().flat_map(Block::lines).collect()
    }

    pub fn fault(&self, what: impl Display) -> String {
        format!("{}: {what}", self.path.display())
    }
}

/// As GitHub makes one.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    String::from_iter(kept).to_lowercase().replace(' ', "-")
}

impl Block {
    /// The file that a comment on the first line names, and the rest of the text.
    pub fn file(&self) -> Option<(&str, &str)> {
        let (name, rest) = self.text.strip_prefix("// ")?.split_once('\n')?;
        (name.contains('.') && !name.contains(' ')).then_some((name, rest))
    }

    /// The commands, if it is a shell block.
    pub fn lines(&self) -> Vec<Line> {
        let (mut lines, mut text) = (Vec::new(), String::new());
        for more in self.text.split_inclusive('\n').filter(|_| self.language == "sh") {
            text += more;
            // A quotation or a backslash carries a command over to the next line.
            if let Some(words) = shlex::split(&text).filter(|_| !more.ends_with("\\\n")) {
                lines.push(Line { text: std::mem::take(&mut text), words });
            }
        }
        assert!(text.is_empty(), "this command does not end: {text}");
        lines.retain(|line| !line.words.is_empty());
        lines
    }
}

/// A command's program and its arguments, without the variables that are set before them.
pub fn invocation(words: &[String]) -> Vec<&str> {
    let words = words.iter().map(String::as_str).skip_while(|word| word.contains('='));
    match &Vec::from_iter(words)[..] {
        ["cargo", "run", "--release", "--", rest @ ..] => [&["eyrie"], rest].concat(),
        words => words.to_vec(),
    }
}
