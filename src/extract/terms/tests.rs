use super::plan::CostSet;
use super::*;
use crate::ir::Func;
use crate::lang::Step;
use crate::pipeline::Saturated;
use crate::rules::Rules;
use crate::{Module, Target};
use proptest::prelude::*;

fn options() -> Options {
    Options { target: Target::named("avx2").unwrap(), ..Options::default() }
}

fn saturated(text: &str) -> Saturated {
    let mut module = Module::parse("test.mlir", text).unwrap();
    let function =
        module.root.blocks_mut().flat_map(|block| &mut block.ops).find(|op| op.is(Func::Func));
    Saturated::of(function.unwrap(), &Rules::load(&options()).unwrap()).unwrap().unwrap()
}

fn kernels(saturated: &Saturated) -> Vec<(KernelKind, Schedule)> {
    let mut kernels = vec![];
    for root in saturated.extract(&options(), Preference::Cheapest).unwrap().terms.values() {
        root.walk(&mut FxHashMap::default(), &mut |term| {
            if let Step::Kernel(kind, schedule) = term.step {
                kernels.push((kind, schedule));
            }
        });
    }
    kernels
}

/// `%v0` times `%w`, so many times over, and then `rest`, which defines `%out`.
fn products(count: usize, rest: &str) -> String {
    let product =
        |k| format!("%v{} = linalg.matmul ins(%v{k}, %w : !m, !m) outs(%w : !m) -> !m\n", k + 1);
    let products: String = (0..count).map(product).collect();
    format!(
        "!m = tensor<96x96xf32>\nfunc.func @f(%v0: !m, %w: !m) -> !m {{\n{products}{rest}\nreturn %out : !m\n}}"
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn what_two_cost_sets_share_is_paid_for_once(first: BTreeSet<u8>, second: BTreeSet<u8>) {
        let costs = |items: &BTreeSet<u8>| {
            let mut costs = CostSet::default();
            items.iter().rev().for_each(|&item| costs.charge(item.into(), item.into()));
            costs
        };
        let mut both = costs(&first);
        both.include(&costs(&second));
        prop_assert_eq!(both.total(), first.union(&second).map(|&item| f64::from(item)).sum::<f64>());
        prop_assert!((0..=u8::MAX).all(|it| both.has(it.into()) == (first.contains(&it) || second.contains(&it))));
    }
}

#[test]
fn no_plan_looks_past_a_tensor_that_is_stored_whole() {
    let Saturated { source, graph, .. } = &saturated(&products(13, "%out = arith.negf %v13 : !m"));
    let model = CostModel::new(&options(), &graph.op_costs);
    let mut problem = Problem::new(source, graph, &model, &options(), Preference::Cheapest);
    problem.find_shared(&source.users());
    let solutions = Search::start(&problem).unwrap().solutions;
    assert!(solutions.len() > 2);
    assert!(solutions.values().all(|solution| solution.consulted.len() <= HEAVY_PIECE + 1));
}

#[test]
fn a_shared_tensor_is_computed_again_only_if_that_is_cheaper() {
    let count = |op: &str| {
        let text = format!(
            "!m = tensor<16x16xf32>
            func.func @f(%x: !m) -> (!m, !m) {{
              %shared = {op} %x : !m
              %sum = arith.addf %shared, %x : !m
              %product = arith.mulf %shared, %x : !m
              return %sum, %product : !m, !m
            }}"
        );
        kernels(&saturated(&text)).len()
    };
    assert_eq!([count("arith.negf"), count("math.sin")], [2, 3]);
}

#[test]
fn an_op_that_reads_a_reduction_twice_is_one_epilogue() {
    let relu = "%shifted = arith.addf %v1, %w : !m
        %positive = arith.cmpf ogt, %shifted, %w : !m
        %out = arith.select %positive, %shifted, %w : tensor<96x96xi1>, !m";
    let pointwise =
        kernels(&saturated(&products(1, relu))).into_iter().filter(|(kind, _)| kind.fold.is_none());
    assert_eq!(pointwise.filter(|(_, schedule)| schedule.epilogue).count(), 1);
}

#[test]
fn a_class_without_schedules_is_a_scalar_nest() {
    let mut saturated = saturated(&products(1, "%out = arith.negf %v1 : !m"));
    assert!(kernels(&saturated).iter().all(|(_, schedule)| schedule.lanes == 8));
    saturated.graph.classes.iter_mut().for_each(|class| class.schedules.clear());
    assert!(kernels(&saturated).iter().all(|(_, schedule)| *schedule == Schedule::SCALAR));
}
