//! The program that runs in the guest, `server.ll`, and the pipes to it.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};

use eyrie_llvm::Machine;
use tempfile::TempDir;

/// The guest's memory is slots of this size, each mapped only at its end.
const SLOT_BYTES: u64 = 1 << 30;
const PAGE_BYTES: usize = 1 << 16;

enum Order {
    Map,
    Receive,
    Send,
    Call,
}

pub struct Server {
    process: Child,
    /// Commands wait here until one needs an answer.
    pending: Vec<u8>,
    /// How many bytes of each slot are mapped.
    mapped: Vec<usize>,
    _folder: TempDir,
}

impl Server {
    pub fn start(architecture: &str, cpu: &str) -> Result<Self, String> {
        let (program, qemu) = (program(architecture)?, format!("qemu-{architecture}"));
        let start = || {
            let folder = tempfile::tempdir()?;
            let path = folder.path().join("server");
            std::fs::write(&path, program)?;
            #[cfg(unix)]
            std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            let mut command = Command::new(&qemu);
            command.args(["-cpu", cpu]).arg(path).current_dir(&folder);
            let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            io::Result::Ok(Self {
                process,
                pending: Vec::new(),
                mapped: Vec::new(),
                _folder: folder,
            })
        };
        start().map_err(|error| format!("cannot start {qemu}: {error}"))
    }

    /// The address of the last `len` bytes of a slot.
    pub fn place(&mut self, slot: usize, len: usize) -> u64 {
        let end = (slot as u64 + 2) * SLOT_BYTES;
        self.mapped.resize(self.mapped.len().max(slot + 1), 0);
        if len > self.mapped[slot] {
            let size = len.next_multiple_of(PAGE_BYTES);
            self.mapped[slot] = size;
            self.order(Order::Map, &[end - size as u64, size as u64]);
        }
        end - len as u64
    }

    /// Puts `bytes` at the end of a slot, and gives their address.
    pub fn hold(&mut self, slot: usize, bytes: impl IntoIterator<Item = u8>) -> u64 {
        let bytes = Vec::from_iter(bytes);
        let address = self.place(slot, bytes.len());
        self.write(address, &bytes);
        address
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        self.order(Order::Receive, &[address, bytes.len() as u64]);
        self.pending.extend_from_slice(bytes);
    }

    pub fn call(&mut self, function: u64, [a, b, c, d]: [u64; 4]) {
        self.order(Order::Call, &[function, a, b, c, d]);
    }

    pub fn read(&mut self, address: u64, len: usize) -> Result<Vec<u8>, String> {
        self.order(Order::Send, &[address, len as u64]);
        let Child { stdin: Some(input), stdout: Some(output), .. } = &mut self.process else {
            return Err("qemu has ended".to_owned());
        };
        let mut bytes = vec![0; len];
        let sent = input.write_all(&std::mem::take(&mut self.pending));
        sent.and_then(|()| output.read_exact(&mut bytes)).map_err(|_| {
            let status = self.process.wait().map_err(|error| error.to_string());
            status.map_or_else(|error| error, |status| format!("qemu ended with {status}"))
        })?;
        Ok(bytes)
    }

    fn order(&mut self, order: Order, operands: &[u64]) {
        let mut words = [order as u64, 0, 0, 0, 0, 0];
        words[1..=operands.len()].copy_from_slice(operands);
        self.pending.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        _ = self.process.wait();
    }
}

/// The server, as an ELF file of one segment.
fn program(architecture: &str) -> Result<Vec<u8>, String> {
    const ADDRESS: u64 = 1 << 20;
    const HEADERS: u64 = 1 << 12;
    let [arm, ..] = Machine::aarch64();
    let (machine, number, instruction, registers) = match architecture {
        "aarch64" => (arm, 183, "svc 0", [8, 0, 1, 2, 3, 4, 5]),
        "riscv64" => (Machine::riscv64(), 243, "ecall", [17, 10, 11, 12, 13, 14, 15]),
        _ => return Err(format!("there is no emulator for {architecture}")),
    };
    let registers = registers.map(|number| format!("{{x{number}}}"));
    let constraints = format!("={},{},~{{memory}}", registers[1], registers.join(","));
    let system = format!("asm sideeffect {instruction:?}, {constraints:?}");
    let ir = include_str!("server.ll").replace("SYSTEM", &system);
    let (code, start) = eyrie_llvm::compile_ir(&ir, &machine).map_err(|error| error.to_string())?;

    let (entry, size) = (ADDRESS + HEADERS + start as u64, HEADERS + code.len() as u64);
    // Each field, and its bytes. The file is an executable, and its segment is read and executed.
    let header = [(2, 2), (number, 2), (1, 4), (entry, 8), (64, 8), (0, 8), (0, 4)];
    let tables = [(64, 2), (56, 2), (1, 2), (0, 6)];
    let segment =
        [(1, 4), (5, 4), (0, 8), (ADDRESS, 8), (ADDRESS, 8), (size, 8), (size, 8), (HEADERS, 8)];
    let mut file = b"\x7FELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    for (value, bytes) in [&header[..], &tables, &segment].concat() {
        file.extend(&u64::to_le_bytes(value)[..bytes]);
    }
    file.resize(HEADERS as usize, 0);
    Ok([file, code].concat())
}
