//! The default strategy: sites that pass the same context share a clone.
//!
//! A report is traced from the operands that it blames back to parameters, which join the
//! function's [`Key`]. Callers that forward their own parameters there are flagged in turn. Each
//! site of a flagged function then takes the clone for the context of its next call. Polymorphism
//! that no parameter brings flags nothing, and a function that has had only one context is not
//! cloned until it has a second.
//!
//! Splitting ends, because a key only grows, a site changes its mind at most twice for one key, a
//! function's spoiled clones are renewed a bounded number of times, and the budget bounds the
//! clones that are alive.

use std::cell::{Cell, Ref, RefCell};

use super::context::{Context, Facet, Key};
use super::flow::{ParameterFlow, Parameters};
use super::report::Culprit;
use super::splitter::require;
use super::strategy::Strategy;
use super::trial::Trial;
use super::variety::Variety;
use super::{Refusal, Report, Splitter, SplittingPolicy};
use crate::arena::{Map, Pinned, Set};
use crate::bytecode::Pc;
use crate::calls::site::Decision;
use crate::calls::strategy_state::StrategyState;
use crate::calls::{Body, Owner, Site, SiteRef, Sketch, Target};
use crate::heap::Word;
use crate::nodes::{NodeIndex, Step};

/// How many of a function's clones are made anew after a site has passed them another context. Each compilation that
/// this throws away counts as one more, since the same site may spoil the new clone too.
const MAX_RENEWALS: usize = 8;

/// A clone must specialize anew, and in a large program most never run for long enough to repay that. So once an
/// engine has copied this many nodes, a site gets a new clone only after a [`Trial`].
const NODES_WITHOUT_TRIAL: u64 = 3000;

pub(super) struct Shared;

/// What this strategy keeps in a target.
#[derive(Default)]
struct Sharing {
    key: Cell<Key>,
    /// The clone for each context of the key. This keeps none of them alive.
    clones: RefCell<Map<Context, Pinned<Target>>>,
    /// What has counted toward [`MAX_RENEWALS`].
    renewals: Cell<usize>,
    /// The sites that have spoiled a clone which no other used, each by its body's address and its place there.
    spoilers: RefCell<Set<(usize, Option<Pc>)>>,
    variety: RefCell<Variety>,
    /// Whether sites were left to the original because it had only one context.
    has_waiting_sites: Cell<bool>,
    /// Whether this strategy made the target, so that its reports are about its source.
    is_shared: Cell<bool>,
    /// Present while the target is in its source's table of clones.
    entry: RefCell<Option<TableEntry>>,
}

struct TableEntry {
    source: Pinned<Target>,
    context: Context,
}

impl Sharing {
    fn of(target: &Target) -> &Self {
        target.strategy_states.get_or_insert_with(Self::default)
    }

    /// The context that a listed clone is for.
    fn context(&self) -> Option<Ref<'_, Context>> {
        Ref::filter_map(self.entry.borrow(), |entry| Some(&entry.as_ref()?.context)).ok()
    }

    /// Whether a spoiled clone has just one site, and that has spoiled one before. It varies, so it may as well keep
    /// this clone, which has learnt some of its contexts.
    fn is_spoiled_again(&self, sites: &[SiteRef]) -> bool {
        let [only] = sites else { return false };
        let Some(Owner { body, pc }) = only.owner.get() else { return false };
        !self.spoilers.borrow_mut().insert((body.address(), pc))
    }

    /// Takes a clone out of its source's table.
    fn unlist(&self) {
        if let Some(TableEntry { source, context }) = self.entry.take() {
            Self::of(&source).clones.borrow_mut().swap_remove(&context);
        }
    }
}

impl StrategyState for Sharing {
    fn forget(&self) {
        self.unlist();
    }
}

impl StrategyState for ParameterFlow {}

/// The context that a clone was made for, in words: shapes and targets may be freed before it is.
struct Purpose(Vec<(usize, Sketch)>);

impl StrategyState for Purpose {}

impl Target {
    /// The parameters that this clone was made for, each with what it was passed.
    pub(crate) fn purpose(&self) -> &[(usize, Sketch)] {
        self.strategy_states.get::<Purpose>().map_or(&[], |purpose| &purpose.0)
    }
}

impl Strategy for Shared {
    fn meet(&self, splitter: &mut Splitter<'_>, site: &SiteRef) {
        flag_all(splitter, forwarding_caller(site).into_iter().collect());
    }

