//! Templates of expressions. None fails, has an effect, or gives other than one value.

use super::scope::Kind;

/// The templates without operands of their own kind, and those with.
pub(super) fn of(kind: Kind) -> (&'static [&'static str], &'static [&'static str]) {
    match kind {
        Kind::Int => (&["1", "0", "$k", "$k", "(-$k)", "t", "turn", "255", "1000"], INTS),
        Kind::Number => (SIMPLE_NUMBERS, NUMBERS),
        Kind::String => (SIMPLE_STRINGS, STRINGS),
        Kind::Any => (&["nil", "$u", "$u", "$i", "$n", "$s", "$o"], ANYTHING),
        Kind::Object => (&["go", "new($c, turn, $k)", "new(A, $k, 0.5)"], OBJECTS),
        Kind::List => (&["gl", "({ turn, $k, t })", "({ $k })"], LISTS),
        Kind::Function => (&["twice", "negate", "successor", "math.abs"], FUNCTIONS),
    }
}

pub(super) const MOMENTS: &[&str] = &[
    "t >= $T",
    "t > $T",
    "t == $T",
    "t == $T",
    "(t >= $T and turn % 2 == 0)",
    "(t >= $T and turn % 7 == 3)",
    "t % 12 > 8",
];

pub(super) const LARGE_INTS: &[&str] = &[
    "math.maxinteger",
    "math.mininteger",
    "(math.maxinteger - t)",
    "(math.mininteger + turn)",
    "`0x7fffffff;0x100000000;9007199254740993;0x5555555555555555;0xfedcba9876543210`",
    "((1 << `31;53;61;62;63`) - $T + t)",
    "(-(1 << `31;53;61;62;63`) + $T - t)",
    "(1 << 2 * t + 1)",
];

const INTS: &[&str] = &[
    "($i + $i)",
    "($i `+;-` $i)",
    "($i `+;-;*` $k)",
    "($i * $i)",
    "($i `//;%` `$k;-$k;($i | 1);-1;256`)",
    "($i `&;|;~` $i)",
    "($i `<<;>>` `$k;-$k;$i;t;63;64`)",
    "(`-;~` $i)",
    "($i `+;-;*;&;|;~` $i `+;-;*;&;<<;>>` $k)",
    "($b and $i or $i)",
    "($w and `math.maxinteger - $k;math.mininteger;1 << 62;(1 << 62) - 1;$i` or $i)",
    "$o.x",
    "$o:`get();plus($i)`",
    "$f($i)",
    "$f($i)",
    "(#`$l;$s`)",
    "($l[`1;$k;turn % 4;2.0`] or $k)",
    "math.`min;max`($i, $i`;, $k`)",
    "(math.tointeger($n) or $k)",
    "(($i % 100 + 0.0) | $k)",
    "((\"\" .. $i) `+;*;-;//` $k)",
    "`math.fmod($i, $k);math.floor($i % 99 / $k);math.ceil($i % 99 / -$k)`",
    "(($s):byte(`;$k;-1`) or 0)",
    "(($s):find(`'a';'%d+';'.', 1, true;'[b-z]', -$k`) or 0)",
    "(utf8.len($s) or -1)",
    "select('#'`;, $a;, $a, nil;, spread(t % 5, $a);, table.unpack($l)`)",
    "(select(`1;2;-1;turn % 3 + 1`, $i, $i, $k))",
    "weigh($a)",
];

const SIMPLE_NUMBERS: &[&str] = &[
    "0.5",
    "$k.25",
    "$k",
    "$k.0",
    "(turn / $k)",
    "(t * 0.1)",
    "($w and `0.5;-0.0;nan;huge;-huge;2^53;2^63;-2^63;1e308;5e-324` or `turn;$k;$k.5`)",
];

// Powers are exact ones only, as the others are up to the C library.
const NUMBERS: &[&str] = &[
    "$i",
    "($n `+;-` $n)",
    "($n `+;-;*;/` $n)",
    "($n `+;-;*;/` $i)",
    "($n `//;%` `$k;-$k;2.5;-0.75;0.0;($i | 1)`)",
    "(- $n)",
    "(($i % 9) ^ `2;3;(t % 5)`)",
    "(2 ^ ($i % 80 - 10))",
    "($w and $n or $i)",
    "($b and $n or $n)",
    "$o.y",
    "math.`abs;floor;ceil;sqrt`($n)",
    "math.fmod($n, `$k;-1.5`)",
    "(select(2, math.modf($n)))",
    "(tonumber($s) or $n)",
    "(`'10';'0x10';' 2.5 ';'1e2'` `+;-;*;/` $n)",
];

