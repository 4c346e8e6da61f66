//! Templates of statements.

pub(super) const DECLARATIONS: &[&str] = &[
    "local i? = $i$[let i i?]",
    "local i?, n? = $i, $n$[let i i?]$[let n n?]",
    "local n? = $n$[let n n?]",
    "local s? = ($s):sub(1, 48)$[let s s?]",
    "local a? = `$a;$v`$[let a a?]",
    "local i?, a? = $i$[let i i?]$[let a a?]",
    "local o? = $o$[let o o?]",
    "local o? = new($c, $i, $n)$[let o o?]",
    "local l? = $l$[let l l?]",
    "local f? = $f$[let f f?]",
    "local i? <const> = `$k;$i`$[const i i?]",
];

pub(super) const SIMPLE: &[&str] = &[
    "sum = (sum * 31 + $i) % 1000003",
    "sum = (sum * 31 + $i) % 1000003",
    "add(`$n;$s;$a;$b`)",
    "note($a, $n)",
    "@i = $i",
    "@i = $i % 1000",
    "@n = $n",
    "@s = ($s):sub(1, 48)",
    "@a = $a",
    "`@o = $o;@l = $l;@f = $f`",
    "@i, @n, @a = $i, $n`;, $a;, $a, $a`",
    "@o.`x = $i;y = $n;z = $a;w = $v`",
    "do local o? = $o o?.x, o?.y = $i, o?.x add(o?.y) end",
    "do local l? = $l l?[$i % #l? + 1] = $i end",
    "do local l?, k? = $l, 1 k?, l?[k?] = 2, $i note(k?, l?[1]) end",
    "do local l? = $l if #l? < 12 then l?[#l? + 1] = $i else l?[#l?] = nil end end",
    "if `$w;$b` then add($a) else @i = $i end",
    "pause(`$i;$a, $a;`)",
];

// `__lt` comes and goes with `__le`, because some builds of Lua let it stand in for that.
pub(super) const CHANGES: &[&str] = &[
    "if $w then setmetatable($o, $c) end",
    "if $w then $c.$m = `nil;function(a) return weigh(a) - $k end;function() return $u end` end",
    "if $w then rawset($c, '$m', `nil;function(a) return weigh(a) / $k, 1 end`) end",
    "if $w then $c.__eq = `function(a, b) return weigh(a) % 2 == weigh(b) % 2 end;nil` end",
    "if $w then
        local class = $c
        class.__lt = `function(a, b) return weigh(a) < weigh(b) end;nil`
        class.__le = function(a, b) return weigh(a) <= weigh(b) and $k or nil end
    end",
    "if $w then $c.__index = `Base;function(_, k) return Base[k] end` end",
    "if $w then $c.__index = setmetatable({ w = t }, { __index = Base }) end",
    "if $w then $c.__newindex = `nil;rawset;{};function(o, k, v) rawset(o, k, weigh(v)) end` end",
    "if $w then rawset(`Base;B;C;$o`, 'get', function(self) return self.x `+;*;~` $k end) end",
    "if $w then rawset(`B;C;$o`, `'get';'w';'z'`, nil) end",
    "if $w then function Base:plus(i) return self:get() `-;*;|` i end end",
    "if $w then `Base.w;Base.z;unset;_G.unset;_ENV['unset']` = `$a;nil` end",
    "if $w then rawset(_G, `'gi', $i;'gn', $n;'ga', nil;'gf', $f`) end",
    "if $w then math.abs = `negate;abs;function(x) return abs(x) + $k end` end",
    "if $w then string.upper = `string.lower;upper;function(s) return upper(s) .. '!' end` end",
    "if $w then `@f = $f;@o = $o;@a = $u;@n = $n;@i = $i` end",
    "if $w then collect(t) end",
];

