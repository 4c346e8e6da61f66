//! The host's own types, borrowed and owned.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use tuber::nodes::Value;
use tuber::{
    Caller, Error, ErrorKind, Function, Handle, HostType, Lender, Limit, Members, Options, ToGuest,
};

use crate::{Event, HOT, Person, assert_fails, engine, engine_with, engines, event};

const EXPIRED: &str = "A borrowed `Event` is used after the call that it was lent to";

#[test]
fn fields_and_methods_give_what_rust_sees() {
    let code = r#"function f(e) {
        return e.amount + e.country + e.note + e.half + e.buyer.name + e["amount"] + e.times(3)
            + e.isFrom("C7") + (e.country == "C7") + ("" != e.country) + (e.note == "NULL") + (e.amount == "1");
    }"#;
    for mut engine in engines(code) {
        let f = engine.function::<(&Event,), String>("f").unwrap();
        for n in 0..HOT {
            let country = if n % 5 == 0 { String::new() } else { format!("C{}", n % 400) };
            let (is_c7, half) = (country == "C7", n as f64 / 2.0);
            let expected = format!(
                "{n}{country}NULL{half:?}buyer {n}{n}{}{is_c7}{is_c7}{}falsefalse",
                n * 3,
                !country.is_empty()
            );
            assert_eq!(f.call(&mut engine, (&event(n, &country),)).unwrap(), expected);
        }
        assert_fails(f.call(&mut engine, (&event(i64::MAX, ""),)), ErrorKind::Host, "too large");
    }
}

struct Numbered<const N: i64>;

impl<const N: i64> HostType for Numbered<N> {
    fn describe(members: &mut Members<'_, Self>) {
        members.computed("n", |_| N).method("plus", |_: &Self, x: i64| N + x);
    }
}

#[test]
fn one_site_tells_many_types_apart() {
    let code = "function f(x) { return x.n + x.plus(100); } function id(x) { return x; }
                function plain() { o = new(); o.n = 5; o.plus = id; return f(o); }";
    for mut engine in engines(code) {
        for _ in 0..HOT / 5 {
            macro_rules! check {
                ($($n:literal)*) => {$(
                    let f = engine.function::<(&Numbered<$n>,), i64>("f").unwrap();
                    assert_eq!(f.call(&mut engine, (&Numbered,)).unwrap(), 2 * $n + 100);
                )*};
            }
            check!(1 2 3 4 5 6 7 8);
            assert_eq!(
                engine.function::<(), i64>("plain").unwrap().call(&mut engine, ()).unwrap(),
                105
            );
        }
    }
}

#[test]
fn misuse_of_a_hosts_value_is_the_guests_error() {
    for (statement, kind, message) in [
        ("e.absent", ErrorKind::Guest, "Undefined property: absent"),
        ("e.times.amount", ErrorKind::Guest, "Undefined property: amount"),
        ("e.amount = 1", ErrorKind::Guest, "Cannot assign to property amount of a host's value"),
        ("e()", ErrorKind::Guest, "Undefined function: [foreign object]"),
        (
            "e.times()",
            ErrorKind::Conversion,
            "Expected an integer that fits `i64`, found null, in argument 2 of `times`",
        ),
        (
            "take(e.buyer)",
            ErrorKind::Conversion,
            "Expected a `Event`, found a `Person`, in argument 1 of `take`",
        ),
    ] {
        let mut engine = engine(&format!("function f(e) {{ {statement}; }}"));
        engine.define("take", |event: &Event| event.amount);
        let f = engine.function::<(&Event,), ()>("f").unwrap();
        assert_fails(f.call(&mut engine, (&event(1, ""),)), kind, message);
    }
}

#[test]
fn builtins_see_the_members() {
    let mut engine = engine(
        r#"function f(e) { return keys(e)[1] + length(e) + has(e, "half") + has(e, "x") + length(e.witnesses); }"#,
    );
    let f = engine.function::<(&Event,), String>("f").unwrap();
    assert_eq!(f.call(&mut engine, (&event(1, ""),)).unwrap(), "country8truefalse0");
}

