//! Pairs of programs that the checker must tell apart, and pairs that it must not.

use nestegg::testing::programs_in;
use nestegg::{Checker, Module, Verdict};

const FLOATS: [&str; 4] = ["f16", "bf16", "f32", "f64"];

fn checker(fast_math: bool) -> Checker {
    let mut checker = Checker::default();
    checker.options.fast_math = fast_math;
    checker
}

/// The cause, if the programs differ.
fn difference(checker: &Checker, original: &str, other: &str) -> Option<String> {
    let [a, b] = [original, other].map(|text| Module::parse("pair.mlir", text).unwrap());
    match checker.pair(&a, &b).unwrap_or_else(|error| panic!("{error}\n{original}")) {
        Verdict::Agrees(_) => None,
        Verdict::Differs(found) => Some(found.cause),
    }
}

#[track_caller]
fn differ(checker: &Checker, original: &str, other: &str, shown: &str) {
    let cause = difference(checker, original, other);
    assert!(cause.as_ref().is_some_and(|it| it.contains(shown)), "{cause:?}\n{original}\n{other}");
}

#[track_caller]
fn agree(checker: &Checker, original: &str, other: &str) {
    assert_eq!(difference(checker, original, other), None, "\n{original}\n{other}");
}

/// Ops that compute `%{name}` from an expression in postfix notation, such as `%x 2.0 mulf exp`.
fn postfix(name: &str, expression: &str) -> String {
    let (mut stack, mut ops) = (Vec::<String>::new(), String::new());
    let words: Vec<_> = expression.split_whitespace().collect();
    for (nth, word) in words.iter().enumerate() {
        let mut operands = |count: usize| stack.split_off(stack.len() - count).join(", ");
        let op = match word.split('<').next().unwrap() {
            _ if word.starts_with('%') => format!("arith.bitcast {word} : T to"),
            _ if word.parse::<f64>().is_ok() => format!("arith.constant {word} :"),
            "fma" => format!("math.fma {} :", operands(3)),
            "exp" | "log" | "sqrt" | "tanh" | "absf" | "floor" => {
                format!("math.{word} {} :", operands(1))
            }
            "negf" => format!("arith.negf {} :", operands(1)),
            op => format!(
                "arith.{op} {} {} :",
                operands(2),
                word[op.len()..].replace('<', "fastmath<")
            ),
        };
        if word.starts_with('%') && nth + 1 < words.len() {
            stack.push(word.to_string());
            continue;
        }
        let result =
            if nth + 1 == words.len() { format!("%{name}") } else { format!("%{name}{nth}") };
        ops += &format!("{result} = {op} T\n");
        stack.push(result);
    }
    ops
}

fn scalars(ty: &str, expression: &str) -> String {
    let body = postfix("r", expression);
    format!("func.func @f(%x: T, %y: T, %z: T) -> T {{\n{body}return %r : T\n}}").replace('T', ty)
}

/// `last` of `%s` and `%sum`, which adds `term` of `%x` and `%s` for the index `at` of each `%i` below `trips`.
fn sum(ty: &str, [length, trips]: [usize; 2], at: &str, term: &str, last: &str) -> String {
    let (term, last) = (postfix("term", term), postfix("r", last));
    format!(
        "func.func @f(%all: tensor<{length}xT>, %s: T) -> T {{
           %zero = arith.constant 0.0 : T
           %sum = affine.for %i = 0 to {trips} iter_args(%so_far = %zero) -> T {{
             %at = affine.apply affine_map<(i) -> ({at})>(%i)
             %x = tensor.extract %all[%at] : tensor<{length}xT>
             {term}%next = arith.addf %so_far, %term : T
             affine.yield %next : T
           }}
           {last}return %r : T
         }}"
    )
    .replace('T', ty)
}

/// The first lines of an original say whether the two differ, and whether fast math is allowed.
#[test]
fn the_pairs_in_files_are_judged_rightly() {
    let paths = programs_in("tests/pairs".as_ref()).unwrap();
    assert!(paths.len() > 20);
    for pair in paths.chunks(2) {
        let [original, other] = [0, 1].map(|nth| std::fs::read_to_string(&pair[nth]).unwrap());
        let mut checker = checker(original.contains("// ARGS: --associative"));
        checker.cases = original.contains("32768").then_some(4);
        let found = difference(&checker, &original, &other);
        assert_eq!(
            found.is_some(),
            original.contains("// VERIFY-INCORRECT"),
            "{pair:?}: {found:?}"
        );
    }
}

