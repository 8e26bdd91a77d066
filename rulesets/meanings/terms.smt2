;; The constructors. Each has what a term needs to be well formed, and then what it is equal to.

(declare-fun shape (Value) Shape)
(declare-fun element (Value) Text)
(declare-fun elem (Value Env Point) Cell)
(define-fun sizes ((v Value) (e Env)) Box (box (shape v) e))
(define-fun is ((v Value) (t Text) (s Shape)) Bool (and (= (element v) t) (= (shape v) s)))
(define-fun is-like ((v Value) (x Value)) Bool (is v (element x) (shape x)))
(axiom type-of-element (each ((v Value) e (p Point) (t Text)) (=> (= t (element v)) (is-of t (elem v e p))) ((is-of t (elem v e p)))))

;; `union` must show both: the same sizes and type, and the same contents.
(define-fun alike-Value ((v Value) (x Value)) Bool (and (= (element v) (element x)) (each (e) (= (sizes v e) (sizes x e)))))
(define-fun same-Value ((v Value) (x Value)) Bool
  (each (e (p in (sizes v e))) (= (elem v e p) (elem x e p)) ((elem v e p)) ((elem x e p))))
(define-fun copies ((v Value) (x Value)) Bool (and (is-like v x) (same-Value v x)))

;; It is the same in every trip of each loop that lies deeper than n.
(define-fun within ((v Value) (n Int)) Bool
  (and (shape-within (shape v) n)
       (each ((loop Space) e (k below (trips loop e)) (p in (sizes v e)))
         (=> (> (space-depth loop) n) (= (elem v (enter loop e k) p) (elem v e p)))
         ((elem v (enter loop e k) p)) ((enter loop e k) (elem v e p)))))
;; It depends on nothing at all.
(define-fun is-constant ((v Value)) Bool
  (and (each (e f) (= (sizes v e) (sizes v f))) (each (e f (p in (sizes v e))) (= (elem v e p) (elem v f p)))))

(declare-fun number (Index Env) Cell)
(declare-fun position (Point) Cell)                 ; its one subscript, as an index
(declare-fun as-index (Int) Cell)
(declare-fun looked-up (Cell) Point)                ; the inverse of `position`
(constructor Const (v t bits) true (and (is v t scalar) (each (e) (= (elem v e only) (constant t bits)))))
(constructor Number (v i) true (and (is v "index" scalar) (each (e) (= (elem v e only) (number i e)))))
(constructor Empty (v t s) true (and (is v t s) (each (e (p in (box s e))) (= (elem v e p) undefined) ((elem v e p)))))
;; The prover is told the numbers in each string that a rule gives a `Table`.
(declare-fun numbers-in (Text) Int)
(declare-fun number-in (Text Int) Real)
(define-fun entry ((v Value) (e Env) (k Int)) Cell (elem v e (point-at (sizes v e) k)))
(constructor Table (v t s numbers) true
  (and (is v t s)
       (each (e (k below (numbers-in numbers)))
         (let ((bits (float-bits t (number-in numbers k)))) (and (rounds-to t (number-in numbers k) bits) (= (entry v e k) (constant t bits))))
         ((point-at (sizes v e) k)))))
(constructor Splat (v x s) (= (shape x) scalar)
  (and (is v (element x) s) (each (e (p in (box s e))) (= (elem v e p) (elem x e only)) ((elem v e p)))))
(constructor Iota (v a) (= (shape-rank (access-source a)) 1)
  (and (is v "index" (access-shape a)) (each (e (p in (viewed a e))) (= (elem v e p) (position (at a e p))) ((elem v e p)))))
(constructor View (v x a) (and (= (shape x) (access-source a)) (stays-inside a))
  (and (is v (element x) (access-shape a))
       (each (e (p in (viewed a e))) (= (elem v e p) (elem x e (at a e p))) ((elem v e p)) ((at a e p)))))
(constructor Prepacked (v x a) (and (needs-View v x a) (is-constant x)) (means-View v x a))
(constructor Padded (v x outside a) (and (= (shape x) (access-source a)) (is outside (element x) (access-shape a)))
  (and (is-like v outside)
       (each (e (p in (viewed a e))) (= (elem v e p) (ite (in (sizes x e) (at a e p)) (elem x e (at a e p)) (elem outside e p)))
         ((elem v e p)))))
(constructor Merge (v x a) (and (= (shape x) (access-shape a)) (is-split a))
  (and (is v (element x) (access-source a))
       (each (e (q in (sizes v e))) (= (elem v e q) (elem x e (from a e q))) ((elem v e q)))))
