;; What a search needs beyond `rulesets/meanings`. No proof sees it, and what it states again replaces what those do.

;; Terms for what a serial loop carries into a trip, and for what it ends with. They are one way for `Carries` to hold.

(shorthand carried-in (v space init next)
  (and (is-like next init) (within init (- (space-depth space) 1)) (within next (space-depth space)))
  (and (is-like v init)
       (each (e (p in (sizes v e)))
         (= (elem v e p) (ite (= (trip space e) 0) (elem init e p) (elem next (enter space e (- (trip space e) 1)) p))))))
(shorthand carried-out (v space init next) true
  (and (is-like v init)
       (each (e (p in (sizes v e)))
         (= (elem v e p) (ite (= (trips space e) 0) (elem init e p) (elem next (enter space e (- (trips space e) 1)) p))))))
(relation Carries (space carried init next result)
  (and (needs-carried-in carried space init next) (means-carried-in carried space init next) (means-carried-out result space init next)))

;; `all-within` is `within` for a term and its operands.
(define-fun has-within ((v Value) (x Value) (y Value)) Bool (each ((n Int)) (= (all-within v n) (and (all-within x n) (all-within y n)))))

;; A recurrence's step is computed in an `Env` that holds the accumulators.
(convention no-second-field (each ((v Value)) (= (second-type v) "")))
(also Tuple (v x rest) true (and (= (second-type v) (element rest)) (has-within v x rest)))
(constructor Recurrence (v t extents inits nexts)
  (and (= (element inits) t) (= (second-type inits) (second-type nexts))
       (is nexts t (shape-concat (shape inits) extents)))
  (and (is v t (shape inits)) (each (e (p in (sizes v e))) (= (elem v e p) (recur inits nexts (box extents e) e p)))))
(shorthand Accumulator (v t n s) true (and (is v t s) (each (e (p in (box s e))) (= (elem v e p) (accumulated t e n)))))
(constructor Running (v space x tag) (within x (- (space-depth space) 1)) (means-carried-in v space x (next-of v)))
(constructor Sweep (v space x next) (is-like next x) (means-carried-out v space x next))

;; What the verifier asks of a term, which no proof covers. A term that is matched has it, and one that is made must.
(define-fun typed-Const ((v Value) (t Text) (bits Int)) Bool (is-type t))
(define-fun typed-Empty ((v Value) (t Text) (s Shape)) Bool (is-type t))
(define-fun typed-Map1 ((v Value) (op Text) (t Text) (x Value)) Bool (is-typed op t (element x)))
(define-fun typed-Map2 ((v Value) (op Text) (t Text) (x Value) (y Value)) Bool (is-typed op t (element x) (element y)))
(define-fun typed-Map3 ((v Value) (op Text) (t Text) (x Value) (y Value) (z Value)) Bool
  (is-typed op t (element x) (element y) (element z)))
(define-fun typed-Gather ((v Value) (table Value) (positions Value)) Bool (= (element positions) "index"))
(define-fun typed-Reduce ((v Value) (op Text) (t Text) (extents Shape) (init Value) (terms Value)) Bool (is-typed op t t t))
(define-fun typed-Start ((c Consumer) (op Text) (t Text) (extents Shape) (terms Value)) Bool (is-typed op t t t))
(define-fun typed-Fold ((c Consumer) (op Text) (t Text) (extents Shape) (init Value)) Bool (is-typed op t t t))
(define-fun typed-Bitcast ((v Value) (t Text) (x Value)) Bool
  (or (= t (element x)) (is-typed "arith.bitcast" t (element x))))
(define-fun takes-i32 ((op Text)) Bool (is-typed op "i32" "i32" "i32"))
(define-fun typed-By ((v Value) (op Text) (x Value) (n Int)) Bool (takes-i32 op))
(define-fun typed-FieldProduct ((v Value) (down-a Text) (a Value) (down-b Text) (b Value) (bits Int) (up Int)) Bool
  (and (takes-i32 down-a) (takes-i32 down-b)))
