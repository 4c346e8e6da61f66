//! Random graphs of weak objects, ephemerons and finalizers lose exactly what a plain model loses.
//!
//! While a graph changes the host holds all its objects, so only the collection that ends a round can
//! clear anything, however many others there are.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tuber::nodes::{Context, Value};
use tuber::{Engine, Handle};

use crate::lisp;
use crate::run::engines;

const MODES: [&str; 4] = ["", "k", "v", "kv"];
/// Dense and sparse keys.
const INTEGERS: [i64; 6] = [1, 2, 3, 9, -4, 100_000];
const PROGRAM: &str = "(observe) (def (put table key value) (store (pin table) key (pin value)))";

/// A key or a value. Objects go by the order in which they were made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Int(i64),
    Text(String),
    Object(usize),
}

/// Its numbers pick among the objects that are alive.
#[derive(Clone, Debug)]
enum Change {
    New(&'static str),
    Put(usize, Item, Option<Item>),
    Mode(usize, &'static str),
    Doom(usize),
    /// Adds more names than a shape holds.
    Fatten(usize),
}

#[derive(Clone, Debug, Default)]
struct Object {
    mode: &'static str,
    entries: BTreeMap<Item, Item>,
}

#[derive(Default)]
struct Model {
    objects: BTreeMap<usize, Object>,
    doomed: Vec<usize>,
    made: usize,
}

fn is_dead(item: &Item, marked: &BTreeSet<usize>) -> bool {
    matches!(item, Item::Object(id) if !marked.contains(id))
}

impl Model {
    fn mark(&self, marked: &mut BTreeSet<usize>) {
        loop {
            let mut found = Vec::new();
            for Object { mode, entries } in marked.iter().map(|id| &self.objects[id]) {
                for (key, value) in entries {
                    let has_key = !mode.contains('k') || !is_dead(key, marked);
                    found.extend(has_key.then_some(key));
                    found.extend((has_key && !mode.contains('v')).then_some(value));
                }
            }
            match found.into_iter().find(|item| is_dead(item, marked)) {
                Some(&Item::Object(id)) => _ = marked.insert(id),
                _ => return,
            }
        }
    }

    /// Gives the objects that are finalized, in order.
    fn collect(&mut self, mut marked: BTreeSet<usize>) -> Vec<usize> {
        self.mark(&mut marked);
        for (_, object) in self.objects.iter_mut().filter(|(id, _)| marked.contains(id)) {
            object
                .entries
                .retain(|_, value| !is_dead(value, &marked) || !object.mode.contains('v'));
        }
        let mut due: Vec<_> = self.doomed.extract_if(.., |id| !marked.contains(id)).collect();
        due.reverse();
        marked.extend(&due);
        self.mark(&mut marked);
        self.objects.retain(|id, _| marked.contains(id));
        for object in self.objects.values_mut() {
            object.entries.retain(|key, value| !is_dead(key, &marked) && !is_dead(value, &marked));
        }
        due
    }
}

#[derive(Default)]
struct Finalized(RefCell<Vec<Handle>>);

struct World {
    engine: Engine,
    model: Model,
    handles: BTreeMap<usize, Handle>,
    ids: BTreeMap<u64, usize>,
}

impl World {
    fn new(mut engine: Engine) -> Self {
        engine.load(&lisp::parse(PROGRAM)).unwrap();
        engine.as_one_call(|caller| {
            caller.set_finalizer(|caller, dead| {
                caller.scope(|cx| cx.state::<Finalized>().0.borrow_mut().push(dead.clone()));
                Ok(())
            });
        });
        Self { engine, model: Model::default(), handles: BTreeMap::new(), ids: BTreeMap::new() }
    }

    fn pick(&self, number: usize) -> usize {
        *self.handles.keys().nth(number % self.handles.len()).unwrap()
    }

    fn resolve(&self, item: &Item) -> Item {
        if let Item::Object(number) = item {
            Item::Object(self.pick(*number))
        } else {
            item.clone()
        }
    }

    fn handle(&mut self, item: &Item) -> Handle {
        match item {
            Item::Int(int) => self.engine.scope(|cx| cx.keep(cx.int(*int))),
            Item::Text(text) => self.engine.scope(|cx| cx.keep(cx.symbol(text).unwrap())),
            Item::Object(id) => self.handles[id].clone(),
        }
    }

    fn put(&mut self, id: usize, key: Item, value: Option<Item>) {
        let stored = value.as_ref().map_or(Handle::NULL, |value| self.handle(value));
        let (arguments, put) =
            ([self.handles[&id].clone(), self.handle(&key), stored], self.engine.global("put"));
        self.engine.call(&put.unwrap(), &arguments).unwrap();
        let entries = &mut self.model.objects.get_mut(&id).unwrap().entries;
        match value {
            Some(value) => entries.insert(key, value),
            None => entries.remove(&key),
        };
    }

    fn set_mode(&mut self, id: usize, mode: &'static str) {
        self.model.objects.entry(id).or_default().mode = mode;
        self.engine
            .scope(|cx| {
                let class = cx.new_record(&[(cx.symbol("mode")?, cx.string(mode)?)])?;
                cx.set_class(cx.value(&self.handles[&id])?, class)
            })
            .unwrap();
    }

    fn apply(&mut self, change: &Change) {
        match *change {
            Change::New(mode) => {
                let (id, (handle, identity)) = (
                    self.model.made,
                    self.engine.scope(|cx| {
                        let object = cx.new_object();
                        (cx.keep(object), cx.identity(object).unwrap())
                    }),
                );
                self.model.made += 1;
                self.handles.insert(id, handle);
                assert_eq!(self.ids.insert(identity, id), None);
                self.set_mode(id, mode);
            }
            Change::Put(holder, ref key, ref value) => {
                self.put(
                    self.pick(holder),
                    self.resolve(key),
                    value.as_ref().map(|it| self.resolve(it)),
                );
            }
            Change::Mode(number, mode) => self.set_mode(self.pick(number), mode),
            Change::Doom(number) => {
                let id = self.pick(number);
                self.engine
                    .scope(|cx| cx.finalize_when_dead(cx.value(&self.handles[&id]).unwrap()));
                if !self.model.doomed.contains(&id) {
                    self.model.doomed.push(id);
                }
            }
            Change::Fatten(number) => {
                for index in 0..70 {
                    let value =
                        if index % 16 == 5 { Item::Object(self.pick(index)) } else { Item::Int(0) };
                    self.put(self.pick(number), Item::Text(format!("fat{index}")), Some(value));
                }
            }
        }
    }

    /// Lets go of all but `roots`, collects, and then takes hold of all that can still be reached.
    fn collect(&mut self, roots: &[usize]) {
        let roots: BTreeSet<_> = roots.iter().map(|&number| self.pick(number)).collect();
        self.handles.retain(|id, _| roots.contains(id));
        let due = self.model.collect(roots);
        self.engine.as_one_call(|caller| caller.collect_garbage()).unwrap();
        let Self { engine, model, handles, ids } = self;
        engine.scope(|cx| {
            let finalized = cx.state::<Finalized>().0.take();
            let open = |handle| cx.value(handle).unwrap();
            let seen: Vec<_> = finalized.iter().map(|it| item(cx, ids, open(it))).collect();
            assert_eq!(seen, Vec::from_iter(due.into_iter().map(Item::Object)));
            let held = std::mem::take(handles);
            let mut pending: Vec<_> = finalized.iter().chain(held.values()).map(open).collect();
            while let Some(value) = pending.pop() {
                let Item::Object(id) = item(cx, ids, value) else { continue };
                if handles.insert(id, cx.keep(value)).is_none() {
                    let entries = cx.entries(value);
                    let seen = entries.iter().map(|it| (item(cx, ids, it.0), item(cx, ids, it.1)));
                    assert_eq!(BTreeMap::from_iter(seen), model.objects[&id].entries, "in {id}");
                    pending.extend(entries.into_iter().flat_map(<[_; 2]>::from));
                }
            }
        });
        // A key whose weak value was cleared is garbage by now, which would die at a moment of its own.
        if self.model.objects.len() > self.handles.len() {
            self.collect(&Vec::from_iter(0..self.handles.len()));
        }
    }
}

fn item<'a>(cx: &Context<'a>, ids: &BTreeMap<u64, usize>, value: Value<'a>) -> Item {
    let plain = value.as_int().map(Item::Int).or_else(|| Some(Item::Text(cx.text(value)?.into())));
    plain.unwrap_or_else(|| Item::Object(ids[&cx.identity(value).unwrap()]))
}

fn change() -> impl Strategy<Value = Change> {
    let (number, mode) = (0..64_usize, prop::sample::select(&MODES[..]));
    let item = prop_oneof![
        1 => prop::sample::select(&INTEGERS[..]).prop_map(Item::Int),
        1 => (0..12).prop_map(|index| Item::Text(format!("name{index}"))),
        3 => number.clone().prop_map(Item::Object),
    ];
    let put = (number.clone(), item.clone(), prop::option::weighted(0.9, item));
    prop_oneof![
        12 => mode.clone().prop_map(Change::New),
        40 => put.prop_map(|(holder, key, value)| Change::Put(holder, key, value)),
        2 => (number.clone(), mode).prop_map(|(number, mode)| Change::Mode(number, mode)),
        5 => number.clone().prop_map(Change::Doom),
        1 => number.prop_map(Change::Fatten),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::with_cases(crate::generated::cases() * 2)
    })]

    #[test]
    fn the_collector_agrees_with_the_model(
        rounds in vec((vec(change(), 0..60), vec(0..64_usize, 1..4)), 1..6),
    ) {
        for (_, engine) in engines() {
            let mut world = World::new(engine);
            world.apply(&Change::New(""));
            for (changes, roots) in &rounds {
                for change in changes {
                    world.apply(change);
                }
                world.collect(roots);
            }
        }
    }
}
