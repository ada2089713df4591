//! Choosing a slot for each transient value.
//!
//! Sizes are symbolic, so values cannot be packed at numeric offsets. They share slots instead,
//! and the host program adds up the slots' sizes at each call. Estimates only steer the choice:
//! a slot always grows to hold its largest occupant.

use std::collections::HashSet;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use eyrie_graph::Type;

use crate::schedule::{Occupants, Slot};

/// A value does not take a slot more than this many times its size, since the next large value
/// would then need a new one.
const MOST_SLACK: f64 = 4.0;

/// Slots below this size are all alike.
const SMALL_BYTES: f64 = 1024.0;

/// Only so many of the free slots are considered, the latest ones, which keeps planning linear.
const MOST_CONSIDERED: usize = 1024;

#[derive(Default)]
pub(crate) struct Slots {
    slots: PrimaryMap<Slot, Occupants>,
    /// Every slot's types, to look one up.
    occupants: HashSet<(Slot, Type)>,
    estimates: SecondaryMap<Slot, f64>,
    /// The most recently freed comes last: it is the likeliest to be still in cache.
    free: Vec<Slot>,
}

impl Slots {
    /// A slot for a value that is made in `stage`, and whose size is known from stage `known`.
    pub fn take(&mut self, ty: &Type, known: usize, stage: usize) -> Slot {
        let need = estimate(ty);
        let size = |&position: &usize| self.estimates[self.free[position]];
        // An arena is sized when its stage starts, so an older one has no room for newer sizes.
        let latest = self.free.len().saturating_sub(MOST_CONSIDERED)..self.free.len();
        let usable = latest.filter(|&n| self.slots[self.free[n]].stage >= known);
        let fitting = usable.clone().rfind(|n| (need..=need * MOST_SLACK).contains(&size(n)));
        let least_growth = || {
            let smaller = usable.clone().filter(|n| size(n) < need);
            smaller.max_by(|a, b| size(a).total_cmp(&size(b)))
        };
        let slot = match fitting.or_else(least_growth) {
            Some(position) => self.free.remove(position),
            None => self.slots.push(Occupants { stage, types: Vec::new() }),
        };
        if self.occupants.insert((slot, ty.clone())) {
            self.slots[slot].types.push(ty.clone());
        }
        self.estimates[slot] = self.estimates[slot].max(need);
        slot
    }

    pub fn release(&mut self, slot: Slot) {
        self.free.push(slot);
    }

    /// Replaces the free slots, and returns the old ones. A block has slots of its own.
    pub fn set_free(&mut self, free: Vec<Slot>) -> Vec<Slot> {
        std::mem::replace(&mut self.free, free)
    }

    pub fn finish(self) -> PrimaryMap<Slot, Occupants> {
        self.slots
    }
}

/// A typical byte count. In floating point, since typical sizes can multiply past any integer.
fn estimate(ty: &Type) -> f64 {
    let elements: f64 = ty.shape.iter().map(|size| size.estimate().max(1) as f64).product();
    (elements * ty.element.bytes() as f64).max(SMALL_BYTES)
}
