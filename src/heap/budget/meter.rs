//! Measures, for tests, how much is done between two checks of the limits.
//!
//! Work is counted where it is done, and memory by how much the heap has grown. Both are set against
//! what was charged beforehand, so a forgotten poll or charge shows as a large difference.

use std::sync::atomic::Ordering::Relaxed;

use crate::heap::Heap;

#[derive(Default)]
pub(in crate::heap) struct Meter {
    work: Gauge,
    bytes: Gauge,
    used_bytes_at_look: usize,
}

#[derive(Default)]
struct Gauge {
    /// Charged since the last safepoint, and not spent yet.
    credit: usize,
    most_unpaid: usize,
}

impl Gauge {
    fn settle(&mut self, spent: usize, charged: usize) {
        self.most_unpaid = self.most_unpaid.max(spent.saturating_sub(self.credit));
        self.credit = self.credit.saturating_sub(spent).saturating_add(charged);
    }
}

impl Heap {
    pub(crate) fn start_meter(&mut self) {
        self.meter = Some(Box::default());
    }

    #[inline]
    pub(crate) fn has_meter(&self) -> bool {
        self.meter.is_some()
    }

    /// A unit is an instruction, a node of the compiler's graph, an element, or a word of text.
    #[inline]
    pub(crate) fn count_work(&self, units: usize) {
        if self.has_meter() {
            self.control.work.fetch_add(units, Relaxed);
        }
    }

    /// The limits are being checked, and this much is about to be spent.
    #[inline]
    pub(crate) fn note_look(&mut self, work: usize, bytes: usize) {
        if self.has_meter() {
            self.read_meter(work, bytes);
        }
    }

    #[cold]
    fn read_meter(&mut self, work: usize, bytes: usize) {
        let used = self.used_bytes();
        let Some(meter) = &mut self.meter else { return };
        let grown = used.saturating_sub(std::mem::replace(&mut meter.used_bytes_at_look, used));
        meter.bytes.settle(grown, bytes);
        meter.work.settle(self.control.work.swap(0, Relaxed), work);
    }

    /// What a collection has moved or freed, or the host has added, is not the guest's growth.
    pub(crate) fn rebase_meter(&mut self) {
        let used = self.used_bytes();
        if let Some(meter) = &mut self.meter {
            meter.used_bytes_at_look = used;
        }
    }

    /// What was charged before a safepoint pays for nothing after it.
    pub(crate) fn note_safepoint(&mut self) {
        self.note_look(0, 0);
        if let Some(meter) = &mut self.meter {
            (meter.work.credit, meter.bytes.credit) = (0, 0);
        }
    }

    /// The most work, and the most bytes, that were spent between two checks without being charged.
    pub(crate) fn most_unpaid(&self) -> Option<(usize, usize)> {
        self.meter.as_ref().map(|meter| (meter.work.most_unpaid, meter.bytes.most_unpaid))
    }
}
