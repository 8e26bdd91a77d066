//! Times the native code of loop schedules: `cargo bench --bench loops`. It needs MLIR 22 and clang.

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use nestegg::{Array, Executable, Module, Options, Stage};
use npyz::{WriteOptions, WriterBuilder};
use std::error::Error;
use std::time::Duration;

const SAMPLES: u64 = 1 << 20;
/// A name, a forced factor and a forced depth.
const SCHEDULES: [(&str, Option<u32>, Option<u16>); 4] = [
    ("serial", Some(1), Some(1)),
    ("chosen", None, None),
    ("unroll-4", Some(4), None),
    ("pipeline-4", None, Some(4)),
];

fn samples() -> Result<Array, Box<dyn Error>> {
    let mut bytes = vec![];
    let mut writer =
        WriteOptions::new().default_dtype().shape(&[SAMPLES]).writer(&mut bytes).begin_nd()?;
    writer.extend((0..SAMPLES).map(|nth| (nth as f32).sin()))?;
    writer.finish()?;
    Ok(Array::read_npy(&bytes[..])?)
}

fn measure(criterion: &mut Criterion) -> Result<(), Box<dyn Error>> {
    let module = Module::parse("loops.mlir", include_str!("loops.mlir"))?;
    for function in module.functions() {
        let inputs = [samples()?, function.literal(1, "0.5")?, function.literal(2, "-0.25")?];
        let mut group = criterion.benchmark_group(function.name());
        // Only the call is timed, and starting its process takes far longer.
        group.sampling_mode(SamplingMode::Flat).sample_size(10);
        group.warm_up_time(Duration::from_millis(10)).measurement_time(Duration::from_millis(100));
        for (name, unroll, pipeline) in SCHEDULES {
            let mut options = Options::default();
            (options.unroll, options.pipeline) = (unroll, pipeline);
            options.without = vec!["loops-nests".into()];
            let lowered = module.optimise(&options, Stage::Cf)?.program;
            let executable =
                Executable::compile(function, lowered.function(Some(function.name()))?)?;
            let time = |_| executable.run(&inputs).expect("the program runs").1;
            group.bench_function(name, |bencher| {
                bencher.iter_custom(|calls| (0..calls).map(time).sum())
            });
        }
    }
    Ok(())
}

fn schedules(criterion: &mut Criterion) {
    measure(criterion).unwrap_or_else(|error| panic!("{error}"));
}

criterion_group!(benches, schedules);
criterion_main!(benches);