    fn route(&self, splitter: &mut Splitter<'_>, site: &SiteRef, arguments: &[Word]) {
        let (callee, decision) = (site.original, site.decision.get());
        let key = Sharing::of(&callee).key.get();
        let tried = Trial::end(site);
        observe(splitter, site, arguments);
        if key == Key::default() || !matches!(decision, Decision::Open | Decision::Revised) {
            return;
        }
        if !Sharing::of(&callee).variety.borrow().has_second_context(key) {
            Sharing::of(&callee).has_waiting_sites.set(true);
            return;
        }
        let context = key.context(arguments);
        let is_same = Sharing::of(&site.current.get()).context().map(|current| *current == context);
        match (tried.map(|tried| tried == context).or(is_same), decision) {
            _ if is_same == Some(true) => return,
            (Some(false), Decision::Revised) => {
                splitter.refuse(site, Refusal::VariedSite);
                return give_up(splitter, site);
            }
            // The first objects of an allocation site often have a shape that later ones do not.
            (Some(false), _) => site.decision.set(Decision::Revised),
            (Some(true) | None, _) => {}
        }
        let listed = Sharing::of(&callee).clones.borrow().get(&context).copied();
        if let Some(clone) = listed.filter(|_| splitter.check_allowed(&callee).is_ok()) {
            splitter.share(site, clone);
        } else if splitter.registry.ledger.copied_nodes > NODES_WITHOUT_TRIAL
            && !Trial::is_passed(site)
        {
            Trial::start(site, context);
            splitter.share(site, callee);
        } else if let Some(clone) = splitter.split_if(site, check(splitter, &callee)) {
            Sharing::of(&clone).is_shared.set(true);
            let sketches = key.sketches(splitter.heap, arguments);
            clone.strategy_states.get_or_insert_with(|| Purpose(sketches.clone()));
            Sharing::of(&clone)
                .entry
                .replace(Some(TableEntry { source: callee, context: context.clone() }));
            Sharing::of(&callee).clones.borrow_mut().insert(context, clone);
        } else {
            give_up(splitter, site);
        }
    }

    fn is_pending(&self, _: &SplittingPolicy, site: &Site) -> bool {
        Trial::is_running(site) && Trial::is_passed(site)
    }

    fn report(&self, splitter: &mut Splitter<'_>, report: &Report) {
        let (body, function) = (report.body, function_of(report.body.target));
        let Some(culprits) = &report.culprits else {
            let all = Parameters::first(function.callee.parameters as usize);
            return flag_all(splitter, vec![(function, Key::default().with(all, true))]);
        };
        // Polymorphism within the first call does not come from callers that differ.
        if body.target.calls.get() <= 1 || culprits.is_empty() {
            return;
        }
        let key = culprits.iter().fold(Key::default(), |key, culprit| {
            key.with(flow(&body).parameters(culprit.operand), culprit.is_typed)
        });
        for culprit in culprits {
            // An earlier case took another value of this parameter, perhaps in an unwatched call.
            if let Some(parameter) = flow(&body).only_parameter(culprit.operand) {
                Sharing::of(&function)
                    .variety
                    .borrow_mut()
                    .see_second(parameter, !culprit.is_typed);
            }
        }
        flag_all(splitter, vec![(function, key)]);
        reopen_waiting_sites(splitter, function, None);
        if Sharing::of(&function).renewals.get() < MAX_RENEWALS && is_spoiled(&body, culprits) {
            Sharing::of(&body.target).unlist();
            let (sites, outdated) = (body.target.known_sites(), splitter.outdated.len());
            if Sharing::of(&function).is_spoiled_again(&sites) {
                return;
            }
            for site in &sites {
                reopen(splitter, site);
            }
            let cost = 1 + splitter.outdated.len() - outdated;
            Sharing::of(&function).renewals.update(|count| count + cost);
        }
    }
}

/// Notes the arguments of a call: for the callee, and for the caller if it only passes them on.
fn observe(splitter: &mut Splitter<'_>, site: &SiteRef, arguments: &[Word]) {
    let callee = site.original;
    let facet = |index: usize| Facet::of(arguments.get(index).copied().unwrap_or(Word::NULL));
    for parameter in Parameters::first(callee.callee.parameters as usize).iter() {
        Sharing::of(&callee).variety.borrow_mut().see(parameter, facet(parameter));
    }
    reopen_waiting_sites(splitter, callee, Some(site));

    // The caller may have got its second context in a call that nobody watched.
    let Some(Owner { body, .. }) = site.owner.get() else { return };
    let caller = function_of(body.target);
    for parameter in Sharing::of(&callee).key.get().parameters.iter() {
        let source = argument(site, parameter).and_then(|node| flow(&body).only_parameter(node));
        if let Some(source) = source {
            Sharing::of(&caller).variety.borrow_mut().see(source, facet(parameter));
        }
    }
    reopen_waiting_sites(splitter, caller, Some(site));
}

