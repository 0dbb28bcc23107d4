//! How far scores could move on another sample of rows like these.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::score::Counts;

pub const RESAMPLES: usize = 1000;
/// Of the resamples, the share that an interval leaves out at each end.
const TAIL: f64 = 0.025;

/// Rows are summed into at most 65,536 random groups, and those are drawn. That estimates the same
/// spread as drawing rows, in fixed memory, and whatever the rows' order.
#[derive(Default)]
pub struct Bootstrap(BTreeMap<u16, [Counts; 2]>);

/// The totals of each resample, for each of up to two runs. Both runs get the same rows.
pub struct Resamples(Vec<[Counts; 2]>);

impl Bootstrap {
    pub fn add_row(&mut self, id: &str, runs: &[Counts]) {
        let group = self.0.entry(xxh3_64(id.as_bytes()) as u16).or_default();
        group.iter_mut().zip(runs).for_each(|(total, counts)| total.add(counts));
    }

    pub fn resample(&self, seed: u64) -> Resamples {
        let groups = Vec::from_iter(self.0.values().copied());
        let mut random = fastrand::Rng::with_seed(seed);
        let mut resample = || {
            let mut totals = [Counts::default(); 2];
            for _ in 0..groups.len() {
                totals
                    .iter_mut()
                    .zip(&groups[random.u32(..groups.len() as u32) as usize])
                    .for_each(|(total, it)| total.add(it));
            }
            totals
        };
        Resamples((0..RESAMPLES).map(|_| resample()).collect())
    }
}

impl Resamples {
    /// The middle 95% of `figure`.
    pub fn interval(&self, figure: impl Fn(&[Counts; 2]) -> f64) -> [f64; 2] {
        let mut values: Vec<f64> = self.0.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        let left_out = (TAIL * RESAMPLES as f64) as usize;
        [values[left_out], values[RESAMPLES - 1 - left_out]]
    }

    /// Two-sided, for a `figure` that is 0 if nothing differs.
    pub fn p_value(&self, figure: impl Fn(&[Counts; 2]) -> f64) -> f64 {
        let on_side = |sign: f64| self.0.iter().filter(|totals| sign * figure(totals) >= 0.0).count();
        (2.0 * (on_side(1.0).min(on_side(-1.0)) + 1) as f64 / (RESAMPLES + 1) as f64).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_the_binomial_one_and_pairing_sees_a_small_steady_gain() {
        let mut bootstrap = Bootstrap::default();
        let rows = 2000;
        let row = |is_right: bool| Counts { gold: 1, predicted: 1, correct: is_right.into(), found: is_right.into() };
        (0..rows).for_each(|index| bootstrap.add_row(&index.to_string(), &[row(index >= 400), row(index >= 385)]));
        let resamples = bootstrap.resample(0);
        let [low, high] = resamples.interval(|runs| runs[0].f1());
        let expected = 1.96 * (0.8 * 0.2 / f64::from(rows)).sqrt();
        assert!((0.8 - low - expected).abs() < 0.003 && (high - 0.8 - expected).abs() < 0.003, "{low} {high}");
        let gain = |runs: &[Counts; 2]| runs[1].f1() - runs[0].f1();
        assert!(resamples.interval(gain)[0] > 0.0 && resamples.p_value(gain) < 0.01);
        assert_eq!(resamples.p_value(|_| 0.0), 1.0);
    }
}
