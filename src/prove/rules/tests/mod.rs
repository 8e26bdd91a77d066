//! Holds what the proofs assume against the functions that rules call, and against the evaluator of terms.

mod declared;
mod events;
mod machine;
mod model;
mod samples;
mod terms;
mod values;

use super::theory::Theory;
use crate::ir::Type;
use crate::lang::{Purpose, encode, graph::insert};
use crate::prove::sexp::Sexp;
use crate::{Array, RunOptions};
use events::{PROGRAM, SIZE};
use machine::Machine;
use model::Model;
use samples::Samples;
use std::collections::BTreeSet;
use terms::Builder;
use values::{Any, Cell, Env, points};

fn with_model(test: impl for<'a> Fn(&'a Theory, &mut Model<'a>, &mut Samples)) {
    let mut graph = crate::rules::language().unwrap();
    let theory = Theory::load(&mut graph).unwrap();
    let mut model = Model::new(&theory, graph);
    let mut samples = Samples::new(&mut model);
    test(&theory, &mut model, &mut samples);
}

/// The name and the last field of each such command.
fn stated<'a>(theory: &'a Theory, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a Sexp)> {
    let commands =
        theory.commands.iter().map(Sexp::items).filter(move |items| items[0].word() == kind);
    commands.map(|items| (items[1].word(), &items[items.len() - 1]))
}

fn shown(row: &[Any]) -> String {
    let show = |value: &Any| match value {
        Any::Access(access) => format!("\n  {access}"),
        Any::Shape(shape) => format!("\n  {shape}"),
        Any::Space(space) => format!("\n  {space}"),
        other => format!("\n  {other:?}"),
    };
    row.iter().map(show).collect()
}

#[test]
fn each_function_keeps_its_contract() {
    with_model(|theory, model, samples| {
        let mut faults = vec![];
        for (name, _) in stated(theory, "primitive") {
            let primitive = model.primitives().into_iter().find(|it| it.name == name).unwrap();
            let mut tried = vec![];
            for _ in 0..60 {
                let Some(row) = samples.call(model, &primitive, 2000) else { continue };
                if !tried.contains(&row) && samples.look_at(model, &row) {
                    if model.call(&format!("means-{name}"), row.clone()) != Any::Bool(true) {
                        faults.push(format!("{name} breaks it:{}", shown(&row)));
                        break;
                    }
                    tried.push(row);
                }
            }
            faults.extend(
                (tried.len() < 3).then(|| format!("{name} was tried {} times", tried.len())),
            );
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    });
}

#[test]
fn each_constructor_means_what_the_evaluator_gives() {
    with_model(|theory, model, samples| {
        for (name, _) in stated(theory, "constructor") {
            for _ in 0..12 {
                let row = Builder { samples, model }
                    .well_formed(name)
                    .unwrap_or_else(|| panic!("no `{name}` is well formed"));
                assert_eq!(
                    model.call(&format!("means-{name}"), row.clone()),
                    Any::Bool(true),
                    "{name}{}",
                    shown(&row)
                );
                // This compares the shape and the type, even of an empty tensor.
                let (env, term) = (model.domains["Env"][0].clone(), row[0].clone());
                model.call("reaches", vec![term, env, Any::Numbers(vec![])]);
            }
        }
    });
}

#[test]
fn each_axiom_holds() {
    with_model(|theory, model, samples| {
        for (name, formula) in stated(theory, "axiom").chain(stated(theory, "recursion")) {
            let variables = formula.items().get(1).map_or(0, |binders| binders.items().len());
            for _ in 0..6 {
                let row = Builder { samples, model }.well_formed("Par").unwrap();
                let more = [
                    row,
                    vec![Any::Shape(samples.shape()), Any::Space(samples.space())],
                    Vec::from_iter(samples.draw("Access")),
                ]
                .concat();
                _ = samples.look_at(model, &more) || samples.look_at(model, &more[..4]);
                if formula.to_string().contains("Effects") {
                    let effects = Vec::from_iter(samples.draw("Effects"));
                    assert!(samples.look_at(model, &effects));
                }
                // Every choice of many variables would take too long.
                for (_, domain) in
                    model.domains.iter_mut().filter(|(sort, _)| variables > 4 && **sort != "Space")
                {
                    samples.random.shuffle(domain);
                    domain.truncate(4);
                }
                assert!(model.holds(formula, &mut vec![]), "{name}{}", shown(&more));
            }
        }
    });
}

#[test]
fn what_the_encoder_states_of_loops_and_memory_holds_when_they_run() {
    let theory = Theory::load(&mut crate::rules::language().unwrap()).unwrap();
    let (mut random, mut held) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    for purpose in [Purpose::Control, Purpose::Schedules] {
        let source = encode(&PROGRAM.root.body().ops[0], purpose, false).unwrap();
        let mut model = Model::new(&theory, crate::rules::language().unwrap());
        insert(&mut model.graph, &source, &Vec::from_iter(0..source.terms.len())).unwrap();
        let spaces = BTreeSet::from_iter(source.terms.iter().map(|term| term.space));
        let envs = spaces.iter().fold(vec![Env::default()], |envs, &space| {
            let trips = |env: Env| (0..env.trips(space)).map(move |trip| env.with(space, trip));
            envs.into_iter().flat_map(trips).collect()
        });

        let input = Vec::from_iter((0..SIZE).map(|_| random.i64(0..100)));
        let cells = input.iter().map(|&it| Some(it as u64)).collect();
        let array = Array { element: Type::int(8), shape: vec![SIZE], cells };
        let (function, inputs) = (PROGRAM.function(None).unwrap(), [array.clone(), array]);
        let wanted = function.interpret(&inputs, &RunOptions::default()).unwrap();
        let machine = Machine::new(source, model.facts(), input);
        assert_eq!(machine.result(), Any::Cell(Cell(Type::int(8), wanted.results[0].cells[0])));

        model.domains.extend(machine.domains(&envs));
        model.domains.extend([
            ("Space", spaces.into_iter().map(Any::Space).collect()),
            ("Env", envs.into_iter().map(Any::Env).collect()),
            ("Point", points(&[SIZE]).into_iter().map(Any::Numbers).collect()),
            ("Int", (0..9).map(Any::Int).collect()),
        ]);
        let facts = machine.facts.clone();
        model.machine = Some(machine);
        let kinds = ["input", "relation", "function"];
        let names =
            Vec::from_iter(kinds.iter().flat_map(|kind| stated(&theory, kind)).map(|it| it.0));
        // The machine has no tensors.
        let is_tested = |name: &str| names.contains(&name) && !["shape", "element"].contains(&name);
        for (name, row) in facts.into_iter().filter(|(name, _)| is_tested(name)) {
            assert_eq!(
                model.call(&format!("means-{name}"), row.clone()),
                Any::Bool(true),
                "{name}{}",
                shown(&row)
            );
            held.insert(name);
        }
    }
    let others = "Buffer address Touches effects Repeats Carries Branches Enters Within nesting";
    for name in stated(&theory, "input").map(|it| it.0).chain(others.split(' ')) {
        assert!(held.contains(name), "the program has no `{name}`");
    }
}
