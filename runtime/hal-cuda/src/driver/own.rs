//! The driver's own kernels. With copies, fills and clock readings as kernels too, every command
//! buffer is one chain of launches, which a graph replays with the least gap between them.

use std::sync::Arc;

use eyrie_hal::{Access, Pattern, Result, Runs};

use super::context::Stream;
use super::kernels::Lazy;
use super::launch::Launches;
use crate::PtxKernel;

const THREADS: usize = 256;
/// Enough to fill any GPU. Each thread then takes several units in turn.
const MOST_BLOCKS: usize = 4096;

#[derive(Clone, Copy)]
enum Own {
    CopyBytes,
    CopyWords,
    CopyVectors,
    FillBytes,
    FillWords,
    ReadClock,
}

impl Own {
    const ALL: [Self; 6] = [
        Self::CopyBytes,
        Self::CopyWords,
        Self::CopyVectors,
        Self::FillBytes,
        Self::FillWords,
        Self::ReadClock,
    ];

    /// The first parameter counts the units, and `work` is done for the unit `%n`.
    fn source(self) -> PtxKernel {
        // Of: units, source, target, units in a run, and the two strides.
        let copy = |bytes: usize, ty: &str, value: &str| {
            format!(
                "div.u64 %a, %n, %p3; rem.u64 %b, %n, %p3; mul.lo.u64 %b, %b, {bytes};
                mad.lo.u64 %c, %a, %p4, %b; add.u64 %c, %c, %p1; ld.global.{ty} {value}, [%c];
                mad.lo.u64 %c, %a, %p5, %b; add.u64 %c, %c, %p2; st.global.{ty} [%c], {value};"
            )
        };
        // Of: units, target, and eight bytes of the pattern.
        let fill = |bytes: usize| {
            format!(
                "mul.lo.u64 %a, %n, {bytes}; add.u64 %c, %a, %p1; and.b64 %a, %a, 7;
                cvt.u32.u64 %w0, %a; shl.b32 %w0, %w0, 3; shr.u64 %a, %p2, %w0;
                st.global.u{} [%c], %a;",
                8 * bytes
            )
        };
        let (name, parameters, work) = match self {
            Self::CopyBytes => ("copy_bytes", 6, copy(1, "u8", "%w0")),
            Self::CopyWords => ("copy_words", 6, copy(4, "u32", "%w0")),
            Self::CopyVectors => ("copy_vectors", 6, copy(16, "v4.u32", "{%w0, %w1, %w2, %w3}")),
            Self::FillBytes => ("fill_bytes", 3, fill(1)),
            Self::FillWords => ("fill_words", 3, fill(4)),
            Self::ReadClock => {
                ("read_clock", 2, "mov.u64 %a, %globaltimer; st.global.u64 [%p1], %a;".into())
            }
        };
        let declared =
            Vec::from_iter((0..parameters).map(|n| format!(".param .u64 p{n}"))).join(", ");
        let loads =
            String::from_iter((0..parameters).map(|n| format!("ld.param.u64 %p{n}, [p{n}];\n")));
        let (start, end) = (PtxKernel::START, PtxKernel::END);
        let ptx = format!(
            ".version 7.0\n.target sm_80\n.address_size 64
            .visible .entry kernel({declared}) {{
                .reg .u64 %p<6>, %n, %step, %a, %b, %c; .reg .u32 %w<4>; .reg .pred %done;
                {loads}
                {start}
                mov.u32 %w0, %ctaid.x; mov.u32 %w1, %tid.x; mov.u32 %w2, %nctaid.x;
                mad.lo.u32 %w0, %w0, {THREADS}, %w1; cvt.u64.u32 %n, %w0;
                mul.wide.u32 %step, %w2, {THREADS};
            next:
                setp.ge.u64 %done, %n, %p0; @%done bra done;
                {work}
                add.u64 %n, %n, %step; bra next;
            done:
                {end}
                ret;
            }}"
        );
        let (element_bytes, narrow_constants) = (Vec::new(), Vec::new());
        let threads = THREADS as u32;
        PtxKernel {
            name: name.into(),
            ptx,
            threads,
            shared_bytes: 0,
            element_bytes,
            narrow_constants,
        }
    }
}

/// The sources of the driver's own kernels, for tests to assemble.
pub fn own_kernels() -> Vec<PtxKernel> {
    Own::ALL.map(Own::source).into()
}

pub struct OwnKernels {
    stream: Arc<Stream>,
    kernels: [Lazy; Own::ALL.len()],
}

impl OwnKernels {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self { stream, kernels: Own::ALL.map(|own| Lazy::new(own.source())) }
    }

    pub fn copy(
        &self,
        launches: &mut Launches,
        source: u64,
        target: u64,
        runs: Runs,
    ) -> Result<()> {
        let [len, from, to] = [runs.len, runs.strides[0], runs.strides[1]].map(|n| n as u64);
        let (own, unit) = match (source | target | len | from | to).trailing_zeros() {
            4.. => (Own::CopyVectors, 16),
            2.. => (Own::CopyWords, 4),
            _ => (Own::CopyBytes, 1),
        };
        let each = runs.len / unit;
        self.launch(launches, own, runs.count * each, &[source, target, each as u64, from, to])
    }

    pub fn fill(
        &self,
        launches: &mut Launches,
        target: u64,
        len: usize,
        pattern: Pattern,
    ) -> Result<()> {
        let is_words = (target | len as u64).is_multiple_of(4);
        let (own, units) = if is_words { (Own::FillWords, len / 4) } else { (Own::FillBytes, len) };
        self.launch(launches, own, units, &[target, u64::from_le_bytes(pattern.repeated())])
    }

    /// Stores the GPU's time, in nanoseconds, after what comes before and before what comes after.
    pub fn read_clock(&self, launches: &mut Launches, target: u64) -> Result<()> {
        launches.hazards.touch(0, usize::MAX, Access::ReadWrite);
        self.launch(launches, Own::ReadClock, 1, &[target])
    }

    fn launch(&self, launches: &mut Launches, own: Own, units: usize, rest: &[u64]) -> Result<()> {
        let kernel = self.kernels[own as usize].get(&self.stream)?;
        let blocks = units.div_ceil(THREADS).min(MOST_BLOCKS) as u32;
        launches.push(
            kernel,
            [blocks, 1, 1],
            [units as u64].into_iter().chain(rest.iter().copied()),
        );
        Ok(())
    }
}
