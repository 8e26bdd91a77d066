//! Times the optimiser itself, stage by stage: `cargo bench --bench stages`.

use criterion::{Criterion, criterion_group, criterion_main};
use nestegg::testing::Stages;
use nestegg::{Module, Options, Result, Target};

const PROGRAMS: [(&str, &str); 3] = [
    ("mlp", include_str!("../examples/mlp.mlir")),
    ("softmax", include_str!("../examples/kernels/column_softmax.mlir")),
    ("convolution", include_str!("../examples/kernels/conv_planar.mlir")),
];

fn measure(criterion: &mut Criterion, name: &str, text: &str) -> Result<()> {
    let mut options = Options::default();
    options.fast_math = true;
    options.target = Target::named("avx2").unwrap_or(options.target);
    let mut stages = Stages::new(Module::parse(name, text)?, options)?;
    let mut group = criterion.benchmark_group(name);
    group.sample_size(20);
    group.bench_function("read", |bencher| bencher.iter(|| Module::parse(name, text)));
    group.bench_function("saturate", |bencher| bencher.iter(|| stages.saturate()));
    group.bench_function("extract", |bencher| bencher.iter(|| stages.extract()));
    group.bench_function("lower", |bencher| bencher.iter(|| stages.lower()));
    group.finish();
    Ok(())
}

fn stages(criterion: &mut Criterion) {
    for (name, text) in PROGRAMS {
        measure(criterion, name, text).unwrap_or_else(|error| panic!("{error}"));
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
