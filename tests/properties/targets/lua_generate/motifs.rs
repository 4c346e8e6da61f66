//! Templates of state that lives through a section's loop, and changes under it.

#[derive(Clone, Copy)]
pub(super) struct Motif {
    /// Runs before the loop.
    pub(super) setup: &'static str,
    /// Runs in each turn, and sees the names of the setup.
    pub(super) step: &'static str,
    /// What a step costs beyond its own text.
    pub(super) extra_cost: usize,
}

pub(super) const MOTIFS: &[Motif] = &[
    // Closures that share an upvalue, which looks constant for a while.
    Motif {
        setup: "local function cell?(v)
                return function() return v end, function(w) v = w end
            end
            local get?, set? = cell?($k)
            local other? = cell?($u)",
        step: "if $w then set?($v) end
            add(get?())
            if $w then get?, other? = other?, get? end",
        extra_cost: 50,
    },
    // A chain of prototypes that is shadowed, cut and spliced.
    Motif {
        setup: "local root? = { v = $k }
            local link? = { __index = root? }
            local middle? = setmetatable({}, link?)
            local leaf? = setmetatable({}, { __index = middle? })",
        step: "if $w then `root?.v = $v;middle?.v = $v;rawset(middle?, 'v', $u)` end
            if $w then link?.__index = `nil;{ v = $u };function(_, k) return k .. t end;root?` end
            if $w then `middle?.v = nil;leaf?.v = $u;setmetatable(middle?, nil);root?.v = nil` end
            add(leaf?.v)",
        extra_cost: 0,
    },
    // Stores that meet `__newindex` only while the key is absent.
    Motif {
        setup: "local log?, meta? = {}, {}
            local target? = setmetatable({}, meta?)",
        step: "if $w then meta?.__newindex = `log?;function(_, k, v) log?[k] = weigh(v) end` end
            if $w then `meta?.__newindex = nil;meta?.__index = log?;setmetatable(target?, nil)` end
            target?.v, target?[1] = $v, turn
            note(target?.v, log?.v, target?[1], log?[1])
            if $b then rawset(target?, `'v';1`, nil) end",
        extra_cost: 100,
    },
    // Temporaries that escape only late.
    Motif {
        setup: "local V?, kept? = {}, nil
            local function vector?(x, y) return setmetatable({ x = x, y = y }, V?) end
            V?.__add = function(a, b) return vector?(a.x + b.x, a.y + b.y) end
            V?.__unm = function(a) return vector?(-a.x, -a.y) end
            V?.__eq = function(a, b) return a.x == b.x end
            V?.__len = function(a) return a.y end
            V?.__call = function(a, k) return a.x * k, a.y end
            local total? = vector?(0, 0)",
        step: "local u? = vector?($i, $n)
            local w? = u? + -vector?($k, turn)
            if $w then kept? = `u?;w?` end
            if $w then V?.__add = function(a, b) kept? = b return vector?(a.x ~ b.x, b.y) end end
            if $w then `V?.__eq = nil;V?.__len = nil;u?.y = $n;collect(t)` end
            total? = total? + w?
            note(#total?, u? == w?, rawequal(kept?, u?), kept? and kept?.y, w?($k))",
        extra_cost: 500,
    },
    // One operator, whose metamethod comes and goes.
    Motif {
        setup: "local meta? = {}
            local operand? = setmetatable({ x = $k }, meta?)
            local event?, apply? = `'__add', function(a, b) return a + b end;\
                '__idiv', function(a, b) return b // a end;\
                '__bxor', function(a, b) return a ~ b end;\
                '__shl', function(a, b) return b << a end;\
                '__concat', function(a, b) return a .. 'x' .. plain(b) end;\
                '__le', function(a, b) return a >= b end;\
                '__lt', function(a, b) return a < b end;\
                '__call', function(a, b) return a(b, 1) end;\
                '__index', function(a, b) return a[b] end`
            meta?[event?] = function(a, b) return weigh(a) - weigh(b) end",
        step: "if $w then meta?[event?] = `nil;function(_, b) return b, 1 end;function() end` end
            if $w then rawset(meta?, event?, function(a) `error(a);return $u;return t` end) end
            check(pcall(apply?, operand?, $v))",
        extra_cost: 250,
    },
    // A coroutine that yields from within other things, and is replaced when it ends.
    Motif {
        setup: "local function wait?(_, v) return coroutine.yield(v) end
            local waiter? = setmetatable({}, {
                __index = wait?, __add = wait?, __lt = wait?, __concat = wait?, __call = wait?,
            })
            local function body?(t, turn)$[function]
                local c <close> = closing(turn)
                for k = 1, $k * 4 do
                    `add(waiter?[k]);add(waiter? + k);add(waiter? < k);add('a' .. waiter? .. k)`
                    check(pcall(function()
                        local v = waiter?(k)
                        `return v + 1;return v // 2, k;if $w then error(v) end`
                    end))
                    for v in wait?, 0, k do add(v) break end
                    `;if $w then error($u) end;if $w then return $a end`
                end
            end$[end]
            local co? = coroutine.create(body?)",
        step: "if coroutine.status(co?) == 'dead' then
                `check(coroutine.close(co?));check(coroutine.resume(co?))`
                co? = coroutine.create(body?)
                check(coroutine.resume(co?, t, turn))
            elseif turn == 0 then
                check(coroutine.resume(co?, t, turn))
            elseif $w then
                check(coroutine.close(co?))
            else
                check(coroutine.resume(co?, plain($v)))
            end",
        extra_cost: 300,
    },
    // A loop that gets hot inside a coroutine.
    Motif {
        setup: "local next? = coroutine.wrap(function(t, turn)$[function]
                local i?, n? = 0, 0$[let i i?]$[let n n?]
                while true do
                    i?, n? = $i, $n
                    t, turn = coroutine.yield(i?, n?)
                end
            end$[end])",
        step: "note(next?(t, turn))
            if $w then collect(t) end",
        extra_cost: 300,
    },
    // Recursion, through tail calls and not.
    Motif {
        setup: "local odd?
            local function even?(n, v) if n == 0 then return v end return odd?(n - 1, v + n) end
            function odd?(n, v) if n == 0 then return v, n end return even?(n - 1, v * 3) end
            local function down?(n, v) if n == 0 then return v end return down?(n - 1, v) + n end",
        step: "if $w then odd? = function(n, ...) return `n, ...;down?(n, ...)` end end
            note(`even?;odd?;down?`(turn % 12, $n))",
        extra_cost: 400,
    },
    // Varargs whose number changes.
    Motif {
        setup: "local function fold?(...)
                local total, all = select('#', ...), `{ ... };table.pack(...)`
                for k = 1, total do total = total + weigh(`all[k];(select(k, ...))`) end
                return total, ...
            end
            local function pass?(a, ...) return fold?(`...;a, ...;..., a;(...)`) end",
        step: "note(pass?(spread(`$w and $k or 2;t // 6;turn % 4`, $v)))",
        extra_cost: 600,
    },
    // An array whose elements change type, and that grows and shrinks.
    Motif {
        setup: "local array? = {}
            for k = 1, $k do array?[k] = `k;k / 2` end",
        step: "array?[turn % #array? + 1] = $v or false
            if #array? < 10 then table.insert(array?, `turn;1, turn;turn / 2`) end
            if $w and #array? > 1 then add(table.remove(array?`;, 1`)) end
            `for k = 1, #array? do add(array?[k]) end;for _, v in ipairs(array?) do add(v) end`",
        extra_cost: 700,
    },
    // Keys of every type, which are also cleared during a traversal.
    Motif {
        setup: "local map? = {}",
        step: "map?[plain(`$v;turn % 9;turn % 9 / 2;$s`) or 0] = $v
            add(map?[`turn % 9;turn % 5 + 0.0;$u`])
            if turn % 8 == 7 then
                local total = 0
                for k, v in `pairs(map?);next, map?` do
                    total = total + weigh(k) * weigh(v)
                    map?[k] = nil
                end
                note(total, next(map?))
            end",
        extra_cost: 100,
    },
    // A global or a field of a library that is replaced, removed and put back.
    Motif {
        setup: "local owner?, key?, use? = `math, 'floor', function(v) return (math.floor(v)) end;\
                _G, 'tonumber', function(v) return (tonumber(v)) end;\
                _G, 'rawequal', function(v) return (rawequal(v, 1)) end;\
                string, 'len', function(v) return (('abc'):len()) end;\
                table, 'pack', function(v) return (table.pack(v, v)) end;\
                _G, 'ipairs', function(v) for _, w in ipairs({ v }) do return w end end`
            local original? = owner?[key?]",
        step: "if $w then owner?[key?] = `nil;weigh;function() return $u end` end
            check(pcall(use?, $v))
            if owner?[key?] ~= original? then rawset(owner?, key?, original?) end",
        extra_cost: 200,
    },
    // A function whose globals are a table of its own.
    Motif {
        setup: "local globals? = { step = $k }
            local function read?()
                local _ENV = globals?
                count = (count or 0) + (step or 1)
                return count, gi
            end",
        step: "if $w then globals?.`step = $n;step = nil;count = nil;count = '5'` end
            if $w then setmetatable(globals?, { __index = _G }) end
            note(read?())",
        extra_cost: 150,
    },
    // Library functions that go through metamethods.
    Motif {
        setup: "local items? = { $k, 8, 9 }
            local proxy? = setmetatable({}, {
                __index = `items?;function(_, k) return items?[k] end`,
                __newindex = `items?;function(_, k, v) items?[k] = v end`,
                __len = function() return #items? end,
                __pairs = function() return ipairs(items?) end,
                __tostring = function() return 'proxy' .. items?[1] end,
            })",
        step: "local list? = `$w;t < $T` and proxy? or items?
            table.insert(list?, `;1, `$i)
            `table.sort(list?);add(table.concat(list?, ' '));add(tostring(proxy?))`
            for _, v in `ipairs(list?);pairs(proxy?)` do add(v) end
            add(table.remove(list?`;, 1`))",
        extra_cost: 700,
    },
    // One call site, which sees more and more callees.
    Motif {
        setup: "local callees? = { $f, $f, $f, $f, setmetatable({}, { __call = function(_, x)
                return x - $k
            end }) }
            local function apply?(f, x) return `f(x);f(f(x));f(x) + 1` end",
        step: "add(apply?(callees?[turn % (t // 7 + 1) + 1], $i))
            add(apply?(`twice;$f`, turn))",
        extra_cost: 300,
    },
];
