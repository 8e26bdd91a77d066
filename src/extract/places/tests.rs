use super::placement::Purpose;
use super::{Convention, Placement, Refusal, choose};
use crate::rules::Rules;
use crate::{Module, Options};

/// The places of a function that owns its arguments, and has this body.
fn placed(body: &str) -> Placement {
    let text = format!(
        "!t = tensor<8xf32>
        func.func @f(%t: !t, %x: f32, %i: index) -> f32 {{\n{body}\nreturn %r : f32\n}}"
    );
    let (mut module, options) = (Module::parse("test", &text).unwrap(), Options::default());
    let convention = Convention { donates: true, ..Convention::standard(&options) };
    let chosen = choose(&mut module.root, &Rules::load(&options).unwrap(), &options, convention);
    chosen.unwrap().remove(0).placement.unwrap()
}

#[test]
fn an_update_is_in_place_unless_the_old_value_is_read_after_it() {
    let update = "%u = tensor.insert %x into %t[%i] : !t
        %new = tensor.extract %u[%i] : !t
        %whole = arith.fptoui %new : f32 to i64
        %j = arith.index_cast %whole : i64 to index";
    let in_place = placed(&format!("{update}\n%r = tensor.extract %u[%j] : !t"));
    assert!(in_place.copies.is_empty() && in_place.written.len() == 1);
    let copied = placed(&format!("{update}\n%r = tensor.extract %t[%j] : !t"));
    let refusals = Vec::from_iter(copied.copies.values().map(|copy| copy.refusal));
    assert!(matches!(refusals[..], [Some(Refusal::Conflict { .. })]) && copied.written.is_empty());
}

#[test]
fn a_loop_overwrites_the_tensor_whose_tiles_it_reads_only_if_they_are_apart() {
    let allocations = |step: usize| {
        let placement = placed(&format!(
            "%c0 = arith.constant 0 : index
            %end = arith.constant 7 : index
            %step = arith.constant {step} : index
            %e = tensor.empty() : !t
            %all = scf.for %at = %c0 to %end step %step iter_args(%so_far = %e) -> !t {{
              %tile = tensor.extract_slice %t[%at] [2] [1] : !t to tensor<2xf32>
              %negated = arith.negf %tile : tensor<2xf32>
              %next = tensor.insert_slice %negated into %so_far[%at] [2] [1] : tensor<2xf32> into !t
              scf.yield %next : !t
            }}
            %r = tensor.extract %all[%i] : !t"
        ));
        placement.allocations.iter().filter(|it| !matches!(it.purpose, Purpose::Unused)).count()
    };
    assert_eq!((allocations(2), allocations(1)), (0, 1));
}
