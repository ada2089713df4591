//! The CPU that code is made for.

use eyrie_graph::ScalarOp;
use eyrie_hal_cpu::{HOST_ARCHITECTURE, host_features};

use crate::{Error, Result};

/// With these, every operation of a kernel is done inline, and LLVM calls no library.
const X86_REQUIRED: &[&str] = &["avx2", "fma", "f16c"];
const X86_V3: &[&str] = &["avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "popcnt"];
const X86_V4: &[&str] = &["avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"];
const X86_DOT_PRODUCTS: &[&str] = &["avxvnni", "avx512vnni", "avx512bf16"];

/// The CPU that code is made for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    /// An LLVM triple whose objects are ELF.
    pub triple: String,
    /// The CPU that instructions are chosen and ordered for. It enables no feature.
    pub cpu: String,
    /// Every feature that the code may use, as LLVM spells it.
    pub features: Vec<String>,
}

impl Machine {
    /// Stands for the CPU that the compiler runs on.
    pub const HOST_CPU: &str = "native";

    /// This machine, with those of its features that kernels have a use for.
    pub fn host() -> Self {
        let mut features = [X86_V3, X86_V4, X86_DOT_PRODUCTS].concat();
        features.retain(|feature| host_features().contains(feature));
        Self::new(HOST_ARCHITECTURE, Self::HOST_CPU, &features)
    }

    /// Any CPU with AVX2.
    pub fn x86_64_v3() -> Self {
        Self::new("x86_64", "x86-64-v3", X86_V3)
    }

    /// Any CPU with AVX-512.
    pub fn x86_64_v4() -> Self {
        Self::new("x86_64", "x86-64-v4", &[X86_V3, X86_V4].concat())
    }

    /// An NVIDIA GPU such as `sm_80`. Every later one can run its code.
    pub(crate) fn cuda(capability: u32) -> Self {
        let (triple, features) = ("nvptx64-nvidia-cuda".to_owned(), vec!["ptx78".to_owned()]);
        Self { triple, cpu: format!("sm_{capability}"), features }
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.architecture() == "nvptx64"
    }

    /// `host`, `x86-64-v3` or `x86-64-v4`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "host" => Some(Self::host()),
            "x86-64-v3" => Some(Self::x86_64_v3()),
            "x86-64-v4" => Some(Self::x86_64_v4()),
            _ => None,
        }
    }

    /// The first part of the triple.
    pub fn architecture(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    /// Whether the code may use `feature`.
    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|name| name == feature)
    }

    /// The width of a vector register.
    pub fn vector_bits(&self) -> usize {
        if self.has("avx512f") { 512 } else { 256 }
    }

    /// The dot products that have an instruction for a whole vector register. A kernel may
    /// hold no other, but for `DotPairs`.
    pub fn dots(&self) -> &'static [ScalarOp] {
        let quads = self.has(if self.vector_bits() == 512 { "avx512vnni" } else { "avxvnni" });
        match (quads, self.has("avx512bf16")) {
            (true, true) => &[ScalarOp::DotQuads, ScalarOp::DotBf16],
            (true, false) => &[ScalarOp::DotQuads],
            (false, true) => &[ScalarOp::DotBf16],
            (false, false) => &[],
        }
    }

    /// Whether native code can be made for this machine.
    pub fn check(&self) -> Result<()> {
        let missing: Vec<_> = X86_REQUIRED.iter().copied().filter(|name| !self.has(name)).collect();
        let reason = match self.architecture() {
            "x86_64" if missing.is_empty() => return Ok(()),
            "x86_64" => format!("native code needs a CPU with {}", missing.join(", ")),
            other => format!("native code is for x86_64, and this target is {other}"),
        };
        Err(Error::Unsupported(reason))
    }

    /// The features as LLVM takes them.
    pub(crate) fn feature_list(&self) -> String {
        self.features.iter().map(|name| format!("+{name}")).collect::<Vec<_>>().join(",")
    }

    fn new(architecture: &str, cpu: &str, features: &[&str]) -> Self {
        Self {
            triple: format!("{architecture}-unknown-none-elf"),
            cpu: cpu.to_owned(),
            features: features.iter().map(|&name| name.to_owned()).collect(),
        }
    }
}
