//! Gathers the Rust toolchain's libLLVM and its licence in `$OUT_DIR/llvm`, for maturin to put in
//! the wheel.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Together, LLVM's licence.
const LICENCES: [&str; 3] = ["Apache-2.0.txt", "LLVM-exception.txt", "NCSA.txt"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = Path::new(&env::var_os("OUT_DIR").ok_or("no OUT_DIR")?).join("llvm");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let sysroot = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout;
    let sysroot = PathBuf::from(String::from_utf8(sysroot)?.trim());

    let is_native = env::var("HOST")? == env::var("TARGET")?;
    let licences = LICENCES.map(|name| sysroot.join("share/doc/rust/licenses").join(name));
    let may_ship = is_native && licences.iter().all(|licence| licence.is_file());
    let Some(library) = library_in(&sysroot.join("lib")).filter(|_| may_ship) else {
        println!("cargo::warning=this toolchain has no libLLVM with a licence to put in the wheel");
        return Ok(fs::write(folder.join("README"), "This build looks for the system's LLVM.\n")?);
    };
    for file in licences.iter().chain([&library]) {
        let copy = folder.join(file.file_name().ok_or("no name")?);
        fs::hard_link(file, &copy).or_else(|_| fs::copy(file, &copy).map(drop))?;
    }
    let notice = "libLLVM is the LLVM Project's (https://llvm.org), as the Rust project builds it.\n\
                  Its licence is Apache-2.0 WITH LLVM-exception, and NCSA for its older parts.\n";
    Ok(fs::write(folder.join("README"), notice)?)
}

/// The largest, since the other is a linker script that names it.
fn library_in(folder: &Path) -> Option<PathBuf> {
    let files = fs::read_dir(folder).ok()?.flatten();
    let named = files.filter(|file| file.file_name().as_encoded_bytes().starts_with(b"libLLVM"));
    named.max_by_key(|file| file.metadata().map_or(0, |data| data.len())).map(|file| file.path())
}
