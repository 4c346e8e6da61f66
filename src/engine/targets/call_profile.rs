//! The call profile.

use std::fmt;

use crate::calls::CallKind;
use crate::vm::Machine;

/// How each function was called. It displays as a table, with a last row of totals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallProfile {
    rows: Vec<CallProfileRow>,
}

/// The calls of one target, with those of its clones summed in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallProfileRow {
    name: String,
    interpreted: u64,
    direct: u64,
    inlined: u64,
    indirect: u64,
    invalidations: u64,
}

impl CallProfileRow {
    /// The root's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Calls that began in the interpreter.
    pub fn interpreted(&self) -> u64 {
        self.interpreted
    }

    /// Calls through a site that was not inlined.
    pub fn direct(&self) -> u64 {
        self.direct
    }

    /// Calls through a site that was.
    pub fn inlined(&self) -> u64 {
        self.inlined
    }

    /// Calls through no site.
    pub fn indirect(&self) -> u64 {
        self.indirect
    }

    /// Pieces of machine code that were thrown away.
    pub fn invalidations(&self) -> u64 {
        self.invalidations
    }

    fn total(&self) -> u64 {
        self.direct + self.inlined + self.indirect
    }

    /// The calls that began in machine code.
    pub fn optimized(&self) -> u64 {
        self.total().saturating_sub(self.interpreted)
    }

    fn columns(&self) -> [u64; COLUMNS.len()] {
        let Self { interpreted, direct, inlined, indirect, invalidations, .. } = *self;
        [self.total(), interpreted, self.optimized(), direct, inlined, indirect, invalidations]
    }
}

const COLUMNS: [&str; 7] =
    ["total", "interpreted", "optimized", "direct", "inlined", "indirect", "invalidations"];

impl CallProfile {
    /// A row for each target that was called, most often first.
    pub fn rows(&self) -> &[CallProfileRow] {
        &self.rows
    }

    pub(super) fn of(machine: &Machine) -> Self {
        let rows = machine.registry.call_counts.iter().map(|counts| CallProfileRow {
            name: counts.name.to_string(),
            interpreted: counts.interpreted.get(),
            direct: counts.calls[CallKind::Direct as usize].get(),
            inlined: counts.calls[CallKind::Inlined as usize].get(),
            indirect: counts.calls[CallKind::Indirect as usize].get(),
            invalidations: counts.invalidations.get(),
        });
        let mut rows: Vec<_> = rows.filter(|row| row.total() > 0).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.total()));
        Self { rows }
    }
}

impl fmt::Display for CallProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |name: &str, cells: [String; COLUMNS.len()]| {
            write!(f, "{name:<24}")?;
            cells.iter().try_for_each(|cell| write!(f, " {cell:>13}"))?;
            writeln!(f)
        };
        line("Call target", COLUMNS.map(String::from))?;
        let mut totals = [0; COLUMNS.len()];
        for row in &self.rows {
            for (total, count) in totals.iter_mut().zip(row.columns()) {
                *total += count;
            }
            line(&row.name, row.columns().map(|count| count.to_string()))?;
        }
        line("Total", totals.map(|count| count.to_string()))
    }
}
