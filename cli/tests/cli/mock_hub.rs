//! A server on loopback that answers as the Hugging Face Hub does, for one repository.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use ring::digest::{SHA256, digest};

#[derive(Default)]
pub struct State {
    /// `org/net`, unless a test changes it.
    pub repository: &'static str,
    /// The address that downloads are redirected to.
    storage: String,
    /// The commit of each revision, as it is written in an address.
    revisions: BTreeMap<String, String>,
    /// By commit and path.
    files: BTreeMap<(String, String), Vec<u8>>,
    /// Each request: `GET /path`, and its range and its token, if any.
    pub log: Vec<String>,
    pub needs_token: Option<&'static str>,
    /// Connections are closed unanswered.
    pub is_down: bool,
    /// A download breaks off at this offset, or after so many bytes, whichever comes first.
    pub breaks_at: Option<usize>,
    pub breaks_after: Option<usize>,
    pub corrupts: bool,
}

pub struct MockHub {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    pub fn start() -> Self {
        // The bytes come from a second host, where the system has a second loopback address.
        let front = TcpListener::bind("127.0.0.1:0").unwrap();
        let back = TcpListener::bind("127.0.0.2:0").or_else(|_| TcpListener::bind("127.0.0.1:0"));
        let back = back.unwrap();
        let hub = Self { address: front.local_addr().unwrap(), state: Arc::default() };
        hub.state().repository = "org/net";
        hub.state().storage = back.local_addr().unwrap().to_string();
        for listener in [front, back] {
            let state = hub.state.clone();
            // A client may hang up at any time.
            let serve = move |stream| drop(serve(&stream, &state));
            std::thread::spawn(move || listener.incoming().flatten().for_each(serve));
        }
        hub
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Moves a revision to a new commit of these files, and gives that commit.
    pub fn push(&self, revision: &str, files: &[(&str, &[u8])]) -> String {
        let mut state = self.state();
        let commit = format!("{:040x}", state.files.len());
        state.revisions.extend([revision, &commit].map(|name| (name.into(), commit.clone())));
        let files =
            files.iter().map(|&(path, bytes)| ((commit.clone(), path.into()), bytes.into()));
        state.files.extend(files);
        commit
    }

    /// The requests since this was last called that have all of `words`.
    pub fn requests(&self, words: &[&str]) -> Vec<String> {
        let log = std::mem::take(&mut self.state().log);
        log.into_iter().filter(|line| words.iter().all(|word| line.contains(word))).collect()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let header = |name| lines.iter().find_map(|line| line.strip_prefix(name));
    let (range, token) = (header("range: bytes="), header("authorization: Bearer "));
    let Some((request, _)) = lines.first().and_then(|line| line.rsplit_once(' ')) else {
        return Ok(());
    };
    let mut locked = state.lock().unwrap();
    locked.log.push(format!("{request} range={range:?} token={token:?}"));
    if locked.is_down {
        return Ok(());
    }
    if request.starts_with("CONNECT") {
        // It is its own proxy.
        drop(locked);
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        return serve(stream, state);
    }
    let start = range.map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
    let (head, body) = answer(&locked, request.split_once(' ').unwrap().1, start, token);
    write!(
        stream,
        "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    )?;
    let limits = [locked.breaks_at.map(|at| at.saturating_sub(start)), locked.breaks_after];
    stream.write_all(&body[..limits.into_iter().flatten().fold(body.len(), usize::min)])
}

/// The status and the headers, and the body.
fn answer(state: &State, path: &str, start: usize, token: Option<&str>) -> (String, Vec<u8>) {
    if let Some(tag) = path.strip_prefix("/cdn/") {
        let mut bytes = state.files.values().find(|bytes| sha256(bytes) == tag).unwrap().clone();
        bytes[0] ^= u8::from(state.corrupts);
        let length = bytes.len();
        let part = format!("206 Partial\r\ncontent-range: bytes {start}-{}/{length}", length - 1);
        return (if start > 0 { part } else { "200 OK".into() }, bytes.split_off(start));
    }
    if let Some(rest) = path.strip_prefix("/old/name/") {
        return (format!("307 Moved\r\nlocation: /org/net/{rest}"), Vec::new());
    }
    let is_allowed = state.needs_token.is_none() || state.needs_token == token;
    let rest = path.strip_prefix(&format!("/{}/resolve/", state.repository)).filter(|_| is_allowed);
    let Some((revision, path)) = rest.and_then(|rest| rest.split_once('/')) else {
        return ("401 Unauthorized".into(), Vec::new());
    };
    let Some(commit) = state.revisions.get(revision) else {
        return ("404 Not Found\r\nx-error-code: RevisionNotFound".into(), Vec::new());
    };
    let Some(bytes) = state.files.get(&(commit.clone(), path.into())) else {
        return ("404 Not Found\r\nx-error-code: EntryNotFound".into(), Vec::new());
    };
    let (tag, size) = (sha256(bytes), bytes.len());
    let storage = &state.storage;
    let head = format!(
        "302 Found\r\nlocation: http://{storage}/cdn/{tag}\r\nx-repo-commit: {commit}\r\n\
         x-linked-etag: \"{tag}\"\r\nx-linked-size: {size}"
    );
    (head, Vec::new())
}
