//! The self-checking files in `tests/checks`.

macro_rules! files {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            crate::harness::passes(include_str!(concat!("../checks/", stringify!($name), ".mlir")));
        })*

        /// The text of each file.
        pub const ALL: &[&str] = &[$(include_str!(concat!("../checks/", stringify!($name), ".mlir"))),*];
    };
}

files! {
    chlo elementwise functions matrices random tosa tosa_older

    calls

    constants

    hlo_control

    hlo_movement

    hlo_reductions
    globals

    arith jumps linalg linalg_ext tensor

    quantized
}

#[test]
fn every_file_is_listed() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checks");
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), ALL.len());
}
