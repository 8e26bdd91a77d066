;; The terms of the programs of `memory.rs`, and what the facts of `rulesets/meanings/memory.smt2` come to in such a program.
;; `(has-row TABLE FIELD ...)` asks whether it has a row that starts so, and `row-of` gives the next field.

(shorthand memref (v array id) true
  (and (is v "index" scalar) (= (array-of v) array) (each (e) (= (elem v e only) (number id e)))))
(shorthand same-state (v x) true (copies v x))
(shorthand after-store (v x old a) true (means-Insert v x old a))
(shorthand loaded (v state a) true (means-View v state a))
(shorthand either (v condition then else) (and (is condition "i1" scalar) (is-like then else))
  (and (is-like v then) (= (brought v 0) then) (= (brought v 1) else)
       (each (e (p in (sizes v e))) (= (elem v e p) (ite (is-set (elem condition e only)) (elem then e p) (elem else e p))))))
;; What a branch computes only because its condition makes that safe, such as a quotient.
(shorthand only-if (v condition holds x) true
  (and (is-like v x) (each (e) (= (elem v e only) (ite (= (is-set (elem condition e only)) holds) (elem x e only) undefined)))))
(shorthand addressed (v a) true (and (is v "index" scalar) (= (address-of v) a) (each (e) (= (elem v e only) (position (at a e only))))))
(shorthand Nil (l) true (each ((n Int)) (list-within l n)))
(shorthand Cons (l x rest) true
  (and (= (address-of l) (address-of x)) (each ((n Int)) (= (list-within l n) (and (within x n) (list-within rest n))))))
(function list-nesting (n l) (list-within l n))

(define-fun typed-Contents ((v Value) (state Value) (m Value)) Bool (and (has-row "state" state) (has-row "memref" m)))
(shorthand Contents (v state m) true (and (means-View v state (array-of m)) (is-contents v)))
(relation Holds (state m subscripts x)
  (and (typed-Contents x state m) (= (shape x) scalar)
       (each (e) (= (elem x e only) (elem state e (at (array-of m) e (at (address-of subscripts) e only)))))))
(relation Rewrites (space m memory carried init)
  (and (has-row "Buffer" m memory) (has-row "before" space) (within m (- (space-depth space) 1))
       (means-Contents carried (row-of "Entry" space) m) (means-Contents init (row-of "before" space) m)))
(define-fun typed-Across ((v Value) (space Space) (m Value) (x Value)) Bool (has-row "memref" m))
(way Across (v space m x) () (pick-row "contents-in-trip" space m x))
(shorthand Across (v space m x) (is-contents x)
  (and (is-like v x)
       (each (e (p in (sizes v e)))
         (let ((place (at (array-of m) e p)))
           (= (elem v e p) (ite (< (writing-trip space e place) 0) (elem (row-of "before" space) e place)
                                (elem x (enter space e (writing-trip space e place)) p)))))))

;; Rules go on to compute both sides, whichever way the branch goes.
(define-fun is-defined ((v Value)) Bool (each (e (p in (sizes v e))) (distinct (elem v e p) undefined)))
(relation Chooses (v condition then else) (and (means-Chooses v condition then else) (is-defined then) (is-defined else)))
(way Chooses (v condition then else) () (= v (@either condition then else)))

(function effects (f state) (has-row "effects" state f))
(function trip-effects (f space) (has-row "trip-effects" space f))
(relation TouchesIn (space op before own) (and (has-row "Touches" op before own) (= space (effects-space own))))

(relation Unvarying (op l space)
  (and (has-row "body" l space) (has-row "Within" op space) (within (row-of "Get" op 0) (- (space-depth space) 1))))
(define-fun is-unvarying ((op Value) (l Value)) Bool (and (has-row "body" l) (means-Unvarying op l (row-of "body" l))))
(relation Invariant (op l) (and (is-unvarying op l) (has-row "Speculable" op)))
(relation GuardedInvariant (op l) (and (is-unvarying op l) (each (e) (> (trips (row-of "body" l) e) 0))))

;; The ops of the second from `start` on may run ahead of the first's later trips, up to `end`.
(define-fun may-pass ((second Value) (start Int) (first Value) (end Int)) Bool
  (each (e) (never-conflict (row-of "body" second) start (row-of "body" first) end e)))
(define-fun is-parallel ((l Value)) Bool (and (has-row "carries-scalar" l false) (may-pass l 0 l 1000)))
(define-fun may-split ((store Value) (l Value)) Bool
  (and (has-row "carries-scalar" l false) (has-row "state" store)
       (may-pass l (row-of "ops-before" store) l (row-of "ops-before" store))))
(relation Parallel (l space f) (is-parallel l))
(relation Parts (l space store first rest) (may-split store l))
(relation Independent (l next)
  (and (has-row "Precedes" l next) (= (space-shape (row-of "body" l)) (space-shape (row-of "body" next))) (may-pass next 0 l 1000)))
(shorthand Threaded (v strip l) (is-parallel l) (copies v l))
(shorthand Interchanged (v l) (is-parallel l) (copies v l))
(shorthand Split (v store l) (may-split store l) (copies v l))
(shorthand Joined (v next l) (means-Independent l next) (copies v l))
