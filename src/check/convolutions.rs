//! Under `--fast-math` a convolution's error may follow the largest pixel near a result, and not only its own terms.
//! The noisy runs are therefore of a program in which each convolution has such an error added.

use crate::eval::Tolerance;
use crate::ir::{Arith, Builder, FloatKind, IteratorKind, Op, Structured, Type, Value, ValueMap};
use crate::{Array, Function, Module, Outcome, Result, RunOptions};
use std::cell::OnceCell;
use std::rc::Rc;

/// The module for noisy runs, unless it is this one.
pub fn with_convolution_errors(module: &Module, tolerance: Tolerance) -> Result<Option<Module>> {
    if tolerance < Tolerance::FastMath || !module.root.any(&is_convolution) {
        return Ok(None);
    }
    let mut root = module.root.clone();
    root.rewrite(&mut |mut op, builder| {
        if !is_convolution(&op) {
            return Ok(builder.push(op));
        }
        // Every use of the old result will be replaced.
        op.results[0] = Value::new(op.results[0].ty());
        let operands = [op.operands[0], op.operands[1], builder.value(op)];
        add_error(operands, builder)
    })?;
    Ok(Some(Module { root, source: module.source.clone() }))
}

/// A function, as noisy runs take it. Its module is made when the first needs it.
#[derive(Debug)]
pub struct Erring<'m> {
    pub function: Function<'m>,
    module: OnceCell<Option<Module>>,
}

impl<'m> Erring<'m> {
    pub fn new(function: Function<'m>) -> Rc<Self> {
        Rc::new(Self { function, module: OnceCell::new() })
    }

    /// With those errors, if the options ask for a noisy run that allows them.
    pub fn interpret(&self, inputs: &[Array], options: &RunOptions) -> Result<Outcome> {
        if options.probe.is_none_or(|probe| probe.tolerance < Tolerance::FastMath) {
            return self.function.interpret(inputs, options);
        }
        if self.module.get().is_none() {
            let made = with_convolution_errors(self.function.module, Tolerance::FastMath)?;
            self.module.get_or_init(|| made);
        }
        match self.module.get().and_then(Option::as_ref) {
            Some(module) => module.function(Some(self.function.name()))?.interpret(inputs, options),
            None => self.function.interpret(inputs, options),
        }
    }
}

/// A sum of products of f32 tensors, over the channels and the two sides of a window.
fn is_convolution(op: &Op) -> bool {
    let is_f32_tensor =
        |it: &Value| it.ty().is_tensor() && it.ty().element() == Type::float(FloatKind::F32);
    Structured::of(op).is_some_and(|nest| {
        (nest.inputs.len(), nest.outputs.len()) == (2, 1)
            && op.operands.iter().all(is_f32_tensor)
            && nest.has_window()
            && nest.iterators.iter().filter(|&&it| it == IteratorKind::Reduction).count() >= 3
            && nest.body.ops.iter().any(|inner| inner.is(Arith::MulF))
    })
}

/// The error is the difference of two ways to round 128 times the largest product. F(4 x 4, 3 x 3)'s transforms
/// magnify one term about so much. No size counts as less than 2⁻¹¹², since a transformed one may underflow.
fn add_error(operands: [Value; 3], builder: &mut Builder) -> Result<Vec<Value>> {
    let [image, filters, sums] = operands.map(|it| it.ty());
    let dims = |ty: Type, prefix: &str| {
        Vec::from_iter((0..ty.rank()).map(|dim| format!("{prefix}{dim}"))).join(", ")
    };
    let finite_size = "%size = math.absf %element : f32
                       %is_finite = arith.cmpf olt, %size, %infinity : f32
                       %finite = arith.select %is_finite, %size, %least : f32";
    let largest = |name: &str, ty: Type| {
        format!(
            "%all_{name} = linalg.reduce ins(%{name} : {ty}) outs(%start : tensor<f32>) dimensions = [{}]
               (%element: f32, %so_far: f32) {{
                 {finite_size}
                 %most = arith.maximumf %finite, %so_far : f32
                 linalg.yield %most : f32
               }}
             %largest_{name} = tensor.extract %all_{name}[] : tensor<f32>",
            dims(ty, "")
        )
    };
    let (of_image, of_filters) = (largest("image", image), largest("filters", filters));
    let (loops, iterators) = (dims(sums, "d"), vec!["\"parallel\""; sums.rank()].join(", "));
    let text = format!(
        "func.func @errs(%image: {image}, %filters: {filters}, %sums: {sums}) -> {sums} {{
           %infinity = arith.constant 0x7F800000 : f32
           %least = arith.constant 0x07800000 : f32
           %start = arith.constant dense<0x07800000> : tensor<f32>
           %one = arith.constant 1.0 : f32
           %root = arith.constant 11.3 : f32
           %square = arith.constant 127.69 : f32
           {of_image}
           {of_filters}
           %product = arith.mulf %largest_image, %largest_filters : f32
           %largest = arith.maximumf %product, %least : f32
           %result = linalg.generic {{indexing_maps = [affine_map<({loops}) -> ({loops})>], iterator_types = [{iterators}]}}
               outs(%sums : {sums}) {{
           ^bb0(%element: f32):
             {finite_size}
             %own = arith.addf %largest, %finite : f32
             %halfway = arith.mulf %own, %root : f32
             %in_two_steps = arith.mulf %halfway, %root : f32
             %at_once = arith.mulf %own, %square : f32
             %difference = arith.subf %in_two_steps, %at_once : f32
             // As a quotient it is one small term of the sum, and not two large ones.
             %error = arith.divf %difference, %one : f32
             %noisy = arith.addf %element, %error : f32
             linalg.yield %noisy : f32
           }} -> {sums}
           return %result : {sums}
         }}"
    );
    let errs = Module::parse("noise.mlir", &text)?;
    let body = errs.root.body().ops[0].body();
    let mut values: ValueMap = body.args.iter().copied().zip(operands).collect();
    builder.ops.extend(body.without_terminator().iter().map(|op| op.duplicate(&mut values)));
    Ok(vec![values[&body.yielded()[0]]])
}
