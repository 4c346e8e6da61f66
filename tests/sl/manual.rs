//! The programs in `docs/simplelanguage.md`.

use crate::run::run;

#[test]
fn the_examples_print_what_the_page_says() {
    let examples = include_str!("../../docs/simplelanguage.md").split("```js").skip(1);
    let printed = examples.map(|rest| run(rest.split_once("```").unwrap().0).transcript());
    assert_eq!(printed.collect::<Vec<_>>(), ["fib(10) is 55\n", "a\n2\n"]);
}
