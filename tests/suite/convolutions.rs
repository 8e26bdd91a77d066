//! Winograd's tiles give what the sums as written do, whatever is left over at the edges.

use nestegg::testing::scramble;
use nestegg::{Array, Checker, Module, Options, RunOptions, Stage, Target, Verdict};

const CHANNELS: usize = 32;

fn hex_floats(floats: impl Iterator<Item = f32>) -> String {
    hex::encode(floats.flat_map(f32::to_le_bytes).collect::<Vec<u8>>())
}

fn ripple(count: usize) -> impl Iterator<Item = f32> {
    (0..count).map(|k| (k * k % 251) as f32 / 125.0 - 1.0)
}

/// A padded planar convolution of a fixed image, whose pixel at (2, 3) of one channel is the argument.
fn convolution(batch: usize, height: usize, width: usize) -> String {
    let image = |more| format!("tensor<{batch}x{CHANNELS}x{}x{}xf32>", height + more, width + more);
    let (plain, padded, filters) =
        (image(0), image(2), format!("tensor<{CHANNELS}x{CHANNELS}x3x3xf32>"));
    let [pixels, weights] =
        [batch * height * width, CHANNELS * 9].map(|count| hex_floats(ripple(CHANNELS * count)));
    format!(
        "func.func @f(%pixel: f32) -> {plain} {{
           %zero = arith.constant 0.0 : f32
           %c0 = arith.constant 0 : index
           %c2 = arith.constant 2 : index
           %c3 = arith.constant 3 : index
           %pixels = arith.constant dense<\"0x{pixels}\"> : {plain}
           %weights = arith.constant dense<\"0x{weights}\"> : {filters}
           %image = tensor.insert %pixel into %pixels[%c0, %c3, %c2, %c3] : {plain}
           %padded = tensor.pad %image low[0, 0, 1, 1] high[0, 0, 1, 1] {{
           ^bb0(%n: index, %c: index, %y: index, %x: index):
             tensor.yield %zero : f32
           }} : {plain} to {padded}
           %sums = linalg.conv_2d_nchw_fchw ins(%padded, %weights : {padded}, {filters}) outs(%pixels : {plain}) -> {plain}
           return %sums : {plain}
         }}"
    )
}

fn floats(array: &Array) -> Vec<f32> {
    let mut npy = vec![];
    array.write_npy(&mut npy).unwrap();
    npyz::NpyFile::new(&npy[..]).unwrap().into_vec().unwrap()
}

fn optimised(module: &Module, fast_math: bool) -> Module {
    let mut options = Options::default();
    (options.fast_math, options.target) = (fast_math, Target::named("avx2").unwrap());
    module.optimise(&options, Stage::Tensor).unwrap().program
}

fn results(module: &Module, pixel: &str) -> Vec<f32> {
    let function = module.function(None).unwrap();
    let pixel = function.literal(0, pixel).unwrap();
    floats(&function.interpret(&[pixel], &RunOptions::default()).unwrap().results[0])
}

fn agrees(batch: usize, height: usize, width: usize, pixel: &str) {
    let module = Module::parse("f.mlir", &convolution(batch, height, width)).unwrap();
    let chosen = optimised(&module, true);
    assert!(chosen.to_string().contains("tensor<6x6xf32>"), "it is not F(4 x 4, 3 x 3)");
    let [want, got] = [&module, &chosen].map(|module| results(module, pixel));
    assert_eq!(want.iter().any(|it| it.is_infinite()), pixel == "inf");
    for (want, got) in want.into_iter().zip(got) {
        let is_same = want == got || want.is_nan() && got.is_nan();
        assert!(is_same || (want - got).abs() < 1e-3, "{got} is not {want}");
    }
}

#[test]
fn tiles_that_reach_past_a_batch_of_images_agree() {
    agrees(2, 7, 8, "0.5");
}

#[test]
fn an_infinity_reaches_only_the_results_whose_window_holds_it() {
    agrees(1, 8, 8, "inf");
}

#[test]
fn exact_sums_stay_as_written() {
    let module = Module::parse("f.mlir", &convolution(1, 8, 8)).unwrap();
    assert_eq!(results(&optimised(&module, false), "0.5"), results(&module, "0.5"));
}

const GIVEN_FILTERS: &str = "
    func.func @f(%x: tensor<1x7x7x2xf32>, %w: tensor<3x3x2x2xf32>) -> tensor<1x5x5x2xf32> {
      %zeros = arith.constant dense<0.0> : tensor<1x5x5x2xf32>
      %sums = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x7x7x2xf32>, tensor<3x3x2x2xf32>)
                outs(%zeros : tensor<1x5x5x2xf32>) -> tensor<1x5x5x2xf32>
      return %sums : tensor<1x5x5x2xf32>
    }";

fn is_refined_by(original: &str, other: &Module, fast_math: bool) -> bool {
    let mut checker = Checker::default();
    (checker.options.fast_math, checker.cases) = (fast_math, Some(18));
    let original = Module::parse("f.mlir", original).unwrap();
    matches!(checker.pair(&original, other).unwrap(), Verdict::Agrees(_))
}

fn by_tiles(text: &str) -> Module {
    let mut options = Options::default();
    (options.fast_math, options.target) = (true, Target::named("avx2").unwrap());
    let module = Module::parse("f.mlir", text).unwrap();
    // With so few channels Winograd's transforms are never the cheapest.
    let arbitrary = |seed| {
        scramble(&mut options, Some(seed));
        module.optimise(&options, Stage::Tensor).unwrap().program
    };
    (0..32).map(arbitrary).find(|it| it.to_string().contains("tensor<6x6xf32>")).unwrap()
}

#[test]
fn the_checker_allows_for_the_error_of_a_tile_under_fast_math() {
    let chosen = by_tiles(GIVEN_FILTERS);
    assert!(is_refined_by(GIVEN_FILTERS, &chosen, true));
    assert!(!is_refined_by(GIVEN_FILTERS, &chosen, false));
}

#[test]
fn the_checker_allows_for_it_over_a_series_of_calls_too() {
    let with_state = format!("memref.global @calls : memref<i32> = dense<0> {GIVEN_FILTERS}");
    assert!(is_refined_by(&with_state, &by_tiles(&with_state), true));
}

#[test]
fn the_checker_still_sees_a_convolution_that_is_a_thousandth_off() {
    let scaled = GIVEN_FILTERS.replace(
        "return %sums",
        "%scale = arith.constant dense<1.001> : tensor<1x5x5x2xf32>
         %scaled = arith.mulf %sums, %scale : tensor<1x5x5x2xf32>
         return %scaled",
    );
    assert!(!is_refined_by(GIVEN_FILTERS, &Module::parse("f.mlir", &scaled).unwrap(), true));
}
