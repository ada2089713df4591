//! What a shader is given, in the slots that [`eyrie_hal_wgpu::Entry`] describes.

use std::collections::{BTreeMap, HashMap};

use eyrie_hal_wgpu::Constant;
use eyrie_kernel::Kernel;
use naga::{BuiltIn, TypeInner, VectorSize};

use crate::memory::{Memory, Unit};
use crate::scalar::{Scalar, Type};
use crate::shader::Shader;
use crate::survey::{Root, Survey};

pub struct Interface<'a> {
    pub memories: BTreeMap<Root, Memory<'a>>,
    pub constants: HashMap<Constant, Scalar<'a>>,
    /// Where a loop that was cut short is reported, if one may be.
    pub alarm: Option<Memory<'a>>,
    pub invocation: Scalar<'a>,
    pub workgroup: [Scalar<'a>; 3],
}

impl<'a> Interface<'a> {
    pub fn new(shader: &'a Shader, kernel: &Kernel, survey: &Survey) -> Self {
        let scratch_slot = kernel.bindings.len() as u32;
        let alarm_slot = scratch_slot + u32::from(survey.has_scratch());
        let constants_slot = alarm_slot + u32::from(survey.counts_trips);
        let memory = |root, unit| match root {
            Root::Binding(n) => {
                Memory::storage(shader, unit, n as u32, kernel.bindings[n].writable)
            }
            Root::Scratch => Memory::storage(shader, unit, scratch_slot, true),
            Root::Shared(array) => {
                let (element, length) = survey.workgroup.shared[array];
                Memory::shared(shader, unit, element.bytes() * length)
            }
        };
        let word = shader.ty(TypeInner::Scalar(Type::U32));
        let node = shader.built_in(BuiltIn::LocalInvocationIndex, word);
        let workgroup = shader.built_in(BuiltIn::WorkGroupId, shader.words(VectorSize::Tri));
        Self {
            memories: survey.units.iter().map(|(&it, &unit)| (it, memory(it, unit))).collect(),
            constants: constants(shader, &survey.constants, constants_slot),
            alarm: (survey.counts_trips)
                .then(|| Memory::storage(shader, Unit::Word, alarm_slot, true)),
            invocation: Scalar { shader, node, ty: Type::U32 }.bitcast(Type::I32),
            workgroup: [0, 1, 2].map(|n| shader.component(workgroup, n).bitcast(Type::I32)),
        }
    }
}

fn constants<'a>(
    shader: &'a Shader,
    constants: &[Constant],
    slot: u32,
) -> HashMap<Constant, Scalar<'a>> {
    let count = constants.iter().map(|constant| constant.words()).sum();
    if count == 0 {
        return HashMap::new();
    }
    let memory = Memory::uniform(shader, slot, count);
    let rows = (0..).step_by(4).flat_map(|word| memory.load_row(shader.literal(Type::U32, word)));
    let mut words = rows.take(count);
    let read = |&constant: &Constant| {
        let own = Vec::from_iter(words.by_ref().take(constant.words()));
        (constant, Scalar::from_words(&own, if constant.is_wide { Type::I64 } else { Type::I32 }))
    };
    constants.iter().map(read).collect()
}
