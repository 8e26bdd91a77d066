//! The `linalg` dialect.

mod bodies;
mod checks;
mod loops;

use super::shapes::types;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{Op, Type};
use bodies::Function::{Add, MaxSigned, MaxUnsigned, MinSigned, MinUnsigned};
use bodies::{Body, Function};
use loops::Loops;

/// How an op with a body is a loop nest.
#[derive(Clone, Copy)]
pub struct Nest {
    loops: Loops,
    body: Body,
}

dialect! {
    Linalg;
    Generic = "linalg.generic" => structured(Loops::Stated, Body::Stated, "#indexing_maps: maps, \
            #iterator_types: iterators(linalg.iterator_type), #doc?: string, #library_call?: string")
        .form(&format!("{{#}} {OPERANDS} ?{{attrs = {{}}}}? $body {RESULTS}")),
    Index = "linalg.index" => op("#dim: i64 -> %result: index").form("#dim {} : !result"),
    Yield = "linalg.yield" => op("%values*").form("%values {} ?{: !values}?").terminator(),
    Fill = "linalg.fill" => named(Loops::Pointwise, Body::Copy, ""),
    FillRng2d = "linalg.fill_rng_2d" => named(Loops::Layout("mn: - - - mn"), Body::Random, ""),
    Copy = "linalg.copy" => named(Loops::Pointwise, Body::Copy, CAST),
    Map = "linalg.map" => nest(Loops::Pointwise, Body::Stated, "%inputs*: tensor|memref, \
            %outputs: tensor|memref")
        .form(&format!("@payload {OPERANDS} {{}} @arguments"))
        .infers(tensor_outputs),
    Reduce = "linalg.reduce" => nest(Loops::Reduce, Body::Stated, "%inputs+: tensor|memref, \
            %outputs+: tensor|memref, #dimensions: i64s")
        .form(&format!("@payload {OPERANDS} dimensions = #dimensions {{}} @arguments"))
        .equal_groups()
        .infers(tensor_outputs),
    Transpose = "linalg.transpose" => rearrangement(Loops::Transpose, "permutation"),
    Broadcast = "linalg.broadcast" => rearrangement(Loops::Broadcast, "dimensions"),
    Softmax = "linalg.softmax" => op("%inputs: tensor|memref, %outputs: tensor|memref, \
            #dimension: i64 -> %results*")
        .form(&format!("{{}} dimension(#dimension) {OPERANDS} {RESULTS}"))
        .memory(Memory::UpdatedIfBuffer)
        .infers(tensor_outputs)
        .check(checks::softmax),
    Pack = "linalg.pack" => packing("%padding?: element(source)", "?{padding_value(%padding : !padding)}?")
        .check(|op| checks::packing(op, op.operands[0].ty(), op.operands[1].ty())),
    Unpack = "linalg.unpack" => packing("", "")
        .check(|op| checks::packing(op, op.operands[1].ty(), op.operands[0].ty())),
    WinogradFilterTransform = "linalg.winograd_filter_transform" => winograd(),
    WinogradInputTransform = "linalg.winograd_input_transform" => winograd(),
    WinogradOutputTransform = "linalg.winograd_output_transform" => winograd(),
    Elementwise = "linalg.elementwise" => structured(Loops::Pointwise, Body::ByKind, "\
            #kind: enum(linalg.elementwise_kind), #indexing_maps?: maps")
        .form(&format!("kind=##kind {MAPS} {{}} {OPERANDS} {RESULTS}"))
        .form(&format!("#kind {{}} {OPERANDS} {RESULTS}"))
        .implies(loops::default_maps),
    Contract = "linalg.contract" => structured(Loops::Stated, Body::Product, &format!("\
            #indexing_maps: maps, {CAST}"))
        .form(&format!("{MAPS} {{}} {OPERANDS} {RESULTS}")),
    Abs = "linalg.abs" => pointwise(Function::Abs),
    Ceil = "linalg.ceil" => pointwise(Function::Ceil),
    Erf = "linalg.erf" => pointwise(Function::Erf),
    Exp = "linalg.exp" => pointwise(Function::Exp),
    Floor = "linalg.floor" => pointwise(Function::Floor),
    Log = "linalg.log" => pointwise(Function::Log),
    Negf = "linalg.negf" => pointwise(Function::Negf),
    Reciprocal = "linalg.reciprocal" => pointwise(Function::Reciprocal),
    Round = "linalg.round" => pointwise(Function::Round),
    Rsqrt = "linalg.rsqrt" => pointwise(Function::Rsqrt),
    Sqrt = "linalg.sqrt" => pointwise(Function::Sqrt),
    Square = "linalg.square" => pointwise(Function::Square),
    Tanh = "linalg.tanh" => pointwise(Function::Tanh),
    Add = "linalg.add" => pointwise(Function::Add),
    Sub = "linalg.sub" => pointwise(Function::Sub),
    Mul = "linalg.mul" => pointwise(Function::Mul),
    Div = "linalg.div" => pointwise(Function::Div),
    DivUnsigned = "linalg.div_unsigned" => pointwise(Function::DivUnsigned),
    Max = "linalg.max" => pointwise(Function::MaxSigned),
    Min = "linalg.min" => pointwise(Function::MinSigned),
    Powf = "linalg.powf" => pointwise(Function::Powf),
    Select = "linalg.select" => pointwise(Function::Select),
    Matmul = "linalg.matmul" => matmul("mnk: mk kn mn"),
    BatchMatmul = "linalg.batch_matmul" => matmul("bmnk: bmk bkn bmn"),
    BatchReduceMatmul = "linalg.batch_reduce_matmul" => matmul("bmnk: bmk bkn mn"),
    Dot = "linalg.dot" => product("k: k k -"),
    Matvec = "linalg.matvec" => product("mk: mk k m"),
    Vecmat = "linalg.vecmat" => product("nk: k kn n"),
    BatchMatvec = "linalg.batch_matvec" => product("bmk: bmk bk bm"),
    BatchVecmat = "linalg.batch_vecmat" => product("bnk: bk bkn bn"),
    Mmt4d = "linalg.mmt4d" => product("mnkxyz: mkxz nkyz mnxy"),
    BatchMmt4d = "linalg.batch_mmt4d" => product("bmnkxyz: bmkxz bnkyz bmnxy"),
    QuantizedMatmul = "linalg.quantized_matmul" => product("mnk: mk kn - - mn"),
    QuantizedBatchMatmul = "linalg.quantized_batch_matmul" => product("bmnk: bmk bkn - - bmn"),
    Conv1d = "linalg.conv_1d" => product("wW: w W w"),
    Conv2d = "linalg.conv_2d" => product("hwHW: hw HW hw"),
    Conv3d = "linalg.conv_3d" => product("dhwDHW: dhw DHW dhw"),
    Conv1dNwcWcf = "linalg.conv_1d_nwc_wcf" => convolution("nwfWc: nwc Wcf nwf"),
    Conv1dNcwFcw = "linalg.conv_1d_ncw_fcw" => convolution("nfwcW: ncw fcW nfw"),
    Conv2dNhwcHwcf = "linalg.conv_2d_nhwc_hwcf" => convolution("nhwfHWc: nhwc HWcf nhwf"),
    Conv2dNhwcHwcfQ = "linalg.conv_2d_nhwc_hwcf_q" => convolution("nhwfHWc: nhwc HWcf - - nhwf"),
    Conv2dNhwcFhwc = "linalg.conv_2d_nhwc_fhwc" => convolution("nhwfHWc: nhwc fHWc nhwf"),
    Conv2dNhwcFhwcQ = "linalg.conv_2d_nhwc_fhwc_q" => convolution("nhwfHWc: nhwc fHWc - - nhwf"),
    Conv2dNchwFchw = "linalg.conv_2d_nchw_fchw" => convolution("nfhwcHW: nchw fcHW nfhw"),
    Conv2dNchwFchwQ = "linalg.conv_2d_nchw_fchw_q" => convolution("nfhwcHW: nchw fcHW - - nfhw"),
    Conv2dNgchwFgchw = "linalg.conv_2d_ngchw_fgchw" => convolution("ngfhwcHW: ngchw fgcHW ngfhw"),
    Conv2dNgchwGfchw = "linalg.conv_2d_ngchw_gfchw" => convolution("ngfhwcHW: ngchw gfcHW ngfhw"),
    Conv2dNgchwGfchwQ = "linalg.conv_2d_ngchw_gfchw_q" =>
        convolution("ngfhwcHW: ngchw gfcHW - - ngfhw"),
    Conv2dNhwgcGfhwc = "linalg.conv_2d_nhwgc_gfhwc" => convolution("nhwgfHWc: nhwgc gfHWc nhwgf"),
    Conv2dNhwgcGfhwcQ = "linalg.conv_2d_nhwgc_gfhwc_q" =>
        convolution("nhwgfHWc: nhwgc gfHWc - - nhwgf"),
    Conv3dNdhwcDhwcf = "linalg.conv_3d_ndhwc_dhwcf" => convolution("ndhwfDHWc: ndhwc DHWcf ndhwf"),
    Conv3dNdhwcDhwcfQ = "linalg.conv_3d_ndhwc_dhwcf_q" =>
        convolution("ndhwfDHWc: ndhwc DHWcf - - ndhwf"),
    Conv3dNcdhwFcdhw = "linalg.conv_3d_ncdhw_fcdhw" => convolution("nfdhwcDHW: ncdhw fcDHW nfdhw"),
    DepthwiseConv1dNwcWc = "linalg.depthwise_conv_1d_nwc_wc" => convolution("nwcW: nwc Wc nwc"),
    DepthwiseConv1dNcwCw = "linalg.depthwise_conv_1d_ncw_cw" => convolution("nwcW: ncw cW ncw"),
    DepthwiseConv1dNwcWcm = "linalg.depthwise_conv_1d_nwc_wcm" =>
        convolution("nwcmW: nwc Wcm nwcm"),
    DepthwiseConv2dNhwcHwc = "linalg.depthwise_conv_2d_nhwc_hwc" =>
        convolution("nhwcHW: nhwc HWc nhwc"),
    DepthwiseConv2dNhwcHwcQ = "linalg.depthwise_conv_2d_nhwc_hwc_q" =>
        convolution("nhwcHW: nhwc HWc - - nhwc"),
    DepthwiseConv2dNchwChw = "linalg.depthwise_conv_2d_nchw_chw" =>
        convolution("nhwcHW: nchw cHW nchw"),
    DepthwiseConv2dNhwcHwcm = "linalg.depthwise_conv_2d_nhwc_hwcm" =>
        convolution("nhwcmHW: nhwc HWcm nhwcm"),
    DepthwiseConv2dNhwcHwcmQ = "linalg.depthwise_conv_2d_nhwc_hwcm_q" =>
        convolution("nhwcmHW: nhwc HWcm - - nhwcm"),
    DepthwiseConv3dNdhwcDhwc = "linalg.depthwise_conv_3d_ndhwc_dhwc" =>
        convolution("ndhwDHWc: ndhwc DHWc ndhwc"),
    DepthwiseConv3dNcdhwCdhw = "linalg.depthwise_conv_3d_ncdhw_cdhw" =>
        convolution("ndhwDHWc: ncdhw cDHW ncdhw"),
    DepthwiseConv3dNdhwcDhwcm = "linalg.depthwise_conv_3d_ndhwc_dhwcm" =>
        convolution("ndhwmDHWc: ndhwc DHWcm ndhwcm"),
    PoolingNwcSum = "linalg.pooling_nwc_sum" => pooling("nwcW: nwc W nwc", Add),
    PoolingNwcMax = "linalg.pooling_nwc_max" => pooling("nwcW: nwc W nwc", MaxSigned),
    PoolingNwcMaxUnsigned = "linalg.pooling_nwc_max_unsigned" =>
        pooling("nwcW: nwc W nwc", MaxUnsigned),
    PoolingNwcMin = "linalg.pooling_nwc_min" => pooling("nwcW: nwc W nwc", MinSigned),
    PoolingNwcMinUnsigned = "linalg.pooling_nwc_min_unsigned" =>
        pooling("nwcW: nwc W nwc", MinUnsigned),
    PoolingNcwSum = "linalg.pooling_ncw_sum" => pooling("ncwW: ncw W ncw", Add),
    PoolingNcwMax = "linalg.pooling_ncw_max" => pooling("ncwW: ncw W ncw", MaxSigned),
    PoolingNhwcSum = "linalg.pooling_nhwc_sum" => pooling("nhwcHW: nhwc HW nhwc", Add),
    PoolingNhwcMax = "linalg.pooling_nhwc_max" => pooling("nhwcHW: nhwc HW nhwc", MaxSigned),
    PoolingNhwcMaxUnsigned = "linalg.pooling_nhwc_max_unsigned" =>
        pooling("nhwcHW: nhwc HW nhwc", MaxUnsigned),
    PoolingNhwcMin = "linalg.pooling_nhwc_min" => pooling("nhwcHW: nhwc HW nhwc", MinSigned),
    PoolingNhwcMinUnsigned = "linalg.pooling_nhwc_min_unsigned" =>
        pooling("nhwcHW: nhwc HW nhwc", MinUnsigned),
    PoolingNchwSum = "linalg.pooling_nchw_sum" => pooling("nchwHW: nchw HW nchw", Add),
    PoolingNchwMax = "linalg.pooling_nchw_max" => pooling("nchwHW: nchw HW nchw", MaxSigned),
    PoolingNdhwcSum = "linalg.pooling_ndhwc_sum" => pooling("ndhwcDHW: ndhwc DHW ndhwc", Add),
    PoolingNdhwcMax = "linalg.pooling_ndhwc_max" => pooling("ndhwcDHW: ndhwc DHW ndhwc", MaxSigned),
    PoolingNdhwcMin = "linalg.pooling_ndhwc_min" => pooling("ndhwcDHW: ndhwc DHW ndhwc", MinSigned),
}

