//! The CPU that code is made for.

use eyrie_graph::ScalarOp;
use eyrie_hal_cpu::{HOST_ARCHITECTURE, host_features};

use crate::{Error, Result};

/// With these, every operation of a kernel is done inline, and LLVM calls no library.
const X86_REQUIRED: &[&str] = &["avx2", "fma", "f16c"];
const X86_V3: &[&str] = &["avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "popcnt"];
const X86_V4: &[&str] = &["avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"];
const X86_DOT_PRODUCTS: &[&str] = &["avxvnni", "avx512vnni", "avx512bf16"];
const ARM_REQUIRED: &[&str] = &["fp-armv8", "neon"];
/// Every CPU that has one has those before it.
const ARM_DOT_PRODUCTS: &[&str] = &["dotprod", "i8mm"];
/// `v` promises registers of at least 128 bits, and the code assumes no more.
const RISCV_REQUIRED: &[&str] = &["m", "f", "d", "c", "v"];
/// For RISC-V and CUDA, older versions call the C library to round a float, and lack instructions.
const OLDEST_FOR_OTHERS: u32 = 19;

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
        let mut features =
            [X86_V3, X86_V4, X86_DOT_PRODUCTS, ARM_REQUIRED, ARM_DOT_PRODUCTS, RISCV_REQUIRED]
                .concat();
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

    /// Any 64-bit Arm CPU, then any with `dotprod`, then any with `i8mm` too.
    pub fn aarch64() -> [Self; 3] {
        [0, 1, 2].map(|count| {
            Self::new("aarch64", "generic", &[ARM_REQUIRED, &ARM_DOT_PRODUCTS[..count]].concat())
        })
    }

    /// Any 64-bit RISC-V CPU with version 1.0 of the vector extension.
    pub fn riscv64() -> Self {
        Self::new("riscv64", "generic-rv64", RISCV_REQUIRED)
    }

    /// An NVIDIA GPU such as `sm_80`. Every later one can run its code.
    pub(crate) fn cuda(capability: u32) -> Self {
        let (triple, features) = ("nvptx64-nvidia-cuda".to_owned(), vec!["ptx78".to_owned()]);
        Self { triple, cpu: format!("sm_{capability}"), features }
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.architecture() == "nvptx64"
    }

    pub(crate) fn is_x86(&self) -> bool {
        self.architecture() == "x86_64"
    }

    pub(crate) fn is_arm(&self) -> bool {
        self.architecture() == "aarch64"
    }

    pub(crate) fn is_riscv(&self) -> bool {
        self.architecture() == "riscv64"
    }

    /// The first part of the triple.
    pub fn architecture(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    /// Whether the code may use `feature`.
    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|name| name == feature)
    }

    /// The width of a vector register, or the least that it may have.
    pub fn vector_bits(&self) -> usize {
        match self.is_x86() {
            true if self.has("avx512f") => 512,
            true => 256,
            false => 128,
        }
    }

    /// The dot products that are quick on a whole vector register. A kernel may
    /// hold no other, but for `DotPairs`.
    pub fn dots(&self) -> &'static [ScalarOp] {
        let quads = self.has(if self.vector_bits() == 512 { "avx512vnni" } else { "avxvnni" });
        match (quads, self.has("avx512bf16")) {
            (true, true) => &[ScalarOp::DotQuads, ScalarOp::DotBf16],
            (true, false) => &[ScalarOp::DotQuads],
            (false, true) => &[ScalarOp::DotBf16],
            _ if self.is_arm() => &[ScalarOp::DotSignedQuads],
            _ => &[],
        }
    }

    /// Whether native code can be made for this machine, with the libLLVM that there is.
    pub fn check(&self) -> Result<()> {
        let refuse = |reason| Err(Error::Unsupported(reason));
        let required = match self.architecture() {
            "x86_64" => X86_REQUIRED,
            "aarch64" => ARM_REQUIRED,
            "riscv64" => RISCV_REQUIRED,
            other => {
                return refuse(format!(
                    "native code is for x86_64, aarch64 or riscv64, not {other}"
                ));
            }
        };
        let missing: Vec<_> = required.iter().copied().filter(|name| !self.has(name)).collect();
        if !missing.is_empty() {
            return refuse(format!("native code needs a CPU with {}", missing.join(", ")));
        }
        self.check_version()
    }

    pub(crate) fn check_version(&self) -> Result<()> {
        let (version, name) =
            (crate::version()?, if self.is_gpu() { "cuda" } else { self.architecture() });
        if (self.is_riscv() || self.is_gpu()) && version < OLDEST_FOR_OTHERS {
            return Err(Error::Unsupported(format!(
                "{name} needs LLVM {OLDEST_FOR_OTHERS} or later, and the one in use is {version}; \
                 set EYRIE_LLVM to a newer one"
            )));
        }
        Ok(())
    }

    /// What a function has to state so that LLVM compiles it for this CPU.
    pub(crate) fn attributes(&self) -> String {
        const PROBES: &str = r#""probe-stack"="inline-asm""#;
        let (features, bits, cpu) = (self.feature_list(), self.vector_bits(), &self.cpu);
        let (baseline, features, more) = match self.architecture() {
            // macOS and Windows keep that register for themselves.
            "aarch64" => ("generic", features + ",+reserve-x18", PROBES.to_owned()),
            // In LLVM 22, a probe overwrites registers that are in use.
            "riscv64" => ("generic-rv64", features, String::new()),
            _ => {
                let widths =
                    format!(r#""prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}""#);
                ("x86-64", features, format!("{widths} {PROBES}"))
            }
        };
        format!(
            r#""target-cpu"="{baseline}" "tune-cpu"="{cpu}" "target-features"="{features}" {more}"#
        )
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
