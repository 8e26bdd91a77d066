//! Whether a candidate's results are those of the unoptimised program.
//!
//! This screens many candidates against one native run on the inputs that they are timed on. That run
//! says nothing of its own rounding error, so the tolerance is fixed, unlike the checker's.

use crate::Array;
use crate::eval::{Format, Tolerance};
use crate::ir::FloatKind;

pub fn agrees(want: &Array, got: &Array, tolerance: Tolerance) -> Result<(), String> {
    let float = want.element.part().float_kind();
    // In a long sum that cancels, the error follows the terms and not the result.
    let (epsilons, floor) = match (tolerance, float) {
        (Tolerance::FastMath, Some(kind)) => (2048.0, 1.0 + median_size(kind, want)),
        (Tolerance::Library, _) => (64.0, 1.0),
        _ => (0.0, 0.0),
    };
    let is_close = |kind: FloatKind, a, b| {
        let (x, y) = (kind.value_of(a), kind.value_of(b));
        // The narrow types would otherwise be allowed to differ by more than their value.
        let slack = (epsilons * Format::of(kind).epsilon).min(0.125);
        x.is_nan() && y.is_nan()
            || slack > 0.0 && x.is_finite() && (x - y).abs() <= slack * (floor + x.abs())
    };
    want.check_sizes_of(got)?;
    let wrong = (0..want.cells.len()).filter(|&at| match (want.cells[at], got.cells[at]) {
        (Some(a), Some(b)) => a != b && !float.is_some_and(|kind| is_close(kind, a, b)),
        (want, _) => want.is_some(),
    });
    want.describe_difference(got, wrong, |_| String::new()).map_or(Ok(()), Err)
}

/// Of what is not zero, since a rectifier hides half of the sums.
fn median_size(kind: FloatKind, array: &Array) -> f64 {
    let sizes = array.cells.iter().flatten().map(|bits| kind.value_of(*bits).abs());
    let mut sizes: Vec<f64> = sizes.filter(|size| size.is_normal()).collect();
    let Some(last) = sizes.len().checked_sub(1) else { return 0.0 };
    *sizes.select_nth_unstable_by(last / 2, f64::total_cmp).1
}
