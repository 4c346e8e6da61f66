//! Forces clones, inlining and replacements, none of which may change a result, and checks the
//! invariants of splitting.

use tuber::ErrorKind;
use tuber::targets::{CallTarget, Targets};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Meddling {
    /// Gives every site a clone.
    Split,
    Inline,
    /// Replaces about this node with one that means the same.
    Replace(usize),
    Report,
    /// Leaves machine code, if any is running.
    Deoptimize,
}

impl Meddling {
    pub(super) fn apply(self, targets: &mut Targets<'_>, target: &CallTarget) {
        let mut view = targets.target(target).unwrap();
        match self {
            Self::Split => {
                view.sites().iter().for_each(|it| _ = targets.site(it).unwrap().clone_call_target())
            }
            Self::Inline => {
                view.sites().iter().for_each(|it| targets.site(it).unwrap().force_inlining())
            }
            Self::Replace(index) => {
                let nodes: Vec<_> =
                    view.nodes().into_iter().filter(|it| it.operation().is_some()).collect();
                let Some(node) = nodes.iter().cycle().nth(index) else { return };
                let replaced = view.replace(node, "meddling", |tree| {
                    let operands = tree.children();
                    let same = tree.operation(node.operation().unwrap(), &operands);
                    // In a block, a tail call would become an ordinary one.
                    let may_be_tail = node.operation().unwrap().name().starts_with("List(Call");
                    if may_be_tail { same } else { tree.block(&[same]) }
                });
                // An operation that takes a name is refused, and must leave the target as it was.
                assert!(replaced.err().is_none_or(|it| it.kind() == ErrorKind::Definition));
            }
            Self::Report => view.report_polymorphism(),
            Self::Deoptimize => _ = targets.deoptimize(),
        }
    }
}

/// The targets of the named functions, and their clones.
pub(super) fn all_targets(targets: &mut Targets<'_>) -> Vec<CallTarget> {
    let mut all = Vec::new();
    for (_, function) in targets.named_functions() {
        let original = targets.of_function(&function).unwrap();
        all.extend(targets.target(&original).unwrap().clones());
        all.push(original);
    }
    all
}

pub(super) fn check_invariants(targets: &mut Targets<'_>) {
    let mut callers = std::collections::HashMap::<_, (CallTarget, usize)>::new();
    for target in all_targets(targets) {
        for site in targets.target(&target).unwrap().sites() {
            let mut site = targets.site(&site).unwrap();
            assert!(!site.is_discarded() && site.owner().as_ref() == Some(&target));
            let (original, current) = (site.call_target(), site.current_target());
            assert_eq!(site.cloned_target(), (current != original).then(|| current.clone()));
            let mut sources = std::iter::successors(Some(current.clone()), |it| {
                targets.target(it).unwrap().source()
            });
            assert!(sources.any(|it| it == original), "a site calls a clone of another target");
            callers.entry(current.id()).or_insert((current, 0)).1 += 1;
        }
    }
    // Closures and replaced functions have further sites.
    for (target, count) in callers.values() {
        assert!(
            targets.target(target).unwrap().known_site_count() >= *count,
            "{target:?} lost a site"
        );
    }
}
