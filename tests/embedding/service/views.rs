//! Reading the host's data in place.

use std::collections::VecDeque;

use tuber::{Engine, ErrorKind, HostType, Members, Options};

use super::{Item, Method, Order, State, assert_fails, engine, engines, order};

/// The guest's expression of `o` gives what Rust's does, in each tier.
#[track_caller]
fn reads(expression: &str, expected: impl Fn(&Order) -> String) {
    for (mut engine, turns) in engines(&format!("function f(o) return tostring({expression}) end"))
    {
        let function = engine.function::<(&Order,), String>("f").unwrap();
        for order in (0..turns).map(order) {
            assert_eq!(
                function.call(&mut engine, (&order,)).unwrap(),
                expected(&order),
                "{expression}"
            );
        }
    }
}

fn or_nil(value: Option<impl ToString>) -> String {
    value.map_or("nil".into(), |it| it.to_string())
}

#[test]
fn fields_and_variants_are_read() {
    reads("o.id + 1", |it| (it.id + 1).to_string());
    reads("o.total * 4 // 1 | 0", |it| it.id.to_string());
    reads("o.note", |it| or_nil(it.note.as_ref()));
    reads("o.buyer.name .. '!'", |it| format!("{}!", it.buyer.name));
    reads("o.state", |it| if it.state == State::New { "new" } else { "on_hold" }.into());
    reads("o.method.kind .. tostring(o.method.bin) .. tostring(o.method.value)", |it| {
        match &it.method {
            Method::Card { bin, .. } => format!("Card{bin}nil"),
            Method::Bank(iban) => format!("Banknil{iban}"),
            Method::Wallet => "Walletnilnil".into(),
        }
    });
    reads("o.absent", |_| "nil".into());
}

#[test]
fn texts_are_compared_and_kept() {
    reads("o.buyer.country == 'NL'", |it| (it.buyer.country == "NL").to_string());
    reads("o.buyer.country ~= 'Nederland'", |it| (it.buyer.country != "Nederland").to_string());
    reads("o.buyer.country == o.buyer.name or o.buyer.name == o.buyer.name", |_| "true".into());
    reads("#o.buyer.country", |it| it.buyer.country.len().to_string());
    reads("({NL = 1, DE = 2})[o.buyer.country]", |it| {
        or_nil([Some(1), Some(2), None][it.id as usize % 3])
    });
    reads("o.buyer == o.buyer and o.buyer ~= o.method", |_| "true".into());
}

#[test]
fn collections_are_indexed_measured_and_iterated() {
    reads("#o.items", |it| it.items.len().to_string());
    reads("o.items[2] and o.items[2].sku", |it| or_nil(it.items.get(1).map(|it| &it.sku)));
    reads("o.items[0] or o.items[-1] or o.items.x", |_| "nil".into());
    reads("o.headers.host .. #o.headers .. tostring(o.headers['none'])", |it| {
        format!("shop{}2nil", it.id)
    });
    reads("tostring(o.tags.gift) .. tostring(o.tags.other)", |_| "truenil".into());
    reads("o.stock[3][1] + o.payload[3] + #o.stock[7]", |_| "254".into());
    reads("table.concat(o.payload, ',') .. select('#', table.unpack(o.payload))", |_| {
        "1,2,2553".into()
    });
    let sum = |it: &Order| it.items.iter().map(|it| it.count).sum::<u16>().to_string();
    for iterator in ["ipairs(o.items)", "pairs(o.items)", "next, o.items"] {
        reads(
            &format!(
                "(function() local n = 0; for _, it in {iterator} do n = n + it.count end return n end)()"
            ),
            sum,
        );
    }
    reads(
        "(function() local s = ''; for k, v in pairs(o.stock) do s = s .. k .. #v end return s end)()",
        |_| "3270".into(),
    );
    reads(
        "(function() local n = 0; for _ in next, o.headers do n = n + 1 end return n end)()",
        |_| "2".into(),
    );
}

#[test]
fn methods_return_borrows_and_several_results() {
    reads("o:first() and o:first().sku", |it| or_nil(it.first().map(|it| &it.sku)));
    reads("table.concat({o:bounds(2)}, ' ')", |it| format!("{} {}", it.id - 2, it.id + 2));
    reads("select(2, o.bounds())", |it| (it.id + 1).to_string());
}

