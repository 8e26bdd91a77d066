;; Lemmas on folds, which outlines use by name.

(define-fun nth-term ((r Row) (b Box) (k Int)) Cell (term r (point-at b k)))
(lemma ends-of-fold
  (each ((op Text) (t Text) (b Box) (start Cell) (r Row))
    (and (>= (points b) 0) (= (after op t b start r 0) start) (not (trapped op t b start r 0))
         (= (fold op t b start r) (after op t b start r (points b))) (= (fold-traps op t b start r) (trapped op t b start r (points b))))))
;; To fold a run of the terms goes on with the fold of them all.
(lemma run-of-fold
  (each ((op Text) (t Text) (b Box) (start Cell) (r Row) (first Int) (c Box) (s Row))
    (=> (and (<= 0 first (points b))
             (each ((q in c)) (and (< (+ first (place c q)) (points b)) (= (term s q) (term r (point-at b (+ first (place c q)))))) ((term s q))))
        (let ((before (after op t b start r first)) (end (+ first (points c))))
          (and (<= first end (points b)) (= (after op t b start r end) (fold op t c before s))
               (= (trapped op t b start r end) (or (trapped op t b start r first) (fold-traps op t c before s)))))))
  (define before Cell (after op t b start r first))
  (use ends-of-fold op t c before s)
  (induct k (points c)
    (and (<= (+ first k) (points b)) (= (after op t b start r (+ first k)) (after op t c before s k))
         (= (trapped op t b start r (+ first k)) (or (trapped op t b start r first) (trapped op t c before s k))))))

(lemma exchange
  (each ((op Text) (t Text) (a Cell) (b Cell) (c Cell) (d Cell))
    (=> (reorders op t) (= (apply2 op t (apply2 op t a b) (apply2 op t c d)) (apply2 op t (apply2 op t a c) (apply2 op t b d)))))
  (use regroup op t a b (apply2 op t c d)) (use regroup op t b c d) (use regroup op t c b d) (use regroup op t a c (apply2 op t b d)))
(lemma fold-after
  (each ((op Text) (t Text) (b Box) (x Cell) (y Cell) (r Row))
    (=> (reorders op t) (= (fold op t b (apply2 op t x y) r) (apply2 op t x (fold op t b y r)))))
  (induct k (points b) (= (after op t b (apply2 op t x y) r k) (apply2 op t x (after op t b y r k)))
    (use regroup op t x (after op t b y r k-1) (term r (point-at b k-1)))))
(lemma fold-of-sums
  (each ((op Text) (t Text) (b Box) (x Cell) (r Row) (y Cell) (s Row) (both Row))
    (=> (and (reorders op t) (each ((q in b)) (= (term both q) (apply2 op t (term r q) (term s q))) ((term both q))))
        (= (fold op t b (apply2 op t x y) both) (apply2 op t (fold op t b x r) (fold op t b y s)))))
  (induct k (points b) (= (after op t b (apply2 op t x y) both k) (apply2 op t (after op t b x r k) (after op t b y s k)))
    (use exchange op t (after op t b x r k-1) (after op t b y s k-1) (term r (point-at b k-1)) (term s (point-at b k-1)))))
(define-fun sum-of ((add Text) (t Text) (b Box) (r Row)) Cell (fold add t b (constant t 0) r))
(lemma fold-from-zero
  (each ((add Text) (mul Text) (t Text) (b Box) (x Cell) (r Row))
    (=> (distributes add mul t) (= (fold add t b x r) (apply2 add t x (sum-of add t b r)))))
  (use with-zero add mul t x) (use fold-after add t b x (constant t 0) r))
(lemma factor-out
  (each ((add Text) (mul Text) (t Text) (b Box) (c Cell) (s Row) (r Row))
    (=> (and (distributes add mul t) (each ((q in b)) (= (term r q) (apply2 mul t c (term s q))) ((term r q))))
        (= (sum-of add t b r) (apply2 mul t c (sum-of add t b s)))))
  (use with-zero add mul t c)
  (induct k (points b) (= (after add t b (constant t 0) r k) (apply2 mul t c (after add t b (constant t 0) s k)))
    (use distribute add mul t c (after add t b (constant t 0) s k-1) (term s (point-at b k-1)))))

;; A row of terms for pairs of points, with one of them fixed; and for each second point, the sum of its first k terms.
(declare-fun with-first (Row Point) Row)
(declare-fun with-second (Row Point) Row)
(declare-fun partial-sums (Text Text Box Row Int) Row)
(convention terms-with-first (each ((r Row) (p Point) (q Point)) (= (term (with-first r p) q) (term r (joined p q))) ((term (with-first r p) q))))
(convention terms-with-second (each ((r Row) (p Point) (q Point)) (= (term (with-second r q) p) (term r (joined p q))) ((term (with-second r q) p))))
(convention terms-of-partial-sums
  (each ((add Text) (t Text) (b Box) (r Row) (k Int) (q Point))
    (= (term (partial-sums add t b r k) q) (after add t b (constant t 0) (with-second r q) k))
    ((term (partial-sums add t b r k) q))))