pub(super) const LOOPS: &[&str] = &[
    "for k? = `1, 3;0, turn % 4;4, 1, -1;1, 10, 3;1, 0;t, t + 2.5` do$[loop 4]$[const i k?]
        $B
    end$[end]",
    "for k? = `1, $k * 4;30, 1, -1` do$[loop 30]$[const i k?]
        `@i = $i;@n = $n;sum = (sum + $i) % 1000003`
    end$[end]",
    "for k? = `0.5, 2, 0.5;1.0, 3;1, 0, -0.25;$w and 1.0 or 1, 3;1, 2, $w and 0.5 or 1` do\
        $[loop 4]$[const n k?]
        add(k?)
        $B
    end$[end]",
    "for k? = `math.maxinteger - 2, math.maxinteger;math.maxinteger - t % 3, huge;\
        math.mininteger + 2, -1e100, -1;(1 << 62) - 2, (1 << 62) + 1;\
        math.mininteger, math.maxinteger, math.maxinteger;-1, math.mininteger, math.mininteger` do\
        $[loop 4]$[const i k?]
        add(k?)
        $B
    end$[end]",
    "for k?, v? in ipairs($l) do$[loop 6]$[const i k?]$[const i v?]
        $B
    end$[end]",
    "do
        local total = 0
        for k, v in `pairs($l);next, $l;pairs({ $a, $a, a = $a, [2.5] = $a });next, { x = $i }` do
            total = total + (weigh(k) ~ weigh(v))
        end
        add(total)
    end",
    "for k? in function(n, k) if k < n then return k + 1 end end, 3, 0`;, closing($i);, false` do\
        $[loop 3]$[const i k?]
        $B
    end$[end]",
    "for k?, v? in coroutine.wrap(function()$[function]
        for k = 1, 3 do coroutine.yield(k, $a) end
    end)$[end] do$[loop 3]$[const i k?]$[const a v?]
        $B
    end$[end]",
    "local k? = 0
    while k? < 3 `;and $b` do$[loop 3]$[const i k?]$[exit goto continue?]
        k? = k? + 1
        do
            $B
        end
        ::continue?::
    end$[end]",
    "local k? = 0
    repeat$[loop 3]$[const i k?]
        k? = k? + 1
        local last? = k? >= 3
        $B
    until last? `;or $b`$[end]",
    "do$[do]
        for j? = 1, 2 do$[loop 2]$[const i j?]$[exit goto out?]$[exit goto continue?]
            for k? = j?, 3 do$[loop 3]$[const i k?]
                $B
                if $b then $x end
            end$[end]
            add(j?)
            ::continue?::
        end$[end]
        add($i)
        ::out?::
    end$[end]",
    "do$[times 3]
        local k? = 0
        ::again?::
        do$[const i k?]
            $B
        end
        k? = k? + 1
        if k? < 3 and $b then goto again? end
    end$[end]",
    "do
        local closures? = {}
        for k? = 1, 3 do$[loop 3]$[const i k?]
            local v? = $i$[let i v?]
            closures?[#closures? + 1] = function()$[function] v? = v? + k? return $i end$[end]
            $B
        end$[end]
        for _, closure in ipairs(closures?) do add(closure()) add(closure()) end
    end",
];

pub(super) const CONTROL: &[&str] = &[
    "if `$b;$w;$a` then\n$B\nend",
    "if $b then\n$B\nelseif $w then\n$B\nelse\n$B\nend",
    "do
        local c? <close> = `closing($i);$w and closing($i) or nil`
        `;local d? <close> = closing($k)`
        $B
    end",
    "check(pcall(function(a?)$[function]$[protected]$[let a a?]$[exit return $a, $a]
        `;local c? <close> = closing($i)`
        $B
        $R
    end$[end], $v))",
    "check(xpcall(function()$[function]$[protected]$[exit return]
        $B
        $R
    end$[end], `show;weigh;function(problem) return problem end`))",
    "local function inner?(i?)$[function]$[let i i?]$[exit return $i]$[times 2]
        $B
        return $i
    end$[end]$[end]
    add(inner?($i))
    @i = inner?($k)",
    "do
        local co? = coroutine.create(function(a?)$[function]$[protected]$[let a a?]
            `;local c? <close> = closing($i)`
            $B
            pause($a)
            $B
            return $a
        end$[end])
        for k = 1, `2;4;t % 3` do
            if coroutine.status(co?) == 'dead' then break end
            check(coroutine.resume(co?, $v, k))
        end
        add(coroutine.status(co?))
        `check(coroutine.close(co?));`
    end",
];