#[test]
fn simple_language_reads_the_same() {
    let code = r#"function f(o) {
        n = 0; i = 0;
        while (i < length(o.items)) { n = n + o.items[i].count; i = i + 1; }
        if (o.buyer.country == "NL" && o.method.kind == "Card") { n = n + 100; }
        return n + o.headers["host"] + has(o.tags, "gift") + length(keys(o.headers));
    }"#;
    for mut engine in crate::engines(code) {
        let function = engine.function::<(&Order,), String>("f").unwrap();
        for order in (0..crate::HOT).map(order) {
            let sum = order.items.iter().map(|it| it.count).sum::<u16>()
                + if order.id % 3 == 0 { 100 } else { 0 };
            assert_eq!(
                function.call(&mut engine, (&order,)).unwrap(),
                format!("{sum}shop{}true2", order.id)
            );
        }
    }
}

#[derive(HostType)]
#[host(methods = Request::methods)]
struct Request<'a> {
    path: &'a str,
    body: &'a [u8],
    item: Option<&'a Item>,
    parts: Vec<&'a str>,
    #[host(rename = "type")]
    sort: char,
    #[host(skip)]
    #[expect(dead_code, reason = "no guest sees it")]
    secret: u8,
}

impl Request<'_> {
    fn methods(members: &mut Members<'_, Request<'static>>) {
        members.method("starts", |it: &Request<'_>, prefix: &[u8]| it.body.starts_with(prefix));
    }
}

#[test]
fn a_type_may_borrow() {
    let code =
        "function f(r) return table.concat({r.path, r.body[2], r.item.sku, r.parts[2], r.type,
        tostring(r.secret), tostring(r:starts('ab')), tostring(r:starts(r.body))}, ' ') end";
    for (mut engine, turns) in engines(code) {
        let function = engine.function::<(&'static Request<'static>,), String>("f").unwrap();
        for turn in 0..turns {
            let (path, item) = (format!("/{turn}/x"), Item { sku: "s".into(), count: 1 });
            let request = Request {
                path: &path,
                body: b"abc",
                item: Some(&item),
                parts: path.split('/').collect(),
                sort: 'é',
                secret: 1,
            };
            assert_eq!(
                function.call(&mut engine, (&request,)).unwrap(),
                format!("/{turn}/x 98 s {turn} é nil true true")
            );
        }
    }
}

#[derive(Default, HostType)]
struct Numbers {
    a: i8,
    b: u8,
    c: i16,
    d: u16,
    e: i32,
    f: u32,
    g: i64,
    h: u64,
    i: f32,
    j: bool,
    k: [i16; 2],
    l: VecDeque<u8>,
    m: (u8, String),
}

#[test]
fn numbers_keep_their_width_and_sign() {
    let code = "function f(n) return ('%d %d %d %d %d %d %d %d %g %s %d %d %s'):format(
        n.a, n.b, n.c, n.d, n.e, n.f, n.g, n.h, n.i, n.j, n.k[2], n.l[1], n.m[2]) end";
    for (mut engine, turns) in engines(code) {
        let function = engine.function::<(&Numbers,), String>("f").unwrap();
        for turn in 0..turns {
            let x = [-1, i64::MIN, i64::MAX, 0x8080_8080, turn][turn as usize % 5];
            let (a, b, c, d, e, f, h) =
                (x as i8, x as u8, x as i16, x as u16, x as i32, x as u32, x as u64 >> 1);
            let (i, j, k, l, m) = (f32::from(b) / 2.0, x < 0, [0, c], [b].into(), (0, "m".into()));
            let text = function
                .call(&mut engine, (&Numbers { a, b, c, d, e, f, g: x, h, i, j, k, l, m },));
            assert_eq!(text.unwrap(), format!("{a} {b} {c} {d} {e} {f} {x} {h} {i} {j} {c} {b} m"));
        }
    }
}