const OPERANDS: &str = "?{ins(%inputs : !inputs)}? ?{outs(%outputs : !outputs)}?";
const RESULTS: &str = "?{-> !(results)}?";
const MAPS: &str = "?{indexing_maps = #indexing_maps}?";
const CAST: &str = "#cast?: enum(linalg.type_fn cast_signed cast_unsigned)";
const WINDOW: &str = "#strides?, #dilations?";

fn tensor_outputs(op: &Op) -> Vec<Type> {
    types(op.group("outputs")).into_iter().filter(|ty| ty.is_tensor()).collect()
}

fn nest(loops: Loops, body: Body, inputs: &str) -> Spec {
    let spec = op(&format!("{inputs}, $body: linalg.yield -> %results*: tensor"));
    let spec = spec.memory(Memory::UpdatedIfBuffer).check(checks::nest);
    Spec { nest: Some(Nest { loops, body }), ..spec }
}

fn structured(loops: Loops, body: Body, properties: &str) -> Spec {
    nest(loops, body, &format!("%inputs*, %outputs*: tensor|memref, {properties}"))
}

fn named(loops: Loops, body: Body, properties: &str) -> Spec {
    structured(loops, body, properties).form(&format!("{{}} {OPERANDS} {RESULTS}"))
}

fn pointwise(function: Function) -> Spec {
    named(Loops::Pointwise, Body::Function(function), "")
}

