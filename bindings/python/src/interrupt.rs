//! Lets Ctrl-C stop a call.
//!
//! Python's handler only notes the signal, for the main thread to act on when it is back. So while
//! that thread is in a call, a handler of ours stands in front of Python's and cancels the call.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use eyrie_runtime::CancelToken;
use libc::{SA_ONSTACK, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGINT, sigaction, siginfo_t};
use pyo3::prelude::*;

static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
/// Leaked, since a handler on another thread may be using one that has just been replaced.
static TOKEN: AtomicPtr<CancelToken> = AtomicPtr::new(null_mut());
/// The address of the handler that ours stands in front of, and whether it takes three arguments.
static NEXT: AtomicUsize = AtomicUsize::new(SIG_DFL);
static NEXT_TAKES_INFO: AtomicBool = AtomicBool::new(false);

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Names the thread that runs Python's signal handlers, by its `ident`.
#[pyfunction]
pub fn set_main_thread(ident: usize) {
    MAIN_THREAD.store(ident, SeqCst);
}

/// While it lives, SIGINT cancels its token.
pub struct Watch {
    token: &'static CancelToken,
    /// `None` within another call, which puts it back.
    previous: Option<sigaction>,
}

impl Watch {
    /// `None` on other threads than the main one, and if SIGINT is ignored or ends the process.
    pub fn start() -> Option<Self> {
        // SAFETY: it has no precondition.
        if unsafe { libc::pthread_self() } as usize != MAIN_THREAD.load(SeqCst) {
            return None;
        }
        let token = token().filter(|token| !token.is_cancelled()).unwrap_or_else(|| {
            let token = Box::leak(Box::new(CancelToken::new()));
            TOKEN.store(token, SeqCst);
            token
        });
        let previous = exchange(None);
        match previous.sa_sigaction {
            SIG_DFL | SIG_IGN => None,
            handler if handler == ours() => Some(Self { token, previous: None }),
            handler => {
                NEXT.store(handler, SeqCst);
                NEXT_TAKES_INFO.store(previous.sa_flags & SA_SIGINFO != 0, SeqCst);
                let mut action = previous;
                action.sa_sigaction = ours();
                action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
                exchange(Some(&action));
                Some(Self { token, previous: Some(previous) })
            }
        }
    }

    pub fn token(&self) -> &CancelToken {
        self.token
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // A custom operator may have set a handler of its own meanwhile, which is to stay.
        let found = self.previous.as_ref().map(|previous| exchange(Some(previous)));
        if let Some(newer) = found.filter(|found| found.sa_sigaction != ours()) {
            exchange(Some(&newer));
        }
    }
}

fn token() -> Option<&'static CancelToken> {
    // SAFETY: it is null or leaked.
    unsafe { TOKEN.load(SeqCst).as_ref() }
}

fn ours() -> usize {
    on_signal as Handler as usize
}

/// Gives SIGINT's action, and replaces it if there is a `new` one.
fn exchange(new: Option<&sigaction>) -> sigaction {
    // SAFETY: zeros are a valid action. A new one is ours, or was installed before.
    unsafe {
        let mut old = std::mem::zeroed();
        sigaction(SIGINT, new.map_or(std::ptr::null(), std::ptr::from_ref), &raw mut old);
        old
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let next = NEXT.load(SeqCst);
    // SAFETY: it was SIGINT's handler, of the type that its flags gave.
    unsafe {
        match NEXT_TAKES_INFO.load(SeqCst) {
            true => std::mem::transmute::<usize, Handler>(next)(signal, info, context),
            false => std::mem::transmute::<usize, extern "C" fn(c_int)>(next)(signal),
        }
    }
    token().into_iter().for_each(CancelToken::cancel);
}
