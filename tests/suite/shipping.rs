//! What leaves nestegg for others: pages, and measured targets.

use crate::bench::{Bench, LAYER, succeed};
use nestegg::Target;

pub const HOSTILE: &str =
    "</title></pre><script>document.write('RAN')</script><img src=x>*/ #error ??/";

#[test]
fn the_page_shows_every_part_in_chromium_and_runs_nothing_from_the_input() {
    let bench = Bench::with(&LAYER.replace("@layer", &format!("@\"{HOSTILE}\"")));
    bench.run("search f.mlir --top 3 --measure --report r.html");
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --user-data-dir=profile --dump-dom";
    let mut chromium = bench.tool("chromium");
    // It does not start as root with its sandbox.
    chromium.args((succeed(bench.tool("id").arg("-u")) == "0\n").then_some("--no-sandbox"));
    let page = succeed(chromium.args(flags.split_whitespace()).arg(bench.path("r.html")));
    assert!(["<script", "<img", "<link", "href="].iter().all(|markup| !page.contains(markup)));
    let section = |id: &str| {
        page.split_once(&format!("<section id=\"{id}\">"))
            .unwrap()
            .1
            .split("</section>")
            .next()
            .unwrap()
    };
    for id in ["schedule", "tree", "buffers", "before", "after"] {
        assert!(section(id).contains("&lt;script&gt;document.write"), "{id}");
    }
    let count = |id: &str, tag: &str| section(id).matches(tag).count();
    assert_eq!((count("candidates", "<tr>"), count("times", "<circle")), (4, 3));
    assert!(
        count("roofline", "<circle") >= 2
            && count("buffers", "<rect") >= 1
            && count("tree", "<li") >= 1
    );
    assert!(section("after").contains("nestegg.kernel") && !page.contains("NaN"));
}

#[test]
fn a_calibrated_target_is_a_valid_file_with_other_rates() {
    let target = Target::from_json(&Bench::with("").run("target --calibrate")).unwrap();
    assert_ne!(target, Target::host());
}