/// Once the function has a second context, has the sites of its first choose again. The `calling`
/// site is about to choose anyway.
fn reopen_waiting_sites(
    splitter: &mut Splitter<'_>,
    function: Pinned<Target>,
    calling: Option<&SiteRef>,
) {
    let sharing = Sharing::of(&function);
    if sharing.has_waiting_sites.get()
        && sharing.variety.borrow().has_second_context(sharing.key.get())
    {
        sharing.has_waiting_sites.set(false);
        for site in function.known_sites() {
            if Some(&site) != calling {
                reopen(splitter, &site);
            }
        }
    }
}

fn check(splitter: &Splitter<'_>, callee: &Target) -> Result<(), Refusal> {
    splitter.check_allowed(callee)?;
    require(callee.size() <= splitter.settings().max_shared_callee_size, Refusal::TooLarge)?;
    splitter.check_budget(callee)
}

/// Leaves the site to the original, which takes every context.
fn give_up(splitter: &mut Splitter<'_>, site: &SiteRef) {
    site.decision.set(Decision::Final);
    splitter.share(site, site.original);
}

/// The target that holds the key and the clones: the source of a shared clone, or else itself.
fn function_of(target: Pinned<Target>) -> Pinned<Target> {
    target.source().filter(|_| Sharing::of(&target).is_shared.get()).unwrap_or(target)
}

fn flow(body: &Body) -> &ParameterFlow {
    body.links.strategy_states.get_or_insert_with(|| ParameterFlow::of(&body.bytecode.root.0))
}

/// Whether the body is a clone's that has been passed another context than its own.
fn is_spoiled(body: &Body, culprits: &[Culprit]) -> bool {
    let key = Sharing::of(&function_of(body.target)).key.get();
    Sharing::of(&body.target).context().is_some_and(|context| {
        culprits.iter().any(|culprit| {
            let parameter = flow(body).only_parameter(culprit.operand);
            parameter.is_some_and(|parameter| key.contradicts(&context, parameter, culprit.facet))
        })
    })
}

/// Adds to the key of each function, and of the callers that forward to it.
fn flag_all(splitter: &mut Splitter<'_>, mut pending: Vec<(Pinned<Target>, Key)>) {
    while let Some((function, addition)) = pending.pop() {
        let key = Sharing::of(&function).key.get().union(addition);
        if key == Sharing::of(&function).key.get() || splitter.check_allowed(&function).is_err() {
            continue;
        }
        Sharing::of(&function).key.set(key);
        Sharing::of(&function).has_waiting_sites.set(false);
        let locals = &function.callee.root.0.locals;
        let names =
            || key.parameters.iter().map(|parameter| locals[parameter].name.to_string()).collect();
        splitter.flag(&function, names);
        let mut sites = function.known_sites();
        for clone in Sharing::of(&function).clones.take().into_values() {
            Sharing::of(&clone).entry.take();
            sites.extend(clone.known_sites());
        }
        for site in sites {
            pending.extend(forwarding_caller(&site));
            reopen(splitter, &site);
        }
    }
}

/// The site's owner, with the parameters that it passes on to those of its callee's key.
fn forwarding_caller(site: &SiteRef) -> Option<(Pinned<Target>, Key)> {
    let key = Some(Sharing::of(&site.original).key.get()).filter(|&key| key != Key::default())?;
    let Owner { body, .. } = site.owner.get()?;
    let forwarded = key.parameters.iter().fold(Key::default(), |forwarded, parameter| {
        let sources = argument(site, parameter).map(|operand| flow(&body).parameters(operand));
        forwarded.with(sources.unwrap_or_default(), key.is_typed(parameter))
    });
    Some((function_of(body.target), forwarded))
}

/// The node of the site's owner that gives the callee's parameter its value.
fn argument(site: &SiteRef, parameter: usize) -> Option<NodeIndex> {
    let Owner { body, pc } = site.owner.get()?;
    let Step::Call(_, inputs) = site.case().recipe.steps.last()? else { return None };
    let mut operands = body.bytecode.root.0.nodes.children(body.bytecode.origins[pc?]);
    operands.nth(*inputs.get(1 + parameter)? as usize)
}

/// Has the site choose again at its next call.
fn reopen(splitter: &mut Splitter<'_>, site: &SiteRef) {
    if site.decision.get() == Decision::Private {
        return;
    }
    splitter.watch_again(site);
    Trial::end(site);
    site.decision.set(Decision::Open);
    // Machine code leaves a node that lacks its case to the interpreter, which makes a new site.
    // So the choice is made even if the owner is compiled again first.
    if !site.is_exposed.get() {
        site.discard();
    }
}
