//! `nestegg run`, as a user calls it.

use crate::bench::Bench;
use npyz::{AutoSerialize, NpyFile, Order, WriteOptions, WriterBuilder};
use std::fs;

const PROGRAM: &str = r#"
func.func @scale(%t: tensor<2x?xf32>, %by: f32) -> tensor<2x?xf32> {
  %r = linalg.map ins(%t : tensor<2x?xf32>) outs(%t : tensor<2x?xf32>) (%x: f32, %out: f32) {
    %y = arith.mulf %x, %by : f32
    linalg.yield %y : f32
  }
  return %r : tensor<2x?xf32>
}
func.func @"set; \22one\22"(%m: memref<3xi8>, %at: index, %x: i8) -> (tensor<1xi1>, i8) {
  %old = memref.load %m[%at] : memref<3xi8>
  memref.store %x, %m[%at] : memref<3xi8>
  %e = tensor.empty() : tensor<1xi1>
  return %e, %old : tensor<1xi1>, i8
}
func.func @spin() {
  cf.br ^again
^again:
  cf.br ^again
}
"#;
const SET: &str = r#"--function 'set; "one"' --input bytes.npy"#;

struct Folder(Bench);

impl Folder {
    fn new() -> Self {
        let folder = Self(Bench::with(PROGRAM));
        folder.save("rows.npy", Order::C, &[2, 3], &[1_f32, 2., 3., 4., 5., 6.]);
        folder.save("columns.npy", Order::Fortran, &[2, 3], &[1_f32, 4., 2., 5., 3., 6.]);
        folder.save("doubles.npy", Order::C, &[2, 1], &[1_f64, 2.]);
        folder.save("bytes.npy", Order::C, &[3], &[1_i8, -2, 3]);
        folder
    }

    fn save<T: AutoSerialize + Copy>(&self, name: &str, order: Order, shape: &[u64], values: &[T]) {
        let file = fs::File::create(self.0.path(name)).unwrap();
        let options = WriteOptions::new().default_dtype().order(order).shape(shape);
        let mut writer = options.writer(file).begin_nd().unwrap();
        writer.extend(values.iter().copied()).unwrap();
        writer.finish().unwrap();
    }

    /// Standard output on success, else standard error after checking for exit status 2.
    fn run(&self, arguments: &str) -> Result<String, String> {
        let output = self.0.command(&format!("run f.mlir {arguments}")).output().unwrap();
        let [printed, message] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(matches!(output.status.code(), Some(0 | 2)), "{message}");
        if output.status.success() { Ok(printed) } else { Err(message) }
    }
}

#[test]
fn both_memory_orders_and_both_engines_give_one_result() {
    let folder = Folder::new();
    for rest in ["rows.npy", "columns.npy", "columns.npy --native"] {
        let printed = folder.run(&format!("--function scale --input {rest} --input -0.5"));
        assert_eq!(printed.as_deref(), Ok("result 0 = [[-0.5, -1.0, -1.5], [-2.0, -2.5, -3.0]]\n"));
    }
}

#[test]
fn a_result_is_saved_with_its_shape() {
    let folder = Folder::new();
    assert_eq!(
        folder.run("--function scale --input rows.npy --input 2 --output r.npy").as_deref(),
        Ok("")
    );
    let saved = NpyFile::new(fs::File::open(folder.0.path("r.npy")).unwrap()).unwrap();
    assert_eq!(saved.shape(), [2, 3]);
    assert_eq!(saved.into_vec::<f32>().unwrap(), [2., 4., 6., 8., 10., 12.]);
}

#[test]
fn memref_arguments_and_undefined_elements_are_shown() {
    let (folder, arguments) = (Folder::new(), format!("{SET} --input 1 --input 255"));
    let rest = "result 1 = -2\nargument 0 = [1, -1, 3]\n";
    assert_eq!(folder.run(&arguments), Ok(format!("result 0 = [?]\n{rest}")));
    assert_eq!(folder.run(&format!("{arguments} --native -o first.npy")).as_deref(), Ok(rest));
}

#[test]
fn what_cannot_run_is_refused_with_its_cause_and_writes_nothing() {
    let folder = Folder::new();
    let whole = fs::read(folder.0.path("rows.npy")).unwrap();
    fs::write(folder.0.path("cut.npy"), &whole[..whole.len() - 1]).unwrap();
    for (arguments, cause) in [
        ("", "name one function to run: scale, "),
        ("--function missing", "no function is named `missing`"),
        ("--function scale --input rows.npy", "@scale takes 2 arguments, but the inputs are 1"),
        (
            "--function scale --input doubles.npy --input 1",
            "argument 0 is tensor<2x?xf32>, but its input holds f64",
        ),
        ("--function scale --input absent.npy --input 1", "cannot read absent.npy"),
        ("--function scale --input cut.npy --input 1", "cannot read cut.npy as .npy"),
        ("--function scale --input f.mlir --input 1", "cannot read f.mlir as .npy"),
        ("--function scale --input rows.npy --input 1 -o other.npy", "2 outputs are named"),
        (&format!("{SET} --input 0 --input 256"), "`256` is not a value of type i8"),
        (&format!("{SET} --input 3 --input 0"), "f.mlir:10:"),
        ("--function spin --max-steps 1000", "stopped at the limit of 1000 steps"),
    ] {
        let message = folder.run(&format!("{arguments} -o r.npy")).unwrap_err();
        assert!(message.contains(cause), "{arguments}: {message}");
        assert!(!folder.0.path("r.npy").exists());
    }
}

#[test]
fn complex_numbers_are_read_and_saved_as_numpy_has_them() {
    for (part, dtype) in [("f32", "<c8"), ("f64", "<c16")] {
        let (z, pair) = (format!("complex<{part}>"), format!("tensor<2xcomplex<{part}>>"));
        let folder = Folder(Bench::with(&format!(
            "func.func @pair(%z: {z}) -> {pair} {{
               %w = complex.mul %z, %z : {z}
               %r = tensor.from_elements %z, %w : {pair}
               return %r : {pair}
             }}
             func.func @same(%t: {pair}) -> {pair} {{
               return %t : {pair}
             }}"
        )));
        folder.run("--function pair --input '(1,-2)' --output z.npy").unwrap();
        let saved = NpyFile::new(fs::File::open(folder.0.path("z.npy")).unwrap()).unwrap();
        assert_eq!((saved.dtype().descr(), saved.shape()), (format!("'{dtype}'"), &[2][..]));
        let printed = folder.run("--function same --input z.npy");
        assert_eq!(printed.as_deref(), Ok("result 0 = [(1.0, -2.0), (-3.0, -4.0)]\n"));
        folder.save("real.npy", Order::C, &[2], &[1_f64, 2.]);
        assert!(folder.run("--function same --input real.npy").unwrap_err().contains("holds f64"));
    }
}
