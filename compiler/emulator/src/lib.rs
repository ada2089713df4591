//! Runs another CPU's kernels under `qemu-user`, as an executable of this CPU's device. It needs no
//! cross compiler. Each buffer ends where the guest has no memory, so an access past it is a fault.
//!
//! Internal to eyrie.

mod server;

use std::ops::Range;
use std::sync::Mutex;

use eyrie_hal::{Access, Executable};
use eyrie_hal_cpu::{CheckedKernels, NativeExecutable, Workgroup, checked_executable};

use crate::server::Server;

/// Loads `code` on the least CPU that has its features. A RISC-V one has vectors of `vector_bits`.
pub fn load(code: &NativeExecutable, vector_bits: usize) -> Result<Executable, String> {
    let has = |feature: &str| code.features.iter().any(|name| name == feature);
    let cpu = match code.architecture.as_str() {
        "aarch64" if has("i8mm") => "max,sve=off".to_owned(),
        "aarch64" if has("dotprod") => "cortex-a76".to_owned(),
        "aarch64" => "cortex-a53".to_owned(),
        // The lanes that an instruction may leave or spoil are spoilt.
        _ => format!(
            "rv64,v=true,vext_spec=v1.0,vlen={vector_bits},rvv_ta_all_1s=true,rvv_ma_all_1s=true"
        ),
    };
    let mut server = Server::start(&code.architecture, &cpu)?;
    let image = server.place(0, code.image.len().next_multiple_of(1 << 12));
    server.write(image, &code.image);
    let entries = code.entries.iter().map(|it| (it.name.clone(), image + it.offset as u64));
    Ok(checked_executable(Emulated { entries: entries.collect(), server: Mutex::new(server) }))
}

struct Emulated {
    entries: Vec<(String, u64)>,
    server: Mutex<Server>,
}

impl CheckedKernels for Emulated {
    fn entries(&self) -> Vec<String> {
        self.entries.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The first workgroup runs them all, so that the bindings are copied once.
    fn run(&self, entry: usize, workgroup: &Workgroup, scratch: &mut [u8]) -> Result<(), String> {
        if workgroup.id != [0; 3] {
            return Ok(());
        }
        let server = &mut *self.server.lock().map_err(|error| error.to_string())?;
        let bindings = Vec::from_iter((0..).map_while(|index| workgroup.binding(index).ok()));
        let spans = bindings.iter().map(|binding| {
            let start = binding.address(0, 0, Access::Read)?.addr();
            Ok(start..start + binding.size())
        });
        let spans = spans.collect::<Result<Vec<_>, String>>()?;
        let addresses = place_together(server, &spans);
        for (binding, &address) in bindings.iter().zip(&addresses) {
            let mut bytes = vec![0; binding.size()];
            binding.read(0, &mut bytes)?;
            server.write(address, &bytes);
        }

        let pointers = server.hold(1, addresses.iter().flat_map(|it| it.to_le_bytes()));
        let constants =
            server.hold(2, workgroup.constants().iter().flat_map(|it| it.to_le_bytes()));
        // As floats, these bytes are NaN.
        let scratch = server.hold(3, vec![0xFF; scratch.len().next_multiple_of(64)]);
        let [nx, ny, nz] = workgroup.count;
        let ids = (0..nz).flat_map(|z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])));
        let grids = Vec::from_iter(ids.map(|[x, y, z]| [x, y, z, nx, ny, nz]));
        let first = server.hold(4, grids.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
        for grid in (first..).step_by(size_of::<[u32; 6]>()).take(grids.len()) {
            server.call(self.entries[entry].1, [pointers, constants, grid, scratch]);
        }

        let written = bindings.iter().zip(addresses).filter(|(it, _)| it.access() != Access::Read);
        for (binding, address) in written {
            binding.write(0, &server.read(address, binding.size())?)?;
        }
        Ok(())
    }
}

/// Finds the guest's address for each span of this process's memory. Those that overlap still do.
fn place_together(server: &mut Server, spans: &[Range<usize>]) -> Vec<u64> {
    const FIRST_SLOT: usize = 5;
    let mut order = Vec::from_iter(0..spans.len());
    order.sort_by_key(|&index| spans[index].start);
    let mut groups: Vec<(Range<usize>, Vec<usize>)> = Vec::new();
    for index in order {
        match groups.last_mut().filter(|(whole, _)| spans[index].start < whole.end) {
            Some((whole, members)) => {
                whole.end = whole.end.max(spans[index].end);
                members.push(index);
            }
            None => groups.push((spans[index].clone(), vec![index])),
        }
    }
    let mut addresses = vec![0; spans.len()];
    for (slot, (whole, members)) in (FIRST_SLOT..).zip(groups) {
        let start = server.place(slot, whole.len());
        for index in members {
            addresses[index] = start + (spans[index].start - whole.start) as u64;
        }
    }
    addresses
}