pub(super) const CALLS: &[&str] = &[
    "note($p)",
    "add(($p))",
    "@i, @a = $p",
    "local i?, a?, b? = $p$[let i i?]$[let a a?]$[let a b?]",
    "do local all = table.pack($p) note(all.n, table.unpack(all, 1, all.n)) end",
    "do local all = { $k, $p } note(all[2], all[3]) end",
    "add(select('#', $p))",
];

pub(super) const LIBRARY: &[&str] = &[
    "do local l? = $l if #l? < 12 then table.insert(l?, `;1, ;#l? + 1, `$i) end end",
    "do local l? = $l if #l? > 1 then add(table.remove(l?`;, 1;, turn % #l? + 1`)) end end",
    "do local l? = $l table.sort(l?`;, function(a, b) return a > b end;, math.ult`) add(l?[1]) end",
    "do local l? = $l table.move(l?, `2, #l?, 1;1, #l? - 1, 2`) add(l?[#l?]) end",
    "do local l? = $l add(table.concat(table.move(l?, 1, #l?, 2, { $s }), ',')) end",
    "note(table.unpack($l, `1;2;-1, 2;1, $k`))",
    "for word in ($s):sub(1, 12):gmatch(`'%a+';'%d';'()b';'[^,]*'`) do add(word) end",
    "note(($s):find(`'(%a)(%a)';'%f[%w]%w+';'()%d*()';'%bab'`))",
    "note(($s):gsub('%w+', function(word) return #word % 2 == 0 and #word end))",
    "for at, code in utf8.codes(utf8.char($i & 0x7ff, 0x20ac)) do note(at, code) end",
    "note(utf8.codepoint('a\\u{e9}\\u{20ac}', 1, -1), utf8.offset('a\\u{e9}z', t % 4))",
    "note(string.unpack('>i8d', string.pack('>i8d', $i, $n)))",
    "add(('%q %s'):format($s, `$i;$b;plain($n)`))",
    "note(tonumber($s), tonumber(($s):sub(1, 10), `10;16;36`))",
];

pub(super) const CAUGHT_RISKS: &[&str] = &["check(pcall(function()$[function]\n$R\nend$[end]))"];

/// One operation in each can fail. Its operands have names, so that the message is simple.
pub(super) const RISKS: &[&str] = &[
    "do local a, b = $v, $v add(a `+;-;*;/` b) end",
    "do local a, b = $v, $v add(a `//;%;&;|;~;<<;>>` b) end",
    "do local a = $v add(`a + 1;2 * a;a - 0.5;a // 2;a % -3;a & 7;1 << a;a >> 1;a ^ 1;-a;~a`) end",
    "do local a, b = $v, $v add(`a < b;a <= b;a > b;a >= b;a < 5;2.5 <= a`) end",
    "do local a, b = plain($v), plain($v) add(`a .. b;'<' .. a;a .. 1 .. 'z'`) end",
    "do local a, b = $o, $v add(`a + b;b - a;a * a;b / a;a % b;a ^ 2;a // b;-a`) end",
    "do local a, b = $o, $i add(`a & b;b | a;a ~ a;a << b;b >> a;~a;a .. b;#a;a < b;b <= a`) end",
    "do local a = t < $T and `$l;$s` or $a add(#a) end",
    "do local a = t < $T and $o or $a `add(a.x);add(a[1]);a.z = $k;add(a:get());add(a.w.q)` end",
    "do local a = t < $T and $f or $a note(a($i)) end",
    "do local a, k = {}, $v a[k] = 1 add(next(a)) end",
    "do state.v = $v add(state.v `+;*;|;<` $k) end",
    "do ga = $v add(ga `-;/;&;>=` $k) end",
    "do local a = $v if tonumber(a) and type(a) == 'string' then a = nil end \
        if a == a then for k = `1, a;a, 3;1, 3, a` do add(k) break end end end",
    "do local a = $v add(`math.floor(a);math.sqrt(a);('abc'):sub(a);math.ult(a, 1)`) end",
    "do local a <close> = $w and `1;'text';{}` or nil end",
    "if $w then error(`$a;$s;$s, 0;{ x = $i };nil`) end",
    "if $w then `missing();state.missing();go:missing();add(state.missing.x)` end",
    "note(assert(not ($w)`;, $a;, 'late'`))",
    "do
        local c <close> = closing(t)
        local d <close> = setmetatable({}, { __close = function() if $w then error($u) end end })
    end",
];
