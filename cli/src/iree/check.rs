//! `iree-check-module`: calls each function as a test, and reports as GoogleTest does.

use std::time::Instant;

use super::arguments::Arguments;
use super::invoke::Invocation;
use crate::failure::{Failure, Result, Status};
use crate::terminal::{count, inert, print};

pub const USAGE: &str = "--module=FILE [FLAGS]

  --device=local-task|local-sync  --task_topology_group_count=N  --parameters=[SCOPE=]FILE
  --gtest_filter=PATTERNS  --expect_failure  --flagfile=FILE";

/// What IREE calls a module that has no name.
const SUITE: &str = "module";

pub fn execute(mut arguments: Arguments) -> Result<()> {
    let expects_failure = arguments.switch("expect_failure")?;
    let filter = arguments.last("gtest_filter")?.unwrap_or_default();
    arguments.ignore(&["gtest_"]);
    let invocation = Invocation::new(arguments)?;
    let mut functions = invocation.functions_without_inputs()?;
    functions.retain(|function| selects(&filter, &format!("{SUITE}.{function}")));
    if functions.is_empty() {
        return Err(Failure::invalid("nothing to check: no function without arguments is chosen"));
    }
    match (run_all(&invocation, &functions)?, expects_failure) {
        (0, false) => Ok(()),
        (0, true) => {
            print("Test passed but expected failure")?;
            Err(Failure::new(Status::Differs, "every test passed, despite --expect_failure"))
        }
        (_, true) => print("Test failed as expected"),
        (failed, false) => {
            print("Test failed")?;
            Err(Failure::new(Status::Differs, format!("{} failed", count(failed, "test"))))
        }
    }
}

/// How many of the tests fail.
fn run_all(invocation: &Invocation, functions: &[String]) -> Result<usize> {
    let (tests, began, mut failed) = (count(functions.len(), "test"), Instant::now(), Vec::new());
    print(format_args!(
        "[==========] Running {tests} from 1 test suite.\n\
         [----------] Global test environment set-up.\n\
         [----------] {tests} from {SUITE}"
    ))?;
    for function in functions {
        let (name, start) = (format!("{SUITE}.{}", inert(function)), Instant::now());
        print(format_args!("[ RUN      ] {name}"))?;
        let outcome = invocation.callee(Some(function))?.bind(&[])();
        let time = start.elapsed().as_millis();
        match outcome {
            Ok(_) => print(format_args!("[       OK ] {name} ({time} ms)"))?,
            Err(failure) if failure.status == Status::Invalid => {
                let message = inert(&failure.message);
                print(format_args!("Failure\n{message}\n[  FAILED  ] {name} ({time} ms)"))?;
                failed.push(name);
            }
            Err(failure) => return Err(failure),
        }
    }
    let (time, passed) =
        (began.elapsed().as_millis(), count(functions.len() - failed.len(), "test"));
    print(format_args!(
        "[----------] {tests} from {SUITE} ({time} ms total)\n\n\
         [----------] Global test environment tear-down\n\
         [==========] {tests} from 1 test suite ran. ({time} ms total)\n\
         [  PASSED  ] {passed}."
    ))?;
    if !failed.is_empty() {
        print(format_args!("[  FAILED  ] {}, listed below:", count(failed.len(), "test")))?;
        failed.iter().try_for_each(|name| print(format_args!("[  FAILED  ] {name}")))?;
        print(format_args!("\n {}", count(failed.len(), "FAILED TEST").to_uppercase()))?;
    }
    Ok(failed.len())
}

/// Whether a filter such as `*.add*:*.sub-*_f16` takes a test.
fn selects(filter: &str, name: &str) -> bool {
    let (wanted, unwanted) = filter.split_once('-').unwrap_or((filter, ""));
    let any = |patterns: &str| patterns.split(':').any(|pattern| matches(pattern, name));
    (wanted.is_empty() || any(wanted)) && !any(unwanted)
}

/// `*` stands for any text, and `?` for any character.
fn matches(pattern: &str, name: &str) -> bool {
    // For each place in the name, whether the pattern so far can end there.
    let mut ends = Vec::from_iter((0..=name.len()).map(|place| place == 0));
    for symbol in pattern.bytes() {
        let before = std::mem::replace(&mut ends, vec![false; name.len() + 1]);
        for place in 0..=name.len() {
            ends[place] = match (symbol, place.checked_sub(1)) {
                (b'*', last) => before[place] || last.is_some_and(|last| ends[last]),
                (_, None) => false,
                (_, Some(last)) => before[last] && [b'?', name.as_bytes()[last]].contains(&symbol),
            };
        }
    }
    ends[name.len()]
}

#[cfg(test)]
mod tests {
    use super::selects;

    #[test]
    fn filters_choose_and_exclude() {
        let names = ["m.add", "m.add_f16", "m.sub"];
        let chosen = |filter| Vec::from_iter(names.into_iter().filter(|n| selects(filter, n)));
        assert_eq!(chosen(""), names);
        assert_eq!(chosen("*add"), ["m.add"]);
        assert_eq!(chosen("*.add*:m.s?b-*_f16"), ["m.add", "m.sub"]);
        assert_eq!(chosen("-*add*"), ["m.sub"]);
    }
}
