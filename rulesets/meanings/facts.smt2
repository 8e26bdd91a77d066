;; What each fact claims. A rule may assume that of those that it matches, and must show it of those that it states.
;; A relation that is not here, and that only rules read, means whatever the rules that state it have matched.

(function shape (s v) (= s (shape v)))
(function element (t v) (= t (element v)))
(function nesting (n v) (within v n))
(relation Computed (v space) (within v (space-depth space)))
(relation Tileable (v space) (within v (space-depth space)))
(relation TileOfContraction (v space) (within v (space-depth space)))
(relation Home (v space) (within v (space-depth space)))
(relation HoldsWeights (v) (is-constant v))
(function constant-size (n v) (is-constant v))
(relation Applies (v op n) (is-constant v))
(function relaid (moved v)
  (and (= (shape-rank (shape moved)) (shape-rank (shape v))) (some ((a Access)) (is-View v moved a) ((access-shape a)))))
(relation Covers (space w) (each (e (q in (box (destination w) e))) (is-reached space w e q) ((in (box (destination w) e) q))))

;; These only propose, price or choose. What acts on them is right whatever they say.
(proposals Gaps Tiling waits latest-region op-cost target body-size queue-width
           Innermost Unstated HasDeadValues HasRaggedTile HasInvariants HasGuardedInvariants
           Hoist HoistGuarded DropDeadValues PeelLast MergeWithNext Pipeline Unroll
           Part Output Contraction)

(relation FastMath () ideal)
(relation Allows (op name flag) (and ideal (is-named op name)))
(relation Commutes (op) (and (is-harmless op) (each ((t Text)) (reorders op t)) (distinct (op-name op) "arith.addf")))
(relation Reorderable (op t) (and (is-harmless op) (reorders op t) (=> (is-named op "arith.addf") ideal)))

(relation Kind (k last lanes) (= last (- (parallel-loops k) 1)))
(relation GpuKind (k last threads) (= last (- (parallel-loops k) 1)))
(relation StagedKind (k last row) (and (= last (- (parallel-loops k) 1)) (<= row last)))
(relation RowDim (k dim) (< dim (parallel-loops k)))
(relation FilterDim (extents back) (> back 0))
(relation StagedSchedule (record) (is-legal record))
(relation MatrixSchedule (record) (and (is-legal record) ideal))
(relation TileDims (k lanes along dim) (< along (parallel-loops k)))
(relation Schedule (k lanes along vectors dim rows block) (may-run-along k along))
(relation HintedSchedule (k lanes along vectors dim rows block prefetches streams) (may-run-along k along))
(relation OfferedSchedule (k record) (is-legal record))

;; Ranges are of real numbers.
(relation InRange (v least most)
  (=> ideal (each (e (p in (sizes v e))) (<= least (elem v e p) most) ((elem v e p)))))
(relation NeverPositive (v) (=> ideal (each (e (p in (sizes v e))) (<= (elem v e p) 0.0) ((elem v e p)))))
(relation RowBound (m x extents)
  (and (= (shape x) (shape-concat (shape m) extents))
       (=> ideal (each (e (p in (sizes x e))) (<= (elem x e p) (elem m e (front (shape-rank (shape m)) p))) ((elem x e p))))))
(relation Sized (v most) (=> ideal (each (e (p in (sizes v e))) (<= (magnitude (elem v e p)) most) ((elem v e p)))))
(relation Away (v most)
  (=> ideal (each (e (p in (sizes v e))) (and (distinct (elem v e p) 0.0) (<= (magnitude (inverse (elem v e p))) most)) ((elem v e p)))))
(relation Mild (op k)
  (and (or (= op "arith.mulf") (= op "arith.divf"))
       (=> ideal (each (e (p in (sizes k e)))
                   (<= (magnitude (ite (= op "arith.mulf") (elem k e p) (inverse (elem k e p)))) 65536.0) ((elem k e p))))))

(relation Uniform (v k a) (and ideal (is-View v k a)))
(relation Weights (v x w a)
  (and ideal (is-like x v) (needs-View v w a) (is v (element w) (access-shape a))
       (each (e (p in (sizes v e))) (= (elem v e p) (times (elem x e p) (elem w e (at a e p)))) ((elem v e p)))))
(declare-fun products (Value Value Access Env Point) Row)
(convention terms-of-products
  (each ((x Value) (w Value) (a Access) e (p Point) (q Point))
    (= (term (products x w a e p) q) (times (elem x e (joined p q)) (elem w e (at a e (joined p q)))))
    ((term (products x w a e p) q))))
