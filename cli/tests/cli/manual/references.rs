//! Links, paths and quoted code lead somewhere, and the manual's tables match the folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::page::Page;
use super::{assert_none, entries, read};
use crate::sandbox::repository;

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let mut faults = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = match file {
                "" => page.path.clone(),
                _ => page.path.with_file_name(file),
            };
            let exists = repository().join(&path).exists()
                && (anchor.is_empty() || Page::read(path).anchors.iter().any(|it| it == anchor));
            faults.extend((!exists).then(|| page.fault(format!("{link} leads nowhere"))));
        }
    }
    assert_none(faults);
}

#[test]
fn the_readme_links_to_every_page() {
    let links = Page::read("README.md".into()).links;
    let absent = Page::all().into_iter().skip(1);
    let absent = absent.filter(|page| !links.iter().any(|link| page.path == Path::new(link)));
    assert_none(absent.map(|page| page.fault("the README has no link to it")));
}

#[test]
fn every_path_exists() {
    let folders = [
        ".ci/",
        "bindings/",
        "cli/",
        "compatibility/",
        "compiler/",
        "docs/",
        "examples/",
        "fuzz/",
        "runtime/",
        "tools/",
    ];
    let mut faults = Vec::new();
    for page in Page::all() {
        let spans = page.spans.iter().flat_map(|span| span.split(' ')).map(String::from);
        for word in spans.chain(page.lines().into_iter().flat_map(|line| line.words)) {
            let is_path = folders.iter().any(|folder| word.starts_with(folder));
            if is_path && !word.contains(['*', '…']) && !repository().join(&word).exists() {
                faults.push(page.fault(format!("there is no {word}")));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn quoted_code_is_the_real_code() {
    let unindented = |text: &str| String::from_iter(text.lines().flat_map(|it| [it.trim(), "\n"]));
    let (mut faults, mut quotes) = (Vec::new(), 0);
    for page in Page::all() {
        let named = page.blocks.iter().filter_map(|block| block.file());
        for (path, quote) in named.filter(|(path, _)| path.contains('/')) {
            let (code, quote) = (unindented(&read(path)), unindented(quote));
            let mut parts = quote.split("// …\n");
            let found =
                parts.try_fold(&*code, |rest, part| Ok(rest.split_once(part).ok_or(part)?.1));
            faults
                .extend(found.err().map(|part: &str| page.fault(format!("{path} lacks\n{part}"))));
            quotes += 1;
        }
    }
    assert_none(faults);
    assert!(quotes > 0);
}

/// The code in these columns of each row, in the table of `page` whose first column is `heading`.
fn table(page: &str, heading: &str, columns: &[usize]) -> Vec<String> {
    let (text, heading) = (read(page), format!("| {heading} |"));
    let rows = text.lines().skip_while(|line| !line.starts_with(&heading));
    let rows = rows.take_while(|line| line.starts_with('|'));
    let cells = rows.flat_map(|row| columns.iter().filter_map(|&n| row.split('|').nth(n + 1)));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(String::from).collect()
}

/// Asserts that a table names just these.
#[track_caller]
fn assert_lists(listed: Vec<String>, paths: impl IntoIterator<Item = PathBuf>) {
    let real = BTreeSet::from_iter(paths.into_iter().map(|path| path.display().to_string()));
    let listed = BTreeSet::from_iter(listed);
    let absent = real.difference(&listed).map(|name| format!("the table lacks {name}"));
    assert_none(absent.chain(listed.difference(&real).map(|name| format!("there is no {name}"))));
}

#[test]
fn the_table_of_crates_matches_the_folders() {
    let folders = ["", "bindings", "compiler", "runtime"].map(entries).concat().into_iter();
    let crates = folders.filter(|folder| repository().join(folder).join("Cargo.toml").exists());
    assert_lists(table("docs/architecture.md", "crate", &[0]), crates);
}

#[test]
fn the_table_of_tools_matches_the_folder() {
    let tools = entries("tools").into_iter().filter(|path| !path.ends_with("requirements.txt"));
    assert_lists(table("docs/testing.md", "tool", &[0]), tools);
}

#[test]
fn the_table_of_passes_has_each_file_in_the_order_that_they_run() {
    let files = entries("compiler/opt/src").into_iter().filter(|path| !path.ends_with("lib.rs"));
    let listed = table("docs/architecture.md", "pass", &[0, 2]);
    assert_lists(listed, files.map(|path| path.file_stem().unwrap().into()));

    let code = read("compiler/opt/src/lib.rs");
    let body = code.split_once("pub fn optimize").unwrap().1;
    let passes = table("docs/architecture.md", "pass", &[0]);
    let calls = passes.iter().filter_map(|pass| body.find(&format!(" {pass}::")));
    let calls = Vec::from_iter(calls);
    assert!(calls.len() > 1 && calls.is_sorted(), "`optimize` has another order than {passes:?}");
}