#[test]
fn fast_math_excuses_no_wrong_formula() {
    for ty in FLOATS {
        for (original, other) in [
            ("%x 6.0 minimumf", "%x"),
            ("%x %y mulf", "%x %y mulf 1000.0 minimumf"),
            ("%x 0.0 mulf", "0.0"),
            ("%x %x subf", "0.0"),
            ("%x %y maximumf", "%x %y maxnumf"),
            ("%x log exp", "%x"),
            ("%x absf", "%x %x mulf sqrt"),
            ("%x 0.5 mulf", "%x 0.6 mulf"),
            ("%x %x mulf 0.0001 addf sqrt", "%x %x mulf 0.001 addf sqrt"),
            ("1.0 1.0 %x negf exp addf divf", "%x exp 1.0 %x exp addf divf"),
            ("%x tanh", "1.0 2.0 %x 2.0 mulf exp 1.0 addf divf subf"),
        ] {
            differ(&checker(true), &scalars(ty, original), &scalars(ty, other), "result 0");
        }
    }
    let [right, wrong] =
        ["0.044715", "0.0447"].map(|c| scalars("f32", &format!("%x {c} mulf tanh")));
    differ(&checker(true), &right, &wrong, " ± ");
}

#[test]
fn fast_math_excuses_rounding() {
    for ty in FLOATS {
        for (one, other) in [
            ("%x %y addf %z addf", "%x %y %z addf addf"),
            ("%x %y mulf %z mulf", "%x %y %z mulf mulf"),
            ("%x %y mulf %z addf", "%x %y %z fma"),
            ("%x %y mulf %z subf floor", "%x %y %z negf fma floor"),
            ("1.0 %x %y addf %z subf divf", "1.0 %x %z subf %y addf divf"),
            ("%x 10.0 divf", "%x 0.1 mulf"),
        ] {
            agree(&checker(true), &scalars(ty, one), &scalars(ty, other));
            agree(&checker(true), &scalars(ty, other), &scalars(ty, one));
        }
        agree(&checker(true), &scalars(ty, "%x %y divf"), &scalars(ty, "%x 1.0 %y divf mulf"));
    }
}

#[test]
fn a_long_sum_may_be_regrouped_but_loses_no_term() {
    let mut checker = checker(true);
    checker.cases = Some(16);
    for (ty, term) in FLOATS.into_iter().zip(["%x %s mulf", "%x %x mulf"].repeat(2)) {
        let original = sum(ty, [200, 200], "i", term, "%sum");
        agree(&checker, &original, &sum(ty, [200, 200], "i * 7 mod 200", term, "%sum"));
        // The last term, the first, and a ragged tail.
        for (trips, at) in [(199, "i"), (199, "i + 1"), (192, "i")] {
            differ(&checker, &original, &sum(ty, [200, trips], at, term, "%sum"), "result 0");
        }
    }
    checker.cases = Some(3);
    let squares = |trips, at| sum("f32", [6000, trips], at, "%x %x mulf", "%sum");
    differ(&checker, &squares(6000, "i"), &squares(5999, "i + i floordiv 3456"), "result 0");
}

#[test]
fn a_factor_may_not_leave_a_sum_that_then_overflows() {
    let inside = |ty| sum(ty, [64, 64], "i", "%x %s mulf", "%sum");
    let outside = |ty| sum(ty, [64, 64], "i", "%x", "%sum %s mulf");
    differ(&checker(true), &inside("f16"), &outside("f16"), "result 0");
    // This one overflows only from terms that are themselves near the limit.
    agree(&checker(true), &inside("f32"), &outside("f32"));
}

#[test]
fn an_ops_own_flags_excuse_only_its_own_rounding() {
    let (exact, fused) = (checker(false), scalars("f32", "%x %y %z fma"));
    agree(&exact, &scalars("f32", "%x %y mulf<contract> %z addf<contract>"), &fused);
    differ(&exact, &scalars("f32", "%x %y mulf %z addf"), &fused, "result 0");
    let beside = |other: &str| scalars("f32", &format!("%x %y addf<reassoc> {other} maximumf"));
    differ(&exact, &beside("%z 10.0 divf"), &beside("%z 0.1 mulf"), "result 0");
}

#[test]
fn nesteggs_own_approximations_agree() {
    let body = ["exp", "log", "erf", "tanh"].map(|name| format!("%{name} = math.{name} %x : T\n"));
    let text = format!(
        "func.func @f(%x: T) -> (T, T, T, T) {{\n{}return %exp, %log, %erf, %tanh : T, T, T, T\n}}",
        body.concat()
    );
    let module = Module::parse("f.mlir", &text.replace('T', "tensor<64xf32>")).unwrap();
    let mut checker = checker(true);
    checker.options.target = nestegg::Target::named("avx2").unwrap();
    let lowered =
        module.optimise(&checker.options, nestegg::Stage::Cf).unwrap().program.to_string();
    assert!(!lowered.contains("math.exp"));
    agree(&checker, &module.to_string(), &lowered);
}