const SIMPLE_STRINGS: &[&str] = &[
    "'a'",
    "''",
    "`'12';'-7';'0x1p4';' 3.5 ';'1e1';'9223372036854775808'`",
    "`'x';'w';'one two';'k=v, n=12';'a\\0b';'h\\u{e9}\\u{20ac}'`",
    "('k' .. turn % $k)",
    "('ab'):rep(t)",
];

const STRINGS: &[&str] = &[
    "($s .. $s)",
    "($s .. `$i;plain($n)`)",
    "($i .. ',' .. $s)",
    "($b and $s or $s)",
    "($s):sub(`$k;-$k;$i``;, $k;, -2;, $i`)",
    "($s):`upper;lower;reverse`()",
    "string.`upper;lower;reverse`($s)",
    "($s):rep(t % 3`;, '-'`)",
    "show($a):sub(1, 16)",
    "type($a)",
    "tostring(`$i;$b;plain($n)`)",
    "math.type($n)",
    "('`%d;%5d;%-4x|;%+03d;%o`'):format($i)",
    "string.format('`%.2f;%g;%10.3e`', $i / $k)",
    "string.char($i & 127, 65)",
    "utf8.char($i & 0x7ff, 0x10000 + t)",
    "(($s):gsub(`'%a';'%d+';'(.)(.)'`, `'<%1>';'';{ a = 'b' };upper`, 3))",
    "(($s):match(`'%a+';'^%s*(%S*)';'%d%d';'(.-)b'`) or '')",
    "table.concat($l, ' '):sub(1, 30)",
];

pub(super) const SIMPLE_BOOLEANS: &[&str] = &["turn % 2 == 0", "turn % 5 < 3", "$w", "t < $T"];

pub(super) const BOOLEANS: &[&str] = &[
    "$i `<;<=;>;>=;==;~=` $i",
    "$i `<;<=;>;>=;==;~=` $k",
    "$n `<;<=;>;>=;==;~=` `$n;$i`",
    "$s `<;<=;>;>=;==;~=` $s",
    "$a `==;~=` `$a;nil;$u`",
    "$o `==;~=` $o",
    "(not `$a;($b);($n < $n)`)",
    "($b `and;or` $b)",
    "rawequal($a, $a)",
    "math.ult($i, $i)",
];

pub(super) const CONSTANTS: &[&str] = &[
    "nil",
    "`false;true`",
    "`0;-1;64`",
    "`1.5;2.0;-0.0;0.0`",
    "`nan;huge;-huge;2^53;2^63`",
    "`math.maxinteger;math.mininteger;(1 << 62);(-(1 << 62) - 1)`",
    "`'10';'0x10';'2.5';' 3 '`",
    "`'text';'';'x'`",
    "`go;go;gl;twice`",
    "new($c, $k, 0)",
];

pub(super) const DRIFTING: &[&str] = &[
    "turn",
    "$i",
    "($w and $u or turn)",
    "($w and $a or $k)",
    "(t < $T and `turn;$k;turn / 2` or $u)",
    "(t < $T and $k or $w and $u or $n)",
    "($w and $o or $i)",
];

const ANYTHING: &[&str] = &[
    "$i",
    "$n",
    "$s",
    "($b)",
    "$o",
    "$l",
    "$v",
    "($a `and;or` $a)",
    "($b and $a or $a)",
    "$o.`z;w`",
    "$o[`'x';'w';'k' .. t % 3;$k`]",
    "rawget($o, 'z')",
    "$l[$n]",
    "({ $a, $a, z = $a })`[1];[2];.z;[turn % 3]`",
    "unset",
];

const OBJECTS: &[&str] = &[
    "new($c, $i, $n)",
    "setmetatable({ `x = $i, y = $n;y = $n, x = $i;z = $a, x = $i, y = 0;$a, x = 1, y = $n` }, $c)",
    "($b and $o or $o)",
    "new($w and $c or A, $i, $k)",
];

const LISTS: &[&str] = &[
    "({ $i, $i, $i })",
    "({ $i, table.unpack($l, 1, 1) })",
    "({ table.unpack($l) })",
    "table.pack($i, $i)",
    "({ [1] = $i, [2] = $k })",
    "($b and $l or $l)",
];

const FUNCTIONS: &[&str] = &[
    "(function(x?)$[stored]$[const i x?] return $i end$[end])",
    "(function(x?)$[stored] return x? `+;~;*` $i end$[end])",
    "(`$w;$b` and $f or $f)",
];

pub(super) const METAMETHODS: &[&str] = &[
    "__`add;sub;mul;div;mod;pow;idiv;unm`",
    "__`band;bor;bxor;shl;shr;bnot`",
    "__`add;concat;len;call;eq`",
];
