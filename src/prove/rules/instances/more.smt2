;; What a search needs beyond `rulesets/meanings`. No proof sees it, and what it states again replaces what those do.

;; Terms for what a serial loop carries into a trip, and for what it ends with. 
;; `(way Name FIELDS VARIABLES FORMULA)` is one way to make a fact hold, or to build a term that is matched.

(shorthand carried-in (v space init next)
  (and (is-like next init) (within init (- (space-depth space) 1)) (within next (space-depth space)))
  (and (is-like v init) (= (brought v 0) init) (= (brought v 1) next)
       (each (e (p in (sizes v e)))
         (= (elem v e p) (ite (= (trip space e) 0) (elem init e p) (elem next (enter space e (- (trip space e) 1)) p))))))
(shorthand carried-out (v space init next) true
  (and (is-like v init)
       (each (e (p in (sizes v e)))
         (= (elem v e p) (ite (= (trips space e) 0) (elem init e p) (elem next (enter space e (- (trips space e) 1)) p))))))
(relation Carries (space carried init next result)
  (and (needs-carried-in carried space init next) (means-carried-in carried space init next) (means-carried-out result space init next)))
;; The same with shapes of their own, for sizes that change from trip to trip, or that only have other names.
(define-fun before-trip ((space Space) (e Env) (k Int)) Env (enter space e (- k 1)))
(define-fun has-sizes-after ((s Shape) (space Space) (init Value) (next Value) (e Env) (k Int)) Bool
  (= (box s e) (ite (= k 0) (sizes init e) (sizes next (before-trip space e k)))))
(define-fun elem-after ((space Space) (init Value) (next Value) (e Env) (k Int) (p Point)) Cell
  (ite (= k 0) (elem init e p) (elem next (before-trip space e k) p)))
(shorthand carried-in-as (v space init next s)
  (and (= (element init) (element next)) (= (shape-rank (shape init)) (shape-rank (shape next)))
       (within init (- (space-depth space) 1)) (within next (space-depth space))
       (each (e) (has-sizes-after s space init next e (trip space e))))
  (and (is v (element init) s) (= (brought v 0) init) (= (brought v 1) next)
       (each (e (p in (box s e))) (= (elem v e p) (elem-after space init next e (trip space e) p)))))
(shorthand carried-out-as (v space init next s) (each (e) (has-sizes-after s space init next e (trips space e)))
  (and (is v (element init) s) (each (e (p in (box s e))) (= (elem v e p) (elem-after space init next e (trips space e) p)))))
;; A depth does not tell a loop from one beside it.
(define-fun follows-no-other ((v Value) (space Space)) Bool
  (each (e) (let ((f (enter space e (trip space e))))
              (and (= (sizes v f) (sizes v e)) (each ((p in (sizes v e))) (= (elem v f p) (elem v e p)))))))
(way Carries (space carried init next result) ()
  (and (follows-no-other next space) (= carried (@carried-in space init next)) (= result (@carried-out space init next))))
(way Carries (space carried init next result) ((s Shape) (last Shape))
  (and (follows-no-other next space)
       (= carried (@carried-in-as space init next s)) (= result (@carried-out-as space init next last))))

;; `Updates` says that some tensor is carried. It can only be this one.
(shorthand updated (v space init tile slice) true
  (and (is-like v init)
       (each (e (p in (sizes v e))) (= (elem v e p) (elem-after space init (@Insert tile v slice) e (trip space e) p)))))
(relation Updates (space result init tile slice own)
  (let ((carried (@updated space init tile slice)))
    (and (needs-Insert carried tile carried slice) (copies own (@View carried slice))
         (same-Value result (@carried-out space init (@Insert tile carried slice))))))

;; The tensors of a chosen program. A branch's value may have the sizes of either side.
(shorthand either-as (v condition then else s)
  (and (is condition "i1" scalar) (= (element then) (element else))
       (each (e) (or (= (box s e) (sizes then e)) (= (box s e) (sizes else e)))))
  (and (is v (element then) s) (= (brought v 0) then) (= (brought v 1) else)
       (each (e (p in (box s e)))
         (= (elem v e p) (ite (and (= (box s e) (sizes then e)) (or (distinct (box s e) (sizes else e)) (is-set (elem condition e only))))
                              (elem then e p) (elem else e p))))))
