//! The tests of operations, accesses and control again, on Arm and RISC-V under qemu.

use std::process::{Command, Output};

fn rerun(architecture: &str, filters: &[&str], library: Option<&str>) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(filters).args(["--ignored", "--skip=avx512", "--skip=many_more"]);
    let library = library.map(|name| ("EYRIE_LLVM", std::env::var_os(name).expect("a path")));
    command.env("EYRIE_TEST_DEVICES", architecture).envs(library).output().unwrap()
}

fn assert_passed(output: &Output) {
    let text = [&output.stdout[..], &output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}

const ALL: &[&str] = &["elementwise::", "memory::", "control::"];

#[test]
#[ignore = "needs libLLVM and qemu-user"]
fn kernels_are_right_on_arm() {
    assert_passed(&rerun("aarch64", ALL, None));
}

#[test]
#[ignore = "needs libLLVM and qemu-user"]
fn kernels_are_right_on_riscv() {
    assert_passed(&rerun("riscv64", ALL, None));
}

#[test]
#[ignore = "needs qemu-user, and LLVM 15, whose path is in EYRIE_OTHER_LLVM"]
fn the_oldest_llvm_serves_arm_and_refuses_riscv() {
    let other = Some("EYRIE_OTHER_LLVM");
    assert_passed(&rerun("aarch64", &["scalars_match", "odd_length", "memory::"], other));
    let text = String::from_utf8(rerun("riscv64", &["control::"], other).stdout).unwrap();
    assert!(text.contains("riscv64 needs LLVM 19 or later, and the one in use is 15"), "{text}");
}