/// `@set` stores its argument as told, and `@get` gives it back.
fn cell(visibility: &str, name: &str, store: &str) -> String {
    format!(
        "memref.global \"{visibility}\" @{name} : memref<i32> = dense<0>
         func.func @set(%x: i32) {{
           %cell = memref.get_global @{name} : memref<i32>
           %old = memref.load %cell[] : memref<i32>
           %sum = arith.addi %old, %x : i32
           memref.store {store}, %cell[] : memref<i32>
           return
         }}
         func.func @get() -> i32 {{
           %cell = memref.get_global @{name} : memref<i32>
           %r = memref.load %cell[] : memref<i32>
           return %r : i32
         }}"
    )
}

#[test]
fn globals_are_followed_from_call_to_call() {
    let (exact, hidden) = (checker(false), cell("private", "a", "%sum"));
    agree(&exact, &hidden, &cell("private", "b", "%sum"));
    differ(&exact, &hidden, &cell("private", "b", "%x"), "after ");
    let shown = cell("public", "a", "%sum");
    differ(&exact, &shown, &cell("public", "a", "%old"), "the global @a has");
    differ(&exact, &shown, &cell("public", "a", "%x"), "after calling @set");
    differ(&exact, &shown, &cell("public", "b", "%sum"), "the global @a is missing");
}

#[test]
fn a_lost_store_to_an_ml_program_global_is_found() {
    let counter = |stored: &str| {
        format!(
            "ml_program.global private mutable @total(dense<0> : tensor<2xi32>) : tensor<2xi32>
             func.func @f(%x: tensor<2xi32>) -> tensor<2xi32> {{
               %old = ml_program.global_load @total : tensor<2xi32>
               %new = arith.addi %old, %x : tensor<2xi32>
               ml_program.global_store @total = {stored} : tensor<2xi32>
               return %new : tensor<2xi32>
             }}"
        )
    };
    differ(&checker(false), &counter("%new"), &counter("%old"), "after calling @f");
    let module = Module::parse("f.mlir", &counter("%new")).unwrap();
    assert!(matches!(checker(false).optimised(&module, 0), Ok(Verdict::Agrees(_))));
}

#[test]
fn a_buffer_that_is_not_cleared_between_calls_is_found() {
    let stale = "memref.global \"private\" @scratch : memref<f32> = dense<-0.0>
        func.func @f(%x: f32, %y: f32, %z: f32) -> f32 {
          %scratch = memref.get_global @scratch : memref<f32>
          %old = memref.load %scratch[] : memref<f32>
          %r = arith.addf %old, %x : f32
          memref.store %r, %scratch[] : memref<f32>
          return %r : f32
        }";
    differ(&checker(true), &scalars("f32", "%x"), stale, "after calling @f");
}

#[test]
fn only_a_tensor_that_is_given_up_may_be_written() {
    let [original, scratch] = pair_in_files("argument_as_scratch");
    let given_up =
        original.replace("%x: tensor<8xf32>", "%x: tensor<8xf32> {bufferization.writable = true}");
    agree(&checker(false), &given_up, &scratch);
    let named = original.replace(
        "return %r",
        "%in = bufferization.materialize_in_destination %r in %x : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
         return %in",
    );
    agree(&checker(false), &named, &scratch);
    differ(&checker(false), &original, &named, "argument 0 is read-only");
}

fn pair_in_files(name: &str) -> [String; 2] {
    ["src", "tgt"]
        .map(|side| std::fs::read_to_string(format!("tests/pairs/{name}.{side}.mlir")).unwrap())
}

fn native(fast_math: bool, cases: usize) -> Checker {
    let mut checker = checker(fast_math);
    (checker.native, checker.cases) = (true, Some(cases));
    checker
}

#[test]
fn machine_code_is_held_to_every_check() {
    for (name, shown) in [("aliased_order", "aliased"), ("global_not_stored", "@calls")] {
        let [original, other] = pair_in_files(name);
        differ(&native(false, 5), &original, &other, shown);
    }
    // The aliased case is interpreted, but not counted.
    let module = Module::parse("a.mlir", &pair_in_files("aliased_order")[0]).unwrap();
    assert!(matches!(native(false, 5).pair(&module, &module), Ok(Verdict::Agrees(4))));
}

#[test]
fn an_original_that_is_not_interpreted_still_has_no_floor() {
    let mut checker = native(true, 8);
    checker.max_steps = 100;
    let small = |at, last| sum("f32", [200, 200], at, "%x exp 1.0e-9 mulf", last);
    agree(&checker, &small("i", "%sum"), &small("199 - i", "%sum"));
    differ(&checker, &small("i", "%sum"), &small("i", "%sum 1.01 mulf"), " ± ");
    let [original, other] = pair_in_files("argument_as_scratch");
    checker.max_steps = 1;
    differ(&checker, &original, &other, "argument 0 is read-only");
}
