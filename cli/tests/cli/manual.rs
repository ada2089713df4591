//! The commands that the README and the manual show, run as they are written.

use std::fs;

use assert_cmd::prelude::OutputAssertExt;

use crate::sandbox::{Sandbox, repository};

/// What each command on a page that uses the example prints.
fn run_page(page: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    let text = fs::read_to_string(repository().join(page)).unwrap();
    let example = format!("'{}'/", repository().join("examples").display());
    let blocks = text.split("```sh").skip(1).filter_map(|rest| rest.split("```").next());
    let blocks = blocks.filter(|block| block.contains("examples/")).collect::<String>();
    let script = blocks.replace("cargo run --release --", "eyrie").replace("examples/", &example);
    let run = |command: &str| match command.starts_with("tune ") {
        // It sums up on standard error.
        true => sandbox.command(command).assert().success().to_string(),
        false => sandbox.stdout(command),
    };
    script.split("\neyrie ").skip(1).map(run).collect()
}

#[test]
fn the_readme_recognises_its_seven() {
    let printed = &run_page("README.md")[0];
    assert!(printed.starts_with("digit: 1xi64=7\nconfidence: 1xf32=0.9999"), "{printed}");
}

#[test]
fn the_example_recognises_a_four_and_a_drawn_five() {
    let printed = run_page("examples/digits/README.md");
    let digits = Vec::from_iter(printed.iter().filter_map(|text| text.lines().next()));
    assert_eq!(digits, ["digit: 1xi64=4", "digit: 1xi64=5"]);
}

#[test]
fn the_manuals_commands_succeed() {
    assert_eq!(run_page("docs/cli.md").len(), 4);
}

#[test]
fn the_softmax_becomes_the_dispatch_that_the_page_shows() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let (page, printed) = (read("docs/transform.md"), run_page("docs/transform.md"));
    assert!(page.contains(&read("examples/softmax/one_dispatch.mlir")));
    let dispatches =
        Vec::from_iter(printed[0].lines().filter_map(|line| line.split_once("= dispatch ")));
    assert!(dispatches.len() == 1 && page.contains(dispatches[0].1), "{}", printed[0]);
    assert_eq!(printed.len(), 2);
}

#[test]
fn the_commands_that_look_for_a_wrong_answer_succeed() {
    assert_eq!(run_page("docs/verify.md").len(), 4);
}

#[test]
fn the_profiling_pages_commands_succeed() {
    assert_eq!(run_page("docs/profiling.md").len(), 3);
}

/// Runs `command` on the example's softmax, under its script.
fn scripted_softmax(command: &str, flags: &str) -> String {
    let folder = repository().join("examples/softmax");
    let [model, script] = ["softmax.mlir", "one_dispatch.mlir"].map(|name| folder.join(name));
    let (model, script) = (model.display(), script.display());
    Sandbox::new().stdout(&format!("{command} '{model}' --transform='{script}' {flags}"))
}

#[test]
fn the_softmax_is_one_dispatch_on_vulkan_too() {
    let printed = scripted_softmax("compile", "--target=vulkan --compile-to=executables");
    assert_eq!(printed.matches("= launch ").count(), 1, "{printed}");
}

#[test]
#[cfg(feature = "vulkan")]
#[ignore = "needs Vulkan"]
fn the_softmax_runs_on_vulkan() {
    let values = "--input=64x256xf32=3 --expected_output=64x256xf32=0.00390625";
    scripted_softmax("run", &format!("--device=vulkan {values}"));
}
