;; Scalar ops and folds. Where a rule only moves an op, nothing need be known of it.

(declare-const undefined Cell)
(declare-fun constant (Text Int) Cell)              ; type, bits
(declare-fun apply1 (Text Text Cell) Cell)          ; op, result type, operands
(declare-fun apply2 (Text Text Cell Cell) Cell)
(declare-fun apply3 (Text Text Cell Cell Cell) Cell)
;; Only ops of two operands trap.
(declare-fun traps (Text Text Cell Cell) Bool)
(declare-fun is-harmless (Text) Bool)
(declare-fun is-swapped (Text) Bool)
(axiom harmless-ops-never-trap
  (each ((op Text) (t Text) (x Cell) (y Cell)) (=> (is-harmless op) (not (traps op t x y))) ((traps op t x y))))
(define-fun is-named ((op Text) (name Text)) Bool (= (op-name op) name))
;; Its operands have its result's type.
(define-fun is-uniform ((op Text)) Bool
  (or (is-named op "arith.addf") (is-named op "arith.subf") (is-named op "arith.mulf") (is-named op "arith.divf")
      (is-named op "math.powf") (is-named op "math.fma") (is-named op "math.exp") (is-named op "math.log")
      (is-named op "math.erf") (is-named op "math.tanh") (is-named op "math.sqrt") (is-named op "math.rsqrt")
      (is-named op "arith.addi") (is-named op "arith.muli")))
(define-fun is-maximum ((op Text)) Bool (or (is-named op "arith.maximumf") (is-named op "arith.maxnumf")))
(axiom these-ops-are-harmless
  (each ((op Text)) (=> (or (is-uniform op) (is-maximum op) (is-named op "arith.minimumf")) (is-harmless op)) ((op-name op))))
(declare-fun is-of (Text Cell) Bool)                ; it has this type
(axiom type-of-result (each ((op Text) (t Text) (x Cell)) (is-of t (apply1 op t x)) ((is-of t (apply1 op t x)))))
(axiom type-of-results (each ((op Text) (t Text) (x Cell) (y Cell)) (is-of t (apply2 op t x y)) ((is-of t (apply2 op t x y)))))
(define-fun is-set ((flag Cell)) Bool (= flag (constant "i1" 1)))

;; The terms of one result of a fold.
(declare-sort Row 0)
(declare-fun term (Row Point) Cell)
;; The number of points in a box, and each in row-major order.
(declare-fun points (Box) Int)
(declare-fun point-at (Box Int) Point)
(declare-fun place (Box Point) Int)
(define-fun is-never-empty ((s Shape)) Bool (each (e) (> (points (box s e)) 0) ((box s e))))
(axiom boxes-with-points (each ((b Box)) (=> (> (points b) 0) (in b (point-at b 0)))))
(axiom points-have-places
  (each ((b Box) (p in b)) (and (<= 0 (place b p)) (< (place b p) (points b)) (= (point-at b (place b p)) p)) ((place b p))))
(recursion points-lie-inside (each ((b Box) (k below (points b))) (and (in b (point-at b k)) (= (place b (point-at b k)) k)) ((point-at b k))))
(recursion counts-are-natural (and (= (points unit) 1) (each ((b Box)) (>= (points b) 0) ((points b)))))
;; The accumulator after this many terms, and whether a step so far has trapped.
(declare-fun after (Text Text Box Cell Row Int) Cell)
(declare-fun trapped (Text Text Box Cell Row Int) Bool)
(declare-fun fold (Text Text Box Cell Row) Cell)
(declare-fun fold-traps (Text Text Box Cell Row) Bool)
(recursion fold-by-steps
  (each ((op Text) (t Text) (b Box) (start Cell) (r Row))
    (and (= (after op t b start r 0) start) (not (trapped op t b start r 0))
         (= (fold op t b start r) (after op t b start r (points b)))
         (= (fold-traps op t b start r) (trapped op t b start r (points b))))
    ((fold op t b start r)) ((after op t b start r 0)) ((trapped op t b start r 0)) ((fold-traps op t b start r))))
