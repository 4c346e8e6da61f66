//! Removes the polls that come too soon after another to be needed. No other pass removes any.
//!
//! What stays bounds the work between two polls by the size of the code. Every loop keeps its poll,
//! however short it was proved to be, and so does the start of code that calls, for the stack's end.
//! Code that returns has done little since its last poll, so the way out of a deep recursion does not
//! add up.

use crate::arena::Table;
use crate::jit::ir::{BRIEF_NODES, BlockId, Flow, Graph, Helper, Op};

pub(super) fn run(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let calls = super::has(graph, Op::runs_guest_code);
    // The most work since a poll, at the end of each block.
    let mut work_at_end: Table<BlockId, usize> = vec![0; graph.blocks.len()].into();
    for (position, &id) in graph.order.iter().enumerate() {
        let block = &mut graph.blocks[id];
        let must_poll = position == 0 && calls || flow.loop_at(id).is_some();
        let earlier = block.predecessors.iter().map(|&predecessor| work_at_end[predecessor]);
        let mut work = if must_poll { usize::MAX } else { earlier.max().unwrap_or(0) };
        // A sample needs the frame that its tick has met.
        let keeps_polls = graph.first_mark.is_some()
            && block.nodes.last().is_some_and(|&last| graph.nodes[last].op == Op::Return);
        block.nodes.retain(|&mut node| match graph.nodes[node].op {
            Op::Poll if work <= BRIEF_NODES && !keeps_polls => false,
            Op::Poll => {
                work = 0;
                true
            }
            op => {
                work = if is_brief(op) { work.saturating_add(1) } else { usize::MAX };
                true
            }
        });
        work_at_end[id] = work;
    }
    true
}

/// What allocates is never brief: the collection that it asks for must come within the same call,
/// which is the one to fail if too much is alive. Nor is a search for the next key.
fn is_brief(op: Op) -> bool {
    let allocates = matches!(
        op,
        Op::Allocate(_)
            | Op::ShortPart
            | Op::FlatString
            | Op::CheckedFlatString(_)
            | Op::KeyAt(_)
            | Op::Box
            | Op::Number
            | Op::BoxInt64
            | Op::Helper(Helper::HostText | Helper::CopyHostText | Helper::Advance)
    ) || op.can_fail();
    !allocates && !op.runs_guest_code()
}