(constructor Insert (v x old a) (and (is x (element old) (access-shape a)) (= (shape old) (access-source a)) (is-slice a))
  (and (is-like v old)
       (each (e (q in (sizes v e))) (= (elem v e q) (ite (takes a e q) (elem x e (from a e q)) (elem old e q))) ((elem v e q)))))
(constructor Gather (v table positions) (= (shape-rank (shape table)) 1)
  (and (is v (element table) (shape positions))
       (each (e (p in (sizes v e)))
         (let ((q (looked-up (elem positions e p))))
           (= (elem v e p) (ite (in (sizes table e) q) (elem table e q) undefined)))
         ((elem v e p)))))

;; Only a fold's own op may be swapped, and a sum that is taken out of it.
(define-fun fits1 ((op Text) (t Text) (x Text)) Bool (=> (is-uniform op) (= x t)))
(define-fun fits2 ((op Text) (t Text) (x Text) (y Text)) Bool
  (and (fits1 op t x) (fits1 op t y) (=> (is-swapped op) (is-named op "arith.addf"))
       (= x (ite (is-named op "math.fpowi") t y)) (=> (is-named op "arith.cmpf") (distinct x t))))
(constructor Map1 (v op t x) (fits1 op t (element x))
  (and (is v t (shape x)) (each (e (p in (sizes v e))) (= (elem v e p) (apply1 op t (elem x e p))) ((elem v e p)))))
(constructor Map2 (v op t x y)
  (and (= (shape x) (shape y)) (fits2 op t (element x) (element y))
       (each (e (p in (sizes x e))) (not (traps op t (elem x e p) (elem y e p))) ((elem x e p)) ((elem y e p))))
  (and (is v t (shape x)) (each (e (p in (sizes v e))) (= (elem v e p) (apply2 op t (elem x e p) (elem y e p))) ((elem v e p)))))
(constructor Map3 (v op t x y z)
  (and (= (shape x) (shape y) (shape z)) (fits1 op t (element x)) (fits1 op t (element y)) (fits1 op t (element z)))
  (and (is v t (shape x))
       (each (e (p in (sizes v e))) (= (elem v e p) (apply3 op t (elem x e p) (elem y e p) (elem z e p))) ((elem v e p)))))

(declare-fun row (Value Env Point) Row)
(axiom terms-of-row
  (each ((x Value) e (p Point) (q Point)) (= (term (row x e p) q) (elem x e (joined p q))) ((term (row x e p) q))))
(constructor Reduce (v op t extents init terms)
  (and (= (element init) t) (is terms t (shape-concat (shape init) extents))
       (each (e (p in (sizes init e))) (not (fold-traps op t (box extents e) (elem init e p) (row terms e p))) ((elem init e p))))
  (and (is-like v init)
       (each (e (p in (sizes v e))) (= (elem v e p) (fold op t (box extents e) (elem init e p) (row terms e p))) ((elem v e p)))))

(constructor Stored (v x) true (copies v x))
(constructor Pack (v x) true (copies v x))
(constructor Blockwise (v x) true (copies v x))
;; It stands for the second, which is only used where the first holds. So the second must be right, if only over the reals.
(shorthand Provided (v condition x) (is condition "i1" scalar) (copies v x))
(shorthand Boxed (v x) (= (shape x) scalar) (copies v x))
(shorthand Precomputed (v x) (is-constant x) (copies v x))

;; A recurrence's step is computed one element at a time, in an `Env` that holds the accumulators.
(declare-fun holding (Env Cell) Env)
(declare-fun first-field (Cell) Cell)
(axiom boxes-in-step (each ((s Shape) e (x Cell)) (= (box s (holding e x)) (box s e)) ((box s (holding e x)))))
(axiom views-in-step (each ((a Access) e (x Cell) (p in (viewed a e))) (= (at a (holding e x) p) (at a e p)) ((at a (holding e x) p))))
(declare-fun accumulators (Value Value Box Env Point Int) Cell)
(convention step-of-recurrence
  (each ((inits Value) (nexts Value) (b Box) e (p Point) (k Int))
    (= (accumulators inits nexts b e p k)
       (ite (<= k 0) (elem inits e p) (elem nexts (holding e (accumulators inits nexts b e p (- k 1))) (joined p (point-at b (- k 1))))))))
(constructor Recurrence (v t extents inits nexts) (and (= (element inits) t) (is nexts t (shape-concat (shape inits) extents)))
  (and (is-like v inits)
       (each (e (p in (sizes v e))) (= (elem v e p) (first-field (accumulators inits nexts (box extents e) e p (points (box extents e)))))
         ((elem v e p)))))

