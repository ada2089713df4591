//! Chooses what one family of dispatches tries next: a neighbour of its best configuration so far.

use eyrie_compiler::internal::tuning::{Configuration, Family};

/// The factors by which a move scales a tile's rows and columns, the likeliest to help first.
const MOVES: [[f64; 2]; 14] = [
    [2.0, 1.0],
    [1.0, 2.0],
    [0.5, 1.0],
    [1.0, 0.5],
    [4.0, 0.5],
    [0.5, 4.0],
    [8.0, 1.0],
    [1.0, 8.0],
    [2.0, 2.0],
    [0.5, 0.5],
    [1.4, 1.0],
    [1.0, 1.4],
    [0.7, 1.0],
    [1.0, 0.7],
];
/// A lower register tile is tried after so many of those.
const FIRST_MOVES: usize = 4;
/// What one measurement may be off by. The mean of `n` is trusted to this over `n`.
const NOISE: f64 = 0.02;
/// The most that a script may give.
const LARGEST_SIZE: usize = 1 << 20;

pub struct Search {
    pub family: Family,
    /// Each configuration that has been tried, with its times over the default's.
    trials: Vec<(Configuration, Vec<f64>)>,
    random: fastrand::Rng,
}

impl Search {
    pub fn new(family: Family) -> Self {
        Self { family, trials: Vec::new(), random: fastrand::Rng::with_seed(0) }
    }

    /// The best configuration so far, and its time over the default's.
    pub fn best(&self) -> (Configuration, f64) {
        let scored = self.trials.iter().map(|(configuration, ratios)| {
            let count = ratios.len() as f64;
            let mean = ratios.iter().sum::<f64>() / count;
            (mean + NOISE / count, (*configuration, mean))
        });
        let default = (1.0, (self.family.chosen, 1.0));
        scored.fold(default, |best, other| if other.0 < best.0 { other } else { best }).1
    }

    pub fn propose(&mut self) -> Configuration {
        let (best, _) = self.best();
        // A new leader must win twice before the search moves to it.
        if self.measurements(best) == 1 {
            return best;
        }
        let registers = best.register_rows;
        let mut near = Vec::from_iter(MOVES.map(|factors| self.scaled(best, factors, registers)));
        let lower = registers
            .into_iter()
            .flat_map(|rows| [1, 2].map(|fewer| rows.saturating_sub(fewer).max(1)));
        let heights = lower.chain(self.family.chosen.register_rows);
        near.splice(
            FIRST_MOVES..FIRST_MOVES,
            heights.map(|rows| self.scaled(best, [1.0; 2], Some(rows))),
        );
        let jumps = Vec::from_iter(
            (0..16).map(|_| [(); 2].map(|()| (8.0 * self.random.f64() - 4.0).exp2())),
        );
        near.extend(jumps.into_iter().map(|factors| self.scaled(best, factors, registers)));
        let is_new = |it: &Configuration| {
            !self.is_alike(*it, self.family.chosen) && self.measurements(*it) == 0
        };
        near.into_iter().find(is_new).unwrap_or(best)
    }

    pub fn record(&mut self, configuration: Configuration, ratio: f64) {
        match self.trials.iter_mut().find(|(tried, _)| *tried == configuration) {
            Some((_, ratios)) => ratios.push(ratio),
            None if configuration == self.family.chosen => {}
            None => self.trials.push((configuration, vec![ratio])),
        }
    }

    fn measurements(&self, configuration: Configuration) -> usize {
        let trial = self.trials.iter().find(|(tried, _)| self.is_alike(*tried, configuration));
        trial.map_or(0, |(_, ratios)| ratios.len())
    }

    /// Tiles that reach past the edge differ in nothing that they compute.
    fn is_alike(&self, a: Configuration, b: Configuration) -> bool {
        (self.covered(a), a.register_rows) == (self.covered(b), b.register_rows)
    }

    /// The rows and the columns that a whole tile has in it.
    fn covered(&self, configuration: Configuration) -> [usize; 2] {
        let within = |size: Option<usize>, all: usize| size.unwrap_or(all).min(all);
        let Family { rows, columns, .. } = self.family;
        [within(configuration.rows, rows), within(configuration.columns, columns.unwrap_or(1))]
    }

    /// The legal configuration that is nearest to `from` with its tile scaled, in tiles of even size.
    fn scaled(
        &self,
        from: Configuration,
        factors: [f64; 2],
        register_rows: Option<usize>,
    ) -> Configuration {
        let Family { rows, columns, steps, chosen, .. } = self.family;
        let register_rows =
            register_rows.filter(|&rows| Some(rows) != chosen.register_rows || steps[0] == rows);
        let size = |axis: usize, all: usize, step: usize| {
            let wanted = (self.covered(from)[axis] as f64 * factors[axis]).max(1.0);
            let tiles = ((all as f64 / wanted).round() as usize).max(1);
            all.div_ceil(tiles).min(LARGEST_SIZE - step).next_multiple_of(step)
        };
        Configuration {
            rows: Some(size(0, rows, register_rows.unwrap_or(steps[0]))),
            columns: columns.map(|columns| size(1, columns, steps[1])),
            register_rows,
            workgroup_size: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search() -> Search {
        let chosen = Configuration {
            rows: Some(12),
            columns: Some(256),
            register_rows: Some(6),
            ..Default::default()
        };
        Search::new(Family {
            sites: vec![0],
            chosen,
            rows: 1200,
            columns: Some(1024),
            steps: [6, 16],
        })
    }

    #[test]
    fn it_walks_to_a_distant_optimum_by_legal_tiles() {
        let cost = |it: Configuration| {
            let off = |size: Option<usize>, best: f64| (size.unwrap() as f64 / best).ln().abs();
            1.0 + off(it.rows, 200.0) + off(it.columns, 32.0) + off(it.register_rows, 4.0)
        };
        let mut search = search();
        for _ in 0..60 {
            let next = search.propose();
            assert!(
                next.rows.unwrap().is_multiple_of(next.register_rows.unwrap())
                    && next.columns.unwrap().is_multiple_of(16)
            );
            search.record(next, cost(next) / cost(search.family.chosen));
        }
        assert!(cost(search.best().0) < 1.25, "{:?}", search.best());
    }

    #[test]
    fn one_lucky_measurement_does_not_last() {
        let mut search = search();
        for ratio in [0.9, 1.2, 1.1] {
            let next = search.propose();
            search.record(next, ratio);
        }
        assert_eq!(search.best().0, search.family.chosen);
    }
}
