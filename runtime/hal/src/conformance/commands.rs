//! Cases for what commands do.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use eyrie_types::Bytes;

use super::{ADD, GRID, Subject, assert_invalid, bytes, words};
use crate::{
    Access, Arguments, Buffer, BufferRef, CommandBuffer, DispatchTiming, Error, Pattern, Span,
    Value,
};

/// Large enough for a driver to split a transfer, and a multiple of nothing.
const LARGE: usize = 100_003;

pub fn fills_touch_only_their_span(subject: Subject) {
    for element in [&[7][..], &[0, 0], &[1, 2], &[1, 2, 3, 4], &[1, 2, 3, 4, 5, 6, 7, 8]] {
        for count in [0, 1, 3, LARGE] {
            let (width, len) = (element.len(), element.len() * count);
            let mut expected = vec![0xff; len + 2 * width];
            let buffer = subject.device.allocator().allocate_copy(&expected).unwrap();
            let mut commands = CommandBuffer::new();
            commands
                .fill(Span::new(&buffer, width as i64, len as i64), Pattern::new(element).unwrap());
            subject.run(&commands).unwrap();
            expected[width..][..len].copy_from_slice(&element.repeat(count));
            assert!(bytes(&buffer) == expected, "{count} times {element:?}");
        }
    }
}

pub fn copies_touch_only_their_span(subject: Subject) {
    for len in [0, 1, 13, 5 * LARGE] {
        let data: Vec<u8> = (0..len + 3).map(|i| (i % 251) as u8).collect();
        let mut expected = vec![0xff; 2 * len + 2];
        let allocator = subject.device.allocator();
        let [source, target] =
            [&data, &expected].map(|data| allocator.allocate_copy(data).unwrap());
        let span = |buffer, offset: usize| Span::new(buffer, offset as i64, len as i64);
        let mut commands = CommandBuffer::new();
        commands.copy(span(&source, 3), span(&target, 1));
        commands.barrier();
        commands.copy(span(&target, 1), span(&target, 1 + len));
        subject.run(&commands).unwrap();
        expected[1..][..2 * len].copy_from_slice(&data[3..].repeat(2));
        assert!(bytes(&target) == expected, "{len} bytes");
    }
}

pub fn copies_of_runs_leave_the_gaps(subject: Subject) {
    for (count, len) in [(1, 5), (3, 1), (LARGE / 2, 7), (3, LARGE)] {
        let data: Vec<u8> = (0..count * (len + 1)).map(|i| (i % 251) as u8).collect();
        let mut expected = vec![0xff; count * (len + 3)];
        let allocator = subject.device.allocator();
        let buffers = [&data, &expected].map(|data| allocator.allocate_copy(data).unwrap());
        let copy = |target_gap: usize| {
            let span = |n: usize, gap| Span::new(&buffers[n], 0, (buffers[n].len() - gap) as i64);
            let mut commands = CommandBuffer::new();
            commands.copy_runs(span(0, 1), span(1, target_gap), count, len);
            subject.run(&commands)
        };
        assert_invalid(copy(2), "do not span");
        copy(3).unwrap();
        for (to, from) in expected.chunks_mut(len + 3).zip(data.chunks(len + 1)) {
            to[..len].copy_from_slice(&from[..len]);
        }
        assert!(bytes(&buffers[1]) == expected, "{count} runs of {len} bytes");
    }
}

pub fn every_workgroup_runs_once(subject: Subject) {
    let empty = [[0, 2, 2], [2, 0, 2], [2, 2, 0]];
    for [nx, ny, nz] in
        [[1, 1, 1], [2, 1, 1], [1, 5, 1], [1, 1, 3], [17, 11, 7]].into_iter().chain(empty)
    {
        let rows = (0..nz).flat_map(|z| (0..ny).map(move |y| (y, z)));
        let groups = rows.flat_map(|(y, z)| (0..nx).flat_map(move |x| [x, y, z, nx, ny, nz]));
        let expected: Vec<u32> = groups.chain([0; 6]).collect();
        let output = subject.buffer(&vec![0; expected.len()]);
        let dispatch = subject.dispatch(GRID, [nx, ny, nz].map(|count| i64::from(count).into()));
        let mut commands = CommandBuffer::new();
        commands.dispatch(dispatch, [], [Span::whole(&output).bind(Access::ReadWrite)]);
        subject.run(&commands).unwrap();
        assert_eq!(words(&output), expected, "{nx} by {ny} by {nz}");
    }
}