#[test]
fn a_view_ends_with_its_call_and_a_text_does_not() {
    let code = "function keep(o) items, name = o.items, o.buyer.name; return #items end
        function use() return #items end
        function pause(o) thread = coroutine.wrap(function() local name = o.buyer.name; coroutine.yield(); return name end); thread() end
        function texts() return name .. thread() end";
    for (mut engine, turns) in engines(code) {
        for turn in 0..turns {
            for name in ["keep", "pause"] {
                engine.function::<_, ()>(name).unwrap().call(&mut engine, (&order(turn),)).unwrap();
            }
            let message =
                "test.lua:2: A borrowed `Vec<Item>` is used after the call that it was lent to";
            assert_fails(
                engine.function::<(), i64>("use").unwrap().call(&mut engine, ()),
                ErrorKind::Guest,
                message,
            );
            let texts =
                engine.function::<(), String>("texts").unwrap().call(&mut engine, ()).unwrap();
            assert_eq!(texts, format!("buyer {turn}").repeat(2));
        }
    }
}

#[test]
fn nothing_is_copied() {
    let mut small = Engine::new(&Options::default().max_heap_bytes(1 << 20));
    small
        .load(&super::parse(
            "function f(o) return o.payload[1] + o.payload[#o.payload] + #o.items end",
        ))
        .unwrap();
    let large = Order {
        payload: vec![7; 8 << 20],
        items: vec![order(1).items[0].clone(); 100_000],
        ..order(0)
    };
    assert_eq!(
        small.function::<_, i64>("f").unwrap().call(&mut small, (&large,)).unwrap(),
        100_014
    );
}

#[test]
fn a_view_converts_back_to_a_copy() {
    let mut engine = engine("function f(o) return o end function g(o) return o.items end");
    assert_eq!(
        engine.function::<_, Order>("f").unwrap().call(&mut engine, (&order(3),)).unwrap(),
        order(3)
    );
    assert_eq!(
        engine.function::<_, Vec<Item>>("g").unwrap().call(&mut engine, (&order(3),)).unwrap(),
        order(3).items
    );
}

#[cfg(feature = "serde")]
#[test]
fn json_is_a_view() {
    use serde_json::{Value, json};

    let code = "function f(j) return j.a.b[2] .. #j.a.b .. tostring(j.none) .. j.n + j.x end
        function g(j) j.a.b[1] = {new = true}; j.n = nil; return j.a end";
    for (mut engine, turns) in engines(code) {
        for turn in 0..turns {
            let mut document =
                json!({"a": {"b": [1, "two", null]}, "none": null, "n": turn, "x": 0.5});
            let text =
                engine.function::<_, String>("f").unwrap().call(&mut engine, (&document,)).unwrap();
            assert_eq!(text, format!("two3nil{turn}.5"));
            let part = engine
                .function::<_, Value>("g")
                .unwrap()
                .call(&mut engine, (&mut document,))
                .unwrap();
            assert_eq!(
                document,
                json!({"a": {"b": [{"new": true}, "two", null]}, "none": null, "x": 0.5})
            );
            assert_eq!(part, document["a"]);
        }
    }
}

#[test]
fn a_long_text_is_never_that_of_an_earlier_event() {
    let mut engine = super::engine("function f(buyer) return buyer.name:sub(1, 1) end");
    for letter in ["a", "b", "c", "d"] {
        let buyer = || super::Buyer { name: letter.repeat(2000), country: String::new() };
        let given: String = engine.function("f").unwrap().call(&mut engine, (buyer(),)).unwrap();
        assert_eq!(given, letter);
    }
}

#[test]
fn a_text_outlives_its_owner_where_a_loop_only_seemed_to_store_it() {
    #[derive(HostType)]
    struct Note {
        text: String,
    }

    impl Drop for Note {
        fn drop(&mut self) {
            self.text.make_ascii_uppercase();
        }
    }

    let code = "function f(turns)
          local p, last, length = {text = '', n = 0}, '', 0
          for i = 1, turns do
            local text = note(i).text
            p.text = text
            length = length + #('x'):rep(20 + i) + #('y'):rep(30 + i)
            if last ~= '' and last ~= 'note ' .. i - 1 then return last end
            last, p = text, {text = '', n = p.n + 1}
          end
          return last
        end";
    for every in 1..5 {
        let mut engine = Engine::new(&Options::default().tier(tuber::Tier::Eager).gc_stress(every));
        engine.define("note", |n: i64| Note { text: format!("note {n}") });
        engine.load(&super::parse(code)).unwrap();
        for _ in 0..5 {
            let last: String = engine.function("f").unwrap().call(&mut engine, (20,)).unwrap();
            assert_eq!(last, "note 20");
        }
    }
}
