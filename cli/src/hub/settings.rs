//! The variables that every client of the hub reads.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use crate::values::path_of;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// Beyond this, a deadline might not fit the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(24);

pub struct Settings {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    pub is_offline: bool,
    pub hides_progress: bool,
    /// How long the server may be silent when it is asked about a file.
    pub ask_timeout: Duration,
    /// The same, during a download.
    pub download_timeout: Duration,
}

impl Settings {
    pub fn from_environment() -> io::Result<Self> {
        let user_cache =
            || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
        let in_home = |name| Some(home.as_ref()?.join(name));
        let cache = path("HF_HUB_CACHE").or_else(|| in_home("hub"));
        let saved_token = || {
            let token = fs::read_to_string(path("HF_TOKEN_PATH").or_else(|| in_home("token"))?);
            Some(token.ok()?.trim().to_owned()).filter(|token| !token.is_empty())
        };
        let token = text("HF_TOKEN").or_else(saved_token);
        let endpoint = text("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Ok(Self {
            cache: cache.ok_or(io::Error::other("there is no home folder; set HF_HOME"))?,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            is_offline: is_on("HF_HUB_OFFLINE"),
            hides_progress: is_on("HF_HUB_DISABLE_PROGRESS_BARS"),
            ask_timeout: timeout("HF_HUB_ETAG_TIMEOUT"),
            download_timeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
        })
    }
}

fn text(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    value.to_str().map_or(Some(value.clone().into()), |text| path_of(text).ok())
}

fn is_on(name: &str) -> bool {
    text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

fn timeout(name: &str) -> Duration {
    let seconds = text(name).and_then(|text| crate::flags::parse_seconds(&text).ok());
    seconds.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT)
}
