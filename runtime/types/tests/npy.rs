//! `.npy` files in each of the forms that NumPy writes, and damaged ones.
#![cfg(feature = "npy")]

use eyrie_types::{ElementType, Literal, Tensor, TensorExt, npy};

fn file(version: u8, descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    let length = &header.len().to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    [npy::MAGIC, &[version, 0], length, header.as_bytes(), data].concat()
}

fn read(bytes: &[u8]) -> Result<Tensor, String> {
    npy::read(&mut &*bytes).map_err(|error| error.to_string())
}

#[test]
fn every_version_is_read() {
    for version in 1..=3 {
        let bytes = file(version, "'<i2'", "False", "(2,)", &[1, 2, 0xFF, 0xFF]);
        assert_eq!(read(&bytes).unwrap(), Tensor::from_slice(&[2], &[0x201_i16, -1]).unwrap());
    }
}

#[test]
fn big_endian_fortran_order_becomes_little_endian_row_major() {
    // Element [i, j, k] is 100i + 10j + k, and i varies fastest.
    let stored = [0, 100, 10, 110, 20, 120, 1, 101, 11, 111, 21, 121].map(i32::to_be_bytes);
    let tensor = read(&file(1, "'>i4'", "True", "(2, 3, 2)", stored.as_flattened())).unwrap();
    let expected = [0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121];
    assert_eq!(tensor, Tensor::from_slice(&[2, 3, 2], &expected).unwrap());
}

#[test]
fn any_byte_but_zero_is_true() {
    let tensor = read(&file(1, "'|b1'", "False", "(3,)", &[0, 1, 255])).unwrap();
    assert_eq!(tensor.as_slice::<bool>().unwrap(), [false, true, true]);
}

#[test]
fn appended_arrays_of_every_type_read_back_in_order() {
    let mut tensors = Vec::new();
    for &element in ElementType::ALL.iter().filter(|&&element| npy::supports(element)) {
        for shape in [&[][..], &[3], &[2, 0], &[2, 1, 3]] {
            let count = Tensor::byte_len(element, shape).unwrap() / element.part().bytes();
            let values = (0..count as i128).map(|n| Literal::from_int(element.part(), n - 2));
            tensors.push(Tensor::from_literals(element, shape, values).unwrap());
        }
    }
    let mut bytes = Vec::new();
    tensors.iter().for_each(|tensor| npy::write(tensor, &mut bytes).unwrap());
    let mut rest = &bytes[..];
    tensors.iter().for_each(|tensor| assert_eq!(&npy::read(&mut rest).unwrap(), tensor));
    assert!(rest.is_empty());
}

#[test]
fn every_truncation_is_refused() {
    let bytes = file(2, "'<f4'", "False", "(2,)", &[0; 8]);
    for length in npy::MAGIC.len()..bytes.len() {
        assert!(read(&bytes[..length]).unwrap_err().contains("truncated"), "{length}");
    }
}

#[test]
fn what_cannot_be_a_tensor_is_refused_with_the_cause() {
    let nested = "[".repeat(4000);
    for (descr, shape, cause) in [
        ("'<U3'", "(1,)", "'<U3'"),
        ("'|O'", "(1,)", "'|O'"),
        ("'<c32'", "(1,)", "'<c32'"),
        ("[('a', '<f4')]", "(1,)", "records"),
        (&nested, "(1,)", "records"),
        ("'<f4'", "(-1,)", "negative"),
        ("'<f4'", "(1099511627776,)", "truncated"),
        ("'<f4'", "(1099511627776, 1099511627776)", "too large"),
    ] {
        let message = read(&file(1, descr, "False", shape, &[0; 16])).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
