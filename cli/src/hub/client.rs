//! The two requests that the hub is sent: what a file is now, and its bytes.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder};

use super::name::{Name, is_commit};
use super::settings::Settings;
use crate::progress;

const MOST_REDIRECTS: u32 = 10;
/// How many attempts in a row may add nothing to a download.
const MOST_STALLS: u32 = 3;

/// What the hub says of a file. The commit and the tag are safe as file names.
pub struct Remote {
    pub commit: String,
    /// Names the content. For a large file, it is its SHA-256.
    pub tag: String,
    pub bytes: Option<u64>,
}

pub struct Client<'a> {
    agent: Agent,
    settings: &'a Settings,
}

impl<'a> Client<'a> {
    /// It trusts the system's certificates, and uses the proxy that the environment names.
    pub fn new(settings: &'a Settings) -> Self {
        #[allow(deprecated, reason = "it lacks post-quantum keys, but builds many times faster")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(cryptography);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("eyrie/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(MOST_REDIRECTS)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(settings.download_timeout))
            .timeout_per_read(Some(settings.download_timeout));
        Self { agent: config.build().new_agent(), settings }
    }

    pub fn ask(&self, name: &Name) -> io::Result<Remote> {
        let Settings { endpoint, ask_timeout, .. } = self.settings;
        let mut address = name.address(endpoint);
        for _ in 0..MOST_REDIRECTS {
            let request = self.agent.head(&address).config().max_redirects(0);
            let response = self.send(request.timeout_global(Some(*ask_timeout)).build())?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            // A renamed repository leads to its new name. A redirect to another host is where the
            // bytes are, and only this response describes them.
            if let Some(path) = header("location").filter(|it| it.starts_with('/')) {
                let after_scheme = endpoint.find("://").map_or(0, |at| at + 3);
                let host_ends = endpoint[after_scheme..].find('/').map(|at| after_scheme + at);
                address = format!("{}{path}", &endpoint[..host_ends.unwrap_or(endpoint.len())]);
                continue;
            }
            let commit = header("x-repo-commit").filter(|commit| is_commit(commit));
            let tag = header("x-linked-etag").or(header("etag"));
            let tag = tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"')).filter(|tag| {
                !tag.is_empty() && tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            });
            let own_length = header("content-length").filter(|_| response.status().is_success());
            let bytes = header("x-linked-size").or(own_length).and_then(|text| text.parse().ok());
            let remote = commit.zip(tag);
            let remote = remote.map(|(commit, tag)| Remote {
                commit: commit.into(),
                tag: tag.into(),
                bytes,
            });
            return remote
                .ok_or(io::Error::other(format!("{endpoint} does not answer as a hub does")));
        }
        Err(io::Error::other(format!("{endpoint} redirects without end")))
    }

    /// Appends to `file` the bytes that it lacks, and goes on after a broken connection.
    pub fn download(&self, name: &Name, remote: &Remote, file: &File) -> io::Result<()> {
        let (mut furthest, mut stalls) = (file.metadata()?.len(), 0);
        loop {
            let Err(cause) = self.append(name, remote, file) else { return Ok(()) };
            let length = file.metadata()?.len();
            stalls = if length > furthest { 0 } else { stalls + 1 };
            furthest = furthest.max(length);
            let is_final =
                [ErrorKind::NotFound, ErrorKind::PermissionDenied, ErrorKind::StorageFull];
            if stalls == MOST_STALLS || is_final.contains(&cause.kind()) {
                return Err(cause);
            }
        }
    }

    fn append(&self, name: &Name, remote: &Remote, mut file: &File) -> io::Result<()> {
        let had = file.metadata()?.len();
        let mut request = self.agent.get(name.address(&self.settings.endpoint));
        if had > 0 && remote.bytes.is_some_and(|bytes| had < bytes) {
            request = request.header("range", format!("bytes={had}-"));
        }
        let response = self.send(request)?;
        let start = if response.status() == 206 { had } else { 0 };
        let range = response.headers().get("content-range").and_then(|it| it.to_str().ok());
        if start > 0 && !range.is_some_and(|it| it.starts_with(&format!("bytes {start}-"))) {
            file.set_len(0)?;
            return Err(io::Error::other("the hub sent another part than the one asked for"));
        }
        file.set_len(start)?;

        let template = "{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left  {wide_msg}";
        let bar = progress::bar(template).with_message(crate::terminal::inert(&name.path));
        if self.settings.hides_progress {
            bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        }
        remote.bytes.inspect(|&bytes| bar.set_length(bytes));
        bar.set_position(start);
        bar.reset_eta();
        let body = io::BufReader::with_capacity(1 << 16, response.into_body().into_reader());
        io::copy(&mut bar.wrap_read(body), &mut file).map(drop)
    }

    fn send(
        &self,
        mut request: RequestBuilder<ureq::typestate::WithoutBody>,
    ) -> io::Result<Response<Body>> {
        let Settings { endpoint, token, .. } = self.settings;
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = request.header("accept-encoding", "identity").call();
        let response =
            response.map_err(|why| io::Error::other(format!("cannot reach {endpoint}: {why}")))?;
        let (status, code) = (response.status(), response.headers().get("x-error-code"));
        let (kind, meaning) = match (status.as_u16(), code.and_then(|code| code.to_str().ok())) {
            (..=399, _) => return Ok(response),
            (404, Some("RevisionNotFound")) => (ErrorKind::NotFound, ": there is no such revision"),
            (404, _) => (ErrorKind::NotFound, ": there is no such file"),
            (401 | 403, _) => (
                ErrorKind::PermissionDenied,
                ": the repository does not exist, or needs an HF_TOKEN that has access to it",
            ),
            _ => (ErrorKind::Other, ""),
        };
        Err(io::Error::new(kind, format!("{endpoint} answers {status}{meaning}")))
    }
}
