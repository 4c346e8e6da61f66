//! Random things for a host to do to an engine, and the checks that hold between them.

use std::collections::HashMap;

use proptest::prelude::*;
use tuber::targets::{CallTarget, DirectCallSite, EventKind, Splitting, TargetId};
use tuber::{Engine, Handle, Options, Program, Tier};

use super::language::{self, FUNCTIONS, Tree};
use crate::kit::{self, Log, Shorthands};

pub(super) const FUEL: i32 = 3;
const HOST_SITES: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub(super) body: Tree,
    pub(super) allows_cloning: bool,
}

pub(super) fn function() -> impl Strategy<Value = Function> {
    (language::tree(), prop::bool::weighted(0.85))
        .prop_map(|(body, allows_cloning)| Function { body, allows_cloning })
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub(super) function: usize,
    /// One of the host's sites of the function, or none for an indirect call.
    pub(super) site: Option<usize>,
    pub(super) arguments: [Tree; 2],
}

pub(super) fn call() -> impl Strategy<Value = Call> {
    let arguments = [language::constant(), language::constant()];
    (0..FUNCTIONS, prop::option::weighted(0.8, 0..HOST_SITES), arguments)
        .prop_map(|(function, site, arguments)| Call { function, site, arguments })
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Call(Call, usize),
    Redefine(usize, Function),
    /// Forces a split of one of all the sites.
    Force(prop::sample::Index),
    DropSite(usize, usize),
    Collect,
    Audit,
}

pub(super) fn actions() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        16 => (call(), 1..5_usize).prop_map(|(call, times)| Action::Call(call, times)),
        1 => (0..FUNCTIONS, function()).prop_map(|(index, it)| Action::Redefine(index, it)),
        1 => any::<prop::sample::Index>().prop_map(Action::Force),
        1 => (0..FUNCTIONS, 0..HOST_SITES).prop_map(|(index, site)| Action::DropSite(index, site)),
        1 => Just(Action::Collect),
        1 => Just(Action::Audit),
    ];
    prop::collection::vec(action, 10..30)
}

#[derive(Clone, Debug)]
pub(super) struct Setup {
    pub(super) strategy: Splitting,
    pub(super) tier: Tier,
    pub(super) gc_stress: u32,
    pub(super) growth: f64,
    pub(super) base_budget: usize,
    pub(super) max_size: usize,
}

pub(super) fn setup(strategy: Splitting) -> impl Strategy<Value = Setup> {
    let tier = prop::sample::select(&[Tier::Interpreter, Tier::Interpreter, Tier::Eager][..]);
    let gc_stress = prop::sample::select(&[0, 0, 20][..]);
    let growth = prop::sample::select(&[0.3, 1.5, 50.0][..]);
    (tier, gc_stress, growth, 0..60_usize, 15..90_usize).prop_map(
        move |(tier, gc_stress, growth, base_budget, max_size)| Setup {
            strategy,
            tier,
            gc_stress,
            growth,
            base_budget,
            max_size,
        },
    )
}

impl Setup {
    /// The engine that all others must agree with: it never clones or compiles.
    pub(super) const PLAIN: Self = Self {
        strategy: Splitting::Off,
        tier: Tier::Interpreter,
        gc_stress: 0,
        growth: 0.0,
        base_budget: 0,
        max_size: 0,
    };

    fn engine(&self) -> Engine {
        let options = Options::default()
            .splitting(self.strategy)
            .tier(self.tier)
            .option("BackgroundCompilation", "false")
            .unwrap();
        let named = [
            ("SplittingGrowthLimit", &*self.growth.to_string()),
            ("SplittingBaseBudget", &self.base_budget.to_string()),
            ("SplittingMaxCalleeSize", &self.max_size.to_string()),
            ("SplittingMaxSharedCalleeSize", &self.max_size.to_string()),
        ];
        Engine::new(&kit::options(options.gc_stress(self.gc_stress), &named))
    }
}

/// A target that is no clone.
struct Original {
    target: CallTarget,
    size: usize,
    /// Its non-trivial size before it ran, which running only adds to.
    least_size: usize,
}

pub(super) struct Session {
    pub(super) engine: Engine,
    setup: Setup,
    log: Log,
    originals: Vec<Original>,
    host_sites: HashMap<(usize, usize), DirectCallSite>,
    /// Each site that an audit has met, with the target that it was made for.
    audited_sites: Vec<(DirectCallSite, CallTarget)>,
    /// The size of each clone that a strategy chose to make.
    unforced_clones: HashMap<TargetId, usize>,
    /// The budget, worked out from the sizes of the originals.
    budget: usize,
}

impl Session {
    pub(super) fn new(setup: &Setup, functions: &[Function]) -> Self {
        let mut engine = setup.engine();
        let mut session = Self {
            log: Log::of(&mut engine.targets()),
            engine,
            setup: setup.clone(),
            originals: Vec::new(),
            host_sites: HashMap::new(),
            audited_sites: Vec::new(),
            unforced_clones: HashMap::new(),
            budget: if setup.strategy == Splitting::Polymorphism { 0 } else { setup.base_budget },
        };
        functions.iter().enumerate().for_each(|(index, function)| session.define(index, function));
        session
    }

    fn define(&mut self, index: usize, function: &Function) {
        let root = language::root(&language::name(index), &function.body, function.allows_cloning);
        self.engine.load(&Program::builder().function(root).build().unwrap()).unwrap();
        let target = kit::named(&mut self.engine, &language::name(index));
        self.host_sites.retain(|&(function, _), _| function != index);
        let least_size = self.engine.targets().at(&target).non_trivial_size();
        let size = self.earn(&target);
        self.originals.push(Original { target, size, least_size });
    }

