//! The dialects that come before linalg, and the upstream commands that lower them.

use super::{Op, OpKind};
use crate::{Error, Result};

impl Op {
    /// What to do about this op, if it belongs to such a dialect.
    pub fn front_end_error(&self) -> Option<Error> {
        let OpKind::Unknown(name) = self.kind else { return None };
        let command = match name.split('.').next()? {
            "torch" => {
                "`iree-opt --torch-backend-to-linalg-on-tensors-backend-pipeline`, \
                 after `--torch-onnx-to-torch-backend-pipeline` for a model from ONNX"
            }
            "tosa" => "`mlir-opt --tosa-to-linalg-pipeline --tosa-to-arith --tosa-to-tensor`",
            "stablehlo" => "`stablehlo-opt --stablehlo-legalize-to-linalg`",
            _ => return None,
        };
        Some(self.error(format_args!("must be lowered first: {command}")))
    }

    /// Such ops can be read in generic form, but would come out of the optimiser as they went in.
    pub fn refuse_front_ends(&self) -> Result<()> {
        let mut first = None;
        self.walk(&mut |op| first = first.take().or_else(|| op.front_end_error()));
        first.map_or(Ok(()), Err)
    }
}
