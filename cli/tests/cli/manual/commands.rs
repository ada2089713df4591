//! Runs each page's commands in a shell, as they are written, and compares the output that it shows.

use std::os::unix::fs::symlink;
use std::{env, fs, thread};

use eyrie_types::{Tensor, npy};

use super::elsewhere::{Cover, ELSEWHERE};
use super::page::{Block, Line, Page, invocation};
use super::{assert_none, read};
use crate::mock_hub::MockHub;
use crate::onnx;
use crate::sandbox::{Sandbox, repository};

/// What runs a command.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Here,
    /// The ignored test here, since it needs LLVM or Vulkan.
    HereIgnored,
    Elsewhere,
}

fn runner(line: &Line) -> Option<Runner> {
    let needs_more = |word: &&str| match word.strip_prefix("--target=") {
        Some(targets) => targets.split(',').any(|it| !["portable", "vulkan"].contains(&it)),
        None => *word == "--device=vulkan",
    };
    match &invocation(&line.words)[..] {
        _ if ELSEWHERE.iter().any(|(command, _)| *command == line.words.join(" ")) => {
            Some(Runner::Elsewhere)
        }
        // CI runs every test, the ignored ones too, and `names` checks that these exist.
        ["cargo", "test", ..] => Some(Runner::Elsewhere),
        ["eyrie", rest @ ..] if rest.iter().any(needs_more) => Some(Runner::HereIgnored),
        ["eyrie" | "iree-compile" | "iree-run-module" | "cp" | "export" | "sed", ..] => {
            Some(Runner::Here)
        }
        _ => None,
    }
}

/// A folder with the files that pages name, and the hub that it is connected to.
fn stand_ins() -> (Sandbox, MockHub) {
    let (mut sandbox, hub) = (Sandbox::new(), MockHub::start());
    hub.state().repository = "Xenova/all-MiniLM-L6-v2";
    hub.push("main", &[("onnx/model.onnx", &onnx::weighted())]);
    sandbox.set("HF_ENDPOINT", hub.endpoint());
    sandbox.set("HF_HOME", "hf");

    let (bin, mut x) = (sandbox.path("bin"), Vec::new());
    fs::create_dir(&bin).unwrap();
    symlink(env!("CARGO_BIN_EXE_eyrie"), bin.join("eyrie")).unwrap();
    sandbox.set("PATH", format!("{}:{}", bin.display(), env::var("PATH").unwrap()));
    symlink(repository().join("examples"), sandbox.path("examples")).unwrap();
    npy::write(&Tensor::from_slice(&[2, 3], &[1.5_f32; 6]).unwrap(), &mut x).unwrap();
    sandbox.write("x.npy", x);
    sandbox.write("model.onnx", onnx::weighted());
    sandbox.stdout("compile model.onnx -o model.eyr");
    (sandbox, hub)
}

/// Runs `lines`, of which the last must print `output`. It must fail if and only if that is an error.
fn run(sandbox: &Sandbox, lines: &[Line], output: Option<&Block>) -> Result<(), String> {
    let texts = lines.iter().map(|line| line.text.replace("cargo run --release --", "eyrie"));
    let texts = Vec::from_iter(texts);
    let Some((last, earlier)) = texts.split_last() else { return Ok(()) };
    let script = format!("{{ :\n{}}} >&2\n{{ {last}}} 2>&1", earlier.concat());
    let done = sandbox.program("sh").args(["-ec", &script]).output().unwrap();
    let [printed, before] = [&done.stdout, &done.stderr].map(|it| String::from_utf8_lossy(it));
    let printed = printed.split_inclusive('\n').filter(|it| !it.contains("the slower portable"));
    let printed = String::from_iter(printed);

    let shown = output.map_or("…", |block| &block.text);
    if matches(shown, &printed) && done.status.success() != shown.starts_with("error: ") {
        return Ok(());
    }
    let commands = texts.concat();
    Err(format!(
        "\n{commands}ended with {}, and printed\n{before}{printed}not\n{shown}",
        done.status
    ))
}