(way Either (n a b) ((c Value)) (= (tensor n) (@either c (tensor a) (tensor b))))
(way Either (n a b) ((c Value) (s Shape)) (= (tensor n) (@either-as c (tensor a) (tensor b) s)))
(way meeting (v) ((c Value) (a Value) (b Value)) (= v (@either c a b)))
(way meeting (v) ((space Space) (a Value) (b Value) (result Value)) (way-Carries space v a b result))
(way Arrive (demand n) () (way-meeting (tensor n)))
(way Incoming (value nth n) () (and (way-meeting (tensor value)) (= (tensor n) (brought (tensor value) nth))))
(relation Steady (n) (each (e) (= (sizes (brought (tensor n) 0) e) (sizes (brought (tensor n) 1) e))))

;; Each says that its first field is this term, whose keys read no accumulator. The prover has no words for that.
(define-fun if-it-beats ((beats Text) (key Value) (best Value) (taken Value) (kept Value)) Value
  (@Map3 "arith.select" (element taken) (@Map2 beats "i1" key best) taken kept))
(relation Escorted (v extents beats key first here start best next)
  (let ((pick (if-it-beats beats key best here (@Accumulator (element v) 0 (shape key)))))
    (and (reads-no-accumulator key) (reads-no-accumulator here) (copies best (@Accumulator (element best) 1 (shape key)))
         (copies v (@Recurrence (element v) extents (@Tuple start first) (@Tuple pick next))))))
(relation Selects (v extents beats key first here start)
  (let ((best (@Accumulator (element first) 1 (shape key))))
    (means-Escorted v extents beats key first here start best (if-it-beats beats key best key best))))

;; These only keep rules from work that would not pay.
(way HasConvolution () () ideal)
(way Awaited (v) () ideal)

(way relaid (moved v) ((a Access)) (and (= v (@View moved a)) (= (shape-rank (access-shape a)) (shape-rank (access-source a)))))
(way Transformed (filters u) ((weights Value) (a Access))
  (and (= filters (@View weights a)) (is-fixed a) (= u (@Map2 "arith.mulf" "f32" filters filters))))

(also Table (v t s numbers) true (each (e (p in (box s e))) (= (elem v e p) (table-entry t s numbers p))))
;; A float that is taken for a real number has bits if its type holds it exactly.
(also Map1 (v op t x) true
  (=> (is-named op "arith.bitcast") (each (e (p in (sizes v e))) (= (elem v e p) (apply1 op t (stored-as (element x) (elem x e p)))))))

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
(define-fun typed-InRange ((v Value) (least Real) (most Real)) Bool (and (is-number least) (is-number most)))
(define-fun permitted-Map1 ((v Value) (op Text) (t Text) (x Value)) Bool (is-permitted op))
(define-fun permitted-Map2 ((v Value) (op Text) (t Text) (x Value) (y Value)) Bool (is-permitted op))
(define-fun permitted-Reduce ((v Value) (op Text) (t Text) (extents Shape) (init Value) (terms Value)) Bool (is-permitted op))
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
(define-fun is-body ((space Space) (a Writes)) Bool
  (and (lies-below a (space-depth space)) (shape-within (destination a) (- (space-depth space) 1))))
(also Nest (w space a) (is-body space a) (each ((n Int)) (= (lies-below w n) (> (space-depth space) n))))
(also Par (v space init a) (is-body space a) true)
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
;; Arbitrary contents seldom lie in a range.
(shorthand clamped (v x least most) (and (<= least most) (= (element x) "f32"))
  (and (is-like v x) (each (e (p in (sizes v e))) (= (elem v e p) (lesser (greater (elem x e p) least) most)))))
(way InRange (v least most) ((x Value)) (and ideal (= v (@clamped x least most))))
(way InRange (v least most) () (and (<= least 0.5) (<= 2.0 most) (means-InRange v least most)))
;; What the input computes in a space has operands that are known there. A maximum, or a selection, may hide that one is not.
(convention no-operands (each ((v Value) (n Int)) (= (all-within v n) (within v n))))
(also Computed (v space) (and (reads-no-accumulator v) (all-within v (space-depth space))) true)
(also Reduce (v op t extents init terms) true (has-within v init terms))
(also Recurrence (v t extents inits nexts) (has-accumulators inits nexts) (has-within v inits nexts))
(also View (v x a) true (each ((n Int)) (= (all-within v n) (and (all-within x n) (access-within-depth a n)))))
(also Stored (v x) true (has-within v x x))
(also Map1 (v op t x) true (has-within v x x))
(also Map2 (v op t x y) true (has-within v x y))
(also Map3 (v op t x y z) true (each ((n Int)) (= (all-within v n) (and (all-within x n) (all-within y n) (all-within z n)))))

;; `(shortcut name PARAMETERS TEST)`: where the test holds, so does the definition, which would take longer.
(shortcut within (v n) (is-plainly-within v n))
(shortcut is-constant (v) (is-plainly-within v -1))