;; A `Running` has one `Sweep`, which says what it holds after the first trip.
(declare-fun is-carried (Value Space) Bool)
(constructor Running (v space x tag) (within x (- (space-depth space) 1))
  (and (is-like v x) (is-carried v space) (within v (space-depth space))
       (each (e (p in (sizes x e))) (=> (> (trips space e) 0) (= (elem v (enter space e 0) p) (elem x e p))) ((elem v (enter space e 0) p)))))
(constructor Sweep (v space x next) (and (is-carried x space) (within x (space-depth space)) (is-like next x))
  (and (is-like v x)
       (each (e (j below (trips space e)) (k below (trips space e)) (p in (sizes x e)))
         (=> (= k (+ j 1)) (= (elem x (enter space e k) p) (elem next (enter space e j) p)))
         ((elem x (enter space e k) p) (enter space e j)))
       (each (e (p in (sizes v e))) (=> (> (trips space e) 0) (= (elem v e p) (elem next (enter space e (- (trips space e) 1)) p)))
         ((elem v e p)))))

;; The parts of a recurrence's step.
(declare-fun accumulator (Env Int) Cell)
(declare-fun tupled (Cell Cell) Cell)
(shorthand Accumulator (v t n s) true
  (and (is v t s) (each (e (p in (box s e))) (= (elem v e p) (accumulator e n)) ((elem v e p)))))
(shorthand Tuple (v x rest) (= (shape x) (shape rest))
  (and (is-like v x) (each (e (p in (sizes v e))) (= (elem v e p) (tupled (elem x e p) (elem rest e p))) ((elem v e p)))))

;; Writes to a tensor of some shape and type: which elements they reach, and what they leave there.
(declare-fun destination (Writes) Shape)
(declare-fun written (Writes) Text)
(declare-fun reaches (Writes Env Point) Bool)
(declare-fun leaves (Writes Env Point) Cell)
(define-fun alike-Writes ((w Writes) (u Writes)) Bool (and (= (destination w) (destination u)) (= (written w) (written u))))
(define-fun same-Writes ((w Writes) (u Writes)) Bool
  (each (e (q Point)) (and (= (reaches w e q) (reaches u e q)) (=> (reaches w e q) (= (leaves w e q) (leaves u e q))))))
(axiom writes-stay-inside
  (each ((w Writes) e (q Point)) (=> (reaches w e q) (= (subscripts q) (shape-rank (destination w)))) ((reaches w e q))))
(constructor Write (w x a) (and (= (shape x) (access-shape a)) (is-slice a))
  (and (= (destination w) (access-source a)) (= (written w) (element x))
       (each (e (q Point)) (and (= (reaches w e q) (takes a e q)) (=> (takes a e q) (= (leaves w e q) (elem x e (from a e q)))))
         ((reaches w e q)) ((from a e q)))))
(constructor Then (w a b) (alike-Writes a b)
  (and (alike-Writes w a)
       (each (e (q Point))
         (and (= (reaches w e q) (or (reaches a e q) (reaches b e q)))
              (=> (reaches w e q) (= (leaves w e q) (ite (reaches b e q) (leaves b e q) (leaves a e q)))))
         ((reaches w e q)) ((leaves w e q)))))
(shorthand Balanced (w a) true (and (alike-Writes w a) (same-Writes w a)))
(constructor When (w space holds condition a) (= (shape condition) scalar)
  (and (alike-Writes w a)
       (each (e (q Point))
         (and (= (reaches w e q) (and (= (elem condition e only) (constant "i1" (ite holds 1 0))) (reaches a e q)))
              (=> (reaches w e q) (= (leaves w e q) (leaves a e q))))
         ((reaches w e q)) ((leaves w e q)))))
;; The last trip whose writes reach this point, if any do.
(declare-fun last-trip (Space Writes Env Point) Int)
(define-fun is-reached ((space Space) (a Writes) (e Env) (q Point)) Bool
  (let ((k (last-trip space a e q))) (and (<= 0 k) (< k (trips space e)) (reaches a (enter space e k) q))))
(define-fun left-by ((space Space) (a Writes) (e Env) (q Point)) Cell (leaves a (enter space e (last-trip space a e q)) q))
(axiom no-trip-is-later
  (each ((space Space) (a Writes) e (k below (trips space e)) (q Point))
    (=> (reaches a (enter space e k) q) (and (is-reached space a e q) (<= k (last-trip space a e q))))
    ((last-trip space a e q) (enter space e k))))
(constructor Nest (w space a) true
  (and (alike-Writes w a)
       (each (e (q Point))
         (and (= (reaches w e q) (is-reached space a e q)) (=> (reaches w e q) (= (leaves w e q) (left-by space a e q))))
         ((reaches w e q)))))