#[test]
fn a_borrowed_value_expires_with_all_its_parts() {
    let code = r#"
        function keep(e) { o = new(); o.e = e; o.m = e.times; o.w = e.witnesses; o.c = e.country; return o; }
        function field(o, e) { return o.e.amount; }
        function compare(o, e) { return o.e.country == "NL"; }
        function key(o, e) { return o.e["amount"]; }
        function method(o, e) { return o.m(1); }
        function pass(o, e) { return take(o.e); }
        function part(o, e) { return o.w[0].name; }
        function copy(o) { return o.c; }
        function all(e) { o = keep(e); field(o); compare(o); key(o); method(o); pass(o); part(o); return o; }"#;
    for mut engine in engines(code) {
        engine.define("take", |event: &Event| event.amount);
        let all = engine.function::<(&Event,), Handle>("all").unwrap();
        let mut kept = Handle::NULL;
        for n in 0..HOT {
            let event = Box::new(Event { witnesses: vec![Person::default()], ..event(n, "NL") });
            kept = all.call(&mut engine, (&event,)).unwrap();
        }
        for name in ["field", "compare", "key", "method", "pass", "part"] {
            // Nor does a later loan revive it.
            let outcome =
                engine.function::<_, ()>(name).unwrap().call(&mut engine, (&kept, &event(1, "")));
            let message = if name == "part" {
                EXPIRED.replace("Event", "Vec<Person>")
            } else {
                EXPIRED.into()
            };
            assert_fails(outcome, ErrorKind::Guest, &message);
        }
        let copy = engine.function::<(Handle,), String>("copy").unwrap();
        assert_eq!(copy.call(&mut engine, (kept,)).unwrap(), "NL");
    }
}

#[test]
fn loans_nest() {
    let code = "function outer(e) { o = new(); o.outer = e; sum = lend(inner, o) + e.amount; return sum; }
                function inner(o, e) { o.inner = e; return o.outer.amount + e.amount; }
                function late(e) { o = new(); o.outer = e; lend(inner, o); return o.inner.amount; }";
    for mut engine in engines(code) {
        type Inner = Function<(Handle, &'static Event), i64>;
        engine.define("lend", |caller: &mut Caller<'_>, inner: Inner, holder: Handle| {
            inner.call(caller, (holder, &event(100, "")))
        });
        let outer = engine.function::<(&Event,), i64>("outer").unwrap();
        (0..HOT).for_each(|n| {
            assert_eq!(outer.call(&mut engine, (&event(n, ""),)).unwrap(), 100 + 2 * n)
        });
        let late = engine.function::<(&Event,), i64>("late").unwrap();
        assert_fails(late.call(&mut engine, (&event(1, ""),)), ErrorKind::Guest, EXPIRED);
    }
}

#[test]
fn a_panic_in_a_conversion_ends_the_loan() {
    struct Smuggler(Event, std::cell::RefCell<Handle>);

    impl ToGuest for Smuggler {
        fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
            self.1.replace(lender.keep(self.0.to_guest(lender)?));
            panic!("after lending")
        }
    }

    let mut engine = engine("function f(e) { return e.amount; }");
    let smuggler = Smuggler(event(1, ""), Handle::NULL.into());
    let f = engine.function::<(&Smuggler,), ()>("f").unwrap();
    catch_unwind(AssertUnwindSafe(|| f.call(&mut engine, (&smuggler,)))).unwrap_err();
    let outcome =
        engine.function::<_, ()>("f").unwrap().call(&mut engine, (smuggler.1.into_inner(),));
    assert_fails(outcome, ErrorKind::Guest, EXPIRED);
}

struct Tracked {
    owner: Person,
    uses: Arc<AtomicUsize>,
}

impl HostType for Tracked {
    fn describe(members: &mut Members<'_, Self>) {
        members
            .field("owner", |it| &it.owner)
            .method("use", |it: &Self| it.uses.fetch_add(1, SeqCst));
    }

    fn heap_bytes(&self) -> usize {
        100_000
    }
}

#[test]
fn an_owned_value_lives_as_long_as_any_part_of_it() {
    for mut engine in
        engines("function part(t) { t.use(); return t.owner; } function name(p) { return p.name; }")
    {
        let uses = Arc::new(AtomicUsize::new(0));
        let tracked = Tracked { owner: Person { name: "Ann".into() }, uses: Arc::clone(&uses) };
        let part: Handle = engine.function("part").unwrap().call(&mut engine, (tracked,)).unwrap();
        engine.collect_garbage();
        assert_eq!((uses.load(SeqCst), Arc::strong_count(&uses)), (1, 2));
        let name: String = engine.function("name").unwrap().call(&mut engine, (part,)).unwrap();
        assert_eq!(name, "Ann");
        engine.collect_garbage();
        assert_eq!(Arc::strong_count(&uses), 1);
    }
}

