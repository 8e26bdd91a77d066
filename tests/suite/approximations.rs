//! The accuracy of the functions that `--fast-math` puts inline.

use nestegg::{Module, Options, RunOptions, Stage, Target};

const COUNT: u32 = 1 << 14;
/// Odd, so that the low bits vary too as the samples cross every exponent.
const STRIDE: u32 = (1 << 18) + 13;
const SPECIAL: [f32; 5] = [f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -0.0, 88.7];

fn worst_ulps(name: &str, exact: fn(f64) -> f64) -> f64 {
    let inputs: Vec<f32> =
        (0..COUNT).map(|n| f32::from_bits(n.wrapping_mul(STRIDE))).chain(SPECIAL).collect();
    let data: Vec<u8> = inputs.iter().flat_map(|x| x.to_le_bytes()).collect();
    let ty = format!("tensor<{}xf32>", inputs.len());
    let text = format!(
        "func.func @f() -> {ty} {{
           %x = arith.constant dense<\"0x{}\"> : {ty}
           %y = math.{name} %x : {ty}
           return %y : {ty}
         }}",
        hex::encode(data)
    );
    let mut options = Options::default();
    (options.fast_math, options.target) = (true, Target::named("avx2").unwrap());
    let lowered =
        Module::parse(name, &text).unwrap().optimise(&options, Stage::Cf).unwrap().program;
    assert!(!lowered.to_string().contains(&format!("math.{name}")));
    let outcome = lowered.function(None).unwrap().interpret(&[], &RunOptions::default()).unwrap();
    let mut npy = vec![];
    outcome.results[0].write_npy(&mut npy).unwrap();
    let results: Vec<f32> = npyz::NpyFile::new(&npy[..]).unwrap().into_vec().unwrap();
    let error = |(&x, got): (&f32, f32)| {
        let want = exact(x.into());
        let nearest = want as f32;
        if !nearest.is_finite() || x.is_infinite() || x == 0.0 {
            assert!(
                got.to_bits() == nearest.to_bits() || (got.is_nan() && want.is_nan()),
                "{name}({x}) = {got}"
            );
            return 0.0;
        }
        assert!(got.is_finite(), "{name}({x}) = {got}");
        (f64::from(got) - want).abs() / f64::from(nearest.abs().next_up() - nearest.abs())
    };
    inputs.iter().zip(results).map(error).fold(0.0, f64::max)
}

#[test]
fn exp_is_within_3_ulp() {
    assert!(worst_ulps("exp", f64::exp) <= 3.0);
}

#[test]
fn erf_and_tanh_are_within_6_ulp() {
    assert!(worst_ulps("erf", libm::erf) <= 6.0);
    assert!(worst_ulps("tanh", f64::tanh) <= 6.0);
}