fn product(layout: &'static str) -> Spec {
    named(Loops::Layout(layout), Body::Product, "")
}

fn matmul(layout: &'static str) -> Spec {
    structured(Loops::Layout(layout), Body::Product, &format!("#indexing_maps?: maps, {CAST}"))
        .form(&format!("{MAPS} {{}} {OPERANDS} {RESULTS}"))
        .implies(loops::default_maps)
}

fn convolution(layout: &'static str) -> Spec {
    named(Loops::Layout(layout), Body::Product, WINDOW)
}

fn pooling(layout: &'static str, function: Function) -> Spec {
    named(Loops::Layout(layout), Body::Pool(function), WINDOW)
}

fn rearrangement(loops: Loops, list: &str) -> Spec {
    nest(
        loops,
        Body::Copy,
        &format!("%inputs: tensor|memref, %outputs: tensor|memref, #{list}: i64s"),
    )
    .form(&format!("{OPERANDS} {list} = #{list} {{}}"))
    .infers(tensor_outputs)
}

fn packing(padding: &str, padding_form: &str) -> Spec {
    op(&format!(
        "%source: tensor|memref, %outputs: tensor|memref, {padding}, \
            %tiles|static_inner_tiles, #inner_dims_pos: i64s, #outer_dims_perm?: i64s -> %result?"
    ))
    .form(&format!(
        "%source {padding_form} ?{{outer_dims_perm = #outer_dims_perm}}? \
            inner_dims_pos = #inner_dims_pos inner_tiles = [%tiles] into %outputs {{}} \
            : !source -> !outputs"
    ))
    .memory(Memory::UpdatedIfBuffer)
    .infers(tensor_outputs)
}

fn winograd() -> Spec {
    op("%inputs: tensor, %outputs: tensor, #fmr: cases(32 F_2_3 F_4_3 F_2_5) -> %results: tensor")
        .form(&format!("{{}} fmr(#fmr) {OPERANDS} {RESULTS}"))
}