(define-fun typed-On ((v Value) (c Consumer) (x Value) (a Access)) Bool (takes-type c (element x)))
(define-fun typed-Through ((w Writes) (c Consumer) (space Space) (a Writes)) Bool (takes-type c (written a)))
(define-fun typed-Both ((w Writes) (op Text) (t Text) (a Writes) (b Writes)) Bool (is-typed op t (written a) (written b)))

;; `(also Name FIELDS GIVEN MEANS)` adds to a meaning. An instance counts only if each such term in it has what is given.
;; Loops nest inwards, and what a consumer reads lies outside of those that it passes through.
(also Write (w x a) true (each ((n Int)) (= (lies-below w n) (and (within x n) (access-within-depth a n)))))
(also Then (w a b) true (each ((n Int)) (= (lies-below w n) (and (lies-below a n) (lies-below b n)))))
(also When (w space holds condition a) (lies-below a (space-depth space))
  (each ((n Int)) (= (lies-below w n) (>= (space-depth space) n))))
(also Nest (w space a) (lies-below a (space-depth space)) (each ((n Int)) (= (lies-below w n) (> (space-depth space) n))))
(also Par (v space init a) (lies-below a (space-depth space)) true)
(also Through (w c space a)
  (and (lies-below a (space-depth space)) (reads-within c (space-depth space))
       (=> (is-fold c) (= (destination a) (shape-concat (shape (fold-init c)) (fold-extents c)))))
  (each ((n Int)) (= (lies-below w n) (lies-below a n))))
;; No rule resolves it otherwise, and then it is never chosen.
(also Both (w op t a b) (each (e (q Point)) (= (reaches a e q) (reaches b e q)))
  (each ((n Int)) (= (lies-below w n) (and (lies-below a n) (lies-below b n)))))

(define-fun moves-by ((c Consumer) (a Access)) Bool
  (and (each ((u Text)) (takes-type c u)) (each ((n Int)) (= (reads-within c n) (access-within-depth a n)))))
(define-fun folds ((c Consumer) (t Text) (x Value)) Bool
  (and (each ((u Text)) (= (takes-type c u) (= u t))) (each ((n Int)) (= (reads-within c n) (within x n)))))
(also Keep (c) true (and (each ((u Text)) (takes-type c u)) (each ((n Int)) (reads-within c n))))
(also Unary (c op t) true (and (each ((u Text)) (= (takes-type c u) (is-typed op t u))) (each ((n Int)) (reads-within c n))))
(also Left (c op t y) true
  (and (each ((u Text)) (= (takes-type c u) (is-typed op t u (element y)))) (each ((n Int)) (= (reads-within c n) (within y n)))))
(also Right (c op t y) true
  (and (each ((u Text)) (= (takes-type c u) (is-typed op t (element y) u))) (each ((n Int)) (= (reads-within c n) (within y n)))))
(also Start (c op t extents terms) true (folds c t terms))
(also Fold (c op t extents init) (= (element init) t) (folds c t init))
(also Look (c a) true (moves-by c a))
(also Into (c a) true (moves-by c a))
(also Merged (c a) true (moves-by c a))

;; To write an undefined element is as good as to leave it.
(define-fun left-at ((w Writes) (e Env) (q Point)) Cell (ite (reaches w e q) (leaves w e q) undefined))
(define-fun same-Writes ((w Writes) (u Writes)) Bool (each (e (q Point)) (= (left-at w e q) (left-at u e q))))
;; Arbitrary contents seldom lie in another range. Rules give exact ones.
(also InRange (v least most) (and (<= least 0.5) (<= 2.0 most)) true)
;; What the input computes in a space has operands that are known there. A maximum, or a selection, may hide that one is not.
(convention no-operands (each ((v Value) (n Int)) (= (all-within v n) (within v n))))
(also Computed (v space) (all-within v (space-depth space)) true)
(also Reduce (v op t extents init terms) true (has-within v init terms))
(also Recurrence (v t extents inits nexts) true (has-within v inits nexts))
(also Map2 (v op t x y) true (has-within v x y))
(also Map3 (v op t x y z) true (each ((n Int)) (= (all-within v n) (and (all-within x n) (all-within y n) (all-within z n)))))
