//! What the host's CPU can do, in LLVM's words.

use std::sync::LazyLock;

/// The host's architecture, as an LLVM triple starts.
pub const HOST_ARCHITECTURE: &str = std::env::consts::ARCH;

/// The features that both this CPU and its operating system support, as LLVM spells them.
pub fn host_features() -> &'static [&'static str] {
    static FEATURES: LazyLock<Vec<&str>> = LazyLock::new(detect);
    &FEATURES
}

/// Lists the features that `$probe` finds. One that Rust names differently is `"llvm" = "rust"`.
#[allow(unused_macros, reason = "not every architecture has a probe")]
macro_rules! detected {
    ($probe:ident: [$($same:tt)*] $($llvm:tt = $rust:tt)*) => {
        [$(($same, std::arch::$probe!($same)),)* $(($llvm, std::arch::$probe!($rust)),)*]
            .into_iter()
            .filter_map(|(name, is_present)| is_present.then_some(name))
            .collect()
    };
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Vec<&'static str> {
    detected!(is_x86_feature_detected:
        ["sse" "sse2" "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "lzcnt" "movbe" "xsave" "fxsr" "adx"
        "avx" "avx2" "fma" "f16c" "bmi2" "gfni"
        "avxvnni" "avxvnniint8" "avxvnniint16" "avxifma" "avxneconvert"
        "avx512f" "avx512cd" "avx512vl" "avx512bw" "avx512dq" "avx512vnni" "avx512bf16"
        "avx512fp16" "avx512ifma" "avx512vbmi" "avx512vbmi2" "avx512bitalg" "avx512vpopcntdq"]
        "bmi" = "bmi1" "cx16" = "cmpxchg16b" "crc32" = "sse4.2" "evex512" = "avx512f"
    )
}

#[cfg(target_arch = "aarch64")]
fn detect() -> Vec<&'static str> {
    detected!(is_aarch64_feature_detected:
        ["neon" "dotprod" "i8mm" "bf16" "rdm" "lse" "crc" "sve" "sve2"]
        "fp-armv8" = "fp" "fullfp16" = "fp16" "fp16fml" = "fhm"
    )
}

/// Linux has a bit for each extension of one letter.
#[cfg(all(target_arch = "riscv64", target_os = "linux"))]
#[allow(unsafe_code)]
fn detect() -> Vec<&'static str> {
    // SAFETY: the call only reads what the kernel gave the process.
    let letters = unsafe { libc::getauxval(libc::AT_HWCAP) };
    let is_present = |name: &&str| letters >> (name.as_bytes()[0] - b'a') & 1 == 1;
    ["m", "a", "f", "d", "c", "v"].into_iter().filter(is_present).collect()
}

#[cfg(not(any(
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "riscv64", target_os = "linux")
)))]
fn detect() -> Vec<&'static str> {
    Vec::new()
}