#[test]
fn owned_values_count_toward_the_heap_and_go_with_the_engine() {
    let code = "function f(keeps) { o = new(); i = 0; while (i < 500) { o[i * keeps] = make().owner; i = i + 1; } }";
    let mut engine = engine_with(&Options::default().max_heap_bytes(4 << 20), code);
    let uses = Arc::new(AtomicUsize::new(0));
    let shared = Arc::clone(&uses);
    engine.define("make", move || Tracked { owner: Person::default(), uses: Arc::clone(&shared) });
    let f = engine.function::<(i64,), ()>("f").unwrap();
    f.call(&mut engine, (0,)).unwrap();
    assert_eq!(f.call(&mut engine, (1,)).unwrap_err().kind(), ErrorKind::Limit(Limit::Heap));
    drop(engine);
    assert_eq!(Arc::strong_count(&uses), 1);
}

#[test]
fn a_hosts_value_comes_back_as_a_clone() {
    let (mut engine, event) =
        (engine("function last(all) { return all[length(all) - 1]; }"), event(3, "NL"));
    let lent = engine.function::<(&[Event],), Event>("last").unwrap();
    assert_eq!(lent.call(&mut engine, (std::slice::from_ref(&event),)).unwrap(), event);
    let shared = engine.function::<(Vec<Arc<Event>>,), Event>("last").unwrap();
    assert_eq!(shared.call(&mut engine, (vec![Arc::new(event.clone())],)).unwrap(), event);
}

#[test]
fn a_field_that_is_only_compared_through_a_local_compares_as_its_text() {
    let known =
        ["", "N", "NL", "NLD", "sixteen bytes ok", "more than sixteen bytes", "<not copied>"];
    let tests: String =
        (1..).zip(known).map(|(n, it)| format!(r#"if (c == "{it}") {{ return {n}; }}"#)).collect();
    let code = format!(
        r#"function country(e) {{ c = e.country; {tests} return 0; }}
        function note(e) {{ c = e.note; {tests} return 0; }}
        function amount(e) {{ c = e.amount; {tests} return 0; }}
        function object(e) {{ o = new(); o.country = e.country; return country(o); }}
        function kept(e) {{ c = e.country; if (c == "NL") {{ return "known"; }} return c; }}
        function passed(e) {{ d = c = e.country; if (c == "NL") {{ return "known"; }} return d; }}"#
    );
    let others = ["L", "NLL", "LN", "sixteen bytes no", "more than sixteen bytez", "<not copied>>"];
    for mut engine in engines(&code) {
        let cases = (1..).zip(known).chain(others.map(|text| (0, text))).collect::<Vec<_>>();
        for &(expected, text) in cases.iter().cycle().take(HOT as usize) {
            let note = (text != "NL").then(|| text.to_owned());
            let event = Event { note, ..event(1, text) };
            let noted = if text == "NL" { 0 } else { expected };
            for (name, expected) in
                [("country", expected), ("object", expected), ("note", noted), ("amount", 0)]
            {
                let function = engine.function::<(&Event,), i64>(name).unwrap();
                assert_eq!(
                    function.call(&mut engine, (&event,)).unwrap(),
                    expected,
                    "{name} {text}"
                );
            }
            for name in ["kept", "passed"] {
                let function = engine.function::<(&Event,), String>(name).unwrap();
                let result = function.call(&mut engine, (&event,)).unwrap();
                assert_eq!(result, if text == "NL" { "known" } else { text });
            }
        }
    }
}

#[test]
fn a_kept_value_no_longer_tells_its_members() {
    let code = r#"function keep(e) { o = new(); o.e = e; return o; }
        function ask(o) { return has(o.e, "amount"); }
        function list(o) { return keys(o.e); }
        function count(o) { return length(o.e); }"#;
    let mut engine = crate::engine(code);
    let keep = engine.function::<(&Event,), Handle>("keep").unwrap();
    let kept = keep.call(&mut engine, (&event(1, "NL"),)).unwrap();
    for name in ["ask", "list", "count"] {
        let function = engine.function::<(&Handle,), ()>(name).unwrap();
        let error = function.call(&mut engine, (&kept,)).unwrap_err();
        assert!(error.message().ends_with("is used after the call that it was lent to"), "{name}");
    }
}
