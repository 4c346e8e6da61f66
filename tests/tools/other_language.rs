//! The tools with roots that SimpleLanguage did not make, whose names can be any text.

use tuber::nodes::{Root, RootBuilder};
use tuber::tools::{Recorder, Stage};
use tuber::{Engine, Program, Source};

use crate::inspect::data_of;

pub(crate) const ODD_NAME: &str = "<b>\n1000 10 forged\u{1b}[2J";

pub(crate) fn constant_function(name: &str) -> Root {
    let mut tree = RootBuilder::new(name, &Source::new("odd", "some text"));
    let seven = tree.int(7);
    tree.finish(seven).unwrap()
}

#[test]
fn entries_and_closures_are_shown_and_their_names_stay_text() {
    let mut entry = RootBuilder::new("script", &Source::new("odd", "some text"));
    let closure = entry.closure(&constant_function(ODD_NAME), &[]);
    let program = Program::builder().entry(entry.finish(closure).unwrap()).build().unwrap();
    let mut engine = Engine::default();
    let recorder = Recorder::start(&mut engine);
    engine.load(&program).unwrap();
    let inspection = recorder.finish(&mut engine).unwrap();
    drop(engine);

    let escaped = r"<b>\n1000 10 forged\u{1b}[2J";
    let trees = inspection.listing(Stage::Tree, None).unwrap();
    assert_eq!(trees, format!("== script\nclosure {escaped}\n\n== {escaped}\n7\n"));
    for stage in [Stage::Tree, Stage::Bytecode] {
        assert!(!inspection.listing(stage, None).unwrap().contains('\u{1b}'));
    }
    let page = inspection.to_html("<i>");
    assert!(!page.contains("<b>") && !page.contains("<i>"));
    assert_eq!(data_of(&page)["targets"][1]["name"], ODD_NAME);
}
