use super::*;

fn search(pattern: &Pattern, subject: &str, start: usize, not_ending_at: Option<usize>) -> String {
    let mut found = Match::default();
    let has_found = pattern.find(
        subject.as_bytes(),
        start,
        not_ending_at,
        &mut |_| Ok::<_, ()>(()),
        &mut found,
    );
    match has_found.map(|it| it.then_some(found)) {
        Ok(Some(Match { start, end, captures })) => {
            captures.into_iter().fold(format!("{start}..{end}"), |all, capture| match capture {
                Capture::Text(range) => format!("{all} '{}'", &subject[range]),
                Capture::Position(position) => format!("{all} {position}"),
            })
        }
        Ok(None) => "none".into(),
        Err(MatchError::Pattern(message)) => message,
        Err(MatchError::Stopped(())) => unreachable!(),
    }
}

fn find(pattern: &str, subject: &str) -> String {
    search(&Pattern::compile(pattern.as_bytes(), true), subject, 0, None)
}

/// What a search is charged, or the error once that passes a million steps.
fn cost(pattern: &str, subject: &str) -> Result<usize, MatchError<()>> {
    let mut total = 0;
    let mut charge = |steps| {
        assert!(steps < 5000);
        total += steps;
        if total > 1_000_000 { Err(()) } else { Ok(()) }
    };
    Pattern::compile(pattern.as_bytes(), true).find(
        subject.as_bytes(),
        0,
        None,
        &mut charge,
        &mut Match::default(),
    )?;
    Ok(total)
}

#[test]
fn items_match() {
    for (pattern, subject, expected) in [
        ("(%a+)=(%d*)()", "one two=22;", "4..10 'two' '22' 10"),
        ("^%s*(.-)%s*$", "  a b ", "0..6 'a b'"),
        ("(.*)/(.+)", "x/y/z/", "0..6 'x/y' 'z/'"),
        ("<(.-)>", "<a><b>", "0..3 'a'"),
        ("a?ab", "ab", "0..2"),
        ("[^]%d-]+", "]1-xy-", "3..5"),
        ("(%a+)%-%1", "xab-ab", "1..6 'ab'"),
        ("%b{}", "{ {a{}} ", "2..7"),
        ("%f[%w]%w%f[%W]", "ab c", "3..4"),
        ("a$b*$", "a$", "0..2"),
        ("a.$", "abab", "2..4"),
        ("(b)()$", "bab", "2..3 'b' 3"),
        ("abc$", "bc", "none"),
        ("(.)bc$", "abcabc", "3..6 'a'"),
        (".bc$", "abcabd", "none"),
        ("b$", "ba", "none"),
        ("$", "ab", "2..2"),
        ("^b", "ab", "none"),
        ("%d", "a12", "1..2"),
        (".", "", "none"),
    ] {
        assert_eq!(find(pattern, subject), expected, "{pattern}");
    }
}

#[test]
fn iteration_skips_an_empty_match_after_a_match() {
    assert_eq!(search(&Pattern::compile(b"%d*", true), "12x3", 2, Some(2)), "3..4");
    assert_eq!(search(&Pattern::compile(b"^a", false), "a^a", 0, None), "1..3");
    assert_eq!(search(&Pattern::compile(b"", true), "a", 2, None), "none");
}

#[test]
fn a_mistake_is_reported_only_when_reached() {
    for (pattern, message) in [
        ("xy[", "malformed pattern (missing ']')"),
        ("x%", "malformed pattern (ends with '%')"),
        ("(x%1)", "invalid capture index %1"),
        ("x)", "invalid pattern capture"),
        ("(x", "unfinished capture"),
        (&format!("x{}", "()".repeat(33)), "too many captures"),
        (&format!("x{}", "y?".repeat(200)), "pattern too complex"),
    ] {
        assert_eq!(find(pattern, &format!("x{}", "y".repeat(200))), message);
        assert_eq!(find(pattern, "z"), "none");
    }
}

#[test]
fn scans_cross_batches() {
    for length in meter::BATCH - 3..meter::BATCH + 3 {
        let run = "a".repeat(length);
        assert_eq!(find("end", &format!("{run}end")), format!("{length}..{}", length + 3));
        assert_eq!(find("^.*<", &format!("<{run}")), "0..1");
        assert_eq!(find("%b<>", &format!("<{run}>")), format!("0..{}", length + 2));
        assert_eq!(find("^(a+)=%1$", &format!("{run}={}b", &run[1..])), "none");
    }
}

#[test]
fn work_is_charged() {
    assert_eq!(cost("%d+", "a 12"), Ok(0));
    assert!((100_000..300_000).contains(&cost("(%a+)=", &"a".repeat(100_000)).unwrap()));
    assert_eq!(
        cost(&format!("{}b", "a*".repeat(30)), &"a".repeat(60)),
        Err(MatchError::Stopped(()))
    );
    assert_eq!(cost("%b()", &"(".repeat(100_000)), Err(MatchError::Stopped(())));
}

#[test]
fn a_pattern_can_be_shared_and_its_size_is_bounded() {
    fn shared(_: &(impl Send + Sync)) {}
    let pattern = Pattern::compile(&[b'.'; 1000], true);
    shared(&pattern);
    assert!(
        size_of::<item::Item>() * pattern.items.capacity() < 1000 * BYTES_PER_PATTERN_BYTE + 512
    );
}

#[test]
fn replacements_and_specials() {
    let parts: Vec<_> = replacement_parts(b"<%0%%%y>").collect();
    let error = Err("invalid use of '%' in replacement string".into());
    assert_eq!(
        parts,
        [Ok(Part::Literal(b"<")), Ok(Part::Capture(0)), Ok(Part::Literal(b"%")), error]
    );
    assert!(has_specials(b"a-b") && !has_specials(b"a) b]"));
}
