//! Finding libLLVM, and what holds of a whole executable.

use std::process::{Command, Output};

use eyrie_llvm::{Error, Machine, compile};

use crate::instructions::tile;

/// Runs some of these tests again in a process that is told where libLLVM is.
fn rerun(library: impl AsRef<std::ffi::OsStr>, filter: &str) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([filter, "--include-ignored", "--skip=another_version", "--skip=many_more"]);
    command.arg("--skip=emulated");
    command.env("EYRIE_LLVM", library).output().unwrap()
}

#[test]
#[ignore = "needs libLLVM"]
fn the_bytes_do_not_depend_on_the_threads() {
    let kernels = [tile(1, 4), tile(2, 8), tile(1, 8), tile(3, 8)];
    let named: Vec<_> = ["d", "a", "c", "b"].into_iter().zip(&kernels).collect();
    let [one, three] = [1, 3].map(|threads| compile(&named, &Machine::host(), threads).unwrap());
    assert_eq!(one, three);
    assert_eq!(Vec::from_iter(one.entries.iter().map(|entry| &entry.name)), ["d", "a", "c", "b"]);
}

#[test]
fn a_hidden_or_missing_library_is_explained() {
    for (setting, cause) in
        [("none", "EYRIE_LLVM is `none`"), ("./absent.so", "EYRIE_LLVM is `./absent.so`")]
    {
        let output = rerun(setting, "the_bytes_do_not_depend_on_the_threads");
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(text.contains("NoLibrary") && text.contains(cause), "{text}");
    }
}

#[test]
fn a_machine_without_fma_is_refused() {
    let mut machine = Machine::x86_64_v3();
    machine.features.retain(|feature| feature != "fma");
    let error = compile(&[("tile", &tile(1, 8))], &machine, 1).unwrap_err();
    assert_eq!(error, Error::Unsupported("native code needs a CPU with fma".to_owned()));
}

#[test]
#[ignore = "needs another libLLVM, whose path is in EYRIE_OTHER_LLVM"]
fn another_version_passes_these_tests() {
    let output = rerun(std::env::var_os("EYRIE_OTHER_LLVM").expect("a path"), "::");
    let text = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}
