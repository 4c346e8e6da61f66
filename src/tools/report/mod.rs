//! The page for a browser.
//!
//! Guest text reaches the page only inside one JSON value, in which no `<` is left, and the
//! scripts put it only into text nodes. `model.js` describes that value.

mod data;

use super::Inspection;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
/// One script, in this order.
const SCRIPT: &[&str] = &[
    include_str!("model.js"),
    include_str!("profile.js"),
    include_str!("words.js"),
    include_str!("names.js"),
    include_str!("variety.js"),
    include_str!("decisions.js"),
    include_str!("selection.js"),
    include_str!("elements.js"),
    include_str!("source.js"),
    include_str!("flames.js"),
    include_str!("graph.js"),
    include_str!("timeline.js"),
    include_str!("target.js"),
    include_str!("views.js"),
    include_str!("time.js"),
    include_str!("causes.js"),
    include_str!("findings.js"),
    include_str!("overview.js"),
];

impl Inspection {
    /// One page that needs no other file: where the time went and the likely causes, the source with the cost
    /// of each operation, a flame graph, the call graph, the timeline of compilations, and each target in every
    /// [`Stage`](super::Stage).
    pub fn to_html(&self, title: &str) -> String {
        let data = data::of(self, title).to_string().replace('<', "\\u003c");
        let script = SCRIPT.concat();
        format!(
            "{PAGE}<style>\n{STYLE}</style>\n\
             <script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script type=\"module\">\n{script}</script>\n"
        )
    }
}
