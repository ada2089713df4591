//! `libeyrie`: the runtime for C. `docs/c.md` is its manual, and `include/eyrie.h` its header.
//!
//! The comments on what is public here become the header's, and so speak C. Every `unsafe` function
//! asks the same of its caller: that each pointer is null or is what the header says.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod call;
mod element;
mod error;
mod module;
mod pointer;
mod session;
mod signature;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn eyrie_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[test]
fn the_header_is_current() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    let (path, mut header) = (folder.join("include/eyrie.h"), Vec::new());
    builder.generate().unwrap().write(&mut header);
    if std::env::var_os("EYRIE_WRITE_HEADER").is_some() {
        std::fs::write(&path, &header).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == header, "run this test with EYRIE_WRITE_HEADER=1");
}
