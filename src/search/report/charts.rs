//! The page's figures, as SVG.

use super::{Candidate, bytes, seconds};
use crate::Target;
use crate::replay::Buffer;
use maud::{Markup, html};

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 340.0;
const LEFT: f64 = 74.0;
const BELOW: f64 = 44.0;
const MARGIN: f64 = 14.0;
const MOST_BUFFERS: usize = 300;

/// A logarithmic axis.
#[derive(Clone, Copy)]
struct Axis {
    least: f64,
    most: f64,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, slack: f64) -> Self {
        Self {
            least: values.clone().fold(f64::MAX, f64::min) / slack,
            most: values.fold(f64::MIN_POSITIVE, f64::max) * slack,
        }
    }

    fn fraction(self, value: f64) -> f64 {
        (value / self.least).ln() / (self.most / self.least).ln()
    }

    /// At most about seven round numbers.
    fn ticks(self) -> Vec<f64> {
        let steps: &[f64] = match self.most / self.least {
            ..4.0 => &[1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0],
            ..200.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let all =
            (-12..15).flat_map(|decade| steps.iter().map(move |step| step * 10_f64.powi(decade)));
        all.filter(|tick| (self.least..=self.most).contains(tick)).collect()
    }
}

struct Plot {
    across: Axis,
    up: Axis,
}

impl Plot {
    fn x(&self, value: f64) -> f64 {
        (LEFT + self.across.fraction(value) * (WIDTH - LEFT - MARGIN)).round()
    }

    fn y(&self, value: f64) -> f64 {
        (HEIGHT - BELOW - self.up.fraction(value) * (HEIGHT - BELOW - MARGIN)).round()
    }

    fn line(&self, class: &str, points: &[(f64, f64)]) -> Markup {
        let points: Vec<_> =
            points.iter().map(|&(x, y)| format!("{},{}", self.x(x), self.y(y))).collect();
        html! { polyline class=(class) points=(points.join(" ")) {} }
    }

    fn dot(&self, class: &str, (x, y): (f64, f64), title: &str) -> Markup {
        html! { circle class=(class) cx=(self.x(x)) cy=(self.y(y)) r="5" { title { (title) } } }
    }

    fn draw(
        &self,
        [across, up]: [&str; 2],
        label: impl Fn(f64) -> String,
        content: Markup,
    ) -> Markup {
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } width=(WIDTH) role="img" aria-label={ (up) " against " (across) } {
                @for tick in self.across.ticks() {
                    (self.line("grid", &[(tick, self.up.least), (tick, self.up.most)]))
                    text x=(self.x(tick)) y=(HEIGHT - BELOW + 16.0) text-anchor="middle" { (label(tick)) }
                }
                @for tick in self.up.ticks() {
                    (self.line("grid", &[(self.across.least, tick), (self.across.most, tick)]))
                    text x=(LEFT - 6.0) y=(self.y(tick) + 4.0) text-anchor="end" { (label(tick)) }
                }
                text x=((WIDTH + LEFT) / 2.0) y=(HEIGHT - 6.0) text-anchor="middle" { (across) }
                text transform={ "translate(12 " (HEIGHT / 2.0 - 15.0) ") rotate(-90)" } text-anchor="middle" { (up) }
                (content)
            }
        }
    }
}

