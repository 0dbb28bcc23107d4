//! Bootstrap confidence intervals and p-values for scores.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::score::Counts;

pub const RESAMPLES: usize = 1000;
/// The share of the resamples that an interval leaves out at each end.
const TAIL: f64 = 0.025;

/// Rows are hashed into at most 65,536 groups, and the groups are resampled. That estimates the same variance
/// as resampling rows, but in fixed memory and independently of the rows' order.
#[derive(Default)]
pub struct Bootstrap(BTreeMap<u16, [Counts; 2]>);

/// The totals of each resample, for each of up to two runs. The bootstrap is paired: both runs get the same
/// rows.
pub struct Resamples(Vec<[Counts; 2]>);

impl Bootstrap {
    pub fn add_row(&mut self, id: &str, runs: &[Counts]) {
        let group = self.0.entry(xxh3_64(id.as_bytes()) as u16).or_default();
        for (total, counts) in group.iter_mut().zip(runs) {
            total.add(counts);
        }
    }

    pub fn resample(&self, seed: u64) -> Resamples {
        let groups = Vec::from_iter(self.0.values().copied());
        let mut random = fastrand::Rng::with_seed(seed);
        let mut resample = || {
            let mut totals = [Counts::default(); 2];
            for _ in 0..groups.len() {
                let group = &groups[random.u32(..groups.len() as u32) as usize];
                for (total, counts) in totals.iter_mut().zip(group) {
                    total.add(counts);
                }
            }
            totals
        };
        Resamples((0..RESAMPLES).map(|_| resample()).collect())
    }
}

impl Resamples {
    /// The 95% percentile interval of `figure`.
    pub fn interval(&self, figure: impl Fn(&[Counts; 2]) -> f64) -> [f64; 2] {
        let mut values: Vec<f64> = self.0.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        let left_out = (TAIL * RESAMPLES as f64) as usize;
        [values[left_out], values[RESAMPLES - 1 - left_out]]
    }

    /// The two-sided p-value for the null hypothesis that `figure` is 0.
    pub fn p_value(&self, figure: impl Fn(&[Counts; 2]) -> f64) -> f64 {
        let on_side = |sign: f64| self.0.iter().filter(|totals| sign * figure(totals) >= 0.0).count();
        let smaller_tail = on_side(1.0).min(on_side(-1.0));
        (2.0 * (smaller_tail + 1) as f64 / (RESAMPLES + 1) as f64).min(1.0)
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
