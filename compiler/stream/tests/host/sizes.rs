//! Sizes in bytecode: exact, or an error.

use eyrie_graph::{Atom, ElementType, OpKind, Size, Symbol, Tensor};
use eyrie_runtime::ErrorKind;
use proptest::prelude::*;

use crate::harness::*;

const NAMES: [&str; 3] = ["a", "b", "c"];
const RANGES: [[i64; 2]; 3] = [[i64::MIN, i64::MAX], [-20, 20], [0, 1 << 48]];

fn size() -> impl Strategy<Value = Size> {
    let symbol = |n: usize| Symbol { name: NAMES[n].into(), min: RANGES[n][0], max: RANGES[n][1] };
    let leaf = prop_oneof![
        3 => (0..3usize).prop_map(move |n| symbol(n).into()),
        1 => (-9..9i64).prop_map(Size::from),
    ];
    leaf.prop_recursive(3, 10, 2, |inner| {
        (0..7, inner.clone(), inner).prop_map(
            |(operation, a, b): (_, Size, Size)| match operation {
                0 => a + b,
                1 => a - b,
                2 => a * b,
                3 => Atom::Div(a, b).into(),
                4 => Atom::Mod(a, b).into(),
                5 => Atom::Min(a, b).into(),
                _ => Atom::Max(a, b).into(),
            },
        )
    })
}

/// The value in wider arithmetic, or none if even that overflows.
fn exact(size: &Size, values: [i64; 3]) -> Option<i128> {
    let atom = |atom: &Atom| match atom {
        Atom::Symbol(symbol) => {
            Some(values[NAMES.iter().position(|n| **n == *symbol.name)?].into())
        }
        Atom::Div(a, b) => Some(exact(a, values)?.div_euclid(exact(b, values)?.max(1))),
        Atom::Mod(a, b) => Some(exact(a, values)?.rem_euclid(exact(b, values)?.max(1))),
        Atom::Min(a, b) => Some(exact(a, values)?.min(exact(b, values)?)),
        Atom::Max(a, b) => Some(exact(a, values)?.max(exact(b, values)?)),
        _ => unreachable!(),
    };
    size.terms().iter().try_fold(i128::from(size.constant_term()), |sum, term| {
        let mut factors = term.factors().iter().map(atom);
        sum.checked_add(
            factors.try_fold(term.coefficient().into(), |p: i128, f| p.checked_mul(f?))?,
        )
    })
}

fn evaluate(size: &Size, values: [i64; 3]) -> Result<i64, (ErrorKind, String)> {
    let mut host = Host::new();
    let input = host.input("values", &[3.into()]);
    (0..3).for_each(|n| drop(host.bind(NAMES[n], RANGES[n], input, n)));
    let result = host.echo(std::slice::from_ref(size));
    host.output(result);
    Ok(host.run(&[vector(&values)])?[0].as_slice().unwrap()[0])
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn small_sizes_are_exact(size in size(), a in -20..20i64, b in -20..=20i64, c in 0..20i64) {
        prop_assert_eq!(evaluate(&size, [a, b, c]).ok().map(i128::from), exact(&size, [a, b, c]));
    }

    #[test]
    fn huge_sizes_never_wrap(
        size in size(),
        a in prop_oneof![Just(i64::MIN), Just(i64::MAX), any::<i64>()],
        b in -20..=20i64,
        c in prop_oneof![Just(1 << 48), Just(1 << 32), 0..1i64 << 48],
    ) {
        match evaluate(&size, [a, b, c]) {
            Ok(value) => prop_assert_eq!(Some(value.into()), exact(&size, [a, b, c])),
            Err((_, message)) => prop_assert!(message.contains("64 bits"), "{}", message),
        }
    }
}

/// A function whose one launch is made from `n`, called with `n` at `value`.
fn with_size(value: usize, launch: impl Fn(&mut Host, Size)) -> (ErrorKind, String) {
    let mut host = Host::new();
    host.input("x", &[symbol("n"), Size::ZERO]);
    launch(&mut host, symbol("n"));
    let empty = Tensor::new(ElementType::I64, &[value, 0], vector(&[]).bytes().clone());
    host.run(&[empty.unwrap()]).unwrap_err()
}

#[test]
fn a_byte_count_that_would_wrap_to_zero_is_an_error() {
    let huge = || Size::from(1i64 << 32);
    let shapes: [fn(Size, Size) -> Vec<Size>; _] = [
        |n, _| vec![n.clone(), n],
        |n, _| vec![&n * &n],
        |n, huge| vec![n, huge],
        |_, huge| vec![huge.clone(), huge],
        |_, huge| vec![&huge * &huge],
        |n, huge| vec![n * &huge * &huge],
    ];
    for shape in shapes {
        let (kind, message) = with_size(1 << 32, |host, n| _ = host.mix(&[], &shape(n, huge())));
        assert_eq!(message, "the tensors are too large: a size does not fit in 64 bits");
        assert_eq!(kind, ErrorKind::InvalidArgument);
    }
}

#[test]
fn slots_whose_sum_would_wrap_are_an_error() {
    let (_, message) = with_size(1 << 48, |host, n| {
        let parts: Vec<_> = (0..4).map(|_| host.mix(&[], &[n.clone(), 2048.into()])).collect();
        host.mix(&parts, &[]);
    });
    assert!(message.contains("64 bits"), "{message}");
}

#[test]
fn more_memory_than_there_is_stops_the_call() {
    let (kind, _) = with_size(1 << 48, |host, n| _ = host.mix(&[], &[n, 64.into()]));
    assert_eq!(kind, ErrorKind::OutOfMemory);
}

#[test]
fn two_negative_sizes_are_no_positive_count() {
    let (_, message) = with_size(1, |host, n| _ = host.mix(&[], &[&n - 3, &n - 3]));
    assert_eq!(message, "a tensor's size n - 3 must not be negative, but 0 is more than -2");
}

#[test]
fn a_workgroup_count_past_32_bits_is_an_error() {
    let (kind, message) = with_size((1 << 32) + 1, |host, n| {
        let mut launch = call_of(Kernel::Mix, &[]);
        launch.workgroups[1] = n;
        host.push(OpKind::Launch(launch), &[]);
    });
    assert_eq!(kind, ErrorKind::InvalidArgument);
    assert!(message.contains("\"mix\" [1, 4294967297, 1] workgroups"), "{message}");
}

#[test]
fn a_shared_subexpression_is_computed_once() {
    let mut host = Host::new();
    host.input("x", &[symbol("n")]);
    let third = symbol("n").floor_div(3);
    for extra in 0..5 {
        host.echo(&[&third + extra, &third * 7]);
    }
    let schedules = [eyrie_stream::schedule(&host.0)];
    let text = eyrie_stream::emit(&schedules, &[], &mut Default::default()).bytecode.to_string();
    assert_eq!(text.matches("vm.div.i64").count(), 1, "{text}");
}