    fn earn(&mut self, target: &CallTarget) -> usize {
        let size = self.engine.targets().at(target).size();
        self.budget += (self.setup.growth * size as f64) as usize;
        size
    }

    /// The values of two constant trees, and then the fuel.
    pub(super) fn arguments(&mut self, trees: &[Tree; 2], fuel: i32) -> [Handle; 3] {
        let [a, b] = trees.each_ref().map(|tree| {
            let maker = self.engine.targets().create(&language::root("constant", tree, false));
            self.earn(&maker);
            self.engine.targets().at(&maker).call(&[]).unwrap()
        });
        [a, b, fuel.into()]
    }

    /// Returns the call's effects, and then its result or error.
    pub(super) fn call(&mut self, call: &Call, arguments: &[Handle]) -> Vec<String> {
        let target = kit::named(&mut self.engine, &language::name(call.function));
        let mut targets = self.engine.targets();
        let result = match call.site {
            Some(site) => {
                let site = self.host_sites.entry((call.function, site));
                let site = site.or_insert_with(|| targets.at(&target).new_site());
                targets.on(site).call(arguments)
            }
            None => targets.at(&target).call(arguments),
        };
        let mut seen = language::take_effects(&mut self.engine);
        seen.push(match result {
            Ok(value) => self.engine.scope(|cx| language::describe(cx, cx.value(&value).unwrap())),
            Err(error) => {
                let stack = error.stack().iter().flat_map(|it| [it.function()].repeat(it.count()));
                format!("{}, in {:?}", error.message(), stack.collect::<Vec<_>>())
            }
        });
        seen
    }

    /// Returns all that the guest did.
    pub(super) fn perform(&mut self, action: &Action) -> Vec<String> {
        let mut seen = Vec::new();
        match action {
            Action::Call(call, times) => {
                let arguments = self.arguments(&call.arguments, FUEL);
                (0..*times).for_each(|_| seen.extend(self.call(call, &arguments)));
            }
            Action::Redefine(index, function) => self.define(*index, function),
            Action::Force(index) => {
                let sites = self.all_sites();
                if !sites.is_empty() {
                    self.engine.targets().on(index.get(&sites)).clone_call_target();
                }
            }
            Action::DropSite(function, site) => _ = self.host_sites.remove(&(*function, *site)),
            Action::Collect => self.engine.collect_garbage(),
            Action::Audit => self.audit_sites(),
        }
        seen
    }

    pub(super) fn all_targets(&mut self) -> Vec<CallTarget> {
        let mut targets = self.engine.targets();
        let family = |it: &Original| [vec![it.target.clone()], targets.at(&it.target).clones()];
        self.originals.iter().flat_map(family).flatten().collect()
    }

    fn all_sites(&mut self) -> Vec<DirectCallSite> {
        let mut own: Vec<_> = self.host_sites.iter().map(|(key, it)| (*key, it.clone())).collect();
        own.sort_by_key(|(key, _)| *key);
        let mut sites: Vec<_> = own.into_iter().map(|(_, site)| site).collect();
        for target in self.all_targets() {
            sites.extend(self.engine.targets().at(&target).sites());
        }
        sites
    }

    /// Known-site counts equal the sites that exist, and a site keeps its original target.
    pub(super) fn audit_sites(&mut self) {
        for (site, original) in self.audited_sites.drain(..) {
            assert_eq!(self.engine.targets().on(&site).call_target(), original);
        }
        let (sites, all_targets) = (self.all_sites(), self.all_targets());
        let (mut targets, mut counts) = (self.engine.targets(), HashMap::<_, usize>::new());
        for site in sites {
            let (original, current) =
                (targets.on(&site).call_target(), targets.on(&site).current_target());
            assert!(!targets.on(&site).is_discarded());
            assert_eq!(targets.at(&current).source().unwrap_or(current.clone()), original);
            *counts.entry(current.id()).or_default() += 1;
            self.audited_sites.push((site, original));
        }
        for target in all_targets {
            let expected = counts.get(&target.id()).copied().unwrap_or(0);
            assert_eq!(targets.at(&target).known_site_count(), expected);
        }
    }

    /// A root that forbids cloning is never cloned, and unforced splits stay within their limits.
    pub(super) fn audit_splits(&mut self) {
        let counts_all_nodes =
            matches!(self.setup.strategy, Splitting::Polymorphism | Splitting::Shared);
        for event in self.log.take() {
            let EventKind::Split { clone, is_forced, .. } = event.kind() else { continue };
            let source = self.originals.iter().find(|it| it.target.id() == event.target()).unwrap();
            assert!(self.engine.targets().at(&source.target).root().is_cloning_allowed());
            if !is_forced {
                let size = if counts_all_nodes { source.size } else { source.least_size };
                assert!(size <= self.setup.max_size, "a callee of {size} nodes was split");
                self.unforced_clones.insert(*clone, source.size);
            }
        }
        let live: Vec<_> = self.all_targets().iter().map(CallTarget::id).collect();
        if self.setup.strategy != Splitting::Polymorphism {
            self.unforced_clones.retain(|clone, _| live.contains(clone));
        }
        let used: usize = self.unforced_clones.values().sum();
        assert!(
            used <= self.budget,
            "clones have {used} nodes, over the budget of {}",
            self.budget
        );
    }
}
