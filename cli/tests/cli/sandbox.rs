//! A folder to run commands in, with its own compile cache and a few models.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::prelude::OutputAssertExt;
use eyrie_compiler::internal::OptionsExt;
use eyrie_types::{Tensor, npy};
use tempfile::TempDir;

use crate::onnx;

pub struct Sandbox {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// What a clean compile writes to standard error: nothing, unless this machine has no LLVM.
pub fn no_warning() -> impl predicates::Predicate<str> {
    let reason = eyrie_compiler::Options::default().fallback_reason();
    let note = reason.map(|reason| format!("note: using the slower portable target: {reason}\n"));
    predicates::function::function(move |text: &str| {
        text.is_empty() || Some(text) == note.as_deref()
    })
}

impl Sandbox {
    /// It holds `pair.onnx` ([`onnx::pair`]), and the example's `digits.onnx` and `seven.npy`.
    pub fn new() -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        let example = repository().join("examples/digits");
        fs::copy(example.join("model.onnx"), sandbox.path("digits.onnx")).unwrap();
        fs::copy(example.join("seven.npy"), sandbox.path("seven.npy")).unwrap();
        sandbox.write("pair.onnx", onnx::pair());
        sandbox
    }

    /// Sets a variable for the commands that follow.
    pub fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.variables.push((name, value.into()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in a folder, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let files = fs::read_dir(self.path(folder)).unwrap();
        let mut names =
            Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    /// Writes each list of numbers as an array of a `.npy` file.
    pub fn save(&self, name: &str, arrays: &[&[f32]]) {
        let mut bytes = Vec::new();
        for array in arrays {
            npy::write(&Tensor::from_slice(&[array.len()], array).unwrap(), &mut bytes).unwrap();
        }
        self.write(name, bytes);
    }

    pub fn load(&self, name: &str) -> Vec<Vec<f32>> {
        let (bytes, mut arrays) = (self.read(name), Vec::new());
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            arrays.push(npy::read(&mut rest).unwrap().as_slice().unwrap().to_vec());
        }
        arrays
    }

    /// `eyrie` with the arguments of `line`, split as a shell splits them.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_eyrie"));
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Any program, in the folder and with its variables.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(&self.folder);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy().to_uppercase();
            if text.starts_with("HF_") || text.ends_with("_PROXY") || text == "EYRIE_CACHE_LIMIT" {
                command.env_remove(name);
            }
        }
        command.env("EYRIE_CACHE_DIR", self.path("cache")).envs(self.variables.clone());
        command
    }

    /// What a command prints, which must succeed without a warning.
    #[track_caller]
    pub fn stdout(&self, line: &str) -> String {
        let done = self.command(line).assert().success().stderr(no_warning());
        String::from_utf8(done.get_output().stdout.clone()).unwrap()
    }

    /// The one object that a command prints with `--json`, when it exits with `status`.
    #[track_caller]
    pub fn json(&self, line: &str, status: i32) -> serde_json::Value {
        let done = self.command(line).arg("--json").assert().code(status);
        serde_json::from_slice(&done.get_output().stdout).unwrap()
    }

    /// Asserts that a command exits with `status`, and that its first line has all of `words`.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let done = self.command(line).assert().code(status);
        let message = String::from_utf8_lossy(&done.get_output().stderr);
        let first = message.lines().next().unwrap_or_default();
        assert!(
            words.iter().all(|word| first.contains(word)),
            "{line}\nlacks {words:?}:\n{message}"
        );
    }
}