pub fn barriers_order_dependent_commands(subject: Subject) {
    // Each round rotates the words by one, so that a workgroup needs what another wrote.
    let input: Vec<u32> = (0..64).collect();
    let (a, b) = (subject.buffer(&input), subject.buffer(&[0; 64]));
    let mut commands = CommandBuffer::new();
    for _ in 0..100 {
        subject.record_add(
            &mut commands,
            [64.into(), 1.into()],
            [Span::whole(&a), Span::whole(&b)],
        );
        commands.barrier();
        commands.copy(Span::new(&b, 4, 252), Span::new(&a, 0, 252));
        commands.copy(Span::new(&b, 0, 4), Span::new(&a, 252, 4));
        commands.barrier();
    }
    subject.run(&commands).unwrap();
    assert_eq!(words(&a), (0..64).map(|i| (i + 100) % 64 + 100).collect::<Vec<_>>());
}

/// An add with the parameters `[count, addend, input offset]` and `[input, output]`.
fn parametric_add(subject: &Subject) -> CommandBuffer {
    let input = Span { offset: Value::Parameter(2), ..Span::whole(BufferRef::Parameter(0)) };
    let (mut commands, output) = (CommandBuffer::new(), Span::whole(BufferRef::Parameter(1)));
    subject.record_add(&mut commands, [0, 1].map(Value::Parameter), [input, output]);
    commands
}

fn arguments(buffers: [&Buffer; 2], integers: &[i64]) -> Arguments {
    let buffers = buffers.map(Buffer::clone).into();
    Arguments { buffers, integers: integers.into(), ..Arguments::default() }
}

pub fn one_recording_serves_many_arguments(subject: Subject) {
    let (commands, input) = (parametric_add(&subject), subject.buffer(&Vec::from_iter(0..100)));
    for (integers, expected) in
        [([3, 5, 0], [5, 6, 7]), ([2, -1, 256], [63, 64, 9]), ([0, 1, 0], [9, 9, 9])]
    {
        let output = subject.buffer(&[9; 3]);
        subject.device.execute(&commands, &arguments([&input, &output], &integers)).unwrap();
        assert_eq!(words(&output), expected);
    }
}

/// The same commands come again and again with other arguments, as a driver that replays them sees.
pub fn started_work_is_ordered_with_transfers(subject: Subject) {
    let [input, between, sum] = [(); 3].map(|()| subject.buffer(&[0; 64]));
    let outputs = [(); 6].map(|()| subject.buffer(&[0; 64]));
    for (round, output) in (1u32..).zip(&outputs) {
        input.write(0, &(100 * round).to_le_bytes().repeat(64)).unwrap();
        let mut commands = CommandBuffer::new();
        for io in [[&input, &between], [&between, &sum], [&sum, output]] {
            let sizes = [(8 * round).into(), round.into()].map(|n: i64| n.into());
            subject.record_add(&mut commands, sizes, io.map(Span::whole));
            commands.barrier();
        }
        subject.device.start(&commands, &Arguments::default()).unwrap();
    }
    let results = subject.device.finish(&outputs.map(|output| (output, 200))).unwrap();
    for (round, result) in (1u32..).zip(results) {
        let expected = (0..50).map(|i| if i < 8 * round { 103 * round } else { 0 });
        assert_eq!(*result, Vec::from_iter(expected.flat_map(u32::to_le_bytes)), "round {round}");
    }
}

/// A slow writer, then work on other memory, then a reader: again and again, as a driver that
/// replays commands and overlaps them sees.
pub fn independent_work_hides_no_dependence(subject: Subject) {
    const WORDS: usize = 8192;
    let [large, between] = [(); 2].map(|()| subject.buffer(&[0; WORDS]));
    let [a, b, last] = [(); 3].map(|()| subject.buffer(&[0; 64]));
    let mut commands = CommandBuffer::new();
    let tail = Span::new(&between, 4 * (WORDS as i64 / 64 - 1) * 64, 256);
    for (count, io) in [
        (WORDS, [&large, &between].map(Span::whole)),
        (64, [&a, &b].map(Span::whole)),
        (64, [tail, Span::whole(&last)]),
        (WORDS, [&between, &large].map(Span::whole)),
    ] {
        subject.record_add(&mut commands, [(count as i64).into(), 1.into()], io);
        commands.barrier();
    }
    for round in 1..=8 {
        subject.run(&commands).unwrap();
        assert_eq!((words(&last), words(&b)), (vec![2 * round; 64], vec![1; 64]));
    }
}

