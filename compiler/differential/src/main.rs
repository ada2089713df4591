//! The fuzzer's command. The programs run in a child process, so that a crash or a hang is one
//! more fault, and the run goes on after it.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use eyrie_differential::{Device, Program, check, report};
use fastrand::Rng;

/// A program that takes longer than this is taken to hang.
const PATIENCE: Duration = Duration::from_secs(600);
/// How a child says that it starts on a seed, and that it has found a fault.
const STARTING: &str = "starting ";
const FAULT: &str = "FAULT ";

/// Compares every target with the reference interpreter, on random programs.
#[derive(Parser)]
struct Arguments {
    /// The first program. A program depends only on its seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to run.
    #[arg(long, default_value_t = Program::round())]
    count: u64,
    /// The devices, with commas between. Of `a/b`, one runs each program [default: those that need
    /// only Rust].
    #[arg(long, value_delimiter = ',', value_parser = alternatives)]
    devices: Vec<Alternatives>,
    /// Prints each program, and runs none.
    #[arg(long)]
    print: bool,
    /// Runs in this process from this seed on, as a debugger needs.
    #[arg(long, value_name = "SEED")]
    from: Option<u64>,
}

#[derive(Clone)]
struct Alternatives(Vec<Device>);

fn alternatives(text: &str) -> Result<Alternatives, String> {
    let names = Vec::from_iter(Device::value_variants().iter().map(Device::to_string));
    let devices = text.split('/').map(|name| Device::from_str(name, false));
    let unknown = |_| format!("the devices are {}", names.join(", "));
    devices.collect::<Result<_, _>>().map(Alternatives).map_err(unknown)
}

fn main() -> io::Result<ExitCode> {
    let arguments = Arguments::parse();
    let end = arguments.seed + arguments.count;
    if arguments.print {
        (arguments.seed..end).for_each(|seed| println!("// seed {seed}\n{}", Program::of(seed)));
    } else if let Some(first) = arguments.from {
        (first..end).for_each(|seed| run(seed, &arguments));
    } else {
        let (start, mut faults, mut next) = (Instant::now(), 0, arguments.seed);
        while next < end {
            next = supervise(next, &mut faults)?.unwrap_or(end);
        }
        let (count, seconds) = (arguments.count, start.elapsed().as_secs());
        println!("{count} programs in {seconds} s, of which {faults} are faulty");
        return Ok(ExitCode::from(u8::from(faults > 0)));
    }
    Ok(ExitCode::SUCCESS)
}

fn run(seed: u64, arguments: &Arguments) {
    println!("{STARTING}{seed}");
    let mut random = Rng::with_seed(!seed);
    let chosen = arguments.devices.iter().filter_map(|it| random.choice(&it.0).copied());
    let mut devices = Vec::from_iter(chosen);
    if devices.is_empty() {
        devices.extend(Device::BUILT_IN);
    }
    let program = Program::of(seed);
    if let Err(fault) = check(&program, &devices) {
        println!("{FAULT}at seed {seed}: {}", report(&program, fault));
    }
}

/// Runs a child from seed `first` on. If that ends early, returns the seed to go on from.
fn supervise(first: u64, faults: &mut u64) -> io::Result<Option<u64>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).arg(format!("--from={first}"));
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let (sender, lines) = mpsc::channel();
    let output = BufReader::new(child.stdout.take().expect("it is piped"));
    std::thread::spawn(move || {
        output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
    });
    let mut seed = first;
    let ending = loop {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) => match line.strip_prefix(STARTING).and_then(|it| it.parse().ok()) {
                Some(started) => {
                    seed = started;
                    if seed.is_multiple_of(1000) {
                        eprintln!("at seed {seed}, with {faults} faults so far");
                    }
                }
                None => {
                    *faults += u64::from(line.starts_with(FAULT));
                    println!("{line}");
                }
            },
            Err(RecvTimeoutError::Timeout) => {
                child.kill()?;
                child.wait()?;
                break "it hangs".to_owned();
            }
            Err(RecvTimeoutError::Disconnected) => match child.wait()? {
                status if status.success() => return Ok(None),
                status => break format!("it crashes with {status}"),
            },
        }
    };
    *faults += 1;
    println!("{FAULT}at seed {seed}: {ending}");
    Ok(Some(seed + 1))
}
