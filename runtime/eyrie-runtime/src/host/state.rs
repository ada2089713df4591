//! The values of a session's globals. A tensor is never changed: a call that stores to a global
//! makes another, and puts that in its place once all has gone well.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use eyrie_types::Tensor;

use super::{Interruption, lock};
use crate::{Error, Result};

/// How often a call that waits for its turn asks whether it has been stopped.
const PATIENCE: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct State {
    /// For each global that a call may load, its value.
    pub values: Mutex<Vec<Option<Tensor>>>,
    is_taken: Mutex<bool>,
    freed: Condvar,
}

/// The right to store, which one call has at a time.
pub(super) struct Turn<'a>(&'a State);

impl State {
    /// The values of `globals`, all at one moment.
    pub fn load(&self, globals: &[usize]) -> Vec<Tensor> {
        if globals.is_empty() {
            return Vec::new();
        }
        let values = lock(&self.values);
        globals.iter().map(|&n| values[n].clone().expect("a global is set before use")).collect()
    }

    pub fn take_turn(&self, interruption: &Interruption) -> Result<Turn<'_>> {
        let mut is_taken = lock(&self.is_taken);
        while *is_taken {
            is_taken = match &interruption.interrupt {
                None => self.freed.wait(is_taken).unwrap_or_else(PoisonError::into_inner),
                Some(interrupt) => {
                    interrupt().map_err(Error::from_hal)?;
                    let woken = self.freed.wait_timeout(is_taken, PATIENCE);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
            };
        }
        *is_taken = true;
        Ok(Turn(self))
    }
}

impl Turn<'_> {
    /// Gives `globals` their new values, all at one moment.
    pub fn store(self, globals: &[usize], tensors: impl Iterator<Item = Tensor>) {
        let mut values = lock(&self.0.values);
        globals.iter().zip(tensors).for_each(|(&n, tensor)| values[n] = Some(tensor));
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.is_taken) = false;
        self.0.freed.notify_all();
    }
}
