//! The accuracy of the functions that `--fast-math` puts inline, against the C library's in f64.
//!
//! It takes every 1,021st f32 natively. `NESTEGG_SCALE=1021` takes all of them.

use crate::property::scale;
use nestegg::{Array, Executable, Module, Options, Stage, Target};

/// Prime, so that the low bits vary too as the samples cross every exponent.
const STRIDE: u64 = 1021;
const CHUNK: u64 = 1 << 22;
const SPECIAL: [f32; 6] = [f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 0.0, -0.0, 1.0];

/// The worst error in ulp over `first`, `first + stride` and so on. A result that should be zero,
/// infinite or NaN, and is not exactly that, counts as infinitely wrong.
fn program(name: &str, operand: &str, count: u64) -> String {
    format!(
        "func.func @f(%first: i32, %stride: i32) -> tensor<f64> {{
           %none = arith.constant dense<0.0> : tensor<f64>
           %samples = tensor.empty() : tensor<{count}xi8>
           %worst = linalg.generic {{
               indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = [\"reduction\"]}}
               ins(%samples : tensor<{count}xi8>) outs(%none : tensor<f64>) {{
           ^bb0(%unused: i8, %so_far: f64):
             %i = linalg.index 0 : index
             %n = arith.index_cast %i : index to i32
             %offset = arith.muli %n, %stride : i32
             %bits = arith.addi %first, %offset : i32
             %sample = arith.bitcast %bits : i32 to f32
             {operand}
             %got = math.{name} %x : f32
             %wide_x = arith.extf %x : f32 to f64
             %want = math.{name} %wide_x : f64
             %nearest = arith.truncf %want : f64 to f32
             %size = math.absf %nearest : f32
             %size_bits = arith.bitcast %size : f32 to i32
             %one = arith.constant 1 : i32
             %next_bits = arith.addi %size_bits, %one : i32
             %next = arith.bitcast %next_bits : i32 to f32
             %ulp = arith.subf %next, %size : f32
             %wide_ulp = arith.extf %ulp : f32 to f64
             %wide_got = arith.extf %got : f32 to f64
             %difference = arith.subf %wide_got, %want : f64
             %distance = math.absf %difference : f64
             %ulps = arith.divf %distance, %wide_ulp : f64
             %zero = arith.constant 0.0 : f64
             %infinity = arith.constant 0x7FF0000000000000 : f64
             %got_bits = arith.bitcast %got : f32 to i32
             %nearest_bits = arith.bitcast %nearest : f32 to i32
             %same_bits = arith.cmpi eq, %got_bits, %nearest_bits : i32
             %got_nan = arith.cmpf uno, %got, %got : f32
             %want_nan = arith.cmpf uno, %want, %want : f64
             %both_nan = arith.andi %got_nan, %want_nan : i1
             %same = arith.ori %same_bits, %both_nan : i1
             %exactly = arith.select %same, %zero, %infinity : f64
             %not_finite = arith.cmpf ueq, %ulps, %infinity : f64
             %at_zero = arith.cmpf oeq, %wide_x, %zero : f64
             %magnitude = math.absf %wide_x : f64
             %at_infinity = arith.cmpf oeq, %magnitude, %infinity : f64
             %at_end = arith.ori %at_zero, %at_infinity : i1
             %special = arith.ori %not_finite, %at_end : i1
             %error = arith.select %special, %exactly, %ulps : f64
             %worse = arith.maximumf %so_far, %error : f64
             linalg.yield %worse : f64
           }} -> tensor<f64>
           return %worst : tensor<f64>
         }}"
    )
}

fn number(array: &Array) -> f64 {
    let mut npy = vec![];
    array.write_npy(&mut npy).unwrap();
    npyz::NpyFile::new(&npy[..]).unwrap().into_vec().unwrap()[0]
}

fn worst_ulps(name: &str) -> f64 {
    worst_ulps_of(name, "%x = arith.negf %sample : f32")
}

/// `operand` computes `%x` from `%sample`.
fn worst_ulps_of(name: &str, operand: &str) -> f64 {
    let mut options = Options::default();
    (options.fast_math, options.target) = (true, Target::named("avx2").unwrap());
    let module = Module::parse(name, &program(name, operand, CHUNK)).unwrap();
    let lowered = module.optimise(&options, Stage::Cf).unwrap().program;
    let text = lowered.to_string();
    let is_exact = |line: &str| !line.contains(&format!("math.{name}")) || line.contains("f64");
    assert!(text.lines().all(is_exact), "{name} is not inline");
    let function = module.function(None).unwrap();
    let executable = Executable::compile(function, lowered.function(None).unwrap()).unwrap();
    let stride = STRIDE.div_ceil(scale().into());
    let sweep = (0..1 << 32).step_by((CHUNK * stride) as usize).map(|first: u64| (first, stride));
    let run = |(first, stride): (u64, u64)| {
        let inputs = [(0, first), (1, stride)].map(|(position, bits)| {
            function.literal(position, &(bits as i32).to_string()).unwrap()
        });
        number(&executable.run(&inputs).unwrap().0.results[0])
    };
    let special = SPECIAL.map(|x| (x.to_bits().into(), 0));
    let worst = sweep.chain(special).map(run).fold(0.0, f64::max);
    println!("{name}: {worst:.2} ulp");
    worst
}

#[test]
fn exp_is_within_3_ulp() {
    assert!(worst_ulps("exp") <= 3.0);
}

#[test]
fn exp_of_what_is_never_positive_is_within_3_ulp() {
    let operand =
        "%distance_from_zero = math.absf %sample : f32  %x = arith.negf %distance_from_zero : f32";
    assert!(worst_ulps_of("exp", operand) <= 3.0);
}

#[test]
fn log_is_within_3_ulp() {
    assert!(worst_ulps("log") <= 3.0);
}

#[test]
fn erf_is_within_4_ulp() {
    assert!(worst_ulps("erf") <= 4.0);
}

#[test]
fn tanh_is_within_4_ulp() {
    assert!(worst_ulps("tanh") <= 4.0);
}
