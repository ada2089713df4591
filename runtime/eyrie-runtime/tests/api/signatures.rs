//! A module whose signatures do not describe its code is refused.

use std::collections::BTreeMap;

use eyrie_runtime::ErrorKind::InvalidModule;
use eyrie_runtime::internal::{SignatureExt, TensorSpecExt};
use eyrie_runtime::{Dim, ElementType, Module, Signature, TensorSpec};
use eyrie_types::container::Role;

use crate::fixture::*;

#[test]
fn a_signature_must_describe_what_the_code_takes_and_gives() {
    let (none, hidden) = (BTreeMap::new(), BTreeMap::from([(0, Role::State)]));
    for (inputs, outputs) in [(&hidden, &none), (&none, &hidden)] {
        let mut program = program(&["main"], dispatch);
        program.signatures[0] = program.signatures[0].clone().grouped(inputs, outputs);
        assert!(failure(image_of(program).to_module(), InvalidModule).contains("\"main\""));
    }
}

/// C sizes its arrays by the rank that a signature shows.
#[test]
fn a_result_cannot_have_more_axes_than_its_signature_shows() {
    let mut program = program(&["main"], dispatch);
    let (inputs, n) = (program.signatures[0].inputs().to_vec(), Dim::Symbol("n".into()));
    let y = TensorSpec::new("y", ElementType::F32, vec![Dim::Fixed(1), n]);
    let scalar = BTreeMap::from([(1, Role::Scalar)]);
    program.signatures[0] =
        Signature::new("main", inputs, vec![y]).grouped(&scalar, &BTreeMap::new());
    let mut bytes = Vec::new();
    image_of(program).write(&mut bytes).unwrap();
    Module::from_bytes(bytes.clone()).unwrap();

    // The first `y` is the caller's. Its first axis gets the tag of a field that no reader knows.
    let axis = b"\x01y\x10\x0b\x1a";
    let at = bytes.windows(axis.len()).position(|window| window == axis).unwrap();
    bytes[at + axis.len() - 1] = 0x7a;
    let message = failure(Module::from_bytes(resealed(bytes, 0)), InvalidModule);
    assert!(message.contains("\"main\""), "{message}");
}
