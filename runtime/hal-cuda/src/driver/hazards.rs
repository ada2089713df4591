//! Which launches of a chain may run beside those before them.

use std::ops::Range;

use eyrie_hal::Access;

/// The most ranges of memory that a launch is compared with.
const MOST_IN_FLIGHT: usize = 48;

#[derive(Default)]
pub struct Hazards {
    /// What the last launch that waits for all before it, and those since, read and write.
    in_flight: Vec<(Range<u64>, Access)>,
    /// What the next launch will.
    touched: Vec<(Range<u64>, Access)>,
}

impl Hazards {
    /// Notes that the next launch uses `len` bytes from `address` on.
    pub fn touch(&mut self, address: u64, len: usize, access: Access) {
        if len > 0 {
            self.touched.push((address..address + len as u64, access));
        }
    }

    /// Ends a launch, and says whether it has to wait for those before it.
    pub fn must_wait(&mut self) -> bool {
        let conflicts = |(own, access): &(Range<u64>, Access)| {
            self.in_flight.iter().any(|(other, theirs)| {
                let is_written = [access, theirs].contains(&&Access::ReadWrite);
                is_written && own.start < other.end && other.start < own.end
            })
        };
        let must_wait = !(1..=MOST_IN_FLIGHT).contains(&self.in_flight.len())
            || self.touched.iter().any(conflicts);
        if must_wait {
            self.in_flight.clear();
        }
        self.in_flight.append(&mut self.touched);
        must_wait
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For launches that each read one word and write another, which of them wait.
    fn waits(launches: &[[u64; 2]]) -> Vec<bool> {
        let mut hazards = Hazards::default();
        let launch = |&[read, written]: &[u64; 2]| {
            hazards.touch(4 * read, 4, Access::Read);
            hazards.touch(4 * written, 4, Access::ReadWrite);
            hazards.must_wait()
        };
        launches.iter().map(launch).collect()
    }

    #[test]
    fn readers_of_one_tensor_run_together() {
        assert_eq!(waits(&[[0, 1], [0, 2], [0, 3]]), [true, false, false]);
    }

    #[test]
    fn a_conflict_with_any_launch_in_flight_waits() {
        for last in [[1, 5], [5, 0], [5, 1]] {
            assert_eq!(waits(&[[0, 1], [2, 3], last]), [true, false, true], "{last:?}");
        }
    }

    #[test]
    fn what_came_before_a_wait_is_done() {
        assert_eq!(waits(&[[0, 1], [1, 2], [1, 0]]), [true, true, false]);
    }
}