(relation Layer (v t extents init x w a scaled)
  (and ideal (is-like v init) (= (element v) t) (is x t (shape-concat (shape v) extents))
       (needs-View x w a) (is x (element w) (access-shape a))
       (each (e (p in (sizes v e))) (= (elem v e p) (+ (elem init e p) (total (box extents e) (products x w a e p)))) ((elem v e p)))))
(relation Symmetric (op) (or (= op "arith.addf") (= op "arith.mulf")))
(relation Adjusts (v op y by) (and ideal (is-Map2 v op (element v) y by)))

(relation SumOfMultiples (v add t extents init factor terms zero)
  (and ideal (is-named add "arith.addf") (is-like v init) (is-like v factor) (= (element v) t)
       (is terms t (shape-concat (shape v) extents)) (is zero t scalar) (each (e) (= (elem zero e only) 0.0))
       (each (e (p in (sizes v e))) 
         (=> (scaled-by (elem factor e p))
             (= (elem v e p) (+ (elem init e p) (times (elem factor e p) (total (box extents e) (row terms e p))))))
         ((elem v e p)))))

;; Tensors of a chosen program, by number.
(declare-fun tensor (Int) Value)
(function term-of (v n) (= v (tensor n)))
(relation Undefined (n) (each (e (p in (sizes (tensor n) e))) (= (elem (tensor n) e p) undefined) ((elem (tensor n) e p))))
(define-fun holds-in ((v Value) (x Value) (e Env)) Bool
  (and (= (sizes v e) (sizes x e)) (each ((p in (sizes v e))) (= (elem v e p) (elem x e p)) ((elem v e p)))))
(relation Either (n a b) (each (e) (or (holds-in (tensor n) (tensor a) e) (holds-in (tensor n) (tensor b) e)) ((sizes (tensor n) e))))
;; Each element of the second is one of the first.
(shorthand Need (demand source to)
  (each (e (p in (sizes (tensor to) e)))
    (some ((q in (sizes (tensor source) e))) (= (elem (tensor to) e p) (elem (tensor source) e q))) ((elem (tensor to) e p)))
  true)
(shorthand Skip (offer n) (means-Undefined n) true)
;; Extraction certifies each of these, and keeps none that it cannot.
(proposals Placing Share Refill Deliver Inside Out Overwrite Recycle Arrive Lend Alias Stay Filled InStep Aligned ReadFirst)

(lemma fold-within
  (each ((v Value) (op Text) (t Text) (extents Shape) (init Value) (terms Value) (n Int))
    (=> (and (is-Reduce v op t extents init terms) (within init n) (within terms n)) (within v n))))
(outline insert-with-channels-last
  (define placed Access (access-compose (access-compose ?back ?slice) ?own))
  (show (each (e (q in (sizes ?v e))) (= (elem ?v e q) (elem ?moved e (at ?back e q))) ((elem ?v e q)))
    (show (=> (takes ?slice e q) (= (at placed e (from ?own e (from ?slice e q))) (at ?back e q))))))
(outline sum-channels-last
  (define moved Shape (shape-drop (access-shape ?move) ?rank))
  (define turned Value (@View ?parts ?move))
  (show (each (e (p in (sizes ?e e))) (= (elem ?e e p) (fold ?op ?t (box moved e) (elem ?start e p) (row turned e p))) ((elem ?e e p)))
    (show (each ((q in (box moved e)))
            (and (in (box ?extents e) (source-term ?move e p q)) (= (viewed-term ?move e p (source-term ?move e p q)) q)
                 (= (term (row turned e p) q) (term (row ?parts e p) (source-term ?move e p q))))
            ((source-term ?move e p q)))
      (show (in (viewed ?move e) (joined p q)))
      (show (= (at ?move e (joined p q)) (joined p (source-term ?move e p q)))))
    (show (each ((q in (box ?extents e)))
            (and (in (box moved e) (viewed-term ?move e p q)) (= (source-term ?move e p (viewed-term ?move e p q)) q))
            ((viewed-term ?move e p q)))
      (show (takes ?move e (joined p q)))
      (show (= (from ?move e (joined p q)) (joined p (viewed-term ?move e p q)))))
    (use fold-in-another-order ?op ?t (elem ?start e p) (box ?extents e) (row ?parts e p) (box moved e) (row turned e p) ?move e p)))
