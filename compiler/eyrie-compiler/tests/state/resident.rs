//! Results, caches and globals in a GPU's memory give what they do in the host's.

use eyrie_compiler::Target;
use eyrie_runtime::{OutputBuffer, Session, Tensor, TensorView};

use crate::extension::{STEP, step, warm};
use crate::globals::LEDGER;
use crate::{call, compile, floats};

fn caches_pass_between_sessions(target: Target) {
    let module = compile(STEP, target);
    let keeping = Session::builder().keep_results_on_device().build(&module).unwrap();
    let on_cpu = Session::new(&compile(STEP, Target::Portable)).unwrap();
    let sessions = [keeping, Session::new(&module).unwrap(), on_cpu];
    let (mut live, mut random) = (vec![warm(&sessions[0], 3)], fastrand::Rng::with_seed(1));
    for _ in 0..120 {
        let session = &sessions[[0, 0, 1, 1, 2][random.usize(..5)]];
        let (past, rows) = &live[random.usize(live.len().saturating_sub(2)..live.len())];
        let count = [0, 1, 1, 20][random.usize(..4)];
        let new = floats(&[2, count, 3], (0..6 * count).map(|_| random.i32(0..9)));
        assert!(call(session, "main", &[past, &floats(&[2, 1, 3], [-1; 6])]).is_err());
        live.push(step(session, past, rows, &new));
        if live.len() > 3 {
            let (mut tensor, rows) = live.remove(0);
            if random.bool() {
                session.fetch(std::slice::from_mut(&mut tensor)).unwrap();
            }
            assert_eq!(tensor.as_slice::<f32>().unwrap(), rows.concat());
        }
    }

    // A cache as an ordinary input, and results in the caller's memory.
    let (cache, rows) = warm(&sessions[0], 3);
    let (none, main) = (floats(&[2, 0, 3], []), sessions[0].main().unwrap());
    let (mut present, mut sums) = ([0f32; 18], [0f32; 2]);
    let inputs = [&none, &cache].map(TensorView::from);
    let short = &mut [OutputBuffer::new(&mut present[1..]), OutputBuffer::new(&mut sums)];
    assert!(main.call_into(&inputs, short).unwrap_err().to_string().contains("at least 72 bytes"));
    let outputs = &mut [OutputBuffer::new(&mut present), OutputBuffer::new(&mut sums)];
    main.call_into(&inputs, outputs).unwrap();
    assert_eq!(present[..], rows.concat());
}

fn globals_last_and_a_failure_leaves_them(target: Target) {
    let session = Session::new(&compile(LEDGER, target)).unwrap();
    let add = |x| call(&session, "add", &[&floats(&[2], x)]).ok();
    let pair = |values| -> Option<Vec<Tensor>> { Some(vec![floats(&[2], values)]) };
    assert_eq!([add([1, 2]), add([5, -1]), add([3, 4])], [pair([1, 2]), None, pair([4, 8])]);
    assert_eq!(call(&session, "weigh", &[&floats(&[2], [1, 10])]).ok(), pair([31, 42]));
    assert_eq!(session.global("total").unwrap(), floats(&[2], [13, 20]));
    assert_eq!(session.global("log").unwrap(), floats(&[2, 2], [1, 3, 2, 4]));
}

#[test]
#[ignore = "needs Vulkan, and the runtime's feature for it"]
fn on_vulkan() {
    caches_pass_between_sessions(Target::Vulkan);
    globals_last_and_a_failure_leaves_them(Target::Vulkan);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_cuda() {
    caches_pass_between_sessions(Target::Cuda);
    globals_last_and_a_failure_leaves_them(Target::Cuda);
}
