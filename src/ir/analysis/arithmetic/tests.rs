use super::Arithmetic;
use crate::Module;
use crate::ir::{Op, Value};

const FLAGS: &str = "%true = arith.constant true\n%false = arith.constant false";

/// What is known of a function of `%x`, `%y` and `%p`, those three, and the result of its last op.
fn analysed(lines: &str) -> (Arithmetic, Vec<Value>, Value) {
    let numbers = [0, 1, 2, 8].map(|n| format!("%c{n} = arith.constant {n} : index\n")).concat();
    let text = format!(
        "func.func @f(%x: index, %y: index, %p: i1) {{\n{FLAGS}\n{numbers}{lines}\nreturn\n}}"
    );
    let module = Module::parse("test", &text).unwrap();
    let function = &module.root.body().ops[0];
    let last = function.body().without_terminator().last().unwrap().results[0];
    (Arithmetic::within(function), function.body().args.clone(), last)
}

#[test]
fn each_identity_gives_its_operand() {
    let (x, p) = (0, 2);
    let divisions = ["divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"];
    let divided = divisions.map(|op| format!("%r = arith.{op} %x, %c1 : index"));
    let picked =
        ["minsi", "maxsi", "minui", "maxui"].map(|op| format!("%r = arith.{op} %x, %x : index"));
    let others = [
        ("%s = arith.addi %x, %y : index\n%r = arith.subi %s, %y : index", x),
        ("%r = arith.select %true, %x, %y : index", x),
        ("%r = arith.select %false, %y, %x : index", x),
        ("%r = arith.select %p, %x, %x : index", x),
        ("%r = arith.select %p, %true, %false : i1", p),
        ("%r = arith.andi %true, %p : i1", p),
        ("%r = arith.andi %p, %p : i1", p),
        ("%r = arith.ori %p, %false : i1", p),
        ("%r = arith.ori %p, %p : i1", p),
        ("%r = arith.xori %p, %false : i1", p),
        ("%n = arith.xori %true, %p : i1\n%r = arith.xori %n, %true : i1", p),
    ];
    for (lines, argument) in divided.iter().chain(&picked).map(|it| (it.as_str(), x)).chain(others)
    {
        let (known, args, result) = analysed(lines);
        assert!(known.are_equal(result, args[argument]), "{lines}");
        assert!(!known.are_equal(result, args[1]), "{lines}");
    }
}

#[test]
fn intervals_and_negations_decide() {
    let (tile, not) = ("%t = arith.minsi %x, %c2 : index", "%n = arith.xori %p, %true : i1");
    for (first, second, constant) in [
        (tile, "%r = arith.cmpi slt, %t, %c8 : index", Some(1)),
        (tile, "%r = arith.cmpi ult, %t, %c8 : index", None),
        (tile, "%r = arith.cmpi slt, %t, %c2 : index", None),
        (tile, "%r = arith.maxsi %t, %c8 : index", Some(8)),
        (not, "%r = arith.andi %n, %p : i1", Some(0)),
        (not, "%r = arith.ori %n, %p : i1", Some(1)),
        // It wraps where %x is the greatest index.
        ("%t = arith.addi %x, %c1 : index", "%r = arith.cmpi sgt, %t, %x : index", None),
        ("", "%r = arith.divsi %c8, %c0 : index", None),
    ] {
        let (known, _, result) = analysed(&format!("{first}\n{second}"));
        assert_eq!(known.constant(result), constant, "{second}");
    }
}

#[test]
fn only_a_size_is_taken_not_to_wrap() {
    let (known, _, size) =
        analysed("%t = arith.minsi %x, %c8 : index\n%r = arith.muli %t, %c2 : index");
    assert_eq!((known.upper_bound(size), known.largest_size(size)), (None, Some(16)));
}

/// What an op on indices gives, unless it is undefined.
fn evaluate(op: &str, a: i64, b: i64) -> Option<i64> {
    let (left, right) = (a.cast_unsigned(), b.cast_unsigned());
    Some(match op {
        "addi" => a.wrapping_add(b),
        "subi" => a.wrapping_sub(b),
        "muli" => a.wrapping_mul(b),
        "minsi" => a.min(b),
        "maxsi" => a.max(b),
        "minui" => left.min(right).cast_signed(),
        "maxui" => left.max(right).cast_signed(),
        "divsi" => a.checked_div(b)?,
        "remsi" => a.checked_rem(b)?,
        "divui" => left.checked_div(right)?.cast_signed(),
        "remui" => left.checked_rem(right)?.cast_signed(),
        "ceildivui" => (right != 0).then(|| left.div_ceil(right))?.cast_signed(),
        "floordivsi" => a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)),
        _ => a.checked_div(b)? + i64::from(a % b != 0 && (a < 0) == (b < 0)),
    })
}

#[test]
fn what_is_claimed_of_random_arithmetic_holds() {
    const OPS: &str = "addi subi muli minsi maxsi minui maxui divsi remsi divui remui ceildivui floordivsi ceildivsi";
    const NUMBERS: [i64; 9] = [i64::MIN, -7, -1, 0, 1, 2, 5, 8, i64::MAX];
    let (ops, mut random) = (Vec::from_iter(OPS.split(' ')), fastrand::Rng::with_seed(1));
    for _ in 0..200 {
        let steps: Vec<_> = (11..36)
            .map(|n| (ops[random.usize(..ops.len())], random.usize(..n), random.usize(..n)))
            .collect();
        let mut text = String::from("func.func @f(%v0: index, %v1: index) {\n");
        text.extend(
            NUMBERS.iter().zip(2..).map(|(it, n)| format!("%v{n} = arith.constant {it} : index\n")),
        );
        text.extend(
            steps
                .iter()
                .zip(11..)
                .map(|((op, a, b), n)| format!("%v{n} = arith.{op} %v{a}, %v{b} : index\n")),
        );
        let module = Module::parse("test", &(text.clone() + "return\n}")).unwrap();
        let function: &Op = &module.root.body().ops[0];
        let (known, body) = (Arithmetic::within(function), function.body());
        let values =
            Vec::from_iter(body.args.iter().chain(body.ops.iter().flat_map(|op| &op.results)));
        for _ in 0..8 {
            let mut numbers = vec![random.choice(NUMBERS), random.choice(NUMBERS)];
            numbers.extend(NUMBERS.map(Some));
            for &(op, a, b) in &steps {
                numbers.push(numbers[a].zip(numbers[b]).and_then(|(a, b)| evaluate(op, a, b)));
            }
            let defined = || values.iter().zip(&numbers).filter_map(|(&&it, &n)| Some((it, n?)));
            for (value, number) in defined() {
                let range = known.data(value).map(|data| data.range.low..=data.range.high);
                assert!(range.is_none_or(|range| range.contains(&number.into())), "{text}");
                assert!(
                    defined().all(|(other, n)| n == number || !known.are_equal(value, other)),
                    "{text}"
                );
            }
        }
    }
}