pub fn malformed_commands_are_refused_before_any_runs(subject: Subject) {
    let (buffer, witness) = (subject.buffer(&[0; 4]), subject.buffer(&[0]));
    let constant = Buffer::from_bytes(Bytes::new([0; 4]));
    let (part, word) =
        (|offset, len| Span::new(&buffer, offset, len), Pattern::new(&[1; 4]).unwrap());
    let refused = |cause: &str, record: &dyn Fn(&mut CommandBuffer)| {
        let mut commands = CommandBuffer::new();
        commands.fill(Span::whole(&witness), word);
        record(&mut commands);
        assert_invalid(subject.run(&commands), cause);
        assert_eq!(words(&witness), [0]);
    };
    refused("command 1 (fill): 8 bytes at offset 12 overrun", &|c| c.fill(part(12, 8), word));
    refused("offset -4", &|c| c.fill(part(-4, 4), word));
    refused("not 4-byte elements", &|c| c.fill(part(0, 6), word));
    refused("read-only", &|c| c.fill(Span::whole(&constant), word));
    refused("buffer parameter 0", &|c| c.fill(Span::whole(BufferRef::Parameter(0)), word));
    refused("overlap", &|c| c.copy(part(0, 8), part(7, 8)));
    refused("the source has 4 bytes, the target 8", &|c| c.copy(part(0, 4), part(8, 8)));
    let grid = |count: Value| subject.dispatch(GRID, [count; 3]);
    refused("no entry point 2", &|c| c.dispatch(subject.dispatch(2, [1.into(); 3]), [], []));
    refused("workgroup count -1", &|c| c.dispatch(grid((-1).into()), [], []));
    refused("too many", &|c| c.dispatch(grid((1 << 31).into()), [], []));
    refused("integer parameter 3", &|c| c.dispatch(grid(Value::Parameter(3)), [], []));
    refused("(dispatch of `add`): binding 1: the buffer is read-only", &|c| {
        subject.record_add(c, [1.into(); 2], [part(0, 4), Span::whole(&constant)]);
    });
}

pub fn an_interrupt_stops_work_and_the_device_works_afterwards(subject: Subject) {
    let (a, b) = (subject.buffer(&[0]), subject.buffer(&[0]));
    let mut commands = CommandBuffer::new();
    for io in [[&a, &b], [&b, &a]].repeat(500) {
        subject.record_add(&mut commands, [1.into(); 2], io.map(Span::whole));
        commands.barrier();
    }
    let asked = AtomicUsize::new(0);
    let interrupt =
        move || if asked.fetch_add(1, Relaxed) < 3 { Ok(()) } else { Err(Error::Cancelled) };
    let arguments = Arguments { interrupt: Some(Arc::new(interrupt)), ..Arguments::default() };
    assert_eq!(subject.device.execute(&commands, &arguments), Err(Error::Cancelled));
    let stopped_at = words(&a)[0];
    assert!(stopped_at <= 3, "{stopped_at} dispatches ran");
    subject.run(&commands).unwrap();
    assert_eq!(words(&a), [stopped_at + 1000]);
}

pub fn an_observer_sees_each_dispatch(subject: Subject) {
    let (input, output) = (subject.buffer(&[0; 12]), subject.buffer(&[0; 12]));
    let mut commands = subject.add(&input, 7, &output);
    for count in [0, 2] {
        commands.barrier();
        let dispatch = subject.dispatch(GRID, [1.into(), count.into(), 1.into()]);
        commands.dispatch(dispatch, [], [Span::whole(&output).bind(Access::ReadWrite)]);
    }
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let observer = move |timing: &DispatchTiming<'_>| {
        let DispatchTiming { ordinal, entry, workgroups, constants, .. } = *timing;
        log.lock().unwrap().push((ordinal, entry, workgroups, constants.to_vec()));
    };
    let arguments = Arguments { observer: Some(Arc::new(observer)), ..Arguments::default() };
    subject.device.execute(&commands, &arguments).unwrap();
    assert_eq!(
        *seen.lock().unwrap(),
        [(0, ADD, [12, 1, 1], vec![7]), (2, GRID, [1, 2, 1], vec![])]
    );
}

pub fn many_threads_share_one_recording(subject: Subject) {
    let (commands, input) = (parametric_add(&subject), subject.buffer(&Vec::from_iter(0..100)));
    let call = |addend: u32| {
        let output = subject.buffer(&[0; 100]);
        let arguments = arguments([&input, &output], &[100, addend.into(), 0]);
        subject.device.execute(&commands, &arguments).unwrap();
        assert_eq!(words(&output), Vec::from_iter(addend..addend + 100));
    };
    std::thread::scope(|scope| {
        for thread in 0..12 {
            scope.spawn(move || (0..50).for_each(|round| call(1000 * thread + round)));
        }
    });
}

pub fn unknown_formats_are_refused(subject: Subject) {
    let error = subject.device.load("punched-card", &Bytes::new([0])).unwrap_err();
    assert!(matches!(&error, Error::Unsupported(why) if why.contains("punched-card")), "{error}");
}
