//! `hf:OWNER/REPO[@REVISION]/PATH`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const FORM: &str = "write hf:OWNER/REPO/PATH or hf:OWNER/REPO@REVISION/PATH, \
                    as in hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A file on the hub. Each field is safe as a relative path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// `OWNER/REPO`.
    pub repository: String,
    /// A branch, a tag or a commit.
    pub revision: String,
    pub path: String,
}

impl Name {
    /// `None` if the text does not speak of the hub at all.
    pub fn parse(text: &str) -> Option<Result<Self, String>> {
        let (scheme, rest) = text.trim().split_once(':')?;
        match scheme.to_ascii_lowercase().as_str() {
            "hf" => Some(Self::from_parts(rest.trim_start_matches(['/', ' '])).ok_or(FORM.into())),
            "http" | "https" if rest.starts_with("//") => {
                Some(Err(format!("only the Hugging Face Hub's files are downloaded; {FORM}")))
            }
            _ => None,
        }
    }

    fn from_parts(text: &str) -> Option<Self> {
        let (owner, rest) = text.split_once('/')?;
        let (repo, rest) = rest.split_at(rest.find(['@', '/'])?);
        let (revision, path) = match rest.strip_prefix('@') {
            None => ("main", &rest[1..]),
            Some(rest) => {
                // A pull request is `refs/pr/7`. Any other slash in a revision is written `%2F`.
                let slashes = if rest.starts_with("refs/") { 2 } else { 0 };
                let (end, _) = rest.match_indices('/').nth(slashes)?;
                (&rest[..end], &rest[end + 1..])
            }
        };
        let revision = percent_decode_str(revision).decode_utf8().ok()?.into_owned();
        let name = Self { repository: format!("{owner}/{repo}"), revision, path: path.into() };
        (descends(&name.repository) && descends(&name.revision) && descends(&name.path))
            .then_some(name)
    }

    /// The file at `location` from this one's folder, unless that leaves the folder.
    pub fn beside(&self, location: &str) -> Option<Self> {
        let folder = &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)];
        let parts = Vec::from_iter(location.split('/').filter(|&part| part != "."));
        let path = format!("{folder}{}", parts.join("/"));
        descends(&path).then(|| Self { path, ..self.clone() })
    }

    /// Where a server has it.
    pub fn address(&self, endpoint: &str) -> String {
        let encode = |part: &str| utf8_percent_encode(part, RESERVED).to_string();
        let [repository, path] = [&self.repository, &self.path]
            .map(|parts| Vec::from_iter(parts.split('/').map(encode)).join("/"));
        format!("{endpoint}/{repository}/resolve/{}/{path}", encode(&self.revision))
    }
}

fn descends(path: &str) -> bool {
    path.split('/').all(|part| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':']))
}

pub fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_its_address() {
        for (text, address) in [
            ("hf:a/b/m.onnx", "/a/b/resolve/main/m.onnx"),
            (" HF://a/b.c/onnx/m.onnx\r\n", "/a/b.c/resolve/main/onnx/m.onnx"),
            ("hf:a/b@v1.0/x/é #@.onnx", "/a/b/resolve/v1.0/x/%C3%A9%20%23%40.onnx"),
            ("hf:a/b@refs/pr/7/x/m.onnx", "/a/b/resolve/refs%2Fpr%2F7/x/m.onnx"),
            ("hf:a/b@fix%2Fit/m.onnx", "/a/b/resolve/fix%2Fit/m.onnx"),
        ] {
            assert_eq!(Name::parse(text).unwrap().unwrap().address(""), address);
        }
        for local in ["m.onnx", "./hf:a/b/c", "C:\\m.onnx", "shelf:a/b/c"] {
            assert_eq!(Name::parse(local), None);
        }
    }

    #[test]
    fn no_name_leaves_its_repository() {
        for text in
            ["", "a", "a/b", "a/b/", "a/b@v1", "a/b@/m", "a/../m", "a/b/../m", "a/b@%2E%2E/m"]
        {
            assert!(Name::parse(&format!("hf:{text}")).unwrap().is_err(), "{text}");
        }
        let model = Name::parse("hf:a/b/onnx/m.onnx").unwrap().unwrap();
        assert_eq!(model.beside("./data/w.bin").unwrap().path, "onnx/data/w.bin");
        for location in ["../w.bin", "/w.bin", "", "..\\w.bin"] {
            assert_eq!(model.beside(location), None, "{location}");
        }
    }
}
