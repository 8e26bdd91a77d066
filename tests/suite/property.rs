//! Runs a property on a fixed seed. `NESTEGG_SEED` picks another, and `NESTEGG_SCALE` multiplies the cases.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

pub fn scale() -> u32 {
    setting("NESTEGG_SCALE", 1)
}

/// Panics with the message of the smallest failing case.
pub fn holds<S: Strategy>(
    cases: u32,
    strategy: S,
    property: impl Fn(S::Value) -> Result<(), String>,
) {
    let mut runner = TestRunner::new(Config {
        cases: cases * scale(),
        rng_seed: RngSeed::Fixed(setting("NESTEGG_SEED", 0).into()),
        failure_persistence: None,
        max_shrink_iters: 400,
        ..Config::default()
    });
    match runner.run(&strategy, |value| property(value).map_err(TestCaseError::fail)) {
        Ok(()) => {}
        Err(TestError::Fail(reason, _) | TestError::Abort(reason)) => panic!("{reason}"),
    }
}

/// Turns a panic into an error, so that the report can show the program that caused it.
pub fn caught(job: impl FnOnce() -> nestegg::Result<()>) -> Result<(), String> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)).map_err(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref().copied());
        format!("panic: {}", message.unwrap_or_default())
    });
    outcome?.map_err(|error| error.to_string())
}
