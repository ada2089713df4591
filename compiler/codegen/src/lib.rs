//! Turns each dispatch into a kernel and a launch of it: the `executables` phase.
//!
//! A dispatch is [planned](plan) (loop order, tile sizes, where values live), its outer axes are
//! [distributed](distribute), and each stage of a [workgroup] is emitted as a vectorised
//! [loop nest](nest) or as a register-tiled [contraction]. Scatter, scan and sort have
//! [kernels of their own](ordered). A [GPU](gpu) has other strategies for the same plan.
//!
//! Internal to eyrie.

mod contraction;
mod distribute;
mod emit;
mod estimate;
mod gpu;
mod likeness;
mod name;
mod nest;
mod ordered;
mod plan;
mod target;
mod work;
mod workgroup;

use std::collections::{HashMap, HashSet};
use std::fmt;

use eyrie_graph::{Function, Launch, Op, OpKind, Size, Values};
use eyrie_kernel::Kernel;
pub use gpu::Gpu;
pub use plan::Choices;
pub use target::Target;

use crate::likeness::Likeness;
use crate::plan::Plan;

/// The kernels of a module. Equal dispatches, such as those of identical layers, share one.
#[derive(Default)]
pub struct Executable {
    /// Each kernel's entry number, and a name for people to read.
    kernels: HashMap<Kernel, (usize, String)>,
}

impl Executable {
    /// Replaces each dispatch of `function` by a launch of a kernel in this executable.
    pub fn add(&mut self, function: &mut Function, target: &Target) {
        let Function { values, body, .. } = function;
        let mut launched = HashMap::new();
        body.for_each_block(&mut |block| {
            let mut checked = HashSet::new();
            for mut op in std::mem::take(&mut block.ops) {
                let checks = target.gpu.iter().flat_map(|_| gpu::reach::checks(&op, values));
                for check in checks.filter(|check| checked.insert(check.clone())) {
                    let (kind, source) = (OpKind::Check(check), op.source.clone());
                    block.ops.push(Op { kind, results: Vec::new(), source });
                }
                let launch = match &op.kind {
                    OpKind::Dispatch(dispatch) => {
                        let (likeness, own) = Likeness::of(dispatch, &op.results, values);
                        let first = || (self.launch(&op, values, target), own.clone());
                        let (launch, tensors) = launched.entry(likeness).or_insert_with(first);
                        let renamed: HashMap<_, _> = tensors.iter().copied().zip(own).collect();
                        launch.clone().map(|mut launch| {
                            launch.set_inputs(launch.inputs.iter().map(|it| renamed[it]).collect());
                            launch
                        })
                    }
                    _ => self.launch(&op, values, target),
                };
                if let Some(launch) = launch {
                    op.kind = OpKind::Launch(launch);
                }
                block.ops.push(op);
            }
        });
    }

    fn launch(&mut self, op: &Op, values: &Values, target: &Target) -> Option<Launch> {
        let only = |emitted| vec![(Size::ZERO, emitted)];
        let (variants, extents) = match &op.kind {
            OpKind::Dispatch(dispatch) => {
                let plan = Plan::new(dispatch, &op.results, values, target);
                let variants = match &target.gpu {
                    Some(gpu) => gpu::emit(&plan, values, gpu),
                    None => only(workgroup::emit(&plan, values, target)),
                };
                (variants, name::largest_nest(&plan))
            }
            OpKind::Ordered(ordered) => {
                let emitted = match &target.gpu {
                    Some(gpu) => gpu::ordered::emit(op, ordered, values, gpu),
                    None => ordered::emit(op, ordered, values, target),
                };
                (only(emitted), values[op.results[0]].shape.clone())
            }
            _ => return None,
        };
        let entered = variants.into_iter().map(|(condition, (mut kernel, launch))| {
            kernel.remove_dead_code();
            let next = self.kernels.len();
            let named = || (next, name::kernel_name(next, &op.source, &extents));
            (
                condition,
                Launch { entry: self.kernels.entry(kernel).or_insert_with(named).0, ..launch },
            )
        });
        // Each runs where its condition holds and no earlier one's does. The last has none.
        let launch =
            Vec::from_iter(entered).into_iter().rfold(None, |rest, (condition, launch)| {
                Some(Launch { otherwise: rest.map(|rest| Box::new((condition, rest))), ..launch })
            });
        Some(Launch { work: work::of(op, values), ..launch? })
    }

    /// The kernels with their names, in order of entry number.
    pub fn kernels(&self) -> Vec<(&str, &Kernel)> {
        let mut kernels: Vec<_> = self.kernels.iter().collect();
        kernels.sort_by_key(|(_, (entry, _))| *entry);
        kernels.into_iter().map(|(kernel, (_, name))| (name.as_str(), kernel)).collect()
    }
}

impl fmt::Display for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kernels().into_iter().try_for_each(|(name, kernel)| writeln!(f, "// {name}\n{kernel}"))
    }
}
