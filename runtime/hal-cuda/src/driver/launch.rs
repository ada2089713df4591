//! Chains of launches. A chain that comes again is replayed as a CUDA graph, in which only the
//! launches whose arguments have changed are set anew.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::driver::sys;
use eyrie_hal::Result;

use super::context::{Handle, Stream, check};
use super::hazards::Hazards;
use super::kernels::Kernel;

/// A shorter chain is launched as fast without a graph.
const SHORTEST_GRAPH: usize = 3;
/// The chains that are remembered.
const MOST_CHAINS: usize = 64;
/// An edge that its first kernel crosses by `griddepcontrol.launch_dependents`, and not by ending.
const EARLY_START: sys::CUgraphEdgeData =
    sys::CUgraphEdgeData { from_port: 1, to_port: 0, type_: 1, reserved: [0; 5] };

/// Kernels with their arguments, each to run after the one before.
#[derive(Default)]
pub struct Launches {
    launches: Vec<Launch>,
    arguments: Vec<u64>,
    /// To be told what the next launch touches.
    pub hazards: Hazards,
}

struct Launch {
    kernel: Arc<Kernel>,
    grid: [u32; 3],
    arguments: Range<usize>,
}

impl Launches {
    pub fn push(
        &mut self,
        kernel: &Arc<Kernel>,
        grid: [u32; 3],
        arguments: impl Iterator<Item = u64>,
    ) {
        let first = self.arguments.len();
        let depends = self.hazards.must_wait();
        self.arguments.extend(kernel.may_overlap.then_some(u64::from(depends)));
        self.arguments.extend(arguments);
        let arguments = first..self.arguments.len();
        self.launches.push(Launch { kernel: kernel.clone(), grid, arguments });
    }

    fn has_the_kernels_of(&self, other: &Self) -> bool {
        self.launches.len() == other.launches.len()
            && self
                .launches
                .iter()
                .zip(&other.launches)
                .all(|(a, b)| Arc::ptr_eq(&a.kernel, &b.kernel))
    }

    fn settings(&self, number: usize) -> ([u32; 3], &[u64]) {
        let launch = &self.launches[number];
        (launch.grid, &self.arguments[launch.arguments.clone()])
    }

    /// Gives `call` a launch in the library's terms. Its pointers last for the call.
    fn describe<T>(
        &self,
        number: usize,
        call: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> T,
    ) -> T {
        let (kernel, ([x, y, z], arguments)) =
            (&self.launches[number].kernel, self.settings(number));
        let mut pointers: Vec<*mut c_void> = arguments
            .iter()
            .map(|argument| std::ptr::from_ref(argument).cast_mut().cast())
            .collect();
        call(&sys::CUDA_KERNEL_NODE_PARAMS {
            func: kernel.function.0,
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: kernel.interface.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: kernel.interface.shared_bytes,
            kernelParams: pointers.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        })
    }

    fn launch_each(&self, stream: &Stream) -> Result<()> {
        (0..self.launches.len()).try_for_each(|number| {
            // SAFETY: the arguments are those that the kernel's interface lists.
            let status = self.describe(number, |it| unsafe {
                let (x, y, z, threads) = (it.gridDimX, it.gridDimY, it.gridDimZ, it.blockDimX);
                let (shared, stream) = (it.sharedMemBytes, stream.handle.0);
                sys::cuLaunchKernel(
                    it.func,
                    x,
                    y,
                    z,
                    threads,
                    1,
                    1,
                    shared,
                    stream,
                    it.kernelParams,
                    it.extra,
                )
            });
            check(status, "launch a kernel")
        })
    }
}

/// Queues chains on a stream.
pub struct Launcher {
    stream: Arc<Stream>,
    /// Each chain as it was last launched, the latest last. It has a graph from its second time on.
    chains: Vec<(Option<Graph>, Launches)>,
}

impl Launcher {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self { stream, chains: Vec::new() }
    }

    pub fn launch(&mut self, chain: Launches) -> Result<()> {
        let stream = &self.stream;
        if chain.launches.len() < SHORTEST_GRAPH {
            return stream.context.enter(|| chain.launch_each(stream));
        }
        let known = self.chains.iter().rposition(|(_, old)| old.has_the_kernels_of(&chain));
        let graph = stream.context.enter(|| match known.map(|at| self.chains.remove(at)) {
            None => chain.launch_each(stream).map(|()| None),
            Some((None, _)) => Graph::new(stream, &chain)?.launch().map(Some),
            Some((Some(graph), old)) => graph.update(&old, &chain)?.launch().map(Some),
        })?;
        if self.chains.len() == MOST_CHAINS {
            self.chains.remove(0);
        }
        self.chains.push((graph, chain));
        Ok(())
    }
}

struct Graph {
    stream: Arc<Stream>,
    template: Handle<sys::CUgraph_st>,
    nodes: Vec<Handle<sys::CUgraphNode_st>>,
    executable: Handle<sys::CUgraphExec_st>,
}

impl Graph {
    fn new(stream: &Arc<Stream>, chain: &Launches) -> Result<Self> {
        let (template, executable) = (Handle(null_mut()), Handle(null_mut()));
        let mut graph = Self { stream: stream.clone(), template, nodes: Vec::new(), executable };
        // SAFETY: every handle is written before it is used, and launches are as in `launch_each`.
        unsafe {
            check(sys::cuGraphCreate(&mut graph.template.0, 0), "make a graph")?;
            let template = graph.template.0;
            for (number, launch) in chain.launches.iter().enumerate() {
                let mut node = null_mut();
                let add = |it: &_| sys::cuGraphAddKernelNode_v2(&mut node, template, null(), 0, it);
                check(chain.describe(number, add), "add a kernel to a graph")?;
                if let Some(before) = graph.nodes.last() {
                    let edge = if launch.kernel.may_overlap { &EARLY_START } else { null() };
                    let status =
                        sys::cuGraphAddDependencies_v2(template, &before.0, &node, edge, 1);
                    check(status, "order a graph's kernels")?;
                }
                graph.nodes.push(Handle(node));
            }
            let status = sys::cuGraphInstantiateWithFlags(&mut graph.executable.0, template, 0);
            check(status, "prepare a graph")?;
        }
        Ok(graph)
    }

    /// Launches that are already queued keep their arguments.
    fn update(self, old: &Launches, new: &Launches) -> Result<Self> {
        for number in (0..self.nodes.len()).filter(|&n| old.settings(n) != new.settings(n)) {
            // SAFETY: the node is this graph's, and has that kernel.
            let status = new.describe(number, |it| unsafe {
                sys::cuGraphExecKernelNodeSetParams_v2(self.executable.0, self.nodes[number].0, it)
            });
            check(status, "update a graph")?;
        }
        Ok(self)
    }

    fn launch(self) -> Result<Self> {
        // SAFETY: both handles are alive.
        let status = unsafe { sys::cuGraphLaunch(self.executable.0, self.stream.handle.0) };
        check(status, "launch a graph").map(|()| self)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handles are ours, or null, which the library refuses.
        self.stream.release(|| unsafe {
            sys::cuGraphExecDestroy(self.executable.0);
            sys::cuGraphDestroy(self.template.0)
        });
    }
}
