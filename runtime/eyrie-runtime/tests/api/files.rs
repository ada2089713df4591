//! Writing and loading modules, whole and otherwise.

use std::io;

use eyrie_runtime::ErrorKind::{InvalidModule, Io, Unsupported};
use eyrie_runtime::internal::{ConstantPool, Image, NativeExecutable, write_atomically};
use eyrie_runtime::{Module, Session};

use crate::fixture::*;

fn file_bytes() -> Vec<u8> {
    let mut bytes = Vec::new();
    image().write(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_saved_module_loads_and_survives_being_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mod èle.eyr");
    image().save(&path).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), file_bytes());
    let module = Module::load(&path).unwrap();
    write_atomically(&path, |out| out.write_all(b"other")).unwrap();

    module.verify().unwrap();
    assert_eq!((module.weight_bytes(), module.file_bytes()), (4, 4096 + 4 + 4));
    assert_works(&builder().build(&module).unwrap());
}

#[test]
fn weights_that_span_many_writes_arrive_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (mut image, path) = (image(), folder.path().join("m.eyr"));
    let weights = tensor(&(0..1_200_001).map(|n| n as f32).collect::<Vec<_>>());
    let start = 4096 + image.constants.add(weights.bytes());
    image.save(&path).unwrap();
    Module::load(&path).unwrap().verify().unwrap();
    assert!(std::fs::read(&path).unwrap()[start..].starts_with(weights.bytes()));
}

#[test]
fn bytes_load_at_any_alignment() {
    for skew in 0..3 {
        let bytes = eyrie_runtime::Bytes::new([vec![0; skew], file_bytes()].concat());
        let module = Module::from_bytes(bytes.slice(skew..bytes.len()).unwrap()).unwrap();
        let session = watched(|workgroup| {
            let half = workgroup.binding(2).unwrap().address(0, 0, eyrie_hal::Access::Read);
            assert_eq!(half.unwrap().addr() % 64, 0);
        });
        assert_works(&session.build(&module).unwrap());
    }
}

#[test]
fn a_failed_write_leaves_the_older_file_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.eyr");
    std::fs::write(&path, "older").unwrap();
    let outcome = write_atomically(&path, |out| {
        out.write_all(&vec![0; 1 << 20])?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::StorageFull);
    assert_eq!(std::fs::read(&path).unwrap(), b"older");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn writing_through_a_link_keeps_the_link() {
    let folder = tempfile::tempdir().unwrap();
    let [target, link] = ["target", "link"].map(|name| folder.path().join(name));
    std::fs::write(&target, "older").unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    write_atomically(&link, |out| out.write_all(b"newer")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(std::fs::read(&target).unwrap(), b"newer");
}

#[test]
fn every_truncation_is_called_one() {
    let bytes = file_bytes();
    for length in 1..bytes.len() {
        let message = failure(Module::from_bytes(bytes[..length].to_vec()), InvalidModule);
        assert!(message.starts_with("the module is truncated"), "{length}: {message}");
    }
    let longer = [bytes, vec![0; 3]].concat();
    assert!(failure(Module::from_bytes(longer), InvalidModule).contains("3 bytes follow"));
}

#[test]
fn damage_anywhere_but_in_padding_is_noticed() {
    let bytes = file_bytes();
    let description_end = 36 + u64::from_le_bytes(*bytes[16..].first_chunk().unwrap()) as usize;
    let damaged = |at: usize| {
        let mut bytes = bytes.clone();
        bytes[at] ^= 0x10;
        Module::from_bytes(bytes)
    };
    for at in 0..description_end {
        assert!(damaged(at).is_err(), "byte {at}");
    }
    for at in 4096..bytes.len() {
        assert!(failure(damaged(at).unwrap().verify(), InvalidModule).contains("weights"));
    }
    assert_eq!(
        failure(damaged(8), Unsupported),
        "the module is of format version 17, and this runtime reads version 1"
    );
}

#[test]
fn a_foreign_or_missing_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.eyr");
    assert!(failure(Module::load(&path), Io).contains("m.eyr"));
    failure(Module::load(folder.path()), Io);
    std::fs::write(&path, "").unwrap();
    assert!(failure(Module::load(&path), InvalidModule).contains("m.eyr: the file is empty"));
    std::fs::write(&path, "<html>\n").unwrap();
    let message = failure(Module::load(&path), InvalidModule);
    assert!(message.ends_with("m.eyr: not an eyrie module: it starts with \"<html>\\n\""));
}

#[test]
fn bytecode_must_fit_the_signatures() {
    let mut program = program(&["main"], dispatch);
    program.bytecode = eyrie_vm::ModuleBuilder::new("empty").finish().unwrap();
    assert!(failure(image_of(program).to_module(), InvalidModule).contains("function \"main\""));
}

#[test]
fn a_session_takes_the_first_target_that_runs_or_says_what_each_lacks() {
    let program = || program(&["main"], dispatch);
    let mut image = Image::default();
    image.add_target("newer", program(), &executable(&["warp-drive"]));
    let foreign = NativeExecutable { architecture: "vax".into(), ..executable(&[]) };
    image.add_target("older", program(), &foreign);
    let module = image.to_module().unwrap();
    assert_eq!(module.targets()[0].features(), ["warp-drive"]);
    let message = failure(Session::new(&module), Unsupported);
    assert!(message.contains("lacks: warp-drive; target older: the code is for vax"), "{message}");

    image.add_target("plain", program(), &executable(&[]));
    image.add_target("spare", program(), &executable(&[]));
    assert_eq!(Session::new(&image.to_module().unwrap()).unwrap().target().name(), "plain");
}

#[test]
fn native_code_can_be_refused() {
    let session = Session::builder().refuse_native_code().build(&image().to_module().unwrap());
    assert_eq!(
        failure(session, Unsupported),
        "the module cannot run here: target host: the session refuses native code"
    );
}

#[test]
fn constants_are_aligned_and_stored_once() {
    let (a, b) = (tensor(&[1.0; 17]), tensor(&[2.0]));
    let mut pool = ConstantPool::default();
    let offsets =
        [&a, &b, &a.reshape(&[1, 17]).unwrap(), &tensor(&[2.0])].map(|t| pool.add(t.bytes()));
    assert_eq!((offsets, pool.bytes()), ([0, 128, 0, 128], 132));
}

#[test]
fn unknown_fields_are_skipped_unless_the_module_requires_them() {
    // The description has zeros after it, up to the constants, so it can grow where it is.
    let with_field = |field: &[u8]| {
        let mut bytes = file_bytes();
        let length = u64::from_le_bytes(*bytes[16..].first_chunk().unwrap()) as usize;
        bytes[36 + length..][..field.len()].copy_from_slice(field);
        Module::from_bytes(resealed(bytes, field.len()))
    };
    assert_works(&builder().build(&with_field(b"\x7a\x05later").unwrap()).unwrap());
    let message = failure(with_field(b"\x0a\x05later"), Unsupported);
    assert!(message.starts_with("the module needs a newer runtime"), "{message}");
    assert!(message.ends_with("lacks \"later\""), "{message}");
}