(recursion step-of-fold
  (each ((op Text) (t Text) (b Box) (start Cell) (r Row) (k below (+ (points b) 1)))
    (=> (> k 0)
        (let ((before (after op t b start r (- k 1))) (x (term r (point-at b (- k 1)))))
          (and (= (after op t b start r k) (apply2 op t before x))
               (= (trapped op t b start r k) (or (trapped op t b start r (- k 1)) (traps op t before x))))))
    ((after op t b start r k)) ((trapped op t b start r k))))

(lemma fold-of-equal-terms
  (each ((op Text) (t Text) (b Box) (c Box) (start Cell) (other Cell) (r Row) (s Row))
    (=> (and (= b c) (= start other) (each ((q in b)) (= (term r q) (term s q))))
        (and (= (fold op t b start r) (fold op t c other s)) (= (fold-traps op t b start r) (fold-traps op t c other s))))
    ((fold op t b start r) (fold op t c other s)) ((fold-traps op t b start r) (fold-traps op t c other s)))
  (induct k (points b)
    (and (= (after op t b start r k) (after op t b start s k)) (= (trapped op t b start r k) (trapped op t b start s k)))))
(lemma harmless-folds-never-trap
  (each ((op Text) (t Text) (b Box) (start Cell) (r Row)) (=> (is-harmless op) (not (fold-traps op t b start r)))
    ((fold-traps op t b start r)))
  (induct k (points b) (not (trapped op t b start r k))))
(lemma fold-of-one-term
  (each ((op Text) (t Text) (start Cell) (r Row))
    (and (= (fold op t unit start r) (apply2 op t start (term r only))) (= (fold-traps op t unit start r) (traps op t start (term r only))))
    ((fold op t unit start r)) ((fold-traps op t unit start r))))

;; Its terms may be folded in any order. For an op that a rule spells, that is also tried bit by bit.
(declare-fun reorders (Text Text) Bool)
(define-fun regroups ((op Text) (t Text) (x Cell) (y Cell) (z Cell)) Bool
  (and (= (apply2 op t x y) (apply2 op t y x)) (= (apply2 op t (apply2 op t x y) z) (apply2 op t x (apply2 op t y z)))))
(define-fun always-regroups ((op Text)) Bool (each ((t Text) (x Cell) (y Cell) (z Cell)) (regroups op t x y z)))
(convention reorders-by-the-laws
  (each ((op Text) (t Text)) (=> (each ((x Cell) (y Cell) (z Cell)) (regroups op t x y z)) (reorders op t)) ((reorders op t))))
(convention regroup (each ((op Text) (t Text) (x Cell) (y Cell) (z Cell)) (=> (reorders op t) (regroups op t x y z))))
;; Both ops reorder, the second distributes over the first, and 0 is that one's identity. That too is tried bit by bit.
(declare-fun distributes (Text Text Text) Bool)
(define-fun spreads ((add Text) (mul Text) (t Text) (x Cell) (y Cell) (z Cell)) Bool
  (= (apply2 mul t x (apply2 add t y z)) (apply2 add t (apply2 mul t x y) (apply2 mul t x z))))
(define-fun meets-zero ((add Text) (mul Text) (t Text) (x Cell)) Bool
  (and (= (apply2 add t x (constant t 0)) x) (= (apply2 mul t x (constant t 0)) (constant t 0))))
(define-fun always-spreads ((add Text) (mul Text)) Bool
  (and (always-regroups add) (always-regroups mul)
       (each ((t Text) (x Cell) (y Cell) (z Cell)) (and (spreads add mul t x y z) (meets-zero add mul t x)))))
