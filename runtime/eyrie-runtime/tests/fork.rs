//! A session in the child of a `fork`. The only test in its process, so no other holds a lock then.
#![cfg(unix)]
#![allow(unsafe_code)]

use eyrie_runtime::{Module, ParameterFile, Session, Tensor};

const MODULE: &[u8] = include_bytes!("../../../compatibility/modules/portable.eyr");

#[test]
fn a_child_starts_its_own_threads_and_drops_the_session() {
    let bias = Tensor::from_slice(&[16], &[1.0_f32; 16]).unwrap();
    let builder = Session::builder().threads(2).import("negate", |_, _| Ok(()));
    let builder =
        builder.parameters("model", &ParameterFile::from_tensors([("bias".into(), bias)]));
    let start = || builder.build(&Module::from_bytes(MODULE).unwrap()).unwrap();
    let works = |session: &Session| {
        let zeros = Tensor::from_slice(&[999, 5], &[0.0_f32; 999 * 5]).unwrap();
        let results = session.function("dense").unwrap().call_async(vec![zeros]).wait();
        results.is_ok_and(|results| results[0].as_slice() == Ok(&[1.0_f32; 999 * 16][..]))
    };
    let sessions = [start(), start()];
    assert!(sessions.iter().all(works));

    let mut status = -1;
    // SAFETY: the other threads are idle. The alarm ends a child that hangs.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let is_right = works(&sessions[0]);
            drop(sessions);
            libc::_exit(if is_right { 0 } else { 1 });
        }
        libc::waitpid(child, &raw mut status, 0);
    }
    assert_eq!(status, 0);
    assert!(sessions.iter().all(works));
}
