//! A report as one page that needs no script and no other file.

use super::table::Table;
use super::{Candidate, Report, charts, seconds};
use crate::search::Branch;
use maud::{DOCTYPE, Markup, PreEscaped, html};

fn table(table: &Table) -> Markup {
    html! {
        div.wide { table {
            thead { tr { @for cell in &table[0] { th { (cell) } } } }
            tbody { @for row in &table[1..] { tr { @for cell in row { td { (cell) } } } } }
        } }
    }
}

fn tree(branches: &[Branch]) -> Markup {
    html! {
        @if !branches.is_empty() {
            ul { @for branch in branches { li.loop[!branch.inside.is_empty()] { (branch.label) (tree(&branch.inside)) } } }
        }
    }
}

fn figure(chart: Option<Markup>, caption: &str, otherwise: &str) -> Markup {
    html! { @if let Some(chart) = chart { (chart) p.note { (caption) } } @else { p.note { (otherwise) } } }
}

fn details(best: &Candidate) -> Markup {
    html! {
        section #schedule { h2 { "Schedule of the first" } (table(&best.schedule_table())) }
        section #tree {
            h2 { "Loops and fusion" }
            @for region in &best.regions {
                h3 { (region.at) " " span.note { (seconds(Some(region.predicted_seconds))) " predicted" } }
                (tree(&region.tree))
            }
            @if best.regions.is_empty() { p.note { "The program computes no tensors." } }
        }
        section #buffers {
            h2 { "Buffer lifetimes" }
            p.note { "From left to right in the order of the program. Heap is dark and stack is light. Sizes are for all threads." }
            @for (function, buffers) in &best.buffers {
                h3 { "@" (function) }
                @if buffers.is_empty() { p.note { "It allocates nothing." } } @else { div.wide { (charts::lifetimes(buffers)) } }
            }
        }
    }
}

impl Report {
    /// One self-contained page. A report that was read from a file no longer has the programs' text.
    pub fn to_html(&self) -> String {
        let best = self.candidates.first();
        let roofline = best.and_then(|best| {
            charts::roofline(best, best.schedule.target.as_ref()?, best.schedule.threads?)
        });
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "nestegg: " (self.file) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.file) }
                    p.note { code { (self.flags.join(" ")) } " " (self.measured_note().unwrap_or("Nothing was measured.".into())) }
                    section #candidates { h2 { "Candidates" } (table(&self.candidate_table())) }
                    div.pair {
                        section #roofline {
                            h2 { "Roofline" }
                            (figure(roofline, "Orange: each region of the first candidate, as predicted. Blue: all of it, as measured.", "No region has work to count."))
                        }
                        section #times {
                            h2 { "Predicted against measured" }
                            (figure(charts::predicted_against_measured(&self.candidates), "On the line the model is right. Orange is its first choice.", "No candidate has both times. `nestegg search --measure` takes them."))
                        }
                    }
                    @if let Some(best) = best { (details(best)) }
                    @if let Some(best) = best.filter(|best| !best.program.is_empty()) {
                        div.pair {
                            section #before { h2 { "Before" } pre { (self.program) } }
                            section #after { h2 { "After" } pre { (best.program) } }
                        }
                    }
                }
            }
        };
        page.into_string()
    }
}