(convention distributes-by-the-laws
  (each ((add Text) (mul Text) (t Text))
    (and (=> (and (reorders add t) (reorders mul t)
                  (each ((x Cell) (y Cell) (z Cell)) (spreads add mul t x y z)) (each ((x Cell)) (meets-zero add mul t x)))
             (distributes add mul t))
         (=> (distributes add mul t)
             (and (reorders add t) (reorders mul t)
                  (each ((x Cell) (y Cell)) (= (apply2 mul t x y) (apply2 mul t y x)) ((apply2 mul t x y))))))
    ((distributes add mul t))))
(convention distribute
  (each ((add Text) (mul Text) (t Text) (x Cell) (y Cell) (z Cell)) (=> (distributes add mul t) (spreads add mul t x y z))))
(convention with-zero (each ((add Text) (mul Text) (t Text) (x Cell)) (=> (distributes add mul t) (meets-zero add mul t x))))

;; Rounding may change. Then floats are taken for real numbers, among which x / 0 is 0.
(declare-const ideal Bool)
;; A constant's bits are the nearest to this number.
(declare-fun rounds-to (Text Real Int) Bool)
;; Nothing is known of these two.
(declare-const infinity Real)
(declare-const no-number Real)

(declare-fun inverse (Real) Real)
;; z3 may not return from products of unknowns, so it first has only their laws. A second try asserts `multiplies`.
(declare-fun times (Real Real) Real)
(convention products-commute
  (each ((op Text) (t Text) (x Real) (y Real))
    (and (= (times x y) (times y x)) (= (times x 1.0) x) (= (times 1.0 y) y))
    ((apply2 op t x y))))
(convention products-distribute
  (each ((op Text) (t Text) (c Real) (x Real) (y Real))
    (=> (and ideal (is-named op "arith.addf")) (= (times c (apply2 op t x y)) (+ (times c x) (times c y))))
    ((times c (apply2 op t x y)))))
(convention products-of-zero (each ((x Real) (y Real)) (=> (or (= x 0.0) (= y 0.0)) (= (times x y) 0.0)) ((times x y))))
(declare-fun multiplies (Bool) Bool)
(convention products-are-real (each ((x Real) (y Real) (b Bool)) (= (times x y) (* x y)) ((times x y) (multiplies b))))
(declare-fun root (Real) Real)
(declare-fun raised (Real Real) Real)
(declare-fun library (Text Real) Real)
(define-fun magnitude ((x Real)) Real (ite (< x 0.0) (- x) x))
(define-fun greater ((x Real) (y Real)) Real (ite (< x y) y x))
(define-fun lesser ((x Real) (y Real)) Real (ite (< x y) x y))

(convention inverses (each ((x Real)) (ite (= x 0.0) (= (inverse x) 0.0) (= (times x (inverse x)) 1.0)) ((inverse x))))
(convention roots (each ((x Real)) (=> (>= x 0.0) (and (>= (root x) 0.0) (= (times (root x) (root x)) x))) ((root x))))
(convention powers
  (each ((x Real) (y Real))
    (let ((z (raised x y)))
      (and (=> (= y 2.0) (= z (times x x))) (=> (= y 3.0) (= z (times x (times x x)))) (=> (= y 4.0) (= z (times (times x x) (times x x))))
           (=> (= y 0.5) (= z (root x))) (=> (= y (- 0.5)) (= z (inverse (root x))))))
    ((raised x y))))
(convention constants-are-as-written
  (each ((t Text) (x Real) (bits Int)) (=> (and ideal (rounds-to t x bits)) (= (constant t bits) x)) ((rounds-to t x bits))))
(convention no-bits-are-zero (each ((t Text)) (=> ideal (= (constant t 0) 0.0)) ((constant t 0))))
(convention ideal-functions
  (each ((op Text) (t Text) (x Cell))
    (let ((y (apply1 op t x)))
      (=> ideal
          (and (=> (or (is-named op "arith.extf") (is-named op "arith.truncf")) (= y x))
               (=> (is-named op "arith.negf") (= y (- x)))
               (=> (is-named op "math.absf") (= y (magnitude x)))
               (=> (is-named op "math.sqrt") (= y (root x)))
               (=> (is-named op "math.rsqrt") (= y (inverse (root x))))
               (=> (or (is-named op "math.exp") (is-named op "math.log") (is-named op "math.erf") (is-named op "math.tanh"))
                   (= y (library (op-name op) x))))))
    ((apply1 op t x))))
