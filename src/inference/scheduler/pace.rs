//! How soon finished work must be saved, so that a kill loses little of it.

use std::time::{Duration, Instant};

const FIRST_MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Pace(Instant);

impl Pace {
    pub fn starting_now() -> Self {
        Self(Instant::now())
    }

    /// The time between saves.
    pub fn interval(self) -> Duration {
        interval_at(self.0.elapsed())
    }

    /// Rows are saved in order, so one slow window holds back all that follow. Once it has taken
    /// this long, its worker takes no new windows, so that it finishes that one sooner.
    pub fn patience(self) -> Duration {
        Duration::from_secs(if self.0.elapsed() < FIRST_MINUTE { 2 } else { 10 })
    }
}

fn interval_at(elapsed: Duration) -> Duration {
    if elapsed < FIRST_MINUTE { Duration::from_millis(1500) } else { (elapsed / 4).min(Duration::from_secs(45)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_start_small_and_grow_to_below_a_minute() {
        let seconds = [0, 59, 60, 120, 86_400].map(|at| interval_at(Duration::from_secs(at)).as_secs_f64());
        assert_eq!(seconds, [1.5, 1.5, 15.0, 30.0, 45.0]);
    }
}
