//! The kernels that the HAL's suite asks for.

use eyrie_hal::{Device, Executable, Result};
use eyrie_hal_wgpu::{Code, Constant, Entry, FORMAT, Program};
use eyrie_types::Bytes;
use wgpu::naga;

const ADD: &str = "
    @group(0) @binding(0) var<storage, read> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32>;
    @group(0) @binding(2) var<uniform> constants: vec4<u32>;
    fn work(i: u32, id: vec3<u32>, count: vec3<u32>) {
        output[i] = input[i] + constants[0];
    }";

const GRID: &str = "
    @group(0) @binding(0) var<storage, read_write> output: array<u32>;
    fn work(i: u32, id: vec3<u32>, count: vec3<u32>) {
        for (var n = 0u; n < 3; n++) {
            output[6 * i + n] += id[n];
            output[6 * i + 3 + n] += count[n];
        }
    }";

const MAIN: &str = "
    @compute @workgroup_size(1)
    fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) count: vec3<u32>) {
        work(id.x + count.x * (id.y + count.y * id.z), id, count);
    }";

fn entry(name: &str, text: &str, bindings: u32, constants: u32) -> Entry {
    let module = naga::front::wgsl::parse_str(&[text, MAIN].concat()).unwrap();
    let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
    let (info, options) = (validator.validate(&module).unwrap(), Default::default());
    let words = naga::back::spv::write_vec(&module, &info, &options, None).unwrap();
    Entry {
        name: name.to_owned(),
        forms: vec![Code { words, needs: Vec::new(), subgroup: 1, shared_bytes: 0 }],
        bindings,
        has_scratch: false,
        counts_trips: false,
        constants: (0..constants).map(|index| Constant { index, is_wide: false }).collect(),
        invocations: 1,
    }
}

pub fn program() -> Program {
    Program { entries: vec![entry("add", ADD, 2, 1), entry("grid", GRID, 1, 0)] }
}

pub fn load(device: &dyn Device, program: &Program) -> Result<Executable> {
    device.load(FORMAT, &Bytes::new(program.to_bytes()))
}
