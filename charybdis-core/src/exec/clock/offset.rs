//! Bounds on how far a node's clock is ahead of this process's monotonic clock. All times are in microseconds.

/// Two clocks that NTP steers drift apart by less than a microsecond in this many.
const MICROS_PER_DRIFT: i64 = 100_000;
/// A node whose clock is further than this from the others' is not used. It bounds how long a write waits for a clock.
pub(in crate::exec) const MAX_SKEW: i64 = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::exec) struct Offset {
    pub low: i64,
    pub high: i64,
    /// When the bounds were known to hold.
    pub at: i64,
}

impl Offset {
    /// From a node's reading of its clock, which counts milliseconds and was made between `sent` and `received`.
    pub(in crate::exec) fn of_reading(sent: i64, millis: i64, received: i64) -> Self {
        let micros = millis.clamp(0, i64::MAX / 4000) * 1000;
        Self { low: micros - received, high: micros + 1000 - sent, at: received }
    }

    pub(in crate::exec) fn width(self) -> i64 {
        self.high - self.low
    }

    /// The bounds at a later time, when the clocks may have drifted.
    pub(super) fn at(self, now: i64) -> Self {
        let drift = (now - self.at).max(0) / MICROS_PER_DRIFT;
        Self { low: self.low - drift, high: self.high + drift, at: now }
    }

    /// What both say. If they contradict each other, a clock was stepped, and only the newer one counts.
    pub(in crate::exec) fn narrowed_by(self, newer: Self) -> Self {
        let older = self.at(newer.at);
        match older.distance_to(newer) {
            0 => Self { low: older.low.max(newer.low), high: older.high.min(newer.high), at: newer.at },
            _ => newer,
        }
    }

    /// How far apart two clocks are at least.
    fn distance_to(self, other: Self) -> i64 {
        (self.low - other.high).max(other.low - self.high).max(0)
    }
}

/// What is known of the nodes' clocks together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::exec) struct Consensus {
    /// The index of the node whose clock stamps follow: of those that may agree with the median, the best known.
    pub reference: usize,
    /// Bounds that hold for every node but the outliers.
    pub any_node: Offset,
    /// The indexes of the nodes whose clocks are too far from the median.
    pub outliers: Vec<usize>,
}

impl Consensus {
    /// Of an even number of nodes the earlier median counts, so that one wrong clock never takes stamps ahead.
    pub(in crate::exec) fn of(offsets: &[Offset], now: i64) -> Option<Self> {
        let mut nodes: Vec<_> = offsets.iter().map(|offset| offset.at(now)).enumerate().collect();
        nodes.sort_by_key(|(_, offset)| offset.low.midpoint(offset.high));
        let (_, median) = *nodes.get(nodes.len().checked_sub(1)? / 2)?;
        let within = |limit| nodes.iter().filter(move |(_, offset)| offset.distance_to(median) <= limit);
        let (reference, _) = *within(0).min_by_key(|(_, offset)| offset.width())?;
        let low = within(MAX_SKEW).map(|(_, offset)| offset.low).min()?;
        let high = within(MAX_SKEW).map(|(_, offset)| offset.high).max()?;
        let outliers = nodes.iter().filter(|(_, offset)| offset.distance_to(median) > MAX_SKEW);
        let outliers = outliers.map(|(index, _)| *index).collect();
        Some(Self { reference, any_node: Offset { low, high, at: now }, outliers })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(low: i64, high: i64) -> Offset {
        Offset { low, high, at: 0 }
    }

    #[test]
    fn readings_close_in_on_the_offset_whatever_the_delays() {
        let (mut random, truth) = (fastrand::Rng::with_seed(1), 1_800_000_000_000_123);
        for (up, down) in [(20, 20), (1000, 20), (20, 1000)] {
            let (mut now, mut known) = (0, between(0, i64::MAX / 2));
            for _ in 0..200 {
                let (sent, read) = (now, now + up + random.i64(0..50));
                now = read + down + random.i64(0..50);
                known = known.narrowed_by(Offset::of_reading(sent, (truth + read) / 1000, now));
                assert!((known.low..=known.high).contains(&truth));
            }
            assert!(known.width() < up + down + 100, "{known:?}");
        }
    }

    #[test]
    fn bounds_widen_with_age_and_start_again_after_a_step() {
        assert_eq!(between(0, 10).at(1_000_000), Offset { low: -10, high: 20, at: 1_000_000 });
        assert_eq!(between(0, 10).narrowed_by(between(5, 1000)), between(5, 10));
        assert_eq!(between(0, 10).narrowed_by(between(-2000, -1000)), between(-2000, -1000));
    }

    #[test]
    fn one_wrong_clock_is_left_out() {
        let (right, better, near) = (between(0, 900), between(100, 300), between(5000, 5100));
        let (ahead, behind) = (between(9_000_000, 9_000_001), between(-9_000_001, -9_000_000));
        let of = |offsets: &[Offset]| Consensus::of(offsets, 0).map(|it| (it.reference, it.any_node, it.outliers));
        assert_eq!(of(&[]), None);
        assert_eq!(of(&[near, right, better]), Some((2, between(0, 5100), vec![])));
        assert_eq!(of(&[ahead, right]), Some((1, right, vec![0])));
        assert_eq!(of(&[ahead, right, better]), Some((2, right, vec![0])));
        assert_eq!(of(&[right, behind, near]), Some((0, between(0, 5100), vec![1])));
    }
}
