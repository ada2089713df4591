//! The behaviour that every driver must have, as tests. A driver's test file says
//! `eyrie_hal::conformance_tests!(expression that makes a Subject);`.

pub mod commands;
pub mod memory;
pub mod queue;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{
    Access, Arguments, Buffer, CommandBuffer, Device, Dispatch, Error, Executable, Operation,
    Result, Span, Submission, Timepoint, Value,
};

/// A fresh device, and two kernels in its own format.
///
/// Both work on little-endian `u32` words, with wrapping sums. Below, `i` is the workgroup's linear
/// id, `x + count.x * (y + count.y * z)`.
///
/// | entry | bindings | effect |
/// |---|---|---|
/// | 0, `add` | `input`, `output` | `output[i] = input[i] + constants[0]` |
/// | 1, `grid` | `output` | `output[6 * i..][..6] += [x, y, z, count.x, count.y, count.z]` |
pub struct Subject {
    /// The device.
    pub device: Box<dyn Device>,
    /// The kernels.
    pub kernels: Executable,
}

const ADD: u32 = 0;
const GRID: u32 = 1;

/// Defines a `#[test]` for each case of the suite, each with a fresh `$subject`. An attribute before
/// that, such as `#[ignore = "…"]`, goes on every one.
#[macro_export]
macro_rules! conformance_tests {
    (#[$attribute:meta] $subject:expr) => {
        $crate::conformance_tests! { @all $attribute, $subject }
    };
    ($subject:expr) => {
        $crate::conformance_tests! { @all cfg(test), $subject }
    };
    (@all $attribute:meta, $subject:expr) => {
        $crate::conformance_tests! { @each $attribute, $subject;
            memory::buffers_keep_what_is_written
            memory::ranges_are_checked
            memory::host_bytes_and_loans_can_be_imported
            memory::a_limit_is_an_error_and_the_allocator_works_afterwards
            memory::an_impossible_size_is_an_error
            memory::freed_memory_is_reused
            memory::queued_allocation_takes_memory_only_in_its_turn
            memory::a_failed_queued_allocation_reaches_its_waiters
            commands::fills_touch_only_their_span
            commands::copies_touch_only_their_span
            commands::copies_of_runs_leave_the_gaps
            commands::every_workgroup_runs_once
            commands::barriers_order_dependent_commands
            commands::one_recording_serves_many_arguments
            commands::started_work_is_ordered_with_transfers
            commands::independent_work_hides_no_dependence
            commands::malformed_commands_are_refused_before_any_runs
            commands::an_interrupt_stops_work_and_the_device_works_afterwards
            commands::an_observer_sees_each_dispatch
            commands::many_threads_share_one_recording
            commands::unknown_formats_are_refused
            queue::work_may_be_submitted_before_what_it_waits_for
            queue::work_waits_for_all_of_its_waits
            queue::a_failure_reaches_every_waiter
            queue::long_chains_finish_and_fail
            queue::a_signal_that_does_not_rise_fails_its_semaphore
            queue::a_waiting_caller_follows_the_same_order
            queue::handles_are_dropped_before_the_signal
            queue::dropping_the_device_fails_pending_work
            queue::the_device_can_be_dropped_in_its_own_callback
            queue::the_device_can_be_dropped_while_it_executes
        }
    };
    (@each $attribute:meta, $subject:expr; $($group:ident::$case:ident)*) => {
        $(#[test]
        #[$attribute]
        fn $case() {
            $crate::conformance::$group::$case($subject);
        })*
    };
}

impl Subject {
    fn buffer(&self, words: &[u32]) -> Buffer {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.device.allocator().allocate_copy(&bytes).unwrap()
    }

    fn dispatch(&self, entry: u32, workgroups: [Value; 3]) -> Dispatch<'_> {
        Dispatch { executable: &self.kernels, entry, workgroups, scratch: 0.into() }
    }

    /// Records `output[..count] = input[..count] + addend`.
    fn record_add(&self, commands: &mut CommandBuffer, [count, addend]: [Value; 2], io: [Span; 2]) {
        let bindings = [io[0].bind(Access::Read), io[1].bind(Access::ReadWrite)];
        commands.dispatch(self.dispatch(ADD, [count, 1.into(), 1.into()]), [addend], bindings);
    }

    /// Commands for `output = input + addend`.
    fn add(&self, input: &Buffer, addend: i64, output: &Buffer) -> CommandBuffer {
        let mut commands = CommandBuffer::new();
        let sizes = [(output.len() as i64 / 4).into(), addend.into()];
        self.record_add(&mut commands, sizes, [Span::whole(input), Span::whole(output)]);
        commands
    }

    fn run(&self, commands: &CommandBuffer) -> Result<()> {
        self.device.execute(commands, &Arguments::default())
    }

    fn submit(&self, waits: &[Timepoint], operation: Operation, signals: &[Timepoint]) {
        let (waits, signals) = (waits.to_vec(), signals.to_vec());
        self.device.submit(Submission { waits, operation, signals });
    }
}

fn execute(commands: CommandBuffer) -> Operation {
    Operation::Execute(Arc::new(commands), Arguments::default())
}

fn bytes(buffer: &Buffer) -> Vec<u8> {
    let mut bytes = vec![0; buffer.len()];
    buffer.read(0, &mut bytes).unwrap();
    bytes
}

fn words(buffer: &Buffer) -> Vec<u32> {
    bytes(buffer).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Waits, with a deadline that only a hang can reach.
fn wait(timepoint: Timepoint) -> Result<()> {
    timepoint.wait(Some(Instant::now() + Duration::from_secs(300)))
}

#[track_caller]
fn assert_invalid<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    match outcome {
        Err(Error::Invalid(message)) if message.contains(cause) => {}
        other => panic!("expected an error that says `{cause}`, got {other:?}"),
    }
}
