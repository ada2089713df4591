//! Files that each format's own tools wrote (see `files/make.py`), whole and damaged.

use eyrie_parameters::{Index, read, write};
use eyrie_types::ElementType::{self, F32, I4, I8, I32, U8};
use eyrie_types::{Bytes, ElementTypeExt, Literal, Tensor, TensorExt};

const SAFETENSORS: &[u8] = include_bytes!("files/sample.safetensors");
const GGUF: &[u8] = include_bytes!("files/sample.gguf");
const IRPA: &[u8] = include_bytes!("files/sample.irpa");
const SPLAT: &[u8] = include_bytes!("files/splat.irpa");

fn index(file: &[u8]) -> Result<Index, String> {
    read(&Bytes::new(file.to_vec()))
}

fn get(file: &[u8], name: &str, ty: ElementType, shape: &[usize]) -> Result<Vec<f64>, String> {
    let tensor = index(file)?[name].tensor(ty, &Vec::from_iter(shape.iter().copied().map(Some)))?;
    Ok(tensor.literals().map(Literal::to_f64).collect())
}

#[test]
fn every_format_gives_its_tensors_in_place() {
    for file in [SAFETENSORS, GGUF, IRPA] {
        assert_eq!(get(file, "matrix", F32, &[2, 3]).unwrap(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!(get(file, "bytes", I8, &[2]).unwrap(), [33.0, -13.0]);
        let matrix = read(&Bytes::new(file)).unwrap()["matrix"].tensor(F32, &[Some(2), Some(3)]);
        assert!(file.as_ptr_range().contains(&matrix.unwrap().bytes().as_ptr()));
    }
    assert_eq!(get(SAFETENSORS, "complex", F32, &[1, 2]).unwrap(), [1.0, 2.0]);
    assert_eq!(get(GGUF, "blocks", U8, &[2, 34]).unwrap()[2..34], [127.0; 32]);
    assert_eq!(get(IRPA, "bytes", I4, &[4]).unwrap(), [1.0, 2.0, 3.0, -1.0]);
    assert_eq!(get(SPLAT, "sevens", F32, &[3]).unwrap(), [7.0; 3]);
}

#[test]
fn a_tensor_of_another_type_is_described() {
    for (file, name, ty, shape, actual) in [
        (SAFETENSORS, "matrix", F32, &[3, 2][..], "f32[2, 3]"),
        (SAFETENSORS, "bytes", U8, &[2], "i8[2]"),
        (GGUF, "matrix", I32, &[2, 3], "f32[2, 3]"),
        (GGUF, "blocks", F32, &[17], "68 bytes of Q8_0 blocks for [2, 32]"),
        (IRPA, "matrix", F32, &[5], "24 bytes"),
        (SPLAT, "sevens", F32, &[2], "12 bytes"),
        (SPLAT, "sevens", F32, &[4], "12 bytes"),
    ] {
        assert_eq!(get(file, name, ty, shape).unwrap_err(), actual);
    }
}

#[test]
fn damage_gives_an_error_or_a_tensor_and_never_a_panic() {
    for file in [SAFETENSORS, GGUF, IRPA, SPLAT] {
        let filled = file.iter().rposition(|&byte| byte != 0).unwrap();
        for at in 0..filled {
            let message = index(&file[..at]).unwrap_err();
            assert!(at < 9 || message.contains("truncated"), "{at}: {message}");
            for byte in [0, 1, 0x7F, 0xFF] {
                let damaged = [&file[..at], &[byte], &file[at + 1..]].concat();
                for entry in index(&damaged).unwrap_or_default().values() {
                    let tensor = entry.tensor(F32, &[Some(2), Some(3)]);
                    assert!(tensor.is_err() || tensor.unwrap().bytes().len() == 24);
                }
            }
        }
    }
    assert!(index(b"version https://git-lfs").unwrap_err().contains("starts with \"version"));
}

#[test]
fn names_in_an_archive_cannot_be_longer_than_the_file() {
    let numbers = |numbers: &[u64]| Vec::from_iter(numbers.iter().flat_map(|n| n.to_le_bytes()));
    // Two entries of an unknown type, each named by the file's first `len + n` bytes.
    let archive = |len: u64| {
        let header = [&b"IRPA\0\0\0\0"[..], &numbers(&[88, 0, 0, 2, 88, 128, 0, 0, 0, 0])].concat();
        let entry =
            |n| [numbers(&[64]), vec![9; 4], numbers(&[0, 0, len + n, 0, 0, 0]), vec![0; 4]];
        [header, entry(0).concat(), entry(1).concat()].concat()
    };
    assert_eq!(index(&archive(4)).unwrap().len(), 2);
    assert!(index(&archive(200)).unwrap_err().ends_with("their names overlap"));
}

#[test]
fn what_is_written_reads_back_aligned_in_every_type() {
    let tensors = ElementType::real().map(|ty| {
        let elements = (1..4).map(|n| Literal::from_int(ty, -n));
        (ty.to_string(), Tensor::from_literals(ty, &[3], elements).unwrap())
    });
    let (tensors, mut file) = (Vec::from_iter(tensors), Vec::new());
    write(&tensors, &mut file).unwrap();
    let file = Bytes::new(file);
    for (name, tensor) in tensors {
        let ty = tensor.element_type();
        let found = read(&file).unwrap()[&name].tensor(ty, &[None]).unwrap();
        assert_eq!((found.bytes().as_ptr().addr() - file.as_ptr().addr()) % ty.bytes(), 0);
        assert_eq!(found, tensor);
    }
}
