//! Notes which line, and which inlined calls, each node comes from.

use super::{Activation, Builder};
use crate::calls::{Activity, Case, GuestFrame, Position, Work};
use crate::jit::ir::Origin;

impl Builder<'_> {
    /// Before each instruction. Those of one line share a position, so that sampled code stores fewer marks.
    pub(super) fn enter_line(&mut self, activation: &mut Activation) {
        if !self.graph.is_watched {
            return;
        }
        let frame = GuestFrame::at(&activation.body, activation.pc);
        let is_same = |line: &Origin| {
            let earlier = &self.positions[line.index() as usize].frame.location;
            frame.location.span().end() == 0 || earlier.line() == frame.location.line()
        };
        let line = activation.line.filter(is_same);
        let line = line.unwrap_or_else(|| self.add(activation.site, frame, Activity::Compiled));
        (activation.line, self.graph.origin) = (Some(line), Some(line));
    }

    /// Before each case. One that is not the program's own work has a position to itself.
    pub(super) fn enter_case(&mut self, activation: &Activation, case: &Case) {
        if !self.graph.is_watched {
            return;
        }
        let (line, frame) = (activation.line, GuestFrame::at(&activation.body, activation.pc));
        self.graph.origin = Work::of(case).map_or(line, |work| {
            Some(match work {
                Work::Of(builtin) => self.add(line, GuestFrame::of(&builtin), Activity::Builtin),
                Work::HostMethod => self.add(activation.site, frame, Activity::Host),
                Work::Runtime => self.add(activation.site, frame, Activity::Runtime),
            })
        });
    }

    fn add(&mut self, caller: Option<Origin>, frame: GuestFrame, activity: Activity) -> Origin {
        self.positions.push(Position { caller: caller.map(Origin::index), frame, activity });
        Origin::at(self.positions.len() - 1)
    }
}
