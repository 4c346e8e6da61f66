//! Asynchronous calls, with no executor but a loop.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use tuber::{Caller, Engine, ErrorKind, Function, Limit, Options};

use super::{Order, assert_fails, engine, engine_with, engines, order, parse, text_of};

/// Is pending once.
async fn later<T>(value: T) -> T {
    let mut is_ready = false;
    let once = |context: &mut Context<'_>| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut is_ready, true) { Poll::Ready(()) } else { Poll::Pending }
    };
    std::future::poll_fn(once).await;
    value
}

fn poll<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Also gives how often it was pending.
fn finish<F: Future>(future: F) -> (F::Output, usize) {
    let mut future = pin!(future);
    (0..)
        .find_map(
            |count| if let Poll::Ready(it) = poll(&mut future) { Some((it, count)) } else { None },
        )
        .unwrap()
}

fn with_waits(mut engine: Engine) -> Engine {
    engine.define_async("twice", |n: i64| later(2 * n));
    engine.define_async("now", |n: i64| std::future::ready((n, "second")));
    engine.define_async("fail", |text: String| later(text.parse::<u8>()));
    engine.define_async("never", std::future::pending::<()>);
    engine
}

#[test]
fn a_guest_waits_at_any_depth() {
    for (body, waits) in [
        ("return twice(n)", 1),
        ("return select(2, pcall(function() return twice(n) end))", 1),
        ("local x, y = now(n); return x + n + #y - 6", 0),
        ("local function down(d) if d == 0 then return twice(n) end return down(d - 1) + 0 end return down(50)", 1),
        ("local sum = 0; for v in coroutine.wrap(function() coroutine.yield(twice(n) // 2); coroutine.yield(twice(n) // 2) end) do sum = sum + v end return sum", 2),
        ("local inner = coroutine.wrap(function() while true do coroutine.yield(twice(n)) end end)
          local outer = coroutine.wrap(function() while true do coroutine.yield(inner() + 0) end end)
          outer(); outer(); return outer() + 0", 3),
        ("local t = {n, 0}; table.sort(t, function(a, b) return twice(a) < 2 * b end); return 2 * t[2]", 1),
        ("return (('x'):gsub('x', function() return twice(n) end)) + 0", 1),
        ("local function down(d) if d == 0 then return twice(n) end return down(d - 1) + 0 end
          local function order() local x = down(30); n = select(2, pcall(coroutine.yield)):find('across') and x end
          return coroutine.wrap(function() table.sort({1, 2}, order); coroutine.yield(n) end)()", 1),
        ("local function down(d) if d == 0 then twice(n); fail('x') end return down(d - 1) + 0 end
          return select(2, xpcall(down, function() return 2 * n end, 40))", 2),
        ("return setmetatable({}, {__index = function(_, k) return twice(k) end})[n]", 1),
        ("do local c <close> = setmetatable({}, {__close = function() n = twice(n) end}) end return n", 1),
        ("local ok, problem = pcall(fail, 'x'); assert(problem:find('invalid digit')); return 2 * n", 1),
    ] {
        for (index, (engine, turns)) in engines(&format!("function f(n) {body} end")).enumerate() {
            let mut engine = with_waits(engine);
            let function = engine.function::<_, i64>("f").unwrap();
            for n in 1..turns.min(1500) {
                let (result, pending) = finish(function.call_async(&mut engine, (n,)));
                assert_eq!(result.unwrap(), 2 * n, "{body} in setting {index}");
                assert!(pending >= waits);
            }
        }
    }
}

#[test]
fn simple_language_waits_too() {
    for engine in crate::engines(
        "function g(n) { return twice(n) + 1; } function f(n) { return g(n) + g(1); }",
    ) {
        let mut engine = with_waits(engine);
        let function = engine.function::<_, i64>("f").unwrap();
        (0..crate::HOT).for_each(|n| {
            assert_eq!(finish(function.call_async(&mut engine, (n,))).0.unwrap(), 2 * n + 4)
        });
    }
}

#[test]
fn a_borrowed_event_is_there_after_a_wait_on_another_thread() {
    let code = "function f(o) local buyer, name = o.buyer, o.buyer.name; o.id = twice(o.id); return name .. buyer.country end";
    for (engine, turns) in engines(code) {
        let mut engine = with_waits(engine);
        for id in 0..turns.min(200) {
            let mut event = order(id);
            let mut call = engine
                .function::<(&mut Order,), String>("f")
                .unwrap()
                .call_async(&mut engine, (&mut event,));
            assert!(poll(&mut call).is_pending());
            let text = std::thread::scope(|threads| {
                threads.spawn(|| finish(call).0.unwrap()).join().unwrap()
            });
            assert_eq!((text, event.id), (format!("buyer {id}{}", event.buyer.country), 2 * id));
        }
    }
}

#[test]
fn a_module_and_a_main_chunk_can_wait() {
    let mut engine = with_waits(Engine::default());
    tuber::lua::set_resolver(&mut engine, |_| Ok(Some(parse("return twice(20)"))));
    assert_eq!(
        finish(engine.load_async(&parse("return require('m') + twice(1)"))).0.unwrap().as_int(),
        Some(42)
    );
}

#[test]
fn dropping_or_forgetting_a_call_ends_it_alone() {
    let code = "function f(o) kept = o; thread = coroutine.create(function() never(); reached = true end); coroutine.resume(thread) end";
    for forgets in [false, true] {
        let (mut engine, event) = (with_waits(engine(code)), order(1));
        let mut call = engine.function::<_, ()>("f").unwrap().call_async(&mut engine, (&event,));
        assert!(poll(&mut call).is_pending() && poll(&mut call).is_pending());
        if forgets {
            std::mem::forget(call)
        } else {
            drop(call)
        }
        drop(event);
        engine.collect_garbage();
        let text = text_of(
            &mut engine,
            "return coroutine.status(thread) .. tostring(reached) .. select(2, pcall(function() return kept.id end))",
        );
        assert_eq!(
            text,
            "deadniltest.lua:1: A borrowed `Order` is used after the call that it was lent to"
        );
        assert_eq!(
            finish(engine.load_async(&parse("return twice(4)"))).0.unwrap().as_int(),
            Some(8)
        );
    }
}

#[test]
fn waiting_is_not_charged_to_the_timeout_and_running_is() {
    let mut engine = with_waits(engine(
        "function f() twice(1); for i = 1, 1e5 do end end function g() while true do twice(1) end end",
    ));
    engine.set_timeout(Duration::from_millis(500));
    let mut call = engine.function::<(), ()>("f").unwrap().call_async(&mut engine, ());
    assert!(poll(&mut call).is_pending());
    std::thread::sleep(Duration::from_millis(600));
    finish(call).0.unwrap();
    engine.set_timeout(Duration::from_millis(20));
    let error =
        finish(engine.function::<(), ()>("g").unwrap().call_async(&mut engine, ())).0.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Time));
}

#[test]
fn a_long_computation_gives_its_thread_back() {
    for body in [
        "while true do end",
        "return f()",
        "while true do now(1) end",
        "coroutine.wrap(function() repeat until false end)()",
    ] {
        for (engine, _) in engines(&format!("function f() {body} end")) {
            let mut engine = with_waits(engine);
            let mut call = engine.function::<(), ()>("f").unwrap().call_async(&mut engine, ());
            assert!((0..10).all(|_| poll(&mut call).is_pending()), "{body}");
        }
    }
}

#[test]
fn fuel_spans_the_waits() {
    let mut engine = with_waits(engine_with(
        &Options::default().fuel(1000),
        "function f() while true do twice(1) end end",
    ));
    let error =
        finish(engine.function::<(), ()>("f").unwrap().call_async(&mut engine, ())).0.unwrap_err();
    assert_eq!((error.kind(), engine.fuel_used()), (ErrorKind::Limit(Limit::Fuel), Some(1000)));
}

struct Count(AtomicUsize);

impl Wake for Count {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

#[test]
fn an_interruption_wakes_a_call_that_waits() {
    let mut engine = with_waits(engine("function f() pcall(never) end"));
    let (handle, wakes) = (engine.interrupt_handle(), Arc::new(Count(AtomicUsize::new(0))));
    let mut call = engine.function::<(), ()>("f").unwrap().call_async(&mut engine, ());
    // On a busy machine its time slice can end before it waits, and then it wakes itself.
    wakes.0.store(1, SeqCst);
    while wakes.0.swap(0, SeqCst) > 0 {
        assert!(
            Pin::new(&mut call)
                .poll(&mut Context::from_waker(&Arc::clone(&wakes).into()))
                .is_pending()
        );
    }
    handle.interrupt();
    assert_eq!(wakes.0.load(SeqCst), 1);
    assert_fails(finish(call).0, ErrorKind::Limit(Limit::Interrupt), "Interrupted");
}

#[test]
fn a_late_interruption_does_not_stop_the_next_call() {
    let mut engine = engine("function f() late(); for i = 1, 1e4 do end end");
    let (function, any) = (engine.function::<(), ()>("f").unwrap(), engine.interrupt_handle());
    let first = engine.interrupt_handle_for_next_call();
    engine.define("late", || ());
    function.call(&mut engine, ()).unwrap();
    any.interrupt();
    engine.scope(|cx| cx.charge_work(1 << 30)).unwrap();
    engine.define("late", move || first.interrupt());
    function.call(&mut engine, ()).unwrap();
    engine.interrupt_handle().interrupt();
    engine.scope(|cx| cx.charge_work(1 << 30)).unwrap();
    assert_fails(function.call(&mut engine, ()), ErrorKind::Limit(Limit::Interrupt), "Interrupted");
    function.call(&mut engine, ()).unwrap();
}

#[test]
fn where_no_call_can_wait_is_an_error() {
    let mut engine =
        with_waits(engine("function f() return twice(1) end function g() return back(f) end"));
    engine.define("back", |caller: &mut Caller<'_>, f: Function<(), i64>| f.call(caller, ()));
    let outcome = engine.function::<(), i64>("f").unwrap().call(&mut engine, ());
    assert_fails(
        outcome,
        ErrorKind::Usage,
        "`twice` is asynchronous, so it needs an asynchronous call",
    );
    let error =
        finish(engine.function::<(), i64>("g").unwrap().call_async(&mut engine, ())).0.unwrap_err();
    assert!(error.message().contains("`twice` cannot wait in a callback"), "{error:?}");
}

#[test]
fn a_future_that_panics_fails_its_call() {
    let mut engine = engine("function f() pcall(broken) end");
    engine.define_async("broken", || async { later(None::<i64>).await.unwrap() });
    let error =
        finish(engine.function::<(), ()>("f").unwrap().call_async(&mut engine, ())).0.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert!(error.stack().iter().any(|entry| entry.function() == "f"));
    assert_eq!(text_of(&mut engine, "return 'usable'"), "usable");
}