/// `…` in `pattern` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, more)) = pattern.split_once('…') else { return pattern == text };
    let (middle, end) = more.rsplit_once('…').unwrap_or(("", more));
    let text = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    middle.split('…').fold(text, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}

fn run_page(page: &Page, runners: &[Runner]) -> Result<(), String> {
    let (sandbox, _hub) = stand_ins();
    for (n, block) in page.blocks.iter().enumerate() {
        if let Some((name, _)) = block.file().filter(|(name, _)| !name.contains('/')) {
            sandbox.write(name, &block.text);
        }
        let mut lines = block.lines();
        lines.retain(|line| runner(line).is_some_and(|runner| runners.contains(&runner)));
        let output = page.blocks.get(n + 1).filter(|next| next.language == "output");
        run(&sandbox, &lines, output).map_err(|fault| page.fault(fault))?;
    }
    Ok(())
}

/// Runs the pages that have a command for the last of `runners`.
fn run_pages(runners: &[Runner]) {
    let mut pages = Page::all();
    pages.retain(|page| page.lines().iter().any(|line| runner(line).as_ref() == runners.last()));
    assert!(!pages.is_empty());
    thread::scope(|scope| {
        let runs = Vec::from_iter(pages.iter().map(|it| scope.spawn(|| run_page(it, runners))));
        assert_none(runs.into_iter().filter_map(|run| run.join().unwrap().err()));
    });
}

#[test]
fn the_commands_do_what_the_pages_say() {
    run_pages(&[Runner::Here]);
}

#[test]
#[cfg(feature = "vulkan")]
#[ignore = "needs LLVM and Vulkan"]
fn so_do_those_for_other_targets() {
    run_pages(&[Runner::Here, Runner::HereIgnored]);
}

#[test]
fn no_command_and_no_output_goes_unchecked() {
    let mut faults = Vec::new();
    for page in Page::all() {
        let mut last = None;
        for block in &page.blocks {
            let is_shell = ["bash", "shell", "console"].contains(&&*block.language)
                || ["$ ", "eyrie ", "cargo "].iter().any(|start| block.text.starts_with(start));
            if is_shell && block.language != "sh" {
                faults.push(page.fault(format!("mark this block `sh`: {}", block.text)));
            }
            if block.language == "output" && [None, Some(Runner::Elsewhere)].contains(&last) {
                faults.push(page.fault(format!("nothing that is run prints {}", block.text)));
            }
            let lines = block.lines();
            last = lines.last().and_then(runner);
            faults.extend(
                lines.iter().filter(|line| runner(line).is_none()).map(|line| {
                    page.fault(format!("elsewhere.rs lacks `{}`", line.words.join(" ")))
                }),
            );
        }
    }
    assert_none(faults);
}

#[test]
fn the_list_of_commands_that_run_elsewhere_is_current() {
    let lines = Page::all().iter().flat_map(Page::lines).map(|it| it.words.join(" ")).collect();
    let (lines, ci): (Vec<_>, _) = (lines, read(".ci/run"));
    assert_none(ELSEWHERE.iter().filter_map(|(command, cover)| match cover {
        _ if !lines.iter().any(|line| line == command) => Some(format!("no page has `{command}`")),
        Cover::Ci(step) if !ci.contains(step) => Some(format!("CI has no step `{step}`")),
        Cover::NotRun("") => Some(format!("`{command}` needs a reason")),
        _ => None,
    }));
}

#[test]
fn a_wrong_output_or_status_is_noticed() {
    let sandbox = Sandbox::new();
    let block = |language: &str, text: &str| Block { language: language.into(), text: text.into() };
    let passes = |commands, output: Option<&str>| {
        let output = output.map(|text| block("output", text));
        run(&sandbox, &block("sh", commands).lines(), output.as_ref()).is_ok()
    };
    assert!(passes("echo 0\necho 'a\nb c' # two lines\n", Some("a\n… …\n")));
    assert!(!passes("echo abc\n", Some("a…b\n")) && !passes("echo a\n", Some("a…a\n")));
    assert!(!passes("false\ntrue\n", None) && !passes("true\nfalse\n", None));
    assert!(!passes("echo error: none\n", Some("error: none\n")));
}
