//! The splitting summary.

use std::fmt;

use crate::vm::Machine;

/// What splitting has done in one engine. Sizes are in nodes. It displays as a table.
///
/// The table's rows of waste, and its counts by name, count only while the option `TraceSplittingSummary` is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SplittingSummary {
    used: usize,
    limit: usize,
    splits: u64,
    forced_splits: u64,
    nodes_without_splitting: u64,
    nodes_with_splitting: u64,
    executed_nodes: u64,
    wasted_nodes: u64,
    /// Clones that were reachable through the cloned sites of a callee when that was split.
    wasted_targets: u64,
    splits_by_target: Vec<(String, u64)>,
    reports_by_node: Vec<(String, u64)>,
}

impl SplittingSummary {
    /// How much of the budget clones have taken.
    pub fn used(&self) -> usize {
        self.used
    }

    /// The budget. An unforced split must leave `used` below it.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Clones that were made for sites.
    pub fn splits(&self) -> u64 {
        self.splits
    }

    /// Those of them that the language forced.
    pub fn forced_splits(&self) -> u64 {
        self.forced_splits
    }

    pub(super) fn of(machine: &Machine) -> Self {
        let ledger = &machine.registry.ledger;
        Self {
            used: ledger.used,
            limit: ledger.limit(&machine.policy.splitting),
            splits: ledger.splits,
            forced_splits: ledger.forced_splits,
            nodes_without_splitting: ledger.original_nodes,
            nodes_with_splitting: ledger.original_nodes + ledger.copied_nodes,
            executed_nodes: ledger.executed_nodes,
            wasted_nodes: ledger.wasted_nodes,
            wasted_targets: ledger.wasted_targets,
            splits_by_target: descending(&ledger.splits_by_target),
            reports_by_node: descending(&ledger.reports_by_node),
        }
    }
}

fn descending<'c>(
    counts: impl IntoIterator<Item = (impl ToString, &'c u64)>,
) -> Vec<(String, u64)> {
    let mut counts: Vec<_> = counts.into_iter().map(|(name, &it)| (name.to_string(), it)).collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}

impl fmt::Display for SplittingSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let copied = self.nodes_with_splitting.saturating_sub(self.nodes_without_splitting);
        let percent =
            |part: u64, whole: u64| format!("{:.1}%", part as f64 * 100.0 / whole.max(1) as f64);
        let rows: [(_, &dyn fmt::Display); _] = [
            ("budget used", &self.used),
            ("budget limit", &self.limit),
            ("splits", &self.splits),
            ("forced splits", &self.forced_splits),
            ("nodes created with splitting", &self.nodes_with_splitting),
            ("nodes created without splitting", &self.nodes_without_splitting),
            ("increase in nodes", &percent(copied, self.nodes_without_splitting)),
            ("wasted nodes", &self.wasted_nodes),
            ("wasted share of copied nodes", &percent(self.wasted_nodes, copied)),
            ("wasted targets", &self.wasted_targets),
            ("nodes executed", &self.executed_nodes),
        ];
        writeln!(f, "Splitting summary")?;
        rows.iter().try_for_each(|(name, value)| writeln!(f, "  {name:<32} {value:>10}"))?;
        for (title, counts) in [
            ("Splits by target", &self.splits_by_target),
            ("Reports by node", &self.reports_by_node),
        ] {
            writeln!(f, "{title}")?;
            counts.iter().try_for_each(|(name, count)| writeln!(f, "  {name:<32} {count:>10}"))?;
        }
        Ok(())
    }
}