(define-fun after-all ((space Space) (init Value) (w Writes) (e Env) (q Point)) Cell
  (ite (is-reached space w e q) (left-by space w e q) (elem init e q)))
(constructor Par (v space init a) (is init (written a) (destination a))
  (and (is-like v init)
       (each (e (q in (sizes v e))) (= (elem v e q) (after-all space init a e q)) ((elem v e q)))))

;; A loop under a schedule is the loop. Extraction proves again that it may be so scheduled.
(shorthand Unrolled (v factor order l) true (copies v l))
(shorthand Pipelined (v depth l) true (copies v l))

;; Lanes that run along a reduction's loop reorder its terms. Extraction passes over a schedule that does not fit otherwise.
(declare-fun parallel-loops (Kernel) Int)
(declare-fun may-reorder (Kernel) Bool)
(declare-fun is-legal (KernelRecord) Bool)
(define-fun may-run-along ((k Kernel) (dim Int)) Bool (or (< dim (parallel-loops k)) (may-reorder k)))
(shorthand Pointwise (k t s) true (and (= (parallel-loops k) (shape-rank s)) (may-reorder k)))
(shorthand Folding (k op t s extents) true (and (= (parallel-loops k) (shape-rank s)) (= (may-reorder k) (reorders op t))))
(shorthand KernelSchedule (r k lanes along vectors dim rows block prefetches streams interchanged overlaps epilogue) true
  (= (is-legal r) (may-run-along k along)))
(shorthand OnTensorCores (r plain) true (= (is-legal r) (and (is-legal plain) ideal)))
(shorthand ByWarpgroups (r plain) true (= (is-legal r) (is-legal plain)))
(shorthand WrappingRows (r plain) true (= (is-legal r) (is-legal plain)))
(shorthand PrefetchingRows (r plain) true (= (is-legal r) (is-legal plain)))
(shorthand Scheduled (v record x) (is-legal record) (copies v x))

;; The tensor of which each trip computes this part.
(shorthand Whole (v space x part) (and (is-part space part) (= (shape x) (access-shape part)))
  (and (is v (element x) (access-source part))
       (each (e (q in (sizes v e)))
         (let ((f (enter space e (owner space part e q)))) (= (elem v e q) (elem x f (from part f q))))
         ((elem v e q)))))

(shorthand Spread (v x extents) true
  (and (is v (element x) (shape-concat (shape x) extents))
       (each (e (p in (sizes v e))) (= (elem v e p) (elem x e (front (shape-rank (shape x)) p))) ((elem v e p)))))
(shorthand Bitcast (v t x) true
  (ite (= t (element x)) (copies v x) (means-Map1 v "arith.bitcast" t x)))
(shorthand Floored (v x) ideal
  (let ((t (element x)))
    (and (is-like v x)
         (each (e (p in (sizes v e)))
           (= (elem v e p) (apply2 "arith.maximumf" t (elem x e p) (constant t (- (float-bits t (- infinity)) 1))))
           ((elem v e p))))))
(define-fun block-of ((x Value) (extents Shape) (space Space) (length Int)) Access
  (access-block (shape-take (shape x) (- (shape-rank (shape x)) 1)) extents space length))
(shorthand Block (v x extents space length) (needs-View v x (block-of x extents space length))
  (means-View v x (block-of x extents space length)))
;; The trip that an element of all trips' tensors comes from.
(define-fun trip-of ((space Space) (s Shape) (e Env) (p Point)) Env
  (enter space e (place (box (space-shape space) e) (back (shape-rank s) p))))
(shorthand Trips (v space x) (shape-within (shape x) (- (space-depth space) 1))
  (and (is v (element x) (shape-concat (shape x) (space-shape space)))
       (each (e (p in (sizes v e))) (= (elem v e p) (elem x (trip-of space (shape x) e p) (front (shape-rank (shape x)) p)))
         ((elem v e p)))))
;; The sum of products along the last dimension.
(declare-fun multiplied (Text Text Value Value Env Point) Row)
(convention terms-multiplied
  (each ((mul Text) (t Text) (x Value) (y Value) e (p Point) (q Point))
    (= (term (multiplied mul t x y e p) q) (apply2 mul t (elem x e (joined p q)) (elem y e (joined p q))))
    ((term (multiplied mul t x y e p) q))))
(shorthand Dot (v nest x y) (and (is x "f32" nest) (is y "f32" nest))
  (let ((rank (- (shape-rank nest) 1)))
    (and (is v "f32" (shape-take nest rank))
         (each (e (p in (sizes v e)))
           (= (elem v e p) (fold "arith.addf" "f32" (box (shape-drop nest rank) e) (constant "f32" 0) (multiplied "arith.mulf" "f32" x y e p)))
           ((elem v e p))))))