(convention ideal-arithmetic
  (each ((op Text) (t Text) (x Cell) (y Cell))
    (let ((z (apply2 op t x y)))
      (=> ideal
          (and (=> (is-named op "arith.addf") (= z (+ x y)))
               (=> (is-named op "arith.mulf") (= z (times x y)))
               (=> (is-maximum op) (= z (greater x y)))
               (=> (or (is-named op "arith.minimumf") (is-named op "arith.minnumf")) (= z (lesser x y)))
               (=> (and (is-named op "arith.subf") (not (is-swapped op))) (= z (- x y)))
               (=> (and (is-named op "arith.divf") (not (is-swapped op))) (= z (times x (inverse y))))
               (=> (and (is-named op "math.powf") (not (is-swapped op))) (= z (raised x y))))))
    ((apply2 op t x y))))
(convention ideal-products-associate
  (each ((op Text) (t Text) (x Real) (y Real) (z Real))
    (and (= (times (times x y) z) (times x (times y z))) (= (times (times x y) z) (times y (times x z))))
    ((apply2 op t (times x y) z)) ((apply2 op t z (times x y)))))
(convention ideal-fourth-power
  (each ((op Text) (t Text) (x Cell) (i Text))
    (=> (and ideal (is-named op "math.fpowi") (not (is-swapped op)) (distinct i "i3")) (= (apply2 op t x (constant i 4)) (times (times x x) (times x x))))
    ((apply2 op t x (constant i 4)))))
(convention ideal-select
  (each ((t Text) (c Cell) (x Cell) (y Cell))
    (let ((z (apply3 "arith.select" t c x y))) (=> ideal (or (= z x) (= z y))))
    ((apply3 "arith.select" t c x y))))
(convention ideal-fma
  (each ((op Text) (t Text) (x Cell) (y Cell) (z Cell))
    (=> (and ideal (is-named op "math.fma")) (= (apply3 op t x y z) (+ (times x y) z)))
    ((apply3 op t x y z))))
(axiom select
  (each ((t Text) (c Cell) (x Cell) (y Cell))
    (let ((z (apply3 "arith.select" t c x y))) (and (=> (is-set c) (= z x)) (=> (= c (constant "i1" 0)) (= z y))))
    ((apply3 "arith.select" t c x y))))

(define-fun total ((b Box) (r Row)) Real (fold "arith.addf" "f64" b 0.0 r))
(lemma ideal-sum
  (each ((op Text) (t Text) (b Box) (start Cell) (r Row))
    (=> (and ideal (is-named op "arith.addf")) (= (fold op t b start r) (+ start (total b r))))
    ((fold op t b start r)))
  (induct k (points b) (= (after op t b start r k) (+ start (after "arith.addf" "f64" b 0.0 r k)))))
;; It is only named so that a lemma can be asked for.
(declare-fun scaled-by (Real) Bool)
(convention any-factor (each ((c Real)) (scaled-by c) ((scaled-by c))))
(lemma sum-of-multiples
  (each ((b Box) (c Real) (r Row) (s Row))
    (=> (and ideal (each ((q in b)) (= (term r q) (times c (term s q))))) (= (total b r) (times c (total b s))))
    ((total b r) (total b s) (scaled-by c)))
  (induct k (points b) (= (after "arith.addf" "f64" b 0.0 r k) (times c (after "arith.addf" "f64" b 0.0 s k)))))
(lemma maximum-is-no-less
  (each ((op Text) (t Text) (b Box) (start Cell) (r Row) (q Point))
    (=> (and ideal (is-maximum op) (in b q)) (<= (term r q) (fold op t b start r)))
    ((fold op t b start r) (in b q)))
  (induct k (points b) (=> (< (place b q) k) (<= (term r q) (after op t b start r k)))))
