//! What `explain` says, and ops that a library user declares.

use nestegg::{Access, BufferizableOp, Module, Options, Stage};
use std::sync::Arc;

#[test]
fn explain_shows_the_definition_the_write_and_the_read() {
    let text = "func.func @f(%t: tensor<16xindex>, %i: index, %j: index) -> index {
  %u = tensor.insert %i into %t[%i] : tensor<16xindex>
  %new = tensor.extract %u[%j] : tensor<16xindex>
  %old = tensor.extract %t[%new] : tensor<16xindex>
  return %old : index
}";
    let module = Module::parse("conflict.mlir", text).unwrap();
    let mut options = Options::default();
    assert!(module.explain(&options).unwrap().program.contains("would change a read-only buffer"));
    options.donate = true;
    let said = module.explain(&options).unwrap().program;
    let mut rest = said.as_str();
    for part in [
        "@f: 1 allocation, 1 copy",
        "copy: 128 bytes (16xindex): in place, a write would destroy",
        "conflict.mlir:2:8",
        "the definition",
        "tensor.insert",
        "the write",
        "tensor.extract %t",
        "the read",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in\n{said}")).1;
    }
}

#[derive(Debug)]
struct Scale(Access);

impl BufferizableOp for Scale {
    fn name(&self) -> &str {
        "my.scale"
    }

    fn access(&self, operand: usize) -> Access {
        if operand == 0 { Access::Read } else { self.0 }
    }
}

#[test]
fn a_declared_op_is_copied_for_only_what_it_reads() {
    let text = r#"func.func @f(%t: tensor<8xf32> {bufferization.writable = false}) -> tensor<8xf32> {
  %r = "my.scale"(%t, %t) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}"#;
    let lowered = |access| {
        let mut options = Options::default();
        options.bufferizable_ops.push(Arc::new(Scale(access)));
        Module::parse("scale.mlir", text)?
            .optimise(&options, Stage::Memref)
            .map(|done| done.program.to_string())
    };
    for (access, copies) in [(Access::Update(0), 1), (Access::Overwrite(0), 0)] {
        let output = lowered(access).unwrap();
        assert!(output.contains("(memref<8xf32>, memref<8xf32>) -> ()"), "{output}");
        assert_eq!(output.matches("memref.copy").count(), copies, "{output}");
    }
    for (access, cause) in
        [(Access::Read, "holds its result"), (Access::Update(1), "has no result 1")]
    {
        assert!(lowered(access).unwrap_err().to_string().contains(cause));
    }
}