/// Each region at its predicted speed, and the whole program at its measured one.
pub fn roofline(best: &Candidate, target: &Target, threads: u32) -> Option<Markup> {
    let mut points: Vec<_> = best
        .regions
        .iter()
        .map(|region| {
            (
                "predicted",
                region.at.as_str(),
                region.operations,
                region.bytes,
                region.predicted_seconds,
            )
        })
        .collect();
    let (operations, moved) =
        points.iter().fold((0.0, 0.0), |sums, point| (sums.0 + point.2, sums.1 + point.3));
    points.extend(
        best.measured_seconds
            .map(|time| ("measured", "the whole program", operations, moved, time)),
    );
    let points: Vec<_> = points
        .into_iter()
        .map(|(class, at, ops, bytes, time)| (class, at, (ops / bytes, ops / time / 1e9)))
        .filter(|(_, _, (x, y))| x.is_normal() && y.is_normal())
        .collect();
    points.first()?;
    let cycles = f64::from(threads) * target.gigahertz;
    let peak =
        cycles * 2.0 * f64::from(target.vector_bytes) / 4.0 * if target.fma { 2.0 } else { 1.0 };
    let roofs = [
        ("L3", target.bytes_per_cycle[1] * cycles),
        ("memory", target.bytes_per_cycle[2] * cycles),
    ];
    let across = Axis::around(
        points.iter().map(|point| point.2.0).chain(roofs.map(|roof| peak / roof.1)),
        3.0,
    );
    let up = Axis::around(
        points.iter().map(|point| point.2.1).chain([peak, roofs[1].1 * across.least]),
        1.5,
    );
    let plot = Plot { across, up };
    let content = html! {
        @for (name, rate) in roofs {
            (plot.line("roof", &[(across.least, rate * across.least), (peak / rate, peak), (across.most, peak)]))
            text x=(plot.x(across.least) + 8.0) y=(plot.y(rate * across.least) + 10.0) { (name) }
        }
        text x=(WIDTH - MARGIN) y=(plot.y(peak) - 6.0) text-anchor="end" { (format!("f32 peak, {peak:.0}")) }
        @for (class, at, point) in &points { (plot.dot(class, *point, &format!("{at}: {:.1} a nanosecond, {class}", point.1))) }
    };
    Some(plot.draw(
        ["operations a byte", "operations a nanosecond"],
        |tick| (tick as f32).to_string(),
        content,
    ))
}

pub fn predicted_against_measured(candidates: &[Candidate]) -> Option<Markup> {
    let both = |one: &Candidate| {
        one.predicted_seconds.zip(one.measured_seconds).filter(|(x, y)| *x > 0.0 && *y > 0.0)
    };
    let points: Vec<_> = candidates.iter().filter_map(|one| Some((one, both(one)?))).collect();
    points.first()?;
    let label = |tick| match seconds(Some(tick)).split_once(' ') {
        Some((number, unit)) => {
            format!("{} {unit}", number.trim_end_matches('0').trim_end_matches('.'))
        }
        None => String::new(),
    };
    let axis = Axis::around(points.iter().flat_map(|&(_, (x, y))| [x, y]), 1.25);
    let plot = Plot { across: axis, up: axis };
    let content = html! {
        (plot.line("roof", &[(axis.least, axis.least), (axis.most, axis.most)]))
        @for (one, point) in points.iter().rev() {
            @let class = if one.model_rank == 1 { "predicted" } else { "measured" };
            (plot.dot(class, *point, &format!("#{}: {} predicted, {} measured", one.model_rank, seconds(Some(point.0)), seconds(Some(point.1)))))
        }
    };
    Some(plot.draw(["predicted", "measured"], label, content))
}

/// One bar for each buffer. Time passes only where a buffer begins or ends.
pub fn lifetimes(buffers: &[Buffer]) -> Markup {
    const ROW: usize = 20;
    const LABELS: f64 = 430.0;
    const BARS: f64 = 620.0;
    let shown = &buffers[..buffers.len().min(MOST_BUFFERS)];
    let mut events: Vec<usize> = shown.iter().flat_map(|buffer| [buffer.from, buffer.to]).collect();
    events.sort_unstable();
    events.dedup();
    let x = |event: usize| (LABELS + BARS * event as f64 / events.len() as f64).round();
    let event = |time: usize| events.partition_point(|&other| other < time);
    html! {
        svg viewBox={ "0 0 " (LABELS + BARS) " " (ROW * shown.len()) } width=(LABELS + BARS) role="img" aria-label="buffer lifetimes" {
            @for (row, buffer) in shown.iter().enumerate() {
                @let (from, to) = (x(event(buffer.from)), x(event(buffer.to) + 1));
                text x=(LABELS - 8.0) y=(ROW * row + 14) text-anchor="end" {
                    (buffer.ty) ", line " (buffer.line) ": " (buffer.bytes.map_or("a run-time size".into(), bytes))
                }
                rect class=(if buffer.on_stack { "stack" } else { "heap" }) x=(from) y=(ROW * row + 3) width=(to - from) height=(ROW - 6) {}
            }
        }
        @if shown.len() < buffers.len() { p { "And " (buffers.len() - shown.len()) " more." } }
    }
}
