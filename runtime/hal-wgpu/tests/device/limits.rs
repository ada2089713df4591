//! What the driver works around, and what it refuses.

use eyrie_hal::conformance::Subject;
use eyrie_hal::{Access, Arguments, Buffer, CommandBuffer, Device, Dispatch, Error, Result, Span};
use eyrie_hal_wgpu::{Entry, FORMAT};
use eyrie_types::Bytes;

use crate::{CRAMPED, PLAIN, kernels, layers, subject};

/// Adds to `count` words at one offset of a buffer, and puts the sums at another.
fn add(
    subject: &Subject,
    buffer: &Buffer,
    offsets: [i64; 2],
    count: i64,
    addend: i64,
) -> Result<()> {
    let (mut commands, executable) = (CommandBuffer::new(), &subject.kernels);
    let workgroups = [count, 1, 1].map(Into::into);
    let [input, output] = offsets.map(|offset| Span::new(buffer, offset, 4 * count));
    commands.dispatch(
        Dispatch { executable, entry: 0, workgroups, scratch: 0.into() },
        [addend.into()],
        [input.bind(Access::Read), output.bind(Access::ReadWrite)],
    );
    subject.device.execute(&commands, &Arguments::default())
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
#[ignore = "needs Vulkan and its validation layers"]
fn one_buffer_is_read_and_written_wherever_the_bindings_lie() {
    let subject = subject(&CRAMPED);
    // Aligned, misaligned, and then each across two of the device's buffers.
    for [from, to] in [[0, 1024], [3, 1001], [99_584, 0], [256, 199_424]] {
        let mut expected = Vec::from_iter((0..300_000).map(|i| (i % 251) as u8));
        let buffer = subject.device.allocator().allocate_copy(&expected).unwrap();
        add(&subject, &buffer, [from, to].map(|offset| offset as i64), 100, 1).unwrap();
        expected.copy_within(from..from + 400, to);
        expected[to..to + 400].iter_mut().step_by(4).for_each(|low| *low += 1);
        assert!(*buffer.into_bytes().unwrap() == expected, "from {from} to {to}");
    }
}

#[test]
#[ignore = "needs Vulkan and its validation layers"]
fn a_dispatch_beyond_the_limits_is_refused_by_name() {
    let subject = subject(&CRAMPED);
    let buffer = subject.device.allocator().allocate(90_000).unwrap();
    let too_long = add(&subject, &buffer, [0, 40_192], 10_000, 1);
    assert_says(too_long, "kernel `add` needs a buffer of 40000 bytes");
    assert_says(add(&subject, &buffer, [0, 256], 1, 1 << 31), "an index of 2147483648");
}

#[test]
#[ignore = "needs Vulkan and its validation layers"]
fn a_program_beyond_the_limits_is_refused_by_name() {
    let refused = |cause: &str, change: fn(&mut Entry)| {
        let mut program = kernels::program();
        change(&mut program.entries[1]);
        let outcome = kernels::load(&*PLAIN, &program);
        assert!(matches!(outcome, Err(Error::Unsupported(_))), "{outcome:?}");
        assert_says(outcome, &format!("kernel `grid` needs {cause}"));
    };
    refused("4294967295 buffers", |entry| entry.bindings = u32::MAX);
    refused("65536 invocations in a workgroup", |entry| entry.invocations = 1 << 16);
    refused("1024 invocations in every subgroup", |entry| entry.forms[0].subgroup = 1024);
    refused("16777216 bytes of shared memory", |entry| entry.forms[0].shared_bytes = 1 << 24);
    refused("\"warp drive\", which takes a later", |it| {
        it.forms[0].needs.push("warp drive".into())
    });
    let bytes = kernels::program().to_bytes();
    assert_says(PLAIN.load(FORMAT, &Bytes::new(bytes[..bytes.len() / 2].to_vec())), "damaged");
}

#[test]
#[ignore = "needs Vulkan and its validation layers"]
fn a_form_with_an_unknown_need_is_passed_over() {
    let (mut program, device) = (kernels::program(), PLAIN.sibling());
    let mut later = program.entries[1].forms[0].clone();
    later.needs.push("warp drive".into());
    program.entries[0].forms.insert(0, later);
    let kernels = kernels::load(&device, &program).unwrap();
    let subject = Subject { device: Box::new(device), kernels };
    let buffer = subject.device.allocator().allocate_copy(&[1; 512]).unwrap();
    add(&subject, &buffer, [0, 256], 1, 6).unwrap();
    assert_eq!(buffer.into_bytes().unwrap()[256..260], [7, 1, 1, 1]);
}

#[test]
#[ignore = "needs Vulkan and its validation layers"]
fn a_lost_device_gives_errors() {
    let connection = layers::validated(|_| {});
    let subject = subject(&connection);
    let buffer = subject.device.allocator().allocate(512).unwrap();
    add(&subject, &buffer, [0, 256], 1, 1).unwrap();
    connection.lose();
    let outcomes = [
        add(&subject, &buffer, [0, 256], 1, 1),
        buffer.read(0, &mut [0]),
        buffer.write(0, &[0]),
        subject.device.allocator().allocate(4096).map(drop),
    ];
    assert!(outcomes.iter().all(|it| matches!(it, Err(Error::DeviceLost(_)))), "{outcomes:?}");
}

/// Shows that the other tests would hear the layers: a module declares what its device has not
/// been asked for.
#[test]
#[ignore = "needs Vulkan and its validation layers"]
fn the_layers_speak_of_a_planted_fault() {
    const CAPABILITY_INT16: [u32; 2] = [2 << 16 | 17, 22];
    let (mut program, device) = (kernels::program(), PLAIN.sibling());
    program.entries[0].forms[0].words.splice(5..5, CAPABILITY_INT16);
    let kernels = kernels::load(&device, &program).unwrap();
    let subject = Subject { device: Box::new(device), kernels };
    let buffer = subject.device.allocator().allocate(512).unwrap();
    let said = layers::complaints(|| drop(add(&subject, &buffer, [0, 256], 1, 1)));
    assert!(said.iter().any(|text| text.contains("Int16")), "{said:?}");
}
