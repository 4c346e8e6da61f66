//! Small roots and shorthands.

use std::sync::{Arc, Mutex};

use tuber::nodes::{
    Comparison, Kinds, NodeCost, NodeInfo, Operation, OperationBuilder, Root, RootBuilder,
    Specialization,
};
use tuber::targets::{
    CallTarget, DirectCallSite, Event, EventKind, Refusal, SiteView, Splitting, TargetView, Targets,
};
use tuber::{Engine, Handle, Options, Source, Tier, sl};

/// These tests count calls until a compilation, so the guest waits for each.
pub(crate) fn options(options: Options, named: &[(&str, &str)]) -> Options {
    [("BackgroundCompilation", "false")]
        .iter()
        .chain(named)
        .fold(options, |options, (name, value)| options.option(name, value).unwrap())
}

/// An engine that never compiles.
pub(crate) fn engine(strategy: Splitting, named: &[(&str, &str)]) -> Engine {
    Engine::new(&options(Options::default().tier(Tier::Interpreter).splitting(strategy), named))
}

pub(crate) fn load(engine: &mut Engine, code: &str) {
    engine.load(&sl::parse(&Source::new("test.sl", code)).unwrap()).unwrap();
}

pub(crate) fn run(engine: &mut Engine, function: &str, arguments: &[Handle]) -> Handle {
    let function = engine.global(function).unwrap();
    engine.call(&function, arguments).unwrap()
}

pub(crate) fn named(engine: &mut Engine, function: &str) -> CallTarget {
    let function = engine.global(function).unwrap();
    engine.targets().of_function(&function).unwrap()
}

pub(crate) fn int(value: i32) -> Handle {
    Handle::from(value)
}

pub(crate) fn text(engine: &mut Engine, text: &str) -> Handle {
    engine.scope(|cx| cx.keep(cx.string(text).unwrap()))
}

/// A new object with this one property.
pub(crate) fn object(engine: &mut Engine, key: &str) -> Handle {
    load(engine, &format!("function object() {{ o = new(); o.{key} = 1; return o; }}"));
    run(engine, "object", &[])
}

pub(crate) trait Shorthands {
    fn at(&mut self, target: &CallTarget) -> TargetView<'_>;
    fn on(&mut self, site: &DirectCallSite) -> SiteView<'_>;

    fn sites_to<const N: usize>(&mut self, target: &CallTarget) -> [DirectCallSite; N] {
        std::array::from_fn(|_| self.at(target).new_site())
    }

    fn call(&mut self, site: &DirectCallSite, argument: &Handle) {
        self.on(site).call(std::slice::from_ref(argument)).unwrap();
    }

    /// Calls through the site this often, and returns the target that it has then.
    fn warm(&mut self, site: &DirectCallSite, calls: usize, arguments: &[Handle]) -> CallTarget {
        (0..calls).for_each(|_| _ = self.on(site).call(arguments).unwrap());
        self.on(site).current_target()
    }
}

impl Shorthands for Targets<'_> {
    fn at(&mut self, target: &CallTarget) -> TargetView<'_> {
        self.target(target).unwrap()
    }

    fn on(&mut self, site: &DirectCallSite) -> SiteView<'_> {
        self.site(site).unwrap()
    }
}

/// Collects an engine's events.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<Event>>>);

impl Log {
    pub(crate) fn of(targets: &mut Targets<'_>) -> Self {
        let log = Self::default();
        let events = Arc::clone(&log.0);
        targets.listen(move |event| events.lock().unwrap().push(event.clone()));
        log
    }

    pub(crate) fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub(crate) fn take_refusals(&self) -> Vec<Refusal> {
        let reason = |event: Event| match event.kind() {
            EventKind::Refuse { reason, .. } => Some(*reason),
            _ => None,
        };
        self.take().into_iter().filter_map(reason).collect()
    }
}

pub(crate) fn cloneable(name: &str) -> RootBuilder {
    let mut tree = RootBuilder::new(name, &Source::new("kit", ""));
    tree.allow_cloning();
    tree
}

/// Three nodes: the root, the operation, and the read of the argument.
pub(crate) fn applying(operation: OperationBuilder) -> Root {
    let operation = operation.report_polymorphism().build().unwrap();
    let mut tree = cloneable(operation.name());
    let parameter = tree.parameter("x");
    let operand = tree.get(parameter);
    let body = tree.operation(&operation, &[operand]);
    tree.finish(body).unwrap()
}

/// A root with a polymorphic child. It returns 1.
pub(crate) fn dummy() -> Root {
    let operation = Operation::builder("dummy", 0)
        .info(NodeInfo::default().with_cost(NodeCost::Polymorphic))
        .with(Specialization::new("one", |steps| steps.int(1)));
    let mut tree = cloneable("Dummy");
    let body = tree.operation(&operation.build().unwrap(), &[]);
    tree.finish(body).unwrap()
}

/// A root of this many nodes that takes any arguments and returns null.
pub(crate) fn sized(size: usize) -> Root {
    let mut tree = cloneable("Sized");
    let nodes: Vec<_> = (2..size).map(|_| tree.null()).collect();
    let body = tree.block(&nodes);
    tree.finish(body).unwrap()
}

/// The site of the running root, which creates and adopts it on its first run.
pub(crate) fn own_site(targets: &mut Targets<'_>, callee: &CallTarget) -> DirectCallSite {
    let root = targets.running().unwrap();
    targets.at(&root).sites().pop().unwrap_or_else(|| {
        let site = targets.at(callee).new_site();
        targets.at(&root).adopt(&site).unwrap();
        site
    })
}

/// One node, which forwards its argument to `callee`.
pub(crate) fn forwarding(targets: &mut Targets<'_>, callee: &CallTarget) -> CallTarget {
    let (mut tree, callee) = (cloneable("Fwd"), callee.clone());
    tree.parameter("x");
    let root = tree.finish_with(move |caller, arguments| {
        let mut targets = caller.targets();
        let site = own_site(&mut targets, &callee);
        targets.on(&site).call(arguments)
    });
    targets.create(&root.unwrap())
}

/// Accepts the integer `value` alone, or all others.
pub(crate) fn int_case(name: &str, value: i32, is_wanted: bool) -> Specialization {
    Specialization::new(name, move |steps| {
        let ([x], value) = (steps.expect_operands([Kinds::INT]), steps.int(value));
        let is_equal = steps.compare_ints(Comparison::Equal, x, value);
        if is_wanted {
            steps.expect_true(is_equal)
        } else {
            steps.expect_false(is_equal)
        }
        x
    })
}

pub(crate) fn any_int() -> Specialization {
    Specialization::new("any int", |steps| steps.expect_operands([Kinds::INT])[0])
}

/// Tells 0 from other integers, and fails on the rest.
pub(crate) fn z() -> OperationBuilder {
    Operation::builder("Z", 1).with(int_case("not zero", 0, false)).with(any_int())
}