(lemma sum-of-zeros
  (each ((add Text) (mul Text) (t Text) (b Box) (x Cell) (r Row))
    (=> (and (distributes add mul t) (each ((q in b)) (= (term r q) (constant t 0)) ((term r q)))) (= (fold add t b x r) x)))
  (use with-zero add mul t x)
  (induct k (points b) (= (after add t b x r k) x)))
(lemma sums-commute
  (each ((add Text) (mul Text) (t Text) (x Cell) (both Row) (b Box) (r Row) (c Box) (s Row))
    (=> (and (distributes add mul t)
             (each ((p in b)) (= (term r p) (sum-of add t c (with-first both p))) ((term r p)))
             (each ((q in c)) (= (term s q) (sum-of add t b (with-second both q))) ((term s q))))
        (= (fold add t b x r) (fold add t c x s))))
  (use with-zero add mul t x)
  (induct k (points b) (= (after add t b x r k) (fold add t c x (partial-sums add t b both k)))
    (show (=> (= k 0) (= (fold add t c x (partial-sums add t b both k)) x)) (use sum-of-zeros add mul t c x (partial-sums add t b both k)))
    (show (=> (> k 0) (= (after add t b x r k) (fold add t c x (partial-sums add t b both k))))
      (use fold-of-sums add t c x (partial-sums add t b both k-1) (constant t 0) (with-first both (point-at b k-1)) (partial-sums add t b both k))))
  (use ends-of-fold add t b x r)
  (use fold-of-equal-terms add t c c x x (partial-sums add t b both (points b)) s))

(lemma rotate-product
  (each ((x Real) (y Real) (z Real))
    (and (= (times x y) (times y x)) (= (times x (times y z)) (times z (times x y))) (= (times (times y z) x) (times z (times y x)))))
  (multiply))
(lemma spread-product (each ((x Real) (y Real) (z Real)) (= (times (+ x y) z) (+ (times x z) (times z y)))) (multiply))

;; A view that only reorders the terms of the result at `p`: which term each of its own is, and the reverse.
(declare-fun source-term (Access Env Point Point) Point)
(declare-fun viewed-term (Access Env Point Point) Point)
(convention source-terms
  (each ((a Access) e (p Point) (q Point)) (= (source-term a e p q) (back (subscripts p) (at a e (joined p q)))) ((source-term a e p q))))
(convention viewed-terms
  (each ((a Access) e (p Point) (q Point)) (= (viewed-term a e p q) (back (subscripts p) (from a e (joined p q)))) ((viewed-term a e p q))))
;; The fold of those among the first m terms whose turn comes before k.
(declare-fun after-some (Text Text Box Cell Row Row Int Int) Cell)
(convention step-of-some
  (each ((op Text) (t Text) (b Box) (x Cell) (r Row) (turns Row) (k Int) (m Int) (m-1 Int))
    (=> (= m (+ m-1 1))
        (let ((before (after-some op t b x r turns k m-1)) (q (point-at b m-1)))
          (= (after-some op t b x r turns k m) (ite (<= m 0) x (ite (< (term turns q) (to_real k)) (apply2 op t before (term r q)) before)))))))
(lemma fold-in-another-order
  (each ((op Text) (t Text) (x Cell) (b Box) (r Row) (c Box) (s Row) (a Access) e (p Point))
    (=> (and (reorders op t)
             (each ((q in c)) (and (in b (source-term a e p q)) (= (viewed-term a e p (source-term a e p q)) q) (= (term s q) (term r (source-term a e p q))))
               ((term s q)))
             (each ((q in b)) (and (in c (viewed-term a e p q)) (= (source-term a e p (viewed-term a e p q)) q)) ((place c (viewed-term a e p q)))))
        (= (fold op t b x r) (fold op t c x s))))
  (row turns q (to_real (place c (viewed-term a e p q))))
  (use ends-of-fold op t b x r) (use ends-of-fold op t c x s)
  (induct k (points c) (= (after-some op t b x r turns k (points b)) (after op t c x s k))
    (show (=> (= k 0) (= (after-some op t b x r turns k (points b)) x))
      (induct m (points b) (= (after-some op t b x r turns k m) x) (use step-of-some op t b x r turns k m m-1)))
    (show (=> (> k 0) (= (after-some op t b x r turns k (points b)) (apply2 op t (after-some op t b x r turns k-1 (points b)) (term s (point-at c k-1)))))
      (define y Cell (term s (point-at c k-1)))
      (define own Int (place b (source-term a e p (point-at c k-1))))
      (induct m (points b)
        (= (after-some op t b x r turns k m) (let ((before (after-some op t b x r turns k-1 m))) (ite (< own m) (apply2 op t before y) before)))
        (use step-of-some op t b x r turns k m m-1) (use step-of-some op t b x r turns k-1 m m-1)
        (show (=> (> m 0) (= (= (place c (viewed-term a e p (point-at b m-1))) k-1) (= own m-1))))
        (use regroup op t (after-some op t b x r turns k-1 m-1) y (term r (point-at b m-1)))
        (use regroup op t (after-some op t b x r turns k-1 m-1) (term r (point-at b m-1)) y)
        (use regroup op t y (term r (point-at b m-1)) y))))
  (induct m (points b) (= (after-some op t b x r turns (points c) m) (after op t b x r m)) (use step-of-some op t b x r turns (points c) m m-1)))
