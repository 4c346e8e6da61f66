//! Prints figures, and ratios against their goals.

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    /// The figure is only shown.
    None,
}

#[derive(Default)]
pub struct Table {
    pub has_missed: bool,
}

impl Table {
    /// Shows `ours` beside `theirs`. The ratio is whichever way round its goal is meant.
    pub fn row(&mut self, name: &str, ours: f64, (peer, theirs): (&str, f64), goal: Goal) {
        let (ratio, verdict) = match goal {
            Goal::AtLeast(least) => {
                (format!("{:.2} times less", theirs / ours), Some((least, theirs / ours >= least)))
            }
            Goal::AtMost(most) => {
                (format!("{:.2} times as much", ours / theirs), Some((most, ours / theirs <= most)))
            }
            Goal::None => (format!("{:.2} times less", theirs / ours), None),
        };
        let goal = verdict
            .map(|(goal, is_met)| format!("goal {goal}{}", if is_met { "" } else { "  MISSED" }));
        println!(
            "{name:48}{ours:10.1}  {peer:>18}{theirs:10.1}  {ratio:>22}  {}",
            goal.unwrap_or_default()
        );
        self.has_missed |= verdict.is_some_and(|(_, is_met)| !is_met);
    }
}

/// The least of each figure over the rounds.
pub fn best<const N: usize>(rounds: usize, mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    (0..rounds).fold([f64::INFINITY; N], |least, _| {
        let figures = round();
        std::array::from_fn(|index| least[index].min(figures[index]))
    })
}
