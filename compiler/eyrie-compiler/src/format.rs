//! Tells MLIR text from ONNX, and both from files that people mistake for a model.

/// How much of a file is looked at.
pub(crate) const TELLING_BYTES: usize = 1 << 12;

/// Where a format's mark is, the mark, and what to say.
const MARKS: &[(usize, &[u8], &str)] = &[
    (0, b"version https://git-lfs", "a Git LFS pointer, not the model itself; run `git lfs pull`"),
    // IREE writes a module as a zip archive, or as the FlatBuffer alone, with or without its length.
    (30, b"module.fb", IREE),
    (4, b"IREE", IREE),
    (8, b"IREE", IREE),
    (
        0,
        b"PK\x03\x04",
        "a zip archive, such as a PyTorch or Keras checkpoint; unpack it, or export the model to ONNX",
    ),
    (0, b"\x1f\x8b", "compressed with gzip; unpack it first"),
    (0, b"\x80\x02", PICKLE),
    (0, b"\x80\x04", PICKLE),
    (0, b"\x80\x05", PICKLE),
    (0, b"\x89HDF", "an HDF5 file, such as a Keras model; export the model to ONNX"),
    (4, b"TFL3", "a TensorFlow Lite model; convert it to ONNX"),
    (4, b"ORTM", "in ONNX Runtime's own format; use the .onnx file that it was made from"),
    (0, b"ML\xefR", "MLIR bytecode; print it as text, which eyrie compiles"),
    (0, b"GGUF", "a GGUF file, which holds weights but no graph; use an ONNX export of the model"),
    (
        5,
        b"\0\0\0{\"",
        "a safetensors file, which holds weights but no graph; use an ONNX export of the model",
    ),
    (0, b"\xff\xfe", UTF_16),
    (0, b"\xfe\xff", UTF_16),
    (0, b"\x93NUMPY", "a NumPy array, not a model"),
];

const IREE: &str = "a module that IREE compiled; give eyrie the ONNX or MLIR that it was made from";
const UTF_16: &str = "text in UTF-16; save it as UTF-8";
const PICKLE: &str = "a Python pickle, such as a PyTorch checkpoint; export the model to ONNX";

/// What `bytes` are, as the rest of "the file is …", if they are plainly not a model.
pub(crate) fn foreign(bytes: &[u8]) -> Option<&'static str> {
    let has = |at: usize, mark: &[u8]| bytes.get(at..).is_some_and(|rest| rest.starts_with(mark));
    if let Some((.., advice)) = MARKS.iter().find(|(at, mark, _)| has(*at, mark)) {
        return Some(advice);
    }
    if bytes.starts_with(eyrie_runtime::internal::MAGIC) {
        return Some("a compiled module, not a model");
    }
    let start = &bytes[..bytes.len().min(TELLING_BYTES)];
    let contains = |word: &[u8]| start.windows(word.len()).any(|w| w.eq_ignore_ascii_case(word));
    match bytes {
        [] => Some("empty"),
        _ if !is_text(start) || is_mlir(start) => None,
        _ if contains(b"<html") || contains(b"<!doctype html") => {
            Some("a web page, not a model; download the raw file that the page shows")
        }
        _ => Some("text, but not MLIR, and not a model in ONNX's binary format"),
    }
}

/// Whether `bytes` start as MLIR text does: with comments, an alias or an operation.
pub(crate) fn is_mlir(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(TELLING_BYTES)];
    let text = String::from_utf8_lossy(start);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let word = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c)).next();
    let is_operation =
        word.is_some_and(|word| word == "module" || word.trim_matches('.').contains('.'));
    let is_marked = ["//", "#", "!", "%", "\"", "{-#"].iter().any(|mark| text.starts_with(mark));
    is_text(start) && (is_operation || is_marked)
}

/// Every ONNX model has a version, whose tag is a control character, near its start.
fn is_text(start: &[u8]) -> bool {
    start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}
